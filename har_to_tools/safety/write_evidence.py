"""Find evidence of a write in a request's headers and arguments, whatever the request is named.

Each piece of evidence is a `Verdict`. It can make the grade of a request worse, and never better.
"""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from har_to_tools.har.bodies import Opaque, parse_json
from har_to_tools.har.request import SAFE_METHODS, Request
from har_to_tools.lazy import lazy_pattern
from har_to_tools.protocols.override import OVERRIDE_HEADERS, OVERRIDE_KEYS
from har_to_tools.safety.names import NameKind, NameMeaning, classify_name, translate_name
from har_to_tools.safety.statements import evidence_in_statement
from har_to_tools.safety.verdict import Grade, Verdict, most_restrictive
from har_to_tools.words.caching import name_cache
from har_to_tools.words.splitting import looks_like_identifier, wordset
from har_to_tools.words.verbs import DESTRUCTIVE_VERBS, POSSIBLE_WRITE_VERBS, SIGN_OUT_VERBS, verb_words, write_verb

# ASP.NET Web Forms posts the whole page back, with the command in this field.
POSTBACK_KEY = "__EVENTARGUMENT"
GRID_PAGING_COMMAND = re.compile(r"(Page|Sort)\$\w+$")
_COMMAND_HEADERS = ("soapaction", "x-amz-target", "x-action", "x-command")
# The value of such a key is a command. It is suspect unless we know that it reads.
COMMAND_KEYS = wordset("action act cmd command do op oper operation task func function fn verb proc")
# The value of such a key may be a command.
_POSSIBLE_COMMAND_KEYS = COMMAND_KEYS | wordset("method mode job intent")
# The value of such a key says what to look for, not what to do.
_SEARCH_KEYS = wordset(
    """q query search keyword keywords term text filter filters where sort order by field fields column columns
    include expand select pattern name label tag tags status state event permission permissions like prefix
    next redirect return url from referer context"""
)
# A key made only of these verbs and qualifiers is a flag that asks for a write: `markAsRead`.
_FLAG_VERBS = DESTRUCTIVE_VERBS | wordset(
    """save autosave update create insert upsert mark approve submit send persist commit logout ack acknowledge
    consume pop dequeue requeue"""
)
_FLAG_QUALIFIERS = wordset(
    "id ids all as read seen force do auto is if missing item row rows record file user after on message messages"
)
_FLAG_WORDS = _FLAG_VERBS | _FLAG_QUALIFIERS
_FALSE_VALUES = ("", "0", "false", "no", "n", "off", "null", "none")
_ROW_STATE_KEY = lazy_pattern(r"_?(row_?(type|state|status|stat)|crud(_?(type|flag))?|iud(_?flag)?|mode|flag)_?", re.I)
_CHANGED_ROW_STATE = lazy_pattern(r"[CIUD]|(?i:insert|create|update|delete|modifie|adde)e?d?")
_STATEMENT_KEYS = wordset(
    "sql query statement stmt q rawsql querytext querystring script command expr expression search gremlin code"
)
_QUERY_LANGUAGES = wordset("sql cypher sparql cql aql")
# MongoDB's pipeline stages that store their result, and its update operators.
_STORING_STAGES = ("$out", "$merge")
_UPDATE_OPERATORS = ("$set", "$unset", "$inc", "$push", "$pull")

_MAX_DEPTH = 32
_MAX_COMMAND_DEPTH = 2  # a flag or a command that is nested more deeply is only data
_MAX_COMMAND_LENGTH = 80
_MAX_CACHED_TEXT_LENGTH = 200


def apply_evidence(verdict: Verdict, evidence: Iterable[Verdict], *, is_safe_method: bool) -> Verdict:
    """The most restrictive of the verdict and the evidence.

    Weak evidence does not outweigh a protocol's guarantee. Otherwise it makes the grade suspect if the method is safe,
    and unknown if it is not.
    """
    if verdict.grade is Grade.CERTAIN:
        evidence = [item for item in evidence if item.grade >= Grade.UNKNOWN]
    if found := list(evidence):
        verdict = most_restrictive([verdict, *found])
    if verdict.grade is Grade.SUSPECT and not is_safe_method:
        return verdict._replace(grade=Grade.UNKNOWN)
    return verdict


