"""Live progress, and the summary at the end."""

import json
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.text import Text

from crawler.explore.explorer import Stop
from crawler.gate.audit import FILE_NAME as AUDIT_NAME
from crawler.gate.tripwire import FILE_NAME as TRIPWIRE_NAME
from crawler.result import CrawlResult, Progress
from har_to_tools.errors import printable

_LINE_EVERY_SECONDS = 10
_LISTED = 40
_UNTRIED_LISTED = 5
_DISAGREEMENTS_LISTED = 10


def _counts(progress: Progress) -> str:
    found = f"{progress.operations} operations, {progress.held} held"
    return f"{found}; {progress.tried} actions tried, {progress.untried} to go"


@contextmanager
def live_progress(max_time: float, *, as_lines: bool = False) -> Iterator[Callable[[Progress], None]]:
    console = Console(stderr=True)
    if console.is_terminal and not as_lines:
        with Live(console=console, transient=True, refresh_per_second=4) as live:
            yield lambda progress: live.update(
                Group(
                    ProgressBar(max_time, progress.seconds, width=60),
                    Text(f"\n{progress.seconds:.0f} s  {_counts(progress)}", style="bold"),
                    Text(printable(progress.doing), style="dim", no_wrap=True, overflow="ellipsis"),
                )
            )
        return
    due = float(_LINE_EVERY_SECONDS)

    def print_line(progress: Progress) -> None:
        nonlocal due
        if not progress.tried and not progress.untried and not progress.operations and progress.doing:
            console.print(Text(printable(progress.doing)), soft_wrap=True)
        elif progress.seconds >= due:
            due = progress.seconds + _LINE_EVERY_SECONDS
            console.print(Text(f"{progress.seconds:4.0f} s  {_counts(progress)}"), soft_wrap=True)

    yield print_line


def summary(result: CrawlResult, site_name: str) -> str:
    return printable("\n".join(_lines(result, site_name)))


def _lines(result: CrawlResult, site_name: str) -> Iterator[str]:
    if result.new_trips:
        yield "TRIPWIRE: these requests passed the gate, and then showed signs of a write. Check the site for changes."
        yield from (f"  {trip.rule}  ({trip.reason})" for trip in result.new_trips)
        yield from (f"No more of their kind were sent, and none will be while {TRIPWIRE_NAME} lists them.", "")
    if result.resumed:
        yield "This crawl went on from an interrupted one."
    if result.failed and result.catalog and not result.update.is_first:
        yield f"The run was unhealthy, so the earlier catalog of {len(result.catalog.operations)} operations was kept."
    elif result.catalog:
        effects = Counter(operation.effect for operation in result.catalog.operations)
        kinds = f"{effects['read']} read, {effects['write']} write, {effects['unknown']} unknown"
        yield f"Found {len(result.catalog.operations)} operations: {kinds}."
        if result.findings.sources:
            yield f"  Clicking reached {sum(one.samples > 0 for one in result.catalog.operations)} of them."
        yield from (f"  {line}" for line in result.findings.lines(_DISAGREEMENTS_LISTED))
    else:
        yield "The run was unhealthy, so no catalog was written." if result.failed else "Found no API call."
    held = sum(hold.count for hold in result.holds)
    yield f"Passed {result.passed} requests. Held {held} requests, of {len(result.holds)} kinds, and sent none."
    if earlier := len(result.trips) - len(result.new_trips):
        yield f"  {earlier} kinds stay held since they tripped the wire in an earlier run; see {TRIPWIRE_NAME}."
    problem = f" ({result.problem})" if result.problem else ""
    actions = f" and {result.tried} actions" if result.tried else ""
    yield f"Stopped after {result.seconds:.0f} s{actions}, because {result.stop}{problem}."
    if result.skipped:
        yield f"  {result.skipped} repeats of actions that gave nothing were skipped."
    yield from (f"  {count} {trouble}." for trouble, count in result.troubles.items())
    if result.untried:
        advice = "Raise --max-time to reach them" if result.stop is Stop.OUT_OF_TIME else "Run it again to go on"
        yield f"  {len(result.untried)} actions were left untried. {advice}. Among them:"
        yield from (f"    {action[:150]}" for action in result.untried[:_UNTRIED_LISTED])
    unknown = [hold for hold in result.holds if hold.may_only_read]
    known = [hold for hold in result.holds if not hold.may_only_read]
    if known:
        width = min(max(len(hold.operation) for hold in known), 64)
        yield from ("", "Held as writes, or on account of what sent them:")
        yield from (f"  {hold.operation:<{width}}  {hold.reason}" for hold in known[:_LISTED])
        if len(known) > _LISTED:
            yield f"  and {len(known) - _LISTED} more, listed in {AUDIT_NAME}"
    if unknown:
        yield from ("", "Held as unknown. If one only reads, allow it in sites.toml and crawl again:", "")
        yield from (f"  [sites.{json.dumps(site_name) if '.' in site_name else site_name}]", "  allow = [")
        yield from (f"    {json.dumps(hold.rule, ensure_ascii=False)},  # {hold.reason}" for hold in unknown)
        yield "  ]"
    files = f"recording.har, {AUDIT_NAME}" + (
        ", catalog.json, openapi.json, openapi.yaml, tools.json, api.md, index.html" if result.catalog else ""
    )
    yield from ("", f"Wrote {result.folder}/: {files}", *result.update.lines(_LISTED))
