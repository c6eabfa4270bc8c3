"""Finds out how a site signs in, and signs in, without a browser. The password goes only to trusted origins."""

import re
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, suppress
from enum import Enum, auto
from typing import Any, Protocol
from urllib.parse import urljoin

from msgspec.structs import replace
from selectolax.lexbor import LexborHTMLParser

from har_to_tools.auth.credentials import CredentialStore
from har_to_tools.auth.csrf import csrf_cookies, csrf_token_in
from har_to_tools.auth.failures import auth_challenge, check_accepted, is_outage
from har_to_tools.auth.forms import find_login_form, submit_login_form
from har_to_tools.auth.grants import issued_token
from har_to_tools.auth.totp import OneTimeCodes
from har_to_tools.catalog.model import Catalog, LoginForm, Operation
from har_to_tools.catalog.schemas import resolve_reference
from har_to_tools.catalog.security import BEARER
from har_to_tools.config.site import Site
from har_to_tools.errors import CredentialsRejectedError, SignInError, UnreachableError
from har_to_tools.har.login_page import without_parameters
from har_to_tools.har.request import Request, split_url
from har_to_tools.http.client import HttpResponse
from har_to_tools.protocols.registry import protocol_of
from har_to_tools.safety.classify import is_safe_to_guess
from har_to_tools.words.sensitive import is_csrf_name, is_password_name
from har_to_tools.words.sign_in import is_login_endpoint, is_login_path
from har_to_tools.words.verbs import verb_words, write_verb

_USUAL_PAGES = ("/login", "/signin", "/auth/login", "/accounts/login/", "/admin/login/")
_USUAL_ENDPOINTS = (
    "/api/login",
    "/api/auth/login",
    "/auth/login",
    "/login",
    "/auth/token",
    "/api/token",
    "/api/session",
)
_USER_FIELD = re.compile(r"user|mail|login|account|identi|^id$", re.I)
# A site has no code for "wrong field names", so its own error text is all there is to go by.
_COMPLAINS_ABOUT_FIELDS = re.compile(r"required|missing|blank|must not|field", re.I)
_MAY_GIVE_TOKEN = re.compile(r"(session|auth|token|config|bootstrap|init|context)s?/?$", re.I)
_MAX_LOGIN_LINKS = 2
_MAX_LOGIN_ENDPOINTS = 3
_MAX_PROBED_READS = 3
_MAX_LOGIN_FIELDS = 4  # a user, a password and a few options such as "remember me"
_BASIC = "HTTP Basic"


class LoginProbe(Protocol):
    """What finding the login needs from discovery's read-only client."""

    site: Site
    auth_challenges: dict[str, HttpResponse]  # by URL, the responses that asked for credentials

    async def probe(self, url: str, accept: str = ...) -> HttpResponse | None:
        """GET a URL. Returns None if there was no response."""

    async def try_call(self, url: str) -> HttpResponse | None:
        """GET the URL of an operation, if that is safe."""

    def signing_in(self) -> AbstractContextManager[None]:
        """Allow POST requests inside the `with` block."""


class _Evidence(Enum):
    """Why a URL is taken for the login."""

    FORM = auto()  # a page shows a login form for it
    FIELDS = auto()  # a spec or a script names its password field
    NAME = auto()  # only its name suggests it


