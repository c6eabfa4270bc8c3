"""Copies a session out of the browser and back into it: cookies, web storage and tokens."""

import json
from pathlib import Path
from typing import Self

import msgspec

from crawler.browser.base import Browser
from crawler.browser.window import Window, with_timeout
from crawler.gate.exchange import GateExchange
from crawler.login.attempt import http_response
from har_to_tools.auth.saved_session import RefreshGrant, SavedSession, WebStorage
from har_to_tools.auth.token_fields import find_field, find_token
from har_to_tools.config.site import Site
from har_to_tools.http.domains import is_same_site
from har_to_tools.privacy.known_secrets import base64_spelling, spellings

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


class SessionSaver:
    """Saves a session with the tokens that the app may keep only in memory. Register `observe` with the gate."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self._authorization = ""
        self._grant: RefreshGrant | None = None

    def observe(self, exchange: GateExchange) -> None:
        request = exchange.request
        if exchange.is_held or not 0 < exchange.response.status < 400:
            return
        if request.origin not in self._site.sign_in_origins and not is_same_site(self._site.origin, request.origin):
            return
        if isinstance(request.value, dict) and "grant_type" in request.value:
            body = http_response(exchange).value
            if refresh_token := find_field(body, ("refresh", "token")) or str(request.value.get("refresh_token", "")):
                self._grant = RefreshGrant(request.url, str(request.value.get("client_id", "")), refresh_token)
            if token := find_token(body):
                self._authorization = f"Bearer {token}"
        elif (header := request.headers.get("authorization", "")) and not header.lower().startswith("basic "):
            self._authorization = header

    def save(self, state: SavedSession, path: Path, user: str = "") -> None:
        """Write the session without the configured secrets. Some apps keep the password in a cookie or in storage."""
        login = self._site.login
        secrets = login.secrets()
        if password := login.password.get_secret_value():
            secrets += [base64_spelling(password), base64_spelling(f"{login.username}:{password}")]
        written = {spelling for secret in secrets for spelling in spellings(secret)}

        def is_clean(text: str) -> bool:
            return not any(spelling in text for spelling in written)

        def clean(items: dict[str, str]) -> dict[str, str]:
            return {key: value for key, value in items.items() if is_clean(value)}

        SavedSession(
            cookies=[cookie for cookie in state.cookies if is_clean(cookie["value"])],
            storage=[WebStorage(item.origin, clean(item.local), clean(item.session)) for item in state.storage],
            taken_at=state.taken_at,
            user=user,
            authorization=self._authorization if is_clean(self._authorization) else "",
            grant=self._grant,
        ).save(path)
