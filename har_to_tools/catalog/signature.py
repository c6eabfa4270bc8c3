"""An operation's arguments as one flat object, which is how tools, calls and clients all take them."""

import dataclasses
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, Literal

from msgspec.structs import replace

from har_to_tools.catalog.aliases import KEY, NAME, claim_unique_name, make_aliases, to_identifier
from har_to_tools.catalog.constants import renamed_path_constants
from har_to_tools.catalog.kin import is_guessed_requirement
from har_to_tools.catalog.memo import once_per_operation
from har_to_tools.catalog.model import PATH_PARAMETER, Catalog, Operation, Schema
from har_to_tools.catalog.schemas import (
    ADDED_FIELDS,
    CORRECTED,
    SOURCE,
    is_from_spec,
    main_type,
    pointer_keys,
    resolve_reference,
)
from har_to_tools.words.fields import is_id_name

# `body` is one field of the body, and `whole` a body that cannot be split into fields.
Location = Literal["path", "query", "header", "cookie", "body", "whole"]


@dataclass(slots=True)
class Argument:
    """One argument of a tool: a parameter, a field of the body, or the whole body."""

    key: str  # what the caller uses: legal for every vendor, and distinct within the operation
    name: str  # what is sent in the request
    location: Location
    schema: Schema
    required: bool
    comma_separated: bool = False
    default: Any = None  # sent if the caller leaves the argument out
    is_expected: bool = False  # a form, a script or kin suggest that it is required, but a call without it is sent
    note: str = ""  # in a call: how its value differs from what the catalog describes
    unseen: tuple[tuple[str, Any], ...] = ()  # in a call: the names and values in it that no sample had

    @property
    def qualified_name(self) -> str:
        """`query.limit`: it identifies the argument, whatever its key."""
        return f"{self.location}.{self.name}"


BoundArguments = list[tuple[Argument, Any]]  # arguments with their checked values


def tool_names(catalog: Catalog) -> dict[str, str]:
    """Map each operation's name to a tool name that every vendor accepts."""
    return make_aliases((operation.name for operation in catalog.operations), NAME)


def body_media(operation: Operation) -> str:
    """Return the media type in which to send the body. JSON is preferred, because it keeps types and nesting."""
    for media in operation.body:
        if media.endswith("json"):
            return media
    return next(iter(operation.body), "")


def body_schema(operation: Operation, catalog: Catalog) -> Schema | None:
    return resolve_reference(operation.body[body_media(operation)], catalog.schemas) if operation.body else None


@once_per_operation
def arguments_of(operation: Operation, catalog: Catalog) -> list[Argument]:
    """Return the operation's parameters and the fields of its body, each with a distinct key."""
    arguments = [
        Argument(
            parameter.name,
            parameter.name,
            parameter.location,
            parameter.schema,
            parameter.required,
            parameter.comma_separated,
        )
        for parameter in operation.parameters
        if not parameter.is_constant
    ]
    body = _body_without_credentials(operation, catalog)
    if body is not None and main_type(body) == "object" and not body.get("additionalProperties"):
        required = body.get("required", ())
        for name, schema in body.get("properties", {}).items():
            if not schema.get("readOnly"):
                arguments.append(Argument(name, name, "body", schema, name in required))
    elif body is not None:
        is_guess = SOURCE in body and not operation.samples
        arguments.append(Argument("body", "body", "whole", body, bool(body) and not is_guess, is_expected=is_guess))
    return _assign_keys([_with_default(item, operation, catalog) for item in arguments], operation.argument_keys)


def _with_default(argument: Argument, operation: Operation, catalog: Catalog) -> Argument:
    """Make the argument optional if a constant or a declared default gives it a value."""
    corrected = argument.schema.get(CORRECTED, ())
    if "default" in corrected:
        return dataclasses.replace(argument, required=False, default=argument.schema["default"])
    if argument.required and "required" in corrected:
        return argument
    for constant in operation.constants:
        if constant.key != (argument.location, argument.name):
            continue
        if constant.private_key:
            description = f"{argument.schema.get('description', '')} Filled in unless given.".lstrip()
            return dataclasses.replace(argument, required=False, schema=argument.schema | {"description": description})
        if not isinstance(constant.value, dict):
            return dataclasses.replace(argument, required=False, schema=argument.schema | {"default": constant.value})
        # The caller's object is merged into it, and must bring the required fields that it lacks.
        missing = set(resolve_reference(argument.schema, catalog.schemas).get("required", ())) - constant.value.keys()
        return dataclasses.replace(argument, required=argument.required and bool(missing))
    if not argument.required:
        return argument
    if is_guessed_requirement(argument.schema):
        return dataclasses.replace(argument, required=False, is_expected=True)
    if not _is_declared(argument, operation):  # a form's or a script's default is only shown
        return argument
    default = argument.schema.get("default", resolve_reference(argument.schema, catalog.schemas).get("default"))
    # Specs often give an example as the default, and a write must not go to the example's record.
    if default is None or (operation.effect != "read" and is_id_name(argument.name)):
        return argument
    return dataclasses.replace(argument, required=False, default=default)


def _is_declared(argument: Argument, operation: Operation) -> bool:
    body = operation.body[body_media(operation)] if argument.location == "body" else argument.schema
    is_spec_field = ADDED_FIELDS in body and argument.name not in body[ADDED_FIELDS]
    return is_from_spec(operation, body) or is_spec_field


