"""Our OpenAPI in the real Redocly and Swagger UI, and what its schemas mean to a validator."""

import json
import random
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator
from openapi_schema_validator import OAS30Validator, OAS31Validator

from benchmarks.openapi_tools import MODULES, VERSIONS, lint, swagger_ui, try_it_out
from crawler.browser.chromium import find_chromium
from har_to_tools import to_openapi
from har_to_tools.catalog.model import Binding, Constant, Link, Parameter, SecurityScheme, SignIn
from har_to_tools.specs.documents import SpecDocument, SpecFiles
from har_to_tools.specs.reader import read_spec
from tests.support.catalogs import NUMBER, TEXT, catalog, operation, record, ref
from tests.support.hars import convert_entries, entry

needs_node = pytest.mark.skipif(
    not Path(MODULES, "swagger-ui-dist").exists(), reason="`make test` installs the tools where there is npm"
)
NULL = {"type": "null"}
DOCUMENT = 'query GetUser($id: ID!) {\n  user(id: $id, as: "admin") { name }\n}'
LANGUAGE = Parameter("lang", "query", TEXT)
BEARER = {"bearer": SecurityScheme("bearer", "header", "Authorization", "Bearer")}


@pytest.fixture
def page(playwright):
    loopback_only = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    with playwright.chromium.launch(executable_path=find_chromium(), args=[loopback_only]) as browser:
        yield browser.new_page()


def in_path(name):
    return Parameter(name, "path", NUMBER, True)


def graphql(name, document):
    binding = Binding("graphql", name, {"query": document}, arguments_key="variables")
    body = record(["id"], id=TEXT, filter=record(name=TEXT))
    return operation(name.lower(), "POST /graphql", body=body, binding=binding, parameters=[LANGUAGE], effect="read")


def action(name):
    return operation(name, "GET /api.php", binding=Binding("dispatch", name, {"action": name}, "query"))


def rpc(name, **fields):
    binding = Binding("jsonrpc", name, {"jsonrpc": "2.0", "method": name}, arguments_key="params")
    return operation(name, "POST /", binding=binding, tag="rpc", **fields)


SHARED = catalog(
    graphql("GetUser", DOCUMENT),
    graphql("GetTeam", "query GetTeam { team { name } }"),
    action("list"),
    action("count"),
    rpc(
        "remove",
        body=record(["id"], id=NUMBER, site=TEXT, shard=TEXT),
        constants=[Constant("body", "site", "main"), Constant("body", "shard").as_private("kestrel")],
    ),
    rpc("ping", body=record()),
    operation("home", "GET /index.php"),
    operation("get_post", "GET /index.php?route=/posts/{id}", parameters=[in_path("id"), LANGUAGE]),
)
PLAIN = catalog(
    operation("sign_in", "POST /login", body=record(["user", "pw"], user=TEXT, pw=TEXT)),
    operation("get_item", "GET /items/{id}", parameters=[in_path("id")], response=ref("Item"), security=["bearer"]),
    operation(
        "delete_item",
        "DELETE /items/{key}",
        parameters=[in_path("key")],
        links=[Link("path", "key", "get_item", "/id")],
    ),
    operation(
        "create_item",
        "POST /items/",
        body=record(ids={"type": "array", "items": NUMBER}),
        links=[Link("body", "ids", "get_item", "/id")],
    ),
    schemas={"Item": record(id=NUMBER, extra={}, parent={"anyOf": [ref("Item"), NULL]})},
    security=BEARER,
    sign_in=SignIn("sign_in", "/user", "/pw"),
)


def read(document):
    return read_spec(SpecFiles(SpecDocument("file:///api.json", json.dumps(document).encode()), None))[1]


@needs_node
def test_redocly_finds_no_fault(tmp_path):
    files = []
    for number, source in enumerate((SHARED, PLAIN)):
        for version in VERSIONS:
            files.append(tmp_path / f"{number}-{version}.json")
            files[-1].write_text(json.dumps(to_openapi(source, version)))
    unknown_to_us = {"info-license", "tag-description", "operation-4xx-response"}
    assert {problem["ruleId"] for problem in lint(files)} == unknown_to_us


