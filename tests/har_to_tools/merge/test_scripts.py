"""What scripts add to the schemas from traffic."""

import pytest

from har_to_tools.catalog.model import REF_PREFIX, Parameter
from har_to_tools.catalog.schemas import ALWAYS_SEEN, EXPECTED, SOURCE
from har_to_tools.merge.confidence import SchemaPosition
from har_to_tools.merge.schemas import SchemaMerger
from har_to_tools.merge.scripts import complete_body, complete_from_script, complete_parameter, join_script_schemas

TEXT = {"type": "string"}
CHOICE = {"type": "string", "enum": ["a", "b"], SOURCE: "script"}


@pytest.mark.parametrize(
    ("recorded", "expected"),
    [
        ({"type": "integer"}, {"type": "integer"}),
        (TEXT | {"description": "Kind"}, CHOICE | {"description": "Kind"}),
        (TEXT | {"examples": ["c"]}, TEXT | {"examples": ["c"]}),
        (TEXT | {"enum": ["c"], SOURCE: "form"}, TEXT | {"enum": ["c"], SOURCE: "form"}),
        ({}, CHOICE | {"type": ["string", "null"], "enum": ["a", "b", None]}),
    ],
)
def test_a_script_fills_gaps_and_overrules_nothing(recorded, expected):
    assert complete_from_script(recorded, CHOICE, {}) == expected


def test_a_field_is_expected_only_if_every_request_had_it_and_a_named_type_is_left_alone():
    types = {"Note": {"type": "object", "properties": {"a": TEXT, "b": TEXT}, ALWAYS_SEEN: ["a"]}}
    scripted = {"type": "object", "properties": {"a": {}, "b": {}, "c": CHOICE}, "required": ["a", "b", "c"]}
    scripted[SOURCE] = "script"
    completed = complete_from_script({"$ref": f"{REF_PREFIX}Note"}, scripted, types)
    assert completed == types["Note"] | {"properties": {"a": TEXT | {EXPECTED: True}, "b": TEXT, "c": CHOICE}}
    assert list(types["Note"]["properties"]) == ["a", "b"]


def test_a_query_parameter_that_was_sent_once_may_be_a_list():
    scripted = {"type": "array", "items": {}, SOURCE: "script"}
    assert complete_parameter(Parameter("sort", "query", TEXT), scripted, {}) == scripted | {"items": TEXT}
    assert complete_from_script(TEXT, scripted, {}) == TEXT


def test_an_empty_body_stays_open_if_a_script_sends_fields_that_are_unknown():
    empty = {"type": "object", "properties": {}}
    assert (complete_body(empty, {}, {}), complete_body(empty, None, {})) == ({}, empty)


@pytest.mark.parametrize("scripted", [{"description": "NoteInput"}, {SOURCE: "script"}, {"type": "string"}])
def test_a_schema_without_a_type_or_from_a_document_adds_nothing(scripted):
    assert complete_from_script({}, scripted, {}) == {}


def test_choices_stay_an_enum_only_if_every_call_keeps_to_a_list():
    assert join_script_schemas(CHOICE, CHOICE | {"enum": ["b", "c"]})["enum"] == ["a", "b", "c"]
    assert join_script_schemas(CHOICE, TEXT) == TEXT | {"examples": ["a", "b"], SOURCE: "script"}


def test_a_run_that_missed_a_form_keeps_what_the_form_showed():
    from_form = CHOICE | {SOURCE: "form", "description": "Kind", "maxLength": 9}
    for old, new in ((from_form, TEXT), (TEXT, from_form)):
        assert SchemaMerger({}, {}, {}, 3).merge(old, new, SchemaPosition(is_request=True)) == from_form
