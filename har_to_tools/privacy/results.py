"""Mask the passwords, hashes and tokens in a response before a model sees it."""

import json
import re
from typing import Any

from har_to_tools.har.bodies import Opaque, parse_json
from har_to_tools.lazy import lazy_pattern
from har_to_tools.privacy.known_secrets import MIN_SECRET_LENGTH
from har_to_tools.privacy.masking import Masker
from har_to_tools.privacy.scanning import mask_known_key_formats
from har_to_tools.words.caching import name_cache
from har_to_tools.words.sensitive import MASK, is_password_name, is_secret_name
from har_to_tools.words.splitting import split_words, wordset
from har_to_tools.words.tokens import contains_token

MASKED = "***masked***"
_MAX_NAME_LENGTH = 99
_SMALLEST_PIN = 1000  # a smaller number is a count or a flag
_PASSWORD_HASH = lazy_pattern(
    r"\$(?:2[abxy]?|[156y7]|argon2(?:id|i|d)|scrypt|pbkdf2[\w-]*|apr1|bcrypt[\w-]*|P|H|S|wp)\$[\w$./+=,-]{20,}"
    r"|\b(?:pbkdf2|scrypt|argon2|bcrypt|SCRAM-SHA)[\w:-]*\$[\w$./+=,:-]{20,}"
    r"|\{(?:S?SHA\d*|S?MD5|CRYPT|PBKDF2\w*)\}[\w$./+=]{20,}|\*[0-9A-F]{40}\b"
)
_SETTING = lazy_pattern(r"(?<![\w.-])([\w.-]{2,60})(=|: ?)([^\s;&,\"'<>]+)")  # in a connection string or settings
_DATE = lazy_pattern(r"\d{4}-\d\d-\d\d\b")
# Quick tests that let most texts skip the slow searches.
_MAY_BE_MARKUP_OR_URL = lazy_pattern(r"[<=@\"']|eyJ")
_MAY_BE_A_KEY = lazy_pattern(r"[A-Za-z0-9]{16}|PRIVATE KEY|xox.-")
# A session, a signature or an auth method may be the very data that the caller asked for.
_AMBIGUOUS_WORDS = wordset("session auth authorization signature sig sid cookie assertion")
# The form of these headers shows a credential, however short: a scheme with more than a word, or a cookie's pair.
_CREDENTIAL_HEADERS = wordset("auth authorization cookie")
_HEADER_CREDENTIAL = lazy_pattern(r"(?i:bearer) \S+$|[A-Za-z-]+ (?![A-Z]?[a-z]+$)\S{6,}$|[\w.-]+=\S")
_HEADER_IN_TEXT = lazy_pattern(r"((?:[Aa]uthorization: ?|^(?=Bearer \S{16}))(?:Bearer|Basic|Token) )[^\s\"']+")
_OTHER_SECRET_NAMES = lazy_pattern(r"(pass(word|wd)?|pwd?)(hash|salt|digest)|^salt$|(recovery|backup)_?codes?$", re.I)
# `{"name": "API_KEY", "value": ...}` names its secret in one field, and holds it in another.
_LABEL_KEYS = ("name", "key", "id", "option_name", "setting", "variable", "header")
_VALUE_WORDS = wordset("value val data default hash salt digest")


def mask_secrets(value: Any, max_items: int | None = None) -> Any:
    """Return a copy of a decoded response with its credentials masked. They are found by field name, or by their form.

    With `max_items`, the later items of each list become null, because the caller is about to cut them off.
    """
    try:
        return _mask_value(value, "", is_secret=False, max_items=max_items)
    except RecursionError:
        return "The response is nested too deeply to be shown."


def labels_of(name: str) -> tuple[str, ...]:
    """The fields beside this one that may name it as a secret. Without them, it would not be masked."""
    return () if _VALUE_WORDS.isdisjoint(split_words(name)[-1:]) else _LABEL_KEYS


def _mask_value(value: Any, name: str, *, is_secret: bool, max_items: int | None) -> Any:
    """Mask the value of the field `name`. `is_secret` says whether that is the name of a credential."""
    if isinstance(value, dict):
        secret_name = _find_secret_label(value) or (name if is_secret else "")
        masked = {}
        for key, child in value.items():
            if secret_name and labels_of(key):
                masked[key] = _mask_value(child, secret_name, is_secret=True, max_items=max_items)
            else:
                masked[key] = _mask_value(child, key, is_secret=_names_secret(key), max_items=max_items)
        return masked
    if isinstance(value, list):
        items = [_mask_value(item, name, is_secret=is_secret, max_items=max_items) for item in value[:max_items]]
        return items + [None] * (len(value) - len(items))
    if isinstance(value, str) and value:
        return MASKED if is_secret and not _is_harmless(name, value) else _mask_text(value)
    is_pin = is_secret and type(value) is int and value >= _SMALLEST_PIN and is_password_name(name)
    return MASKED if is_pin else value


def _mask_text(text: str) -> str:
    """Mask the credentials inside a text: in embedded JSON, settings, markup and URLs, and hashes and keys."""
    if len(text) < MIN_SECRET_LENGTH:
        return text
    if text[0] in "{[" and not isinstance(embedded := parse_json(text), Opaque):
        masked = mask_secrets(embedded)
        return text if masked == embedded else json.dumps(masked, ensure_ascii=False)
    if "uthorization:" in text or text.startswith("Bearer "):
        text = _HEADER_IN_TEXT.sub(rf"\1{MASKED}", text)
    if "=" in text or ":" in text:
        text = _SETTING.sub(_mask_setting, text)
    if _MAY_BE_MARKUP_OR_URL.search(text) and (masked_markup := Masker().mask_body("text/html", text)) != text:
        text = MASK.sub(MASKED, masked_markup)
    text = _PASSWORD_HASH.sub(MASKED, text)
    return mask_known_key_formats(text, MASKED) if _MAY_BE_A_KEY.search(text) else text


def _mask_setting(match: re.Match[str]) -> str:
    name, separator, value = match.groups()
    may_be_prose = separator != "=" and value.isalpha()  # "the pass: north"
    if may_be_prose or not _names_secret(name) or _is_harmless(name, value) or MASK.fullmatch(value):
        return match[0]
    return f"{name}{separator}{MASKED}"


def _find_secret_label(record: dict[str, Any]) -> str:
    for key in _LABEL_KEYS:
        label = record.get(key)
        if isinstance(label, str) and _names_secret(label):
            return label
    return ""


def _names_secret(name: str) -> bool:
    return len(name) <= _MAX_NAME_LENGTH and _is_secret_name(name)


@name_cache
def _is_secret_name(name: str) -> bool:
    return is_secret_name(name) or _OTHER_SECRET_NAMES.search(name) is not None


def _is_harmless(name: str, value: str) -> bool:
    """Whether the value is no credential, although its field has the name of one."""
    if _DATE.match(value):  # as in `password_changed_on`
        return True
    last_word = split_words(name)[-1]
    if last_word in _CREDENTIAL_HEADERS and _HEADER_CREDENTIAL.match(value):
        return False
    is_ambiguous = last_word in _AMBIGUOUS_WORDS or not _names_secret(last_word)
    if not is_ambiguous or is_password_name(name) or "key" in name.lower():
        return False
    return not contains_token(value) and not _MAY_BE_A_KEY.search(value)
