"""Whether a recorded text is a word of the API or the site's data.

It is the API's if the app's scripts or spec have it, or if it looks like words and the recording never shows it as
a value.
"""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from itertools import islice
from string import ascii_lowercase

from anyascii import anyascii

from har_to_tools.privacy.scanning import Scanner
from har_to_tools.privacy.values import Values, runs
from har_to_tools.words.dictionary import is_interface_word, is_listed, is_word
from har_to_tools.words.lexicon import is_common_word, is_prefix, is_reserved
from har_to_tools.words.people import is_name, names_a_person
from har_to_tools.words.spelling import UNSPACED, plain_words
from har_to_tools.words.splitting import is_plural, singular, without_handler_suffix
from har_to_tools.words.tokens import holds_token

_ID_WORDS = frozenset(("id", "ids", "no", "nr", "nm", "cd", "seq", "key", "code", "uuid"))
# A script may greet its user or name its author, but it does not do so again and again.
_USES_OF_A_PRODUCT_NAME = 8
_SEARCHES_BEFORE_INDEX = 100  # an index of the scripts costs about as much
_RUN = re.compile(r"[^\W_]+")
_EMAIL = re.compile(r"[^\s@]+@[^\s@]+\.[^\W\d]{2,}")
_ACCOUNT = re.compile(r"[a-z]+(?:[_-][a-z]+)+")
_FULL_NAME = re.compile(r"[^\W\d_]+(?:(?:[ ._-]|[,.] )[^\W\d_]+){1,3}")
_CODE = re.compile(r"[a-z]+(?:[A-Z][a-z]+)+|[_$][a-z_]+")  # the id of a screen, or a filter's operator
# A few words, most with a capital or in a script that has none; or a slug.
_PROPER_NAME = re.compile(r"[^\sa-z_][^\s_]*(?: (?:[a-z]{1,3} )?[^\sa-z]\S*){0,5}|[a-z]+(?:-[a-z]+){1,3}")
_ALPHABETIC = re.compile("[\u0370-\u058f\u10a0-\u10ff]")  # Greek, Cyrillic, Armenian and Georgian
_PART = re.compile(r"[A-Z]?[^\WA-Z_]+|[^\W_a-z]+(?![a-z])")


@dataclass
class Recorded:
    """A recording's values, by what their fields say of them."""

    secrets: set[str] = field(default_factory=set)
    personal: set[str] = field(default_factory=set)
    ids: set[str] = field(default_factory=set)
    others: set[str] = field(default_factory=set)  # the ids too, but no value that only describes the API
    numbers_sent: set[str] = field(default_factory=set)
    keys: set[str] = field(default_factory=set)
    kinds: set[str] = field(default_factory=set)  # keys that their own values repeat: `street` of "Baker Street"
    routes: set[str] = field(default_factory=set)  # the segments of paths
    page_origins: set[str] = field(default_factory=set)


