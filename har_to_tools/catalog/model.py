"""The catalog: typed operations with JSON Schemas. Stored as `catalog.json`."""

import re
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import suppress
from itertools import compress
from pathlib import Path
from typing import Any, Literal, Self, TypedDict

import msgspec
from msgspec.structs import astuple, replace

from har_to_tools.errors import InputError, did_you_mean

FORMAT_VERSION = 1
PRIVATE_FORMAT_VERSION = 1
FILE_NAME = "catalog.json"
STORE_NAME = "history.db"
PRIVATE_NAME = "private-constants.json"
REF_PREFIX = "#/$defs/"
PATH_PARAMETER = re.compile(r"\{([^{}]+)\}")  # a parameter in a path
_REFERENCE = re.compile(r'\$ref"(?<="\$ref"): ?"#/\$defs/([\w.-]+)"')  # a rare first character is found quickly

# JSON Schema 2020-12. A reference is `#/$defs/NAME`, into `Catalog.schemas`.
Schema = dict[str, Any]
# `gone`: the site has no such route. `failing`: any other error response. `undeclared`: its spec no longer lists it.
Problem = Literal["gone", "failing", "undeclared"]


class _Part(msgspec.Struct, omit_defaults=True):
    """The base of the catalog's structs. Their field names are the stored format, and must not change."""


class Link(_Part):
    """A field in another operation's response that supplies an argument."""

    location: Literal["path", "query", "body"]
    argument: str
    operation: str
    pointer: str  # JSON Pointer into the response; 0 stands for any item of an array
    is_from_kin: bool = False  # it is borrowed from another operation, and derived again in each run


class StepId(_Part):
    """An id that a step takes from the response to an earlier step."""

    location: Literal["path", "query", "body"]
    argument: str  # in the body, a JSON Pointer; in the path, the segment's index from the end, which no rename changes
    step: int  # 0 is the operation that starts the sequence
    pointer: str

    @property
    def field_names(self) -> list[str]:
        """The keys that lead to the id, in the request and in the response."""
        return f"{self.argument}{self.pointer}".split("/")


class Step(_Part):
    """A write that the app sent after another, for one use of a form or control."""

    operation: str
    ids: list[StepId] = []


def renamed_steps(steps: list[Step], names: Mapping[str, str]) -> list[Step]:
    """Give the steps' operations their new names. If one has none, no step is kept: the rest would mislead."""
    if all(step.operation in names for step in steps):
        return [replace(step, operation=names[step.operation]) for step in steps]
    return []


class Encoding(_Part):
    """How the value of a parameter or a form field is written, in OpenAPI's terms."""

    style: str = ""  # empty for the default of its location
    explode: bool | None = None  # None for the default of the style
    allow_reserved: bool = False
    media: str = ""  # the value is a document of this type, such as JSON in a query parameter


class Constant(_Part, dict=True, eq=False):
    """A value that the app always sends. A call sends it too, unless the caller gives that argument.

    A private value is kept outside the fields, so that nothing that encodes or prints a catalog can show it.
    `replace` would lose it.
    """

    location: Literal["path", "query", "header", "body"]
    name: str  # in the body, a top-level field of the arguments; a caller's object is merged into an object value
    value: Any = None
    private_key: str = ""  # if the value may not be published, its key in the private file beside the catalog

    @property
    def key(self) -> tuple[str, str]:
        return self.location, self.name

    @property
    def sent_value(self) -> Any:
        """The value, even if it is private. None if the private file lacked it. No export may use this."""
        return vars(self).get("private_value") if self.private_key else self.value

    def as_private(self, value: Any) -> "Constant":
        """Return a copy that sends this value and does not publish it."""
        private = Constant(self.location, self.name, private_key=self.private_key or f"{self.location}.{self.name}")
        vars(private)["private_value"] = value
        return private

    def renamed(self, name: str) -> "Constant":
        renamed = Constant(self.location, name, self.value)
        return renamed.as_private(self.sent_value) if self.private_key else renamed

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Constant) and (astuple(self), self.sent_value) == (astuple(other), other.sent_value)

    def __deepcopy__(self, memo: object) -> Self:
        return self  # it never changes, and a copy would lose the private value


