"""`login` and `record` in a real window. A script in the page plays the person."""

import asyncio
import os
import shutil
import stat
import subprocess

import pytest
from aiohttp import web

from crawler import Site, crawl
from crawler.interactive import record, save_login
from crawler.recording import convert_crawl
from tests.support.servers import Office, held, page, serve


@pytest.fixture
def display(monkeypatch):
    if not shutil.which("Xvfb"):
        pytest.skip("needs Xvfb")
    reading, writing = os.pipe()
    with subprocess.Popen(["Xvfb", "-displayfd", str(writing), "-nolisten", "tcp"], pass_fds=[writing]) as server:
        os.close(writing)
        with open(reading) as announced:
            monkeypatch.setenv("DISPLAY", f":{announced.readline().strip()}")
        yield
        server.terminate()


async def test_a_crawl_can_use_the_session_that_a_person_saved(tmp_path, display, driver):
    done = asyncio.Event()

    async def home(request):
        if "sid" in request.cookies:
            return page("<script>localStorage.a && sessionStorage.b && fetch('/api/inside')</script>")
        return page("""<input type=password><button id=go>Sign in</button><script>
            go.onclick = () => fetch('/enter', {method: 'POST', body: '{"password": "a"}'}).then(() => {
            localStorage.a = sessionStorage.b = 'x'; fetch('/done')}); go.click()</script>""")

    async def login(request):
        return web.json_response({}, headers={"Set-Cookie": "sid=k9Xw2LqP7vTz4RbN; HttpOnly"})

    async def finish(request):
        done.set()
        return web.json_response({})

    office, path = Office({"/": home, "/enter": login, "/done": finish}), tmp_path / "login.session.json"
    async with serve(office.app) as url, asyncio.timeout(90):
        await save_login(Site(url=url, driver=driver), path, done)
        assert stat.S_IMODE(path.stat().st_mode) == 0o600
        assert "GET /api/inside" not in office.arrived
        await crawl(Site(url=url, driver=driver, login={"session": path}), tmp_path / "out")
    assert "GET /api/inside" in office.arrived


async def test_record_holds_a_persons_writes_and_converts(tmp_path, display, driver):
    done = asyncio.Event()

    async def finish(request):
        done.set()
        return web.json_response({})

    body = """<dialog open><label>Item <input name=id value=5></label><button id=a onclick="fetch('/api/item?id=5').then(() => fetch('/api/token', {method: 'POST'})).then(() => b.click())">Delete</button></dialog>
    <button id=b onclick="fetch('/api/users').then(() => fetch('/done'))">Users</button><script>a.click()</script>"""
    office = Office({"/": body, "/done": finish})
    async with serve(office.app) as url, asyncio.timeout(90):
        result = await convert_crawl(await record(site := Site(url=url, driver=driver), tmp_path, done), site, None)
    assert office.arrived == ["GET /", "GET /api/users", "GET /done"]
    assert list(held(tmp_path)) == ["GET /api/item?id=5", "POST /api/token"]
    assert result.catalog.operation("list_users").controls == ["Users"]
    assert '"_form":[{"name":"id","label":"Item","values":["5"]}]' in (tmp_path / "recording.har").read_text()
