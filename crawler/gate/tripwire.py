"""The tripwire: it notices that a request which passed did write, so that no more of its kind are sent."""

import time
from contextlib import suppress
from pathlib import Path
from urllib.parse import urljoin

import msgspec

from crawler.gate.exchange import GateExchange, GateResponse
from crawler.gate.tabs import TabActivity
from crawler.gate.triggers import markers_in
from har_to_tools.config.rules import Rule
from har_to_tools.errors import InputError
from har_to_tools.files import replace_files
from har_to_tools.har.bodies import is_json, is_textual
from har_to_tools.har.request import SAFE_METHODS, Request
from har_to_tools.privacy.masking import Masker
from har_to_tools.safety.names import reports_a_change
from har_to_tools.safety.operations import is_acknowledgement
from har_to_tools.safety.urls import names_a_record
from har_to_tools.safety.verdict import Cause, Grade

FILE_NAME = "tripwire.json"
_MAX_MARKERS = 2000
_MAX_MESSAGE_CHARACTERS = 200  # how much of each text in a response is read


class Trip(msgspec.Struct):
    """A kind of request that passed and turned out to write."""

    rule: str  # the kind of request, written as a deny rule
    reason: str
    date: str
    is_reported: bool = False  # if a crawl is killed, the next one reports it


class _TripwireFile(msgspec.Struct):
    """The content of `tripwire.json`."""

    trips: list[Trip] = []
    typed: dict[str, str] = {}  # each marker that reached the site, and the rule for the request that carried it


class Tripwire:
    """Watches the requests that pass for signs of a write. With a `folder`, it remembers them between crawls.

    There are two kinds of sign. A value that the crawler typed comes back in the response to another request.
    Or a GET from a control behaves like an action: it redirects back, or its response or the page reports a change.
    """

    def __init__(self, folder: Path | None = None, masker: Masker | None = None) -> None:
        self._path = folder and folder / FILE_NAME
        self._masker = masker or Masker()
        stored = _load(self._path)
        self.trips = stored.trips
        self.rules = tuple(Rule.parse(trip.rule) for trip in self.trips)
        self._rule_by_marker = stored.typed
        self._suspects: dict[TabActivity, list[GateExchange]] = {}  # the new GETs that each tab's last action sent
        self._usual_notices: set[str] = set()  # those that the app shows without any new GET

    def observe(self, exchange: GateExchange) -> None:
        request, response, decision = exchange.request, exchange.response, exchange.decision
        if decision.ground not in ("read", "allowed") or exchange.is_asset or exchange.is_socket:
            return
        if carried := markers_in(f"{request.url} {request.text}"):
            self._note_sent_markers(carried, exchange.names.kind)
        if self._rule_by_marker and is_textual(response.media):
            # A search may echo its term, also from a cookie or from the URL of its page.
            self.note_received(response.body, carried | markers_in(" ".join(request.headers.values())))
        is_by_control = decision.cause > Cause.PAGE and decision.grade is not Grade.CERTAIN
        if request.method in SAFE_METHODS and decision.ground == "read" and is_by_control and exchange.is_new:
            self._check_get(exchange)

    def note_sent(self, message: str | bytes, kind: str) -> set[str]:
        """Note a socket message that passed, and return its markers. `kind` is the rule that matches it."""
        carried = markers_in(message) if isinstance(message, str) else set()
        self._note_sent_markers(carried, kind)
        return carried

    def note_received(self, data: str | bytes, carried: set[str]) -> None:
        """Trip if data from the site has a marker that was sent earlier. `carried` are those that it may echo."""
        if not self._rule_by_marker:
            return
        text = data if isinstance(data, str) else data.decode("latin-1")
        for marker in markers_in(text) - carried:
            if rule := self._rule_by_marker.get(marker):
                self._trip(rule, "a value that the crawler typed into it came back as stored data")

    def begin(self, tab: TabActivity) -> None:
        """Start collecting the GETs that the tab's next action sends."""
        self._suspects[tab] = []

    def note_notices(self, tab: TabActivity, notices: dict[str, bool], *, was_mocked: bool) -> None:
        """Trip if the page reports a change after an action. `notices` maps each text to whether it is a toast."""
        new_notices = [text for text in notices if text not in self._usual_notices and reports_a_change(text)]
        suspects = self._suspects.pop(tab, [])
        if not new_notices or was_mocked:  # a mock response reports success too
            return
        if not suspects:
            self._usual_notices.update(new_notices)
            return
        writes = [suspect for suspect in suspects if _returns_no_data(suspect) or suspect.decision.grade > Grade.READS]
        # A plain read is blamed only for a toast, since a record's own page may say "This invoice was sent".
        if not writes and any(notices[text] for text in new_notices):
            writes = suspects[:1]
        for exchange in writes:
            self._trip(exchange.names.kind, "the page then showed a success notice")

    def report(self) -> list[Trip]:
        """Return the trips that no crawl has reported yet, and mark them as reported."""
        new_trips = [trip for trip in self.trips if not trip.is_reported]
        for trip in new_trips:
            trip.is_reported = True
        if new_trips:
            with suppress(OSError):  # then the next crawl reports them again
                self._save()
        return new_trips

    def _check_get(self, exchange: GateExchange) -> None:
        if exchange.tab in self._suspects:
            self._suspects[exchange.tab].append(exchange)
        if _redirects_back(exchange):
            self._trip(exchange.names.kind, "it redirected back to the page that it came from, as an action does")
        elif _returns_no_data(exchange) and _reports_a_change(exchange.response):
            self._trip(exchange.names.kind, "its response reported a change")

    def _note_sent_markers(self, markers: set[str], rule: str) -> None:
        if new := {marker: self._masker.mask_text(rule) for marker in markers if marker not in self._rule_by_marker}:
            self._rule_by_marker |= new
            self._save()

    def _trip(self, rule: str, reason: str) -> None:
        rule = self._masker.mask_text(rule)
        if all(trip.rule != rule for trip in self.trips):
            trip = Trip(rule, reason, time.strftime("%Y-%m-%d"))
            self.trips.append(trip)
            self.rules += (Rule.parse(rule),)
            self._save()

    def _save(self) -> None:
        """Write the file. It is done after every change, since the crawl may be killed."""
        if self._path:
            content = _encode(self.trips, self._rule_by_marker)
            with suppress(OSError, InputError):  # in a fleet, another machine's trips may have come in meanwhile
                content = merge_files(self._path.read_bytes(), content)
            replace_files({self._path: content}, mode=0o600)


