"""Everything that was recorded for one method, path and call."""

from collections import Counter
from dataclasses import dataclass, field
from operator import itemgetter
from typing import Any, Literal, NamedTuple

from har_to_tools.har.request import Request
from har_to_tools.infer.common_values import CommonValues
from har_to_tools.infer.forms.ties import FormTies
from har_to_tools.infer.roles import RoleEvidence
from har_to_tools.infer.schemas.shape import Shape
from har_to_tools.infer.shaping import Shapes
from har_to_tools.protocols.base import Call, Protocol
from har_to_tools.safety.classify import classify, find_write_evidence
from har_to_tools.safety.operations import CrawlNotes
from har_to_tools.safety.verdict import Grade, Verdict

MAX_PATH_VALUES = 64
_MAX_FINGERPRINTS = 512
_MAX_KEPT_REQUESTS = 8
_MAX_RESPONSE_HEADERS = 32
_LARGE_REQUEST_BYTES = 10_000


class CredentialField(NamedTuple):
    """The part of a request that holds a credential."""

    location: Literal["header", "query", "cookie", "body"]
    key: str
    prefix: str = ""  # such as `Bearer`
    source: tuple[str, str] = ("", "")  # of a token from a page or a call: its path, and the label of the value


class ResponseField(NamedTuple):
    """The part of a response that holds a value."""

    location: Literal["body", "header", "cookie"]
    key: str  # a JSON Pointer into the body, or the name of the header or cookie


class KeptRequest(NamedTuple):
    """A sample from which the effect is classified."""

    request: Request
    call: Call
    verdict: Verdict | None  # if it has been classified already


