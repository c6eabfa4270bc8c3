"""What a field's name says about its values."""

from har_to_tools.words.caching import name_cache
from har_to_tools.words.sensitive import is_personal_name, is_secret_name
from har_to_tools.words.splitting import singular, split_words, wordset

# Words for an id that do not say what it identifies.
GENERIC_IDS = wordset("id uuid guid uid pk key name slug code number no seq identifier handle ref alias")
_ID_WORDS = GENERIC_IDS | wordset("login username sku sha hash namespace email nm cd")
_ENVELOPE_WORDS = wordset("data item result record row node edge content list entry value payload body response d hit")
_CATEGORY_WORDS = wordset(
    """state status type kind mode level severity priority stage phase role visibility direction format unit
    currency sort interval granularity operator strategy policy protocol method posture typename yn"""
)
# A category with one of these words is personal data: `marital_status`.
_SENSITIVE_WORDS = wordset("marital blood health disability visa ethnic ethnicity religion sex veteran diagnosis")
PAGING_WORDS = wordset("page limit offset size sort order cursor skip take per start length direction dir count")


@name_cache
def singular_words(name: str) -> tuple[str, ...]:
    """The words of a name in the singular: `dagRuns` gives dag, run."""
    return tuple(map(singular, split_words(name)))


@name_cache
def is_id_name(name: str) -> bool:
    """Whether the field may identify a record: `userId`, `sku`, `login`."""
    words = singular_words(name)
    return bool(words) and words[-1] in _ID_WORDS


@name_cache
def is_envelope_name(name: str) -> bool:
    """Whether the field only wraps the real data: `data`, `items`, `resultList`."""
    return _ENVELOPE_WORDS.issuperset(singular_words(name))


def is_private_name(name: str) -> bool:
    """Whether the field holds a credential or personal data."""
    return is_secret_name(name) or is_personal_name(name)


@name_cache
def is_category_name(name: str) -> bool:
    """Whether the field holds one of a few fixed values that are safe to publish: `status`, `sortDirection`."""
    words = singular_words(name)
    if not words or words[-1] not in _CATEGORY_WORDS:
        return False
    return not is_private_name(name) and _SENSITIVE_WORDS.isdisjoint(words)
