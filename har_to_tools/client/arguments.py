"""Validates a caller's arguments, and gives them the names and types with which they are sent.

A value that breaks a declaration is refused. One that only differs from a guess is sent as it is, with a note.
"""

import base64
import binascii
import math
import mimetypes
import re
from collections.abc import Mapping
from dataclasses import replace
from decimal import Decimal
from typing import TYPE_CHECKING, Any, NoReturn

import jsonschema_rs

from har_to_tools.catalog.aliases import make_aliases
from har_to_tools.catalog.fields import type_label
from har_to_tools.catalog.kin import is_added, operation_without_kin, schema_without_kin
from har_to_tools.catalog.model import Catalog, Operation, Schema
from har_to_tools.catalog.schemas import CORRECTED, alternatives, is_nullable, main_type, resolve_reference, types_used
from har_to_tools.catalog.signature import Argument, BoundArguments, arguments_of, body_media, by_accepted_name
from har_to_tools.client.unseen import (
    identifies_record,
    is_selector,
    likely_location,
    nearest_spelling,
    real_name,
    selectors_to_choose_from,
    why_reserved,
    why_too_wide,
)
from har_to_tools.errors import InputError, did_you_mean
from har_to_tools.har.bodies import FORM, MULTIPART
from har_to_tools.har.exact_json import ExactNumber, read_number, write_json
from har_to_tools.infer.declarations import Declarations
from har_to_tools.lazy import lazy_pattern
from har_to_tools.protocols.base import Upload

if TYPE_CHECKING:
    from jsonschema import ValidationError

_MAX_DEPTH = 64
_MAX_PROBLEMS = 5
_MAX_MESSAGE_LENGTH = 200
_MAX_NAME_LENGTH = 200
_NUMBER = lazy_pattern(r"-?(0|[1-9][0-9]{0,30})(?P<fraction>\.[0-9]{1,30})?")
_DATA_URL = lazy_pattern(r"data:(?P<media>[\w.+-]+/[\w.+-]+)?(?:;name=(?P<name>[^;,]+))?;base64,(?P<data>.*)", re.S)


def bind_arguments(operation: Operation, catalog: Catalog, values: Mapping[str, Any]) -> BoundArguments:
    """Pair each value with its argument, which may be named by its alias or its real name. Raises `InputError`."""
    # Where all the fields of a body are guesses, the caller may know better, and give the whole body.
    if "body" in values and "body" not in by_accepted_name(arguments_of(operation, catalog)):
        unguessed = operation_without_kin(operation)
        operation = unguessed if "body" in by_accepted_name(arguments_of(unguessed, catalog)) else operation
    return _Binder(operation, catalog).bind(values)


