"""Signs in a request's headers and arguments that it acts, whatever its name says."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from har_to_tools.har.bodies import Opaque, parse_json
from har_to_tools.har.request import SAFE_METHODS, Request
from har_to_tools.safety.statements import statement_sign
from har_to_tools.safety.verdict import Grade, Verdict
from har_to_tools.safety.words import Said, Sense, in_english, said_by
from har_to_tools.words.splitting import looks_like_identifier, wordset
from har_to_tools.words.verbs import DESTROYS, MAY_WRITE, SIGNS_OUT, verb_words, write_verb

MAX_DEPTH = 32
# ASP.NET Web Forms posts the whole page back, with the command in this field.
POSTBACK = "__EVENTARGUMENT"
PAGES_A_GRID = re.compile(r"(Page|Sort)\$\w+$")
_OVERRIDE_HEADERS = ("x-http-method-override", "x-http-method", "x-method-override")
_COMMAND_HEADERS = ("soapaction", "x-amz-target", "x-action", "x-command")
# The value of one of these is a command, and one that we do not know to read is suspect.
COMMANDS = wordset("action act cmd command do op oper operation task func function fn verb proc")
# The value of one of these may be a command.
_MAY_COMMAND = COMMANDS | wordset("method mode job intent")
# Their values name what to look for, not what to do.
_SEARCHING = wordset(
    """q query search keyword keywords term text filter filters where sort order by field fields column columns
    include expand select pattern name label tag tags status state event permission permissions like prefix
    next redirect return url from referer context"""
)
_FLAG_VERBS = DESTROYS | wordset(
    """save autosave update create insert upsert mark approve submit send persist commit logout ack acknowledge
    consume pop dequeue requeue"""
)
_FLAG_QUALIFIERS = wordset(
    "id ids all as read seen force do auto is if missing item row rows record file user after on message messages"
)
_FALSE = ("", "0", "false", "no", "n", "off", "null", "none")
_ROW_STATE = re.compile(r"_?(row_?(type|state|status|stat)|crud(_?(type|flag))?|iud(_?flag)?|mode|flag)_?", re.I)
_CHANGED_ROW = re.compile(r"[CIUD]|(?i:insert|create|update|delete|modifie|adde)e?d?")
_STATEMENT_KEYS = wordset(
    "sql query statement stmt q rawsql querytext querystring script command expr expression search gremlin code"
)
_LANGUAGES = wordset("sql cypher sparql cql aql")
_STORING_STAGES = ("$out", "$merge", "$set", "$unset", "$inc", "$push", "$pull")


def request_signs(request: Request) -> Iterator[Verdict]:
    for header in _OVERRIDE_HEADERS:
        if (method := request.headers.get(header, "GET").upper()) not in (*SAFE_METHODS, "POST"):
            yield Verdict(Grade.WRITES, f"the method is overridden to {method[:12]}")
    for header in _COMMAND_HEADERS:
        if verb := write_verb(verb_words(request.headers.get(header, "").rpartition("/")[2])):
            yield Verdict(Grade.WRITES, f'the {header} header says "{verb}"')
    for key, value in request.query:
        # A bare `?delete` is a flag that is set.
        yield from _field_signs(key, value or ("1" if key.isalpha() else ""), 0, in_url=True)
    yield from argument_signs(request.value)


def argument_signs(value: Any, depth: int = 0) -> Iterator[Verdict]:
    if depth > MAX_DEPTH:
        yield Verdict(Grade.UNKNOWN, "the body is nested too deeply to read")
    elif isinstance(value, dict):
        for key, child in value.items():
            yield from _field_signs(key, child, depth)
    elif isinstance(value, list):
        for child in value:
            yield from _field_signs("", child, depth + 1)


def _senses(key: str) -> tuple[frozenset[str], ...]:
    """A programmer's abbreviation, such as `oper`, may happen to be a foreign word too."""
    words, senses = verb_words(key), in_english(key)
    return (
        tuple(terms | {word} for word, terms in zip(words, senses, strict=True))
        if len(words) == len(senses)
        else senses
    )


def is_command(key: str) -> bool:
    senses = _senses(key)
    return key == POSTBACK or (bool(senses) and not senses[-1].isdisjoint(COMMANDS))


def is_set(value: Any) -> bool:
    return bool(value) and str(value).lower() not in _FALSE


