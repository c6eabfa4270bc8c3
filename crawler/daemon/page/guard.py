"""Access control for the status page: the token, and protection against CSRF and DNS rebinding."""

import hashlib
import hmac
import re
from urllib.parse import urlencode

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from crawler.daemon.scheduler import Scheduler
from har_to_tools.config.bind_address import has_bearer_token, is_same_token

SESSION_COOKIE = "har_crawler_session"
_PUBLIC_PATHS = ("/healthz", "/sign-in", "/sign-out", "/static/")
# Browsers take `//host` and `/\host` for another host, and ignore tabs and line breaks.
_LOCAL_PATH = re.compile(r"/(?![/\\])[!-~]*")


def session_cookie_value(token: str) -> str:
    """Derive the cookie from the token. It is not the token itself, since servers on other ports also receive it."""
    return hmac.new(token.encode(), SESSION_COOKIE.encode(), hashlib.sha256).hexdigest()


def local_path(link: str) -> str:
    """Return the link if it is a path on this host, and otherwise the overview's."""
    return link if _LOCAL_PATH.fullmatch(link) else "/"


def wants_page(request: web.Request) -> bool:
    """Whether a browser is going to show the response."""
    return "text/html" in request.headers.get("Accept", "")


def access_control(scheduler: Scheduler) -> Middleware:
    """Return a middleware that refuses unauthorised requests."""

    @web.middleware
    async def check_access(request: web.Request, handler: Handler) -> web.StreamResponse:
        token = scheduler.config.token.get_secret_value()
        if not token and not _has_loopback_host(request, scheduler):
            raise web.HTTPMisdirectedRequest(text="Open this page at its loopback address, such as 127.0.0.1.")
        if request.method not in ("GET", "HEAD") and not _is_same_origin(request):
            raise web.HTTPForbidden(text="This request came from another site.")
        if request.path.startswith(_PUBLIC_PATHS) or is_authorised(request, scheduler):
            return await handler(request)
        if wants_page(request):
            link = request.raw_path if request.method == "GET" else "/"
            raise web.HTTPSeeOther(f"/sign-in?{urlencode({'next': link})}")
        raise web.HTTPUnauthorized(
            text="Send the token in the header `Authorization: Bearer TOKEN`.", headers={"WWW-Authenticate": "Bearer"}
        )

    return check_access


def is_authorised(request: web.Request, scheduler: Scheduler) -> bool:
    """Whether the request may see anything about the sites and the daemons."""
    token = scheduler.config.token.get_secret_value()
    if not token:
        return _has_loopback_host(request, scheduler)
    has_session = is_same_token(request.cookies.get(SESSION_COOKIE, ""), session_cookie_value(token))
    return has_session or has_bearer_token(request.headers.get("Authorization", ""), token)


def _has_loopback_host(request: web.Request, scheduler: Scheduler) -> bool:
    """Without a token, another site could point its host name at this machine and read everything."""
    hostname, _, _ = request.host.lower().rpartition(":")
    return hostname in scheduler.config.listen.loopback_names


def _is_same_origin(request: web.Request) -> bool:
    """Check the headers in which a browser names a request's origin.

    Other clients send neither header. They pass, because they cannot have a user's cookie.
    """
    origin = request.headers.get("Origin")
    if fetch_site := request.headers.get("Sec-Fetch-Site"):
        return fetch_site == "same-origin" and origin != "null"
    if origin is None:
        return True
    _, _, host = origin.partition("://")
    return host == request.host
