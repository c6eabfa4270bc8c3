"""Grades, causes, and the grade that a request needs in order to pass with each cause."""

from collections.abc import Iterable
from enum import IntEnum
from typing import Literal, NamedTuple

Effect = Literal["read", "write", "unknown"]


class Grade(IntEnum):
    """What the request itself shows, from the strongest evidence of a read to the strongest evidence of a write."""

    CERTAIN = 0  # its protocol guarantees a read: a GraphQL query, a ping, a static file
    READS = 1  # its name and arguments show a read, or it is the plain URL of a collection or a record
    SILENT = 2  # its name is a noun, and there is no evidence of a write
    UNCLEAR = 3  # its name may be a verb, or has words that we do not know
    SUSPECT = 4  # there is weak evidence of a write
    UNKNOWN = 5  # a POST or a message with no evidence of a read
    WRITES = 6


class Cause(IntEnum):
    """What caused a request, from the most trusted to the least. Recordings and audits store these names."""

    PAGE = 0  # a page that we may open sent it by itself, as it would for any visitor
    NAVIGATION = 1  # a menu, a tab, a pager, a search, or the link to a record
    CONTROL = 2  # any other control
    COMMAND = 3  # a control whose label may be a command, such as "Book payment"
    GUESS = 4  # the crawler itself: a route found in a script or a response, a probe, a recheck
    OPENER = 5  # "Add", "New" or "Edit", which usually shows a form but sometimes writes at once
    ACTION = 6  # a control whose label or markup says that it writes

    @property
    def is_ambiguous(self) -> bool:
        """Whether it is a control with no evidence either way: it may read, or it may write."""
        return self in (Cause.CONTROL, Cause.COMMAND)


_WORST_ALLOWED_GRADE = {
    Cause.PAGE: Grade.SUSPECT,
    Cause.NAVIGATION: Grade.UNCLEAR,
    Cause.CONTROL: Grade.READS,
    Cause.COMMAND: Grade.READS,
    Cause.GUESS: Grade.READS,
    Cause.OPENER: Grade.READS,
    Cause.ACTION: Grade.CERTAIN,
}


class Verdict(NamedTuple):
    """A grade, with the reason that the audit shows for it."""

    grade: Grade
    reason: str
    may_filter: bool = False  # it is a read if its URL is known to return a list
    may_add: bool = False  # only its URL shows a read, and an "Add" button might send the same URL: `/favorites/5`

    @property
    def effect(self) -> Effect:
        """The effect of a request whose cause and response are not known."""
        if self.grade is Grade.WRITES:
            return "write"
        return "read" if self.grade <= Grade.SILENT else "unknown"

    def permits(self, cause: Cause) -> bool:
        """Whether the request may pass when it has this cause."""
        if self.may_add and cause in (Cause.COMMAND, Cause.OPENER):
            return False
        return self.grade <= _WORST_ALLOWED_GRADE[cause]


def most_restrictive(verdicts: Iterable[Verdict]) -> Verdict:
    """The most restrictive of the verdicts; the first, if several are equally restrictive."""
    first, *others = verdicts
    return max(first, *others, key=_restrictiveness) if others else first


def _restrictiveness(verdict: Verdict) -> tuple[Grade, bool, bool]:
    return verdict.grade, not verdict.may_filter, verdict.may_add


def least_restrictive(*verdicts: Verdict) -> Verdict:
    """The verdict with the best grade, among several readings of one request. A tie never gains `may_filter`."""
    return min(verdicts, key=lambda verdict: (verdict.grade, verdict.may_filter))