@needs_node
def test_swagger_ui_sends_calls_that_share_a_url(page):
    with swagger_ui(page, to_openapi(SHARED)) as received:
        try_it_out(page, "getuser", lang="ko")
        for name in ("list", "get_post", "remove"):
            try_it_out(page, name)
    assert [request[:3] for request in received] == [
        ("POST", "/graphql", {"lang": "ko"}),
        ("GET", "/api.php", {"action": "list"}),
        ("GET", "/index.php", {"route": "/posts/1"}),
        ("POST", "/", {}),
    ]
    assert json.loads(received[0].body) == {"query": DOCUMENT, "variables": {"id": "example-id"}}
    parameters = {"id": 999999999, "site": "main", "shard": "example-shard"}
    assert json.loads(received[3].body) == {"jsonrpc": "2.0", "method": "remove", "id": 1, "params": parameters}


@pytest.mark.parametrize("version", VERSIONS)
def test_shared_urls_are_read_back(version):
    again = read(to_openapi(SHARED, version))
    assert {call.name: call.key for call in again.operations} == {call.name: call.key for call in SHARED.operations}
    assert {item.name: item.schema["type"] for item in again.operation("get_post").parameters} == {
        "id": "integer",
        "lang": "string",
    }
    assert not again.security


def test_a_generated_client_gets_the_envelope_as_defaults():
    paths = to_openapi(SHARED)["paths"]

    def defaults(key):
        fields = paths[key]["post"]["requestBody"]["content"]["application/json"]["schema"]["properties"]
        return {name: field["default"] for name, field in fields.items() if "default" in field}

    assert defaults("/ping/../#") == {"jsonrpc": "2.0", "method": "ping", "id": 1}
    assert defaults("/getteam/../graphql") == {"query": "query GetTeam { team { name } }"}
    assert defaults("/getuser/../graphql") == {}  # its quotes would be escaped twice


def test_earlier_exports_with_fragments_are_read():
    paths = {"/rpc#user.list": {"post": {}}, "/index.php#r=/posts": {"get": {"x-route-query": "r=/posts"}}}
    targets = {call.target for call in read({"openapi": "3.0.3", "paths": paths}).operations}
    assert targets == {"POST /rpc user.list", "GET /index.php?r=/posts"}


def test_only_the_sign_in_is_said_to_need_no_credentials():
    document = to_openapi(PLAIN)
    assert document["paths"]["/login"]["post"]["security"] == []
    assert "security" not in document["paths"]["/items/{id}"]["delete"]
    assert document["security"] == [{"bearer": []}]
    assert [call.name for call in read(document).operations if call.security] == ["get_item"]


def test_the_sign_in_shows_its_credentials():
    body = to_openapi(PLAIN)["paths"]["/login"]["post"]["requestBody"]["content"]["application/json"]
    assert body["example"].keys() == body["schema"]["properties"].keys() == {"user", "pw"}


def test_positional_arguments_have_an_example_that_fits_and_never_changes(tmp_path):
    call = {"id": 1, "method": "model.party.read", "params": [[7], "de", {"active": True}]}
    document = to_openapi(convert_entries(tmp_path, [entry("POST /rpc", {"id": 1, "result": []}, body=call)]))
    (path,) = document["paths"].values()
    assert path["post"]["requestBody"]["content"]["application/json"]["example"]["params"] == []


def test_links_have_expressions_only_where_they_are_evaluated():
    links = to_openapi(PLAIN)["paths"]["/items/{id}"]["get"]["responses"]["200"]["links"]
    assert links["delete_item"]["parameters"] == {"id": "$response.body#/id"}
    assert links["create_item"] == {"operationId": "create_item", "description": "Use `$response.body#/id` in `ids`."}


def test_a_final_slash_stays_bare_where_a_query_follows():
    source = catalog(operation("search", "GET /items/", parameters=[LANGUAGE]))
    assert list(to_openapi(source)["paths"]) == ["/items/"]


