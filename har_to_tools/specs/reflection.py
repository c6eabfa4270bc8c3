"""Reads a gRPC server's services through server reflection."""

from har_to_tools.catalog.model import Catalog
from har_to_tools.errors import SiteError
from har_to_tools.har.request import Request
from har_to_tools.http.client import HttpClient
from har_to_tools.http.grpc import call_metadata, open_channel
from har_to_tools.specs.documents import MAX_FILES
from har_to_tools.specs.protobuf import read_descriptors

# These come after `http.grpc`, which names the extra to install if they are missing.
# isort: split
import grpc
from google.protobuf.descriptor_pb2 import FileDescriptorProto
from grpc_reflection.v1alpha.reflection_pb2 import ServerReflectionRequest, ServerReflectionResponse


async def read_by_reflection(http: HttpClient, origin: str) -> Catalog:
    """Return the catalog of the gRPC server at `origin`. Raises `SiteError` if reflection fails."""
    for version in ("v1", "v1alpha"):  # they differ only in name, and a server may have either
        request = Request("POST", f"{origin}/grpc.reflection.{version}.ServerReflection/ServerReflectionInfo")
        try:
            async with open_channel(http, request) as channel:
                return read_descriptors(await _fetch_descriptors(channel, http, request), request.origin)
        except grpc.aio.AioRpcError as error:
            if error.code() is not grpc.StatusCode.UNIMPLEMENTED:
                raise SiteError(f"gRPC reflection at {origin} failed: {error.code().name}.") from None
    raise SiteError(
        f"The gRPC server at {origin} does not support reflection. Pass its .proto file and --base-url instead."
    )


async def _fetch_descriptors(
    channel: grpc.aio.Channel, http: HttpClient, request: Request
) -> list[FileDescriptorProto]:
    """Fetch the file of each service, and then the files that those import."""
    reflection_info = channel.stream_stream(
        request.path, ServerReflectionRequest.SerializeToString, ServerReflectionResponse.FromString
    )

    async def send(queries: list[ServerReflectionRequest]) -> list[ServerReflectionResponse]:
        stream = reflection_info(iter(queries), timeout=http.timeout, metadata=call_metadata(http, request))
        return [response async for response in stream]

    listings = await send([ServerReflectionRequest(list_services="")])
    services = [service.name for listing in listings for service in listing.list_services_response.service]
    queries = [
        ServerReflectionRequest(file_containing_symbol=name) for name in services if not name.startswith("grpc.")
    ]
    files: dict[str, FileDescriptorProto] = {}
    requested: set[str] = set()
    while queries and len(files) <= MAX_FILES:
        for response in await send(queries):
            for serialised in response.file_descriptor_response.file_descriptor_proto:
                file = FileDescriptorProto.FromString(serialised)
                files[file.name] = file
        missing = {name for file in files.values() for name in file.dependency} - files.keys() - requested
        queries = [ServerReflectionRequest(file_by_filename=name) for name in sorted(missing)]
        requested |= missing
    return list(files.values())
