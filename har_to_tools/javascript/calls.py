"""Works out which requests a function call sends, directly or through the app's own wrappers."""

import dataclasses
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product

from har_to_tools.catalog.model import Schema
from har_to_tools.har.bodies import JSON
from har_to_tools.javascript.arguments.shapes import Deferred
from har_to_tools.javascript.builtins import BASE_URL_KEYS
from har_to_tools.javascript.evaluator import Evaluator, followable_body
from har_to_tools.javascript.script import arguments_of, callee_of, calls_in, field
from har_to_tools.javascript.tree import Node
from har_to_tools.javascript.urls import UrlTemplate, parse_url_template
from har_to_tools.javascript.values import (
    GAP,
    UNDEFINED,
    ConfiguredClient,
    Constant,
    Definition,
    Frame,
    Text,
    Unknown,
    Value,
    any_of,
    concatenate,
    known_string,
    options_of,
    texts_of,
)

URL_KEYS = ("url", "endpoint", "uri", "path")
URL_KEY = re.compile(r"(?!base).*(?:url|uri|endpoint|path)", re.I)  # what a wrapper may call it, such as `relativeUrl`
BODY_KEYS = ("data", "body", "json")
QUERY_KEYS = ("params", "query", "searchParams")
_METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE")
_METHODS_WITH_BODY = ("POST", "PUT", "PATCH")
_STREAM_METHODS = {"WebSocket": "WS", "EventSource": "SSE"}
_ENDPOINT_BUILDERS = ("query", "infiniteQuery", "mutation")  # RTK Query's
_FETCH_FUNCTIONS = ("fetch", "$fetch", "Request", "axios", "ajax", "request", "useFetch")
# A function that is named after an HTTP method, such as `get`, `$post` or `httpPutJson`.
_VERB_FUNCTION = re.compile(
    r"\$?(?:http|api|do)?_?(get|post|put|patch|delete|del)(?:_?(?:json|form|request|async|data))?", re.I
)
# Whether a function's name alone suggests that it sends a request.
may_send_request = re.compile(
    "|".join(
        [
            *map(re.escape, (*_FETCH_FUNCTIONS, *_STREAM_METHODS, *_ENDPOINT_BUILDERS, "open")),
            f"(?i:{_VERB_FUNCTION.pattern})",
        ]
    )
).fullmatch
_LOOKS_LIKE_URL = re.compile(r"\0*/[\w\0{:]|\0*api/|\0+[a-z][\w-]*/|https?://")
_MAY_HAVE_QUERY = re.compile(r"\?|[^/]\0")
_PLACEHOLDER_OR_ORIGIN = re.compile(r"\{[^}]*\}|:\w+|^.*//[^/]*")
_PLAIN_NAME = re.compile(r"[\w.-]+")
_WORD = re.compile(r"[\w-]+")
_MAX_WRAPPER_DEPTH = 4
_MAX_CALLS_IN_WRAPPER = 60
_FULL_SEARCHES_PER_WRAPPER = 12


class Payload:
    """The values of one call that hold a request's arguments. It is a plain class, since it is never stored."""

    def __init__(self, url: Value, options: Value, body: Value) -> None:
        self.url, self.options, self.body = url, options, body


@dataclass(frozen=True)
class ScriptRequest:
    """A request that a script sends."""

    method: str  # an HTTP method, or `WS` or `SSE`
    url: UrlTemplate
    is_complete_url: bool  # the browser gets exactly this URL, and no HTTP client puts a base URL before it
    query_names: tuple[str, ...] = ()
    body_fields: tuple[str, ...] | None = None  # as far as they are known; None if there is no body
    class_method: str = ""  # the name of the hand-written method that sends it
    payloads: tuple[Payload, ...] = dataclasses.field(default=(), compare=False)
    # `describe_arguments` puts these in the place of the payloads.
    query: Schema = dataclasses.field(default_factory=dict, compare=False)
    body: Schema = dataclasses.field(default_factory=dict, compare=False)
    media: str = dataclasses.field(default=JSON, compare=False)
    response: Schema = dataclasses.field(default_factory=dict, compare=False)  # only TypeScript source shows it


