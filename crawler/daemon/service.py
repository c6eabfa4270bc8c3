"""The daemon's process: its lock, its signal handlers and its JSON log."""

import asyncio
import json
import logging
import signal
import traceback
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from crawler.daemon.fleet.joining import queue_for
from crawler.daemon.page.app import serve_status_page
from crawler.daemon.scheduler import Scheduler
from crawler.locks import exclusive_lock
from har_to_tools.config.bind_address import MIN_TOKEN_LENGTH
from har_to_tools.config.load import Config, load_config
from har_to_tools.errors import InputError

log = logging.getLogger("crawler.daemon")

DAEMON_LOCK_NAME = ".daemon.lock"
_STANDARD_LOG_ATTRIBUTES = {*vars(logging.makeLogRecord({})), "message", "taskName"}


def load_daemon_config(path: Path) -> Config:
    """Load `sites.toml`, and check what only the daemon needs."""
    config = load_config(path)
    if config.daemon_problem:
        raise InputError(config.daemon_problem)
    if not config.names:
        raise InputError(f"{path} has no sites. Add a [sites.NAME] table with a `url`.")
    if not config.listen.is_loopback and len(config.token.get_secret_value()) < MIN_TOKEN_LENGTH:
        raise InputError(
            f"{path}: listen is {config.listen}, which is not a loopback address, "
            f"so the status page needs a `token` of {MIN_TOKEN_LENGTH} characters or more."
        )
    return config


async def run_daemon(path: Path, zones: Sequence[str]) -> None:
    """Run the scheduler and the status page until SIGTERM or SIGINT. SIGHUP reloads the settings."""
    config = load_daemon_config(path)
    queue = queue_for(config)
    scheduler = Scheduler(config, queue, zones)
    loop = asyncio.get_running_loop()
    loop.add_signal_handler(signal.SIGHUP, _reload_config, scheduler)
    for stop_signal in (signal.SIGINT, signal.SIGTERM):
        loop.add_signal_handler(stop_signal, scheduler.stop)
    with exclusive_lock(config.output, f"Another daemon is running on {config.output}.", DAEMON_LOCK_NAME):
        async with queue:
            await scheduler.prepare()
            async with serve_status_page(scheduler) as url:
                log.info("started", extra={"url": url, "sites": config.names})
                await scheduler.run()
    log.info("stopped")


def _reload_config(scheduler: Scheduler) -> None:
    """Reread `sites.toml`. If it cannot be used, the old settings stay."""
    old = scheduler.config
    try:
        new = load_daemon_config(old.path)
        if (new.output, new.listen, new.database, new.takeover_after) != (
            old.output,
            old.listen,
            old.database,
            old.takeover_after,
        ):
            raise InputError("Restart the daemon to change `output`, `listen`, `database` or `takeover_after`.")
        for name in new.names:
            was_misconfigured = name in scheduler.statuses and scheduler.statuses[name].site is None
            if not was_misconfigured:
                new.site(name)  # raises if the site needs an environment variable that is not set
    except InputError as error:
        log.error("config kept", extra={"problem": str(error)})
        return
    scheduler.set_config(new)
    log.info("config reloaded", extra={"sites": new.names})


def log_as_json() -> None:
    """Write the log to standard error, as one JSON object per line."""
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonFormatter())
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    log.setLevel(logging.INFO)
    logging.getLogger("psycopg").setLevel(logging.ERROR)  # its pool would repeat each outage that we report


class _JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        fields: dict[str, object] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "event": record.getMessage(),
        }
        for key, value in vars(record).items():
            if key not in _STANDARD_LOG_ATTRIBUTES and value not in ("", None):
                fields[key] = value
        error_type, _, trace = record.exc_info or (None, None, None)
        if error_type:
            # The error's message is left out, because it may quote a request.
            fields["trace"] = "".join(traceback.format_tb(trace)) + error_type.__name__
        return json.dumps(fields)
