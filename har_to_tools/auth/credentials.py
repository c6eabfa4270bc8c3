"""The credentials in hand, and where each travels. They exist only in memory."""

from http.cookies import CookieError, Morsel
from typing import Any
from urllib.parse import unquote

from yarl import URL

from har_to_tools.auth.saved_session import SavedSession
from har_to_tools.catalog.model import Catalog, Operation, SecurityScheme
from har_to_tools.client.request import Additions
from har_to_tools.config.site import Login
from har_to_tools.errors import InputError
from har_to_tools.http.client import Http, HttpResponse
from har_to_tools.http.connections import basic_authorization
from har_to_tools.privacy.masking import spellings
from har_to_tools.words.sensitive import is_csrf_name

BEARER = SecurityScheme("bearer", "header", "Authorization", "Bearer")
_SHORTEST_MASKED = 8


class Keyring:
    def __init__(self, http: Http, origin: str) -> None:
        self.csrf = ""
        self._http = http
        self._origin = origin
        self._in_query: dict[str, str] = {}
        self._secrets: set[str] = set()
        self._login: tuple[str, str] | None = None

    def load(self, catalog: Catalog, login: Login, api_key: str) -> None:
        """Take what the user gave ready-made."""
        self._secrets.update(login.secrets())
        if login.session:
            saved = SavedSession.load(login.session)
            for cookie in saved.cookies:
                self._restore(cookie)
            if token := saved.token():
                self.carry_token(catalog, token)
        if login.token:
            self.carry_token(catalog, login.token.get_secret_value())
        if api_key:
            schemes = [scheme for scheme in catalog.security.values() if scheme.kind == "api_key"]
            self.carry(schemes[0] if schemes else SecurityScheme("api_key", "header", "X-API-Key"), api_key)
        for name, value in login.headers.items():
            self.carry(SecurityScheme("api_key", "header", name), value.get_secret_value())
        for name, value in login.cookies.items():
            self.carry(SecurityScheme("session", "cookie", name), value.get_secret_value())

    def carry_token(self, catalog: Catalog, token: str) -> None:
        """A token whose place nobody named goes where the app sends its own."""
        schemes = [scheme for scheme in catalog.security.values() if scheme.kind != "csrf"]
        in_authorization = [one for one in schemes if one.key.lower() == "authorization" and one.kind != "basic"]
        only_keys = schemes if all(scheme.kind == "api_key" for scheme in schemes) else []
        self.carry(next(iter(in_authorization or only_keys), BEARER), token)

    def carry_basic(self, username: str, password: str) -> None:
        if not username or password.startswith(f"{username}:"):  # an app with one field takes `user:password` in it
            username, _, password = password.partition(":")
        self._secrets.add(password)
        self._login = username, password
        self.carry(SecurityScheme("basic", "header", "Authorization", "Basic"), basic_authorization(username, password))

    def carry(self, scheme: SecurityScheme, value: str) -> None:
        value = value.strip().removeprefix(f"{scheme.prefix} ")
        if not value.isprintable():
            raise InputError(f"The credential for {scheme.key} holds a line break or control character.")
        if "*" in scheme.key:
            raise InputError(
                f"Part of the name '{scheme.key}' was taken for private data, so no credential can be sent under it. "
                "List the whole name under `keep` in overrides.toml, and convert again."
            )
        self._secrets.add(value)
        if scheme.kind == "csrf":
            self.csrf = value
        elif scheme.location == "cookie":
            self._restore({"name": scheme.key, "value": value, "domain": URL(self._origin).host})
        elif scheme.location == "query":
            self._in_query[scheme.key] = value
        else:
            self._http.credentials[scheme.key.lower()] = f"{scheme.prefix} {value}".lstrip()

    def additions(self, operation: Operation, catalog: Catalog, origin: str) -> Additions:
        added = Additions()
        if origin not in self._http.trusted:
            return added
        added.query |= self._in_query
        added.login = self._login
        for scheme in csrf_schemes(operation, catalog):
            if token := self.csrf_for(origin + operation.path):
                getattr(added, scheme.location)[scheme.key] = token
        if operation.method not in ("GET", "HEAD"):  # checks against forgery also look at these
            added.header |= {"origin": origin, "referer": f"{origin}/"}
        return added

    def csrf_for(self, url: str) -> str:
        """A cookie that scripts are meant to copy is kept current by the site, so it comes first."""
        cookies = {name: unquote(value) for name, value in self._http.cookies_for(url).items() if is_csrf_name(name)}
        copied = [value for name, value in cookies.items() if name.lower().endswith("token") and name != "_token"]
        return next(iter(copied), self.csrf)

    def note_response(self, response: HttpResponse, catalog: Catalog) -> bool:
        """Take a CSRF token that the response hands out in a header. Says whether it is a new one."""
        for scheme in catalog.security.values():
            token = response.headers.get(scheme.key, "") if scheme.kind == "csrf" else ""
            if token and token != self.csrf and token.lower() != "required":
                self.carry(scheme, token)
                return True
        return False

    def masked(self, text: str) -> str:
        """Without the credentials that a response may echo."""
        cookies = {cookie.value for cookie in self._http.cookies if len(cookie.value) >= 2 * _SHORTEST_MASKED}
        for secret in sorted(self._secrets | cookies, key=len, reverse=True):
            is_a_word = secret.isalpha() and len(secret) < 12  # `superadmin` is also in the site's data
            for spelling in spellings(secret) if len(secret) >= _SHORTEST_MASKED and not is_a_word else ():
                text = text.replace(spelling, "******")
        return text

    def _restore(self, cookie: dict[str, Any]) -> None:
        morsel: Morsel[str] = Morsel()
        try:
            morsel.set(cookie["name"], cookie["value"], cookie["value"])
        except (CookieError, KeyError):
            return  # a browser keeps names that no server would set
        domain = str(cookie.get("domain", ""))
        morsel["path"] = cookie.get("path", "/")
        morsel["domain"] = domain if domain.startswith(".") else ""
        self._http.cookies.update_cookies({morsel.key: morsel}, URL.build(scheme="https", host=domain.lstrip(".")))


def csrf_schemes(operation: Operation, catalog: Catalog) -> list[SecurityScheme]:
    return [scheme for name in operation.security if (scheme := catalog.security[name]).kind == "csrf"]
