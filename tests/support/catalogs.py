"""Catalogs made without a recording, and the demo shop's made from one."""

import aiohttp

from crawler.demo.server import PASSWORD, USERNAME
from har_to_tools import Catalog, Operation
from har_to_tools.catalog.model import Evidence, Response
from tests.support.hars import ORIGIN, convert_entries, entry

TEXT, NUMBER = {"type": "string"}, {"type": "integer"}
SHOP_LOGIN = {"username": USERNAME, "password": PASSWORD}


def record(required=(), /, **properties):
    return {"type": "object", "properties": properties} | ({"required": list(required)} if required else {})


def ref(name):
    return {"$ref": f"#/$defs/{name}"}


def operation(name, target="GET /things", *, body=None, response=None, **fields):
    method, path = target.split()
    defaults = {
        "origin": ORIGIN,
        "summary": name.replace("_", " ").capitalize(),
        "tag": path.split("/")[1],
        "effect": "read" if method == "GET" else "write",
        "evidence": Evidence(observed=1),
        "responses": [Response(200, 1, {"application/json": response})] if response else [],
    }
    return Operation(name, method, path=path, body={"application/json": body} if body else {}, **defaults | fields)


def catalog(*operations, **fields):
    return Catalog(1, "shop.example", list(operations), **fields)


async def shop_catalog(url, folder):
    """Converts a short walk through the running demo shop, with two writes that are not sent."""
    entries, headers = [], {}
    async with aiohttp.ClientSession() as session:

        async def visit(target, body=None):
            method, path = target.split()
            async with session.request(method, url + path[1:], json=body, headers=headers) as response:
                value = await response.json()
            entries.append(entry(f"{method} {response.url}", value, body=body, status=response.status, headers=headers))
            return value

        headers = {"Authorization": f"Bearer {(await visit('POST /api/login', SHOP_LOGIN))['accessToken']}"}
        for path in "me stats settings products products/oak-desk products/arc-lamp products/none customers".split():
            await visit(f"GET /api/{path}")
        for path in ("customers/101", "customers/102/orders", "orders/5028", "orders/5027"):
            await visit(f"GET /api/{path}")
        await visit("POST /api/orders/search", {"page": 1, "state": "paid"})
        await visit("POST /api/orders/search", {"page": 1})
    entries.append(entry(f"POST {url}api/customers", body={"name": "x"}, headers=headers, _held=True))
    entries.append(entry(f"DELETE {url}api/orders/5028", headers=headers, _held=True))
    return convert_entries(folder, entries)
