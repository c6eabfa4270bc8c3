"""A call that yesterday's tool accepted is still accepted today, or else `diff` reports a breaking change."""

import json
from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from har_to_tools import Catalog, InputError, convert, discover, to_tools
from har_to_tools.client.arguments import bind_arguments
from har_to_tools.history.accumulate import accumulate
from har_to_tools.history.breaking import find_incompatibilities
from har_to_tools.history.diff import diff
from har_to_tools.history.observation import Observation
from tests.support.calls import describe_request
from tests.support.hars import ORIGIN, entry, write_har
from tests.support.spec_sites import record, ref, response, spec


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("sources")


def from_traffic(folder, *entries):
    return convert(write_har(folder / "recording.har", entries))


def from_spec(folder, *operations, entries=(), **parts):
    (folder / "spec.json").write_text(json.dumps(spec(*operations, **parts) | {"servers": [{"url": ORIGIN}]}))
    return discover([folder / "spec.json", *([write_har(folder / "recording.har", entries)] if entries else [])])


def from_script(folder, code, *entries):
    script = entry("GET /app.js", code, media="text/javascript")
    return discover(write_har(folder / "recording.har", [script, entry("GET /api/me", {"id": 1}), *entries]))


def accumulate_runs(*catalogs):
    """The accumulated catalog after each run."""
    known, accumulated = None, []
    for catalog in catalogs:
        known = accumulate(known, Observation(catalog), date(2030, 1, 1), forget_after=14)
        accumulated.append(known.catalog)
    return accumulated


def input_schema(catalog, name):
    return next(tool["inputSchema"] for tool in to_tools(catalog) if tool["name"] == name)


def accepts(catalog, name, call):
    try:
        bind_arguments(catalog.operation(name), catalog, call)
    except InputError:
        return False
    return True


def url_and_body(catalog, name, call):
    return describe_request(catalog, name, call)[:2]


SCALARS = st.none() | st.booleans() | st.integers(0, 3) | st.sampled_from(["", "a", "bb", 1.5])
KEYS = st.sampled_from(["id", "name", "tag[]", "tag", "owner_id"])
VALUES = st.recursive(SCALARS, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner), max_leaves=5)


def values_for(schema):
    """What a model might send, having read the tool's schema."""
    if options := schema.get("anyOf") or schema.get("oneOf"):
        guesses = options[:-1] if options[-1] == {} else options  # a guess comes before an option for any value
        return st.one_of(*map(values_for, guesses))
    if "enum" in schema:
        return st.sampled_from(schema["enum"])
    if isinstance(json_type := schema.get("type"), list):
        return st.one_of(*(values_for(schema | {"type": option}) for option in json_type))
    if json_type == "object":
        fields = {name: values_for(child) for name, child in schema.get("properties", {}).items()}
        required = {name: fields.pop(name) for name in schema.get("required", ())}
        return st.fixed_dictionaries(required, optional=fields)
    if json_type == "array":
        return st.lists(values_for(schema.get("items", {})), max_size=2)
    scalars = {"string": ["", "a", "bb"], "integer": [0, 1, 3], "number": [1, 1.5], "boolean": [True], "null": [None]}
    return st.sampled_from(scalars[json_type]) if json_type else VALUES


def check_calls(data, old, new):
    name = old.operations[0].name
    assert list(find_incompatibilities(old.operations[0], old, old.operations[0], old)) == []
    schema, is_breaking = input_schema(old, name), any(change.breaking for change in diff(old, new))
    for call in data.draw(st.lists(values_for(schema), min_size=6, max_size=6)):
        if Draft202012Validator(schema).is_valid(call) and accepts(old, name, call):
            assert is_breaking or accepts(new, name, call)


QUERIES = st.dictionaries(KEYS, st.sampled_from(["1", "a", "true", "1.5", "1&tag=2"]), max_size=2)
REQUESTS = st.lists(st.tuples(QUERIES, st.dictionaries(KEYS, VALUES, max_size=3)), min_size=1, max_size=4)


