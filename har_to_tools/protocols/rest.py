"""Plain HTTP calls, named by method and path."""

from typing import Any

from har_to_tools.har.request import Request
from har_to_tools.protocols.base import Call, Protocol
from har_to_tools.protocols.mocks import mock_write_response


class Rest(Protocol[Call]):
    """The protocol of every request that no other protocol recognises."""

    name = "rest"
    is_named_by_path = True
    has_complete_specs = True
    can_sign_in = True
    in_generated_clients = True

    def calls(self, request: Request) -> list[Call]:
        return [Call("", request.value)]

    def mock(self, request: Request, calls: list[Call], sample: Any) -> Any:
        return mock_write_response(sample, calls[0].record or request.value)
