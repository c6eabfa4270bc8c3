import re

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from har_to_tools.privacy.scanning import key_formats
from har_to_tools.privacy.sieve import Sieve, Words

ODD_PATTERNS = [
    r"a(?i:bc d)e",
    r"(?i)kiss\b",
    r"(ab) \1",
    r"(?:a b|)c",
    r"x[^y]{3}z",
    r"\d{3}[ -~]\w+",
    r"(?<=a)b(?!c)",
]
PATTERNS = [*(pattern for _, pattern in key_formats()), *map(re.compile, ODD_PATTERNS)]


@pytest.mark.parametrize("pattern", PATTERNS, ids=range(len(PATTERNS)))
@settings(max_examples=15, deadline=None, suppress_health_check=list(HealthCheck))
@given(data=st.data())
def test_no_match_is_ruled_out(pattern, data):
    text = data.draw(st.from_regex(pattern))
    sieve = Sieve(pattern)
    assert sieve.may_match(Words(text.encode(errors="replace")))
    assert list(sieve.candidates([text])) == [text]


def test_a_letter_that_only_matches_without_case_is_found():
    assert Sieve(re.compile("(?i)kiss")).may_match(Words("\u212a\u0131\u017fs".encode()))


def test_an_ordinary_text_is_ruled_out_for_every_key_format():
    words = Words(b'curl "https://shop.example/v1/customer_groups/${ARG_ID:?}" -H "authorization: Bearer ${TOKEN}"')
    assert [kind for kind, pattern in key_formats() if Sieve(pattern).may_match(words)] == []
