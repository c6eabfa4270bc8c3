"""What a crawl reports, while it runs and when it ends."""

import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

from crawler.explore.explorer import Explorer, Stop
from crawler.explore.missed import Missed
from crawler.gate.audit import AuditLine, Hold
from crawler.gate.tripwire import Trip
from har_to_tools.catalog.model import Catalog, Operation, Schema
from har_to_tools.catalog.signature import body_schema
from har_to_tools.history.observation import RecheckResponse
from har_to_tools.merge.findings import Findings
from har_to_tools.pipeline.update import CatalogUpdate


@dataclass(frozen=True)
class Progress:
    """The state of a running crawl."""

    seconds: float  # since it started
    doing: str  # the current step or action
    operations: int = 0  # found so far
    held: int = 0  # operations that the gate has held
    tried: int = 0  # actions, such as clicks
    untried: int = 0


class ProgressMeter:
    """Reports what all the crawls of a run have found so far, so that no count of it falls between two steps."""

    def __init__(self, on_progress: Callable[[Progress], None] | None) -> None:
        self.role = ""  # of the current crawl
        self.explorers: list[Explorer] = []
        self._on_progress = on_progress
        self._started = time.monotonic()

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    def report(self, doing: str) -> None:
        if not self._on_progress:
            return
        progress = Progress(
            seconds=self.seconds,
            doing=f"{self.role}: {doing}" if self.role and doing else doing,
            operations=len({name for explorer in self.explorers for name in explorer.coverage.operations}),
            held=len({name for explorer in self.explorers for name in explorer.coverage.held}),
            tried=sum(explorer.frontier.tried for explorer in self.explorers),
            untried=sum(len(explorer.frontier.pending) for explorer in self.explorers),
        )
        self._on_progress(progress)


@dataclass(frozen=True)
class CrawlResult:
    """What a finished crawl found, what the gate held, and why the crawl stopped."""

    folder: Path
    catalog: Catalog | None  # the folder's whole catalog; None if no run has found an API call
    stop: Stop
    seconds: float
    holds: list[Hold] = field(default_factory=list)
    tried: int = 0  # the number of actions
    untried: list[str] = field(default_factory=list)  # the actions that were left, the most promising first
    missed: Missed = field(default_factory=lambda: Missed([], [], []))  # the forms and pages among those
    skipped: int = 0  # repeats of actions that never found anything
    troubles: dict[str, int] = field(default_factory=dict)  # how often each kind of error occurred
    problem: str = ""  # details of why it stopped
    resumed: bool = False
    # The known reads that no click reached, by role and then by name.
    rechecked: dict[str, dict[str, RecheckResponse]] = field(default_factory=dict)
    outage: str = ""  # how the site failed before the end of the crawl
    findings: Findings = field(default_factory=Findings)  # from specs and scripts
    passed: int = 0  # requests that reached the site
    passed_lines: list[AuditLine] = field(default_factory=list)  # the audit of those
    trips: list[Trip] = field(default_factory=list)  # kinds of request that passed the gate and wrote, in any run
    new_trips: list[Trip] = field(default_factory=list)  # those of this run
    update: CatalogUpdate = field(default_factory=lambda: CatalogUpdate(None))  # its health, and what it changed

    def followed_by(self, later: "CrawlResult") -> "CrawlResult":
        """Add the crawl of the next login to this one, which ended normally."""
        return replace(
            later,
            stop=self.stop if later.stop is Stop.FINISHED else later.stop,
            tried=self.tried + later.tried,
            untried=self.untried + later.untried,
            missed=self.missed.joined_with(later.missed),
            skipped=self.skipped + later.skipped,
            troubles=dict(Counter(self.troubles) + Counter(later.troubles)),
            resumed=self.resumed,
            rechecked=self.rechecked | later.rechecked,
            findings=self.findings.joined_with(later.findings),
        )

    @property
    def without_arguments(self) -> list[Operation]:
        """The operations that take a body, of which no request was recorded and no field's type is known."""
        catalog = self.catalog or Catalog.empty()
        unrecorded = (operation for operation in catalog.operations if operation.body and not operation.samples)
        return [
            operation
            for operation in unrecorded
            if not operation.evidence.declared and not _has_typed_part(body_schema(operation, catalog) or {})
        ]

    @property
    def broke_off(self) -> bool:
        """Whether an error ended the crawl early."""
        return self.stop in (Stop.SIGNED_OUT, Stop.BROWSER_LOST, Stop.SITE_LOST, Stop.CANNOT_RECORD)

    @property
    def failed(self) -> bool:
        """Whether an error ended the crawl, or it was unhealthy. In both cases any earlier catalog was kept."""
        return self.broke_off or bool(self.update.problem)

    @property
    def ending(self) -> str:
        """A sentence that says why the crawl stopped."""
        details = f" ({self.problem})" if self.problem else ""
        return f"It stopped because {self.stop}{details}."


def _has_typed_part(body: Schema) -> bool:
    parts = [*body.get("properties", {}).values(), body.get("items", {})]
    return any(part.keys() & {"type", "$ref", "anyOf", "enum"} for part in parts)
