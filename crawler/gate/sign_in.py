"""Recognises the only writes that pass the gate: the steps of signing in, while it lasts, and token refreshes."""

from collections.abc import Iterator
from dataclasses import dataclass

from har_to_tools.har.request import SAFE_METHODS, Request
from har_to_tools.privacy.known_secrets import base64_spelling, spellings
from har_to_tools.protocols.registry import recognise
from har_to_tools.safety.classify import find_write_evidence
from har_to_tools.safety.urls import ID_SEGMENT, route_segments
from har_to_tools.safety.verdict import Grade
from har_to_tools.words import verbs
from har_to_tools.words.sensitive import is_password_name
from har_to_tools.words.sign_in import ends_with_sign_in_word, has_sign_in_word
from har_to_tools.words.splitting import looks_like_identifier, wordset

# A shorter password, such as `admin`, occurs in other requests too.
MIN_DISTINCTIVE_LENGTH = 10

# Verbs that can be part of signing in: `createSession`, `loginProc.do`, `verifyCode`.
_STEP_VERBS = wordset("create new submit verify start init process proc complete finish resume refresh renew")
# Words that can follow the sign-in word without changing its meaning: `login_check`, `/auth/local`.
_QUALIFIERS = wordset("check action user password json code email step native local api ajax mutation do with")
# What starts an OAuth or OpenID flow, or fetches a token for the form.
_FLOW_KEYS = wordset("client_id redirect_uri grant_type clientId redirectUri")
_FLOW_WORDS = wordset("csrf xsrf challenge flow")
_ASSERTION_KEYS = wordset("SAMLResponse SAMLRequest id_token")
_COMMAND_KEYS = wordset("_method action cmd do op")
_PASSWORD_CHANGE_WORDS = wordset("new confirm confirmation old")
_REFRESH_WORDS = wordset("refresh renew reissue")
_TOKEN_WORDS = wordset("token auth session jwt oauth login")

_Words = tuple[str, ...]


@dataclass(frozen=True)
class SignInStep:
    """How far signing in has come in a tab."""

    typed: tuple[str, ...] = ()  # what the crawler has just typed; empty when a person signs in by hand
    is_secret: bool = False  # what was typed is a password or a one-time code
    has_begun: bool = False  # something was typed or clicked, or the page draws no form until a step has passed


def is_sign_in_step(request: Request, step: SignInStep) -> bool:
    """Whether the request is part of signing in, and does nothing else."""
    names = _request_names(request)
    if request.method == "DELETE" or _has_destructive_command(request) or _does_something_else(request, names):
        return False
    mentions_sign_in = any(map(has_sign_in_word, names))
    if request.method in SAFE_METHODS:
        return mentions_sign_in
    carries_typed = _carries_typed_value(request, step)
    if request.method != "POST":
        return _is_named_sign_in(names) and carries_typed and step.is_secret
    if carries_typed:
        return True
    # Before anything is typed, a name alone shows nothing: `POST /api/token` may create an API token.
    if (step.has_begun or step.typed) and _is_named_sign_in(names) and not _is_about_a_record(request):
        return True
    keys = {key for key, _ in leaf_fields(request.value)}
    if not keys.isdisjoint(_ASSERTION_KEYS):
        return True
    return mentions_sign_in and not (keys.isdisjoint(_FLOW_KEYS) and _FLOW_WORDS.isdisjoint(names[-1]))


def is_token_refresh(request: Request) -> bool:
    """Whether the request renews the session's own token. `/tokens/5/refresh` does not: it replaces an API token."""
    if request.method not in ("GET", "POST"):
        return False
    names = _request_names(request)
    words = set(names[-1]) if names else set()
    if len(names) >= 2 and len(names[-1]) == 1:
        words.update(names[-2])
    is_refresh_grant = "token" in words and ("grant_type", "refresh_token") in leaf_fields(request.value)
    if not is_refresh_grant and (not _says_only_refresh(words) or _is_about_a_record(request)):
        return False
    may_write = any(evidence.grade >= Grade.SUSPECT for evidence in find_write_evidence(request))
    return not may_write and not _does_something_else(request, names)


