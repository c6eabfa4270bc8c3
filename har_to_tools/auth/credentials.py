"""Holds the credentials of a session, and knows where in a request each one goes. They exist only in memory."""

import re
from http.cookies import CookieError, Morsel
from typing import Any

from yarl import URL

from har_to_tools.auth.csrf import csrf_cookies
from har_to_tools.auth.saved_session import SavedSession
from har_to_tools.auth.sourced_tokens import SourcedTokens
from har_to_tools.catalog.model import Catalog, Operation, SecurityScheme
from har_to_tools.catalog.security import DEFAULT_API_KEY, access_token_scheme, csrf_schemes
from har_to_tools.config.command_line import API_KEY_VARIABLE
from har_to_tools.config.site import Login
from har_to_tools.errors import InputError
from har_to_tools.har.request import Request
from har_to_tools.http.client import HttpClient, HttpResponse
from har_to_tools.http.connections import basic_authorization
from har_to_tools.privacy.known_secrets import mask_echoed_secrets
from har_to_tools.protocols.request import RequestCredentials

BASIC = SecurityScheme("basic", "header", "Authorization", "Basic")


class CredentialStore:
    """The credentials for one site. Headers and cookies are kept in `http`, which sends them to trusted origins."""

    def __init__(self, http: HttpClient, origin: str) -> None:
        self.http = http
        self._origin = origin
        self.sourced_tokens = SourcedTokens(http)
        self._csrf_token = ""
        self._query_parameters: dict[str, str] = {}
        self._secrets: set[str] = set()
        self.other_secrets: list[str] = []  # of the site's other logins: masked, and never sent
        self._basic_login: tuple[str, str] | None = None

    def load(self, catalog: Catalog, login: Login, api_key: str, saved: SavedSession | None = None) -> None:
        """Add the credentials that need no sign-in: a saved session, a token, API keys, headers and cookies."""
        self._secrets.update(login.secrets())
        if saved:
            self.add_saved_session(catalog, saved)
        if login.token:
            self.add_access_token(catalog, login.token.get_secret_value())
        for name, value in login.api_keys.items():
            self.add(_scheme_named(name, catalog), value.get_secret_value())
        for name, value in login.headers.items():
            self.add(SecurityScheme("api_key", "header", name), value.get_secret_value())
        for name, value in login.cookies.items():
            self.add(SecurityScheme("session", "cookie", name), value.get_secret_value())
        if api_key:
            key_schemes = [scheme for scheme in catalog.security.values() if scheme.kind == "api_key"]
            unfilled = [scheme for scheme in key_schemes if not self._has(scheme)]
            self.add((*unfilled, *key_schemes, DEFAULT_API_KEY)[0], api_key)

    def add_saved_session(self, catalog: Catalog, saved: SavedSession) -> None:
        for cookie in saved.cookies:
            self._add_cookie(cookie)
        if saved.authorization:
            prefix, _, token = saved.authorization.rpartition(" ")
            self.add(SecurityScheme("api_key", "header", "Authorization", prefix), token)
        elif token := saved.access_token():
            self.add_access_token(catalog, token)

    def missing_keys(self, operation: Operation, catalog: Catalog) -> str:
        """Say which of an operation's several API keys are missing, and how to give them. Empty if none is."""
        keys = [catalog.security[name] for name in operation.security if catalog.security[name].kind == "api_key"]
        missing = [scheme.key for scheme in keys if not self._has(scheme)]
        has_other_credentials = len(missing) == len(keys) and bool(self._secrets or len(self.http.cookies))
        if len(keys) < 2 or not missing or has_other_credentials:  # a spec may offer another way to sign in
            return ""
        variables = " and ".join(f"{API_KEY_VARIABLE}_{_variable_name(key)}" for key in missing)
        return (
            f"{operation.name} takes {len(keys)} API keys, and lacks {' and '.join(missing)}. "
            f"Set {variables}, or `login.api_keys`."
        )

    def _has(self, scheme: SecurityScheme) -> bool:
        if scheme.location == "query":
            return scheme.key in self._query_parameters
        return scheme.key.lower() in self.http.credentials

    def add_secret(self, value: str) -> None:
        """Mask this value in responses."""
        self._secrets.add(value)

    def add_access_token(self, catalog: Catalog, token: str) -> None:
        """Add a token that came without a scheme. It goes where the app sends its own token."""
        self.add(access_token_scheme(catalog), token)

    @property
    def has_basic(self) -> bool:
        return self.http.credentials.get("authorization", "").startswith("Basic ")

    def add_basic(self, username: str, password: str) -> None:
        """Add a user and password, to be sent as HTTP Basic."""
        if not username or password.startswith(f"{username}:"):  # an app with one field takes `user:password` in it
            username, _, password = password.partition(":")
        self._secrets.add(password)
        self._basic_login = username, password
        self.add(BASIC, basic_authorization(username, password))

    def add(self, scheme: SecurityScheme, value: str) -> None:
        """Add a credential, to be sent where the scheme says."""
        value = value.strip().removeprefix(f"{scheme.prefix} ")
        if not value.isprintable():
            raise InputError(f"The credential for {scheme.key} holds a line break or control character.")
        if "*" in scheme.key:
            raise InputError(
                f"Part of the name '{scheme.key}' was taken for private data and redacted, so no credential can be "
                "sent under it. List the whole name under `keep` in overrides.toml, and convert again."
            )
        self._secrets.add(value)
        if scheme.kind == "csrf":
            self._csrf_token = value
        elif scheme.location == "cookie":
            self._add_cookie({"name": scheme.key, "value": value, "domain": URL(self._origin).host})
        elif scheme.location == "query":
            self._query_parameters[scheme.key] = value
        else:
            self.http.credentials[scheme.key.lower()] = f"{scheme.prefix} {value}".lstrip()

    def credentials_for(self, operation: Operation, catalog: Catalog, origin: str) -> RequestCredentials:
        """Return what a request for this operation must carry. An origin that is not trusted gets nothing."""
        if origin not in self.http.trusted_origins:
            return RequestCredentials()
        credentials = RequestCredentials(query=dict(self._query_parameters), login=self._basic_login)
        for scheme in csrf_schemes(operation, catalog):
            if token := self.csrf_token_for(origin + operation.path):
                getattr(credentials, scheme.location)[scheme.key] = token
        if operation.method not in ("GET", "HEAD"):
            credentials.add_origin(origin)
        return credentials

    def add_sourced_tokens(
        self, credentials: RequestCredentials, schemes: list[SecurityScheme], request: Request
    ) -> None:
        """Add the tokens from the pages that were fetched for these schemes. `request` is the call without them."""
        for scheme in schemes:
            if token := self.sourced_tokens.token_for(scheme, request):
                self._secrets.add(token)
                getattr(credentials, scheme.location)[scheme.key] = token

    def csrf_token_for(self, url: str) -> str:
        """Return the CSRF token. A cookie that scripts should copy comes first, because the site keeps it current."""
        for name, value in csrf_cookies(self.http.cookies_for(url)).items():
            if name.lower().endswith("token") and name != "_token":
                return value
        return self._csrf_token

    def update_csrf_token(self, response: HttpResponse, catalog: Catalog) -> bool:
        """Take the CSRF token from the response's headers. Returns whether there was a new one."""
        for scheme in catalog.security.values():
            token = response.headers.get(scheme.key, "") if scheme.kind == "csrf" else ""
            if token and token != self._csrf_token and token.lower() != "required":
                self.add(scheme, token)
                return True
        return False

    def forget_csrf_token(self) -> None:
        self.sourced_tokens.forget()
        self._csrf_token = ""

    def mask(self, text: str) -> str:
        """Mask this session's credentials in a text, since a response may echo them."""
        cookie_values = (cookie.value for cookie in self.http.cookies)
        return mask_echoed_secrets(text, (*self._secrets, *self.other_secrets), cookie_values, "******")

    def _add_cookie(self, cookie: dict[str, Any]) -> None:
        """Put a cookie, in the form in which a browser saves it, into the jar."""
        morsel: Morsel[str] = Morsel()
        try:
            morsel.set(cookie["name"], cookie["value"], cookie["value"])
        except (CookieError, KeyError):
            return  # a browser keeps names that no server would set
        domain = str(cookie.get("domain", ""))
        morsel["path"] = cookie.get("path", "/")
        morsel["domain"] = domain if domain.startswith(".") else ""
        self.http.cookies.update_cookies({morsel.key: morsel}, URL.build(scheme="https", host=domain.lstrip(".")))


def _scheme_named(name: str, catalog: Catalog) -> SecurityScheme:
    """Find a scheme by its header, parameter or cookie, or by its own name. Case and punctuation do not count."""
    schemes = {key: scheme for key, scheme in catalog.security.items() if scheme.kind in ("api_key", "session")}
    by_name = {_variable_name(key): scheme for key, scheme in schemes.items()}
    by_key = {_variable_name(scheme.key): scheme for scheme in reversed(schemes.values())}
    if scheme := (by_name | by_key).get(_variable_name(name)):
        return scheme
    known = ", ".join(scheme.key for scheme in schemes.values()) or "none"
    raise InputError(f"The catalog has no API key named '{name}'. Its keys: {known}.")


def _variable_name(name: str) -> str:
    return re.sub(r"[\W_]+", "_", name).strip("_").upper()
