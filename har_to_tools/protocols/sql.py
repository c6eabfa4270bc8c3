"""SQL sent in a request: only a plain query reads."""

import re

from har_to_tools.protocols.base import Verdict

_QUERY = re.compile(r"[\s(]*(select|with|show|describe|desc|explain|values)\b", re.I)
_STATEMENT = re.compile(
    r"""(?:^|[;(])\s*(insert\s+(?:\w+\s+){0,2}into | update\s+\S+(?:\s+\w+){0,2}\s+set
    | delete\s+from | truncate\s+table
    | (?:drop|alter|create)\s+(?:\w+\s+){0,3}(?:table|database|schema|index|view|user|role|function|measurement)
    | (?:merge|replace)\s+into | grant\s+\w+(?:\s+\w+)?\s+(?:on|to) | call\s+[\w.]+\s*\()""",
    re.I | re.X,
)
_LEADING_VERB = re.compile(
    r"\s*(insert|update|delete|drop|alter|create|truncate|merge|grant|revoke|call|exec|execute|copy|vacuum|kill|set)\s+\S",
    re.I,
)
_CHANGES = re.compile(
    r"\b(insert|update|delete|merge|drop|alter|create|truncate|grant|revoke|into|call|exec|execute|analyze|lock"
    r"|nextval|setval|set_config|dblink\w*|lo_\w+|pg_(?:terminate|cancel|reload|advisory)\w*)\b"
    r"|\b(?:insert|update|delete|create|drop|purge|reset|remove)_\w+\s*\(",
    re.I,
)
_COMMENT = re.compile(r"--[^\n]*|/\*(?!!).*?(?:\*/|\Z)", re.S)


def judge_sql(text: str, *, expected: bool, certain: bool) -> Verdict | None:
    """None where the text is no SQL, or only reads.

    `expected`: the field often holds SQL. `certain`: it holds nothing else. String literals are searched
    too, since dialects differ on where one ends.
    """
    if not certain and not re.search(r"\s|/\*", text):
        return None
    bare = _COMMENT.sub(" ", text)
    if _STATEMENT.search(bare) or _STATEMENT.search(text):
        return Verdict("write", "it carries SQL that changes data")
    if _QUERY.match(bare) and (expected or certain or re.search(r"\bfrom\b", bare, re.I)):
        if _CHANGES.search(text) or ";" in bare.rstrip("; \r\n\t"):
            return Verdict("write", "it carries SQL that may change data")
    elif certain or (expected and _LEADING_VERB.match(bare)):
        return Verdict("unknown", "it carries SQL that is no plain query")
    return None
