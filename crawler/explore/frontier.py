"""The frontier: the actions not yet tried, ranked by the new operations that each is expected to find per second."""

import random
from collections import Counter, defaultdict
from typing import Literal

from crawler.explore.action import Action
from crawler.explore.aim import Aim, Interest
from crawler.explore.checkpoint import Untried

# What an action found: a new operation, new arguments of a known one, new kinds of control or page, or nothing.
ActionOutcome = Literal["operation", "arguments", "controls", "nothing"]
Strategy = Literal["ranked", "breadth-first"]

# Estimated costs.
_STEP_SECONDS = 0.4
_TRAVEL_SECONDS = 1.2
_RELOAD_SECONDS = 4.0

_REWARDS = {"operation": 1.0, "arguments": 0.5, "controls": 0.4, "nothing": 0.0}
_PARENT_REWARD = 0.6  # for each control that revealed one which found an operation
# How many tries the estimate so far is worth, against the results for a trait. Broader traits move it less.
_ESTIMATE_WEIGHT = 0.7
_ESTIMATE_WEIGHT_PER_RANK = 3
_RANDOM_SHARE = 0.05  # of the choices, so that a wrong estimate gets corrected
_GIVE_UP_AFTER = 4  # tries of the same kind of action with no reward
_REPEAT_FACTOR = 0.15  # for each earlier action with the same goal
_REPEAT_FACTOR_FOR_PAGES = 0.4
_PAGE_WORTH = 1.6  # a page also brings its controls
_WASTE_FACTOR = 0.75  # so that a page with endless controls, such as an editor, does not hold a tab
_MAX_WASTED = 8
_MAX_WASTED_FOR_LEADS = 2  # idle clicks on a page say little about its writes and menus
_CONFIRMATION_FACTOR = 4  # the last step of a write whose dialog is open
_MISS_FACTOR = 0.6  # for each try in a row of the same kind of action that found nothing
# Other kinds of action say little about a new page, a record or a write, so these keep a share of their prior.
LEADING_PRIOR = 0.5
_LEAST_SHARE_OF_PRIOR = 0.8
# A "Save" often leaves the page before its "Delete" was tried. Such a control is worth the way back.
SURE_PRIOR = 0.8
_RETURN_FACTOR = 3
_OVERDUE_FACTOR = 8  # for what the last run left untried


def page_of(url: str) -> str:
    """The URL without its query. URLs that differ only in their query count as one page."""
    return url.partition("?")[0].rstrip("/#")


