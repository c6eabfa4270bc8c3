"""Naming the values in a page."""

import random

from har_to_tools.har.page_values import PageValues
from har_to_tools.har.request import Request

URL = "https://shop.example/admin/"
PARTS = (
    "<meta name=csrf content=@>",
    "<form id=edit><input name=_token value='@'></form>",
    "<input name=_token value='@'>",
    '<div data-token="@"></div>',
    "<script>var app = {a: {nonce: '@'}, nonce: \"@\"}; use('@')</script>",
    '<script type="application/json">{"csrf": {"token": "@"}}</script>',
    "<script>}} { '</script><p class='{'><a href='//[?a=1'>",
)


def test_a_label_finds_the_same_place_in_a_page_with_other_values():
    for seed in range(100):
        generator = random.Random(seed)
        pieces = "".join(generator.choices(PARTS, k=6)).split("@")
        old, new = ([f"{generator.getrandbits(64):x}" for _ in pieces[1:]] for _ in range(2))
        recorded, fresh = (PageValues(URL, "".join(map(str.__add__, pieces, [*values, ""]))) for values in (old, new))
        assert [fresh.find(recorded.labels_of(value)[0], Request("GET", URL)) for value in old] == new


def test_a_links_token_is_not_taken_for_another_record():
    page = PageValues(URL, "<a href='edit?action=trash&id=1&nonce=first'></a>")
    assert [page.find("?nonce", Request("GET", f"{URL}edit?action=trash&id={key}")) for key in (1, 2)] == ["first", ""]
