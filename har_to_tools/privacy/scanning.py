"""The last check before anything is written or published: it must contain no key and no recorded credential."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import cache, cached_property
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from har_to_tools.catalog.model import Catalog
from har_to_tools.errors import LeakError
from har_to_tools.lazy import lazy_pattern
from har_to_tools.privacy.known_secrets import MIN_SECRET_LENGTH, is_distinctive, replace_longest_first, spellings
from har_to_tools.privacy.sieve import Sieve, Words, is_one_word
from har_to_tools.words.people import names_a_person
from har_to_tools.words.sensitive import MASK
from har_to_tools.words.tokens import UUID, contains_token

_REDACTED = "***"
_FEW_PREFIXES = 64
_SHORT_TEXT_LENGTH = 256
_LONG_RUN = lazy_pattern(r"[\w+-]{20,}=*", re.A)
# The pattern in detect-secrets misses a key whose line breaks have become spaces.
_PRIVATE_KEY = re.compile(
    r"-*BEGIN [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-*(?:\s|\\[nr])*[A-Za-z0-9+/]{32}[\w\s+/=\\]*(?:-+END [A-Z0-9 ]+-*)?"
)
_TEXT_SEPARATOR = "\n;" * 4 + "\n"  # no credential has it
_WORD_CHARACTER = lazy_pattern("[A-Za-z0-9+]")
# The types in detect-secrets whose patterns are evidence enough, even if the key itself looks like words.
_RELIABLE_KINDS = ("Basic Auth Credentials", "Private Key", "Slack Token")
_NAME_OR_DATE = lazy_pattern(
    r"[^\W\d]+|[A-Za-z]+\d{0,3}(?:[-_./:+][A-Za-z]+\d{0,3})+|[\dTZ:.+-]*[:-][\dTZ:.+-]*|.*\s.*"
)
# Where a spec's author writes freely. Elsewhere, a long random text is a name, a constant or a pattern.
_FREE_TEXT_KEYS = frozenset(("description", "summary", "title", "example", "examples", "default"))
# The keys inside these are names, so a `description` there is just a field with that name.
_NAME_MAPS = frozenset(("properties", "schemas", "security"))


class _SubstringIndex:
    """Finds which of many values occur in a text. Values shorter than `MIN_SECRET_LENGTH` are ignored."""

    def __init__(self, values: Iterable[str]) -> None:
        self._by_prefix: dict[str, list[str]] = {}
        for value in values:
            if len(value) >= MIN_SECRET_LENGTH:
                self._by_prefix.setdefault(value[:MIN_SECRET_LENGTH], []).append(value)

    def __bool__(self) -> bool:
        return bool(self._by_prefix)

    def find_in(self, text: str) -> Iterator[str]:
        if len(self._by_prefix) < _FEW_PREFIXES and len(text) > _SHORT_TEXT_LENGTH:
            prefixes = {prefix for prefix in self._by_prefix if prefix in text}
        else:  # look up each position in the text, so that the time does not grow with the number of values
            starts = range(len(text) - MIN_SECRET_LENGTH + 1)
            prefixes = self._by_prefix.keys() & (text[start : start + MIN_SECRET_LENGTH] for start in starts)
        return (value for prefix in prefixes for value in self._by_prefix[prefix] if value in text)


class Scanner:
    """Finds keys of well-known formats, and a recording's `secrets` and `personal` values.

    It searches only for the recorded values that cannot occur by chance.
    """

    def __init__(self, secrets: Collection[str] = (), personal: Collection[str] = ()) -> None:
        self._secrets = secrets
        self._personal = personal

    def holds_secret(self, text: str) -> bool:
        """Whether the text contains one of the recorded credentials."""
        return len(text) >= MIN_SECRET_LENGTH and any(self._find_secrets(text))

    def redact(self, catalog: Catalog) -> Catalog:
        """Return the catalog with every credential masked, and with recorded people masked in a spec's prose."""
        texts, free_texts = _find_texts(catalog)
        every_text = texts | free_texts
        words = Words("\n".join(every_text).encode(errors="replace"))
        with_key = {text for text, _ in _texts_with_keys(words, lambda: every_text)}
        # Most catalogs have no credential, and one scan of all the texts is much faster than a scan of each.
        suspects = texts if self._has_secret(words, lambda: texts) else texts & with_key
        replacements = {
            (text, is_free): masked
            for is_free, group in ((False, suspects), (True, free_texts))
            for text in group
            if (masked := self._redact_text(text, is_free=is_free, has_key=text in with_key)) != text
        }
        if not replacements:
            return catalog
        data = _replace_texts(msgspec.to_builtins(replace(catalog, protos={})), replacements)
        redacted = msgspec.convert(data | {"protos": catalog.protos}, Catalog)
        for original, operation in zip(catalog.operations, redacted.operations, strict=True):
            # The originals have the private values. A masked constant is dropped, since a call would send the mask.
            pairs = zip(original.constants, operation.constants, strict=True)
            operation.constants = [old for old, new in pairs if (old.key, old.value) == (new.key, new.value)]
        return redacted

    def holds_credential(self, text: str) -> bool:
        """Whether the text contains a recorded credential, the mask of one, or a key of a well-known format."""
        return self.holds_secret(text) or MASK.search(text) is not None or any(_find_keys(text))

    def check(self, files: Mapping[str, bytes]) -> None:
        """Raise `LeakError` if a rendered file contains a credential.

        Rendering can join or decode text, and so produce a key that the catalog did not show.
        """
        if not self._describe_leak(files.values()):
            return
        for name, content in files.items():
            if kind := self._describe_leak([content]):
                raise LeakError(
                    f"{name} would hold a credential ({kind}), so nothing was written. "
                    "Hide the operation or field that contains it in overrides.toml."
                )
        raise LeakError("The output would hold a credential, so nothing was written.")

    def _describe_leak(self, contents: Iterable[bytes]) -> str:
        """Return the kind of the first credential in a line of the contents, or an empty string if there is none."""
        # Most lines repeat, within a file and between files.
        lines: set[bytes] = set().union(*(content.splitlines() for content in contents))
        words = Words(b"\n".join(lines))
        texts = cache(lambda: [line.strip().decode(errors="replace") for line in lines])
        if self._has_secret(words, texts):
            return "from the recording"
        return next((key.kind for _, key in _texts_with_keys(words, texts)), "")

    def _has_secret(self, words: Words, texts: Callable[[], Iterable[str]]) -> bool:
        """Whether a recorded credential is in the words, or one that is several words long is in the texts."""
        single_words, phrases = self._secret_indexes
        if any(single_words.find_in(words.at_least(MIN_SECRET_LENGTH))):
            return True
        return bool(phrases) and any(phrases.find_in(_TEXT_SEPARATOR.join(texts())))

    def _find_secrets(self, text: str) -> Iterator[str]:
        return (secret for index in self._secret_indexes if index for secret in index.find_in(text))

    def _redact_text(self, text: str, *, is_free: bool, has_key: bool) -> str:
        if len(text) < MIN_SECRET_LENGTH:
            return text
        leaks = set(self._find_secrets(text))
        if has_key:
            text = mask_known_key_formats(text, _REDACTED)
        if is_free:
            leaks.update(filter(_is_email_or_full_name, self._personal_index.find_in(text)))
            leaks.update(run for run in _LONG_RUN.findall(text) if not UUID.search(run) and contains_token(run))
        return replace_longest_first(text, leaks, _REDACTED)

    @cached_property
    def _secret_indexes(self) -> tuple[_SubstringIndex, _SubstringIndex]:
        """The spellings of the credentials that are one word, and the others."""
        found = {spelling for secret in filter(_is_certainly_secret, self._secrets) for spelling in spellings(secret)}
        single_words = set(filter(is_one_word, found))
        return _SubstringIndex(single_words), _SubstringIndex(found - single_words)

    @cached_property
    def _personal_index(self) -> _SubstringIndex:
        """The values that may be an address or a full name."""
        return _SubstringIndex(value for value in self._personal if "@" in value or " " in value)


