"""What an HTML page says about signing in and about forged requests."""

import re
from collections.abc import Iterable

from selectolax.lexbor import LexborHTMLParser

from har_to_tools.words.sensitive import is_csrf_name

SIGN_IN_PATH = re.compile(r"log_?-?[io]n|sign_?-?[io]n|/sso\b|/authorize\b|/sessions?/new", re.I)
_SCRIPTED_TOKEN = re.compile(r"""[cx]srf[\w-]{0,10}["']?\s{0,4}[:=]\s{0,4}["']([\w+/=.:-]{8,512})["']""", re.I)


def csrf_token(html: str, field: str = "") -> str:
    """From a hidden input, a meta tag or an inline script. One named `field` comes first."""
    found = {}
    for node in LexborHTMLParser(html).css("input[name], meta[name]"):
        name, value = node.attrs.get("name") or "", node.attrs.get("value") or node.attrs.get("content")
        if value and is_csrf_name(name) and not name.lower().endswith(("param", "header", "parameter")):
            found[name] = value
    scripted = _SCRIPTED_TOKEN.search(html)
    return found.get(field) or next(iter(found.values()), scripted[1] if scripted else "")


def csrf_header(cookies: Iterable[str], html: str) -> str:
    """Where a session's writes must carry their token, by the convention that its cookies or page show."""
    usual = {"csrftoken": "X-CSRFToken", "xsrf-token": "X-XSRF-TOKEN"}
    by_cookie = (usual[name.lower()] for name in cookies if name.lower() in usual)
    return next(by_cookie, "X-CSRF-Token" if csrf_token(html) else "")


def asks_for_password(html: str) -> bool:
    return len(LexborHTMLParser(html).css("input[type=password i]")) == 1
