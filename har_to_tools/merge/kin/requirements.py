"""Guessing which fields a write cannot do without."""

from collections.abc import Collection

from har_to_tools.catalog.kin import schema_without_kin
from har_to_tools.catalog.model import Operation, Schema
from har_to_tools.catalog.schemas import is_nullable
from har_to_tools.merge.confidence import always_present_fields
from har_to_tools.merge.kin.places import Place, Words
from har_to_tools.words.fields import singular_words
from har_to_tools.words.splitting import split_words


def needed_fields(
    fields: dict[str, Schema], operation: Operation, place: Place, record: Schema, kinds: Collection[Words]
) -> list[str]:
    """The fields without which the write would mean nothing. `kinds` are those of all the API's records."""
    if operation.effect == "read":
        return []
    names = {split_words(name) for name in fields}
    has_key = ("key",) in names or operation.path.rstrip("/").lower().endswith("key}")
    needed = []
    for name, field in fields.items():
        words = split_words(name)
        is_content = (words == ("value",) and has_key) or (len(fields) == 1 and operation.method == "PUT")
        is_defining = place.role == "create" and (
            (words == ("name",) and name in record.get("properties", ()) and not place.verb)
            or (words[-1:] == ("id",) and (kind := singular_words(name)[:-1]) in kinds and kind != place.kind)
            or (words[:1] in (("from",), ("to",)) and {("from", *words[1:]), ("to", *words[1:])} <= names)
        )
        if is_content or (is_defining and not (is_nullable(field) or "default" in field or _was_null(name, record))):
            needed.append(name)
    return needed


def _was_null(name: str, record: Schema) -> bool:
    """Whether a stored record had null there. A field that was only ever null has a blank schema."""
    field = schema_without_kin(record.get("properties", {}).get(name, {}))
    return is_nullable(field) if field else name in always_present_fields(record)
