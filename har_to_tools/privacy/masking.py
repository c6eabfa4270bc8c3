"""Find credentials in HTTP traffic, and replace them with numbered masks such as `***1***`."""

import base64
import json
import re
from contextlib import suppress
from typing import Any
from urllib.parse import quote, unquote, unquote_plus

from har_to_tools.har.bodies import FORM, MULTIPART, Opaque, is_json, media_type, parse_json
from har_to_tools.har.nexacro import datasets
from har_to_tools.har.nexacro.model import Payload
from har_to_tools.lazy import lazy_pattern
from har_to_tools.privacy.known_secrets import (
    base64_spelling,
    is_distinctive,
    is_distinctive_when_configured,
    looks_like_key,
    spellings,
)
from har_to_tools.words.sensitive import JWT, MASK, is_password_name, is_secret_name
from har_to_tools.words.splitting import looks_random

_MAX_LEARNED_SPELLINGS = 512  # every text is searched for each, so a site that rotates its tokens would be slow
_MAX_NUMBERED_SECRETS = 8192
_MAX_COOKIE_NAMES = 512
_PATH_START_LENGTH = 8  # a slash this early suggests a path, a URL or a media type
_URL_HEADERS = ("location", "referer", "refresh", "link")
_FORM_BODY = lazy_pattern(r"[^\s=]+=\S*")
_AUTHORIZATION_IN_PROSE = lazy_pattern(r"(?i)\b(bearer|basic) +[\w+/=.-]{16,}")
_SCHEME = lazy_pattern(r"([A-Za-z][\w-]{2,20}) +(\S.*)", re.S)
_PAIR = lazy_pattern(r"(?<![^?&;#])([^?&;#=/\s]+)=([^&;#\s]+)")
_URL_PAIR = lazy_pattern(r"(?<=[?&;#])([\w.-]{1,60})=([^&;#\s\"'<>\\]+)")
_USERINFO = lazy_pattern(r"(://[^/\s:@\"']{0,200}:)([^/\s@\"']{1,200})(?=@)")
_MULTIPART_FIELD = lazy_pattern(r'(; name="([^"]*)"\r\n(?:[\w-]+:[^\r\n]*\r\n)*\r\n)(.*?)(?=\r\n--|\Z)', re.S)
_TAG = lazy_pattern(r"<(?:input|meta|param(?:eter)?)\b[^<>]{0,4000}>", re.I)
_ATTRIBUTE = lazy_pattern(r"""\b(name|id|value|content)\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s"'>]+))""", re.I)
_ASSIGNMENT = lazy_pattern(r"""(?<![\w-])([\w-]{2,60})(["']?\s{0,4}[:=]\s{0,4}["'])([^"'\s<>]{6,4096})(?=["'])""")
_ELEMENT = lazy_pattern(r"(<(?:\w+:)?([\w-]+)(?:\s[^<>]{0,400})?>)([^<]+)(?=</)")
_PRIVATE_KEY = lazy_pattern(r"-----BEGIN [A-Z ]*PRIVATE KEY-----[^-]+-----END [A-Z ]*PRIVATE KEY-----")
# In a URL, these carry single sign-on codes. Their names are too common to be evidence by themselves.
_SECRET_IF_RANDOM = frozenset(("code", "key", "ticket", "state"))
_HARMLESS_HEADERS = lazy_pattern(
    r"^(sec-|access-control-|www-authenticate|content-|if-)|request-?id|trace|correlation|idempotency|span|baggage"
)


def is_secret_header(name: str, value: str) -> bool:
    """Whether the header has the name of a credential, or is a custom header with a key. `name` is in lower case."""
    if _HARMLESS_HEADERS.search(name):
        return False
    is_custom = (name.startswith("x-") or name.endswith("key")) and not name.endswith("-id")
    is_key = " " not in value and "/" not in value[:_PATH_START_LENGTH] and looks_like_key(value)
    return is_secret_name(name) or (is_custom and is_key)


