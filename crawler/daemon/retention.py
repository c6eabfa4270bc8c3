"""Earlier recordings: each is kept packed, until there are too many."""

import gzip
import os
import shutil
from datetime import UTC, datetime
from pathlib import Path

from crawler.gate.har_writer import FILE_NAME, PREVIOUS_NAME
from har_to_tools.history.runs import Run

FOLDER_NAME = "recordings"
_FAILED = ".failed.har.gz"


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
            name = f"{datetime.fromtimestamp(run.started, UTC):%Y%m%dT%H%M%SZ}-{run.id}"
            draft.replace(archive / (name + (_FAILED if run.failed else ".har.gz")))
        finally:
            draft.unlink(missing_ok=True)
    newest_first = sorted(archive.glob("????????T??????Z-*.har.gz"), reverse=True)
    # The retries of one bad night must not push out the good recordings.
    failed = [path for path in newest_first if path.name.endswith(_FAILED)]
    good = [path for path in newest_first if path not in failed]
    for old in (*good[keep:], *failed[min(keep, 1) :]):
        old.unlink()
