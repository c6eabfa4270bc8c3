"""The catalog over many runs. A crawl sees only part of an app, so what one run misses is kept."""

import dataclasses
from collections.abc import Collection
from copy import deepcopy
from dataclasses import dataclass, field
from datetime import date

from msgspec.structs import astuple, replace

from har_to_tools.catalog.aliases import unused
from har_to_tools.catalog.model import SLOT, Catalog, Evidence, Operation, Parameter, Response, Schema
from har_to_tools.catalog.schemas import definitions_used, is_stated
from har_to_tools.catalog.signature import keep_argument_names, slot_names, with_slot_names
from har_to_tools.history.observation import Observation, Sighting, sightings_in
from har_to_tools.merge.confidence import Place
from har_to_tools.merge.declared import redeclared
from har_to_tools.merge.matching import is_gone, moved_origin
from har_to_tools.merge.schemas import Folder
from har_to_tools.merge.widening import widened, widened_text
from har_to_tools.safety.operations import effect_over_runs


@dataclass
class Known:
    """A site's catalog, and for each operation by name the day on which it was last seen."""

    catalog: Catalog
    seen_on: dict[str, str] = field(default_factory=dict)


def accumulate(
    known: Known | None, observed: Observation, today: date, *, forget_after: int, forced_names: Collection[str] = ()
) -> Known:
    """Add a healthy run. `forced_names` are those that the user gave to path parameters."""
    observed = dataclasses.replace(observed, catalog=deepcopy(observed.catalog))
    fresh = observed.catalog
    known = known or Known(replace(fresh, operations=[], schemas={}))
    old = known.catalog
    stated = [schema for one in fresh.operations for schema in one.schemas if is_stated(one, schema)]
    folder = Folder(old.schemas, fresh.schemas, definitions_used({"anyOf": stated}, fresh.schemas), forget_after)
    move = moved_origin(old, fresh)
    kept: dict[str, Operation] = {}
    seen_on: dict[str, str] = {}
    names: dict[str, str] = {}  # of the fresh operations, as they are called from now on
    taken = {operation.name for operation in old.operations}
    for sighting in sightings_in(observed, old):
        before, after = sighting.before, sighting.after
        if sighting.is_removed or (after and not before and is_gone(after)):
            continue
        if after and after.name in names:  # it has taken in another that spelled out a value of its path
            continue
        if after:
            name = names[after.name] = before.name if before else unused(after.name, taken)
            base = kept.get(name) or before
            kept[name] = _seen_again(base, replace(after, name=name), sighting, folder, forced_names)
            seen_on[name] = today.isoformat()
        elif before:
            day = known.seen_on.get(before.name) or before.last_seen or today.isoformat()
            day, missed = (today.isoformat(), 0) if sighting.works else (day, before.missed_runs + observed.is_whole)
            if missed < forget_after or not before.missed_runs:  # no single run removes anything
                kept[before.name] = replace(
                    before,
                    origin=move.applied_to(before.origin),
                    last_seen=day if missed else "",
                    missed_runs=missed,
                    problems=sighting.problems,
                )
                seen_on[before.name] = day
    _link(kept, fresh, names)
    sign_in = fresh.sign_in and replace(fresh.sign_in, operation=names.get(fresh.sign_in.operation, ""))
    definitions = folder.definitions()
    for operation in old.operations:
        if operation.name in kept:
            kept[operation.name] = widened(operation, kept[operation.name], old.schemas, definitions)
    catalog = Catalog(
        fresh.format_version,
        fresh.title or old.title,
        sorted(kept.values(), key=lambda operation: operation.key),
        definitions,
        old.security | fresh.security,
        next((one for one in (sign_in, old.sign_in) if one and one.operation in kept), None),
        fresh.login_form or old.login_form,
        old.protos | fresh.protos,
    )
    keep_argument_names(catalog, old, forced_names)
    return Known(pruned(catalog), seen_on)


def pruned(catalog: Catalog) -> Catalog:
    """Without the types and links that only dropped operations needed."""
    names = {operation.name for operation in catalog.operations}
    operations = [replace(one, links=[k for k in one.links if k.operation in names]) for one in catalog.operations]
    used = definitions_used({"anyOf": [schema for one in operations for schema in one.schemas]}, catalog.schemas)
    sign_in = catalog.sign_in if catalog.sign_in and catalog.sign_in.operation in names else None
    return replace(catalog, operations=operations, schemas=used, sign_in=sign_in)


