"""Data with which a generated client detects a read whose arguments would make it write.

The runtime classifies each request with `safety`, which needs a glossary and dictionaries. A generated client has
only regular expressions, which know English and Korean verbs. Two things narrow the gap. The names of an operation's
arguments are classified by `safety` while the client is generated. And where a field holds a command, only a value
that is known to read is accepted, so a command in any other language is refused too.

Every pattern must mean the same in Python and in JavaScript.
"""

import json
import re
import sys
from bisect import bisect_left
from collections.abc import Iterable
from functools import lru_cache
from itertools import combinations
from typing import Any, NamedTuple
from urllib.parse import urlencode

from har_to_tools.catalog.memo import once_per_catalog
from har_to_tools.catalog.model import PATH_PARAMETER, Catalog, Operation
from har_to_tools.catalog.signature import body_schema
from har_to_tools.har.bodies import JSON
from har_to_tools.har.request import SAFE_METHODS, Request
from har_to_tools.protocols.registry import protocol_of
from har_to_tools.safety.classify import classify
from har_to_tools.words.splitting import is_plural, split_words
from har_to_tools.words.verbs import (
    DESTRUCTIVE_VERBS,
    KOREAN_FORM_VERBS,
    KOREAN_READ_VERBS,
    KOREAN_WRITE_VERBS,
    POSSIBLE_WRITE_VERBS,
    READ_VERBS,
    WRITE_VERBS,
)

_SAMPLE_ID = "77"
_MAX_GRID_FIELDS = 60


class WriteRule(NamedTuple):
    """Matches an argument, or a field at any depth of one, if all of `when` and none of `unless` match.

    Both map a property of the field to a regular expression:

    - `location`: `path`, `query`, `header` or `body`
    - `traits`: any of `id` (responses supply it), `number` (by its schema), `listed` (in its enum), `file`,
      and the result of `name_trait`
    - `key`: its name in lower case; `keyWords`: the words of its name, in lower case with a space between them
    - `text`: its value; `lower`: that in lower case; `words`: the words of its value
    """

    reason: str
    when: dict[str, str]
    unless: dict[str, str]


def _any_of(words: str | Iterable[str]) -> str:
    return f"(?:{'|'.join(words.split() if isinstance(words, str) else sorted(words))})"


def _has_word(pattern: str) -> str:
    return f"(?:^| ){pattern}(?: |$)"


_KOREAN_WRITE = f"[^ ]*(?:{KOREAN_WRITE_VERBS.pattern}|{KOREAN_FORM_VERBS.pattern})[^ ]*"
_JOINED_WRITE = "(?:log|sign) o(?:ut|ff)|(?:delete|remove|destroy)(?![drs](?: |$)|ed)[a-z]+"
_WRITE = f"(?:{_any_of(WRITE_VERBS)}|{_JOINED_WRITE}|{_KOREAN_WRITE})"
_ACTS = f"{_has_word(_WRITE)}|^{_any_of(POSSIBLE_WRITE_VERBS)}(?: |$)|(?:^| ){_any_of(POSSIBLE_WRITE_VERBS)}$"
_READ = _any_of(READ_VERBS | {"show", "view", "fetch", "index", "detail", "details", "info", "history", "stats"})
_ONLY_READS = f"^(?!.* (?:and|or|then) )(?:{_READ}(?: .*)?|.* {_READ}|[^ ]*(?:{KOREAN_READ_VERBS.pattern}))$"
_IS_OFF = "^(?:|0|-1|false|no|n|off|null|none|\\[\\]|\\{\\})$"

_COMMAND = _any_of("action act cmd command do op oper operation task func function fn verb proc eventargument")
_MAY_COMMAND = f"(?:{_COMMAND}|{_any_of('method mode job intent ackmode soapaction')}|amz target)"
_SEARCH_KEY = _has_word(
    _any_of(
        """q query search keyword keywords term text filter filters where sort order by field fields column columns
        include expand select pattern name label tag tags status state event permission permissions like prefix
        next redirect return url from referer context"""
    )
)
_FLAG_VERB = _any_of(
    DESTRUCTIVE_VERBS.union(
        """save autosave update create insert upsert mark approve submit send persist commit logout ack acknowledge
        consume pop dequeue requeue""".split()
    )
)
_FLAG_QUALIFIER = _any_of(
    "id ids all as read seen force do auto is if missing item row rows record file user after on message messages"
)
_FLAG = f"^(?:{_FLAG_QUALIFIER} )*{_FLAG_VERB}(?: (?:{_FLAG_VERB}|{_FLAG_QUALIFIER}))*$"
_BUTTON = "^(?:submit|commit)$"
_ROW_STATE = "^_?(?:row_?(?:type|state|status|stat)|crud(?:_?(?:type|flag))?|iud(?:_?flag)?|mode|flag)_?$"

