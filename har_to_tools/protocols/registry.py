"""The list of protocols, and finding the one for a request or an operation."""

from collections.abc import Iterable
from typing import Any

from har_to_tools.catalog.model import Operation
from har_to_tools.har.reader import Exchange
from har_to_tools.har.request import Request
from har_to_tools.protocols.base import Call, Protocol
from har_to_tools.protocols.batch import Batch
from har_to_tools.protocols.broker import Broker
from har_to_tools.protocols.call_kw import CallKw
from har_to_tools.protocols.connect import Connect
from har_to_tools.protocols.dispatch import Dispatch
from har_to_tools.protocols.ext_direct import ExtDirect
from har_to_tools.protocols.graphql import GraphQL, GraphQLSubscription
from har_to_tools.protocols.grpc import Grpc
from har_to_tools.protocols.jsonp import Jsonp
from har_to_tools.protocols.jsonrpc import JsonRpc
from har_to_tools.protocols.nexacro import Nexacro
from har_to_tools.protocols.next_action import NextAction
from har_to_tools.protocols.override import MethodOverride
from har_to_tools.protocols.polling import Polling
from har_to_tools.protocols.rest import Rest
from har_to_tools.protocols.routes import FrontController
from har_to_tools.protocols.soap import Soap
from har_to_tools.protocols.socketio import SocketIo
from har_to_tools.protocols.trpc import Trpc
from har_to_tools.protocols.websocket import JsonMessages, WebSocket

_REST = Rest()
_SOCKETS = (JsonMessages(), SocketIo())
# A request belongs to the first of these that recognises it, or else to REST.
_RECORDED: tuple[Protocol[Any], ...] = (
    *_SOCKETS,
    Batch(),
    NextAction(),
    Nexacro(),
    Soap(),
    Polling(),
    GraphQL(),
    Trpc(),
    Connect(),
    CallKw(),
    JsonRpc(),
    ExtDirect(),
    Jsonp(),
    Dispatch(),
    MethodOverride(),
)
# These unpack the exchanges of a recording, each from what the one before it gives.
_CARRIERS: tuple[Protocol[Any], ...] = (
    Polling(),
    Batch(),
    Trpc(),
    NextAction(),
    Jsonp(),
    FrontController(),
    *_SOCKETS,
)
# Operations of these come only from a spec or a script.
_DECLARED: tuple[Protocol[Any], ...] = (Grpc(), WebSocket(), GraphQLSubscription(), Broker())
_BY_NAME = {protocol.name: protocol for protocol in (_REST, *_RECORDED, *_DECLARED)}


class _Unknown(Protocol[Call]):
    """A protocol in a catalog that a newer version wrote. Its operations are listed, but cannot be called."""

    def __init__(self, name: str) -> None:
        self.name = name

    def why_not_callable(self) -> str:
        return f"uses the protocol '{self.name}', which this version does not support"


def protocol_of(operation: Operation) -> Protocol[Any]:
    """Return the protocol that the operation uses."""
    name = operation.binding.protocol
    return _BY_NAME.get(name) or _Unknown(name)


def unpack(exchanges: Iterable[Exchange]) -> Iterable[Exchange]:
    """Return the exchanges of one recording, with each that only carries others replaced by those."""
    for protocol in _CARRIERS:
        exchanges = protocol.unpack(exchanges)
    return exchanges


def recognise(request: Request) -> tuple[Protocol[Any], list[Call]]:
    """Return the request's protocol, and the calls that it makes."""
    if request.query or request.media or request.method == "POST":
        for protocol in _RECORDED:
            if calls := protocol.calls(request):
                return protocol, calls
    return _REST, _REST.calls(request)
