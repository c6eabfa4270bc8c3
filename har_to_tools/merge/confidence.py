"""Deciding whether two schemas differ because the API changed, or only because the samples did."""

from typing import Self

import msgspec
from msgspec.structs import replace

from har_to_tools.catalog.model import Operation, Schema
from har_to_tools.catalog.schemas import ALWAYS_SEEN, alternatives, main_type, resolve_reference
from har_to_tools.har.bodies import is_json
from har_to_tools.words.fields import singular_words
from har_to_tools.words.splitting import wordset

# Users choose what a field with one of these names holds, so two records need not agree.
_FREE_FORM = wordset(
    "value default parameter argument arg kwarg conf extra metadata meta context variable property schema example"
)
# At the top of a response these are envelopes. Inside a record they can hold anything.
_FREE_FORM_IN_RECORD = wordset("data payload content result resource detail definition config option attribute input")


class SchemaPosition(msgspec.Struct, frozen=True):
    """Where a schema is in an operation. That decides what a difference between its old and new version proves."""

    path: str = ""  # such as `items[].price`; empty for the whole body
    is_request: bool = False
    is_exact: bool = False  # both versions come from a spec
    is_free_form: bool = False  # any value may occur, so a difference proves nothing
    is_singleton: bool = False  # every sample shows the same record
    is_in_record: bool = False  # inside an array's item, or an object with an `id`
    has_other_query: bool = False  # other parameters were sent, and they may choose the response's type
    has_new_query: bool = False  # a parameter was sent for the first time, and it may choose the response's fields

    @classmethod
    def of_body(cls, old: Operation, new: Operation, media: str, *, is_request: bool, is_exact: bool = False) -> Self:
        """The position of a whole request or response body."""
        old_query, new_query = _query_names(old), _query_names(new)
        has_arguments = bool(old.body or new.body or old_query or new_query or "{" in old.path + new.path)
        # The types in a text body are guessed from its values, and a search sends whatever the page's URL held.
        has_unreliable_types = not is_json(media) or (is_request and new.effect == "read")
        is_sampled_response = not is_exact and not is_request
        return cls(
            is_request=is_request,
            is_exact=is_exact,
            is_free_form=has_unreliable_types and not is_exact,
            is_singleton=not has_arguments and not is_request,
            has_other_query=is_sampled_response and old_query != new_query,
            has_new_query=is_sampled_response and not new_query <= old_query,
        )

    def field(self, name: str, parent: Schema) -> Self:
        """The position of a field of the object here."""
        is_in_record = self.is_in_record or "id" in parent.get("properties", ())
        last_noun = singular_words(name)[-1:]
        has_free_form_name = not _FREE_FORM.isdisjoint(last_noun) or (
            is_in_record and not _FREE_FORM_IN_RECORD.isdisjoint(last_noun)
        )
        return replace(
            self,
            path=f"{self.path}.{name}".removeprefix("."),
            is_free_form=self.is_free_form or (has_free_form_name and not self.is_exact),
            is_in_record=is_in_record,
        )

    def item(self) -> Self:
        """The position of an item of the array here."""
        return replace(self, path=f"{self.path}[]", is_singleton=False, is_in_record=True)

    def map_value(self) -> Self:
        """The position of a value of the map here."""
        path = f"{self.path}.*".removeprefix(".")
        return replace(self, path=path, is_free_form=not self.is_exact, is_singleton=False)

    def as_free_form(self) -> Self:
        return replace(self, is_free_form=True)

    def proves_type_change(self, old_types: set[str], new_types: set[str]) -> bool:
        """Whether these JSON types show that the value here has changed its type."""
        is_chosen_by_query = self.has_other_query and not self.path
        if self.is_free_form or is_chosen_by_query:
            return False
        return bool(old_types and new_types) and old_types.isdisjoint(new_types)

    def can_compare_fields(self, old: Schema, new: Schema) -> bool:
        """Whether two objects are the same kind of record, so that an added or missing field means something."""
        if self.is_exact:
            return True
        if self.is_free_form or "additionalProperties" in old or "additionalProperties" in new:
            return False
        old_fields, new_fields = old.get("properties", {}).keys(), new.get("properties", {}).keys()
        if not old_fields or not new_fields:
            return False
        return len(old_fields & new_fields) >= min(len(old_fields), len(new_fields)) / 2

    def proves_removal(self, name: str, old: Schema, new: Schema) -> bool:
        """Whether a field that `new` lacks was removed: it was always there, and enough samples now lack it."""
        if self.is_exact:
            return True
        if self.is_singleton and not self.is_in_record:
            return name in always_present_fields(old)
        has_enough_samples = "required" in new
        return name in old.get("required", ()) and has_enough_samples and not self.has_new_query

    def proves_addition(self, name: str, new: Schema) -> bool:
        """Whether a field that only `new` has was added. An optional one may have been missed before."""
        if self.is_exact:
            return True
        if self.is_singleton:
            return name in always_present_fields(new)
        return not self.has_new_query and name in new.get("required", ())


def always_present_fields(schema: Schema) -> list[str]:
    """The fields that every sample had, even if the samples were too few to make them required."""
    return [*schema.get("required", ()), *schema.get(ALWAYS_SEEN, ())]


def options_by_type(schema: Schema, definitions: dict[str, Schema]) -> dict[str, list[Schema]]:
    """Group the options of a union, or a single schema, by JSON type. References are kept, and null is left out.

    Samples cannot tell 1 from 1.0, so an integer counts as a number.
    """
    options: dict[str, list[Schema]] = {}
    for option in alternatives(resolve_reference(schema, definitions)) or [schema]:
        definition = resolve_reference(option, definitions)
        if variants := alternatives(definition):  # a union inside a union is a union of objects
            options.setdefault("object", []).extend(variants)
        elif (json_type := main_type(definition)) and json_type != "null":
            options.setdefault("number" if json_type == "integer" else json_type, []).append(option)
    return options


def _query_names(operation: Operation) -> set[str]:
    return {parameter.name for parameter in operation.parameters if parameter.location == "query"}
