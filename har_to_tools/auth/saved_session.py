"""The file that `har-crawler login` saves: cookies and web storage."""

import time
from pathlib import Path
from typing import Any, Self

import msgspec

from har_to_tools.auth.grants import find_token
from har_to_tools.errors import InputError
from har_to_tools.files import replace_files
from har_to_tools.har.bodies import parse_json
from har_to_tools.words.sensitive import JWT
from har_to_tools.words.splitting import split_words


class Storage(msgspec.Struct):
    origin: str
    local: dict[str, str] = {}
    session: dict[str, str] = {}


class SavedSession(msgspec.Struct):
    cookies: list[dict[str, Any]] = []
    storage: list[Storage] = []
    taken_at: float = msgspec.field(default_factory=time.time)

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

    def token(self) -> str:
        """The token that the app keeps in web storage, if any."""
        stored = {key: text for one in self.storage for key, text in (one.local | one.session).items()}
        values = {key: parse_json(text) if text[:1] in '{"' else text for key, text in stored.items() if text}
        unnamed = (
            value
            for key, value in values.items()
            if isinstance(value, str) and {"refresh", "csrf", "xsrf"}.isdisjoint(split_words(key))
            if JWT.fullmatch(value) or split_words(key)[-1:] == ("token",)
        )
        return find_token(values) or next(unnamed, "")