class _Binder:
    """Binds the arguments of one call."""

    def __init__(self, operation: Operation, catalog: Catalog) -> None:
        self._operation = operation
        self._unguessed = operation_without_kin(operation)
        self._catalog = catalog
        self._definitions = catalog.schemas
        self._declarations = Declarations(operation, catalog)
        self._arguments = arguments_of(operation, catalog)
        self._has_form = body_media(operation) in (FORM, MULTIPART)
        self._problems: list[str] = []
        self._misspellings: list[str] = []  # these may explain a problem
        self._notes: list[str] = []  # about the argument that is being bound
        self._unseen: list[tuple[str, Any]] = []  # within it

    def bind(self, values: Mapping[str, Any]) -> BoundArguments:
        by_name = by_accepted_name(self._arguments)
        has_field = any(by_name[name].location == "body" for name in values if name in by_name)
        if isinstance(values.get("body"), Mapping | list) and not has_field:
            self._arguments = self._declarations.with_whole_body(self._arguments) or self._arguments
            by_name = by_accepted_name(self._arguments)
        given = [by_name[name].name for name, value in values.items() if name in by_name and value is not None]
        required = [argument.name for argument in self._arguments if argument.required]
        bound: dict[str, tuple[Argument, Any]] = {}
        for name, value in values.items():
            self._notes, self._unseen = [], []
            argument = by_name.get(name) or self._add_argument(str(name), given)
            if argument is None:
                continue
            if value is None and name in by_name:
                self._refuse_null_selector(argument)
            if value is None and not self._sends_null(argument, argument.name, argument.schema, required):
                continue
            if argument.key in bound:
                self._problems.append(f"'{argument.key}' is given twice, also as '{argument.name}'.")
            value = self._check(argument, self._restore_names(argument, value, argument.schema, (argument.key,)))
            if name not in by_name or is_added(argument.schema):
                self._unseen.append((argument.name, value))
            note = " ".join(self._notes[:_MAX_PROBLEMS])
            bound[argument.key] = replace(argument, note=note, unseen=tuple(self._unseen)), value
        for argument in self._arguments:
            if argument.key not in bound and argument.default is not None:
                bound[argument.key] = argument, argument.default
            elif argument.key not in bound and argument.required:
                self._problems.append(f"'{argument.key}' is required.")
        self._require_selector([*bound.values()])
        if self._problems:
            reasons = [*self._problems[:_MAX_PROBLEMS], *self._misspellings[:_MAX_PROBLEMS]]
            raise InputError(f"{self._operation.name}: {' '.join(reasons)}")
        return [(item, _decode_files(value, item.schema, self._definitions)) for item, value in bound.values()]

    def _require_selector(self, bound: BoundArguments) -> None:
        given = {argument.qualified_name: value for argument, value in bound}
        if isinstance(body := given.get("whole.body"), dict):
            given |= {f"body.{name}": value for name, value in body.items()}
        selectors = selectors_to_choose_from(self._unguessed, self._catalog)
        if selectors and all(given.get(argument.qualified_name) is None for argument in selectors):
            keys = ", ".join(argument.key for argument in selectors)
            self._problems.append(f"Give one of {keys}, or the call could remove every record.")

    def _add_argument(self, key: str, given: list[str]) -> Argument | None:
        """Make an argument for a name that the operation does not list. None if it is refused."""
        operation, catalog = self._operation, self._catalog
        name = real_name(key, operation, catalog)
        location = likely_location(name, operation, catalog)
        if location == "body" and any(argument.location == "whole" for argument in self._arguments):
            location = location if "body" in by_accepted_name(arguments_of(operation, catalog)) else None
        is_name = 0 < len(name) <= _MAX_NAME_LENGTH and name.isprintable()
        if self._declarations.lists_all_arguments or not location or not is_name or catalog.has_hidden_fields:
            keys = [argument.key for argument in self._arguments]
            hint = did_you_mean(key, keys) or f" It takes: {', '.join(keys) or 'none'}."
            self._problems.append(f"'{key[:_MAX_NAME_LENGTH]}' is not an argument.{hint}")
            return None
        if self._refuse_reserved(name, location):
            return None
        # The type of a parameter says little, since even a filter is text there.
        listed = arguments_of(self._unguessed, catalog)
        known = {other.name: other.schema if other.location == "body" else {} for other in listed}
        self._check_unseen((name,), known, given, f"in the {location}")
        return Argument(name, name, location, {}, required=False)

    def _refuse_null_selector(self, argument: Argument) -> None:
        """A caller whose list of ids came out as null did not mean every record."""
        schema = resolve_reference(schema_without_kin(argument.schema), self._definitions)
        is_open = not argument.required and not is_nullable(schema) and self._declarations.is_guess(argument)
        if is_open and self._operation.effect != "read" and is_selector(argument.name, schema, self._operation):
            self._problems.append(f"'{argument.key}' selects the records, so it cannot be null.")

    def _refuse_reserved(self, name: str, location: str) -> bool:
        if reason := why_reserved(name, location, self._operation, self._catalog):
            self._problems.append(f"'{name[:_MAX_NAME_LENGTH]}' {reason}.")
        return bool(reason)

    def _check_unseen(self, path: tuple[str, ...], known: dict[str, Schema], given: list[str], place: str) -> None:
        """Refuse a field that no sample had if that is safer, or else add a note."""
        name, label = path[-1], ".".join(path)[:_MAX_NAME_LENGTH]
        if danger := why_too_wide(name, "".join(path[-2:-1]), known, given, self._operation):
            self._problems.append(f"'{label}' is not an argument. {danger}")
            return
        nearest = nearest_spelling(name, [other for other in known if other not in given])
        hint = f" Did you mean '{nearest}'?" if nearest else ""
        if nearest:
            self._misspellings.append(f"'{label}' is not an argument.{hint}")
        self._notes.append(f"'{label}' is not a known argument. It was sent {place}; the server may ignore it.{hint}")

    def _sends_null(self, argument: Argument, name: str, schema: Schema, required: list[str]) -> bool:
        """Whether null is a value here. Elsewhere it means "not given", which is how models leave out a field."""
        if argument.location not in ("body", "whole"):
            return False
        schema = resolve_reference(schema_without_kin(schema), self._definitions)
        is_untyped = not main_type(schema) and not alternatives(schema)
        if is_nullable(schema) or (self._declarations.is_merge_patch(argument) and name not in required):
            return True
        if not self._declarations.is_guess(argument):
            return is_untyped
        # In a write, null usually clears a field, and a missing field stays as it is.
        may_clear = self._operation.effect != "read" and not self._has_form and "type" not in schema.get(CORRECTED, ())
        is_declared_required = name in required and "required" in schema.get(CORRECTED, ())
        needs_value = is_declared_required or identifies_record(name, required, self._operation)
        return not needs_value and (is_untyped or may_clear)

    def _restore_names(
        self, argument: Argument, value: Any, schema: Schema, path: tuple[str, ...], depth: int = 0
    ) -> Any:
        """Replace aliases with real property names, drop nulls that mean "not given", and refuse what is not JSON."""
        if depth > _MAX_DEPTH:
            raise InputError(f"The arguments are nested over {_MAX_DEPTH} levels deep.")
        if not isinstance(value, Mapping | list | tuple):
            return _as_json_scalar(value)
        properties, default = _child_schemas(value, schema, self._definitions)
        if not isinstance(value, Mapping):
            return [self._restore_names(argument, item, default, path, depth + 1) for item in value]
        options = _matching_schemas(value, schema, self._definitions)
        real_names = {}
        for option in options:
            for name, alias in make_aliases(option.get("properties", ())).items():
                real_names[alias] = name
        required = [name for option in options for name in option.get("required", ())]
        restored = {}
        for key, child in value.items():
            name = real_names.get(key, str(key))
            child_schema = properties.get(name, default)
            if child is not None or self._sends_null(argument, name, child_schema, required):
                restored[name] = self._restore_names(argument, child, child_schema, (*path, name), depth + 1)
        for name, child_schema in properties.items():
            if "default" in child_schema.get(CORRECTED, ()):
                restored.setdefault(name, child_schema["default"])
        is_map = any("additionalProperties" in option for option in options)
        known = {name: child for name, child in properties.items() if not is_added(child)}
        if self._declarations.is_guess(argument):
            self._unseen += [(name, child) for name, child in restored.items() if name not in known]
        if known and not is_map and self._declarations.is_guess(argument):
            given = [name for name, child in restored.items() if child is not None]
            for name in [name for name in restored if name not in properties][:_MAX_PROBLEMS]:
                self._check_unseen((*path, name), known, given, "as given")
        return restored

    def _check(self, argument: Argument, value: Any) -> Any:
        """Check the value against what is declared and what is guessed, and return it as it is to be sent."""
        is_in_body = argument.location in ("body", "whole")
        enforced = self._declarations.enforced_schema(argument)
        if not is_in_body:
            value = _coerce(value, resolve_reference(enforced, self._definitions))
        checked = value
        if self._declarations.is_merge_patch(argument) or (value is None and self._declarations.is_guess(argument)):
            checked = _without_nulls(value)
            if checked is None:
                return value
        if error := self._find_error(checked, enforced):
            self._problems.append(_describe_invalid(argument.key, error))
        elif self._declarations.is_guess(argument):
            guess = resolve_reference(schema_without_kin(argument.schema), self._definitions)
            is_text = not is_in_body or self._has_form
            if error := self._find_error(_coerce(checked, guess) if is_text else checked, guess):
                self._notes.append(_describe_misfit(argument.key, error))
            if is_text and isinstance(value, dict):  # its keys may become parameters of their own
                for name in value if main_type(guess) != "object" else ():
                    self._refuse_reserved(name, argument.location)
        return value

    def _find_error(self, value: Any, schema: Schema) -> "ValidationError | None":
        if _is_certainly_valid(value, schema | {"$defs": types_used([schema], self._definitions)}):
            return None
        from jsonschema import Draft202012Validator, exceptions  # slow to load, but it finds the most telling error

        error: ValidationError | None = exceptions.best_match(
            Draft202012Validator(schema | {"$defs": self._definitions}).iter_errors(value)
        )
        return error


