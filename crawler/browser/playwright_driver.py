"""The `playwright` driver. It does not use Playwright's request routing, which misses workers and fails open."""

import asyncio
import re
import tempfile
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from functools import partial
from typing import Any, cast
from weakref import WeakSet

from playwright.async_api import BrowserContext, Dialog, Error, Page, async_playwright
from playwright.async_api import Frame as PlaywrightFrame

from crawler.browser.base import COOKIE_KEYS, PROMPT_TEXT, Browser, Cookie, LaunchSettings, PageFrame, TabOptions
from crawler.browser.chromium import StartError
from crawler.errors import PageError, TabLostError

_CLOSE_SECONDS = 10
_SCREENSHOT_MILLISECONDS = 10_000


@asynccontextmanager
async def launch(settings: LaunchSettings) -> AsyncIterator[Browser]:
    with tempfile.TemporaryDirectory(prefix="har-crawler-", ignore_cleanup_errors=True) as profile:
        async with async_playwright() as playwright:
            try:
                context = await playwright.chromium.launch_persistent_context(
                    profile,
                    executable_path=settings.executable,
                    args=settings.flags,
                    headless=not settings.is_visible,
                    chromium_sandbox=settings.is_sandboxed,
                    no_viewport=True,
                    accept_downloads=False,
                    handle_sigint=False,
                )
            except Error as error:
                raise StartError(_chromium_output(error), error.message.splitlines()[0]) from None
            try:
                yield _Browser(context)
            finally:
                with suppress(Exception):  # Ctrl-C ends Playwright's own process first
                    await asyncio.wait_for(context.close(), _CLOSE_SECONDS)


# Playwright's errors have no codes, only text. These three functions are the only ones that match on it.


def _chromium_output(error: Error) -> list[str]:
    """The lines that Chromium printed. Playwright quotes them, sometimes twice."""
    return list(dict.fromkeys(re.findall(r"\[pid=\d+\]\[err\] (.*)", error.message)))


def _is_tab_lost(error: Error) -> bool:
    return "crashed" in error.message or "has been closed" in error.message


def _is_harmless_navigation_error(error: Error) -> bool:
    """Whether the navigation was only cancelled, became a download, was replaced, or got an error status."""
    return any(text in error.message for text in ("ERR_ABORTED", "Download is", "interrupted", "RESPONSE_CODE"))


@contextmanager
def _as_page_errors() -> Iterator[None]:
    """Turn Playwright's errors into the crawler's own."""
    try:
        yield
    except Error as error:
        error_type = TabLostError if _is_tab_lost(error) else PageError
        raise error_type(error.message.splitlines()[0]) from None


class _Browser:
    def __init__(self, context: BrowserContext) -> None:
        self._context = context
        self._unused_pages = list(context.pages)
        self._watched: WeakSet[Page] = WeakSet()  # the pages whose dialogs a tab answers
        # With no listener here, Playwright dismisses a popup's dialog before it learns that a tab listens.
        context.on("dialog", self._dismiss_unwatched)

    async def _dismiss_unwatched(self, dialog: Dialog) -> None:
        """Do what Playwright does with a dialog that nobody listens for."""
        if dialog.page not in self._watched:
            with suppress(Error):
                await (dialog.accept() if dialog.type == "beforeunload" else dialog.dismiss())

    async def new_tab(self, options: TabOptions) -> "_Tab":
        with _as_page_errors():
            page = self._unused_pages.pop() if self._unused_pages else await self._context.new_page()
            session = await self._context.new_cdp_session(page)
            await session.send("Emulation.setUserAgentOverride", {"userAgent": options.user_agent})
            await page.add_init_script(options.script)
        return _Tab(page, options, self._watched)

    async def cookies(self) -> list[Cookie]:
        with _as_page_errors():
            cookies = cast(list[Cookie], await self._context.cookies())
        return [{key: cookie[key] for key in COOKIE_KEYS if key in cookie} for cookie in cookies]

    async def set_cookies(self, cookies: list[Cookie]) -> None:
        with _as_page_errors():
            await self._context.add_cookies(cast(Any, cookies))


class _Tab:
    def __init__(self, page: Page, options: TabOptions, watched: WeakSet[Page]) -> None:
        self._page = page
        self._watched = watched
        self._options = options
        self._popups: list[Page] = []
        self._watch(page)

    def _watch(self, page: Page) -> None:
        self._watched.add(page)
        page.on("dialog", self._accept_dialog)
        page.on("popup", self._add_popup)

    def _add_popup(self, popup: Page) -> None:
        self._popups.append(popup)
        self._watch(popup)

    async def _accept_dialog(self, dialog: Dialog) -> None:
        if self._options.on_confirm:
            if dialog.type in ("confirm", "prompt"):
                self._options.on_confirm(dialog.message)
            with suppress(Error):
                await dialog.accept(dialog.default_value or PROMPT_TEXT)

    async def goto(self, url: str) -> None:
        with _as_page_errors():
            try:
                await self._page.goto(url, wait_until="commit", timeout=0)
            except Error as error:
                if not _is_harmless_navigation_error(error):
                    raise

    def frames(self) -> list[PageFrame]:
        pages = [self._page, *(popup for popup in self._popups if not popup.is_closed())]
        return [partial(self._evaluate, frame) for page in pages for frame in page.frames or [page.main_frame]]

    async def _evaluate(self, frame: PlaywrightFrame, expression: str) -> Any:
        try:
            with _as_page_errors():
                return await frame.evaluate(expression)
        except TabLostError as error:
            if frame.page is self._page:
                raise error from None
            raise PageError("the window closed") from None  # only a popup: the tab itself is not lost

    async def add_script(self, script: str) -> None:
        with _as_page_errors():
            await self._page.add_init_script(script)

    async def press(self, key: str) -> None:
        with _as_page_errors():
            await self._page.keyboard.press(key)

    async def type(self, text: str) -> None:
        with _as_page_errors():
            await self._page.keyboard.type(text)

    async def click(self, x: float, y: float) -> None:
        with _as_page_errors():
            await self._page.mouse.click(x, y)

    async def screenshot(self) -> bytes:
        with _as_page_errors():
            return await self._page.screenshot(timeout=_SCREENSHOT_MILLISECONDS)

    async def close_popups(self) -> None:
        while self._popups:
            with suppress(Error):
                await self._popups.pop().close()

    async def close(self) -> None:
        await self.close_popups()
        with suppress(Error):
            await self._page.close()

    @property
    def is_closed(self) -> bool:
        return self._page.is_closed()
