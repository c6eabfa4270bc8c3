"""Sends the token request of a JSON login or of OAuth2 through the gate, so that it is recorded."""

from dataclasses import dataclass

import aiohttp

from crawler.browser.base import Cookie
from crawler.gate.exchange import GateExchange, GateResponse, OperationNames
from crawler.gate.gate import Gate
from crawler.gate.policy import Decision
from crawler.gate.triggers import Trigger
from crawler.login.attempt import cannot_open_error, http_response
from har_to_tools.auth.grants import build_grant_request, read_grant
from har_to_tools.config.site import Login


@dataclass(frozen=True)
class Grant:
    """What the site issued. The token is empty if it only set cookies."""

    token: str
    cookies: list[Cookie]


async def request_grant(login: Login, gate: Gate) -> Grant:
    """Sign in without a form. Raises `SignInError` or `SiteUnreachableError`."""
    request = build_grant_request(login)
    configured_headers = gate.upstream.with_credentials(request.origin, {})
    configured_headers.pop("authorization", None)  # a token that has expired
    request.headers = configured_headers | request.headers
    decision = Decision("sign-in", "it is the configured sign-in")
    exchange = GateExchange(
        request, gate.state.request_key(request), decision, Trigger(), None, "", OperationNames("the sign-in")
    )
    try:
        await gate.upstream.throttle(request)
        async with await gate.upstream.send(request) as response:
            exchange.response = GateResponse(response.status, list(response.headers.items()), await response.read())
    except (aiohttp.ClientError, OSError) as error:
        exchange.fail(error)
        raise cannot_open_error(exchange) from None
    exchange.size = len(exchange.response.body)
    gate.report(exchange)
    return Grant(read_grant(http_response(exchange), login), _browser_cookies(response))


def _browser_cookies(response: aiohttp.ClientResponse) -> list[Cookie]:
    """Return the cookies that a browser would keep. The jar drops those that are deleted or for another domain."""
    jar = aiohttp.CookieJar(unsafe=True)
    jar.update_cookies_from_headers(response.headers.getall("Set-Cookie", ()), response.url.origin())
    cookies: list[Cookie] = []
    for cookie in jar:
        covers_subdomains = bool(response.cookies[cookie.key]["domain"])
        cookies.append(
            {
                "name": cookie.key,
                "value": cookie.coded_value,
                "domain": f".{cookie['domain']}" if covers_subdomains else cookie["domain"],
                "path": cookie["path"],
                "secure": bool(cookie["secure"]),
            }
        )
    return cookies
