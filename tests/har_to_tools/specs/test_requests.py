"""From a spec to the request that a call sends, and to the same request again from our own openapi.json."""

import json
import re
from urllib.parse import unquote

import pytest
from hypothesis import given
from hypothesis import strategies as st
from openapi_spec_validator import validate

from har_to_tools import InputError, to_openapi, to_tools
from har_to_tools.catalog.model import Binding, Constant, Encoding, Parameter
from har_to_tools.client.arguments import bind_arguments
from har_to_tools.client.guard import find_hidden_write
from har_to_tools.export.sdk.python import to_python
from har_to_tools.export.wiki.markdown import to_markdown
from har_to_tools.export.wiki.page import to_html
from har_to_tools.export.wiki.rendering import to_confluence
from har_to_tools.har.bodies import FORM, JSON, MULTIPART
from har_to_tools.har.exact_json import ExactNumber
from har_to_tools.protocols.request import RequestCredentials, build_request
from har_to_tools.specs.documents import SpecDocument, SpecFiles
from har_to_tools.specs.paths import read_path
from har_to_tools.specs.reader import read_spec
from tests.support import catalogs
from tests.support.spec_sites import record, ref, response, spec

TEXT = {"type": "string"}
TEXTS = {"type": "array", "items": TEXT}
MAP = {"type": "object", "additionalProperties": TEXT}
FILE = {"type": "string", "format": "binary"}
LIST = ["x", "y"]


def read(document):
    """The catalog of a spec, and the notes about it."""
    files = SpecFiles(SpecDocument("file:///api.json", json.dumps(document).encode()), None)
    return read_spec(files)[1], list(files.notes)


def sent(catalog, arguments):
    """The request of the first operation as text: its target, its own headers and its body, all unescaped."""
    operation = catalog.operations[0]
    request = build_request(
        operation, catalog, "http://-", bind_arguments(operation, catalog, arguments), RequestCredentials()
    )
    headers = [f"{name}: {value}" for name, value in request.headers.items() if value not in (JSON, f"{JSON}, */*")]
    text = " | ".join(filter(None, (request.url.removeprefix("http://-"), *headers, request.text)))
    return re.sub(
        r"(--|; boundary=)[0-9a-f]{32}(--)?|Content-Disposition: form-data; |\r\n",
        "",
        unquote(text.replace("%2F", "%252F"), "cp949"),
    )


def exports(catalog):
    """The catalogs that our own documents give, once they are known to be valid."""
    for version in ("3.0.3", "3.1.0"):
        document = to_openapi(catalog, version)
        validate(document)
        yield read(document)[0]


def parameter(name, location, schema=TEXT, **fields):
    return {"name": name, "in": location, "schema": schema, "required": location == "path"} | fields


def get(path, *parameters, **fields):
    return spec((f"GET {path}", {"parameters": list(parameters)} | fields))


def post(media, schema, **encoding):
    return spec(("POST /a", {"requestBody": {"content": {media: {"schema": schema, "encoding": encoding}}}}))


def swagger(target, *parameters, **fields):
    return {"swagger": "2.0", "paths": spec((target, {"parameters": list(parameters)} | fields))["paths"]}


def swagger_list(name, location, collection_format=""):
    return {"name": name, "in": location, "collectionFormat": collection_format} | TEXTS


