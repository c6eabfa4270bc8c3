"""Staying signed in: one sign-in for all calls, renewed when it lapses, and tokens against forgery."""

import asyncio
from typing import Any
from urllib.parse import urlsplit

from msgspec.structs import replace

from har_to_tools.auth.credentials import Keyring, csrf_schemes
from har_to_tools.auth.failures import check_accepted, check_available
from har_to_tools.auth.forms import issued_token, submit
from har_to_tools.auth.grants import find_token
from har_to_tools.auth.lockout import LockoutGuard
from har_to_tools.auth.pages import SIGN_IN_PATH, asks_for_password, csrf_token
from har_to_tools.auth.sign_in import obtain_grant, sign_in_arguments, sign_in_operation, take_credentials
from har_to_tools.auth.totp import OneTimeCodes
from har_to_tools.catalog.model import Catalog, Operation
from har_to_tools.catalog.signature import Bound, arguments_of
from har_to_tools.client.destinations import Destinations
from har_to_tools.client.request import build_request, with_path_values
from har_to_tools.config.site import Login
from har_to_tools.errors import PasswordRejectedError, SignInFailedError, SignInUnclearError
from har_to_tools.har.request import Request, split_url
from har_to_tools.http.client import Http, HttpResponse
from har_to_tools.http.connections import basic_authorization
from har_to_tools.protocols.registry import protocol_of
from har_to_tools.words.sensitive import is_csrf_name


