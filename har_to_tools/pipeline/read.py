"""Reading the inputs: recordings, and the catalog that the output folder already has."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from urllib.parse import unquote

from har_to_tools.catalog.kin import without_kin
from har_to_tools.catalog.model import FILE_NAME, Catalog, Schema
from har_to_tools.catalog.schemas import SOURCE, map_children
from har_to_tools.errors import InputError
from har_to_tools.har.reader import Exchange, ReadReport, read_exchanges
from har_to_tools.har.source import open_source
from har_to_tools.infer.build import build_catalog
from har_to_tools.infer.collector import Collector
from har_to_tools.infer.endpoint import Endpoint
from har_to_tools.infer.missing_calls import without_missing_calls
from har_to_tools.infer.overrides import Overrides
from har_to_tools.infer.recorded_values import classify_values
from har_to_tools.infer.selection import Filters, find_third_parties
from har_to_tools.memory import without_cycle_collection
from har_to_tools.merge.findings import Findings
from har_to_tools.privacy.vocabulary import RecordedValues, Vocabulary
from har_to_tools.protocols.registry import unpack
from har_to_tools.words.tokens import contains_token

_EXCHANGES_PER_PROGRESS_REPORT = 512


class NoApiCallsError(InputError):
    """The recording is a valid HAR file, but it holds no call to an API."""


@dataclass
class Report(ReadReport):
    """What a conversion read, and what it left out."""

    left_out: dict[str, int] = field(default_factory=dict)  # the number of requests of each kind, such as `asset`
    third_parties: list[str] = field(default_factory=list)  # the origins whose calls were left out
    unmatched_overrides: list[str] = field(default_factory=list)  # a message for each


def infer_catalog(
    recordings: Sequence[Path],
    overrides: Overrides,
    previous: Catalog | None,
    *,
    filters: Filters | None = None,
    report: Report | None = None,
    on_progress: Callable[[int], None] | None = None,
    api_names: Collection[str] = (),
    secrets: Collection[str] = (),
    users: Mapping[str, str] | None = None,
) -> tuple[Catalog, Vocabulary]:
    """Infer a catalog from recordings. Also return their vocabulary, which tells the API's words from the site's data.

    Operations keep the names that they have in `previous`. `api_names` are known to belong to the API, and `secrets`
    are the credentials that are masked in the recordings. `users` has the user name of each configured role.
    Raises `NoApiCallsError` if there is no API call.
    """
    filters, report, users = filters or Filters(), report or Report(), users or {}
    with without_cycle_collection():
        collector = Collector(filters, overrides)
        recorded_on = _collect_exchanges(recordings, collector, report, on_progress)
        endpoints = list(collector.endpoints.values())
        if not filters.hosts:
            report.third_parties = sorted(find_third_parties(endpoints, {origin for origin, _ in collector.pages}))
            endpoints = [endpoint for endpoint in endpoints if endpoint.origin not in report.third_parties]
        if not endpoints:
            raise _no_api_calls_error(recordings, report)
        recorded = classify_values(collector)
        recorded.secrets.update(secrets)
        recorded.personal.update(filter(None, users.values()))
        vocabulary = Vocabulary(recorded, {*api_names, *overrides.declared_names}, list(collector.scripts.values()))
        vocabulary = vocabulary.with_declared(_call_names_in_paths(endpoints, vocabulary))
        catalog = build_catalog(collector, endpoints, vocabulary, overrides, previous)
        catalog.changed_on = recorded_on
        for operation in catalog.operations:  # only a name from the settings is known to be the user's own text
            operation.keep_roles(lambda role: role in users or not vocabulary.is_private(role))
        return without_missing_calls(catalog, previous), vocabulary


def read_traffic(
    recordings: Sequence[Path],
    folder: Path | None,
    findings: Findings,
    secrets: Collection[str],
    users: Mapping[str, str] | None = None,
) -> Catalog | None:
    """Infer a catalog that will be merged with `findings`, and fill in `findings.vocabulary`.

    `secrets` and `users` are those of the logins. Returns None if there is no recorded API call.
    """
    overrides = Overrides.load_from_folder(folder)
    api_names = set(overrides.declared_names)
    for spec in findings.specs:
        api_names |= _names_in(spec)
    for bundle in findings.bundles:
        api_names |= {name for name in _names_in(bundle) if not contains_token(name)}  # apps keep keys in their scripts
    findings.vocabulary = Vocabulary(RecordedValues(secrets=set(secrets)), api_names)
    if not recordings:
        return None
    # Hiding and renaming must wait for the merge, or a spec would bring the operation back under another name.
    overrides = replace(overrides, hide=(), rename={})
    try:
        traffic, findings.vocabulary = infer_catalog(
            recordings, overrides, load_previous_catalog(folder), api_names=api_names, secrets=secrets, users=users
        )
    except NoApiCallsError:
        return None
    return traffic


def read_recordings(recordings: Sequence[Path]) -> Iterator[Exchange]:
    """Yield the exchanges of each recording in turn."""
    for path in recordings:
        with open_source(path) as source:
            yield from unpack(read_exchanges(source, ReadReport()))


def load_previous_catalog(folder: Path | None) -> Catalog | None:
    """Load the catalog that is about to be replaced, so that its names can be kept. None if it cannot be read."""
    if folder and (folder / FILE_NAME).is_file():
        with suppress(InputError):
            return without_kin(Catalog.load(folder))
    return None


def _collect_exchanges(
    recordings: Sequence[Path], collector: Collector, report: Report, on_progress: Callable[[int], None] | None
) -> str:
    """Add the exchanges to the collector. Return the date of the latest one, or nothing if it has no valid date."""
    latest = ""

    def exchanges() -> Iterator[Exchange]:
        nonlocal latest
        bytes_in_earlier_files = 0
        for path in recordings:
            with open_source(path) as source:
                for count, exchange in enumerate(unpack(read_exchanges(source, report))):
                    yield exchange
                    if isinstance(started := exchange.entry.get("startedDateTime"), str) and started > latest:
                        latest = started
                    if on_progress and count % _EXCHANGES_PER_PROGRESS_REPORT == 0:
                        on_progress(bytes_in_earlier_files + source.position())
                bytes_in_earlier_files += source.position()

    collector.collect(exchanges())
    report.left_out = {str(kind): count for kind, count in sorted(collector.left_out.items())}
    try:
        return datetime.fromisoformat(latest).date().isoformat()
    except ValueError:
        return ""


def _call_names_in_paths(endpoints: list[Endpoint], vocabulary: Vocabulary) -> set[str]:
    """The path segments that a protocol knows to name a call. Responses hold them too, but not as the site's data."""
    segments = {
        segment
        for endpoint in endpoints
        if endpoint.call.path_names
        for segment in endpoint.segments[-endpoint.call.path_names :]
    }
    return {segment for segment in segments if not vocabulary.names_someone(segment)}


