"""What the catalog knows about fields and arguments, by their names."""

from collections import Counter, defaultdict
from collections.abc import Hashable
from typing import Literal

from har_to_tools.catalog.model import Schema
from har_to_tools.catalog.schemas import alternatives, main_type, map_children
from har_to_tools.merge.kin.places import Words
from har_to_tools.merge.kin.records import Types
from har_to_tools.safety.arguments import role_of
from har_to_tools.words.fields import is_envelope_name
from har_to_tools.words.splitting import split_words

Side = Literal["reply", "query", "body", "search"]  # `body` is that of a write, and `search` that of a read

SCALARS = ("string", "integer", "number", "boolean")
TYPE_KEYWORDS = ("type", "format", "items", "properties", "additionalProperties", "anyOf")
# True of one field of one kind of record, and not of others with its name. A default is never shared.
DETAILS = ("description", "enum", "minimum", "maximum", "minLength", "maxLength")
_TYPING_KEYWORDS = frozenset(("type", "$ref", "anyOf", "oneOf", "allOf", "properties", "enum"))
_MIN_AGREEMENT = 0.8
_MIN_NAMES_WITH_AFFIX = 3
_MAX_COPIED_NODES = 80
_MAX_COPIED_DEPTH = 5
_MAX_CHOICES = 50


def is_blank(schema: Schema) -> bool:
    return _TYPING_KEYWORDS.isdisjoint(schema)


def copy_shape(schema: Schema, types: Types, keywords: tuple[str, ...] = (*TYPE_KEYWORDS, *DETAILS)) -> Schema:
    """Return a copy of limited size, without references, that requires nothing."""
    nodes = 0

    def copy(node: Schema, depth: int) -> Schema:
        nonlocal nodes
        nodes += 1
        node = types.plain(node) | {key: node[key] for key in DETAILS if key in node}
        if depth >= _MAX_COPIED_DEPTH or (depth and nodes > _MAX_COPIED_NODES):
            kind = main_type(node)
            return ({"type": kind} if kind else {}) | ({"items": {}} if kind == "array" else {})
        kept = {key: value for key, value in node.items() if key in keywords}
        if "anyOf" in kept:
            kept["anyOf"] = alternatives(node)
        return map_children(kept, lambda child: copy(child, depth + 1))

    return copy(schema, 0)


class FieldIndex:
    """The typed fields of responses and the typed arguments."""

    def __init__(self, types: Types) -> None:
        self._types = types
        self._of_kind: dict[tuple[Side, Words, Words], Schema] = {}
        self._choices: defaultdict[tuple[Words, Words], dict[object, None]] = defaultdict(dict)
        self._other_values: defaultdict[tuple[Words, Words], dict[object, None]] = defaultdict(dict)  # examples
        self._names: set[Words] = set()
        self._voters: defaultdict[Hashable, list[Schema]] = defaultdict(list)  # by side and name, and by affix
        self._winners: dict[Hashable, tuple[Schema, int]] = {}  # counted only when asked for, as few are

    def add(self, side: Side, kind: Words, name: str, schema: Schema) -> None:
        item, words = self._types.item(schema), split_words(name)
        if is_blank(item) or not words or item.get("format") == "binary":
            return
        known = self._of_kind.setdefault((side, kind, words), schema)
        if "description" in schema and "description" not in known:
            self._of_kind[side, kind, words] = schema
        json_type = main_type(item)
        choices = dict.fromkeys(filter(None, item["enum"])) if "enum" in item and json_type == "string" else None
        if choices:
            self._choices[kind, words] |= choices
        if "examples" in item and json_type == "string":
            self._other_values[kind, words] |= dict.fromkeys(filter(None, item["examples"]))
        if is_envelope_name(name):  # `value` and `data` hold anything
            return
        self._voters[side, words].append(schema)
        if choices and len(words) > 1 and side != "reply" and role_of(name) != "sort":
            self._choices[(), words] |= choices
        if words not in self._names and (side != "search" or json_type in SCALARS):
            self._names.add(words)
            for affix in _affixes(words):
                self._voters[affix].append(schema)

    def of_kind(self, sides: tuple[Side, ...], kind: Words, words: Words) -> Schema | None:
        """The same field of the same kind of record, from the first side that has it."""
        for side in sides:
            if found := self._of_kind.get((side, kind, words)):
                return found
        return None

    def choices(self, kind: Words, words: Words) -> list[object]:
        """The values that this field of this kind of record is known to take. A long name needs no kind."""
        if not self._choices:
            return []
        # A name may spell out another kind of record and its field: `last_order_state`.
        spelled = [(words[start:-1], words[-1:]) for start in range(len(words) - 1)]
        key = next(filter(self._choices.get, [(kind, words), ((), words), *spelled]), None)
        # A write may offer only some of the states that a filter was seen with.
        choices = self._choices[key] | self._other_values[key] if key else {}
        return list(choices) if len(choices) <= _MAX_CHOICES else []

    def named(self, sides: tuple[Side, ...], words: Words) -> Schema | None:
        """The type on which the fields with this name agree, from the first side that has any."""
        side = next((side for side in sides if (side, words) in self._voters), None)
        return self._agreed((side, words), 1) if side else None

    def named_alike(self, words: Words) -> Schema | None:
        """The scalar type of a name that this one ends with, as in `next_start_date`.

        Otherwise the one on which names with the same last or first word agree: `…_at`, `is_…`.
        """
        for start in range(1, len(words) - 1):
            found = self.named(("reply",), words[start:])
            if found and self._types.type_of(found) in SCALARS:
                return found
        for affix in _affixes(words) if len(words) > 1 else ():
            if affix in self._voters:
                is_a_name = affix[0] == "last" and words[-1:] in self._names  # `cursor` for `next_cursor`
                found = self._agreed(affix, 1 if is_a_name else _MIN_NAMES_WITH_AFFIX)
                # A first word is more often the subject, as in `order_total`. Only for flags does it give the type.
                if found and self._types.type_of(found) in (SCALARS if affix[0] == "last" else ("boolean",)):
                    return found
        return None

    def _agreed(self, key: Hashable, min_votes: int) -> Schema | None:
        if key not in self._winners:
            self._winners[key] = self._count_votes(self._voters[key])
        schema, count = self._winners[key]
        return schema if count >= max(min_votes, _MIN_AGREEMENT * len(self._voters[key])) else None

    def _count_votes(self, voters: list[Schema]) -> tuple[Schema, int]:
        """Return an example of the most common type, and the number of fields that have it."""
        votes: Counter[Hashable] = Counter()
        examples: dict[Hashable, Schema] = {}
        for schema in voters:
            item = self._types.item(schema)
            kind = "number" if main_type(item) == "integer" else main_type(item)
            shape = self._types.type_of(schema) == "array", kind, frozenset(item.get("properties", ()))
            votes[shape] += 1
            # Keep the one that claims least.
            known = self._types.item(examples.setdefault(shape, schema))
            if ("format" in known and known["format"] != item.get("format")) or main_type(item) == "number":
                plain = {"type": "number" if main_type(item) == "number" else main_type(known)}
                examples[shape] = {"type": "array", "items": plain} if shape[0] else plain
        ((winner, count),) = votes.most_common(1)
        return examples[winner], count


def _affixes(words: Words) -> list[tuple[str, str]]:
    return [("last", words[-1]), *([("first", words[0])] if len(words) > 1 else [])]