def carries(request: Request, typed: str) -> bool:
    """Whether the request holds this text. A short text counts only as the whole value of a body field."""
    if len(typed) < MIN_DISTINCTIVE_LENGTH:
        return any(str(value) == typed for _, value in leaf_fields(request.value))
    encoded = base64_spelling(typed)
    return any(spelling in f"{request.url} {request.text}" for spelling in (*spellings(typed), encoded))


def leaf_fields(value: object, key: str = "") -> Iterator[tuple[str, object]]:
    """Yield each scalar in a JSON value, with the nearest key above it."""
    if isinstance(value, dict):
        for name, child in value.items():
            yield from leaf_fields(child, name)
    elif isinstance(value, list):
        for child in value:
            yield from leaf_fields(child, key)
    else:
        yield key, value


def _request_names(request: Request) -> list[_Words]:
    """Return the words of each path segment, then those of the call and its GraphQL fields."""
    _, calls = recognise(request)
    segments = [segment for segment in route_segments(request) if segment != ID_SEGMENT]
    handlers = [handler for call in calls for handler in call.handlers]
    return [words for words in map(verbs.verb_words, segments + handlers) if words]


def _is_named_sign_in(names: list[_Words]) -> bool:
    """Whether the name ends in a sign-in word: `/auth/token` does, `/auth/users` and `/login/history` do not."""
    words = [word for name in names for word in name]
    while words and not ends_with_sign_in_word(words) and (words[-1] in _STEP_VERBS or words[-1] in _QUALIFIERS):
        words.pop()
    if words and words[-1] in ("sessions", "credentials"):  # just as often a collection of records
        return has_sign_in_word(words[:-1])
    return ends_with_sign_in_word(words)


def _says_only_refresh(words: set[str]) -> bool:
    """Whether the words say "refresh the token" and no more, unlike those of `/auth/providers/refresh`."""
    other_words = words - _TOKEN_WORDS - _REFRESH_WORDS - {"access"}
    return bool(words & _REFRESH_WORDS and words & _TOKEN_WORDS) and not other_words


def _is_about_a_record(request: Request) -> bool:
    """Whether the path holds an id, as `/payments/5/authorize` does. The first segment may be a tenant's id."""
    return any(map(looks_like_identifier, request.segments[1:]))


def _carries_typed_value(request: Request, step: SignInStep) -> bool:
    if step.is_secret and not step.typed:  # a person typed it, so only the field's name can tell
        return any(is_password_name(key) and value for key, value in leaf_fields(request.value))
    return any(carries(request, value) for value in step.typed)


def _has_destructive_command(request: Request) -> bool:
    """Whether a command field says to destroy. Other verbs do not count: login forms have `action=submit` too."""
    commands = (value for key, value in (*request.query, *leaf_fields(request.value)) if key in _COMMAND_KEYS)
    return any(verbs.has_destructive_verb(verbs.verb_words(str(command))) for command in commands)


def _does_something_else(request: Request, names: list[_Words]) -> bool:
    """Whether the request names another action, holds several calls, or changes a password."""
    for words in names:
        other_words = tuple(word for word in words if word not in _STEP_VERBS)
        if verbs.write_verb(other_words) or verbs.possible_write_verb(other_words):
            return True
    # Without a sign-in word, verbs such as `create` count as writes too.
    if not any(map(has_sign_in_word, names)):
        for words in names:
            if words != ("submit",) and verbs.write_verb(words):
                return True
    _, calls = recognise(request)
    return len(calls) > 1 or len(calls[0].handlers) > 1 or _changes_password(request)


def _changes_password(request: Request) -> bool:
    body = request.value if isinstance(request.value, dict) else {}
    password_keys = [key for key, value in body.items() if value and is_password_name(key)]
    return any(not _PASSWORD_CHANGE_WORDS.isdisjoint(verbs.verb_words(key)) for key in password_keys)
