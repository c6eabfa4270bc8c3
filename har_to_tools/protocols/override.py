"""A POST that stands for another method, which it names in a `_method` parameter or in a header."""

from typing import Any

from har_to_tools.catalog.model import Binding
from har_to_tools.har.bodies import Opaque
from har_to_tools.har.request import Request
from har_to_tools.protocols.base import Call, CallLayout, Protocol
from har_to_tools.protocols.mocks import mock_write_response

OVERRIDE_HEADERS = ("x-http-method-override", "x-http-method", "x-method-override")
OVERRIDE_KEYS = ("_method", "x-http-method-override")
# What each name stands for. MERGE is the older OData name of PATCH.
_METHODS = {"GET": "GET", "PUT": "PUT", "PATCH": "PATCH", "MERGE": "PATCH", "DELETE": "DELETE"}


class MethodOverride(Protocol[Call]):
    """Each method is its own operation. It is sent as a POST, like the app's, since the server may take no other."""

    name = "method-override"
    in_generated_clients = True

    def calls(self, request: Request) -> list[Call]:
        if request.method != "POST":
            return []
        for header in OVERRIDE_HEADERS:
            if (name := request.headers.get(header, "").upper()) in _METHODS:
                return [Call(name, request.value, wire={"header": header}, method=_METHODS[name])]
        for key, value in request.query:
            if name := _named_method(key, value):
                return [Call(name, request.value, {key: value}, location="query", method=_METHODS[name])]
        fields = request.value if isinstance(request.value, dict) else {}
        for key, value in fields.items():
            if name := _named_method(key, value):
                arguments = {other: child for other, child in fields.items() if other != key}
                return [Call(name, arguments or Opaque.MISSING, {key: value}, method=_METHODS[name])]
        return []

    def layout(self, binding: Binding) -> CallLayout:
        headers = {binding.wire["header"]: binding.call} if "header" in binding.wire else {}
        return super().layout(binding)._replace(headers=headers)

    def mock(self, request: Request, calls: list[Call], sample: Any) -> Any:
        return mock_write_response(sample, calls[0].record or calls[0].arguments)


def _named_method(key: str, value: Any) -> str:
    is_override = key.lower() in OVERRIDE_KEYS and isinstance(value, str) and value.upper() in _METHODS
    return value.upper() if is_override else ""
