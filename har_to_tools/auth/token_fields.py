"""Finds a token among the fields of a response or of web storage."""

from typing import Any

from har_to_tools.words.splitting import split_words

# The usual names of a token field, split into words. The most likely comes first.
_TOKEN_NAMES = (("access", "token"), ("token",), ("jwt",), ("id", "token"), ("auth", "token"), ("access",))


def find_token(body: Any, field: str = "") -> str:
    """Return the token at the dotted path `field`. Without `field`, look for the usual names at any depth."""
    if field:
        for key in field.split("."):
            body = body.get(key) if isinstance(body, dict) else None
        return body if isinstance(body, str) else ""
    if not isinstance(body, dict):
        return ""
    by_words = {split_words(key): value for key, value in body.items() if isinstance(value, str)}
    for name in _TOKEN_NAMES:
        if token := by_words.get(name):
            return token
    for child in body.values():
        if token := find_token(child):
            return token
    return ""


def find_field(body: Any, ending: tuple[str, ...]) -> str:
    """Return the first text, at any depth, whose field's name ends with these words."""
    if not isinstance(body, dict):
        return ""
    for key, value in body.items():
        if value and isinstance(value, str) and split_words(key)[-len(ending) :] == ending:
            return value
    return next(filter(None, (find_field(child, ending) for child in body.values())), "")
