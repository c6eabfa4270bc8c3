"""For each operation, a request to copy and an example response. Every value in them is invented."""

import json
from dataclasses import dataclass

from msgspec.structs import replace

from har_to_tools.catalog.memo import once_per_value
from har_to_tools.catalog.model import PRIVATE_NAME, Catalog, Operation, Schema
from har_to_tools.catalog.schemas import pointer_keys
from har_to_tools.catalog.suppliers import Supplier, Suppliers
from har_to_tools.errors import InputError
from har_to_tools.export.text import dotted_path
from har_to_tools.export.wiki.commands import Commands, code
from har_to_tools.export.wiki.shell import indent_json, variable_name, with_variable_names
from har_to_tools.export.wiki.signing_in import sign_in_script
from har_to_tools.export.wiki.values import ExampleCall, Placeholder, invent_response
from har_to_tools.har.bodies import is_json
from har_to_tools.har.exact_json import write_json
from har_to_tools.infer.paging.arguments import PagingArgument, paging_arguments
from har_to_tools.protocols.registry import protocol_of
from har_to_tools.protocols.styles import to_json

# What a damaged catalog or an odd spec can cause. An example is never worth a failed conversion.
BUILD_ERRORS = (InputError, ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError)
_MAX_LENGTH = 20_000
_MAX_SEARCHED = 500  # operations; with more, only the recorded links supply ids, since the search is quadratic


@dataclass(slots=True)
class Snippet:
    """A block of code. It has no control character but the line break."""

    text: str
    language: str


@dataclass(slots=True)
class Example:
    """How to call one operation. The notes come first, and have code in backticks."""

    request: Snippet | None
    notes: list[str]
    response: Snippet | None