def _is_certainly_valid(value: Any, schema: Schema) -> bool:
    """False also for a value or a schema that this quick validator cannot read."""
    try:
        return jsonschema_rs.Draft202012Validator(schema, retriever=_refuse_to_fetch).is_valid(value)
    except ValueError:
        return False


def _refuse_to_fetch(url: str) -> NoReturn:
    raise LookupError(url)


def _as_json_scalar(value: Any) -> Any:
    if isinstance(value, Decimal) and value.is_finite():
        value = ExactNumber(str(value))
    if not isinstance(value, str | int | float | None) or (isinstance(value, float) and not math.isfinite(value)):
        raise InputError(f"JSON cannot represent {value!r:.60}.")
    return value


def _without_nulls(patch: Any) -> Any:
    """Return the fields that a merge patch sets."""
    if not isinstance(patch, dict):
        return patch
    return {name: _without_nulls(value) for name, value in patch.items() if value is not None}


def _matching_schemas(value: Any, schema: Schema, definitions: dict[str, Schema]) -> list[Schema]:
    """Return the schema, or those of its alternatives, that have the type of this object, array or string."""
    if isinstance(value, Mapping):
        json_type = "object"
    elif isinstance(value, list | tuple):
        json_type = "array"
    else:
        json_type = "string"
    schema = resolve_reference(schema, definitions)
    options = [resolve_reference(option, definitions) for option in alternatives(schema)] or [schema]
    return [option for option in options if main_type(option) == json_type]


