"""Opens a visible browser behind the gate, in which a person signs in or browses."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path

from crawler.browser.session import GatedBrowser, gated_browser
from crawler.browser.window import Window, with_timeout
from crawler.errors import PageError
from crawler.explore.explorer import Stop
from crawler.gate.gate import Gate
from crawler.gate.sign_in import SignInStep
from crawler.login.browser_state import BrowserState, SessionSaver
from crawler.login.session import CrawlSession
from crawler.recording import start_recording
from crawler.result import CrawlResult
from har_to_tools.config.site import Site
from har_to_tools.errors import CrawlError
from har_to_tools.http.connections import basic_authorization
from har_to_tools.privacy.masking import Masker

_POLL_SECONDS = 0.3
_OPEN_SECONDS = 300


async def save_login(site: Site, path: Path, done: asyncio.Event) -> None:
    """Let a person sign in, and save the session when `done` is set or the window is closed."""
    last_state: BrowserState | None = None
    site = site.replace(login=site.login.replace(session=None))
    saver = SessionSaver(site)
    async with Gate(site) as gate, gated_browser(site, gate, is_visible=True) as gated:
        gate.observers.append(saver.observe)
        window = await _open_start_page(site, gated, Masker())

        async def snapshot() -> None:  # taken repeatedly, since a closed window can no longer be read
            nonlocal last_state
            with suppress(PageError):
                state = await BrowserState.capture(gated.browser, window)
                if state.storage[0].origin in site.own_origins:
                    last_state = state

        await _poll_until_done(window, done, snapshot)
    if last_state is None or _is_empty(last_state):
        raise CrawlError("The browser had no session for the site, so nothing was saved.")
    saver.save(last_state, path)


def _is_empty(state: BrowserState) -> bool:
    storage = state.storage[0]
    return not (state.cookies or storage.local or storage.session)


async def record(site: Site, folder: Path, done: asyncio.Event, *, safe_mode: bool = True) -> CrawlResult:
    """Record what a person does, with writes held, until `done` is set or the window is closed."""
    started = time.monotonic()
    async with (
        start_recording(site, folder, safe_mode=safe_mode) as active,
        gated_browser(site, active.gate, is_visible=True) as gated,
    ):
        window = await _open_start_page(site, gated, active.masker)
        active.har_writer.publish()

        async def note_page() -> None:
            with suppress(PageError):
                page = await window.call("pageInfo")
                window.activity.page_id = active.har_writer.page(page["url"], page["title"], time.time())

        await _poll_until_done(window, done, note_page)
    if active.gate.failure:
        stop = Stop.CANNOT_RECORD
    elif done.is_set():
        stop = Stop.INTERRUPTED
    else:
        stop = Stop.CLOSED
    return active.finish(CrawlResult(folder, None, stop, time.monotonic() - started))


async def _open_start_page(site: Site, gated: GatedBrowser, masker: Masker) -> Window:
    window = await gated.new_window(by_person=True)
    login = site.login
    await CrawlSession(site, gated, masker).apply_configured_credentials(window)
    if login.method == "basic":
        gated.gate.upstream.credentials["authorization"] = basic_authorization(
            login.username, login.password.get_secret_value()
        )
    gated.gate.is_driven_by_person = True
    window.activity.sign_in = SignInStep()  # until the first click
    try:
        await with_timeout(window.tab.goto(site.url), _OPEN_SECONDS)
    except PageError as error:
        raise CrawlError(f"Cannot open {site.origin}: {masker.mask_url(str(error))}") from None
    return window


async def _poll_until_done(window: Window, done: asyncio.Event, poll: Callable[[], Awaitable[None]]) -> None:
    """Call `poll` regularly until the window closes, or one last time after `done` is set."""
    while not window.tab.is_closed:
        is_last = done.is_set()
        await poll()
        if is_last:
            return
        with suppress(TimeoutError):
            async with asyncio.timeout(_POLL_SECONDS):
                await done.wait()
