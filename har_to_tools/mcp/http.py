"""Serving MCP over streamable HTTP. On any address other than loopback, clients must send a token."""

import socket
import sys
from typing import Any

import uvicorn
from mcp.server import Server
from mcp.server.transport_security import TransportSecuritySettings
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from har_to_tools.config.bind_address import BindAddress, has_bearer_token
from har_to_tools.errors import InputError


def _require_token(app: ASGIApp, token: str) -> ASGIApp:
    async def check_token(scope: Scope, receive: Receive, send: Send) -> None:
        authorization = dict(scope.get("headers", ())).get(b"authorization", b"").decode(errors="replace")
        if scope["type"] == "lifespan" or has_bearer_token(authorization, token):
            await app(scope, receive, send)
        else:
            refusal = JSONResponse(
                {"error": "Send the token in the header `Authorization: Bearer TOKEN`."},
                401,
                {"WWW-Authenticate": "Bearer"},
            )
            await refusal(scope, receive, send)

    return check_token


async def serve_http(server: Server[Any], address: BindAddress, token: str) -> None:
    """Serve until the process is stopped. With an empty `token`, no token is required."""
    # Without a token, only the checks of Host and Origin stop a web page from calling the tools.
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
    # asyncio turns off Nagle's algorithm only for its own sockets. Left on, it delays each response by 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    _, port, *_ = listener.getsockname()  # the system chooses one if the address has port 0
    print(f"Serving MCP at http://{BindAddress(address.host, port)}/mcp", file=sys.stderr, flush=True)
    config = uvicorn.Config(
        _require_token(app, token) if token else app, log_level="warning", ws="none", timeout_graceful_shutdown=2
    )
    await uvicorn.Server(config).serve([listener])
