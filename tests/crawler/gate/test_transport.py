"""Real Chromium asks a raw server twice, directly and through the gate, and must see the same."""

import asyncio
import gzip
import json
import random
import zlib
from contextlib import asynccontextmanager, closing, suppress
from dataclasses import replace

import aiohttp
import brotli
import pytest
from aiohttp import web

from crawler import Site
from crawler.browser import cdp_driver
from crawler.browser.base import TabOptions
from crawler.browser.chromium import find_chromium, launch_settings
from crawler.gate.upstream import Upstream
from crawler.recording import start_recording
from har_to_tools import execute_async
from har_to_tools.har.compression import decompress
from har_to_tools.har.request import Request
from har_to_tools.http.response_head import HeadNormaliser
from tests.support.catalogs import catalog, operation
from tests.support.servers import Office, recorded, serve

BODY = b"<!doctype html><p>hello"
GZIP, DEFLATE = gzip.compress(BODY), zlib.compress(BODY)
# One uncompressed zstd block: magic number, a header that gives the size, the block's header.
ZSTD = b"\x28\xb5\x2f\xfd\x20%c%s%s" % (len(BODY), (len(BODY) << 3 | 1).to_bytes(3, "little"), BODY)
CHUNKS = b"%x\r\n%s\r\n0\r\n\r\n" % (len(BODY), BODY)
CHUNKED, LENGTH = b"Transfer-Encoding: chunked", b"Content-Length: %d" % len(BODY)
KOREAN = "홍길동전의주인공입니다1".encode("euc-kr")


def raw(*lines, body=BODY, first=b"HTTP/1.1 200 OK", end=b"\r\n"):
    return end.join((first, *lines, b"", body))


def sized(*lines, body=BODY, **options):
    return raw(*lines, b"Content-Length: %d" % len(body), body=body, **options)


def encoded(name, body):
    return sized(b"Content-Encoding: " + name, body=body)


