"""Finding the sign-in of a login page that a script draws."""

import pytest
from aiohttp import web

from har_to_tools import Login, discover_async, execute_async
from har_to_tools.config.site import Site
from tests.support.servers import page, serve

TOKEN = "Aa1Bb2Cc3Dd4Ee5Ff6"
ACCOUNT = {"username": "ann", "password": "Correct-horse-9"}


def site(html, script, field, where, call_response, attempts):
    """It refuses any request that lacks the session, and a sign-in that lacks the token, in the same way."""

    async def handle(request):
        if request.path == "/":
            return page(f"{html}<div id=app></div><script src=/app.js></script>")
        if request.path == "/app.js":
            return web.Response(text=f"{script}; fetch('/api/orders')", content_type="text/javascript")
        if request.path in call_response:
            return web.json_response(call_response[request.path])
        if request.path == "/api/login" and request.method == "POST":
            body = await request.json()
            attempts.append(body)
            sent = body.get(field) if where == "body" else request.headers.get(field)
            if sent == TOKEN and body.get("password") == ACCOUNT["password"]:
                return web.json_response({}, headers={"Set-Cookie": "sid=s1; Path=/"})
        if request.cookies.get("sid") == "s1":
            return web.json_response([], status=200 if request.path == "/api/orders" else 404)
        return web.json_response({"error": "forbidden"}, status=403)

    app = web.Application()
    app.router.add_route("*", "/{path:.*}", handle)
    return app


def posts(extra=""):
    return f"function go(username, password, t) {{ return fetch('/api/login', {{method: 'POST', body: JSON.stringify({{username, password{extra}}})}}) }}"  # fmt: skip


@pytest.mark.parametrize("html, script, field, where, calls", [
    (f'<meta name="_csrf" content="{TOKEN}"><meta name="_csrf_header" content="X-Guard-Token">', posts(), "X-Guard-Token", "header", {}),
    (f'<script type="application/json">{{"csrf": {{"token": "{TOKEN}"}}}}</script>', posts(", _csrf: t"), "_csrf", "body", {}),
    ("", f"fetch('/api/csrf'); {posts()}", "X-CSRF-Token", "header", {"/api/csrf": {"token": TOKEN}}),
    ("", f"fetch('/api/session'); {posts(', csrfToken: t')}", "csrfToken", "body", {"/api/session": {"csrfToken": TOKEN}}),
])  # fmt: skip
async def test_discovery_and_calls_send_the_token_with_the_password(html, script, field, where, calls):
    attempts = []
    async with serve(site(html, script, field, where, calls, attempts)) as url:
        catalog = await discover_async(url, site=Site(url=url, login=ACCOUNT, rate=1000))
        assert len(attempts) == 1
        result = await execute_async(catalog, "list_orders", login=Login(**ACCOUNT))
    assert (result.ok, len(attempts)) == (True, 2)
