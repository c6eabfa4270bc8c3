"""The user's word on an accumulated catalog, and its files."""

from collections.abc import Iterable
from pathlib import Path

from msgspec.structs import replace

from har_to_tools.catalog.model import SLOT, Catalog
from har_to_tools.conversion import convert
from har_to_tools.describe.proposals import Proposals
from har_to_tools.errors import InputError
from har_to_tools.export import write_outputs, written_openapi_version
from har_to_tools.har.request import Request
from har_to_tools.history.accumulation import Known, pruned
from har_to_tools.infer.overrides import FILE_NAME as OVERRIDES_NAME
from har_to_tools.infer.overrides import Overrides
from har_to_tools.sites import Rule


def settle_folder(known: Known, folder: Path, deny: Iterable[Rule]) -> Known:
    """Overrides, deny rules and descriptions also hold for the operations that this run did not see."""
    overrides = Overrides.of_folder(folder)
    shown = [one for one in known.catalog.operations if not overrides.hides(one.name, one.target)]
    names = {one.name: overrides.rename.get(one.name) or overrides.rename.get(one.target) or one.name for one in shown}
    if len(set(names.values())) < len(names):
        raise InputError(f"The overrides in {folder} give two operations one name.")
    operations = []
    for one in shown:
        request = Request(one.method, (one.origin or "http://-") + SLOT.sub("0", one.path))
        is_denied = one.effect == "read" and any(rule.matches(request, one.binding.call) for rule in deny)
        links = [replace(link, operation=names[link.operation]) for link in one.links if link.operation in names]
        operations.append(replace(one, name=names[one.name], links=links, effect="write" if is_denied else one.effect))
    sign_in = known.catalog.sign_in
    sign_in = sign_in and replace(sign_in, operation=names.get(sign_in.operation, ""))
    catalog = pruned(replace(known.catalog, operations=operations, sign_in=sign_in))
    Proposals.load(folder).apply(catalog)
    return Known(catalog, {names[name]: seen for name, seen in known.sightings.items() if name in names})


def convert_recording(recording: Path) -> Catalog:
    """What this recording alone shows, with its folder's overrides. Nothing is written."""
    overrides = recording.with_name(OVERRIDES_NAME)
    return convert(recording, overrides=overrides if overrides.is_file() else None)


def write_folder(catalog: Catalog, folder: Path) -> None:
    Proposals.load(folder).apply(catalog)
    write_outputs(catalog, folder, openapi_version=written_openapi_version(folder))
