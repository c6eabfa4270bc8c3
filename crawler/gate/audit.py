"""The audit: which requests passed, which were held, and why. It is counted from the recording, so the two agree."""

import re
from collections.abc import Iterable
from pathlib import Path

import msgspec

from crawler.gate.policy import Ground
from crawler.gate.tripwire import Trip
from har_to_tools.config.rules import Rule
from har_to_tools.files import replace_files
from har_to_tools.har.request import Request
from har_to_tools.safety.verdict import Cause

FILE_NAME = "audit.json"
STATIC_FILES = "static files"  # the one operation name for all scripts, styles and images that passed
_MAX_CONTROLS = 5  # labels listed on one line


class AuditLine(msgspec.Struct, omit_defaults=True):
    """Requests of one operation that had the same cause and the same outcome."""

    operation: str
    cause: str
    reason: str
    count: int
    controls: list[str] = []


class Hold(msgspec.Struct):
    """An operation that the gate held."""

    operation: str
    ground: Ground
    reason: str
    rule: str  # the allow rule that would let it pass; empty if none should be suggested
    count: int = 0
    is_write: bool = False  # one of its requests is known to write, or is denied
    entry: bytes = b""  # the HAR entry, as JSON, of the request that `reason` is about

    @property
    def may_only_read(self) -> bool:
        """Whether it was held only for lack of evidence, so that the user may want to allow it."""
        return bool(self.rule)


def names_one_operation(text: str) -> bool:
    """Whether the text is a rule whose only wildcards stand for ids.

    A site's own text may act as a pattern or as a second part, and so may the stars of a masked credential.
    """
    try:
        rule = Rule.parse(text)
    except ValueError:
        return False
    patterns = (rule.call, *(value for _, value in rule.query))
    covers_all_messages = rule.method == "WS" and not rule.call
    has_pattern = any(re.search(r"[*?\[]", pattern) for pattern in patterns)
    return rule.method != "*" and rule.is_narrow and not (has_pattern or covers_all_messages)


class _EntryNotes(msgspec.Struct, rename=lambda name: f"_{name}"):
    """The gate's own `_` fields of a HAR entry."""

    operation: str = "a request recorded by an earlier version"
    ground: Ground = "read"
    held: bool = False
    cause: str = ""
    reason: str = ""
    effect: str = ""
    allow: str = ""
    trigger: dict[str, str] = {}
    sent: list[AuditLine] = []  # the messages that passed on a socket


class Tally:
    """Counts requests by operation, cause and reason."""

    def __init__(self) -> None:
        self._lines: dict[tuple[str, str, str], AuditLine] = {}

    def add(self, operation: str, cause: str, reason: str, *, count: int = 1, control: str = "") -> None:
        line = self._lines.setdefault((operation, cause, reason), AuditLine(operation, cause, reason, 0))
        line.count += count
        if control and control not in line.controls and len(line.controls) < _MAX_CONTROLS:
            line.controls.append(control)

    @property
    def lines(self) -> list[AuditLine]:
        return [self._lines[key] for key in sorted(self._lines)]

    @property
    def total(self) -> int:
        return sum(line.count for line in self._lines.values())


class Audit:
    """The counts that `audit.json` and the crawl's summary report."""

    def __init__(self) -> None:
        self.passed, self.held, self.messages = Tally(), Tally(), Tally()
        self.probes, self.refused_probes = Tally(), Tally()  # the crawler's own requests, which are not recorded
        self._holds: dict[str, Hold] = {}

    def note_probe(self, operation: str, passes: bool, reason: str) -> None:
        tally = self.probes if passes else self.refused_probes
        tally.add(operation, "crawler", reason)

    def count(self, entries: Iterable[bytes]) -> None:
        """Count the entries of a recording, each given as JSON."""
        decoder = msgspec.json.Decoder(_EntryNotes)
        for text in entries:
            entry = decoder.decode(text)
            is_from_page = entry.cause == Cause.PAGE.name.lower()
            control = "" if is_from_page else entry.trigger.get("label", "")
            tally = self.held if entry.held else self.passed
            tally.add(entry.operation, entry.cause, entry.reason, control=control)
            for line in entry.sent:
                self.messages.add(line.operation, line.cause, line.reason, count=line.count)
            if entry.held and entry.ground != "made-up":
                self._add_hold(entry, text)
        for hold in self._holds.values():
            if hold.rule and self._covers_others(hold):
                hold.rule = ""

    def _covers_others(self, hold: Hold) -> bool:
        """Whether the rule would also allow another held operation, or every call on a URL that has several."""
        rule = Rule.parse(hold.rule)
        for operation in self._holds.keys() - {hold.operation}:
            method, _, rest = operation.partition(" ")
            target, _, call = rest.partition(" ")
            if rule.matches(Request(method, f"http://site{target}" if target.startswith("/") else target), call):
                return True
        longer_names = tuple(hold.operation + separator for separator in " ?&")
        return any(line.operation.startswith(longer_names) for line in self.passed.lines)

    def _add_hold(self, entry: _EntryNotes, text: bytes) -> None:
        hold = self._holds.setdefault(
            entry.operation, Hold(entry.operation, entry.ground, entry.reason, "", entry=text)
        )
        hold.count += 1
        if entry.ground in ("write", "denied") or entry.effect == "write":
            hold.is_write = True
            if hold.ground != "write":
                hold.ground, hold.reason, hold.entry = entry.ground, entry.reason, text
        if hold.is_write:  # never suggest allowing it
            hold.rule = ""
        elif not hold.rule and names_one_operation(entry.allow):
            hold.rule, hold.reason, hold.entry = entry.allow, entry.reason, text

    @property
    def holds(self) -> list[Hold]:
        """The held operations. They are sorted by their last word first, so by path before method."""
        return sorted(self._holds.values(), key=lambda hold: hold.operation.split()[::-1])

    def save(self, folder: Path, trips: list[Trip]) -> None:
        report = {
            "tripwire": trips,
            "counts": {"passed": self.passed.total, "held": self.held.total},
            "passed": self.passed.lines,
            "held": self.held.lines,
            "passed_messages": self.messages.lines,
            "sent_probes": self.probes.lines,
            "refused_probes": self.refused_probes.lines,
        }
        replace_files({folder / FILE_NAME: msgspec.json.format(msgspec.json.encode(report))}, mode=0o600)
