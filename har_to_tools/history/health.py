"""Whether a run shows the site as it is, or an outage. Only time tells a long outage from a change."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Annotated, Literal, NamedTuple, Self

import msgspec
from msgspec.structs import replace

from har_to_tools.catalog.model import Catalog
from har_to_tools.files import replace_files
from har_to_tools.history.observation import Observation, Sighting, sightings_in

FILE_NAME = "health.json"
# Longer than a weekend, so that an outage which nobody attends to is not taken for a change.
ACCEPTED_AFTER = timedelta(days=3)
ACCEPTED_AFTER_RUNS = 3
_FEW = 2
_Spec = Literal["none", "part", "whole"]


class Baseline(msgspec.Struct, omit_defaults=True):
    """What healthy runs of a site are like, and for how long there has been none. Losing it only delays a removal."""

    origin: str = ""
    reached: int = 0  # operations that the last healthy crawl saw working, or held
    crawl_seconds: float = 0  # the time that it had
    in_scripts: int = 0
    spec: _Spec = "none"
    unhealthy_since: Annotated[datetime, msgspec.Meta(tz=True)] | None = None
    unhealthy_runs: int = 0

    @classmethod
    def load(cls, folder: Path) -> Self:
        with suppress(OSError, ValueError):
            return msgspec.json.decode((folder / FILE_NAME).read_bytes(), type=cls)
        return cls()

    def save(self, folder: Path) -> None:
        with suppress(OSError):  # writing the catalog reports a full disk
            replace_files({folder / FILE_NAME: msgspec.json.format(msgspec.json.encode(self)) + b"\n"})


class Health(NamedTuple):
    problem: str  # empty for a healthy run
    note: str  # on symptoms that were accepted as a change
    baseline: Baseline  # for the next run


def judge(observed: Observation, known: Catalog | None, baseline: Baseline, now: datetime, *, accept: bool) -> Health:
    """With `accept`, the user says that the site is as it should be."""
    fresh = observed.catalog
    sightings = [
        sighting
        for sighting in sightings_in(observed, known or replace(fresh, operations=[]))
        if not (sighting.after and fresh.signs_in_by(sighting.after))  # it often has a server of its own
    ]
    expected = _within(baseline, known)
    found = [*_of_answers(sightings, is_first=known is None)] or [*_of_reach(sightings, observed, expected)]
    symptoms = " ".join(filter(None, (observed.outage, *found, *_of_sources(sightings, observed, expected))))
    if not symptoms:
        return Health("", "", _renewed(baseline, sightings, observed))
    if observed.outage or _is_down(sightings, observed):
        return Health(symptoms, "", replace(baseline, unhealthy_since=None, unhealthy_runs=0))
    since, runs = min(baseline.unhealthy_since or now, now), baseline.unhealthy_runs + observed.is_whole
    if accept or (observed.is_whole and runs >= ACCEPTED_AFTER_RUNS and now - since >= ACCEPTED_AFTER):
        return Health("", f"Accepted as a change: {symptoms}", _renewed(baseline, sightings, observed))
    due = f"{(since + ACCEPTED_AFTER).astimezone(UTC):%Y-%m-%d %H:%M} UTC"
    advice = f"If it lasts past {due}, it is accepted as a change; `crawl` or `discover` with --accept does so now."
    return Health(f"{symptoms} {advice}", "", replace(baseline, unhealthy_since=since, unhealthy_runs=runs))


def _within(baseline: Baseline, known: Catalog | None) -> Baseline:
    """What has left the catalog since, as by an override, is not expected."""
    operations = known.operations if known else []
    return replace(
        baseline,
        reached=min(baseline.reached, sum(operation.samples > 0 for operation in operations)),
        in_scripts=min(baseline.in_scripts, sum(operation.evidence.bundled for operation in operations)),
        spec=baseline.spec if any(operation.evidence.declared for operation in operations) else "none",
    )


def _is_many(part: int, whole: int) -> bool:
    """A few are no outage, unless they are most. They are safe all the same, since one run removes nothing."""
    return 2 * part > whole or (part > _FEW and 5 * part >= whole) or part >= 10


def _of_answers(sightings: list[Sighting], *, is_first: bool) -> Iterator[str]:
    proven = [sighting for sighting in sightings if sighting.worked_before and (sighting.works or sighting.failure)]
    broken = [sighting for sighting in proven if sighting.failure]
    if _is_many(len(broken), len(proven)):
        yield f"{len(broken)} of {len(proven)} operations that worked before now fail ({_described(broken)})."
        return
    # Of the others there is no record. Some of those always fail, and a guessed id gets a 404.
    working = sum(sighting.works for sighting in sightings)
    failed = [
        sighting
        for sighting in sightings
        if sighting.failure
        and not (sighting.before and sighting.before.problems)
        and (sighting.failure.status != 404 or (is_first and not working))
    ]
    if len(failed) > max(working, _FEW):
        yield f"{len(failed)} of {len(failed) + working} operations fail ({_described(failed)})."


def _described(sightings: list[Sighting]) -> str:
    counts = Counter(sighting.failure.description for sighting in sightings if sighting.failure)
    return ", ".join(f"{count} with {description}" for description, count in counts.most_common())


def _reached(sightings: list[Sighting]) -> list[Sighting]:
    return [sighting for sighting in sightings if sighting.works or (sighting.after and sighting.after.evidence.held)]


def _of_reach(sightings: list[Sighting], observed: Observation, baseline: Baseline) -> Iterator[str]:
    """A maintenance page, or an app whose scripts do not load, makes no call that could fail."""
    if observed.crawl_seconds is None or not observed.is_whole:
        return
    reached = _reached(sightings)
    had_less_time = observed.ran_out_of_time and observed.crawl_seconds < baseline.crawl_seconds
    if 2 * len(reached) < baseline.reached and not had_less_time:
        yield f"The crawl reached {len(reached)} operations, and the last healthy one {baseline.reached}."
    elif any(sighting.worked_before for sighting in sightings) and not any(sighting.before for sighting in reached):
        yield "The crawl reached none of the known operations."


def _of_sources(sightings: list[Sighting], observed: Observation, baseline: Baseline) -> Iterator[str]:
    declared = sum(sighting.is_undeclared is False or sighting.is_newly_undeclared for sighting in sightings)
    missing = sum(sighting.is_newly_undeclared for sighting in sightings)
    if observed.sought_spec and _spec(observed) == "none" and baseline.spec != "none":
        yield "The spec could not be read."
    elif (_spec(observed), baseline.spec) == ("part", "whole"):
        yield "A part of the spec could not be read."
    elif _is_many(missing, declared):
        yield f"The spec lacks {missing} of its {declared} operations."
    if observed.sought_scripts and 2 * (found := _in_scripts(observed)) < baseline.in_scripts:
        yield f"The scripts that could be read show {found} operations, and showed {baseline.in_scripts}."


def _spec(observed: Observation) -> _Spec:
    if not any(operation.evidence.declared for operation in observed.catalog.operations):
        return "none"
    return "part" if observed.lacks_part_of_spec else "whole"


def _in_scripts(observed: Observation) -> int:
    return sum(operation.evidence.bundled for operation in observed.catalog.operations)


def _is_down(sightings: list[Sighting], observed: Observation) -> bool:
    """A site of which nothing works has not changed, however long that lasts."""
    if observed.crawl_seconds is None:
        return not observed.catalog.operations
    failures = sum(sighting.failure is not None for sighting in sightings)
    return not any(sighting.works for sighting in sightings) and (failures > _FEW or not _reached(sightings))


def _renewed(baseline: Baseline, sightings: list[Sighting], observed: Observation) -> Baseline:
    if not observed.is_whole:
        return baseline
    renewed = replace(baseline, origin=observed.origin, unhealthy_since=None, unhealthy_runs=0)
    if observed.crawl_seconds is not None:
        renewed.reached, renewed.crawl_seconds = len(_reached(sightings)), observed.crawl_seconds
    if observed.sought_scripts:
        renewed.in_scripts = _in_scripts(observed)
    if observed.sought_spec:
        renewed.spec = _spec(observed)
    return renewed
