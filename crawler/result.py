"""What a crawl reports, while it runs and when it ends."""

from dataclasses import dataclass, field
from pathlib import Path

from crawler.explore.explorer import Stop
from crawler.gate.audit import Hold
from crawler.gate.tripwire import Trip
from har_to_tools.catalog.model import Catalog
from har_to_tools.history.observation import Answer
from har_to_tools.merge.findings import Findings
from har_to_tools.pipeline.update import Update


@dataclass(frozen=True)
class Progress:
    seconds: float
    doing: str
    operations: int = 0
    held: int = 0
    tried: int = 0
    untried: int = 0


@dataclass(frozen=True)
class CrawlResult:
    folder: Path
    catalog: Catalog | None  # all that the folder now has; None if no run has found an API call
    stop: Stop
    seconds: float
    holds: list[Hold] = field(default_factory=list)
    tried: int = 0
    untried: list[str] = field(default_factory=list)
    skipped: int = 0  # repeats of actions that never gave anything
    troubles: dict[str, int] = field(default_factory=dict)
    problem: str = ""
    resumed: bool = False
    rechecked: dict[str, Answer] = field(default_factory=dict)  # for known reads that no click reached
    outage: str = ""  # how the site failed before the crawl's end
    findings: Findings = field(default_factory=Findings)  # in specs and scripts
    passed: int = 0  # requests that reached the site
    trips: list[Trip] = field(default_factory=list)  # kinds of request that passed and wrote, in any run
    new_trips: list[Trip] = field(default_factory=list)  # those of this run
    update: Update = field(default_factory=lambda: Update(None))  # the crawl's health, and what it changed

    @property
    def broke_off(self) -> bool:
        return self.stop in (Stop.SIGNED_OUT, Stop.BROWSER_LOST, Stop.SITE_LOST, Stop.CANNOT_RECORD)

    @property
    def failed(self) -> bool:
        """It broke off, or it was unhealthy. Either way an earlier catalog was kept."""
        return self.broke_off or bool(self.update.problem)

    @property
    def ending(self) -> str:
        return f"It stopped because {self.stop}" + (f" ({self.problem})." if self.problem else ".")
