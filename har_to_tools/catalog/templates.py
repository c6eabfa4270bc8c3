"""Which of a spec's operations a path belongs to."""

import re
from collections import Counter
from collections.abc import Iterable
from urllib.parse import unquote

from har_to_tools.catalog.model import SLOT, Operation

Place = tuple[str, str]  # an origin, and a path
_Key = tuple[str, str, str, int]


def steps_of(path: str) -> list[str]:
    return [unquote(step) for step in SLOT.sub("{}", path).split("/") if step]


class Router:
    def __init__(self, operations: Iterable[Operation]) -> None:
        self._exact: dict[tuple[str, ...], Operation] = {}
        self._templates: dict[_Key, list[tuple[list[str], Operation]]] = {}
        # As servers choose: of two templates, the one with the earlier literal.
        for one in sorted(operations, key=lambda one: [(step == "{}", "{}" in step) for step in steps_of(one.path)]):
            steps = steps_of(one.path)
            self._exact.setdefault((one.origin, one.method, one.binding.call, *steps), one)
            if "{" in one.path:
                self._templates.setdefault((one.origin, one.method, one.binding.call, len(steps)), []).append(
                    (steps, one)
                )

    def same(self, origin: str, method: str, path: str, call: str = "") -> Operation | None:
        return self._exact.get((origin, method, call, *steps_of(path)))

    def find(self, origin: str, method: str, path: str, call: str = "") -> Operation | None:
        """The same route, or a template that covers it."""
        steps = steps_of(path)
        templates = self._templates.get((origin, method, call, len(steps)), ())
        covering = (one for own, one in templates if all(map(_covers, own, steps)))
        return self.same(origin, method, path, call) or next(covering, None)


def _covers(template: str, step: str) -> bool:
    if "{}" not in template or template == "{}":
        return template in (step, "{}")
    return re.fullmatch(".+".join(map(re.escape, template.split("{}"))), step) is not None


def base_by_traffic(paths: Iterable[str], seen: Iterable[Place]) -> Place | None:
    """What stands before these paths in the requests that were seen."""
    known = {tuple(steps_of(path)) for path in paths}
    votes: Counter[Place] = Counter()
    for origin, path in seen:
        steps = tuple(steps_of(path))
        for start in range(min(len(steps), 5)):
            if "{}" not in steps[:start] and steps[start:] in known:
                votes[origin, "".join(f"/{step}" for step in steps[:start])] += 1
                break
    return votes.most_common(1)[0][0] if votes else None
