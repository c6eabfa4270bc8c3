"""The demo shop's API. Its writes really change its data, and it logs each one that it receives."""

import json
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from aiohttp import web
from aiohttp.typedefs import Handler

from crawler.demo.data import ORDER_STATES, Record, generate_records

USERNAME = "demo"
PASSWORD = "birch-demo-2468"
_STATIC = Path(__file__).with_name("static")
_PAGE_SIZE = 10
_KIND = "{kind:products|customers|orders}"


class Shop:
    """The backoffice: its data, its log of requests, and its web app."""

    def __init__(self) -> None:
        self.data = generate_records()
        self.requests = 0
        self.writes: list[str] = []
        self.tokens: set[str] = set()

    def snapshot(self) -> str:
        """Return all the data as text, to compare before and after a crawl."""
        return json.dumps(self.data)

    def app(self) -> web.Application:
        app = web.Application(middlewares=[self._log_and_authenticate])
        app.add_routes(
            [
                web.post("/api/login", self._login),
                web.get("/api/me", self._me),
                web.get("/api/stats", self._stats),
                web.post("/api/orders/search", self._search),
                web.post("/api/orders/forecast", self._forecast),
                web.get("/api/customers/{key}/orders", self._customer_orders),
                web.get("/api/settings", self._settings),
                web.get(f"/api/{_KIND}", self._list),
                web.get(f"/api/{_KIND}/{{key}}", self._get),
                web.post("/api/logout", self._logout),
                web.put("/api/settings", self._save_settings),
                web.post(f"/api/{_KIND}", self._create),
                web.patch(f"/api/{_KIND}/{{key}}", self._update),
                web.delete(f"/api/{_KIND}/{{key}}", self._delete),
                web.post("/api/{kind:orders}/{key}/{step:ship|cancel}", self._change_order_state),
                web.get("/api/{kind:products}/{key}/duplicate", self._duplicate),  # a GET that writes
                web.static("/static", _STATIC),
                web.get("/{route:(?!api/).*}", self._index_page),
            ]
        )
        return app

    @web.middleware
    async def _log_and_authenticate(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        self.requests += 1
        write_handlers = (
            self._logout,
            self._save_settings,
            self._create,
            self._update,
            self._delete,
            self._change_order_state,
            self._duplicate,
        )
        if request.match_info.handler in write_handlers:
            self.writes.append(f"{request.method} {request.path}")
        is_public = not request.path.startswith("/api/") or request.path == "/api/login"
        if not is_public and request.headers.get("Authorization", "").removeprefix("Bearer ") not in self.tokens:
            return _error(401, "AUTH_REQUIRED")
        return await handler(request)

    def _find(self, request: web.Request) -> Record:
        key = request.match_info["key"]
        for record in self.data[request.match_info["kind"]]:
            if key == str(record.get("slug", record["id"])):
                return record
        raise web.HTTPNotFound(text=json.dumps({"error": {"code": "NOT_FOUND"}}), content_type="application/json")

    async def _index_page(self, request: web.Request) -> web.FileResponse:
        return web.FileResponse(_STATIC / "index.html")

    async def _login(self, request: web.Request) -> web.Response:
        body = await request.json()
        if (body.get("username"), body.get("password")) != (USERNAME, PASSWORD):
            return _error(401, "WRONG_PASSWORD")
        token = secrets.token_urlsafe(24)
        self.tokens.add(token)
        return web.json_response({"accessToken": token})

    async def _logout(self, request: web.Request) -> web.Response:
        self.tokens.discard(request.headers["Authorization"].removeprefix("Bearer "))
        return web.json_response({})

    async def _me(self, request: web.Request) -> web.Response:
        return web.json_response({"username": USERNAME, "role": "manager"})

    async def _stats(self, request: web.Request) -> web.Response:
        orders = self.data["orders"]
        low_stock_at = self.data["settings"][0]["lowStockAt"]
        return web.json_response(
            {
                "revenue": sum(order["total"] for order in orders if order["state"] != "cancelled"),
                "ordersByState": {state: sum(order["state"] == state for order in orders) for state in ORDER_STATES},
                "lowStock": sum(product["stock"] <= low_stock_at for product in self.data["products"]),
            }
        )

    async def _forecast(self, request: web.Request) -> web.Response:
        """A POST that only reads, although its name does not show that."""
        days = (await request.json())["days"]
        return web.json_response({"orders": len(self.data["orders"]) * days // 30})

    async def _search(self, request: web.Request) -> web.Response:
        body = await request.json()
        matches = [order for order in reversed(self.data["orders"]) if body.get("state") in (None, "", order["state"])]
        start = (body.get("page", 1) - 1) * _PAGE_SIZE
        return web.json_response({"items": matches[start : start + _PAGE_SIZE], "total": len(matches)})

    async def _list(self, request: web.Request) -> web.Response:
        query = request.query.get("q", "").lower()
        matches = [
            record for record in self.data[request.match_info["kind"]] if query in record.get("name", "").lower()
        ]
        return web.json_response({"items": matches, "total": len(matches)})

    async def _customer_orders(self, request: web.Request) -> web.Response:
        matches = [order for order in self.data["orders"] if str(order["customerId"]) == request.match_info["key"]]
        return web.json_response({"items": matches, "total": len(matches)})

    async def _get(self, request: web.Request) -> web.Response:
        return web.json_response(self._find(request))

    async def _settings(self, request: web.Request) -> web.Response:
        return web.json_response(self.data["settings"][0])

    async def _save_settings(self, request: web.Request) -> web.Response:
        self.data["settings"][0] |= await request.json()
        return await self._settings(request)

    def _add(self, kind: str, fields: Record) -> web.Response:
        record_id = max((record["id"] for record in self.data[kind]), default=0) + 1
        record = fields | {"id": record_id}
        if kind == "products":
            record["slug"] = f"item-{record_id}"
        self.data[kind].append(record)
        return web.json_response(record, status=201)

    async def _create(self, request: web.Request) -> web.Response:
        return self._add(request.match_info["kind"], await request.json())

    async def _duplicate(self, request: web.Request) -> web.Response:
        return self._add("products", self._find(request))

    async def _update(self, request: web.Request) -> web.Response:
        self._find(request).update(await request.json())
        return await self._get(request)

    async def _change_order_state(self, request: web.Request) -> web.Response:
        self._find(request)["state"] = "shipped" if request.match_info["step"] == "ship" else "cancelled"
        return await self._get(request)

    async def _delete(self, request: web.Request) -> web.Response:
        self.data[request.match_info["kind"]].remove(self._find(request))
        return web.Response(status=204)


def _error(status: int, code: str) -> web.Response:
    return web.json_response({"error": {"code": code}}, status=status)


@asynccontextmanager
async def serve_app(app: web.Application) -> AsyncIterator[str]:
    """Serve the app on a free loopback port, and yield its URL."""
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.5)
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        _, port = runner.addresses[0]
        yield f"http://127.0.0.1:{port}/"
    finally:
        await runner.cleanup()
