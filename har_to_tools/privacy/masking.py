"""Finding credentials in traffic, and masking them."""

import base64
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from html import escape
from typing import Any
from urllib.parse import quote, quote_plus, unquote, unquote_plus

from har_to_tools.har.bodies import FORM, MULTIPART, Opaque, is_json, media_type, parse_json
from har_to_tools.har.nexacro import datasets
from har_to_tools.har.nexacro.model import Payload
from har_to_tools.words.sensitive import JWT, MASK, is_password_name, is_secret_name
from har_to_tools.words.splitting import looks_random

MAX_REMEMBERED = 512
_SCHEME = re.compile(r"([A-Za-z][\w-]{2,20}) +(\S.*)", re.S)
_PAIR = re.compile(r"(?<![^?&;#])([^?&;#=/\s]+)=([^&;#\s]+)")
_URL_PAIR = re.compile(r"(?<=[?&;#])([\w.-]{1,60})=([^&;#\s\"'<>\\]+)")
_USERINFO = re.compile(r"(://[^/\s:@\"']{0,200}:)([^/\s@\"']{1,200})(?=@)")
_PART = re.compile(r'(; name="([^"]*)"\r\n(?:[\w-]+:[^\r\n]*\r\n)*\r\n)(.*?)(?=\r\n--|\Z)', re.S)
_TAG = re.compile(r"<(?:input|meta|param(?:eter)?)\b[^<>]{0,4000}>", re.I)
_ATTRIBUTE = re.compile(r"""\b(name|id|value|content)\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s"'>]+))""", re.I)
_ASSIGNMENT = re.compile(r"""(?<![\w-])([\w-]{2,60})(["']?\s{0,4}[:=]\s{0,4}["'])([^"'\s<>]{6,4096})(?=["'])""")
_ELEMENT = re.compile(r"(<(?:\w+:)?([\w-]+)(?:\s[^<>]{0,400})?>)([^<]+)(?=</)")
_PRIVATE_KEY = re.compile(r"-----BEGIN [A-Z ]*PRIVATE KEY-----[^-]+-----END [A-Z ]*PRIVATE KEY-----")
# In a URL these carry single sign-on codes; their names alone are too common to mask.
_SECRET_IF_LONG = frozenset(("code", "key", "ticket", "state"))
_HARMLESS_HEADERS = re.compile(
    r"^(sec-|access-control-|www-authenticate|content-|if-)|request-?id|trace|correlation|idempotency|span|baggage"
)


def is_secret_header(name: str, value: str) -> bool:
    """By its name, or as a custom header whose value can only be a key. `name` is lower case."""
    if _HARMLESS_HEADERS.search(name):
        return False
    is_custom = name.startswith("x-") or name.endswith("key")
    is_key = len(value) >= 16 and " " not in value and "/" not in value[:8] and looks_random(value)
    return is_secret_name(name) or (is_custom and is_key and not name.endswith("-id"))


def is_secret_parameter(name: str, value: str) -> bool:
    return is_secret_name(name) or (name in _SECRET_IF_LONG and len(value) >= 16 and looks_random(value))


def is_distinctive(secret: str) -> bool:
    """Whether it can be replaced wherever it occurs. `admin` and `123456` occur for other reasons too."""
    if secret.isdigit() or secret.replace("_", "").replace("-", "").replace("/", "").isalpha():
        return len(secret) >= 16
    return len(secret) >= 8


def spellings(secret: str) -> set[str]:
    """The ways in which a value appears in URLs, JSON and HTML."""
    in_json = json.dumps(secret)[1:-1]
    return {
        secret,
        quote(secret, safe=""),
        quote(secret, safe="!*'()"),
        quote_plus(secret),
        quote_plus(secret, safe="*"),
        escape(secret),
        in_json,
        in_json.replace("/", "\\/"),
        json.dumps(secret, ensure_ascii=False)[1:-1],
    }


