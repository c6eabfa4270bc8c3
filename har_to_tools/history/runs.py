"""What is remembered of one run."""

from typing import Literal

import msgspec

from har_to_tools.history.diff import Change

# `unhealthy`: it ran to its end, and met an outage. `rejected`: the site refused the credentials.
# `interrupted`: it was asked to stop. `lost`: its process died.
Outcome = Literal["running", "ok", "unhealthy", "failed", "rejected", "interrupted", "lost"]


class Held(msgspec.Struct):
    operation: str
    reason: str
    count: int
    rule: str = ""  # the allow rule, where it may only read
    has_tripped: bool = False  # it passed, and showed signs of a write; from then on it was held


class Run(msgspec.Struct):
    id: int
    site: str
    started: float
    ended: float | None = None
    outcome: Outcome = "running"
    message: str = ""
    operations: int | None = None  # in the catalog after it
    seen: int = 0  # in this run's recording
    is_first: bool = False  # it made the site's first catalog
    settings_hash: str = ""  # of the settings that the site rejected
    delivery_problem: str = ""
    changes: list[Change] = []
    held: list[Held] = []
    has_screenshot: bool = False

    @property
    def trips(self) -> list[Held]:
        return [one for one in self.held if one.has_tripped]

    @property
    def failed(self) -> bool:
        return self.outcome in ("unhealthy", "failed", "rejected", "lost")
