"""Summarise a call's arguments: which of them only select, which name a record, and which hold a value."""

import re
from dataclasses import dataclass, field
from typing import Any, Literal

from har_to_tools.har.bodies import Opaque, parse_json
from har_to_tools.safety.names import translate_name
from har_to_tools.safety.write_evidence import is_enabled
from har_to_tools.words.caching import name_cache
from har_to_tools.words.glossary import part_of_speech
from har_to_tools.words.sensitive import is_csrf_name
from har_to_tools.words.splitting import looks_like_identifier, singular, split_words, wordset

# What an argument is for. `technical` arguments, such as a locale or a cache buster, do not affect what a call does.
# `value` is any other argument: it may be data to store.
Role = Literal["position", "size", "sort", "filter", "range", "fields", "technical", "token", "id", "value"]

# The last word of a key usually decides its role.
_WORDS_BY_ROLE: dict[Role, frozenset[str]] = {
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
    "technical": wordset(
        """t ts timestamp nocache cache rand random callback ajax batch debug reload context lang language locale tz
        timezone v version"""
    ),
    "id": wordset("id uuid guid pk key no seq idx slug"),
}
# These decide it as the first word: `filter_status`, `order[0][dir]`, `start_date`.
_ROLE_PREFIXES = wordset("filter search sort include exclude min max start end since until from ajax page")
_NUMBER_WORDS = wordset("no num number index count")
_TOKEN_KEYS = wordset("token user_token sesskey sessid formhash")
# Text or amounts that a person enters.
_CONTENT_WORDS = wordset(
    "value val body subject message description comment note content quantity qty amount price reason password"
)
_STATE_WORDS = wordset("status state active enabled visible published done flag stage priority role on")
_BOOLEAN_VALUES = ("true", "false", "0", "1", "on", "off", "yes", "no", "y", "n")
_LAYOUT_KEYS = ("hidden", "hide", "visible", "width", "pinned")
_UNIX_TIME = re.compile(r"1\d{9}(\d{3})?")  # in seconds or milliseconds
_MAX_DEPTH = 4
_MAX_LIST_ITEMS = 50


@dataclass
class ArgumentSummary:
    """The roles of a call's arguments, with the ids and the values among them."""

    roles: set[Role] = field(default_factory=set)
    ids: list[str] = field(default_factory=list)  # the keys that name a record
    values: dict[str, Any] = field(default_factory=dict)  # the arguments that may be data to store
    has_layout: bool = False  # columns with widths or visibility, which a grid sends when it saves its layout

    @property
    def only_selects(self) -> bool:
        return not self.values and not self.has_layout

    @property
    def has_paging(self) -> bool:
        """Whether they page through a list. This takes two roles, since a record may have a `limit` or `page` field."""
        if self.roles.isdisjoint(("position", "size")):
            return False
        return len(self.roles & {"position", "size", "sort", "filter", "range", "fields"}) >= 2

    @property
    def has_functional_roles(self) -> bool:
        """Whether an argument has a role that is not merely technical."""
        return bool(self.roles - {"technical"})

    @property
    def content_keys(self) -> list[str]:
        """The keys whose values are text or amounts that a person enters."""
        return [key for key in self.values if not _CONTENT_WORDS.isdisjoint(key_words(key)[-1:])]

    @property
    def flag_keys(self) -> list[str]:
        """The keys whose values are booleans or states."""
        return [key for key, value in self.values.items() if _is_flag(key, value)]


def _is_flag(key: str, value: Any) -> bool:
    last_word = key_words(key)[-1:]
    if not _STATE_WORDS.isdisjoint(last_word):
        return True
    return is_flag(key, value)


def is_flag(key: str, value: object) -> bool:
    """Whether the argument turns something on or off."""
    return str(value).lower() in _BOOLEAN_VALUES and _NUMBER_WORDS.isdisjoint(key_words(key)[-1:])


@name_cache
def key_words(key: str) -> tuple[str, ...]:
    """The words of a key, in English and in the singular. A word that we do not know gives an empty string."""

    def prefer_role_words(term: str) -> tuple[bool, str]:
        return _role_of_word(term) == "value", term

    return tuple(min(map(singular, terms), key=prefer_role_words, default="") for terms in translate_name(key))


