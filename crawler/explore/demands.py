"""Reads from an error response which arguments a call lacked, and guesses values for those that are no ids."""

import re
from collections.abc import Collection
from typing import Any

from har_to_tools.catalog.model import Schema
from har_to_tools.har.validation_errors import find_problems
from har_to_tools.safety.own_reads import may_be_command
from har_to_tools.smoke.guesses import guess_value
from har_to_tools.words.fields import singular_words
from har_to_tools.words.splitting import wordset

_QUOTED_WILDCARD = re.compile(r"""['"`]([~*-])['"`]""")
_TIME_WORDS = wordset("date time start end from to since until before after")
_MAX_NAMES = 6
_MAX_TEXT_LENGTH = 1_000


def demanded_names(error: Any, known: Collection[str]) -> list[str]:
    """The arguments that an error names. A plain word in a message counts only if it is among the `known` names."""
    names = dict.fromkeys(str(problem.steps[0]) for problem in find_problems(error, known))
    return list(names)[:_MAX_NAMES]


def demanded_wildcard(error: Any) -> str:
    """The sign for "any record" that an error asks for in the place of an id. Empty if there is none."""
    match = _QUOTED_WILDCARD.search(str(error)[:_MAX_TEXT_LENGTH])
    return match[1] if match else ""


def guess_demanded(name: str, schema: Schema) -> Any:
    """A harmless value for a required argument, or None. Without a type, the name decides."""
    if "type" not in schema:
        words = singular_words(name)
        is_time = not _TIME_WORDS.isdisjoint(words) and words[-1] not in ("second", "interval")
        if is_time:
            schema = {"type": "string", "format": "date-time"}
        else:  # a type that is declared, but is not one of JSON's, is a set of options
            schema = {"type": "object" if "description" in schema else "integer"}
    value = guess_value(name, schema, {}, fill_optional=False)
    return None if isinstance(value, str) and may_be_command(value) else value