_GAP = r"(?:\s|/\*(?:[^*]|\*(?!/))*\*/|--[^\n]*\n)"  # white space, or a comment
_CHANGING_STATEMENT = r"(?:^|[;(]) ?(?:{})".format(
    "|".join(
        (
            r"insert (?:\w+ ){0,2}into|update \S+(?: \w+){0,2} set|delete from|truncate table|(?:merge|replace) into",
            r"(?:drop|alter|create) (?:\w+ ){0,3}"
            + _any_of("table database schema index view user role function measurement graph"),
            r"grant \w+(?: \w+)? (?:on|to)|call [\w.]+ ?\(",
            r"(?:create|merge) ?\( ?\w*\s*[:{)]|(?:insert|delete) (?:data\s*|where\s*)?\{",
        )
    )
)
_CHANGING_STATEMENT = _CHANGING_STATEMENT.replace(" ?", f"{_GAP}*").replace(" ", f"{_GAP}+")
_QUERY_START = (
    rf"^(?:{_GAP}|\()*"
    + _any_of("select with show describe desc explain values match optional unwind return ask construct prefix")
    + r"\b"
)
_CHANGE_IN_QUERY = (
    r"(?<![\w.])(?:insert|update|upsert|delete|merge|drop|alter|create|truncate|grant|revoke|into|call|exec|execute"
    r"|analyze|lock|nextval|setval|set_config|dblink\w*|lo_\w+|pg_(?:terminate|cancel|reload|advisory)\w*)\b"
    r"|\b(?:insert|update|delete|create|drop|purge|reset|remove)_\w+\s*\(|\b(?:set|remove)\s+\w+\s*[.:=+]|;\s*[^;\s]"
)
_CHANGING_QUERY = rf"{_QUERY_START}[\s\S]*(?:{_CHANGE_IN_QUERY})"
_OTHER_CHANGE = (
    rf"^{_GAP}*(?:insert|update|upsert|delete|remove|drop|alter|create|truncate|merge|grant|revoke|call|exec|execute"
    r"|copy|vacuum|kill|set|load|clear|del|flush\w*)\s+\S"
    r"|[.>]\s*(?:insert|update|upsert|delete|remove|drop|create|save|replace|rename|add|set|truncate)\w*\s*\("
    r"|\|\s*(?:delete|collect|outputlookup|outputcsv|sendemail)\b|\|>\s*to\s*\(|^\s*\.(?:drop|set|append|delete|purge)\b"
    r"|^\s*(?:for|let)\s[\s\S]*\b(?:remove|update|replace|insert|upsert)\s"
)
_STATEMENT_KEY = (
    "^"
    + _any_of(
        "sql query statement stmt q rawsql querytext querystring script command expr expression search gremlin code"
    )
    + "$"
)
_LANGUAGE_KEY = "(?:^| )(?:sql|cypher|sparql|cql|aql)(?: (?:query|statement|stmt|script|command|code|expression))?$"

_NOT_A_VALUE = {"location": "path", "traits": "id"}  # an id is data: a job may be named `delete_old_rows`
_IN_PATH = {"location": "path"}
_PATH_VERB = "would put a verb in the path"
_STATEMENT = "holds a statement that may change data"

