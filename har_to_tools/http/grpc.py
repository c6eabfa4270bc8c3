"""gRPC channels and calls, under the same rules as HTTP: verified TLS, the site's proxy, and no retries."""

import base64
import json
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from functools import lru_cache

from yarl import URL

from har_to_tools.errors import InputError, UnreachableError, needs_extra
from har_to_tools.har.request import Request
from har_to_tools.http.client import MAX_RESPONSE_BYTES, HttpClient, HttpResponse, json_response

with needs_extra("grpc"):
    import grpc
    from google.protobuf import json_format, message_factory
    from google.protobuf.descriptor_pb2 import FileDescriptorProto
    from google.protobuf.descriptor_pool import DescriptorPool
    from google.protobuf.message import DecodeError

_HTTP_STATUS_BY_CODE = {
    "INVALID_ARGUMENT": 400,
    "FAILED_PRECONDITION": 400,
    "OUT_OF_RANGE": 400,
    "UNAUTHENTICATED": 401,
    "PERMISSION_DENIED": 403,
    "NOT_FOUND": 404,
    "ALREADY_EXISTS": 409,
    "ABORTED": 409,
    "RESOURCE_EXHAUSTED": 429,
    "UNIMPLEMENTED": 501,
}
_HTTP_ONLY_HEADERS = ("accept", "content-type", "origin", "referer")


@asynccontextmanager
async def open_channel(http: HttpClient, request: Request) -> AsyncIterator[grpc.aio.Channel]:
    """Open a channel to the request's origin, with the client's rate limit, proxy and TLS settings."""
    await http.throttle(request)
    url = URL(request.origin)
    target = f"dns:///{url.host_subcomponent}:{url.port}"
    options = [
        ("grpc.enable_retries", 0),
        ("grpc.max_receive_message_length", MAX_RESPONSE_BYTES),
        ("grpc.http_proxy", http.proxy) if http.proxy else ("grpc.enable_http_proxy", 0),
    ]
    if url.scheme == "https":
        key, cert = (
            http.certificate.as_pem() if http.certificate and request.origin in http.trusted_origins else (None, None)
        )
        credentials = grpc.ssl_channel_credentials(http.ca_file.read_bytes() if http.ca_file else None, key, cert)
        channel = grpc.aio.secure_channel(target, credentials, options)
    else:
        channel = grpc.aio.insecure_channel(target, options)
    async with channel:
        yield channel


def call_metadata(http: HttpClient, request: Request) -> tuple[tuple[str, str], ...]:
    """The request's headers and credentials, as gRPC metadata."""
    headers = http.headers_for(request)
    return tuple((name, value) for name, value in headers.items() if value and name not in _HTTP_ONLY_HEADERS)


def build_descriptor_pool(files: Iterable[FileDescriptorProto]) -> DescriptorPool:
    """Build a pool from the files, adding each after those that it imports. Raises `InputError`."""
    pool, pending = DescriptorPool(), {file.name: file for file in files}
    while pending:
        ready = [file for file in pending.values() if pending.keys().isdisjoint(file.dependency)]
        try:
            for file in ready or list(pending.values()):  # none is ready in an import cycle, which `Add` reports
                pool.Add(pending.pop(file.name))
        except TypeError as error:
            raise InputError(f"The protobuf descriptors are inconsistent: {error}") from None
    return pool


@lru_cache(maxsize=8)
def _load_pool(protos: tuple[str, ...]) -> DescriptorPool:
    return build_descriptor_pool(FileDescriptorProto.FromString(base64.b64decode(proto)) for proto in protos)


async def call_unary(http: HttpClient, request: Request, protos: dict[str, str]) -> HttpResponse:
    """Make one unary call. Its result is the HTTP response that a gRPC gateway would give."""
    pool = _load_pool(tuple(protos.values()))
    method = pool.FindMethodByName(".".join(request.segments[-2:]))
    request_message = message_factory.GetMessageClass(method.input_type)()
    response_message = message_factory.GetMessageClass(method.output_type)()
    try:
        json_format.ParseDict(json.loads(request.body or "{}"), request_message, descriptor_pool=pool)
    except json_format.ParseError as error:
        raise InputError(f"These arguments cannot be sent: {error}") from None
    async with open_channel(http, request) as channel:
        call: grpc.aio.UnaryUnaryMultiCallable[bytes, bytes] = channel.unary_unary(request.path)
        try:
            response_bytes = await call(
                request_message.SerializeToString(), timeout=http.timeout, metadata=call_metadata(http, request)
            )
        except grpc.aio.AioRpcError as error:
            code = error.code().name
            if code in ("UNAVAILABLE", "DEADLINE_EXCEEDED"):
                raise UnreachableError(f"No response from {request.origin}: {code}.") from None
            return json_response(
                request, _HTTP_STATUS_BY_CODE.get(code, 500), {"code": code, "message": error.details() or code}
            )
    try:
        response_message.ParseFromString(response_bytes)
        value = json_format.MessageToDict(
            response_message,
            always_print_fields_with_no_presence=True,
            preserving_proto_field_name=True,
            descriptor_pool=pool,
        )
    except (DecodeError, json_format.Error, TypeError):
        return json_response(request, 502, {"message": "the response does not match the service's descriptors"})
    return json_response(request, 200, value)
