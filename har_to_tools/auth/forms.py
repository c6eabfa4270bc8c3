"""Signing in by a form or a JSON login, without a browser."""

import json
import re
from copy import deepcopy
from typing import Any
from urllib.parse import unquote, urlencode, urljoin

from selectolax.lexbor import LexborHTMLParser, LexborNode

from har_to_tools.auth.failures import check_available
from har_to_tools.auth.grants import find_token
from har_to_tools.auth.pages import csrf_token
from har_to_tools.auth.totp import OneTimeCodes
from har_to_tools.catalog.model import LoginForm
from har_to_tools.config.site import Login
from har_to_tools.errors import SignInFailedError
from har_to_tools.har.bodies import FORM, JSON
from har_to_tools.har.request import Request
from har_to_tools.http.client import Http, HttpResponse
from har_to_tools.words.sensitive import JWT, is_csrf_name, is_secret_name
from har_to_tools.words.splitting import split_words, wordset
from har_to_tools.words.verbs import verb_words, write_verb

ONE_TIME_CODES = wordset("otp totp mfa")
_SIGNS_IN = re.compile(r"log[ _-]?[io]n|sign[ _-]?[io]n|authenticat|security_check|/sessions?/?$|로그인", re.I)


def _password_forms(page: HttpResponse) -> list[LexborNode]:
    forms = LexborHTMLParser(page.text).css("form[method=post i]") if "html" in page.media else []
    return [form for form in forms if _signs_in(form, page.request.path)]


def _signs_in(form: LexborNode, page: str) -> bool:
    """A form that makes or changes an account may ask for one password too, and sending it would be a write."""
    passwords = form.css("input[type=password i][name]")
    if len(passwords) != 1 or not passwords[0].attrs.get("name"):
        return False
    if passwords[0].attrs.get("autocomplete") == "new-password":
        return False
    action = (form.attrs.get("action") or page).partition("?")[0]
    buttons = form.css("input[type=submit i], button:not([type=button i])")[:1]
    label = "".join(one.attrs.get("value") or "" if one.tag == "input" else one.text() for one in buttons)
    words = (word for word in verb_words(f"{action} {label}") if word not in ("submit", "send"))
    is_short = len(form.css("input:not([type]), input[type=text i], input[type=email i]")) <= 1
    is_named = _SIGNS_IN.search(action) or _SIGNS_IN.search(label) or (is_short and _SIGNS_IN.search(page))
    return bool(is_named) and not write_verb(tuple(words))


def form_on(page: HttpResponse) -> LoginForm | None:
    for form in _password_forms(page):
        fields = [(one.attrs.get("name") or "", (one.attrs.get("type") or "text").lower()) for one in form.css("input")]
        password = next(name for name, kind in fields if kind == "password" and name)
        before = [name for name, kind in fields[: fields.index((password, "password"))] if kind in ("text", "email")]
        action = urljoin(page.request.url, form.attrs.get("action") or "")
        if action.startswith(("http://", "https://")):
            return LoginForm(
                _lasting(action), next(filter(None, reversed(before)), ""), password, page=page.request.url
            )
    return None


def _lasting(url: str) -> str:
    """Without the session id or one-time code that it may hold: the catalog gets published."""
    return url.partition("#")[0].partition("?")[0].partition(";")[0]


async def submit(http: Http, form: LoginForm, login: Login, codes: OneTimeCodes) -> HttpResponse:
    """Send the password once, and only to an origin of the site."""
    url, fields, headers = form.url, deepcopy(form.constants), {"authorization": ""}
    if form.page:
        page = await http.get(form.page, "text/html")
        check_available(page)
        for node in _password_forms(page)[: not form.is_json]:
            url = urljoin(page.request.url, node.attrs.get("action") or "").partition("#")[0]
            fields |= _prefilled(node, codes)
        copied = (unquote(value) for name, value in http.cookies_for(url).items() if is_csrf_name(name))
        if token := csrf_token(page.text) or next(copied, ""):
            headers |= dict.fromkeys(("x-csrf-token", "x-csrftoken", "x-xsrf-token"), token)
    for name, value in ((form.username, login.username), (form.password, login.password.get_secret_value())):
        *steps, last = name.split(".") if form.is_json else [name]
        holder = fields
        for step in steps:
            holder = holder.setdefault(step, {})
        holder |= {last: value} if last else {}
    body = json.dumps(fields) if form.is_json else urlencode(fields)
    origin = Request("POST", url).origin if url.startswith(("http://", "https://")) else url
    if origin not in http.trusted:
        raise SignInFailedError(f"The site signs in at {origin}. If that is its own, list it under `login.origins`.")
    headers |= {"content-type": JSON if form.is_json else FORM, "origin": origin, "referer": form.page or f"{origin}/"}
    is_page = form.page and not form.is_json
    return await http.send(Request("POST", url, headers | {"accept": "text/html" if is_page else JSON}, body.encode()))


def _prefilled(form: LexborNode, codes: OneTimeCodes) -> dict[str, Any]:
    fields = {}
    for node in form.css("input[name]"):
        name, kind = node.attrs.get("name") or "", (node.attrs.get("type") or "").lower()
        if codes.has_secret and ONE_TIME_CODES.intersection(split_words(name)):
            fields[name] = codes.take()
        elif kind == "hidden" or "checked" in node.attrs:
            fields[name] = node.attrs.get("value") or ""
    for button in form.css("input[type=submit i], button:not([type=button i])")[:1]:
        fields |= {name: button.attrs.get("value") or ""} if (name := button.attrs.get("name") or "") else {}
    return fields


def issued_token(response: HttpResponse) -> str:
    """What goes in `Authorization` from now on, if the response hands out anything beside cookies."""
    in_headers = (
        value.removeprefix("Bearer ")
        for name, value in response.headers.items()
        if is_secret_name(name) and not is_csrf_name(name) and "cookie" not in name.lower()
    )
    bare = JWT.fullmatch(response.text.strip('"\r\n '))
    return find_token(response.value) or (bare[0] if bare else next(in_headers, ""))
