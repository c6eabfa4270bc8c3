"""What every protocol says about a request."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from har_to_tools.har.request import Request

Effect = Literal["read", "write", "unknown"]
Schema = dict[str, Any]


class Verdict(NamedTuple):
    effect: Effect
    reason: str


def strictest(verdicts: Iterable[Verdict]) -> Verdict:
    return max(verdicts, key=lambda verdict: ("read", "unknown", "write").index(verdict.effect))


@dataclass(slots=True)
class Call:
    """One operation that a request invokes. A batch holds several."""

    name: str  # empty where the method and path say it all
    arguments: Any
    envelope: dict[str, Any] = field(default_factory=dict)  # the constant fields that select the operation
    arguments_key: str = ""  # the field that holds the arguments; empty if they stand beside the envelope
    location: Literal["body", "query"] = "body"  # where the envelope goes
    declared: Schema | None = None  # the types of the arguments, where the request states them
    inlined: tuple[str, ...] = ()  # arguments that the app wrote into the document as literals
    correlation: Any = None  # what ties the call to its reply


class Protocol(ABC):
    name: str

    @abstractmethod
    def calls(self, request: Request) -> list[Call]:
        """The calls in the request, or none if it is not of this protocol."""

    @abstractmethod
    def judge(self, request: Request, call: Call) -> Verdict:
        """Whether the call reads or writes."""

    @abstractmethod
    def mock(self, request: Request, calls: list[Call], real: Any) -> Any:
        """A reply that says success. `real` is a like reply of the app, or None."""

    def replies(self, calls: list[Call], reply: Any) -> list[Any]:
        """Each call's part of the reply; None where it has none."""
        if len(calls) == 1:
            return [reply]
        return reply if isinstance(reply, list) and len(reply) == len(calls) else [None] * len(calls)
