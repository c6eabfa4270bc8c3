"""Loading the daemon's `sites.toml`, and loading it again when it changes."""

import asyncio
import logging
from contextlib import suppress
from pathlib import Path
from time import monotonic

from crawler.daemon.scheduler import Scheduler
from har_to_tools.config.bind_address import MIN_TOKEN_LENGTH
from har_to_tools.config.load import Config, load_config
from har_to_tools.errors import InputError
from har_to_tools.stopping import cancel_and_wait

log = logging.getLogger("crawler.daemon")

# A half-written file may be valid and lack its deny rules, so its content must stay the same for this long.
_SETTLE_SECONDS = 1.5
_POLL_SECONDS = 0.25
_NEED_A_RESTART = ("output", "listen", "database", "takeover_after")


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


def read_content(path: Path) -> bytes | None:
    """The file's bytes, or None if it cannot be read. Unlike its time, they show any edit, and any change of a link."""
    try:
        return path.read_bytes()
    except OSError:
        return None


class ConfigWatcher:
    """While it is entered, gives the scheduler each new version of its file, or the reason for refusing it."""

    def __init__(self, scheduler: Scheduler, content: bytes | None) -> None:
        """`content` is what the file held just before the scheduler's settings were loaded."""
        self._scheduler = scheduler
        self._path = scheduler.config.path
        self._loaded = content
        self._is_asked = asyncio.Event()

    async def __aenter__(self) -> None:
        self._task = asyncio.create_task(self._watch())

    async def __aexit__(self, *_: object) -> None:
        await cancel_and_wait(self._task)

    def reload_now(self) -> None:
        """Reload without waiting. Whoever asks has finished writing."""
        self._is_asked.set()

    async def _watch(self) -> None:
        latest, changed_at = self._loaded, monotonic()
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(_POLL_SECONDS):
                    await self._is_asked.wait()
            was_asked = self._is_asked.is_set()
            self._is_asked.clear()
            content = await asyncio.to_thread(read_content, self._path)
            if content != latest:
                latest, changed_at = content, monotonic()
            if was_asked or (content != self._loaded and monotonic() - changed_at >= _SETTLE_SECONDS):
                await self._reload(content)

    async def _reload(self, content: bytes | None) -> None:
        try:
            config = await asyncio.to_thread(_load_replacement, self._scheduler.config)
        except Exception as error:  # whatever the file holds, the next version must be noticed
            is_expected = isinstance(error, InputError)
            problem = str(error) if is_expected else f"{self._path} cannot be loaded ({type(error).__name__})."
            self._loaded, self._scheduler.config_problem = content, problem
            log.error("config kept", extra={"problem": problem}, exc_info=not is_expected)
            return
        if await asyncio.to_thread(read_content, self._path) == content:  # or else it is being written again
            self._loaded, self._scheduler.config_problem = content, ""
            self._scheduler.set_config(config)
            log.info("config reloaded", extra={"sites": config.names})


def _load_replacement(old: Config) -> Config:
    """Load the file again. As at the start, an unset variable stops only the site that needs it."""
    new = load_daemon_config(old.path)
    for key in _NEED_A_RESTART:
        if getattr(new, key) != getattr(old, key):
            raise InputError(f"Restart the daemon to change `{key}`.")
    return new
