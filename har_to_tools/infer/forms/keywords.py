"""Describe arguments by the fields that filled them: label, help, choices, limits, default and type."""

from collections.abc import Iterator
from types import NoneType

from har_to_tools.catalog.model import Operation, Schema
from har_to_tools.catalog.schemas import EXPECTED, SOURCE, main_type
from har_to_tools.har.bodies import FORM, MULTIPART
from har_to_tools.infer.endpoint import Endpoint
from har_to_tools.infer.forms.ties import Sighting
from har_to_tools.infer.schemas.shape import ARRAY_ITEM, KeyPath, Shape
from har_to_tools.privacy.forms import may_describe, may_explain, may_list, may_state_number
from har_to_tools.privacy.vocabulary import Vocabulary
from har_to_tools.words.fields import is_private_name

_FROM_FORM = {SOURCE: "form"}
_TYPES_BY_KIND = {"text": str, "password": str, "date": str, "number": float, "boolean": bool, "choices": list}
_KEYWORDS_BY_TYPE = {
    "string": ("enum", "examples", "minLength", "maxLength"),
    "integer": ("minimum", "maximum"),
    "number": ("minimum", "maximum"),
}
_SENTENCE_ENDS = (".", "?", "!", "。", "？", "…")


def filled_arguments(endpoint: Endpoint) -> Iterator[tuple[str, list[Shape], list[Sighting]]]:
    """Yield each argument that a field filled: its media type, the shapes that lead to it, and the fields."""
    for (location, *keys), sightings in endpoint.forms.sightings.items():
        for media, root in ({FORM: endpoint.query} if location == "query" else endpoint.bodies).items():
            if shapes := _follow(root, tuple(keys)):
                yield media, shapes, sightings


def _follow(root: Shape, keys: KeyPath) -> list[Shape]:
    """The shapes from the root to a position. Empty if one of the keys turned out to be a map's."""
    shapes = [root]
    for key in keys:
        record = shapes[-1].record
        child = shapes[-1].items if key == ARRAY_ITEM else record and record.properties.get(str(key))
        if not child:
            return []
        shapes.append(child)
    return shapes


def find_keywords(endpoint: Endpoint, operation: Operation, vocabulary: Vocabulary) -> dict[Shape, Schema]:
    """Return the keywords for each argument that a field filled. One without a type gets its field's, in place."""
    found = {}
    for media, shapes, sightings in filled_arguments(endpoint):
        shape = shapes[-1]
        keywords = _describe(shape.name, sightings, vocabulary) | _find_limits(sightings, vocabulary)
        keywords |= _list_choices(shape, sightings, operation, vocabulary)
        if _add_type(shape, sightings, is_text=media in (FORM, MULTIPART) and len(shapes) == 2):
            keywords |= _FROM_FORM
        # In any other form, a field starts with what the record happens to have.
        if operation.name.startswith(("create_", "add_")) and all(seen.is_new_record for seen in sightings):
            keywords |= _find_default(shape.name, sightings, keywords.get("enum", []), vocabulary)
        found[shape] = keywords
    return found


def _describe(name: str, sightings: list[Sighting], vocabulary: Vocabulary) -> Schema:
    """The fullest label and help that may be published. The order in which forms were used does not matter."""
    descriptions = []
    for field, _ in sightings:
        label = field.label if may_describe(field.label, name, vocabulary) else ""
        explanation = field.help if field.help != label and may_explain(field.help, vocabulary) else ""
        separator = "." if label and explanation and not label.endswith(_SENTENCE_ENDS) else ""
        descriptions.append(f"{label}{separator} {explanation}".strip())
    best = max(sorted(descriptions), key=len)
    return {"description": best} if best else {}


def _find_limits(sightings: list[Sighting], vocabulary: Vocabulary) -> Schema:
    """The limits that every form had. A limit on a number may be a record's, such as its stock."""
    limits: Schema = {}
    for keyword, attribute, values in (
        ("minimum", "min", {field.minimum for field, _ in sightings}),
        ("maximum", "max", {field.maximum for field, _ in sightings}),
        ("minLength", "", {field.min_length for field, _ in sightings}),
        ("maxLength", "", {field.max_length for field, _ in sightings}),
    ):
        if len(values) == 1 and (value := values.pop()) is not None:
            limit = int(value) if value == int(value) else value
            if not attribute or may_state_number(limit, attribute, vocabulary):
                limits[keyword] = limit
    return limits


def _list_choices(shape: Shape, sightings: list[Sighting], operation: Operation, vocabulary: Vocabulary) -> Schema:
    sent = {str(value) for value in (shape.items or shape).values | shape.values} - {""}
    choices = {choice for field, _ in sightings for choice in field.choices}
    if not may_list(choices, shape.name, vocabulary):
        return {}
    if any(field.kind == "text" for field, _ in sightings):  # it only suggests them
        return {"examples": sorted(choices)}
    if not all(vocabulary.files.lists_together({value, *choices}) for value in sent - choices):
        return {}  # the argument takes other values too
    if operation.effect == "read":  # a filter starts at "All", for which it sends nothing
        choices -= {value for field, _ in sightings for value in field.initial}
    return {"enum": sorted(choices | sent)} if len(choices | sent) > 1 else {}


def _add_type(shape: Shape, sightings: list[Sighting], *, is_text: bool) -> bool:
    """Give the field's type to an argument that was only null, empty or typed. Returns whether it did."""
    types = set()
    for field, _ in sightings:
        has_words = field.kind == "choice" and any(not choice.isdigit() for choice in field.choices)
        types.add(str if has_words else _TYPES_BY_KIND.get(field.kind))
    kind = types.pop() if len(types) == 1 else None
    is_empty_text = is_text and kind is float and shape.values <= {""}
    if kind is None or not (shape.types.keys() <= {NoneType} or is_empty_text):
        return False
    shape.types[kind] = shape.types.pop(str, 0)
    shape.formats = ()
    return True


def _find_default(name: str, sightings: list[Sighting], enum: list[str], vocabulary: Vocabulary) -> Schema:
    """What every form started with. A text never counts: it may be the user's own name or address."""
    starts = {(field.kind, field.initial) for field, _ in sightings}
    kind, initial = starts.pop()
    if starts or len(initial) != 1 or is_private_name(name):
        return {}
    (value,) = initial
    if kind == "boolean":
        return {"default": value == "true"}
    if kind == "number" and value.removeprefix("-").isdecimal() and may_state_number(int(value), name, vocabulary):
        return {"default": int(value)}
    return {"default": value} if kind == "choice" and value in enum else {}


def with_form_keywords(schema: Schema, keywords: Schema) -> Schema:
    """Add to an argument's schema those of the keywords that suit its type."""
    json_type = main_type(schema) or ""
    names = ["description", SOURCE, EXPECTED, *_KEYWORDS_BY_TYPE.get(json_type, ())]
    default_types = {bool: ("boolean",), int: ("integer", "number"), str: ("string",)}
    if json_type in default_types.get(type(keywords.get("default")), ()):
        names.append("default")
    added = {name: keywords[name] for name in names if name in keywords}
    if "enum" in added:
        added |= _FROM_FORM | {"enum": added["enum"] + [None] * isinstance(schema["type"], list)}
    if json_type == "array" and "enum" in keywords:
        added["items"] = with_form_keywords(schema.get("items") or {"type": "string"}, {"enum": keywords["enum"]})
    return schema | added
