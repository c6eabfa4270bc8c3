"""Finds CSRF tokens in pages and cookies, and says where requests must carry them."""

import re
from collections.abc import Iterable, Mapping
from urllib.parse import unquote

from har_to_tools.har.page_values import WHOLE_BODY, PageValues
from har_to_tools.http.client import HttpResponse
from har_to_tools.words.sensitive import is_csrf_name
from har_to_tools.words.splitting import split_words, wordset

# A tag such as `<meta name="csrf-param">` holds the name of a field or header, and not the token.
_NOT_A_TOKEN_WORDS = wordset("param header parameter name url path field")
_HEADER_NAME = re.compile(r"[A-Za-z]+(?:-[A-Za-z]+)+")
_HEADER_BY_COOKIE = {"csrftoken": "X-CSRFToken", "xsrf-token": "X-XSRF-TOKEN"}


def csrf_token_in(response: HttpResponse, preferred_field: str = "") -> str:
    """Return the CSRF token from a page's tags or scripts, or from the response to a call. Empty if there is none."""
    values = PageValues(response.request.url, response.text).by_label
    is_token_call = is_csrf_name(response.request.path) and "html" not in response.media
    tokens = []
    for label, value in values.items():
        name = label.partition("#")[0].rpartition(".")[2]
        if not _NOT_A_TOKEN_WORDS.isdisjoint(split_words(name)[-1:]):
            continue
        is_plain_name = name.lower() in ("token", "value", "data", WHOLE_BODY)
        if is_csrf_name(name) or (is_plain_name and (is_token_call or is_csrf_name(label))):
            # The nonce of a content security policy is in many pages, so any other name comes first.
            tokens.append(((name != preferred_field, name.lower().endswith("nonce")), value))
    if tokens:
        return min(tokens, key=lambda token: token[0])[1]
    headers = (value for name, value in response.headers.items() if is_csrf_name(name))
    return next((value for value in headers if value.lower() != "required"), "")


def named_csrf_headers(response: HttpResponse) -> list[str]:
    """Return the headers in which a page or a call says that the token must be sent."""
    values = PageValues(response.request.url, response.text).by_label
    return [value.lower() for label, value in values.items() if "header" in label.lower() and _is_csrf_header(value)]


def _is_csrf_header(name: str) -> bool:
    return _HEADER_NAME.fullmatch(name) is not None and (is_csrf_name(name) or name.lower().endswith("token"))


def csrf_cookies(cookies: Mapping[str, str]) -> dict[str, str]:
    """Return the cookies that hold a CSRF token, with their values decoded."""
    return {name: unquote(value) for name, value in cookies.items() if is_csrf_name(name)}


def csrf_header(cookie_names: Iterable[str], page: HttpResponse) -> str:
    """Return the header in which writes must carry the CSRF token, going by the conventions of common frameworks."""
    for name in cookie_names:
        if header := _HEADER_BY_COOKIE.get(name.lower()):
            return header
    return "X-CSRF-Token" if csrf_token_in(page) else ""
