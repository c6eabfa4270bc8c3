"""Gives the requests of an app's scripts the types and the names that their TypeScript source has."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace

import tree_sitter_typescript
from tree_sitter import Language

from har_to_tools.catalog.model import PATH_PARAMETER
from har_to_tools.javascript.calls import BODY_KEYS, QUERY_KEYS, CallTracer, ScriptRequest, may_send_request
from har_to_tools.javascript.evaluator import Evaluator
from har_to_tools.javascript.scopes import Scopes
from har_to_tools.javascript.script import Script, arguments_of, calls_in, children, field, unwrap
from har_to_tools.javascript.tree import Node, TreeBudget
from har_to_tools.javascript.typescript.types import TypeReader
from har_to_tools.javascript.values import Frame

_TYPESCRIPT = Language(tree_sitter_typescript.language_typescript())
_TSX = Language(tree_sitter_typescript.language_tsx())
_MAY_HAVE_TYPES = re.compile(
    rb"\b(?:interface|type|enum) \w+ ?[={<e]|\b(?:get|post|put|patch|delete|fetch|request)[<(]"
)


def add_source_types(requests: list[ScriptRequest], sources: Mapping[str, bytes]) -> list[ScriptRequest]:
    """Return the requests with what these TypeScript files, given by name, add to them.

    The files add no request: they also hold code that the bundler dropped, and their imports are not followed.
    """
    budget = TreeBudget()
    scripts = [
        Script(name, source, _TSX if name.endswith("x") else _TYPESCRIPT, budget=budget)
        for name, source in sorted(sources.items())
        if _MAY_HAVE_TYPES.search(source)
    ]
    types = TypeReader(scripts)
    by_method: dict[str, set[str]] = defaultdict(set)
    for request in requests:
        by_method[request.method].add(_route(request))
    typed: dict[tuple[str, str], list[ScriptRequest]] = defaultdict(list)
    for script in scripts:
        for original in _FileReader(script, types).typed_requests():
            # The source may lack the start of the path, which another file adds.
            route, routes = _route(original), by_method[original.method]
            matches = [route] if route in routes else [other for other in routes if other.endswith(route)]
            if len(matches) == 1:
                typed[original.method, matches[0]].append(original)
    return [_with_types(request, typed[request.method, _route(request)]) for request in requests]


def _route(request: ScriptRequest) -> str:
    return PATH_PARAMETER.sub("{}", request.url.path).rstrip("/")


def _with_types(request: ScriptRequest, originals: list[ScriptRequest]) -> ScriptRequest:
    for original in reversed(originals):  # the first one wins
        url = request.url
        old_names, new_names = PATH_PARAMETER.findall(url.path), PATH_PARAMETER.findall(original.url.path)
        for old, new in zip(reversed(old_names), reversed(new_names), strict=False):
            if old in url.guessed_names and new not in (*original.url.guessed_names, *old_names):
                guessed_names = tuple(name for name in url.guessed_names if name != old)
                url = replace(url, path=url.path.replace(f"{{{old}}}", f"{{{new}}}"), guessed_names=guessed_names)
        request = replace(
            request,
            url=url,
            query=original.query or request.query,
            body=original.body or request.body,
            response=original.response or request.response,
        )
    return request


class _FileReader:
    """Reads the calls of one TypeScript file."""

    def __init__(self, script: Script, types: TypeReader) -> None:
        self._script = script
        self._types = types
        self._scopes = Scopes(script)

    def typed_requests(self) -> Iterator[ScriptRequest]:
        """Yield the requests of calls such as `client.post<Order>(path, draft)`, with the types that they state."""
        script, schema_of = self._script, self._types.schema_of
        evaluator = Evaluator({script.url: script})
        tracer = CallTracer(evaluator)
        for call in calls_in(script.root):
            if not may_send_request(script.callee_name(call)):
                continue
            evaluator.reset_steps()
            arguments = arguments_of(call)
            # What an endpoint's own code makes of a response has another type than the response.
            is_changed = self._option(arguments, ("transformResponse",)) is not None
            result = None if is_changed else next(iter(children(field(call, "type_arguments"))), None)
            for request in tracer.trace_call(call, Frame(script)):
                body = self._option(arguments, BODY_KEYS)
                if body is None and script.callee_name(call).lower().endswith(request.method.lower()):
                    body = next(iter(arguments[1:]), None)
                yield replace(
                    request,
                    query=schema_of(self._type_of(self._option(arguments, QUERY_KEYS)), script),
                    body={} if request.body_fields is None else schema_of(self._type_of(body), script),
                    response=schema_of(result, script, is_response=True),
                )

    def _option(self, arguments: list[Node], keys: tuple[str, ...]) -> Node | None:
        """Return the value that an object among a call's arguments has for one of the keys."""
        for member in (member for argument in arguments if argument.type == "object" for member in children(argument)):
            if self._script.key(field(member, "key") or field(member, "name") or member) in keys:
                return field(member, "value") or member
        return None

    def _type_of(self, node: Node | None) -> Node | None:
        """Return the declared type of a variable or parameter, which may be on its way into JSON."""
        node = unwrap(node)
        if node and node.type == "call_expression" and self._script.callee_name(node) == "stringify":
            node = next(iter(arguments_of(node)), None)
        if node is None or node.type not in ("identifier", "shorthand_property_identifier"):
            return None
        declaration = self._scopes.find(self._script.text(node), node)
        if declaration is None or declaration.keys:
            return None
        if declaration.position is None:
            holder = declaration.value and declaration.value.parent
        else:
            holder = next(iter(children(field(declaration.scope, "parameters"))[declaration.position :]), None)
        return field(holder, "type") if holder else None