def is_secret_parameter(name: str, value: str) -> bool:
    return is_secret_name(name) or (name in _SECRET_IF_RANDOM and looks_like_key(value))


def mask_prose(text: str) -> str:
    """Mask the tokens that authors paste into documentation."""
    return _AUTHORIZATION_IN_PROSE.sub(r"\1 ***", Masker().mask_text(text))


class Masker:
    """Masks credentials by the names of their fields, and remembers their values to mask them under any other name.

    Equal values get equal masks, so a masked recording still shows which response issued which token.
    """

    def __init__(self) -> None:
        self._numbers: dict[str, int] = {}  # the number in each secret's mask
        self._last_number = 0
        # These three map each spelling of a secret to its mask.
        self._configured: dict[str, str] = {}
        self._learned: dict[str, str] = {}
        self._newly_learned: dict[str, str] = {}
        self._short_secrets: set[str] = set()  # too ordinary to search for, so masked only as a field's whole value
        self._cookie_names: set[str] = set()

    def add_secret(self, secret: str) -> None:
        """Remember a credential from the user's settings. Unlike a learned one, it is never forgotten."""
        if not secret:
            return
        mask = self._mask_for(secret)
        encoded = base64_spelling(secret)
        for value, is_searchable in (
            (secret, is_distinctive_when_configured(secret)),
            (encoded, is_distinctive(encoded)),
        ):
            if is_searchable:
                self._configured |= _masks_by_spelling(value, mask)
            else:
                self._short_secrets.add(value)

    def known_spellings(self) -> dict[str, str]:
        """Return each spelling of each remembered credential, with its mask."""
        return self._configured | self._learned

    def take_new_spellings(self) -> dict[str, str]:
        """Return the spellings learned since the last call. Earlier traffic may hold them under harmless names."""
        newly_learned, self._newly_learned = self._newly_learned, {}
        return newly_learned

    def mask_text(self, text: str) -> str:
        """Mask the remembered credentials, and JWTs, passwords in URLs and private keys."""
        # Each `in` test is much faster than the replacement that it guards.
        for masks in (self._configured, self._learned):
            for spelling, mask in masks.items():
                if spelling in text:
                    text = text.replace(spelling, mask)
        if "eyJ" in text:
            text = JWT.sub(lambda match: self._mask_for(match[0]), text)
        if "@" in text:
            text = _USERINFO.sub(self._mask_userinfo, text)
        if "PRIVATE KEY" in text:
            text = _PRIVATE_KEY.sub("******", text)
        return text

    def mask_url(self, url: str) -> str:
        """Mask the credentials in a URL, or in a text that contains one."""
        return self.mask_text(_PAIR.sub(self._mask_pair, url))

    def mask_header(self, name: str, value: str) -> str:
        """Return the header's value with its credentials masked."""
        name = name.lower()
        if name == "cookie":
            return "; ".join(self._mask_cookie(pair.strip()) for pair in value.split(";"))
        if name == "set-cookie":
            pair, separator, attributes = value.partition(";")
            return self._mask_cookie(pair, is_http_only="httponly" in attributes.lower()) + separator + attributes
        if not value or not is_secret_header(name, value):
            return self.mask_url(value) if name in _URL_HEADERS else self.mask_text(value)
        match = _SCHEME.fullmatch(value)
        if not match:
            return self._learn(value)
        scheme, credentials = match.groups()
        if scheme.lower() == "basic":
            with suppress(ValueError):
                _, _, password = base64.b64decode(credentials).decode().partition(":")
                self._learn(password)
        mask = self._learn(credentials)
        return f"{scheme} {mask if scheme.lower() == 'basic' else self._mask_joined(credentials) or mask}"

    def _mask_joined(self, credentials: str) -> str:
        """Mask each part of a Base64 text such as `user:id:key`, which then still shows how the app made it."""
        try:
            parts = base64.b64decode(credentials, validate=True).decode().split(":")
        except ValueError:
            return ""
        if len(parts) < 2 or not any(map(looks_like_key, parts)):
            return ""
        ids = {part for part in parts if part.isdigit() and part not in self._numbers}
        masks = (self._learn(part) if looks_like_key(part) else part if part in ids else "******" for part in parts)
        return base64.b64encode(":".join(masks).encode()).decode()

    def mask_body(self, content_type: str, text: str) -> str:
        """Mask the credentials in a request or response body."""
        media = media_type(content_type)
        if (payload := datasets.decode(text)) and self._mask_datasets(payload):
            with suppress(ValueError):
                return self.mask_text(datasets.as_text(payload))
            return ""  # it has names that cannot be written back
        if is_json(media) or text.lstrip().startswith(("{", "[")):
            with suppress(RecursionError):
                if (value := parse_json(text)) is not Opaque.TEXT:
                    masked = self._mask_json(value, "", is_secret=False)
                    return self.mask_text(text if masked == value else json.dumps(masked, ensure_ascii=False))
        if media == FORM or (not media.endswith(("html", "xml")) and _FORM_BODY.fullmatch(text)):
            return self.mask_text(_PAIR.sub(self._mask_pair, text))
        if media == MULTIPART:
            return self.mask_text(_MULTIPART_FIELD.sub(self._mask_multipart_field, text))
        return self.mask_text(text if "script" in media or "css" in media else self._mask_markup(text))

    # Masks for single values

    def _mask_for(self, secret: str) -> str:
        """Return the secret's mask, without searching for the secret in later texts."""
        if MASK.fullmatch(secret):
            return secret
        if secret not in self._numbers:
            self._last_number += 1
            self._numbers[secret] = self._last_number
            _drop_oldest(self._numbers, _MAX_NUMBERED_SECRETS)
        return f"***{self._numbers[secret]}***"

    def _learn(self, secret: str) -> str:
        """Return the secret's mask. If the secret is distinctive, also search for it in all later texts."""
        mask = self._mask_for(secret)
        if mask != secret and secret not in self._learned and is_distinctive(secret):
            masks = _masks_by_spelling(secret, mask)
            self._learned |= masks
            self._newly_learned |= masks
            _drop_oldest(self._learned, _MAX_LEARNED_SPELLINGS)
        return mask

    def _learn_if_random(self, secret: str) -> str:
        """Return the secret's mask. Text that the crawler typed, or a label such as "New password", is not learned."""
        return self._learn(secret) if looks_random(secret) else self._mask_for(secret)

    def _mask_field(self, name: str, value: str) -> str:
        """Mask the value of a query parameter, form field or dataset column."""
        if value and is_secret_parameter(name, value):
            return self._learn(value) if is_password_name(name) else self._learn_if_random(value)
        if value in self._short_secrets:
            return self._mask_for(value)
        return self.mask_body("", value) if value.startswith(("{", "[")) else value

    def _mask_cookie(self, pair: str, *, is_http_only: bool = False) -> str:
        """Mask the value of any cookie, and learn it if it may be a session."""
        name, equals, value = pair.partition("=")
        if not equals:
            return self._mask_for(pair)
        if len(self._cookie_names) < _MAX_COOKIE_NAMES:
            self._cookie_names.add(name)
        value = unquote(value.strip('"'))
        if not value:
            return pair
        is_random = looks_random(value) and (is_http_only or "-" not in value)  # a plain UUID may be a record's id
        may_be_session = is_random or is_secret_name(name) or "sess" in name.lower()
        mask = self._learn(value) if may_be_session else self._mask_for(value)
        return f"{name}={mask}"

    def _mask_userinfo(self, match: re.Match[str]) -> str:
        start, password = match.groups()
        return start + self._mask_for(password)

    # Forms, JSON and Nexacro datasets

    def _mask_pair(self, match: re.Match[str]) -> str:
        name, encoded_value = match.groups()
        value = unquote_plus(encoded_value)
        masked = self._mask_field(unquote_plus(name), value)
        return match[0] if masked == value else f"{name}={quote(masked, safe='*')}"

    def _mask_multipart_field(self, match: re.Match[str]) -> str:
        headers, name, value = match.groups()
        return headers + self._mask_field(name, value)

    def _mask_json(self, value: Any, name: str, *, is_secret: bool) -> Any:
        if isinstance(value, dict):
            wraps_secret = is_secret or _is_labelled_secret(value)
            masked = {}
            for key, child in value.items():
                is_child_secret = is_secret_name(key) or (wraps_secret and key in ("value", "data"))
                masked[key] = self._mask_json(child, key, is_secret=is_child_secret)
            return masked
        if isinstance(value, list):
            return [self._mask_json(child, name, is_secret=is_secret) for child in value]
        if isinstance(value, str) and value:
            if is_secret or value in self._short_secrets:
                return self._learn_if_random(value)
            if value[0] in "{[":
                return self.mask_body("", value)
            return self._mask_markup(value) if "=" in value or '"' in value else value
        is_numeric_password = is_secret and type(value) is int and is_password_name(name)
        return 0 if is_numeric_password else value

    def _mask_datasets(self, payload: Payload) -> bool:
        """Mask a Nexacro payload in place, and return whether anything changed."""
        has_changed = False

        def mask(name: str, value: str | None, *, is_cookie: bool = False) -> str | None:
            nonlocal has_changed
            if not value:
                return value
            masked = self._mask_for(unquote(value)) if is_cookie else self._mask_field(name, value)
            has_changed |= masked != value
            return masked

        for name, (kind, value) in payload.variables.items():  # Nexacro copies the cookies into its variables
            payload.variables[name] = kind, mask(name, value, is_cookie=name in self._cookie_names)
        for dataset in payload.datasets:
            dataset.constants = {name: (kind, mask(name, value)) for name, (kind, value) in dataset.constants.items()}
            for _, values in dataset.flat_rows():
                values.update({name: mask(name, value) for name, value in values.items()})
        return has_changed

    # HTML, XML and the scripts inside them

    def _mask_markup(self, text: str) -> str:
        text = _TAG.sub(self._mask_tag, text)
        text = _URL_PAIR.sub(self._mask_pair, text)
        text = _ASSIGNMENT.sub(self._mask_assignment, text)
        return _ELEMENT.sub(self._mask_element, text)

    def _mask_tag(self, match: re.Match[str]) -> str:
        tag = match[0]
        attributes = {
            key.lower(): double_quoted or single_quoted or unquoted
            for key, double_quoted, single_quoted, unquoted in _ATTRIBUTE.findall(tag)
        }
        name = attributes.get("name") or attributes.get("id")
        value = attributes.get("value") or attributes.get("content")
        return tag.replace(value, self._mask_markup_value(name, value)) if name and value else tag

    def _mask_assignment(self, match: re.Match[str]) -> str:
        name, operator, value = match.groups()
        return name + operator + self._mask_markup_value(name, value)

    def _mask_element(self, match: re.Match[str]) -> str:
        opening_tag, name, content = match.groups()
        return opening_tag + self._mask_markup_value(name, content)

    def _mask_markup_value(self, name: str, value: str) -> str:
        if is_secret_name(name):
            return self._learn_if_random(value)
        return self._mask_for(value) if value in self._short_secrets else value


def _masks_by_spelling(secret: str, mask: str) -> dict[str, str]:
    """Map the secret's spellings to the mask, longest first, because one spelling may contain another."""
    return dict.fromkeys(sorted(spellings(secret), key=len, reverse=True), mask)


def _drop_oldest(entries: dict[str, Any], limit: int) -> None:
    while len(entries) > limit:
        del entries[next(iter(entries))]


def _is_labelled_secret(record: dict[str, Any]) -> bool:
    """Whether another field says that `value` is a secret, as in `{"name": "API_KEY", "value": ...}`."""
    if "value" not in record:
        return False
    labels = (record.get(key) for key in ("name", "key", "id"))
    return any(isinstance(label, str) and is_secret_name(label) for label in labels)
