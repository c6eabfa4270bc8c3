"""Infer how the API authenticates: the credentials in requests, the security schemes, and the sign-in operation."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any, Literal
from urllib.parse import unquote
from zlib import crc32

from har_to_tools.catalog.model import SecurityScheme, SignIn, Token, TokenSource
from har_to_tools.har.bodies import decode_body
from har_to_tools.har.reader import Exchange
from har_to_tools.har.request import Request
from har_to_tools.infer.endpoint import CredentialField, Endpoint, ResponseField
from har_to_tools.infer.positional_sign_in import joined_template, read_positional, scalars
from har_to_tools.infer.schemas.shape import ARRAY_ITEM, KeyPath, json_pointer
from har_to_tools.infer.token_sources import TokenSources
from har_to_tools.privacy.known_secrets import looks_like_key
from har_to_tools.privacy.masking import is_secret_header, is_secret_parameter
from har_to_tools.words.fields import singular_words
from har_to_tools.words.sensitive import JWT, MASK, is_csrf_name, is_password_name, is_secret_name
from har_to_tools.words.sign_in import is_login_form_name, says_sign_in_or_token
from har_to_tools.words.splitting import looks_random, split_words, wordset
from har_to_tools.words.verbs import verb_words, write_verb

_MAX_CACHED_HEADERS = 4096
_MAX_CREDENTIAL_VALUES = 65_536
_MIN_SESSION_COOKIE_LENGTH = 7  # a mask such as `***1***` must count
_MAX_PREFIX_LENGTH = 12
_MAX_STRING_DEPTH = 4
_MAX_LOGIN_FIELDS = 6
_USERNAME_WORDS = wordset("user username login email account identifier name id")
_NONCE = re.compile(r"\*{3}\d+\*{3,}|(?=.*[a-f])(?=.*\d)[0-9a-f]{10,64}")  # masked, or hexadecimal
_NO_CREDENTIAL_YET = ("", "null", "undefined", "bearer", "basic")  # what an app sends before the user signs in
_HEADER_NAME = re.compile(r"[\w.-]+", re.A)
_STANDARD_HEADERS = re.compile(
    r""":.*|sec-.*|accept(-.*)?|content-.*|if-.*|cookie|host|origin|referer|user-agent|connection|pragma|te|dnt|range
    |cache-control|priority|upgrade.*|keep-alive|expect|via|forwarded|x-forwarded-.*|x-real-ip|proxy-.*|purpose
    |transfer-encoding|last-event-id|x-client-data|alt-used|postman-token|.*(request-?id|trace|correlation|span).*
    |baggage|newrelic|x-b3-.*|x-datadog-.*|x-http-method.*|dpr|downlink|ect|rtt|viewport-width|device-memory""",
    re.X,
)
_NOT_A_SESSION_COOKIE = re.compile(
    r"_g(a|id|at|cl)|_fb|_hj|_pk_|ajs_|amp_|mp_|__utm|__cf|_cl[cs]k|intercom|awsalb|.*(flash|lang|locale|theme|redirect)",
    re.I,
)


class RecordedCredentials:
    """The credentials that the requests of a recording carry."""

    def __init__(self) -> None:
        self.fields_by_value: dict[str, set[CredentialField]] = {}
        self.sources = TokenSources()
        self._session_cookies: set[str] = set()
        # Nearly every request repeats the headers of an earlier one, so each header is examined only once.
        self._header_cache: dict[tuple[str, str], CredentialField | bool] = {}
        self._cookie_cache: dict[str, frozenset[CredentialField]] = {}

    def add_request(self, request: Request, credential_fields: set[CredentialField]) -> dict[str, str]:
        """Add the request's credentials to `credential_fields`, and return the app's other custom headers."""
        custom_headers = {}
        body = request.value if isinstance(request.value, dict) else {}
        has_password = bool(body) and any(map(is_password_name, body))
        for name in filter(_is_app_header, request.headers):
            value = request.headers[name]
            header = name, value
            kind = self._header_cache.get(header)
            if kind is None:
                if len(self._header_cache) > _MAX_CACHED_HEADERS:
                    self._header_cache.clear()
                kind = self._header_cache[header] = self._classify_header(*header)
            if not kind:
                continue
            if _may_be_token_name(name) and (token := self._as_token(request, "header", name, value, has_password)):
                credential_fields.add(token)
            elif kind is True:
                custom_headers[name] = value
            else:
                credential_fields.add(kind)
        if cookies := request.headers.get("cookie"):
            credential_fields |= self._cookie_cache.get(cookies) or self._add_cookies(cookies)
        for key, value in request.query:
            if value and (is_secret_parameter(key, value) or value[0] == "*"):
                if token := self._as_token(request, "query", key, value, has_password):
                    credential_fields.add(token)
                elif is_secret_parameter(key, value):
                    credential_fields.add(self._remember(CredentialField("query", key), value))
        if body:
            self._add_body(request, credential_fields, has_password)
        return custom_headers

    def _add_body(self, request: Request, credential_fields: set[CredentialField], has_password: bool) -> None:
        """Add the tokens among the fields. A form may carry one under any name."""
        is_form = request.media.endswith(("urlencoded", "form-data"))
        if is_form and has_password:
            self.sources.add_submission(request)
        for key, value in request.value.items():
            if not isinstance(value, str) or not (_may_be_token_name(key) or (is_form and _NONCE.fullmatch(value))):
                continue
            if token := self._as_token(request, "body", key, value, has_password):
                credential_fields.add(token)
            elif is_csrf_name(key) and (is_form or has_password):
                credential_fields.add(self._remember(CredentialField("body", key), value))

    def _as_token(
        self, request: Request, location: Literal["header", "query", "body"], key: str, value: str, has_password: bool
    ) -> CredentialField | None:
        """Return the field, if an earlier page or response gave out its value as a token."""
        source = self.sources.find(request, key, value, has_password=has_password)
        if source.path and not is_password_name(key):
            return self._remember(CredentialField(location, key, source=source), value)
        return None

    def add_response(self, exchange: Exchange) -> None:
        """Note the HttpOnly cookies that the response sets, since they probably hold a session."""
        for name, value in _set_cookies(exchange):
            if "httponly" in value.lower() and len(value.partition(";")[0]) >= _MIN_SESSION_COOKIE_LENGTH:
                self._session_cookies.add(name)

    def is_credential(self, field: CredentialField) -> bool:
        """Whether the field really holds one. Of the many cookies that a browser sends, only session cookies do."""
        if field.location != "cookie":
            return True
        if _NOT_A_SESSION_COOKIE.match(field.key) or (is_csrf_name(field.key) and field.key != "_token"):
            return False
        return field.key in self._session_cookies or is_secret_name(field.key) or "sess" in field.key.lower()

    def _classify_header(self, name: str, value: str) -> CredentialField | bool:
        """Return the field if the header is a credential, True if it is another custom header, and else False."""
        if not is_secret_header(name, value):
            return True
        last_word = value.strip().rpartition(" ")[2]
        if last_word.lower() in _NO_CREDENTIAL_YET:
            return False
        prefix, _, rest = value.strip().partition(" ")
        if rest and prefix.isalpha() and len(prefix) <= _MAX_PREFIX_LENGTH:
            return self._remember(CredentialField("header", name, prefix.capitalize()), rest.strip())
        return self._remember(CredentialField("header", name), value)

    def _add_cookies(self, header: str) -> frozenset[CredentialField]:
        cookie_fields = set()
        for pair in header.split(";"):
            name, _, value = pair.strip().partition("=")
            if name and value:
                cookie_fields.add(self._remember(CredentialField("cookie", name), value))
                if "-" not in value and looks_like_key(value):
                    self._session_cookies.add(name)
        if len(self._cookie_cache) > _MAX_CACHED_HEADERS:
            self._cookie_cache.clear()
        self._cookie_cache[header] = frozenset(cookie_fields)
        return self._cookie_cache[header]

    def _remember(self, field: CredentialField, value: str) -> CredentialField:
        if len(self.fields_by_value) < _MAX_CREDENTIAL_VALUES:
            self.fields_by_value.setdefault(unquote(value), set()).add(field)
        return field


def add_issued_values(endpoint: Endpoint, exchange: Exchange) -> None:
    """If the request sent a password or the like, note each value in the response. One may be the access token."""
    request = exchange.request
    has_secret_field = any(_is_sign_in_secret(str(keys[-1])) for keys, _ in nested_strings(request.value) if keys)
    is_positional_login = isinstance(endpoint.call.arguments, list) and is_login_form_name(endpoint.call.name)
    if (
        not (has_secret_field or is_positional_login)
        and "password" not in request.text
        and "authorization" not in request.headers
    ):
        return
    issued = endpoint.issued_values
    issued[""] = ResponseField("body", "")  # marks a sign-in even if its response was not recorded
    _, body = decode_body(exchange.content_type, exchange.body)
    for keys, value in nested_strings(body):
        issued[value.removeprefix("Bearer ")] = ResponseField("body", json_pointer(keys))
    for keys, value in scalars(body):
        if keys and type(value) in (str, int) and (keys != ("id",) or not endpoint.call.name):  # not the call's own id
            issued.setdefault(_without_padding(str(value)), ResponseField("body", json_pointer(keys)))
    if isinstance(exchange.body, str) and JWT.fullmatch(exchange.body):
        issued[exchange.body] = ResponseField("body", "")
    for name, value in response_headers(exchange):
        issued.setdefault(value.removeprefix("Bearer "), ResponseField("header", name))
    for name, value in _set_cookies(exchange):
        issued.setdefault(unquote(value.partition(";")[0]), ResponseField("cookie", name))


class InferredSecurity:
    """The security schemes that the endpoints use."""

    def __init__(self, endpoints: Iterable[Endpoint], credentials: RecordedCredentials) -> None:
        self.schemes: dict[str, SecurityScheme] = {}
        self._credentials = credentials
        self._scheme_names: dict[CredentialField, str] = {}
        all_fields = {field for endpoint in endpoints for field in _fields_of(endpoint)}
        for field in sorted(filter(credentials.is_credential, all_fields)):
            name, scheme = _make_scheme(field)
            if name in self.schemes:
                name = f"{name}_{len(self.schemes)}"
            self._scheme_names[field] = name
            self.schemes[name] = scheme

    def required_by(self, endpoint: Endpoint) -> list[str]:
        """The names of the schemes that the endpoint's requests used."""
        names = sorted(self._scheme_names[field] for field in _fields_of(endpoint) if field in self._scheme_names)
        # A request has only one Authorization header, so samples with different ones are alternatives. Keep the last.
        in_authorization = [name for name in names if self.schemes[name].key.lower() == "authorization"]
        return [name for name in names if name not in in_authorization[:-1]]

    def detect_sign_in(self, endpoint: Endpoint, operation_name: str) -> SignIn | None:
        """Describe how the endpoint signs in, if it takes a password and returns a credential."""
        if not endpoint.issued_values:
            return None
        last_segment = endpoint.segments[-1:]
        verb = write_verb(verb_words("_".join((*last_segment, endpoint.call.name))))
        if verb not in (None, "create", "new") or endpoint.protocol.rule_method:
            return None
        inputs = [
            (keys, shape.name) for body in endpoint.bodies.values() for keys, shape in body.walk() if shape.values
        ]
        secrets = [(keys, name) for keys, name in inputs if _is_sign_in_secret(name)]
        password, _ = min(secrets, key=lambda field: not is_password_name(field[1]), default=((), ""))
        names = [(keys, name) for keys, name in inputs if keys != password and _may_be_username(name)]
        username, _ = min(names, key=lambda field: _username_rank(field[1]), default=((), ""))
        tokens = self._find_issued_tokens(endpoint)

        issues_credential = any(self.schemes[token.scheme].kind != "csrf" for token in tokens)
        if lists := [arguments for _, arguments in endpoint.kept_arguments if isinstance(arguments, list)]:
            is_named_login = is_login_form_name(endpoint.call.name)
            found = [read_positional(arguments, is_named_login=is_named_login) for arguments in lists]
            best = max(
                filter(None, found), key=lambda sign_in: (bool(sign_in.username), len(sign_in.password)), default=None
            )
            if best is None or not (issues_credential or (is_named_login and password)):
                return None
            return SignIn(
                operation_name, best.username or json_pointer(username), best.password, tokens, best.arguments
            )
        has_sign_in_name = last_segment and says_sign_in_or_token(endpoint.segments[-1] + endpoint.call.name)
        looks_like_login_form = password and (has_sign_in_name or username) and len(inputs) <= _MAX_LOGIN_FIELDS
        if not issues_credential and not looks_like_login_form:
            return None
        return SignIn(operation_name, json_pointer(username), json_pointer(password), tokens)

    def _find_issued_tokens(self, endpoint: Endpoint) -> list[Token]:
        """Find the values in the endpoint's responses that requests sent as credentials."""
        issued: set[tuple[str, ResponseField]] = set()
        for value, source in endpoint.issued_values.items():
            for field in self._credentials.fields_by_value.get(value, ()):
                if value and field in self._scheme_names:
                    issued.add((self._scheme_names[field], source))
        tokens = [Token(source.location, source.key, scheme) for scheme, source in sorted(issued)]
        return tokens or self._find_joined_token(endpoint)

    def _find_joined_token(self, endpoint: Endpoint) -> list[Token]:
        """Find a header that the app made from several values of the endpoint's response."""
        for value, fields in self._credentials.fields_by_value.items():
            headers = sorted(field for field in fields if field.location == "header" and field in self._scheme_names)
            if headers and (joined := joined_template(value, endpoint.issued_values)):
                template, is_base64 = joined
                key = template.rpartition("{")[2].removesuffix("}")
                return [Token("body", key, self._scheme_names[headers[0]], template, is_base64)]
        return []


