"""When a site runs next: on its cron schedule, after a retry delay, or not while its credentials are rejected.

Everything is computed from the stored runs, so a restart of the daemon loses nothing.
"""

import hashlib
import json
import secrets
from contextlib import suppress
from datetime import datetime, tzinfo
from functools import lru_cache
from itertools import takewhile
from zoneinfo import ZoneInfo

from cronsim import CronSim
from tzlocal import get_localzone

from har_to_tools.config.settings import Settings
from har_to_tools.config.site import Site
from har_to_tools.history.runs import Run
from har_to_tools.secret import Secret

_AT_ONCE = 0  # a time in the past

_MAX_BACKOFF_SECONDS = 6 * 3600
_MAX_DOUBLINGS = 32  # prevents an overflow
# After a sign-in that may have been a rejection, the default delays are 5 minutes, 1 hour, 12 hours, then a day.
_UNCLEAR_BACKOFF_FACTOR = 12.0
_MAX_UNCLEAR_BACKOFF_SECONDS = 24 * 3600
# Comparing the settings of a run takes a slow hash, so only recent runs are compared.
_RUNS_CHECKED_FOR_BACKOFF = 8
_RUNS_CHECKED_FOR_REJECTION = 50
_HASHES_KEPT = 10_000


def next_due(site: Site, runs: list[Run], catalog_time: float | None, *, has_login: bool = True) -> float:
    """Return the time of the next run. A time in the past means one run now, however many were missed.

    `runs` are the finished runs, newest first. `catalog_time` is when the site's catalog was written, if it has one.
    Without `has_login`, as for a site that another worker runs, the settings are taken to be unchanged.
    """
    if not runs:
        return _AT_ONCE if catalog_time is None else _next_cron_time(site, catalog_time)
    last = runs[0]
    ended = last.ended or last.started
    failures = consecutive_failures(runs)
    if last.outcome == "interrupted":
        return _AT_ONCE
    # One lost run is probably a restart. After two, the run itself may be what kills the process.
    if last.outcome == "lost" and len(failures) == 1:
        return _AT_ONCE
    # The caller asks about a rejected site only after its settings have changed.
    if last.outcome == "rejected":
        return _AT_ONCE
    if last.settings_hash and (
        unclear := failed_sign_ins(failures[:_RUNS_CHECKED_FOR_BACKOFF], site, has_login=has_login)
    ):
        delay = site.retry_after * _UNCLEAR_BACKOFF_FACTOR ** (len(unclear) - 1)
        return ended + min(delay, _MAX_UNCLEAR_BACKOFF_SECONDS)
    if failures:
        delay = site.retry_after * 2.0 ** min(len(failures) - 1, _MAX_DOUBLINGS)
        return ended + min(delay, max(site.retry_after, _MAX_BACKOFF_SECONDS))
    return _next_cron_time(site, ended)


def consecutive_failures(runs: list[Run]) -> list[Run]:
    """Return the failed runs at the start of `runs`, which are newest first."""
    return list(takewhile(lambda run: run.failed, runs))


def timezone_of(site: Site) -> tzinfo:
    return ZoneInfo(site.timezone) if site.timezone else get_localzone()


def _next_cron_time(site: Site, after: float) -> float:
    start = datetime.fromtimestamp(after, timezone_of(site))
    timestamps = (match.timestamp() for match in CronSim(site.schedule, start))
    # When the clocks go back, an hour repeats, and cronsim starts with a time from its first pass.
    return next(timestamp for timestamp in timestamps if timestamp > after)


def hash_settings(site: Site, salt: str = "") -> str:
    """Hash the site's URL and the login in use, so that rejected settings can be recognised without storing them.

    The result is `salt:hash`. The hash is slow and salted, because the settings contain a password.
    """
    salt = salt or secrets.token_hex(16)
    # The session's path depends on the working directory, and a new release may add a default.
    login = site.login.replace(session=None)
    content = json.dumps([site.url, login], default=_as_plain_value).encode()
    if site.login.session:
        with suppress(OSError):
            content += site.login.session.read_bytes()
    return f"{salt}:{_slow_hash(content, salt)}"


def _as_plain_value(value: Settings | Secret) -> object:
    return value.get_secret_value() if isinstance(value, Secret) else value.without_defaults()


@lru_cache(maxsize=_HASHES_KEPT)
def _slow_hash(content: bytes, salt: str) -> str:
    return hashlib.scrypt(content, salt=salt.encode(), n=1 << 14, r=8, p=1, dklen=16).hex()


def failed_sign_ins(runs: list[Run], site: Site, *, has_login: bool = True) -> list[Run]:
    """Return the runs in which the current settings of any of the site's logins were rejected, or may have been."""

    def has_same_settings(run: Run) -> bool:
        return any(_has_failed_login(run, as_role) for as_role in site.for_each_login())

    return [run for run in runs if run.settings_hash and (not has_login or has_same_settings(run))]


def failed_role(run: Run, site: Site) -> str:
    """Return the role whose current settings failed to sign in during the run. Empty for a site with one login."""
    return next((role for role in site.logins if _has_failed_login(run, site.as_role(role))), "")


def describe_rejected(run: Run, site: Site) -> str:
    role = failed_role(run, site)
    return f"the credentials of the login '{role}'" if role else "these credentials"


def _has_failed_login(run: Run, site: Site) -> bool:
    salt, _, _ = run.settings_hash.partition(":")
    return bool(salt) and run.settings_hash == hash_settings(site, salt)


def find_rejection(runs: list[Run], site: Site, *, has_login: bool = True) -> Run | None:
    """Return the latest run that rejected the site's current settings, even if other settings have worked since."""
    rejected = [run for run in runs[: _RUNS_CHECKED_FOR_REJECTION if has_login else 1] if run.outcome == "rejected"]
    matching = failed_sign_ins(rejected, site, has_login=has_login)
    return matching[0] if matching else None