class Session:
    def __init__(self, catalog: Catalog, destinations: Destinations, http: Http, login: Login, api_key: str) -> None:
        self.http = http
        self.keyring = Keyring(http, destinations.main)
        self.keyring.load(catalog, login, api_key)
        self.generation = 0  # counts the sign-ins
        self._login = login
        self._signed_in_with: dict[str, Any] = {}  # path values, so that a renewal goes to the same tenant
        self._lock = asyncio.Lock()
        self._guard = LockoutGuard()
        self.use(catalog, destinations)

    def use(self, catalog: Catalog, destinations: Destinations) -> None:
        self._catalog, self._destinations = catalog, destinations
        sign_in_page = {split_url(self._login.url)[0]} if self._login.url else set()
        self.http.trusted = destinations.trusted | sign_in_page

    @property
    def has_password(self) -> bool:
        return bool(self._login.password.get_secret_value())

    @property
    def can_renew(self) -> bool:
        return self.has_password and not self._uses_basic

    @property
    def _uses_basic(self) -> bool:
        method = self._login.method
        return method == "basic" or (method == "form" and not (self._catalog.sign_in or self._catalog.login_form))

    def check_sign_in_path(self) -> None:
        if self.has_password and self._login.method == "form" and (sign_in := self._catalog.sign_in):
            sign_in_operation(self._catalog, sign_in, self._login, self._signed_in_with)

    async def sign_in(self, path_values: dict[str, Any], lapsed: int = 0) -> None:
        """Sign in for a call with these path values, unless another has done so since generation `lapsed`."""
        async with self._lock:
            self._guard.check()
            if self.generation == lapsed and self.has_password:
                codes, values = OneTimeCodes(self._login), path_values | self._signed_in_with
                try:
                    await codes.retry_with_next(lambda: self._sign_in(codes, values), PasswordRejectedError)
                except PasswordRejectedError as error:
                    self._guard.note_rejection(error)
                    raise
                except SignInUnclearError:
                    self._guard.note_doubt()
                    raise
                self.generation += 1
                self._signed_in_with = values

    async def _sign_in(self, codes: OneTimeCodes, path_values: dict[str, Any]) -> None:
        catalog, login = self._catalog, self._login
        password = login.password.get_secret_value()
        if self._uses_basic:
            self.keyring.carry_basic(login.username, password)
        elif login.method != "form":
            await obtain_grant(login, self.http, catalog, self.keyring)
        elif sign_in := catalog.sign_in:
            operation = sign_in_operation(catalog, sign_in, login, path_values)
            self.keyring.csrf = ""
            await self.find_csrf_token(operation, path_values)
            request = self.request(operation, sign_in_arguments(operation, catalog, sign_in, login, codes))
            if request.origin not in self.http.trusted:
                raise SignInFailedError(f"The app signs in at {request.origin}. List that under `login.origins`.")
            request.headers["authorization"] = "" if sign_in.password else basic_authorization(login.username, password)
            response = await self.http.send(request)
            self.keyring.csrf = ""  # sites change it at sign-in
            take_credentials(response, catalog, sign_in, self.keyring)
        elif form := catalog.login_form:
            moved = {key: self._destinations.moved(url) for key, url in (("url", form.url), ("page", form.page)) if url}
            response = await submit(self.http, replace(form, **moved), login, codes)
            check_accepted(response)
            if token := issued_token(response):
                self.keyring.carry_token(catalog, token)

    def request(self, operation: Operation, bound: Bound) -> Request:
        base = self._destinations.base_for(operation)
        added = self.keyring.additions(operation, self._catalog, split_url(base)[0])
        return build_request(operation, self._catalog, base, bound, added)

    async def send(self, operation: Operation, bound: Bound) -> HttpResponse:
        return await protocol_of(operation).send(self.http, self.request(operation, bound), self._catalog)

    async def find_csrf_token(self, operation: Operation, path_values: dict[str, Any]) -> None:
        """Before the call, since a write is not sent a second time. Only reads are used to get it."""
        operation = with_path_values(operation, path_values)
        schemes, base = csrf_schemes(operation, self._catalog), self._destinations.base_for(operation)
        if not schemes or self.keyring.csrf_for(base + operation.path):
            return
        signs_in = self._catalog.signs_in_by(operation)
        for source in self._token_sources(operation, path_values):
            response = await self.http.send(self.request(source, []))
            if not self.keyring.note_response(response, self._catalog) and is_csrf_name(source.path):
                values = response.value if isinstance(response.value, dict) else {}
                named = (value for key, value in values.items() if is_csrf_name(key) and isinstance(value, str))
                self.keyring.carry(schemes[0], next(named, find_token(values)))
            if self.keyring.csrf_for(base + operation.path):
                return
            if signs_in:
                check_available(response)
        for path in (operation.path, "/") if signs_in else ("/",):
            page = await self.http.get(base + path, "text/html")
            self.keyring.carry(schemes[0], csrf_token(page.text, schemes[0].key))
            if self.keyring.csrf_for(base + operation.path):
                return
        if signs_in:
            check_available(page)

    def _token_sources(self, operation: Operation, path_values: dict[str, Any]) -> list[Operation]:
        """A read that is named for the token, or one on the same URL, which answers with a handshake."""
        reads = self._catalog.find(read_only=True)
        filled = ((with_path_values(read, path_values), is_csrf_name(read.path)) for read in reads)
        return [
            other
            for other, is_named in filled
            if other.origin == operation.origin
            and (is_named or (other.path == operation.path and other.binding.call))
            and not any(argument.required for argument in arguments_of(other, self._catalog))
        ][:1]

    def is_lapsed(self, operation: Operation, reply: HttpResponse, failure: str) -> bool:
        """Whether the response says "sign in": by its status, a redirect, the form in place of data, or a code."""
        recorded_media = {media for response in operation.responses for media in response.content}
        if reply.status == 401:
            return True
        if reply.location:
            is_usual = operation.effect == "read" and operation.only_redirects
            return not is_usual and SIGN_IN_PATH.search(urlsplit(reply.location).path) is not None
        if "html" in reply.media and reply.media not in recorded_media:
            return reply.status == 200 and bool(recorded_media)
        return bool(failure) and protocol_of(operation).is_unauthenticated(reply.text)

    def note_outcome(self, operation: Operation, response: HttpResponse, *, is_lapsed: bool, is_ok: bool) -> None:
        if is_ok:
            self._guard.note_success(operation)
        elif is_lapsed and self.has_password:
            may_be_maintenance = (
                response.status == 200 and "html" in response.media and not asks_for_password(response.text)
            )
            self._guard.note_lapse(operation, is_refusal=not may_be_maintenance, has_sent_password=self._uses_basic)
