"""Telling random tokens from words."""

import base64
import random

import pytest

from benchmarks.privacy import ALPHABETS
from har_to_tools.privacy.vocabulary import Vocabulary
from har_to_tools.words.tokens import contains_token


@pytest.mark.parametrize("kind", ALPHABETS)
def test_tokens_of_sixteen_characters_or_more_are_private(kind):
    generator, vocabulary = random.Random(kind), Vocabulary()
    tokens = [
        "".join(generator.choices(ALPHABETS[kind], k=generator.choice((16, 16, 17, 21, 32)))) for _ in range(1500)
    ]
    assert [token for token in tokens if not vocabulary.is_private(token)] == []


@pytest.mark.parametrize("form", ["{}", "cus_{}", "report-{}.pdf", "{}-draft"])
def test_a_token_is_found_beside_words(form):
    generator = random.Random(form)
    tokens = [base64.b32encode(generator.randbytes(10)).decode().lower() for _ in range(300)]
    assert [token for token in tokens if not contains_token(form.format(token))] == []


@pytest.mark.parametrize(
    "name",
    """betriebskostenabrechnung gefahrstoffverzeichnis reisekostenerstattungen wiedervorlagetermine
    hacchuusakiichiranhyouji nyuukinkeshikomishori shukkashijishosakusei yeonchasayongnaeyeok gyeyakjeongbodeungnok
    selectPrjctMngrDtlInfo INSP_RSLT_DTL_HIST_NO updateRcptnStusCd MNU02P01.do kundenkreditlimitpruefung
    potwierdzeniazamowien solicitudesdevacaciones oauth2AuthorizationCode ipv6PrefixDelegation""".split(),
)
def test_long_names_in_other_languages_are_not_tokens(name):
    assert not contains_token(name)