class CallTracer:
    """Recognises the calls of common HTTP clients, and follows calls into the functions that wrap them."""

    def __init__(self, evaluator: Evaluator) -> None:
        self._evaluator = evaluator
        self._members = evaluator.members
        # Both by the body of a wrapper.
        self._search_counts: Counter[Node] = Counter()
        self._sending_calls: dict[Node, dict[Node, None]] = {}

    def trace_call(self, call: Node, frame: Frame, depth: int = 0) -> list[ScriptRequest]:
        """Return the requests that a call sends. `depth` is the number of wrappers that were followed to reach it."""
        name = frame.script.callee_name(call)
        arguments = self._evaluator.evaluate_arguments(call, frame)
        if name in _ENDPOINT_BUILDERS and len(arguments) == 1 and "query" in self._members.keys(arguments[0]):
            return self._read_endpoint_builder(arguments[0])
        keywords = [keyword for argument in arguments for keyword in self._path_keywords(argument)]
        if not keywords and not (_is_called_on_this(call) and _VERB_FUNCTION.fullmatch(name)):
            return []
        function, receiver = self._evaluator.evaluate_callee(call, frame)
        sources = [Deferred(node=node, frame=frame) for node in arguments_of(call)]
        recognised = self._recognise_call(name, function, receiver, arguments, _is_called_on_client(call, frame))
        outer = [_with_sources(request, arguments, sources) for request in recognised]
        inner = self._trace_wrapper(function, tuple(map(_defer_unknown, arguments, sources)), receiver, depth)
        if not (outer or inner) and len(arguments) > 1 and texts_of(arguments[0]):
            inner = self._trace_wrapper(arguments[1], arguments[:1], None, depth)  # useSWR(path, fetcher)
        if keywords and all(keywords):  # a wrapper may also send requests that are unrelated to this call
            inner = [request for request in inner if any(keyword in request.url.path for keyword in keywords)]
        if not outer or not inner:
            return inner or outer
        # The wrapper knows the whole URL. The call knows its arguments, and is more reliable about the method.
        if len(outer) == 1:
            request = replace(outer[0], url=inner[0].url, is_complete_url=inner[0].is_complete_url)
            if request.method not in _METHODS_WITH_BODY:  # only the wrapper shows that `get(url, x)` takes a query
                request = replace(request, payloads=(*request.payloads, *inner[0].payloads))
            return [request]
        return outer if len(inner) < len(outer) else inner

    def trace_config(self, config: Value) -> list[ScriptRequest]:
        """Return the requests of an object such as `{url, method}`, which a generated client or a library sends."""
        methods = self._methods_in(config, default="")
        return self._build_requests(methods, self._url_in(config), config, None) if methods else []

    def _read_endpoint_builder(self, definition: Value) -> list[ScriptRequest]:
        """Read `build.query({query: id => path})`. The function may also return options, and the default is GET."""
        result = self._evaluator.invoke(self._members.get(definition, "query"), (Unknown(),))
        if texts_of(result):
            return self._build_requests(["GET"], result, UNDEFINED, None)
        return self._build_requests(self._methods_in(result, "GET"), self._url_in(result), result, None)

    def _read_resource(self, url: Value, actions: Value) -> list[ScriptRequest]:
        """Read the actions of AngularJS's `$resource(url, defaults, {update: {method: "PUT"}})`."""
        requests = []
        for name in self._members.keys(actions):
            action = self._members.get(actions, name)
            if "method" in self._members.keys(action):
                action_url = self._first_option(action, ("url",)) or url
                requests += self._build_requests(self._methods_in(action, ""), action_url, UNDEFINED, None)
        return requests

    def _path_keywords(self, argument: Value) -> Iterator[str]:
        """Yield the longest word of each possible path in an argument, or "" for a path without words.

        The word serves to recognise that path in the requests that a wrapper sends.
        """
        if isinstance(argument, Unknown | Constant):
            return
        others = (self._members.get(argument, key) for key in filter(URL_KEY.fullmatch, self._members.keys(argument)))
        for text in texts_of(argument) or texts_of(self._url_in(argument)) or texts_of(any_of(others)):
            path = text.outline.partition("?")[0]
            if " " not in path and path.upper() not in _METHODS and ("/" in path or _PLAIN_NAME.fullmatch(path)):
                words = _WORD.findall(_PLACEHOLDER_OR_ORIGIN.sub("", path))
                yield max(words, key=len, default="")

    def _trace_wrapper(
        self, function: Value, arguments: tuple[Value, ...], this: Value | None, depth: int
    ) -> list[ScriptRequest]:
        """Return the requests that the calls inside a function send, given these arguments."""
        if not isinstance(function, Definition) or depth >= _MAX_WRAPPER_DEPTH:
            return []
        body = followable_body(function)
        if body is None:
            return []
        frame = function.frame.enter(function.node, arguments, this)
        sending_calls = self._sending_calls.setdefault(body, {})
        self._search_counts[body] += 1
        if self._search_counts[body] <= _FULL_SEARCHES_PER_WRAPPER:
            calls = list(calls_in(body, _MAX_CALLS_IN_WRAPPER))
        else:  # by now it is known which of its calls do the sending
            calls = list(sending_calls)
        distinct: dict[ScriptRequest, None] = {}
        for call in calls:
            if requests := self.trace_call(call, frame, depth + 1):
                sending_calls[call] = None
                distinct |= dict.fromkeys(requests)
        return list(distinct)

    def _recognise_call(
        self, name: str, function: Value, receiver: Value | None, arguments: tuple[Value, ...], is_client: bool
    ) -> list[ScriptRequest]:
        """Return the requests that a call sends, going only by its name and the shape of its arguments."""
        first, second, *_ = (*arguments, UNDEFINED, UNDEFINED)
        client = next((value for value in (receiver, function) if isinstance(value, ConfiguredClient)), None)
        verb = _method_in_name(name)
        config = next((argument for argument in arguments[:2] if texts_of(self._url_in(argument))), None)

        if name in _STREAM_METHODS:  # new WebSocket(url)
            return self._build_requests([_STREAM_METHODS[name]], first, UNDEFINED, None, is_complete_url=True)
        if verb and texts_of(first):  # client.post(url, body, options)
            return self._read_verb_call(verb, arguments, client, is_client)
        for position, argument in enumerate(arguments[:3]):  # xhr.open("POST", url)
            if method := _as_method(argument):
                return self._read_call_with_method(name, method, position, arguments, client)
        if config:  # axios({url, method})
            default = "GET" if client or name in _FETCH_FUNCTIONS else ""
            if methods := self._methods_in(config, verb or default):
                return self._build_requests(methods, self._url_in(config), config, client)
        default = "GET" if (client and not receiver) or name in _FETCH_FUNCTIONS else ""
        if methods := self._methods_in(second, default):  # fetch(url, {method})
            is_native = name in ("fetch", "Request") and not isinstance(function, Definition)
            return self._build_requests(methods, first, second, client, is_complete_url=is_native)
        return self._read_resource(first, arguments[2]) if len(arguments) > 2 else []

    def _read_verb_call(
        self, method: str, arguments: tuple[Value, ...], client: ConfiguredClient | None, is_client: bool
    ) -> list[ScriptRequest]:
        """Read `post(url, body, options)`, or `post(url, options)` for clients whose options hold the body."""
        url, second, third, *_ = (*arguments, UNDEFINED, UNDEFINED)
        keys = self._members.keys(second)
        takes_body = method in _METHODS_WITH_BODY
        is_path = any("/" in text.outline for text in texts_of(url))
        is_certain = takes_body or client is not None or (is_client and is_path)
        if not takes_body or keys == ["data"] or any(key in keys for key in ("json", "body", "params")):
            return self._build_requests([method], url, second, client, is_certain=is_certain)
        return self._build_requests([method], url, third, client, body=second, is_certain=is_certain)

    def _read_call_with_method(
        self, name: str, method: str, position: int, arguments: tuple[Value, ...], client: ConfiguredClient | None
    ) -> list[ScriptRequest]:
        """Read `send(method, url, payload)` or `send(url, method, payload)`. The method is at `position`."""
        others = arguments[position + 1 :]
        if position > 0 and texts_of(arguments[0]):
            others = (arguments[0], *others)
        url, payload, *_ = (*others, UNDEFINED, UNDEFINED)
        if name == "open":  # XMLHttpRequest gets its body later
            return self._build_requests([method], url, UNDEFINED, client, body=Unknown(), is_complete_url=True)
        if any(key in ("body", "headers", "params") for key in self._members.keys(payload)):
            return self._build_requests([method], url, payload, client)
        return self._build_requests([method], url, UNDEFINED, client, body=payload)

    def _url_in(self, config: Value) -> Value:
        keys = self._members.keys(config)
        if not keys and not isinstance(config, Definition):
            return UNDEFINED
        for key in URL_KEYS:
            if key in keys or key == "url":  # `url` may come from a spread, which `keys` does not show
                url = self._members.get(config, key)
                if texts_of(url):
                    return url
        return UNDEFINED

    def _methods_in(self, config: Value, default: str) -> list[str]:
        """Return the HTTP methods that an options object may state. The list is empty if they cannot be known."""
        keys = self._members.keys(config)
        method = UNDEFINED if config == UNDEFINED else self._members.get(config, "method")
        if "type" in keys and _as_method(self._members.get(config, "type")):  # jQuery's name for it
            method = self._members.get(config, "type")
        # The object names no method itself, but the options of its caller are spread into it.
        is_left_to_caller = isinstance(method, Unknown) and bool(keys) and "method" not in keys
        if method == UNDEFINED or is_left_to_caller:
            return [default] if default else []
        return [name for name in map(_as_method, options_of(method)) if name]

    def _build_requests(
        self,
        methods: list[str],
        url: Value,
        options: Value,
        client: ConfiguredClient | None,
        *,
        body: Value | None = None,
        is_certain: bool = True,
        is_complete_url: bool = False,
    ) -> list[ScriptRequest]:
        """Build a request for each method and URL that a call may have.

        Without `is_certain`, the call may be something else, such as `map.get(key)`. Its URL must then look like one.
        """
        base_url = self._first_option(options, BASE_URL_KEYS) or (client.base_url if client else None)
        # Following a path's parameters to their callers is costly, and shows no arguments.
        may_have_query = any(_MAY_HAVE_QUERY.search(text.outline) for text in texts_of(url))
        payload = Payload(url if may_have_query else UNDEFINED, options, body or UNDEFINED)
        body = self._first_option(options, BODY_KEYS) or body
        query_names = self._query_names(options)
        body_fields = None
        if body is not None and not isinstance(body, Constant):
            body_fields = tuple(key for key in self._members.keys(body) if re.fullmatch(r"[\w.$-]+", key))
        texts = texts_of(url)
        if methods in (["PUT"], ["PATCH"], ["DELETE"]):  # a function that builds `/a` or `/a/{id}` is given the ID
            outlines = {text.outline for text in texts}
            texts = [text for text in texts if f"{text.outline}/{GAP}" not in outlines]
        # `id ? "PUT" : "POST"` and `id ? "/a/" + id : "/a"` go together.
        pairs = zip(methods, texts, strict=True) if len(methods) == len(texts) else product(methods, texts)
        requests = []
        for method, text in pairs:
            if not is_certain and not _LOOKS_LIKE_URL.match(text.outline):
                continue
            if template := parse_url_template(prepend_base_url(base_url, text) if base_url else text):
                request = ScriptRequest(
                    method,
                    template,
                    is_complete_url or base_url is not None,
                    (*template.query_names, *query_names),
                    body_fields if method in _METHODS_WITH_BODY else None,
                    payloads=(payload,),
                )
                requests.append(request)
        return requests

    def _first_option(self, options: Value, names: tuple[str, ...]) -> Value | None:
        """Return the value of the first of `names` that the object has."""
        keys = self._members.keys(options)
        for name in names:
            if name in keys:
                return self._members.get(options, name)
        return None

    def _query_names(self, options: Value) -> tuple[str, ...]:
        query = self._first_option(options, QUERY_KEYS) or UNDEFINED
        keys = self._members.keys(query)
        if keys and set(keys) <= {"query", "path"}:  # some clients take `params: {query, path}`
            keys = self._members.keys(self._members.get(query, "query"))
        return tuple(key for key in keys if re.fullmatch(r"[\w.$\[\]-]+", key))


