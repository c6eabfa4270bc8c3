"""Reading a tool call's arguments from the message's own text, since the SDK turns each fraction into a float."""

import asyncio
import sys
from collections.abc import AsyncIterator
from typing import Any

from mcp import types
from mcp.server import ServerRequestContext

from har_to_tools.har.bodies import parse_json
from har_to_tools.har.exact_json import write_json

_TEXT_KEY = "har-to-tools/message"  # in `_meta`, which the SDK passes on unchanged


async def stdin_lines() -> AsyncIterator[str]:
    """Yield the messages on standard input. A tool call carries a copy of its own text."""
    while data := await asyncio.to_thread(sys.stdin.buffer.readline):
        line = data.decode(errors="replace")
        yield _with_own_text(line)


def _with_own_text(line: str) -> str:
    message = parse_json(line)
    params = message.get("params") if isinstance(message, dict) and message.get("method") == "tools/call" else None
    if not isinstance(params, dict) or not isinstance(params.setdefault("_meta", {}), dict):
        return line
    params["_meta"][_TEXT_KEY] = line
    try:
        return write_json(message)
    except (UnicodeEncodeError, RecursionError):  # the SDK reports what is wrong
        return line


async def exact_arguments(
    context: ServerRequestContext[Any, Any], params: types.CallToolRequestParams
) -> dict[str, Any]:
    """Return the call's arguments, in which each number has the digits that the client wrote."""
    text = await context.request.body() if context.request else dict(params.meta or {}).get(_TEXT_KEY)
    message = parse_json(text, exact=True) if isinstance(text, str | bytes) else None
    exact = message.get("params") if isinstance(message, dict) else None
    arguments = exact.get("arguments") if isinstance(exact, dict) else None
    return arguments if isinstance(arguments, dict) and arguments == params.arguments else params.arguments or {}
