"""Plain HTTP calls, named by method and path."""

from typing import Any

from har_to_tools.har.request import Request
from har_to_tools.protocols.base import Call, Protocol
from har_to_tools.protocols.mocks import like


class Rest(Protocol):
    name = "rest"

    def calls(self, request: Request) -> list[Call]:
        return [Call("", request.value)]

    def mock(self, request: Request, calls: list[Call], real: Any) -> Any:
        return like(real, request.value)
