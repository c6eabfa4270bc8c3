"""The interface that every protocol implements. Other packages know protocols only through it."""

import json
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Literal, NamedTuple, TypeVar

from msgspec import Struct

from har_to_tools.catalog.model import Binding, Catalog, Operation, Schema
from har_to_tools.errors import InputError
from har_to_tools.har.bodies import JSON, Opaque, parse_json
from har_to_tools.har.exact_json import write_json
from har_to_tools.har.reader import Exchange
from har_to_tools.har.request import Request
from har_to_tools.words.dictionary import is_interface_word
from har_to_tools.words.splitting import split_words

if TYPE_CHECKING:
    from har_to_tools.http.client import HttpClient, HttpResponse

MAX_MESSAGE_LENGTH = 300
MAX_BATCH_CALLS = 1000  # a larger batch counts as unreadable
_MAX_LISTED_ERRORS = 3
_KEY = re.compile(r"[\w.-]{1,40}", re.A)
_MAX_ABBREVIATION_LENGTH = 3
_NO_CHOICE_OF_FIELDS = "Only a GraphQL call can choose its fields. Use `select` to keep a part of any result."
_MESSAGE_KEYS = ("message", "msg", "detail", "reason", "error_description", "error", "errors", "title", "code")


class CallFacts(NamedTuple):
    """What a protocol knows about a call. `safety` uses it to classify the call as a read or a write."""

    names: tuple[str, ...] = ()  # each may select the handler; empty if the path selects it
    other_names: tuple[str, ...] = ()  # these can be evidence of a write, but never of a read
    has_codes: bool = False  # some of the names are codes such as `HR1010`, so a single name that reads is enough
    has_crud_names: bool = False  # by convention `read` fetches records, and does not mark them as read
    stated_effect: Literal["", "query", "change", "unreadable"] = ""  # what the protocol itself says that the call does
    reason: str = ""  # why it says so
    messages: str = ""  # socket messages that the request carries
    subject: str = ""  # a path segment that names a model or a service, so that its words are not verbs


def find_error_message(error: Any) -> str:
    """Return the message in an error response, looking under the usual keys. Empty if there is none."""
    if isinstance(error, str):
        return error[:MAX_MESSAGE_LENGTH]
    if isinstance(error, list):
        return "; ".join(filter(None, map(find_error_message, error[:_MAX_LISTED_ERRORS])))
    if isinstance(error, dict):
        if error.keys() == {"lang", "value"}:  # OData 2
            return find_error_message(error["value"])
        similar_keys = [key for key in error if key.lower().endswith(("message", "msg"))]
        for key in (*_MESSAGE_KEYS, *similar_keys):
            if message := find_error_message(error.get(key)):
                return message
    return ""


def as_object(value: Any) -> dict[str, Any]:
    """Return a field that holds an object, or an object as JSON text. Any other value gives an empty object."""
    if isinstance(value, str):
        value = parse_json(value)
    return value if isinstance(value, dict) else {}


@lru_cache(maxsize=4096)
def is_plain_key(key: str) -> bool:
    """Whether a key has only words of software, or abbreviations. Only such a key may go into a path or a binding.

    The same goes for a value that may be either a handler's name or a record's.
    """
    words = split_words(key) if _KEY.fullmatch(key) else ()
    return bool(words) and all(len(word) <= _MAX_ABBREVIATION_LENGTH or _is_software_word(word) for word in words)


def _is_software_word(word: str) -> bool:
    return is_interface_word(word) or word.endswith(("action", "callback")) or word in ("ctrl", "jsonp")


def recorded_json(value: Any) -> str:
    """Return a decoded value as JSON text again. Empty if there is no value."""
    try:
        return "" if value is None or isinstance(value, Opaque) else json.dumps(value, default=lambda _: None)
    except RecursionError:
        return "nested too deeply"


def with_json(response: "HttpResponse", value: Any) -> "HttpResponse":
    """Return the response with a JSON value in the place of its body."""
    try:
        body = write_json(value)
    except (UnicodeEncodeError, RecursionError):
        body = recorded_json(value)
    headers = response.headers.copy()
    headers["content-type"] = JSON
    return replace(response, headers=headers, body=body.encode(), charset="utf-8")


