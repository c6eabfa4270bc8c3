"""Copies a session out of the browser and back into it: cookies and web storage."""

import json
from typing import Self

import msgspec

from crawler.browser.base import Browser
from crawler.browser.window import Window, with_timeout
from har_to_tools.auth.saved_session import SavedSession, WebStorage

_CRAWLER_KEY = "__harCrawler"  # where the page scripts keep their own data


class BrowserState(SavedSession):
    """A saved session that can be read from a browser, and restored in one."""

    @classmethod
    async def capture(cls, browser: Browser, window: Window) -> Self:
        """Read the browser's cookies, and the web storage of the window's page."""
        storage = WebStorage(**await window.call("readStorage"))
        storage.local.pop(_CRAWLER_KEY, None)
        storage.session.pop(_CRAWLER_KEY, None)
        return cls(await browser.cookies(), [storage])

    async def restore_storage(self, window: Window) -> None:
        """Fill the window's web storage, starting with the next page that it loads."""
        arguments = json.dumps(msgspec.to_builtins([self.taken_at, self.storage]))
        await with_timeout(window.tab.add_script(f"try {{ __harCrawler.restoreStorage(...{arguments}) }} catch {{}}"))