@settings(max_examples=120)
@given(REQUESTS, REQUESTS, st.data())
def test_any_call_of_a_recorded_tool_still_works_or_is_reported_as_breaking(folder, first, second, data):
    def catalog_from(requests):
        targets = ("POST /api/notes?" + "&".join(map("=".join, query.items())) for query, _ in requests)
        return from_traffic(
            folder, *(entry(target, body=body) for target, (_, body) in zip(targets, requests, strict=True))
        )

    old, new = catalog_from(first), catalog_from(second)
    check_calls(data, old, new)
    check_calls(data, old, catalog_from(first + second))
    yesterday, today = accumulate_runs(old, new)
    check_calls(data, yesterday, today)
    assert not [change for change in diff(yesterday, today) if "required" in change.detail]


def objects(inner):
    fields = st.dictionaries(KEYS, st.tuples(inner, st.booleans()), min_size=1, max_size=2)
    return fields.map(
        lambda chosen: {
            "type": "object",
            "properties": {name: schema for name, (schema, _) in chosen.items()},
            "required": [name for name, (_, is_required) in chosen.items() if is_required],
        }
    )


SCALAR_SCHEMAS = st.sampled_from(
    [
        {},
        {"type": "string"},
        {"type": "string", "nullable": True},
        {"type": "string", "minLength": 2},
        {"type": "string", "enum": ["a"]},
        {"type": "string", "enum": ["a", "bb"]},
        {"type": "integer"},
        {"type": "integer", "maximum": 1},
        {"type": "number"},
        {"type": "boolean"},
    ]
)
SCHEMAS = st.recursive(
    SCALAR_SCHEMAS,
    lambda inner: objects(inner) | st.builds(dict, type=st.just("array"), items=inner) | st.builds(dict, anyOf=st.lists(inner, min_size=2, max_size=2)),
    max_leaves=3,
)  # fmt: skip


@settings(max_examples=200)
@given(SCHEMAS, SCHEMAS, st.sampled_from(["query", "body"]), st.tuples(st.booleans(), st.booleans()), st.data())
def test_any_call_of_a_declared_tool_still_works_or_is_reported_as_breaking(folder, old, new, location, required, data):
    def version(schema, is_required):
        query = {"parameters": [{"name": "x", "in": "query", "schema": schema, "required": is_required}]}
        body = {"requestBody": response({"properties": {"x": schema}, "required": ["x"] if is_required else []})}
        return from_spec(folder, ("POST /notes", query if location == "query" else body))

    before, after = map(version, (old, new), required)
    check_calls(data, before, after)
    assert diff(before, before) == []


def test_more_samples_make_no_field_required(folder):
    fields = dict.fromkeys(("name", "street", "city", "zip", "phone", "fax", "note", "title", "region"), "x")
    once = from_traffic(folder, entry("POST /api/stores", body=fields))
    thrice = from_traffic(folder, *(entry("POST /api/stores", body=fields | {"name": name}) for name in "abc"))
    assert diff(once, thrice) == []
    accumulated = accumulate_runs(once, thrice, thrice)
    assert [input_schema(catalog, "create_store") for catalog in accumulated] == [
        input_schema(once, "create_store")
    ] * 3


def test_a_response_makes_no_field_of_a_request_required(folder):
    def stores(**more):
        rows = [{"id": number, "name": f"n{number}", "city": "x", "zip": "y"} | more for number in range(3)]
        return [entry("GET /api/stores", rows), *(entry("POST /api/stores", row, body=row) for row in rows)]

    yesterday, today = accumulate_runs(from_traffic(folder, *stores()), from_traffic(folder, stores(region="z")[0]))
    assert input_schema(today, "create_store").get("required") == input_schema(yesterday, "create_store").get(
        "required"
    )


def test_an_operation_first_reached_breaks_nothing_and_keeps_its_arguments(folder):
    code = "window.save = (shop, name, memo) => fetch(`/api/stores/${shop}?dry=1`, {method: 'PUT', body: JSON.stringify({name, memo})})"
    saves = [entry(f"PUT /api/stores/{number}", body={"name": f"n{number}", "city": "x"}) for number in (51, 52, 53)]
    yesterday, today = accumulate_runs(
        from_script(folder, code), from_traffic(folder, entry("GET /api/me", {"id": 1}), *saves)
    )
    assert url_and_body(today, "update_store", {"shop": "main", "dry": 1, "memo": 5}) == (
        "/api/stores/main?dry=1",
        {"memo": 5},
    )
    assert diff(yesterday, today) == []


