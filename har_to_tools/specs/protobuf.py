"""Reads gRPC services, from `.proto` files or from compiled descriptors."""

import base64
import re
import subprocess
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from har_to_tools.catalog.aliases import to_identifier
from har_to_tools.catalog.model import Binding, Catalog, Evidence, Operation, Response, Schema
from har_to_tools.errors import InputError
from har_to_tools.har.bodies import JSON
from har_to_tools.http.grpc import build_descriptor_pool
from har_to_tools.protocols.base import CallFacts
from har_to_tools.protocols.grpc import Grpc
from har_to_tools.safety.operations import effect_from_name
from har_to_tools.specs.builder import (
    MAX_SHORT_DESCRIPTION,
    build_catalog,
    build_operation,
    choose_base_url,
    clean_text,
)
from har_to_tools.specs.documents import SpecDocument, SpecFiles
from har_to_tools.specs.named_types import NamedTypes
from har_to_tools.words.splitting import split_words

# These come after `http.grpc`, which names the extra to install if they are missing.
# isort: split
from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.descriptor_pb2 import (
    DescriptorProto,
    FileDescriptorProto,
    FileDescriptorSet,
    MethodOptions,
    ServiceDescriptorProto,
)

_IMPORT = re.compile(r"""(?:^|;)\s*import\s+(?:public\s+|weak\s+)?["']([^"']+)["']""", re.M)
_SAFE_IMPORT_PATH = re.compile(r"(?:\w[\w.-]*/)*\w[\w.-]*\.proto", re.A)  # cannot leave the temporary folder
_MAX_IMPORT_ROOTS = 5
_JSON_TYPES = {  # every other scalar is an integer
    FieldDescriptor.CPPTYPE_BOOL: "boolean",
    FieldDescriptor.CPPTYPE_DOUBLE: "number",
    FieldDescriptor.CPPTYPE_FLOAT: "number",
    FieldDescriptor.CPPTYPE_STRING: "string",
}
# These messages have special forms in JSON.
_WELL_KNOWN_TYPES: dict[str, Schema] = {
    "Timestamp": {"type": "string", "format": "date-time"},
    "Duration": {"type": "string", "examples": ["1.5s"]},
    "FieldMask": {"type": "string", "description": "Field names, separated by commas."},
    "Struct": {"type": "object"},
    "Any": {"type": "object"},
    "ListValue": {"type": "array", "items": {}},
    "Value": {},
}


def read(files: SpecFiles) -> Catalog:
    """Compile a `.proto` file with protoc, and return the catalog of its services."""
    with TemporaryDirectory() as folder:
        name = f"{to_identifier(Path(files.root.name).stem)}.proto"
        _copy_with_imports(files, files.root, name, Path(folder))
        protoc = [sys.executable, "-P", "-m", "grpc_tools.protoc"]
        options = ["-I.", "--include_imports", "--include_source_info", "-oset.pb"]
        process = subprocess.run([*protoc, *options, name], cwd=folder, capture_output=True, text=True, check=False)
        if process.returncode:
            errors = clean_text(process.stderr, MAX_SHORT_DESCRIPTION)
            raise InputError(f"{files.root.name} does not compile: {errors}")
        descriptors = FileDescriptorSet.FromString(Path(folder, "set.pb").read_bytes()).file
    return read_descriptors(descriptors, choose_base_url(files, []).origin)


def _copy_with_imports(files: SpecFiles, document: SpecDocument, name: str, folder: Path) -> None:
    """Write a file into `folder` as `name`, together with the files that it imports."""
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    (folder / name).write_text(document.text, encoding="utf-8")
    for imported in _IMPORT.findall(document.text):
        if not _SAFE_IMPORT_PATH.fullmatch(imported) or imported.startswith("google/protobuf/"):
            continue
        # An import is relative to a root that the file does not name, so each folder above the file is tried.
        for levels_up in range(_MAX_IMPORT_ROOTS):
            if (folder / imported).exists():
                break
            with suppress(InputError):
                _copy_with_imports(files, files.load("../" * levels_up + imported, document.url), imported, folder)