# fmt: off
REQUESTS = {
    "delimiters": (
        get("/a", parameter("p", "query", TEXTS, style="pipeDelimited"), parameter("s", "query", TEXTS, style="spaceDelimited"),
            parameter("e", "query", TEXTS, style="pipeDelimited", explode=True), parameter("c", "query", TEXTS, explode=False)),
        dict.fromkeys("psec", LIST), "/a?p=x|y&s=x y&e=x&e=y&c=x,y",
    ),
    "objects in a query": (
        get("/a", parameter("f", "query", MAP), parameter("d", "query", MAP, style="deepObject"), parameter("n", "query", record(k=TEXT), explode=False)),
        {"f": {"a": "1"}, "d": {"b": "2"}, "n": {"k": "3"}}, "/a?a=1&d[b]=2&n=k,3",
    ),
    "a deep object with fields": (
        get("/a", parameter("f", "query", record(age=record(gt="integer"), tag=TEXTS) | MAP, style="deepObject", explode=True)),
        {"f[age]": {"gt": 1}, "f[tag]": LIST, "f": {"other": "z"}}, "/a?f[age][gt]=1&f[tag][0]=x&f[tag][1]=y&f[other]=z",
    ),
    "a range or a number": (
        get("/a", parameter("created", "query", {"anyOf": [record(gt="integer"), {"type": "integer"}]}, style="deepObject")),
        {"created": {"gt": 5}}, "/a?created[gt]=5",
    ),
    "styles in a path": (
        get("/a/{l}/b{m}/{o}/{r}", parameter("l", "path", TEXTS, style="label", explode=True), parameter("m", "path", style="matrix"),
            parameter("o", "path", MAP), parameter("r", "path", allowReserved=True)),
        {"l": LIST, "m": "5", "o": {"k": "v"}, "r": "c/d"}, "/a/.x.y/b;m=5/k,v/c/d",
    ),
    "content": (
        get("/a", *({"name": name, "in": location, "content": {JSON: {"schema": TEXTS}}} for name, location in (("q", "query"), ("h", "header"), ("c", "cookie")))),
        {name: ["x"] for name in "qhc"}, '/a?q=["x"] | h: ["x"] | cookie: c=["x"]',
    ),
    "a cookie that the session may hold": (
        get("/a", parameter("lang", "cookie", required=True), parameter("session_id", "cookie", required=True)), {"lang": "de"}, "/a | cookie: lang=de",
    ),
    "collection formats": (
        swagger("GET /a/{p}", swagger_list("p", "path", "pipes"), swagger_list("t", "query", "tsv"), swagger_list("m", "query", "multi"),
                swagger_list("c", "query"), swagger_list("h", "header", "ssv")),
        dict.fromkeys("ptmch", LIST), "/a/x|y?t=x\ty&m=x&m=y&c=x,y | h: x y",
    ),
    "a Swagger form": (
        swagger("POST /a", swagger_list("c", "formData"), swagger_list("m", "formData", "multi"), consumes=[JSON, FORM]),
        dict.fromkeys("cm", LIST), f"/a | content-type: {FORM} | c=x,y&m=x&m=y",
    ),
    "a Swagger form that is only multipart": (
        swagger("POST /a", {"name": "n", "in": "formData"} | TEXT, consumes=[JSON, MULTIPART]), {"n": "1"}, f'/a | content-type: {MULTIPART} | name="n"1',
    ),
    "a Swagger body in several types": (
        swagger("POST /a", parameter("b", "body", record(n=TEXT)), consumes=["application/*+json", "application/xml", "application/vnd.a+json"]),
        {"n": "1"}, '/a | content-type: application/vnd.a+json | {"n":"1"}',
    ),
    "a form": (
        post(FORM, record(items={"type": "array", "items": MAP}, ids=TEXTS, flat=MAP, rule=TEXTS, doc=MAP),
             items={"style": "deepObject", "explode": True}, ids={"explode": False}, flat={"style": "form"}, rule={"contentType": JSON}),
        {"items": [{"price": "p"}], "ids": LIST, "flat": {"k": "v"}, "rule": ["x"], "doc": {"a": "b"}},
        f'/a | content-type: {FORM} | items[0][price]=p&ids=x,y&k=v&rule=["x"]&doc={{"a":"b"}}',
    ),
    "a form in a charset": (post(f"{FORM}; charset=EUC-KR", record(q=TEXT)), {"q": "똠방"}, f"/a | content-type: {FORM}; charset=euc-kr | q=똠방"),
    "parts": (
        post(MULTIPART, record(m=TEXTS, f=FILE, g=FILE), m={"contentType": f"{JSON}; charset=utf-8", "style": "form"}, f={"contentType": "text/csv"}, g={"contentType": "image/*"}),
        {"m": ["x"], "f": "a", "g": "b"},
        f'/a | content-type: {MULTIPART} | name="m"Content-Type: {JSON}["x"]name="f"; filename="file.txt"Content-Type: text/csva'
        'name="g"; filename="file.txt"Content-Type: text/plainb',
    ),
    "exact numbers": (
        spec(("POST /a", {"parameters": [parameter("q", "query", {"type": "number"})], "requestBody": response(record(n="number"))})),
        {"q": ExactNumber("1.10"), "n": ExactNumber("12345678901234567.89")}, '/a?q=1.10 | {"n":12345678901234567.89}',
    ),
    "required constants": (
        spec(("POST /a/{v}", {
            "parameters": [parameter("v", "path", {"const": "v2"}), parameter("f", "query", {"enum": ["json"]}, required=True), parameter("o", "query", {"enum": ["1"]})],
            "requestBody": response(record("kind", kind={"const": "note"}, optional={"const": "x"})),
        })),
        {}, '/a/v2?f=json | {"kind":"note"}',
    ),
    "a version in the media type": (
        get("/a", responses={"200": {"description": "ok", "content": {f"{JSON}; version=2": {"schema": MAP}}}}), {}, f"/a | accept: {JSON}; version=2",
    ),
    "a version that is not needed": (
        get("/a", responses={"200": {"description": "ok", "content": {f"{JSON}; version=2": {}, JSON: {}}}}), {}, "/a",
    ),
    "a query in the path": (
        get("/a?format=raw&page=1&term={q}&api_key=k3y", parameter("page", "query"), parameter("q", "path")), {"term": "x"}, "/a?format=raw&term=x",
    ),
    "a name that is spelled differently": (get("/a/{userId}", parameter("user_id", "path", TEXTS, style="label")), {"userId": LIST}, "/a/.x,y"),
}
# fmt: on


