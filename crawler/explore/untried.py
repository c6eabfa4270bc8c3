"""What one run left untried, for the next to try first."""

from contextlib import suppress
from pathlib import Path
from typing import Self

import msgspec

from crawler.explore.action import Action, Link
from har_to_tools.files import replace_files
from har_to_tools.privacy.masking import Masker

FILE_NAME = ".untried.json"
_MAX_ACTIONS = 300


class Untried(msgspec.Struct):
    """Only pages and kinds of action. The controls are found and judged anew, since the app may have changed."""

    links: list[Link] = []
    pages: set[str] = set()
    kinds: set[str] = set()

    @classmethod
    def of(cls, pending: list[Action]) -> Self:
        best = sorted(pending, key=lambda action: -action.prior)[:_MAX_ACTIONS]
        # The next run takes these as guesses, since it has not seen the links. A page that only has untried
        # controls is reached the way it was before.
        links = {one.url: Link(one.url, label=one.label) for one in best if one.kind == "visit" and not one.may_write}
        kinds = {step.traits[0] for action in best for step in action.steps}
        return cls(list(links.values()), {action.url for action in best}, kinds)

    @classmethod
    def load(cls, folder: Path) -> Self:
        with suppress(OSError, ValueError):
            return msgspec.json.decode((folder / FILE_NAME).read_bytes(), type=cls)
        return cls()

    def save(self, folder: Path, masker: Masker) -> None:
        replace_files({folder / FILE_NAME: masker.text(msgspec.json.encode(self).decode()).encode()}, mode=0o600)

    def includes(self, action: Action) -> bool:
        return action.traits[0] in self.kinds or (action.kind == "visit" and action.url in self.pages)