class LoginFinder:
    """Tries the ways in which a site may sign in, until one works."""

    def __init__(self, client: LoginProbe, credentials: CredentialStore) -> None:
        self.form: LoginForm | None = None  # the form that worked, if it was one
        self.signed_in_by = ""  # what worked, for a message: a path, or "HTTP Basic"
        self._client = client
        self._credentials = credentials
        self._http = credentials.http
        self._login = client.site.login
        self._codes = OneTimeCodes(self._login)
        self._refused_by: list[str] = []  # URLs, and "HTTP Basic"
        self._token_page: str | None = None

    @property
    def _is_signed_in(self) -> bool:
        return bool(self.signed_in_by)

    async def sign_in(
        self, page: HttpResponse, specs: Sequence[Catalog], read_scripts: Callable[[], Awaitable[Catalog]]
    ) -> None:
        """Sign in, starting from the site's first page. Raises if the site refused, but not if no login was found."""
        if self._login.method == "basic" or (page.status == 401 and "basic" in auth_challenge(page)):
            await self._try_basic(page, is_requested=True)
        elif form := await self._find_form(page):
            await self._try_form(form, _Evidence.FORM)
        else:
            await self._try_without_form(page, specs, read_scripts)
        if not self._is_signed_in and self._refused_by:
            raise SignInError(
                f"Signing in failed; the password may be wrong. It was refused by: {', '.join(self._refused_by)}. "
                "If the site signs in some other way, use `har-crawler crawl`."
            )

    async def _find_form(self, page: HttpResponse) -> LoginForm | None:
        """Look in the pages seen so far, then at `login.url` or behind the first page's login links."""
        for response in [page, *self._client.auth_challenges.values()]:
            if form := find_login_form(response):
                return form
        if self._login.url:
            return await self._fetch_form([self._login.url])
        return await self._fetch_form(_login_links(page)[:_MAX_LOGIN_LINKS])

    async def _fetch_form(self, urls: Iterable[str]) -> LoginForm | None:
        for url in urls:
            if split_url(url)[0] not in self._http.trusted_origins:
                continue
            page = await self._client.probe(url, "text/html")
            if page and (form := find_login_form(page)):
                return form
        return None

    async def _try_without_form(
        self, page: HttpResponse, specs: Sequence[Catalog], read_scripts: Callable[[], Awaitable[Catalog]]
    ) -> None:
        """Try the first spec, HTTP Basic, the operations in the site's scripts, and last the usual paths."""
        if specs:
            await self._try_catalog(page, specs[0])
        await self._try_basic_after_401(page)
        if self._is_signed_in:
            return
        catalog = await read_scripts()
        await self._try_catalog(page, catalog)
        if not self._is_signed_in and not any(form.password for form in _login_endpoints(catalog, "")):
            await self._try_usual_paths(page)

    async def _try_catalog(self, page: HttpResponse, catalog: Catalog) -> None:
        """Try the operations that look like a login. Failing that, see whether its reads ask for HTTP Basic."""
        forms = sorted(_login_endpoints(catalog, page.request.url), key=lambda form: (not form.password, len(form.url)))
        for form in forms[:_MAX_LOGIN_ENDPOINTS]:
            evidence = _Evidence.FIELDS if form.password else _Evidence.NAME
            completed = replace(form, username=form.username or "username", password=form.password or "password")
            if completed.page:
                completed.page = await self._find_token_page(page, catalog)
            if form.url not in self._refused_by and await self._try_form(completed, evidence):
                return
        reads = catalog.find(method="GET", read_only=True)
        plain_reads = [read for read in reads if not read.parameters and is_safe_to_guess(read.path)]
        for read in plain_reads[:_MAX_PROBED_READS]:
            if not self._client.auth_challenges:
                await self._client.try_call(read.origin + read.path)
        await self._try_basic_after_401(page)

    async def _find_token_page(self, page: HttpResponse, catalog: Catalog) -> str:
        """Return the URL of the call or page that gives out a CSRF token, or else that of the first page."""
        origin = page.request.origin
        if self._token_page is None and not csrf_token_in(page):
            reads = [
                read
                for read in catalog.find(method="GET")
                if "{" not in read.path and read.origin in self._http.trusted_origins
            ]
            calls = [read.origin + read.path for read in reads if is_csrf_name(read.path)]
            others = [read.origin + read.path for read in reads if _MAY_GIVE_TOKEN.search(read.path)]
            pages = [self._login.url, *_login_links(page)[:_MAX_LOGIN_LINKS], origin + _USUAL_PAGES[0]]
            for url in dict.fromkeys((*calls[:_MAX_PROBED_READS], *pages, *others[:_MAX_PROBED_READS])):
                if url and split_url(url)[0] in self._http.trusted_origins and await self._gives_token(url):
                    self._token_page = url
                    break
        return self._token_page or page.request.url

    async def _gives_token(self, url: str) -> bool:
        cookies_before = csrf_cookies(self._http.cookies_for(url))
        response = await self._client.probe(url) if self._http.may_follow(Request("GET", url)) else None
        has_new_cookie = csrf_cookies(self._http.cookies_for(url)).keys() > cookies_before.keys()
        return response is not None and (has_new_cookie or bool(csrf_token_in(response)))

    async def _try_usual_paths(self, page: HttpResponse) -> None:
        origin = page.request.origin
        if form := await self._fetch_form(origin + path for path in _USUAL_PAGES):
            await self._try_form(form, _Evidence.FORM)
            return
        token_page = await self._find_token_page(page, Catalog.empty())
        existing, others = [], []
        for path in _USUAL_ENDPOINTS:
            response = await self._client.probe(origin + path)
            if response and response.status == 405:  # it exists, and takes another method than GET
                existing.append(origin + path)
            else:
                others.append(origin + path)
        for url in existing + others:
            form = LoginForm(url, "username", "password", is_json=True, page=token_page)
            if url not in self._refused_by and await self._try_form(form, _Evidence.NAME):
                return

    async def _try_basic_after_401(self, page: HttpResponse) -> None:
        """Try HTTP Basic on a request that got status 401. Only once, and not if the site names another scheme."""
        if self._is_signed_in or _BASIC in self._refused_by:
            return
        unauthorised = [
            response
            for response in (page, *self._client.auth_challenges.values())
            if response.status == 401 and response.request.origin in self._http.trusted_origins
        ]
        asking_for_basic = [response for response in unauthorised if "basic" in auth_challenge(response)]
        if asking_for_basic:
            await self._try_basic(asking_for_basic[0], is_requested=True)
        elif unauthorised and not auth_challenge(unauthorised[0]):
            await self._try_basic(unauthorised[0], is_requested=False)

    async def _try_basic(self, unauthorised: HttpResponse, *, is_requested: bool) -> None:
        """Repeat a request with HTTP Basic. A refusal is final only if the site or the user asked for Basic."""
        self._credentials.add_basic(self._login.username, self._login.password.get_secret_value())
        response = await self._http.follow(await self._http.send(unauthorised.request))
        if response.status != 401 and not is_outage(response.status):
            self.signed_in_by = _BASIC
            return
        del self._http.credentials["authorization"]
        if is_outage(response.status):
            check_accepted(response)
        if is_requested:
            raise CredentialsRejectedError(
                "The site did not accept the credentials (HTTP Basic). They are not tried again."
            )
        self._refused_by.append(_BASIC)

    async def _try_form(self, form: LoginForm, evidence: _Evidence) -> bool:
        """Return whether the form signed in. Raises if it is the login and signing in failed."""
        return await self._codes.run_with_retry(lambda: self._try_form_once(form, evidence))

    async def _try_form_once(self, form: LoginForm, evidence: _Evidence) -> bool:
        is_certain = evidence is _Evidence.FORM
        cookies_before = self._session_cookies(form.url)
        try:
            form, response = await self._submit(form)
        except UnreachableError:
            if is_certain:
                raise
            return False
        if evidence is _Evidence.NAME and self._is_generic_response(form.url, response):
            if response.status in (401, 403):
                self._refused_by.append(form.url)
            return False
        if not is_certain and _shows_no_endpoint(response):
            return False
        try:
            check_accepted(response)
        except SignInError as error:  # it quotes the site, which may quote the password
            raise type(error)(self._credentials.mask(str(error))) from None
        if token := issued_token(response):
            self._credentials.add(BEARER, token)
        elif not is_certain and self._session_cookies(form.url) == cookies_before:
            return False
        self.form = replace(form, page=without_parameters(form.page))
        self.signed_in_by = response.request.path
        return True

    async def _submit(self, form: LoginForm) -> tuple[LoginForm, HttpResponse]:
        """Submit the form, and a corrected one if the site asks for that. Returns the last form and its response."""
        with self._client.signing_in():
            response = await submit_login_form(self._http, form, self._login, self._codes)
            if corrected := _corrected_form(form, response):
                return corrected, await submit_login_form(self._http, corrected, self._login, self._codes)
        return form, response

    def _is_generic_response(self, url: str, response: HttpResponse) -> bool:
        """Whether another URL gave the same response, which then says nothing about the password."""
        return any(
            other_url != url and other.status == response.status and other.body == response.body
            for other_url, other in self._client.auth_challenges.items()
        )

    def _session_cookies(self, url: str) -> dict[str, str]:
        return {name: value for name, value in self._http.cookies_for(url).items() if not is_csrf_name(name)}


