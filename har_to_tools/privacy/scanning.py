"""The last check before anything is written or published: no key and no recorded credential is in it."""

import re
from collections.abc import Collection, Iterator
from functools import cache, cached_property
from typing import Any, NamedTuple

import msgspec

from har_to_tools.catalog.model import Catalog
from har_to_tools.errors import LeakError
from har_to_tools.privacy.masking import is_distinctive, spellings
from har_to_tools.words.people import names_a_person
from har_to_tools.words.sensitive import MASK
from har_to_tools.words.tokens import holds_token

HIDDEN = "***"
_START = 8  # no secret that is looked for is shorter
_LONG_RUN = re.compile(r"[\w+-]{20,}=*", re.A)
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.I)
# The scanner's own pattern misses a key whose line breaks have become spaces.
_PRIVATE_KEY = re.compile(
    r"-*BEGIN [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-*(?:\s|\\[nr])*[A-Za-z0-9+/]{32}[\w\s+/=\\]*(?:-+END [A-Z0-9 ]+-*)?"
)
_APART = "\n;" * 4 + "\n"  # no pattern reaches across this, from one text into the next
_IN_A_WORD = re.compile("[A-Za-z0-9+]")
_KNOWN_BY_CONTEXT = ("Basic Auth Credentials", "Private Key", "Slack Token")
_NAME_OR_DATE = re.compile(r"[^\W\d]+|[A-Za-z]+\d{0,3}(?:[-_./:+][A-Za-z]+\d{0,3})+|[\dTZ:.+-]*[:-][\dTZ:.+-]*|.*\s.*")
# Where a spec's author writes freely. Elsewhere a long random text is a name, a constant or a pattern.
_FREE_TEXT = frozenset(("description", "summary", "title", "example", "examples", "default"))
_NAMED_BY_USERS = frozenset(("properties", "schemas", "security"))


class Scanner:
    """`secrets` and `personal` are a recording's values. Only those that cannot occur by chance are looked for."""

    def __init__(self, secrets: Collection[str] = (), personal: Collection[str] = ()) -> None:
        self._secrets, self._personal = secrets, personal

    def holds_secret(self, text: str) -> bool:
        return len(text) >= _START and any(self._recorded_in(text, self._by_start))

    def redacted(self, catalog: Catalog) -> Catalog:
        """With a mask for each credential, wherever it came from, and for each recorded person in a spec's prose."""
        plain = msgspec.to_builtins(catalog)
        protos = plain.pop("protos", {})
        texts: set[tuple[str, bool]] = set(_texts(plain, is_free=False))
        has_key = any(_keys_in(_APART.join(text for text, _ in texts)))
        masked = {(text, is_free): self._redact(text, is_free, has_key) for text, is_free in texts}
        if all(text == new for (text, _), new in masked.items()):
            return catalog
        return msgspec.convert(_replaced(plain, masked, is_free=False) | {"protos": protos}, Catalog)

    def check(self, files: dict[str, bytes]) -> None:
        """Raises `LeakError`. Rendering can join or decode text, and so make a key that the catalog did not show."""
        lines = {name: set(map(bytes.strip, set(content.splitlines()))) for name, content in files.items()}
        if self._find(set().union(*lines.values())):
            name, kind = next((name, kind) for name in files if (kind := self._find(lines[name])))
            raise LeakError(
                f"{name} would hold a credential ({kind}), so nothing was written. "
                "Hide the operation or field that has it in overrides.toml."
            )

    def _find(self, lines: set[bytes]) -> str:
        text = _APART.encode().join(lines).decode(errors="replace")
        if any(self._recorded_in(text, self._by_start)):
            return "from the recording"
        return next((key.kind for key in _keys_in(text)), "")

    def _redact(self, text: str, is_free: bool, has_key: bool) -> str:
        if len(text) < _START:
            return text
        found = set(self._recorded_in(text, self._by_start))
        text = without_keys(text, HIDDEN) if has_key else text
        if is_free:
            found.update(filter(_names_someone, self._recorded_in(text, self._people_by_start)))
            found.update(run for run in _LONG_RUN.findall(text) if not _UUID.search(run) and holds_token(run))
        for secret in sorted(found, key=len, reverse=True):
            text = text.replace(secret, HIDDEN)
        return text

    @staticmethod
    def _recorded_in(text: str, by_start: dict[str, list[str]]) -> Iterator[str]:
        if len(by_start) < 64 and len(text) > 256:
            starts = {start for start in by_start if start in text}
        else:  # so that the time does not grow with the number of secrets
            starts = by_start.keys() & (text[at : at + _START] for at in range(len(text) - _START + 1))
        return (value for start in starts for value in by_start[start] if value in text)

    @cached_property
    def _by_start(self) -> dict[str, list[str]]:
        secrets = (secret for secret in self._secrets if _is_unmistakable(secret))
        return _by_start({spelling for secret in secrets for spelling in spellings(secret)})

    @cached_property
    def _people_by_start(self) -> dict[str, list[str]]:
        return _by_start(self._personal)


