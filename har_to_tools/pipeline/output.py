"""The user's word on an accumulated catalog, and its files."""

from collections.abc import Iterable
from pathlib import Path

from msgspec.structs import replace

from har_to_tools.catalog.descriptions import Proposals
from har_to_tools.catalog.model import SLOT, Catalog, Operation
from har_to_tools.config.rules import Rule
from har_to_tools.export.folder import write_outputs, written_openapi_version
from har_to_tools.har.request import Request
from har_to_tools.history.accumulate import Known, pruned
from har_to_tools.infer.overrides import Overrides
from har_to_tools.privacy.scanning import Scanner


def settle_folder(known: Known, folder: Path, deny: Iterable[Rule]) -> Known:
    """Overrides, deny rules and descriptions also hold for the operations that this run did not see."""
    catalog, names = settled(known.catalog, Overrides.of_folder(folder), deny)
    Proposals.load(folder).apply(catalog)
    return Known(
        Scanner().redacted(catalog), {names[name]: seen for name, seen in known.seen_on.items() if name in names}
    )


def settled(catalog: Catalog, overrides: Overrides, deny: Iterable[Rule]) -> tuple[Catalog, dict[str, str]]:
    """Also the new name of each operation that is still shown."""
    names = overrides.shown_names(catalog.operations)
    operations = []
    for one in (one for one in catalog.operations if one.name in names):
        is_denied = is_named_by(deny, one)
        links = [replace(link, operation=names[link.operation]) for link in one.links if link.operation in names]
        operations.append(replace(one, name=names[one.name], links=links, effect="write" if is_denied else one.effect))
    sign_in = catalog.sign_in and replace(catalog.sign_in, operation=names.get(catalog.sign_in.operation, ""))
    return overrides.without_hidden_fields(pruned(replace(catalog, operations=operations, sign_in=sign_in))), names


def is_named_by(rules: Iterable[Rule], operation: Operation) -> bool:
    request = Request(operation.method, (operation.origin or "http://-") + SLOT.sub("0", operation.path))
    return any(rule.matches(request, operation.binding.call) for rule in rules)


def write_folder(catalog: Catalog, folder: Path, scanner: Scanner | None = None) -> None:
    Proposals.load(folder).apply(catalog)
    write_outputs(catalog, folder, openapi_version=written_openapi_version(folder), scanner=scanner)
