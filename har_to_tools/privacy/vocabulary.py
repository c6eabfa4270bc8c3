"""Decide whether a recorded text is a word of the API, or the site's data.

A text belongs to the API if the app's scripts or spec contain it. It also does if it looks like words, and the
recording never has it as a value.
"""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from string import ascii_lowercase

from anyascii import anyascii

from har_to_tools.privacy.app_files import AppFiles
from har_to_tools.privacy.scanning import Scanner
from har_to_tools.privacy.value_index import ValueIndex, word_runs
from har_to_tools.words.dictionary import is_interface_word, is_listed, is_word
from har_to_tools.words.lexicon import is_api_prefix, is_common_word, is_reserved
from har_to_tools.words.people import may_be_person_name, names_a_person
from har_to_tools.words.spelling import UNSPACED_SCRIPT, plain_words
from har_to_tools.words.splitting import is_plural, singular, without_handler_suffix
from har_to_tools.words.tokens import contains_token

# A script may greet its user or name its author, but it does not do so again and again.
_MIN_USES_OF_A_PRODUCT_NAME = 8
_MAX_MASKED_PARTS = 3
# Shorter texts match a recorded value by chance.
_MIN_WORD_LENGTH = 3
_MIN_DISTINCTIVE_LENGTH = 4
_MIN_NON_LATIN_LENGTH = 2  # in a language such as Korean or Japanese, one character says much more
_MIN_NAME_IN_COMPOUND_LENGTH = 6
_MIN_DIGITS_SENT = 4
_MIN_DIGITS_RECORDED = 6
_MAX_INITIALS = 2
_COMPOUND_LENGTHS = range(5, 41)  # the lengths of a word that may be two words without a separator
_MIN_JOINED_FULL_NAME_LENGTH = 12

_ID_WORDS = frozenset(("id", "ids", "no", "nr", "nm", "cd", "seq", "key", "code", "uuid"))
_ALPHANUMERIC_RUN = re.compile(r"[^\W_]+")
_CAMEL_CASE_PART = re.compile(r"[A-Z]?[^\WA-Z_]+|[^\W_a-z]+(?![a-z])")
_EMAIL = re.compile(r"[^\s@]+@[^\s@]+\.[^\W\d]{2,}")
_ACCOUNT = re.compile(r"[a-z]+(?:[_-][a-z]+)+")
_FULL_NAME = re.compile(r"[^\W\d_]+(?:(?:[ ._-]|[,.] )[^\W\d_]+){1,3}")
_CODE = re.compile(r"[a-z]+(?:[A-Z][a-z]+)+|[_$][a-z_]+")  # the id of a screen, or a filter's operator
# A slug, or a few words of which most have a capital or are in an alphabet that has no capitals.
_PROPER_NAME = re.compile(r"[^\sa-z_][^\s_]*(?: (?:[a-z]{1,3} )?[^\sa-z]\S*){0,5}|[a-z]+(?:-[a-z]+){1,3}")
_NON_LATIN_ALPHABET = re.compile("[\u0370-\u058f\u10a0-\u10ff]")  # Greek, Cyrillic, Armenian and Georgian


@dataclass
class RecordedValues:
    """The values of a recording, sorted by what their fields say about them."""

    secrets: set[str] = field(default_factory=set)
    personal: set[str] = field(default_factory=set)
    ids: set[str] = field(default_factory=set)
    others: set[str] = field(default_factory=set)  # includes the ids, but no value that only describes the API
    numbers_sent: set[str] = field(default_factory=set)  # in requests
    keys: set[str] = field(default_factory=set)
    category_keys: set[str] = field(default_factory=set)  # keys that their values repeat: `street` of "Baker Street"
    segments: set[str] = field(default_factory=set)  # of paths
    page_origins: set[str] = field(default_factory=set)
    interface_files: list[str] = field(default_factory=list)  # the texts of the app's translations and templates