def _field_signs(key: str, value: Any, depth: int, *, in_url: bool = False) -> Iterator[Verdict]:
    if value is Opaque.BINARY:
        yield Verdict(Grade.WRITES, "it uploads a file")
        return
    # `$set` is also a harmless stage of a pipeline, which is a list and so lies deeper.
    if key in _STORING_STAGES[:2] or (key in _STORING_STAGES and depth <= 1):
        yield Verdict(Grade.WRITES, f"it carries {key}, which stores")
    if depth <= 2 and (flag := _flag(key, in_url)) and is_set(value) and not _is_search_button(key, value):
        yield flag
    if isinstance(value, list):
        for item in value:
            is_text = isinstance(item, str)
            yield from _field_signs(key, item, depth) if is_text else argument_signs(item, depth + 1)
    elif isinstance(value, dict):
        yield from argument_signs(value, depth + 1)
    elif isinstance(value, str) and value:
        if value[0] in "{[" and (nested := parse_json(value)) is not Opaque.TEXT:
            yield from argument_signs(nested, depth + 1)
        elif sign := (_text_sign if len(value) > 200 else _known_text_sign)(key, value, depth > 2, in_url):
            yield sign


@lru_cache(maxsize=8192)
def _flag(key: str, in_url: bool) -> Verdict | None:
    """`save=1`, `markAsRead`, `?loeschen=5`."""
    senses = _senses(key)
    verbs = sorted(verb for terms in senses for verb in terms & _FLAG_VERBS)
    if verbs and all(not terms.isdisjoint(_FLAG_VERBS | _FLAG_QUALIFIERS) for terms in senses):
        return Verdict(Grade.WRITES, f'a field says "{verbs[0]}"')
    said = said_by(key)
    if in_url and len(senses) == 1 and said.sense is Sense.WRITE:
        return Verdict(Grade.WRITES, f'a parameter says "{said.word}"')
    if in_url and len(senses) == 1 and said.sense is Sense.FORM:
        return Verdict(Grade.SUSPECT, f'a parameter says "{said.word}"')
    return None


def _is_search_button(key: str, value: Any) -> bool:
    return key.lower() in ("submit", "commit") and said_by(str(value)[:40]).sense is Sense.READ


def _text_sign(key: str, text: str, is_deep: bool, in_url: bool) -> Verdict | None:
    words = verb_words(key)
    names_language = not _LANGUAGES.isdisjoint(words) and words[-1] in _LANGUAGES | _STATEMENT_KEYS
    if sign := statement_sign(text, expected=key.lower() in _STATEMENT_KEYS, certain=names_language):
        return sign
    if _ROW_STATE.fullmatch(key) and _CHANGED_ROW.fullmatch(text):
        return Verdict(Grade.WRITES, "it carries a changed row")
    if key.lower() in ("_method", "x-http-method-override") and text.upper() not in SAFE_METHODS:
        return Verdict(Grade.WRITES, "the method is overridden")
    if not is_deep and is_command(key) and _SEARCHING.isdisjoint(words) and not (key == "task" and text[0].isdigit()):
        return _command_sign(key, re.split("[;&]", text)[0][:80], in_url)  # a code or a button's label is a command too
    if len(text) > 80 or " " in text or is_deep or not words or not _SEARCHING.isdisjoint(words):
        return None
    if text in ("I", "U", "D"):
        return Verdict(Grade.UNCLEAR, "a one-letter code may mean insert, update or delete")
    if looks_like_identifier(text):
        return None
    return _command_sign(key, text, in_url)


_known_text_sign = lru_cache(maxsize=16384)(_text_sign)


def _command(text: str) -> Said:
    """Of `tasks.task.list` and `Page$2` one part is the verb."""
    whole = said_by(text)
    return whole if whole.sense is Sense.WRITE else said_by(re.split(r"[./:]", text.partition("$")[0])[-1])


def _command_sign(key: str, text: str, in_url: bool) -> Verdict | None:
    senses = _senses(key)
    last = senses[-1] if senses else frozenset()
    is_id = "id" in last
    if key == POSTBACK and PAGES_A_GRID.match(text):
        return None
    if key == POSTBACK or (any(terms & _MAY_COMMAND for terms in senses) and not (is_id and "task" in senses[0])):
        said, field = _command(text), f"the {key[:30]} field"
        if said.sense is Sense.WRITE or (said.sense is Sense.VERB and said.word in MAY_WRITE):
            return Verdict(Grade.WRITES, f'{field} says "{said.word}"')
        if said.sense in (Sense.FORM, Sense.VERB):
            return Verdict(Grade.SUSPECT, f'{field} says "{said.word}"')
        if said.sense > Sense.VIEW and is_command(key) and is_set(text) and text != "-1":
            return Verdict(Grade.SUSPECT, f"{field} holds a command that is not known to read")
    elif in_url or is_id or "type" in last:
        # Front controllers route by any key: `?r=user/delete`, `?page=logout`, `{"sqlId": "user.update"}`.
        said = said_by(text)
        if said.sense is Sense.WRITE:
            is_sure = not in_url or said.word in DESTROYS | SIGNS_OUT  # `?load=jquery-migrate` names a script
            return Verdict(Grade.WRITES if is_sure else Grade.SUSPECT, f'a parameter says "{said.word}"')
        if said.sense is Sense.FORM and in_url:
            return Verdict(Grade.UNCLEAR if said.word == "new" else Grade.SUSPECT, f'a parameter says "{said.word}"')
    return None