def _is_email_or_full_name(value: str) -> bool:
    return "@" in value or (" " in value and names_a_person(value))


def _is_certainly_secret(value: str) -> bool:
    """Whether the value is a real credential. A field named `auth` or `session` may hold a word, a date or a label."""
    if MASK.search(value) or not is_distinctive(value):
        return False
    return not _NAME_OR_DATE.fullmatch(value) or contains_token(value)  # the second test is slow


# Keys of well-known formats


class _KeyMatch(NamedTuple):
    kind: str
    start: int
    end: int


def mask_known_key_formats(text: str, mask: str) -> str:
    """Replace each key of a well-known format with the mask. Keys that overlap share one mask."""
    parts: list[str] = []
    position = 0
    for key in sorted(_find_keys(text), key=lambda key: key.start):
        if key.start >= position:
            parts += [text[position : key.start], mask]
        position = max(position, key.end)
    return "".join((*parts, text[position:]))


def _texts_with_keys(words: Words, texts: Callable[[], Iterable[str]]) -> Iterator[tuple[str, _KeyMatch]]:
    """Yield each key with its text. `words` are those of the texts, which are asked for only if a key may be there."""
    for key_format in key_formats():
        sieve = _sieve_for(key_format[1])
        for text in sieve.candidates(texts()) if sieve.may_match(words) else ():
            yield from ((text, key) for key in _find_keys(text, [key_format]))


