"""`har-to-tools FILE...`"""

import argparse
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from har_to_tools.cli.common import WRITTEN, default_folder
from har_to_tools.infer.selection import Filters
from har_to_tools.pipeline.convert import Report, convert

_LARGE_BYTES = 20 << 20


def register(commands: Any) -> None:
    parser = commands.add_parser("convert", help="convert recordings (the word `convert` may be left out)")
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE", help=".har, .har.gz, .zip, or - for stdin")
    parser.add_argument("-o", "--output", type=Path, metavar="DIR", help="default: the first file's name, no suffix")
    for flag, what in {
        "--host": "only this host; * matches anything",
        "--path": "only this path and what lies below it",
        "--method": "only this HTTP method",
        "--exclude-host": "leave out this host",
        "--exclude-path": "leave out this path and what lies below it",
    }.items():
        parser.add_argument(flag, action="append", default=[], metavar="PATTERN", help=f"{what} (repeatable)")
    parser.add_argument("--overrides", type=Path, metavar="FILE", help="default: overrides.toml in DIR, if it is there")
    parser.add_argument("--openapi", choices=("3.0", "3.1"), default="3.0", help="the OpenAPI version (default: 3.0)")
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    folder = options.output or default_folder(options.files[0])
    patterns = (options.host, options.path, options.method, options.exclude_host, options.exclude_path)
    report = Report()
    with _progress_bar(options.files) as on_progress:
        catalog = convert(
            options.files,
            folder,
            filters=Filters(*map(tuple, patterns)),
            overrides=options.overrides,
            openapi_version="3.1.0" if options.openapi == "3.1" else "3.0.3",
            report=report,
            on_progress=on_progress,
        )
    samples = sum(operation.samples for operation in catalog.operations)
    lines = [f"{len(catalog.operations)} operations from {samples} calls in {report.entries} entries."]
    if report.left_out:
        lines.append("Left out: " + ", ".join(f"{count} {kind}" for kind, count in report.left_out.items()) + ".")
    if report.third_parties:
        lines.append(f"Left out as third parties (keep one with --host): {', '.join(report.third_parties)}.")
    if report.broken:
        lines.append(f"Skipped {report.broken} broken {'entry' if report.broken == 1 else 'entries'}.")
    lines += [f"{name} stops early; its complete entries were read." for name in report.cut_short]
    lines += report.unmatched_overrides
    lines.append(f"Wrote {folder}/: {WRITTEN}")
    print(*lines, sep="\n", file=sys.stderr)
    return 0


@contextmanager
def _progress_bar(files: list[Path]) -> Iterator[Callable[[int], None] | None]:
    total = sum(path.stat().st_size for path in files if path.is_file())
    is_packed = any(path.suffix.lower() in (".gz", ".zip") for path in files)
    if total * (10 if is_packed else 1) < _LARGE_BYTES or not sys.stderr.isatty():
        yield None
        return
    # Imported late, so that small files convert at once.
    from rich.console import Console
    from rich.progress import DownloadColumn, Progress

    with Progress(
        *Progress.get_default_columns(), DownloadColumn(), console=Console(stderr=True), transient=True
    ) as bar:
        task = bar.add_task("Reading", total=total)
        yield lambda done: bar.update(task, completed=done)
