"""Signing in without a form: a JSON login, or OAuth2 client credentials."""

from dataclasses import dataclass
from http.cookies import SimpleCookie

import aiohttp

from crawler.browser.base import Cookie
from crawler.errors import CrawlError, CredentialsRejectedError, SignInError
from crawler.gate.exchange import Exchange, Names, Reply
from crawler.gate.gate import Gate
from crawler.gate.policy import Decision
from crawler.gate.triggers import Trigger
from har_to_tools.net import explain, find_token, grant_request
from har_to_tools.sites import Login


@dataclass(frozen=True)
class Grant:
    token: str
    cookies: list[Cookie]


async def request_grant(login: Login, gate: Gate) -> Grant:
    request = grant_request(login)
    request.headers = gate.upstream.with_credentials(request.origin, {}) | request.headers
    if login.method == "api":
        request.headers.pop("authorization", None)  # the token that has just expired
    decision = Decision("sign-in", "it is the configured sign-in")
    exchange = Exchange(request, gate.history.signature(request), decision, Trigger(), None, "", Names("the sign-in"))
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
    grant = Grant(find_token(reply.value, login.token_field), _cookies(reply, request.host))
    if reply.status >= 400 or not (grant.token or (grant.cookies and not login.token_field)):
        raise SignInError(
            f"{request.path} answered with status {reply.status} and no token or cookie. "
            "Check `login.url`, and name the token's field in `login.token_field`."
        )
    return grant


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
