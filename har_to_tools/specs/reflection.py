"""Asking a gRPC server for its own descriptors."""

from typing import Any

from har_to_tools.catalog.model import Catalog
from har_to_tools.errors import SiteError
from har_to_tools.har.request import Request
from har_to_tools.http.client import Http
from har_to_tools.http.grpc import metadata, open_channel
from har_to_tools.specs.documents import MAX_FILES
from har_to_tools.specs.protobuf import from_descriptors

# isort: split
import grpc  # after `channels`, which names the extra if this is missing
from google.protobuf.descriptor_pb2 import FileDescriptorProto
from grpc_reflection.v1alpha.reflection_pb2 import ServerReflectionRequest, ServerReflectionResponse


async def reflect(http: Http, origin: str) -> Catalog:
    """The two versions of reflection differ only in their name, and a server may have either."""
    for version in ("v1", "v1alpha"):
        request = Request("POST", f"{origin}/grpc.reflection.{version}.ServerReflection/ServerReflectionInfo")
        try:
            async with open_channel(http, request) as channel:
                return await _read(channel, http, request)
        except grpc.aio.AioRpcError as error:
            if error.code() is not grpc.StatusCode.UNIMPLEMENTED:
                raise SiteError(f"gRPC reflection at {origin} failed: {error.code().name}.") from None
    raise SiteError(f"The gRPC server at {origin} offers no reflection. Give its .proto file, with --base-url.")


async def _read(channel: grpc.aio.Channel, http: Http, request: Request) -> Catalog:
    method = channel.stream_stream(
        request.path, ServerReflectionRequest.SerializeToString, ServerReflectionResponse.FromString
    )

    async def ask(questions: list[dict[str, Any]]) -> list[Any]:
        sent = [ServerReflectionRequest(**question) for question in questions]
        return [answer async for answer in method(iter(sent), timeout=http.timeout, metadata=metadata(http, request))]

    listed = (
        one.name for answer in await ask([{"list_services": ""}]) for one in answer.list_services_response.service
    )
    questions = [{"file_containing_symbol": name} for name in listed if not name.startswith("grpc.")]
    files: dict[str, FileDescriptorProto] = {}
    asked: set[str] = set()
    while questions and len(files) <= MAX_FILES:
        for answer in await ask(questions):
            found = map(FileDescriptorProto.FromString, answer.file_descriptor_response.file_descriptor_proto)
            files |= {file.name: file for file in found}
        missing = {name for file in files.values() for name in file.dependency} - files.keys() - asked
        questions = [{"file_by_filename": name} for name in sorted(missing)]
        asked |= missing
    return from_descriptors(files.values(), request.origin)
