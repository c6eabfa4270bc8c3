"""Finds CSRF tokens in pages and cookies, and says where requests must carry them."""

import re
from collections.abc import Iterable, Mapping
from urllib.parse import unquote

from selectolax.lexbor import LexborHTMLParser

from har_to_tools.catalog.model import Catalog, Operation, SecurityScheme
from har_to_tools.words.sensitive import is_csrf_name

_TOKEN_IN_SCRIPT = re.compile(r"""[cx]srf[\w-]{0,10}["']?\s{0,4}[:=]\s{0,4}["']([\w+/=.:-]{8,512})["']""", re.I)
# A tag such as `<meta name="csrf-param">` holds the name of a field or header, and not the token.
_NOT_A_TOKEN_SUFFIXES = ("param", "header", "parameter")
_HEADER_BY_COOKIE = {"csrftoken": "X-CSRFToken", "xsrf-token": "X-XSRF-TOKEN"}


def csrf_token_in_page(html: str, preferred_field: str = "") -> str:
    """Return the CSRF token from an input, a meta tag or an inline script, or an empty string."""
    tokens = {}
    for node in LexborHTMLParser(html).css("input[name], meta[name]"):
        name = node.attrs.get("name") or ""
        value = node.attrs.get("value") or node.attrs.get("content")
        if value and is_csrf_name(name) and not name.lower().endswith(_NOT_A_TOKEN_SUFFIXES):
            tokens[name] = value
    if tokens:
        return tokens.get(preferred_field) or next(iter(tokens.values()))
    match = _TOKEN_IN_SCRIPT.search(html)
    return match[1] if match else ""


def csrf_cookies(cookies: Mapping[str, str]) -> dict[str, str]:
    """Return the cookies that hold a CSRF token, with their values decoded."""
    return {name: unquote(value) for name, value in cookies.items() if is_csrf_name(name)}


def csrf_header(cookie_names: Iterable[str], html: str) -> str:
    """Return the header in which writes must carry the CSRF token, going by the conventions of common frameworks."""
    for name in cookie_names:
        if header := _HEADER_BY_COOKIE.get(name.lower()):
            return header
    return "X-CSRF-Token" if csrf_token_in_page(html) else ""


def csrf_schemes(operation: Operation, catalog: Catalog) -> list[SecurityScheme]:
    """Return the operation's security schemes that are CSRF tokens."""
    schemes = (catalog.security[name] for name in operation.security)
    return [scheme for scheme in schemes if scheme.kind == "csrf"]
