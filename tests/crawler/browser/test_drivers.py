"""What the two drivers must do alike. The rest of a crawl is the same code under both."""

import asyncio
import sys
import tempfile
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import psutil
import pytest
from aiohttp import web

from crawler import Site
from crawler.browser.chromium import find_chromium
from crawler.browser.session import gated_browser
from crawler.errors import PageError, TabLostError
from crawler.gate.gate import Gate
from crawler.gate.triggers import Trigger
from har_to_tools.safety.verdict import Cause
from tests.support.daemons import is_gone, wait_until
from tests.support.servers import Office, serve


@asynccontextmanager
async def opened(pages, *, by_person=False, **settings):
    """Yields the browser, and a window that shows the first page."""
    async with serve(Office(pages).app) as url:
        site = Site(url=url, **settings)
        async with Gate(site) as gate, gated_browser(site, gate) as gated:
            window = await gated.new_window(by_person=by_person)
            async with asyncio.timeout(60):
                await window.tab.goto(url)
                # A `load` listener may never run: while a popup starts, Chromium pauses the page and skips listeners.
                while await window.tab.frames()[0]("document.readyState") != "complete":  # noqa: ASYNC110
                    await asyncio.sleep(0.02)
            yield gated.browser, window


def launcher(folder, ending):
    script = folder / "chromium"
    script.write_text(f'#!/bin/sh\nexec {find_chromium()} "$@" {ending}\n')
    script.chmod(0o755)
    return str(script)


async def wait_for_labels(window, expected):
    """Wait until the frames and popups together show exactly these controls."""
    async with asyncio.timeout(30):
        while True:
            scans = await window.call_everywhere("scan", [])
            if {control["label"] for _, scan in scans for control in scan["controls"]} == expected:
                return
            await window.settle()


@pytest.mark.parametrize("flags", ["", "--site-per-process"])
async def test_frames_and_popups_of_any_site_are_reached(tmp_path, driver, flags):
    home = """<iframe id=other></iframe><iframe sandbox=allow-scripts srcdoc="<button>Amber</button>"></iframe>
        <a id=link href=/tab target=_blank rel=noopener></a>
        <script>other.src = `//localhost:${location.port}/other`; open('/popup'); link.click()</script>"""
    pages = {
        "/": home,
        "/other": "<button>Blue</button><iframe srcdoc='<button>Coral</button>'></iframe>",
        "/popup": "<button>Grey</button><script>open('/second')</script>",
        "/second": "<button>Ivory</button>",
        "/tab": "<button>Jade</button>",
    }
    async with opened(pages, driver=driver, chromium=launcher(tmp_path, flags)) as (_, window):
        await wait_for_labels(window, {"Amber", "Blue", "Coral", "Grey", "Ivory", "Jade"})
        await window.tab.close_popups()
        await wait_for_labels(window, {"Amber", "Blue", "Coral"})


async def test_dialogs_are_accepted_and_downloads_refused(tmp_path, driver, monkeypatch):
    async def download(request):
        return web.Response(body=b"a", headers={"Content-Disposition": "attachment; filename=report.bin"})

    monkeypatch.setenv("HOME", str(tmp_path))
    pages = {"/": "<script>onbeforeunload = () => 'Stay?'</script>", "/file": download, "/next": "<p>Next"}
    async with opened(pages, driver=driver) as (_, window):
        evaluate = window.tab.frames()[0]
        assert await evaluate("[alert('a') ?? 0, prompt('b'), prompt('c', 'own')]") == [0, "example", "own"]
        window.activity.begin(Trigger())
        assert await asyncio.wait_for(evaluate("open('').confirm('Sure?')"), 30)
        assert window.activity.trigger.cause is Cause.ACTION
        origin = await evaluate("location.origin")
        await window.load(f"{origin}/file", Trigger())
        await window.load(f"{origin}/next", Trigger())
        assert await evaluate("document.body.innerText") == "Next"
    assert not list(tmp_path.rglob("report*"))


