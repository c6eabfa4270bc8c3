"""What a request shows of itself, who caused it, and how much evidence each cause needs."""

from collections.abc import Iterable
from enum import IntEnum
from typing import Literal, NamedTuple

Effect = Literal["read", "write", "unknown"]


class Grade(IntEnum):
    """From the strongest evidence of a read to the strongest of a write."""

    CERTAIN = 0  # its protocol says so: a GraphQL query, a ping, a static file
    READS = 1  # its name and arguments say so, or it is the plain address of a collection or a record
    SILENT = 2  # it is named by a noun, and nothing says that it acts
    UNCLEAR = 3  # its name may be a verb, or is in words that we cannot read
    SUSPECT = 4  # a weak sign that it acts
    UNKNOWN = 5  # a POST or a message with no evidence that it reads
    WRITES = 6


class Cause(IntEnum):
    """Who caused a request, from the most trusted to the least."""

    PAGE = 0  # a page that we may open sent it by itself, as it would for any visitor
    NAVIGATION = 1  # a menu, a tab, a pager, a search, or a record's own link
    CONTROL = 2  # any other control
    COMMAND = 3  # a control whose label may be a command, as "Book payment" may
    GUESS = 4  # our own idea: a route from a script or a response, a probe, a recheck
    OPENER = 5  # "Add", "New" or "Edit", which usually shows a form and sometimes acts at once
    ACTION = 6  # a control whose label or markup says that it acts

    @property
    def is_unvouched(self) -> bool:
        """A control of which nothing shows whether it looks or acts."""
        return self in (Cause.CONTROL, Cause.COMMAND)


_WORST_ALLOWED = {
    Cause.PAGE: Grade.SUSPECT,
    Cause.NAVIGATION: Grade.UNCLEAR,
    Cause.CONTROL: Grade.READS,
    Cause.COMMAND: Grade.READS,
    Cause.GUESS: Grade.READS,
    Cause.OPENER: Grade.READS,
    Cause.ACTION: Grade.CERTAIN,
}


class Verdict(NamedTuple):
    grade: Grade
    reason: str
    may_filter: bool = False  # it reads if its address is known to give a list
    may_add: bool = False  # only its address says that it reads, and "Add" might send the same: `/favorites/5`

    @property
    def effect(self) -> Effect:
        """For a request whose cause and response are not known."""
        return "write" if self.grade is Grade.WRITES else "read" if self.grade <= Grade.SILENT else "unknown"

    def permits(self, cause: Cause) -> bool:
        return self.grade <= _WORST_ALLOWED[cause] and not (self.may_add and cause in (Cause.COMMAND, Cause.OPENER))


def worst(verdicts: Iterable[Verdict]) -> Verdict:
    return max(verdicts, key=lambda verdict: (verdict.grade, not verdict.may_filter, verdict.may_add))