ACCEPTED = {
    "no-type": sized(),
    "space-before-colon": sized(b"X-Frame-Options : DENY"),
    "space-in-name": sized(b"Cache Control: no-cache", b"X-A: 1"),
    "no-colon": sized(b"nonsense", b": empty", b"X-\xe9: 1", b"X-A: 1"),
    "folded": sized(b"X-A: 1", b"\t 2", b"X-B:", b"nonsense", b" X-C: 3"),
    "indented": sized(b" X-A: 1", b"X-B: 2"),
    "bare-lf": sized(b"X-A: 1", end=b"\n"),
    "bare-cr": sized(b"X-A: 1\rX-B: 2"),
    "control": sized(b"X-A: a\x01\x0b\x7fb"),
    "not-utf-8": sized(b"X-A: " + KOREAN, "X-B: 홍".encode(), first=b"HTTP/1.1 200 caf\xe9"),
    "many": sized(*(b"X-%d: 1" % number for number in range(1000))),
    "long": sized(b"X-A: " + b"a" * 200_000),
    "two-types": sized(b"Content-Type: text/plain", b"Content-Type: text/html"),
    "same-length": sized(LENGTH),
    "listed-length": raw(LENGTH + b", %d" % len(BODY)),
    "wordy-length": raw(b"Content-Length: many"),
    "negative-length": raw(b"Content-Length: -1"),
    "surplus": sized() + b"\r\n<!-- 3 ms -->",
    "length-and-chunks": raw(b"Content-Length: 3", b"Content-Length: 4", CHUNKED, body=CHUNKS),
    "chunked-twice": raw(CHUNKED, CHUNKED, body=CHUNKS),
    "padded-chunk-size": raw(CHUNKED, body=b"00" + CHUNKS.replace(b"\r\n", b"  \r\n", 1)),
    "trailer": raw(CHUNKED, body=CHUNKS[:-2] + b"X-A: 1\r\n\r\n\r\n"),
    "identity": sized(b"Transfer-Encoding: identity"),
    "chunked-in-1.0": raw(CHUNKED, first=b"HTTP/1.0 200 OK"),
    "until-close": raw(),
    "offers-http2": sized(b"Upgrade: h2,h2c", b"Connection: Upgrade"),
    "no-reason": sized(first=b"HTTP/1.1 200"),
    "no-status": sized(first=b"HTTP/1.1"),
    "odd-status-line": sized(first=b"\r\n\r\nhttp/1.1   200   Fine"),
    "version-2": sized(first=b"HTTP/2 200"),
    "early-hints": raw(b"Link: </a>", first=b"HTTP/1.1 103 Early Hints", body=sized()),
    "205-with-body": sized(first=b"HTTP/1.1 205 Reset Content"),
    "gzip": encoded(b"GZip", GZIP),
    "x-gzip": encoded(b"x-gzip", GZIP),
    "stacked": encoded(b"gzip, gzip", gzip.compress(GZIP)),
    "stacked-lines": sized(b"Content-Encoding: deflate", b"Content-Encoding: br", body=brotli.compress(DEFLATE)),
    "gzip-and-more": encoded(b"gzip", GZIP + b"\r\n"),
    "gzip-cut": encoded(b"gzip", GZIP[:-8]),
    "gzip-bad-sum": encoded(b"gzip", GZIP[:-8] + bytes(8)),
    "gzip-decoded-length": raw(b"Content-Encoding: gzip", b"Content-Length: %d" % (len(BODY) + 500), body=gzip.compress(BODY + b" " * 500)),
    "raw-deflate": encoded(b"deflate", DEFLATE[2:-4]),
    "br-and-more": encoded(b"br", brotli.compress(BODY) + b"\r\n"),
    "zstd": encoded(b"zstd", ZSTD),
    "unknown-encoding": encoded(b"utf-8", BODY),
}  # fmt: skip
EMPTY = {
    "204-with-body": sized(first=b"HTTP/1.1 204 No Content"),
    "head-cut-short": b"HTTP/1.1 200 OK\r\nX-A: 1\r\n",
}
REFUSED = {
    "lengths": (sized(b"Content-Length: 3"), "several Content-Length"),
    "nul": (sized(b"X-A: a\0b"), "NUL byte"),
    "huge": (sized(b"X-A: " + b"a" * 300_000), "256 KiB"),
    "ssh": (b"SSH-2.0-OpenSSH_9.2\r\n", "not HTTP"),
    "silence": (b"", "without a complete response"),
    "bad-chunk": (raw(CHUNKED, body=b"zz\r\n"), "malformed"),
    "short": (sized()[:-3], "cut short"),
    "not-gzip": (encoded(b"gzip", BODY), "Content-Encoding"),
}
FETCH = """fetch(%s).then(async response => ({
    status: response.status, reason: response.statusText, body: await response.text(),
    headers: [...response.headers].filter(([name]) => !/^(content-length|transfer-encoding|connection|upgrade)$/.test(name)),
})).catch(() => null)"""


@asynccontextmanager
async def raw_site(responses):
    """A server that responds by the path and then disconnects. Yields its URL and the head of each request."""
    heads = {}

    async def respond(reader, writer):
        try:
            head = await reader.readuntil(b"\r\n\r\n")
            heads[path := head.split()[1][1:].decode()] = head
            writer.write(responses.get(path, sized(b"Content-Type: text/html", b"Connection: close")))
            await writer.drain()
        except (asyncio.IncompleteReadError, ConnectionError):
            pass
        finally:
            writer.close()

    async with await asyncio.start_server(respond, "127.0.0.1", 0) as server:
        yield f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}", heads


@asynccontextmanager
async def chromium_at(url, folder=None):
    """Yields a function that evaluates in the page. With a folder, the page is behind a gate that records there."""

    @asynccontextmanager
    async def opened(port, user_agent, bypass):
        settings = launch_settings(find_chromium(), port=port, key_hash="", user_agent=user_agent, is_visible=False)
        flags = (*settings.flags, f"--proxy-bypass-list={bypass}")
        async with cdp_driver.launch(replace(settings, flags=flags, is_sandboxed=False)) as browser:
            tab = await browser.new_tab(TabOptions(user_agent, "", None))
            await tab.goto(url)
            yield tab.frames()[0]

    if folder:
        async with start_recording(Site(url=url, rate=1000), folder) as active:
            active.har_writer.publish()
            gate = active.gate
            async with opened(gate.listener.port, gate.identity.user_agent("Test"), "<-loopback>") as evaluate:
                yield evaluate
            assert gate.failure is None
    else:
        async with raw_site({}) as (nowhere, _), opened(nowhere.rpartition(":")[2], "Test", "127.0.0.1") as evaluate:
            yield evaluate


def by_path(folder):
    return {entry["request"]["url"].split("/", 3)[3]: entry for entry in recorded(folder)}


