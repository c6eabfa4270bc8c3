"""The commands that sign in to all the sites in `sites.toml`: `har-crawler daemon` and `check`."""

import argparse

from crawler.cli.database import open_database
from crawler.daemon.reloading import load_daemon_config
from crawler.daemon.schedule import failed_sign_ins
from crawler.daemon.service import log_as_json, run_daemon
from crawler.errors import PageError
from crawler.run import try_sign_in
from har_to_tools.config.command_line import exit_code_for
from har_to_tools.config.defaults import DEFAULT_ZONE
from har_to_tools.config.load import Config
from har_to_tools.errors import CrawlError, InputError, printable
from har_to_tools.history.store import Store


async def start_daemon(options: argparse.Namespace) -> int:
    log_as_json()
    await run_daemon(options.config, options.zone or [DEFAULT_ZONE])
    return 0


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