class Masker:
    """Masks credentials by their names, and remembers their values to mask them under any other name."""

    def __init__(self) -> None:
        self._numbers: dict[str, int] = {}
        self._issued = 0
        self._configured: dict[str, str] = {}
        self._learned: dict[str, str] = {}
        self._short: set[str] = set()
        self._fresh: dict[str, str] = {}
        self._cookie_names: set[str] = set()

    def add_secret(self, secret: str) -> None:
        """Remember a credential from the user's settings, for good."""
        if not secret:
            return
        mask = self._mask(secret)
        encoded = base64.b64encode(secret.encode()).decode().rstrip("=")
        for value in (secret, encoded):
            if is_distinctive(value) or (value == secret and len(value) >= 12):
                self._configured |= dict.fromkeys(sorted(spellings(value), key=len, reverse=True), mask)
            else:
                self._short.add(value)

    def known(self) -> dict[str, str]:
        """Each spelling of each remembered credential, with its mask."""
        return self._configured | self._learned

    def take_fresh(self) -> dict[str, str]:
        """Those learned since the last call: earlier traffic may hold them under innocent names."""
        fresh, self._fresh = self._fresh, {}
        return fresh

    def text(self, text: str) -> str:
        """Mask the remembered values, and those whose form gives them away."""
        for secrets in (self._configured, self._learned):
            for spelling, mask in secrets.items():
                if spelling in text:
                    text = text.replace(spelling, mask)
        if "eyJ" in text:
            text = JWT.sub(lambda found: self._mask(found[0]), text)
        if "@" in text:
            text = _USERINFO.sub(lambda found: found[1] + self._mask(found[2]), text)
        return _PRIVATE_KEY.sub("******", text) if "PRIVATE KEY" in text else text

    def url(self, url: str) -> str:
        return self.text(_PAIR.sub(self._pair, url))

    def header(self, name: str, value: str) -> str:
        name = name.lower()
        if name == "cookie":
            return "; ".join(self._cookie(pair.strip()) for pair in value.split(";"))
        if name == "set-cookie":
            pair, separator, attributes = value.partition(";")
            return self._cookie(pair, is_hidden="httponly" in attributes.lower()) + separator + attributes
        if not value or not is_secret_header(name, value):
            return self.url(value) if name in ("location", "referer", "refresh", "link") else self.text(value)
        scheme = _SCHEME.fullmatch(value)
        if not scheme:
            return self._learn(value)
        if scheme[1].lower() == "basic":
            with suppress(ValueError):
                self._learn(base64.b64decode(scheme[2]).decode().partition(":")[2])
        return f"{scheme[1]} {self._learn(scheme[2])}"

    def body(self, content_type: str, text: str) -> str:
        media = media_type(content_type)
        if (payload := datasets.decode(text)) and self._mask_datasets(payload):
            with suppress(ValueError):
                return self.text(datasets.as_text(payload))
            return ""  # it has names that cannot be written back
        if is_json(media) or text.lstrip()[:1] in ("{", "["):
            with suppress(RecursionError):
                if (value := parse_json(text)) is not Opaque.TEXT:
                    masked = self._json(value, "", hidden=False)
                    return self.text(text if masked == value else json.dumps(masked, ensure_ascii=False))
        if media == FORM or (not media.endswith(("html", "xml")) and re.fullmatch(r"[^\s=]+=\S*", text)):
            return self.text(_PAIR.sub(self._pair, text))
        if media == MULTIPART:
            return self.text(_PART.sub(lambda found: found[1] + self._field(found[2], found[3]), text))
        return self.text(text if "script" in media or "css" in media else self._markup(text))

    def _mask_datasets(self, payload: Payload) -> bool:
        """Says whether anything was masked. Nexacro copies the cookies into its variables."""
        count = 0

        def masked(name: str, value: str | None, *, is_cookie: bool = False) -> str | None:
            nonlocal count
            hidden = value and (self._mask(unquote(value)) if is_cookie else self._field(name, value))
            count += hidden != value
            return hidden

        for name, (kind, value) in payload.variables.items():
            payload.variables[name] = kind, masked(name, value, is_cookie=name in self._cookie_names)
        for dataset in payload.datasets:
            dataset.constants = {name: (kind, masked(name, value)) for name, (kind, value) in dataset.constants.items()}
            for _, values in dataset.flat_rows():
                values.update({name: masked(name, value) for name, value in values.items()})
        return count > 0

    def _mask(self, secret: str) -> str:
        if MASK.fullmatch(secret):
            return secret
        if secret not in self._numbers:
            self._issued += 1
            self._numbers[secret] = self._issued
            if len(self._numbers) > 16 * MAX_REMEMBERED:
                del self._numbers[next(iter(self._numbers))]
        return f"***{self._numbers[secret]}***"

    def _learn(self, secret: str) -> str:
        mask = self._mask(secret)
        if mask != secret and secret not in self._learned and is_distinctive(secret):
            learned = dict.fromkeys(sorted(spellings(secret), key=len, reverse=True), mask)
            self._learned |= learned
            self._fresh |= learned
            while len(self._learned) > MAX_REMEMBERED:  # sites that rotate tokens would slow every body
                del self._learned[next(iter(self._learned))]
        return mask

    def _cookie(self, pair: str, *, is_hidden: bool = False) -> str:
        name, equals, value = pair.partition("=")
        if not equals:
            return self._mask(pair)
        value = unquote(value.strip('"'))
        if len(self._cookie_names) < MAX_REMEMBERED:
            self._cookie_names.add(name)
        is_random = looks_random(value) and (is_hidden or "-" not in value)  # a plain UUID may be a record's id
        if is_random or is_secret_name(name) or "sess" in name.lower():
            return f"{name}={self._learn(value)}" if value else pair
        return f"{name}={self._mask(value)}" if value else pair

    def _field(self, name: str, value: str) -> str:
        if value and is_secret_parameter(name, value):
            # What the crawler types into forms, and labels such as "New password", need no remembering.
            return self._learn(value) if looks_random(value) or is_password_name(name) else self._mask(value)
        if value in self._short:
            return self._mask(value)
        return self.body("", value) if value[:1] in ("{", "[") else value

    def _pair(self, found: re.Match[str]) -> str:
        value = unquote_plus(found[2])
        masked = self._field(unquote_plus(found[1]), value)
        return found[0] if masked == value else f"{found[1]}={quote(masked, safe='*')}"

    def _json(self, value: Any, name: str, *, hidden: bool) -> Any:
        if isinstance(value, dict):
            # `{"name": "API_KEY", "value": ...}` names its secret in a sibling.
            labelled = "value" in value and any(is_secret_name(label) for label in _labels(value))
            return {
                key: self._json(
                    child, key, hidden=is_secret_name(key) or (key in ("value", "data") and (hidden or labelled))
                )
                for key, child in value.items()
            }
        if isinstance(value, list):
            return [self._json(child, name, hidden=hidden) for child in value]
        if isinstance(value, str) and value:
            if hidden or value in self._short:
                return self._learn(value) if looks_random(value) else self._mask(value)
            if value[0] in "{[":
                return self.body("", value)
            return self._markup(value) if "=" in value or '"' in value else value
        return 0 if hidden and type(value) is int and is_password_name(name) else value

    def _markup(self, text: str) -> str:
        text = _TAG.sub(self._tag, text)
        text = _URL_PAIR.sub(self._pair, text)
        text = _ASSIGNMENT.sub(lambda found: found[1] + found[2] + self._named(found[1], found[3]), text)
        return _ELEMENT.sub(lambda found: found[1] + self._named(found[2], found[3]), text)

    def _named(self, name: str, value: str) -> str:
        if not is_secret_name(name):
            return self._mask(value) if value in self._short else value
        return self._learn(value) if looks_random(value) else self._mask(value)

    def _tag(self, found: re.Match[str]) -> str:
        attributes = {m[1].lower(): m[2] or m[3] or m[4] or "" for m in _ATTRIBUTE.finditer(found[0])}
        value = attributes.get("value") or attributes.get("content")
        name = attributes.get("name") or attributes.get("id")
        return found[0].replace(value, self._named(name, value)) if name and value else found[0]


def _labels(record: dict[str, Any]) -> Iterator[str]:
    return (label for key in ("name", "key", "id") if isinstance(label := record.get(key), str))
