"""One unary gRPC call, with its outcome as the HTTP reply that a gateway would give."""

import base64
import json
from functools import lru_cache

from har_to_tools.errors import InputError, UnreachableError
from har_to_tools.har.request import Request
from har_to_tools.http.channels import descriptor_pool, metadata, open_channel
from har_to_tools.http.client import Http, Reply, json_reply

# isort: split
import grpc  # after `channels`, which names the extra if this is missing
from google.protobuf import json_format, message_factory
from google.protobuf.descriptor_pb2 import FileDescriptorProto
from google.protobuf.descriptor_pool import DescriptorPool
from google.protobuf.message import DecodeError

_STATUSES = {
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


@lru_cache(maxsize=8)
def _pool(protos: tuple[str, ...]) -> DescriptorPool:
    return descriptor_pool(FileDescriptorProto.FromString(base64.b64decode(one)) for one in protos)


async def call_unary(http: Http, request: Request, protos: dict[str, str]) -> Reply:
    pool = _pool(tuple(protos.values()))
    method = pool.FindMethodByName(".".join(request.segments[-2:]))
    sent, received = (message_factory.GetMessageClass(one)() for one in (method.input_type, method.output_type))
    try:
        json_format.ParseDict(json.loads(request.body or "{}"), sent, descriptor_pool=pool)
    except json_format.ParseError as error:
        raise InputError(f"These arguments cannot be sent: {error}") from None
    async with open_channel(http, request) as channel:
        call: grpc.aio.UnaryUnaryMultiCallable[bytes, bytes] = channel.unary_unary(request.path)
        try:
            answer = await call(sent.SerializeToString(), timeout=http.timeout, metadata=metadata(http, request))
        except grpc.aio.AioRpcError as error:
            code = error.code().name
            if code in ("UNAVAILABLE", "DEADLINE_EXCEEDED"):
                raise UnreachableError(f"No answer from {request.origin}: {code}.") from None
            return json_reply(request, _STATUSES.get(code, 500), {"code": code, "message": error.details() or code})
    try:
        received.ParseFromString(answer)
        value = json_format.MessageToDict(received, True, preserving_proto_field_name=True, descriptor_pool=pool)
    except (DecodeError, json_format.Error, TypeError):
        return json_reply(request, 502, {"message": "the reply does not fit the service's descriptors"})
    return json_reply(request, 200, value)
