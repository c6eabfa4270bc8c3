"""Where a catalog's credentials go, and what its sign-in sends. The client and the generated clients share these."""

from typing import Any

from har_to_tools.catalog.examples import invent_example
from har_to_tools.catalog.model import Catalog, Operation, SecurityScheme, SignIn
from har_to_tools.catalog.schemas import main_type
from har_to_tools.catalog.signature import Argument
from har_to_tools.words.splitting import split_words

BEARER = SecurityScheme("bearer", "header", "Authorization", "Bearer")
DEFAULT_API_KEY = SecurityScheme("api_key", "header", "X-API-Key")


def csrf_schemes(operation: Operation, catalog: Catalog) -> list[SecurityScheme]:
    """Return the operation's security schemes that are CSRF tokens."""
    schemes = (catalog.security[name] for name in operation.security)
    return [scheme for scheme in schemes if scheme.kind == "csrf"]


def access_token_scheme(catalog: Catalog) -> SecurityScheme:
    """Return the scheme for a token that came without one: that in which the app sends its own."""
    schemes = [scheme for scheme in catalog.security.values() if scheme.kind != "csrf"]
    for scheme in schemes:
        if scheme.key.lower() == "authorization" and scheme.kind != "basic":
            return scheme
    if schemes and all(scheme.kind == "api_key" for scheme in schemes):
        return schemes[0]
    return BEARER


def neutral_sign_in_field(argument: Argument, sign_in: SignIn, catalog: Catalog) -> dict[str, Any]:
    """Return a sign-in's body field with a neutral value. Empty if the field can be left out."""
    if split_words(argument.name) == ("grant", "type"):
        return {argument.name: "client_credentials" if "client" in sign_in.password.lower() else "password"}
    if argument.required and main_type(argument.schema) == "boolean":
        return {argument.name: False}
    if argument.required and "enum" in argument.schema:
        return {argument.name: invent_example(argument.schema, catalog.schemas)}
    return {}
