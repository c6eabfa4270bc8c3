"""What every protocol says about a request."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from har_to_tools.catalog.model import Binding
from har_to_tools.har.bodies import Opaque
from har_to_tools.har.request import Request

Schema = dict[str, Any]


class Facts(NamedTuple):
    """What a protocol can tell of a call, for `safety` to judge it by."""

    names: tuple[str, ...] = ()  # each may choose the handler; none where the path does
    other_names: tuple[str, ...] = ()  # they may show a write, but never a read
    has_codes: bool = False  # some of the names are codes such as `HR1010`, so one that reads is enough
    states: Literal["", "query", "change", "unreadable"] = ""
    reason: str = ""  # for `states`
    messages: str = ""  # socket messages that the request carries


def message_in(error: Any) -> str:
    """The sentence in an error reply, under one of its usual keys."""
    if isinstance(error, list):
        return "; ".join(filter(None, map(message_in, error[:3])))
    if isinstance(error, dict):
        keys: tuple[str, ...] = (
            "message",
            "msg",
            "detail",
            "reason",
            "error_description",
            "error",
            "errors",
            "title",
            "code",
        )
        keys += tuple(key for key in error if key.lower().endswith(("message", "msg")))
        return next(filter(None, (message_in(error.get(key)) for key in keys)), "")
    return error[:300] if isinstance(error, str) else ""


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
    wire: dict[str, Any] = field(default_factory=dict)


class Context(NamedTuple):
    """What encoding may need beside the arguments."""

    schema: Schema
    definitions: dict[str, Schema]
    login: tuple[str, str] | None = None  # the user and password, for a protocol that carries them itself


@dataclass(frozen=True)
class Upload:
    """A file among a call's arguments."""

    content: bytes
    media: str
    name: str


@dataclass(frozen=True)
class Message:
    """A call as it travels. `body` is a plain value, or bytes that the protocol has encoded itself."""

    body: Any
    query: dict[str, Any] = field(default_factory=dict)
    media: str = ""  # where it is not the one in the catalog
    headers: dict[str, str] = field(default_factory=dict)


class Protocol(ABC):
    name: str

    @abstractmethod
    def calls(self, request: Request) -> list[Call]:
        """The calls in the request, or none if it is not of this protocol."""

    def facts(self, request: Request, call: Call) -> Facts:
        return Facts()

    @abstractmethod
    def mock(self, request: Request, calls: list[Call], real: Any) -> Any:
        """A reply that says success: a plain value, or a `Message`. `real` is a like reply of the app, or None."""

    def encode(self, binding: Binding, arguments: Any, context: Context) -> Message:
        """`arguments` is `Opaque.MISSING` where there are none. The envelope always wins over them."""
        if binding.envelope_in == "query" or not binding.envelope:
            return Message(arguments, binding.envelope)
        if arguments is Opaque.MISSING:
            return Message(binding.envelope)
        if binding.arguments_key:
            return Message(binding.envelope | {binding.arguments_key: arguments})
        return Message((arguments if isinstance(arguments, dict) else {}) | binding.envelope)

    def failure(self, reply: Any) -> str:
        """Why a reply with a successful status is a failure all the same; empty if it is none."""
        if not isinstance(reply, dict) or "id" in reply:  # a record may well say that something failed
            return ""
        is_failed = reply.get("success") is False or reply.get("ok") is False
        is_failed = is_failed or str(reply.get("ErrorCode")).startswith("-")  # Nexacro, whose calls may be plain GETs
        return (message_in(reply) or "the reply says that it did not succeed") if is_failed else ""

    def replies(self, calls: list[Call], reply: Any) -> list[Any]:
        """Each call's part of the reply; None where it has none."""
        if len(calls) == 1:
            return [reply]
        return reply if isinstance(reply, list) and len(reply) == len(calls) else [None] * len(calls)
