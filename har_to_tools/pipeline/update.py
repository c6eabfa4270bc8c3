"""From what was known of a site, and one more run, to its new catalog."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from pathlib import Path

from har_to_tools.catalog.model import FILE_NAME, Catalog
from har_to_tools.config.rules import Rule
from har_to_tools.config.site import Site
from har_to_tools.errors import InputError
from har_to_tools.history.accumulate import Known, accumulate
from har_to_tools.history.diff import Change, diff, summarise
from har_to_tools.history.health import Baseline, judge
from har_to_tools.history.observation import Observation
from har_to_tools.http.domains import is_same_site
from har_to_tools.infer.overrides import Overrides
from har_to_tools.merge.matching import shared_routes
from har_to_tools.pipeline.output import settle_folder
from har_to_tools.privacy.stored import without_leaks

_NAMED = 10


@dataclass(frozen=True)
class Update:
    known: Known | None  # None if neither this run nor an earlier one found anything
    is_first: bool = False
    problem: str = ""  # why the run is unhealthy; `known` is then the earlier catalog, if there is one
    changes: list[Change] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def lines(self, most: int) -> Iterator[str]:
        """For a person: what a healthy run changed."""
        if self.known is None or self.is_first or self.problem:
            return
        yield f"Since the last run: {summarise(self.changes)}."
        yield from (f"  {'BREAKING ' if change.breaking else ''}{change}" for change in self.changes[:most])
        if len(self.changes) > most:
            yield f"  and {len(self.changes) - most} more"
        yield from self.notes


def update_catalog(
    known: Known | None,
    observed: Observation,
    folder: Path,
    site: Site,
    *,
    tripped: Sequence[Rule] = (),
    accept: bool = False,
    now: datetime | None = None,
) -> Update:
    """Every crawl and every search of a site passes through here. It stores the site's health, and not the catalog.

    `tripped` names the reads that were seen to write. With `accept`, symptoms are taken for a change at once.
    """
    if known is None and not observed.catalog.operations:
        return Update(None, problem=observed.outage)
    now = now or datetime.now(UTC)
    baseline = Baseline.load(folder) if known else _for_a_first_run(Baseline.load(folder))
    # What an override hides is the user's doing: it is no symptom, and its name must not reach the webhook.
    earlier = settle_folder(known, folder, site.deny).catalog if known else None
    health = judge(observed, earlier, baseline, now, accept=accept)
    leaks = ""
    # An unhealthy run may lack the scripts or the spec that vouch for a name, and it takes nothing away.
    if known and earlier and not health.problem:
        cleaned = without_leaks(known.catalog, observed.catalog, observed.vocabulary, folder)
        if cleaned.catalog != known.catalog:
            known = Known(cleaned.catalog, {cleaned.names.get(name, name): day for name, day in known.seen_on.items()})
            published, earlier = earlier, settle_folder(known, folder, site.deny).catalog
            leaks = _leaks_removed(published, earlier)
    newer = known
    if newer is None or not health.problem:
        forced_names = Overrides.of_folder(folder).parameter_names
        today = now.astimezone().date()
        newer = accumulate(known, observed, today, forget_after=site.forget_after, forced_names=forced_names)
    newer = settle_folder(newer, folder, (*site.deny, *tripped))
    health.baseline.save(folder)
    if earlier is None:
        for operation in newer.catalog.operations if health.problem else ():
            operation.problems = []  # the next run must not take these for usual
        return Update(newer, is_first=True, problem=health.problem)
    notes = [note for note in (health.note, leaks, _awaiting_removal(earlier, newer.catalog)) if note]
    return Update(newer, problem=health.problem, changes=diff(earlier, newer.catalog), notes=notes)


def known_in(folder: Path) -> Known | None:
    """What a folder without a history knows. An unreadable catalog is an error, or the run would replace it."""
    path = folder / FILE_NAME
    if not path.is_file():
        return None
    try:
        catalog = Catalog.load(path)
    except InputError as error:
        raise InputError(f"{str(error).rstrip('.')}. To start afresh, move it away or choose another folder.") from None
    written = date.fromtimestamp(path.stat().st_mtime).isoformat()
    return Known(catalog, {operation.name: operation.last_seen or written for operation in catalog.operations})


def is_of_another_site(known: Known, observed: Observation, folder: Path) -> bool:
    """Whether the folder is being used for something else. The same API at another address is the same site."""
    old, fresh = known.catalog, observed.catalog
    if origin := Baseline.load(folder).origin:
        is_same_address = origin == observed.origin
    else:
        is_same_address = any(
            is_same_site(operation.origin, observed.origin) for operation in old.operations if operation.origin
        )
    return not is_same_address and not observed.outage and 2 * len(shared_routes(old, fresh)) < len(fresh.operations)


def _for_a_first_run(baseline: Baseline) -> Baseline:
    """What an earlier catalog was like says nothing now."""
    return Baseline(unhealthy_since=baseline.unhealthy_since, unhealthy_runs=baseline.unhealthy_runs)


def _leaks_removed(old: Catalog, new: Catalog) -> str:
    """It names nothing of the old catalog, since it goes to the status page and the webhook."""
    if old == new:
        return ""
    earlier = {operation.name for operation in old.operations}
    renamed = [operation.name for operation in new.operations if operation.name not in earlier]
    names = f" Renamed for that: {_listed(renamed)}." if renamed else ""
    return f"Text that may be private was taken out of the catalog; a wiki's page history may still show it.{names}"


def _awaiting_removal(old: Catalog, new: Catalog) -> str:
    earlier = {operation.name: operation.problems for operation in old.operations}
    names = [
        operation.name
        for operation in new.operations
        if {"gone", "undeclared"}.intersection(operation.problems).difference(earlier.get(operation.name, ()))
    ]
    return f"Kept until a later run confirms the removal: {_listed(names)}." if names else ""


def _listed(names: list[str]) -> str:
    return ", ".join(names[:_NAMED]) + (f" and {len(names) - _NAMED} more" if len(names) > _NAMED else "")