def _shows_no_endpoint(response: HttpResponse) -> bool:
    return response.status in (404, 405, 501) or ("html" in response.media and not response.location)


def _login_links(page: HttpResponse) -> list[str]:
    urls = []
    for link in LexborHTMLParser(page.text).css("a[href]"):
        with suppress(ValueError):  # a malformed URL
            url = urljoin(page.request.url, (link.attrs.get("href") or "").strip())
            if url.startswith(("http://", "https://")) and is_login_path(split_url(url)[1]):
                urls.append(url)
    return urls


def _corrected_form(form: LoginForm, response: HttpResponse) -> LoginForm | None:
    """Return a form to try once more, if the response is about the request's shape and not about the password."""
    if not form.is_json or response.status not in (400, 415, 422):
        return None
    if response.status != 415 and not _COMPLAINS_ABOUT_FIELDS.search(response.text):
        return None
    if form.username == "username" and "email" in response.text.lower():
        return replace(form, username="email")
    return None if form.constants else replace(form, is_json=False, page="")


def _login_endpoints(catalog: Catalog, page_url: str) -> Iterator[LoginForm]:
    """Yield a form for each operation that may be the login. A field name that is not known is left empty."""
    for operation in catalog.operations:
        if form := _as_login_form(operation, catalog, page_url):
            yield form