WRITE_RULES = (
    WriteRule(_PATH_VERB, _IN_PATH | {"words": f"^{_WRITE}$"}, {"text": r"\d"}),
    WriteRule(
        _PATH_VERB, _IN_PATH | {"text": r"^[a-z]+(?:[A-Z][a-z]*)+\d*$", "words": _has_word(_WRITE)}, {"traits": "id"}
    ),
    WriteRule(
        _PATH_VERB,
        _IN_PATH | {"lower": r"\.(?:do|action|php|aspx?|ashx|asmx|svc|jsp|cgi|html?|ajax|dwr)$|;", "words": _ACTS},
        {},
    ),
    WriteRule(
        "is a word where the path takes a number",
        _IN_PATH | {"traits": "number", "words": r"[a-z]{4}|[^\x00-\x7f]"},
        {},
    ),
    WriteRule("is a flag that asks for a write", {"traits": "flag"}, _NOT_A_VALUE | {"lower": _IS_OFF, "key": _BUTTON}),
    WriteRule("holds a command that writes", {"traits": "command", "words": _ACTS}, _NOT_A_VALUE),
    WriteRule(
        "holds a command that is not known to read",
        {"traits": "command"},
        {"traits": "id|listed", "lower": _IS_OFF, "words": _ONLY_READS},
    ),
    WriteRule("is a file", {"traits": "file"}, {}),
    WriteRule("is a stage that stores data", {"key": r"^\$(?:out|merge|set|unset|inc|push|pull)$"}, {}),
    WriteRule(
        "is a flag that asks for a write",
        {"keyWords": _FLAG},
        _NOT_A_VALUE | {"lower": _IS_OFF, "key": _BUTTON},
    ),
    WriteRule(
        "is a button that does not search",
        {"key": _BUTTON},
        _NOT_A_VALUE | {"lower": _IS_OFF, "words": _ONLY_READS},
    ),
    WriteRule(
        "is a flag that asks for a write",
        {"location": "query", "keyWords": f"^{_WRITE}$"},
        {"traits": "id", "text": "^(?:0|false)$", "key": _BUTTON},
    ),
    WriteRule(
        "marks a changed row",
        {"key": _ROW_STATE, "words": "^(?:[ciud]|(?:insert|create|update|delete|modifie|adde)e?d?)$"},
        _NOT_A_VALUE,
    ),
    WriteRule(
        "overrides the HTTP method",
        {"key": "^(?:_method|x-http-method(?:-override)?|x-method-override)$"},
        {"lower": "^(?:|get|head|options)$"},
    ),
    WriteRule(_STATEMENT, {"lower": _CHANGING_STATEMENT}, _NOT_A_VALUE),
    WriteRule(_STATEMENT, {"key": _STATEMENT_KEY, "lower": _OTHER_CHANGE}, _NOT_A_VALUE),
    WriteRule(_STATEMENT, {"lower": _CHANGING_QUERY, "words": _has_word("(?:from|match)")}, _NOT_A_VALUE),
    WriteRule(_STATEMENT, {"key": _STATEMENT_KEY, "lower": _CHANGING_QUERY}, _NOT_A_VALUE),
    WriteRule(_STATEMENT, {"keyWords": _LANGUAGE_KEY, "lower": _CHANGE_IN_QUERY}, _NOT_A_VALUE),
    WriteRule(_STATEMENT, {"keyWords": _LANGUAGE_KEY, "text": "."}, _NOT_A_VALUE | {"lower": _QUERY_START}),
    WriteRule(
        "holds a command that writes",
        {"keyWords": _has_word(_MAY_COMMAND), "words": _ACTS},
        _NOT_A_VALUE | {"keyWords": f"{_SEARCH_KEY}|^task id$"},
    ),
    WriteRule(
        "holds a command that is not known to read",
        {"keyWords": f"(?:^| ){_COMMAND}$"},
        {"location": "path", "traits": "id|listed", "keyWords": _SEARCH_KEY, "lower": _IS_OFF, "words": _ONLY_READS},
    ),
    # Front controllers route by any key: `?r=user/delete`, `{"sqlId": "user.update"}`.
    WriteRule(
        "names a write",
        {"location": "query", "words": _has_word(_WRITE)},
        {"traits": "id", "keyWords": _SEARCH_KEY, "text": r" |@|\d{4}|^new$"},
    ),
    WriteRule(
        "names a write",
        {"keyWords": _has_word("(?:id|type)$"), "words": _has_word(_WRITE)},
        _NOT_A_VALUE | {"keyWords": _SEARCH_KEY, "text": r" |@|\d{4}|^new$"},
    ),
)


