"""What a field's name says about its values."""

from functools import lru_cache

from har_to_tools.words.sensitive import is_personal_name, is_secret_name
from har_to_tools.words.splitting import singular, split_words, wordset

# On their own these say nothing of what they identify.
GENERIC_IDS = wordset("id uuid guid uid pk key name slug code number no seq identifier handle ref alias")
_IDS = GENERIC_IDS | wordset("login username sku sha hash namespace email nm cd")
_ENVELOPES = wordset("data item result record row node edge content list entry value payload body response d hit")
_CATEGORIES = wordset(
    """state status type kind mode level severity priority stage phase role visibility direction format unit
    currency sort interval granularity operator strategy policy protocol method posture typename yn"""
)
PAGING = wordset("page limit offset size sort order cursor skip take per start length direction dir count")


@lru_cache(maxsize=8192)
def nouns(name: str) -> tuple[str, ...]:
    """`dagRuns` gives dag, run."""
    return tuple(singular(word) for word in split_words(name))


def is_id_name(name: str) -> bool:
    words = nouns(name)
    return bool(words) and words[-1] in _IDS


def is_envelope_name(name: str) -> bool:
    return _ENVELOPES.issuperset(nouns(name))


def is_private_name(name: str) -> bool:
    return is_secret_name(name) or is_personal_name(name)


def is_category_name(name: str) -> bool:
    words = nouns(name)
    return bool(words) and words[-1] in _CATEGORIES and not is_private_name(name) and not _SENSITIVE & set(words)


_SENSITIVE = wordset("marital blood health disability visa ethnic ethnicity religion sex veteran diagnosis")
