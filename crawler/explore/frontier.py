"""The actions not yet tried, ranked by expected new operations per second."""

import random
from collections import Counter, defaultdict
from typing import Literal

from crawler.explore.action import Action
from crawler.explore.untried import Untried

Outcome = Literal["operation", "controls", "nothing"]
Strategy = Literal["ranked", "breadth-first"]

_STEP_SECONDS = 0.4
_TRAVEL_SECONDS = 1.2
_RELOAD_SECONDS = 4.0
_RANDOM_SHARE = 0.05
_GIVE_UP_AFTER = 4
_OVERDUE_FACTOR = 8
_WORTH = {"operation": 1.0, "controls": 0.4, "nothing": 0.0}


def page_of(url: str) -> str:
    return url.partition("?")[0].rstrip("/#")


class Frontier:
    def __init__(self, strategy: Strategy = "ranked") -> None:
        self.pending: list[Action] = []
        self.offered: Counter[str] = Counter()  # by key, so that nothing is queued twice
        self.tried = 0
        self.skipped = 0  # repeats of what never gave anything
        self.overdue = Untried()  # what the last run left
        self._strategy = strategy
        self._tries: Counter[str] = Counter()
        self._worth: defaultdict[str, float] = defaultdict(float)
        self._random = random.Random(1)

    def add(self, action: Action) -> None:
        self.pending.append(action)

    def take(self, page: str, showing: dict[str, Action | None], busy_pages: set[str]) -> Action | None:
        """The best action for a tab on `page`. `showing` maps the controls there to what brought each up."""
        if self._strategy == "breadth-first":
            return self.pending.pop(0) if self.pending else None
        kept = [action for action in self.pending if not self._is_repeat(action)]
        self.skipped += len(self.pending) - len(kept)
        self.pending = kept
        if not kept:
            return None
        is_random = self._random.random() < _RANDOM_SHARE  # so that a wrong lesson gets corrected

        def rate(action: Action) -> float:
            chance = action.prior * self._random.random() if is_random else self._chance(action)
            if not self._tries[action.traits[0]] and self.overdue.includes(action):
                chance *= _OVERDUE_FACTOR
            return chance / _seconds(action, page, showing, busy_pages)

        best = max(kept, key=rate)
        self.pending = [action for action in kept if action is not best]
        return best

    def learn(self, action: Action, outcome: Outcome) -> None:
        self.tried += 1
        for trait in action.traits:
            self._tries[trait] += 1
            self._worth[trait] += _WORTH[outcome]
        if outcome == "operation":  # the controls that led here share the credit
            for step in action.steps[:-1]:
                for trait in step.traits:
                    self._worth[trait] += 0.6

    def _is_repeat(self, action: Action) -> bool:
        trait = action.traits[0]
        return self._tries[trait] >= _GIVE_UP_AFTER and not self._worth[trait]

    def _chance(self, action: Action) -> float:
        """The prior, pulled toward what like actions gave: first by the broadest trait, last by the closest."""
        chance = action.prior
        for rank, trait in reversed(list(enumerate(action.traits))):
            if tries := self._tries[trait]:
                weight = 0.7 + 3 * rank
                # A like action's success says little for one whose prior is low, such as a third record.
                seen = min(self._worth[trait], tries) * min(1.0, 2 * action.prior)
                chance = (weight * chance + seen) / (weight + tries)
        return chance


def _seconds(action: Action, page: str, showing: dict[str, Action | None], busy_pages: set[str]) -> float:
    if action.kind == "visit":
        return _TRAVEL_SECONDS
    target, steps = page_of(action.url), action.steps
    if target != page:
        travel = _RELOAD_SECONDS if action.misses else _TRAVEL_SECONDS * (2 if target in busy_pages else 1)
        return travel + _STEP_SECONDS * len(steps)
    if action.address in showing and action.parent and showing[action.address] is action.parent:
        return _STEP_SECONDS / 2  # its dialog is open now, and would have to be opened again later
    is_at_hand = action.address in showing or (steps[0].address in showing and not action.misses)
    return _STEP_SECONDS * len(steps) + (0 if is_at_hand else _RELOAD_SECONDS)