def _child_schemas(value: Any, schema: Schema, definitions: dict[str, Schema]) -> tuple[dict[str, Schema], Schema]:
    """Return the schemas of an object's known properties, and the schema of any other property or of array items."""
    options = _matching_schemas(value, schema, definitions)
    properties = {name: child for option in options for name, child in option.get("properties", {}).items()}
    for option in options:
        default = option.get("items", option.get("additionalProperties"))
        if isinstance(default, dict):
            return properties, default
    return properties, {}


def _coerce(value: Any, schema: Schema) -> Any:
    """Convert a value to its declared type. In a URL or a header everything is text, so 5 and "5" are the same."""
    json_type = main_type(schema)
    if json_type == "array":
        items = value if isinstance(value, list) else [value]
        return [_coerce(item, schema.get("items", {})) for item in items]
    if json_type == "string" and isinstance(value, int | float):
        return write_json(value)
    if json_type in ("integer", "number") and isinstance(value, str) and (number := _NUMBER.fullmatch(value)):
        return read_number(value) if number["fraction"] else int(value)
    if json_type == "boolean" and value in ("true", "false"):
        return value == "true"
    if json_type == "integer" and isinstance(value, float) and value.is_integer():
        return int(Decimal(repr(value)))
    return value


def _decode_files(value: Any, schema: Schema, definitions: dict[str, Schema]) -> Any:
    """Replace each string that the schema declares as a file with an `Upload`."""
    if isinstance(value, str):
        is_file = any(option.get("format") == "binary" for option in _matching_schemas(value, schema, definitions))
        return _decode_file(value) if is_file else value
    if not isinstance(value, dict | list):
        return value
    properties, default = _child_schemas(value, schema, definitions)
    if isinstance(value, list):
        return [_decode_files(item, default, definitions) for item in value]
    return {name: _decode_files(child, properties.get(name, default), definitions) for name, child in value.items()}


def _decode_file(text: str) -> Upload:
    """Take a data: URL or plain text. It is never a path: an agent must not be able to send this machine's files."""
    data_url = _DATA_URL.fullmatch(text)
    if not data_url:
        return Upload(text.encode(errors="replace"), "text/plain", "file.txt")
    media = data_url["media"] or "application/octet-stream"
    try:
        content = base64.b64decode(data_url["data"], validate=True)
    except (binascii.Error, ValueError):
        raise InputError("The data: URL of a file is not valid base64.") from None
    return Upload(content, media, data_url["name"] or f"file{mimetypes.guess_extension(media) or ''}")


def _error_path(key: str, error: "ValidationError") -> str:
    return key + "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in error.absolute_path)


def _expectation(error: "ValidationError") -> str:
    """Say which type or values the schema has. Empty for any other kind of error."""
    if error.validator in ("type", "anyOf", "oneOf") and isinstance(error.schema, dict):
        return f"of type {type_label(error.schema)}"
    if error.validator == "enum" and isinstance(error.validator_value, list):
        return f"one of: {', '.join(map(str, error.validator_value))}"
    return ""


def _describe_invalid(key: str, error: "ValidationError") -> str:
    if expected := _expectation(error):
        return f"'{_error_path(key, error)}' must be {expected}."
    return f"'{_error_path(key, error)}': {error.message[-_MAX_MESSAGE_LENGTH:]}."


def _describe_misfit(key: str, error: "ValidationError") -> str:
    """The note never quotes the value, which may be a password."""
    return (
        f"'{_error_path(key, error)}' was sent as given; the recorded values were {_expectation(error) or 'different'}."
    )
