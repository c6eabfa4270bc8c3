"""A session as the browser holds it: cookies and web storage."""

import json
from typing import Self

import msgspec

from crawler.browser.base import Browser
from crawler.browser.window import Window, within_time
from har_to_tools.auth.saved_session import SavedSession, Storage


class BrowserState(SavedSession):
    @classmethod
    async def take(cls, browser: Browser, window: Window) -> Self:
        storage = Storage(**await window.call("readStorage"))
        storage.local.pop("__harCrawler", None)
        storage.session.pop("__harCrawler", None)
        return cls(await browser.cookies(), [storage])

    async def restore_storage(self, window: Window) -> None:
        """From the tab's next page on."""
        arguments = json.dumps(msgspec.to_builtins([self.taken_at, self.storage]))
        await within_time(window.tab.add_script(f"try {{ __harCrawler.restoreStorage(...{arguments}) }} catch {{}}"))
