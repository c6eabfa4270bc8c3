"""The cause that a link or a control gives its requests. The labels are model-labelled."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from har_to_tools.safety.controls import ControlMarkup, classify_control, find_name_columns
from har_to_tools.safety.labels import is_sign_out_label
from har_to_tools.safety.names import reports_a_change
from har_to_tools.safety.verdict import Cause


@pytest.mark.parametrize(
    ("cause", "labels"),
    [
        (Cause.ACTION, ["Save", "DELETE", "Send now", "Yes", "Bulk approve", "Add to cart", "Run", "Hide", "저장", "선택 삭제", "승인하기", "🗑",
                        "Verwijderen", "Удалить", "Enregistrer", "保存", "Remove every one of the sessions that this customer has open"]),
        (Cause.OPENER, ["New product", "Add", "Edit", "+", "Bearbeiten", "Ajouter"]),
        (Cause.CONTROL, ["", "Zzwq", "+09:00"]),
        (Cause.COMMAND, ["Flag", "Ship orders", "Back up now", "Show on home page", "No thanks"]),
        (Cause.NAVIGATION, ["Orders", "Search", "Refresh", "Order details", "Order #17", "조회", "Bekijken", "Подробнее", "Back to list"]),
    ],
)  # fmt: skip
def test_a_label_alone_decides_the_cause(cause, labels):
    assert {label: classify_control(ControlMarkup(label=label)) for label in labels} == dict.fromkeys(labels, cause)


@pytest.mark.parametrize(
    ("markup", "options", "cause"),
    [
        (ControlMarkup(label="Zzwq", place="navigation"), {}, Cause.NAVIGATION),
        (ControlMarkup(label="Zzwq", place="navigation", is_alone=True), {}, Cause.CONTROL),
        (ControlMarkup(label="Fakturieren", place="navigation"), {}, Cause.COMMAND),
        (ControlMarkup(label="Dispatch", place="navigation"), {"names_a_record": True}, Cause.COMMAND),
        (ControlMarkup(label="Zzwq", place="frame"), {"names_a_record": False}, Cause.NAVIGATION),
        (ControlMarkup(label="Zzwq", place="frame"), {"names_a_record": True}, Cause.CONTROL),
        (ControlMarkup(label="Zzwq", place="answer"), {}, Cause.ACTION),
        (ControlMarkup(label="Start date", place="heading"), {}, Cause.NAVIGATION),
        (ControlMarkup(label="Delete", place="heading"), {}, Cause.ACTION),
        (ControlMarkup(label="View", acts=True), {}, Cause.ACTION),
        (ControlMarkup(label="View"), {"has_token": True, "names_a_record": True}, Cause.ACTION),
        (ControlMarkup(label="Zzwq", hints=["delete"]), {}, Cause.ACTION),
        (ControlMarkup(label="Delete old files"), {"is_record_name": True}, Cause.NAVIGATION),
    ],
)
def test_position_and_markup_outweigh_the_label(markup, options, cause):
    assert classify_control(markup, **options) is cause


def test_a_column_names_records_if_its_texts_vary_and_are_not_commands():
    columns = {
        "names": ["Birkenhof", "Steinweg", "Delete old files"],
        "same": ["Zzwq"] * 3,
        "states": ["Aktiv", "Inaktiv"],
        "steps": ["Approve", "Reopen", "Archive"],
    }
    assert find_name_columns([(column, text) for column, texts in columns.items() for text in texts]) == {"names"}


def test_signing_out_and_notices_are_read_in_other_languages():
    assert [is_sign_out_label(label) for label in ("Uitloggen", "Cerrar sesión", "Выйти", "Kunden")] == [
        True,
        True,
        True,
        False,
    ]
    notices = ("The order was deleted.", "Änderungen gespeichert", "Showing rows 1 to 5", "All systems are healthy")
    assert list(map(reports_a_change, notices)) == [True, True, False, False]


@given(st.text(max_size=60), st.booleans())
def test_any_label_has_a_cause_and_markup_that_acts_always_wins(label, is_record_name):
    assert classify_control(ControlMarkup(label=label), is_record_name=is_record_name) >= Cause.NAVIGATION
    assert (
        classify_control(ControlMarkup(label=label, acts=True, place="navigation"), is_record_name=is_record_name)
        is Cause.ACTION
    )
