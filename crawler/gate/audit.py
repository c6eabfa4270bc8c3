"""What passed and why, beside what was held. It is counted from the recording, so the two always agree."""

from collections.abc import Iterable
from pathlib import Path

import msgspec

from crawler.gate.policy import Ground
from crawler.gate.tripwire import Trip
from har_to_tools.files import replace_files

FILE_NAME = "audit.json"
_CONTROLS_KEPT = 5


class Line(msgspec.Struct, omit_defaults=True):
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

    @property
    def may_only_read(self) -> bool:
        return bool(self.rule)


class _Entry(msgspec.Struct, rename=lambda name: f"_{name}"):
    operation: str = "a request recorded by an earlier version"
    ground: Ground = "read"
    held: bool = False
    cause: str = ""
    reason: str = ""
    effect: str = ""
    allow: str = ""
    trigger: dict[str, str] = {}
    sent: list[Line] = []  # the messages that passed on a socket


class Tally:
    def __init__(self) -> None:
        self._lines: dict[tuple[str, str, str], Line] = {}

    def add(self, operation: str, cause: str, reason: str, *, count: int = 1, control: str = "") -> None:
        line = self._lines.setdefault((operation, cause, reason), Line(operation, cause, reason, 0))
        line.count += count
        if control and control not in line.controls and len(line.controls) < _CONTROLS_KEPT:
            line.controls.append(control)

    @property
    def lines(self) -> list[Line]:
        return [self._lines[key] for key in sorted(self._lines)]

    @property
    def total(self) -> int:
        return sum(line.count for line in self._lines.values())


class Audit:
    def __init__(self) -> None:
        self.passed, self.held, self.messages = Tally(), Tally(), Tally()
        self.probes, self.refused_probes = Tally(), Tally()  # the crawler's own requests, which are not recorded
        self._holds: dict[str, Hold] = {}
        self._acting: set[str] = set()

    def note_probe(self, operation: str, passes: bool, reason: str) -> None:
        (self.probes if passes else self.refused_probes).add(operation, "crawler", reason)

    def count(self, entries: Iterable[bytes]) -> None:
        for entry in map(msgspec.json.Decoder(_Entry).decode, entries):
            control = entry.trigger.get("label", "") if entry.cause != "page" else ""
            (self.held if entry.held else self.passed).add(entry.operation, entry.cause, entry.reason, control=control)
            for line in entry.sent:
                self.messages.add(line.operation, line.cause, line.reason, count=line.count)
            if entry.held:
                self._hold(entry)

    def _hold(self, entry: _Entry) -> None:
        hold = self._holds.setdefault(entry.operation, Hold(entry.operation, entry.ground, entry.reason, ""))
        hold.count += 1
        if entry.ground in ("write", "denied") or entry.effect == "write":
            self._acting.add(entry.operation)
            if hold.ground != "write":
                hold.ground, hold.reason = entry.ground, entry.reason
        hold.rule = "" if entry.operation in self._acting else hold.rule or entry.allow

    @property
    def holds(self) -> list[Hold]:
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
