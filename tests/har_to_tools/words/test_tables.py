"""The two ways of reading a table of words."""

import pytest

from har_to_tools.words.glossary import _Table


@pytest.mark.parametrize("name", ["english", "glossary", "ascii"])
def test_searching_the_text_finds_what_the_whole_table_has(name):
    table = _Table(name)
    entries = table.entries
    words = list(entries)
    assert len(words) == table._path.read_text(encoding="utf-8").count("\t")  # no word stands twice
    for word in (*words[::997], words[-1], words[0][1:], entries[words[0]], "\t".join(words[:2]), "", "\n", "\ud800"):
        table._searches = 0
        assert table.get(word) == entries.get(word, "")
