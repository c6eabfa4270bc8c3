"""Sends a prepared call in a session, and turns the response into a result."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

from har_to_tools.auth.session import HttpSession, may_be_csrf_failure
from har_to_tools.catalog.model import Catalog, Operation, Schema
from har_to_tools.catalog.response_headers import is_needed_header
from har_to_tools.catalog.security import csrf_schemes
from har_to_tools.client.audit import AuditEntry
from har_to_tools.client.prepare import PreparedCall
from har_to_tools.client.result import Result
from har_to_tools.errors import InputError, SiteError, UnreachableError
from har_to_tools.har.bodies import Opaque, is_json, is_xml
from har_to_tools.har.nexacro.datasets import MEDIA as DATASETS
from har_to_tools.har.request import Request
from har_to_tools.http.client import HttpResponse
from har_to_tools.http.limits import retry_seconds
from har_to_tools.memory import without_cycle_collection
from har_to_tools.privacy.masking import Masker
from har_to_tools.protocols.base import find_error_message
from har_to_tools.protocols.registry import protocol_of
from har_to_tools.protocols.request import path_values
from har_to_tools.protocols.xml import convert_to_schema_types

_MAX_BUSY_RETRIES = 2
_MAX_HEADERS = 20


class _ParsedResponse(NamedTuple):
    result: Result
    is_signed_out: bool


async def send_read(session: HttpSession, call: PreparedCall) -> Result:
    """Send a read. It is retried after an expired session, an expired CSRF token, or a busy server."""
    operation, bound, catalog = call.operation, call.bound, call.builder.catalog
    may_renew_session = session.can_renew
    may_renew_csrf_token = True
    busy_retries_left = _MAX_BUSY_RETRIES
    while True:
        await session.fetch_token_from_source(operation)
        generation = session.generation
        response = await protocol_of(operation).send(session.http, _build_request(session, call), catalog)
        has_new_csrf_token = session.credentials.update_csrf_token(response, catalog)
        if not session.is_signed_out(operation, response) and not operation.only_redirects:
            response = await session.http.follow(response)
        result, is_signed_out = _parse_response(session, operation, catalog, response)
        if is_signed_out and may_renew_session:
            may_renew_session = False
            await session.sign_in(path_values(bound), generation)
        elif may_renew_csrf_token and may_be_csrf_failure(response) and csrf_schemes(operation, catalog):
            may_renew_csrf_token = False
            if not has_new_csrf_token:
                session.credentials.forget_csrf_token()
                await session.ensure_csrf_token(operation, path_values(bound))
        elif busy_retries_left and _asks_to_retry_soon(response, session.http.timeout):
            busy_retries_left -= 1  # the host's rate limit does the waiting
        else:
            session.record_call(operation, response, is_signed_out=is_signed_out, is_ok=result.ok)
            return result


async def send_write(session: HttpSession, call: PreparedCall, entry: AuditEntry) -> Result:
    """Send a write exactly once, whatever the response. One that cannot be logged is not sent."""
    operation, bound, catalog = call.operation, call.bound, call.builder.catalog
    await session.ensure_csrf_token(operation, path_values(bound))
    generation = session.generation
    request = _build_request(session, call)
    entry.before_write()
    try:
        response = await protocol_of(operation).send(session.http, request, catalog)
    except UnreachableError as error:
        entry.may_have_written = error.may_have_arrived
        warning = " The write may have been done; check before you repeat it." if error.may_have_arrived else ""
        return Result(0, error=f"{error}{warning}")
    has_new_csrf_token = session.credentials.update_csrf_token(response, catalog)
    if not has_new_csrf_token and may_be_csrf_failure(response):
        session.credentials.forget_csrf_token()
    result, is_signed_out = _parse_response(session, operation, catalog, response)
    session.record_call(operation, response, is_signed_out=is_signed_out, is_ok=result.ok)
    if is_signed_out and session.can_renew:
        try:
            await session.sign_in(path_values(bound), generation)
        except (SiteError, InputError) as error:  # the caller must still learn how the write ended
            return replace(result, error=f"{result.error} {session.credentials.mask(str(error))}")
        return replace(result, error=f"{result.error} The session is renewed, but a write is never sent twice.")
    return result


def _build_request(session: HttpSession, call: PreparedCall) -> Request:
    return call.builder.build(call.operation, call.bound, session.request_credentials(call.operation, call.bound))


@without_cycle_collection()
def _parse_response(
    session: HttpSession, operation: Operation, catalog: Catalog, response: HttpResponse
) -> _ParsedResponse:
    """Mask credentials in the response, decode it, and find its error."""
    is_binary = not is_json(response.media) and response.value is Opaque.BINARY  # JSON is decoded once, after masking
    if not is_binary and (masked_text := session.credentials.mask(response.text)) != response.text:
        response = replace(response, body=masked_text.encode(), charset="utf-8")
    data = _response_data(response)
    protocol = protocol_of(operation)
    protocol_error = protocol.failure(data)
    real_media, _ = response.decoded
    if not protocol_error and (is_xml(real_media) or protocol.has_untyped_responses):
        data = convert_to_schema_types(data, _response_schema(operation, response.status, real_media), catalog.schemas)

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