@pytest.mark.parametrize("name", REQUESTS)
def test_a_call_is_encoded_as_the_spec_says_and_our_own_spec_says_the_same(name):
    document, arguments, expected = REQUESTS[name]
    catalog, notes = read(document)
    assert [sent(source, arguments) for source in (catalog, *exports(catalog))] == [expected] * 3
    assert not [note for note in notes if "parameter" in note]


def recorded(target, **fields):
    return catalogs.catalog(catalogs.operation("call", target, **fields))


# fmt: off
RECORDED = {
    "constants": (
        recorded("POST /a", body=record(text=TEXT), parameters=[Parameter("v", "query", {"type": "integer"})], constants=[
            Constant("query", "v", "2"), Constant("query", "columns[0]", "id"), Constant("header", "accept", f"{JSON}; version=9"),
            Constant("header", "x-profile", "a"), Constant("body", "context", {"tz": "UTC"}),
        ]),
        {"text": "a"}, {"text": "a"},
    ),
    "JSON in a query, in a charset": (
        recorded("GET /a", charset="euc-kr", parameters=[Parameter("f", "query", record(k=TEXT), encoding=Encoding(media=JSON)), Parameter("g", "query", record(k=TEXT))]),
        *[{"f": {"k": "재고"}, "g": {"k": "b"}}] * 2,
    ),
    "a route in the query": (
        recorded("GET /index.php?route=/posts/{id}&lang=de", parameters=[Parameter("id", "path", TEXT, True), Parameter("page", "query", TEXT)]),
        *[{"id": "5", "page": "2"}] * 2,
    ),
    "an envelope": (
        recorded("POST /rpc", body=record(n=TEXT), binding=Binding("jsonrpc", "a.get", {"jsonrpc": "2.0", "method": "a.get"}, "body", "params"), constants=[Constant("body", "mode", "x")]),
        {"n": "1"}, {"params": {"n": "1"}},
    ),
}
# fmt: on


@pytest.mark.parametrize("name", RECORDED)
def test_our_own_spec_keeps_what_traffic_showed(name):
    catalog, arguments, arguments_in_spec = RECORDED[name]
    assert [sent(again, arguments_in_spec) for again in exports(catalog)] == [sent(catalog, arguments)] * 2


def test_a_private_constant_is_asked_for_and_never_shown():
    constants = [
        Constant(location, f"{location}_tenant").as_private("blumex") for location in ("query", "header", "body")
    ]
    catalog = recorded("POST /a", body=record(text=TEXT), constants=constants)
    assert sent(catalog, {}).count("blumex") == 3
    assert "blumex" not in json.dumps(to_openapi(catalog)) + to_markdown(catalog) + to_python(catalog)
    assert "def call(" not in to_python(catalog)
    for again in exports(catalog):
        assert to_tools(again)[0]["inputSchema"]["required"] == ["query_tenant", "header_tenant", "body_tenant"]


def test_text_that_the_charset_lacks_is_refused_and_a_verb_in_it_is_still_seen():
    catalog = recorded("GET /items", charset="euc-kr", parameters=[Parameter("action", "query", TEXT)])
    (operation,) = catalog.operations
    with pytest.raises(InputError, match="euc-kr, which has no '😀'"):
        sent(catalog, {"action": "😀"})
    assert find_hidden_write(operation, catalog, "http://-", bind_arguments(operation, catalog, {"action": "삭제"}), ())
    for operation.charset in ("utf-16", "hex", "nonsense", "a\0"):
        with pytest.raises(InputError, match="cannot be sent in the charset"):
            sent(catalog, {"action": "a"})


@pytest.mark.parametrize(("action", "effect"), [("list", "read"), ("delete", "write")])
def test_a_constant_can_make_a_write_of_a_get(action, effect):
    by_parameter = get("/items", parameter("action", "query", {"enum": [action]}, required=True))
    for document in (by_parameter, get(f"/items?action={action}")):
        assert read(document)[0].operations[0].effect == effect


