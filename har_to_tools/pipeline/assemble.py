"""The catalog for a folder, from recordings and findings, under the user's overrides."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

from har_to_tools.catalog.model import Catalog, Operation, Schema
from har_to_tools.catalog.schemas import map_children
from har_to_tools.config.site import Site
from har_to_tools.har.reader import Exchange, ReadReport, read_exchanges
from har_to_tools.har.source import open_source
from har_to_tools.infer.overrides import Overrides
from har_to_tools.merge.catalogs import merged
from har_to_tools.merge.findings import Findings
from har_to_tools.pipeline.convert import NoApiCallsError, previous_catalog, read_traffic
from har_to_tools.pipeline.output import is_named_by, settled
from har_to_tools.privacy.scrubbing import scrubbed
from har_to_tools.privacy.vocabulary import Recorded, Vocabulary
from har_to_tools.specs.builder import wording
from har_to_tools.words.tokens import holds_token


def traffic_of(
    recordings: Sequence[Path], folder: Path | None, findings: Findings, secrets: Collection[str]
) -> Catalog | None:
    """`secrets` are the login's. Fills in `findings.vocabulary`.

    Nothing is hidden or renamed yet, or a spec would bring it back under another name.
    """
    overrides = Overrides.of_folder(folder)
    in_scripts = {name for bundle in findings.bundles for name in _names_in(bundle) if not holds_token(name)}
    declared = overrides.declared.union(in_scripts, *map(_names_in, findings.specs))
    findings.vocabulary = Vocabulary(Recorded(secrets=set(secrets)), declared)
    if not recordings:
        return None
    templates_only = replace(overrides, hide=(), rename={})
    with suppress(NoApiCallsError):
        traffic, findings.vocabulary = read_traffic(
            list(recordings), templates_only, previous_catalog(folder), declared=declared, secrets=secrets
        )
        return traffic
    return None


def _names_in(catalog: Catalog) -> set[str]:
    """The segments, calls, parameters, fields and choices that a spec or the scripts give."""
    names = {scheme.key for scheme in catalog.security.values()}

    def note(schema: Schema) -> Schema:
        names.update(
            schema.get("properties", ()), (value for value in schema.get("enum", ()) if isinstance(value, str))
        )
        return map_children(schema, note)

    for operation in catalog.operations:
        names.update(unquote(operation.path).split("/"), (parameter.name for parameter in operation.parameters))
        names.update([operation.binding.call], *(response.error_codes for response in operation.responses))
        operation.with_schemas(note)
    for schema in catalog.schemas.values():
        note(schema)
    return names


def exchanges_of(recordings: Sequence[Path]) -> Iterator[Exchange]:
    for path in recordings:
        with open_source(path) as source:
            yield from read_exchanges(source, ReadReport())


def assemble(
    findings: Findings, recordings: Sequence[Path], traffic: Catalog | None, folder: Path | None, site: Site | None
) -> Catalog | None:
    """None if there is nothing to make it from. Nothing is written."""
    if not (traffic or findings.specs or findings.bundles):
        return None
    findings.bundles = [scrubbed(bundle, findings.vocabulary).catalog for bundle in findings.bundles]
    catalog = merged(findings, traffic, exchanges_of(recordings))
    for one in catalog.operations:
        if site and one.effect == "unknown" and one.origin and not one.samples:  # the gate has judged the others
            one.effect = "read" if is_named_by([rule for rule in site.allow if rule.is_narrow], one) else "unknown"
    overrides, deny = Overrides.of_folder(folder), site.deny if site else ()
    hidden = [
        one.name
        for one in catalog.operations
        if overrides.hide and not one.samples and overrides.hides(wording(one).names[0])
    ]
    renames = _earlier_names(catalog, previous_catalog(folder), overrides)
    shown = settled(
        catalog, replace(overrides, hide=(*overrides.hide, *hidden), rename=renames | overrides.rename), deny
    )[0]
    findings.unmatched_overrides = overrides.unmatched(catalog)
    targets = {one.target for one in shown.operations}
    findings.disagreements = [one for one in findings.disagreements if one.target in targets]
    return findings.vocabulary.scanner.redacted(shown)


def _earlier_names(catalog: Catalog, previous: Catalog | None, overrides: Overrides) -> dict[str, str]:
    """An operation keeps its name whether or not this run's traffic happened to show it."""

    def is_free(operation: Operation) -> bool:
        is_renamed = operation.name in overrides.rename or operation.target in overrides.rename
        return (operation.evidence.declared or operation.evidence.bundled) and not is_renamed

    earlier = {(one.origin, one.route): one.name for one in previous.operations} if previous else {}
    taken = {*(one.name for one in catalog.operations), *overrides.rename.values()}
    renames: dict[str, str] = {}
    for one in filter(is_free, catalog.operations):
        if (name := earlier.get((one.origin, one.route))) and name not in taken:
            taken.add(renames.setdefault(one.name, name))
    return renames
