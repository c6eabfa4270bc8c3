"""Marking what was guessed from related operations, and taking it away again.

Each guess remembers what it replaced, so that merges, comparisons and checks see only what the sources show.
A response that was learned from a call is taken away with the guesses, since each run applies it again too.
"""

from msgspec.structs import replace

from har_to_tools.catalog.model import Catalog, Operation, Parameter, Response, Schema
from har_to_tools.catalog.schemas import CORRECTED, GUESS, SOURCE, has_children, map_children

KIN = "kin"  # the value of `SOURCE`


def as_guess(schema: Schema, replaced: Schema | None = None, *, has_new_type: bool = True) -> Schema:
    """Mark a schema that is new, or that stands in place of `replaced`."""
    record = {} if replaced is None else replaced.get(GUESS, {"replaced": replaced})
    return schema | {GUESS: record} | ({SOURCE: KIN} if has_new_type else {})


def with_guessed_requirement(parent: Schema, name: str) -> Schema:
    """Return the object with this field required, as a guess."""
    properties = parent["properties"] | {name: as_guessed_requirement(parent["properties"][name])}
    return parent | {"properties": properties, "required": [*parent.get("required", ()), name]}


def as_guessed_requirement(field: Schema) -> Schema:
    """Mark a field or a parameter that is made required as a guess."""
    return field | {GUESS: field.get(GUESS, {"replaced": field}) | {"required": True}}


def is_guessed_requirement(field: Schema) -> bool:
    """Whether only a form, a script or kin make this field required."""
    return "required" in field.get(GUESS, ()) and "required" not in field.get(CORRECTED, ())


def is_added(schema: Schema) -> bool:
    """Whether only kin suggest that this field or body exists."""
    return GUESS in schema and "replaced" not in schema[GUESS] and not _is_corrected(schema)


def is_guessed_response(response: Response) -> bool:
    return any(map(is_added, response.content.values()))


def schema_without_kin(schema: Schema) -> Schema:
    """Return the schema as its sources show it. What the user has corrected stays."""
    if GUESS in schema and not _is_corrected(schema):
        return schema_without_kin(schema[GUESS].get("replaced", {}))
    if not has_children(schema):
        return dict(schema)
    fields = {name: field for name, field in schema.get("properties", {}).items() if GUESS in field}
    if not fields:
        return map_children(schema, schema_without_kin)
    if added := {name for name, field in fields.items() if is_added(field)}:
        kept = {name: field for name, field in schema["properties"].items() if name not in added}
        schema = schema | {"properties": kept}
    changed = map_children(schema, schema_without_kin)
    if guessed := {name for name, field in fields.items() if is_guessed_requirement(field)}:
        required = [name for name in changed.pop("required", ()) if name not in guessed]
        changed |= {"required": required} if required else {}
    return changed


def operation_without_kin(operation: Operation) -> Operation:
    """Return the operation as its sources show it."""
    original = operation.uncorrected
    if original:
        parameters = list(map(_parameter_without_kin, original.parameters))
        original = replace(original, parameters=parameters, body=_content_without_kin(original.body))
    return replace(
        operation,
        parameters=list(map(_parameter_without_kin, operation.parameters)),
        body=_content_without_kin(operation.body),
        responses=[
            replace(response, content=_content_without_kin(response.content))
            for response in operation.responses
            if not (response.is_learned or is_guessed_response(response))
        ],
        links=[link for link in operation.links if not link.is_from_kin],
        uncorrected=original,
    )


def without_kin(catalog: Catalog) -> Catalog:
    """Return the catalog as its sources show it."""
    return replace(
        catalog,
        operations=list(map(operation_without_kin, catalog.operations)),
        schemas={name: schema_without_kin(schema) for name, schema in catalog.schemas.items()},
    )


def _content_without_kin(content: dict[str, Schema]) -> dict[str, Schema]:
    return {media: schema_without_kin(schema) for media, schema in content.items()}


def _parameter_without_kin(parameter: Parameter) -> Parameter:
    required = parameter.required and not is_guessed_requirement(parameter.schema)
    return replace(parameter, schema=schema_without_kin(parameter.schema), required=required)


def _is_corrected(schema: Schema) -> bool:
    """Whether the user has corrected the schema, or a field within it."""
    children = (*schema.get("properties", {}).values(), *schema.get("anyOf", ()), schema.get("items"))
    return CORRECTED in schema or any(_is_corrected(child) for child in children if child)
