"""The overlay: it remembers held writes and lays them over later reads, so that the screens after a write are reached.

Only the browser gets what it makes. Observers, and so the recording and the tripwire, get the site's real responses.
"""

import json
import re
from collections import Counter
from collections.abc import Hashable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from msgspec import structs

from crawler.gate.exchange import GateExchange, GateResponse
from crawler.gate.id_search import find_ids, find_ids_in_content
from crawler.gate.made_up_ids import MadeUpIds
from crawler.gate.mocks import MAX_BODY_BYTES, Mocks, ResponseCache, json_response
from crawler.gate.records import (
    Json,
    Kind,
    MadeUpRecord,
    Place,
    change_counts,
    find_place,
    is_count_name,
    merged,
    own_ids,
    sent_fields,
)
from crawler.gate.subjects import CREATE_VERBS, SAVE_VERBS, UPDATE_VERBS, Subject, Subjects, asks_for, looks_up
from crawler.gate.tabs import TabActivity
from crawler.gate.triggers import Trigger, has_marker, markers_in
from har_to_tools.har.bodies import is_json, parse_json
from har_to_tools.har.made_up import MOCK_ID
from har_to_tools.har.request import SAFE_METHODS, Request
from har_to_tools.protocols.base import Call, recorded_json
from har_to_tools.protocols.registry import recognise
from har_to_tools.safety.urls import with_segments
from har_to_tools.safety.verdict import Cause, Grade
from har_to_tools.words.fields import singular_words
from har_to_tools.words.splitting import looks_like_identifier

_MAX_RECORDS = 300
_MAX_LISTED = 3  # made-up records in one list
_MAX_EDITS = 20  # of each tab
_MAX_KINDS = 500
_MAX_ROWS = 50  # of a real list, that are learned from or edited
_MAX_WRITE_BYTES = 100_000
_TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\dT[\d:.+Z-]{5,30}")
_STALE_HEADERS = ("etag", "last-modified", "cache-control", "expires", "digest", "content-digest", "content-md5")


class _Edit(NamedTuple):
    """A held change to a real record."""

    kind: Kind
    key: str  # the record's id; empty if there is only one, as with settings
    fields: Json
    trigger: Trigger
    child: MadeUpRecord | None = None  # one that was created below the record

    def apply(self, record: Json) -> bool:
        """Change the record if it is the edited one. It keeps its ids, which the crawl needs for its other actions."""
        ids = own_ids(record, self.kind)
        if self.key and self.key not in ids.values():
            return False
        # Where an id opens the record, its name is only a label.
        kept = ids.keys() - {"name"} if self.key not in ("", ids.get("name")) and "id" in ids else ids.keys()
        record |= merged(record, {name: value for name, value in self.fields.items() if name not in kept})
        for name, rows in record.items() if self.child else ():
            is_list = isinstance(rows, list) and all(isinstance(row, dict) for row in rows)
            if self.child and is_list and singular_words(name)[-1:] == self.child.kind[-1:]:
                rows.append(self.child.like(rows[-1] if rows else None))
        return True


class _Part(NamedTuple):
    """What one handler of one call returned."""

    call: Call
    handler: str
    subject: Subject
    value: Any
    place: Place | None