def test_a_key_stays_with_its_argument_when_a_new_argument_has_the_same_name(folder):
    first = from_traffic(folder, entry("POST /api/notes?filter[tag]=a", body={"id": "a"}))
    second = from_traffic(folder, entry("POST /api/notes?id=b&filter_tag=b&filter[tag]=a", body={"id": "a"}))
    assert {change.detail for change in diff(first, second)} == {
        "it is required",
        "the argument 'id' is now called 'id_body'",
        "the argument 'filter_tag' is now called 'filter_tag_2'",
    }
    for today in accumulate_runs(first, second, first, second):
        assert url_and_body(today, "create_note", {"id": "a", "filter_tag": "a"}) == url_and_body(first, "create_note", {"id": "a", "filter_tag": "a"})  # fmt: skip
    assert len(input_schema(today, "create_note")["properties"]) == 4


def test_a_path_argument_keeps_its_name_when_a_spec_or_a_conversion_gives_another(folder, tmp_path):
    order = entry("GET /orders/5001", {"id": 5001})
    _, today = accumulate_runs(from_traffic(folder, order), from_spec(folder, "GET /orders/{orderNo}", entries=[order]))
    assert (today.operations[0].path, input_schema(today, "get_order")["required"]) == (
        "/orders/{orderNo}",
        ["order_id"],
    )

    def required_after_converting(*entries):
        convert(write_har(folder / "recording.har", entries), tmp_path)
        return input_schema(Catalog.load(tmp_path), "get_order")["required"]

    listed = entry("GET /orders", [{"key": 5001}])
    unlisted = entry("GET /orders/5001", {})
    assert input_schema(from_traffic(folder, listed, unlisted), "get_order")["required"] != ["order_id"]
    assert required_after_converting(order) == required_after_converting(listed, unlisted) == ["order_id"]
    (tmp_path / "overrides.toml").write_text('templates = ["/orders/{number}"]')
    assert required_after_converting(order) == ["number"]


def test_a_removal_that_gains_a_filter_needs_it(folder):
    everything = entry("DELETE /api/logs")
    old, new = from_traffic(folder, everything), from_traffic(folder, everything, entry("DELETE /api/logs?before=2030"))
    name = old.operations[0].name
    assert (accepts(old, name, {}), accepts(new, name, {})) == (True, False)
    assert [change.detail for change in diff(old, new) if change.breaking] == ["it now needs one of before"]


def test_a_literal_that_turns_out_to_be_a_template_needs_an_argument(folder):
    pools = [entry(f"GET /api/pool/{number}", {"a": 1}) for number in (1, 2)]
    yesterday, today = accumulate_runs(
        from_traffic(folder, entry("GET /api/pool/main", {"a": 1})), from_traffic(folder, *pools)
    )
    assert [(change.kind, change.field, change.breaking) for change in diff(yesterday, today)] == [
        ("seen", "path.pool_id", True)
    ]


def test_a_spec_that_accepts_more_breaks_nothing_and_one_that_accepts_less_does(folder):
    def version(size, **more):
        types = {"Node": record(size=size, **more) | {"required": []}}
        types["Node"]["properties"]["children"] = {"type": "array", "items": ref("Node")}
        return from_spec(folder, ("POST /nodes", {"requestBody": response(ref("Node"))}), components={"schemas": types})

    narrow, wide = version("integer"), version("number", color="string")
    assert {change.breaking for change in diff(narrow, wide)} == {False}
    assert {change.field for change in diff(wide, narrow) if change.breaking} == {"body.size", "body.color", "body.children[].size"}  # fmt: skip


def test_a_change_at_the_end_of_a_long_chain_of_types_is_found(folder):
    def version(last):
        types = {f"T{number}": record(next=ref(f"T{number + 1}")) for number in range(600)} | {
            "T600": record(size=last)
        }
        operation = {"requestBody": response(ref("T0")), "responses": {"200": response(ref("T0"))}}
        return from_spec(folder, ("POST /nodes", operation), components={"schemas": types})

    breaking = [
        change.field for change in diff(*accumulate_runs(version("string"), version("integer"))) if change.breaking
    ]
    assert [(field.partition(".")[0], field.rpartition(".")[2]) for field in breaking] == [("body", "size"), ("reply", "size")]  # fmt: skip
