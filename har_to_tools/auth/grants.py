"""Asking for a token, by a JSON login or with OAuth2 client credentials, and finding it in the response."""

import json
from typing import Any
from urllib.parse import quote, urlencode

from har_to_tools.auth.failures import Failure
from har_to_tools.config.site import Login
from har_to_tools.har.request import Request
from har_to_tools.http.client import HttpResponse
from har_to_tools.http.connections import basic_authorization
from har_to_tools.protocols.base import message_in
from har_to_tools.words.splitting import split_words

_TOKEN_NAMES = (("access", "token"), ("token",), ("jwt",), ("id", "token"), ("auth", "token"), ("access",))


def grant_request(login: Login) -> Request:
    password = login.password.get_secret_value()
    if login.method == "api":
        headers = {"content-type": "application/json"}
        body = json.dumps({login.username_field: login.username, login.password_field: password})
    else:
        headers = {"content-type": "application/x-www-form-urlencoded"}
        options = {"scope": login.scope, "audience": login.audience, "resource": login.resource}
        fields = {"grant_type": "client_credentials"} | {name: value for name, value in options.items() if value}
        if login.secret_in == "body":
            fields |= {"client_id": login.username, "client_secret": password}
        else:
            headers["authorization"] = basic_authorization(quote(login.username, safe=""), quote(password, safe=""))
        body = urlencode(fields)
    return Request("POST", login.url or "", headers | {"accept": "application/json"}, body.encode())


def missing_grant(response: HttpResponse, login: Login) -> Failure | None:
    """A response with nothing to sign in by may be a refusal in the site's own words, or a maintenance page."""
    if find_token(response.value, login.token_field) or ("set-cookie" in response.headers and not login.token_field):
        return None
    said = f' It says "{message}".' if (message := message_in(response.value)) else ""
    advice = "Check `login.url`, and name the token's field in `login.token_field`"
    return Failure("unclear", f"{response.request.path} gave no token or cookie.{said} {advice}")


def find_token(response: Any, field: str = "") -> str:
    """The token under `field`, a dotted path, or else under one of its usual names."""
    if field:
        for key in field.split("."):
            response = response.get(key) if isinstance(response, dict) else None
        return response if isinstance(response, str) else ""
    if not isinstance(response, dict):
        return ""
    by_words = {split_words(key): value for key, value in response.items() if isinstance(value, str)}
    found = (*(by_words.get(name) for name in _TOKEN_NAMES), *(find_token(child) for child in response.values()))
    return next(filter(None, found), "")