@name_cache
def role_of(key: str) -> Role:
    """What the argument with this key is for."""
    if is_csrf_name(key) or is_signature_key(key) or key.lower() in _TOKEN_KEYS or re.fullmatch("[0-9a-f]{32}", key):
        return "token"
    outer_key = key.partition("[")[0].lstrip("$")  # `order` in `order[0][dir]`, `top` in `$top`
    bare_key = outer_key.lower().strip("_")
    if not bare_key:  # jQuery's cache buster, `_`
        return "technical"
    if (role := _role_of_word(bare_key)) != "value":
        return role

    words = key_words(outer_key)
    if len(words) > 1 and words[0] == "page":
        is_position = words[-1] in _NUMBER_WORDS or words[-1] in ("token", "cursor")
        return "position" if is_position else _role_of_word(words[-1])
    if "pos" in words:
        return "position"
    role = _role_of_word(words[-1]) if words else "value"
    if role in ("value", "id") and words and words[0] in _ROLE_PREFIXES:
        return "filter" if words[0] in ("min", "max") else _role_of_word(words[0])
    if role == "value" and (inner_keys := re.findall(r"\[([^\]\d][^\]]*)\]", key)):
        return role_of(inner_keys[-1])
    return role


def _role_of_word(word: str) -> Role:
    return next((role for role, words in _WORDS_BY_ROLE.items() if word in words), "value")


def is_signature_key(key: str) -> bool:
    """Whether the key holds a signature. A server signs a link so that it can act on what the link says."""
    return split_words(key)[-1:] in (("signature",), ("hmac",))


def is_state_key(key: str) -> bool:
    """Whether the key may name a state: `status`, `paid`, `is_admin` or an unknown word, but not `deserialize`."""
    words = key_words(key) or ("",)
    first, last = words[0], words[-1]
    return not last or first == "is" or last in _STATE_WORDS or last.endswith("ed") or part_of_speech(last) == "other"


def summarise_arguments(*sources: Any) -> ArgumentSummary:
    """Summarise the arguments in the sources, each of which is a decoded body or a query as a dict."""
    summary = ArgumentSummary()
    for source in sources:
        _add_argument(summary, "", source, 0)
    return summary


def _add_argument(summary: ArgumentSummary, key: str, value: Any, depth: int) -> None:
    """Add one argument to the summary. `key` is empty for a positional argument or a whole body."""
    if value in (None, "", [], {}) or value is Opaque.MISSING:
        if key and role_of(key) not in ("value", "id"):
            summary.roles.add(role_of(key))
        return
    role = _role_of_argument(key, value)
    if role == "id":
        summary.ids.append(key)
    if role == "fields" and isinstance(value, list) and any(map(_is_column_layout, value)):
        summary.has_layout = True

    if role != "value" and not (role in ("sort", "position") and _is_record_data(value)):
        summary.roles.add(role)
    elif isinstance(value, dict) and depth < _MAX_DEPTH:
        # Some RPC protocols pass a context, such as the language, as a positional argument.
        is_context = depth > 0 and not key and any(role_of(child_key) == "technical" for child_key in value)
        if not is_context:
            for child_key, child in value.items():
                _add_argument(summary, child_key, child, depth + 1)
    elif isinstance(value, list) and depth < _MAX_DEPTH:
        for child in value[:_MAX_LIST_ITEMS]:
            _add_argument(summary, key, child, depth + 1)
    elif isinstance(value, str) and value[0] == "{" and role == "value" and key_words(key)[-1:] != ("value",):
        parsed = parse_json(value)
        _add_argument(summary, key, parsed if isinstance(parsed, dict) else Opaque.TEXT, depth + 1)
    elif not key and not isinstance(value, bool) and looks_like_identifier(str(value)):
        summary.ids.append(key)
    elif key.lower() != "force" or is_enabled(value):
        summary.values[key] = value


def _role_of_argument(key: str, value: Any) -> Role:
    """The role of the key, corrected by the value."""
    role = role_of(key) if key and not key.isdigit() else "value"
    if role == "value" and len(key) < 4 and _UNIX_TIME.fullmatch(str(value)):  # a cache buster
        return "technical"
    if role == "id" and isinstance(value, dict):  # `{"id": {"in": [5, 6]}}`
        return "filter"
    return role


def _is_column_layout(column: Any) -> bool:
    return isinstance(column, dict) and not column.keys().isdisjoint(_LAYOUT_KEYS)


def _is_record_data(value: Any) -> bool:
    """Whether the value of a sort or paging key is data, as in `{"order": {"customer": 5}}` or `{"order": [3, 1]}`."""
    if isinstance(value, list):
        return all(isinstance(item, int) for item in value)
    return isinstance(value, dict) and any(_is_record_field(key, child) for key, child in value.items())


def _is_record_field(key: str, value: Any) -> bool:
    is_sort_direction = str(value).lower() in ("asc", "desc", "1", "-1")
    return role_of(key) in ("value", "id") and not is_sort_direction and key != "number"
