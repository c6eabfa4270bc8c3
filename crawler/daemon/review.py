"""What the gate held and passed, as a run stores it for a person to review. The store is shared, so it gets no data."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any
from urllib.parse import unquote, urlsplit

import msgspec

from crawler.gate.audit import AuditLine, Hold
from crawler.gate.tripwire import Trip
from har_to_tools.har.bodies import Opaque, pairs_to_dict
from har_to_tools.har.request import Request, as_http
from har_to_tools.history.runs import MAX_AUDIT_LINES, HeldOperation, PassedOperation
from har_to_tools.privacy.keys import find_data_keys
from har_to_tools.privacy.vocabulary import Vocabulary
from har_to_tools.protocols.frames import split_frame
from har_to_tools.protocols.registry import recognise
from har_to_tools.words.people import may_be_person_name
from har_to_tools.words.splitting import looks_like_identifier
from har_to_tools.words.verbs import READ_VERBS, WRITE_VERBS

_HIDDEN = "…"
_MAX_TEXT_LENGTH = 200
_MAX_ARGUMENTS_LENGTH = 400
_MAX_DEPTH = 4
_MAX_KEYS = 30
_TYPE_NAMES = {
    str: "text",
    bool: "boolean",
    int: "number",
    float: "number",
    type(None): "null",
    dict: "object",
    list: "list",
}


class Review:
    """Describes a crawl's requests without the site's data, which `vocabulary` knows."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        # If the recording could not be converted, nothing tells its data from the API's words. Only trips are kept.
        self._limit = MAX_AUDIT_LINES if vocabulary.recorded.segments or vocabulary.recorded.keys else 0

    def held(self, trips: Sequence[Trip], holds: Sequence[Hold]) -> list[HeldOperation]:
        """The trips, and then the held operations. Those that may only read come first, and writes last."""
        ordered = sorted(holds, key=lambda hold: (hold.is_write, not hold.may_only_read))
        tripped = [
            HeldOperation(self._operation(trip.rule), self._reason(trip.reason), 0, has_tripped=True) for trip in trips
        ]
        return tripped + [self._describe(hold) for hold in ordered[: self._limit]]

    def passed(self, lines: Sequence[AuditLine]) -> list[PassedOperation]:
        """What reached the site, with the methods that can write first."""
        counts: Counter[tuple[str, str]] = Counter()
        for line in lines:
            operation = self._operation(line.operation)
            counts[operation, self._reason(line.reason, operation)] += line.count
        ordered = sorted(counts, key=lambda key: (not key[0].startswith(("POST", "PUT", "PATCH", "DELETE", "WS")), key))
        return [PassedOperation(*key, counts[key]) for key in ordered[: self._limit]]

    def _describe(self, hold: Hold) -> HeldOperation:
        entry = msgspec.json.decode(hold.entry)
        request, trigger = _read_request(entry["request"]), entry.get("_trigger", {})
        label = trigger.get("label", "")
        operation = self._operation(hold.operation)
        reason = hold.reason.replace(f'"{label}"', f'"{self._label(label)}"')
        return HeldOperation(
            operation,
            self._reason(reason, operation),
            hold.count,
            # The rule would show what was hidden, and a wildcard in its place would allow more.
            rule=hold.rule if operation == hold.operation else "",
            is_write=hold.is_write,
            control="" if entry.get("_cause") == "page" else self._label(label),
            page=self._page(trigger.get("page", ""), request.headers.get("referer", "")),
            arguments=_cut(self._arguments(request, entry.get("_webSocketMessages", [])), _MAX_ARGUMENTS_LENGTH),
        )

    def _operation(self, text: str) -> str:
        """Mask a name of the form `METHOD /path?key=value CALL`."""
        method, slash, rest = text.partition("/")
        target, space, call = rest.partition(" ")
        if any(" " in segment and self._vocabulary.is_value(segment) for segment in re.split("[/?&=]", rest)):
            target, space, call = rest, "", ""  # the space is part of a name in the path
        target = re.sub(r"[^/?&=]+", lambda part: _HIDDEN if self._vocabulary.is_data(part[0]) else part[0], target)
        call = _HIDDEN if self._vocabulary.names_someone(call) else call
        return _cut(f"{method}{slash}{target}{space}{call}")

    def _reason(self, text: str, operation: str = "") -> str:
        """Mask what a reason quotes: a label, a rule, or a word that the masked `operation` does not show."""

        def mask(quote: re.Match[str]) -> str:
            return quote[0] if quote[1] in operation.lower() else f'"{self._label(quote[1])}"'

        return _cut(re.sub(r'"(.*?)"(?=,| |$)', mask, text, flags=re.S))

    def _label(self, text: str) -> str:
        """Hide a label or a title that may name a record. Its verb stays, because it tells a read from a write."""
        if not text.strip() or self._vocabulary.may_label(text):
            return _cut(text)
        first_word = text.split()[0]
        is_verb = first_word.lower() in READ_VERBS | WRITE_VERBS and not may_be_person_name(first_word.lower())
        return f"{first_word} {_HIDDEN}" if is_verb and not self._vocabulary.is_private(first_word) else _HIDDEN

    def _page(self, title: str, url: str) -> str:
        """The page's path and title. The path alone says little if the app has hash routes."""

        def mask(segment: str) -> str:
            is_record = looks_like_identifier(segment) or self._vocabulary.is_id(segment)
            return _HIDDEN if segment and (is_record or self._vocabulary.is_data(segment)) else segment

        path = "/".join(mask(unquote(segment.partition(";")[0])) for segment in urlsplit(url).path.split("/"))
        return " · ".join(part for part in (_cut(path), self._label(title)) if part not in ("", _HIDDEN))

    def _arguments(self, request: Request, messages: list[dict[str, Any]]) -> str:
        if messages:
            return " ".join(self._shape(packet.value) for packet in split_frame(messages[0]["data"]))
        parts = [f"query {self._shape(pairs_to_dict(request.query))}"] if request.query else []
        if request.body:
            try:
                bodies = [call.arguments for call in recognise(request)[1]]
            except Exception:  # the gate holds a request on which a protocol fails, so it arrives here too
                bodies = [Opaque.TEXT]
            parts += [f"body {self._shape(body)}" for body in bodies[:_MAX_KEYS]]
        return ", ".join(parts)

    def _shape(self, value: Any, holder: str = "", depth: int = 0) -> str:
        """The names and types in a value, such as `{ids: [number]}`."""
        if isinstance(value, list) and depth < _MAX_DEPTH:
            shapes = dict.fromkeys(self._shape(item, holder, depth + 1) for item in value[:_MAX_DEPTH])
            return f"[{', '.join(shapes)}]"
        if not isinstance(value, dict) or depth >= _MAX_DEPTH:
            return _TYPE_NAMES.get(type(value), "data")
        keys = list(value)[:_MAX_KEYS]
        types = {key: _TYPE_NAMES.get(type(value[key]), "").replace("text", "string") for key in keys}
        hidden = find_data_keys(types, holder, self._vocabulary) | set(filter(looks_like_identifier, keys))
        fields = [f"{_HIDDEN if key in hidden else key}: {self._shape(value[key], key, depth + 1)}" for key in keys]
        if len(value) > len(keys):
            fields.append(_HIDDEN)
        return f"{{{', '.join(dict.fromkeys(fields))}}}"


def _read_request(recorded: dict[str, Any]) -> Request:
    headers = {header["name"].lower(): header["value"] for header in recorded["headers"]}
    return Request(recorded["method"], as_http(recorded["url"]), headers, recorded.get("postData", {}).get("text"))


def _cut(text: str, limit: int = _MAX_TEXT_LENGTH) -> str:
    return text if len(text) <= limit else text[: limit - 1] + _HIDDEN
