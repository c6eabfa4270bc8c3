"""What a crawl prints: its live progress, and the summary at the end."""

import json
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.text import Text

from crawler.cli.missed import missed_lines
from crawler.explore.explorer import Stop
from crawler.gate.audit import FILE_NAME as AUDIT_NAME
from crawler.gate.audit import Hold
from crawler.gate.tripwire import FILE_NAME as TRIPWIRE_NAME
from crawler.result import CrawlResult, Progress
from har_to_tools.errors import printable
from har_to_tools.export.contents import OUTPUT_FILE_NAMES

_SECONDS_BETWEEN_LINES = 10
_MAX_LISTED = 40
_MAX_MISMATCHES_LISTED = 10
_MAX_COLUMN_WIDTH = 64


@contextmanager
def live_progress(max_time: float, *, as_lines: bool = False) -> Iterator[Callable[[Progress], None]]:
    """Yield a callback that shows progress: as a bar on a terminal, and otherwise as a line now and then."""
    console = Console(stderr=True)
    if console.is_terminal and not as_lines:
        with Live(console=console, transient=True, refresh_per_second=4) as live:
            yield lambda progress: live.update(_progress_bar(progress, max_time))
        return
    next_line_at = float(_SECONDS_BETWEEN_LINES)

    def print_line(progress: Progress) -> None:
        nonlocal next_line_at
        is_exploring = progress.tried or progress.untried or progress.operations
        if progress.doing and not is_exploring:
            console.print(Text(printable(progress.doing)), soft_wrap=True)
        elif progress.seconds >= next_line_at:
            next_line_at = progress.seconds + _SECONDS_BETWEEN_LINES
            console.print(Text(f"{progress.seconds:4.0f} s  {_format_counts(progress)}"), soft_wrap=True)

    yield print_line


def _progress_bar(progress: Progress, max_time: float) -> Group:
    return Group(
        ProgressBar(max_time, progress.seconds, width=60),
        Text(f"\n{progress.seconds:.0f} s  {_format_counts(progress)}", style="bold"),
        Text(printable(progress.doing), style="dim", no_wrap=True, overflow="ellipsis"),
    )


def _format_counts(progress: Progress) -> str:
    requests = f"{progress.operations} operations, {progress.held} held"
    return f"{requests}; {progress.tried} actions tried, {progress.untried} left"


def format_summary(result: CrawlResult, site_name: str, *, in_full: bool = False) -> str:
    """Format the summary of a crawl. `site_name` is used in the settings that it suggests for `sites.toml`.

    `in_full` lists everything that was missed, and not only the first few.
    """
    lines = [
        *_tripwire_lines(result),
        *_catalog_lines(result),
        *_request_lines(result),
        *_exploration_lines(result),
        *_held_write_lines([hold for hold in result.holds if not hold.may_only_read]),
        *_held_unknown_lines([hold for hold in result.holds if hold.may_only_read], site_name),
        *missed_lines(result, in_full=in_full),
        *_output_lines(result),
    ]
    return printable("\n".join(lines))


def _tripwire_lines(result: CrawlResult) -> Iterator[str]:
    if not result.new_trips:
        return
    yield "TRIPWIRE: these requests passed the gate, and then showed signs of a write. Check the site for changes."
    for trip in result.new_trips:
        yield f"  {trip.rule}  ({trip.reason})"
    yield f"Similar requests were held from then on. They stay held for as long as {TRIPWIRE_NAME} lists them."
    yield ""


def _catalog_lines(result: CrawlResult) -> Iterator[str]:
    if result.resumed:
        yield "This crawl resumed an interrupted one."
    if not result.catalog:
        yield "The run was unhealthy, so no catalog was written." if result.failed else "Found no API call."
        return
    operations = result.catalog.operations
    if result.failed and not result.update.is_first:
        yield f"The run was unhealthy, so the earlier catalog of {len(operations)} operations was kept."
        return
    effects = Counter(operation.effect for operation in operations)
    counts = f"{effects['read']} read, {effects['write']} write, {effects['unknown']} unknown"
    yield f"Found {len(operations)} operations: {counts}."
    if result.findings.sources:
        yield f"  Requests were recorded for {sum(operation.samples > 0 for operation in operations)} of them."
    for line in result.findings.lines(_MAX_MISMATCHES_LISTED):
        yield f"  {line}"


def _request_lines(result: CrawlResult) -> Iterator[str]:
    held = sum(hold.count for hold in result.holds)
    yield f"Passed {result.passed} requests. Held {held} requests of {len(result.holds)} kinds; these were not sent."
    if earlier_trips := len(result.trips) - len(result.new_trips):
        yield f"  {earlier_trips} kinds stay held because they triggered the tripwire earlier. See {TRIPWIRE_NAME}."


def _exploration_lines(result: CrawlResult) -> Iterator[str]:
    problem = f" ({result.problem})" if result.problem else ""
    actions = f" and {result.tried} actions" if result.tried else ""
    yield f"Stopped after {result.seconds:.0f} s{actions}, because {result.stop}{problem}."
    if result.skipped:
        yield f"  {result.skipped} actions were skipped, because the same actions had found nothing before."
    for description, count in result.troubles.items():
        yield f"  {count} {description}."
    if result.untried:
        advice = "Raise --max-time to reach them" if result.stop is Stop.OUT_OF_TIME else "Crawl again to continue"
        yield f"  {len(result.untried)} actions were not tried. {advice}."


def _held_write_lines(holds: list[Hold]) -> Iterator[str]:
    if not holds:
        return
    yield ""
    yield "Held as writes, or because of the action that sent them:"
    width = min(max(len(hold.operation) for hold in holds), _MAX_COLUMN_WIDTH)
    for hold in holds[:_MAX_LISTED]:
        yield f"  {hold.operation:<{width}}  {hold.reason}"
    if len(holds) > _MAX_LISTED:
        yield f"  and {len(holds) - _MAX_LISTED} more, listed in {AUDIT_NAME}"


def _held_unknown_lines(holds: list[Hold], site_name: str) -> Iterator[str]:
    """Suggest `allow` rules, as TOML that can be pasted into `sites.toml`."""
    if not holds:
        return
    table_name = json.dumps(site_name) if "." in site_name else site_name
    yield ""
    yield "Held as unknown. If any of these only read, allow them in sites.toml and crawl again:"
    yield ""
    yield f"  [sites.{table_name}]"
    yield "  allow = ["
    for hold in holds:
        yield f"    {json.dumps(hold.rule, ensure_ascii=False)},  # {hold.reason}"
    yield "  ]"


def _output_lines(result: CrawlResult) -> Iterator[str]:
    files = f"recording.har, {AUDIT_NAME}"
    if result.catalog:
        files += ", " + ", ".join(OUTPUT_FILE_NAMES)
    yield ""
    yield f"Wrote {result.folder}/: {files}"
    yield from result.update.lines(_MAX_LISTED)