def evidence_in_request(request: Request) -> Iterator[Verdict]:
    """Yield the evidence in the headers, the query and the body."""
    for header in filter(request.headers.__contains__, OVERRIDE_HEADERS):
        method = request.headers[header].upper()
        if method not in (*SAFE_METHODS, "POST"):
            yield Verdict(Grade.WRITES, f"the method is overridden to {method[:12]}")
    for header in filter(request.headers.__contains__, _COMMAND_HEADERS):
        command = request.headers[header].rpartition("/")[2]
        if verb := write_verb(verb_words(command)):
            yield Verdict(Grade.WRITES, f'the {header} header says "{verb}"')
    for key, value in request.query:
        is_bare_flag = not value and key.isalpha()  # `?delete` means `?delete=1`
        yield from _evidence_in_field(key, "1" if is_bare_flag else value, 0, in_url=True)
    yield from evidence_in_arguments(request.value)


def evidence_in_arguments(value: Any, depth: int = 0) -> Iterator[Verdict]:
    """Yield the evidence in a decoded body, or in a part of it."""
    if depth > _MAX_DEPTH:
        yield Verdict(Grade.UNKNOWN, "the body is nested too deeply to read")
    elif isinstance(value, dict):
        for key, child in value.items():
            yield from _evidence_in_field(key, child, depth)
    elif isinstance(value, list):
        for child in value:
            yield from _evidence_in_field("", child, depth + 1)


def is_command_key(key: str) -> bool:
    """Whether the value of this key is a command, as with `action` or `cmd`."""
    translations = _translate_key(key)
    return key == POSTBACK_KEY or (bool(translations) and not translations[-1].isdisjoint(COMMAND_KEYS))


def is_enabled(value: Any) -> bool:
    """Whether the value turns a flag on."""
    return bool(value) and str(value).lower() not in _FALSE_VALUES


@name_cache
def _translate_key(key: str) -> tuple[frozenset[str], ...]:
    """The meanings of each word, and the word itself: an abbreviation such as `oper` may also be a foreign word."""
    words, translations = verb_words(key), translate_name(key)
    if len(words) != len(translations):
        return translations
    return tuple(terms | {word} for word, terms in zip(words, translations, strict=True))


def _evidence_in_field(key: str, value: Any, depth: int, *, in_url: bool = False) -> Iterator[Verdict]:
    if value is Opaque.BINARY:
        yield Verdict(Grade.WRITES, "it uploads a file")
        return
    # `$set` is also a harmless pipeline stage. A pipeline is a list, so there it is nested more deeply.
    if key in _STORING_STAGES or (key in _UPDATE_OPERATORS and depth <= 1):
        yield Verdict(Grade.WRITES, f"it carries {key}, which stores data")
    is_deep = depth > _MAX_COMMAND_DEPTH
    flag = None if is_deep else _evidence_in_flag(key, in_url)
    if flag and is_enabled(value) and not _is_search_button(key, value):
        yield flag

    if isinstance(value, list):
        for item in value:
            if isinstance(item, str):
                yield from _evidence_in_field(key, item, depth)
            else:
                yield from evidence_in_arguments(item, depth + 1)
    elif isinstance(value, dict):
        yield from evidence_in_arguments(value, depth + 1)
    elif isinstance(value, str) and value:
        if value[0] in "{[" and (nested := parse_json(value)) is not Opaque.TEXT:
            yield from evidence_in_arguments(nested, depth + 1)
            return
        find_evidence = _evidence_in_text if len(value) > _MAX_CACHED_TEXT_LENGTH else _cached_evidence_in_text
        if evidence := find_evidence(key, value, is_deep, in_url):
            yield evidence


@name_cache
def _evidence_in_flag(key: str, in_url: bool) -> Verdict | None:
    """The evidence in a key that asks for a write if it is enabled: `save=1`, `markAsRead`, `?loeschen=5`."""
    translations = _translate_key(key)
    verbs = [verb for terms in translations for verb in terms & _FLAG_VERBS]
    if verbs and all(terms & _FLAG_WORDS for terms in translations):
        return Verdict(Grade.WRITES, f'a field says "{min(verbs)}"')
    if in_url and len(translations) == 1:
        meaning = classify_name(key)
        if meaning.kind is NameKind.WRITE:
            return Verdict(Grade.WRITES, f'a parameter says "{meaning.word}"')
        if meaning.kind is NameKind.FORM:
            return Verdict(Grade.SUSPECT, f'a parameter says "{meaning.word}"')
    return None


