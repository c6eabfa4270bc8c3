"""Specs, and sites that hide them."""

from aiohttp import web

from har_to_tools import Findings, Site, discover_async
from tests.support.servers import Seen, page

PASSWORD = "Larch-pw-5512"
LOGIN = {"username": "ann", "password": PASSWORD}


def response(schema, **more):
    return {"description": "ok", "content": {"application/json": {"schema": schema, **more}}}


def spec(*paths, **top):
    """Each path is `GET /a`, or a pair of that and the operation."""
    items = {}
    for one in paths:
        target, operation = (one, {}) if isinstance(one, str) else one
        method, path = target.split()
        items.setdefault(path, {})[method.lower()] = {"responses": {"200": {"description": "ok"}}} | operation
    return {"openapi": "3.1.0", "info": {"title": "Shop", "version": "1"}, "paths": items} | top


def ref(name):
    return {"$ref": f"#/components/schemas/{name}"}


def record(*required, **properties):
    typed = {name: {"type": one} if isinstance(one, str) else one for name, one in properties.items()}
    return {"type": "object", "properties": typed} | ({"required": list(required)} if required else {})


class Server:
    """Answers by path, with a value, a page, a script or a function of the request. All else gets `otherwise`."""

    def __init__(self, routes, otherwise=None):
        self.routes, self.otherwise, self.seen = routes, otherwise, []
        self.app = web.Application()
        self.app.router.add_route("*", "/{path:.*}", self._handle)

    async def _handle(self, request):
        self.seen.append(seen := Seen(request.method, request.raw_path, request.headers, await request.read()))
        found = self.routes.get(request.path, self.otherwise)
        found = found(seen) if callable(found) else found
        if found is None or isinstance(found, int):
            return web.json_response({"error": "no"}, status=found or 404)
        if isinstance(found, str):
            is_script = request.path.endswith(".js") and request.path in self.routes
            return web.Response(text=found, content_type="text/javascript") if is_script else page(found)
        return found if isinstance(found, web.StreamResponse) else web.json_response(found)

    @property
    def posts(self):
        return [seen.path for seen in self.seen if seen.method != "GET"]


async def search(url, settings=None, **options):
    findings = options.setdefault("findings", Findings())
    catalog = await discover_async(url, site=Site(**{"url": url, "rate": 1000} | (settings or {})), **options)
    return catalog, findings
