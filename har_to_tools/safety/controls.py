"""What a link or a control shows of itself: its place on the page, its markup, and last its label."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Literal

import msgspec

from har_to_tools.safety.labels import Label, names_a_state, read_label, says_to_write
from har_to_tools.safety.verdict import Cause
from har_to_tools.safety.words import english_word
from har_to_tools.words.verbs import verb_words


class Markup(msgspec.Struct, rename="camel", kw_only=True):
    """What the page says of a link or a control."""

    label: str = ""
    hints: list[str] = []  # its title, its spoken label, and what its icon shows
    acts: bool = False  # it asks to confirm, names a method, is styled as dangerous, or changes a record's field
    # `navigation`: marked up as such. `frame`: in the header or sidebar, where actions stand too.
    # `heading`: a tab or the head of a column, which is named after data.
    # `answer`: a button of a dialog or a link in a notice, which commits unless it says otherwise.
    place: Literal["", "navigation", "heading", "frame", "answer"] = ""
    is_alone: bool = False  # its menu or bar has fewer than three entries, and may be a toolbar
    column: str = ""  # the same for like links in the rows of one list


def cause_of(
    markup: Markup, *, names_a_record: bool | None = None, is_a_name: bool = False, has_token: bool = False
) -> Cause:
    """`names_a_record`: its address does; None if it has none.

    `is_a_name`: it is a record's own link, so its text is data.
    `has_token`: its address carries a CSRF token that the app's menu does without.
    """
    said = Label.NAMES if is_a_name else read_label(markup.label)
    if markup.place == "heading" and not says_to_write(markup.label):  # "Start date", "Run ID"
        said = Label.NAMES
    # A hint may be a sentence about anything, so it counts only for what it says outright.
    hinted = [one for one in map(read_label, markup.hints) if one >= Label.OPENS]
    if markup.acts or said is Label.ACTS or (Label.ACTS in hinted and not is_a_name):
        return Cause.ACTION
    is_in_a_menu = markup.place in ("navigation", "heading") and said <= Label.NAMES and not names_a_record
    if has_token and not is_in_a_menu:
        return Cause.ACTION
    if said is Label.OPENS or (hinted and said > Label.NAMES):
        return Cause.OPENER
    if said <= Label.NAMES or (said is Label.MAY_NAME and names_a_record is False):
        return Cause.NAVIGATION
    if markup.place == "answer":
        return Cause.ACTION
    is_foreign = said >= Label.UNREADABLE and not all(map(english_word, verb_words(markup.label)))
    unvouched = Cause.COMMAND if said >= Label.MAY_ACT else Cause.CONTROL
    if said is Label.LIKELY_ACTS or (markup.is_alone and is_foreign):
        return unvouched
    if markup.place == "navigation" and not (names_a_record and said is Label.MAY_ACT):
        return Cause.NAVIGATION
    return Cause.NAVIGATION if markup.place and names_a_record is False else unvouched


def record_names(columns: Sequence[tuple[str, str]]) -> set[str]:
    """Given each link's column and text, the columns whose text varies from row to row and so names the record."""
    texts: defaultdict[str, list[str]] = defaultdict(list)
    for column, text in columns:
        texts[column].append(text)
    return {column for column, found in texts.items() if column and _are_names(found)}


def _are_names(texts: list[str]) -> bool:
    distinct = set(texts)
    commands = sum(read_label(text) >= Label.OPENS or names_a_state(text) for text in distinct)
    return len(distinct) > 1 and 3 * len(distinct) > 2 * len(texts) and 2 * commands < len(distinct)
