"""One URL that picks its operation by a `method`, `action` or `cmd` field."""

import re
from typing import Any, Literal

from har_to_tools.har.bodies import Opaque
from har_to_tools.har.request import Request
from har_to_tools.protocols.base import Call, Facts, Protocol
from har_to_tools.protocols.jsonrpc import CALL_NAME, inner_method
from har_to_tools.protocols.mocks import emptied
from har_to_tools.words.lexicon import is_common
from har_to_tools.words.splitting import is_plural, is_version, looks_like_identifier, split_words, wordset
from har_to_tools.words.verbs import acting_verb, read_verb, verb_words, write_verb

_SELECTORS = wordset("method action cmd command op operation act func function do")
_ARGUMENT_KEYS = ("arguments", "params", "args", "parameters", "payload", "data")
_ENDPOINT_WORDS = wordset(
    "rpc jsonrpc api ajax gateway dispatch dispatcher router handler service json endpoint controller servlet gw"
)
_SCRIPT = re.compile(r"\.(php|do|action|ashx|aspx?|cgi|jsp|pl|cfm)$", re.I)
_SUCCESSES = ("", "success", "succeeded", "ok", "true", "done", "s", "y", "0", "00", "0000", "200")
_HTTP_METHODS = wordset("GET POST PUT PATCH DELETE HEAD OPTIONS")


class Dispatch(Protocol[Call]):
    name = "dispatch"
    in_generated_clients = True

    def calls(self, request: Request) -> list[Call]:
        if request.method not in ("GET", "POST"):
            return []
        for key, value in request.query:
            if key.lower() in _SELECTORS and _names_operation(request, value):
                return [Call(value, request.value, {key: value}, location="query")]
        if isinstance(request.value, dict):
            return _body_calls(request, [request.value])
        if isinstance(request.value, list) and _is_dispatcher(request):
            return _body_calls(request, request.value)
        return []

    def facts(self, request: Request, call: Call) -> Facts:
        names = (*_all_names(request, call), *inner_method(call.arguments))
        # `POST /audit {"action": "list_users"}` logs; it does not list.
        return Facts(names) if _is_dispatcher(request) else Facts(other_names=names)

    def failure(self, response: Any) -> str:
        if isinstance(response, dict) and isinstance(outcome := response.get("result"), str):
            has_payload = any(isinstance(response.get(key), dict | list) for key in _ARGUMENT_KEYS)
            if has_payload and outcome.lower() not in _SUCCESSES:  # beside a payload, `result` is the verdict
                return outcome[:300]
        return super().failure(response)

    def mock(self, request: Request, calls: list[Call], real: Any) -> Any:
        sent = request.value if isinstance(request.value, list) else [request.value]
        responses = [
            emptied(real) | {key: one[key] for key in ("tag", "id", "tid") if isinstance(one, dict) and key in one}
            for one in sent
        ]
        return responses if isinstance(request.value, list) else responses[0]


def _all_names(request: Request, call: Call) -> list[str]:
    """Servers differ on which selector wins, so each must read."""
    pairs = [*request.query, *(request.value.items() if isinstance(request.value, dict) else ())]
    others = (value for key, value in pairs if key.lower() in _SELECTORS and isinstance(value, str) and value)
    return list(dict.fromkeys((call.name, *others)))


def _body_calls(request: Request, messages: list[Any]) -> list[Call]:
    calls = [_body_call(request, message) for message in messages]
    return [call for call in calls if call] if all(calls) else []


def _body_call(request: Request, message: Any) -> Call | None:
    if not isinstance(message, dict):
        return None
    key = next((key for key in message if key.lower() in _SELECTORS and _names_operation(request, message[key])), None)
    if key is None:
        return None
    rest = {name: value for name, value in message.items() if name != key}
    location: Literal["body"] = "body"
    wrapper = next((name for name in _ARGUMENT_KEYS if isinstance(rest.get(name), dict | list)), None)
    if wrapper and rest.keys() <= {wrapper, "tag", "id"}:
        return Call(message[key], rest[wrapper], {key: message[key]}, wrapper, location)
    return Call(message[key], rest or Opaque.MISSING, {key: message[key]}, "", location)


def _is_dispatcher(request: Request) -> bool:
    named = [segment for segment in request.segments if not is_version(segment)]
    if not named or _SCRIPT.search(named[-1]):
        return True
    return not _ENDPOINT_WORDS.isdisjoint(split_words(named[-1])[-1:])


def _names_operation(request: Request, value: Any) -> bool:
    """`{"method": "card"}` sent to `/payments` is data."""
    if not isinstance(value, str) or not CALL_NAME.fullmatch(value) or value in _HTTP_METHODS:
        return False
    if looks_like_identifier(value):
        return False
    words = verb_words(value)
    has_verb = bool(write_verb(words) or acting_verb(words) or read_verb(words))
    if _is_dispatcher(request):
        return has_verb or len(words) > 1 or is_common(value) or request.method == "POST"
    last = split_words(request.segments[-1])
    is_collection = bool(last) and is_plural(last[-1])
    if request.method == "GET":  # `/users?action=delete` acts, `/audit?action=login` filters
        return bool(write_verb(words))
    return has_verb and not is_collection and not (read_verb(last) or write_verb(last) or acting_verb(last))
