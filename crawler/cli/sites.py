"""The commands that work on all the sites in `sites.toml`: `har-crawler daemon`, `status` and `check`."""

import argparse
import json
import time
from datetime import UTC, datetime

from crawler.cli.database import open_database
from crawler.daemon.reloading import load_daemon_config
from crawler.daemon.schedule import failed_sign_ins
from crawler.daemon.service import DAEMON_LOCK_NAME, log_as_json, run_daemon
from crawler.daemon.status import SiteStatus, read_statuses
from crawler.daemon.times import format_local_time, format_relative_time
from crawler.daemon.workers import Worker
from crawler.errors import PageError
from crawler.locks import is_locked
from crawler.run import try_sign_in
from har_to_tools.config.command_line import exit_code_for
from har_to_tools.config.load import Config, load_config
from har_to_tools.config.site import DEFAULT_ZONE
from har_to_tools.errors import CrawlError, InputError, printable
from har_to_tools.history.diff import summarise
from har_to_tools.history.store import Store

_STATUS_HEADINGS = ("SITE", "STATE", "OPERATIONS", "LAST RUN", "CHANGES", "NEXT RUN")
_DAEMON_HEADINGS = ("DAEMON", "ZONES", "SITES", "BUSY", "RUNNING")


async def start_daemon(options: argparse.Namespace) -> int:
    log_as_json()
    await run_daemon(options.config, options.zone or [DEFAULT_ZONE])
    return 0


async def print_status(options: argparse.Namespace) -> int:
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


async def check_sites(options: argparse.Namespace) -> int:
    """Check each site and print a line for it. Returns the highest of their exit codes."""
    config = load_daemon_config(options.config)
    names = options.sites or _sites_in(config, options.zone)
    if not options.no_login and config.database:  # first, since a sign-in that works is stored
        print(f"{(await open_database(config)).database.name} is ready.", flush=True)
    exit_code = 0
    for name in names:
        try:
            message = await _check_site(config, name, sign_in=not options.no_login)
        except (InputError, CrawlError, PageError) as error:
            print(printable(f"{name}: FAILED. {error}"), flush=True)
            exit_code = max(exit_code, exit_code_for(error))
        else:
            print(f"{name}: ok, {message}", flush=True)
    return exit_code


def _sites_in(config: Config, zones: list[str] | None) -> list[str]:
    """The sites of these zones. Without any, all sites."""
    used = {config.zone_of(name) for name in config.names}
    for zone in zones or ():
        if zone not in used:
            raise InputError(f"{config.path} has no site in the zone '{zone}'. It has: {', '.join(sorted(used))}.")
    return [name for name in config.names if not zones or config.zone_of(name) in zones]


async def _check_site(config: Config, name: str, *, sign_in: bool) -> str:
    """Check one site and return what to tell the user. A successful sign-in resumes a site that was paused."""
    site = config.site(name)
    if not sign_in:
        return "the settings are valid."
    await try_sign_in(site, config.output / name)
    message = "signed in." if site.login.secrets() else "the site opens."
    store = Store(config.output, config.database)
    if not store.database.exists():
        return message
    store.prepare()
    # Clear only the rejections of the settings that have just worked. A daemon may still have the wrong ones.
    for run in failed_sign_ins(store.runs(name), site):
        store.clear_rejection(run)
    if any(run.settings_hash for run in store.runs(name, 1)):
        message += " A running daemon rereads the file, but sees a changed environment variable only with a restart."
    return message
