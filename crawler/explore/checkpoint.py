"""What one crawl leaves for the next: a checkpoint if it was interrupted, or else the actions that it left untried."""

import time
from contextlib import suppress
from pathlib import Path

import msgspec

from crawler.explore.action import Action
from crawler.gate.triggers import Trigger
from har_to_tools.files import replace_files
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

    def save(self, folder: Path, masker: Masker) -> None:
        save_masked(folder / _CHECKPOINT_FILE, self, masker)


def load_checkpoint(folder: Path, url: str) -> Checkpoint | None:
    """The folder's checkpoint, if it is readable, recent, and for this start URL."""
    with suppress(OSError, ValueError):
        checkpoint = msgspec.json.decode((folder / _CHECKPOINT_FILE).read_bytes(), type=Checkpoint)
        if checkpoint.url == url and time.time() - checkpoint.saved_at < _MAX_AGE_SECONDS:
            return checkpoint
    return None


def drop_checkpoint(folder: Path) -> None:
    (folder / _CHECKPOINT_FILE).unlink(missing_ok=True)


def save_masked(path: Path, state: msgspec.Struct, masker: Masker) -> None:
    """Write JSON that only its owner can read, with credentials masked."""
    text = masker.text(msgspec.json.encode(state).decode())
    replace_files({path: text.encode()}, mode=0o600)
