"""Statements in a query language, sent as an argument. Only one that we can read as a plain query reads."""

import re

from har_to_tools.safety.verdict import Grade, Verdict
from har_to_tools.words.verbs import verb_words, write_verb

# How a query starts in SQL, Cypher and SPARQL.
_QUERY = re.compile(
    r"[\s(]*(select|with|show|describe|desc|explain|values|match|optional\s+match|unwind|return|ask|construct|prefix)\b",
    re.I,
)
_STATEMENT = re.compile(
    r"""(?:^|[;(])\s*(insert\s+(?:\w+\s+){0,2}into | update\s+\S+(?:\s+\w+){0,2}\s+set
    | delete\s+from | truncate\s+table
    | (?:drop|alter|create)\s+(?:\w+\s+){0,3}(?:table|database|schema|index|view|user|role|function|measurement|graph)
    | (?:merge|replace)\s+into | grant\s+\w+(?:\s+\w+)?\s+(?:on|to) | call\s+[\w.]+\s*\(
    | (?:create|merge)\s*\(\s*\w*\s*[:{)] | (?:insert|delete)\s+(?:data\s*|where\s*)?\{)""",
    re.I | re.X,
)
_LEADING_VERB = re.compile(
    r"\s*(insert|update|upsert|delete|remove|drop|alter|create|truncate|merge|grant|revoke|call|exec|execute|copy"
    r"|vacuum|kill|set|load|clear|del|flush\w*)\s+\S",
    re.I,
)
_CHANGES = re.compile(
    r"(?<![\w.])(insert|update|upsert|delete|merge|drop|alter|create|truncate|grant|revoke|into|call|exec|execute"
    r"|analyze|lock|nextval|setval|set_config|dblink\w*|lo_\w+|pg_(?:terminate|cancel|reload|advisory)\w*)\b"
    r"|\b(?:insert|update|delete|create|drop|purge|reset|remove)_\w+\s*\("
    r"|\b(?:set|remove)\s+\w+\s*[.:=+]",
    re.I,
)
_GRAPH_PATTERN = re.compile(r"\s*(optional\s+)?match\s*(\w+\s*=\s*)?\(", re.I)
_METHOD_CALL = re.compile(r"[.>]\s*([A-Za-z_]\w*)\s*\(")  # `db.users.deleteMany(`, `g.V().drop(`
# Splunk's and Kusto's commands, and Flux's `to`.
_STORING_STAGE = re.compile(
    r"\|\s*(delete|collect|outputlookup|outputcsv|sendemail)\b|\|>\s*to\s*\(|^\s*\.(drop|set|append|delete|purge)\b",
    re.I,
)
_AQL_CHANGE = re.compile(r"^\s*(for|let)\s.*\b(remove|update|replace|insert|upsert)\s.*\b(in|into)\s", re.I | re.S)
_COMMENT = re.compile(r"--[^\n]*|/\*(?!!).*?(?:\*/|\Z)", re.S)


def statement_sign(text: str, *, expected: bool, certain: bool) -> Verdict | None:
    """None where the text is no statement, or only reads.

    `expected`: the field often holds a statement. `certain`: it holds nothing else. String literals are searched
    too, since dialects differ on where one ends.
    """
    if not certain and not re.search(r"[\s(|]|/\*", text):
        return None
    bare = _COMMENT.sub(" ", text)
    if _STATEMENT.search(bare) or _STATEMENT.search(text):
        return Verdict(Grade.WRITES, "it carries a statement that changes data")
    may_be_one = expected or certain
    if may_be_one and (_STORING_STAGE.search(text) or _calls_a_write(text) or _AQL_CHANGE.match(text[:2000])):
        return Verdict(Grade.WRITES, "it carries a statement that changes data")
    if _QUERY.match(bare) and (may_be_one or _GRAPH_PATTERN.match(bare) or re.search(r"\bfrom\b", bare, re.I)):
        if _CHANGES.search(text) or ";" in bare.rstrip("; \r\n\t"):
            return Verdict(Grade.WRITES, "it carries a statement that may change data")
    elif certain or (expected and _LEADING_VERB.match(bare)):
        return Verdict(Grade.UNKNOWN, "it carries a statement that is no plain query")
    return None


def _calls_a_write(text: str) -> bool:
    return any(write_verb(verb_words(name)[:1]) for name in _METHOD_CALL.findall(text))
