"""Tell by a field's name whether it holds a credential or personal data."""

import re

from har_to_tools.lazy import lazy_pattern
from har_to_tools.words.caching import name_cache
from har_to_tools.words.glossary import meanings, part_of_speech
from har_to_tools.words.lexicon import is_common_word
from har_to_tools.words.spelling import plain_words
from har_to_tools.words.splitting import singular, split_words, wordset

JWT = re.compile(r"(?<![A-Za-z_-])eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*")
# What the crawler writes in place of a credential. Equal numbers mean equal values.
MASK = re.compile(r"\*{3}(\d*)\*{3,}")

_PASSWORD_WORDS = wordset("password passwd pwd pass pw passphrase passcode pswd userpw userpwd passwort 비밀번호 암호")
_CSRF_NAME = lazy_pattern(r"csrf|xsrf|authenticity|requestverification|antiforgery|^_token$|nonce$|crumb$", re.I)
_SECRET_WORDS = wordset(
    """secret token apikey credential authorization jwt bearer otp totp cookie sid sessid sessionid
    jsessionid phpsessid signature sig accesstoken authtoken sessiontoken samlresponse assertion 토큰"""
)
# Before "key", these make it a secret: `api_key`, but not `sort_key`.
_SECRET_KEY_QUALIFIERS = wordset(
    "api access secret private auth app license signing encryption client session master subscription"
)
# `token_type` and `passwordPolicy` describe a credential without being one.
_METADATA_WORDS = wordset(
    """type kind name count length policy url uri endpoint enabled required expires expiry expiration at in ttl
    time date method algorithm mode status state label title hint id ids limit usage rate timeout path"""
)
_PAGING_WORDS = wordset("page next continuation pagination cursor prev previous")
_PERSONAL_WORDS = wordset(
    """email mail phone mobile tel fax address street zip postcode postal ssn passport birthday birth birthdate
    dob iban username login nickname surname firstname lastname fullname gender ip author owner assignee
    이름 성명 주소 전화 연락처 이메일 주민번호"""
)
_QUERY_CLAUSE_WORDS = wordset("order sort group count filter search split partition aggregate")
_PERSON_NAME_QUALIFIERS = wordset(
    "first last full given family middle nick user customer contact member employee person"
)
_NO_TERMS: frozenset[str] = frozenset()


@name_cache
def foreign_meanings(name: str) -> frozenset[str]:
    """The English meanings of a foreign name, or else of its last word. Empty for an English name.

    `kennwort` and `altes_kennwort` both give "password".
    """
    words = plain_words(name)
    if not words or is_common_word(words[-1]) or (len(words[-1]) < 4 and words[-1].isascii()):
        return _NO_TERMS
    if part_of_speech(singular(words[-1])) and len(words) < 3:
        return _NO_TERMS
    terms = meanings(" ".join(words[-3:])) or meanings(name) or meanings(words[-1])
    return frozenset(map(singular, terms))


@name_cache
def is_password_name(name: str) -> bool:
    words = split_words(name)
    if not _PASSWORD_WORDS.isdisjoint(words):
        return words[-1] not in _METADATA_WORDS
    return "password" in foreign_meanings(name)


@name_cache
def is_csrf_name(name: str) -> bool:
    return _CSRF_NAME.search(name) is not None and "breadcrumb" not in name.lower()


@name_cache
def is_secret_name(name: str) -> bool:
    """Whether the field holds a credential of any kind: a password, a token, a key or a session id."""
    words = tuple(map(singular, split_words(name)))
    if not words:
        return False
    if words[-2:] in (("session", "id"), ("code", "verifier")) or words[-1] in ("session", "auth"):
        return True
    if words[-1] in _METADATA_WORDS or (words[-1] == "token" and not _PAGING_WORDS.isdisjoint(words)):
        return False
    if "key" in words[1:] and words[words.index("key", 1) - 1] in _SECRET_KEY_QUALIFIERS:
        return True
    return is_password_name(name) or is_csrf_name(name) or not _SECRET_WORDS.isdisjoint(words)


@name_cache
def is_personal_name(name: str) -> bool:
    """Whether the field holds data about a person, such as a name, an address or a phone number."""
    words = tuple(map(singular, split_words(name)))
    names_who_did_it = words[-1:] == ("by",) and _QUERY_CLAUSE_WORDS.isdisjoint(
        words
    )  # `created_by`, but not `order_by`
    if not _PERSONAL_WORDS.isdisjoint(words) or words[-1:] == ("user",) or names_who_did_it:
        return True
    if words[-1:] in (("name",), ("nm",)):
        return not _PERSON_NAME_QUALIFIERS.isdisjoint(words)
    terms = foreign_meanings(name)
    return "user" in terms or not terms.isdisjoint(_PERSONAL_WORDS)
