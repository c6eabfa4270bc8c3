"""`har-to-tools convert`, the default command: turn recordings into a catalog, OpenAPI and tools."""

import argparse
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from har_to_tools.catalog.model import PRIVATE_NAME, Catalog
from har_to_tools.cli.output_folder import OUTPUT_FILES, add_openapi_flag, default_folder
from har_to_tools.infer.selection import Filters
from har_to_tools.pipeline.convert import convert
from har_to_tools.pipeline.output import OPENAPI_VERSIONS
from har_to_tools.pipeline.read import Report

_PROGRESS_BAR_MIN_BYTES = 20 << 20
_TYPICAL_COMPRESSION_RATIO = 10
_FILTER_FLAGS = {
    "--host": "only this host; * matches anything",
    "--path": "only this path and the paths below it",
    "--method": "only this HTTP method",
    "--exclude-host": "leave out this host",
    "--exclude-path": "leave out this path and the paths below it",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE", help=".har, .har.gz, .zip, or - for stdin")
    parser.add_argument(
        "-o", "--output", type=Path, metavar="DIR", help="the output folder (default: named after the first file)"
    )
    for flag, description in _FILTER_FLAGS.items():
        parser.add_argument(flag, action="append", default=[], metavar="PATTERN", help=f"{description} (repeatable)")
    parser.add_argument(
        "--overrides",
        type=Path,
        metavar="FILE",
        help="a file of corrections to apply (default: overrides.toml in the output folder, if it exists)",
    )
    add_openapi_flag(parser)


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
            openapi_version=OPENAPI_VERSIONS[options.openapi],
            report=report,
            on_progress=on_progress,
        )
    print(*_report_lines(report, catalog), f"Wrote {folder}/: {OUTPUT_FILES}", sep="\n", file=sys.stderr)
    return 0


def _report_lines(report: Report, catalog: Catalog) -> Iterator[str]:
    samples = sum(operation.samples for operation in catalog.operations)
    yield f"{len(catalog.operations)} operations from {samples} calls in {report.entries} entries."
    if report.left_out:
        counts = ", ".join(f"{count} {kind}" for kind, count in report.left_out.items())
        yield f"Left out: {counts}."
    if report.third_parties:
        yield f"Left out as third parties (use --host to keep one): {', '.join(report.third_parties)}."
    if report.broken:
        yield f"Skipped {report.broken} broken {'entry' if report.broken == 1 else 'entries'}."
    for name in report.cut_short:
        yield f"{name} is truncated. Its complete entries were read."
    for name, count in report.missing_bodies.items():
        yield (
            f"{name} keeps bodies in separate files (`_file`), and {count} could not be read, so schemas are missing. "
            "Put the files beside it, or give Playwright's zip."
        )
    if any(constant.private_key for operation in catalog.operations for constant in operation.constants):
        yield f"{PRIVATE_NAME} holds values that calls need, such as a tenant's name. Do not publish it."
    yield from report.unmatched_overrides


@contextmanager
def _progress_bar(files: list[Path]) -> Iterator[Callable[[int], None] | None]:
    """Yield a callback that takes the number of bytes read, or None if the files are too small to need a bar."""
    total = sum(path.stat().st_size for path in files if path.is_file())
    is_compressed = any(path.suffix.lower() in (".gz", ".zip") for path in files)
    estimated_size = total * _TYPICAL_COMPRESSION_RATIO if is_compressed else total
    if estimated_size < _PROGRESS_BAR_MIN_BYTES or not sys.stderr.isatty():
        yield None
        return
    # Imported here, so that converting a small file starts quickly.
    from rich.console import Console
    from rich.progress import DownloadColumn, Progress

    # A thread that redraws the bar would prevent forking.
    columns = (*Progress.get_default_columns(), DownloadColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True, auto_refresh=False) as bar:
        task = bar.add_task("Reading", total=total)
        yield lambda bytes_read: bar.update(task, completed=bytes_read, refresh=True)