_sieve_for = cache(Sieve)


def _find_keys(text: str, formats: Iterable[tuple[str, re.Pattern[str]]] = ()) -> Iterator[_KeyMatch]:
    for kind, pattern in formats or key_formats():
        for match in pattern.finditer(text):
            # A pattern's only group is the secret inside its context, unless the group is just the key's prefix.
            has_context = pattern.groups == 1 and match.start(1) > match.start()
            start, end = match.span(1 if has_context else 0)
            key = text[start:end].strip("\"' \n=:")
            start = text.index(key, start)
            # The patterns alone would take `surveyJob.id` for a JWT, and `ASIAPACIFICSOUTHEAST` for an AWS key.
            looks_like_words = not contains_token(key) and (has_context or not any(map(str.isdigit, key)))
            is_masked = not key.strip("*\\")
            if _starts_word(text, start) and not is_masked and (not looks_like_words or kind in _RELIABLE_KINDS):
                yield _KeyMatch(kind, start, start + len(key))


def _starts_word(text: str, position: int) -> bool:
    follows_escaped_newline = text[position - 2 : position] == "\\n"
    return position == 0 or follows_escaped_newline or not _WORD_CHARACTER.match(text[position - 1])


@cache
def key_formats() -> list[tuple[str, re.Pattern[str]]]:
    """Return the kind and pattern of each key format. Nothing else of detect-secrets is used."""
    # Imported late, because it is slow to load and only the commands that write need it.
    from detect_secrets.core.plugins.util import get_mapping_from_secret_type_to_class

    detectors: dict[str, Any] = get_mapping_from_secret_type_to_class()
    formats = [("Private Key", _PRIVATE_KEY)]
    for kind, detector in sorted(detectors.items()):
        patterns = getattr(detector, "denylist", None)
        if isinstance(patterns, list | tuple):
            formats += [(kind, pattern) for pattern in patterns]
    return formats


# The texts in a catalog


def _is_free_text_key(key: str, parent_key: str) -> bool:
    return key in _FREE_TEXT_KEYS and parent_key not in _NAME_MAPS


def _find_texts(catalog: Catalog) -> tuple[set[str], set[str]]:
    """Return the catalog's keys and strings: those outside free text, and those in it."""
    found: tuple[set[str], set[str]] = set(), set()
    _add_texts(msgspec.to_builtins(replace(catalog, operations=[], protos={})), found, False, "")
    for operation in catalog.operations:  # a copy of them all would double the memory
        _add_texts(msgspec.to_builtins(operation), found, False, "operations")
    return found


def _add_texts(value: Any, found: tuple[set[str], set[str]], is_free: bool, parent_key: str) -> None:
    if isinstance(value, dict):
        found[is_free].update(value)
        for key, child in value.items():
            is_child_free = is_free or (key in _FREE_TEXT_KEYS and _is_free_text_key(key, parent_key))
            if isinstance(child, str):
                found[is_child_free].add(child)
            elif child:
                _add_texts(child, found, is_child_free, key)
    elif isinstance(value, list):
        for child in value:
            _add_texts(child, found, is_free, parent_key)
    elif isinstance(value, str):
        found[is_free].add(value)


def _replace_texts(
    value: Any, replacements: dict[tuple[str, bool], str], *, is_free: bool = False, parent_key: str = ""
) -> Any:
    """Return a copy in which the texts have their replacements."""
    if isinstance(value, str):
        return replacements.get((value, is_free), value)
    if isinstance(value, list):
        return [_replace_texts(child, replacements, is_free=is_free, parent_key=parent_key) for child in value]
    if not isinstance(value, dict):
        return value
    copy = {}
    for key, child in value.items():
        is_child_free = is_free or _is_free_text_key(key, parent_key)
        new_child = _replace_texts(child, replacements, is_free=is_child_free, parent_key=key)
        # Drop a masked default or example: it may not fit its schema, and a client might send it.
        is_sample_value = key in ("default", "examples") and parent_key not in _NAME_MAPS
        if not is_sample_value or new_child == child:
            copy[replacements.get((key, is_free), key)] = new_child
    return copy
