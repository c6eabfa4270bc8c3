"""RPC on a single URL, which selects the operation by a `method`, `action` or `cmd` field."""

import re
from typing import Any

from har_to_tools.har.bodies import Opaque
from har_to_tools.har.request import Request
from har_to_tools.protocols.base import GENERAL_FAILURE, Call, CallFacts, FailureRule, FieldTest, Protocol, is_plain_key
from har_to_tools.protocols.jsonrpc import CALL_NAME, inner_method
from har_to_tools.protocols.mocks import echo_fields, empty_envelope
from har_to_tools.words.dictionary import is_interface_word
from har_to_tools.words.lexicon import has_only_common_words
from har_to_tools.words.splitting import is_plural, is_version, looks_like_identifier, split_words, wordset
from har_to_tools.words.verbs import possible_write_verb, read_verb, verb_words, write_verb

SELECTORS = wordset("method action cmd command op operation act func function do")
# These say what a bare verb such as `list` acts on.
SUBJECT_KEYS = wordset("module controller resource entity object model section")
_ROUTE_KEY = "route"
_ROUTE = re.compile(r"[A-Za-z_-]{0,40}(?:/[A-Za-z_.|-]{1,40}){1,6}")
_ARGUMENT_KEYS = ("arguments", "params", "args", "parameters", "payload", "data")
ENDPOINT_WORDS = wordset(
    "rpc jsonrpc api ajax gateway dispatch dispatcher router handler service json endpoint controller servlet gw"
)
SCRIPT = re.compile(r"\.(php|do|action|ashx|aspx?|cgi|jsp|pl|cfm)$", re.I)
_SUCCESSES = ("", "success", "succeeded", "ok", "true", "done", "s", "y", "0", "00", "0000", "200")
_REQUEST_ID_KEYS = ("tag", "id", "tid")  # a response repeats these
_HTTP_METHODS = wordset("GET POST PUT PATCH DELETE HEAD OPTIONS")


class Dispatch(Protocol[Call]):
    """Calls such as `POST /rpc {"method": "torrent-get"}` and `GET /api.php?cmd=listUsers`."""

    name = "dispatch"
    in_generated_clients = True
    selector_arguments = ("method",)
    failure_rules = (
        # Beside a payload, `result` is the outcome of the call and not its data.
        FailureRule(
            (FieldTest("result", "is_other_text", _SUCCESSES),),
            GENERAL_FAILURE.default_message,
            message_key="result",
            beside=_ARGUMENT_KEYS,
        ),
        GENERAL_FAILURE,
    )

    def calls(self, request: Request) -> list[Call]:
        if request.method not in ("GET", "POST"):
            return []
        for key, value in request.query:
            if key.lower() in SELECTORS and _names_operation(request, value):
                return [Call(value, request.value, {key: value}, location="query")]
        if isinstance(request.value, dict):
            return _body_calls(request, [request.value])
        if isinstance(request.value, list) and is_general_endpoint(request):
            return _body_calls(request, request.value)
        return []

    def facts(self, request: Request, call: Call) -> CallFacts:
        names = (*_selector_values(request, call), *inner_method(call.arguments))
        # `POST /audit {"action": "list_users"}` logs; it does not list.
        # A route is not graded as an RPC's name, by which a POST to `/orders` would read.
        is_named = is_general_endpoint(request) and _ROUTE_KEY not in call.envelope
        return CallFacts(names) if is_named else CallFacts(other_names=names)

    def result_of(self, handler: str, response: Any) -> Any:
        if isinstance(response, dict) and "id" in response:  # it is the request's, and no record's
            return {key: value for key, value in response.items() if key != "id"}
        return response

    def echo_ids(self, request: Request, response: Any) -> None:
        echo_fields(request.value, response, _REQUEST_ID_KEYS)

    def mock(self, request: Request, calls: list[Call], sample: Any) -> Any:
        is_batch = isinstance(request.value, list)
        response = [empty_envelope(sample) for _ in request.value] if is_batch else empty_envelope(sample)
        self.echo_ids(request, response)
        return response


