"""Decide which keys of an object are data, such as the names of the people who are a pivot table's columns."""

import re
from collections import defaultdict
from collections.abc import Mapping
from typing import Literal

from har_to_tools.privacy.vocabulary import Vocabulary
from har_to_tools.words.caching import name_cache
from har_to_tools.words.dictionary import is_interface_word, is_word
from har_to_tools.words.glossary import meanings
from har_to_tools.words.lexicon import is_common_word
from har_to_tools.words.people import may_be_person_name
from har_to_tools.words.spelling import plain_words

KeyStyle = Literal["plain", "capitalised", "non-ascii"]
_MAX_WORDS_IN_A_HEADING = 4
_JAPANESE_LOANWORD = re.compile("[ァ-ヺー]{3,}(?!.*・)")  # a foreign name has a dot between its parts
_KEY_PART = re.compile(r"[^][.:/]+")  # as in `filter[name]` and `user.name`


def find_data_keys(types: Mapping[str, str], holder: str, vocabulary: Vocabulary) -> set[str]:
    """Find the keys that are data by themselves, and the similar keys beside them.

    `types` gives the JSON type of each key's value. `holder` is the key that the object is under, if any.
    """
    data_keys = {key for key in types if vocabulary.is_data(key) or _has_free_text(key, vocabulary)}
    if not data_keys and set(map(_style_of, types)) <= {"plain"}:
        return data_keys
    groups: defaultdict[tuple[KeyStyle, str], list[str]] = defaultdict(list)
    for key, json_type in types.items():
        groups[_style_of(key), json_type].append(key)

    for (style, json_type), keys in groups.items():
        known_data = data_keys.intersection(keys)
        if style == "plain" and not known_data:
            continue
        unknown = [key for key in keys if not all(map(is_interface_word, plain_words(key)))]
        if style == "plain":  # the unknown keys are data too if enough of their group is
            is_quarter_of_unknown = 4 * len(known_data.intersection(unknown)) >= len(unknown)
            is_half_of_group = 2 * len(known_data) >= len(keys)
            are_data = is_half_of_group or (is_quarter_of_unknown and json_type != "string")
        else:
            unknown = [key for key in unknown if not _is_pascal_case(key) and not _JAPANESE_LOANWORD.match(key)]
            if known_data:  # a name may consist of ordinary words
                unknown += vocabulary.recorded.others.intersection(keys)
            are_data = bool(known_data) or _stand_out(unknown, style, types, holder, vocabulary)
        if are_data:
            data_keys.update(key for key in unknown if not vocabulary.is_declared(key))
    return data_keys


def _stand_out(
    unknown: list[str], style: KeyStyle, types: Mapping[str, str], holder: str, vocabulary: Vocabulary
) -> bool:
    """Whether the unknown keys have a style that the fields around them lack, and all have values of one type."""
    same_style = [key for key in types if _style_of(key) == style]
    name_count = sum(all(map(may_be_person_name, plain_words(key))) for key in unknown)
    are_majority = 2 * len(unknown) > len(same_style)
    if not are_majority and name_count < len(unknown):
        return False
    value_types = {types[key] for key in same_style} - {""}
    is_unusual_style = len(same_style) < len(types) or (bool(holder) and _style_of(holder) != style)
    if style == "capitalised" and is_unusual_style and len(value_types) <= 1:
        return True
    if style == "capitalised" and not is_unusual_style and vocabulary.has_capitalised_names:
        return len(value_types) == 1 and 2 * name_count > len(same_style)
    have_one_type = len(value_types) == 1 and value_types != {"string"}
    return have_one_type and are_majority and (is_unusual_style or len(same_style) > 1)


@name_cache
def _style_of(key: str) -> KeyStyle:
    """Tell `orderDate` and `ORDER_DATE`, which only programmers write, from keys that may be people's names."""
    if key[:1].isupper() and not key.isupper() and "_" not in key:
        return "capitalised"
    return "plain" if all(word.isascii() or word.isdigit() for word in plain_words(key)) else "non-ascii"


def _is_pascal_case(key: str) -> bool:
    """Whether a capitalised key is written like `OrderDate`. A person's name has one capital in each word."""
    return key.isalpha() and any(map(str.isupper, key[1:]))


def _has_free_text(key: str, vocabulary: Vocabulary) -> bool:
    """Whether part of the key is text that someone typed: words with spaces, or a name in brackets."""
    if key.isidentifier():
        return False
    parts = _KEY_PART.findall(key)
    if len(parts) <= 1 and len(key.split()) <= 1:
        return False
    for part in parts:
        words = plain_words(part)
        if len(part.split()) > 1:
            is_free_text = not _is_column_heading(part)
        else:
            is_odd_in_brackets = f"[{part}]" in key and _style_of(part) not in ("plain", _style_of(parts[0]))
            is_free_text = vocabulary.is_data(part) or (is_odd_in_brackets and not all(map(is_word, words)))
        if is_free_text and not vocabulary.is_declared(part) and not vocabulary.is_declared(key):
            return True
    return False


def _is_column_heading(text: str) -> bool:
    """Whether the text is a few everyday words, in English or in another language."""
    words = plain_words(text)
    return len(words) <= _MAX_WORDS_IN_A_HEADING and (all(map(is_common_word, words)) or bool(meanings(text)))
