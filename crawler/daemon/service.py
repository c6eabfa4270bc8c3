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
from crawler.daemon.reloading import ConfigWatcher, load_daemon_config, read_content
from crawler.daemon.scheduler import Scheduler
from crawler.locks import exclusive_lock

log = logging.getLogger("crawler.daemon")

DAEMON_LOCK_NAME = ".daemon.lock"
_STANDARD_LOG_ATTRIBUTES = {*vars(logging.makeLogRecord({})), "message", "taskName"}


async def run_daemon(path: Path, zones: Sequence[str]) -> None:
    """Run the scheduler and the status page until SIGTERM or SIGINT. SIGHUP reloads the settings at once."""
    content = read_content(path)  # first, so that an edit during the start is noticed
    config = load_daemon_config(path)
    queue = queue_for(config)
    scheduler = Scheduler(config, queue, zones)
    watcher = ConfigWatcher(scheduler, content)
    loop = asyncio.get_running_loop()
    loop.add_signal_handler(signal.SIGHUP, watcher.reload_now)
    for stop_signal in (signal.SIGINT, signal.SIGTERM):
        loop.add_signal_handler(stop_signal, scheduler.stop)
    with exclusive_lock(config.output, f"Another daemon is running on {config.output}.", DAEMON_LOCK_NAME):
        async with queue:
            await scheduler.prepare()
            async with serve_status_page(scheduler) as url, watcher:
                log.info("started", extra={"url": url, "sites": config.names})
                await scheduler.run()
    log.info("stopped")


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
