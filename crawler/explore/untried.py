"""What one run left untried, for the next to try first."""

from contextlib import suppress
from pathlib import Path
from typing import Self

import msgspec

from crawler.explore.action import Action, PageLink
from crawler.explore.checkpoint import save_masked
from har_to_tools.privacy.masking import Masker

_UNTRIED_FILE = ".untried.json"
_MAX_UNTRIED_ACTIONS = 300


class Untried(msgspec.Struct):
    """What a run left untried, for the next run to try first.

    It holds only pages and kinds of action. Controls are found and classified again, since the app may have changed.
    """

    links: list[PageLink] = []
    pages: set[str] = set()
    kinds: set[str] = set()

    @classmethod
    def of(cls, pending: list[Action]) -> Self:
        best = sorted(pending, key=lambda action: -action.prior)[:_MAX_UNTRIED_ACTIONS]
        visits = [action for action in best if action.kind == "visit" and not action.may_write]
        # The next run treats these as guesses, since it has not seen the links. A page that only has untried
        # controls is reached the way it was before.
        links = {visit.url: PageLink(visit.url, label=visit.label) for visit in visits}
        kinds = {step.traits[0] for action in best for step in action.steps}
        return cls(list(links.values()), {action.url for action in best}, kinds)

    @classmethod
    def load(cls, folder: Path) -> Self:
        with suppress(OSError, ValueError):
            return msgspec.json.decode((folder / _UNTRIED_FILE).read_bytes(), type=cls)
        return cls()

    def save(self, folder: Path, masker: Masker) -> None:
        save_masked(folder / _UNTRIED_FILE, self, masker)

    def includes(self, action: Action) -> bool:
        return action.traits[0] in self.kinds or (action.kind == "visit" and action.url in self.pages)
