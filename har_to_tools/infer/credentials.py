"""Which credentials the requests carry, and which response hands them out."""

import re
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple
from urllib.parse import unquote

from har_to_tools.har.reader import Exchange
from har_to_tools.har.request import Request
from har_to_tools.privacy.masking import is_secret_header, is_secret_parameter
from har_to_tools.words.sensitive import is_csrf_name, is_password_name, is_secret_name
from har_to_tools.words.splitting import looks_random, split_words

Location = Literal["header", "query", "cookie", "body"]

_MAX_VALUES = 4096
_STANDARD_HEADERS = re.compile(
    r""":.*|sec-.*|accept(-.*)?|content-.*|if-.*|cookie|host|origin|referer|user-agent|connection|pragma|te|dnt|range
    |cache-control|priority|upgrade.*|keep-alive|expect|via|forwarded|x-forwarded-.*|x-real-ip|proxy-.*|purpose
    |transfer-encoding|last-event-id|x-client-data|alt-used|postman-token|.*(request-?id|trace|correlation|span).*
    |baggage|newrelic|x-b3-.*|x-datadog-.*|x-http-method.*|dpr|downlink|ect|rtt|viewport-width|device-memory""",
    re.X,
)
_NO_SESSION_COOKIE = re.compile(
    r"_g(a|id|at|cl)|_fb|_hj|_pk_|ajs_|amp_|mp_|__utm|__cf|_cl[cs]k|intercom|awsalb|.*(flash|lang|locale|theme|redirect)",
    re.I,
)


class Carrier(NamedTuple):
    """A place in a request that holds a credential."""

    location: Location
    key: str
    prefix: str = ""


class Credentials:
    def __init__(self) -> None:
        self.values: dict[str, set[Carrier]] = {}
        self.session_cookies: set[str] = set()
        self._headers: dict[tuple[str, str], Carrier | bool] = {}
        self._cookies: dict[str, frozenset[Carrier]] = {}

    def read(self, request: Request, carriers: set[Carrier]) -> dict[str, str]:
        """Add the request's credentials to `carriers`, and return the app's own headers among the rest."""
        custom = {}
        for header in request.headers.items():
            found = self._headers.get(header)
            if found is None:
                if len(self._headers) > _MAX_VALUES:
                    self._headers.clear()
                found = self._headers[header] = self._header(*header)
            if found is True:
                custom[header[0]] = header[1]
            elif found:
                carriers.add(found)
        if cookies := request.headers.get("cookie"):
            carriers |= self._cookies.get(cookies) or self._read_cookies(cookies)
        for key, value in request.query:
            if value and is_secret_parameter(key, value):
                carriers.add(self._note(Carrier("query", key), value))
        if isinstance(request.value, dict) and request.media.endswith(("urlencoded", "form-data")):
            for key, value in request.value.items():
                if is_csrf_name(key) and isinstance(value, str):
                    carriers.add(self._note(Carrier("body", key), value))
        return custom

    def note_response(self, exchange: Exchange) -> None:
        for name, value in set_cookies(exchange):
            if "httponly" in value.lower() and len(value.partition(";")[0]) >= 7:
                self.session_cookies.add(name)

    def is_in_use(self, carrier: Carrier) -> bool:
        """Of the many cookies that a browser sends, only those that look like a session count."""
        if carrier.location != "cookie":
            return True
        if _NO_SESSION_COOKIE.match(carrier.key) or (is_csrf_name(carrier.key) and carrier.key != "_token"):
            return False
        return carrier.key in self.session_cookies or is_secret_name(carrier.key) or "sess" in carrier.key.lower()

    def _header(self, name: str, value: str) -> Carrier | bool:
        """Its carrier if it is a credential; else whether it is one of the app's own."""
        if _STANDARD_HEADERS.fullmatch(name) or not re.fullmatch(r"[\w.-]+", name, re.A):
            return False
        if not is_secret_header(name, value):
            return True
        if value.strip().rpartition(" ")[2].lower() in ("", "null", "undefined", "bearer", "basic"):
            return False  # sent before signing in
        prefix, _, rest = value.strip().partition(" ")
        if rest and prefix.isalpha() and len(prefix) <= 12:
            return self._note(Carrier("header", name, prefix.capitalize()), rest.strip())
        return self._note(Carrier("header", name), value)

    def _read_cookies(self, header: str) -> frozenset[Carrier]:
        carriers = set()
        for pair in header.split(";"):
            name, _, value = pair.strip().partition("=")
            if name and value:
                carriers.add(self._note(Carrier("cookie", name), value))
                if len(value) >= 16 and "-" not in value and looks_random(value):
                    self.session_cookies.add(name)
        if len(self._cookies) > _MAX_VALUES:
            self._cookies.clear()
        self._cookies[header] = frozenset(carriers)
        return self._cookies[header]

    def _note(self, carrier: Carrier, value: str) -> Carrier:
        if len(self.values) < 16 * _MAX_VALUES:
            self.values.setdefault(unquote(value), set()).add(carrier)
        return carrier


def set_cookies(exchange: Exchange) -> Iterator[tuple[str, str]]:
    """Each cookie's name, and its value with the attributes."""
    for name, value in response_headers(exchange):
        if name == "set-cookie":
            for line in value.splitlines():
                cookie, _, rest = line.partition("=")
                yield cookie.strip(), rest


def response_headers(exchange: Exchange) -> Iterator[tuple[str, str]]:
    if isinstance(exchange.response_headers, list):
        for header in exchange.response_headers:
            if isinstance(header, dict) and isinstance(header.get("value"), str):
                yield str(header.get("name")).lower(), header["value"]


def strings(value: Any, keys: tuple[str | int | None, ...] = ()) -> Iterator[tuple[tuple[str | int | None, ...], str]]:
    """The strings in the first few levels of nested objects."""
    if isinstance(value, str):
        yield keys, value
    elif isinstance(value, dict) and len(keys) < 4:
        for key, child in value.items():
            yield from strings(child, (*keys, key))
    elif isinstance(value, list) and len(value) == 1:  # a dataset of one row
        yield from strings(value[0], (*keys, 0))


def is_sign_in_secret(name: str) -> bool:
    return is_password_name(name) or split_words(name)[-2:] in (("client", "secret"), ("api", "key"))
