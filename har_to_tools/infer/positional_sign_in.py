"""Describe a sign-in whose arguments are a list, and a credential that the app joins from several values."""

import base64
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from har_to_tools.infer.endpoint import ResponseField
from har_to_tools.infer.schemas.shape import json_pointer
from har_to_tools.privacy.known_secrets import looks_like_key
from har_to_tools.words.sensitive import MASK, is_password_name

_MAX_ITEMS = 8
_MAX_DEPTH = 4
_MAX_OPTION = 99  # a greater number may be an id
_LANGUAGE = re.compile(r"[a-z]{2}(?:[_-][A-Z]{2})?")


class PositionalSignIn(NamedTuple):
    """Where the credentials go, and the other arguments."""

    username: str  # JSON Pointers
    password: str
    arguments: list[Any]


def scalars(value: Any, keys: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any]]:
    """Yield the scalars in objects and short lists, each with its keys and indexes."""
    if not isinstance(value, dict | list):
        yield keys, value
    elif len(keys) < _MAX_DEPTH and (isinstance(value, dict) or len(value) <= _MAX_ITEMS):
        for key, child in value.items() if isinstance(value, dict) else enumerate(value):
            yield from scalars(child, (*keys, str(key)))


def read_positional(arguments: list[Any], *, is_named_login: bool) -> PositionalSignIn | None:
    """Find the user and the password. None if they are not clear, or if another argument may be the site's data.

    A password with no field name is the last text, but only in a call that is named as a login.
    """
    texts = [(str(index),) for index, value in enumerate(arguments) if isinstance(value, str) and value]
    texts = [keys for keys in texts if int(keys[0]) < 2 or not _LANGUAGE.fullmatch(arguments[int(keys[0])])]
    named = (keys for keys, value in scalars(arguments) if isinstance(value, str) and is_password_name(keys[-1]))
    password = next(named, ()) or (texts.pop() if is_named_login and texts else ())
    if not password or len(texts) > 1:
        return None
    username = texts[0] if texts else ()
    others: list[Any] = []
    for index, value in enumerate(arguments):
        if (str(index),) in (username, password):
            value = ""
        elif isinstance(value, dict):
            value = {}
        elif value and (isinstance(value, list) or (not isinstance(value, str) and abs(value) > _MAX_OPTION)):
            return None
        others.append(value)
    return PositionalSignIn(json_pointer(username), json_pointer(password), others)


def joined_template(credential: str, issued: Mapping[str, ResponseField]) -> tuple[str, bool] | None:
    """Return the template of a credential such as `user:id:key`, and whether it is in Base64.

    Each part must be a value of the sign-in's response, but the first may be the user.
    """
    is_base64 = ":" not in credential
    try:
        parts = (base64.b64decode(credential, validate=True).decode() if is_base64 else credential).split(":")
    except ValueError:
        return None
    placeholders = []
    has_key = False
    for index, part in enumerate(parts):
        field = issued.get(part) if part else None
        if field and field.location == "body":
            placeholders.append(f"{{{field.key}}}")
            has_key |= looks_like_key(part) or MASK.fullmatch(part) is not None
        elif index == 0:
            placeholders.append("{username}")
        else:
            return None
    return (":".join(placeholders), is_base64) if has_key and len(parts) > 1 else None
