"""The catalog for a folder, from recordings and findings, under the user's overrides."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from har_to_tools.catalog.model import Catalog, Operation
from har_to_tools.conversion import NoApiCallsError, previous_catalog, read_traffic
from har_to_tools.har.reader import Exchange, ReadReport, read_exchanges
from har_to_tools.har.source import open_source
from har_to_tools.history.settling import is_named_by, settled
from har_to_tools.infer.overrides import Overrides
from har_to_tools.sites import Site
from har_to_tools.sources.drafts import wording
from har_to_tools.sources.findings import Findings
from har_to_tools.sources.merging import merged


def traffic_of(recordings: Sequence[Path], folder: Path | None) -> Catalog | None:
    """Nothing is hidden or renamed yet, or a spec would bring it back under another name."""
    templates_only = replace(Overrides.of_folder(folder), hide=(), rename={})
    with suppress(NoApiCallsError):
        return read_traffic(list(recordings), templates_only, previous_catalog(folder))[0] if recordings else None
    return None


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
    targets = {one.target for one in shown.operations}
    findings.disagreements = [one for one in findings.disagreements if one.target in targets]
    return shown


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