class Parameter(_Part):
    """A path, query, header or cookie parameter."""

    name: str
    location: Literal["path", "query", "header", "cookie"]
    schema: Schema
    required: bool = False
    comma_separated: bool = False
    encoding: Encoding | None = None

    @property
    def is_document(self) -> bool:
        """Whether its value is a document, such as JSON, which its schema describes."""
        return self.encoding is not None and bool(self.encoding.media)

    @property
    def is_constant(self) -> bool:
        """Whether it is a header that always has the same value. Such a header is sent automatically."""
        return self.location == "header" and len(self.schema.get("enum", ())) == 1


class Response(_Part):
    """What an operation returns with one status code."""

    status: int
    samples: int
    content: dict[str, Schema] = {}  # by media type; empty where no body was recorded
    error_codes: list[str] = []
    description: str = ""  # from a spec
    examples: list[Any] = []  # of an error, from a spec
    headers: dict[str, Schema] = {}  # those that a caller needs, such as `Link`, `Location` and counts
    is_learned: bool = False  # it is from a call, and is applied again in each run from `learned-responses.json`


class Binding(_Part):
    """The protocol of an operation, and what selects the operation among others on the same URL."""

    protocol: str = "rest"
    call: str = ""
    envelope: dict[str, Any] = {}  # constant fields, such as `method` or the GraphQL document
    envelope_in: Literal["body", "query"] = "body"
    arguments_key: str = ""  # the field that holds the arguments; empty if they are beside the envelope's fields
    inlined: list[str] = []  # GraphQL variables that the app wrote as literals; their types are guessed
    wire: dict[str, Any] = {}  # what else its protocol needs to encode a call, such as a namespace or a charset


class Evidence(_Part):
    """How we know that an operation exists."""

    observed: int = 0  # requests that were sent to the site
    held: int = 0  # requests that the gate held; they show the request only
    declared: bool = False  # a spec describes it
    bundled: bool = False  # the app's scripts call it

    @property
    def sources(self) -> list[str]:
        """The names of the kinds of evidence that there are."""
        return list(compress(self.__struct_fields__, astuple(self)))


class Proposal(_Part):
    """A description of an operation and its arguments, written by a language model."""

    description: str
    arguments: dict[str, str] = {}


class Uncorrected(_Part):
    """The parts of an operation as they were before `overrides.toml` corrected them."""

    effect: Literal["read", "write", "unknown"]
    description: str = ""
    parameters: list[Parameter] = []
    body: dict[str, Schema] = {}


