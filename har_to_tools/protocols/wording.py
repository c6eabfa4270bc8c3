"""What the words of a request say about its effect, whatever its protocol."""

import re
from collections.abc import Iterator
from typing import Any

from har_to_tools.har.bodies import Opaque, parse_json
from har_to_tools.har.request import Request
from har_to_tools.language.lexicon import is_prefix
from har_to_tools.language.verbs import (
    DESTROYS,
    MAY_WRITE,
    READ_NOUNS,
    acting_verb,
    names_a_view,
    read_verb,
    verb_words,
    write_verb,
)
from har_to_tools.language.words import is_plural, looks_like_identifier, split_words, without_handler_suffix, wordset
from har_to_tools.protocols.base import Verdict
from har_to_tools.protocols.sql import judge_sql

SAFE_METHODS = ("GET", "HEAD", "OPTIONS")
_OVERRIDE_HEADERS = ("x-http-method-override", "x-http-method", "x-method-override")
_COMMAND_HEADERS = ("soapaction", "x-amz-target", "x-action", "x-command")
_COMMAND_KEYS = wordset("action act cmd command do op operation method mode task func function fn verb job proc intent")
# Their values name what to look for, not what to do.
_SEARCH_WORDS = wordset(
    """q query search keyword keywords term text filter filters where sort order by field fields column columns
    include expand select pattern name label tag tags status state event permission permissions like prefix
    next redirect return url from referer"""
)
_FLAG_VERBS = DESTROYS | wordset("save update create insert upsert mark approve submit send persist commit logout")
_FLAG_QUALIFIERS = wordset("id ids all as read seen force do auto is if missing item row rows record file user")
_SEARCH_LABELS = ("search", "filter", "검색", "조회")
_FALSE = ("", "0", "false", "no", "n", "off", "null", "none")
_ROW_STATE = re.compile(r"_?(row_?(type|state|status|stat)|crud(_?(type|flag))?|iud(_?flag)?|mode|flag)_?", re.I)
_CHANGED_ROW = re.compile(r"[CIUD]|(?i:insert|create|update|delete|modifie|adde)e?d?")
_SQL_KEYS = wordset("sql query statement stmt q rawsql raw_sql querytext querystring script command expr")
_ALLOCATES = wordset("id seq sequence number no num job task ticket token")
_MAX_DEPTH = 32


def path_words(request: Request) -> list[tuple[str, ...]]:
    """The words of each segment that is not an id."""
    named = (part for part in request.segments if not looks_like_identifier(part) or _is_custom_method(part))
    return [words for part in named if (words := verb_words(without_handler_suffix(_custom_method(part))))]


def _is_custom_method(segment: str) -> bool:
    return re.search(r"[:!._-][A-Za-z]{3,}$|^[A-Za-z]{4,}[\W_]?\d+(\.\w+)?$", segment) is not None


def _custom_method(segment: str) -> str:
    """`5f3a…:cancel` keeps its verb, and loses the letters of its id."""
    return re.sub(r"\b(?=[a-f]*\d)[0-9a-f]{4,}\b", "", segment)


def write_in_path(segments: list[tuple[str, ...]]) -> Verdict | None:
    for index, words in enumerate(segments):
        verb = write_verb(words)
        if not verb and (verb := acting_verb(words)):
            # In `/sync/status` and `/deploy/api/users` the word names a part of the app.
            later = segments[index + 1 :]
            if later and (names_a_view(later[-1][-1]) or is_plural(later[0][-1]) or is_prefix(later[0][0])):
                verb = None
        if verb:
            return Verdict("write", f'the path says "{verb}"')
    return None


def judge_name(name: str, arguments: Any = None) -> Verdict:
    """The name of an RPC call, or the last segment of a path."""
    words = verb_words(name)
    last_part = verb_words(re.split(r"[./:]", name)[-1])
    if verb := write_verb(words) or acting_verb(last_part):
        return Verdict("write", f'the name says "{verb}"')
    verb = read_verb(last_part) or read_verb(words)
    if verb and ({"and", "or", "then"} & set(words) or ("next" in words and words[-1] in _ALLOCATES)):
        return Verdict("unknown", f'the name says "{verb}", but may do more')
    if verb:
        return Verdict("read", f'the name says "{verb}"')
    if words and words[-1] in READ_NOUNS and _only_selects(arguments):
        return Verdict("read", f'the name says "{words[-1]}" and the arguments only select')
    return Verdict("unknown", "no word says that it reads")


