"""The catalog over many runs. A crawl sees only part of an app, so what one run misses is kept."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, field
from datetime import date

from msgspec.structs import astuple, replace

from har_to_tools.catalog.aliases import unused
from har_to_tools.catalog.model import SLOT, Catalog, Evidence, Operation, Parameter, Response, Schema
from har_to_tools.catalog.schemas import definitions_used
from har_to_tools.history.declared import redeclared
from har_to_tools.history.evidence import Place, is_stated
from har_to_tools.history.folding import Folder
from har_to_tools.history.matching import is_gone, pair_up
from har_to_tools.safety.operations import effect_over_runs


@dataclass
class Known:
    """A site's catalog, and for each operation by name the day it was last seen and the good runs since."""

    catalog: Catalog
    sightings: dict[str, tuple[str, int]] = field(default_factory=dict)


def accumulate(
    known: Known | None,
    fresh: Catalog,
    today: date,
    *,
    forget_after: int,
    is_whole_run: bool = True,
    rechecked: Mapping[str, int] | None = None,
) -> Known:
    """`rechecked` has the status with which the site answered for known operations that the crawl did not reach."""
    known = known or Known(replace(fresh, operations=[], schemas={}))
    old, fresh = known.catalog, deepcopy(fresh)
    stated = [schema for one in fresh.operations for schema in one.schemas if is_stated(one, schema)]
    folder = Folder(old.schemas, fresh.schemas, definitions_used({"anyOf": stated}, fresh.schemas), forget_after)
    with_spec = {one.origin for one in fresh.operations if one.evidence.declared}
    kept: dict[str, Operation] = {}
    sightings: dict[str, tuple[str, int]] = {}
    names: dict[str, str] = {}  # of the fresh operations, as they are called from now on
    taken = {operation.name for operation in old.operations}
    moved = {old.main_origin: fresh.main_origin}
    for before, after in pair_up(old, fresh):
        if after and is_gone(after):
            continue
        if after and after.name in names:  # it has taken in another that spelled out a value of its path
            continue
        if after:
            name = names[after.name] = before.name if before else unused(after.name, taken)
            base = kept.get(name) or before
            if base and base.evidence.declared and not after.evidence.declared and after.origin in with_spec:
                base = None  # the spec has lost it, and the app still calls it
            kept[name] = _updated(base, replace(after, name=name), folder)
            sightings[name] = today.isoformat(), 0
        elif before:
            seen, missed = known.sightings.get(before.name, (before.last_seen or today.isoformat(), 0))
            status = (rechecked or {}).get(before.name, 0)
            seen, missed = (today.isoformat(), 0) if 200 <= status < 300 else (seen, missed + is_whole_run)
            is_withdrawn = before.evidence.declared and moved.get(before.origin, before.origin) in with_spec
            if missed < forget_after and not is_withdrawn and not is_gone(before, {status}):
                origin = moved.get(before.origin, before.origin)
                kept[before.name] = replace(before, origin=origin, last_seen=seen if missed else "")
                sightings[before.name] = seen, missed
    _link(kept, fresh, names)
    sign_in = fresh.sign_in and replace(fresh.sign_in, operation=names.get(fresh.sign_in.operation, ""))
    catalog = Catalog(
        fresh.format_version,
        fresh.title,
        sorted(kept.values(), key=lambda operation: operation.key),
        folder.definitions(),
        old.security | fresh.security,
        next((one for one in (sign_in, old.sign_in) if one and one.operation in kept), None),
        fresh.login_form or old.login_form,
        old.protos | fresh.protos,
    )
    return Known(pruned(catalog), sightings)


def pruned(catalog: Catalog) -> Catalog:
    """Without the types and links that only dropped operations needed."""
    names = {operation.name for operation in catalog.operations}
    operations = [replace(one, links=[k for k in one.links if k.operation in names]) for one in catalog.operations]
    used = definitions_used({"anyOf": [schema for one in operations for schema in one.schemas]}, catalog.schemas)
    sign_in = catalog.sign_in if catalog.sign_in and catalog.sign_in.operation in names else None
    return replace(catalog, operations=operations, schemas=used, sign_in=sign_in)


def _updated(old: Operation | None, new: Operation, folder: Folder) -> Operation:
    """A spec says more than traffic, and traffic more than a script."""
    if old and new.evidence.declared:
        return replace(
            redeclared(old, new, folder, effect_over_runs(old, new) if new.samples else new.effect),
            evidence=_evidence(old, new),
        )
    if old and (old.evidence.declared or (old.samples and not new.samples)):
        return replace(old, origin=new.origin, evidence=_evidence(old, new), last_seen="")
    return _merged(old, new, folder) if old and old.samples else _adopted(new, folder)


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
        last_seen="",
    )


def _parameter(old: Parameter, new: Parameter, folder: Folder) -> Parameter:
    schema = folder.fold(old.schema, new.schema, Place(is_request=True, is_free=True))
    if "anyOf" in schema:  # it all travels as text, and a value that came once may come as a list
        is_list = any(option.get("type") == "array" for option in schema["anyOf"])
        schema = {"type": "array", "items": {"type": "string"}} if is_list else {"type": "string"}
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
