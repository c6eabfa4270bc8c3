"""The parts of signing in that depend on the catalog: storing a granted token, and calling a recorded `SignIn`."""

import base64
from fnmatch import fnmatchcase
from typing import Any

from har_to_tools.auth.credentials import CredentialStore
from har_to_tools.auth.failures import SignInFailure
from har_to_tools.auth.grants import build_grant_request, issued_cookies, read_grant, unquoted_text
from har_to_tools.auth.methods import browser_advice
from har_to_tools.auth.token_fields import find_token
from har_to_tools.catalog.constants import constants_to_send
from har_to_tools.catalog.model import PATH_PARAMETER, Catalog, Operation, SignIn, Token
from har_to_tools.catalog.schemas import pointer_keys
from har_to_tools.config.site import Login
from har_to_tools.errors import InputError
from har_to_tools.http.client import HttpClient, HttpResponse
from har_to_tools.protocols.base import find_error_message

_PLACES = {"body": "token", "header": "header", "cookie": "cookie"}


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
    values = constants_to_send(operation, {"path": known_values}).get("path", {}) | known_values
    if names and sign_in.password and not sign_in.username:
        values[names[-1]] = login.username
    for name in names:
        if name not in values:
            raise InputError(
                f"Signing in at {operation.path} needs '{name}'. Give it in the first call, which may be "
                f"{operation.name} itself, or list its value under `keep` in overrides.toml and convert again."
            )
    return values


def store_issued_tokens(
    response: HttpResponse, catalog: Catalog, sign_in: SignIn, username: str, credentials: CredentialStore
) -> bool:
    """Take the tokens from the response to the sign-in operation. Returns whether one of them is a credential."""
    has_credential = False
    for token in sign_in.tokens:
        scheme = catalog.security[token.scheme]
        if value := _token_value(response, token, username):
            has_credential |= scheme.kind != "csrf"
            if not token.location == scheme.location == "cookie":  # the cookie jar has that already
                credentials.add(scheme, value)
            if token.template:
                credentials.add_secret(_text_at(response.value, token.key))
    # If the recording lacked the response, the catalog does not say where the access token is.
    if not _credential_tokens(catalog, sign_in) and (access_token := find_token(response.value)):
        credentials.add_access_token(catalog, access_token)
        return True
    return has_credential


def check_issued(response: HttpResponse, catalog: Catalog, sign_in: SignIn, username: str) -> None:
    """Raise if the response lacks the credential that the app's own sign-in gave.

    A token counts for more than a cookie, because many sites set their cookie for anyone.
    """
    expected = _credential_tokens(catalog, sign_in)
    if any(_token_value(response, token, username) for token in expected if token.location != "cookie"):
        return
    tokens = [token for token in expected if token.location != "cookie"]
    if expected and (tokens or not any(_token_value(response, token, username) for token in expected)):
        names = " or ".join(f"the {_PLACES[token.location]} {token.key}".rstrip() for token in tokens or expected)
        message = find_error_message(response.value) if isinstance(response.value, dict) else ""
        reason = f"the response lacks {names}, which the app got" + (f'; it says "{message}"' if message else "")
        raise SignInFailure("unclear", reason, message).to_error(advice=browser_advice(response.request.origin))


def _credential_tokens(catalog: Catalog, sign_in: SignIn) -> list[Token]:
    return [token for token in sign_in.tokens if catalog.security[token.scheme].kind != "csrf"]


def _token_value(response: HttpResponse, token: Token, username: str) -> str:
    if token.template:
        names = PATH_PARAMETER.findall(token.template)
        values = {name: username if name == "username" else _text_at(response.value, name) for name in names}
        text = PATH_PARAMETER.sub(lambda match: values[match[1]], token.template) if all(values.values()) else ""
        return base64.b64encode(text.encode()).decode() if token.is_base64 else text
    if token.location == "header":
        return response.headers.get(token.key, "")
    if token.location == "cookie":
        return next((value for name, value in issued_cookies(response).items() if fnmatchcase(name, token.key)), "")
    return _text_at(response.value, token.key) if token.key else unquoted_text(response)


def _text_at(value: Any, pointer: str) -> str:
    """Return the text or whole number that a JSON Pointer leads to, or an empty string."""
    for key in pointer_keys(pointer):
        if isinstance(value, list):
            value = {str(index): item for index, item in enumerate(value)}
        value = value.get(key) if isinstance(value, dict) else None
    return str(value) if type(value) in (str, int) else ""
