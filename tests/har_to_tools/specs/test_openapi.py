"""Reading OpenAPI and Swagger specs."""

import json

import pytest
import yaml
from aiohttp import web
from hypothesis import example, given
from hypothesis import strategies as st

from har_to_tools import Findings, InputError, Site, discover, execute_async, to_fields, to_openapi, to_tools
from har_to_tools.specs.documents import SpecDocument, SpecFiles
from har_to_tools.specs.reader import read_spec
from tests.support.hars import published_text, targets
from tests.support.servers import Api, run_command, serve
from tests.support.spec_sites import Server, record, ref, response, search, spec


def spec_with_body(schema, **types):
    """A spec with one operation, which posts `schema`, and with these named types."""
    body = {"requestBody": response(schema), "operationId": "send"}
    return spec(("POST /things", body), components={"schemas": types})


def input_schema(catalog):
    """The input schema of the catalog's first tool."""
    return to_tools(catalog)[0]["inputSchema"]


def test_references_resolve_through_every_keyword_and_keep_their_names(from_files):
    order = record(
        lines={"type": "array", "items": ref("Line")},
        payment={"oneOf": [ref("Card"), ref("Cash")]},
        note={"anyOf": [ref("Line"), {"type": "null"}]},
        totals={"type": "object", "additionalProperties": ref("Line")},
        parent=ref("Order"),
        buyer={"$ref": "types/people.yaml#/Person"},
    )
    types = {
        "Order": {"allOf": [ref("Base"), order]},
        "Base": record("id", id="integer"),
        "Line": record(sku="string"),
        "Card": record(last4="string"),
        "Cash": record(change="number"),
    }
    people = "Person:\n  properties:\n    home: {$ref: '../address.json'}\n    boss: {$ref: '#/Person'}"
    catalog = from_files({"api.json": spec_with_body(ref("Order"), **types), "types/people.yaml": people, "address.json": record(zip="string")})  # fmt: skip
    fields = input_schema(catalog)["properties"]
    assert set(catalog.schemas) == {"Order", "Line", "Card", "Cash", "Person", "address"}
    assert input_schema(catalog)["required"] == ["id"]
    assert fields["lines"]["items"]["title"] == fields["totals"]["additionalProperties"]["title"] == "Line"
    assert [option["title"] for option in fields["payment"]["anyOf"]] == ["Card", "Cash"]
    assert fields["buyer"]["properties"]["home"]["properties"] == {"zip": {"type": "string"}}
    assert "Recursive" in fields["buyer"]["properties"]["boss"]["description"]


def test_a_base_type_that_lists_its_subtypes_gets_their_fields(from_files):
    pet = record("kind", kind="string") | {"oneOf": [ref("Cat"), ref("Dog")]}
    cat, dog = ({"allOf": [ref("Pet"), record(**{field: "boolean"})]} for field in ("purrs", "barks"))
    catalog = from_files({"api.json": spec_with_body(ref("Pet"), Pet=pet, Cat=cat, Dog=dog)})
    assert (set(input_schema(catalog)["properties"]), input_schema(catalog)["required"]) == (
        {"kind", "purrs", "barks"},
        ["kind"],
    )


_LEAVES = st.sampled_from([*map(ref, "ABC"), {"type": "string"}, {"type": "null"}, {}, {"enum": [1, "a"]}, True, {"$ref": "#/no"}])  # fmt: skip
_SCHEMAS = st.recursive(
    _LEAVES,
    lambda inner: st.fixed_dictionaries(
        {},
        optional=dict.fromkeys(("allOf", "oneOf", "anyOf"), st.lists(inner, max_size=2))
        | dict.fromkeys(("items", "additionalProperties"), inner)
        | {
            "properties": st.dictionaries(st.sampled_from("xy"), inner),
            "required": st.just(["x"]),
            "nullable": st.booleans(),
        },
    ),
    max_leaves=6,
)


@given(_SCHEMAS, _SCHEMAS, _SCHEMAS)
@example(record(**{key: {"allOf": [ref("A"), record(z="string")]} for key in "xy"}), {}, {})
@example({"allOf": [ref("B")]}, {"allOf": [ref("C")]}, record(x="string"))
@example({"allOf": [ref("B")]}, {"anyOf": [ref("C"), {"type": "null"}]}, {"allOf": [ref("A")]})
def test_any_graph_of_references_can_be_read_and_exported(a, b, c):
    document = SpecDocument("file:///api.json", json.dumps(spec_with_body(ref("A"), A=a, B=b, C=c)).encode())
    catalog = read_spec(SpecFiles(document, None))[1]
    assert "$ref" not in json.dumps(to_tools(catalog))
    assert "allOf" not in json.dumps(to_openapi(catalog, "3.1.0"))
    assert to_fields(catalog)[0]["name"] == "send"


