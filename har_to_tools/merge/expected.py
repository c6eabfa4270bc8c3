"""Publishing what forms and scripts require, as guesses.

The next run may not reach the form, and the server may ask for less. So the sources keep such a requirement as a note
on the field, where merges keep it like a description, and `required` holds only what a call enforces.
"""

from msgspec.structs import replace

from har_to_tools.catalog.kin import as_guessed_requirement, with_guessed_requirement
from har_to_tools.catalog.model import Catalog, Operation, Parameter, Schema
from har_to_tools.catalog.schemas import EXPECTED, SOURCE, has_children, map_children


def require_expected(catalog: Catalog) -> Catalog:
    """Return the catalog with each expected argument required. `catalog.kin.without_kin` leaves only the notes."""
    return replace(
        catalog,
        operations=list(map(_require_in_operation, catalog.operations)),
        schemas={name: _require_fields(schema) for name, schema in catalog.schemas.items()},
    )


def _require_in_operation(operation: Operation) -> Operation:
    body = {media: _require_fields(schema) for media, schema in operation.body.items()}
    return replace(operation, parameters=list(map(_require_parameter, operation.parameters)), body=body)


def _require_parameter(parameter: Parameter) -> Parameter:
    schema = _require_fields(parameter.schema)
    if EXPECTED in schema and not parameter.required:
        return replace(parameter, schema=as_guessed_requirement(schema), required=True)
    return parameter if schema is parameter.schema else replace(parameter, schema=schema)


def _require_fields(schema: Schema) -> Schema:
    if not has_children(schema) and SOURCE not in schema:
        return schema
    schema = map_children(schema, _require_fields)
    fields = schema.get("properties", {})
    if schema.get(SOURCE) == "script":  # no request had this object, so nothing in it is a recorded id
        required = schema.pop("required", ())
        fields |= {name: field | {EXPECTED: True} for name, field in fields.items() if name in required}
    for name, field in fields.items():
        if EXPECTED in field and name not in schema.get("required", ()):
            schema = with_guessed_requirement(schema, name)
    return schema