class Vocabulary:
    """Answers whether a text may be published.

    `declared` are the names that a spec or the user gives, and `scripts` are the texts of the app's scripts.
    The main questions are `is_private` and `is_data`. They are asked many times for each text, so they are cached.
    """

    def __init__(
        self, recorded: RecordedValues | None = None, declared: Collection[str] = (), scripts: Sequence[str] = ()
    ) -> None:
        self.recorded = recorded or RecordedValues()
        self._declared = frozenset(declared)
        self.files = AppFiles(scripts, self.recorded.interface_files)
        self._casefolded_secrets = {secret.casefold() for secret in self.recorded.secrets}
        # Each instance has its own caches, so that they are freed with it.
        self.is_private = lru_cache(maxsize=None)(self._is_private)
        self.is_data = lru_cache(maxsize=None)(self._is_data)
        self._is_person_word = lru_cache(maxsize=None)(self._check_person_word)
        self._is_compound_with_person = lru_cache(maxsize=None)(self._check_compound_with_person)
        self._is_api_word = lru_cache(maxsize=None)(self._check_api_word)

    @cached_property
    def scanner(self) -> Scanner:
        return Scanner(self.recorded.secrets, self.recorded.personal)

    @cached_property
    def has_capitalised_names(self) -> bool:
        """Whether the API starts its own names with a capital, as .NET apps do."""
        everyday_keys = (key for key in self.recorded.keys if all(map(is_common_word, plain_words(key))))
        names = (*self.recorded.segments, *everyday_keys)
        return any(name[:1].isupper() and not name.isupper() and not self.is_data(name) for name in names)

    def with_data(self, names: set[str]) -> "Vocabulary":
        """Return a vocabulary that also treats these names as recorded values."""
        if not names:
            return self
        return self._with(replace(self.recorded, others=self.recorded.others | names), self._declared)

    def with_declared(self, names: set[str]) -> "Vocabulary":
        """Return a vocabulary that also treats these names as the API's."""
        return self._with(self.recorded, self._declared | names) if names else self

    def _with(self, recorded: RecordedValues, declared: Collection[str]) -> "Vocabulary":
        other = Vocabulary(recorded, declared)
        other.files = self.files  # with what has been searched so far
        return other

    def is_declared(self, text: str) -> bool:
        """Whether a spec, the user or a script gives this name."""
        return text in self._declared or self._is_in_scripts(text)

    def is_credential(self, text: str) -> bool:
        """Whether the text is or contains a credential."""
        is_secret = text.casefold() in self._casefolded_secrets and not _is_ordinary(plain_words(text))
        return (is_secret and len(text) >= _MIN_DISTINCTIVE_LENGTH) or self.scanner.holds_credential(text)

    def _is_private(self, text: str) -> bool:
        """Whether the text contains a credential, a token or a person's name."""
        words = plain_words(text)
        if text in self._declared or (len(words) == 1 and is_common_word(words[0])):
            return False
        if self.scanner.holds_secret(text):
            return True
        if text.casefold() in self._casefolded_secrets and not _is_ordinary(words):
            return True
        if any(map(self._is_person, word_runs(words))) or any(map(self._is_compound_with_person, words)):
            return not self._is_in_scripts(text, _MIN_USES_OF_A_PRODUCT_NAME)
        if "@" in text and _EMAIL.search(text) and "@odata" not in text:
            return True
        # A token is private even if a script has it, because apps keep their keys there.
        return contains_token(text) or (names_a_person(text) and not self.is_declared(text))

    def _is_data(self, text: str, *, exactly: bool = False) -> bool:
        """Whether the text is private, or a recorded value. With `exactly`, it must equal a whole value."""
        if self.is_private(text):
            return True
        if without_handler_suffix(text) != text or is_api_prefix(text):
            return False
        words = plain_words(text)
        if all(map(self._is_api_word, words)):
            is_recorded = not exactly and _may_be_full_name(words) and self._is_recorded_full_name(words)
        elif text in self.recorded.others and not _CODE.fullmatch(text):
            is_collection = len(words) == 1 and is_word(words[0]) and is_plural(words[0])
            is_recorded = not is_collection and (len(text) >= _MIN_WORD_LENGTH or not text.isascii())
        else:
            distinctive_runs = filter(self._is_distinctive, word_runs(words))
            is_recorded = not exactly and any(map(self._is_recorded, distinctive_runs))
        return is_recorded and not self.is_declared(text)

    def names_someone(self, text: str) -> bool:
        """Whether the text is private, or has a word of a recorded proper name.

        Use this instead of `is_data` for a name that calls need, such as a method's. That name may well be a recorded
        value too, in a list of permissions.
        """
        if self.is_private(text):
            return True
        unknown = (word for word in plain_words(text) if self._is_distinctive((word,)) and not self.is_declared(word))
        # A name that has only one word is just as likely to be the title of a screen.
        has_name = any(self._is_in_proper_name(word) and not self._proper_names.has_value((word,)) for word in unknown)
        return has_name and text not in self.recorded.others and not self.is_declared(text)

    def is_id(self, text: str) -> bool:
        """Whether the text is private or is the id of a record, even if it is an ordinary word."""
        return text in self.recorded.ids or text in self.recorded.personal or self.is_private(text)

    def is_value(self, text: str) -> bool:
        """Whether the text is a whole value of the site's data, in any spelling, even if it is an ordinary word."""
        words = plain_words(text)
        return self.is_id(text) or self._other_values.has_value(words) or self._personal_values.has_value(words)

    def may_quote(self, value: str) -> bool:
        """Whether an enum value, error code or label may be published. Little is lost without it, so doubt means no."""
        if value in self._declared:
            return True
        if self.is_private(value):
            return False
        words = plain_words(value)
        if any(map(self._is_recorded_number, words)):
            return False
        doubtful = [word for word in words if len(word) >= _MIN_WORD_LENGTH and not self._is_api_word(word)]
        has_name = any(
            not is_word(word) and (may_be_person_name(word) or self._other_values.has_word(word)) for word in doubtful
        )
        is_suspect = (has_name and value not in self.recorded.keys) or (bool(doubtful) and self.is_data(value))
        return not is_suspect or self.is_declared(value)

    def may_label(self, label: str) -> bool:
        """Whether a control's label or a page's title may be published. Many contain a record's name in plain words."""
        if label in self.recorded.ids or not self.may_quote(label):
            return False
        words = plain_words(label)
        for run in word_runs(words):
            may_be_name = len(run) > 1 or len(words) == 1 or not is_common_word(run[0])
            if may_be_name and (self._personal_values.has_value(run) or self._other_values.has_value(run)):
                # "Delete" and "Orders" are values too, in logs and permissions.
                return (len(run) == 1 and is_reserved(run[0])) or self._is_route_name(run)
        return True

    # Evidence that a word is a person's name

    @cached_property
    def _personal_values(self) -> ValueIndex:
        """The personal values, also in ASCII. The domain of an e-mail address is left out, since it is a company's."""
        names = {value.partition("@")[0] if _EMAIL.fullmatch(value) else value for value in self.recorded.personal}
        # `billing-bot` and `rest_api` are accounts, but their separate words are nobody's name.
        accounts = {name for name in filter(_ACCOUNT.fullmatch, names) if any(map(is_common_word, plain_words(name)))}
        names = (names - accounts) | {"".join(plain_words(name)) for name in accounts}
        return ValueIndex(names | {anyascii(name) for name in names if not name.isascii()}, are_names=True)

    def _is_person(self, run: Sequence[str]) -> bool:
        """Whether these consecutive words name a person in the recording."""
        if len(run) == 1:
            return self._is_person_word(run[0])
        if not (self._personal_values.has_value(run) or self._personal_values.has_name_part(run)):
            return False
        # A user named "Sales Team" does not make `sales_team_id` private.
        looks_like_name = not all(map(self._is_api_word, run)) or _looks_like_person(run)
        return looks_like_name and len("".join(run)) >= _MIN_DISTINCTIVE_LENGTH

    def _check_person_word(self, word: str) -> bool:
        personal, run = self._personal_values, (word,)
        min_length = _MIN_NON_LATIN_LENGTH if UNSPACED_SCRIPT.match(word) else _MIN_WORD_LENGTH
        if len(word) < min_length or word.isdigit() or is_common_word(word):
            return False
        if is_word(word):
            is_recorded = self._is_word_used_as_name(word)
        else:
            is_recorded = personal.has_word(word) or personal.has_value(run) or personal.has_name_part(run)
        return is_recorded and not self._is_product_name(word)

    def _is_word_used_as_name(self, word: str) -> bool:
        """Whether the recording uses a dictionary word, such as Baker or Koch, as a person's name.

        A word of the API does not count: `lager` may be both a user and a route.
        """
        is_long_enough = len(word) >= _MIN_WORD_LENGTH
        is_listed_name = is_long_enough and (is_listed(word, "given-names") or is_listed(word, "surnames"))
        if word in self._record_kinds:
            return False
        if is_interface_word(word) and not (is_listed_name and len(word) >= _MIN_DISTINCTIVE_LENGTH):
            return False
        if self._personal_values.has_value((word,)):
            return True
        if not is_listed_name or not (self._personal_values.has_word(word) or self._proper_names.has_word(word)):
            return False
        # All are examined: with a limit, the order of a set would decide whether the name is published.
        candidates = (value for lowered, value in self._possible_full_names if word in lowered)
        return any(word in plain_words(value) and self._is_full_name(value) for value in candidates)

    @cached_property
    def _possible_full_names(self) -> list[tuple[str, str]]:
        """The values that have the form of a full name, each in lower case and as it is."""
        values = (value.partition("@")[0] for value in (*self.recorded.personal, *self.recorded.others))
        return [(value.lower(), value) for value in filter(_FULL_NAME.fullmatch, values)]

    def _is_full_name(self, value: str) -> bool:
        """Whether the value is a person's name. "Hall Street Bank" is not, although Hall and Street are names."""
        words = plain_words(value)
        are_all_names = all(
            len(word) < _MIN_WORD_LENGTH or may_be_person_name(word) or not is_word(word) for word in words
        )
        if are_all_names and value in self.recorded.personal:
            return True
        return (len(words) == 2 or are_all_names) and _looks_like_person(words)

    def _check_compound_with_person(self, word: str) -> bool:
        """Whether the word is a name joined to initials or to another word, or a login without its first initial."""
        personal = self._personal_values
        splits = _split_compound(word)
        for name, rest in splits:
            is_person = len(name) >= _MIN_DISTINCTIVE_LENGTH and personal.has_word(name) and self._is_person_word(name)
            if is_person and (len(rest) <= _MAX_INITIALS or personal.has_word(rest) or is_word(rest)):
                return True
        return bool(splits) and any(personal.has_value((initial + word,)) for initial in ascii_lowercase)

    # Evidence that a word is other data

    @cached_property
    def _other_values(self) -> ValueIndex:
        accounts = filter(_ACCOUNT.fullmatch, self.recorded.personal)
        values = [value for value in self.recorded.others if not _CODE.fullmatch(value)]
        return ValueIndex([*values, *accounts, *_romanise(values)])

    @cached_property
    def _proper_names(self) -> ValueIndex:
        names = list(filter(_PROPER_NAME.fullmatch, self.recorded.others))
        return ValueIndex([*names, *_romanise(names)], are_names=True)

    def _is_distinctive(self, run: Sequence[str]) -> bool:
        """Whether these words are so unusual that a value cannot have them by chance."""
        min_length = _MIN_NON_LATIN_LENGTH if UNSPACED_SCRIPT.match(run[0]) else _MIN_DISTINCTIVE_LENGTH
        unknown = (word for word in run if not self._is_api_word(word) and (len(run) > 1 or not is_word(word)))
        return len("".join(run)) >= min_length and any(unknown)

    def _is_recorded(self, run: Sequence[str]) -> bool:
        """Whether the words are a value, or part of a name such as "Kessler Bau GmbH".

        A word in a sentence counts only if it is a person's name.
        """
        if len(run) > 1:
            return self._other_values.has_value(run) or self._proper_names.has_name_part(run)
        word = run[0]
        is_recorded = (
            self._other_values.has_value(run)
            or self._is_in_proper_name(word)
            or (may_be_person_name(word) and self._other_values.has_word(word))
        )
        return is_recorded and not self.is_declared(word)

    def _is_recorded_full_name(self, words: Sequence[str]) -> bool:
        """Whether the words are a recorded name of several words. They may be joined into one."""
        names = self._proper_names
        return names.has_value(words) and not (len(words) == 1 and names.has_word(words[0]))

    def _is_in_proper_name(self, word: str) -> bool:
        """Whether the word is part of a recorded name, perhaps joined to initials or to another word."""
        names = self._proper_names
        if names.has_word(word) or names.has_name_part((word,)):
            return True
        for name, rest in _split_compound(word):
            if len(name) < _MIN_NAME_IN_COMPOUND_LENGTH or is_word(name):
                continue
            is_plausible = len(rest) <= _MAX_INITIALS or is_word(rest)
            if is_plausible and (names.has_word(name) or self._other_values.has_value((name,))):
                return True
        return False

    def _is_recorded_number(self, word: str) -> bool:
        if not word.isdigit() or len(word) < _MIN_DIGITS_SENT:
            return False
        if word in self.recorded.numbers_sent:
            return True
        if len(word) < _MIN_DIGITS_RECORDED:
            return False
        return self._other_values.has_word(word) or self._personal_values.has_word(word)

    # Evidence that a word belongs to the API

    def _check_api_word(self, word: str) -> bool:
        return word.isdigit() or is_interface_word(word) or singular(word) in self._record_kinds

    @cached_property
    def _record_kinds(self) -> frozenset[str]:
        """The words for the API's kinds of record. Whatever has an id is one: `lieferschein` of `lieferschein_nr`."""
        words = set(self.recorded.category_keys)
        for key_words in map(plain_words, self.recorded.keys):
            if key_words and key_words[-1] in _ID_WORDS:
                words.update(key_words[:-1])
        return frozenset(map(singular, words))

    def _is_route_name(self, words: Sequence[str]) -> bool:
        """Whether the words are a path segment, and not also the name of a record."""
        is_record = self._personal_values.has_value(words) or self._id_values.has_value(words)
        return tuple(words) in self._route_names and not is_record

    @cached_property
    def _id_values(self) -> ValueIndex:
        return ValueIndex(self.recorded.ids)

    @cached_property
    def _route_names(self) -> frozenset[tuple[str, ...]]:
        return frozenset(plain_words(segment) for segment in self.recorded.segments if not self.is_data(segment))

    def _is_product_name(self, word: str) -> bool:
        """Whether the word names the app. An app's first account is often named after it."""
        return word in self._declared_words or self._is_in_scripts(word, _MIN_USES_OF_A_PRODUCT_NAME)

    @cached_property
    def _declared_words(self) -> frozenset[str]:
        return frozenset(word for name in self._declared for word in plain_words(name))

    def _is_in_scripts(self, text: str, times: int = 1) -> bool:
        min_length = _MIN_DISTINCTIVE_LENGTH if text.isascii() else _MIN_NON_LATIN_LENGTH
        return len(text) >= min_length and self.files.has_word(text, times)  # minified code contains every short name


