"""Streamable HTTP: open on loopback, and behind a token anywhere else."""

import socket
import sys
from typing import Any

import uvicorn
from mcp.server import Server
from mcp.server.transport_security import TransportSecuritySettings
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from har_to_tools.config.bind_address import Address, has_token
from har_to_tools.errors import InputError


def _behind_token(app: ASGIApp, token: str) -> ASGIApp:
    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        offered = dict(scope.get("headers", ())).get(b"authorization", b"").decode(errors="replace")
        if scope["type"] == "lifespan" or has_token(offered, token):
            await app(scope, receive, send)
        else:
            refusal = JSONResponse({"error": "Send the token as a bearer."}, 401, {"WWW-Authenticate": "Bearer"})
            await refusal(scope, receive, send)

    return guarded


async def serve_http(server: Server[Any], address: Address, token: str) -> None:
    # Without a token, Host and Origin are all that keeps a web page from calling the tools.
    hosts = [f"{name}:*" for name in address.loopback_names]
    security = TransportSecuritySettings(
        enable_dns_rebinding_protection=not token,
        allowed_hosts=hosts,
        allowed_origins=[f"http://{host}" for host in hosts],
    )
    app = server.streamable_http_app(transport_security=security)
    try:
        family = socket.AF_INET6 if ":" in address.host else socket.AF_INET
        listener = socket.create_server(address, family=family)
    except OSError as error:
        raise InputError(f"Cannot listen on {address}: {error.strerror}.") from None
    # asyncio leaves Nagle's delay on for a socket that it did not make, which costs each answer 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    print(f"Serving MCP at http://{Address(address.host, listener.getsockname()[1])}/mcp", file=sys.stderr, flush=True)
    config = uvicorn.Config(
        _behind_token(app, token) if token else app, log_level="warning", ws="none", timeout_graceful_shutdown=2
    )
    await uvicorn.Server(config).serve([listener])
