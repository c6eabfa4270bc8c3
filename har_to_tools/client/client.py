"""Calling operations, with one session for them all."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self, Unpack

from pydantic import SecretStr

from har_to_tools.auth.credentials import csrf_schemes
from har_to_tools.catalog.model import SLOT, Catalog, Operation
from har_to_tools.catalog.signature import Bound, tool_names
from har_to_tools.client.arguments import bind
from har_to_tools.client.destinations import Destinations
from har_to_tools.client.guard import refuse_denied, refuse_hidden_write, refuse_known_write, refuse_masks
from har_to_tools.client.options import DEFAULT_RATE, DEFAULT_TIMEOUT, Options
from har_to_tools.client.request import Additions, build_request, path_values
from har_to_tools.client.result import Result
from har_to_tools.client.session import Session
from har_to_tools.config.rules import may_follow
from har_to_tools.config.site import Login
from har_to_tools.errors import InputError, SiteError, UnreachableError, WriteRefusedError
from har_to_tools.har.bodies import Opaque, is_xml
from har_to_tools.har.nexacro.datasets import MEDIA as DATASETS
from har_to_tools.har.request import Request
from har_to_tools.http.certificate import ClientCertificate, client_certificate
from har_to_tools.http.client import Http, HttpResponse
from har_to_tools.http.limits import retry_seconds
from har_to_tools.privacy.masking import Masker
from har_to_tools.protocols.base import message_in
from har_to_tools.protocols.registry import protocol_of
from har_to_tools.protocols.xml import retyped
from har_to_tools.safety.urls import ID

_MAX_BUSY_RESPONSES = 2
_STALE_TOKEN = (400, 403, 409, 419, 422)


class Client:
    """Use it as `async with Client(catalog, ...) as client`. It signs in at the first call."""

    def __init__(self, catalog: Catalog, **options: Unpack[Options]) -> None:
        if unknown := options.keys() - Options.__annotations__.keys():
            raise TypeError(f"'{min(unknown)}' is not an option")
        if not (options.get("rate", 1) > 0 and options.get("timeout", 1) > 0):
            raise InputError("The rate and the timeout must be above zero.")
        self._options = options
        self._site = options.get("site")
        self._session: Session | None = None
        self.use(catalog)

    def use(self, catalog: Catalog) -> None:
        """Go on with a newer catalog, and the same session."""
        self.catalog = catalog
        self._destinations = Destinations(catalog, self._options.get("base_url"), self._site)
        self._names = {alias: name for name, alias in tool_names(catalog).items()}
        if self._session:
            self._session.use(catalog, self._destinations)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        if self._session:
            session, self._session = self._session, None
            await session.http.close()

    async def call(self, name: str, arguments: Mapping[str, Any] | None = None) -> Result:
        """A call that fails gives a result that is not `ok`. One that cannot be sent raises `InputError`."""
        catalog = self.catalog
        operation = catalog.operation(self._names.get(name, name))
        if catalog.signs_in_by(operation):
            return await self.sign_in(arguments if isinstance(arguments, Mapping) else None)
        if refusal := protocol_of(operation).refusal():
            raise InputError(f"{operation.name} {refusal}.")
        allow, deny = (self._site.allow, self._site.deny) if self._site else ((), ())
        base = self._destinations.base_for(operation)
        refuse_denied(operation, Request(operation.method, base + SLOT.sub(ID, operation.path)), deny)
        may_write = self._options.get("allow_writes", False)
        if not may_write:
            refuse_known_write(operation)
        bound = bind(operation, catalog, {} if arguments is None else arguments)
        # Built before signing in: what cannot be sent must not cost a sign-in.
        refuse_denied(operation, build_request(operation, catalog, base, bound, Additions()), deny)
        reads = operation.effect == "read"
        try:
            if reads:
                refuse_hidden_write(operation, catalog, base, bound, allow)
        except WriteRefusedError:
            if not may_write:
                raise
            reads = False
        if not reads:
            refuse_masks(operation, arguments)
        session = await self._open()
        try:
            await session.sign_in(path_values(bound))
            result = await (self._read if reads else self._write)(session, operation, bound)
            return replace(result, shows_secrets=self._options.get("show_secrets", False))
        except SiteError as error:
            return Result(0, error=session.keyring.masked(str(error)))

    async def sign_in(self, arguments: Mapping[str, Any] | None = None) -> Result:
        """`arguments` fill the path of the sign-in, if that has parameters."""
        session = await self._open()
        if not session.has_password:
            raise InputError("Signing in takes its credentials from --user or --site, never from arguments.")
        try:
            await session.sign_in(dict(arguments or {}))
        except SiteError as error:
            return Result(0, error=session.keyring.masked(str(error)))
        return Result(200, {"signed_in": True})

    async def check_sign_in_path(self) -> None:
        """For a caller that guesses its arguments. Raises `InputError` if they would choose where the password goes."""
        (await self._open()).check_sign_in_path()

    async def _open(self) -> Session:
        if self._session is None:
            options, site = self._options, self._site
            http = Http(
                rate=options.get("rate", min(DEFAULT_RATE, site.rate if site else DEFAULT_RATE)),
                timeout=options.get("timeout", DEFAULT_TIMEOUT),
                ca_file=options.get("ca_file") or (site.ca_file if site else None),
                certificate=certificate_for(options),
                proxy=site.proxy if site else None,
                may_follow=lambda redirect: may_follow(redirect, site.deny if site else ()),
            )
            login = options.get("login") or (site.login if site else Login())
            try:
                self._session = Session(self.catalog, self._destinations, http, login, options.get("api_key", ""))
            except InputError:
                await http.close()
                raise
        return self._session

    async def _read(self, session: Session, operation: Operation, bound: Bound) -> Result:
        may_renew, may_refresh, may_wait = session.can_renew, True, _MAX_BUSY_RESPONSES
        while True:
            generation = session.generation
            response = await session.send(operation, bound)
            has_new_token = session.keyring.note_response(response, self.catalog)
            if not session.is_lapsed(operation, response, "") and not operation.only_redirects:
                response = await session.http.follow(response)
            result, is_lapsed = self._result(session, operation, response)
            if is_lapsed and may_renew:
                may_renew = False
                await session.sign_in(path_values(bound), generation)
            elif response.status in _STALE_TOKEN and may_refresh and csrf_schemes(operation, self.catalog):
                may_refresh = False
                if not has_new_token:
                    session.keyring.csrf = ""
                    await session.find_csrf_token(operation, path_values(bound))
            elif may_wait and _asks_for_patience(response, session.http.timeout):
                may_wait -= 1  # the host's limit does the waiting
            else:
                session.note_outcome(operation, response, is_lapsed=is_lapsed, is_ok=result.ok)
                return result

    async def _write(self, session: Session, operation: Operation, bound: Bound) -> Result:
        """Sent once, whatever comes of it."""
        await session.find_csrf_token(operation, path_values(bound))
        generation = session.generation
        try:
            response = await session.send(operation, bound)
        except UnreachableError as error:
            doubt = " The write may have been done; check before you repeat it." if error.may_have_arrived else ""
            return Result(0, error=f"{error}{doubt}")
        if not session.keyring.note_response(response, self.catalog) and response.status in _STALE_TOKEN:
            session.keyring.csrf = ""
        result, is_lapsed = self._result(session, operation, response)
        session.note_outcome(operation, response, is_lapsed=is_lapsed, is_ok=result.ok)
        if is_lapsed and session.can_renew:
            await session.sign_in(path_values(bound), generation)
            return replace(result, error=f"{result.error} The session is renewed, but a write is never sent twice.")
        return result

    def _result(self, session: Session, operation: Operation, response: HttpResponse) -> tuple[Result, bool]:
        """Also whether the session has lapsed."""
        is_binary = response.value is Opaque.BINARY
        if not is_binary and (text := session.keyring.masked(response.text)) != response.text:
            response = replace(response, body=text.encode(), charset="utf-8")
        data = _data(response)
        protocol = protocol_of(operation)
        failure = protocol.failure(data)
        media = response.decoded[0]
        if not failure and (is_xml(media) or protocol.has_untyped_responses):
            contents = (one.content for one in operation.responses if one.status == response.status)
            schemas = (schema for one in contents for own, schema in one.items() if is_xml(own) == is_xml(media))
            data = retyped(data, next(schemas, {}), self.catalog.schemas)
        is_lapsed = session.is_lapsed(operation, response, failure)
        error = failure
        if response.status >= 400:
            error = f"Status {response.status}: {failure or message_in(data if 'html' not in response.media else '')}"
        elif response.location and operation.effect == "read" and not operation.only_redirects:
            error = f"Status {response.status}: it redirects to another site, or to a write"
        if is_lapsed:
            advice = "" if session.has_password else " Give --user or --site, or a token or session that is valid."
            error = f"{error.rstrip(': .') or 'The site answered with a page in place of data'}. Not signed in.{advice}"
        content = response.body if is_binary else b""
        return Result(
            response.status, data, error.rstrip(": "), media if media == DATASETS else response.media, content
        ), is_lapsed


def certificate_for(options: Options) -> ClientCertificate | None:
    """One that the options name goes before the site's."""
    password, site = SecretStr(options.get("client_key_password", "")), options.get("site")
    named = client_certificate(options.get("client_cert"), options.get("client_key"), password)
    return named or (site.certificate if site else None)


def _data(response: HttpResponse) -> Any:
    value = response.value
    if response.location:
        return {"location": Masker().url(response.location)}
    if value is Opaque.BINARY:
        return {"media": response.media, "bytes": len(response.body)}
    if isinstance(value, Opaque):
        return response.text or None
    has_root = is_xml(response.decoded[0]) and isinstance(value, dict) and len(value) == 1
    return next(iter(value.values())) if has_root else value


def _asks_for_patience(response: HttpResponse, timeout: float) -> bool:
    wait = response.headers.get("retry-after", "")
    is_busy = response.status == 429 or (response.status == 503 and bool(wait))
    return is_busy and retry_seconds(wait) <= timeout


async def execute_async(
    catalog: Catalog, name: str, arguments: Mapping[str, Any] | None = None, **options: Unpack[Options]
) -> Result:
    """One call. For several, a `Client` signs in only once."""
    async with Client(catalog, **options) as client:
        return await client.call(name, arguments)
