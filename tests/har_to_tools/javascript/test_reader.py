"""Finding API calls in scripts."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from har_to_tools import discover
from har_to_tools.discovery.base_url import locate_api_from_traffic
from har_to_tools.discovery.script_operations import build_script_catalog
from har_to_tools.javascript.reader import analyse_scripts
from har_to_tools.javascript.script import Script
from tests.support.hars import entry, targets, write_har
from tests.support.servers import serve
from tests.support.spec_sites import Server, search

PAGE = "https://shop.example/"


def read(source, **other_scripts):
    """The catalog of `app.js` with this source, and of other scripts by name."""
    scripts = [Script(f"{PAGE}{name}.js", text.encode()) for name, text in ({"app": source} | other_scripts).items()]
    analysis = analyse_scripts(PAGE, scripts)
    return build_script_catalog(analysis, locate_api_from_traffic(PAGE, analysis, []))


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ('fetch("/api/users")', "GET /api/users"),
        ('e=>fetch(`/api/users/${e.userId}/roles?x=${t}`,{method:"put"})', "PUT /api/users/{userId}/roles"),
        ('var a="/api",b=a+"/v2";function f(e){return fetch(b+"/orders/"+encodeURIComponent(e))}', "GET /api/v2/orders/{order_id}"),
        ('e=>fetch("".concat(n,"/teams/").concat(e,"/members")+t)', "GET /teams/{team_id}/members"),
        ('const c=x.create({baseURL:"/api/v1/"});({orderNo:e})=>c.delete(`orders/${e}`)', "DELETE /api/v1/orders/{orderNo}"),
        ('var x=new XMLHttpRequest;x.open("POST","/api/import")', "POST /api/import"),
        ('$.ajax({url:"/users/list.do",type:"post"})', "POST /users/list.do"),
        ('new WebSocket("wss://"+location.host+"/live/feed")', "GET /live/feed"),
        ('r(O,{method:"PATCH",url:"/api/pools/{pool_name}",path:{pool_name:e.n}})', "PATCH /api/pools/{pool_name}"),
        ('function f(e){const t="/pets/{petId}".replace("{petId}",e);return{url:t,method:"DELETE"}}', "DELETE /pets/{petId}"),
        ('b.query({query:e=>({url:`posts/${e}/likes`,method:"POST"})})', "POST /posts/{post_id}/likes"),
        ('function w(m,p){return fetch("/svc"+p,{method:m})}const g=p=>w("GET",p);g("/items")', "GET /svc/items"),
        ('const h={send(p){return fetch(`/api/${p}`,{method:"POST"})}};h.send("reports")', "POST /api/reports"),
        ('class B{constructor(e){this.p=e}post(e){return a.post([this.p,e].join("/"))}}class F extends B{constructor(){super("/flows")}all(){this.post("/filter")}}f.all()', "POST /flows/filter"),
        ('class B{list(){return this.http.get(this.url)}}class U extends B{url="/api/users"};u.list()', "GET /api/users"),
        ('e=>fetch(e?`/api/notes/${e}`:"/api/notes",{method:e?"PUT":"POST"})', "POST /api/notes, PUT /api/notes/{note_id}"),
        ('function f(){let u;u="/api/first";fetch(u);u="/api/second";fetch(u,{method:"POST"})}', "GET /api/first, POST /api/second"),
        ('const U={all:()=>"/api/tags"};api.set("a",1);api.get(U.all());api.delete("/api/tags/old")', "DELETE /api/tags/old, GET /api/tags"),
        ('class B{set(){this.set(1)}get(){return fetch(this.url)}}class U extends B{url="/api/users";all(){return this.get()}};u.all()', "GET /api/users"),
        ('function m(e){return e.has(k)}' + ";" * 400 + 'const p=()=>"/api/far";function f(e){return e.get(p())}', "GET /api/far"),
        ('const p=()=>"/pages/home";const seen=new Map;seen.get(p());function f(e){return e.has(k)&&e.delete(p())}', ""),
        ('const p=()=>"/api/all";api.has(k);api.get(p());api.post("/api/one")', "GET /api/all, POST /api/one"),
        ('const u="/api/outer";function f(u){return fetch(u)}', ""),
        ('m.get("key");m.delete(`${a}_b`);r.push("/settings");fetch("/logo.svg");fetch("https://stranger.example/v1/x/events")', ""),
        ('/* fetch("/api/old") */ const s="fetch(\'/api/text\')"', ""),
        ('class A{gone(){return a.get("/api/gone")}used(){return a.get("/api/used")}}x.used()', "GET /api/used"),
        ('fetch("/api/hooks/9f8e7d6c5b4a39281706f5e4d3c2b1a0")', "GET /api/hooks/{id}"),
        ('const a=()=>b(),b=()=>a(),c=c+"/x";fetch(a());fetch("/api/ok")', "GET /api/ok"),
    ],
)  # fmt: skip
def test_calls_are_read_from_the_code(source, expected):
    assert ", ".join(targets(read(source))) == expected


def test_wrappers_and_base_urls_are_followed_across_modules():
    wrapper = 'const b="/api/v3";function r(p){return fetch(b+p,{method:"POST"})}'
    assert targets(read('import{x as s}from"./lib.js";s("/jobs")', lib=wrapper + "export{r as x}")) == [
        "POST /api/v3/jobs"
    ]
    modules = f'push({{7:(e,t,n)=>{{n.d(t,{{Z:()=>r}});{wrapper}}},8(e,t,n){{var o=n(7);(0,o.Z)("/jobs")}}}})'
    assert targets(read(modules)) == ["POST /api/v3/jobs"]


def test_an_operation_has_the_arguments_of_its_call_and_script_evidence():
    (operation,) = read('(e,t)=>a.post("/api/notes?draft=1",{title:e,body_text:t},{params:{notify:!0}})').operations
    assert [parameter.name for parameter in operation.parameters] == ["draft", "notify"]
    assert list(operation.body["application/json"]["properties"]) == ["title", "body_text"]
    assert (operation.evidence.sources, operation.effect) == (["bundled"], "unknown")


def test_graphql_documents_are_read_with_their_fragments():
    name = '{kind:"Name",value:"%s"}'
    field = '{kind:"SelectionSet",selections:[{kind:"Field",name:%s}]}' % (name % "me")
    compiled = '{kind:"Document",definitions:[{kind:"OperationDefinition",operation:"query",name:%s,selectionSet:%s}]}'
    source = (
        "F=g`fragment U on User {id}`;g`mutation Drop($id: ID!) {drop(id: $id) {...U}} ${F}`;g`query L {a @client}`;x="
    )
    drop, me = read(source + compiled % (name % "Me", field)).operations
    assert [(operation.name, operation.effect) for operation in (drop, me)] == [("drop", "write"), ("me", "read")]
    assert "fragment U on User" in drop.binding.envelope["query"]


_TOKENS = 'fetch( ) ( { } [ ] ` ${ "/api/a" "/x/" + , ; . => a b this class extends new get post url: method: "GET" ? : = ... \\u{ import export'  # fmt: skip


@given(st.lists(st.sampled_from(_TOKENS.split()), max_size=40))
def test_broken_code_gives_only_well_formed_paths(tokens):
    assert all(
        operation.path.startswith("/") and " " not in operation.path for operation in read(" ".join(tokens)).operations
    )


def test_deeply_nested_code_raises_no_error():
    source = (
        "fetch("
        + "(" * 5_000
        + '"/a"'
        + "+b)" * 5_000
        + ");var "
        + "[" * 5_000
        + "z"
        + "]" * 5_000
        + '=1;fetch("/api/ok"+z)'
    )
    assert "GET /api/ok" in targets(read(source))


async def test_lazy_chunks_are_fetched_and_the_base_url_is_found_by_probing():
    routes = {
        "/": "<script type=module src=assets/app.js></script><script src=static/js/runtime.js></script>",
        "/assets/app.js": 'import("./lazy.js");fetch("/config.json");c.get("/orders")',
        "/assets/lazy.js": 'c.delete(`/orders/${e}`);c.get("/cache/flush")',
        "/static/js/runtime.js": 'n.u=e=>"static/js/"+({5:"users"}[e]||e)+"."+{5:"aa",6:"bb"}[e]+".js"',
        "/static/js/users.aa.js": 'c.get("/users")',
        "/static/js/6.bb.js": 'c.post("/users")',
        "/config.json": {"apiUrl": "/backend/v7"},
        "/backend/v7/orders": [],
        "/backend/v7/users": [],
    }
    async with serve((site := Server(routes, otherwise="<div id=app></div>")).app) as url:
        catalog, _ = await search(url, specs=False)
    expected = ["DELETE /orders/{order_id}", "GET /cache/flush", "GET /orders", "GET /users", "POST /users"]
    assert [target.replace("/backend/v7", "*") for target in targets(catalog) if "config" not in target] == [target.replace(" ", " *") for target in expected]  # fmt: skip
    assert not site.posts and not any("flush" in seen.path or "openapi" in seen.path for seen in site.seen)


def test_a_recordings_scripts_name_its_parameters_and_add_what_was_not_clicked(tmp_path):
    script = "e=>c.get(`/orders/${e.orderNumber}`);e=>c.delete(`/orders/${e}`)"
    entries = [entry("GET /app.js", script, media="text/javascript"), entry("GET /api/orders/5001", {"total": 1})]
    removal, order = discover(write_har(tmp_path / "a.har", entries)).operations[::-1]
    assert (order.target, order.evidence.sources) == ("GET /api/orders/{orderNumber}", ["observed", "bundled"])
    assert (removal.target, removal.evidence.sources) == ("DELETE /api/orders/{order_id}", ["bundled"])
