"""All that was recorded for one method, path and call."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, Literal

from har_to_tools.har.bodies import Opaque, decode_body
from har_to_tools.har.request import Request
from har_to_tools.infer.credentials import Carrier
from har_to_tools.infer.shape import Shape, ValueBudget
from har_to_tools.protocols.base import Call, Protocol
from har_to_tools.safety.classify import classify, own_signs
from har_to_tools.safety.operations import Circumstances
from har_to_tools.safety.verdict import Grade

MAX_PATH_VALUES = 64
_MAX_FINGERPRINTS = 512
_MAX_PROBES = 8

Place = tuple[Literal["body", "header", "cookie"], str]


@dataclass(eq=False)
class Endpoint:
    method: str
    origin: str
    pieces: tuple[str, ...]
    protocol: Protocol[Any]
    call: Call
    referer: str
    observed: int = 0
    held: int = 0
    circumstances: Circumstances = field(default_factory=Circumstances)
    slashes: int = 0  # successful requests with a trailing slash, less those without
    path_values: dict[int, dict[str, None]] = field(default_factory=dict)
    query: Shape = field(default_factory=lambda: Shape("query"))
    headers: Shape = field(default_factory=lambda: Shape("headers"))
    bodies: dict[str, Shape] = field(default_factory=dict)
    statuses: Counter[int] = field(default_factory=Counter)
    responses: dict[tuple[int, str], Shape] = field(default_factory=dict)
    carriers: set[Carrier] = field(default_factory=set)
    issued: dict[str, Place] = field(default_factory=dict)  # what a sign-in handed out
    controls: Counter[str] = field(default_factory=Counter)
    pages: Counter[str] = field(default_factory=Counter)
    probes: list[tuple[Request, Call]] = field(default_factory=list)  # a few requests, to judge the effect by
    may_sign_in: bool = False
    _worst: Grade = Grade.CERTAIN
    _fingerprints: set[int] = field(default_factory=set)
    _queued: dict[Shape, list[Any]] = field(default_factory=dict)
    _queued_responses: list[tuple[int, str, Any]] = field(default_factory=list)

    def is_new(self, *sample: object) -> bool:
        """A poll that repeats one sample a hundred times is one piece of evidence."""
        fingerprint = hash(sample)
        if fingerprint in self._fingerprints:
            return False
        if len(self._fingerprints) < _MAX_FINGERPRINTS:
            self._fingerprints.add(fingerprint)
        return True

    def note_path_value(self, index: int, value: str) -> None:
        values = self.path_values.setdefault(index, {})
        if len(values) < MAX_PATH_VALUES:
            values[value] = None

    def note_probe(self, request: Request, call: Call) -> None:
        """The first few, and any later one that looks worse than they do."""
        if len(self.probes) < (_MAX_PROBES if len(request.body or "") < 10_000 else 1):
            self.probes.append((request, call))
            return
        if self._worst is Grade.WRITES:
            return
        # With the same keys as an earlier sample, only a sign in the values can make it worse.
        keys = (*(key for key, _ in request.query), *(request.value if isinstance(request.value, dict) else ()))
        may_be_worse = not self.protocol.is_named_by_path or self.is_new(keys) or any(own_signs(request))
        if may_be_worse and (grade := classify(request, call).grade) > self._worst:
            self._worst = grade
            self.probes.append((request, call))

    def queue(self, shape: Shape, value: Any) -> None:
        self._queued.setdefault(shape, []).append(value)

    def queue_response(self, status: int, content_type: str, body: Any) -> None:
        """Text stays undecoded until `absorb`, as it is several times smaller that way."""
        self._queued_responses.append((status, content_type, body))

    def absorb(self, budget: ValueBudget) -> None:
        for status, content_type, body in self._queued_responses:
            is_raw = isinstance(body, str | bytes)
            media, value = decode_body(content_type, body, as_sample=True) if is_raw else (content_type, body[0])
            if "/" not in media:
                media = "application/octet-stream" if value is Opaque.BINARY else ""
            if media:
                shape = self.responses.get((status, media)) or self.responses.setdefault((status, media), Shape(""))
                if not isinstance(value, Opaque):
                    self.queue(shape, value)
        for shape, column in self._queued.items():
            shape.absorb(column, budget)
        self._queued, self._queued_responses = {}, []

    def successes(self) -> list[Shape]:
        return [shape for (status, _), shape in sorted(self.responses.items()) if status < 300 and shape.kinds]

    def merge(self, other: "Endpoint") -> None:
        self.observed += other.observed
        self.held += other.held
        self.slashes += other.slashes
        self.circumstances.merge(other.circumstances)
        self.may_sign_in |= other.may_sign_in
        self.query.merge(other.query)
        self.headers.merge(other.headers)
        for media, shape in other.bodies.items():
            self.bodies.setdefault(media, Shape("")).merge(shape)
        for key, shape in other.responses.items():
            self.responses.setdefault(key, Shape("")).merge(shape)
        self.statuses += other.statuses
        self.carriers |= other.carriers
        self.issued |= other.issued
        self.controls += other.controls
        self.pages += other.pages
        self.probes += other.probes
        self.prefer(other.call)

    def prefer(self, call: Call) -> None:
        """Keep the fullest form of the call: the longest document, and one that shows where arguments go."""
        if call.envelope != self.call.envelope or call.arguments_key != self.call.arguments_key:
            self.call = max(self.call, call, key=lambda one: (one.arguments_key, len(str(one.envelope))))
        if call.wire:
            self.call.wire = _united(self.call.wire, call.wire)


def _united(first: dict[str, Any], second: dict[str, Any]) -> dict[str, Any]:
    both = (key for key in first if isinstance(first[key], dict) and isinstance(second.get(key), dict))
    return first | second | first | {key: _united(first[key], second[key]) for key in both}
