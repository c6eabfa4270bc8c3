"""The gate's side toward the browser: it accepts plain requests, CONNECT tunnels, and TLS inside tunnels."""

import asyncio
import base64
import hashlib
import re
import secrets
import socket
import ssl
import tempfile
from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import partial
from logging import Logger
from typing import Any, Self

from aiohttp import web
from aiohttp.http import StreamWriter
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from multidict import CIMultiDict

from har_to_tools.stopping import cancel_and_wait

# Takes the tunnel's origin, or an empty string where the request has an absolute URL.
Handler = Callable[[str, web.BaseRequest], Awaitable[web.StreamResponse]]

MAX_REQUEST_BYTES = 256 << 20
OMITTED = "\0"  # as a header's value: send no such header, not even aiohttp's default
_MAX_LINE_BYTES = 1 << 20
_MAX_HEADERS = 10_000
_TLS_HANDSHAKE = b"\x16"
_CONNECT = re.compile(rb"CONNECT ([\w.\-\[\]:]+) HTTP/1\.[01]\r\n")
_SHUTDOWN_SECONDS = 0.2
# aiohttp's log messages quote the request, including its credentials.
_SILENT_LOGGER = Logger("gate", level=100)


class Listener:
    """A proxy server on a free loopback port. It gives every request to `handler`, and sends nothing on itself."""

    def __init__(self, handler: Handler) -> None:
        self._handler = handler
        self._tls, self.key_hash = _create_certificate()
        self._socket = socket.create_server(("127.0.0.1", 0), backlog=512)
        self._socket.setblocking(False)
        self.port: int = self._socket.getsockname()[1]
        self._servers: dict[str, web.Server] = {}
        self._tasks: set[asyncio.Task[None]] = set()

    async def __aenter__(self) -> Self:
        self._spawn(self._accept())
        return self

    async def __aexit__(self, *_: object) -> None:
        await cancel_and_wait(*self._tasks)
        self._socket.close()
        for server in self._servers.values():
            server.pre_shutdown()
        await asyncio.gather(*(server.shutdown(_SHUTDOWN_SECONDS) for server in self._servers.values()))

    def _spawn(self, work: Awaitable[None]) -> None:
        task = asyncio.ensure_future(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _accept(self) -> None:
        while True:
            with suppress(ConnectionError):
                connection, _ = await asyncio.get_running_loop().sock_accept(self._socket)
                self._spawn(self._serve(connection))

    async def _serve(self, connection: socket.socket) -> None:
        loop = asyncio.get_running_loop()
        try:
            origin, tls = "", None
            if await _peek(connection, 2) == b"CO":  # the start of CONNECT
                authority = await _open_tunnel(connection)
                tls = self._tls if await _peek(connection, 1) == _TLS_HANDSHAKE else None  # ws:// has no TLS
                origin = f"{'https' if tls else 'http'}://{authority}"
            await loop.connect_accepted_socket(self._server(origin), connection, ssl=tls)
        except OSError:
            connection.close()
        except asyncio.CancelledError:
            connection.close()
            raise

    def _server(self, origin: str) -> web.Server:
        if origin not in self._servers:
            self._servers[origin] = web.Server(
                partial(self._handler, origin),
                request_factory=partial(_create_request, asyncio.get_running_loop()),
                handler_cancellation=True,
                auto_decompress=False,
                access_log=None,
                logger=_SILENT_LOGGER,
                max_line_size=_MAX_LINE_BYTES,
                max_field_size=_MAX_LINE_BYTES,
                max_headers=_MAX_HEADERS,
            )
        return self._servers[origin]


def _create_request(
    loop: asyncio.AbstractEventLoop, message: Any, payload: Any, protocol: Any, _: object, task: Any
) -> web.BaseRequest:
    writer = _VerbatimWriter(protocol, loop)
    return web.BaseRequest(message, payload, protocol, writer, task, loop, client_max_size=MAX_REQUEST_BYTES)


class _VerbatimWriter(StreamWriter):
    """Writes response headers byte for byte.

    aiohttp's own writer drops bytes that are not UTF-8, and refuses control characters that Chromium accepts.
    """

    async def write_headers(self, status_line: str, headers: CIMultiDict[str]) -> None:
        lines = [status_line, *(f"{name}: {value}" for name, value in headers.items() if value != OMITTED)]
        if re.search(r"[\r\n\0]", "".join(lines)):
            raise ValueError("a header holds a line break or NUL")
        self._headers_written = False
        self._headers_buf = "\r\n".join((*lines, "", "")).encode(errors="surrogateescape")


async def _peek(connection: socket.socket, size: int) -> bytes:
    """Wait for data, and return its first bytes without consuming them."""
    loop = asyncio.get_running_loop()
    readable = asyncio.Event()
    loop.add_reader(connection, readable.set)
    try:
        await readable.wait()
    finally:
        loop.remove_reader(connection)
    return connection.recv(size, socket.MSG_PEEK)


async def _open_tunnel(connection: socket.socket) -> str:
    """Read and accept a CONNECT request. Returns its host and port."""
    loop = asyncio.get_running_loop()
    head = b""
    while not head.endswith(b"\r\n\r\n"):
        chunk = await loop.sock_recv(connection, 4096)
        head += chunk
        if not chunk or len(head) > _MAX_LINE_BYTES:
            raise ConnectionError
    target = _CONNECT.match(head)
    if not target:
        raise ConnectionError
    # Nothing is connected yet: each request in the tunnel goes through the policy first.
    await loop.sock_sendall(connection, b"HTTP/1.1 200 Connection established\r\n\r\n")
    return target[1].decode()


def _create_certificate() -> tuple[ssl.SSLContext, str]:
    """A TLS context with a new self-signed certificate, and the hash of its public key.

    One key serves every host. The browser is told to trust its hash, so no CA is installed anywhere.
    """
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "har-crawler gate")])
    now = datetime.now(UTC)
    certificate = x509.CertificateBuilder(
        name, name, key.public_key(), x509.random_serial_number(), now - timedelta(days=1), now + timedelta(days=7)
    ).sign(key, hashes.SHA256())
    password = secrets.token_hex().encode()
    pem, pkcs8 = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    with tempfile.NamedTemporaryFile() as file:  # `ssl` loads keys only from files
        file.write(key.private_bytes(pem, pkcs8, serialization.BestAvailableEncryption(password)))
        file.write(certificate.public_bytes(pem))
        file.flush()
        context.load_cert_chain(file.name, password=password)
    public = key.public_key().public_bytes(serialization.Encoding.DER, serialization.PublicFormat.SubjectPublicKeyInfo)
    return context, base64.b64encode(hashlib.sha256(public).digest()).decode()
