"""A session as the browser holds it: cookies and web storage."""

import json
import time
from pathlib import Path
from typing import Self

import msgspec

from crawler.browser.base import Browser, Cookie
from crawler.browser.window import Window, within_time
from har_to_tools import InputError
from har_to_tools.traffic import replace_files


class Storage(msgspec.Struct):
    origin: str
    local: dict[str, str] = {}
    session: dict[str, str] = {}


class BrowserState(msgspec.Struct):
    cookies: list[Cookie] = []
    storage: list[Storage] = []
    taken_at: float = msgspec.field(default_factory=time.time)

    @classmethod
    async def take(cls, browser: Browser, window: Window) -> Self:
        storage = Storage(**await window.call("readStorage"))
        storage.local.pop("__harCrawler", None)
        storage.session.pop("__harCrawler", None)
        return cls(await browser.cookies(), [storage])

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            return msgspec.json.decode(path.read_text(encoding="utf-8-sig"), type=cls)
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}. Make it with `har-crawler login`.") from None
        except ValueError:
            raise InputError(f"{path} is not a saved session. Make one with `har-crawler login`.") from None

    def save(self, path: Path) -> None:
        replace_files({path: msgspec.json.encode(self)}, mode=0o600)

    async def restore_storage(self, window: Window) -> None:
        """From the tab's next page on."""
        arguments = json.dumps(msgspec.to_builtins([self.taken_at, self.storage]))
        await within_time(window.tab.add_script(f"try {{ __harCrawler.restoreStorage(...{arguments}) }} catch {{}}"))
