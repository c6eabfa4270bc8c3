"""`har-crawler daemon`, `status` and `check`"""

import argparse
import json
import time
from datetime import UTC, datetime

from crawler.daemon.logs import log_as_json
from crawler.daemon.rejection import failed_with
from crawler.daemon.service import LOCK_NAME, daemon_config, run_daemon
from crawler.daemon.status import Standing, standing
from crawler.daemon.times import local_time, relative
from crawler.errors import CrawlError, PageError
from crawler.locks import is_held
from crawler.run import try_sign_in
from har_to_tools.config.load import load_config
from har_to_tools.config.site import Site
from har_to_tools.errors import InputError, printable
from har_to_tools.history.diff import summarise
from har_to_tools.history.store import Store


async def daemon(options: argparse.Namespace) -> int:
    log_as_json()
    await run_daemon(options.config)
    return 0


async def status(options: argparse.Namespace) -> int:
    config = load_config(options.config)
    sites = [standing(config, name) for name in config.names]
    is_running = is_held(config.output / LOCK_NAME)
    if options.json:
        print(json.dumps({"daemon": is_running, "sites": list(map(_facts, sites))}, indent=2, ensure_ascii=False))
        return 0
    rows = [("SITE", "STATE", "OPERATIONS", "LAST RUN", "CHANGES", "NEXT RUN"), *map(_row, sites)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())
    for one in sites:
        if one.problem:
            print(printable(f"{one.name}: {one.problem}"))
    print(f"The daemon is running, at http://{config.listen}/" if is_running else "The daemon is not running.")
    return 0


def _row(one: Standing) -> tuple[str, ...]:
    good = one.last_good
    due = "paused" if one.due is None else "now" if one.due <= time.time() else local_time(one.due, one.site)
    last = relative(one.last.started) if one.last else "never"
    return (
        one.name,
        one.state,
        str(good.operations) if good else "-",
        last,
        summarise(good.changes) if good else "-",
        due,
    )


def _facts(one: Standing) -> dict[str, object]:
    def stamp(moment: float) -> str:
        return datetime.fromtimestamp(moment, UTC).isoformat(timespec="seconds")

    last = one.last
    return {
        "name": one.name,
        "state": one.state,
        "problem": one.problem,
        "operations": one.last_good.operations if one.last_good else None,
        "last_run": last
        and {"started": stamp(last.started), "outcome": last.outcome, "changes": list(map(str, last.changes))},
        "next_run": None if one.due is None else stamp(max(one.due, time.time())),
    }


async def check(options: argparse.Namespace) -> int:
    config = daemon_config(options.config)
    store, worst = Store(config.output), 0
    for name in options.sites or config.names:
        try:
            site, advice = config.site(name), ""
            if not options.no_login:
                await try_sign_in(site, config.output / name)
                if store.path.is_file():
                    advice = _lift_pause(store, name, site)
        except (InputError, CrawlError, PageError) as error:
            print(printable(f"{name}: FAILED. {error}"), flush=True)
            worst = max(worst, 2 if isinstance(error, InputError) else 1)
        else:
            done = "the settings are valid" if options.no_login else "signed in" if site.login.secrets() else "it opens"
            print(f"{name}: ok, {done}.{advice}", flush=True)
    return worst


def _lift_pause(store: Store, name: str, site: Site) -> str:
    """Only for the settings that have just worked: a daemon may still hold the wrong ones. Returns advice."""
    for run in failed_with(store.runs(name), site):
        store.clear_rejection(run)
    if any(run.settings_hash for run in store.runs(name, 1)):
        return " A running daemon takes these settings from the file, but a changed variable only with a restart."
    return ""
