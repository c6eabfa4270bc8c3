"""Mock data for a GraphQL document. It has every selected field, since clients reject a response that lacks one."""

from collections.abc import Iterator
from typing import Any

from graphql.language import ast

from har_to_tools.har.made_up import MOCK_ID
from har_to_tools.protocols.graphql_document import GraphQLDocument
from har_to_tools.words.fields import is_envelope_name, singular_words
from har_to_tools.words.splitting import is_plural, pascal_case, split_words
from har_to_tools.words.verbs import WRITE_VERBS

Json = dict[str, Any]
_TYPE = "__typename"
_MAX_FIELDS = 5_000
_SCALARS = {"id": str(MOCK_ID), "success": True, "ok": True, "name": "", "title": "", "message": ""}
_SINGULAR_ENDINGS = ("ss", "Settings", "status", "Status", "Fields")


def mock_data(document: GraphQLDocument, record: Json | None) -> Json:
    """Build the `data` of a mock response. The record goes where the document selects its fields."""
    builder = _Builder(document.fragments)
    fields = builder.fields(document.operation.selection_set, None, [])
    return {_key(node): builder.value(node, {}, record) for node in list(fields)}


def _key(node: ast.FieldNode) -> str:
    return (node.alias or node.name).value


class _Builder:
    """Builds the values of fields, within a budget."""

    def __init__(self, fragments: dict[str, ast.FragmentDefinitionNode]) -> None:
        self._fragments = fragments
        self._budget = _MAX_FIELDS

    def fields(
        self, selections: ast.SelectionSetNode, type_name: object, types: list[str], within: tuple[str, ...] = ()
    ) -> Iterator[ast.FieldNode]:
        """The selected fields, with those of fragments. The type of each fragment is added to `types`.

        `within` names the enclosing fragments, so that a cycle of them ends.
        """
        for node in selections.selections:
            self._budget -= 1
            if self._budget < 0:
                return
            if isinstance(node, ast.FieldNode):
                yield node
                continue
            name = node.name.value if isinstance(node, ast.FragmentSpreadNode) else ""
            fragment = node if isinstance(node, ast.InlineFragmentNode) else self._fragments.get(name)
            if fragment is None or (name and name in within):
                continue
            condition = fragment.type_condition.name.value if fragment.type_condition else ""
            if "Error" not in condition or condition == type_name:
                types += [condition] if condition else []
                yield from self.fields(fragment.selection_set, type_name, types, (*within, name))

    def value(self, node: ast.FieldNode, known: Json, record: Json | None) -> Any:
        """The value of a field of an object. `known` has some of the object's values; `record` still needs a place."""
        name = node.name.value
        value = known.get(_key(node), known.get(name))
        if not node.selection_set:
            return value if value is not None else _scalar(name, has_record=record is not None)
        if name.lower().endswith(("error", "errors")):
            return [] if name.endswith("s") else None
        if isinstance(value, list):
            return [self._object(name, node.selection_set, item, None) for item in value if isinstance(item, dict)]
        if value is None and (_key(node) in known or name in known):
            return None
        data = self._object(name, node.selection_set, value if isinstance(value, dict) else {}, record)
        is_page = "id" not in data and any(isinstance(data[key], list) and is_envelope_name(key) for key in data)
        if isinstance(value, dict) or is_page or not name.endswith("s") or name.endswith(_SINGULAR_ENDINGS):
            return data
        return [data] if record is not None or not WRITE_VERBS.isdisjoint(split_words(name)[:1]) else []

    def _object(self, name: str, selections: ast.SelectionSetNode, known: Json, record: Json | None) -> Json:
        types: list[str] = []
        nodes = list(self.fields(selections, known.get(_TYPE), types))
        if record and any(node.name.value in record.keys() - {_TYPE} and not node.selection_set for node in nodes):
            known, record = record | {"id": record.get("id", _SCALARS["id"])}, None
        data: Json = {}
        for node in nodes:
            data[_key(node)] = _combined(data.get(_key(node)), self.value(node, known, record))
        if _TYPE in data and not known.get(_TYPE):
            words = [word for word in singular_words(name) if word not in WRITE_VERBS]
            is_record = "id" in data and words and not is_envelope_name(name)
            data[_TYPE] = next(iter(types), pascal_case(" ".join(words)) if is_record else "Result")
        return data


def _combined(first: Any, second: Any) -> Any:
    """The value of a field that two fragments select, each with fields of its own."""
    if isinstance(first, dict) and isinstance(second, dict):
        return first | {key: _combined(first.get(key), value) for key, value in second.items()}
    if isinstance(first, list) and isinstance(second, list):
        return list(map(_combined, first, second))
    return second if first is None else first


def _scalar(name: str, *, has_record: bool) -> Any:
    words = split_words(name)
    if name.lower().endswith("errors"):
        return []
    if words[-1:] == ("count",) or (words[:1] == ("total",) and any(map(is_plural, words))):
        return int(has_record)
    return _SCALARS.get(name)
