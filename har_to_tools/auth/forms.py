"""Finds a login form in a page, and submits a `LoginForm` as HTML form data or as JSON."""

import json
from collections.abc import Sequence
from copy import deepcopy
from typing import Any
from urllib.parse import urlencode, urljoin

from selectolax.lexbor import LexborHTMLParser, LexborNode

from har_to_tools.auth.csrf import csrf_cookies, csrf_token_in_page
from har_to_tools.auth.failures import check_available
from har_to_tools.auth.totp import OneTimeCodes
from har_to_tools.catalog.model import LoginForm
from har_to_tools.config.site import Login
from har_to_tools.errors import SignInError
from har_to_tools.har.bodies import FORM, JSON
from har_to_tools.har.request import Request
from har_to_tools.http.client import HttpClient, HttpResponse
from har_to_tools.words.sign_in import is_login_form_name
from har_to_tools.words.verbs import verb_words, write_verb

_SUBMIT_BUTTON = "input[type=submit i], button:not([type=button i])"
_TEXT_INPUT = "input:not([type]), input[type=text i], input[type=email i]"
# The framework is not known, so the token is sent under each of the usual names.
_CSRF_HEADERS = ("x-csrf-token", "x-csrftoken", "x-xsrf-token")
_WEB_SCHEMES = ("http://", "https://")


def find_login_form(page: HttpResponse) -> LoginForm | None:
    """Return the first login form of the page that is sent to a web URL."""
    for form in _login_form_nodes(page):
        username, password = _credential_field_names(form)
        action = _action_url(form, page)
        if action.startswith(_WEB_SCHEMES):
            return LoginForm(without_parameters(action), username, password, page=page.request.url)
    return None


def without_parameters(url: str) -> str:
    """Remove the query and `;` parameters. They may hold a session id or a code, and the catalog gets published."""
    return url.partition("?")[0].partition(";")[0]


async def submit_login_form(http: HttpClient, form: LoginForm, login: Login, codes: OneTimeCodes) -> HttpResponse:
    """Send the password once, and only to a trusted origin. The form's page is loaded first, for its hidden fields."""
    url = form.url
    fields = deepcopy(form.constants)
    headers = {"authorization": ""}  # leaves out a token that has expired
    is_html_form = bool(form.page) and not form.is_json
    if form.page:
        page = await http.get(form.page, "text/html")
        check_available(page)
        if is_html_form and (nodes := _login_form_nodes(page)):
            url = _action_url(nodes[0], page)
            fields |= _prefilled_fields(nodes[0], codes)
        cookie_tokens = csrf_cookies(http.cookies_for(url)).values()
        if token := csrf_token_in_page(page.text) or next(iter(cookie_tokens), ""):
            headers |= dict.fromkeys(_CSRF_HEADERS, token)
    if form.is_json:
        insert_credentials(fields, login, form.username.split("."), form.password.split("."))
        body = json.dumps(fields)
    else:
        insert_credentials(fields, login, [form.username], [form.password])
        body = urlencode(fields)

    origin = Request("POST", url).origin if url.startswith(_WEB_SCHEMES) else url
    check_trusted(http, origin)
    headers |= {
        "content-type": JSON if form.is_json else FORM,
        "origin": origin,
        "referer": form.page or f"{origin}/",
        "accept": "text/html" if is_html_form else JSON,
    }
    return await http.send(Request("POST", url, headers, body.encode()))


def check_trusted(http: HttpClient, origin: str) -> None:
    """Raise unless the password may be sent to this origin."""
    if origin not in http.trusted_origins:
        raise SignInError(f"The site signs in at {origin}. If you trust it, list it under `login.origins`.")


def insert_credentials(
    body: dict[str, Any], login: Login, username_keys: Sequence[str], password_keys: Sequence[str]
) -> None:
    """Put the user and the password into a body, each at its path of keys. An empty path or name is skipped."""
    for keys, value in ((username_keys, login.username), (password_keys, login.password.get_secret_value())):
        parent = body
        for key in keys[:-1]:
            parent = parent.setdefault(key, {})
        if keys and keys[-1]:
            parent[keys[-1]] = value


def _login_form_nodes(page: HttpResponse) -> list[LexborNode]:
    if "html" not in page.media:
        return []
    forms = LexborHTMLParser(page.text).css("form[method=post i]")
    return [form for form in forms if _is_login_form(form, page.request.path)]


def _is_login_form(form: LexborNode, page_path: str) -> bool:
    """Whether the form signs in. One that creates or changes an account has a password field too, but is a write."""
    passwords = form.css("input[type=password i][name]")
    if len(passwords) != 1 or not _attribute(passwords[0], "name"):
        return False
    if _attribute(passwords[0], "autocomplete") == "new-password":
        return False
    action = (form.attrs.get("action") or page_path).partition("?")[0]
    label = _submit_label(form)
    words = tuple(word for word in verb_words(f"{action} {label}") if word not in ("submit", "send"))
    if write_verb(words):
        return False
    is_short = len(form.css(_TEXT_INPUT)) <= 1
    return is_login_form_name(action) or is_login_form_name(label) or (is_short and is_login_form_name(page_path))


def _submit_button(form: LexborNode) -> LexborNode | None:
    return next(iter(form.css(_SUBMIT_BUTTON)), None)


def _submit_label(form: LexborNode) -> str:
    button = _submit_button(form)
    if button is None:
        return ""
    return _attribute(button, "value") if button.tag == "input" else button.text()


def _action_url(form: LexborNode, page: HttpResponse) -> str:
    return urljoin(page.request.url, _attribute(form, "action")).partition("#")[0]


def _credential_field_names(form: LexborNode) -> tuple[str, str]:
    """Return the names of the user and password fields. The user field is the last text field before the password."""
    username = ""
    for node in form.css("input"):
        name, input_type = _attribute(node, "name"), _attribute(node, "type").lower() or "text"
        if name and input_type == "password":
            return username, name
        if name and input_type in ("text", "email"):
            username = name
    return username, ""


def _prefilled_fields(form: LexborNode, codes: OneTimeCodes) -> dict[str, Any]:
    """Return the hidden and checked inputs, the submit button, and a one-time code if the form asks for it."""
    fields = {}
    for node in form.css("input[name]"):
        name = _attribute(node, "name")
        if codes.can_fill(name):
            fields[name] = codes.generate()
        elif _attribute(node, "type").lower() == "hidden" or "checked" in node.attrs:
            fields[name] = _attribute(node, "value")
    button = _submit_button(form)
    if button is not None and (name := _attribute(button, "name")):
        fields[name] = _attribute(button, "value")
    return fields


def _attribute(node: LexborNode, name: str) -> str:
    return node.attrs.get(name) or ""
