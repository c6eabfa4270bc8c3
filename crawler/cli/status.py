"""`har-crawler status`: show each site's last and next run."""

import argparse
import json
import time
from datetime import UTC, datetime

from crawler.daemon.service import DAEMON_LOCK_NAME
from crawler.daemon.status import SiteStatus, read_statuses
from crawler.daemon.times import format_local_time, format_relative_time
from crawler.daemon.workers import Worker
from crawler.locks import is_locked
from har_to_tools.config.load import load_config
from har_to_tools.errors import printable
from har_to_tools.history.diff import summarise

_STATUS_HEADINGS = ("SITE", "STATE", "OPERATIONS", "LAST RUN", "CHANGES", "NEXT RUN")
_DAEMON_HEADINGS = ("DAEMON", "ZONES", "SITES", "BUSY", "RUNNING")


def print_status(options: argparse.Namespace) -> int:
    config = load_config(options.config)
    by_name, workers = read_statuses(config)
    statuses = list(by_name.values())
    daemons = [worker for worker in workers if worker.parallel]  # a single crawl is a worker too
    is_running = bool(daemons) if config.database else is_locked(config.output / DAEMON_LOCK_NAME)
    if options.json:
        report = {"daemon": is_running, "sites": [_status_as_json(status) for status in statuses]}
        if config.database:
            report["daemons"] = [_daemon_as_json(daemon) for daemon in daemons]
        print(json.dumps(report, indent=2, ensure_ascii=False))
        return 0
    _print_table([_STATUS_HEADINGS, *map(_status_row, statuses)])
    for status in statuses:
        if status.problem:
            print(printable(f"{status.name}: {status.problem}"))
    if config.database:
        _print_daemons(daemons)
    else:
        print(f"The daemon is running, at http://{config.listen}/" if is_running else "The daemon is not running.")
    return 0


def _print_daemons(daemons: list[Worker]) -> None:
    if not daemons:
        print("No daemon is running.")
        return
    rows = [
        (
            daemon.name,
            ", ".join(daemon.zones),
            str(len(daemon.sites)),
            f"{len(daemon.progress)} of {daemon.parallel}",
            ", ".join(daemon.progress),
        )
        for daemon in daemons
    ]
    print()
    _print_table([_DAEMON_HEADINGS, *rows])
    for daemon in daemons:
        if daemon.config_problem:
            print(printable(f"{daemon.name} keeps its old settings: {daemon.config_problem}"))


def _daemon_as_json(daemon: Worker) -> dict[str, object]:
    return {
        "name": daemon.name,
        "zones": daemon.zones,
        "sites": len(daemon.sites),
        "parallel": daemon.parallel,
        "running": list(daemon.progress),
        "problem": daemon.config_problem,
    }


def _print_table(rows: list[tuple[str, ...]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())


def _status_row(status: SiteStatus) -> tuple[str, ...]:
    operations = changes = "-"
    if good_run := status.last_good_run:
        operations = str(good_run.operations)
        changes = summarise(good_run.changes)
    last_run = format_relative_time(status.last_run.started) if status.last_run else "never"
    if status.due is None:
        next_run = "paused"
    elif status.due <= time.time():
        next_run = "now"
    else:
        next_run = format_local_time(status.due, status.site)
    return status.name, status.state, operations, last_run, changes, next_run


def _status_as_json(status: SiteStatus) -> dict[str, object]:
    last_run = None
    if run := status.last_run:
        last_run = {"started": _iso_time(run.started), "outcome": run.outcome, "changes": list(map(str, run.changes))}
    return {
        "name": status.name,
        "state": status.state,
        "problem": status.problem,
        "operations": status.last_good_run.operations if status.last_good_run else None,
        "last_run": last_run,
        "next_run": None if status.due is None else _iso_time(max(status.due, time.time())),
    }


def _iso_time(timestamp: float) -> str:
    return datetime.fromtimestamp(timestamp, UTC).isoformat(timespec="seconds")
