"""Which keys of an object are data, such as the people who head a pivot table's columns."""

import re
from collections import defaultdict
from collections.abc import Mapping
from functools import lru_cache
from typing import Literal

from har_to_tools.privacy.vocabulary import Vocabulary
from har_to_tools.words.dictionary import is_interface_word, is_word
from har_to_tools.words.glossary import meanings
from har_to_tools.words.lexicon import is_common_word
from har_to_tools.words.people import is_name
from har_to_tools.words.spelling import plain_words

Style = Literal["plain", "capitalised", "other script"]
_LOANWORD = re.compile("[ァ-ヺー]{3,}(?!.*・)")  # a foreigner's name has a dot between its parts
_PART_OF_KEY = re.compile(r"[^][.:/]+")  # `filter[name]`, `user.name`


def data_keys(types: Mapping[str, str], holder: str, vocabulary: Vocabulary) -> set[str]:
    """`types` has each key's JSON type. `holder` is the key that the object stands under, if any."""
    found = {key for key in types if vocabulary.is_data(key) or _has_typed_part(key, vocabulary)}
    columns: defaultdict[tuple[Style, str], list[str]] = defaultdict(list)
    for key, kind in types.items():
        columns[_style(key), kind].append(key)
    for (style, kind), keys in columns.items():
        if style == "plain" and found.isdisjoint(keys):
            continue
        unknown = [key for key in keys if not all(map(is_interface_word, plain_words(key)))]
        if style == "plain":  # those that stand beside a known value are more of the same
            is_data = 4 * len(found.intersection(unknown)) >= len(unknown) and kind != "string"
            is_data = is_data or 2 * len(found.intersection(keys)) >= len(keys)
        else:
            unknown = [key for key in unknown if not _is_run_together(key) and not _LOANWORD.match(key)]
            if not found.isdisjoint(keys):  # a name may well be made of words
                unknown += vocabulary.recorded.others.intersection(keys)
            is_data = not found.isdisjoint(keys) or _stand_apart(unknown, style, types, holder, vocabulary)
        if is_data:
            found.update(key for key in unknown if not vocabulary.is_declared(key))
    return found


def _is_run_together(key: str) -> bool:
    """`OrderDate`"""
    return key.isalpha() and any(map(str.isupper, key[1:]))


def _stand_apart(
    unknown: list[str], style: Style, types: Mapping[str, str], holder: str, vocabulary: Vocabulary
) -> bool:
    """Unknown words in a style that the fields around them do not have, all for values of one type."""
    alike = [key for key in types if _style(key) == style]
    if 2 * len(unknown) <= len(alike) and not all(is_name(word) for key in unknown for word in plain_words(key)):
        return False
    kinds = {types[key] for key in alike} - {""}
    is_odd = len(alike) < len(types) or (bool(holder) and _style(holder) != style)
    if style == "capitalised" and is_odd and len(kinds) <= 1:
        return True
    if style == "capitalised" and not is_odd and vocabulary.has_capitalised_names:
        return len(kinds) == 1 and 2 * sum(all(map(is_name, plain_words(key))) for key in unknown) > len(alike)
    return len(kinds) == 1 and kinds != {"string"} and 2 * len(unknown) > len(alike) and (is_odd or len(alike) > 1)


@lru_cache(maxsize=32768)
def _style(key: str) -> Style:
    """Programmers write `orderDate`, `ORDER_DATE` and `OrderDate`; people's names have one capital a word."""
    words = [word for word in plain_words(key) if not word.isdigit()]
    if key[:1].isupper() and not key.isupper() and "_" not in key:
        return "capitalised"
    return "plain" if all(word.isascii() for word in words) else "other script"


def _has_typed_part(key: str, vocabulary: Vocabulary) -> bool:
    """Spaces, or a name in brackets, mark text that someone typed. A column's heading has only everyday words."""
    parts = _PART_OF_KEY.findall(key)
    for part in parts if len(parts) > 1 or len(key.split()) > 1 else ():
        words = plain_words(part)
        if len(part.split()) > 1:
            is_heading = len(words) <= 4 and (all(map(is_common_word, words)) or bool(meanings(part)))
            is_typed = not is_heading
        else:
            is_odd = f"[{part}]" in key and _style(part) not in ("plain", _style(parts[0]))
            is_typed = vocabulary.is_data(part) or (is_odd and not all(map(is_word, words)))
        if is_typed and not vocabulary.is_declared(part) and not vocabulary.is_declared(key):
            return True
    return False
