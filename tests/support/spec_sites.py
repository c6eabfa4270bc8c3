"""Builders for OpenAPI specs, and a test site that serves specs and scripts for discovery."""

from aiohttp import web

from har_to_tools import Findings, Site, discover_async
from tests.support.servers import Seen, page

PASSWORD = "Larch-pw-5512"
LOGIN = {"username": "ann", "password": PASSWORD}


def response(schema, **media_fields):
    """A JSON response, or request body, with this schema."""
    return {"description": "ok", "content": {"application/json": {"schema": schema, **media_fields}}}


def spec(*paths, **root_fields):
    """An OpenAPI spec. Each path is a target such as `GET /a`, or a pair of a target and the operation's fields."""
    items = {}
    for entry in paths:
        target, operation = (entry, {}) if isinstance(entry, str) else entry
        method, path = target.split()
        items.setdefault(path, {})[method.lower()] = {"responses": {"200": {"description": "ok"}}} | operation
    return {"openapi": "3.1.0", "info": {"title": "Shop", "version": "1"}, "paths": items} | root_fields


def ref(name):
    return {"$ref": f"#/components/schemas/{name}"}


def record(*required, **properties):
    """An object schema. Each property is given as a schema, or as the name of a type."""
    schemas = {name: {"type": value} if isinstance(value, str) else value for name, value in properties.items()}
    schema = {"type": "object", "properties": schemas}
    if required:
        schema["required"] = list(required)
    return schema


class Server:
    """A site that responds by path, and records its requests in `seen`.

    A route is a JSON value, a page or script as text, an error status, an aiohttp response, or a function from the
    request to any of those. Every other path gets `otherwise`, which is a 404 by default.
    """

    def __init__(self, routes, otherwise=None):
        self.routes, self.otherwise, self.seen = routes, otherwise, []
        self.app = web.Application()
        self.app.router.add_route("*", "/{path:.*}", self._handle)

    async def _handle(self, request):
        self.seen.append(seen := Seen(request.method, request.raw_path, request.headers, await request.read()))
        content = self.routes.get(request.path, self.otherwise)
        content = content(seen) if callable(content) else content
        if content is None or isinstance(content, int):
            return web.json_response({"error": "no"}, status=content or 404)
        if isinstance(content, str):
            is_script = request.path.endswith(".js") and request.path in self.routes
            return web.Response(text=content, content_type="text/javascript") if is_script else page(content)
        return content if isinstance(content, web.StreamResponse) else web.json_response(content)

    @property
    def posts(self):
        """The paths of all requests other than GETs."""
        return [seen.path for seen in self.seen if seen.method != "GET"]


async def search(url, settings=None, **options):
    """Run discovery on a URL with these site settings. Return the catalog and the findings."""
    findings = options.setdefault("findings", Findings())
    catalog = await discover_async(url, site=Site(**{"url": url, "rate": 1000} | (settings or {})), **options)
    return catalog, findings
