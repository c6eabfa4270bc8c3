"""Which differences between runs count as changes, and how a catalog accumulates."""

import json
from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from har_to_tools import convert, to_openapi
from har_to_tools.cli.main import main
from har_to_tools.config.rules import Rule
from har_to_tools.history.accumulate import accumulate
from har_to_tools.history.diff import diff
from har_to_tools.history.observation import Observation, RecheckResponse
from har_to_tools.pipeline.update import prepare_for_publishing
from tests.support.hars import entry, write_har

DAYS = [date(2030, 1, day) for day in range(1, 10)]


@pytest.fixture(scope="module")
def record(tmp_path_factory):
    """A function that converts entries into a catalog."""
    path = tmp_path_factory.mktemp("hars") / "recording.har"
    return lambda *entries: convert(write_har(path, entries))


def orders(count=4, drop=(), **fields):
    rows = ({"id": number, "total": 5, "state": "new", "note": "x"} | fields for number in range(count))
    return entry("GET /api/orders", {"items": [{key: row[key] for key in row.keys() - drop} for row in rows]})


def posts(**fields):
    return [entry("POST /api/notes", body={"text": str(number)} | fields, status=201) for number in range(3)]


def as_tuples(changes):
    return [(change.kind, change.operation, change.field, change.breaking) for change in changes]


def runs(*catalogs, forget_after=3, **options):
    """Accumulate the catalogs. Return the final state, and the changes of each run after the first."""
    known, changes = None, []
    for day, catalog in zip(DAYS, catalogs, strict=False):
        newer = accumulate(known, Observation(catalog, **options), day, forget_after=forget_after)
        if known:
            changes.append(as_tuples(diff(known.catalog, newer.catalog)))
        known = newer
    return known, changes


USERS = entry("GET /api/users", [])
REAL_CHANGES = [
    ([orders()], [orders(), USERS], [("seen", "list_users", "", False)]),
    ([orders(), USERS], [orders(), entry("GET /api/users", {}, status=404)], [("removed", "list_users", "", True)]),
    ([orders()], [orders(total="5 EUR")], [("changed", "list_orders", "reply.items[].total", True)]),
    ([orders()], [orders(drop={"note"})], [("removed", "list_orders", "reply.items[].note", True)]),
    ([orders()], [orders(paid=True)], [("added", "list_orders", "reply.items[].paid", False)]),
    ([entry("GET /api/me", {"role": 1, "theme": 1})], [entry("GET /api/me", {"role": 1})], [("removed", "get_me", "reply.theme", True)]),
    (posts(level=1), posts(level="high"), [("changed", "create_note", "body.level", False)]),
]  # fmt: skip


@pytest.mark.parametrize(("old", "new", "changes"), REAL_CHANGES)
def test_a_real_change_is_reported_once(record, old, new, changes):
    assert as_tuples(diff(record(*old), record(*new))) == changes
    is_removal = changes[0][0] == "removed"
    assert runs(record(*old), *[record(*new)] * 3)[1] == ([[], changes, []] if is_removal else [changes, [], []])
    assert not is_removal or runs(record(*old), record(*new), record(*old), record(*new))[1] == [[]] * 3


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ([orders(1)], [orders(30)]),
        ([orders(note=None)], [orders()]),
        ([orders()], [orders(total=5.5, note=None)]),
        ([orders(0)], [orders()]),
        ([orders(value="text")], [orders(value={"a": 1})]),
        ([orders(metadata={"size": 1, "kind": 1})], [orders(metadata={"size": "L"})]),
        ([entry("GET /api/users?page=1", {"items": []})], [entry("GET /api/users", [{"id": 1}])]),
        ([entry("GET /api/users?name=5", [])], [entry("GET /api/users?name=ann&limit=5", [])]),
        ([entry("POST /api/users/search", [], body={"ids": ["a"]})], [entry("POST /api/users/search", [], body={"ids": [1]})]),
        ([entry("GET /api/users/", [])], [entry("GET https://staging.example/api/users", [])]),
    ],
)  # fmt: skip
def test_different_samples_are_not_a_change(record, old, new):
    first, second = record(*old), record(*new)
    # Either alone may make a tool that refuses the other's calls.
    assert [change for change in (*diff(first, second), *diff(second, first)) if not change.field.startswith(("query", "body"))] == []  # fmt: skip
    known, changes = runs(first, second, first, second)
    assert changes == [[], [], []]
    assert [operation.name for operation in known.catalog.operations] == [first.operations[0].name]


SCALARS = st.none() | st.booleans() | st.integers(0, 9) | st.sampled_from(["", "a", 1.5, "2030-01-01"])
KEYS = st.sampled_from(["id", "name", "type", "order", "item", "total"])
VALUES = st.recursive(SCALARS, lambda inner: st.lists(inner, max_size=4) | st.dictionaries(KEYS, inner), max_leaves=12)
RESPONSES = st.lists(st.dictionaries(KEYS, VALUES), min_size=1, max_size=4)


@settings(max_examples=150)
@given(RESPONSES, RESPONSES)
def test_more_samples_are_never_a_change_and_the_merged_schema_fits_them_all(record, first, more):
    few, many = (
        record(*(entry("GET /api/things", response) for response in responses)) for responses in (first, first + more)
    )
    assert diff(few, many) == []
    known, changes = runs(few, many)
    assert changes == [[]]
    validator = Draft202012Validator(known.catalog.operations[0].schemas[0] | {"$defs": known.catalog.schemas})
    for response in first + more:
        validator.validate(response)