class Examples:
    """Writes the examples of one catalog."""

    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog
        self.commands = Commands(catalog)
        self._by_name = {operation.name: operation for operation in catalog.operations}
        is_small = len(catalog.operations) <= _MAX_SEARCHED
        self._suppliers = Suppliers(catalog, catalog.operations) if is_small else None
        self.known_paging: dict[str, tuple[str, ...]] = {}  # by operation: the names of its paging arguments

    def of(self, operation: Operation) -> Example:
        try:
            request, notes = self._request(operation)
            if request and len(request.text) > _MAX_LENGTH:
                request, notes = None, ["The request is too long to show here. `openapi.json` describes it."]
        except BUILD_ERRORS:
            request, notes = None, ["No example of the request could be made."]
        if paging := self.paging_of(operation):
            notes.append(
                f"It pages with {' and '.join(code(dotted_path((*item.path[:-1], item.name))) for item in paging)}."
            )
        try:
            return Example(request, notes, self._response(operation, notes))
        except BUILD_ERRORS:
            return Example(request, notes, None)

    def paging_of(self, operation: Operation) -> list[PagingArgument]:
        """Return the surest argument of each kind by which the operation pages."""
        found = [item for item in paging_arguments(operation, self.catalog) if item.kind != "mark"]
        surest = [*reversed({item.kind: item for item in reversed(found)}.values())]
        self.known_paging[operation.name] = tuple([item.name for item in surest])
        return surest

    def paging_names(self, operation: Operation) -> frozenset[str]:
        if operation.name not in self.known_paging:
            self.paging_of(operation)
        return frozenset(self.known_paging[operation.name])

    def _request(self, operation: Operation) -> tuple[Snippet | None, list[str]]:
        if reason := protocol_of(operation).why_not_callable():
            return None, [f"It {reason}."]
        if self.commands.sign_in and self.catalog.is_sign_in_operation(operation):
            script, placeholders = sign_in_script(self.commands)
            return Snippet(script, "bash"), self.placeholder_notes(operation, placeholders)
        return self.request_for(operation, ExampleCall(operation, self.catalog))

    def request_for(self, operation: Operation, call: ExampleCall) -> tuple[Snippet, list[str]]:
        """Return the command or the messages for a call, and the notes for them."""
        commands, protocol = self.commands, protocol_of(operation)
        notes = self.placeholder_notes(operation, call.placeholders)
        schemes = commands.schemes_of(operation)
        operation = replace(operation, constants=call.constants)
        try:
            request, options = commands.build(operation, call.bound, schemes)
            if transcript := protocol.transcript(request):
                url = operation.origin + request.url.removeprefix(request.origin)
                notes = [f"curl cannot send this. {transcript.how.replace('`', '')}", *notes]
                return _message([url, *filter(None, transcript.messages)], "text"), notes
            command = commands.curl(operation, request, options)
        except InputError:
            arguments = to_json({argument.key: value for argument, value in call.bound})
            advice = (
                "No curl command can send this, as when its body is binary. `har-to-tools call` takes these arguments."
            )
            return _message(indent_json(arguments).split("\n"), "json"), [advice, *notes]

        lines = []
        for scheme in schemes:
            if scheme.source and (line := commands.fetch_csrf_token(operation, scheme)):
                lines.append(line)
            elif scheme.source:
                name = commands.variable_of(scheme, operation.origin)
                notes.append(
                    f"Set `{name}` to the {code(scheme.key)} that {code(scheme.source.path)} has for this action."
                )
        if operation.effect != "read":
            # A variable of its own, so that confirming one write does not confirm the next that is pasted.
            name, verb = (
                variable_name("SEND", operation.name),
                "changes" if operation.effect == "write" else "may change",
            )
            notes.insert(0, f"This command {verb} data, so it runs only after `{name}=yes`.")
            lines.append(f': "${{{name}:?this {verb} data}}" &&')
        return Snippet("\n".join((*lines, command)), "bash"), notes

    def _response(self, operation: Operation, notes: list[str]) -> Snippet | None:
        successes = (response for response in operation.responses if response.status < 300)
        contents = [pair for response in successes for pair in response.content.items()]
        for media, schema in sorted(contents, key=lambda pair: not is_json(pair[0])):
            if snippet := _example_response((is_json(media), schema), self.catalog):
                if not is_json(media):
                    notes.append(f"The response is {code(media)}. Its fields are shown as JSON.")
                return snippet
        return None

    def placeholder_notes(self, operation: Operation, placeholders: list[Placeholder]) -> list[str]:
        """Say what to put in each variable, and where to find it."""
        notes = []
        suppliers = self._suppliers_for(operation) if placeholders else {}
        for placeholder in placeholders:
            value = code(dotted_path(placeholder.keys))
            keys = placeholder.keys[:-1] if placeholder.keys[-1] == "0" else placeholder.keys
            if placeholder.holds == "private constant":
                value += f", which is not published. It is in `{PRIVATE_NAME}`, beside the catalog"
            elif placeholder.holds == "positional":
                value = "a JSON list of the arguments. Their order is not known: see a request in a browser"
            elif placeholder.holds == "file":
                value = "the path of a file"
            elif supplier := suppliers.get(placeholder.keys) or suppliers.get(keys):
                source = code(dotted_path(supplier.keys)) if supplier.keys else "a record's id"
                value = f"{source} from {code(supplier.operation.name)}"
                value += " (a guess from the names)" if supplier.is_guess else ""
            else:
                value = f"your value for {value}"
            notes.append(f"Set `{placeholder.variable}` to {value}.")
        return notes

    def _suppliers_for(self, operation: Operation) -> dict[tuple[str, ...], Supplier]:
        if self._suppliers:
            return self._suppliers.find(operation)
        return {
            (link.argument,): Supplier(self._by_name[link.operation], tuple(pointer_keys(link.pointer)), is_guess=False)
            for link in reversed(operation.links)
            if link.operation in self._by_name
        }


@once_per_value
def _example_response(content: tuple[bool, Schema], catalog: Catalog) -> Snippet | None:
    is_sent_as_json, schema = content
    value = invent_response(schema, catalog.schemas)
    if value is None or not (is_sent_as_json or isinstance(value, dict | list)):
        return None
    text = indent_json(write_json(value))
    return _message(text.split("\n"), "json") if len(text) <= _MAX_LENGTH else None


def _message(lines: list[str], language: str) -> Snippet:
    """Join lines that no shell reads. A character that cannot be shown is escaped as in JSON."""
    return Snippet(with_variable_names("\n".join(map(_visible, lines))), language)


def _visible(text: str) -> str:
    if text.isprintable():
        return text
    return "".join(letter if letter.isprintable() else json.dumps(letter)[1:-1] for letter in text)
