"""The requests that a call in the code sends, directly or through the app's own wrappers."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

from tree_sitter import Node

from har_to_tools.javascript.builtins import BASE_KEYS
from har_to_tools.javascript.evaluator import Evaluator, followable_body
from har_to_tools.javascript.script import callee_of, field
from har_to_tools.javascript.urls import Address, address_of
from har_to_tools.javascript.values import (
    UNDEFINED,
    Client,
    Constant,
    Frame,
    Hole,
    Text,
    Value,
    Written,
    fixed,
    joined,
    options_of,
    texts,
)

METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE")
URL_KEYS = ("url", "endpoint", "uri", "path")
VERB = re.compile(r"\$?(?:http|api|do)?_?(get|post|put|patch|delete|del)(?:_?(?:json|form|request|async|data))?", re.I)
STREAMS = {"WebSocket": "WS", "EventSource": "SSE"}
FETCHERS = ("fetch", "$fetch", "Request", "axios", "ajax", "request", "useFetch")
_MAX_WRAPPERS = 4
_MAX_INNER_CALLS = 60
_TRIALS = 12


@dataclass(frozen=True)
class Sent:
    method: str  # or `WS` or `SSE`
    address: Address
    is_direct: bool  # the browser gets this very address, and no client puts a base before it
    query: tuple[str, ...] = ()
    body: tuple[str, ...] | None = None  # the fields, as far as they are known
    member: str = ""  # the hand-written method of a class that sends it


class Tracer:
    def __init__(self, evaluator: Evaluator) -> None:
        self._evaluator = evaluator
        self._members = evaluator.members
        self._visits: Counter[Node] = Counter()
        self._sending: dict[Node, dict[Node, None]] = {}

    def sent_by(self, call: Node, frame: Frame, depth: int = 0) -> list[Sent]:
        name, arguments = frame.script.callee_name(call), self._evaluator.arguments(call, frame)
        callee = callee_of(call)
        on_this = bool(callee and (holder := field(callee, "object")) and holder.type == "this")
        marks = [mark for one in arguments for mark in self._marks(one)]
        if not marks and not (on_this and VERB.fullmatch(name)):
            return []
        function, receiver = self._evaluator.callee(call, frame)
        own = list(self._by_shape(name, function, receiver, arguments))
        inner = self._within(function, arguments, receiver, depth)
        inner = [one for one in inner if not marks or not all(marks) or any(mark in one.address.path for mark in marks)]
        if not own or not inner:
            return inner or own
        # The wrapper knows the whole address. The call knows its arguments, and is surer of the method.
        if len(own) == 1:
            return [replace(own[0], address=inner[0].address, is_direct=inner[0].is_direct)]
        return own if len(inner) < len(own) else inner

    def described_by(self, config: Value) -> list[Sent]:
        """An object such as `{url, method}`, which a generated client or a query library goes on to send."""
        method = self._method(config, "")
        return list(self._sent(method, self._url_in(config), config, None, is_sure=True)) if method else []

    def _marks(self, argument: Value) -> Iterator[str]:
        """For each text that may be a path, a word by which to know it again; empty if it has none."""
        for text in texts(argument) or texts(self._url_in(argument)):
            path = text.outline.partition("?")[0]
            if " " not in path and path.upper() not in METHODS and ("/" in path or re.fullmatch(r"[\w.-]+", path)):
                yield max(re.findall(r"[\w-]+", re.sub(r"\{[^}]*\}|:\w+|.*//[^/]*", "", path)), key=len, default="")

    def _within(self, function: Value, arguments: tuple[Value, ...], this: Value | None, depth: int) -> list[Sent]:
        body = followable_body(function) if isinstance(function, Written) and depth < _MAX_WRAPPERS else None
        if not body or not isinstance(function, Written):
            return []
        frame = function.frame.calling(function.node, arguments, this)
        # After a few callers, it is known which calls of a wrapper do the sending.
        self._visits[body] += 1
        sending = self._sending.setdefault(body, {})
        is_known = self._visits[body] > _TRIALS
        found: dict[Sent, None] = {}
        for call in list(sending) if is_known else frame.script.all("call", body)[:_MAX_INNER_CALLS]:
            if sent := self.sent_by(call, frame, depth + 1):
                sending[call] = None
                found |= dict.fromkeys(sent)
        return list(found)

    def _by_shape(
        self, name: str, function: Value, receiver: Value | None, arguments: tuple[Value, ...]
    ) -> Iterator[Sent]:
        first, second, third, *_ = (*arguments, UNDEFINED, UNDEFINED, UNDEFINED)
        options: Value
        client = next((one for one in (receiver, function) if isinstance(one, Client)), None)
        verb = (
            found[1].upper().replace("DELETE", "DEL").replace("DEL", "DELETE")
            if (found := VERB.fullmatch(name))
            else ""
        )
        config = next((one for one in arguments[:2] if texts(self._url_in(one))), None)
        stated = [(fixed(one) or "").upper() for one in arguments[:3]]
        if name in STREAMS:
            yield from self._sent(STREAMS[name], first, UNDEFINED, None, is_sure=True, is_direct=True)
        elif verb and texts(first):
            # Some clients take the body second, and others options that hold it.
            is_options = verb in ("GET", "DELETE") or not {"json", "body", "params"}.isdisjoint(
                self._members.keys(second)
            )
            is_options = is_options or self._members.keys(second) == ["data"]
            options, body = (second, None) if is_options else (third, second)
            yield from self._sent(verb, first, options, client, body=body, is_sure=bool(client) or verb[0] == "P")
        elif (at := next((at for at, word in enumerate(stated) if word in METHODS), None)) is not None:
            url, *rest = (
                (*arguments[at + 1 :], UNDEFINED) if at == 0 or not texts(first) else (first, *arguments[at + 1 :])
            )
            sent = next(iter(rest), UNDEFINED) if name != "open" else Hole()
            options = UNDEFINED if {"body", "headers", "params"}.isdisjoint(self._members.keys(sent)) else sent
            yield from self._sent(
                stated[at],
                url,
                options,
                client,
                body=sent if options == UNDEFINED else None,
                is_sure=True,
                is_direct=name == "open",
            )
        elif config and (method := self._method(config, verb or ("GET" if client or name in FETCHERS else ""))):
            yield from self._sent(method, self._url_in(config), config, client, is_sure=True)
        elif method := self._method(second, "GET" if (client and not receiver) or name in FETCHERS else ""):
            is_direct = name in ("fetch", "Request") and not isinstance(function, Written)
            yield from self._sent(method, first, second, client, is_sure=True, is_direct=is_direct)

    def _url_in(self, config: Value) -> Value:
        keys = self._members.keys(config)
        if not keys and not isinstance(config, Written):
            return UNDEFINED
        found = (self._members.get(config, key) for key in URL_KEYS if key in keys or key == "url")
        return next((one for one in found if texts(one)), UNDEFINED)

    def _method(self, config: Value, default: str) -> str:
        """Empty if it cannot be known."""
        stated = UNDEFINED if config == UNDEFINED else self._members.get(config, "method")
        if "type" in self._members.keys(config) and (fixed(self._members.get(config, "type")) or "").upper() in METHODS:
            stated = self._members.get(config, "type")
        if stated == UNDEFINED:
            return default
        if isinstance(stated, Hole) and "method" not in self._members.keys(config) and self._members.keys(config):
            return default  # options of the caller are spread into it
        return " ".join(word for one in options_of(stated) if (word := (fixed(one) or "").upper()) in METHODS)

    def _sent(
        self,
        methods: str,
        url: Value,
        options: Value,
        client: Client | None,
        *,
        body: Value | None = None,
        is_sure: bool,
        is_direct: bool = False,
    ) -> Iterator[Sent]:
        """Unless it `is_sure` to be a request, as `map.get(key)` is not, the text must look much like a path."""
        keys = self._members.keys(options)
        base = next((self._members.get(options, key) for key in BASE_KEYS if key in keys), client and client.base)
        body = next((self._members.get(options, key) for key in ("data", "body", "json") if key in keys), body)
        parameters = next(
            (self._members.get(options, key) for key in ("params", "query", "searchParams") if key in keys), UNDEFINED
        )
        if {"query", "path"} >= set(named := self._members.keys(parameters)) and named:
            parameters = self._members.get(parameters, "query")
        query = tuple(key for key in self._members.keys(parameters) if re.fullmatch(r"[\w.$\[\]-]+", key))
        has_body = body is not None and not isinstance(body, Constant)
        fields = tuple(key for key in self._members.keys(body or UNDEFINED) if re.fullmatch(r"[\w.$-]+", key))
        pairs = list(zip(methods.split(), texts(url), strict=False))
        # `id ? "PUT" : "POST"` and `id ? "/a/" + id : "/a"` go together.
        if not len(pairs) == len(texts(url)) == len(methods.split()):
            pairs = [(method, text) for method in methods.split() for text in texts(url)]
        for method, text in pairs:
            if not (is_sure or re.match(r"\0*/[\w\0{:]|\0*api/|\0+[a-z][\w-]*/|https?://", text.outline)):
                continue
            whole = text if not base or re.match(r"(\w+:)?//", text.outline) else _under(base, text)
            if address := address_of(whole):
                sends = has_body and method in ("POST", "PUT", "PATCH")
                yield Sent(
                    method, address, is_direct or bool(base), (*address.query, *query), fields if sends else None
                )


def _under(base: Value, text: Text) -> Text:
    """A base that the code chooses among several is as good as unknown."""
    start = base if isinstance(base, Text) and base.outline.strip("\0") else Hole()
    return texts(joined((start, Text(("" if text.outline[:1] == "/" else "/",)), text)))[0]
