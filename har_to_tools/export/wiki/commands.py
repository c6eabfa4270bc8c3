"""The commands that call a site: an operation's request with its credentials, and those that fetch a CSRF token."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from functools import cache, lru_cache
from importlib.resources import files
from typing import NamedTuple

from msgspec.structs import replace

from har_to_tools.catalog.model import Catalog, Operation, SecurityScheme
from har_to_tools.catalog.security import (
    access_token_scheme,
    may_give_csrf_token,
    possible_csrf_sources,
    usable_form,
    usable_sign_in,
)
from har_to_tools.catalog.signature import BoundArguments
from har_to_tools.export.wiki.shell import curl, quote, variable, variable_name
from har_to_tools.export.wiki.values import ExampleCall
from har_to_tools.har.page_values import WHOLE_BODY
from har_to_tools.har.request import Request, as_http, host_of
from har_to_tools.protocols.registry import protocol_of
from har_to_tools.protocols.request import RequestCredentials, build_request

USER, PASSWORD = variable("SITE_USER", "secret"), variable("SITE_PASSWORD", "secret")
BASIC_OPTION = '-u "${SITE_USER:?}:$SITE_PASSWORD"'
JAR_OPTION = '-b "${SITE_JAR:?}" -c "$SITE_JAR"'
_CSRF_NAMES = r"[\w.-]*[cx]srf[\w.-]*token|_?csrf"
_UNKNOWN_ORIGIN = "http://unknown.invalid"


@cache
def shell_function(name: str) -> str:
    """Return the definition of a function that the commands use."""
    return files(__package__).joinpath("templates", f"{name}.sh").read_text("utf-8").rstrip()


@lru_cache(maxsize=256)
def is_published(origin: str) -> bool:
    return bool(origin) and not host_of(origin).endswith(".invalid")


def code(text: str) -> str:
    """Put text of the site into a note."""
    text = text[:200].replace("`", "_")
    return f"`{text if text.isprintable() else ''.join(letter if letter.isprintable() else '_' for letter in text)}`"


class _Access(NamedTuple):
    """All of an operation that decides which credentials its command sends."""

    origin: str
    method: str
    security: tuple[str, ...]
    is_sign_in: bool
    is_recorded: bool
    is_declared: bool


class Commands:
    """Writes the commands for one catalog. The introduction sets the variables that they use."""

    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog
        self.origin = as_http(catalog.main_origin)
        self.sign_in, self.form = usable_sign_in(catalog), usable_form(catalog)
        self.issued = [catalog.security[token.scheme] for token in self.sign_in.tokens] if self.sign_in else []
        self.can_sign_in = bool(self.sign_in or self.form)
        # If the recording lacked the sign-in's response, its token goes where the app sends its own.
        self.guessed_scheme = None
        if self.can_sign_in and all(scheme.kind == "csrf" for scheme in self.issued):
            has_cookies = any(scheme.kind == "session" for scheme in catalog.security.values())
            self.guessed_scheme = (
                None if has_cookies or (self.form and not self.form.is_json) else access_token_scheme(catalog)
            )
        self.issued += filter(None, [self.guessed_scheme])
        tokens = self.sign_in.tokens if self.sign_in else []
        self._copied = [catalog.security[token.scheme] for token in tokens if token.location != "cookie"]
        # What the sign-in gives may be in cookies, and a CSRF token is often tied to one.
        self.has_jar = self.can_sign_in or any(scheme.kind == "csrf" for scheme in catalog.security.values())
        own_origins = {
            origin for origin in {item.origin for item in catalog.operations} if as_http(origin) == self.origin
        }
        own = [item for item in catalog.operations if item.security and item.origin in own_origins]
        counts = Counter((operation.method, *operation.security) for operation in own)
        self._usual = {key[0]: list(key[1:]) for key, _ in reversed(counts.most_common())}  # by method
        self._schemes: dict[_Access, list[SecurityScheme]] = {}

    def schemes_of(self, operation: Operation) -> list[SecurityScheme]:
        """Return the credentials and CSRF tokens that the operation's command sends."""
        access = _Access(
            operation.origin,
            operation.method,
            tuple(operation.security),
            self.catalog.is_sign_in_operation(operation),
            operation.samples > 0,
            operation.evidence.declared,
        )
        if access not in self._schemes:
            self._schemes[access] = self._choose_schemes(access)
        return self._schemes[access]

    def _choose_schemes(self, access: _Access) -> list[SecurityScheme]:
        security, is_own = self.catalog.security, as_http(access.origin) in (self.origin, "")
        schemes = [security[name] for name in access.security]
        if access.is_sign_in:
            return [scheme for scheme in schemes if scheme.kind in ("csrf", "api_key") and scheme not in self.issued]
        if not schemes and is_own:  # a script does not show its credentials, and an exported HAR may lack them
            usual = self._usual.get(access.method) or self._usual.get("GET") or next(iter(self._usual.values()), [])
            schemes = [security[name] for name in usual if not security[name].source] if not access.is_recorded else []
            schemes += filter(None, [self.guessed_scheme])
        tokens = [scheme for scheme in schemes if scheme.kind == "csrf"]
        order = ("basic", "bearer", "api_key", "session")
        credentials = [scheme for scheme in schemes if scheme.kind != "csrf"]
        credentials.sort(key=lambda scheme: (scheme not in self.issued, order.index(scheme.kind)))
        if access.is_declared and not access.is_recorded and credentials and credentials[0].kind != "api_key":
            credentials = credentials[:1]  # a spec lists the ways to choose from
        by_place = {(scheme.location, scheme.key.lower()): scheme for scheme in reversed(credentials)}
        return [*reversed(by_place.values()), *tokens]

    def variable_of(self, scheme: SecurityScheme, origin: str) -> str:
        """Return the variable for a credential. Empty if curl supplies it, from the password or the cookie jar."""
        owner = "" if self._is_trusted(origin) else host_of(origin)  # a third party must not get the site's token
        if scheme.kind == "basic" and scheme not in self.issued and not owner:
            return ""
        if scheme.location == "cookie" and scheme.kind != "api_key" and self.can_sign_in and scheme not in self._copied:
            return ""
        return variable_name(
            "CSRF" if scheme.kind == "csrf" else "CRED",
            f"{owner} {'token' if scheme.key.lower() == 'authorization' else scheme.key}",
        )

    def _is_trusted(self, origin: str) -> bool:
        if origin == self.origin or as_http(origin) in (self.origin, ""):
            return True
        from har_to_tools.http.domains import is_same_site  # imported late: most catalogs have one origin

        return is_same_site(self.origin, as_http(origin))

    def build(
        self, operation: Operation, bound: BoundArguments, schemes: Sequence[SecurityScheme]
    ) -> tuple[Request, list[str]]:
        """Build the request as the client does, and return it with curl's options for what it lacks."""
        origin = as_http(operation.origin)
        is_trusted = self._is_trusted(origin)
        credentials = RequestCredentials(login=(USER, PASSWORD) if is_trusted else None)
        options = [JAR_OPTION] if self.has_jar else []
        cookies = []
        for scheme in schemes:
            name = self.variable_of(scheme, origin)
            if name and scheme.location == "cookie":
                cookies.append(f"{scheme.key}={variable(name, 'secret')}")
            elif name:
                getattr(credentials, scheme.location)[scheme.key] = (
                    f"{scheme.prefix} {variable(name, 'secret')}".lstrip()
                )
            elif scheme.kind == "basic":
                options.append(BASIC_OPTION)
        if self.has_jar and operation.method not in ("GET", "HEAD"):
            credentials.add_origin(_shown(origin))
        request = build_request(
            operation, self.catalog, origin if is_published(origin) else _UNKNOWN_ORIGIN, bound, credentials
        )
        if cookies:
            request.headers["cookie"] = "; ".join(filter(None, (request.headers.get("cookie"), *cookies)))
        return request, options

    def curl(self, operation: Operation, request: Request, options: Sequence[str]) -> str:
        """Write one curl command. The operation's private constants must have been replaced with variables."""
        return curl(request, options, "" if is_published(operation.origin) else _shown(""))

    def fetch_page(self, operation: Operation, path: str, *extra: str) -> str:
        """Write the command that loads a page of the operation's origin, with the operation's credentials."""
        page = Operation("page", "GET", operation.origin, path, "", "", "read", operation.evidence)
        schemes = [scheme for scheme in self.schemes_of(operation) if scheme.kind != "csrf"]
        request, options = self.build(page, [], schemes)
        request.headers["accept"] = "text/html, */*"
        if not any(self.variable_of(scheme, page.origin) for scheme in schemes):  # curl would send it on to any host
            extra = (*extra, "-L")
        return self.curl(page, request, [" ".join(extra), *options] if extra else options)

    def fetch_csrf_token(self, operation: Operation, scheme: SecurityScheme, *paths: str) -> str:
        """Write the command that sets a token's variable. Empty if the reader must copy the token from a page."""
        name = self.variable_of(scheme, operation.origin)
        if scheme.source is None:
            return f"{name}=$({self._search_csrf_token(operation, scheme, paths)})" if name else ""
        label, page = scheme.source.label, self.fetch_page(operation, scheme.source.path)
        if not name or label.startswith("?") or "#" in label:  # the page has one for each record or form
            return ""
        if label == WHOLE_BODY:
            return f"{name}=$({page} | tr -d '\"')"
        *outer, key = label.split(".")
        after = ".".join(part for part in outer if not part.isdigit())
        return f"{name}=$({page} \\\n  | find_token {quote(re.escape(key))} {quote(after)})"

    def _search_csrf_token(self, operation: Operation, scheme: SecurityScheme, paths: Sequence[str]) -> str:
        """Look where the client does: in the cookies, in the response to a read that gives it out, and in a page."""
        names = f"{re.escape(scheme.key)}|{_CSRF_NAMES}"
        commands = [self.fetch_page(operation, path, "-i") for path in dict.fromkeys(paths)]
        for read in possible_csrf_sources(operation, self.catalog):
            if may_give_csrf_token(read, operation, self.catalog) and not protocol_of(read).rule_method:
                call = ExampleCall(read, self.catalog)
                schemes = [other for other in self.schemes_of(operation) if other.kind != "csrf"]
                request, options = self.build(replace(read, constants=call.constants), call.bound, schemes)
                commands.insert(0, self.curl(read, request, ["-i", *options]))
                names += "" if read.binding.call else "|token"
                break
        return "{\n" + "\n".join((*commands, 'cat "$SITE_JAR"')) + f"\n}} | find_token {quote(names)} ''"


def _shown(origin: str) -> str:
    return origin if is_published(origin) else variable("SITE_URL")


def jq_path(keys: Sequence[str]) -> str:
    """Write the keys that lead to a field as a filter of jq."""
    path = ""
    for key in keys:
        if re.fullmatch(r"[A-Za-z_]\w*", key, re.A):
            path += f".{key}"
        else:
            path += f"[{int(key)}]" if re.fullmatch(r"[0-9]{1,9}", key) else f"[{json.dumps(key)}]"
    return path if path.startswith(".") else f".{path}"
