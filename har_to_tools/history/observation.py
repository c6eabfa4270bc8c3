"""What one run showed of a site, and whether each operation worked in it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from har_to_tools.catalog.model import Catalog, Operation, Problem, Schema
from har_to_tools.catalog.schemas import resolve_reference
from har_to_tools.merge.confidence import always_present_fields, options_by_type
from har_to_tools.merge.matching import find_origin_move, pair_operations, statuses_mean_gone, takes_id
from har_to_tools.privacy.vocabulary import Vocabulary
from har_to_tools.words.fields import singular_words

_CONTAINER_TYPES = {"object", "array"}
_ERROR_WORDS = {"error", "fault", "exception"}
_UNAVAILABLE_STATUSES = (0, 429, 502, 503, 504)  # 0 stands for no response


class RecheckResponse(NamedTuple):
    """The response to a request that the crawler sent itself, to check an operation."""

    status: int  # 0 if there was no response
    is_page: bool = False

    @property
    def works(self) -> bool:
        return 200 <= self.status < 300 and not self.is_page

    def __str__(self) -> str:
        if self.is_page:
            return "a web page"
        return f"status {self.status}" if self.status else "no response"


@dataclass(frozen=True)
class Observation:
    """The result of one crawl or discovery, before it is added to the site's catalog."""

    catalog: Catalog  # of this run alone; it may have no operations
    origin: str = ""  # of the site
    is_complete: bool = True  # the run was not cut short, so an operation that it lacks counts as missed
    crawl_seconds: float | None = None  # the crawl's time limit, or None if the run was not a crawl
    ran_out_of_time: bool = False
    looked_for_spec: bool = False
    lacks_part_of_spec: bool = False  # a group or a file that the spec names could not be read
    looked_for_scripts: bool = False
    # The known reads that no click reached, by role and then by name. A site's only login has the empty role.
    rechecked: Mapping[str, Mapping[str, RecheckResponse]] = field(default_factory=dict)
    roles: tuple[str, ...] | None = None  # all of the site's, or None if the run does not know them
    outage: str = ""  # why the run ended early, or how the site failed during it
    vocabulary: Vocabulary = field(default_factory=Vocabulary, compare=False)  # finds the leaks of earlier runs

    def rechecks_of(self, operation: Operation) -> dict[str, RecheckResponse]:
        """The response that each role got to the crawler's check of a known operation."""
        return {role: by_name[operation.name] for role, by_name in self.rechecked.items() if operation.name in by_name}


class OperationFailure(NamedTuple):
    """How an operation failed in one run."""

    problem: Problem
    description: str  # such as `status 502` or `a redirect`
    status: int = 0  # the most common one, if all recorded responses were errors


@dataclass(frozen=True)
class OperationState:
    """One operation as it was known, and as this run found it.

    If it neither works nor has a failure, this run cannot tell which is true.
    """

    old: Operation | None
    new: Operation | None
    works: bool
    failure: OperationFailure | None
    is_undeclared: bool | None  # its spec no longer has it; None if this run cannot tell
    has_complete_spec: bool

    @property
    def problems(self) -> list[Problem]:
        """Its problems after this run. An earlier one stays if this run cannot tell."""
        problems: list[Problem] = []
        if self.failure:
            problems = [self.failure.problem]
        elif self.old and not self.works:
            problems = [problem for problem in self.old.problems if problem != "undeclared"]
        if self.is_undeclared or (self.is_undeclared is None and self._had("undeclared")):
            problems.append("undeclared")
        return problems

    @property
    def is_refused(self) -> bool:
        """Whether its only responses refused a role. They say nothing of whether it works."""
        return self.new is not None and _is_only_refused(self.new)

    @property
    def worked_before(self) -> bool:
        """Whether it once returned a good response, and no healthy run has found it failing since."""
        if self.old is None or self._had("gone") or self._had("failing"):
            return False
        return any(response.samples and response.status < 400 for response in self.old.responses)

    @property
    def is_newly_failing(self) -> bool:
        """Whether it fails after it worked, or is gone."""
        return self.failure is not None and (self.worked_before or self.failure.problem == "gone")

    @property
    def is_newly_undeclared(self) -> bool:
        return bool(self.is_undeclared) and not self._had("undeclared")

    @property
    def is_withdrawn(self) -> bool:
        """Whether a second run has read its spec and not found it there."""
        return bool(self.is_undeclared) and self._had("undeclared") and self.has_complete_spec

    @property
    def is_removed(self) -> bool:
        """Whether a second run confirms that it no longer exists."""
        is_gone_again = self.failure is not None and self.failure.problem == "gone" and self._had("gone")
        return is_gone_again or (self.is_withdrawn and self.new is None and not self.works)

    def _had(self, problem: Problem) -> bool:
        return self.old is not None and problem in self.old.problems


