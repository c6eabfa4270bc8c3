"""Search a text for credentials whose values are known.

A short or ordinary value, such as `admin` or `123456`, also occurs for other reasons, and replacing it everywhere would
damage the text. How much is asked of a value depends on how sure we are that it is a credential, so there are several
rules. All of them are here.
"""

import base64
import json
from collections.abc import Iterable
from html import escape
from urllib.parse import quote, quote_plus

from har_to_tools.words.splitting import looks_random

# No shorter value is ever searched for inside a text.
MIN_SECRET_LENGTH = 8
# A value that the user gave is certainly a credential. From this length it is searched for even if it is a plain word.
MIN_CONFIGURED_WORD_LENGTH = 12
# A value that may be no credential at all needs this length: a number, a word, any cookie, or a random text.
MIN_KEY_LENGTH = 16


def looks_like_key(value: str) -> bool:
    """Whether the value is long and random enough to be taken for a credential, whatever its field is called."""
    return len(value) >= MIN_KEY_LENGTH and looks_random(value)


def is_distinctive(secret: str) -> bool:
    """Whether a credential that was found in traffic can be replaced wherever it occurs."""
    is_number_or_words = secret.isdigit() or secret.replace("_", "").replace("-", "").replace("/", "").isalpha()
    return len(secret) >= (MIN_KEY_LENGTH if is_number_or_words else MIN_SECRET_LENGTH)


def is_distinctive_when_configured(secret: str) -> bool:
    """Whether a credential from the user's settings can be replaced wherever it occurs in a recording."""
    return is_distinctive(secret) or len(secret) >= MIN_CONFIGURED_WORD_LENGTH


def mask_echoed_secrets(text: str, secrets: Iterable[str], cookie_values: Iterable[str], mask: str) -> str:
    """Mask a client's credentials in a response that may repeat them.

    This masks more than `is_distinctive_when_configured` allows, such as a password of eight digits, because nothing is
    inferred from the response. Only short words are left, since `superadmin` is also in the site's data.
    """
    long_cookies = (value for value in cookie_values if len(value) >= MIN_KEY_LENGTH)
    for secret in sorted({*secrets, *long_cookies}, key=len, reverse=True):
        if len(secret) >= (MIN_CONFIGURED_WORD_LENGTH if secret.isalpha() else MIN_SECRET_LENGTH):
            text = replace_longest_first(text, spellings(secret), mask)
    return text


def replace_longest_first(text: str, values: Iterable[str], mask: str) -> str:
    """Replace each value with the mask. A value that contains another goes first, so that no part of it is left."""
    for value in sorted(values, key=len, reverse=True):
        text = text.replace(value, mask)
    return text


def spellings(secret: str) -> set[str]:
    """The ways in which a value is written in URLs, JSON and HTML."""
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


def base64_spelling(secret: str) -> str:
    """The value in Base64, without padding. Some login forms send a password in this way."""
    return base64.b64encode(secret.encode()).decode().rstrip("=")
