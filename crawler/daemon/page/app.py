"""The web server of the status page, and its routes."""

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

from crawler.daemon.page.guard import SESSION_COOKIE, access_control, session_cookie_value
from crawler.daemon.page.metrics import render_metrics
from crawler.daemon.page.plot import plot_runs
from crawler.daemon.scheduler import Scheduler
from crawler.daemon.status import SiteStatus
from crawler.daemon.times import format_duration, format_local_time, format_relative_time
from har_to_tools.config.bind_address import BindAddress, is_same_token
from har_to_tools.errors import InputError
from har_to_tools.export.folder import OUTPUT_FILE_NAMES
from har_to_tools.history.database import StoreError
from har_to_tools.history.diff import summarise
from har_to_tools.history.runs import Run
from har_to_tools.version import __version__


@asynccontextmanager
async def serve_status_page(scheduler: Scheduler) -> AsyncIterator[str]:
    """Serve the status page at the `listen` address, and yield its URL."""
    address = scheduler.config.listen
    runner = web.AppRunner(_StatusApp(scheduler).app(), access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, address.host, address.port).start()
        except OSError as error:
            raise InputError(f"Cannot listen on {address}: {error.strerror}. Change `listen`.") from None
        _, port, *_ = runner.addresses[0]  # the system chooses one if `listen` has port 0
        yield f"http://{BindAddress(address.host, port)}/"
    finally:
        await runner.cleanup()


@web.middleware
async def _report_store_errors(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except StoreError as error:
        raise web.HTTPServiceUnavailable(text=str(error)) from None


class _StatusApp:
    def __init__(self, scheduler: Scheduler) -> None:
        self._scheduler = scheduler
        self._store = scheduler.store
        self._templates = Environment(
            loader=PackageLoader(__package__),
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        self._templates.filters |= {
            "relative_time": format_relative_time,
            "local_time": format_local_time,
            "duration": format_duration,
            "summary": summarise,
            "quoted": lambda text: json.dumps(text, ensure_ascii=False),
        }
        self._templates.globals |= {"plot_runs": plot_runs, "scheduler": scheduler, "version": __version__}

    def app(self) -> web.Application:
        app = web.Application(middlewares=[access_control(self._scheduler), _report_store_errors])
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

    def _render(self, template: str, http_status: int = 200, **values: object) -> web.Response:
        text = self._templates.get_template(template).render(values | {"now": time.time()})
        return web.Response(text=text, status=http_status, content_type="text/html")

    def _site_status(self, request: web.Request) -> SiteStatus:
        if status := self._scheduler.statuses.get(request.match_info["site"]):
            return status
        raise web.HTTPNotFound(text="There is no such site.")

    async def _stored_run(self, request: web.Request) -> Run:
        run_id = int(request.match_info["run"])
        if run := await asyncio.to_thread(self._store.run, self._site_status(request).name, run_id):
            return run
        raise web.HTTPNotFound(text="There is no such run.")

    async def _overview(self, request: web.Request) -> web.Response:
        return self._render("overview.html", statuses=list(self._scheduler.statuses.values()))

    async def _site(self, request: web.Request) -> web.Response:
        return self._render("site.html", status=self._site_status(request))

    async def _run(self, request: web.Request) -> web.Response:
        return self._render("run.html", status=self._site_status(request), run=await self._stored_run(request))

    async def _screenshot(self, request: web.Request) -> web.Response:
        if image := await asyncio.to_thread(self._store.screenshot, await self._stored_run(request)):
            return web.Response(body=image, content_type="image/png")
        raise web.HTTPNotFound(text="This run has no screenshot.")

    async def _file(self, request: web.Request) -> web.FileResponse:
        name = request.match_info["file"]
        if name not in OUTPUT_FILE_NAMES:
            raise web.HTTPNotFound(text="There is no such file.")
        # The API reference contains its own policy, which allows its script.
        headers = {"Content-Security-Policy": "frame-ancestors 'none'"} if name == "index.html" else {}
        folder = self._scheduler.config.output / self._site_status(request).name
        return web.FileResponse(folder / name, headers=headers)

    async def _crawl(self, request: web.Request) -> web.Response:
        status = self._site_status(request)
        if status.due is None:
            raise web.HTTPConflict(text=f"{status.name} cannot be crawled until its settings change. {status.problem}")
        await self._scheduler.request_run(status.name)
        raise web.HTTPSeeOther(f"/sites/{quote(status.name)}")

    async def _sign_in_form(self, request: web.Request) -> web.Response:
        return self._render("sign_in.html", is_wrong=False)

    async def _sign_in(self, request: web.Request) -> web.Response:
        token = self._scheduler.config.token.get_secret_value()
        form = await request.post()
        if not is_same_token(str(form.get("token")), token):
            return self._render("sign_in.html", 401, is_wrong=True)
        response = web.Response(status=303, headers={"Location": "/"})
        response.set_cookie(SESSION_COOKIE, session_cookie_value(token), httponly=True, samesite="Strict")
        return response

    async def _health(self, request: web.Request) -> web.Response:
        """Report the health of the daemon. Failing sites do not count, because a restart would not fix them."""
        if self._scheduler.store_error:
            return web.json_response({"status": "store failing"}, status=503)
        return web.json_response({"status": "ok"})

    async def _metrics(self, request: web.Request) -> web.Response:
        return web.Response(body=render_metrics(self._scheduler), headers={"Content-Type": CONTENT_TYPE_LATEST})