def _selector_values(request: Request, call: Call) -> list[str]:
    """Return the value of every selector in the request. Servers differ on which one wins, so each must read."""
    pairs: list[tuple[str, Any]] = list(request.query)
    if isinstance(request.value, dict):
        pairs += request.value.items()
    others = (value for key, value in pairs if key.lower() in SELECTORS and isinstance(value, str) and value)
    return list(dict.fromkeys((call.name, *others)))


def _body_calls(request: Request, messages: list[Any]) -> list[Call]:
    """Return a call for each message, or none if any message is not a call."""
    calls = []
    for message in messages:
        call = _body_call(request, message)
        if call is None:
            return []
        calls.append(call)
    return calls


def _body_call(request: Request, message: Any) -> Call | None:
    if not isinstance(message, dict):
        return None
    selectors = (key for key in message if key.lower() in SELECTORS and _names_operation(request, message[key]))
    selector = next(selectors, None)
    if selector is None:
        return _route_call(request, message)
    envelope = {key: message[key] for key in (*_subject_keys(request, message, selector), selector)}
    name = ".".join(envelope.values())
    fields = {key: value for key, value in message.items() if key not in envelope}
    wrapper = next((key for key in _ARGUMENT_KEYS if isinstance(fields.get(key), dict | list)), None)
    if wrapper and fields.keys() <= {wrapper, "tag", "id"}:
        return Call(name, fields[wrapper], envelope, wrapper)
    return Call(name, fields or Opaque.MISSING, envelope)


def _route_call(request: Request, message: dict[str, Any]) -> Call | None:
    """Return the call of a form that has its route in a field. A route with ids or unusual words stays an argument."""
    route = message.get(_ROUTE_KEY)
    if not isinstance(route, str) or not _ROUTE.fullmatch(route) or not is_general_endpoint(request):
        return None
    if not all(is_interface_word(word) for word in split_words(route)):
        return None
    fields = {key: value for key, value in message.items() if key != _ROUTE_KEY}
    return Call(route, fields or Opaque.MISSING, {_ROUTE_KEY: route})


def _may_name_code(key: str, name: str) -> bool:
    """Whether the value names a part of the app. Under a key such as `object`, an unusual word may be a record's."""
    return not looks_like_identifier(name) and (key.lower() in ("module", "controller") or is_plain_key(name))


def _subject_keys(request: Request, message: dict[str, Any], selector: str) -> list[str]:
    """Return the fields that say what a bare verb acts on, as in `controller=orders&action=list`."""
    if not is_general_endpoint(request) or len(split_words(message[selector])) > 1:
        return []
    names = {key: value for key, value in message.items() if key.lower() in SUBJECT_KEYS and isinstance(value, str)}
    return sorted(key for key, name in names.items() if CALL_NAME.fullmatch(name) and _may_name_code(key, name))


def is_general_endpoint(request: Request) -> bool:
    """Whether the path is that of a general endpoint, such as `/`, `/rpc` or `/index.php`."""
    segments = [segment for segment in request.segments if not is_version(segment)]
    if not segments or SCRIPT.search(segments[-1]):
        return True
    return not ENDPOINT_WORDS.isdisjoint(split_words(segments[-1])[-1:])


def has_verb(words: tuple[str, ...]) -> bool:
    return bool(write_verb(words) or possible_write_verb(words) or read_verb(words))


def _names_operation(request: Request, value: Any) -> bool:
    """Whether a selector's value names an operation. `{"method": "card"}` sent to `/payments` is data."""
    if not isinstance(value, str) or not CALL_NAME.fullmatch(value) or value in _HTTP_METHODS:
        return False
    if looks_like_identifier(value):
        return False
    words = verb_words(value)
    if is_general_endpoint(request):
        return has_verb(words) or len(words) > 1 or has_only_common_words(value) or request.method == "POST"
    if request.method == "GET":  # `/users?action=delete` acts, `/audit?action=login` filters
        return bool(write_verb(words))
    path_words = split_words(request.segments[-1])
    is_collection = bool(path_words) and is_plural(path_words[-1])
    return has_verb(words) and not is_collection and not has_verb(path_words)
