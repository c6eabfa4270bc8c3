"""Decide whether the choices that a server's error lists may be published."""

from collections.abc import Collection

from har_to_tools.privacy.forms import may_list
from har_to_tools.privacy.vocabulary import Vocabulary
from har_to_tools.words.fields import is_category_name
from har_to_tools.words.lexicon import is_common_word
from har_to_tools.words.splitting import split_words, wordset

_LOGIC = wordset("and or not")
_DIRECTIONS = wordset("asc desc")


def may_list_from_server(options: Collection[str], name: str, vocabulary: Vocabulary) -> bool:
    """Whether a form could list them, or they are only logical operators or orders by the API's own fields."""

    def is_syntax(option: str) -> bool:
        words = split_words(option)
        if not words or not option.isascii() or not option.isidentifier() or not vocabulary.may_quote(option):
            return False
        is_order = words[-1] in _DIRECTIONS and all(word in key_words and is_common_word(word) for word in words[:-1])
        return is_order or _LOGIC.issuperset(words)

    if may_list(options, name, vocabulary):
        return True
    key_words = {word for key in vocabulary.recorded.keys for word in split_words(key)}
    return is_category_name(name) and all(map(is_syntax, options))
