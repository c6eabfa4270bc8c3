"""The only writes that pass: the steps of signing in, while they are needed, and token refreshes."""

import base64
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from har_to_tools.har.request import SAFE_METHODS, Request
from har_to_tools.privacy.masking import spellings
from har_to_tools.protocols.registry import recognise
from har_to_tools.safety.classify import own_signs
from har_to_tools.safety.urls import ID, steps_of
from har_to_tools.safety.verdict import Grade
from har_to_tools.words import verbs
from har_to_tools.words.sensitive import is_password_name
from har_to_tools.words.splitting import looks_like_identifier, wordset

# A shorter password, such as `admin`, occurs in other requests too.
DISTINCTIVE_LENGTH = 10
_SIGN_IN_WORDS = wordset(
    """login logon signin auth authn authenticate authentication authorize authorization token session sessions
    sso saml acs oauth oidc openid callback mfa otp totp factor challenge identifier identify credentials 로그인"""
)
_PHRASES = {("log", "in"), ("log", "on"), ("sign", "in"), ("security", "check")}
# These verbs are part of signing in: `createSession`, `loginProc.do`, `verifyCode`.
_PART_OF_IT = wordset("create new submit verify start init process proc complete finish resume refresh renew")
_TRAILING = wordset("check action user password json code email step native local api ajax mutation do with")
# What starts an OAuth or OpenID flow, or fetches a token for the form.
_FLOW_KEYS = wordset("client_id redirect_uri grant_type clientId redirectUri")
_FLOW_WORDS = wordset("csrf xsrf challenge flow")
_COMMAND_KEYS = wordset("_method action cmd do op")
_REFRESHES = wordset("refresh renew reissue")
_TOKENS = wordset("token auth session jwt oauth login")


@dataclass(frozen=True)
class SignInStep:
    """What the crawler has just typed. Empty where a person signs in by hand."""

    typed: tuple[str, ...] = ()
    is_secret: bool = False
    has_begun: bool = False  # something was typed or clicked, or the page draws no form until a step has passed


def _names(request: Request) -> list[tuple[str, ...]]:
    """The words of each path segment, then of the call and its GraphQL fields."""
    names = [name for call in recognise(request)[1] for name in call.handlers]
    steps = (step for step in steps_of(request) if step != ID)
    return list(filter(None, map(verbs.verb_words, (*steps, *names))))


def _says_sign_in(words: tuple[str, ...]) -> bool:
    return not _SIGN_IN_WORDS.isdisjoint(words) or not _PHRASES.isdisjoint(pairwise(words))


def _does_something_else(request: Request, names: list[tuple[str, ...]]) -> bool:
    for words in names:
        rest = tuple(word for word in words if word not in _PART_OF_IT)
        if verbs.write_verb(rest) or verbs.acting_verb(rest):
            return True
    if not any(map(_says_sign_in, names)) and any(verbs.write_verb(words) for words in names if words != ("submit",)):
        return True
    _, calls = recognise(request)
    sent = request.value if isinstance(request.value, dict) else {}
    passwords = [key for key, value in sent.items() if value and is_password_name(key)]
    repeats = any(
        word in ("new", "confirm", "confirmation", "old") for key in passwords for word in verbs.verb_words(key)
    )
    return len(calls) > 1 or len(calls[0].handlers) > 1 or repeats


def _is_named_sign_in(names: list[tuple[str, ...]]) -> bool:
    """The name ends in a sign-in word: `/auth/token` does, `/auth/users` and `/login/history` do not."""
    words = [word for name in names for word in name]
    while words and (words[-1] in _PART_OF_IT or words[-1] in _TRAILING) and tuple(words[-2:]) not in _PHRASES:
        words.pop()
    if words[-1:] in (["sessions"], ["credentials"]):  # as often a collection of records
        return _says_sign_in(tuple(words[:-1]))
    return bool(words) and (words[-1] in _SIGN_IN_WORDS or tuple(words[-2:]) in _PHRASES)


def leaf_fields(value: object, key: str = "") -> Iterator[tuple[str, object]]:
    if isinstance(value, dict):
        for name, child in value.items():
            yield from leaf_fields(child, name)
    elif isinstance(value, list):
        for child in value:
            yield from leaf_fields(child, key)
    else:
        yield key, value


def carries(request: Request, typed: str) -> bool:
    if len(typed) < DISTINCTIVE_LENGTH:
        return any(str(value) == typed for _, value in leaf_fields(request.value))
    encoded = base64.b64encode(typed.encode()).decode().rstrip("=")
    return any(spelling in f"{request.url} {request.text}" for spelling in (*spellings(typed), encoded))


def _asks_to_destroy(request: Request) -> bool:
    """Sign-in forms have fields such as `commit` and `action=submit`, so only the gravest words count."""
    commands = (value for key, value in (*request.query, *leaf_fields(request.value)) if key in _COMMAND_KEYS)
    return any(verbs.destroys(verbs.verb_words(str(value))) for value in commands)


def is_sign_in_step(request: Request, step: SignInStep) -> bool:
    names = _names(request)
    if request.method == "DELETE" or _asks_to_destroy(request) or _does_something_else(request, names):
        return False
    if request.method in SAFE_METHODS:
        return any(map(_says_sign_in, names))
    # `/payments/5/authorize` is about a record; `/TENANT-ID/login` is not.
    is_named = _is_named_sign_in(names) and not any(map(looks_like_identifier, request.segments[1:]))
    has_typed = any(carries(request, value) for value in step.typed)
    if step.is_secret and not step.typed:  # a person typed it, so only the field's name tells
        has_typed = any(is_password_name(key) and value for key, value in leaf_fields(request.value))
    if request.method != "POST":
        return _is_named_sign_in(names) and has_typed and step.is_secret
    is_assertion = any(key in ("SAMLResponse", "SAMLRequest", "id_token") for key, _ in leaf_fields(request.value))
    starts_flow = any(key in _FLOW_KEYS for key, _ in leaf_fields(request.value)) or _FLOW_WORDS.intersection(
        *names[-1:]
    )
    # Before anything is typed, a name alone shows nothing: `POST /api/token` may make an API token.
    may_follow = is_named and (step.has_begun or bool(step.typed))
    return may_follow or has_typed or is_assertion or bool(starts_flow and any(map(_says_sign_in, names)))


def is_token_refresh(request: Request) -> bool:
    """`/tokens/5/refresh` is none: it replaces someone's API token."""
    if request.method not in ("GET", "POST"):
        return False
    names = _names(request)
    # `/auth/token/refresh` and `/refreshToken` say nothing else; `/auth/providers/refresh` does.
    last = names[-1] if names else ()
    words = set(last if len(last) > 1 or len(names) < 2 else (*names[-2], *last))
    is_named = words <= _TOKENS | _REFRESHES | {"access"} and words & _REFRESHES and words & _TOKENS
    is_grant = "token" in words and ("grant_type", "refresh_token") in leaf_fields(request.value)
    is_of_a_record = any(map(looks_like_identifier, request.segments[1:]))
    asks_more = any(sign.grade >= Grade.SUSPECT for sign in own_signs(request))
    return bool(is_grant or (is_named and not is_of_a_record)) and not (
        asks_more or _does_something_else(request, names)
    )
