"""Signing in without a form: a JSON login, or OAuth2 client credentials."""

from dataclasses import dataclass
from http.cookies import Morsel

import aiohttp

from crawler.browser.base import Cookie
from crawler.errors import SignInError
from crawler.gate.exchange import Exchange, GateResponse, Names
from crawler.gate.gate import Gate
from crawler.gate.policy import Decision
from crawler.gate.triggers import Trigger
from crawler.login.attempt import answer_of
from crawler.login.failures import error_for
from har_to_tools.auth.failures import failure_in
from har_to_tools.auth.grants import find_token, grant_request, missing_grant
from har_to_tools.config.site import Login
from har_to_tools.http.connections import explain


@dataclass(frozen=True)
class Grant:
    token: str
    cookies: list[Cookie]


async def request_grant(login: Login, gate: Gate) -> Grant:
    request = grant_request(login)
    configured = gate.upstream.with_credentials(request.origin, {})
    configured.pop("authorization", None)  # the token that has just expired
    request.headers = configured | request.headers
    decision = Decision("sign-in", "it is the configured sign-in")
    exchange = Exchange(request, gate.history.signature(request), decision, Trigger(), None, "", Names("the sign-in"))
    try:
        await gate.upstream.wait_for_turn(request)
        async with await gate.upstream.send(request) as real:
            exchange.response = GateResponse(real.status, list(real.headers.items()), await real.read())
    except (aiohttp.ClientError, OSError) as error:
        raise SignInError(f"Cannot open {request.origin}: {explain(error)}.") from None
    exchange.size = len(exchange.response.body)
    gate.report(exchange)
    answer = answer_of(exchange)
    if failure := failure_in(answer) or missing_grant(answer, login):
        raise error_for(failure, "credentials")
    return Grant(find_token(answer.value, login.token_field), _cookies(real))


def _cookies(response: aiohttp.ClientResponse) -> list[Cookie]:
    """The jar drops those that are deleted, or are for another domain."""
    jar = aiohttp.CookieJar(unsafe=True)
    jar.update_cookies_from_headers(response.headers.getall("Set-Cookie", ()), response.url.origin())

    def domain(cookie: Morsel[str]) -> str:
        return f".{cookie['domain']}" if response.cookies[cookie.key]["domain"] else str(cookie["domain"])

    return [
        {
            "name": cookie.key,
            "value": cookie.coded_value,
            "domain": domain(cookie),
            "path": cookie["path"],
            "secure": bool(cookie["secure"]),
        }
        for cookie in jar
    ]