def _is_search_button(key: str, value: Any) -> bool:
    """Whether the field is a submit button with a label that reads: `submit=Search`."""
    return key.lower() in ("submit", "commit") and classify_name(str(value)[:40]).kind is NameKind.READ


def _evidence_in_text(key: str, text: str, is_deep: bool, in_url: bool) -> Verdict | None:
    """The evidence in a text value: a statement, a row state, a method override or a command."""
    words = verb_words(key)
    names_a_language = not _QUERY_LANGUAGES.isdisjoint(words) and words[-1] in _QUERY_LANGUAGES | _STATEMENT_KEYS
    if evidence := evidence_in_statement(text, is_likely=key.lower() in _STATEMENT_KEYS, is_certain=names_a_language):
        return evidence
    if _ROW_STATE_KEY.fullmatch(key) and _CHANGED_ROW_STATE.fullmatch(text):
        return Verdict(Grade.WRITES, "it carries a changed row")
    if key.lower() in OVERRIDE_KEYS and text.upper() not in SAFE_METHODS:
        return Verdict(Grade.WRITES, "the method is overridden")
    if is_deep or not _SEARCH_KEYS.isdisjoint(words):
        return None

    is_task_id = key == "task" and text[0].isdigit()
    if is_command_key(key) and not is_task_id:  # under such a key, even a code or a button's label is a command
        command = re.split("[;&]", text)[0]
        return _evidence_in_value(key, command[:_MAX_COMMAND_LENGTH], in_url)
    if len(text) > _MAX_COMMAND_LENGTH or " " in text or not words:
        return None
    if text in ("I", "U", "D"):
        return Verdict(Grade.UNCLEAR, "a one-letter code may mean insert, update or delete")
    if looks_like_identifier(text):
        return None
    return _evidence_in_value(key, text, in_url)


_cached_evidence_in_text = name_cache(_evidence_in_text)


def _evidence_in_value(key: str, text: str, in_url: bool) -> Verdict | None:
    """The evidence in a short value that may choose what the server does."""
    if key == POSTBACK_KEY:
        return None if GRID_PAGING_COMMAND.match(text) else _evidence_in_command(key, text)
    translations = _translate_key(key)
    last_terms = translations[-1] if translations else frozenset()
    is_id = "id" in last_terms
    is_task_id = is_id and "task" in translations[0]
    if any(terms & _POSSIBLE_COMMAND_KEYS for terms in translations) and not is_task_id:
        return _evidence_in_command(key, text)
    if in_url or is_id or "type" in last_terms:
        return _evidence_in_route(text, in_url)
    return None


def _evidence_in_command(key: str, command: str) -> Verdict | None:
    meaning = _classify_command(command)
    field = f"the {key[:30]} field"
    if meaning.kind is NameKind.WRITE or (meaning.kind is NameKind.VERB and meaning.word in POSSIBLE_WRITE_VERBS):
        return Verdict(Grade.WRITES, f'{field} says "{meaning.word}"')
    if meaning.kind in (NameKind.FORM, NameKind.VERB):
        return Verdict(Grade.SUSPECT, f'{field} says "{meaning.word}"')
    if meaning.kind > NameKind.VIEW and is_command_key(key) and is_enabled(command) and command != "-1":
        return Verdict(Grade.SUSPECT, f"{field} holds a command that is not known to read")
    return None


def _classify_command(command: str) -> NameMeaning:
    """Classify a command by its verb, which is only a part of `tasks.task.list` or `Page$2`."""
    meaning = classify_name(command)
    if meaning.kind is NameKind.WRITE:
        return meaning
    return classify_name(re.split(r"[./:]", command.partition("$")[0])[-1])


def _evidence_in_route(route: str, in_url: bool) -> Verdict | None:
    """The evidence in a value by which a front controller may choose a handler.

    It may use any key: `?r=user/delete`, `?page=logout`, `{"sqlId": "user.update"}`.
    """
    meaning = classify_name(route)
    if meaning.kind is NameKind.WRITE:
        # In a URL the verb may be part of a script's name: `?load=jquery-migrate`.
        is_certain = not in_url or meaning.word in DESTRUCTIVE_VERBS or meaning.word in SIGN_OUT_VERBS
        grade = Grade.WRITES if is_certain else Grade.SUSPECT
    elif meaning.kind is NameKind.FORM and in_url:
        grade = Grade.UNCLEAR if meaning.word == "new" else Grade.SUSPECT
    else:
        return None
    return Verdict(grade, f'a parameter says "{meaning.word}"')
