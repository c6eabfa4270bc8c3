"""Deciding whether a run shows the site as it is, or an outage.

A large change looks the same as an outage. It is accepted as a change only once it has lasted for some days.
"""

from collections import Counter
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Annotated, Literal, NamedTuple, Self

import msgspec
from msgspec.structs import replace

from har_to_tools.catalog.model import Catalog
from har_to_tools.files import as_json, replace_files
from har_to_tools.history.observation import Observation, OperationState, operation_states

FILE_NAME = "health.json"
# Longer than a weekend, so that an outage which nobody is there to fix is not accepted as a change.
ACCEPTED_AFTER = timedelta(days=3)
ACCEPTED_AFTER_RUNS = 3
_FEW = 2
_MANY = 10

_SpecCoverage = Literal["none", "part", "whole"]


class Baseline(msgspec.Struct, omit_defaults=True):
    """`health.json`: what a healthy run of the site looks like, and how long there has been none.

    If the file is lost, removals are only delayed.
    """

    origin: str = ""
    reached: int = 0  # operations that worked or were held in the last healthy crawl
    crawl_seconds: float = 0  # the time limit of that crawl
    called_reads: bool = False  # that crawl also called the reads that scripts name
    in_scripts: int = 0  # operations that were found in scripts
    spec: _SpecCoverage = "none"  # how much of the spec could be read
    roles: tuple[str, ...] = ()  # the logins of that crawl
    unhealthy_since: Annotated[datetime, msgspec.Meta(tz=True)] | None = None
    unhealthy_runs: int = 0

    @classmethod
    def load(cls, folder: Path) -> Self:
        """A file that is missing or cannot be read gives an empty baseline."""
        with suppress(OSError, ValueError):
            return msgspec.json.decode((folder / FILE_NAME).read_bytes(), type=cls)
        return cls()

    def save(self, folder: Path) -> None:
        with suppress(OSError):  # a full disk is reported when the catalog is written
            replace_files({folder / FILE_NAME: as_json(self)})


class Health(NamedTuple):
    """The result of `check_health`."""

    baseline: Baseline  # for the next run
    problem: str = ""  # why the run is unhealthy; empty for a healthy run
    note: str = ""  # the symptoms that were accepted as a change


def check_health(
    observation: Observation, known: Catalog | None, baseline: Baseline, now: datetime, *, accept: bool
) -> Health:
    """Compare a run with the known catalog and the baseline. With `accept`, symptoms count as a change at once."""
    if observation.roles is not None and not set(baseline.roles) <= set(observation.roles):
        baseline = replace(baseline, reached=0, in_scripts=0, spec="none")  # with fewer logins, less is to be expected
    new_catalog = observation.catalog
    states = [
        state
        for state in operation_states(observation, known or replace(new_catalog, operations=[]))
        # Sign-in often has its own server, so it says nothing about the site.
        if not (state.new and new_catalog.is_sign_in_operation(state.new))
    ]
    symptoms = _describe_symptoms(states, observation, _limit_to_catalog(baseline, known), is_first=known is None)
    if not symptoms:
        return Health(_update_baseline(baseline, states, observation))
    if observation.outage or _is_down(states, observation):  # never a change, so it does not count towards one
        return Health(replace(baseline, unhealthy_since=None, unhealthy_runs=0), problem=symptoms)

    since = min(baseline.unhealthy_since or now, now)
    runs = baseline.unhealthy_runs + 1 if observation.is_complete else baseline.unhealthy_runs
    has_lasted = observation.is_complete and runs >= ACCEPTED_AFTER_RUNS and now - since >= ACCEPTED_AFTER
    if accept or has_lasted:
        return Health(_update_baseline(baseline, states, observation), note=f"Accepted as a change: {symptoms}")
    deadline = (since + ACCEPTED_AFTER).astimezone(UTC)
    advice = (
        f"If this lasts past {deadline:%Y-%m-%d %H:%M} UTC, it is accepted as a change. "
        "To accept it now, run `crawl` or `discover` with --accept."
    )
    return Health(replace(baseline, unhealthy_since=since, unhealthy_runs=runs), problem=f"{symptoms} {advice}")


def _limit_to_catalog(baseline: Baseline, known: Catalog | None) -> Baseline:
    """Do not expect operations that have left the catalog since the baseline was made, for example by an override."""
    operations = known.operations if known else []
    return replace(
        baseline,
        reached=min(baseline.reached, sum(operation.samples > 0 for operation in operations)),
        in_scripts=min(baseline.in_scripts, sum(operation.evidence.bundled for operation in operations)),
        spec=baseline.spec if any(operation.evidence.declared for operation in operations) else "none",
    )


def _describe_symptoms(
    states: list[OperationState], observation: Observation, baseline: Baseline, *, is_first: bool
) -> str:
    """A sentence for each sign of an outage. Empty if there is none."""
    symptoms = [
        observation.outage,
        _check_old_operations(states)
        or _check_all_operations(states, is_first=is_first)
        or _check_reach(states, observation, baseline),
        _check_spec(states, observation, baseline),
        _check_scripts(observation, baseline),
    ]
    return " ".join(symptom for symptom in symptoms if symptom)


