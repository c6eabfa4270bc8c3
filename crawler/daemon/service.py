"""The daemon's life: its lock, its signals, its page and its scheduler."""

import asyncio
import logging
import signal
from pathlib import Path

from crawler.daemon.page.app import status_page
from crawler.daemon.scheduler import Scheduler
from crawler.locks import alone_in
from har_to_tools.config.bind_address import SHORTEST_TOKEN
from har_to_tools.config.load import Config, load_config
from har_to_tools.errors import InputError
from har_to_tools.history.store import Store

log = logging.getLogger("crawler.daemon")
LOCK_NAME = ".daemon.lock"


def daemon_config(path: Path) -> Config:
    config = load_config(path)
    if config.daemon_problem:
        raise InputError(config.daemon_problem)
    if not config.names:
        raise InputError(f"{path} lists no site. Add one as [sites.NAME], with its `url`.")
    if not config.listen.is_loopback and len(config.token.get_secret_value()) < SHORTEST_TOKEN:
        raise InputError(
            f"{path}: listen is {config.listen}, which is not loopback, "
            f"so the status page needs a `token` of {SHORTEST_TOKEN} characters or more."
        )
    return config


async def run_daemon(path: Path) -> None:
    """Until SIGTERM or SIGINT."""
    config = daemon_config(path)
    scheduler = Scheduler(config)
    loop = asyncio.get_running_loop()
    loop.add_signal_handler(signal.SIGHUP, _reload, scheduler)
    for number in (signal.SIGINT, signal.SIGTERM):
        loop.add_signal_handler(number, scheduler.stop)
    with alone_in(config.output, f"Another daemon is running on {config.output}.", LOCK_NAME):
        Store(config.output).prepare()
        await scheduler.prepare()
        async with status_page(scheduler) as url:
            log.info("started", extra={"url": url, "sites": config.names})
            await scheduler.run()
    log.info("stopped")


def _reload(scheduler: Scheduler) -> None:
    old = scheduler.config
    try:
        new = daemon_config(old.path)
        if (new.output, new.listen) != (old.output, old.listen):
            raise InputError("`output` and `listen` change only with a restart.")
        for name in new.names:
            if name not in scheduler.standings or scheduler.standings[name].site:
                new.site(name)  # raises if the site lacks a variable
    except InputError as error:
        log.error("config kept", extra={"problem": str(error)})
        return
    scheduler.use(new)
    log.info("config reloaded", extra={"sites": new.names})