def test_names_that_would_clash_in_generated_code():
    schemas = {
        "Exchange": record(type=TEXT | {"enum": ["topic"]}, order=TEXT | {"enum": ["asc", "ASC"]}),
        "ExchangeType": record(**{"@id": TEXT, "id": NUMBER}),
        "exchange": record(),
        "ListThingsResponse200": record(),
        "Event": {"oneOf": [record(data=record()), TEXT]},
    }
    parameters = [Parameter("ids[]", "query", TEXT), Parameter("ids", "query", TEXT)]
    response = record(**{name: ref(name) for name in schemas})
    document = to_openapi(catalog(operation("list_things", response=response, parameters=parameters), schemas=schemas))
    written, call = document["components"]["schemas"], document["paths"]["/things"]["get"]
    assert {name: schema.get("title") for name, schema in written.items()} == dict.fromkeys(
        (*schemas, "EventType0")
    ) | {"exchange": "exchange_2"}
    assert written["Exchange"]["properties"]["type"]["title"] == "type_2"
    assert "enum" not in written["Exchange"]["properties"]["order"]
    assert call["responses"]["200"]["content"]["application/json"]["schema"]["title"] == "response_200_2"
    assert list(written["ExchangeType"]["properties"]) == ["id"]
    assert [parameter["name"] for parameter in call["parameters"]] == ["ids"]

    again = read(document)
    assert again.schemas["ExchangeType"]["properties"] == schemas["ExchangeType"]["properties"]
    assert again.schemas["Exchange"] == schemas["Exchange"]
    assert {parameter.name for parameter in again.operations[0].parameters} == {"ids", "ids[]"}


SCALARS = {"string": ["a", "A", 'say "b"'], "integer": [1, 2], "number": [1.5, 2.5], "boolean": [True]}


def random_schema(rng, names, depth=0):
    kind = rng.choice([*SCALARS, "any", *["ref"] * len(names), *["object", "array", "anyOf", "oneOf"] * (depth < 3)])
    if kind in ("any", "ref"):
        return ref(rng.choice(names)) if kind == "ref" else {}
    if kind in ("anyOf", "oneOf"):
        options = [random_schema(rng, names, depth + 1) for _ in range(rng.randint(1, 2))]
        return {kind: options + [NULL] * rng.randint(0, 1)}
    schema = {"type": kind}
    if kind == "object":
        schema = record(
            rng.sample("xy", rng.randint(0, 1)), **{key: random_schema(rng, names, depth + 1) for key in "xy"}
        )
    elif kind == "array":
        schema["items"] = random_schema(rng, names, depth + 1)
    elif rng.random() < 0.5:
        schema["enum"] = rng.sample(SCALARS[kind], rng.randint(1, len(SCALARS[kind]))) + [None] * rng.randint(0, 1)
    return schema | {"type": [kind, "null"]} if rng.random() < 0.4 else schema


def random_value(rng, depth=0):
    choice = rng.random() if depth < 3 else 1
    if choice < 0.3:
        return {key: random_value(rng, depth + 1) for key in rng.sample("xy", rng.randint(0, 2))}
    if choice < 0.45:
        return [random_value(rng, depth + 1)]
    return rng.choice([None, None, None, *(value for values in SCALARS.values() for value in values)])


@pytest.mark.parametrize(("version", "validator"), [("3.0.3", OAS30Validator), ("3.1.0", OAS31Validator)])
def test_schemas_keep_their_meaning(version, validator):
    rng = random.Random(17)
    for _ in range(60):
        schemas = {}
        for name in "ABC":
            schemas[name] = random_schema(rng, list(schemas))
        components = to_openapi(catalog(operation("get"), schemas=schemas), version)["components"]
        ours = Draft202012Validator(ref("C") | {"$defs": schemas})
        written = validator({"$ref": "#/components/schemas/C", "components": components})
        for value in (None, *(random_value(rng) for _ in range(15))):
            assert written.is_valid(value) == ours.is_valid(value), (schemas, value)
