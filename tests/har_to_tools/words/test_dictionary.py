"""Looking up words in the lists, which are searched in blocks."""

from typing import get_args

import pytest

from har_to_tools.words.dictionary import DATA, WordList, is_listed


@pytest.mark.parametrize("word_list", get_args(WordList))
def test_a_list_has_each_of_its_words_and_nothing_else(word_list):
    words = (DATA / f"{word_list}.txt").read_text(encoding="utf-8").splitlines()
    assert [word for word in words if not is_listed(word, word_list)] == []
    others = {word[1:] for word in words[::50]} | {word[:-1] for word in words[::50]}
    others |= {"", "\0", "\U0010ffff", "\ud800", "\n".join(words[:2])}
    assert [text for text in others - set(words) if is_listed(text, word_list)] == []
