"""Starts a browser whose only way out is a running gate."""

import asyncio
import logging
import os
import sys
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, replace
from importlib import import_module

from crawler.browser.base import Browser
from crawler.browser.chromium import StartError, find_chromium, launch_settings, plain_user_agent
from crawler.browser.window import Window
from crawler.gate.gate import Gate
from har_to_tools.config.site import Site
from har_to_tools.errors import CrawlError

log = logging.getLogger("crawler")


@dataclass
class GatedBrowser:
    """A running browser, and the gate that all its traffic goes through."""

    browser: Browser
    gate: Gate
    user_agent: str

    async def new_window(self, *, by_person: bool = False) -> Window:
        window = Window(self.browser, self.gate, self.user_agent, by_person=by_person)
        await window.open()
        return window


@asynccontextmanager
async def gated_browser(site: Site, gate: Gate, *, is_visible: bool = False) -> AsyncIterator[GatedBrowser]:
    """Start Chromium with the site's driver. If the machine offers no sandbox, warn and start it without one."""
    if is_visible and sys.platform == "linux" and not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        raise CrawlError("This command opens a browser window, and there is no display. Run it on a desktop.")
    executable = find_chromium(site.chromium)
    user_agent = await asyncio.to_thread(plain_user_agent, executable)
    settings = launch_settings(
        executable,
        port=gate.listener.port,
        key_hash=gate.listener.key_hash,
        user_agent=gate.identity.user_agent(user_agent),
        is_visible=is_visible,
    )
    driver = import_module(f"crawler.browser.{site.driver}_driver")  # so that `cdp` never loads Playwright
    if not settings.is_sandboxed:
        log.warning("Chromium runs without its sandbox, since it has none for root. Crawl as another user.")
    async with AsyncExitStack() as stack:
        try:
            browser = await stack.enter_async_context(driver.launch(settings))
        except StartError as error:
            if not (settings.is_sandboxed and error.lacks_sandbox):
                raise
            log.warning(
                "Chromium runs without its sandbox, since this machine does not offer one. "
                "Allow unprivileged user namespaces, or install its setuid helper (chromium-sandbox)."
            )
            browser = await stack.enter_async_context(driver.launch(replace(settings, is_sandboxed=False)))
        yield GatedBrowser(browser, gate, user_agent)
