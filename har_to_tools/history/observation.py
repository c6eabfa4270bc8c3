"""What one run showed of a site, and how each operation fared in it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from har_to_tools.catalog.model import Catalog, Operation, Problem, Schema
from har_to_tools.catalog.schemas import resolved
from har_to_tools.merge.confidence import always_there, by_kind
from har_to_tools.merge.matching import moved_origin, pair_up, says_gone, takes_id
from har_to_tools.privacy.vocabulary import Vocabulary
from har_to_tools.words.fields import nouns

_CONTAINERS = {"object", "array"}
_ERROR_WORDS = {"error", "fault", "exception"}


class Answer(NamedTuple):
    """To a request of the crawler's own."""

    status: int  # 0 if there was none
    is_page: bool = False

    def __str__(self) -> str:
        return "a web page" if self.is_page else f"status {self.status}" if self.status else "no answer"


@dataclass(frozen=True)
class Observation:
    catalog: Catalog  # of this run alone; it may have no operations
    origin: str = ""  # of the site
    is_whole: bool = True  # it was not cut short, so what it missed counts as missed
    crawl_seconds: float | None = None  # the time that a crawler had, or None if there was none
    ran_out_of_time: bool = False
    sought_spec: bool = False
    lacks_part_of_spec: bool = False  # a group or a file that the spec names could not be read
    sought_scripts: bool = False
    rechecked: Mapping[str, Answer] = field(default_factory=dict)  # for known reads that no click reached, by name
    outage: str = ""  # why the run broke off, or how the site failed in the course of it
    vocabulary: Vocabulary = field(default_factory=Vocabulary, compare=False)  # to find the leaks of earlier runs by


class Failure(NamedTuple):
    problem: Problem
    description: str
    status: int = 0


@dataclass(frozen=True)
class Sighting:
    """One operation as it was known, and as this run found it."""

    before: Operation | None
    after: Operation | None
    works: bool
    failure: Failure | None
    is_undeclared: bool | None  # None if this run cannot tell
    has_whole_spec: bool

    @property
    def problems(self) -> list[Problem]:
        """An earlier one stays unless this run could tell."""
        earlier = self.before.problems if self.before else []
        found = [self.failure.problem] if self.failure else []
        if not (self.works or self.failure):
            found = [problem for problem in earlier if problem != "undeclared"]
        is_undeclared = "undeclared" in earlier if self.is_undeclared is None else self.is_undeclared
        return [*found, "undeclared"] if is_undeclared else found

    @property
    def worked_before(self) -> bool:
        """And no healthy run has found it failing since."""
        if self.before is None or self._had("gone") or self._had("failing"):
            return False
        return any(response.samples and response.status < 400 for response in self.before.responses)

    @property
    def is_newly_failing(self) -> bool:
        return self.failure is not None and (self.worked_before or self.failure.problem == "gone")

    @property
    def is_newly_undeclared(self) -> bool:
        return bool(self.is_undeclared) and not self._had("undeclared")

    @property
    def is_withdrawn(self) -> bool:
        """A second run has read the spec, and not found it there."""
        return bool(self.is_undeclared) and self._had("undeclared") and self.has_whole_spec

    @property
    def is_removed(self) -> bool:
        is_gone_again = self.failure is not None and self.failure.problem == "gone" and self._had("gone")
        return is_gone_again or (self.is_withdrawn and self.after is None and not self.works)

    def _had(self, problem: Problem) -> bool:
        return self.before is not None and problem in self.before.problems


def sightings_in(observed: Observation, known: Catalog) -> Iterator[Sighting]:
    fresh = observed.catalog
    move = moved_origin(known, fresh)
    with_spec = {operation.origin for operation in fresh.operations if operation.evidence.declared}
    for before, after in pair_up(known, fresh):
        failure, is_asked = None, True
        if after and after.evidence.observed:
            failure = _recorded_failure(before, known, after, fresh)
        elif before and before.name in observed.rechecked:
            failure, is_asked = _recheck(before, observed.rechecked[before.name])
        else:
            is_asked = False
        is_declared = after is not None and after.evidence.declared
        if failure and is_declared:  # the spec still has it
            failure = failure._replace(problem="failing")
        is_undeclared = None
        if before and before.evidence.declared and move.applied_to(before.origin) in with_spec:
            is_undeclared = not is_declared
        yield Sighting(before, after, is_asked and not failure, failure, is_undeclared, not observed.lacks_part_of_spec)


def _recheck(operation: Operation, answer: Answer) -> tuple[Failure | None, bool]:
    """Also whether the answer tells anything: the app may sign its requests, or send parameters that these lacked."""
    if says_gone(operation, {answer.status}):
        return Failure("gone", str(answer)), True
    is_plain = not any(parameter.location == "query" for parameter in operation.parameters)
    if answer.is_page:  # many servers answer every path that they lack with the app's shell
        return Failure("gone" if is_plain else "failing", str(answer)), True
    if 200 <= answer.status < 300:
        return None, True
    if answer.status in (0, 429, 502, 503, 504) or (answer.status >= 500 and is_plain):
        return Failure("failing", str(answer)), True
    return None, False


def _recorded_failure(before: Operation | None, known: Catalog, after: Operation, fresh: Catalog) -> Failure | None:
    answers = [response for response in after.responses if response.samples]
    statuses = {response.status for response in answers}
    if not answers:
        return Failure("failing", "no answer")
    if min(statuses) >= 400:
        most_common = max(answers, key=lambda response: response.samples).status
        return Failure("gone" if says_gone(after, statuses) else "failing", f"status {most_common}", most_common)
    earlier, now = _successes(before) if before else {}, _successes(after)
    if earlier and min(statuses) >= 300:
        return Failure("failing", "a redirect")
    if earlier and "text/html" in now and "text/html" not in earlier:
        return Failure("gone" if len(now) == 1 and not takes_id(after) else "failing", "a web page")
    if any(_lacks_the_data(earlier[media], known, now[media], fresh) for media in earlier.keys() & now.keys()):
        return Failure("failing", "a reply without its data")
    return None


def _successes(operation: Operation) -> dict[str, Schema]:
    responses = (response for response in operation.responses if response.status < 300)
    return {media: schema for response in responses for media, schema in response.content.items()}


def _lacks_the_data(old: Schema, known: Catalog, new: Schema, fresh: Catalog) -> bool:
    """As when a proxy, GraphQL or an envelope of the app's own reports an error with status 200."""
    before, after = by_kind(old, known.schemas), by_kind(new, fresh.schemas)
    if not after or _CONTAINERS.isdisjoint(before):
        return False
    if before.keys().isdisjoint(after):
        return True
    if len(before.get("object", ())) != 1 or list(after) != ["object"] or len(after["object"]) != 1:
        return False
    old, new = resolved(before["object"][0], known.schemas), resolved(after["object"][0], fresh.schemas)
    had, has = old.get("properties", {}), new.get("properties", {})
    if always_there(old) and had.keys().isdisjoint(has):
        return True
    if any(has[name] and not had.get(name) and _ERROR_WORDS.intersection(nouns(name)) for name in always_there(new)):
        return True
    payload = [name for name in always_there(old) if _CONTAINERS.intersection(by_kind(had[name], known.schemas))]
    return bool(payload) and "id" not in had and not any(has.get(name) for name in payload)