def _as_login_form(operation: Operation, catalog: Catalog, page_url: str) -> LoginForm | None:
    name = operation.binding.call or operation.path
    if operation.method != "POST" or not protocol_of(operation).can_sign_in:
        return None
    if write_verb(verb_words(name)) or "{" in name:
        return None
    body = resolve_reference(next(iter(operation.body.values()), {}), catalog.schemas)
    fields = body.get("properties", {})
    passwords = [key for key in fields if is_password_name(key)]
    if len(passwords) > 1:  # it sets or changes a password
        return None
    password = passwords[0] if passwords else ""
    username = next((key for key in fields if key != password and _USER_FIELD.search(key)), "")
    has_both = bool(username and password)
    if not is_login_endpoint(name, takes_only_credentials=has_both and len(fields) <= _MAX_LOGIN_FIELDS):
        return None

    url = operation.origin + operation.path
    wrapper = operation.binding.arguments_key
    if not wrapper:
        token_fields = dict.fromkeys(filter(is_csrf_name, fields), "")
        return LoginForm(url, username, password, is_json=True, constants=token_fields, page=page_url)
    if not has_both:
        return None
    required = body.get("required", ())
    flags: dict[str, Any] = {key: False for key in required if fields.get(key, {}).get("type") == "boolean"}
    constants = operation.binding.envelope | {wrapper: flags}
    return LoginForm(url, f"{wrapper}.{username}", f"{wrapper}.{password}", is_json=True, constants=constants)