def test_a_missed_operation_is_kept_with_its_date_and_then_forgotten(record):
    both, partial = record(orders(), USERS), record(orders())
    known, changes = runs(both, both, partial, partial)
    assert (changes, known.catalog.operation("list_users").last_seen) == ([[], [], []], "2030-01-02")
    assert runs(both, partial, partial, partial)[1] == [[], [], [("removed", "list_users", "", True)]]
    assert runs(both, partial, partial, both, partial, partial)[1] == [[]] * 5
    assert runs(both, partial, partial, partial, is_complete=False)[1] == [[]] * 3
    assert runs(both, partial, partial, partial, rechecked={"": {"list_users": RecheckResponse(200)}})[1] == [[]] * 3
    assert runs(both, partial, partial, rechecked={"": {"list_users": RecheckResponse(404)}})[1] == [
        [],
        [("removed", "list_users", "", True)],
    ]
    assert runs(both, partial, partial, forget_after=1)[1] == [[], [("removed", "list_users", "", True)]]


def test_a_missing_record_is_not_a_missing_operation(record):
    assert runs(record(entry("GET /api/users/1", {"id": 1})), record(entry("GET /api/users/2", {}, status=404)))[1] == [
        []
    ]


def test_a_field_missing_from_too_few_samples_is_removed_late_and_breaks_nothing(record):
    old, new = record(orders(1)), record(orders(1, drop={"note"}))
    assert runs(old, new, new, new)[1] == [[], [], [("removed", "list_orders", "reply.items[].note", False)]]
    assert runs(old, new, old, new, new, new)[1] == [[]] * 5


def test_names_stay_when_a_new_operation_would_get_the_same_name(record):
    first = record(entry("GET /api/v2/users", []), entry("GET /api/v2/users/5", {"id": 5}))
    known, _ = runs(first, record(entry("GET /api/users", [{"id": 7}]), entry("GET /api/users/7/roles", [])))
    assert known.catalog.operation("list_users").path == "/api/v2/users"
    assert [link.operation for link in known.catalog.operation("list_user_roles").links] == ["list_users_2"]
    assert "x-always-seen" not in json.dumps(to_openapi(known.catalog))


def test_overrides_and_deny_rules_reach_what_this_run_missed(record, tmp_path):
    known, _ = runs(record(orders(), USERS, entry("GET /api/nightly", {})), record(orders()))
    (tmp_path / "overrides.toml").write_text('hide = ["list_users"]\nrename = { list_orders = "orders" }')
    prepared = prepare_for_publishing(known, tmp_path, [Rule.parse("GET /api/nightly")])
    assert {operation.name: operation.effect for operation in prepared.catalog.operations} == {
        "get_nightly": "write",
        "orders": "read",
    }
    assert prepared.seen_on.keys() == {"get_nightly", "orders"}


def test_the_diff_command_prints_the_changes_and_sets_its_exit_code(tmp_path, capsys):
    old = str(write_har(tmp_path / "old.har", [orders(), *posts()]))
    more = str(write_har(tmp_path / "more.HAR", [orders(), USERS, *posts()]))
    convert(write_har(tmp_path / "new.har", posts(owner_id=5)), tmp_path / "new")
    assert [main(["diff", old, old]), main(["diff", old, more]), main(["diff", old, more, "--fail-on", "any"])] == [0, 0, 1]  # fmt: skip
    capsys.readouterr()
    assert main(["diff", old, str(tmp_path / "new")]) == 1
    assert capsys.readouterr() == (
        "BREAKING removed list_orders (GET /api/orders)\nBREAKING added body.owner_id of create_note (POST /api/notes): it is required\n",
        "1 added, 1 removed; 2 breaking.\n",
    )
    assert main(["diff", old, str(tmp_path / "none")]) == 2


def test_a_new_link_applies_to_a_path_parameter_that_kept_its_earlier_name(record):
    order = entry("GET /api/orders/5001", {})
    first, second = record(order), record(entry("GET /api/orders", [{"key": 5001}]), order)
    assert first.operation("get_order").path != second.operation("get_order").path
    known, _ = runs(first, second)
    links = known.catalog.operation("get_order").links
    assert [(link.argument, link.operation) for link in links] == [("order_id", "list_orders")]


def test_a_change_is_found_inside_types_that_are_themselves_unchanged(record):
    def with_zip(json_type):
        catalog = record(orders())
        catalog.operations[0].responses[0].content = {"application/json": {"$ref": "#/$defs/Order"}}
        catalog.schemas = {
            "Order": {"type": "object", "properties": {"buyer": {"$ref": "#/$defs/Buyer"}}},
            "Buyer": {"type": "object", "properties": {"homes": {"type": "array", "items": {"$ref": "#/$defs/Home"}}}},
            "Home": {"type": "object", "properties": {"zip": {"type": json_type}}},
        }
        return catalog

    changes = diff(with_zip("integer"), with_zip("string"))
    assert as_tuples(changes) == [("changed", "list_orders", "reply.buyer.homes[].zip", True)]
