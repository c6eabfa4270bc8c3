"""The schemas that are inferred for parameters, request bodies and responses."""

import base64
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator
from openapi_spec_validator import validate

from benchmarks.score import allow_null
from har_to_tools import to_openapi, to_tools
from har_to_tools.catalog.examples import invent_example
from tests.support.hars import convert_entries, entry

FORM = "application/x-www-form-urlencoded"


def response_schema(catalog, index=0):
    schema = next(iter(catalog.operations[index].responses[0].content.values()))
    return catalog.schemas[schema["$ref"].split("/")[-1]] if "$ref" in schema else schema


@pytest.fixture
def schema_of(catalog_of):
    return lambda *responses: response_schema(
        catalog_of(*(entry("GET /api/things", response) for response in responses))
    )


def test_required_and_nullable_are_as_observed(schema_of):
    schema = schema_of({"a": 1, "b": None, "c": 1}, {"a": 2, "b": "x"}, {"a": 2.5, "b": "y"})
    assert schema["required"] == ["a", "b"]
    assert schema["properties"] == {
        "a": {"type": "number"},
        "b": {"type": ["string", "null"]},
        "c": {"type": "integer"},
    }


def test_one_sample_polled_many_times_makes_nothing_required(catalog_of):
    catalog = catalog_of(*[entry("GET /api/health", {"state": "ok"})] * 30)
    assert "required" not in response_schema(catalog)
    assert catalog.operations[0].samples == 30


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["2026-01-31T09:30:00Z", "2026-01-31T09:30:00.5+09:00"], "date-time"),
        (["2026-01-31"], "date"),
        (["3f2b8c1e-9d4a-4c7b-8e21-5a6f7d8c9b0a"], "uuid"),
        (["a@shop.example"], "email"),
        (["https://shop.example/a"], "uri"),
        (["2026-01-31", "soon"], None),
        (["2026-01-31\n2026-01-30"], None),
        ([""], None),
    ],
)
def test_a_format_must_hold_for_every_value(schema_of, values, expected):
    assert schema_of(values)["items"].get("format") == expected


def test_enums_need_many_records_and_a_category_name(schema_of):
    def rows(count):
        return [{"id": n, "state": ["open", "closed"][n % 2], "city": ["Kyoto", "Lagos"][n % 2]} for n in range(count)]

    many = schema_of(rows(40))["items"]["properties"]
    assert many["state"]["enum"] == ["closed", "open"]
    assert "enum" not in many["city"]
    assert "enum" not in schema_of(rows(6))["items"]["properties"]["state"]


@pytest.mark.parametrize("keys", [("2026-01-01", "2026-01-02"), ("17", "18"), ("a@shop.example", "b@shop.example")])
def test_objects_keyed_by_data_are_maps(schema_of, keys):
    assert schema_of(dict.fromkeys(keys, 1)) == {"type": "object", "additionalProperties": {"type": "integer"}}


def test_thousands_of_word_keys_are_a_map(schema_of):
    letters = "abcdefghijklm"
    schema = schema_of({a + b + c: 1 for a in letters for b in letters for c in letters})
    assert "properties" not in schema


def test_fields_with_similar_values_are_not_a_map(schema_of):
    schema = schema_of({"billing": {"street": "a", "zip": "b"}, "shipping": {"street": "c", "zip": "d"}})
    assert list(schema["properties"]) == ["billing", "shipping"]


def test_mixed_types_and_tagged_objects_become_unions(schema_of):
    assert schema_of([1, "a"])["items"] == {"anyOf": [{"type": "string"}, {"type": "integer"}]}
    variants = schema_of([{"type": "card", "last": "x"}, {"type": "bank", "branch": 1}])["items"]["oneOf"]
    assert [(variant["properties"]["type"]["enum"], list(variant["properties"])) for variant in variants] == [
        (["bank"], ["type", "branch"]),
        (["card"], ["type", "last"]),
    ]


def test_a_tree_is_a_recursive_type(catalog_of):
    leaf = {"id": 3, "name": "c", "children": []}
    catalog = catalog_of(entry("GET /api/folders", [{"id": 1, "name": "a", "children": [leaf | {"children": [leaf]}]}]))
    assert catalog.schemas["Folder"]["properties"]["children"]["items"] == {"$ref": "#/$defs/Folder"}


def test_a_type_that_operations_share_is_one_named_component(catalog_of):
    user = {"id": 1, "age": 3, "active": True}
    catalog = catalog_of(
        entry("GET /api/users", {"items": [user], "total": 1}),
        entry("GET /api/users/1", user | {"age": None}),
        entry("GET /api/teams", {"items": [], "total": 0}),
    )
    assert list(catalog.schemas) == ["User"]
    assert catalog.schemas["User"]["properties"]["age"] == {"type": ["integer", "null"]}


def test_query_parameters_are_typed(catalog_of):
    catalog = catalog_of(
        entry("GET /api/things?tag=a&tag=b&filter%5Bname%5D=x&page=2&all=true&ids=1,2&zip=01234&_=1767225600", []),
        entry("GET /api/things?tag=c&sort[]=x", []),
    )
    types = {parameter.name: parameter.schema["type"] for parameter in catalog.operations[0].parameters}
    assert types == {
        "tag": "array", "filter[name]": "string", "page": "integer", "all": "boolean", "ids": "array",
        "zip": "string", "sort[]": "array",
    }  # fmt: skip


