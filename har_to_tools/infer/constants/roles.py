"""What the name of a header, parameter or field says about whether it may be a constant."""

import re
from enum import Enum, auto

from har_to_tools.words.caching import name_cache
from har_to_tools.words.fields import PAGING_WORDS, is_category_name, is_id_name, singular_words
from har_to_tools.words.lexicon import ORGANISATION_NOUNS
from har_to_tools.words.sensitive import foreign_meanings, is_personal_name, is_secret_name
from har_to_tools.words.splitting import split_words, wordset


class Role(Enum):
    """The kind of value that a name stands for."""

    API_VERSION = auto()  # `api-version`
    AJAX = auto()  # asks for data instead of a page
    VERSION = auto()  # of the API, or else of a record
    MODE = auto()  # how the server is to act
    SETTING = auto()  # the format or the language of the exchange; a record may have such a field too
    TENANT = auto()  # whose data the whole app shows
    USER = auto()
    ID = auto()
    CATEGORY = auto()  # one of a few values, which is usually a filter
    CHOICE = auto()  # the caller's to choose: a search, an order or a page
    SECRET = auto()
    OTHER = auto()


_TENANT_NOUNS = ORGANISATION_NOUNS | wordset("db database server site instance mandant subdomain")
_SETTING_WORDS = wordset("format fmt output profile locale lang language tz timezone charset encoding")
_VERSION_WORDS = wordset("version ver v")
_API_WORDS = wordset("api accept protocol odata rest")
# These may come with the word for a setting. Any other word makes it a record's field: `payment_mode`.
_TECHNICAL_WORDS = _API_WORDS | wordset(
    "x is app client sdk auth login request response result content data view ui max min code cd"
)
_CHOICE_WORDS = PAGING_WORDS | wordset(
    """q query search keyword term text filter where criterion criteria condition since until from to before after
    date time timestamp paged paging pagination row top range draw orderby sortby field column select expand include"""
)
_CONTEXT_WORDS = wordset("context ctx")
_WORD_LIKE = re.compile(r"[A-Za-z][A-Za-z0-9_.:/+=,; -]{0,79}")


@name_cache
def role_of(name: str) -> Role:
    words = singular_words(name)
    if is_secret_name(name):
        return Role.SECRET
    subject = [word for word in words if word not in _TECHNICAL_WORDS]
    if subject[:1] in (["ajax"], ["xhr"]) and subject[1:] in ([], ["page"]):
        return Role.AJAX
    is_exception = (
        words[-2:] == ("time", "zone") or words[-1:] == ("id",) or (words[:1] == ("order",) and is_id_name(name))
    )
    if not _CHOICE_WORDS.isdisjoint(words) and not is_exception:
        return Role.CHOICE
    if words and words[-1] in _VERSION_WORDS and not _API_WORDS.isdisjoint(words):
        return Role.API_VERSION
    if len(subject) == 1 and subject[0] in _VERSION_WORDS:
        return Role.VERSION
    if subject == ["mode"]:
        return Role.MODE
    if "".join(subject) in _SETTING_WORDS or words in (("view",), ("client", "type"), ("app", "type")):
        return Role.SETTING
    if tenant_noun(name):
        return Role.TENANT
    if is_personal_name(name) or words[-1:] == ("uid",) or words[-2:] == ("user", "id"):
        return Role.USER
    if is_id_name(name):
        return Role.ID
    if not _CHOICE_WORDS.isdisjoint(foreign_meanings(name)):
        return Role.CHOICE
    return Role.CATEGORY if is_category_name(name) else Role.OTHER


def tenant_noun(name: str) -> str:
    """The word for a tenant that the name is about: `org` for `X-Org-Id`. Empty if there is none."""
    words = singular_words(name)
    if words[-2:] == ("sap", "client"):
        return "tenant"
    if len(words) > 1 and is_id_name(name):
        words = words[:-1]
    return words[-1] if words and words[-1] in _TENANT_NOUNS else ""


@name_cache
def is_context_name(name: str) -> bool:
    """Whether an object under this name says who is calling, and is not what the call is about."""
    return not _CONTEXT_WORDS.isdisjoint(split_words(name)[-1:])


def is_word_like(value: object) -> bool:
    """Whether the value has the form of a word that a programmer chose."""
    return isinstance(value, str) and _WORD_LIKE.fullmatch(value) is not None
