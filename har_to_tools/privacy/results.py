"""Masking the passwords, hashes and tokens in a response before a model sees it."""

import json
import re
from typing import Any

from har_to_tools.har.bodies import Opaque, parse_json
from har_to_tools.privacy.masking import Masker
from har_to_tools.privacy.scanning import without_keys
from har_to_tools.words.sensitive import MASK, is_password_name, is_secret_name
from har_to_tools.words.splitting import split_words, wordset
from har_to_tools.words.tokens import holds_token

MASKED = "***masked***"
_PASSWORD_HASH = re.compile(
    r"\$(?:2[abxy]?|[156y7]|argon2(?:id|i|d)|scrypt|pbkdf2[\w-]*|apr1|bcrypt[\w-]*|P|H|S|wp)\$[\w$./+=,-]{20,}"
    r"|\b(?:pbkdf2|scrypt|argon2|bcrypt|SCRAM-SHA)[\w:-]*\$[\w$./+=,:-]{20,}"
    r"|\{(?:S?SHA\d*|S?MD5|CRYPT|PBKDF2\w*)\}[\w$./+=]{20,}|\*[0-9A-F]{40}\b"
)
# In a connection string or a settings file.
_SETTING = re.compile(r"(?<![\w.-])([\w.-]{2,60})(=|: ?)([^\s;&,\"'<>]+)")
_IN_MARKUP = re.compile(r"[<=@\"']|eyJ")  # or in a URL
_MAY_BE_A_KEY = re.compile(r"[A-Za-z0-9]{16}|PRIVATE KEY|xox.-")
# A session, a signature or an auth method may be what the caller is asking about.
_MAY_BE_PLAIN = wordset("session auth authorization signature sig sid cookie assertion")
_GLUED = re.compile(r"(pass(word|wd)?|pwd?)(hash|salt|digest)|^salt$|(recovery|backup)_?codes?$", re.I)
_LABELS = ("name", "key", "id", "option_name", "setting", "variable")
_VALUES = wordset("value val data default")


def without_secrets(value: Any, most_items: int | None = None) -> Any:
    """A copy. Credentials are known by their field's name, or by their form.

    With `most_items`, the later items of each list become null: the caller is about to cut them off.
    """

    def masked(value: Any, name: str, is_secret: bool) -> Any:
        if isinstance(value, dict):
            # `{"name": "API_KEY", "value": ...}` names its secret in a sibling.
            label = next((text for key in _LABELS if isinstance(text := value.get(key), str) and _is_secret(text)), "")
            holder = label or (name if is_secret else "")
            return {key: masked(child, *_named(key, holder)) for key, child in value.items()}
        if isinstance(value, list):
            shown = [masked(item, name, is_secret) for item in value[:most_items]]
            return shown + [None] * (len(value) - len(shown))
        if isinstance(value, str) and value:
            return MASKED if is_secret and not _is_plain(name, value) else in_text(value)
        return MASKED if is_secret and type(value) is int and value > 999 and is_password_name(name) else value

    def in_text(text: str) -> str:
        if len(text) < 8:
            return text
        if text[0] in "{[" and not isinstance(inner := parse_json(text), Opaque):
            return text if (changed := without_secrets(inner)) == inner else json.dumps(changed, ensure_ascii=False)
        if "=" in text or ":" in text:
            text = _SETTING.sub(_masked_setting, text)
        if _IN_MARKUP.search(text) and (changed := Masker().body("text/html", text)) != text:
            text = MASK.sub(MASKED, changed)
        text = _PASSWORD_HASH.sub(MASKED, text)
        return without_keys(text, MASKED) if _MAY_BE_A_KEY.search(text) else text

    try:
        return masked(value, "", False)
    except RecursionError:
        return "The reply is nested too deeply to be shown."


def _named(key: str, secret_holder: str) -> tuple[str, bool]:
    """The name to judge a field by, and whether it holds a credential."""
    words = split_words(key)
    if secret_holder and words and (words[-1] in _VALUES or words[-1] in ("hash", "salt", "digest")):
        return secret_holder, True
    return key, _is_secret(key)


def _is_secret(name: str) -> bool:
    return len(name) < 100 and (is_secret_name(name) or _GLUED.search(name) is not None)


def _is_plain(name: str, value: str) -> bool:
    if re.match(r"\d{4}-\d\d-\d\d\b", value):  # `password_changed_on`
        return True
    is_doubtful = split_words(name)[-1] in _MAY_BE_PLAIN or not _is_secret(split_words(name)[-1])
    return (
        is_doubtful
        and not is_password_name(name)
        and "key" not in name.lower()
        and not (holds_token(value) or _MAY_BE_A_KEY.search(value))
    )


def _masked_setting(found: re.Match[str]) -> str:
    name, separator, value = found.groups()
    is_secret = _is_secret(name) and not _is_plain(name, value) and (separator == "=" or not value.isalpha())
    return f"{name}{separator}{MASKED}" if is_secret and not MASK.fullmatch(value) else found[0]
