"""Protocols that only a spec or a script reveals. No recorded request is taken for one."""

from typing import Any

from har_to_tools.catalog.model import Binding
from har_to_tools.errors import InputError
from har_to_tools.har.request import Request
from har_to_tools.protocols.base import Call, Context, Message, Protocol
from har_to_tools.protocols.graphql import GraphQL


class _Declared(Protocol):
    def calls(self, request: Request) -> list[Call]:
        return []

    def mock(self, request: Request, calls: list[Call], real: Any) -> Any:
        return {}


class Grpc(_Declared):
    name = "grpc"

    def encode(self, binding: Binding, arguments: Any, context: Context) -> Message:
        if binding.wire.get("streams"):
            raise InputError("This gRPC method streams, and only unary ones can be called.")
        return super().encode(binding, arguments, context)


class WebSocket(_Declared):
    """The body, if there is one, is the one message to send."""

    name = "websocket"


class GraphQLSocket(GraphQL):
    """A subscription."""

    name = "graphql-ws"