_SELECTING = wordset(
    """filter filters page limit offset size sort order range interval since until from to start end before after
    period granularity search keyword query where cursor draw rows per by history seconds time date"""
)
_BOUNDS = wordset("filter filters page limit offset range interval since granularity where cursor draw")


def _only_selects(arguments: Any) -> bool:
    """Paging or a time range, and no field that holds a value of its own."""
    if not isinstance(arguments, dict):
        return False
    scalars = [split_words(key) for key, value in arguments.items() if not isinstance(value, dict | list)]
    words = {word for key in arguments for word in split_words(key)}
    return not _BOUNDS.isdisjoint(words) and all(not _SELECTING.isdisjoint(key) for key in scalars)


def judge_extras(request: Request) -> Iterator[Verdict]:
    """What headers, query and body add to the name: overrides, commands, flags, changed rows, SQL."""
    for header in _OVERRIDE_HEADERS:
        if (method := request.headers.get(header, "GET").upper()) not in (*SAFE_METHODS, "POST"):
            yield Verdict("write", f"the method is overridden to {method[:12]}")
    for header in _COMMAND_HEADERS:
        if verb := write_verb(verb_words(request.headers.get(header, "").rpartition("/")[2])):
            yield Verdict("write", f'the {header} header says "{verb}"')
    for key, value in request.query:
        # A bare `?delete` is a flag that is set.
        yield from _judge_field(key, value or ("1" if key.isalpha() else ""), 0, in_url=True)
    yield from judge_arguments(request.value)


def judge_arguments(value: Any, depth: int = 0) -> Iterator[Verdict]:
    if depth > _MAX_DEPTH:
        yield Verdict("unknown", "the body is nested too deeply to read")
    elif isinstance(value, dict):
        for key, child in value.items():
            yield from _judge_field(key, child, depth)
    elif isinstance(value, list):
        for child in value:
            yield from judge_arguments(child, depth + 1)


def _judge_field(key: str, value: Any, depth: int, *, in_url: bool = False) -> Iterator[Verdict]:
    words = verb_words(key)
    if value is Opaque.BINARY:
        yield Verdict("write", "it uploads a file")
        return
    verbs = _FLAG_VERBS.intersection(words) or (in_url and len(words) == 1 and {write_verb(words)} - {None})
    is_flag = verbs and depth <= 1 and all(word in verbs or word in _FLAG_QUALIFIERS for word in words)
    is_search_button = words in (("submit",), ("commit",)) and str(value).lower() in _SEARCH_LABELS
    if verbs and is_flag and not is_search_button and value and str(value).lower() not in _FALSE:
        yield Verdict("write", f'a field says "{min(map(str, verbs))}"')
    if isinstance(value, list):
        for item in value:
            yield from (_judge_field(key, item, depth) if isinstance(item, str) else judge_arguments(item, depth + 1))
    elif isinstance(value, dict):
        yield from judge_arguments(value, depth + 1)
    elif isinstance(value, str) and value:
        yield from _judge_text(key, words, value, depth, in_url)


def _judge_text(key: str, words: tuple[str, ...], text: str, depth: int, in_url: bool) -> Iterator[Verdict]:
    if text[0] in "{[" and (nested := parse_json(text)) is not Opaque.TEXT:
        yield from judge_arguments(nested, depth + 1)
        return
    if verdict := judge_sql(text, expected=key.lower() in _SQL_KEYS, certain="sql" in words and words[-1] != "id"):
        yield verdict
    if _ROW_STATE.fullmatch(key) and _CHANGED_ROW.fullmatch(text):
        yield Verdict("write", "it carries a changed row")
    if len(text) > 80 or " " in text or depth > 2:
        return
    said = verb_words(text)
    is_command = not _COMMAND_KEYS.isdisjoint(words) and (words[-1] != "id" or "task" not in words)
    if key.lower() in ("_method", "x-http-method-override") and text.upper() not in SAFE_METHODS:
        yield Verdict("write", "the method is overridden")
    elif is_command and _SEARCH_WORDS.isdisjoint(words):
        if verb := write_verb(said) or acting_verb(said):
            yield Verdict("write", f'the {words[-1]} field says "{verb}"')
    elif (in_url or words[-1:] in (("type",), ("id",))) and _SEARCH_WORDS.isdisjoint(words):
        # Front controllers route by any key: `?r=user/delete`, `?page=logout`, `{"sqlId": "user.update"}`.
        verb = write_verb(said)
        if verb and verb not in MAY_WRITE and (verb != "new" or len(said) > 1):
            yield Verdict("write", f'a parameter says "{verb}"')
