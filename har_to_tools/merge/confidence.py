"""When two schemas differ because the API changed, and when only because the samples did."""

from dataclasses import dataclass, replace
from typing import Self

from har_to_tools.catalog.model import Operation, Schema
from har_to_tools.catalog.schemas import ALWAYS_SEEN, alternatives, main_type, resolved
from har_to_tools.har.bodies import is_json
from har_to_tools.words.fields import nouns
from har_to_tools.words.splitting import wordset

# What lies under these names is the user's to shape, so no two records need agree.
_FREE_FORM = wordset(
    "value default parameter argument arg kwarg conf extra metadata meta context variable property schema example"
)
# These wrap a response at its top, and hold anything further down.
_FREE_WITHIN_RECORD = wordset("data payload content result resource detail definition config option attribute input")


@dataclass(frozen=True)
class Place:
    """Where in an operation a schema stands, and so how far its samples can be trusted."""

    path: str = ""
    is_request: bool = False
    is_exact: bool = False  # both sides come from a spec
    is_free: bool = False
    is_single: bool = False  # every sample shows the same record
    is_asked_otherwise: bool = False  # other parameters were sent, and they may choose the response's form
    is_asked_anew: bool = False  # a parameter was sent that never was before, and it may choose the fields
    in_record: bool = False

    @classmethod
    def of(cls, old: Operation, new: Operation, media: str, *, is_request: bool, is_exact: bool = False) -> Self:
        asked = [{one.name for one in side.parameters if one.location == "query"} for side in (old, new)]
        takes_nothing = not (old.body or new.body or any(asked) or "{" in old.path + new.path)
        return cls(
            is_request=is_request,
            is_exact=is_exact,
            # The types of text are guessed from its values, and a search takes whatever a page's address held.
            is_free=not is_exact and (not is_json(media) or (is_request and new.effect == "read")),
            is_single=takes_nothing and not is_request,
            is_asked_otherwise=not is_exact and not is_request and asked[0] != asked[1],
            is_asked_anew=not is_exact and not is_request and not asked[1] <= asked[0],
        )

    def field(self, name: str, holder: Schema) -> Self:
        in_record = self.in_record or "id" in holder.get("properties", ())
        last = nouns(name)[-1:]
        is_free = not _FREE_FORM.isdisjoint(last) or (in_record and not _FREE_WITHIN_RECORD.isdisjoint(last))
        is_free = self.is_free or (is_free and not self.is_exact)
        return replace(self, path=f"{self.path}.{name}".removeprefix("."), is_free=is_free, in_record=in_record)

    def loosened(self) -> Self:
        return replace(self, is_free=True)

    def item(self) -> Self:
        return replace(self, path=f"{self.path}[]", is_single=False, in_record=True)

    def entry(self) -> Self:
        return replace(self, path=f"{self.path}.*".removeprefix("."), is_free=not self.is_exact, is_single=False)

    def shows_retyping(self, old_kinds: set[str], new_kinds: set[str]) -> bool:
        is_other_form = self.is_asked_otherwise and not self.path
        return bool(old_kinds and new_kinds) and old_kinds.isdisjoint(new_kinds) and not (self.is_free or is_other_form)

    def compares(self, old: Schema, new: Schema) -> bool:
        """Whether the two objects are of one kind, so that a field's coming or going means something."""
        if self.is_exact:
            return True
        if self.is_free or "additionalProperties" in old or "additionalProperties" in new:
            return False
        before, after = old.get("properties", {}).keys(), new.get("properties", {}).keys()
        return bool(before and after) and 2 * len(before & after) >= min(len(before), len(after))

    def proves_loss(self, name: str, old: Schema, new: Schema) -> bool:
        """Of a field that `new` lacks: it was always there, and enough samples are now without it."""
        if self.is_exact:
            return True
        if self.is_single and not self.in_record:
            return name in always_there(old)
        return name in old.get("required", ()) and "required" in new and not self.is_asked_anew

    def proves_gain(self, name: str, new: Schema) -> bool:
        """Of a field that the old schema lacks. An optional one may only have been missed before."""
        sure = always_there(new) if self.is_single else () if self.is_asked_anew else new.get("required", ())
        return self.is_exact or name in sure


def always_there(schema: Schema) -> list[str]:
    return [*schema.get("required", ()), *schema.get(ALWAYS_SEEN, ())]


def by_kind(schema: Schema, definitions: dict[str, Schema]) -> dict[str, list[Schema]]:
    """The schema's options by their type, references kept. Samples cannot tell 1 from 1.0, so both are numbers."""
    kinds: dict[str, list[Schema]] = {}
    own = resolved(schema, definitions)
    for option in alternatives(own) or [schema]:
        if alternatives(inner := resolved(option, definitions)):  # a union within a union is one of objects
            kinds.setdefault("object", []).extend(alternatives(inner))
        elif (kind := main_type(inner)) and kind != "null":
            kinds.setdefault("number" if kind == "integer" else kind, []).append(option)
    return kinds