def only_reads(operation: Operation) -> bool:
    """Whether the operation is a read. An older catalog may call a GET a read that is now known to write."""
    if operation.effect != "read":
        return False
    if operation.method in SAFE_METHODS and protocol_of(operation).is_named_by_path:
        return classify(Request(operation.method, _sample_url(operation))).effect != "write"
    return True


@lru_cache(maxsize=4096)
def name_trait(location: str, name: str) -> str:
    """Classify an argument's name, in any language that the glossary knows, by trying sample values.

    The result is `flag` if setting the argument asks for a write, `command` if its value is one, or else empty.
    """

    def effect_with(value: str) -> str:
        if location == "query":
            return classify(Request("GET", f"http://-/items/search?{urlencode({name: value})}")).effect
        return classify(
            Request("POST", "http://-/items/search", {"content-type": JSON}, json.dumps({name: value}))
        ).effect

    if location not in ("query", "body"):
        return ""
    if effect_with(_SAMPLE_ID) == "write":
        return "flag"
    return "command" if effect_with("list") == "read" and effect_with("frobnicate") != "read" else ""


def shadowed_routes(operation: Operation, catalog: Catalog) -> list[str]:
    """Return patterns for the paths of writes that the operation's path parameters could lead to.

    For example, `/jobs/{id}` with the id `requeue` is `/jobs/requeue`.
    """
    parameter_count = len(PATH_PARAMETER.findall(operation.path))
    if not parameter_count:
        return []
    prefix = operation.path.partition("{")[0].lower()
    prefixes, writes = _writes_by_prefix(catalog).get((operation.origin, operation.method), ([], {}))
    longer = prefixes[bisect_left(prefixes, prefix) : bisect_left(prefixes, prefix + chr(sys.maxunicode))]
    overlapping = (*(prefix[:end] for end in range(len(prefix))), *longer) if writes else ()
    patterns = []
    for position in sorted(position for other in overlapping for position in writes.get(other, ())):
        path = catalog.operations[position].path
        literals = _literals(path)
        if len(literals) <= parameter_count or path.count("/") > operation.path.count("/"):  # it is narrower
            patterns.append("^" + "[^/]+".join(map(re.escape, literals)) + "/?$")
    return patterns


@once_per_catalog
def _writes_by_prefix(catalog: Catalog) -> dict[tuple[str, str], tuple[list[str], dict[str, list[int]]]]:
    """By origin and method: what the writes' paths have before a parameter, sorted, and the positions for each."""
    found: dict[tuple[str, str], dict[str, list[int]]] = {}
    for position, write in enumerate(catalog.operations):
        if write.effect != "read":
            by_prefix = found.setdefault((write.origin, write.method), {})
            by_prefix.setdefault(_literals(write.path)[0].lower(), []).append(position)
    return {scope: (sorted(by_prefix), by_prefix) for scope, by_prefix in found.items()}


def _literals(path: str) -> list[str]:
    return PATH_PARAMETER.split(path.rstrip("/"))[::2]


def grid_arguments(operation: Operation, catalog: Catalog) -> dict[str, Any] | None:
    """Describe a POST to a collection that reads only when it has paging arguments. None for other operations.

    A call must have both fields of one of the `pairs`, and none of the `forbidden` fields.
    """
    words = split_words(operation.path.rstrip("/").rpartition("/")[2])
    if operation.method != "POST" or operation.binding.call or not (words and is_plural(words[-1])):
        return None

    def reads_with(*keys: str) -> bool:
        body = json.dumps(dict.fromkeys(keys, 1))
        return classify(Request("POST", _sample_url(operation), {"content-type": JSON}, body)).effect == "read"

    if reads_with():
        return None
    keys = list((body_schema(operation, catalog) or {}).get("properties", ()))
    pairs = [pair for pair in combinations(keys[:_MAX_GRID_FIELDS], 2) if reads_with(*pair)]
    if not pairs:
        return None
    return {"pairs": pairs, "forbidden": [key for key in keys if not reads_with(*pairs[0], key)]}


def _sample_url(operation: Operation) -> str:
    """The host is left out, because its words say nothing about the operation."""
    return "http://-/" + PATH_PARAMETER.sub(_SAMPLE_ID, operation.path).lstrip("/")