class Frontier:
    """A queue of actions that learns which kinds are worth trying."""

    def __init__(self, strategy: Strategy = "ranked", aim: Aim | None = None) -> None:
        self.pending: list[Action] = []
        self.offered: Counter[str] = Counter()  # by key, so that nothing is queued twice
        self.tried = 0
        self.dropped: list[Action] = []  # because others of their kind found nothing
        self.overdue = Untried()  # what the last run left untried
        self._aim = aim or Aim(set())
        self._strategy = strategy
        self._repeats: Counter[str] = Counter()  # by goal
        self._last_taken: dict[str, Action] = {}  # by goal; another tab may still be at it
        self._wasted: Counter[str] = Counter()  # by page: the tries there since it last gave an operation
        self._misses: Counter[str] = Counter()  # in a row, by the most specific trait
        self._tries: Counter[str] = Counter()  # by trait, as are the rewards
        self._rewards: defaultdict[str, float] = defaultdict(float)
        self._random = random.Random(1)

    @property
    def skipped(self) -> int:
        return len(self.dropped)

    def add(self, action: Action) -> None:
        self.pending.append(action)

    def take(self, page: str, revealed_by: dict[str, Action | None], busy_pages: set[str]) -> Action | None:
        """Remove and return the best action for a tab that is on `page`.

        `revealed_by` maps each control on that page to the action that revealed it. Other tabs are on `busy_pages`.
        """
        if self._strategy == "breadth-first":
            return self.pending.pop(0) if self.pending else None
        candidates: list[Action] = []
        for action in self.pending:
            (self.dropped if self._is_fruitless(action) else candidates).append(action)
        self.pending = candidates
        if not candidates:
            return None
        is_random = self._random.random() < _RANDOM_SHARE

        def rate(action: Action) -> tuple[Interest, float]:
            chance = action.prior * self._random.random() if is_random else self._estimate_chance(action)
            if not self._tries[action.traits[0]] and self.overdue.includes(action):
                chance *= _OVERDUE_FACTOR
            chance *= self._aim.factor(action) * self._worth(action)
            if action.submits_a_write and _is_just_revealed(action, page, revealed_by):
                chance *= _CONFIRMATION_FACTOR
            elif action.kind != "visit" and action.prior >= SURE_PRIOR and page_of(action.url) != page:
                chance *= _RETURN_FACTOR
            return self._aim.interest(action), chance / _estimate_seconds(action, page, revealed_by, busy_pages)

        best = max(candidates, key=rate)
        self.pending = [action for action in candidates if action is not best]
        if best.goal:
            self._last_taken[best.goal] = best
        return best

    def learn(self, action: Action, outcome: ActionOutcome) -> None:
        """Record what an action found, for ranking similar ones."""
        self.tried += 1
        self._aim.note_tried(action)
        if outcome == "operation":
            self._wasted[page_of(action.url)] = 0
        elif action.kind != "visit" and outcome != "controls":
            self._wasted[page_of(action.url)] += 2 if action.kind == "submit" else 1
        is_repeat = self._repeats[action.goal] > 0
        if action.goal:  # older checkpoints have none
            self._repeats[action.goal] += 1
        # That a variation found nothing says nothing about broader kinds of action.
        for trait in action.traits[:1] if is_repeat and outcome == "nothing" else action.traits:
            self._tries[trait] += 1
            self._rewards[trait] += _REWARDS[outcome]
        self._misses[action.traits[0]] = self._misses[action.traits[0]] + 1 if outcome == "nothing" else 0
        if outcome == "operation":  # the controls that led here share the credit
            for step in action.steps[:-1]:
                self._misses[step.traits[0]] = 0
                for trait in step.traits:
                    self._rewards[trait] += _PARENT_REWARD

    def _is_fruitless(self, action: Action) -> bool:
        trait = action.traits[0]
        return self._tries[trait] >= _GIVE_UP_AFTER and not self._rewards[trait] and not self._aim.interest(action)

    def _worth(self, action: Action) -> float:
        """What an action's success is worth, given what has been done."""
        repeats = self._repeats[action.goal] or int(self._last_taken.get(action.goal, action) is not action)
        if action.kind == "visit":
            return _PAGE_WORTH * _REPEAT_FACTOR_FOR_PAGES**repeats
        is_lead = action.prior >= LEADING_PRIOR and not repeats
        wasted = min(self._wasted[page_of(action.url)], _MAX_WASTED_FOR_LEADS if is_lead else _MAX_WASTED)
        return _REPEAT_FACTOR**repeats * _WASTE_FACTOR**wasted

    def _estimate_chance(self, action: Action) -> float:
        """The action's prior, moved toward the results of similar actions, from the broadest trait to the closest."""
        chance = action.prior
        # A similar action's success says little for one whose prior is low, such as a third record.
        best = action.prior if action.kind == "visit" else min(1.0, 2 * action.prior)
        for rank, trait in reversed(list(enumerate(action.traits))):
            if tries := self._tries[trait]:
                weight = _ESTIMATE_WEIGHT + _ESTIMATE_WEIGHT_PER_RANK * rank
                reward = min(self._rewards[trait], tries) * best
                chance = (weight * chance + reward) / (weight + tries)
        if action.prior >= LEADING_PRIOR:
            chance = max(chance, _LEAST_SHARE_OF_PRIOR * action.prior)
        return chance * _MISS_FACTOR ** self._misses[action.traits[0]]


def _is_just_revealed(action: Action, page: str, revealed_by: dict[str, Action | None]) -> bool:
    is_shown = action.parent is not None and revealed_by.get(action.locator) is action.parent
    return is_shown and page_of(action.url) == page


def _estimate_seconds(action: Action, page: str, revealed_by: dict[str, Action | None], busy_pages: set[str]) -> float:
    """How long a tab that is on `page` would take for the action."""
    if action.kind == "visit":
        return _TRAVEL_SECONDS
    target, steps = page_of(action.url), action.steps
    step_seconds = _STEP_SECONDS * len(steps)
    if target != page:
        if action.misses:
            return _RELOAD_SECONDS + step_seconds
        if target in busy_pages:  # better left to the tab that is there
            return 2 * _TRAVEL_SECONDS + step_seconds
        return _TRAVEL_SECONDS + step_seconds
    if _is_just_revealed(action, page, revealed_by):
        return _STEP_SECONDS / 2  # its dialog is open now, and would have to be opened again later
    is_on_screen = action.locator in revealed_by or (steps[0].locator in revealed_by and not action.misses)
    return step_seconds if is_on_screen else step_seconds + _RELOAD_SECONDS
