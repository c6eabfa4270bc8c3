"""Decide what a form may add to the catalog.

A form mixes the app's own texts with the site's data, and the data need not be anywhere else in the recording. So it is
not enough that nothing speaks against a text: the app's static files must have it, or its words must be ours.
"""

import re
from collections.abc import Collection

from har_to_tools.privacy.vocabulary import Vocabulary
from har_to_tools.words.fields import PAGING_WORDS, is_category_name, is_private_name, singular_words
from har_to_tools.words.glossary import translate
from har_to_tools.words.lexicon import RESERVED_WORDS, has_only_common_words
from har_to_tools.words.people import may_be_person_name
from har_to_tools.words.spelling import plain_words

_FEW_WORDS = re.compile(r"[^\W\d_]{1,30}(?:[ -][^\W\d_]{1,30}){0,3}")
_OPTION = re.compile(r"-?[^\W\d][\w .:/+-]{0,39}")
_NEUTRAL_NUMBERS = (-1, 0, 1)
_USUAL_OPTIONS = RESERVED_WORDS | {"asc", "desc"}


def may_explain(text: str, vocabulary: Vocabulary) -> bool:
    """Whether a field's help may be published: the app has this very text, and so no record is quoted in it."""
    is_apps_own = bool(text) and vocabulary.files.lists_together([text])
    return is_apps_own and not vocabulary.is_private(text) and not vocabulary.is_value(text)


def may_describe(label: str, name: str, vocabulary: Vocabulary) -> bool:
    """Whether a label may be published: the app has this very text, or it only spells out the argument's name."""
    if may_explain(label, vocabulary):
        return True
    if not _FEW_WORDS.fullmatch(label):
        return False
    own_words = {*plain_words(name), *singular_words(name)}
    other_words = [word for word in plain_words(label) if word not in own_words]
    if not other_words:
        return True
    if not vocabulary.may_label(label) or any(map(vocabulary.is_value, other_words)):
        return False
    if len(other_words) < len(plain_words(label)) and RESERVED_WORDS.issuperset(other_words):
        return True
    meanings = translate(label)
    is_translation = bool(meanings) and not any(terms.isdisjoint(own_words) for terms in meanings)
    return is_translation and not any(map(may_be_person_name, other_words))


def may_list(options: Collection[str], name: str, vocabulary: Vocabulary) -> bool:
    """Whether a field's options are constants of the app, and not a list of the site's records."""
    if len(options) < 2 or not all(_OPTION.fullmatch(option) and vocabulary.may_quote(option) for option in options):
        return False
    if set(options) == {"true", "false"}:
        return True
    is_category = is_category_name(name)
    if vocabulary.files.lists_together(options):
        # Ordinary words may be close in a script by chance. But a status is a value too, in a log of events.
        is_data = vocabulary.is_id if is_category else vocabulary.is_value
        return 2 * sum(map(is_data, options)) <= len(options)
    # A page from the server shows a list of statuses just like a list of queues.
    if not is_category or any(map(vocabulary.is_id, options)):
        return False
    is_order = not PAGING_WORDS.isdisjoint(singular_words(name))
    unusual = [option for option in options if option.lower() not in _USUAL_OPTIONS]
    keys = (option.lstrip("-") for option in unusual)
    return not unusual or (
        is_order and all(key in vocabulary.recorded.keys and has_only_common_words(key) for key in keys)
    )


def may_state_number(number: float, name: str, vocabulary: Vocabulary) -> bool:
    """Whether a limit or a default is the app's own. `name` is what its code would call it: `max`, or the field's."""
    return number in _NEUTRAL_NUMBERS or (not is_private_name(name) and vocabulary.files.assigns_number(name, number))