def without_keys(text: str, mask: str) -> str:
    """With the mask in place of each key of a well-known format."""
    parts, done = [], 0
    for key in sorted(_keys_in(text), key=lambda key: key.start):
        parts += [text[done : key.start], mask] if key.start >= done else []
        done = max(done, key.end)
    return "".join((*parts, text[done:]))


class _Key(NamedTuple):
    kind: str
    start: int
    end: int


def _keys_in(text: str) -> Iterator[_Key]:
    for kind, pattern in _key_formats():
        for found in pattern.finditer(text):
            # A group is the secret within its context, unless it is only the key's prefix.
            has_context = pattern.groups == 1 and found.start(1) > found.start()
            start, end = found.span(1 if has_context else 0)
            key = text[start:end].strip("\"' \n=:")
            start = text.index(key, start)
            # The patterns alone would also take `surveyJob.id` for a JWT, and `ASIAPACIFICSOUTHEAST` for AWS's key.
            starts_a_word = not _IN_A_WORD.match(text[max(start - 1, 0) : start]) or text[start - 2 : start] == "\\n"
            is_words = not holds_token(key) and (has_context or not any(map(str.isdigit, key)))
            if starts_a_word and (not is_words or kind in _KNOWN_BY_CONTEXT) and key.strip("*\\"):
                yield _Key(kind, start, start + len(key))


def _names_someone(value: str) -> bool:
    return "@" in value or (" " in value and names_a_person(value))


def _is_unmistakable(secret: str) -> bool:
    """A field named `auth` or `session` may well hold a word of the API, a date or a label."""
    if MASK.search(secret) or not is_distinctive(secret):
        return False
    return holds_token(secret) or not _NAME_OR_DATE.fullmatch(secret)


def _by_start(values: Collection[str]) -> dict[str, list[str]]:
    grouped: dict[str, list[str]] = {}
    for value in values:
        if len(value) >= _START:
            grouped.setdefault(value[:_START], []).append(value)
    return grouped


@cache
def _key_formats() -> list[tuple[str, re.Pattern[str]]]:
    # Imported late: it is slow to load, and only commands that write need it. Only its patterns are used.
    from detect_secrets.core.plugins.util import get_mapping_from_secret_type_to_class

    detectors: dict[str, Any] = get_mapping_from_secret_type_to_class()
    formats = [
        (kind, pattern)
        for kind, detector in sorted(detectors.items())
        if isinstance(patterns := getattr(detector, "denylist", None), list | tuple)
        for pattern in patterns
    ]
    return [("Private Key", _PRIVATE_KEY), *formats]


def _is_free(key: str, parent: str, is_free: bool) -> bool:
    return is_free or (key in _FREE_TEXT and parent not in _NAMED_BY_USERS)


def _texts(value: Any, *, is_free: bool, parent: str = "") -> Iterator[tuple[str, bool]]:
    pending = [(value, is_free, parent)]
    while pending:
        value, is_free, parent = pending.pop()
        if isinstance(value, str):
            yield value, is_free
        elif isinstance(value, dict):
            yield from ((key, is_free) for key in value)
            pending += [(child, _is_free(key, parent, is_free), key) for key, child in value.items()]
        elif isinstance(value, list):
            pending += [(child, is_free, parent) for child in value]


def _replaced(value: Any, masked: dict[tuple[str, bool], str], *, is_free: bool, parent: str = "") -> Any:
    if isinstance(value, str):
        return masked[value, is_free]
    if isinstance(value, list):
        return [_replaced(child, masked, is_free=is_free, parent=parent) for child in value]
    if not isinstance(value, dict):
        return value
    changed = {}
    for key, child in value.items():
        new = _replaced(child, masked, is_free=_is_free(key, parent, is_free), parent=key)
        # A masked default or example may not fit its schema, and a client might send it.
        if new == child or key not in ("default", "examples") or parent in _NAMED_BY_USERS:
            changed[masked[key, is_free]] = new
    return changed