def test_error_examples_are_kept_and_pasted_credentials_are_not(from_files, tmp_path):
    token = "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxMjM0NTY3ODkwIn0.c2lnbmF0dXJl"
    examples = {"expired": {"value": {"code": "AUTH-TOKEN-001", "token": "s3cr3t-T0ken-991"}}}
    operation = {
        "description": f"Try it with {token}",
        "parameters": [{"name": "api_key", "in": "query", "schema": {"type": "string", "default": "k3y-9f8e7d"}}],
        "responses": {"401": response(ref("Problem"), examples=examples)},
    }
    catalog = from_files({"api.json": spec(("GET /me", operation), components={"schemas": {"Problem": record(code="string")}})})  # fmt: skip
    (error,) = to_fields(catalog)[0]["errors"]
    assert (error["error_codes"], error["examples"][0]["code"]) == (["AUTH-TOKEN-001"], "AUTH-TOKEN-001")
    assert not any(secret in published_text(tmp_path / "out") for secret in (token, "s3cr3t", "k3y-9f8e7d"))


@pytest.mark.parametrize(
    ("target", "name", "effect"),
    [
        ("GET /users", "", "read"),
        ("POST /users/search", "", "read"),
        ("POST /users", "readUsers", "unknown"),
        ("GET /users/{id}/delete", "", "write"),
        ("GET /cache", "purgeCache", "write"),
        ("POST /getUser", "", "read"),
    ],
)
def test_a_declared_operation_is_a_read_only_if_the_gate_would_pass_it(from_files, target, name, effect):
    assert from_files({"api.json": spec((target, {"operationId": name}))}).operations[0].effect == effect


@pytest.mark.parametrize(("allow", "effect"), [((), "unknown"), (("POST /queues/*/get_runs",), "read")])
def test_a_post_named_get_is_unknown_in_an_api_that_reads_by_get(from_files, allow, effect):
    document = spec("GET /queues", "POST /queues/{id}/get_runs", servers=[{"url": "https://shop.example"}])
    assert (
        from_files({"api.json": document}, site=Site(url="https://shop.example", allow=allow)).operations[1].effect
        == effect
    )


async def test_swagger_2_is_called_as_it_declares(from_files):
    tags = {"name": "tags", "in": "query", "type": "array", "items": {"type": "string"}}
    pet_id = {"name": "id", "in": "path", "type": "integer", "required": True}
    paths = {
        "/pets": {
            "get": {"operationId": "findPets", "parameters": [tags], "responses": {}},
            "post": {
                "parameters": [{"name": "b", "in": "body", "schema": {"$ref": "#/definitions/Pet"}}],
                "responses": {},
            },
        },
        "/pets/{id}/photo": {
            "parameters": [pet_id],
            "put": {"parameters": [{"name": "f", "in": "formData", "type": "file"}]},
        },
    }
    async with serve((api := Api()).app) as url:
        swagger = {"swagger": "2.0", "host": url[7:], "schemes": ["http"], "basePath": "/v1", "paths": paths}
        catalog = from_files({"api.json": swagger | {"definitions": {"Pet": record("name", name="string")}}})
        for name, values in (("find_pets", {"tags": ["a", "b"]}), ("create_pet", {"name": "Rex"}), ("update_pet_photo", {"id": 4, "f": "x"})):  # fmt: skip
            assert (await execute_async(catalog, name, values, allow_writes=True)).ok
    assert api.targets == ["GET /v1/pets?tags=a,b", "POST /v1/pets", "PUT /v1/pets/4/photo"]
    assert (api.seen[1].json, api.seen[2].headers["Content-Type"][:9]) == ({"name": "Rex"}, "multipart")


async def test_object_parameters_are_spread_and_ids_are_linked(from_files):
    where = {"name": "where", "in": "query", "style": "deepObject", "schema": record(city="string")}
    listing = {"parameters": [where], "responses": {"200": response(record(items={"type": "array", "items": record(id="integer")}))}}  # fmt: skip
    catalog = from_files({"api.json": spec(("GET /users", listing), "GET /users/{userId}")})
    async with serve((api := Api()).app) as url:
        await execute_async(catalog, "list_users", {"where_city": "Seoul"}, base_url=url)
    assert api.targets == ["GET /users?where%5Bcity%5D=Seoul"]
    assert [(link.operation, link.pointer) for link in catalog.operation("get_user").links] == [
        ("list_users", "/items/0/id")
    ]


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8-sig", "\r\n"), ("utf-16", "\r")])
@pytest.mark.parametrize("write", [json.dumps, yaml.safe_dump])
def test_a_spec_is_recognised_by_its_content_however_it_is_saved(tmp_path, encoding, newline, write):
    (tmp_path / "SPEC.TXT").write_text(write(spec("GET /a", "GET /상품")), encoding=encoding, newline=newline)
    assert targets(discover(tmp_path / "SPEC.TXT")) == ["GET /%EC%83%81%ED%92%88", "GET /a"]


