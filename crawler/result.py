"""What a crawl reports, while it runs and when it ends."""

from dataclasses import dataclass, field
from pathlib import Path

from crawler.explore.explorer import Stop
from crawler.explore.missed import Missed
from crawler.gate.audit import Hold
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
    rechecked: dict[str, RecheckResponse] = field(default_factory=dict)  # known reads that no click reached, by name
    outage: str = ""  # how the site failed before the end of the crawl
    findings: Findings = field(default_factory=Findings)  # from specs and scripts
    passed: int = 0  # requests that reached the site
    trips: list[Trip] = field(default_factory=list)  # kinds of request that passed the gate and wrote, in any run
    new_trips: list[Trip] = field(default_factory=list)  # those of this run
    update: CatalogUpdate = field(default_factory=lambda: CatalogUpdate(None))  # its health, and what it changed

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