class FieldTest(NamedTuple):
    """A test of one field of a JSON object."""

    key: str
    kind: Literal["is_false", "is_truthy", "is_not_null", "is_negative", "ends_with", "is_other_text"]
    texts: tuple[str, ...] = ()  # the endings for `ends_with`; the lower-case exceptions for `is_other_text`

    def matches(self, fields: dict[str, Any]) -> bool:
        value = fields.get(self.key)
        match self.kind:
            case "is_false":
                return value is False
            case "is_truthy":
                return bool(value)
            case "is_not_null":
                return value is not None
            case "is_negative":
                return str(value).startswith("-")
            case "ends_with":
                return str(value).endswith(self.texts)
            case "is_other_text":
                return isinstance(value, str) and value.lower() not in self.texts


class FailureRule(NamedTuple):
    """A way in which a JSON body reports a failure. It is plain data, so the generated clients can apply it too."""

    tests: tuple[FieldTest, ...]  # one match is enough
    default_message: str
    message_key: str = ""  # the field that holds the message; empty to look under the usual keys
    within: str = ""  # test each member of this field, and not the body itself
    beside: tuple[str, ...] = ()  # the rule applies only if one of these fields holds an object or a list
    skips_records: bool = False  # an object with an `id` is a record, which may describe something that failed
    inside: str = ""  # the field whose object takes the place of the body

    def find_message(self, body: dict[str, Any]) -> str:
        """Return the error that the body reports in this way. Empty if it reports none."""
        body = as_object(body.get(self.inside)) if self.inside else body
        candidates = as_object(body.get(self.within)).values() if self.within else [body]
        for fields in candidates:
            if isinstance(fields, dict) and self._matches(fields):
                return (
                    find_error_message(fields[self.message_key] if self.message_key else fields) or self.default_message
                )
        return ""

    def _matches(self, fields: dict[str, Any]) -> bool:
        if self.skips_records and "id" in fields:
            return False
        if self.beside and not any(isinstance(fields.get(key), dict | list) for key in self.beside):
            return False
        return any(test.matches(fields) for test in self.tests)


GENERAL_FAILURE = FailureRule(
    (
        FieldTest("success", "is_false"),
        FieldTest("ok", "is_false"),
        FieldTest("ErrorCode", "is_negative"),  # Nexacro, whose calls may be plain GETs
    ),
    "the response says that the call did not succeed",
    skips_records=True,
)


class CallLayout(NamedTuple):
    """How a call's arguments go into a request. It is plain data, so the generated clients can apply it too."""

    constants: dict[str, Any]  # these win over arguments of the same name
    location: Literal["body", "query"]  # where the constants go
    arguments_key: str  # the field beside the constants that holds the arguments; if empty, they go in the body
    defaults: dict[str, Any]  # fields that are sent unless the arguments replace them
    headers: Mapping[str, str] = {}  # by lower-case name; these win too
    fixed_arguments: Mapping[str, Any] = {}  # constants among the arguments
    wrapper: str = ""  # the arguments become the only field of an object, which then takes their place
    is_complete: bool = True  # false if `encode` does more than this, so that the generated clients leave the call out


class Call(Struct):
    """One operation that a request invokes. A batch holds several. A protocol adds its own data in a subclass."""

    name: str  # empty if the method and path alone select the operation
    arguments: Any
    envelope: dict[str, Any] = {}  # the constant fields that select the operation
    arguments_key: str = ""  # the field that holds the arguments; empty if they are beside the envelope's fields
    location: Literal["body", "query"] = "body"  # where the envelope goes
    declared: Schema | None = None  # the types of the arguments, if the request declares them
    inlined: tuple[str, ...] = ()  # arguments that the app wrote into the document as literals
    wire: dict[str, Any] = {}  # becomes `Binding.wire`
    method: str = ""  # the HTTP method that the request stands for, if not its own; the path then names the call
    is_opaque: bool = False  # the name is an id, which says nothing about what the call does
    path_names: int = 0  # how many segments at the end of the path spell the name
    request: Request | None = None  # in a batch of whole requests, the one that makes this call
    record: dict[str, Any] | None = None  # if the call is held, the record that its mock response should hold

    @property
    def root_fields(self) -> tuple[str, ...]:
        """The top-level fields that the call selects, if the protocol has a query language."""
        return ()

    @property
    def handlers(self) -> tuple[str, ...]:
        """The names of what the server runs for this call."""
        return (self.name,) if self.name else ()

    @property
    def rule_names(self) -> tuple[str, ...]:
        """The names by which a rule may mean what this call runs: its `handlers`, and any that are nested in them."""
        return self.handlers


