"""What validation errors say of arguments, in the forms of several libraries, and what they must not be taken for."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from har_to_tools.har.own_requests import UNKNOWN_WORD
from har_to_tools.har.request import Request
from har_to_tools.har.validation_errors import Demand, find_demands
from tests.support.hars import convert_entries, entry, published_text

KEYS = st.sampled_from(["loc", "path", "state", "msg", "options", "errors", "0", ""])
JSON = st.recursive(
    st.none() | st.integers() | KEYS | st.text("one f'a,[] ²"),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
)


def demands(error, body):
    request = Request("POST", "http://shop/orders/search", {"content-type": "application/json"}, json.dumps(body))
    return list(find_demands(request, error, {"state", "since", "until"}))


@pytest.mark.parametrize(
    "error",
    [
        {"detail": [{"loc": ["body", "state"], "msg": "Input should be 'open' or 'paid'", "input": "odd"}]},
        {"issues": [{"path": ["state"], "received": "odd", "options": ["open", "paid"]}]},
        {"issues": [{"path": ["state"], "message": "Invalid enum value. Expected 'open' | 'paid', received 'odd'"}]},
        {"message": '"state" must be one of [open, paid]'},
        {"message": ["state must be one of the following values: open, paid"]},
        {"errors": [{"instancePath": "/state", "params": {"allowedValues": ["open", "paid"]}}]},
        {"state": ["Must be one of: open, paid."]},
        {"detail": "Invalid value for state. Valid values are open, paid"},
    ],
)
def test_choices_are_read_from_an_error(error):
    assert demands(error, {"state": "odd"}) == [Demand("body", ("state",), ("open", "paid"))]


@pytest.mark.parametrize(
    "error",
    [
        {"state": ['"odd" is not a valid choice.']},
        {"state": ["must not be one of 'odd', 'even'"]},
        {"state": ["must be short or empty"]},
        {"issues": [{"path": ["state"], "message": "Expected 'number' | 'boolean'"}]},
        {"detail": [{"loc": ["body", "state"], "msg": "Too long", "input": "one of 'a', 'b'"}]},
        {"detail": [{"loc": ["path", "state"], "msg": "Input should be 'open' or 'paid'"}]},
        {"message": "Either since or until is required"},
        {"until": ["is required when since is given"]},
        {"state": ["This field is required."]},
    ],
)
def test_other_complaints_say_nothing(error):
    assert not demands(error, {"state": "odd"})


@given(JSON, JSON)
def test_any_error_can_be_read(error, value):
    assert all(len(demand.choices) != 1 for demand in demands(error, {"state": value}))


def test_errors_give_requirements_and_public_choices_but_no_samples(tmp_path):
    def refused(query, *problems):
        detail = [{"loc": ["query", name], "msg": text} for name, text in problems]
        return entry(f"GET /api/orders?{query}", {"detail": detail}, status=422, _template="/api/orders")

    catalog = convert_entries(
        tmp_path,
        [
            entry("GET /app.js", 'function draw() { return ["open", "paid"].map(tab); }', media="text/javascript"),
            entry("GET /api/orders?since=3&until=4", [{"id": 1}]),
            entry("GET /api/orders?since=3", [{"id": 1}]),
            entry(f"GET /api/orders?mode={UNKNOWN_WORD}", [{"id": 1}], _template="/api/orders"),
            refused("", ("since", "Field required"), ("until", "Field required")),
            refused(
                f"state={UNKNOWN_WORD}&tenant_type={UNKNOWN_WORD}&sort={UNKNOWN_WORD}&sort_mode={UNKNOWN_WORD}",
                ("state", "Input should be 'open' or 'paid'"),
                ("sort", "Input should be 'ID_ASC' or 'ID_DESC'"),
                ("sort_mode", "Input should be 'ID_ASC' or 'globex_asc'"),
                ("tenant_type", "Input should be 'globex' or 'initech'"),
            ),
        ],
    )
    (operation,) = catalog.operations
    parameters = {parameter.name: parameter for parameter in operation.parameters}
    assert {name: found.required for name, found in parameters.items()} == {
        "since": True,
        "until": False,
        "state": False,
        "sort": False,
    }
    assert parameters["state"].schema["enum"] == ["open", "paid"]
    assert [(response.status, response.samples) for response in operation.responses] == [(200, 2)]
    assert not [word for word in ("globex", UNKNOWN_WORD) if word in published_text(tmp_path / "out")]