class Operation(_Part):
    """One call that the API offers: a method and path, or a named call on a shared URL."""

    name: str
    method: str
    origin: str
    path: str
    summary: str
    tag: str
    effect: Literal["read", "write", "unknown"]
    evidence: Evidence
    destructive: bool = False
    binding: Binding = msgspec.field(default_factory=Binding)
    parameters: list[Parameter] = []
    body: dict[str, Schema] = {}  # the arguments, by media type, without the binding's envelope
    responses: list[Response] = []
    security: list[str] = []
    links: list[Link] = []
    controls: list[str] = []  # labels of the controls that sent it
    pages: list[str] = []  # titles of the pages that sent it
    description: str = ""  # from a spec, or written by hand
    proposal: Proposal | None = None
    last_seen: str = ""  # a date, if the latest crawl missed it
    missed_runs: int = 0  # the healthy runs since then
    problems: list[Problem] = []  # from the last healthy run that could check it
    argument_keys: dict[str, str] = {}  # by `location.name`, for the arguments that keep an earlier name
    constants: list[Constant] = []
    field_encodings: dict[str, Encoding] = {}  # for the fields of a form or multipart body
    charset: str = ""  # of the query and the form body, if it is not UTF-8
    uncorrected: Uncorrected | None = None  # restored before any merge, so that a correction can be withdrawn
    next_steps: list[Step] = []
    roles: list[str] = []  # the logins that it served; if no request was ever sent, those whose requests were held
    refused_roles: list[str] = []  # those that got 401 or 403; a role in both lists awaits a second refusal

    @property
    def key(self) -> tuple[str, str, str, str]:
        """What identifies the operation, whatever its name."""
        return self.origin, self.path, self.method, self.binding.call

    @property
    def endpoint(self) -> str:
        """The URL that it shares with the other calls of its API, if its protocol has only one."""
        return self.origin + self.path.rstrip("/")

    @property
    def target(self) -> str:
        """`GET /users/{user_id}`, or `POST /rpc user.list`."""
        return f"{self.method} {self.path} {self.binding.call}".rstrip()

    @property
    def route(self) -> str:
        """The target without the names of its parameters, which more samples may change."""
        return f"{self.method} {PATH_PARAMETER.sub('{}', self.path)} {self.binding.call}".rstrip()

    @property
    def schemas(self) -> list[Schema]:
        """The schemas of its parameters, its body and its responses."""
        responses = (schema for response in self.responses for schema in response.content.values())
        return [*(parameter.schema for parameter in self.parameters), *self.body.values(), *responses]

    def with_schemas(self, change: Callable[[Schema], Schema]) -> Self:
        """Return a copy with `change` applied to each of its `schemas`."""

        def content(schemas: dict[str, Schema]) -> dict[str, Schema]:
            return {media: change(schema) for media, schema in schemas.items()}

        return replace(
            self,
            parameters=[replace(parameter, schema=change(parameter.schema)) for parameter in self.parameters],
            body=content(self.body),
            responses=[replace(response, content=content(response.content)) for response in self.responses],
        )

    def keep_roles(self, is_kept: Callable[[str], bool]) -> None:
        self.roles = list(filter(is_kept, self.roles))
        self.refused_roles = list(filter(is_kept, self.refused_roles))

    @property
    def shut_out_roles(self) -> list[str]:
        """The roles that the site refuses."""
        return [role for role in self.refused_roles if role not in self.roles]

    @property
    def only_redirects(self) -> bool:
        return bool(self.responses) and all(300 <= response.status < 400 for response in self.responses)

    @property
    def samples(self) -> int:
        return self.evidence.observed + self.evidence.held

    def matches_selection(self, *, tag: str = "", method: str = "", search: str = "", read_only: bool = False) -> bool:
        """Whether the operation meets every condition given. Each word of `search` must occur."""
        text = " ".join((self.name, self.target, self.summary, *self.controls)).casefold() if search else ""
        return (
            tag.casefold() in ("", self.tag.casefold())
            and method.upper() in ("", self.method)
            and (self.effect == "read" or not read_only)
            and all(word in text for word in search.casefold().split())
        )


class TokenSource(_Part):
    """Where the app gets a CSRF token: from a page, or from the response to a GET."""

    path: str  # with its query, on the origin of the operation
    label: str  # what the value is called there, as `har.page_values` names it


class SecurityScheme(_Part):
    """Where requests carry a credential or a CSRF token."""

    kind: Literal["bearer", "basic", "api_key", "session", "csrf"]
    location: Literal["header", "query", "cookie", "body"]
    key: str  # the name of the header, parameter, cookie or field
    prefix: str = ""  # the word before the credential, as in `Authorization: Token ...`
    source: TokenSource | None = None


class Token(_Part):
    """Where the sign-in response holds a credential, and the scheme that then carries it."""

    location: Literal["body", "header", "cookie"]
    key: str  # a JSON Pointer for the body
    scheme: str
    template: str = ""  # of a credential that the app puts together, such as `{username}:{/result/0}:{/result/1}`
    is_base64: bool = False  # the filled template is sent in Base64


class SignIn(_Part):
    """The operation by which the app signs in, and the credentials that it returns."""

    operation: str
    username: str  # JSON Pointers into the arguments; empty where there is none
    password: str
    tokens: list[Token] = []
    positional: list[Any] = []  # the arguments without the user and password, if they are a list


class LoginForm(_Part):
    """A login form or JSON login that discovery found. It is not one of the operations."""

    url: str
    username: str  # the names of the fields; in JSON, a dot separates nested keys
    password: str
    is_json: bool = False
    constants: dict[str, Any] = {}
    page: str = ""  # the login page, with hidden fields that change each time


class Selection(TypedDict, total=False):
    """The arguments of `Catalog.find`."""

    tag: str
    method: str
    search: str
    read_only: bool