def _assign_keys(arguments: list[Argument], earlier_keys: dict[str, str]) -> list[Argument]:
    """Give each argument its earlier key if it has one, or else its name, made legal and distinct."""
    names = {argument.name for argument in arguments}
    if not earlier_keys and len(names) == len(arguments) and all(map(KEY.fullmatch, names)):  # as in most operations
        return arguments
    kept_keys = [earlier_keys.get(argument.qualified_name) for argument in arguments]
    seen = set(filter(None, kept_keys))
    taken = seen | {argument.name for argument in arguments if KEY.fullmatch(argument.name)}
    result = []
    for key, argument in zip(kept_keys, arguments, strict=True):
        name = argument.name
        if not key and name in seen:
            location = "body" if argument.location == "whole" else argument.location
            key = claim_unique_name(to_identifier(f"{name}_{location}"), taken)
        elif not key:
            key = name if KEY.fullmatch(name) else claim_unique_name(to_identifier(name), taken)
        seen.add(name)
        result.append(argument if key == argument.key else dataclasses.replace(argument, key=key))
    return result


def by_accepted_name(arguments: list[Argument]) -> dict[str, Argument]:
    """Index the arguments by both key and name, since a call may use either. A key wins, then the first name."""
    by_name = {argument.name: argument for argument in reversed(arguments)}
    by_key = {argument.key: argument for argument in arguments}
    return by_name | by_key


def match_path_parameters(path: str, other: str) -> dict[str, str]:
    """Map each parameter of `path` to the parameter at the same position in `other`."""
    names: dict[str, str] = {}
    for segment, other_segment in zip(path.strip("/").split("/"), other.strip("/").split("/"), strict=False):
        names.update(zip(PATH_PARAMETER.findall(segment), PATH_PARAMETER.findall(other_segment), strict=False))
    return names


def rename_path_parameters(operation: Operation, names: dict[str, str]) -> Operation:
    """Return the operation with its path parameters renamed, or unchanged if two would get the same name."""
    old_names = PATH_PARAMETER.findall(operation.path)
    if len({names.get(name, name) for name in old_names}) < len(old_names):
        return operation
    return replace(
        operation,
        path=PATH_PARAMETER.sub(lambda match: f"{{{names.get(match[1], match[1])}}}", operation.path),
        parameters=[
            replace(parameter, name=names.get(parameter.name, parameter.name))
            if parameter.location == "path"
            else parameter
            for parameter in operation.parameters
        ],
        links=[
            replace(link, argument=names.get(link.argument, link.argument)) if link.location == "path" else link
            for link in operation.links
        ],
        constants=renamed_path_constants(operation, names),
    )


def match_arguments(old_path: str, old: list[Argument], new_path: str, new: list[Argument]) -> dict[str, Argument]:
    """Map the key of each old argument to the new argument that goes to the same part of the request."""
    path_names = match_path_parameters(old_path, new_path)
    new_by_name = {argument.qualified_name: argument for argument in new}
    matches = {}
    for argument in old:
        name = f"path.{path_names.get(argument.name, '')}" if argument.location == "path" else argument.qualified_name
        if name in new_by_name:
            matches[argument.key] = new_by_name[name]
    return matches


def keep_argument_names(catalog: Catalog, previous: Catalog | None, forced: Collection[str] = ()) -> None:
    """Give each argument the key that it had in `previous`, except the path parameters that the user named."""
    earlier = {(old.name, old.method): old for old in previous.operations} if previous else {}
    for operation in catalog.operations:
        operation.argument_keys = {}
        if previous is None or (old := earlier.get((operation.name, operation.method))) is None:
            continue
        successors = match_arguments(
            old.path, arguments_of(old, previous), operation.path, arguments_of(operation, catalog)
        )
        wanted = {
            argument.qualified_name: key
            for key, argument in successors.items()
            if argument.location != "path" or argument.name not in forced
        }
        # Keeping one key may take it from another argument.
        while changed := _changed_keys(arguments_of(operation, catalog), wanted):
            operation.argument_keys |= changed


def _changed_keys(arguments: list[Argument], wanted: dict[str, str]) -> dict[str, str]:
    """Return the entries of `wanted` whose argument has another key now."""
    keys = ((argument.qualified_name, argument.key) for argument in arguments)
    return {name: wanted[name] for name, key in keys if wanted.get(name, key) != key}


def _body_without_credentials(operation: Operation, catalog: Catalog) -> Schema | None:
    """Return the body's schema without the sign-in's user name and password, which the runtime adds."""
    body = body_schema(operation, catalog)
    if body is None or (operation.binding.call and not body):
        return None
    sign_in = catalog.sign_in
    if sign_in and sign_in.operation == operation.name:
        for pointer in filter(None, (sign_in.username, sign_in.password)):
            body = _without_field(body, pointer_keys(pointer), catalog.schemas)
    return body


def _without_field(schema: Schema, keys: list[str], definitions: dict[str, Schema]) -> Schema:
    """Return the schema without the nested field that `keys` lead to."""
    schema = resolve_reference(schema, definitions)
    properties = dict(schema.get("properties", {}))
    first, *rest = keys
    if first not in properties:
        return schema
    if rest:
        properties[first] = _without_field(properties[first], rest, definitions)
        return schema | {"properties": properties}
    del properties[first]
    return schema | {"properties": properties, "required": [key for key in schema.get("required", ()) if key != first]}
