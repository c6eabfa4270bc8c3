"""One exchange on a WebSocket: send a message, or only listen, and return the messages that come."""

import asyncio
from contextlib import suppress
from typing import Any

from aiohttp import ClientError, ClientWebSocketResponse, WSMsgType, WSServerHandshakeError

from har_to_tools.catalog.model import Binding
from har_to_tools.har.bodies import Opaque, parse_json
from har_to_tools.har.request import Request
from har_to_tools.http.client import LISTEN_SECONDS, Http, Reply, json_reply, unreachable

MAX_MESSAGES = 200
_QUIET_SECONDS = 0.5  # after an answer, more of it comes at once or not at all


async def converse(http: Http, request: Request, binding: Binding) -> Reply:
    is_subscription = binding.protocol == "graphql-ws"
    try:
        async with asyncio.timeout(http.timeout):
            async with await http.open_socket(request, ("graphql-transport-ws",) * is_subscription) as socket:
                if is_subscription:
                    return await _subscribe(socket, http, request)
                if request.body:
                    await socket.send_str(request.text)
                return json_reply(request, 200, await _listen(socket, http, awaits_answer=bool(request.body)))
    except WSServerHandshakeError as error:
        return json_reply(request, max(error.status, 400), {"message": "the WebSocket did not open"})
    except (ClientError, OSError) as error:
        raise unreachable(request.origin, error) from None


async def _listen(socket: ClientWebSocketResponse, http: Http, *, awaits_answer: bool) -> list[Any]:
    messages: list[Any] = []
    with suppress(TimeoutError):
        async with asyncio.timeout(min(LISTEN_SECONDS, http.timeout / 2)) as patience:
            last_moment = patience.when() or 0
            async for message in socket:
                if message.type not in (WSMsgType.TEXT, WSMsgType.BINARY):
                    break
                value = parse_json(message.data)
                text = message.data if message.type is WSMsgType.TEXT else {"bytes": len(message.data)}
                messages.append(text if value is Opaque.TEXT else value)
                if len(messages) == MAX_MESSAGES:
                    break
                if awaits_answer:
                    patience.reschedule(min(last_moment, asyncio.get_running_loop().time() + _QUIET_SECONDS))
    return messages


async def _subscribe(socket: ClientWebSocketResponse, http: Http, request: Request) -> Reply:
    authorization = http.headers_for(request).get("authorization")
    await socket.send_json(
        {"type": "connection_init", "payload": {"authorization": authorization} if authorization else {}}
    )
    if (await socket.receive()).type is not WSMsgType.TEXT:
        return json_reply(request, 401, {"message": "the server closed the WebSocket"})
    await socket.send_json({"id": "1", "type": "subscribe", "payload": request.value})
    events = [one for one in await _listen(socket, http, awaits_answer=False) if isinstance(one, dict)]
    if errors := [one.get("payload") for one in events if one.get("type") == "error"]:
        return json_reply(request, 200, {"errors": errors[0]})
    return json_reply(request, 200, [one.get("payload") for one in events if one.get("type") == "next"])