def redact_parts(text: str, placeholder: str, must_hide: Callable[[str], bool]) -> str:
    """Replace the shortest parts of the text that `must_hide` is true for. If that is not enough, replace all of it."""
    if not must_hide(text):
        return text
    parts = list(_ALPHANUMERIC_RUN.finditer(text))
    if len(parts) <= 1 and not contains_token(text):
        parts = list(_CAMEL_CASE_PART.finditer(text))
    hidden: set[int] = set()
    for size in range(1, _MAX_MASKED_PARTS + 1):
        for first in range(len(parts) - size + 1):
            last = first + size - 1
            window = range(first, last + 1)
            if hidden.isdisjoint(window) and must_hide(text[parts[first].start() : parts[last].end()]):
                hidden.update(window)
    result = text
    for index in sorted(hidden, reverse=True):
        start, end = parts[index].span()
        result = result[:start] + placeholder + result[end:]
    return result if hidden and not must_hide(result) else placeholder


def _is_ordinary(words: Sequence[str]) -> bool:
    """Whether these are plain words. A field named `auth` may hold "basic", and one named `password` its label."""
    return all(map(is_common_word, words)) or (len(words) == 1 and is_listed(words[0], "words"))


def _looks_like_person(words: Sequence[str]) -> bool:
    return names_a_person(" ".join(words).title())


def _romanise(values: list[str]) -> list[str]:
    """Return the ASCII spellings of the values that are in another alphabet."""
    return list(map(anyascii, filter(_NON_LATIN_ALPHABET.search, values)))


def _split_compound(word: str) -> list[tuple[str, str]]:
    """List each way to cut an unknown word in two, with the halves in both orders."""
    if len(word) not in _COMPOUND_LENGTHS or not word.isascii() or not word.isalpha() or is_word(word):
        return []
    halves = [(word[:end], word[end:]) for end in range(1, len(word))]
    return halves + [(second, first) for first, second in halves]


def _may_be_full_name(words: Sequence[str]) -> bool:
    """Whether ordinary words may still be a person's name, like "Mark Price" and nearly every Vietnamese name."""
    if len(words) == 1:  # the words of the name would be joined
        word = words[0]
        starts = (word[:end] for end in range(_MIN_WORD_LENGTH, len(word) + 1))
        return len(word) >= _MIN_JOINED_FULL_NAME_LENGTH and not any(map(is_common_word, starts))
    if min(map(len, words), default=0) < _MIN_WORD_LENGTH:
        return False
    is_foreign = not any(map(is_common_word, words))
    return (len(words) > 2 and is_foreign) or _looks_like_person(words)
