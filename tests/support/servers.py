"""Real servers on loopback, and crawls of them."""

import asyncio
import inspect
import ipaddress
import json
import os
import ssl
import subprocess
import sys
import threading
from collections.abc import Mapping
from contextlib import asynccontextmanager, contextmanager
from datetime import UTC, datetime, timedelta
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from aiohttp import web
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from crawler import Site, crawl


def private_ca(folder):
    """A TLS context for 127.0.0.1 and localhost, and the file that makes it trusted."""
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "test")])
    now = datetime.now(UTC)
    hosts = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1")), x509.DNSName("localhost")])
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(days=1), now + timedelta(days=1))
    pem = serialization.Encoding.PEM
    (folder / "ca.pem").write_bytes(builder.add_extension(hosts, False).sign(key, hashes.SHA256()).public_bytes(pem))
    (folder / "key.pem").write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "ca.pem", folder / "key.pem")
    return context, folder / "ca.pem"


@asynccontextmanager
async def serve(app, tls=None, *, next_port_too=False):
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.2)
    await runner.setup()
    try:
        while True:
            await web.TCPSite(runner, "127.0.0.1", 0, ssl_context=tls).start()
            port = runner.addresses[-1][1]
            try:
                if next_port_too:
                    await web.TCPSite(runner, "127.0.0.1", port + 1, ssl_context=tls).start()
                break
            except OSError:
                continue
        yield f"{'https' if tls else 'http'}://127.0.0.1:{port}"
    finally:
        await runner.cleanup()


@contextmanager
def serve_folder(folder):
    """Serve files from a thread, for a test that blocks. Gives the port."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()


def page(body, **options):
    text = f'<!doctype html><meta charset=utf-8><title>Office</title><link rel=icon href="data:,"><body>{body}'
    return web.Response(text=text, content_type="text/html", **options)


class Office:
    """Serves the given pages, answers all else with JSON, and keeps every request that arrives."""

    def __init__(self, pages):
        self.pages = pages
        self.arrived = []
        self.app = web.Application()
        self.app.router.add_route("*", "/{path:.*}", self._handle)

    async def _handle(self, request):
        self.arrived.append(f"{request.method} {request.path_qs}")
        found = self.pages.get(request.path, {"ok": True})
        if callable(found):
            return await found(request)
        return page(found) if isinstance(found, str) else web.json_response(found)


def recorded(folder):
    return json.loads((folder / "recording.har").read_text(encoding="utf-8"))["log"]["entries"]


def held(folder):
    """The body of each held request, by method and path."""
    requests = (entry["request"] for entry in recorded(folder) if entry.get("_held"))
    return {
        f"{request['method']} /{request['url'].split('/', 3)[3]}": request.get("postData", {}).get("text")
        for request in requests
    }


async def crawl_office(office, folder, **settings):
    async with serve(office.app) as url:
        return await crawl(
            Site(**{"url": f"{url}/", "max_time": 90, "rate": 200, "discover": False} | settings), folder
        )


class Api:
    """Keeps each request whole, and answers by the last segment of its path: with a value, a handler or `Turns`."""

    def __init__(self, **responses):
        self.responses = responses
        self.seen = []
        self.app = web.Application()
        self.app.router.add_route("*", "/{path:.*}", self._handle)

    async def _handle(self, request):
        seen = Seen(request.method, request.raw_path, request.headers, await request.read())
        self.seen.append(seen)
        response = self.responses.get(request.path.strip("/").split("/")[-1].replace("-", "_"), {"ok": True})
        if isinstance(response, Turns):
            response = response.pop(0) if len(response) > 1 else response[0]
        response = response(seen) if callable(response) else response
        response = await response if inspect.isawaitable(response) else response
        return response if isinstance(response, web.StreamResponse) else web.json_response(response)

    @property
    def targets(self):
        return [f"{seen.method} {seen.path}" for seen in self.seen]


class Turns(list):
    pass


class Seen(NamedTuple):
    method: str
    path: str
    headers: Mapping[str, str]
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


def status(code, response=None, **headers):
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    return lambda seen: web.json_response(response or {}, status=code, headers=headers)


async def run_command(*arguments, module="har_to_tools", env=None, cwd=None):
    """The command as a process of its own, while this loop goes on serving."""
    command = [sys.executable, "-m", module, *map(str, arguments)]
    options = {"env": os.environ | (env or {}), "cwd": cwd, "stdin": subprocess.DEVNULL, "timeout": 120}
    done = await asyncio.to_thread(subprocess.run, command, capture_output=True, text=True, **options)
    assert "Traceback" not in done.stderr, done.stderr
    return done
