"""Which names mean signing in, for each of the questions that are asked about them."""

import re
from importlib.resources import files

import pytest

from har_to_tools.words import sign_in


@pytest.mark.parametrize("name", ["login", "Log-In", "log_in", "logon", "signin", "sign-in", "SIGN_IN"])
def test_every_question_knows_the_usual_spellings(name):
    path = f"/account/{name}"
    assert sign_in.is_login_path(path)
    assert sign_in.starts_at_login(f"https://shop.example{path}")
    assert sign_in.may_issue_credentials(path)
    assert sign_in.says_sign_in_or_token(path)
    assert sign_in.is_login_form_name(path)
    assert sign_in.is_login_endpoint(path, takes_only_credentials=False)


@pytest.mark.parametrize(
    ("path", "expected"),
    [("/sso/start", True), ("/oauth/authorize", True), ("/session/new", True), ("/sign-on", True), ("/ssot", False), ("/authorized", False), ("/sessions", False), ("/logs", False)],
)  # fmt: skip
def test_login_paths(path, expected):
    assert sign_in.is_login_path(path) is expected


@pytest.mark.parametrize(
    ("url", "expected"),
    [("https://shop.example/#/login", True), ("https://shop.example/app/auth", True), ("https://login.shop.example/orders", False), ("https://shop.example/app/authors", False)],
)  # fmt: skip
def test_a_start_url_is_checked_without_its_host(url, expected):
    assert sign_in.starts_at_login(url) is expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [("Sign up", True), ("Log off", True), ("/logout", True), ("로그인", True), ("로그인 이력", False), ("Logins", False), ("Design in progress", False)],
)  # fmt: skip
def test_controls_that_sign_in_or_out(text, expected):
    assert sign_in.signs_in_or_out(text) is expected


def test_inference_searches_more_endpoints_than_it_takes_for_a_sign_in():
    for name in ("/connect", "/j_security_check", "/api/session"):
        assert sign_in.may_issue_credentials(name)
        assert not sign_in.says_sign_in_or_token(name)
    assert not sign_in.may_issue_credentials("/orders")


@pytest.mark.parametrize(
    ("text", "expected"),
    [("Sign in", True), ("Log on", True), ("/j_security_check", True), ("/sessions", True), ("로그인", True), ("/sessions/7", False), ("/token", False), ("/sso", False), ("Sign up", False)],
)  # fmt: skip
def test_forms_that_may_get_the_password(text, expected):
    assert sign_in.is_login_form_name(text) is expected


@pytest.mark.parametrize(
    ("name", "by_name_alone", "with_only_credentials"),
    [
        ("/api/authenticate", True, True),
        ("/api/auth/local", True, True),
        ("/api/tokens/new", False, False),
        ("/api/token", False, True),
        ("/api/sessions", False, True),
        ("/login/check", False, True),
        ("/sso/login", False, False),
        ("/impersonate/login", False, False),
        ("/api/signon", False, False),
        ("/api/users", False, False),
    ],
)
def test_endpoints_that_may_get_the_password(name, by_name_alone, with_only_credentials):
    assert sign_in.is_login_endpoint(name, takes_only_credentials=False) is by_name_alone
    assert sign_in.is_login_endpoint(name, takes_only_credentials=True) is with_only_credentials


@pytest.mark.parametrize(
    ("words", "anywhere", "at_the_end"),
    [("auth token", True, True), ("users sign in", True, True), ("login history", True, False), ("sign contract", False, False), ("catalog in", False, False), ("", False, False)],
)  # fmt: skip
def test_the_gate_takes_only_whole_words(words, anywhere, at_the_end):
    assert sign_in.has_sign_in_word(words.split()) is anywhere
    assert sign_in.ends_with_sign_in_word(words.split()) is at_the_end


@pytest.mark.parametrize(("label", "expected"), [("Anmelden", True), ("ログイン", True), ("Löschen", False)])
def test_labels_in_other_languages(label, expected):
    assert sign_in.is_sign_in_label(label) is expected


def test_the_page_script_knows_no_sign_in_word_that_python_lacks():
    script = files("crawler.browser").joinpath("scripts/login.js").read_text(encoding="utf-8")
    alternatives = re.search(r"const SIGN_IN_WORDS = /(.*)/i;", script)[1].split("|")
    for alternative in alternatives:
        for space in ("", " "):
            for vowel in "io":
                assert sign_in.is_login_form_name(alternative.replace(" ?", space).replace("[io]", vowel))