CallT = TypeVar("CallT", bound=Call)


class EncodingContext(NamedTuple):
    """What a protocol may need, apart from the arguments, to encode a call."""

    schema: Schema
    definitions: dict[str, Schema]
    login: tuple[str, str] | None = None  # the user and password, for a protocol that carries them itself


@dataclass(frozen=True)
class Upload:
    """A file among a call's arguments."""

    content: bytes
    media: str
    name: str


class Message(Struct):
    """An encoded call or response. `body` is a plain value, or bytes that the protocol has encoded itself."""

    body: Any
    query: dict[str, Any] = {}
    media: str = ""  # only if it differs from the media type in the catalog
    headers: dict[str, str] = {}


class Transcript(NamedTuple):
    """A call that is not one HTTP request."""

    how: str  # the sentences that say how to send the messages
    messages: list[str]


class FieldRules(NamedTuple):
    """What the site's rules, `safety` and `privacy` say about the fields that a caller chooses."""

    is_denied: Callable[[str], bool]  # by the name of a field or a call
    find_write: Callable[[str, dict[str, Any]], str]  # why a field with these arguments may write; empty if it reads
    labels_of: Callable[[str], Collection[str]]  # the fields beside this one that show whether it holds a secret


class Protocol(Generic[CallT]):
    """Recognises, encodes and sends the calls of one protocol.

    The defaults suit a protocol that is sent over HTTP and whose operations come only from a spec.
    """

    name: str  # stored in the catalog

    is_named_by_path = False  # the method and the path alone select the operation
    is_transport = False  # its requests only carry another protocol's messages, so they are not operations
    has_complete_specs = False  # a spec lists every operation, so a recorded one that it lacks is a mismatch
    has_origin = True  # its operations are on a server that a client connects to
    can_sign_in = False  # discovery may take one of its operations for the sign-in
    has_fixed_envelope = False  # apart from the arguments, a body has only fields that `facts` accounts for
    carries_login = False  # each message holds the user name and password
    has_untyped_responses = False  # numbers may arrive as strings, and get their types from the schema
    in_generated_clients = False  # the generated Python and TypeScript clients can call it
    rule_method = ""  # the method that allow and deny rules use for it, if not the HTTP method
    arguments_media = ""  # the media type of the arguments, if not that of the request
    document_key = ""  # the envelope field that holds a document in the protocol's query language
    hint = ""  # a sentence for the description of each of its operations
    write_hint = ""  # a sentence for the description of each operation that may write
    id_fields: ClassVar[Mapping[str, int]] = {}  # request ids: fields whose value the client chooses
    selector_arguments: tuple[str, ...] = ()  # arguments that may name the real operation behind a general call
    failure_rules: tuple[FailureRule, ...] = (GENERAL_FAILURE,)  # the first that matches gives the error
    signed_out_pattern = ""  # a regular expression for the error codes that mean "not signed in"

    # Reading recorded requests

    def unpack(self, exchanges: Iterable[Exchange]) -> Iterable[Exchange]:
        """Replace each exchange of a recording that carries others, as a batch does, with those that it carries."""
        return exchanges

    def calls(self, request: Request) -> list[CallT]:
        """Return the calls in the request; none if it does not use this protocol."""
        return []

    def facts(self, request: Request, call: CallT) -> CallFacts:
        """Return what the protocol knows about whether the call reads or writes."""
        return CallFacts()

    def binding(self, call: CallT) -> Binding:
        """Return what the catalog stores to make the same call again."""
        return Binding(
            self.name, call.name, call.envelope, call.location, call.arguments_key, list(call.inlined), call.wire
        )

    def reserved_parameters(self, call: CallT) -> Collection[str]:
        """Return the query parameters that belong to the protocol, and so are not arguments."""
        return call.envelope if call.location == "query" else ()

    def split_response(self, calls: list[CallT], response: Any) -> list[Any]:
        """Return each call's part of a batch's response; None for a call that has no part."""
        if len(calls) == 1:
            return [response]
        if isinstance(response, list) and len(response) == len(calls):
            return response
        return [None] * len(calls)

    def result_of(self, handler: str, response: Any) -> Any:
        """Return what one of a call's `handlers` returned, without the protocol's own envelope."""
        return response

    def echo_ids(self, request: Request, response: Any) -> None:
        """Put the request's ids into the response to an earlier request that made the same calls."""

    def mock(self, request: Request, calls: list[CallT], sample: Any) -> Any:
        """Build a successful response for a held request: a plain value, or a `Message`.

        `sample` is a similar response that the app really sent, or None.
        """
        return {}

    # Making calls

    def why_not_callable(self) -> str:
        """Say why its operations cannot be called, as the end of a sentence. Empty if they can."""
        return ""

    def sends_login(self, binding: Binding) -> bool:
        """Whether this call sends the user name and password itself."""
        return self.carries_login

    def encode(self, binding: Binding, arguments: Any, context: EncodingContext) -> Message:
        """Put the arguments into the envelope, whose fields always win. `Opaque.MISSING` means no arguments."""
        layout = self.layout(binding)
        headers = dict(layout.headers)
        if layout.fixed_arguments:
            arguments = as_object(arguments) | dict(layout.fixed_arguments)
        if layout.wrapper and arguments is not Opaque.MISSING:
            arguments = {layout.wrapper: arguments}
        fields = layout.constants | layout.defaults
        if layout.arguments_key and arguments is not Opaque.MISSING:
            fields[layout.arguments_key] = arguments
            arguments = Opaque.MISSING
        if layout.location == "query" or not fields:
            return Message(arguments, fields, headers=headers)
        return Message((arguments if isinstance(arguments, dict) else {}) | fields, headers=headers)

    def transcript(self, request: Request) -> Transcript | None:
        """Say what `send` does with a request, for a reader. None if it is sent as it is, over HTTP."""
        return None

    def declared_arguments(self, binding: Binding) -> Schema | None:
        """Return the arguments and types that the call's own document declares. None if it has no document."""
        return None

    def with_fields(self, operation: Operation, catalog: Catalog, fields: str, rules: FieldRules) -> Operation:
        """Return the operation with a document that asks for these fields. Raises `InputError`."""
        raise InputError(_NO_CHOICE_OF_FIELDS)

    def list_fields(self, operation: Operation, catalog: Catalog, path: str) -> dict[str, Any]:
        """Describe what `with_fields` accepts at a dotted path, or in a named type. Raises `InputError`."""
        raise InputError(_NO_CHOICE_OF_FIELDS)

    def layout(self, binding: Binding) -> CallLayout:
        """Describe what `encode` does as data. A protocol that overrides `encode` must keep the two in agreement."""
        is_wrapped = binding.envelope_in == "body" and binding.envelope
        return CallLayout(binding.envelope, binding.envelope_in, binding.arguments_key if is_wrapped else "", {})

    async def send(self, http: "HttpClient", request: Request, catalog: Catalog) -> "HttpResponse":
        return await http.send(request)

    def failure(self, response: Any) -> str:
        """Return the error that a response reports in its body, whatever its status. Empty if there is none."""
        if isinstance(response, dict):
            for rule in self.failure_rules:
                if message := rule.find_message(response):
                    return message
        return ""

    def is_unauthenticated(self, body: str) -> bool:
        """Whether the body of a failed response has the protocol's error code for a missing session."""
        return bool(self.signed_out_pattern) and re.search(self.signed_out_pattern, body) is not None

    # Editing stored documents, for a protocol with a `document_key`

    def chosen_names(self, document: str) -> set[str]:
        """Return the names in the document that the client chose, such as aliases. They may hold private data."""
        return set()

    def rename(self, document: str, names: dict[str, str]) -> str:
        """Replace some of the `chosen_names` in the document."""
        return document

    def remove_fields(self, document: str, is_hidden: Callable[[str, str], bool]) -> str:
        """Remove the fields for which `is_hidden(field name, parent name)` is true."""
        return document

    def trim_schema(self, schema: str, documents: Iterable[str], is_hidden: Callable[[str, str], bool]) -> str:
        """Return one of `Catalog.query_schemas` without the hidden fields, and the types that no document leads to."""
        return schema
