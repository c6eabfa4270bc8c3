"""The shape of a call's arguments: which of them only select, which name a record, and which hold a value."""

import re
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, Literal

from har_to_tools.har.bodies import Opaque, parse_json
from har_to_tools.safety.signs import is_set
from har_to_tools.safety.words import in_english
from har_to_tools.words.glossary import part_of_speech
from har_to_tools.words.sensitive import is_csrf_name
from har_to_tools.words.splitting import looks_like_identifier, singular, split_words, wordset

Role = Literal["position", "size", "sort", "filter", "range", "fields", "plumbing", "token", "id", "value"]

# By the last word of the key.
_ROLES: dict[Role, frozenset[str]] = {
    "position": wordset("page offset skip cursor draw paging pagination pager pos"),
    "size": wordset("limit size length row take top per pagesize perpage"),
    "sort": wordset("sort sorting order ordering orderby dir direction asc desc sidx sord by"),
    "filter": wordset(
        """filter where query q s search keyword term criteria criterion condition domain pattern prefix like
        contain gt gte lt lte eq ne in any exist null operator"""
    ),
    "range": wordset(
        "range interval since until from to start end begin before after period granularity year month week day second"
    ),
    "fields": wordset(
        """field column select include exclude expand embed projection attribute group aggregate aggregation agg
        metric dimension depth view tab format output pipeline"""
    ),
    "plumbing": wordset(
        """t ts timestamp nocache cache rand random callback ajax batch debug reload context lang language locale tz
        timezone v version"""
    ),
    "id": wordset("id uuid guid pk key no seq idx slug"),
}
# By the first: `filter_status`, `order[0][dir]`, `start_date`.
_LEADING = wordset("filter search sort include exclude min max start end since until from ajax page")
_NUMBERED = wordset("no num number index count")
_TOKENS = wordset("token user_token sesskey sessid formhash")
# What a person writes or enters, and what is said of a thing that is kept.
_CONTENT = wordset(
    "value val body subject message description comment note content quantity qty amount price reason password"
)
_STATES = wordset("status state active enabled visible published done flag stage priority role on")
_SWITCHES = ("true", "false", "0", "1", "on", "off", "yes", "no", "y", "n")
_WRAPPED_DEPTH = 4


@dataclass
class Shape:
    roles: set[Role] = field(default_factory=set)
    ids: list[str] = field(default_factory=list)  # the keys that name a record
    values: dict[str, Any] = field(default_factory=dict)  # those that hold a value of their own
    has_layout: bool = False  # columns with widths or visibility, as a grid sends when it saves its look

    @property
    def only_selects(self) -> bool:
        return not self.values and not self.has_layout

    @property
    def pages(self) -> bool:
        """One such key may be a record's own field, as a `limit` or a `page` can be. Two are a grid's."""
        paging = self.roles & {"position", "size"}
        return bool(paging) and len(self.roles & {"position", "size", "sort", "filter", "range", "fields"}) >= 2

    @property
    def content(self) -> list[str]:
        return [key for key in self.values if not _CONTENT.isdisjoint(key_words(key)[-1:])]

    @property
    def switches(self) -> list[str]:
        """The keys whose values look like a new state."""
        return [
            key
            for key, value in self.values.items()
            if (str(value).lower() in _SWITCHES and _NUMBERED.isdisjoint(key_words(key)[-1:]))
            or not _STATES.isdisjoint(key_words(key)[-1:])
        ]


@lru_cache(maxsize=8192)
def key_words(key: str) -> tuple[str, ...]:
    """In English, and singular. Empty text stands for a word that we cannot read."""

    def known_first(term: str) -> tuple[bool, str]:
        return not any(term in words for words in _ROLES.values()), term

    return tuple(min(map(singular, terms), key=known_first, default="") for terms in in_english(key))


