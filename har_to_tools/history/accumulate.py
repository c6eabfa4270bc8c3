"""Accumulating a site's catalog over many runs. A crawl sees only part of an app, so what one run misses is kept."""

import dataclasses
from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import date

from msgspec.structs import replace

from har_to_tools.catalog.aliases import claim_unique_name
from har_to_tools.catalog.kin import without_kin
from har_to_tools.catalog.model import PATH_PARAMETER, Catalog, Operation, Schema, SignIn, renamed_steps
from har_to_tools.catalog.schemas import is_from_spec, types_used, types_used_by
from har_to_tools.catalog.signature import keep_argument_names, match_path_parameters, rename_path_parameters
from har_to_tools.history.observation import Observation, OperationState, operation_states
from har_to_tools.history.roles import with_roles
from har_to_tools.merge.matching import find_origin_move, is_gone
from har_to_tools.merge.operations import import_operation, links_for_path, merge_runs
from har_to_tools.merge.schemas import SchemaMerger
from har_to_tools.merge.widening import widen_operation
from har_to_tools.safety.operations import effect_without_response


@dataclass
class SiteCatalog:
    """A site's accumulated catalog."""

    catalog: Catalog
    seen_on: dict[str, str] = field(default_factory=dict)  # for each operation's name, the date it was last seen


def accumulate(
    known: SiteCatalog | None,
    observation: Observation,
    today: date,
    *,
    forget_after: int,
    forced_names: Collection[str] = (),
) -> SiteCatalog:
    """Return the site's catalog with a healthy run added to it, and without guesses from kin.

    An operation is dropped after `forget_after` runs that missed it. `forced_names` are the names that the user gave
    to path parameters; only these replace the names that parameters already have.
    """
    observation = dataclasses.replace(observation, catalog=without_kin(observation.catalog))
    known = known or SiteCatalog(replace(observation.catalog, operations=[], schemas={}))
    known = SiteCatalog(without_kin(known.catalog), known.seen_on)
    return _Accumulator(known, observation, today, forget_after, forced_names).run()


def prune_catalog(catalog: Catalog) -> Catalog:
    """Return the catalog without the types, links and sign-in that only removed operations needed."""
    names = {operation.name: operation.name for operation in catalog.operations}
    operations = [
        replace(
            operation,
            links=[link for link in operation.links if link.operation in names],
            next_steps=renamed_steps(operation.next_steps, names),
        )
        for operation in catalog.operations
    ]
    sign_in = catalog.sign_in if catalog.sign_in and catalog.sign_in.operation in names else None
    endpoints = {operation.endpoint for operation in operations}
    return replace(
        catalog,
        operations=operations,
        schemas=types_used_by(catalog.operations, catalog.schemas),
        sign_in=sign_in,
        query_schemas={url: text for url, text in catalog.query_schemas.items() if url in endpoints},
    )


def _declared_types(catalog: Catalog) -> dict[str, Schema]:
    """The named types that come from a spec."""
    schemas = []
    for operation in catalog.operations:
        schemas += [schema for schema in operation.schemas if is_from_spec(operation, schema)]
    return types_used(schemas, catalog.schemas)