class Overlay:
    """Remembers real responses and held writes, and makes from them what the browser gets."""

    def __init__(self, mocks: Mocks, ids: MadeUpIds) -> None:
        self._mocks = mocks
        self._ids = ids
        self._subjects = Subjects()
        self._responses = ResponseCache()  # real ones: by route, by path, and by kind
        self._usual_fields: dict[Kind, Json] = {}  # the id and the timestamps of a real record of each kind
        self._records: list[MadeUpRecord] = []
        self._edits: dict[TabActivity | None, list[_Edit]] = {}

    # Learning from real responses

    def note(self, exchange: GateExchange) -> None:
        """Keep a real response as a model."""
        request, response = exchange.request, exchange.response
        if response.status != 200 or not exchange.has_json_data or exchange.size > MAX_BODY_BYTES or exchange.error:
            return
        for key in self._response_keys(request):
            self._responses.put(key, response)
        for part in self._parts(request, response.value):
            if part.place is None:
                continue
            kind, records = part.subject.kind, [_node(row) for row in part.place.records[:_MAX_ROWS]]
            shape = "list" if isinstance(part.place.content, list) else "record"
            self._responses.put((kind, shape), response)
            if records and (shape == "list" or own_ids(records[-1], kind)) and not _only_counts(records[-1]):
                self._subjects.note(kind, records)
                self._responses.put((kind, shape, "rows"), json_response(request, records))
                if len(self._usual_fields) < _MAX_KINDS and "id" in records[-1]:
                    self._usual_fields[kind] = dict(filter(_is_id_or_timestamp, records[-1].items()))

    def _response_keys(self, request: Request) -> list[Hashable]:
        """The keys of a response: for the same path, and for the same operation on any record."""
        calls = recognise(request)[1]
        operation = (request.method, request.origin, tuple(call.name for call in calls))
        return [(operation, request.path), (operation, self._subjects.of(request, calls[0], calls[0].name).route)]

    def _parts(self, request: Request, body: Any) -> Iterator[_Part]:
        """The parts of a response's body. Changing one of them changes the body."""
        protocol, calls = recognise(request)
        for call, value in zip(calls, protocol.split_response(calls, body), strict=False):
            for handler in call.handlers or ("",):
                subject, result = self._subjects.of(request, call, handler), protocol.result_of(handler, value)
                yield _Part(call, handler, subject, result, find_place(result, subject.kind))

    def _real_records(self, kind: Kind) -> list[Json]:
        """The real records of a kind that were seen last. One that was read by itself comes last, as the fullest."""
        kept = (self._responses.get((kind, shape, "rows")) for shape in ("list", "record"))
        return [record for response in kept if response for record in response.value]

    def _whole(self, record: MadeUpRecord) -> Json:
        """The record with every field that real ones of its kind have."""
        model = {name: value for real in self._real_records(record.kind) for name, value in real.items()}
        return record.fields | record.like(model)

    # Reads that pass

    def covers(self, exchange: GateExchange) -> bool:
        """Whether a held write may show in the response. Edits end when their tab opens a link."""
        if exchange.trigger.link and exchange.tab in self._edits:
            # A typed value in a real setting may break the app, so it must not stay.
            self._edits[exchange.tab] = [edit for edit in self._edits[exchange.tab] if edit.trigger is exchange.trigger]
        kinds = {write.kind for write in self._records} | {edit.kind for edit in self._edits.get(exchange.tab, ())}
        if not kinds or not exchange.is_call:
            return False
        return any(part.subject.kind in kinds for part in self._parts(exchange.request, None))

    def show(self, exchange: GateExchange, real: GateResponse) -> GateResponse:
        """A copy of a real response, as it would be if the held writes had been sent."""
        body = parse_json(real.body)
        if not is_json(real.media) or not isinstance(body, dict | list | int):
            return real
        request, added, is_edited = exchange.request, 0, False
        for part in self._parts(request, body):
            listed = self._listed(request, part)
            if type(body) is int and "count" in part.subject.verbs:
                body += len(listed)
                added = len(listed)
            elif part.place:
                is_edited |= self._apply_edits(exchange.tab, part.subject.kind, part.place)
                added += self._add_rows(request, part, listed)
        if not added and not is_edited:
            return real
        headers = [_recounted(*header, added) for header in real.headers if header[0].lower() not in _STALE_HEADERS]
        return GateResponse(200, [*headers, ("Cache-Control", "no-store")], json.dumps(body).encode())

    def _listed(self, request: Request, part: _Part) -> list[MadeUpRecord]:
        """The made-up records that belong in a list."""
        if part.place and looks_up(part.call, part.place.records):
            return []
        parents = {text for text in part.subject.path_ids if any(map(str.isalnum, text))}  # `~` and `-` mean any
        same = [new for new in self._records if new.kind == part.subject.kind and parents.issubset(new.path_ids)]
        return [new for new in same[-_MAX_LISTED:] if asks_for(request, part.call, self._whole(new))]

    def _apply_edits(self, tab: TabActivity | None, kind: Kind, place: Place) -> bool:
        is_single = isinstance(place.content, dict)
        edits = [edit for edit in self._edits.get(tab, ()) if edit.kind == kind and (edit.key or is_single)]
        return sum(edit.apply(_node(row)) for edit in edits for row in place.records[:_MAX_ROWS]) > 0

    def _add_rows(self, request: Request, part: _Part, records: list[MadeUpRecord]) -> int:
        """Add records to the end of a list, where they move no real row. Returns how many were added."""
        if not records or part.place is None or not isinstance(rows := part.place.content, list):
            return 0
        if len(rows) == 1 and _only_counts(rows[0]):
            rows[0] = _counted(rows[0], len(records))
            return len(records)
        model = rows[-1] if rows else None
        rows += [record.like(model) if model else self._first_row(request, part, record) for record in records]
        change_counts(part.place, len(records))
        return len(records)

    def _first_row(self, request: Request, part: _Part, record: MadeUpRecord) -> Json:
        """The row for a list that is empty. If the call selects fields, it has those."""
        whole = self._whole(record)
        if part.call.root_fields:
            protocol, _ = recognise(request)
            mock = protocol.mock(request, [structs.replace(part.call, record=whole)], None)
            result = protocol.result_of(part.handler, mock[0] if isinstance(mock, list) else mock)
            if (place := find_place(result, record.kind)) and place.records:
                return place.records[0]
        return whole

    # Requests that are held

    def follows_creation(self, trigger: Trigger) -> bool:
        """Whether this very use of a control has created a record."""
        return any(record.trigger is trigger for record in self._records)

    def response_for(self, exchange: GateExchange) -> GateResponse:
        """The response for a held request. If it is a write, it is remembered."""
        request, decision = exchange.request, exchange.decision
        if decision.ground == "denied" or exchange.is_navigation or exchange.is_asset:
            return self._mocks.response_for(exchange)
        if decision.ground == "made-up" or decision.grade <= Grade.SILENT or request.method in SAFE_METHODS:
            return self._answer_read(exchange)
        if self._responses.get(self._response_keys(request)[0]):  # it has passed with other values, as a search may
            return self._answer_read(exchange)
        protocol, calls = recognise(request)
        kind: Kind = ()
        for call in calls if len(request.body or "") < _MAX_WRITE_BYTES else ():
            subject = self._subjects.of(request, call, next(iter(call.handlers), ""))
            call.record = self._remember(exchange, call, subject)
            kind = subject.kind if call.record and not call.name else ()
        if (real := self._responses.get((kind, "record"))) and protocol.is_named_by_path:
            place = find_place(real.value, kind)
            if place and isinstance(place.content, dict) and calls[0].record:
                place.content.clear()
                place.content.update(calls[0].record)
                return json_response(request, real.value)
        return self._mocks.response_for(exchange, calls, self._responses.get((kind, "list")))

    def _answer_read(self, exchange: GateExchange) -> GateResponse:
        """Answer with the last real response for the same path. Failing that, another record's will do."""
        request, is_made_up = exchange.request, exchange.decision.ground == "made-up"
        if not is_made_up and request.method == "GET" and has_marker("".join(request.segments[-1:])):
            # A form asks whether the name that was typed is taken.
            return replace(json_response(request, {}), status=404)
        path_key, route_key = self._response_keys(request)
        real = self._responses.get(path_key)
        if real is None:
            real = self._responses.get(route_key) if is_made_up else self._from_sibling(request, route_key)
        named = self._named_in(find_ids(request.path)) + self._named_in(find_ids_in_content(request))
        protocol, calls = recognise(request)
        if real is None or (calls[0].name and not is_made_up):  # a named call may be for any record
            kind: Kind = ()
            for part in self._parts(request, None) if is_made_up else ():
                if record := next((record for record in named if record.kind == part.subject.kind), None):
                    kind = record.kind
                    calls = [
                        structs.replace(call, record=self._whole(record)) if call == part.call else call
                        for call in calls
                    ]
            return self._mocks.response_for(exchange, calls, self._responses.get((kind, "list")))
        for part in self._parts(request, real.value) if is_made_up else ():
            self._put_named_record(request, part, named)
        protocol.echo_ids(request, real.value)
        response = json_response(request, real.value)
        is_by_id = any(part.subject.kind == record.kind for part in self._parts(request, None) for record in named)
        return response if is_by_id else self.show(exchange, response)

    def _from_sibling(self, request: Request, route_key: Hashable) -> GateResponse | None:
        """The response for a real record that only a list has shown: its row, laid over another record's response."""
        sibling = self._responses.get(route_key)
        for part in self._parts(request, sibling.value) if sibling else ():
            kind, content = part.subject.kind, part.place and part.place.content
            row = next(
                (row for row in self._real_records(kind) if part.subject.key in own_ids(row, kind).values()), None
            )
            if row and part.subject.key and isinstance(content, dict):
                content |= row
                return sibling
        return None

    def _put_named_record(self, request: Request, part: _Part, named: list[MadeUpRecord]) -> None:
        """Turn a part of a sibling's response into that of the made-up record which the request names."""
        if part.place is None:
            return
        content = part.place.content
        record = next((record for record in named if record.kind == part.subject.kind), None)
        if record and isinstance(content, dict):
            content |= record.like(content)
        elif record and isinstance(content, list) and self._add_rows(request, part, [record]):
            content.insert(0, content.pop())
        elif isinstance(content, list) and self._ids.are_in(request.path):  # a new record has nothing below it yet
            change_counts(part.place, -MOCK_ID)
            content.clear()

    def _named_in(self, ids: set[str]) -> list[MadeUpRecord]:
        return [record for record in self._records if str(MOCK_ID + record.number) in ids or record.markers & ids]

    def _remember(self, exchange: GateExchange, call: Call, subject: Subject) -> Json | None:
        """Remember a call that creates or edits a record. Returns the record as the call would leave it."""
        method, kind, verbs = call.method or exchange.request.method, subject.kind, subject.verbs
        fields = sent_fields(parse_json(recorded_json(call.arguments)), kind)  # a copy, without uploaded files
        # Without a typed value or a control that writes, it may be a read that the gate does not recognise.
        is_intended = (
            has_marker(exchange.request.path + exchange.request.text) or exchange.decision.cause >= Cause.OPENER
        )
        if method == "DELETE" or not is_intended or not (fields or subject.key):
            return None
        ids = (text for name, text in own_ids(fields, kind).items() if singular_words(name)[-1] in ("id", "uuid", "pk"))
        key = subject.key or next((text for text in ids if text not in ("", "0") and not has_marker(text)), "")
        named = [record for record in self._named_in(find_ids(key)) if record.kind == kind]
        if named:
            return self._edit_made_up(exchange, named[0], fields)
        is_collection = subject.is_collection or self._responses.get((kind, "list")) is not None
        is_added = (verbs & SAVE_VERBS) or (is_collection and not verbs and not call.name and method != "PATCH")
        if verbs & CREATE_VERBS or (is_added and not key) or (method == "PUT" and has_marker(key)):
            return self._create(exchange, call, subject, fields)
        if method != "POST" or verbs & (UPDATE_VERBS | SAVE_VERBS) or (key and not call.name):
            self._ids.markers |= markers_in(json.dumps(fields))  # one of them may rename the record
            edit = _Edit(kind, key, fields, exchange.trigger)
            self._note_edit(exchange.tab, edit)
            return next((real for real in reversed(self._real_records(kind)) if key and edit.apply(real)), None)
        return None

    def _note_edit(self, tab: TabActivity | None, edit: _Edit) -> None:
        others = [other for other in self._edits.get(tab, ()) if edit.child is None or other.child is not edit.child]
        self._edits[tab] = [*others, edit][-_MAX_EDITS:]

    def _create(self, exchange: GateExchange, call: Call, subject: Subject, fields: Json) -> Json | None:
        if has_marker(subject.key):
            fields = {"name": subject.key} | fields
        markers = markers_in(json.dumps(fields))
        for record in self._records:  # the same form may be sent again
            is_same = record.markers == markers if markers else record.fields == fields
            if is_same and (record.kind, record.path_ids) == (subject.kind, subject.path_ids):
                break
        else:
            if len(self._records) >= _MAX_RECORDS:
                return None
            number, guessed = len(self._records) + 1, self._guess_fields()
            record = MadeUpRecord(number, subject.kind, subject.path_ids, fields, exchange.trigger, markers, guessed)
            self._records.append(record)
            self._ids.markers |= markers
        record.trigger = exchange.trigger
        if subject.route[-2:-1] == ("",) and not subject.key:  # its parent may have the list as a field
            parent = self._subjects.of(with_segments(exchange.request, exchange.request.segments[:-1]), call, "")
            self._note_edit(exchange.tab, _Edit(parent.kind, parent.key, {}, exchange.trigger, record))
        exchange.created = self._whole(record)
        return exchange.created

    def _guess_fields(self) -> Json:
        """An id like those of the app's other records, and the timestamps that most of them have."""
        models = self._usual_fields.values()
        counts = Counter(name for model in models for name in model)
        usual = {name: value for model in models for name, value in model.items() if 2 * counts[name] > len(models)}
        return {"id": MOCK_ID} | usual

    def _edit_made_up(self, exchange: GateExchange, record: MadeUpRecord, fields: Json) -> Json:
        self._ids.markers |= markers_in(json.dumps(fields))
        ids = own_ids(fields, record.kind)
        record.fields |= {name: value for name, value in fields.items() if name not in ids}
        # An app may send the whole record back. The fields that the gate guessed must not become its arguments.
        request, echoed = exchange.request, record.guessed.keys() & fields.keys() - {"id"}
        if echoed and is_json(request.media) and not self._real_records(record.kind):
            body = json.loads(request.text, object_hook=lambda part: {k: v for k, v in part.items() if k not in echoed})
            exchange.request = Request(request.method, request.url, request.headers, json.dumps(body).encode())
        return self._whole(record)


def _node(row: Json) -> Json:
    """The record in a row, which may be an edge of a GraphQL connection."""
    return node if isinstance(node := row.get("node"), dict) else row


def _only_counts(row: Json) -> bool:
    """Whether a row is no record, but the number of them."""
    return bool(row) and all(map(is_count_name, row))


def _is_id_or_timestamp(field: tuple[str, Any]) -> bool:
    name, value = field
    return looks_like_identifier(str(value)) if name == "id" else bool(_TIMESTAMP.fullmatch(str(value)))


def _counted(value: Any, added: int) -> Any:
    """The value with each number in it raised. Some servers give counts as text."""
    if isinstance(value, dict):
        return {name: _counted(child, added) for name, child in value.items()}
    return type(value)(int(value) + added) if type(value) in (int, str) and str(value).isdecimal() else value


def _recounted(name: str, value: str, added: int) -> tuple[str, str]:
    """A header such as `X-Total-Count: 5` or `Content-Range: things 0-4/5`, with its count raised."""
    if is_count_name(name) or name.lower() == "content-range":
        value = re.sub(r"\d{1,15}$", lambda count: str(int(count[0]) + added), value)
    return name, value