def read_descriptors(descriptors: Iterable[FileDescriptorProto], origin: str) -> Catalog:
    """Return the catalog of the services in compiled files. It also stores the descriptors, which calls need."""
    files = list(descriptors)
    comments: dict[str, str] = {}
    for file in files:
        comments |= _read_comments(file)
        file.ClearField("source_code_info")
    reader = _ProtobufReader(comments)
    pool = build_descriptor_pool(files)
    services = [service for file in files for service in pool.FindFileByName(file.name).services_by_name.values()]
    operations = [reader.read_operation(method, origin) for service in services for method in service.methods]
    encoded = {file.name: base64.b64encode(file.SerializeToString()).decode() for file in files}
    return build_catalog(
        services[0].full_name if services else "API",
        operations,
        schemas=reader.types.build_definitions(),
        protos=dict(sorted(encoded.items())),
    )


def _read_comments(file: FileDescriptorProto) -> dict[str, str]:
    """Return the comments on methods and on the fields of top-level messages, by full name."""
    comments = {}
    for location in file.source_code_info.location:
        match list(location.path):
            case [FileDescriptorProto.MESSAGE_TYPE_FIELD_NUMBER, outer, DescriptorProto.FIELD_FIELD_NUMBER, inner]:
                message = file.message_type[outer]
                name = f"{message.name}.{message.field[inner].name}"
            case [FileDescriptorProto.SERVICE_FIELD_NUMBER, outer, ServiceDescriptorProto.METHOD_FIELD_NUMBER, inner]:
                service = file.service[outer]
                name = f"{service.name}.{service.method[inner].name}"
            case _:
                continue
        full_name = f"{file.package}.{name}".lstrip(".")
        comments[full_name] = clean_text(location.leading_comments or location.trailing_comments)
    return comments


class _ProtobufReader:
    """Converts methods to operations, and messages to the schemas of their JSON form."""

    def __init__(self, comments: dict[str, str]) -> None:
        self._comments = comments
        self.types = NamedTypes(self._object_schema)

    def read_operation(self, method: Any, origin: str) -> Operation:
        has_no_side_effects = method.GetOptions().idempotency_level == MethodOptions.NO_SIDE_EFFECTS
        streams = method.client_streaming or method.server_streaming
        description = self._comments.get(method.full_name, "")
        if streams:
            description = f"{description} It streams, and cannot be called.".lstrip()
        return build_operation(
            "POST",
            origin,
            f"/{method.containing_service.full_name}/{method.name}",
            effect_from_name(CallFacts((method.name,)), has_no_side_effects=has_no_side_effects),
            Evidence(declared=True),
            Binding(Grpc.name, wire={"streams": True} if streams else {}),
            name=method.name,
            summary=" ".join(split_words(method.name)).capitalize(),
            tag=" ".join(split_words(method.containing_service.name)),
            description=description,
            body={JSON: self._message_schema(method.input_type)},
            responses=[Response(200, 0, {JSON: self._message_schema(method.output_type)})],
        )

    def _message_schema(self, message: Any) -> Schema:
        if message.file.package == "google.protobuf" and message.name in _WELL_KNOWN_TYPES:
            return dict(_WELL_KNOWN_TYPES[message.name])
        if message.file.name == "google/protobuf/wrappers.proto":
            return self._value_schema(message.fields[0])
        return self.types.reference(message.full_name, message.name, message)

    def _object_schema(self, message: Any) -> Schema:
        return {"type": "object", "properties": {field.name: self._field_schema(field) for field in message.fields}}

    def _field_schema(self, field: Any) -> Schema:
        schema: Schema
        if field.message_type and field.message_type.GetOptions().map_entry:
            value_field = field.message_type.fields[1]  # an entry has a key and a value
            schema = {"type": "object", "additionalProperties": self._value_schema(value_field)}
        elif field.is_repeated:
            schema = {"type": "array", "items": self._value_schema(field)}
        else:
            schema = self._value_schema(field)
        if comment := self._comments.get(field.full_name):
            schema["description"] = comment
        return schema

    def _value_schema(self, field: Any) -> Schema:
        """Return the schema of a single value of a field, even if the field is repeated."""
        if field.message_type:
            return self._message_schema(field.message_type)
        if field.enum_type:
            return {"type": "string", "enum": [value.name for value in field.enum_type.values]}
        if field.type == FieldDescriptor.TYPE_BYTES:
            return {"type": "string", "format": "byte"}
        return {"type": _JSON_TYPES.get(field.cpp_type, "integer")}
