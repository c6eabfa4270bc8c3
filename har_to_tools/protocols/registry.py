"""The protocols. The first that recognises a request takes it."""

from har_to_tools.errors import InputError
from har_to_tools.har.request import Request
from har_to_tools.protocols.base import Call, Protocol
from har_to_tools.protocols.declared import GraphQLSocket, Grpc, WebSocket
from har_to_tools.protocols.dispatch import Dispatch
from har_to_tools.protocols.graphql import GraphQL
from har_to_tools.protocols.jsonrpc import JsonRpc
from har_to_tools.protocols.nexacro import Nexacro
from har_to_tools.protocols.polling import Polling
from har_to_tools.protocols.rest import Rest
from har_to_tools.protocols.soap import Soap

REST = Rest()
PROTOCOLS: tuple[Protocol, ...] = (Nexacro(), Soap(), Polling(), GraphQL(), JsonRpc(), Dispatch())
_DECLARED = (Grpc(), WebSocket(), GraphQLSocket())


def protocol_named(name: str) -> Protocol:
    for protocol in (REST, *PROTOCOLS, *_DECLARED):
        if protocol.name == name:
            return protocol
    raise InputError(f"This version cannot speak the protocol '{name}'.")


def recognise(request: Request) -> tuple[Protocol, list[Call]]:
    if request.query or request.media or request.method == "POST":
        for protocol in PROTOCOLS:
            if calls := protocol.calls(request):
                return protocol, calls
    return REST, REST.calls(request)
