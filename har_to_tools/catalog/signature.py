"""An operation's arguments as one flat object, which is how tools, calls and clients all take them."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, Literal

from msgspec.structs import replace

from har_to_tools.catalog.aliases import KEY, NAME, aliases, spelled, unused
from har_to_tools.catalog.model import SLOT, Catalog, Operation, Schema
from har_to_tools.catalog.schemas import main_type, pointer_keys, resolved

# `body` is one field of the body, and `whole` a body that has no fields to offer one by one.
Location = Literal["path", "query", "header", "body", "whole"]


@dataclass(frozen=True)
class Argument:
    key: str  # legal everywhere, and distinct within the operation
    name: str  # as it travels
    location: Location
    schema: Schema
    required: bool
    comma_separated: bool = False

    @property
    def place(self) -> str:
        return f"{self.location}.{self.name}"


Bound = list[tuple[Argument, Any]]  # arguments with their checked values


def tool_names(catalog: Catalog) -> dict[str, str]:
    return aliases((operation.name for operation in catalog.operations), NAME)


def body_media(operation: Operation) -> str:
    """Of several ways to send the body, JSON keeps the most."""
    return next((media for media in operation.body if media.endswith("json")), next(iter(operation.body), ""))


def body_schema(operation: Operation, catalog: Catalog) -> Schema | None:
    return resolved(operation.body[body_media(operation)], catalog.schemas) if operation.body else None


def arguments_of(operation: Operation, catalog: Catalog) -> list[Argument]:
    found: list[tuple[str, Location, Schema, bool, bool]] = [
        (one.name, one.location, one.schema, one.required, one.comma_separated)
        for one in operation.parameters
        if not one.is_constant
    ]
    body = _offered_body(operation, catalog)
    if body is not None and main_type(body) == "object" and not body.get("additionalProperties"):
        required = body.get("required", ())
        offered = ((name, one) for name, one in body.get("properties", {}).items() if not one.get("readOnly"))
        found += [(name, "body", one, name in required, False) for name, one in offered]
    elif body is not None:
        found.append(("body", "whole", body, bool(body), False))
    kept = [operation.argument_keys.get(f"{location}.{name}") for name, location, *_ in found]
    taken = {name for name, *_ in found if KEY.fullmatch(name)} | set(filter(None, kept))
    seen = set(filter(None, kept))
    arguments = []
    for key, (name, location, *rest) in zip(kept, found, strict=True):
        if not key and name in seen:
            key = unused(spelled(f"{name}_{'body' if location == 'whole' else location}"), taken)
        elif not key:
            key = name if KEY.fullmatch(name) else unused(spelled(name), taken)
        seen.add(name)
        arguments.append(Argument(key, name, location, *rest))  # type: ignore[arg-type]
    return arguments


def by_accepted_name(arguments: list[Argument]) -> dict[str, Argument]:
    """A call may give an argument by its key, or by the name that it travels with."""
    return {argument.name: argument for argument in reversed(arguments)} | {
        argument.key: argument for argument in arguments
    }


def slot_names(path: str, other: str) -> dict[str, str]:
    """For each parameter of `path`, the name of the one in the same place of `other`."""
    steps = zip(path.strip("/").split("/"), other.strip("/").split("/"), strict=False)
    return {
        old: new for mine, theirs in steps for old, new in zip(SLOT.findall(mine), SLOT.findall(theirs), strict=False)
    }


def with_slot_names(operation: Operation, names: dict[str, str]) -> Operation:
    """With its path's parameters renamed, unless two would get one name."""
    slots = SLOT.findall(operation.path)
    if len({names.get(name, name) for name in slots}) < len(slots):
        return operation
    return replace(
        operation,
        path=SLOT.sub(lambda slot: f"{{{names.get(slot[1], slot[1])}}}", operation.path),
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
    )


def counterparts(old_path: str, old: list[Argument], new_path: str, new: list[Argument]) -> dict[str, Argument]:
    """By the key of each old argument, the new one that goes to the same place of the request."""
    slots, by_place = slot_names(old_path, new_path), {argument.place: argument for argument in new}
    places = {
        argument.key: f"path.{slots.get(argument.name, '')}" if argument.location == "path" else argument.place
        for argument in old
    }
    return {key: by_place[place] for key, place in places.items() if place in by_place}


def keep_argument_names(catalog: Catalog, previous: Catalog | None, forced: Collection[str] = ()) -> None:
    """Give each argument the key that it had in `previous`, but for the path parameters that the user named."""
    earlier = {(old.name, old.method): old for old in previous.operations} if previous else {}
    for operation in catalog.operations:
        operation.argument_keys = {}
        if previous is None or (old := earlier.get((operation.name, operation.method))) is None:
            continue
        successors = counterparts(
            old.path, arguments_of(old, previous), operation.path, arguments_of(operation, catalog)
        )
        wanted = {
            argument.place: key
            for key, argument in successors.items()
            if argument.location != "path" or argument.name not in forced
        }
        # Keeping one key may take it from another argument.
        while moved := [
            now.place for now in arguments_of(operation, catalog) if wanted.get(now.place, now.key) != now.key
        ]:
            operation.argument_keys |= {place: wanted[place] for place in moved}


def _offered_body(operation: Operation, catalog: Catalog) -> Schema | None:
    """Credentials are no arguments: the runtime adds them."""
    body = body_schema(operation, catalog)
    if body is None or (operation.binding.call and not body):
        return None
    sign_in = catalog.sign_in
    if sign_in and sign_in.operation == operation.name:
        for pointer in filter(None, (sign_in.username, sign_in.password)):
            body = _without(body, pointer_keys(pointer), catalog.schemas)
    return body


def _without(schema: Schema, keys: list[str], definitions: dict[str, Schema]) -> Schema:
    schema = resolved(schema, definitions)
    properties = dict(schema.get("properties", {}))
    if keys[0] not in properties:
        return schema
    if len(keys) > 1:
        return schema | {"properties": properties | {keys[0]: _without(properties[keys[0]], keys[1:], definitions)}}
    del properties[keys[0]]
    return schema | {
        "properties": properties,
        "required": [key for key in schema.get("required", ()) if key != keys[0]],
    }
