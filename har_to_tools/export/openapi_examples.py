"""The example request that Swagger UI fills in: the one that the client would send for invented arguments."""

from typing import Any

from msgspec.structs import replace

from har_to_tools.catalog.examples import invent_example
from har_to_tools.catalog.model import Catalog, Constant, Operation, Schema
from har_to_tools.catalog.schemas import main_type
from har_to_tools.catalog.security import sign_in_body
from har_to_tools.catalog.signature import Argument, body_schema
from har_to_tools.errors import InputError
from har_to_tools.export.wiki.values import ExampleCall, Keys
from har_to_tools.har.request import Request
from har_to_tools.protocols.request import RequestCredentials, build_request

_UNUSED_ID = 999_999_999  # a write that is sent unchanged should find no record


def example_request(operation: Operation, catalog: Catalog) -> Request | None:
    """Return a request with the envelope, the published constants and invented arguments. None if there is none."""
    try:
        call = _LiteralCall(operation, catalog)
        bound = call.bound
        if catalog.sign_in and catalog.is_sign_in_operation(operation):
            given = {argument.name: value for argument, value in bound if argument.location == "body"}
            bound = [(argument, value) for argument, value in bound if argument.location not in ("body", "whole")]
            bound += sign_in_body(catalog, catalog.sign_in, "someone@example.com", "********", given)
        public = replace(operation, constants=call.constants)
        return build_request(public, catalog, "http://-", bound, RequestCredentials())
    except InputError:
        return None


class _LiteralCall(ExampleCall):
    """The arguments of the API reference's example, with invented values in place of its shell variables."""

    def placeholder(self, keys: Keys, schema: Schema) -> Any:
        if self.is_write and main_type(schema) in ("integer", "number"):
            return min(_UNUSED_ID, schema.get("maximum", _UNUSED_ID))
        name = next((key for key in reversed(keys) if key != "0"), "")
        return invent_example({"type": main_type(schema) or "string", "format": schema.get("format", "")}, {}, name)

    def positional_arguments(self, argument: Argument) -> Any:
        return []

    def without_private_value(self, constant: Constant) -> Constant:
        if not constant.private_key:
            return constant
        fields = (body_schema(self.operation, self.catalog) or {}).get("properties", {})
        schema = fields.get(constant.name, {}) if constant.location == "body" else {}
        return Constant(constant.location, constant.name, self.placeholder((constant.name,), schema))