async def test_keys_cookies_screenshots_and_errors(driver):
    text = 'aZ9 @"\\é한😀'
    form = "<form onsubmit='sent = word.value; return false'><input id=word></form><script>word.focus()</script>"
    lasting = {"name": "a", "value": "1", "domain": "127.0.0.1", "path": "/", "expires": -1, "httpOnly": True, "secure": False, "sameSite": "Lax"}  # fmt: skip
    cookies = [lasting, lasting | {"name": "b", "domain": ".shop.example", "secure": True, "sameSite": "None"}]
    async with opened({"/": form}, by_person=True, driver=driver) as (browser, window):
        evaluate = window.tab.frames()[0]
        await window.tab.type(text)
        await window.tab.press("Enter")
        assert await evaluate("sent") == text
        assert len(await evaluate("'a'.repeat(5e6)")) == 5_000_000
        assert await evaluate("!!document.createElement('canvas').getContext('webgl')")
        await browser.set_cookies(cookies)
        assert sorted(await browser.cookies(), key=lambda cookie: cookie["name"]) == cookies
        assert (await window.tab.screenshot()).startswith(b"\x89PNG")
        with pytest.raises(PageError, match=r"missing is not defined\Z"):
            await evaluate("missing")
        await window.tab.close()
        await wait_until(lambda: window.tab.is_closed)
        with pytest.raises(TabLostError):
            await evaluate("1")


async def test_the_browser_closes_though_a_helper_of_its_launcher_lives_on(tmp_path):
    script = tmp_path / "chromium"
    helper = f"setsid sleep 600 3<&- 4<&- </dev/null & echo $! >{tmp_path}/pid"
    script.write_text(f'#!/bin/sh\n[ "$1" = --version ] || {{ {helper}; }}\nexec {find_chromium()} "$@"\n')
    script.chmod(0o755)
    others = set(psutil.Process().children(recursive=True))
    try:
        async with asyncio.timeout(60), opened({"/": "<p>Hello"}, chromium=str(script)):
            started = set(psutil.Process().children(recursive=True)) - others
    finally:
        psutil.Process(int((tmp_path / "pid").read_text())).kill()
    await wait_until(lambda: all(map(is_gone, started)))


def listening_ports(processes):
    ports = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            ports += [each.laddr.port for each in process.net_connections("tcp") if each.status == psutil.CONN_LISTEN]
    return ports


async def test_the_browser_opens_no_port_and_leaves_no_file(driver, monkeypatch):
    with tempfile.TemporaryDirectory() as folder:  # `tmp_path` is too long for a socket's name
        monkeypatch.setenv("TMPDIR", folder)
        monkeypatch.setattr(tempfile, "tempdir", folder)
        others = set(psutil.Process().children(recursive=True))
        async with opened({"/": "<p>Hello"}, driver=driver):
            started = set(psutil.Process().children(recursive=True)) - others
            assert started and not listening_ports(started)
        assert not list(Path(folder).iterdir())
    await wait_until(lambda: all(map(is_gone, started)))


WAIT_WITH_BROWSER = """
import asyncio, sys
from tests.crawler.browser.test_drivers import opened

async def main():
    async with opened({"/": "<p>Hello"}, chromium=sys.argv[1]) as (_, window):
        print(await window.tab.frames()[0]("document.body.innerText"), flush=True)
        await asyncio.Event().wait()

asyncio.run(main())
"""


async def test_a_launcher_that_closes_the_pipe_gets_a_port_with_a_warning_and_ends_with_the_crawler(tmp_path):
    command = (sys.executable, "-c", WAIT_WITH_BROWSER, launcher(tmp_path, "3<&- 4<&-"))
    pipe, root = asyncio.subprocess.PIPE, Path(__file__).parents[3]
    process = await asyncio.create_subprocess_exec(*command, stdout=pipe, stderr=pipe, cwd=root)
    try:
        assert await asyncio.wait_for(process.stdout.readline(), 90) == b"Hello\n"
        started = psutil.Process(process.pid).children(recursive=True)
        assert len(listening_ports(started)) == 1
    finally:
        process.kill()
    assert b"other users of this machine can reach" in (await process.communicate())[1]
    await wait_until(lambda: all(map(is_gone, started)))
