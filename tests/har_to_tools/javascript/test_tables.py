"""Finding endpoints that an app keeps in a table, or hands to a library."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from har_to_tools import discover_async
from har_to_tools.discovery.base_url import locate_api_from_traffic, recorded_location
from har_to_tools.discovery.script_operations import build_script_catalog
from har_to_tools.har.request import Request
from har_to_tools.javascript.reader import analyse_scripts
from har_to_tools.javascript.script import Script
from tests.har_to_tools.javascript.test_reader import PAGE, read
from tests.support.hars import entry, targets, write_har
from tests.support.servers import serve
from tests.support.spec_sites import Server

PATHS = 'const p={runs:{all:"/runs",detail:e=>`/runs/${e}`,stop:function(e){return"/runs/"+e+"/stop"}}};'
FIVE_PATHS = "".join(f'a.get("/{name}");' for name in ("pets", "toys", "vets", "cats", "dogs"))


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ('x={list:"/pets",edit:"PATCH:/pets/:pk",drop:"DELETE /pets/{pk}",old:"POST:/old"};c("list");c("edit");x.drop', "DELETE /pets/{pk}, GET /pets, PATCH /pets/{pk}"),
        ('x={gateway:"/api/dm",endpoints:{me:"/../users/:kind?/me",add:{path:"/views",method:"post"},put:e=>`PUT:/views/${e}`}};c("me","add","put")', "GET /api/users/{kind}/me, POST /api/dm/views, PUT /api/dm/views/{view_id}"),
        ('x={baseUrl:"https://stranger.example/v1",routes:{aa:"GET /repos",bb:"POST /repos"}};x.aa;x.bb', ""),
        ('x={title:"Docs",home:"/home",color:"red",size:2,aa:"GET /pets",bb:"POST /pets"};c("home","aa","bb")', ""),
        ('r("DELETE /repos/{owner}/keys",{owner:o});log("GET /repos failed")', "DELETE /repos/{owner}/keys"),
        (PATHS + 'e=>{let t=u(p.runs.stop(e));return h(t,{method:"POST"})}', "POST /runs/{run_id}/stop"),
        (PATHS + 'const h=u=>fetch("/api"+u);e=>h(p.runs.detail(e));swr(p.runs.all,h)', "GET /api/runs, GET /api/runs/{run_id}"),
        (PATHS + 'e=>{navigate(p.runs.detail(e));router.push({path:p.runs.all});jsx(L,{to:p.runs.stop(e)})}', ""),
        ('const w=e=>`/jobs/${e}`;(c,e)=>send(c,"DELETE",w(e));can("orders","delete")', "DELETE /jobs/{job_id}"),
        ('const s=({relativeUrl:e})=>fetch(e,{method:"PUT"});s({relativeUrl:"/api/tags"});img({imageUrl:"/pics/big"})', "PUT /api/tags"),
        ('b.query({query:()=>"posts"+"/top"});b.query({query:({slug:e})=>({url:`/posts/${e}`})});db.query({query:"/a/b"})', "GET /posts/top, GET /posts/{slug}"),
        ('r("/api/users/:id",{id:"@id"},{update:{method:"PUT"},ban:{method:"POST",url:"/api/bans"}})', "POST /api/bans, PUT /api/users/{id}"),
        ('e=>{const u=computed(()=>`/sort/${e}`),v=R.useMemo(()=>"/tags",[]);a.post(u.value);a.put(v)}', "POST /sort/{sort_id}, PUT /tags"),
        ('k.interceptors.request.use(f);const j=e=>k.get(e);j("logical/actors");mk.get("text/bold")', "GET /logical/actors"),
        ('this.http.post("pets/new");this.http.get("pets/top");this.cache.get("pets/old");http.get("pets/all");this.http.get("days")', "GET /pets/top, POST /pets/new"),
        ('const w=e=>"/jobs"+(e?`/${e}`:"");e=>a.patch(w(e));a.post(w());a.post("https://")', "PATCH /jobs/{job_id}, POST /jobs"),
    ],
)  # fmt: skip
def test_endpoints_get_their_method_from_the_table_or_from_their_use(source, expected):
    assert ", ".join(targets(read(source))) == expected


def test_a_table_of_paths_is_looked_up_from_another_module():
    app = 'import{p as t,h}from"./lib.js";e=>h(t.runs.detail(e))'
    assert targets(read(app, lib=PATHS + "const h=u=>fetch(u);export{p,h}")) == ["GET /runs/{run_id}"]


def test_the_fullest_copy_of_a_webpack_module_is_read():
    full = 'push({7(e,t,n){n.d(t,{a:()=>r,b:()=>r});const r=u=>fetch(u,{method:"PUT"})},8(e,t,n){n(7).b("/api/tags")}})'
    assert targets(read(full, later="push({7(e,t,n){n.d(t,{a:()=>r})}})")) == ["PUT /api/tags"]


def test_a_bare_word_is_a_path_only_in_an_app_that_writes_paths_without_a_slash():
    assert "POST /layout" not in targets(read(FIVE_PATHS + 'io.post("layout")'))
    assert "POST /layout" in targets(read(FIVE_PATHS.replace('"/', '"zoo/') + 'io.post("layout")'))


def test_a_base_url_may_end_in_a_query():
    analysis = analyse_scripts(PAGE, [Script(PAGE, b'a.get("/v2/users/me");a.post("/v2/media")')])
    recorded = recorded_location(Request("GET", f"{PAGE}index.php?rest_route=%2Fv2%2Fusers%2Fme&context=edit"))
    catalog = build_script_catalog(analysis, locate_api_from_traffic(PAGE, analysis, [recorded]))
    assert targets(catalog) == ["GET /index.php?rest_route=/v2/users/me", "POST /index.php?rest_route=/v2/media"]


async def test_calls_that_were_recorded_without_a_base_url_show_that_there_is_none(tmp_path):
    script = FIVE_PATHS + 'a.get("/owls");a.post("/graphql")'
    site = Server({"/": '<script src="/app.js"></script>', "/app.js": script}, lambda seen: 400 if "graphql" in seen.path else 403)  # fmt: skip
    async with serve(site.app) as url:
        calls = [entry(f"GET {url.rstrip('/')}/{name}", [{"id": 1}]) for name in ("pets", "toys", "vets", "cats")]
        catalog = await discover_async([url, write_har(tmp_path / "a.har", calls)], specs=False)
    assert "GET /owls" in targets(catalog)


PIECES = ["x={", "}", "{", ",", "aa:", "bb:", "method:", "path:", "base:", "e=>", '"GET /a/b"', '"post"', '"/../c"', "`PUT:/${e}`", "x.aa", "f(", ")"]  # fmt: skip


@given(st.lists(st.sampled_from(PIECES), max_size=30))
def test_any_table_gives_only_plain_paths(pieces):
    for operation in read("".join(pieces)).operations:
        assert operation.path.startswith("/")
        assert ".." not in operation.path
        assert " " not in operation.path
