"""Find evidence of a write in SQL or another query language. A statement reads only if it is a plain query."""

import re

from har_to_tools.lazy import lazy_pattern
from har_to_tools.safety.verdict import Grade, Verdict
from har_to_tools.words.verbs import verb_words, write_verb

# How a query starts in SQL, Cypher and SPARQL.
_QUERY_START = lazy_pattern(
    r"[\s(]*(select|with|show|describe|desc|explain|values|match|optional\s+match|unwind|return|ask|construct|prefix)\b",
    re.I,
)
# Specific enough to count in any field.
_WRITE_STATEMENT = lazy_pattern(
    r"""(?:^|[;(])\s*(insert\s+(?:\w+\s+){0,2}into | update\s+\S+(?:\s+\w+){0,2}\s+set
    | delete\s+from | truncate\s+table
    | (?:drop|alter|create)\s+(?:\w+\s+){0,3}(?:table|database|schema|index|view|user|role|function|measurement|graph)
    | (?:merge|replace)\s+into | grant\s+\w+(?:\s+\w+)?\s+(?:on|to) | call\s+[\w.]+\s*\(
    | (?:create|merge)\s*\(\s*\w*\s*[:{)] | (?:insert|delete)\s+(?:data\s*|where\s*)?\{)""",
    re.I | re.X,
)
_LEADING_WRITE_VERB = lazy_pattern(
    r"\s*(insert|update|upsert|delete|remove|drop|alter|create|truncate|merge|grant|revoke|call|exec|execute|copy"
    r"|vacuum|kill|set|load|clear|del|flush\w*)\s+\S",
    re.I,
)
# Keywords and functions with which a query can still change data.
_SIDE_EFFECT = lazy_pattern(
    r"(?<![\w.])(insert|update|upsert|delete|merge|drop|alter|create|truncate|grant|revoke|into|call|exec|execute"
    r"|analyze|lock|nextval|setval|set_config|dblink\w*|lo_\w+|pg_(?:terminate|cancel|reload|advisory)\w*)\b"
    r"|\b(?:insert|update|delete|create|drop|purge|reset|remove)_\w+\s*\("
    r"|\b(?:set|remove)\s+\w+\s*[.:=+]",
    re.I,
)
_CYPHER_MATCH = lazy_pattern(r"\s*(optional\s+)?match\s*(\w+\s*=\s*)?\(", re.I)
_METHOD_CALL = lazy_pattern(r"[.>]\s*([A-Za-z_]\w*)\s*\(")  # `db.users.deleteMany(`, `g.V().drop(`
# The commands of Splunk and Kusto, and Flux's `to`.
_STORING_COMMAND = lazy_pattern(
    r"\|\s*(delete|collect|outputlookup|outputcsv|sendemail)\b|\|>\s*to\s*\(|^\s*\.(drop|set|append|delete|purge)\b",
    re.I,
)
_AQL_WRITE = lazy_pattern(r"^\s*(for|let)\s.*\b(remove|update|replace|insert|upsert)\s.*\b(in|into)\s", re.I | re.S)
_MAX_AQL_LENGTH = 2000  # the pattern backtracks, so it gets only the start of a text
_WORD_BREAK = lazy_pattern(r"[\s(|]|/\*")
_COMMENT = lazy_pattern(r"--[^\n]*|/\*(?!!).*?(?:\*/|\Z)", re.S)
_CHANGES_DATA = Verdict(Grade.WRITES, "it carries a statement that changes data")


def evidence_in_statement(text: str, *, is_likely: bool, is_certain: bool) -> Verdict | None:
    """The evidence of a write in a field's text. None if the text is not a statement, or only reads.

    `is_likely`: the field often holds a statement. `is_certain`: it never holds anything else.
    String literals are searched too, because dialects disagree on where a literal ends.
    """
    is_single_word = not _WORD_BREAK.search(text)
    if is_single_word and not is_certain:
        return None
    uncommented = _COMMENT.sub(" ", text)
    if _WRITE_STATEMENT.search(uncommented) or (uncommented != text and _WRITE_STATEMENT.search(text)):
        return _CHANGES_DATA
    is_statement_field = is_likely or is_certain
    if is_statement_field and _writes_in_other_language(text):
        return _CHANGES_DATA
    if _is_query(uncommented, is_statement_field=is_statement_field):
        has_second_statement = ";" in uncommented.rstrip("; \r\n\t")
        if has_second_statement or _SIDE_EFFECT.search(text):
            return Verdict(Grade.WRITES, "it carries a statement that may change data")
    elif is_certain or (is_likely and _LEADING_WRITE_VERB.match(uncommented)):
        return Verdict(Grade.UNKNOWN, "it carries a statement that is not a plain query")
    return None


def _writes_in_other_language(text: str) -> bool:
    """Whether the text writes in a language that is unlike SQL: a search pipeline, AQL or a chain of method calls."""
    if _STORING_COMMAND.search(text) or _AQL_WRITE.match(text[:_MAX_AQL_LENGTH]):
        return True
    return any(write_verb(verb_words(method)[:1]) for method in _METHOD_CALL.findall(text))


def _is_query(text: str, *, is_statement_field: bool) -> bool:
    """Whether the text is a query. In an ordinary field, a first word such as "show" or "with" is not enough."""
    if not _QUERY_START.match(text):
        return False
    return is_statement_field or bool(_CYPHER_MATCH.match(text) or re.search(r"\bfrom\b", text, re.I))