def merge_files(older: bytes, newer: bytes) -> bytes:
    """Join two versions of `tripwire.json`, so that no trip is lost."""
    try:
        first, second = (msgspec.json.decode(data.decode("utf-8-sig"), type=_TripwireFile) for data in (older, newer))
    except ValueError as error:
        raise InputError(f"{FILE_NAME} cannot be read ({error}). Fix the file: it lists requests that write.") from None
    trips = {trip.rule: trip for trip in (*first.trips, *second.trips)}
    return _encode(list(trips.values()), first.typed | second.typed)


def _encode(trips: list[Trip], typed: dict[str, str]) -> bytes:
    return msgspec.json.format(msgspec.json.encode(_TripwireFile(trips, dict(list(typed.items())[-_MAX_MARKERS:]))))


def _load(path: Path | None) -> _TripwireFile:
    if path is None or not path.exists():
        return _TripwireFile()
    try:
        stored = msgspec.json.decode(path.read_text(encoding="utf-8-sig"), type=_TripwireFile)
        for rule in (*(trip.rule for trip in stored.trips), *stored.typed.values()):
            Rule.parse(rule)
    except ValueError as error:
        raise InputError(f"{path} cannot be read ({error}). Fix the file: it lists requests that write.") from None
    return stored


def _returns_no_data(exchange: GateExchange) -> bool:
    """Whether the response is a redirect, is empty, or only says "OK"."""
    response = exchange.response
    if not 200 <= response.status < 300:
        return 300 <= response.status < 304
    return not response.body or (isinstance(response.value, dict) and is_acknowledgement(response.value))


def _reports_a_change(response: GateResponse) -> bool:
    """Whether a JSON response has a message such as "Deleted"."""
    if not is_json(response.media) or not isinstance(response.value, dict):
        return False
    texts = (value for value in response.value.values() if isinstance(value, str))
    return any(reports_a_change(text[:_MAX_MESSAGE_CHARACTERS]) for text in texts)


def _redirects_back(exchange: GateExchange) -> bool:
    """Whether the response redirects to the page that has the link, as an action does."""
    request, response, found_on = exchange.request, exchange.response, exchange.trigger.found_on
    if response.status not in (301, 302, 303) or not found_on:
        return False
    target = urljoin(request.url, response.header("location"))
    if not target.startswith(request.origin):
        return False
    segments = Request("GET", target).segments
    if segments != Request("GET", found_on).segments:
        return False
    # `/orders/5` may redirect to `/orders/5/overview`, and a plain `/home` to the current page.
    leads_on = segments[: len(request.segments)] == request.segments and not request.query
    return not leads_on and (names_a_record(request) or exchange.decision.grade > Grade.READS)
