"""The arguments of the crawler's own reads: ids that belong together, and what an error asks for."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawler.explore.demands import demanded_names
from crawler.explore.missing_routes import Refusal, is_missing
from crawler.explore.records import Records, Slot
from har_to_tools.har.request import Request

PROJECT = Slot("projectId", ("project",), ("projects",))
TICKET = Slot("id", ("ticket",), ("projects", None, "tickets"))
KEYS = st.sampled_from(["id", "name", "items", "tickets", "project_id", "loc", "path", "", "é"])
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.sampled_from(["", "..", "a/b", "delete", "x7", "`a`"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4),
    max_leaves=8,
)


def fillings(slots, **responses):
    records = Records()
    for path, body in responses.items():
        records.note_response(Request("GET", f"http://shop.test/{path}"), path, body)
    return {filling.values: filling.fits for filling in records.fillings(slots, 0)}


def test_ids_come_from_the_request_the_record_or_its_parent():
    responses = {
        "projects": [{"id": 1}, {"id": 2, "tickets": [{"id": 20}]}],
        "projects/3/tickets": {"data": [{"id": 30, "author": {"id": 99}}]},
        "projects/-/tickets": [{"id": 40, "project_id": 4}],
        "tickets": [{"id": 50}],
        "projects/5/tickets": {"data": [{"count": {"id": 7}}]},
        "users": [{"id": 60}],
    }
    expected = {(2, 20): True, ("3", 30): True, (4, 40): True, (1, 50): False}
    assert fillings([PROJECT, TICKET], **responses) == expected


def test_a_name_that_may_act_or_leave_the_path_is_no_id():
    names = ["retry", "löschen", "..", "a/b", "zqxabcde", "billing"]
    slot = Slot("name", ("project",), ("projects",))
    assert list(fillings([slot], projects=[{"name": name} for name in names])) == [("billing",)]


@pytest.mark.parametrize(
    "error",
    [
        {"detail": [{"type": "missing", "loc": ["query", "since"], "msg": "Field 'x' required"}]},
        {"since": ["This field is required."]},
        {"title": "One or more validation errors occurred.", "errors": {"since": ["The since field is required."]}},
        {"message": "Required request parameter 'since' is not present", "path": "/api/stats"},
        {"message": ["since must be a date"], "error": "Bad Request"},
        {"errors": [{"param": "since", "msg": "Invalid value"}]},
        "Parameter since fehlt",
    ],
)
def test_an_error_names_the_missing_argument(error):
    assert demanded_names(error, known={"since", "until"}) == ["since"]


@given(JSON)
def test_any_response_gives_only_plain_ids_and_names(body):
    for values in fillings([PROJECT, TICKET], **{"projects/7/tickets": body, "projects": body}):
        assert not {"", "..", "delete"}.intersection(values)
        assert "/" not in "".join(map(str, values))
    assert all(name.replace("-", "_").isidentifier() for name in demanded_names(body, known=()))


def test_a_route_is_missing_only_if_the_site_says_something_else_of_a_record():
    no_route, no_record = (Refusal(404, "application/json", text) for text in ("Not Found", "No such order"))
    assert is_missing({no_route}, no_route, {no_route, no_record})
    assert not is_missing({no_route}, no_route, {no_route})
    assert not is_missing({no_route, no_record}, no_route, {no_route, no_record})
    assert not is_missing(set(), no_route, {no_record})