@pytest.mark.parametrize(("route", "path", "keeps_slashes"), [
    *((f"/a/{notation}/b", "/a/{id}/b", False) for notation in (
        ":id", r":id(\d+)", ":id?", "<id>", "<int:id>", "<string(length=2):id>", "{{id}}", "[id]", "$id", "%7Bid%7D", "{id:int}", "{id?}",
        "{id:[0-9]{3}}", r"(?P<id>[\d]+)", r"(?P<id>(?:a|b)\.+)", "{id=*}",
    )),
    *((f"/a/{notation}", "/a/{id}", True) for notation in (
        "*id", ":id*", ":id(.*)", "<path:id>", "[...id]", "{+id}", "{id+}", "{*id}", "{**id}", "{id:path}", "{id:.*}", "{id...}", "{id=jobs/*}", "(?P<id>.+)",
    )),
    ("/a/:id(.:format)", "/a/{id}", False),
    ("/a/:id.json", "/a/{id}.json", False),
    ("/a/:id/:identity", "/a/{id}/{identity}", False),
    ("/a{/id}{?page,size}", "/a/{id}", False),
    *((path, path, False) for path in ("/a/{id}:id", "/a/{id}/jobs:search", "/a/{id}/$count", "/a/:/{id}/[b]", "/Items('{id}')")),
])  # fmt: skip
def test_each_routers_notation_gives_a_parameter(route, path, keeps_slashes):
    template = read_path(route, ["id"])
    assert (template.path, template.encodings.get("id", Encoding()).allow_reserved) == (path, keeps_slashes)


@given(st.lists(st.sampled_from([*"/{}<>:?*+.()[]&=;$", "id", "x", "(?P<id>", "%7B"]), max_size=12).map("".join))
def test_a_declared_parameter_is_an_argument_or_has_a_note(route):
    catalog, notes = read(get(f"/{route}", parameter("id", "path", description="Declared.")))
    has_argument = any(other.schema.get("description") == "Declared." for other in catalog.operations[0].parameters)
    assert has_argument != any("'id'" in note for note in notes)


def test_paths_that_differ_in_a_pattern_or_a_constant_are_all_kept():
    paths = ("/v1/{name=jobs/*}", "/v1/{name=users/*}", "/a?acl", "/a", "/a?api_key=k3y")
    catalog, _ = read(spec(*(f"GET {path}" for path in paths)))
    assert [operation.target for operation in catalog.operations] == [
        "GET /a", "GET /a acl=", "GET /v1/{name}", "GET /v1/{name} /v1/{name=users/*}",
    ]  # fmt: skip
    assert [len(again.operations) for again in exports(catalog)] == [4, 4]


def pets(body, discriminator):
    def extends(parent, field):
        return {"allOf": [ref(parent), record(field, **{field: "boolean"})]}

    types = {
        "Pet": record("kind", kind="string") | discriminator,
        "Dog": extends("Pet", "barks"),
        "Puppy": extends("Dog", "chews"),
        "Cat": extends("Pet", "purrs"),
        "Fish": record(swims="boolean"),
    }
    return spec(("POST /pets", {"requestBody": response(ref(body))}), components={"schemas": types})


@pytest.mark.parametrize(
    ("body", "discriminator", "fields", "required"),
    [
        ("Pet", {"propertyName": "kind", "mapping": {"fish": "Fish", "dog": "#/components/schemas/Dog"}}, "kind barks chews purrs swims", "kind"),
        ("Pet", "kind", "kind barks chews purrs", "kind"),
        ("Dog", {"propertyName": "kind", "mapping": {"fish": "Fish"}}, "kind barks chews", "kind barks"),
        ("Cat", {"propertyName": "kind"}, "kind purrs", "kind purrs"),
        ("Pet", None, "kind", "kind"),
    ],
)  # fmt: skip
def test_a_discriminator_allows_the_fields_of_subtypes(body, discriminator, fields, required):
    schema = to_tools(read(pets(body, {"discriminator": discriminator}))[0])[0]["inputSchema"]
    assert (set(schema["properties"]), schema["required"]) == (set(fields.split()), required.split())


def test_response_headers_reach_the_spec_and_the_wiki_without_credentials():
    headers = {
        "Location": {"$ref": "#/components/headers/Address"},
        "X-Total": {"schema": {"type": "integer"}},
        "Set-Cookie": {"schema": TEXT},
        "X-Auth-Token": {"schema": TEXT},
    }
    document = get("/a", responses={"201": {"description": "made", "headers": headers}})
    catalog, _ = read(
        document | {"components": {"headers": {"Address": {"description": "The new one.", "schema": TEXT}}}}
    )
    for source in (catalog, *exports(catalog)):
        expected = {"Location": TEXT | {"description": "The new one."}, "X-Total": {"type": "integer"}}
        assert source.operations[0].responses[0].headers == expected
    assert all("X-Total" in render(catalog) for render in (to_markdown, to_html, to_confluence))
