"""Traffic, specs and scripts as one catalog, in which each operation keeps its evidence."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from har_to_tools.catalog.aliases import unused
from har_to_tools.catalog.model import REF_PREFIX, Catalog, Operation, Schema, SecurityScheme
from har_to_tools.catalog.schemas import definitions_used, map_children, referenced_name
from har_to_tools.catalog.templates import Router, base_by_traffic
from har_to_tools.har.reader import Exchange
from har_to_tools.har.request import SAFE_METHODS
from har_to_tools.merge.findings import Disagreement, Findings
from har_to_tools.merge.links import add_conventional_links
from har_to_tools.merge.mismatches import disagreements
from har_to_tools.merge.operations import amended, with_script
from har_to_tools.protocols.registry import protocol_of
from har_to_tools.specs.builder import first_by_route, name_apart


def merged(findings: Findings, traffic: Catalog | None, exchanges: Iterable[Exchange]) -> Catalog:
    """Fills in `findings.disagreements`. A recorded operation keeps the name that a conversion gives it."""
    others = [*([traffic] if traffic else []), *findings.bundles]
    specs = [_moved(spec, others[0], is_traffic=traffic is not None) if others else spec for spec in findings.specs]
    whole, groups = combined([*specs, *others])
    operations = first_by_route(one for group in groups[: len(specs)] for one in group)
    router = Router(operations.values())
    if traffic:
        whole.title = traffic.title
        findings.disagreements = disagreements(exchanges, router, whole.schemas) if specs else []
        names = _add_traffic(operations, groups[len(specs)], router, whole, findings.disagreements)
        for one in operations.values():
            one.links = [replace(link, operation=names[link.operation]) for link in one.links]
        whole.sign_in = whole.sign_in and replace(whole.sign_in, operation=names[whole.sign_in.operation])
    recorded = Router(one for one in operations.values() if not one.evidence.declared)
    for one in first_by_route(one for group in groups[len(groups) - len(findings.bundles) :] for one in group).values():
        if stated := router.find(*_place(one)):
            operations[stated.key].evidence = replace(operations[stated.key].evidence, bundled=True)
        elif seen := recorded.same(*_place(one)):
            operations[seen.key] = with_script(operations[seen.key], one)
        else:
            operations[one.key] = one
    whole.operations = sorted(operations.values(), key=lambda one: one.key)
    whole.login_form = None if whole.sign_in else findings.login_form or whole.login_form
    if findings.csrf_header and not any(one.kind == "csrf" for one in whole.security.values()):
        name = unused("csrf", set(whole.security))
        whole.security[name] = SecurityScheme("csrf", "header", findings.csrf_header)
        for one in whole.operations:
            one.security = [*one.security, name] if one.method not in SAFE_METHODS else one.security
    unseen = sorted((one for one in whole.operations if not one.samples), key=lambda one: not one.evidence.declared)
    name_apart(unseen, {one.name for one in whole.operations if one.samples})
    add_conventional_links(whole)
    return whole


def _place(operation: Operation) -> tuple[str, str, str, str]:
    return operation.origin, operation.method, operation.path, operation.binding.call


def _moved(spec: Catalog, other: Catalog, *, is_traffic: bool) -> Catalog:
    """A spec may name no server, or that of another stage, or leave out the folder that a proxy adds."""
    stated = spec.main_origin
    own = [one for one in spec.operations if one.origin == stated and protocol_of(one).has_origin]
    base = base_by_traffic((one.path for one in own), [(one.origin, one.path) for one in other.operations])
    if not own or (stated and not (base and is_traffic)):
        return spec
    origin, prefix = base or (other.main_origin, "")
    moving = set(map(id, own))
    operations = [
        replace(one, origin=origin, path=prefix + one.path) if id(one) in moving else one for one in spec.operations
    ]
    return replace(spec, operations=operations, login_form=spec.login_form if origin == stated else None)


def _add_traffic(
    operations: dict[tuple[str, ...], Operation],
    seen: list[Operation],
    router: Router,
    whole: Catalog,
    disputes: list[Disagreement],
) -> dict[str, str]:
    """Returns the name that each recorded operation now has."""
    described = {
        (one.origin, one.binding.protocol) for one in operations.values() if protocol_of(one).has_complete_specs
    }
    by_target: dict[str, list[Disagreement]] = {}
    for dispute in disputes:
        by_target.setdefault(dispute.target, []).append(dispute)
    names = {}
    for one in seen:
        if stated := router.find(*_place(one)):
            operations[stated.key] = amended(
                operations[stated.key], one, by_target.get(stated.target, []), whole.schemas
            )
        else:
            operations[one.key] = one
            is_missing = (one.origin, one.binding.protocol) in described and not whole.signs_in_by(one)
            disputes += [Disagreement("operation", one.target)] * is_missing
        names[one.name] = operations[(stated or one).key].name
    return names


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
