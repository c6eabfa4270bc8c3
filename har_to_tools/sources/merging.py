"""Traffic, specs and scripts as one catalog, in which each operation keeps its evidence."""

from collections.abc import Iterable

from msgspec.structs import replace

from har_to_tools.catalog.aliases import unused
from har_to_tools.catalog.model import Catalog, Operation, SecurityScheme
from har_to_tools.har.reader import Exchange
from har_to_tools.har.request import SAFE_METHODS
from har_to_tools.sources.amending import amended, with_script
from har_to_tools.sources.combining import combined
from har_to_tools.sources.comparing import disagreements
from har_to_tools.sources.drafts import first_by_route, name_apart
from har_to_tools.sources.findings import Disagreement, Findings
from har_to_tools.sources.linking import add_conventional_links
from har_to_tools.sources.routing import Router, base_by_traffic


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
    own = [one for one in spec.operations if one.origin == stated and one.binding.protocol != "broker"]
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
        (one.origin, one.binding.protocol) for one in operations.values() if one.binding.protocol in ("rest", "soap")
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
