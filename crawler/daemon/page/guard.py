"""Who may see the page, and from where its buttons may be pressed."""

import hashlib
import hmac

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from crawler.daemon.scheduler import Scheduler
from har_to_tools.config.bind_address import has_token

COOKIE = "har_crawler_session"
_OPEN = ("/healthz", "/sign-in", "/static/")
_POLICY = "default-src 'self'; img-src 'self' data:; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"


def session_value(token: str) -> str:
    """Cookies ignore ports, so other servers on this host see it: it must not be the token itself."""
    return hmac.new(token.encode(), COOKIE.encode(), hashlib.sha256).hexdigest()


def guard(scheduler: Scheduler) -> Middleware:
    @web.middleware
    async def check(request: web.Request, handler: Handler) -> web.StreamResponse:
        config = scheduler.config
        token, authorization = config.token.get_secret_value(), request.headers.get("Authorization", "")
        # Without a token, a page elsewhere could rename its own host to this address and read everything.
        if not token and request.host.lower().rpartition(":")[0] not in config.listen.loopback_names:
            raise web.HTTPMisdirectedRequest(text="This page answers only to its loopback address.")
        if request.method not in ("GET", "HEAD") and not _is_from_here(request):
            raise web.HTTPForbidden(text="This request came from another site.")
        has_session = has_token(f"Bearer {request.cookies.get(COOKIE, '')}", session_value(token))
        if token and not (request.path.startswith(_OPEN) or has_session or has_token(authorization, token)):
            if request.method == "GET" and "text/html" in request.headers.get("Accept", ""):
                raise web.HTTPSeeOther("/sign-in")
            raise web.HTTPUnauthorized(text="Send the token as a bearer.", headers={"WWW-Authenticate": "Bearer"})
        response = await handler(request)
        response.headers.setdefault("Content-Security-Policy", _POLICY)
        response.headers.update({"X-Content-Type-Options": "nosniff", "Cache-Control": "no-store"})
        return response

    return check


def _is_from_here(request: web.Request) -> bool:
    """A browser says where a request comes from. A program says nothing, and has no one's cookie."""
    origin, site = request.headers.get("Origin"), request.headers.get("Sec-Fetch-Site")
    if site:
        return site == "same-origin" and origin != "null"
    return origin is None or origin.partition("://")[2] == request.host