def _seen_again(
    old: Operation | None, new: Operation, sighting: Sighting, folder: Folder, forced_names: Collection[str]
) -> Operation:
    if old and sighting.is_newly_failing:  # what it answers today says nothing of what it answers when it works
        operation = replace(old, origin=new.origin)
    elif old and not sighting.is_withdrawn:
        names = {name: given for name, given in slot_names(old.path, new.path).items() if given in forced_names}
        operation = _updated(with_slot_names(old, names), new, folder)
    else:  # it is new; or its spec has lost it, and the app still calls it
        operation = _adopted(new, folder)
    if old and sighting.failure:  # without a good response, a read may look unknown
        operation = replace(operation, effect="write" if new.effect == "write" else old.effect)
    problems = [problem for problem in sighting.problems if problem != "undeclared" or operation.evidence.declared]
    return replace(operation, last_seen="", missed_runs=0, problems=problems)


def _updated(old: Operation, new: Operation, folder: Folder) -> Operation:
    """A spec says more than traffic, and traffic more than a script."""
    if new.evidence.declared:
        return replace(
            redeclared(old, new, folder, effect_over_runs(old, new) if new.samples else new.effect),
            evidence=_evidence(old, new),
        )
    if old.evidence.declared or (old.samples and not new.samples):
        return replace(old, origin=new.origin, evidence=_evidence(old, new))
    return _merged(old, new, folder) if old.samples else _adopted(new, folder)


def _evidence(old: Operation, new: Operation) -> Evidence:
    return Evidence(*map(max, astuple(old.evidence), astuple(new.evidence)))


def _adopted(operation: Operation, folder: Folder) -> Operation:
    return replace(operation.with_schemas(folder.adopt), links=[])


def _merged(old: Operation, new: Operation, folder: Folder) -> Operation:
    """Names, words and the path's parameters stay as they were, since callers use them."""
    slots = [[one for one in side.parameters if one.location == "path"] for side in (old, new)]
    shape = new if len(slots[1]) > len(slots[0]) else old
    if len(slots[0]) == len(slots[1]):  # so that the links of this run apply
        renamed = {one.name: known.name for known, one in zip(*slots, strict=True)}
        new.links = [
            replace(k, argument=renamed.get(k.argument, k.argument)) if k.location == "path" else k for k in new.links
        ]
        path_parameters = [_parameter(known, one, folder) for known, one in zip(*slots, strict=True)]
    else:
        path_parameters = slots[shape is new]

    def content(before: dict[str, Schema], after: dict[str, Schema], *, is_request: bool) -> dict[str, Schema]:
        folded = {
            media: folder.fold(before[media], schema, Place.of(old, new, media, is_request=is_request))
            if before.get(media) and schema
            else before.get(media) or folder.adopt(schema)
            for media, schema in after.items()
        }
        both = before | folded
        return {media: both[media] for media in sorted(both) if media != "*/*" or len(both) == 1}

    responses = {one.status: one for one in old.responses}
    for one in new.responses:
        earlier = responses.get(one.status, Response(one.status, 0))
        codes = sorted({*earlier.error_codes, *one.error_codes})
        replies = content(earlier.content, one.content, is_request=False)
        responses[one.status] = Response(one.status, max(earlier.samples, one.samples), replies, codes)
    return replace(
        old,
        origin=new.origin,
        path=shape.path,
        summary=shape.summary,
        effect=effect_over_runs(old, new),
        evidence=_evidence(old, new),
        destructive=old.destructive or new.destructive,
        binding=new.binding if new.binding.arguments_key or not old.binding.arguments_key else old.binding,
        parameters=[*path_parameters, *_other_parameters(old, new, folder)],
        body=content(old.body, new.body, is_request=True),
        responses=[responses[status] for status in sorted(responses)],
        security=new.security or old.security,
        controls=old.controls or new.controls,
        pages=old.pages or new.pages,
    )


def _parameter(old: Parameter, new: Parameter, folder: Folder) -> Parameter:
    schema = folder.fold(old.schema, new.schema, Place(is_request=True, is_free=True))
    if "anyOf" in schema or not old.schema:
        schema = widened_text(old.schema, new.schema)
    return replace(old, schema=schema, required=old.required and new.required)


def _other_parameters(old: Operation, new: Operation, folder: Folder) -> list[Parameter]:
    before, after = ({(p.location, p.name): p for p in side.parameters if p.location != "path"} for side in (old, new))
    return [
        _parameter(before[key], after[key], folder)
        if key in before and key in after
        else replace(before.get(key) or replace(after[key], schema=folder.adopt(after[key].schema)), required=False)
        for key in sorted(before | after, key=lambda key: (key[0] != "query", key[1]))
    ]


def _link(kept: dict[str, Operation], fresh: Catalog, names: dict[str, str]) -> None:
    """An argument that has a source keeps it."""
    for one in fresh.operations:
        if operation := kept.get(names.get(one.name, "")):
            slots = set(SLOT.findall(operation.path))
            links = [k for k in operation.links if k.operation in kept]
            served = {(link.location, link.argument) for link in links}
            links += [
                replace(link, operation=names[link.operation])
                for link in one.links
                if link.operation in names and (link.location, link.argument) not in served
            ]
            operation.links = [link for link in links if link.location != "path" or link.argument in slots]
