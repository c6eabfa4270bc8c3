"""gRPC channels, under the same rules as HTTP: verified TLS, the site's proxy, and no retries."""

from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager

from yarl import URL

from har_to_tools.errors import InputError, needs_extra
from har_to_tools.har.request import Request
from har_to_tools.http.client import MAX_REPLY_BYTES, Http

with needs_extra("grpc"):
    import grpc
    from google.protobuf.descriptor_pb2 import FileDescriptorProto
    from google.protobuf.descriptor_pool import DescriptorPool

_OWN_HEADERS = ("accept", "content-type", "origin", "referer")


@asynccontextmanager
async def open_channel(http: Http, request: Request) -> AsyncIterator[grpc.aio.Channel]:
    await http.wait_for_turn(request)
    url = URL(request.origin)
    target = f"dns:///{url.host_subcomponent}:{url.port}"
    options = [
        ("grpc.enable_retries", 0),
        ("grpc.max_receive_message_length", MAX_REPLY_BYTES),
        ("grpc.http_proxy", http.proxy) if http.proxy else ("grpc.enable_http_proxy", 0),
    ]
    if url.scheme == "https":
        key, cert = http.certificate.as_pem() if http.certificate and request.origin in http.trusted else (None, None)
        credentials = grpc.ssl_channel_credentials(http.ca_file.read_bytes() if http.ca_file else None, key, cert)
        channel = grpc.aio.secure_channel(target, credentials, options)
    else:
        channel = grpc.aio.insecure_channel(target, options)
    async with channel:
        yield channel


def metadata(http: Http, request: Request) -> tuple[tuple[str, str], ...]:
    return tuple(pair for pair in http.headers_for(request).items() if pair[1] and pair[0] not in _OWN_HEADERS)


def descriptor_pool(files: Iterable[FileDescriptorProto]) -> DescriptorPool:
    pool, waiting = DescriptorPool(), {file.name: file for file in files}
    while waiting:
        ready = [file for file in waiting.values() if waiting.keys().isdisjoint(file.dependency)]
        try:
            for file in ready or list(waiting.values()):
                pool.Add(waiting.pop(file.name))
        except TypeError as error:
            raise InputError(f"The protobuf descriptors do not fit together: {error}") from None
    return pool
