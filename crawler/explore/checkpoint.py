"""What one crawl leaves for the next: a checkpoint if it was interrupted, or else the actions that it left untried."""

import time
from contextlib import suppress
from pathlib import Path
from typing import Self

import msgspec

from crawler.explore.action import Action, PageLink
from crawler.gate.triggers import Trigger
from har_to_tools.files import replace_files
from har_to_tools.har.roles import file_name_for
from har_to_tools.privacy.masking import Masker

_CHECKPOINT_FILE = ".crawl-state.json"
# After this long the site may have changed, and a new crawl is better.
_MAX_AGE_SECONDS = 12 * 3600


class Checkpoint(msgspec.Struct):
    """What an interrupted crawl needs to continue: its pending actions, and what it has found."""

    url: str
    pending: list[Action]
    offered: dict[str, int]
    known_urls: set[str]
    operations: set[str]
    held: set[str]
    triggers: dict[str, Trigger]  # by the URL of each page that was opened
    saved_at: float = msgspec.field(default_factory=time.time)

    def save(self, folder: Path, masker: Masker, role: str = "") -> None:
        save_masked(folder / file_name_for(role, _CHECKPOINT_FILE), self, masker)


def load_checkpoint(folder: Path, url: str, role: str = "") -> Checkpoint | None:
    """The folder's checkpoint, if it is readable, recent, and for this start URL."""
    with suppress(OSError, ValueError):
        path = folder / file_name_for(role, _CHECKPOINT_FILE)
        checkpoint = msgspec.json.decode(path.read_bytes(), type=Checkpoint)
        if checkpoint.url == url and time.time() - checkpoint.saved_at < _MAX_AGE_SECONDS:
            return checkpoint
    return None


def drop_checkpoint(folder: Path) -> None:
    """Delete the checkpoints of all roles."""
    for path in list(folder.glob(f"*{_CHECKPOINT_FILE}")):
        path.unlink(missing_ok=True)


def save_masked(path: Path, state: msgspec.Struct, masker: Masker) -> None:
    """Write JSON that only its owner can read, with credentials masked."""
    text = masker.mask_text(msgspec.json.encode(state).decode())
    replace_files({path: text.encode()}, mode=0o600)


UNTRIED_NAME = ".untried.json"
_MAX_UNTRIED_ACTIONS = 300


class Untried(msgspec.Struct, omit_defaults=True):
    """What a run left untried, for the next run to try first.

    It holds only pages and kinds of action. Controls are found and classified again, since the app may have changed.
    """

    links: list[PageLink] = []
    pages: set[str] = set()
    kinds: set[str] = set()
    by_role: dict[str, "Untried"] = {}  # for a site with several logins, in place of the above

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
    def load(cls, folder: Path, role: str = "") -> "Untried":
        with suppress(OSError, ValueError, KeyError):
            stored = msgspec.json.decode((folder / UNTRIED_NAME).read_bytes(), type=cls)
            return stored.by_role[role] if role else stored
        return cls()

    def save(self, folder: Path, masker: Masker, role: str = "") -> None:
        stored = Untried(by_role=self.load(folder).by_role | {role: self}) if role else self
        save_masked(folder / UNTRIED_NAME, stored, masker)

    def includes(self, action: Action) -> bool:
        return action.traits[0] in self.kinds or (action.kind == "visit" and action.url in self.pages)
