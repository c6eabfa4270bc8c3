"""The parts of signing in that depend on the catalog: storing a granted token, and calling a recorded `SignIn`."""

from fnmatch import fnmatchcase
from typing import Any

from har_to_tools.auth.credentials import CredentialStore
from har_to_tools.auth.forms import insert_credentials
from har_to_tools.auth.grants import build_grant_request, find_token, read_grant, unquoted_text
from har_to_tools.auth.totp import OneTimeCodes
from har_to_tools.catalog.examples import invent_example
from har_to_tools.catalog.model import PATH_PARAMETER, Catalog, Operation, SignIn, Token
from har_to_tools.catalog.schemas import main_type, pointer_keys, values_at
from har_to_tools.catalog.signature import Argument, BoundArguments, arguments_of
from har_to_tools.config.site import Login
from har_to_tools.errors import InputError
from har_to_tools.http.client import HttpClient, HttpResponse
from har_to_tools.words.splitting import split_words


async def sign_in_by_grant(login: Login, http: HttpClient, catalog: Catalog, credentials: CredentialStore) -> None:
    """Sign in with a JSON login or OAuth2, at the URL that the user gave."""
    request = build_grant_request(login)
    request.headers.setdefault("authorization", "")  # leaves out a token that has expired
    if token := read_grant(await http.send(request), login):
        credentials.add_access_token(catalog, token)


def sign_in_path_values(
    operation: Operation, sign_in: SignIn, login: Login, known_values: dict[str, Any]
) -> dict[str, Any]:
    """Return a value for each path parameter of the sign-in operation. Raises `InputError` if one is missing.

    The catalog does not publish a tenant's name, so that comes from `known_values`. If the body has no field for the
    user, the user is the last path parameter.
    """
    names = PATH_PARAMETER.findall(operation.path)
    values = dict(known_values)
    if names and sign_in.password and not sign_in.username:
        values[names[-1]] = login.username
    for name in names:
        if name not in values:
            raise InputError(
                f"Signing in at {operation.path} needs '{name}'. Give it in the first call, which may be "
                f"{operation.name} itself, or list its value under `keep` in overrides.toml and convert again."
            )
    return values


def sign_in_arguments(
    operation: Operation, catalog: Catalog, sign_in: SignIn, login: Login, codes: OneTimeCodes
) -> BoundArguments:
    """Return the body of the sign-in operation: the credentials, and neutral values for other required fields."""
    body: dict[str, Any] = {}
    for argument in arguments_of(operation, catalog):
        if argument.location != "body":
            continue
        if codes.can_fill(argument.name):
            body[argument.name] = codes.generate()
        elif split_words(argument.name) == ("grant", "type"):
            body[argument.name] = "client_credentials" if "client" in sign_in.password.lower() else "password"
        elif argument.required and main_type(argument.schema) == "boolean":
            body[argument.name] = False
        elif argument.required and "enum" in argument.schema:
            body[argument.name] = invent_example(argument.schema, catalog.schemas)
    insert_credentials(body, login, pointer_keys(sign_in.username), pointer_keys(sign_in.password))
    return [(Argument("body", "body", "whole", {}, True), body)] if body else []


def store_issued_tokens(
    response: HttpResponse, catalog: Catalog, sign_in: SignIn, credentials: CredentialStore
) -> None:
    """Take the tokens from the response to the sign-in operation."""
    for token in sign_in.tokens:
        scheme = catalog.security[token.scheme]
        if token.location == "cookie" and scheme.location == "cookie":
            continue  # the cookie jar has it already
        if value := _token_value(response, token):
            credentials.add(scheme, value)
    # If the recording lacked the response, the catalog does not say where the access token is.
    knows_access_token = any(catalog.security[token.scheme].kind != "csrf" for token in sign_in.tokens)
    if not knows_access_token and (access_token := find_token(response.value)):
        credentials.add_access_token(catalog, access_token)


def _token_value(response: HttpResponse, token: Token) -> str:
    if token.location == "header":
        return response.headers.get(token.key, "")
    if token.location == "cookie":
        for line in response.headers.getall("set-cookie", ()):
            name, _, value = line.partition(";")[0].partition("=")
            if fnmatchcase(name.strip(), token.key):
                return value
        return ""
    if not token.key:
        return unquoted_text(response)
    return next((value for value in values_at(response.value, token.key) if isinstance(value, str)), "")
