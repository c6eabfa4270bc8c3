"""The protocols, and their one answer to "read or write?". The first that recognises a request takes it."""

from har_to_tools.errors import InputError
from har_to_tools.har.request import Request
from har_to_tools.protocols.base import Call, Protocol, Verdict, strictest
from har_to_tools.protocols.declared import GraphQLSocket, Grpc, WebSocket
from har_to_tools.protocols.dispatch import Dispatch
from har_to_tools.protocols.graphql import GraphQL
from har_to_tools.protocols.jsonrpc import JsonRpc
from har_to_tools.protocols.messages import Polling
from har_to_tools.protocols.nexacro import Nexacro
from har_to_tools.protocols.rest import Rest
from har_to_tools.protocols.soap import Soap
from har_to_tools.protocols.wording import SAFE_METHODS, judge_extras

REST = Rest()
PROTOCOLS: tuple[Protocol, ...] = (Nexacro(), Soap(), Polling(), GraphQL(), JsonRpc(), Dispatch())
_DECLARED = (Grpc(), WebSocket(), GraphQLSocket())


def protocol_named(name: str) -> Protocol:
    for protocol in (REST, *PROTOCOLS, *_DECLARED):
        if protocol.name == name:
            return protocol
    raise InputError(f"This version cannot speak the protocol '{name}'.")


def recognise(request: Request) -> tuple[Protocol, list[Call]]:
    if request.query or request.media:
        for protocol in PROTOCOLS:
            if calls := protocol.calls(request):
                return protocol, calls
    return REST, REST.calls(request)


def judge(request: Request, only: Call | None = None) -> Verdict:
    """Whether the request, or one call of its batch, reads. Only `read` is safe to send."""
    if request.method not in (*SAFE_METHODS, "POST"):
        changes = request.method in ("PUT", "PATCH", "DELETE")
        return Verdict("write" if changes else "unknown", f"the method is {request.method}")
    protocol, calls = recognise(request)
    verdicts = [protocol.judge(request, call) for call in ([only] if only else calls)]
    if only is None or len(calls) == 1:
        verdicts += judge_extras(request)
    return strictest(verdicts)
