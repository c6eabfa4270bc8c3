"""The constant values that a call sends beside its arguments."""

from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

from har_to_tools.catalog.model import PRIVATE_FORMAT_VERSION, PRIVATE_NAME, Catalog, Constant, Operation, PrivateValues
from har_to_tools.errors import InputError
from har_to_tools.files import as_json, replace_files


def constant_values(operation: Operation, catalog: Catalog) -> dict[str, dict[str, Any]]:
    """Return the operation's constants that may be published, by location and name."""
    values: dict[str, dict[str, Any]] = {}
    for constant in operation.constants:
        if not constant.private_key:
            values.setdefault(constant.location, {})[constant.name] = constant.value
    return values


def constants_to_send(operation: Operation, given: Mapping[str, Collection[str]]) -> dict[str, dict[str, Any]]:
    """Return all the operation's constants by location and name, the private ones too.

    `given` has the names of the caller's arguments, by location. Raises `InputError` if a private value is missing and
    no argument replaces it.
    """
    values: dict[str, dict[str, Any]] = {}
    for constant in operation.constants:
        if not constant.private_key or constant.sent_value is not None:
            values.setdefault(constant.location, {})[constant.name] = constant.sent_value
        elif constant.name not in given.get(constant.location, ()):
            raise InputError(
                f"{operation.name} needs '{constant.name}', whose value is not published. It is kept in {PRIVATE_NAME} "
                "beside the catalog, which is missing, unreadable or out of date. Copy that file from the folder in "
                "which the catalog was made, or convert or crawl again."
            )
    return values


def write_private_values(catalog: Catalog, folder: Path) -> None:
    """Write the values that may not be published, for the owner alone. Delete the file if no constant needs it."""
    path, content = folder / PRIVATE_NAME, private_values_json(catalog)
    if content:
        replace_files({path: content}, mode=0o600)
    elif content is not None:
        path.unlink(missing_ok=True)


def private_values_json(catalog: Catalog) -> bytes | None:
    """The content of that file. It is empty if no constant needs it, and None if the catalog lacks the values."""
    values: dict[str, dict[str, Any]] = {}
    is_needed = False
    for operation in catalog.operations:
        for constant in operation.constants:
            is_needed |= bool(constant.private_key)
            if constant.private_key and constant.sent_value is not None:
                values.setdefault(operation.name, {})[constant.private_key] = constant.sent_value
    if values:
        return as_json(PrivateValues(PRIVATE_FORMAT_VERSION, values))
    return None if is_needed else b""


def renamed_path_constants(operation: Operation, names: Mapping[str, str]) -> list[Constant]:
    """Return the operation's constants, after its path parameters got these new names."""
    return [
        constant.renamed(names.get(constant.name, constant.name)) if constant.location == "path" else constant
        for constant in operation.constants
    ]


def leaves(value: Any, keys: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any]]:
    """Yield each scalar in a value, with the keys of the objects that lead to it."""
    if isinstance(value, dict):
        for key, child in value.items():
            yield from leaves(child, (*keys, key))
    elif isinstance(value, list):
        for item in value:
            yield from leaves(item, keys)
    else:
        yield keys, value


def keys_and_texts(value: Any) -> Iterator[tuple[str, bool]]:
    """Yield each key and string in a JSON value, and whether it is a key."""
    if isinstance(value, str):
        yield value, False
    elif isinstance(value, Mapping):
        for key, child in value.items():
            yield key, True
            yield from keys_and_texts(child)
    elif isinstance(value, list | tuple):
        for item in value:
            yield from keys_and_texts(item)