class _Accumulator:
    """Adds one run to a site's catalog."""

    def __init__(
        self,
        known: SiteCatalog,
        observation: Observation,
        today: date,
        forget_after: int,
        forced_names: Collection[str],
    ) -> None:
        self._old, self._new = known.catalog, observation.catalog
        self._old_seen_on = known.seen_on
        self._observation = observation
        self._today = today.isoformat()
        self._forget_after = forget_after
        self._forced_names = forced_names
        self._merger = SchemaMerger(self._old.schemas, self._new.schemas, _declared_types(self._new), forget_after)
        self._origin_move = find_origin_move(self._old, self._new)
        self._taken_names = {operation.name for operation in self._old.operations}
        self._final_names: dict[str, str] = {}  # for each operation of the new run, its name in the result
        self._operations: dict[str, Operation] = {}  # the result, by name
        self._seen_on: dict[str, str] = {}

    def run(self) -> SiteCatalog:
        old, new = self._old, self._new
        states_by_name: dict[str, list[OperationState]] = {}
        for state in operation_states(self._observation, old):
            if state.is_removed:
                continue
            if state.new:
                self._add_seen(state.new, state)
                states_by_name.setdefault(self._final_names.get(state.new.name, ""), []).append(state)
            elif state.old:
                self._keep_missed(state.old, state)
                states_by_name.setdefault(state.old.name, []).append(state)
        for name, operation in self._operations.items():
            self._operations[name] = with_roles(operation, states_by_name[name], self._observation)
        self._add_new_links()

        types = self._merger.merge_types()
        for earlier in old.operations:
            if merged := self._operations.get(earlier.name):
                self._operations[earlier.name] = widen_operation(earlier, merged, old.schemas, types)

        catalog = Catalog(
            format_version=new.format_version,
            title=new.title or old.title,
            operations=sorted(self._operations.values(), key=lambda operation: operation.key),
            schemas=types,
            security=old.security | new.security,
            sign_in=self._choose_sign_in(),
            login_form=new.login_form or old.login_form,
            protos=old.protos | new.protos,
            query_schemas=old.query_schemas | new.query_schemas,
            site_name=new.site_name or old.site_name,
            changed_on=new.changed_on,
        )
        keep_argument_names(catalog, old, self._forced_names)
        return SiteCatalog(prune_catalog(catalog), self._seen_on)

    def _add_seen(self, new: Operation, state: OperationState) -> None:
        """Add an operation of the new run, merged with its old version if it has one."""
        if not state.old and is_gone(new):
            return
        if new.name in self._final_names:  # a template that has already replaced an operation with a literal path
            return
        name = state.old.name if state.old else claim_unique_name(new.name, self._taken_names)
        self._final_names[new.name] = name
        # An old template may already have been merged with another new operation that it matches.
        old = self._operations.get(name) or state.old
        operation = self._merge(old, replace(new, name=name), state)
        problems = [problem for problem in state.problems if problem != "undeclared" or operation.evidence.declared]
        self._operations[name] = replace(operation, last_seen="", missed_runs=0, problems=problems)
        self._seen_on[name] = self._today

    def _merge(self, old: Operation | None, new: Operation, state: OperationState) -> Operation:
        if old is None:
            return import_operation(new, self._merger)
        if state.is_newly_failing:  # today's response says nothing about the response when it works
            merged = replace(old, origin=new.origin)
        elif state.is_withdrawn:  # its spec no longer has it, but the app still calls it
            merged = import_operation(new, self._merger)
        else:
            names = match_path_parameters(old.path, new.path)
            forced = {old_name: new_name for old_name, new_name in names.items() if new_name in self._forced_names}
            merged = merge_runs(rename_path_parameters(old, forced), new, self._merger)
        return (
            replace(merged, effect=effect_without_response(old, new)) if state.failure or state.is_refused else merged
        )

    def _keep_missed(self, old: Operation, state: OperationState) -> None:
        """Keep an operation that the new run's catalog lacks, unless too many runs have missed it."""
        if state.works:  # the crawler requested it directly
            seen_on, missed_runs = self._today, 0
        else:
            seen_on = self._old_seen_on.get(old.name) or old.last_seen or self._today
            missed_runs = old.missed_runs + 1 if self._observation.is_complete else old.missed_runs
        if old.missed_runs and missed_runs >= self._forget_after:  # no single run removes anything
            return
        self._operations[old.name] = replace(
            old,
            origin=self._origin_move.apply(old.origin),
            last_seen=seen_on if missed_runs else "",
            missed_runs=missed_runs,
            problems=state.problems,
        )
        self._seen_on[old.name] = seen_on

    def _add_new_links(self) -> None:
        """Add the new run's links. An argument that already has a link keeps it."""
        for new in self._new.operations:
            if new.name not in self._final_names:
                continue
            operation = self._operations[self._final_names[new.name]]
            operation.next_steps = operation.next_steps or renamed_steps(new.next_steps, self._final_names)
            links = [link for link in operation.links if link.operation in self._operations]
            linked_arguments = {(link.location, link.argument) for link in links}
            for link in links_for_path(new, operation.path):  # its path parameters may have kept earlier names
                if link.operation in self._final_names and (link.location, link.argument) not in linked_arguments:
                    links.append(replace(link, operation=self._final_names[link.operation]))
            path_parameters = PATH_PARAMETER.findall(operation.path)
            operation.links = [link for link in links if link.location != "path" or link.argument in path_parameters]

    def _choose_sign_in(self) -> SignIn | None:
        """Prefer the new run's sign-in. Its operation must be in the result."""
        old, new = self._old.sign_in, self._new.sign_in
        if new and new.operation in self._final_names:
            return replace(new, operation=self._final_names[new.operation])
        return old if old and old.operation in self._operations else None
