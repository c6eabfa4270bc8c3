"""Signing in without a form: a JSON login, or OAuth2 client credentials."""

import json
from dataclasses import dataclass
from http.cookies import SimpleCookie
from typing import Any
from urllib.parse import quote, urlencode

import aiohttp

from crawler.browser.base import Cookie
from crawler.config.site import Login
from crawler.errors import CrawlError, CredentialsRejectedError, SignInError
from crawler.gate.exchange import Exchange, Reply
from crawler.gate.gate import Gate
from crawler.gate.policy import Decision
from crawler.gate.triggers import Trigger
from crawler.gate.upstream import basic_authorization, explain
from har_to_tools.traffic import Request, split_words

_TOKEN_NAMES = (("access", "token"), ("token",), ("jwt",), ("id", "token"), ("auth", "token"), ("access",))


@dataclass(frozen=True)
class Grant:
    token: str
    cookies: list[Cookie]


async def request_grant(login: Login, gate: Gate) -> Grant:
    request = _request(login)
    request.headers = gate.upstream.with_credentials(request.origin, {}) | request.headers
    if login.method == "api":
        request.headers.pop("authorization", None)  # the token that has just expired
    exchange = Exchange(request, "sign-in", Decision("sign-in", "it is the configured sign-in"), Trigger(), None, "")
    try:
        await gate.upstream.wait_for_turn(request)
        async with await gate.upstream.send(request) as real:
            reply = exchange.reply = Reply(real.status, list(real.headers.items()), await real.read())
    except (aiohttp.ClientError, OSError) as error:
        raise CrawlError(f"Cannot open {request.origin}: {explain(error)}.") from None
    exchange.size = len(reply.body)
    gate.report(exchange)
    if reply.status in (400, 401, 403, 422):
        raise CredentialsRejectedError(
            f"The site did not accept the credentials (status {reply.status}). It was tried once only."
        )
    grant = Grant(_token(reply.value, login.token_field), _cookies(reply, request.host))
    if reply.status >= 400 or not (grant.token or (grant.cookies and not login.token_field)):
        raise SignInError(
            f"{request.path} answered with status {reply.status} and no token or cookie. "
            "Check `login.url`, and name the token's field in `login.token_field`."
        )
    return grant


def _request(login: Login) -> Request:
    password = login.password.get_secret_value()
    if login.method == "api":
        headers = {"content-type": "application/json"}
        body = json.dumps({login.username_field: login.username, login.password_field: password})
    else:
        client = basic_authorization(quote(login.username, safe=""), quote(password, safe=""))
        headers = {"content-type": "application/x-www-form-urlencoded", "authorization": client}
        body = urlencode({"grant_type": "client_credentials"} | ({"scope": login.scope} if login.scope else {}))
    return Request("POST", login.url or "", headers | {"accept": "application/json"}, body.encode())


def _token(reply: Any, field: str) -> str:
    if field:
        for key in field.split("."):
            reply = reply.get(key) if isinstance(reply, dict) else None
        return reply if isinstance(reply, str) else ""
    if not isinstance(reply, dict):
        return ""
    by_words = {split_words(key): value for key, value in reply.items() if isinstance(value, str)}
    found = (*(by_words.get(name) for name in _TOKEN_NAMES), *(_token(child, "") for child in reply.values()))
    return next(filter(None, found), "")


def _cookies(reply: Reply, host: str) -> list[Cookie]:
    jar = SimpleCookie()
    for name, value in reply.headers:
        if name.lower() == "set-cookie":
            jar.load(value)
    return [
        {
            "name": name,
            "value": cookie.coded_value,
            "domain": host,
            "path": cookie["path"] or "/",
            "secure": bool(cookie["secure"]),
        }
        for name, cookie in jar.items()
    ]
