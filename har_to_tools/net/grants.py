"""Asking for a token, by a JSON login or with OAuth2 client credentials, and finding it in the reply."""

import json
from typing import Any
from urllib.parse import quote, urlencode

from har_to_tools.har.request import Request
from har_to_tools.language.words import split_words
from har_to_tools.net.connections import basic_authorization
from har_to_tools.sites import Login

_TOKEN_NAMES = (("access", "token"), ("token",), ("jwt",), ("id", "token"), ("auth", "token"), ("access",))


def grant_request(login: Login) -> Request:
    password = login.password.get_secret_value()
    if login.method == "api":
        headers = {"content-type": "application/json"}
        body = json.dumps({login.username_field: login.username, login.password_field: password})
    else:
        client = basic_authorization(quote(login.username, safe=""), quote(password, safe=""))
        headers = {"content-type": "application/x-www-form-urlencoded", "authorization": client}
        body = urlencode({"grant_type": "client_credentials"} | ({"scope": login.scope} if login.scope else {}))
    return Request("POST", login.url or "", headers | {"accept": "application/json"}, body.encode())


def find_token(reply: Any, field: str = "") -> str:
    """The token under `field`, a dotted path, or else under one of its usual names."""
    if field:
        for key in field.split("."):
            reply = reply.get(key) if isinstance(reply, dict) else None
        return reply if isinstance(reply, str) else ""
    if not isinstance(reply, dict):
        return ""
    by_words = {split_words(key): value for key, value in reply.items() if isinstance(value, str)}
    found = (*(by_words.get(name) for name in _TOKEN_NAMES), *(find_token(child) for child in reply.values()))
    return next(filter(None, found), "")
