"""Errors that the commands print as one line."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(Exception):
    """A file, option or name that the user gave cannot be used. Commands exit with 2."""


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A sentence naming the nearest valid spelling, or nothing if none is near."""
    nearest = get_close_matches(word.lower(), list(choices), n=1, cutoff=0.6)
    return f" Did you mean '{nearest[0]}'?" if nearest else ""
