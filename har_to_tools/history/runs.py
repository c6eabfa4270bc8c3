"""The record of one run, as the store holds it."""

from typing import Literal

import msgspec

from har_to_tools.history.diff import Change

# `unhealthy`: it ran to its end, but met an outage. `rejected`: the site refused the credentials.
# `interrupted`: it was asked to stop. `lost`: its process died.
RunOutcome = Literal["running", "ok", "unhealthy", "failed", "rejected", "interrupted", "lost"]

# What went wrong in a run. The status page has a next step for each.
FailureCause = Literal[
    "rejected",
    "session-expired",
    "sign-in-unclear",
    "no-form",
    "code-needed",
    "login-needed",
    "sign-in",  # any other failure to sign in
    "signed-out",
    "unreachable",
    "certificate",
    "proxy",
    "no-browser",
    "browser-lost",
    "hung",
    "no-api-call",
    "disk",
    "overrides",
    "store",
    "wiki",
    "webhook",
]

LOST_RUN_MESSAGE = "The process ended before the run finished."
MAX_AUDIT_LINES = 100  # a run keeps this many held operations, and as many that passed


class HeldOperation(msgspec.Struct):
    """The requests of one operation that the gate held during a run."""

    operation: str
    reason: str
    count: int
    rule: str = ""  # the allow rule that would let it pass, if it may be only a read
    has_tripped: bool = False  # it passed and showed signs of a write, and was held from then on
    is_write: bool = True  # there is evidence that it writes, or a rule denies it; assumed in older runs
    control: str = ""  # this and the next two describe one of the requests
    page: str = ""
    arguments: str = ""  # their names and types


class PassedOperation(msgspec.Struct):
    """The requests of one operation that reached the site during a run."""

    operation: str
    reason: str
    count: int


class Run(msgspec.Struct):
    """One run of a site. Each field but `has_screenshot` is a column of the table `runs`."""

    id: int
    site: str
    started: float
    ended: float | None = None
    outcome: RunOutcome = "running"
    message: str = ""
    operations: int | None = None  # the number in the catalog after the run
    seen: int = 0  # the number of operations in this run's recording
    is_first: bool = False  # it made the site's first catalog
    settings_hash: str = ""  # of the settings that the site rejected
    delivery_problem: str = ""
    changes: list[Change] = []
    held: list[HeldOperation] = []
    has_screenshot: bool = False
    cause: str = ""  # a `FailureCause`; empty in older runs, and if it is of no known kind
    worker: str = ""  # the daemon of a fleet that made it
    passed: list[PassedOperation] = []

    @property
    def trips(self) -> list[HeldOperation]:
        """The requests that set off the tripwire."""
        return [request for request in self.held if request.has_tripped]

    @property
    def failed(self) -> bool:
        return self.outcome in ("unhealthy", "failed", "rejected", "lost")
