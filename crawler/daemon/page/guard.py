"""Access control for the status page: the token, and protection against CSRF and DNS rebinding."""

import hashlib
import hmac

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from crawler.daemon.scheduler import Scheduler
from har_to_tools.config.bind_address import has_bearer_token, is_same_token

SESSION_COOKIE = "har_crawler_session"
_PUBLIC_PATHS = ("/healthz", "/sign-in", "/static/")
_CONTENT_SECURITY_POLICY = (
    "default-src 'self'; img-src 'self' data:; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)


def session_cookie_value(token: str) -> str:
    """Derive the cookie from the token. It is not the token itself, since servers on other ports also receive it."""
    return hmac.new(token.encode(), SESSION_COOKIE.encode(), hashlib.sha256).hexdigest()


def access_control(scheduler: Scheduler) -> Middleware:
    """Return a middleware that refuses unauthorised requests, and adds security headers to responses."""

    @web.middleware
    async def check_access(request: web.Request, handler: Handler) -> web.StreamResponse:
        token = scheduler.config.token.get_secret_value()
        hostname, _, _ = request.host.lower().rpartition(":")
        # Without a token, another site could point its host name at this machine and read everything.
        if not token and hostname not in scheduler.config.listen.loopback_names:
            raise web.HTTPMisdirectedRequest(text="Open this page at its loopback address, such as 127.0.0.1.")
        if request.method not in ("GET", "HEAD") and not _is_same_origin(request):
            raise web.HTTPForbidden(text="This request came from another site.")
        if token and not _is_authorised(request, token):
            if request.method == "GET" and "text/html" in request.headers.get("Accept", ""):
                raise web.HTTPSeeOther("/sign-in")
            raise web.HTTPUnauthorized(
                text="Send the token in the header `Authorization: Bearer TOKEN`.",
                headers={"WWW-Authenticate": "Bearer"},
            )
        response = await handler(request)
        response.headers.setdefault("Content-Security-Policy", _CONTENT_SECURITY_POLICY)
        response.headers.update({"X-Content-Type-Options": "nosniff", "Cache-Control": "no-store"})
        return response

    return check_access


def _is_authorised(request: web.Request, token: str) -> bool:
    return (
        request.path.startswith(_PUBLIC_PATHS)
        or is_same_token(request.cookies.get(SESSION_COOKIE, ""), session_cookie_value(token))
        or has_bearer_token(request.headers.get("Authorization", ""), token)
    )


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
