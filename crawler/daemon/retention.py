"""Earlier recordings: each is kept packed, until there are too many."""

import gzip
import os
import shutil
from datetime import UTC, datetime
from pathlib import Path

from crawler.gate.journal import FILE_NAME, PREVIOUS_NAME
from har_to_tools.history import Run

FOLDER_NAME = "recordings"


def archive_recording(folder: Path, run: Run, keep: int) -> None:
    archive = folder / FOLDER_NAME
    (folder / PREVIOUS_NAME).unlink(missing_ok=True)
    if keep and (folder / FILE_NAME).is_file():
        archive.mkdir(mode=0o700, exist_ok=True)
        draft = folder / f".{FILE_NAME}.gz.tmp"
        try:
            with (
                (folder / FILE_NAME).open("rb") as source,
                open(draft, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as target,
                gzip.GzipFile("", "wb", 3, target) as packed,
            ):
                shutil.copyfileobj(source, packed)
            draft.replace(archive / f"{datetime.fromtimestamp(run.started, UTC):%Y%m%dT%H%M%SZ}-{run.id}.har.gz")
        finally:
            draft.unlink(missing_ok=True)
    for old in sorted(archive.glob("????????T??????Z-*.har.gz"), reverse=True)[keep:]:
        old.unlink()