class Catalog(_Part):
    """An API: its operations, their named types, and how to sign in."""

    format_version: int
    title: str
    operations: list[Operation]
    schemas: dict[str, Schema] = {}
    security: dict[str, SecurityScheme] = {}
    sign_in: SignIn | None = None
    login_form: LoginForm | None = None
    protos: dict[str, str] = {}  # for gRPC: each file's descriptor, in base64
    has_hidden_fields: bool = False  # calls then refuse any argument that is not listed, since it may be hidden
    query_schemas: dict[str, str] = {}  # by `Operation.endpoint`: the types from which a call may choose its fields
    site_name: str = ""  # in `sites.toml`
    changed_on: str = ""  # the date on which the API was last seen to change; empty if it is not known

    @classmethod
    def empty(cls) -> Self:
        return cls(FORMAT_VERSION, "", [])

    @classmethod
    def load(cls, folder: str | Path) -> Self:
        """Read `catalog.json`, given its path or its folder, and the private constants beside it."""
        path = Path(folder) / FILE_NAME if Path(folder).is_dir() else Path(folder)
        try:
            data = path.read_text(encoding="utf-8-sig")
            version = msgspec.json.decode(data, type=_Versioned).format_version
            if version > FORMAT_VERSION:
                raise InputError(f"{path} has format {version}, from a newer har-to-tools. Upgrade to read it.")
            catalog = msgspec.json.decode(data, type=cls)
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}. Make a catalog with `har-to-tools FILE.har`.") from None
        except (ValueError, RecursionError) as error:
            raise InputError(f"{path} is not a catalog: {error}") from None
        if missing := set(_REFERENCE.findall(data)) - catalog.schemas.keys():
            raise InputError(f"{path} refers to the type '{min(missing)}', which is not in its `schemas`.")
        catalog.load_private_values(path.parent)
        return catalog

    def load_private_values(self, folder: Path) -> None:
        """Give the private constants their values from the folder.

        A published catalog comes without that file, so only a call that needs a value reports its absence.
        """
        path = folder / PRIVATE_NAME
        with suppress(OSError):
            self.set_private_values(path.read_bytes(), path)

    def set_private_values(self, data: bytes, path: object) -> None:
        """Give the private constants their values from the content of that file."""
        try:
            found = msgspec.json.decode(data, type=_Versioned).format_version
            if found > PRIVATE_FORMAT_VERSION:
                raise InputError(f"{path} has format {found}, from a newer har-to-tools. Upgrade to read it.")
            stored = msgspec.json.decode(data, type=PrivateValues)
        except (ValueError, RecursionError):
            return
        for operation in self.operations:
            values = stored.operations.get(operation.name, {})
            operation.constants = [
                constant.as_private(values.get(constant.private_key)) if constant.private_key else constant
                for constant in operation.constants
            ]

    def operation(self, name: str) -> Operation:
        """Return the operation with this name. Raises `InputError` if there is none."""
        for operation in reversed(self.operations):
            if operation.name == name:
                return operation
        names = [operation.name for operation in self.operations]
        raise InputError(f"No operation is named '{name}'.{did_you_mean(name, names)}")

    @property
    def display_name(self) -> str:
        """What to call the site in a heading."""
        return self.site_name or self.title

    @property
    def main_origin(self) -> str:
        """The origin that has the most operations."""
        counts = Counter(operation.origin for operation in self.operations if operation.origin)
        return max(counts, key=counts.__getitem__, default="")

    def is_sign_in_operation(self, operation: Operation) -> bool:
        """Whether this operation is the sign-in."""
        return self.sign_in is not None and self.sign_in.operation == operation.name

    def find(self, *, tag: str = "", method: str = "", search: str = "", read_only: bool = False) -> list[Operation]:
        """Return the operations that meet every condition given. Each word of `search` must occur."""
        return [
            operation
            for operation in self.operations
            if operation.matches_selection(tag=tag, method=method, search=search, read_only=read_only)
        ]


class PrivateValues(_Part):
    """The values of a catalog's private constants. Stored as `private-constants.json`."""

    format_version: int
    operations: dict[str, dict[str, Any]]  # by the operation's name, and then by `Constant.private_key`


class _Versioned(msgspec.Struct):
    """Reads only the version, which works for a catalog of any format."""

    format_version: int
