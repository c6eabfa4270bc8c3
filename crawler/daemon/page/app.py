"""The page's routes."""

import asyncio
import json
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from urllib.parse import quote

from aiohttp import web
from aiohttp.typedefs import Handler
from jinja2 import Environment, PackageLoader, StrictUndefined
from prometheus_client import CONTENT_TYPE_LATEST

from crawler.daemon.page.guard import COOKIE, guard, session_value
from crawler.daemon.page.metrics import metrics
from crawler.daemon.page.plot import plot
from crawler.daemon.scheduler import Scheduler
from crawler.daemon.status import Standing
from crawler.daemon.times import duration, local_time, relative
from har_to_tools.config.bind_address import Address, has_token
from har_to_tools.errors import InputError
from har_to_tools.history.diff import summarise
from har_to_tools.history.runs import Run
from har_to_tools.history.store import Store, StoreError
from har_to_tools.version import __version__

# The files that are meant to be published. No recording is among them.
_PUBLISHED = ("index.html", "api.md", "openapi.json", "openapi.yaml", "tools.json", "catalog.json")


@asynccontextmanager
async def status_page(scheduler: Scheduler) -> AsyncIterator[str]:
    """Serve it at `listen`, and give its URL."""
    address = scheduler.config.listen
    runner = web.AppRunner(_Pages(scheduler).app(), access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, *address).start()
        except OSError as error:
            raise InputError(f"Cannot listen on {address}: {error.strerror}. Choose another `listen`.") from None
        yield f"http://{Address(address.host, runner.addresses[0][1])}/"
    finally:
        await runner.cleanup()


@web.middleware
async def _store_errors(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except StoreError as error:
        raise web.HTTPServiceUnavailable(text=str(error)) from None


class _Pages:
    def __init__(self, scheduler: Scheduler) -> None:
        self._scheduler = scheduler
        self._store = Store(scheduler.config.output)
        self._templates = Environment(
            loader=PackageLoader(__package__),
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        self._templates.filters |= {
            "relative": relative,
            "local": local_time,
            "duration": duration,
            "summary": summarise,
        }
        self._templates.filters["quoted"] = lambda text: json.dumps(text, ensure_ascii=False)
        self._templates.globals |= {"plot": plot, "scheduler": scheduler, "version": __version__}

    def app(self) -> web.Application:
        app = web.Application(middlewares=[guard(self._scheduler), _store_errors])
        app.add_routes(
            [
                web.get("/", self._overview),
                web.get("/sites/{site}", self._site),
                web.post("/sites/{site}/crawl", self._crawl),
                web.get(r"/sites/{site}/runs/{run:\d{1,15}}", self._run),
                web.get(r"/sites/{site}/runs/{run:\d{1,15}}/screenshot.png", self._screenshot),
                web.get("/sites/{site}/api/{file}", self._file),
                web.get("/sign-in", self._sign_in_form),
                web.post("/sign-in", self._sign_in),
                web.get("/healthz", self._health),
                web.get("/metrics", self._metrics),
                web.static("/static", Path(__file__).with_name("static")),
            ]
        )
        return app

    def _render(self, template: str, status: int = 200, **values: object) -> web.Response:
        text = self._templates.get_template(template).render(values | {"now": time.time()})
        return web.Response(text=text, status=status, content_type="text/html")

    def _standing(self, request: web.Request) -> Standing:
        if found := self._scheduler.standings.get(request.match_info["site"]):
            return found
        raise web.HTTPNotFound(text="There is no such site.")

    async def _stored_run(self, request: web.Request) -> Run:
        number = int(request.match_info["run"])
        if run := await asyncio.to_thread(self._store.run, self._standing(request).name, number):
            return run
        raise web.HTTPNotFound(text="There is no such run.")

    async def _overview(self, request: web.Request) -> web.Response:
        return self._render("overview.html", sites=list(self._scheduler.standings.values()))

    async def _site(self, request: web.Request) -> web.Response:
        return self._render("site.html", one=self._standing(request))

    async def _run(self, request: web.Request) -> web.Response:
        return self._render("run.html", one=self._standing(request), run=await self._stored_run(request))

    async def _screenshot(self, request: web.Request) -> web.Response:
        if image := await asyncio.to_thread(self._store.screenshot, await self._stored_run(request)):
            return web.Response(body=image, content_type="image/png")
        raise web.HTTPNotFound(text="This run has no screenshot.")

    async def _file(self, request: web.Request) -> web.FileResponse:
        name = request.match_info["file"]
        if name not in _PUBLISHED:
            raise web.HTTPNotFound(text="There is no such file.")
        # The reference has a policy of its own, which lets its one script run.
        headers = {"Content-Security-Policy": "frame-ancestors 'none'"} if name == "index.html" else {}
        return web.FileResponse(self._scheduler.config.output / self._standing(request).name / name, headers=headers)

    async def _crawl(self, request: web.Request) -> web.Response:
        one = self._standing(request)
        if one.due is None:
            raise web.HTTPConflict(text=f"{one.name} cannot be crawled until its settings change. {one.problem}")
        self._scheduler.request(one.name)
        raise web.HTTPSeeOther(f"/sites/{quote(one.name)}")

    async def _sign_in_form(self, request: web.Request) -> web.Response:
        return self._render("sign_in.html", is_wrong=False)

    async def _sign_in(self, request: web.Request) -> web.Response:
        token = self._scheduler.config.token.get_secret_value()
        if not has_token("Bearer " + str((await request.post()).get("token")), token):
            return self._render("sign_in.html", 401, is_wrong=True)
        response = web.Response(status=303, headers={"Location": "/"})
        response.set_cookie(COOKIE, session_value(token), httponly=True, samesite="Strict")
        return response

    async def _health(self, request: web.Request) -> web.Response:
        """Of the daemon, not of its sites: a restart would not mend those."""
        is_well = not self._scheduler.trouble
        return web.json_response({"status": "ok" if is_well else "store failing"}, status=200 if is_well else 503)

    async def _metrics(self, request: web.Request) -> web.Response:
        return web.Response(body=metrics(self._scheduler), headers={"Content-Type": CONTENT_TYPE_LATEST})
