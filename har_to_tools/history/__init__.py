"""An API over time: what changed, a catalog that accumulates, and the store that keeps both."""

from har_to_tools.history.accumulation import Known, accumulate
from har_to_tools.history.changes import Change, diff, summarise
from har_to_tools.history.observation import Answer, Observation
from har_to_tools.history.runs import Held, Outcome, Run
from har_to_tools.history.settling import settle_folder, write_folder
from har_to_tools.history.store import Store, StoreError
from har_to_tools.history.update import Update, is_of_another_site, known_in, update_catalog

__all__ = [
    "Answer",
    "Change",
    "Held",
    "Known",
    "Observation",
    "Outcome",
    "Run",
    "Store",
    "StoreError",
    "Update",
    "accumulate",
    "diff",
    "is_of_another_site",
    "known_in",
    "settle_folder",
    "summarise",
    "update_catalog",
    "write_folder",
]
