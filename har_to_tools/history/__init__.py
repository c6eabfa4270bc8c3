"""An API over time: what changed, a catalog that accumulates, and the store that keeps both."""

from har_to_tools.history.accumulation import Known, accumulate
from har_to_tools.history.changes import Change, diff, summarise
from har_to_tools.history.runs import Held, Outcome, Run
from har_to_tools.history.settling import settle_folder, write_folder
from har_to_tools.history.store import Store, StoreError

__all__ = [
    "Change",
    "Held",
    "Known",
    "Outcome",
    "Run",
    "Store",
    "StoreError",
    "accumulate",
    "diff",
    "settle_folder",
    "summarise",
    "write_folder",
]
