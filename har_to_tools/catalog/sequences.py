"""The sequence of writes that an operation is part of, in the terms of a caller's arguments."""

from typing import NamedTuple

from har_to_tools.catalog.memo import once_per_catalog
from har_to_tools.catalog.model import PATH_PARAMETER, Catalog, Operation, StepId
from har_to_tools.catalog.schemas import pointer_keys
from har_to_tools.catalog.signature import arguments_of

Keys = tuple[str, ...]  # "0" stands for any item of a list


class SequenceStep(NamedTuple):
    """An operation, and for each id in its arguments, the earlier operation and the field that return it."""

    operation: Operation
    ids: dict[Keys, tuple[Operation, Keys]]


class Sequence(NamedTuple):
    """The writes that the app sent in turn for one use of a control."""

    control: str  # empty if its label is not known
    steps: list[SequenceStep]


def find_sequence(operation: Operation, catalog: Catalog) -> Sequence | None:
    """Return the sequence that the operation starts, or else the first one that it is part of."""
    if operation.effect == "read" or not operation.samples:
        return None
    for first in (operation, *_starters(catalog).get(operation.name, ())):
        if not first.next_steps:
            continue
        by_name = _operations_by_name(catalog)
        names = [first.name, *(step.operation for step in first.next_steps)]
        if len(by_name.keys() & names) < len(names):  # a merge has joined two steps, or the file was edited
            continue
        steps = [SequenceStep(first, {})]
        for step in first.next_steps:
            later = by_name[step.operation]
            ids = {
                keys: (steps[passed.step].operation, tuple(pointer_keys(passed.pointer)))
                for passed in step.ids
                if 0 <= passed.step < len(steps) and (keys := _argument_keys(passed, later, catalog))
            }
            steps.append(SequenceStep(later, ids))
        shared = (label for label in first.controls if all(label in step.operation.controls for step in steps))
        return Sequence(next(shared, ""), steps)
    return None


@once_per_catalog
def _starters(catalog: Catalog) -> dict[str, list[Operation]]:
    """The operations that start a sequence, by the name of each later step."""
    starters: dict[str, list[Operation]] = {}
    for first in catalog.operations:
        for step in first.next_steps:
            starters.setdefault(step.operation, []).append(first)
    return starters


@once_per_catalog
def _operations_by_name(catalog: Catalog) -> dict[str, Operation]:
    return {operation.name: operation for operation in catalog.operations}


def _argument_keys(passed: StepId, operation: Operation, catalog: Catalog) -> Keys:
    """The keys that lead to the id in a call's arguments. Empty if the operation no longer has that argument."""
    keys = pointer_keys(passed.argument) if passed.location == "body" else [passed.argument]
    if passed.location == "path":
        segments = operation.path.strip("/").split("/")
        by_index = {str(index - len(segments)): segment for index, segment in enumerate(segments)}
        keys = PATH_PARAMETER.findall(by_index.get(passed.argument, ""))[:1]
    for argument in arguments_of(operation, catalog):
        if (passed.location, argument.location) == ("body", "whole"):
            return argument.key, *keys
        if argument.location == passed.location and [argument.name] == keys[:1]:
            return argument.key, *keys[1:]
    return ()