def _fields_of(endpoint: Endpoint) -> list[CredentialField]:
    """The endpoint's credential fields. A token that came from several pages keeps the one with the shortest path."""
    fields = sorted(endpoint.credential_fields, key=lambda field: (not field.source[0], len(field.source[0]), field))
    return list({field[:3]: field for field in reversed(fields)}.values())


def _without_padding(value: str) -> str:
    """A mask that replaced a value afterwards is as long as that value."""
    match = MASK.fullmatch(value)
    return f"***{match[1]}***" if match else value


@lru_cache(maxsize=8192)
def _is_app_header(name: str) -> bool:
    return not _STANDARD_HEADERS.fullmatch(name) and _HEADER_NAME.fullmatch(name) is not None


@lru_cache(maxsize=8192)
def _may_be_token_name(name: str) -> bool:
    return is_csrf_name(name) or name.lower().endswith("token")


def _make_scheme(field: CredentialField) -> tuple[str, SecurityScheme]:
    """Return a name and a scheme for the field."""
    location, key, prefix, (path, source_label) = field
    if key == "authorization" and prefix == "Bearer":
        return "bearer", SecurityScheme("bearer", location, "Authorization", prefix)
    if key == "authorization" and prefix == "Basic":
        return "basic", SecurityScheme("basic", location, "Authorization", prefix)
    label = "" if looks_random(key) else re.sub(r"[^a-z0-9]+", "_", key.lower()).strip("_")
    suffix = "field" if location == "body" else location
    name = f"{label}_{suffix}".lstrip("_")
    if location == "cookie":
        return name, SecurityScheme("session", location, key)
    if path:
        if location != "header":  # each form may have its own token, and the name must be the same in every run
            name += f"_{crc32(f'{path} {source_label}'.encode()) % 10_000}"
        return name, SecurityScheme("csrf", location, key, source=TokenSource(path, source_label))
    # A session id in its own header serves as a CSRF token.
    is_csrf = is_csrf_name(key) or (location == "header" and singular_words(key)[-2:] == ("session", "id"))
    return name, SecurityScheme("csrf" if is_csrf else "api_key", location, key, prefix)


