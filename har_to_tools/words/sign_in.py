"""Tells whether a URL, name or label means signing in.

There are several predicates because a wrong "yes" has different costs. Some only choose what to look at. Others choose
where a password is sent, or which write passes the gate: do not add words to those without care.

`login.js` runs inside the page, so it has its own pattern for labels. A test keeps it within `is_login_form_name`.
"""

import re
from collections.abc import Sequence
from itertools import pairwise

from har_to_tools.lazy import lazy_pattern
from har_to_tools.words.glossary import meanings
from har_to_tools.words.splitting import wordset

# login, log-in, logon, signin, sign_in, ...
_LOG_IN = r"log[_-]?[io]n|sign[_-]?in"
_SIGN_ON = r"sign[_-]?on"

_LOGIN_PATH = lazy_pattern(rf"{_LOG_IN}|{_SIGN_ON}|/sso\b|/authorize\b|/sessions?/new", re.I)
_LOGIN_START_URL = lazy_pattern(rf"{_LOG_IN}|/auth\b|/sso\b", re.I)
_SIGN_IN_OR_OUT = lazy_pattern(r"\b(log|sign)[\s_-]?(out|off|in|up)\b|로그아웃|로그인$", re.I)

_MAY_ISSUE_CREDENTIALS = lazy_pattern(rf"{_LOG_IN}|auth|token|session|security_check|connect", re.I)
_SIGN_IN_OR_TOKEN = lazy_pattern(rf"{_LOG_IN}|token", re.I)

_LOGIN_FORM = lazy_pattern(rf"{_LOG_IN}|{_SIGN_ON}|authenticat|security_check|/sessions?/?$|로그인", re.I)
_LOGIN_ENDPOINT = lazy_pattern(rf"({_LOG_IN}|authenticate|auth/(token|session|local)s?)/?$", re.I)
_POSSIBLE_LOGIN_ENDPOINT = lazy_pattern(rf"{_LOG_IN}|(auth|sessions?|token)/?$", re.I)
_NOT_A_PASSWORD_LOGIN = lazy_pattern(
    r"sso|saml|oidc|ldap|passkey|webauthn|mfa|otp|refresh|forgot|invit|imperson|verify|cli\b", re.I
)

_STEP_WORDS = wordset(
    """login logon signin auth authn authenticate authentication authorize authorization token session sessions
    sso saml acs oauth oidc openid callback mfa otp totp factor challenge identifier identify credentials 로그인"""
)
_STEP_PHRASES = {("log", "in"), ("log", "on"), ("sign", "in"), ("security", "check")}


# Pages and links


def is_login_path(path: str) -> bool:
    """Whether a path looks like that of a login page. Discovery follows such links to find the login form."""
    return _LOGIN_PATH.search(path) is not None


def starts_at_login(url: str) -> bool:
    """Whether the start URL of a crawl is a login page, and so of no use once signed in. Hash routes count too."""
    after_host = url.partition("://")[2].partition("/")[2]
    return _LOGIN_START_URL.search(after_host) is not None


def signs_in_or_out(text: str) -> bool:
    """Whether a label or path says sign in, sign up or sign out. The crawler leaves those alone."""
    return _SIGN_IN_OR_OUT.search(text) is not None


# Recorded traffic


def may_issue_credentials(name: str) -> bool:
    """Whether an endpoint's responses are worth searching for credentials. This is broad on purpose."""
    return _MAY_ISSUE_CREDENTIALS.search(name) is not None


def says_sign_in_or_token(name: str) -> bool:
    """Whether the name of an endpoint that takes a password shows that it signs in."""
    return _SIGN_IN_OR_TOKEN.search(name) is not None


# Where a password may be sent


def is_login_form_name(text: str) -> bool:
    """Whether the action, the button label or the page path of a form says that it signs in."""
    return _LOGIN_FORM.search(text.replace(" ", "-")) is not None


def is_login_endpoint(name: str, *, takes_only_credentials: bool) -> bool:
    """Whether an operation from a spec or a script signs in with a password.

    Tokens and sessions are also created for other purposes, so those words count only if the operation takes little
    more than a user and a password.
    """
    if _NOT_A_PASSWORD_LOGIN.search(name):
        return False
    if _LOGIN_ENDPOINT.search(name):
        return True
    return takes_only_credentials and _POSSIBLE_LOGIN_ENDPOINT.search(name) is not None


# What the gate lets through while signing in


def is_sign_in_label(label: str) -> bool:
    """Whether a control's label means "sign in", in any language of the glossary."""
    return "login" in meanings(label)


def has_sign_in_word(words: Sequence[str]) -> bool:
    """Whether any word, or pair of words, belongs to a step of signing in."""
    return not _STEP_WORDS.isdisjoint(words) or not _STEP_PHRASES.isdisjoint(pairwise(words))


def ends_with_sign_in_word(words: Sequence[str]) -> bool:
    """Whether the last word, or pair of words, belongs to a step of signing in."""
    return bool(words) and (words[-1] in _STEP_WORDS or tuple(words[-2:]) in _STEP_PHRASES)