def _check_old_operations(states: list[OperationState]) -> str:
    """Check the operations that worked before and that this run requested."""
    requested = [state for state in states if state.worked_before and (state.works or state.failure)]
    failed = [state for state in requested if state.failure]
    if not _is_many(len(failed), len(requested)):
        return ""
    return f"{len(failed)} of {len(requested)} operations that worked before now fail ({_count_failures(failed)})."


def _check_all_operations(states: list[OperationState], *, is_first: bool) -> str:
    """Check all operations, also those with no history. Some of them always fail, so most must fail to count."""
    working = sum(state.works for state in states)
    counts_404 = is_first and not working  # otherwise a 404 probably comes from a guessed id
    failed = []
    for state in states:
        failed_before = state.old and state.old.problems
        if state.failure and not failed_before and (state.failure.status != 404 or counts_404):
            failed.append(state)
    if len(failed) <= max(working, _FEW):
        return ""
    return f"{len(failed)} of {len(failed) + working} operations fail ({_count_failures(failed)})."


def _check_reach(states: list[OperationState], observation: Observation, baseline: Baseline) -> str:
    """Check how much a crawl reached. A maintenance page, or an app whose scripts fail, makes no call at all."""
    if observation.crawl_seconds is None or not observation.is_complete:
        return ""
    reached = _reached(states)
    had_less_time = observation.ran_out_of_time and observation.crawl_seconds < baseline.crawl_seconds
    called_less = baseline.called_reads and not observation.looked_for_scripts
    if len(reached) < baseline.reached / 2 and not (had_less_time or (called_less and reached)):
        return f"The crawl reached {len(reached)} operations; the last healthy crawl reached {baseline.reached}."
    if any(state.worked_before for state in states) and not any(state.old for state in reached):
        return "The crawl reached none of the known operations."
    return ""


def _check_spec(states: list[OperationState], observation: Observation, baseline: Baseline) -> str:
    coverage = _spec_coverage(observation)
    if observation.looked_for_spec and coverage == "none" and baseline.spec != "none":
        return "The spec could not be read."
    if coverage == "part" and baseline.spec == "whole":
        return "A part of the spec could not be read."
    missing = sum(state.is_newly_undeclared for state in states)
    expected = missing + sum(state.is_undeclared is False for state in states)
    return f"The spec lacks {missing} of its {expected} operations." if _is_many(missing, expected) else ""


def _check_scripts(observation: Observation, baseline: Baseline) -> str:
    count = _count_in_scripts(observation)
    if observation.looked_for_scripts and count < baseline.in_scripts / 2:
        return f"The scripts that could be read show {count} operations, down from {baseline.in_scripts}."
    return ""


def _is_many(count: int, total: int) -> bool:
    """Whether so many failures suggest an outage. Fewer do no harm, since no single run removes anything."""
    return count > total / 2 or count >= _MANY or (count > _FEW and count >= total / 5)


def _count_failures(states: list[OperationState]) -> str:
    """Such as `3 with status 502, 1 with a redirect`."""
    counts = Counter(state.failure.description for state in states if state.failure)
    return ", ".join(f"{count} with {description}" for description, count in counts.most_common())


def _reached(states: list[OperationState]) -> list[OperationState]:
    """The operations that worked, or that the gate held."""
    return [state for state in states if state.works or (state.new and state.new.evidence.held)]


def _spec_coverage(observation: Observation) -> _SpecCoverage:
    if not any(operation.evidence.declared for operation in observation.catalog.operations):
        return "none"
    return "part" if observation.lacks_part_of_spec else "whole"


def _count_in_scripts(observation: Observation) -> int:
    return sum(operation.evidence.bundled for operation in observation.catalog.operations)


def _is_down(states: list[OperationState], observation: Observation) -> bool:
    """Whether nothing on the site works."""
    if observation.crawl_seconds is None:
        return not observation.catalog.operations
    if any(state.works for state in states):
        return False
    failures = sum(state.failure is not None for state in states)
    return failures > _FEW or not _reached(states)


def _update_baseline(baseline: Baseline, states: list[OperationState], observation: Observation) -> Baseline:
    """The baseline after a healthy run. It changes only for what that run measured completely."""
    if not observation.is_complete:
        return baseline
    baseline = replace(baseline, origin=observation.origin, unhealthy_since=None, unhealthy_runs=0)
    if observation.crawl_seconds is not None:
        baseline.reached = len(_reached(states))
        baseline.crawl_seconds = observation.crawl_seconds
        baseline.roles = observation.roles or ()
        baseline.called_reads = observation.looked_for_scripts
    if observation.looked_for_scripts:
        baseline.in_scripts = _count_in_scripts(observation)
    if observation.looked_for_spec:
        baseline.spec = _spec_coverage(observation)
    return baseline