def _may_be_username(name: str) -> bool:
    return not _USERNAME_WORDS.isdisjoint(singular_words(name))


def _username_rank(name: str) -> tuple[bool, bool]:
    """A sort key: `username` and `user_id` come first, and `login_type` and `client_id` last."""
    words = [word for word in singular_words(name) if word not in ("id", "name")]
    is_plain = not words or words[-1] in _USERNAME_WORDS
    return not (is_plain and words), not is_plain


def _is_sign_in_secret(name: str) -> bool:
    return is_password_name(name) or split_words(name)[-2:] in (("client", "secret"), ("api", "key"))


def _set_cookies(exchange: Exchange) -> Iterator[tuple[str, str]]:
    """Yield the name of each cookie that the response sets, and its value followed by its attributes."""
    for name, value in response_headers(exchange):
        if name == "set-cookie":
            for line in value.splitlines():
                cookie, _, rest = line.partition("=")
                yield cookie.strip(), rest


def response_headers(exchange: Exchange) -> Iterator[tuple[str, str]]:
    """Yield the lower-case name and the value of each well-formed response header."""
    if isinstance(exchange.response_headers, list):
        for header in exchange.response_headers:
            if isinstance(header, dict) and isinstance(header.get("value"), str):
                yield str(header.get("name")).lower(), header["value"]


def nested_strings(value: Any, keys: KeyPath = ()) -> Iterator[tuple[KeyPath, str]]:
    """Yield the strings in the first few levels of nested objects, each with its position."""
    if isinstance(value, str):
        yield keys, value
    elif isinstance(value, dict) and len(keys) < _MAX_STRING_DEPTH:
        for key, child in value.items():
            yield from nested_strings(child, (*keys, key))
    elif isinstance(value, list) and len(value) == 1:  # a dataset with one row
        yield from nested_strings(value[0], (*keys, ARRAY_ITEM))
