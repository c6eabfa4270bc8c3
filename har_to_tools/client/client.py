"""Calls operations, with one session for all of them."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple, Self, Unpack

from pydantic import SecretStr

from har_to_tools.auth.credentials import RequestCredentials
from har_to_tools.auth.session import HttpSession, may_be_csrf_failure
from har_to_tools.catalog.kin import operation_without_kin
from har_to_tools.catalog.model import PATH_PARAMETER, Catalog, Operation, Schema
from har_to_tools.catalog.response_headers import is_needed_header
from har_to_tools.catalog.security import csrf_schemes
from har_to_tools.catalog.signature import BoundArguments, tool_names
from har_to_tools.client.arguments import bind_arguments
from har_to_tools.client.builder import RequestBuilder
from har_to_tools.client.guard import refuse_denied, refuse_hidden_write, refuse_known_write, refuse_masked_values
from har_to_tools.client.options import DEFAULT_RATE, DEFAULT_TIMEOUT, Options
from har_to_tools.client.request import path_values
from har_to_tools.client.result import Result
from har_to_tools.config.rules import may_follow_redirect
from har_to_tools.config.site import Login
from har_to_tools.errors import InputError, SiteError, UnreachableError, WriteRefusedError
from har_to_tools.har.bodies import Opaque, is_xml
from har_to_tools.har.nexacro.datasets import MEDIA as DATASETS
from har_to_tools.har.request import Request
from har_to_tools.http.certificate import ClientCertificate, make_client_certificate
from har_to_tools.http.client import HttpClient, HttpResponse
from har_to_tools.http.limits import retry_seconds
from har_to_tools.privacy.masking import Masker
from har_to_tools.protocols.base import find_error_message
from har_to_tools.protocols.registry import protocol_of
from har_to_tools.protocols.xml import convert_to_schema_types
from har_to_tools.safety.urls import ID_SEGMENT

_MAX_BUSY_RETRIES = 2
_MAX_HEADERS = 20


class _ParsedResponse(NamedTuple):
    result: Result
    is_signed_out: bool


class Client:
    """Calls the operations of a catalog. It signs in at the first call.

    Use it as `async with Client(catalog, ...) as client`.
    """

    def __init__(self, catalog: Catalog, **options: Unpack[Options]) -> None:
        if unknown := options.keys() - Options.__annotations__.keys():
            raise TypeError(f"'{min(unknown)}' is not an option")
        if not (options.get("rate", 1) > 0 and options.get("timeout", 1) > 0):
            raise InputError("The rate and the timeout must be above zero.")
        self._options = options
        self._site = options.get("site")
        self._deny = self._site.deny if self._site else ()
        self._session: HttpSession | None = None
        self.use(catalog)

    def use(self, catalog: Catalog) -> None:
        """Switch to a newer catalog, and keep the session."""
        self.catalog = catalog
        self._builder = RequestBuilder(catalog, self._options.get("base_url"), self._site)
        self._operation_names = {tool_name: name for name, tool_name in tool_names(catalog).items()}
        if self._session:
            self._session.use(self._builder)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        if self._session:
            session, self._session = self._session, None
            await session.http.close()

    async def call(self, name: str, arguments: Mapping[str, Any] | None = None) -> Result:
        """Call an operation. A call that fails gives a result that is not `ok`.

        Raises `InputError` if the call cannot or may not be sent.
        """
        operation = self.catalog.operation(self._operation_names.get(name, name))
        if self.catalog.is_sign_in_operation(operation):
            return await self.sign_in(arguments if isinstance(arguments, Mapping) else None)
        # All checks come before signing in, so that a call that cannot be sent does not cost a sign-in.
        bound = self._check_and_bind(operation, arguments)
        operation = operation_without_kin(operation)  # a guess shows neither that a call reads, nor how it answers
        is_read = self._check_is_read(operation, bound)
        if not is_read:
            refuse_masked_values(operation, arguments)
        session = await self._open_session()
        try:
            await session.sign_in(path_values(bound))
            if is_read:
                result = await self._read(session, operation, bound)
            else:
                result = await self._write(session, operation, bound)
        except SiteError as error:
            return Result(0, error=session.credentials.mask(str(error)))
        notes = [argument.note for argument, _ in bound if argument.note]
        return replace(result, notes=notes, shows_secrets=self._options.get("show_secrets", False))

    async def sign_in(self, arguments: Mapping[str, Any] | None = None) -> Result:
        """Sign in now. `arguments` fill the path of the sign-in, if that has parameters."""
        session = await self._open_session()
        if not session.has_password:
            raise InputError("Signing in takes its credentials from --user or --site, never from arguments.")
        try:
            await session.sign_in(dict(arguments or {}))
        except SiteError as error:
            return Result(0, error=session.credentials.mask(str(error)))
        return Result(200, {"signed_in": True})

    async def check_sign_in_path(self) -> None:
        """Raise `InputError` if a call's arguments would choose where the password goes.

        This is for a caller that guesses its arguments.
        """
        session = await self._open_session()
        session.check_sign_in_path()

    def _check_and_bind(self, operation: Operation, arguments: Mapping[str, Any] | None) -> BoundArguments:
        """Refuse a call that is unsupported, denied or a known write, and validate its arguments."""
        if refusal := protocol_of(operation).why_not_callable():
            raise InputError(f"{operation.name} {refusal}.")
        any_url = self._builder.base_url_for(operation) + PATH_PARAMETER.sub(ID_SEGMENT, operation.path)
        refuse_denied(operation, Request(operation.method, any_url), self._deny)
        if not self._options.get("allow_writes"):
            refuse_known_write(operation)
        bound = bind_arguments(operation, self.catalog, {} if arguments is None else arguments)
        refuse_denied(operation, self._builder.build(operation, bound, RequestCredentials()), self._deny)
        return bound

    def _check_is_read(self, operation: Operation, bound: BoundArguments) -> bool:
        """Return whether the call only reads. Raises if its arguments make it a write, and writes are not allowed."""
        if operation.effect != "read":
            return False
        allow = self._site.allow if self._site else ()
        try:
            refuse_hidden_write(operation, self.catalog, self._builder.base_url_for(operation), bound, allow)
        except WriteRefusedError:
            if not self._options.get("allow_writes"):
                raise
            return False
        return True

    async def _open_session(self) -> HttpSession:
        if self._session is None:
            options, site = self._options, self._site
            http = HttpClient(
                rate=options.get("rate", min(DEFAULT_RATE, site.rate if site else DEFAULT_RATE)),
                timeout=options.get("timeout", DEFAULT_TIMEOUT),
                ca_file=options.get("ca_file") or (site.ca_file if site else None),
                certificate=certificate_for(options),
                proxy=site.proxy if site else None,
                may_follow=lambda redirect: may_follow_redirect(redirect, self._deny),
            )
            login = options.get("login") or (site.login if site else Login())
            try:
                self._session = HttpSession(self._builder, http, login, options.get("api_key", ""))
            except InputError:
                await http.close()
                raise
        return self._session

    async def _read(self, session: HttpSession, operation: Operation, bound: BoundArguments) -> Result:
        """Send a read. It is retried after an expired session, an expired CSRF token, or a busy server."""
        may_renew_session = session.can_renew
        may_renew_csrf_token = True
        busy_retries_left = _MAX_BUSY_RETRIES
        while True:
            await session.fetch_token_from_source(operation)
            generation = session.generation
            response = await self._send(session, operation, bound)
            has_new_csrf_token = session.credentials.update_csrf_token(response, self.catalog)
            if not session.is_signed_out(operation, response) and not operation.only_redirects:
                response = await session.http.follow(response)
            result, is_signed_out = self._parse_response(session, operation, response)
            if is_signed_out and may_renew_session:
                may_renew_session = False
                await session.sign_in(path_values(bound), generation)
            elif may_renew_csrf_token and may_be_csrf_failure(response) and csrf_schemes(operation, self.catalog):
                may_renew_csrf_token = False
                if not has_new_csrf_token:
                    session.credentials.forget_csrf_token()
                    await session.ensure_csrf_token(operation, path_values(bound))
            elif busy_retries_left and _asks_to_retry_soon(response, session.http.timeout):
                busy_retries_left -= 1  # the host's rate limit does the waiting
            else:
                session.record_call(operation, response, is_signed_out=is_signed_out, is_ok=result.ok)
                return result

    async def _write(self, session: HttpSession, operation: Operation, bound: BoundArguments) -> Result:
        """Send a write exactly once, whatever the response."""
        await session.ensure_csrf_token(operation, path_values(bound))
        generation = session.generation
        try:
            response = await self._send(session, operation, bound)
        except UnreachableError as error:
            warning = " The write may have been done; check before you repeat it." if error.may_have_arrived else ""
            return Result(0, error=f"{error}{warning}")
        has_new_csrf_token = session.credentials.update_csrf_token(response, self.catalog)
        if not has_new_csrf_token and may_be_csrf_failure(response):
            session.credentials.forget_csrf_token()
        result, is_signed_out = self._parse_response(session, operation, response)
        session.record_call(operation, response, is_signed_out=is_signed_out, is_ok=result.ok)
        if is_signed_out and session.can_renew:
            await session.sign_in(path_values(bound), generation)
            return replace(result, error=f"{result.error} The session is renewed, but a write is never sent twice.")
        return result

    async def _send(self, session: HttpSession, operation: Operation, bound: BoundArguments) -> HttpResponse:
        return await protocol_of(operation).send(session.http, session.build_request(operation, bound), self.catalog)

    def _parse_response(self, session: HttpSession, operation: Operation, response: HttpResponse) -> _ParsedResponse:
        """Mask credentials in the response, decode it, and find its error."""
        is_binary = response.value is Opaque.BINARY
        if not is_binary and (masked_text := session.credentials.mask(response.text)) != response.text:
            response = replace(response, body=masked_text.encode(), charset="utf-8")
        data = _response_data(response)
        protocol = protocol_of(operation)
        protocol_error = protocol.failure(data)
        real_media, _ = response.decoded
        if not protocol_error and (is_xml(real_media) or protocol.has_untyped_responses):
            data = convert_to_schema_types(
                data, _response_schema(operation, response.status, real_media), self.catalog.schemas
            )

        error = _error_message(operation, response, data, protocol_error)
        is_signed_out = session.is_signed_out(operation, response, protocol_error)
        if is_signed_out:
            error = f"{error.rstrip(': .') or 'The site sent a page instead of data'}. Not signed in."
            error = f"{error} {session.signed_out_advice(operation)}".rstrip()
        result = Result(
            status=response.status,
            data=data,
            error=error.rstrip(": "),
            media=real_media if real_media == DATASETS else response.media,
            content=response.body if is_binary else b"",
            headers={name: session.credentials.mask(value) for name, value in _result_headers(operation, response)},
        )
        return _ParsedResponse(result, is_signed_out)


async def execute_async(
    catalog: Catalog, name: str, arguments: Mapping[str, Any] | None = None, **options: Unpack[Options]
) -> Result:
    """Make one call. For several calls use a `Client`, which signs in only once."""
    async with Client(catalog, **options) as client:
        return await client.call(name, arguments)


def certificate_for(options: Options) -> ClientCertificate | None:
    """Return the client certificate that the options name, or else that of the site."""
    password = SecretStr(options.get("client_key_password", ""))
    if certificate := make_client_certificate(options.get("client_cert"), options.get("client_key"), password):
        return certificate
    site = options.get("site")
    return site.certificate if site else None


def _response_data(response: HttpResponse) -> Any:
    """Return the value for `Result.data`. A redirect or a binary body is described, and XML loses its root element."""
    if response.location:
        return {"location": Masker().mask_url(response.location)}
    real_media, value = response.decoded
    if value is Opaque.BINARY:
        return {"media": response.media, "bytes": len(response.body)}
    if isinstance(value, Opaque):
        return response.text or None
    has_root_element = is_xml(real_media) and isinstance(value, dict) and len(value) == 1
    return next(iter(value.values())) if has_root_element else value


def _result_headers(operation: Operation, response: HttpResponse) -> Iterator[tuple[str, str]]:
    """Yield the headers that every caller needs, and those that the catalog lists for the operation."""
    listed = {name.lower() for known in operation.responses for name in known.headers}
    names = dict.fromkeys(name.lower() for name in response.headers)
    wanted = (name for name in names if is_needed_header(name) or (name in listed and name != "set-cookie"))
    for name in islice(wanted, _MAX_HEADERS):
        value = ", ".join(response.headers.getall(name)).encode(errors="replace").decode()
        # As in `data`, a redirect may lead to a sign-in, with its codes.
        yield name, Masker().mask_url(value) if name == "location" and response.location else value


def _response_schema(operation: Operation, status: int, media: str) -> Schema:
    for response in operation.responses:
        if response.status == status:
            for recorded_media, schema in response.content.items():
                if is_xml(recorded_media) == is_xml(media):
                    return schema
    return {}


def _error_message(operation: Operation, response: HttpResponse, data: Any, protocol_error: str) -> str:
    if response.status >= 400:
        detail = protocol_error
        if not detail and "html" not in response.media:
            detail = find_error_message(data)
        return f"Status {response.status}: {detail}"
    if response.location and operation.effect == "read" and not operation.only_redirects:
        return f"Status {response.status}: it redirects to another site, or to a write"
    return protocol_error


def _asks_to_retry_soon(response: HttpResponse, timeout: float) -> bool:
    retry_after = response.headers.get("retry-after", "")
    is_busy = response.status == 429 or (response.status == 503 and bool(retry_after))
    return is_busy and retry_seconds(retry_after) <= timeout
