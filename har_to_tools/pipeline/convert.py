"""Converting recordings into a catalog."""

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path

from har_to_tools.catalog.descriptions import Proposals
from har_to_tools.catalog.model import FILE_NAME, Catalog
from har_to_tools.catalog.signature import keep_argument_names
from har_to_tools.errors import InputError
from har_to_tools.export.folder import write_outputs
from har_to_tools.export.openapi import OpenApiVersion
from har_to_tools.har.reader import ReadReport, read_exchanges
from har_to_tools.har.source import open_source
from har_to_tools.infer.build import build_catalog
from har_to_tools.infer.collector import Collector
from har_to_tools.infer.origins import third_parties
from har_to_tools.infer.overrides import Overrides
from har_to_tools.infer.selection import Filters
from har_to_tools.infer.values import recorded_values
from har_to_tools.memory import without_cycle_collection
from har_to_tools.privacy.stored import without_leaks
from har_to_tools.privacy.vocabulary import Vocabulary

StrPath = str | PathLike[str]
_PROGRESS_EVERY = 512


class NoApiCallsError(InputError):
    """The recording is a HAR, but holds no call to an API."""


@dataclass
class Report(ReadReport):
    """What a conversion read, and what it left out."""

    left_out: dict[str, int] = field(default_factory=dict)
    third_parties: list[str] = field(default_factory=list)
    unmatched_overrides: list[str] = field(default_factory=list)  # a sentence for each


def convert(
    recordings: StrPath | Sequence[StrPath],
    output: StrPath | None = None,
    *,
    filters: Filters | None = None,
    overrides: StrPath | None = None,
    openapi_version: OpenApiVersion = "3.0.3",
    report: Report | None = None,
    on_progress: Callable[[int], None] | None = None,
) -> Catalog:
    """Infer the API in one or more HAR files. With `output`, also write the catalog and its exports there.

    `report` is filled in, and `on_progress` is called with the bytes read so far. Raises `InputError`.
    """
    paths = [Path(recordings)] if isinstance(recordings, str | PathLike) else [Path(path) for path in recordings]
    folder = Path(output) if output is not None else None
    corrections = Overrides.load(Path(overrides)) if overrides else Overrides.of_folder(folder)
    report = report or Report()
    with without_cycle_collection():
        previous = previous_catalog(folder)
        catalog, vocabulary = read_traffic(paths, corrections, previous, filters, report, on_progress)
        catalog = corrections.without_hidden_fields(catalog)
        report.unmatched_overrides = corrections.unmatched(catalog)
        if folder:
            carry_over(previous, catalog, vocabulary, corrections, folder)
        catalog = vocabulary.scanner.redacted(catalog)
        if folder:
            write_outputs(catalog, folder, openapi_version=openapi_version, scanner=vocabulary.scanner)
    return catalog


def carry_over(
    previous: Catalog | None, catalog: Catalog, vocabulary: Vocabulary, overrides: Overrides, folder: Path
) -> None:
    """Give a catalog that replaces the folder's the argument names and descriptions of that one, but for leaks."""
    previous = previous and without_leaks(previous, catalog, vocabulary, folder).catalog
    keep_argument_names(catalog, previous, overrides.parameter_names)
    Proposals.load(folder).apply(catalog)


def read_traffic(
    paths: list[Path],
    corrections: Overrides,
    previous: Catalog | None,
    filters: Filters | None = None,
    report: Report | None = None,
    on_progress: Callable[[int], None] | None = None,
    *,
    declared: Collection[str] = (),
    secrets: Collection[str] = (),
) -> tuple[Catalog, Vocabulary]:
    """`declared` are the names in the site's spec, and `secrets` the credentials that the recording has masked."""
    filters, report = filters or Filters(), report or Report()
    with without_cycle_collection():
        collector = _collect(paths, Collector(filters, corrections), report, on_progress)
        endpoints = list(collector.endpoints.values())
        if not filters.hosts:
            report.third_parties = sorted(third_parties(endpoints, {origin for origin, _ in collector.pages}))
            endpoints = [endpoint for endpoint in endpoints if endpoint.origin not in report.third_parties]
        if not endpoints:
            raise NoApiCallsError(_nothing_found(paths, report))
        recorded = recorded_values(collector)
        recorded.secrets.update(secrets)
        vocabulary = Vocabulary(recorded, {*declared, *corrections.declared}, list(collector.scripts.values()))
        return build_catalog(collector, endpoints, vocabulary, corrections, previous), vocabulary


def _collect(
    paths: list[Path], collector: Collector, report: Report, on_progress: Callable[[int], None] | None
) -> Collector:
    done = 0
    for path in paths:
        with open_source(path) as source:
            for count, exchange in enumerate(read_exchanges(source, report)):
                collector.add(exchange)
                if on_progress and count % _PROGRESS_EVERY == 0:
                    on_progress(done + source.position())
            done += source.position()
    collector.absorb()
    report.left_out = {str(kind): count for kind, count in sorted(collector.left_out.items())}
    return collector


def previous_catalog(folder: Path | None) -> Catalog | None:
    """The catalog about to be replaced: its operations keep their names."""
    with suppress(InputError):
        return Catalog.load(folder) if folder and (folder / FILE_NAME).is_file() else None
    return None


def _nothing_found(paths: list[Path], report: Report) -> str:
    counts = report.left_out | ({"broken": report.broken} if report.broken else {})
    seen = ", ".join(f"{kind}: {count}" for kind, count in counts.items()) or "no HTTP entries"
    advice = "Loosen the filters." if "filtered" in counts else "Record while using the app, and export with content."
    return f"{', '.join(map(str, paths))} holds no API call ({seen}). {advice}"
