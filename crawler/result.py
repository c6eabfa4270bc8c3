"""What a crawl reports, while it runs and when it ends."""

from dataclasses import dataclass, field
from pathlib import Path

from crawler.explore.explorer import Stop
from crawler.gate.audit import Hold
from crawler.gate.tripwire import Trip
from har_to_tools import Catalog
from har_to_tools.sources import Findings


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
    catalog: Catalog | None  # None if the site made no API call, or if the crawl failed
    stop: Stop
    seconds: float
    holds: list[Hold] = field(default_factory=list)
    tried: int = 0
    untried: list[str] = field(default_factory=list)
    skipped: int = 0  # repeats of actions that never gave anything
    troubles: dict[str, int] = field(default_factory=dict)
    problem: str = ""
    resumed: bool = False
    rechecked: dict[str, int] = field(default_factory=dict)  # the status of known reads that no click reached
    findings: Findings = field(default_factory=Findings)  # in specs and scripts
    passed: int = 0  # requests that reached the site
    trips: list[Trip] = field(default_factory=list)  # kinds of request that passed and wrote, in any run
    new_trips: list[Trip] = field(default_factory=list)  # those of this run

    @property
    def failed(self) -> bool:
        return self.stop in (Stop.SIGNED_OUT, Stop.BROWSER_LOST, Stop.SITE_LOST, Stop.CANNOT_RECORD)