async def test_the_page_gets_what_it_would_get_without_the_gate(tmp_path):
    responses = ACCEPTED | EMPTY | {name: response for name, (response, _) in REFUSED.items()}
    seen = []
    paths = {name: f"r{number}" for number, name in enumerate(responses)}  # the policy would read a name's words
    async with raw_site({paths[name]: response for name, response in responses.items()}) as (url, _):
        for folder in (None, tmp_path):
            async with chromium_at(url, folder) as evaluate:
                seen.append({name: await evaluate(FETCH % json.dumps(path)) for name, path in paths.items()})
    direct, gated = seen
    entries = dict(zip(paths, map(by_path(tmp_path).get, paths.values()), strict=True))
    for name in ACCEPTED | EMPTY:
        body = "" if name in EMPTY or name.startswith("205") else BODY.decode()
        assert direct[name]["body"].strip() == body, name
        assert gated[name] == direct[name], name
        assert entries[name]["response"]["content"].get("text", "") == direct[name]["body"], name
        assert "_error" not in entries[name], name
    for name, (_, cause) in REFUSED.items():
        assert direct[name] is None, name
        assert gated[name] is None or gated[name]["status"] == 502, name
        assert cause in entries[name]["_error"], name
    assert "text" not in entries["not-gzip"]["response"]["content"]


async def test_header_bytes_are_kept_both_ways_and_a_page_without_a_type_is_shown(tmp_path):
    moved = sized(b"Set-Cookie: sid=%s; HttpOnly" % KOREAN, b"Location: /p/" + KOREAN[:2], first=b"HTTP/1.1 302 Found")
    async with raw_site({"": sized(), "moved": moved}) as (url, heads), chromium_at(url, tmp_path) as evaluate:
        await evaluate("fetch('/moved', {headers: {'X-Name': 'caf\\xe9'}}).then(response => response.text())")
        assert await evaluate("[document.contentType, document.body.innerText]") == ["text/html", "hello"]
    assert b"\r\nCookie: sid=%s\r\n" % KOREAN in heads["p/%C8%AB"]
    assert b"\r\nX-Name: caf\xe9\r\n" in heads["p/%C8%AB"]
    headers = {header["name"]: header["value"] for header in by_path(tmp_path)["p/%C8%AB"]["request"]["headers"]}
    assert (headers["x-name"], headers["cookie"][:7]) == ("café", "sid=***")


