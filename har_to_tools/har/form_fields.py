"""The fields of the form or filter that sent a request. `fields.js` describes them, and `_form` in a HAR has them."""

from typing import Annotated, Literal

import msgspec

MAX_FIELDS = 80
_Text = Annotated[str, msgspec.Meta(max_length=600)]
_Texts = Annotated[tuple[_Text, ...], msgspec.Meta(max_length=100)]
_Length = Annotated[int, msgspec.Meta(ge=0, le=1 << 31)]
_Number = Annotated[float, msgspec.Meta(gt=-1e15, lt=1e15)]


class FormField(msgspec.Struct, frozen=True, omit_defaults=True, rename="camel"):
    """One field as the page showed it. Any of its texts may be the site's data."""

    kind: Literal["text", "password", "date", "number", "boolean", "choice", "choices", "file"] = "text"
    name: _Text = ""
    label: _Text = ""
    help: _Text = ""
    is_required: bool = False
    values: _Texts = ()  # what it held when the form was sent
    initial: _Texts = ()  # what it held before anything was entered; never for a text
    was_empty: bool = False  # before anything was entered
    choices: _Texts = ()  # the values of all its options; empty if there may be more
    minimum: _Number | None = None
    maximum: _Number | None = None
    min_length: _Length | None = None
    max_length: _Length | None = None


def read_fields(described: object) -> tuple[FormField, ...]:
    """Read a list of fields from a page or a HAR. What is not a field is left out."""
    if not isinstance(described, list):
        return ()
    fields = []
    for field in described[:MAX_FIELDS]:
        try:
            fields.append(msgspec.convert(field, FormField))
        except ValueError:
            continue
    return tuple(fields)
