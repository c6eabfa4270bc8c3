"""The last check before anything is written or published: it must contain no key and no recorded credential."""

import re
from collections.abc import Collection, Iterable, Iterator
from functools import cache, cached_property
from typing import Any, NamedTuple

import msgspec

from har_to_tools.catalog.model import Catalog
from har_to_tools.errors import LeakError
from har_to_tools.privacy.known_secrets import MIN_SECRET_LENGTH, is_distinctive, replace_longest_first, spellings
from har_to_tools.words.people import names_a_person
from har_to_tools.words.sensitive import MASK
from har_to_tools.words.tokens import UUID, contains_token

_REDACTED = "***"
_FEW_PREFIXES = 64
_SHORT_TEXT_LENGTH = 256
_LONG_RUN = re.compile(r"[\w+-]{20,}=*", re.A)
# The pattern in detect-secrets misses a key whose line breaks have become spaces.
_PRIVATE_KEY = re.compile(
    r"-*BEGIN [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-*(?:\s|\\[nr])*[A-Za-z0-9+/]{32}[\w\s+/=\\]*(?:-+END [A-Z0-9 ]+-*)?"
)
# Many texts are joined with this and scanned at once. No pattern can match across it.
_TEXT_SEPARATOR = "\n;" * 4 + "\n"
_WORD_CHARACTER = re.compile("[A-Za-z0-9+]")
# The types in detect-secrets whose patterns are evidence enough, even if the key itself looks like words.
_RELIABLE_KINDS = ("Basic Auth Credentials", "Private Key", "Slack Token")
_NAME_OR_DATE = re.compile(r"[^\W\d]+|[A-Za-z]+\d{0,3}(?:[-_./:+][A-Za-z]+\d{0,3})+|[\dTZ:.+-]*[:-][\dTZ:.+-]*|.*\s.*")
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
        return len(text) >= MIN_SECRET_LENGTH and any(self._secret_index.find_in(text))

    def redact(self, catalog: Catalog) -> Catalog:
        """Return the catalog with every credential masked, and with recorded people masked in a spec's prose."""
        data = msgspec.to_builtins(catalog)
        protos = data.pop("protos", {})
        texts = set(_find_texts(data))
        # Most catalogs have no key, and one scan of all the texts is much faster than a scan of each.
        has_key = any(_find_keys(_TEXT_SEPARATOR.join(text for text, _ in texts)))
        replacements = {
            (text, is_free): self._redact_text(text, is_free=is_free, may_have_key=has_key) for text, is_free in texts
        }
        if all(text == replacement for (text, _), replacement in replacements.items()):
            return catalog
        redacted = msgspec.convert(_replace_texts(data, replacements) | {"protos": protos}, Catalog)
        for original, operation in zip(catalog.operations, redacted.operations, strict=True):
            # The originals have the private values. A masked constant is dropped, since a call would send the mask.
            pairs = zip(original.constants, operation.constants, strict=True)
            operation.constants = [old for old, new in pairs if (old.key, old.value) == (new.key, new.value)]
        return redacted

    def holds_credential(self, text: str) -> bool:
        """Whether the text contains a recorded credential, the mask of one, or a key of a well-known format."""
        return self.holds_secret(text) or MASK.search(text) is not None or any(_find_keys(text))

    def check(self, files: dict[str, bytes]) -> None:
        """Raise `LeakError` if a rendered file contains a credential.

        Rendering can join or decode text, and so produce a key that the catalog did not show.
        """
        # Most lines repeat, within a file and between files, so scan each distinct line once.
        lines_by_file = {name: set(map(bytes.strip, set(content.splitlines()))) for name, content in files.items()}
        if not self._describe_leak(set().union(*lines_by_file.values())):
            return
        for name, lines in lines_by_file.items():
            if kind := self._describe_leak(lines):
                raise LeakError(
                    f"{name} would hold a credential ({kind}), so nothing was written. "
                    "Hide the operation or field that contains it in overrides.toml."
                )
        raise LeakError("The output would hold a credential, so nothing was written.")

    def _describe_leak(self, lines: set[bytes]) -> str:
        """Return the kind of the first credential in the lines, or an empty string if there is none."""
        text = _TEXT_SEPARATOR.encode().join(lines).decode(errors="replace")
        if any(self._secret_index.find_in(text)):
            return "from the recording"
        return next((key.kind for key in _find_keys(text)), "")

    def _redact_text(self, text: str, *, is_free: bool, may_have_key: bool) -> str:
        if len(text) < MIN_SECRET_LENGTH:
            return text
        leaks = set(self._secret_index.find_in(text))
        if may_have_key:
            text = mask_known_key_formats(text, _REDACTED)
        if is_free:
            leaks.update(filter(_is_email_or_full_name, self._personal_index.find_in(text)))
            leaks.update(run for run in _LONG_RUN.findall(text) if not UUID.search(run) and contains_token(run))
        return replace_longest_first(text, leaks, _REDACTED)

    @cached_property
    def _secret_index(self) -> _SubstringIndex:
        secrets = filter(_is_certainly_secret, self._secrets)
        return _SubstringIndex({spelling for secret in secrets for spelling in spellings(secret)})

    @cached_property
    def _personal_index(self) -> _SubstringIndex:
        return _SubstringIndex(self._personal)


def _is_email_or_full_name(value: str) -> bool:
    return "@" in value or (" " in value and names_a_person(value))


def _is_certainly_secret(value: str) -> bool:
    """Whether the value is a real credential. A field named `auth` or `session` may hold a word, a date or a label."""
    if MASK.search(value) or not is_distinctive(value):
        return False
    return contains_token(value) or not _NAME_OR_DATE.fullmatch(value)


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


def _find_keys(text: str) -> Iterator[_KeyMatch]:
    for kind, pattern in _key_formats():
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
def _key_formats() -> list[tuple[str, re.Pattern[str]]]:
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


def _find_texts(data: Any) -> Iterator[tuple[str, bool]]:
    """Yield each key and string in the data, and whether it is in free text."""
    pending = [(data, False, "")]
    while pending:
        value, is_free, parent_key = pending.pop()
        if isinstance(value, str):
            yield value, is_free
        elif isinstance(value, dict):
            yield from ((key, is_free) for key in value)
            pending += [(child, is_free or _is_free_text_key(key, parent_key), key) for key, child in value.items()]
        elif isinstance(value, list):
            pending += [(child, is_free, parent_key) for child in value]


def _replace_texts(
    value: Any, replacements: dict[tuple[str, bool], str], *, is_free: bool = False, parent_key: str = ""
) -> Any:
    """Return a copy in which each text that `_find_texts` yields is replaced."""
    if isinstance(value, str):
        return replacements[value, is_free]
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
            copy[replacements[key, is_free]] = new_child
    return copy