@dataclass(eq=False, slots=True)
class Endpoint(Shapes):
    """The samples of one method, path and call. Only ids that are recognised by their form are parameters yet.

    Its shapes are empty until the whole recording is read: see `Collector.collect`.
    """

    method: str
    origin: str
    segments: tuple[str, ...]
    protocol: Protocol[Any]
    call: Call
    referer: str
    number: int = 0  # in the order of the recording
    observed: int = 0
    held: int = 0
    crawl_notes: CrawlNotes = field(default_factory=CrawlNotes)
    trailing_slash_votes: int = 0  # requests with a trailing slash minus those without; redirects do not count
    path_values: dict[int, dict[str, None]] = field(default_factory=dict)  # an ordered set for each segment's index
    common_values: CommonValues = field(default_factory=CommonValues)
    json_parameters: set[str] = field(default_factory=set)  # the query parameters that held a JSON document
    json_fields: set[str] = field(default_factory=set)  # the form fields that did
    charset: str = ""
    statuses: Counter[int] = field(default_factory=Counter)
    response_headers: dict[int, dict[str, bool]] = field(default_factory=dict)  # by status: is it always a number?
    credential_fields: set[CredentialField] = field(default_factory=set)
    issued_values: dict[str, ResponseField] = field(default_factory=dict)  # what a sign-in returned, and where
    controls: Counter[str] = field(default_factory=Counter)  # the labels of the controls that triggered it
    pages: Counter[str] = field(default_factory=Counter)  # the titles of the pages that called it
    roles: RoleEvidence = field(default_factory=RoleEvidence)
    forms: FormTies = field(default_factory=FormTies)
    kept_requests: list[KeptRequest] = field(default_factory=list)  # a few, to classify the effect
    kept_arguments: list[tuple[list[tuple[str, str]], Any]] = field(default_factory=list)  # see `forget_requests`
    may_sign_in: bool = False
    _most_restrictive: Grade = Grade.CERTAIN
    _fingerprints: set[int] = field(default_factory=set)

    def is_new(self, *sample: object) -> bool:
        """Whether the sample was not seen before; it is then remembered.

        A poll that repeats one sample a hundred times is only one piece of evidence.
        """
        fingerprint = hash(sample)
        if fingerprint in self._fingerprints:
            return False
        if len(self._fingerprints) < _MAX_FINGERPRINTS:
            self._fingerprints.add(fingerprint)
        return True

    def is_credential(self, location: str, name: str) -> bool:
        """Whether the requests carried a credential or a CSRF token there."""
        return any((field.location, field.key) == (location, name) for field in self.credential_fields)

    def add_path_value(self, index: int, value: str) -> None:
        values = self.path_values.setdefault(index, {})
        if len(values) < MAX_PATH_VALUES:
            values[value] = None

    def keep_request(self, request: Request, call: Call) -> None:
        """Keep the first few requests, and any later one that looks more like a write."""
        limit = _MAX_KEPT_REQUESTS if len(request.body or "") < _LARGE_REQUEST_BYTES else 1
        if len(self.kept_requests) < limit:
            # A document is slow to parse, and just now it is still cached.
            known = classify(request, call) if self.protocol.document_key else None
            self.kept_requests.append(KeptRequest(request, call, known))
            return
        if self._most_restrictive is Grade.WRITES:
            return
        # Classifying is slow. With the same keys as an earlier request, only a sign in the values can change the grade.
        body_keys = request.value if isinstance(request.value, dict) else ()
        keys = (*map(itemgetter(0), request.query), *body_keys)
        may_differ = not self.protocol.is_named_by_path or self.is_new(keys) or any(find_write_evidence(request))
        if may_differ and (verdict := classify(request, call)).grade > self._most_restrictive:
            self._most_restrictive = verdict.grade
            self.kept_requests.append(KeptRequest(request, call, verdict))

    def forget_requests(self) -> None:
        """Keep only the query and the call's arguments of each kept request. The rest takes much more memory."""
        self.kept_arguments += [(request.query, call.arguments) for request, call, _ in self.kept_requests]
        self.kept_requests.clear()

    def keep_fullest_call(self, call: Call) -> None:
        """Keep the form of the call that shows where the arguments go, and then the one with the longest document."""
        if call.envelope != self.call.envelope or call.arguments_key != self.call.arguments_key:
            self.call = max(self.call, call, key=lambda form: (form.arguments_key, len(str(form.envelope))))
        if call.wire:
            self.call.wire = _merge_nested(self.call.wire, call.wire)

    def add_response_header(self, status: int, name: str, *, is_number: bool) -> None:
        headers = self.response_headers.setdefault(status, {})
        if name in headers or len(headers) < _MAX_RESPONSE_HEADERS:
            headers[name] = is_number and headers.get(name, True)

    def merge(self, other: "Endpoint") -> None:
        self.observed += other.observed
        self.held += other.held
        self.trailing_slash_votes += other.trailing_slash_votes
        self.crawl_notes.merge(other.crawl_notes)
        self.may_sign_in |= other.may_sign_in
        self.query.merge(other.query)
        self.headers.merge(other.headers)
        for media, shape in other.bodies.items():
            self.bodies.setdefault(media, Shape("")).merge(shape)
        for key, shape in other.responses.items():
            self.responses.setdefault(key, Shape("")).merge(shape)
        self.common_values.merge(other.common_values)
        self.json_parameters |= other.json_parameters
        self.json_fields |= other.json_fields
        self.charset = self.charset or other.charset
        self.statuses += other.statuses
        for status, headers in other.response_headers.items():
            for name, is_number in headers.items():
                self.add_response_header(status, name, is_number=is_number)
        self.credential_fields |= other.credential_fields
        self.issued_values |= other.issued_values
        self.controls += other.controls
        self.pages += other.pages
        self.roles.merge(other.roles)
        self.forms.merge(other.forms)
        self.kept_arguments += other.kept_arguments
        self.keep_fullest_call(other.call)


def _merge_nested(first: dict[str, Any], second: dict[str, Any]) -> dict[str, Any]:
    """Merge two nested dicts. Where both have a value, the first wins."""
    merged = dict(first)
    for key, value in second.items():
        if key not in first:
            merged[key] = value
        elif isinstance(first[key], dict) and isinstance(value, dict):
            merged[key] = _merge_nested(first[key], value)
    return merged
