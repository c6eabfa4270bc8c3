"""The effect of an operation that was merged from several runs or several calls in scripts."""

from collections.abc import Iterable

from har_to_tools.catalog.model import Operation
from har_to_tools.safety.verdict import Effect


def effect_without_response(old: Operation, new: Operation) -> Effect:
    """The effect after a run that missed the operation, or in which it failed.

    Without a good response a read may look unknown, so the old effect stays unless the new run shows a write.
    """
    return "write" if new.effect == "write" else old.effect


def effect_of_script_calls(calls: Iterable[Operation]) -> Effect:
    """The effect of a route that scripts call from several places. It is a read only if every call is."""
    return next((call.effect for call in calls if call.effect != "read"), "read")
