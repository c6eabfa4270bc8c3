"""Several catalogs as one, with the names of their types and schemes kept apart."""

from collections.abc import Sequence

from msgspec.structs import replace

from har_to_tools.catalog.aliases import unused
from har_to_tools.catalog.model import REF_PREFIX, Catalog, Operation, Schema
from har_to_tools.catalog.schemas import definitions_used, map_children, referenced_name


def combined(catalogs: Sequence[Catalog]) -> tuple[Catalog, list[list[Operation]]]:
    """All their parts but the operations; and each one's operations, rewritten to refer to those parts."""
    whole = replace(catalogs[0], operations=[], schemas={}, security={}, protos={})
    groups = []
    for catalog in catalogs:
        types = _type_names(catalog.schemas, whole.schemas)
        whole.schemas |= {types[name]: _renamed(schema, types) for name, schema in catalog.schemas.items()}
        known, taken = {repr(scheme): name for name, scheme in whole.security.items()}, set(whole.security)
        schemes = {name: known.get(repr(one)) or unused(name, taken) for name, one in catalog.security.items()}
        whole.security |= {schemes[name]: scheme for name, scheme in catalog.security.items()}
        whole.protos |= catalog.protos
        whole.login_form = whole.login_form or catalog.login_form
        if sign_in := catalog.sign_in:
            whole.sign_in = replace(
                sign_in, tokens=[replace(one, scheme=schemes[one.scheme]) for one in sign_in.tokens]
            )
        groups.append([_rewritten(one, types, schemes) for one in catalog.operations])
    return whole, groups


def _type_names(new: dict[str, Schema], known: dict[str, Schema]) -> dict[str, str]:
    """A type keeps its name if that is free, or if it and all that it uses are the very same."""
    differing = {name for name in new if name in known and new[name] != known[name]}
    taken = {*new, *known}
    return {
        name: unused(name, taken)
        if name in differing
        or (differing and name in known and not differing.isdisjoint(definitions_used(new[name], new)))
        else name
        for name in new
    }


def _renamed(schema: Schema, names: dict[str, str]) -> Schema:
    if name := referenced_name(schema):
        return schema | {"$ref": REF_PREFIX + names[name]}
    return map_children(schema, lambda child: _renamed(child, names))


def _rewritten(operation: Operation, types: dict[str, str], schemes: dict[str, str]) -> Operation:
    security = [schemes[name] for name in operation.security]
    return replace(operation.with_schemas(lambda schema: _renamed(schema, types)), security=security)
