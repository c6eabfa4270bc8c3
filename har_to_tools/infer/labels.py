"""Control labels and page titles that are safe to publish. Many hold a record's name."""

import re
from collections import Counter

from har_to_tools.privacy.vocabulary import Vocabulary
from har_to_tools.words.fields import nouns
from har_to_tools.words.lexicon import is_common_word
from har_to_tools.words.verbs import KOREAN_COMMITS, KOREAN_OPENS, KOREAN_READS, OPEN_FORMS, verb_words, write_verb

_SEPARATORS = re.compile(r"\s+[-–—|·•»/]\s+|:\s+")
_PLAIN = re.compile(r"[^\W\d_]+(?:[ -][^\W\d_]+){0,5}")
_MOST = 2


def of_a_read(labels: Counter[str]) -> Counter[str]:
    """A list is loaded again after "Delete" or "Close", which says nothing of the list."""

    def acts(label: str) -> bool:
        words = verb_words(label)
        return write_verb(words) not in (None, *OPEN_FORMS) or words[:1] in (("close",), ("ok",), ("yes",), ("no",))

    return Counter({label: count for label, count in labels.items() if not acts(label)})


def publishable(texts: Counter[str], known_words: set[str], vocabulary: Vocabulary) -> list[str]:
    """The commonest texts, or parts of titles, made only of everyday words and the API's own."""

    def is_known(word: str) -> bool:
        is_korean = any(words.fullmatch(word) for words in (KOREAN_COMMITS, KOREAN_OPENS, KOREAN_READS))
        return is_korean or word in known_words or is_common_word(word)

    def is_safe(part: str) -> bool:
        return bool(_PLAIN.fullmatch(part)) and all(map(is_known, nouns(part))) and vocabulary.may_label(part)

    safe: Counter[str] = Counter()
    for text, count in texts.items():
        parts = (part.strip(" .…+") for part in _SEPARATORS.split(text))
        if part := next(filter(is_safe, parts), None):
            safe[part] += count
    return sorted(safe, key=lambda part: (-safe[part], part))[:_MOST]
