"""Decide where a constant's value may be kept: in the catalog, in the private file, or nowhere."""

from har_to_tools.catalog.constants import leaves
from har_to_tools.catalog.model import Constant
from har_to_tools.privacy.vocabulary import Vocabulary
from har_to_tools.words.sensitive import is_secret_name

_SWITCH_VALUES = (None, "", True, False, "0", "1", "true", "false")


def scrub_constants(constants: list[Constant], vocabulary: Vocabulary) -> list[Constant]:
    """Drop the constants that hold a credential, and make private those that hold the site's data."""
    kept = []
    for constant in constants:
        fields = list(leaves(constant.sent_value, (constant.name,)))
        texts = [str(value) for _, value in fields if value not in _SWITCH_VALUES]
        if any(map(vocabulary.is_credential, texts)):
            continue
        if not constant.private_key:
            inner_keys = [key for keys, _ in fields for key in keys[1:]]
            has_private_key = any(vocabulary.is_data(key) or is_secret_name(key) for key in inner_keys)
            if has_private_key or not all(_may_publish(text, vocabulary) for text in texts):
                constant = constant.as_private(constant.value)
        kept.append(constant)
    return kept


def _may_publish(text: str, vocabulary: Vocabulary) -> bool:
    is_someone = text in vocabulary.recorded.personal and not vocabulary.is_declared(text)
    return not is_someone and vocabulary.may_quote(text)