def _no_api_calls_error(recordings: Sequence[Path], report: Report) -> NoApiCallsError:
    counts = dict(report.left_out)
    if report.broken:
        counts["broken"] = report.broken
    contents = ", ".join(f"{kind}: {count}" for kind, count in counts.items()) or "no HTTP entries"
    advice = "Loosen the filters." if "filtered" in counts else "Record while using the app, and export with content."
    return NoApiCallsError(f"{', '.join(map(str, recordings))} holds no API call ({contents}). {advice}")


def _names_in(catalog: Catalog) -> set[str]:
    """A catalog's names: path segments, calls, parameters, fields, enum values, error codes and credential keys."""
    names = {scheme.key for scheme in catalog.security.values()}

    def collect(schema: Schema) -> Schema:
        names.update(schema.get("properties", ()))
        if SOURCE not in schema:  # a script's literals must pass the privacy rule
            names.update(value for value in schema.get("enum", ()) if isinstance(value, str))
        return map_children(schema, collect)

    for operation in catalog.operations:
        names.update(unquote(operation.path).split("/"))
        names.add(operation.binding.call)
        names.update(parameter.name for parameter in operation.parameters)
        for response in operation.responses:
            names.update(response.error_codes)
        for schema in operation.schemas:
            collect(schema)
    for schema in catalog.schemas.values():
        collect(schema)
    return names
