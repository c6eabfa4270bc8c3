"""Assembling one run's catalog: merge its sources, and apply the user's overrides and rules."""

import dataclasses
from collections.abc import Iterable, Sequence
from pathlib import Path

from msgspec.structs import replace

from har_to_tools.catalog.model import PATH_PARAMETER, Catalog, Operation, renamed_steps
from har_to_tools.catalog.signature import keep_argument_names
from har_to_tools.config.rules import Rule
from har_to_tools.config.site import Site
from har_to_tools.har.request import Request
from har_to_tools.history.accumulate import prune_catalog
from har_to_tools.infer.overrides import Overrides
from har_to_tools.merge.catalogs import merge_catalogs
from har_to_tools.merge.findings import SCRIPTS_KIND, Findings
from har_to_tools.merge.names import renames_to_previous
from har_to_tools.pipeline.guesses import as_sources_show, hide_fields_and_add_kin
from har_to_tools.pipeline.read import load_previous_catalog, read_recordings
from har_to_tools.privacy.scrubbing import scrub_catalog
from har_to_tools.specs.builder import derive_names


def assemble_catalog(
    findings: Findings, recordings: Sequence[Path], traffic: Catalog | None, folder: Path | None, site: Site | None
) -> Catalog | None:
    """Merge the traffic with the specs and scripts in `findings`, apply overrides and rules, and redact.

    It fills in the mismatches and unmatched overrides in `findings`, and writes no output. None if there is no source.
    """
    if not (traffic or findings.specs or findings.bundles):
        return None
    if traffic and findings.script_sources:
        from har_to_tools.discovery.named_operations import find_named_operations  # imported late: it loads the parser

        sources, findings.script_sources = findings.script_sources, {}
        named = find_named_operations(sources, traffic, findings.vocabulary, folder)
        findings.add(SCRIPTS_KIND, ", ".join(sorted({operation.path for operation in named.operations})), named)
    findings.bundles = [scrub_catalog(bundle, findings.vocabulary).catalog for bundle in findings.bundles]
    previous = load_previous_catalog(folder)
    merged = merge_catalogs(findings, traffic, read_recordings(recordings), previous)
    if site:
        _apply_allow_rules(merged, site.allow)

    overrides = Overrides.load_from_folder(folder)
    extended = dataclasses.replace(
        overrides,
        hide=(*overrides.hide, *_hidden_by_recorded_name(merged, overrides)),
        rename=renames_to_previous(merged, previous, overrides) | overrides.rename,
    )
    deny = site.deny if site else ()
    catalog, _ = apply_overrides(merged, extended, deny)
    if previous and overrides.corrections:  # a correction may use the name that an argument has in the folder
        keep_argument_names(catalog, previous, overrides.parameter_names)
        catalog, _ = apply_overrides(catalog, overrides, deny)
    findings.unmatched_overrides = overrides.describe_unmatched(merged)

    shown_targets = {operation.target for operation in catalog.operations}
    findings.disagreements = [mismatch for mismatch in findings.disagreements if mismatch.target in shown_targets]
    return findings.vocabulary.scanner.redact(catalog)


def apply_overrides(catalog: Catalog, overrides: Overrides, deny: Iterable[Rule]) -> tuple[Catalog, dict[str, str]]:
    """Hide, rename and correct as the overrides say, mark each denied operation as a write, and guess from kin.

    Also return the new name of each operation that is not hidden, by its old name.
    """
    catalog, rules = as_sources_show(catalog), list(deny)
    names = overrides.resolve_names(catalog.operations)
    denied = {
        names[item.name] for item in catalog.operations if rules and item.name in names and matches_any(rules, item)
    }
    operations = []
    for operation in catalog.operations:
        if operation.name not in names:
            continue
        effect = "write" if names[operation.name] in denied else operation.effect
        links = [replace(link, operation=names[link.operation]) for link in operation.links if link.operation in names]
        steps = renamed_steps(operation.next_steps, names)
        operations.append(replace(operation, name=names[operation.name], effect=effect, links=links, next_steps=steps))
    sign_in = None
    if catalog.sign_in and catalog.sign_in.operation in names:
        sign_in = replace(catalog.sign_in, operation=names[catalog.sign_in.operation])
    catalog = prune_catalog(replace(catalog, operations=operations, sign_in=sign_in))
    return overrides.correct(hide_fields_and_add_kin(catalog, overrides), denied), names


def _apply_allow_rules(catalog: Catalog, allow: Iterable[Rule]) -> None:
    """Mark as a read each unknown operation that a narrow rule allows. The gate has classified the recorded ones."""
    narrow_rules = [rule for rule in allow if rule.is_narrow]
    for operation in catalog.operations:
        is_unclassified = operation.effect == "unknown" and not operation.samples
        if is_unclassified and operation.origin and matches_any(narrow_rules, operation):
            operation.effect = "read"


def matches_any(rules: Iterable[Rule], operation: Operation) -> bool:
    """Whether a rule matches a request to the operation, with `0` for each path parameter."""
    origin = operation.origin or "http://-"  # a spec may name no server
    request = Request(operation.method, origin + PATH_PARAMETER.sub("0", operation.path))
    return any(rule.matches(request, operation.binding.call) for rule in rules)


def _hidden_by_recorded_name(catalog: Catalog, overrides: Overrides) -> list[str]:
    """The operations without traffic that `hide` would match under the name that traffic would give them."""
    if not overrides.hide:
        return []
    unrecorded = (operation for operation in catalog.operations if not operation.samples)
    namings = {operation.name: derive_names(operation) for operation in unrecorded}
    return [name for name, naming in namings.items() if overrides.hides(next(naming.names()), naming.literal_name)]
