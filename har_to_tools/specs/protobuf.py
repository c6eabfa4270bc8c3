"""gRPC services, from `.proto` files or from a server's descriptors."""

import base64
import re
import subprocess
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from har_to_tools.catalog.aliases import spelled
from har_to_tools.catalog.model import Binding, Catalog, Evidence, Operation, Response, Schema
from har_to_tools.errors import InputError
from har_to_tools.har.bodies import JSON
from har_to_tools.http.grpc import descriptor_pool
from har_to_tools.protocols.base import Facts
from har_to_tools.protocols.grpc import Grpc
from har_to_tools.safety.operations import named_effect
from har_to_tools.specs.builder import catalog_of, draft, prose, server
from har_to_tools.specs.documents import Document, Files
from har_to_tools.specs.named_types import NamedTypes
from har_to_tools.words.splitting import split_words

# isort: split
from google.protobuf.descriptor import FieldDescriptor  # after `channels`, which names the extra if this is missing
from google.protobuf.descriptor_pb2 import FileDescriptorProto, FileDescriptorSet, MethodOptions

_IMPORT = re.compile(r"""(?:^|;)\s*import\s+(?:public\s+|weak\s+)?["']([^"']+)["']""", re.M)
_PLAIN_NAME = re.compile(r"(?:\w[\w.-]*/)*\w[\w.-]*\.proto", re.A)
_MAX_FOLDERS_UP = 5
_SCALARS = {
    FieldDescriptor.CPPTYPE_BOOL: "boolean",
    FieldDescriptor.CPPTYPE_DOUBLE: "number",
    FieldDescriptor.CPPTYPE_FLOAT: "number",
    FieldDescriptor.CPPTYPE_STRING: "string",
}
# These have JSON forms of their own.
_WELL_KNOWN: dict[str, Schema] = {
    "Timestamp": {"type": "string", "format": "date-time"},
    "Duration": {"type": "string", "examples": ["1.5s"]},
    "FieldMask": {"type": "string", "description": "Field names, separated by commas."},
    "Struct": {"type": "object"},
    "Any": {"type": "object"},
    "ListValue": {"type": "array", "items": {}},
    "Value": {},
}


def read(files: Files) -> Catalog:
    with TemporaryDirectory() as folder:
        name = f"{spelled(Path(files.root.name).stem)}.proto"
        _gather(files, files.root, name, Path(folder))
        command = ["-m", "grpc_tools.protoc", "-I.", "--include_imports", "--include_source_info", "-oset.pb", name]
        done = subprocess.run([sys.executable, "-P", *command], cwd=folder, capture_output=True, text=True, check=False)
        if done.returncode:
            raise InputError(f"{files.root.name} does not compile: {prose(done.stderr, 300)}")
        compiled = FileDescriptorSet.FromString(Path(folder, "set.pb").read_bytes()).file
    return from_descriptors(compiled, server(files, [])[0])


def _gather(files: Files, document: Document, name: str, folder: Path) -> None:
    """An import is relative to a root that the file does not name, so each folder above it is tried."""
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    (folder / name).write_text(document.text, encoding="utf-8")
    for wanted in _IMPORT.findall(document.text):
        for ups in range(_MAX_FOLDERS_UP):
            if (
                _PLAIN_NAME.fullmatch(wanted)
                and not wanted.startswith("google/protobuf/")
                and not (folder / wanted).exists()
            ):
                with suppress(InputError):
                    _gather(files, files.load("../" * ups + wanted, document.url), wanted, folder)


def from_descriptors(protos: Iterable[FileDescriptorProto], origin: str) -> Catalog:
    protos = list(protos)
    reader = _Reader(_comments(protos))
    for file in protos:
        file.ClearField("source_code_info")
    pool = descriptor_pool(protos)
    services = [one for file in protos for one in pool.FindFileByName(file.name).services_by_name.values()]
    operations = [reader.operation(method, origin) for service in services for method in service.methods]
    stored = {file.name: base64.b64encode(file.SerializeToString()).decode() for file in protos}
    title = services[0].full_name if services else "API"
    return catalog_of(title, operations, schemas=reader.types.definitions(), protos=dict(sorted(stored.items())))


def _comments(protos: list[FileDescriptorProto]) -> dict[str, str]:
    """Of methods and of the fields of top-level messages, by full name. The numbers are those of descriptor.proto."""
    found = {}
    for file in protos:
        for place in file.source_code_info.location:
            if len(place.path) == 4 and place.path[0] in (4, 6) and place.path[2] == 2:
                holder: Any = (file.message_type if place.path[0] == 4 else file.service)[place.path[1]]
                member = (holder.field if place.path[0] == 4 else holder.method)[place.path[3]]
                name = f"{file.package}.{holder.name}.{member.name}".lstrip(".")
                found[name] = prose(place.leading_comments or place.trailing_comments)
    return found


class _Reader:
    def __init__(self, comments: dict[str, str]) -> None:
        self._comments = comments
        self.types = NamedTypes(self._fields)

    def operation(self, method: Any, origin: str) -> Operation:
        is_pure = method.GetOptions().idempotency_level == MethodOptions.NO_SIDE_EFFECTS
        effect = named_effect(Facts((method.name,)), has_no_side_effects=is_pure)
        streams = method.client_streaming or method.server_streaming
        notes = (self._comments.get(method.full_name), streams and "It streams, and cannot be called.")
        return draft(
            "POST",
            origin,
            f"/{method.containing_service.full_name}/{method.name}",
            effect,
            Evidence(declared=True),
            Binding(Grpc.name, wire={"streams": True} if streams else {}),
            name=method.name,
            summary=" ".join(split_words(method.name)).capitalize(),
            tag=" ".join(split_words(method.containing_service.name)),
            description=" ".join(filter(None, notes)),
            body={JSON: self._message(method.input_type)},
            responses=[Response(200, 0, {JSON: self._message(method.output_type)})],
        )

    def _message(self, message: Any) -> Schema:
        if message.file.package == "google.protobuf" and message.name in _WELL_KNOWN:
            return dict(_WELL_KNOWN[message.name])
        if message.file.name == "google/protobuf/wrappers.proto":
            return self._value(message.fields[0])
        return self.types.reference(message.full_name, message.name, message)

    def _fields(self, message: Any) -> Schema:
        return {"type": "object", "properties": {one.name: self._field(one) for one in message.fields}}

    def _field(self, field: Any) -> Schema:
        if field.message_type and field.message_type.GetOptions().map_entry:
            schema = {"type": "object", "additionalProperties": self._value(field.message_type.fields[1])}
        else:
            schema = {"type": "array", "items": self._value(field)} if field.is_repeated else self._value(field)
        return schema | ({"description": comment} if (comment := self._comments.get(field.full_name)) else {})

    def _value(self, field: Any) -> Schema:
        if field.message_type:
            return self._message(field.message_type)
        if field.enum_type:
            return {"type": "string", "enum": [one.name for one in field.enum_type.values]}
        is_bytes = field.type == FieldDescriptor.TYPE_BYTES
        return {"type": _SCALARS.get(field.cpp_type, "integer")} | ({"format": "byte"} if is_bytes else {})