def _with_sources(request: ScriptRequest, arguments: tuple[Value, ...], sources: list[Deferred]) -> ScriptRequest:
    """Put the expressions of a call's arguments in place of their values, which keep too little of them."""
    by_id = {id(value): source for value, source in zip(arguments, sources, strict=False) if value != UNDEFINED}
    values = ((payload.url, payload.options, payload.body) for payload in request.payloads)
    payloads = (Payload(*(by_id.get(id(value), value) for value in three)) for three in values)
    return replace(request, payloads=tuple(payloads))


def _defer_unknown(value: Value, source: Deferred) -> Value:
    """Keep where an unknown argument comes from, so that it can be followed back out of a wrapper."""
    options = [
        Deferred(item.name, node=source.node, frame=source.frame) if isinstance(item, Unknown) else item
        for item in options_of(value)
    ]
    is_one_of_several_objects = len(options) > 1 and any(isinstance(option, Definition) for option in options)
    return any_of((*options, source) if is_one_of_several_objects else options)


def _receiver_of(call: Node) -> Node | None:
    callee = callee_of(call)
    return field(callee, "object") if callee else None


def _is_called_on_this(call: Node) -> bool:
    receiver = _receiver_of(call)
    return receiver is not None and receiver.type == "this"


def _is_called_on_client(call: Node, frame: Frame) -> bool:
    receiver = _receiver_of(call)
    return receiver is not None and frame.script.receivers.is_client(receiver.start_byte, receiver.end_byte)


def _method_in_name(function_name: str) -> str:
    """Return the HTTP method that a function is named after, or ""."""
    match = _VERB_FUNCTION.fullmatch(function_name)
    method = match[1].upper() if match else ""
    return "DELETE" if method == "DEL" else method


def _as_method(value: Value) -> str:
    """Return the HTTP method that a value is, or ""."""
    method = (known_string(value) or "").upper()
    return method if method in _METHODS else ""


def prepend_base_url(base_url: Value, url: Text) -> Text:
    """Put a base URL before a relative URL. A base URL that the code chooses among several counts as unknown."""
    if re.match(r"(\w+:)?//", url.outline):
        return url
    start = base_url if isinstance(base_url, Text) and base_url.outline.strip(GAP) else Unknown()
    separator = Text(("" if url.outline.startswith("/") else "/",))
    return texts_of(concatenate((start, separator, url)))[0]