class Vocabulary:
    """`declared`: the names that a spec or the user gives. `scripts`: the text of the app's scripts."""

    def __init__(
        self, recorded: Recorded | None = None, declared: Collection[str] = (), scripts: Sequence[str] = ()
    ) -> None:
        self.recorded = recorded = recorded or Recorded()
        self._declared, self._scripts = frozenset(declared), scripts
        self._searches = 0
        self._short_secrets = {secret.casefold() for secret in recorded.secrets}
        self._uses = lru_cache(maxsize=None)(self._count_uses)
        self._is_a_word_and_a_person = lru_cache(maxsize=None)(self._find_person_named)
        self.is_private = lru_cache(maxsize=None)(self._is_private)
        self.is_data = lru_cache(maxsize=None)(self._is_data)

    @cached_property
    def scanner(self) -> Scanner:
        return Scanner(self.recorded.secrets, self.recorded.personal)

    @cached_property
    def has_capitalised_names(self) -> bool:
        """Whether the API writes its own names so, as .NET apps do."""
        keys = (key for key in self.recorded.keys if all(map(is_common_word, plain_words(key))))
        names = (name for name in (*self.recorded.routes, *keys) if name[:1].isupper() and not name.isupper())
        return any(not self.is_data(name) for name in names)

    def with_data(self, names: set[str]) -> "Vocabulary":
        """One that also takes these for values."""
        if not names:
            return self
        return Vocabulary(replace(self.recorded, others=self.recorded.others | names), self._declared, self._scripts)

    def is_declared(self, text: str) -> bool:
        return text in self._declared or self._uses(text) > 0

    def _is_private(self, text: str) -> bool:
        """A credential, a token or a person."""
        words = plain_words(text)
        if text in self._declared or (len(words) == 1 and is_common_word(words[0])):
            return False
        if self.scanner.holds_secret(text) or (text.casefold() in self._short_secrets and not self._is_ordinary(text)):
            return True
        if any(self._is_person(run) for run in runs(words)) or any(map(self._holds_person, words)):
            return self._uses(text) < _USES_OF_A_PRODUCT_NAME
        if _EMAIL.search(text) and "@odata" not in text:
            return True
        # A script is no evidence for a token: apps keep their keys there.
        return holds_token(text) or (names_a_person(text) and not self.is_declared(text))

    def _is_data(self, text: str, *, exactly: bool = False) -> bool:
        """Private, or a value of the recording. `exactly`: only in this very spelling, as a whole."""
        if self.is_private(text):
            return True
        words = plain_words(text)
        if without_handler_suffix(text) != text or is_prefix(text):
            return False
        if all(map(self._is_own, words)):
            is_shown = not exactly and _may_be_a_full_name(words) and self._is_a_full_name_shown(words)
        elif text in self.recorded.others and not _CODE.fullmatch(text):
            is_collection = len(words) == 1 and is_word(words[0]) and is_plural(words[0])
            is_shown = not is_collection and (len(text) > 2 or not text.isascii())
        else:
            is_shown = not exactly and any(map(self._is_shown, filter(self._is_telling, runs(words))))
        return is_shown and not self.is_declared(text)

    def is_someone(self, text: str) -> bool:
        """For a name that calls need, such as a method's. A mere value may be that very name, in a list of rights."""
        if self.is_private(text):
            return True
        unknown = (word for word in plain_words(text) if self._is_telling((word,)) and not self.is_declared(word))
        # One word alone is as likely a screen's title.
        is_named = any(self._is_in_a_name(word) and not self._names.has_whole((word,)) for word in unknown)
        return is_named and text not in self.recorded.others and not self.is_declared(text)

    def is_id(self, text: str) -> bool:
        """Private, or given as some record's id, however ordinary a word it is."""
        return text in self.recorded.ids or text in self.recorded.personal or self.is_private(text)

    def may_quote(self, value: str) -> bool:
        """For an enum value, error code or label. Little is lost without it, so any doubt keeps it out."""
        if value in self._declared or self.is_private(value):
            return value in self._declared
        words = plain_words(value)
        numbers = [word for word in words if word.isdigit() and len(word) >= 4]
        if any(number in self.recorded.numbers_sent or self._is_long_value(number) for number in numbers):
            return False
        doubtful = [word for word in words if len(word) > 2 and not self._is_own(word)]
        is_shown = any(not is_word(word) and (is_name(word) or self._others.has_word(word)) for word in doubtful)
        is_shown = (is_shown and value not in self.recorded.keys) or (bool(doubtful) and self.is_data(value))
        return not is_shown or self.is_declared(value)

    def may_label(self, label: str) -> bool:
        """For a control's label or a page's title. Many hold a record's name, however ordinary its words."""
        if label in self.recorded.ids or not self.may_quote(label):
            return False
        words = plain_words(label)
        for run in runs(words):
            is_a_name = len(run) > 1 or len(words) == 1 or not is_common_word(run[0])
            if is_a_name and (self._personal.has_whole(run) or self._others.has_whole(run)):
                # "Delete" and "Orders" are also what logs and permissions call them.
                return (len(run) == 1 and is_reserved(run[0])) or self._is_route(run)
        return True

    def masked(self, text: str, placeholder: str, is_hidden: Callable[[str], bool]) -> str:
        """The text with a placeholder for each of the shortest parts that `is_hidden` holds against it."""
        if not is_hidden(text):
            return text
        parts = [part.span() for part in _RUN.finditer(text)]
        parts = parts if len(parts) > 1 or holds_token(text) else [part.span() for part in _PART.finditer(text)]
        hidden: set[int] = set()
        for size in (1, 2, 3):
            for first in range(len(parts) - size + 1):
                window = range(first, first + size)
                if hidden.isdisjoint(window) and is_hidden(text[parts[first][0] : parts[window[-1]][1]]):
                    hidden.update(window)
        kept = text
        for start, end in sorted((parts[index] for index in hidden), reverse=True):
            kept = kept[:start] + placeholder + kept[end:]
        return kept if hidden and not is_hidden(kept) else placeholder

    # Evidence that a word is data

    @cached_property
    def _personal(self) -> Values:
        """Of an e-mail address only the user: the domain is a company's. A name is also known in ASCII."""
        names = {value.partition("@")[0] if _EMAIL.fullmatch(value) else value for value in self.recorded.personal}
        # `billing-bot` and `rest_api` are accounts, but their words are no one's name.
        accounts = {name for name in filter(_ACCOUNT.fullmatch, names) if any(map(is_common_word, plain_words(name)))}
        names = (names - accounts) | {"".join(plain_words(name)) for name in accounts}
        return Values(names | {anyascii(name) for name in names if not name.isascii()}, are_names=True)

    def _is_person(self, run: Sequence[str]) -> bool:
        if len(run) > 1:
            # A user named "Sales Team" does not make `sales_team_id` private.
            is_telling = not all(map(self._is_own, run)) or names_a_person(" ".join(run).title())
            is_shown = self._personal.has_whole(run) or self._personal.has_part(run)
            return is_shown and len("".join(run)) > 3 and is_telling
        word = run[0]
        if len(word) < (2 if UNSPACED.match(word) else 3) or word.isdigit() or is_common_word(word):
            return False
        if is_word(word):
            return self._is_a_word_and_a_person(word) and not self._is_product(word)
        personal = self._personal
        is_shown = personal.has_word(word) or personal.has_whole(run) or personal.has_part(run)
        return is_shown and not self._is_product(word)

    def _find_person_named(self, word: str) -> bool:
        """Baker and Koch are people where a record says so. `lager` may be a user and a route."""
        is_a_name = len(word) > 2 and (is_listed(word, "given-names") or is_listed(word, "surnames"))
        if word in self._own_words or (is_interface_word(word) and not (is_a_name and len(word) > 3)):
            return False
        if self._personal.has_whole((word,)):
            return True
        if not is_a_name or not (self._personal.has_word(word) or self._names.has_word(word)):
            return False
        values = (value.partition("@")[0] for value in (*self.recorded.personal, *self.recorded.others))
        holders = (value for value in values if word in value.lower() and _FULL_NAME.fullmatch(value))
        return any(word in plain_words(value) and self._is_full_name(value) for value in islice(holders, 100))

    def _is_full_name(self, value: str) -> bool:
        """ "Hall Street Bank" is none, though Hall is a given name and Street a surname."""
        words = plain_words(value)
        are_names = all(len(word) < 3 or is_name(word) or not is_word(word) for word in words)
        return (are_names and value in self.recorded.personal) or (
            names_a_person(" ".join(words).title()) and (len(words) == 2 or are_names)
        )

    def _holds_person(self, word: str) -> bool:
        """A name run together with initials or another word, or a login without its initial."""
        for name, rest in _halves(word):
            is_person = len(name) >= 4 and self._personal.has_word(name) and self._is_person((name,))
            if is_person and (len(rest) <= 2 or self._personal.has_word(rest) or is_word(rest)):
                return True
        logins = (initial + word for initial in ascii_lowercase)
        return bool(_halves(word)) and any(self._personal.has_whole((login,)) for login in logins)

    def _is_telling(self, words: Sequence[str]) -> bool:
        """Whether it can be no chance that a value has these words."""
        shortest = 2 if UNSPACED.match(words[0]) else 4
        unknown = (word for word in words if not self._is_own(word) and (len(words) > 1 or not is_word(word)))
        return len("".join(words)) >= shortest and any(unknown)

    def _is_shown(self, run: Sequence[str]) -> bool:
        """As a value, or within a name such as "Kessler Bau GmbH". Within a sentence, only a person's name counts."""
        word = run[0]
        if len(run) > 1:
            return self._others.has_whole(run) or self._names.has_part(run)
        is_shown = self._others.has_whole(run) or self._is_in_a_name(word)
        return (is_shown or (is_name(word) and self._others.has_word(word))) and not self.is_declared(word)

    def _is_a_full_name_shown(self, words: Sequence[str]) -> bool:
        return self._names.has_whole(words) and not (len(words) == 1 and self._names.has_word(words[0]))

    def _is_in_a_name(self, word: str) -> bool:
        names = self._names
        if names.has_word(word) or names.has_part((word,)):
            return True
        glued = (name for name, rest in _halves(word) if len(name) > 5 and (len(rest) <= 2 or is_word(rest)))
        return any(not is_word(name) and (names.has_word(name) or self._others.has_whole((name,))) for name in glued)

    @cached_property
    def _others(self) -> Values:
        accounts = filter(_ACCOUNT.fullmatch, self.recorded.personal)
        values = [value for value in self.recorded.others if not _CODE.fullmatch(value)]
        return Values([*values, *accounts, *map(anyascii, filter(_ALPHABETIC.search, values))])

    @cached_property
    def _names(self) -> Values:
        names = list(filter(_PROPER_NAME.fullmatch, self.recorded.others))
        return Values([*names, *map(anyascii, filter(_ALPHABETIC.search, names))], are_names=True)

    def _is_long_value(self, number: str) -> bool:
        return len(number) >= 6 and (self._others.has_word(number) or self._personal.has_word(number))

    # Evidence that a word is the API's

    def _is_ordinary(self, text: str) -> bool:
        """A field named `auth` may hold "basic", and one named `password` its own label."""
        words = plain_words(text)
        return all(map(is_common_word, words)) or (len(words) == 1 and is_listed(words[0], "words"))

    def _is_route(self, words: Sequence[str]) -> bool:
        is_a_record = self._personal.has_whole(words) or self._ids.has_whole(words)
        return tuple(words) in self._routes and not is_a_record

    @cached_property
    def _ids(self) -> Values:
        return Values(self.recorded.ids)

    @cached_property
    def _routes(self) -> frozenset[tuple[str, ...]]:
        return frozenset(plain_words(route) for route in self.recorded.routes if not self.is_data(route))

    def _is_own(self, word: str) -> bool:
        return word.isdigit() or is_interface_word(word) or singular(word) in self._own_words

    @cached_property
    def _own_words(self) -> frozenset[str]:
        """What has an id is a kind of record: `lieferschein_nr` makes `lieferschein` a word of the API."""
        keys = map(plain_words, self.recorded.keys)
        words = {word for key in keys if len(key) > 1 and key[-1] in _ID_WORDS for word in key[:-1]}
        return frozenset(map(singular, words | self.recorded.kinds))

    def _is_product(self, word: str) -> bool:
        """An app's first account is often named after the app."""
        return word in self._declared_words or self._uses(word) >= _USES_OF_A_PRODUCT_NAME

    @cached_property
    def _declared_words(self) -> frozenset[str]:
        return frozenset(word for name in self._declared for word in plain_words(name))

    @cached_property
    def _script_words(self) -> frozenset[str]:
        return frozenset().union(*map(_RUN.findall, self._scripts))

    def _count_uses(self, text: str) -> int:
        """How often the scripts have it, counted only as far as it matters. Minified code has every short name."""
        if len(text) < (4 if text.isascii() else 2):
            return 0
        self._searches += 1
        if self._searches > _SEARCHES_BEFORE_INDEX and not self._script_words.issuperset(_RUN.findall(text)):
            return 0
        escaped = re.escape(text)
        uses = (
            use
            for script in self._scripts
            if text in script
            for use in re.finditer(rf"{escaped}(?<![^\W_]{escaped})(?![^\W_])", script)
        )
        return len(list(islice(uses, _USES_OF_A_PRODUCT_NAME)))


def _halves(word: str) -> list[tuple[str, str]]:
    """Each way to cut an unknown word in two, both ways round."""
    if not 5 <= len(word) <= 40 or not word.isascii() or not word.isalpha() or is_word(word):
        return []
    cuts = [(word[:end], word[end:]) for end in range(1, len(word))]
    return cuts + [(second, first) for first, second in cuts]


def _may_be_a_full_name(words: Sequence[str]) -> bool:
    """Though each is an ordinary word, as in "Mark Price", and as nearly every Vietnamese name is."""
    if len(words) == 1:  # run together
        return len(words[0]) >= 12 and not any(is_common_word(words[0][:end]) for end in range(3, len(words[0]) + 1))
    if min(map(len, words), default=0) < 3:
        return False
    is_foreign = not any(map(is_common_word, words))
    return (len(words) > 2 and is_foreign) or names_a_person(" ".join(words).title())