def test_forms_and_uploads_are_typed(catalog_of):
    parts = '--b\r\nContent-Disposition: form-data; name="title"\r\n\r\nx\r\n'
    parts += '--b\r\nContent-Disposition: form-data; name="file"; filename="a.png"\r\n\r\n\r\n--b--\r\n'
    only_params = entry("POST /c")
    only_params["request"]["postData"] = {"mimeType": FORM, "params": [{"name": "n", "value": "1"}]}
    catalog = catalog_of(
        entry("POST /a", body="n=1&s=x", sent_as=FORM),
        entry("POST /b", body=parts, sent_as="multipart/form-data; boundary=b"),
        only_params,
    )
    form, upload, params = (next(iter(operation.body.values()))["properties"] for operation in catalog.operations)
    assert form == {"n": {"type": "integer"}, "s": {"type": "string"}}
    assert upload["file"] == {"type": "string", "format": "binary"}
    assert params == {"n": {"type": "integer"}}


@pytest.mark.parametrize(
    ("media", "text"),
    [("application/x-ndjson", '{"n": 1}\n{"n": 2}\n'), ("text/event-stream", 'event: a\ndata: {"n": 1}\n\n: ping\n\n')],
)
def test_streams_are_lists_of_their_items(catalog_of, media, text):
    schema = response_schema(catalog_of(entry("GET /api/feed", text, media=media)))
    assert schema["items"]["properties"] == {"n": {"type": "integer"}}


def test_xml_keeps_its_root_and_attributes(catalog_of):
    schema = response_schema(
        catalog_of(entry("GET /api/o", '<order id="1"><line>a</line><line>b</line></order>', media="text/xml"))
    )
    assert schema["xml"] == {"name": "order"}
    assert schema["properties"]["id"] == {"type": "integer", "xml": {"name": "id", "attribute": True}}
    assert schema["properties"]["line"]["type"] == "array"


def test_downloads_are_binary_and_base64_bodies_are_decoded(catalog_of):
    encoded = entry("GET /api/a", base64.b64encode(b'{"n": 1}').decode())
    encoded["response"]["content"]["encoding"] = "base64"
    catalog = catalog_of(encoded, entry("GET /api/export", "%PDF", media="application/pdf"))
    assert response_schema(catalog, 0)["properties"] == {"n": {"type": "integer"}}
    assert response_schema(catalog, 1) == {"type": "string", "format": "binary"}


def test_every_status_is_listed_with_its_error_codes(catalog_of):
    catalog = catalog_of(
        entry("DELETE /api/users/1", status=204),
        entry("DELETE /api/users/2", {"error": {"code": "AUTH-TOKEN-001", "message": "No"}}, status=401),
    )
    assert [(response.status, response.error_codes) for response in catalog.operations[0].responses] == [
        (204, []),
        (401, ["AUTH-TOKEN-001"]),
    ]


@pytest.mark.parametrize("notes", [{"_held": True}, {"status": 0}, {"status": -1}])
def test_mock_and_missing_responses_are_not_evidence(catalog_of, notes):
    operation = catalog_of(entry("POST /api/users", {"mock": 1}, body={"name": "x"}, **notes)).operations[0]
    assert operation.responses == []
    assert operation.samples == 1
    assert list(operation.body["application/json"]["properties"]) == ["name"]


def test_a_post_without_recorded_data_has_an_unknown_body(catalog_of):
    catalog = catalog_of(
        entry("POST /a", {}),
        entry("POST /b", {}, headers={"Content-Type": "application/json", "Content-Length": "90"}),
        entry("POST /c", {}, headers={"Content-Length": "0"}),
    )
    assert [operation.body for operation in catalog.operations] == [{"*/*": {}}, {"application/json": {}}, {}]


KEYS = st.sampled_from(
    ["id", "name", "type", "kind", "children", "data", "items", "$ref", "17", "a b", "", "properties"]
)
LEAVES = st.none() | st.booleans() | st.integers() | st.floats(-9, 9) | st.sampled_from(["a", "b", "", "2026-01-01"])
VALUES = st.recursive(
    LEAVES, lambda inner: st.lists(inner, max_size=4) | st.dictionaries(KEYS, inner, max_size=5), max_leaves=25
)


@settings(max_examples=150)
@given(samples=st.lists(st.tuples(st.sampled_from(["owner", "summary"]), VALUES), min_size=1, max_size=6))
def test_every_sample_fits_its_schema_in_every_export(tmp_path_factory, samples):
    entries = [entry(f"PUT /api/things/1/{name}", json.dumps(value), body=json.dumps(value)) for name, value in samples]
    catalog = convert_entries(tmp_path_factory.mktemp("property"), entries)
    openapi = to_openapi(catalog)
    components = allow_null(openapi["components"])
    for name, value in samples:
        operation = next(operation for operation in catalog.operations if operation.path.endswith(name))
        for schema in (operation.body["application/json"], operation.responses[0].content["application/json"]):
            Draft202012Validator({"allOf": [schema], "$defs": catalog.schemas}).validate(value)
        exported = openapi["paths"][operation.path]["put"]["responses"]["200"]["content"]["application/json"]["schema"]
        Draft202012Validator({"allOf": [allow_null(exported)], "components": components}).validate(value)
    for tool in to_tools(catalog):
        Draft202012Validator.check_schema(tool["inputSchema"])


def test_examples_fit_their_schemas_and_both_versions_are_valid(catalog_of):
    rows = [
        {
            "id": n,
            "at": "2026-01-01",
            "tags": ["a"],
            "parent": None if n else {"id": 9, "at": "2026-01-02", "tags": [], "parent": None},
        }
        for n in range(4)
    ]
    catalog = catalog_of(entry("POST /api/things", rows, body=rows))
    schema = catalog.operations[0].body["application/json"]
    Draft202012Validator({"allOf": [schema], "$defs": catalog.schemas}).validate(
        invent_example(schema, catalog.schemas)
    )
    validate(to_openapi(catalog, "3.1.0"))
