"""Reads and writes the session file of `har-crawler login` and of a crawl: cookies, web storage and tokens."""

import time
from pathlib import Path
from typing import Any, Self

import msgspec

from har_to_tools.auth.token_fields import find_field, find_token
from har_to_tools.errors import InputError
from har_to_tools.files import replace_files
from har_to_tools.har.bodies import parse_json
from har_to_tools.words.sensitive import JWT
from har_to_tools.words.splitting import split_words

LOGIN_FILE_NAME = "login.session.json"
CRAWL_FILE_NAME = "crawl.session.json"


class WebStorage(msgspec.Struct):
    """The localStorage and sessionStorage of one origin."""

    origin: str
    local: dict[str, str] = {}
    session: dict[str, str] = {}


class RefreshGrant(msgspec.Struct):
    """What OAuth2 needs to issue a new access token."""

    url: str  # of the token endpoint; empty if it is not known
    client_id: str
    refresh_token: str


class SavedSession(msgspec.Struct):
    """The content of a session file."""

    cookies: list[dict[str, Any]] = []
    storage: list[WebStorage] = []
    taken_at: float = msgspec.field(default_factory=time.time)
    user: str = ""  # empty if a person signed in
    authorization: str = ""  # the header that the app last sent, which it may keep only in memory
    grant: RefreshGrant | None = None

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            return msgspec.json.decode(path.read_text(encoding="utf-8-sig"), type=cls)
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}. Create it with `har-crawler login`.") from None
        except (ValueError, RecursionError):
            raise InputError(f"{path} is not a saved session. Create one with `har-crawler login`.") from None

    def save(self, path: Path) -> None:
        replace_files({path: msgspec.json.encode(self)}, mode=0o600)

    def access_token(self) -> str:
        """Return the token that the app keeps in web storage, or an empty string."""
        values = self._stored_values()
        if token := find_token(values):
            return token
        for key, value in values.items():
            if isinstance(value, str) and _looks_like_access_token(key, value):
                return value
        return ""

    def refresh_grant(self) -> RefreshGrant | None:
        """Return the grant that the browser was seen to get, or else the refresh token in web storage."""
        if self.grant:
            return self.grant
        values = self._stored_values()
        token = find_field(values, ("refresh", "token"))
        return RefreshGrant("", find_field(values, ("client", "id")), token) if token else None

    def _stored_values(self) -> dict[str, Any]:
        items: dict[str, str] = {}
        for storage in self.storage:
            items |= storage.local | storage.session
        return {key: parse_json(text) if text[0] in '{"' else text for key, text in items.items() if text}


def _looks_like_access_token(key: str, value: str) -> bool:
    words = split_words(key)
    if not {"refresh", "csrf", "xsrf"}.isdisjoint(words):
        return False
    return JWT.fullmatch(value) is not None or words[-1:] == ("token",)
