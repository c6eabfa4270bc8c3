"""Find the cause that a link or a control gives its requests: by its position, its markup, and last its label."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Literal

import msgspec

from har_to_tools.safety.labels import LabelKind, classify_label, has_write_verb, is_state_label
from har_to_tools.safety.names import is_english
from har_to_tools.safety.verdict import Cause
from har_to_tools.words.verbs import verb_words


class ControlMarkup(msgspec.Struct, rename="camel", kw_only=True):
    """What the page shows about a link or a control. A page script fills in these fields."""

    label: str = ""
    hints: list[str] = []  # its title, its label for screen readers, and what its icon shows
    acts: bool = False  # it asks to confirm, names a method, is styled as dangerous, or changes a record's field
    # Where it is on the page:
    # `navigation`: inside an element that is marked up as navigation.
    # `heading`: a tab or a column heading, which is named after data.
    # `frame`: in the header or the sidebar, which may also hold actions.
    # `answer`: a button in a dialog or a link in a notice, which confirms something unless it says otherwise.
    place: Literal["", "navigation", "heading", "frame", "answer"] = ""
    is_alone: bool = False  # its menu or bar has fewer than three entries, so it may be a toolbar
    column: str = ""  # the same for corresponding links in the rows of one list


def classify_control(
    markup: ControlMarkup, *, names_a_record: bool | None = None, is_record_name: bool = False, has_token: bool = False
) -> Cause:
    """The cause of the requests that follow from using the link or control.

    `names_a_record`: whether its URL names a record; None if it has no URL.
    `is_record_name`: it is the link to a record, so its text is the record's name and not a command.
    `has_token`: its URL carries a CSRF token that the links in the app's menu do not have.
    """
    is_data_heading = markup.place == "heading" and not has_write_verb(markup.label)  # "Start date", "Run ID"
    label = LabelKind.NOUN if is_record_name or is_data_heading else classify_label(markup.label)
    is_harmless = label <= LabelKind.NOUN
    # A hint may be a sentence about anything, so it counts only if it clearly opens a form or writes.
    hints = [hint for hint in map(classify_label, markup.hints) if hint >= LabelKind.FORM]

    if markup.acts or label is LabelKind.WRITE or (LabelKind.WRITE in hints and not is_record_name):
        return Cause.ACTION
    is_menu_entry = markup.place in ("navigation", "heading") and is_harmless and not names_a_record
    if has_token and not is_menu_entry:
        return Cause.ACTION
    if label is LabelKind.FORM or (hints and not is_harmless):
        return Cause.OPENER
    if is_harmless or (label is LabelKind.LIKELY_NOUN and names_a_record is False):
        return Cause.NAVIGATION
    if markup.place == "answer":
        return Cause.ACTION
    if _is_navigation_by_position(markup, label, names_a_record):
        return Cause.NAVIGATION
    return Cause.COMMAND if label >= LabelKind.POSSIBLE_WRITE else Cause.CONTROL


def _is_navigation_by_position(markup: ControlMarkup, label: LabelKind, names_a_record: bool | None) -> bool:
    """Whether a control with an unclear label counts as navigation because of where it is on the page."""
    is_foreign = label >= LabelKind.UNKNOWN and not all(map(is_english, verb_words(markup.label)))
    if label is LabelKind.LIKELY_WRITE or (markup.is_alone and is_foreign):
        return False
    if markup.place == "navigation" and not (names_a_record and label is LabelKind.POSSIBLE_WRITE):
        return True
    return bool(markup.place) and names_a_record is False


def find_name_columns(links: Sequence[tuple[str, str]]) -> set[str]:
    """Given the column and the text of each link, the columns whose text varies by row and so names the record."""
    texts_by_column: defaultdict[str, list[str]] = defaultdict(list)
    for column, text in links:
        texts_by_column[column].append(text)
    return {column for column, texts in texts_by_column.items() if column and _are_record_names(texts)}


def _are_record_names(texts: list[str]) -> bool:
    """Whether over two thirds of the texts are distinct, and under half of those are commands or states."""
    distinct = set(texts)
    commands = sum(classify_label(text) >= LabelKind.FORM or is_state_label(text) for text in distinct)
    return len(distinct) > 1 and 3 * len(distinct) > 2 * len(texts) and 2 * commands < len(distinct)
