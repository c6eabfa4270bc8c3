"""What an interrupted crawl needs to go on: its frontier and findings."""

import time
from contextlib import suppress
from pathlib import Path

import msgspec

from crawler.explore.action import Action
from crawler.gate.triggers import Trigger
from har_to_tools.files import replace_files
from har_to_tools.privacy.masking import Masker

FILE_NAME = ".crawl-state.json"
# After this long the site has moved on, and a new crawl is the better one.
_FRESH_SECONDS = 12 * 3600


class Checkpoint(msgspec.Struct):
    url: str
    pending: list[Action]
    offered: dict[str, int]
    known_urls: set[str]
    operations: set[str]
    held: set[str]
    triggers: dict[str, Trigger]  # by the address of each page that was opened
    saved_at: float = msgspec.field(default_factory=time.time)

    def save(self, folder: Path, masker: Masker) -> None:
        text = masker.text(msgspec.json.encode(self).decode())
        replace_files({folder / FILE_NAME: text.encode()}, mode=0o600)


def load_checkpoint(folder: Path, url: str) -> Checkpoint | None:
    with suppress(OSError, ValueError):
        found = msgspec.json.decode((folder / FILE_NAME).read_bytes(), type=Checkpoint)
        if found.url == url and time.time() - found.saved_at < _FRESH_SECONDS:
            return found
    return None


def drop_checkpoint(folder: Path) -> None:
    (folder / FILE_NAME).unlink(missing_ok=True)
