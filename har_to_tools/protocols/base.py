"""The interface that every protocol implements. Other packages know protocols only through it."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Literal, NamedTuple, TypeVar

from har_to_tools.catalog.model import Binding, Catalog, Schema
from har_to_tools.har.bodies import Opaque
from har_to_tools.har.request import Request

if TYPE_CHECKING:
    from har_to_tools.http.client import Http, HttpResponse


class Facts(NamedTuple):
    """What a protocol can tell of a call, for `safety` to judge it by."""

    names: tuple[str, ...] = ()  # each may choose the handler; none where the path does
    other_names: tuple[str, ...] = ()  # they may show a write, but never a read
    has_codes: bool = False  # some of the names are codes such as `HR1010`, so one that reads is enough
    states: Literal["", "query", "change", "unreadable"] = ""
    reason: str = ""  # for `states`
    messages: str = ""  # socket messages that the request carries


def message_in(error: Any) -> str:
    """The sentence in an error response, under one of its usual keys."""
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
    """One operation that a request invokes. A batch holds several. A protocol adds its own data in a subclass."""

    name: str  # empty where the method and path say it all
    arguments: Any
    envelope: dict[str, Any] = field(default_factory=dict)  # the constant fields that select the operation
    arguments_key: str = ""  # the field that holds the arguments; empty if they stand beside the envelope
    location: Literal["body", "query"] = "body"  # where the envelope goes
    declared: Schema | None = None  # the types of the arguments, where the request states them
    inlined: tuple[str, ...] = ()  # arguments that the app wrote into the document as literals
    wire: dict[str, Any] = field(default_factory=dict)  # becomes `Binding.wire`

    @property
    def root_fields(self) -> tuple[str, ...]:
        """The top-level fields that the call selects, if the protocol has a query language."""
        return ()

    @property
    def handlers(self) -> tuple[str, ...]:
        """The names of what the server runs for this call."""
        return (self.name,) if self.name else ()


CallT = TypeVar("CallT", bound=Call)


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


class Protocol(Generic[CallT]):
    """The defaults fit a call that is sent over HTTP and that only a spec can reveal."""

    name: str  # stored in the catalog

    is_named_by_path = False  # the method and the path alone select the operation
    is_transport = False  # its requests only carry another protocol's messages, so they are not operations
    has_complete_specs = False  # a spec lists every operation, so a recorded one that it lacks is a mismatch
    has_origin = True  # its operations are on a server that a client connects to
    can_sign_in = False  # discovery may take one of its operations for the sign-in
    carries_login = False  # each message holds the user name and password
    has_untyped_responses = False  # numbers may arrive as strings, and get their types from the schema
    in_generated_clients = False
    rule_method = ""  # the method that allow and deny rules use for it, if not the HTTP method
    arguments_media = ""  # the media type of the arguments, if not that of the request
    document_key = ""  # the envelope field that holds a document in the protocol's query language
    write_hint = ""  # a sentence for the description of each operation that may write
    id_fields: ClassVar[Mapping[str, int]] = {}  # request ids: fields whose value the client chooses

    # Reading recorded requests

    def calls(self, request: Request) -> list[CallT]:
        """The calls in the request, or none if it is not of this protocol."""
        return []

    def facts(self, request: Request, call: CallT) -> Facts:
        return Facts()

    def binding(self, call: CallT) -> Binding:
        """What the catalog stores to make the same call again."""
        return Binding(
            self.name, call.name, call.envelope, call.location, call.arguments_key, list(call.inlined), call.wire
        )

    def reserved_parameters(self, call: CallT) -> Collection[str]:
        """The query parameters that belong to the protocol, and so are not arguments."""
        return call.envelope if call.location == "query" else ()

    def split_response(self, calls: list[CallT], response: Any) -> list[Any]:
        """Each call's part of a batch's response; None where it has none."""
        if len(calls) == 1:
            return [response]
        if isinstance(response, list) and len(response) == len(calls):
            return response
        return [None] * len(calls)

    def mock(self, request: Request, calls: list[CallT], real: Any) -> Any:
        """A successful response for a held request: a plain value, or a `Message`.

        `real` is a similar response that the app really gave, or None.
        """
        return {}

    # Making calls

    def refusal(self) -> str:
        """Why its operations cannot be called, as the end of a sentence. Empty if they can."""
        return ""

    def encode(self, binding: Binding, arguments: Any, context: Context) -> Message:
        """Put the arguments into the envelope, whose fields always win. `Opaque.MISSING` means no arguments."""
        if binding.envelope_in == "query" or not binding.envelope:
            return Message(arguments, binding.envelope)
        if arguments is Opaque.MISSING:
            return Message(binding.envelope)
        if binding.arguments_key:
            return Message(binding.envelope | {binding.arguments_key: arguments})
        return Message((arguments if isinstance(arguments, dict) else {}) | binding.envelope)

    async def send(self, http: "Http", request: Request, catalog: Catalog) -> "HttpResponse":
        return await http.send(request)

    def failure(self, response: Any) -> str:
        """The error that a response reports in its body, whatever its status. Empty if there is none."""
        if not isinstance(response, dict) or "id" in response:  # a record may well say that something failed
            return ""
        is_failed = response.get("success") is False or response.get("ok") is False
        has_error_code = str(response.get("ErrorCode")).startswith("-")  # Nexacro, whose calls may be plain GETs
        if is_failed or has_error_code:
            return message_in(response) or "the response says that the call did not succeed"
        return ""

    def is_unauthenticated(self, body: str) -> bool:
        """Whether the body of a failed response has the protocol's error code for a missing session."""
        return False

    # Editing stored documents, for a protocol with a `document_key`

    def chosen_names(self, document: str) -> set[str]:
        """The names in the document that the client chose, such as aliases. They may hold private data."""
        return set()

    def rename(self, document: str, names: dict[str, str]) -> str:
        return document

    def remove_fields(self, document: str, is_hidden: Callable[[str, str], bool]) -> str:
        return document