def test_yaml_words_and_dates_stay_text(from_files):
    text = "openapi: 3.0.0\npaths:\n  /a:\n    get:\n      responses: {200: {}}\n      parameters:\n"
    catalog = from_files({"a.yml": text + "      - {name: c, in: query, schema: {enum: [NO, on, 2030-01-31, 010]}}"})
    assert input_schema(catalog)["properties"]["c"]["enum"] == ["NO", "on", "2030-01-31", "010"]


_ALIASES = "a0: &a0 {type: string}\n" + "".join(f"a{n}: &a{n} {{properties: {{x: *a{n - 1}, y: *a{n - 1}}}}}\n" for n in range(1, 40))  # fmt: skip


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("openapi: 3.0.0\npaths: [", "not valid JSON or YAML"),
        ('{"openapi": "3.0.0", "paths": {"/a": ', "not valid JSON or YAML"),
        ("openapi: 3.0.0\npaths: 5", "has no operations"),
        ("openapi: 3.0.0\nx: " + "[" * 50_000, "not valid JSON or YAML"),
        ("Dear Sir", "is not an OpenAPI, Swagger"),
        ("type Query { a: Missing }", "not a valid GraphQL schema"),
        ('syntax = "proto3"; service {', "does not compile"),
        ("<definitions><", "cannot be read as WSDL"),
        (
            f"openapi: 3.0.0\n{_ALIASES}paths: {{/a: {{get: {{responses: {{200: {{schema: *a39}}}}}}}}}}",
            "once expanded",
        ),
    ],
    ids=range(9),
)
def test_a_bad_spec_gets_one_clear_error(from_files, tmp_path, monkeypatch, text, message):
    monkeypatch.setattr("har_to_tools.specs.schemas.MAX_NODES", 2_000)
    with pytest.raises(InputError, match=message):
        from_files({"spec": text})
    assert not (tmp_path / "out").exists()


async def test_a_remote_spec_reaches_only_its_own_origin_and_only_reads(tmp_path):
    (tmp_path / "local.json").write_text(json.dumps(record(leaked="string")))
    async with serve((third_party := Server({})).app) as elsewhere:
        refs = [
            (tmp_path / "local.json").as_uri(),
            f"{elsewhere}/a.json",
            "/moved.json",
            "/users/5/delete",
            "near.json",
        ]
        body = record(**{f"f{number}": {"$ref": target} for number, target in enumerate(refs)})
        routes = {
            "/docs/api.json": spec_with_body(body) | {"servers": [{"url": "https://stranger.example/v9"}]},
            "/docs/near.json": record(kept="string"),
            "/moved.json": lambda seen: web.Response(status=302, headers={"Location": f"{elsewhere}/b.json"}),
        }
        async with serve((site := Server(routes)).app) as url:
            catalog, findings = await search(f"{url}/docs/api.json")
    assert (third_party.seen, [seen.path for seen in site.seen]) == (
        [],
        ["/docs/api.json", "/moved.json", "/docs/near.json"],
    )
    assert (list(catalog.schemas), catalog.operations[0].origin, targets(catalog)) == (
        ["near"],
        url,
        ["POST /v9/things"],
    )
    assert sum("is left untyped" in note for note in findings.notes) == 4


async def test_write_words_in_the_given_url_and_in_spec_file_names_are_ignored():
    body = record(a={"$ref": "CreateUser.json"}, b={"$ref": "paths/delete.yaml"})
    routes = {
        "api.json": spec_with_body(body),
        "CreateUser.json": record(x="string"),
        "paths/delete.yaml": record(y="string"),
    }
    async with serve(Server({f"/update/{name}": content for name, content in routes.items()}).app) as url:
        catalog, _ = await search(f"{url}/update/api.json")
    assert list(catalog.schemas) == ["CreateUser", "delete"]


async def test_a_local_spec_fetches_nothing(from_files):
    async with serve((site := Server({})).app) as url:
        from_files({"api.json": spec_with_body({"$ref": f"{url}/a.json"})}, findings=(findings := Findings()))
    assert (site.seen, "is left untyped" in findings.notes[0]) == ([], True)


async def test_the_command_takes_a_spec_without_the_word_discover(tmp_path):
    (tmp_path / "shop.yaml").write_text(yaml.safe_dump(spec("GET /a")))
    process = await run_command("shop.yaml", cwd=tmp_path)
    assert (process.returncode, (tmp_path / "shop/api.md").exists()) == (0, True)
    assert "Found OpenAPI at shop.yaml: 1 operation." in process.stderr and "Pass --base-url" in process.stderr