def operation_states(observation: Observation, old_catalog: Catalog) -> Iterator[OperationState]:
    """Yield the state of every operation that the old catalog or the run has."""
    new_catalog = observation.catalog
    origin_move = find_origin_move(old_catalog, new_catalog)
    origins_with_spec = {operation.origin for operation in new_catalog.operations if operation.evidence.declared}
    for old, new in pair_operations(old_catalog, new_catalog):
        works, failure = False, None
        if new and new.evidence.observed and not _is_only_refused(new):
            failure = _recorded_failure(old, old_catalog, new, new_catalog)
            works = failure is None
        elif old and (rechecks := observation.rechecks_of(old)):
            response = max(rechecks.values(), key=lambda response: response.works)
            failure = _recheck_failure(old, response)
            # Any other error proves nothing: the app may sign its requests, or send parameters that the check lacked.
            works = failure is None and 200 <= response.status < 300

        is_declared = new is not None and new.evidence.declared
        if failure and is_declared:  # it is not gone while the spec has it
            failure = failure._replace(problem="failing")
        is_undeclared = None
        if old and old.evidence.declared and origin_move.apply(old.origin) in origins_with_spec:
            is_undeclared = not is_declared
        yield OperationState(
            old, new, works, failure, is_undeclared, has_complete_spec=not observation.lacks_part_of_spec
        )


def _is_only_refused(operation: Operation) -> bool:
    return bool(operation.refused_roles) and not any(response.samples for response in operation.responses)


def _recheck_failure(operation: Operation, response: RecheckResponse) -> OperationFailure | None:
    """The failure that the response to the crawler's own request proves, if any."""
    if statuses_mean_gone(operation, {response.status}):
        return OperationFailure("gone", str(response))
    takes_query = any(parameter.location == "query" for parameter in operation.parameters)
    if response.is_page:  # many servers return the app's shell for every path that they lack
        return OperationFailure("failing" if takes_query else "gone", str(response))
    if response.status in _UNAVAILABLE_STATUSES or (response.status >= 500 and not takes_query):
        return OperationFailure("failing", str(response))
    return None


def _recorded_failure(
    old: Operation | None, old_catalog: Catalog, new: Operation, new_catalog: Catalog
) -> OperationFailure | None:
    """The failure that this run's recorded responses show, if any."""
    responses = [response for response in new.responses if response.samples]
    if not responses:
        return OperationFailure("failing", "no response")
    statuses = {response.status for response in responses}
    if min(statuses) >= 400:
        status = max(responses, key=lambda response: response.samples).status
        return OperationFailure("gone" if statuses_mean_gone(new, statuses) else "failing", f"status {status}", status)

    # The other failures show only in comparison with an earlier success.
    old_content = _successful_content(old) if old else {}
    new_content = _successful_content(new)
    if not old_content:
        return None
    if min(statuses) >= 300:
        return OperationFailure("failing", "a redirect")
    if "text/html" in new_content and "text/html" not in old_content:
        is_gone = len(new_content) == 1 and not takes_id(new)
        return OperationFailure("gone" if is_gone else "failing", "a web page")
    for media in old_content.keys() & new_content.keys():
        if _lacks_data(old_content[media], old_catalog.schemas, new_content[media], new_catalog.schemas):
            return OperationFailure("failing", "a response without its data")
    return None


def _successful_content(operation: Operation) -> dict[str, Schema]:
    content: dict[str, Schema] = {}
    for response in operation.responses:
        if response.status < 300:
            content |= response.content
    return content


def _lacks_data(old: Schema, old_types: dict[str, Schema], new: Schema, new_types: dict[str, Schema]) -> bool:
    """Whether a successful response is really an error. Proxies, GraphQL and envelopes report some with status 200."""
    old_options, new_options = options_by_type(old, old_types), options_by_type(new, new_types)
    if not new_options or _CONTAINER_TYPES.isdisjoint(old_options):
        return False
    if old_options.keys().isdisjoint(new_options):
        return True
    old_objects, new_objects = old_options.get("object", []), new_options.get("object", [])
    if len(old_objects) != 1 or len(new_objects) != 1 or len(new_options) != 1:
        return False
    return _object_lacks_data(
        resolve_reference(old_objects[0], old_types), old_types, resolve_reference(new_objects[0], new_types)
    )


def _object_lacks_data(old: Schema, old_types: dict[str, Schema], new: Schema) -> bool:
    # A field that was only ever null has an empty schema, so `get` tells whether a field has had a value.
    old_fields, new_fields = old.get("properties", {}), new.get("properties", {})
    expected = always_present_fields(old)
    if expected and old_fields.keys().isdisjoint(new_fields):
        return True
    for name in always_present_fields(new):
        if new_fields[name] and not old_fields.get(name) and _ERROR_WORDS.intersection(singular_words(name)):
            return True
    is_envelope = "id" not in old_fields
    payload = [name for name in expected if _CONTAINER_TYPES.intersection(options_by_type(old_fields[name], old_types))]
    return is_envelope and bool(payload) and not any(new_fields.get(name) for name in payload)