@lru_cache(maxsize=8192)
def role_of(key: str) -> Role:
    if is_csrf_name(key) or is_signature(key) or key.lower() in _TOKENS or re.fullmatch("[0-9a-f]{32}", key):
        return "token"
    outer = key.partition("[")[0].lstrip("$")
    if (role := _role_by(outer.lower().strip("_") or "ts")) != "value":
        return role
    words = key_words(outer)
    if len(words) > 1 and words[0] == "page":
        return "position" if words[-1] in _NUMBERED | {"token", "cursor"} else _role_by(words[-1])
    role = "position" if "pos" in words else _role_by(words[-1]) if words else "value"
    if role in ("value", "id") and words[:1] and words[0] in _LEADING:
        return "filter" if words[0] in ("min", "max") else _role_by(words[0])
    if role == "value" and outer != key and (inner := re.findall(r"\[([^\]\d][^\]]*)\]", key)):
        return role_of(inner[-1])
    return role


def is_signature(key: str) -> bool:
    """A server signs a link so that it can act on what the link says."""
    return split_words(key)[-1:] in (("signature",), ("hmac",))


def names_a_state(key: str) -> bool:
    """`status`, `paid`, `is_admin`, or a word that we cannot read. Not `deserialize`."""
    words = key_words(key) or ("",)
    last = words[-1]
    return not last or words[0] == "is" or last in _STATES or last.endswith("ed") or part_of_speech(last) == "other"


def _role_by(word: str) -> Role:
    return next((role for role, words in _ROLES.items() if word in words), "value")


def shape_of(*arguments: Any) -> Shape:
    """Each of `arguments` is a decoded body, or a query as a dict."""
    shape = Shape()
    for one in arguments:
        _add(shape, "", one, 0)
    return shape


def _add(shape: Shape, key: str, value: Any, depth: int) -> None:
    if value in (None, "", [], {}) or value is Opaque.MISSING:
        shape.roles |= {role_of(key)} - {"value", "id"} if key else set()
        return
    role = role_of(key) if key and not key.isdigit() else "value"
    if role == "value" and len(key) < 4 and re.fullmatch(r"1\d{9}(\d{3})?", str(value)):  # the time, to defeat a cache
        role = "plumbing"
    if role == "id" and isinstance(value, dict):  # `{"id": {"in": [5, 6]}}`
        role = "filter"
    if role == "id":
        shape.ids.append(key)
    if role == "fields" and isinstance(value, list):
        shape.has_layout |= any(isinstance(one, dict) and _is_layout(one) for one in value)
    if role != "value" and not (role in ("sort", "position") and _is_record(value)):
        shape.roles.add(role)
    elif isinstance(value, dict) and depth < _WRAPPED_DEPTH:
        if not (depth and not key and any(role_of(name) == "plumbing" for name in value)):  # a positional context
            for name, child in value.items():
                _add(shape, name, child, depth + 1)
    elif isinstance(value, list) and depth < _WRAPPED_DEPTH:
        for child in value[:50]:
            _add(shape, key, child, depth + 1)
    elif isinstance(value, str) and value[0] == "{" and role == "value" and key_words(key)[-1:] != ("value",):
        parsed = parse_json(value)
        _add(shape, key, parsed if isinstance(parsed, dict) else Opaque.TEXT, depth + 1)
    elif not key and not isinstance(value, bool) and looks_like_identifier(str(value)):
        shape.ids.append(key)
    elif key.lower() != "force" or is_set(value):
        shape.values[key] = value


def _is_layout(column: dict[str, Any]) -> bool:
    return not column.keys().isdisjoint(("hidden", "hide", "visible", "width", "pinned"))


def _is_record(value: Any) -> bool:
    """`{"order": {"customer": 5}}` and `{"order": [3, 1, 2]}` sort nothing."""
    if isinstance(value, list):
        return all(isinstance(one, int) for one in value)
    return isinstance(value, dict) and any(_is_own_value(key, one) for key, one in value.items())


def _is_own_value(key: str, value: Any) -> bool:
    return role_of(key) in ("value", "id") and str(value).lower() not in ("asc", "desc", "1", "-1") and key != "number"
