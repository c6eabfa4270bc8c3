"""Noticing that a request which passed did write after all, so that no more of its kind are sent."""

import time
from contextlib import suppress
from pathlib import Path
from urllib.parse import urljoin

import msgspec

from crawler.gate.exchange import Exchange
from crawler.gate.markers import markers_in
from crawler.gate.tabs import TabActivity
from har_to_tools.config.rules import Rule
from har_to_tools.errors import InputError
from har_to_tools.files import replace_files
from har_to_tools.har.bodies import is_json, is_textual
from har_to_tools.har.request import SAFE_METHODS, Request
from har_to_tools.privacy.masking import Masker
from har_to_tools.safety.operations import only_acknowledges
from har_to_tools.safety.urls import names_a_record
from har_to_tools.safety.verdict import Cause, Grade
from har_to_tools.safety.words import tells_of_a_change

FILE_NAME = "tripwire.json"
_MAX_MARKERS = 2000


class Trip(msgspec.Struct):
    rule: str  # the kind of request, written as a deny rule
    reason: str
    date: str
    is_reported: bool = False  # a crawl that is killed leaves it to the next to tell


class _Memory(msgspec.Struct):
    trips: list[Trip] = []
    typed: dict[str, str] = {}  # each marker that reached the site, and the rule for the request that carried it


class Tripwire:
    """It remembers in `folder`, if there is one."""

    def __init__(self, folder: Path | None = None, masker: Masker | None = None) -> None:
        self._path = folder and folder / FILE_NAME
        self._masker = masker or Masker()
        memory = _load(self._path)
        self.trips = memory.trips
        self.rules = tuple(Rule.parse(trip.rule) for trip in self.trips)
        self._typed = memory.typed
        self._suspects: dict[TabActivity, list[Exchange]] = {}  # the new GETs that each tab's last action sent
        self._usual_notices: set[str] = set()

    def observe(self, exchange: Exchange) -> None:
        request, response, decision = exchange.request, exchange.response, exchange.decision
        if decision.ground not in ("read", "allowed") or exchange.is_asset or exchange.is_socket:
            return
        if carried := markers_in(f"{request.url} {request.text}"):
            self._note_typed(carried, exchange.names.kind)
        if self._typed and is_textual(response.media):
            # A search may echo its term, also from a cookie or from the address of its page.
            self.note_received(response.body, carried | markers_in(" ".join(request.headers.values())))
        is_by_control = decision.cause > Cause.PAGE and decision.grade is not Grade.CERTAIN
        if request.method in SAFE_METHODS and decision.ground == "read" and is_by_control and exchange.is_new:
            self._check_get(exchange)

    def note_sent(self, message: str | bytes, kind: str) -> set[str]:
        """The markers in a socket message that passed."""
        carried = markers_in(message) if isinstance(message, str) else set()
        self._note_typed(carried, kind)
        return carried

    def note_received(self, data: str | bytes, carried: set[str]) -> None:
        text = data if isinstance(data, str) else data.decode("latin-1")
        for marker in markers_in(text) - carried if self._typed else ():
            if rule := self._typed.get(marker):
                self._trip(rule, "a value that the crawler typed into it came back as stored data")

    def begin(self, tab: TabActivity) -> None:
        self._suspects[tab] = []

    def note_notices(self, tab: TabActivity, notices: dict[str, bool], *, was_mocked: bool) -> None:
        """The success notices that the page shows after an action, and whether each floats as a toast does."""
        new = [text for text in notices if text not in self._usual_notices and tells_of_a_change(text)]
        suspects = self._suspects.pop(tab, [])
        if not new or was_mocked:  # a mock response says success too
            return
        # A record's own page may well say "This invoice was sent".
        is_toast = any(notices[text] for text in new)
        guilty = [one for one in suspects if _gives_no_data(one) or one.decision.grade > Grade.READS]
        for exchange in guilty or (suspects[:1] if is_toast else ()):
            self._trip(exchange.names.kind, "the page then showed a success notice")
        if not suspects:
            self._usual_notices.update(new)

    def report(self) -> list[Trip]:
        """The trips that no crawl has told of yet."""
        new = [trip for trip in self.trips if not trip.is_reported]
        for trip in new:
            trip.is_reported = True
        with suppress(OSError):  # then they are told again
            if new:
                self._save()
        return new

    def _check_get(self, exchange: Exchange) -> None:
        if exchange.tab in self._suspects:
            self._suspects[exchange.tab].append(exchange)
        if _leads_back(exchange):
            self._trip(exchange.names.kind, "it redirected back to the page that it came from, as an action does")
        elif _gives_no_data(exchange) and is_json(exchange.response.media):
            said = exchange.response.value.values() if isinstance(exchange.response.value, dict) else ()
            if any(isinstance(text, str) and tells_of_a_change(text[:200]) for text in said):
                self._trip(exchange.names.kind, "its reply told of a change")

    def _note_typed(self, markers: set[str], rule: str) -> None:
        if new := {marker: self._masker.text(rule) for marker in markers if marker not in self._typed}:
            self._typed |= new
            self._save()

    def _trip(self, rule: str, reason: str) -> None:
        rule = self._masker.text(rule)
        if all(trip.rule != rule for trip in self.trips):
            trip = Trip(rule, reason, time.strftime("%Y-%m-%d"))
            self.trips.append(trip)
            self.rules += (Rule.parse(rule),)
            self._save()

    def _save(self) -> None:
        """At once, since the crawl may be killed."""
        typed = dict(list(self._typed.items())[-_MAX_MARKERS:])
        if self._path:
            replace_files(
                {self._path: msgspec.json.format(msgspec.json.encode(_Memory(self.trips, typed)))}, mode=0o600
            )


def _load(path: Path | None) -> _Memory:
    if path is None or not path.exists():
        return _Memory()
    try:
        memory = msgspec.json.decode(path.read_text(encoding="utf-8-sig"), type=_Memory)
        for rule in (*(trip.rule for trip in memory.trips), *memory.typed.values()):
            Rule.parse(rule)
    except ValueError as error:
        raise InputError(f"{path} cannot be read ({error}). It lists requests that write, so repair it.") from None
    return memory


def _gives_no_data(exchange: Exchange) -> bool:
    response = exchange.response
    if not 200 <= response.status < 300:
        return 300 <= response.status < 304
    return not response.body or (isinstance(response.value, dict) and only_acknowledges(response.value))


def _leads_back(exchange: Exchange) -> bool:
    request, response, found_on = exchange.request, exchange.response, exchange.trigger.found_on
    if response.status not in (301, 302, 303) or not found_on:
        return False
    target = urljoin(request.url, response.header("location"))
    if not target.startswith(request.origin) or Request("GET", target).segments != Request("GET", found_on).segments:
        return False
    segments = Request("GET", target).segments
    # `/orders/5` may lead on to `/orders/5/overview`, and a plain `/home` to wherever one is.
    leads_on = segments[: len(request.segments)] == request.segments and not request.query
    return not leads_on and (names_a_record(request) or exchange.decision.grade > Grade.READS)
