"""Signing in without a browser, by the login that the catalog noted or that the user configured."""

from fnmatch import fnmatchcase
from typing import Any

from har_to_tools.auth.credentials import Keyring
from har_to_tools.auth.failures import check_accepted, failure_in
from har_to_tools.auth.forms import ONE_TIME_CODES
from har_to_tools.auth.grants import find_token, grant_request, missing_grant
from har_to_tools.auth.totp import OneTimeCodes
from har_to_tools.catalog.examples import invent
from har_to_tools.catalog.model import SLOT, Catalog, Operation, SignIn, Token
from har_to_tools.catalog.schemas import main_type, pointer_keys, values_at
from har_to_tools.catalog.signature import Argument, Bound, arguments_of
from har_to_tools.client.request import with_path_values
from har_to_tools.config.site import Login
from har_to_tools.errors import InputError
from har_to_tools.http.client import Http, HttpResponse
from har_to_tools.words.splitting import split_words


async def obtain_grant(login: Login, http: Http, catalog: Catalog, keyring: Keyring) -> None:
    """A JSON login or OAuth2, at the URL that the user gave."""
    request = grant_request(login)
    request.headers.setdefault("authorization", "")  # not the token that has just expired
    response = await http.send(request)
    if failure := failure_in(response) or missing_grant(response, login):
        raise failure.error()
    if token := find_token(response.value, login.token_field):
        keyring.carry_token(catalog, token)


def sign_in_operation(catalog: Catalog, sign_in: SignIn, login: Login, values: dict[str, Any]) -> Operation:
    """A tenant in its path is not published, so it comes from `values`. A user that the body lacks is in the path."""
    operation = catalog.operation(sign_in.operation)
    slots = SLOT.findall(operation.path)
    if slots and sign_in.password and not sign_in.username:
        values = values | {slots[-1]: login.username}
    if missing := [slot for slot in slots if slot not in values]:
        raise InputError(
            f"Signing in at {operation.path} needs '{missing[0]}'. Give it in the first call, which may be "
            f"{operation.name} itself, or list its value under `keep` in overrides.toml and convert again."
        )
    return with_path_values(operation, values)


def sign_in_arguments(
    operation: Operation, catalog: Catalog, sign_in: SignIn, login: Login, codes: OneTimeCodes
) -> Bound:
    fields: dict[str, Any] = {}
    for argument in arguments_of(operation, catalog):
        words = split_words(argument.name)
        if argument.location != "body":
            continue
        if codes.has_secret and ONE_TIME_CODES.intersection(words):
            fields[argument.name] = codes.take()
        elif words == ("grant", "type"):
            fields[argument.name] = "client_credentials" if "client" in sign_in.password.lower() else "password"
        elif argument.required and main_type(argument.schema) == "boolean":
            fields[argument.name] = False
        elif argument.required and "enum" in argument.schema:
            fields[argument.name] = invent(argument.schema, catalog.schemas)
    for pointer, value in ((sign_in.username, login.username), (sign_in.password, login.password.get_secret_value())):
        if keys := pointer_keys(pointer):
            holder = fields
            for key in keys[:-1]:
                holder = holder.setdefault(key, {})
            holder[keys[-1]] = value
    return [(Argument("body", "body", "whole", {}, True), fields)] if fields else []


def take_credentials(response: HttpResponse, catalog: Catalog, sign_in: SignIn, keyring: Keyring) -> None:
    """Cookies need no taking: the jar has them already."""
    check_accepted(response)
    for token in sign_in.tokens:
        scheme = catalog.security[token.scheme]
        if (token.location, scheme.location) != ("cookie", "cookie") and (value := _issued(response, token)):
            keyring.carry(scheme, value)
    has_session = any(catalog.security[token.scheme].kind != "csrf" for token in sign_in.tokens)
    if not has_session and (found := find_token(response.value)):  # the recording lacked the response
        keyring.carry_token(catalog, found)


def _issued(response: HttpResponse, token: Token) -> str:
    if token.location == "header":
        return response.headers.get(token.key, "")
    if token.location == "cookie":
        pairs = (line.partition(";")[0].partition("=") for line in response.headers.getall("set-cookie", ()))
        return next((value for name, _, value in pairs if fnmatchcase(name.strip(), token.key)), "")
    if not token.key:
        return response.text.strip('"\r\n ')
    return next((value for value in values_at(response.value, token.key) if isinstance(value, str)), "")
