"""Taking types and names from the TypeScript in source maps."""

from aiohttp import web
from hypothesis import given
from hypothesis import strategies as st

from har_to_tools.catalog.schemas import SOURCE
from har_to_tools.javascript.reader import analyse_scripts
from har_to_tools.javascript.script import Script
from har_to_tools.javascript.typescript.calls import add_source_types
from tests.support.servers import serve
from tests.support.spec_sites import Server, search

TYPES = """
enum Size { Small = "s", Large = "l" }
interface Base { id: number }
export interface Pet extends Base { name: string; size?: Size | null; kind: "cat" | "dog"; kids: Pet[]; token: "a" | "b" }
export type Page<T> = { items: Array<T> } & { more: boolean };
"""
API = """
export const list = (params: {q?: string}) => api.get<Page<Pick<Pet, "id">>>("/pets", {params});
export async function save(petNumber: number, pet: Omit<Pet, "id">) { await api.put<Missing>(`/pets/${petNumber}`, pet) }
export const dropped = () => api.get<Pet>("/never/bundled");
"""
BUNDLE = 'e=>a.get("/api/pets",{params:e});(e,t)=>a.put(`/api/pets/${e}`,t);\n'


def outline(schema):
    """A schema in short: fields by name, with `!` if required; a list for an array; else the choices or the type."""
    if "items" in schema:
        return [outline(schema["items"])]
    fields = schema.get("properties", {}).items()
    marked = {name + "!" * (name in schema.get("required", ())): outline(field) for name, field in fields}
    return marked or "|".join(schema.get("enum", ())) or schema.get("type")


async def test_a_served_map_gives_types_and_names():
    stranger = Server({})
    async with serve(stranger.app) as other_origin:
        source_map = {"sources": ["types.ts", "api.ts", "node_modules/x.ts"], "sourcesContent": [TYPES, API, TYPES]}
        site = Server(
            {
                "/": "".join(f'<script src="/{name}.js"></script>' for name in ("app", "lib", "far", "head")),
                "/app.js": BUNDLE + "//# sourceMappingURL=maps/app.js.map\n",
                "/maps/app.js.map": source_map,
                "/lib.js": "1\n//# sourceMappingURL=lib.js.map",
                "/far.js": f'fetch("/api/far")\n//# sourceMappingURL={other_origin}/far.js.map',
                "/head.js": web.Response(text='fetch("/api/head")', headers={"SourceMap": "/gone.js.map"}),
                "/api/pets": [],
            }
        )
        async with serve(site.app) as url:
            catalog, _ = await search(url, specs=False)
    assert [seen.path for seen in site.seen if ".map" in seen.path] == ["/maps/app.js.map", "/gone.js.map"]
    assert not stranger.seen
    operations = {operation.target: operation for operation in catalog.operations}
    assert operations.keys() == {"GET /api/far", "GET /api/head", "GET /api/pets", "PUT /api/pets/{petNumber}"}
    listing, saving = operations["GET /api/pets"], operations["PUT /api/pets/{petNumber}"]
    page = listing.responses[0].content["application/json"]
    assert (outline(page), page[SOURCE]) == ({"items": [{"id": "number"}], "more": "boolean"}, "script")
    assert [(parameter.name, parameter.schema["type"]) for parameter in listing.parameters] == [("q", "string")]
    body = {"name!": "string", "size": "s|l", "kind!": "cat|dog", "kids!": [None], "token!": "string"}
    assert outline(saving.body["application/json"]) == body


REQUESTS = analyse_scripts("https://shop.example/", [Script("app.js", b'a.get("/a/pets");a.get("/b/pets")')]).requests


def responses(declarations, path="/a/pets"):
    source = f'{declarations};api.get<A>("{path}")'
    return [request.response for request in add_source_types(REQUESTS, {"a.ts": source.encode()})]


def test_a_call_that_fits_two_requests_types_neither():
    assert list(map(outline, responses("type A={n:1}"))) == [{"n": "number"}, None]
    assert responses("type A={n:1}", "/pets") == [{}, {}]


def test_nested_generics_stay_small():
    fields = ";".join(f"f{number}:T" for number in range(40))
    assert len(str(responses(f"type P<T>={{{fields}}};type A=P<P<P<P<string>>>>"))) < 500_000


PIECES = ["type A=", "interface B<T> extends A", "enum A", "A", "B<", "Omit<", "Partial<", "T", ">", "{", "}", "a:", "b?:", "'a'", "|", "&", "[]", ",", ";", "null"]  # fmt: skip


@given(st.lists(st.sampled_from(PIECES), max_size=30))
def test_any_declarations_give_a_schema_with_fields_or_none(pieces):
    for schema in responses("".join(pieces)):
        assert schema == {} or schema.get("items", schema)["properties"]
