"""Where a catalog's credentials go, and what its sign-in sends. The clients and the API reference share these."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from heapq import merge
from typing import Any

from msgspec.structs import replace

from har_to_tools.catalog.examples import invent_example
from har_to_tools.catalog.memo import once_per_catalog
from har_to_tools.catalog.model import Catalog, LoginForm, Operation, SecurityScheme, SignIn
from har_to_tools.catalog.schemas import main_type, pointer_keys
from har_to_tools.catalog.signature import Argument, BoundArguments, arguments_of, body_schema
from har_to_tools.words.sensitive import is_csrf_name
from har_to_tools.words.splitting import split_words

BEARER = SecurityScheme("bearer", "header", "Authorization", "Bearer")
DEFAULT_API_KEY = SecurityScheme("api_key", "header", "X-API-Key")
# The framework of a login form is not known, so its token is sent under each of the usual names.
USUAL_CSRF_HEADERS = ("x-csrf-token", "x-csrftoken", "x-xsrf-token")


def csrf_schemes(operation: Operation, catalog: Catalog) -> list[SecurityScheme]:
    """Return the operation's security schemes that are CSRF tokens."""
    schemes = (catalog.security[name] for name in operation.security)
    return [scheme for scheme in schemes if scheme.kind == "csrf"]


def may_give_csrf_token(read: Operation, operation: Operation, catalog: Catalog) -> bool:
    """Whether the read is named for the token, or is an RPC call on the operation's URL, and needs no arguments."""
    if _served_by(read) not in ((operation.origin, None), (operation.origin, operation.path)):
        return False
    return not any(argument.required for argument in arguments_of(read, catalog))


def possible_csrf_sources(operation: Operation, catalog: Catalog) -> Iterator[Operation]:
    """Yield the reads that may give the token if they need no arguments, in the catalog's order."""
    positions = _csrf_source_positions(catalog)
    for position in merge(*(positions.get((operation.origin, path), ()) for path in (None, operation.path))):
        yield catalog.operations[position]


@once_per_catalog
def _csrf_source_positions(catalog: Catalog) -> dict[tuple[str, str | None], list[int]]:
    positions: dict[tuple[str, str | None], list[int]] = {}
    for position, read in enumerate(catalog.operations):
        if read.effect == "read" and (served := _served_by(read)):
            positions.setdefault(served, []).append(position)
    return positions


def _served_by(read: Operation) -> tuple[str, str | None] | None:
    """The origin and path for which the read may give a CSRF token. The path is None if it serves every path."""
    if is_csrf_name(read.path):
        return read.origin, None
    return (read.origin, read.path) if read.binding.call else None


def access_token_scheme(catalog: Catalog) -> SecurityScheme:
    """Return the scheme for a token that came without one: that in which the app sends its own."""
    schemes = [scheme for scheme in catalog.security.values() if scheme.kind != "csrf"]
    for scheme in schemes:
        if scheme.key.lower() == "authorization" and scheme.kind != "basic":
            return scheme
    if schemes and all(scheme.kind == "api_key" for scheme in schemes):
        return schemes[0]
    return BEARER


def usable_sign_in(catalog: Catalog) -> SignIn | None:
    """Return the catalog's sign-in, unless it is only one step of a flow that a browser must go through."""
    return None if _is_step_of_flow(catalog) else catalog.sign_in


def usable_form(catalog: Catalog) -> LoginForm | None:
    """Return the catalog's login form, unless it is only one step of such a flow."""
    return None if _is_step_of_flow(catalog) else catalog.login_form


def _is_step_of_flow(catalog: Catalog) -> bool:
    """Whether the recorded sign-in gave a code or a cookie, with which the app then got its access token."""
    sign_in = catalog.sign_in
    if sign_in is None:
        return False
    issued = {token.scheme for token in sign_in.tokens}
    if issued:
        other_bearers = {name for name, scheme in catalog.security.items() if scheme.kind == "bearer"} - issued
        calls = [operation for operation in catalog.operations if operation.samples and operation.security]
        gives_only_cookies = all(catalog.security[name].kind in ("session", "csrf") for name in issued)
        return gives_only_cookies and 2 * sum(not other_bearers.isdisjoint(call.security) for call in calls) > len(
            calls
        )
    operation, endpoint = catalog.operation(sign_in.operation), token_endpoint(catalog)
    has_response = any(schema for response in operation.responses for schema in response.content.values())
    return has_response and endpoint is not None and endpoint.samples > 0 and endpoint.name != operation.name


def token_endpoint(catalog: Catalog) -> Operation | None:
    """Return the operation that takes a `grant_type`."""
    for operation in catalog.find(method="POST"):
        fields = (body_schema(operation, catalog) or {}).get("properties", {})
        if "{" not in operation.path and "grant_type" in (*fields, *(item.name for item in operation.constants)):
            return operation
    return None


def arguments_with_login(operation: Operation, catalog: Catalog) -> list[Argument]:
    """Return the operation's arguments. Unlike those of `arguments_of`, a sign-in's have the user and the password."""
    return arguments_of(
        operation, replace(catalog, sign_in=None) if catalog.is_sign_in_operation(operation) else catalog
    )


def sign_in_body(
    catalog: Catalog, sign_in: SignIn, username: str, password: str, given: dict[str, Any]
) -> BoundArguments:
    """Return the body of the sign-in: the credentials, the `given` fields, and neutral values where required."""
    operation = catalog.operation(sign_in.operation)
    body: Any = deepcopy(sign_in.positional) or {}
    if not sign_in.positional:
        constants = {constant.name for constant in operation.constants}
        for argument in arguments_of(operation, catalog):
            if argument.location == "body" and argument.name not in constants:
                body |= neutral_sign_in_field(argument, sign_in, catalog)
        body |= given
    _insert(body, pointer_keys(sign_in.username), username)
    _insert(body, pointer_keys(sign_in.password), password)
    return [(Argument("body", "body", "whole", {}, True), body)] if body else []


def insert_login(fields: dict[str, Any], form: LoginForm, username: str, password: str) -> None:
    """Put the user and the password among the fields of a login form."""
    for name, value in ((form.username, username), (form.password, password)):
        _insert(fields, name.split(".") if form.is_json else [name], value)


def _insert(body: Any, keys: Sequence[str], value: str) -> None:
    """Put a value into a body, at a path of keys. An empty path or name is skipped."""
    for key in keys[:-1]:
        body = body[int(key)] if isinstance(body, list) else body.setdefault(key, {})
    if keys and keys[-1]:
        body[int(keys[-1]) if isinstance(body, list) else keys[-1]] = value


def neutral_sign_in_field(argument: Argument, sign_in: SignIn, catalog: Catalog) -> dict[str, Any]:
    """Return a sign-in's body field with a neutral value. Empty if the field can be left out."""
    if split_words(argument.name) == ("grant", "type"):
        return {argument.name: "client_credentials" if "client" in sign_in.password.lower() else "password"}
    if argument.required and main_type(argument.schema) == "boolean":
        return {argument.name: False}
    if argument.required and "enum" in argument.schema:
        return {argument.name: invent_example(argument.schema, catalog.schemas)}
    return {}
