"""The web server of the status page, and its routes."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from pathlib import Path
from urllib.parse import quote

from aiohttp import web
from aiohttp.typedefs import Handler
from jinja2 import Environment, PackageLoader, StrictUndefined
from prometheus_client import CONTENT_TYPE_LATEST

from crawler.daemon.page.advice import Advisor
from crawler.daemon.page.guard import (
    SESSION_COOKIE,
    access_control,
    is_authorised,
    local_path,
    session_cookie_value,
    wants_page,
)
from crawler.daemon.page.metrics import render_metrics
from crawler.daemon.page.overview import CONDITIONS, FILTERS, select_sites, view_site
from crawler.daemon.page.plot import plot_runs
from crawler.daemon.scheduler import Scheduler
from crawler.daemon.status import SiteStatus
from crawler.daemon.times import format_duration, format_local_time, format_relative_time
from har_to_tools.config.bind_address import BindAddress, is_same_token
from har_to_tools.errors import InputError
from har_to_tools.export.contents import OUTPUT_FILE_NAMES
from har_to_tools.history.database import StoreError
from har_to_tools.history.diff import summarise
from har_to_tools.history.runs import Run
from har_to_tools.pipeline.mirror import mirror_folder
from har_to_tools.version import __version__

log = logging.getLogger("crawler.daemon")

_STATIC_FILES = {path.name: path for path in Path(__file__).with_name("static").iterdir()}
_CONTENT_SECURITY_POLICY = (
    "default-src 'self'; img-src 'self' data:; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
# The event loop also runs the gate, so pages are made in a thread. It is not one of those that wait for the database.
_renderer = ThreadPoolExecutor(max_workers=1)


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


async def _add_security_headers(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.setdefault("Content-Security-Policy", _CONTENT_SECURITY_POLICY)
    response.headers.update({"X-Content-Type-Options": "nosniff", "Cache-Control": "no-store"})


class _StatusApp:
    def __init__(self, scheduler: Scheduler) -> None:
        self._scheduler = scheduler
        self._store = scheduler.store
        self._mirroring = asyncio.Lock()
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
        }
        self._templates.globals |= {
            "advisor": Advisor(scheduler),
            "conditions": CONDITIONS,
            "filters": FILTERS,
            "plot_runs": plot_runs,
            "scheduler": scheduler,
            "select_sites": select_sites,
            "version": __version__,
            "view_site": view_site,
        }

    def app(self) -> web.Application:
        app = web.Application(middlewares=[self._explain_errors, access_control(self._scheduler)])
        app.on_response_prepare.append(_add_security_headers)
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
                web.post("/sign-out", self._sign_out),
                web.get("/healthz", self._health),
                web.get("/metrics", self._metrics),
                web.get("/static/{file}", self._static_file),
            ]
        )
        return app

    @web.middleware
    async def _explain_errors(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        """Give a browser a page for each error, and a program plain text."""
        failure: web.HTTPError
        try:
            return await handler(request)
        except web.HTTPRedirection:
            raise
        except web.HTTPError as error:
            failure = error
        except InputError as error:
            failure = web.HTTPServiceUnavailable(text=str(error))
        except Exception:
            log.exception("page failed")
            failure = web.HTTPInternalServerError(text="The page could not be made. The daemon's log has the details.")
        if not wants_page(request):
            raise failure
        message = "There is no page at this address." if request.match_info.http_exception else failure.text
        status = self._scheduler.statuses.get(request.match_info.get("site", ""))
        return await self._render(
            request, "error.html", failure.status, title=failure.reason.capitalize(), message=message, status=status
        )

    async def _render(self, request: web.Request, name: str, http_status: int = 200, **values: object) -> web.Response:
        values |= {"now": time.time(), "is_authorised": is_authorised(request, self._scheduler)}
        text = await asyncio.wrap_future(_renderer.submit(lambda: self._templates.get_template(name).render(values)))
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
        search, state = request.query.get("q", ""), request.query.get("state", "")
        return await self._render(request, "overview.html", search=search, chosen=state if state in FILTERS else "")

    async def _site(self, request: web.Request) -> web.Response:
        return await self._render(request, "site.html", status=self._site_status(request))

    async def _run(self, request: web.Request) -> web.Response:
        return await self._render(
            request, "run.html", status=self._site_status(request), run=await self._stored_run(request)
        )

    async def _screenshot(self, request: web.Request) -> web.Response:
        if image := await asyncio.to_thread(self._store.screenshot, await self._stored_run(request)):
            return web.Response(body=image, content_type="image/png")
        raise web.HTTPNotFound(text="This run has no screenshot.")

    async def _file(self, request: web.Request) -> web.FileResponse:
        name = request.match_info["file"]
        if name not in OUTPUT_FILE_NAMES:
            raise web.HTTPNotFound(text="There is no such file.")
        status = self._site_status(request)
        path = self._scheduler.config.output / status.name / name
        if self._store.database.is_shared:
            await self._mirror(status, has_copy=path.is_file())
        if not path.is_file():
            raise web.HTTPNotFound(text=f"{status.name} has no {name} yet. Its next successful run writes it.")
        # The API reference contains its own policy, which allows its script.
        headers = {"Content-Security-Policy": "frame-ancestors 'none'"} if name == "index.html" else {}
        return web.FileResponse(path, headers=headers)

    async def _mirror(self, status: SiteStatus, *, has_copy: bool) -> None:
        """Bring this machine's copy of the site's files up to date. During an outage, an earlier copy will do."""
        if has_copy and self._scheduler.store_error:  # trying would wait for a timeout
            return
        try:
            async with self._mirroring:
                openapi = status.site.openapi if status.site else None
                await asyncio.to_thread(mirror_folder, self._store, status.name, openapi)
        except StoreError:
            if not has_copy:
                raise

    async def _static_file(self, request: web.Request) -> web.FileResponse:
        if path := _STATIC_FILES.get(request.match_info["file"]):
            return web.FileResponse(path)
        raise web.HTTPNotFound(text="There is no such file.")

    async def _crawl(self, request: web.Request) -> web.Response:
        status = self._site_status(request)
        if status.due is None:
            raise web.HTTPConflict(text=f"{status.name} cannot be crawled now. {status.problem}")
        await self._scheduler.request_run(status.name)
        raise web.HTTPSeeOther(f"/sites/{quote(status.name)}")

    async def _sign_in_form(self, request: web.Request) -> web.Response:
        if is_authorised(request, self._scheduler):
            raise web.HTTPSeeOther(local_path(request.query.get("next", "")))
        return await self._render(request, "sign_in.html", is_wrong=False)

    async def _sign_in(self, request: web.Request) -> web.Response:
        token = self._scheduler.config.token.get_secret_value()
        try:
            form = await request.post()
        except (ValueError, LookupError):
            raise web.HTTPBadRequest(text="The form cannot be read.") from None
        if not is_same_token(str(form.get("token")), token):
            return await self._render(request, "sign_in.html", 401, is_wrong=True)
        response = web.Response(status=303, headers={"Location": local_path(request.query.get("next", ""))})
        # With Strict, a link from a chat or an alert would arrive without the cookie.
        response.set_cookie(SESSION_COOKIE, session_cookie_value(token), httponly=True, samesite="Lax")
        return response

    async def _sign_out(self, request: web.Request) -> web.Response:
        response = web.Response(status=303, headers={"Location": "/sign-in"})
        response.del_cookie(SESSION_COOKIE)
        return response

    async def _health(self, request: web.Request) -> web.Response:
        """Report the health of the daemon. Failing sites do not count, because a restart would not fix them."""
        if self._scheduler.store_error:
            # An outage hits a whole fleet. Restarting its daemons would lose the runs that wait to be stored.
            http_status = 200 if self._store.database.is_shared else 503
            return web.json_response({"status": "store failing"}, status=http_status)
        return web.json_response({"status": "ok"})

    async def _metrics(self, request: web.Request) -> web.Response:
        body = await asyncio.wrap_future(_renderer.submit(render_metrics, self._scheduler))
        return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE_LATEST})