@pytest.mark.parametrize("name", ACCEPTED)
def test_a_response_reads_the_same_however_it_is_split(name):
    response, mender, sizes = ACCEPTED[name], HeadNormaliser(), random.Random(0)
    parts, offset = [], 0
    while offset < len(response):
        parts.append(mender.feed(response[offset : (offset := offset + sizes.randint(1, 1 + len(response) // 100))]))
    assert b"".join(parts) == HeadNormaliser().feed(response)


@pytest.mark.parametrize(
    ("name", "pack"), [("gzip", gzip.compress), ("br", lambda data: brotli.compress(data, quality=1))]
)
def test_the_recorded_copy_has_a_size_limit(name, pack):
    assert decompress(pack(bytes(1 << 24)), [name], 1000) == bytes(1000)


async def test_a_large_response_arrives_whole_and_its_connection_is_used_again(tmp_path):
    ports = []

    async def large(request):
        ports.append(request.transport.get_extra_info("peername")[1])
        response = web.Response(body=bytes(8 << 20), content_type="image/png")
        response.enable_chunked_encoding()
        return response

    async with serve(Office({"/": "", "/large": large}).app) as url, chromium_at(url, tmp_path) as evaluate:
        size = "fetch('/large', {method: '%s'}).then(response => response.blob()).then(blob => blob.size)"
        assert [await evaluate(size % method) for method in ("GET", "HEAD", "GET")] == [8 << 20, 0, 8 << 20]
    assert ports[0] == ports[1]


async def test_a_response_that_never_ends_reaches_the_page_as_it_comes(tmp_path):
    async def stream(request):  # as SockJS streams, here behind a server that compresses
        response = web.StreamResponse(headers={"Content-Type": "application/javascript", "Content-Encoding": "gzip"})
        await response.prepare(request)
        packer = zlib.compressobj(wbits=31)
        await response.write(packer.compress(b"o\n") + packer.flush(zlib.Z_SYNC_FLUSH))
        await asyncio.Event().wait()

    async with serve(Office({"/": "", "/live": stream}).app) as url, chromium_at(url, tmp_path) as evaluate:
        first = "fetch('/live').then(response => response.body.getReader().read()).then(part => [...part.value])"
        assert bytes(await evaluate(first)) == b"o\n"
    assert by_path(tmp_path)["live"]["response"]["content"]["text"] == "o\n"


async def test_surplus_bytes_are_not_taken_for_the_next_response():
    async def respond(reader, writer):
        with suppress(asyncio.IncompleteReadError, ConnectionError), closing(writer):
            while await reader.readuntil(b"\r\n\r\n"):
                writer.write(sized() + sized(body=b"surplus"))

    async with await asyncio.start_server(respond, "127.0.0.1", 0) as server:
        url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/"
        async with Upstream(Site(url=url)) as upstream:
            assert [await (await upstream.send(Request("GET", url))).read() for _ in range(3)] == [BODY] * 3


async def test_header_bytes_cannot_start_a_second_request():
    async with raw_site({}) as (url, heads), Upstream(Site(url=url)) as upstream:
        # The low bytes of these two are CR and LF.
        await upstream.send(Request("GET", f"{url}/a", {"x-a": "\u010d\u010aX-B: 1"}))
        with pytest.raises(ValueError, match="injection"):
            await upstream.send(Request("GET", f"{url}/b", {"x-a": "\udce9\r\n\r\nDELETE /c HTTP/1.1"}))
    assert list(heads) == ["a"]
    assert "\r\nX-A: \u010d\u010aX-B: 1\r\n".encode() in heads["a"]


async def test_a_site_that_can_be_crawled_can_be_called():
    response = sized(b"Cache Control: no", b"Content-Type : application/json", body=b"[1]")
    async with raw_site({"things": response}) as (url, _):
        assert (await execute_async(catalog(operation("list_things")), "list_things", base_url=url)).data == [1]


async def test_sockets_close_and_fail_as_they_would_without_the_gate(tmp_path):
    closes = asyncio.Queue()

    async def socket(request):
        socket = web.WebSocketResponse(autoclose=False)
        socket.set_cookie("room", "7")
        await socket.prepare(request)
        await socket.send_str("hello")
        match request.query["end"]:
            case "site":
                await socket.close(code=4401, message="만료".encode())
            case "bare":
                await socket.send_frame(b"", aiohttp.WSMsgType.CLOSE)
                await socket.receive()
                request.transport.close()
            case "broken":
                request.transport.close()
            case "page":
                message = await socket.receive()
                closes.put_nowait((message.data, message.extra))
                await socket.close(code=4002, message=b"bye")
        return socket

    async def locked(request):
        return web.Response(status=401)

    async def away(request):
        raise web.HTTPFound("/elsewhere")

    talk = """new Promise(resolve => {
        const socket = new WebSocket('%s'), heard = [];
        socket.onmessage = event => { heard.push(event.data); if (socket.url.endsWith('page')) socket.close(4001, 'done'); };
        socket.onclose = event => resolve([...heard, event.code, event.reason, event.wasClean]);
    })"""
    expected = {
        "/ws?end=site": ["hello", 4401, "만료", True],
        "/ws?end=bare": ["hello", 1005, "", True],
        "/ws?end=broken": ["hello", 1006, "", False],
        "/ws?end=page": ["hello", 4002, "bye", True],
        "/locked": [1006, "", False],
        "/away": [1006, "", False],
    }
    office = Office({"/": "", "/ws": socket, "/locked": locked, "/away": away})
    async with serve(office.app) as url:
        for folder in (None, tmp_path):
            async with chromium_at(url, folder) as evaluate:
                assert {path: await evaluate(talk % path) for path in expected} == expected
                assert (await closes.get(), await evaluate("document.cookie")) == ((4001, "done"), "room=7")
                if folder:  # a held socket, which the gate closes itself
                    held = "new Promise(resolve => { const s = new WebSocket('/users/5/delete'); s.onopen = () => s.close(4001); s.onclose = e => resolve(e.code); })"
                    assert await evaluate(held) == 4001
    entries = by_path(tmp_path)
    assert entries["locked"]["response"]["status"] == 401
    assert "redirects a WebSocket" in entries["away"]["_error"]
    assert not {"GET /elsewhere", "GET /users/5/delete"} & set(office.arrived)
