"""Searching the app's own files."""

import json

from hypothesis import given
from hypothesis import strategies as st

from har_to_tools.privacy.app_files import AppFiles

TEXTS = st.text("abZ9 _-.äß수량Я", min_size=1, max_size=8)


def indexed(scripts, interface_files):
    files = AppFiles(scripts, interface_files)
    for number in range(500):
        files.has_word(f"absent{number}")
    return files


@given(st.lists(TEXTS, min_size=1, max_size=4), TEXTS, st.booleans(), st.booleans())
def test_the_answers_do_not_depend_on_how_many_came_before(labels, other, is_escaped, is_translation):
    text = f"show({json.dumps(labels, ensure_ascii=is_escaped)})"
    sources = ([], [text]) if is_translation else ([text], [])
    late = indexed(*sources)
    assert late.lists_together(labels)
    for asked in (*labels, other):
        fresh = AppFiles(*sources)
        assert (late.has_word(asked), late.lists_together([asked])) == (fresh.has_word(asked), asked in labels)


def test_a_word_counts_only_where_it_stands_alone():
    files = indexed(["go(kessler,'kessler_bau',kesslerä,akessler)"], [])
    assert [files.has_word("kessler", times) for times in (1, 2, 3)] == [True, True, False]
