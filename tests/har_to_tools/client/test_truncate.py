"""Truncating large results."""

import json

from hypothesis import given
from hypothesis import strategies as st

from har_to_tools.client.truncate import truncate


def test_a_large_result_keeps_whole_records_and_says_what_is_missing():
    page = {"items": [{"id": number, "name": "x" * 50} for number in range(5000)], "total": 5000}
    kept, left_out = truncate(page, 5000)
    assert kept == {"items": [*page["items"][:50], "… 4950 more items left out"], "total": 5000}
    assert left_out == ["4950 items of $.items"]
    assert truncate(page, 0) == (page, [])


VALUES = st.recursive(st.none() | st.integers(0, 10**6) | st.text(max_size=400), lambda inner: st.lists(inner) | st.dictionaries(st.text(max_size=60), inner), max_leaves=60)  # fmt: skip


@given(VALUES, st.integers(300, 3000))
def test_any_value_is_cut_to_size(value, limit):
    kept, left_out = truncate(value, limit)
    assert len(json.dumps(kept, ensure_ascii=False, separators=(",", ":"))) <= limit
    assert (kept == value) == (not left_out)


def test_every_record_that_is_shown_is_masked_and_none_is_dropped_needlessly():
    records = [{"id": number, "password": "kiwifruit-9"} for number in range(5_000)]
    shown, left_out = truncate(records, 12_000, masks_secrets=True)
    assert shown[:-1] == [{"id": number, "password": "***masked***"} for number in range(300)]
    assert left_out == ["4700 items of $"]
