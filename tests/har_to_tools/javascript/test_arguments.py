"""The fields of bodies and queries, as scripts show them."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from har_to_tools import discover
from har_to_tools.catalog.schemas import SOURCE
from har_to_tools.har.bodies import FORM, JSON, MULTIPART
from tests.har_to_tools.javascript.test_reader import read
from tests.support.hars import entry, write_har

SEND = 'function send(e){return a.post("/api/notes",e)}'
ZOD = """
const S=k("ZodString",f),N=k("ZodNumber",f),O=k("ZodObject",f),E=k("ZodEnum",f);
function s(e){return m(S,e)}function n(e){return m(N,e)}function o(e){return new O(e)}function c(e){return new E(e)}
"""
YUP = """
function s(){return new S}class S extends B{constructor(){super({type:"string"})}}
function o(e){return new O(e)}class O extends B{constructor(){super({type:"object"})}}
"""


def outline(schema):
    """A schema in short: `!` marks a required field, `=` an enum, `~` examples and `?` an unknown type."""
    if "properties" in schema:
        required = schema.get("required", ())
        fields = (f"{name}{'!' * (name in required)}:{outline(field)}" for name, field in schema["properties"].items())
        return "{" + " ".join(sorted(fields)) + "}"
    if "items" in schema:
        return f"[{outline(schema['items'])}]"
    values = (mark + "|".join(schema[key]) for key, mark in (("enum", "="), ("examples", "~")) if key in schema)
    return schema.get("type", "?") + "".join(values)


def body_of(source, **other_scripts):
    (operation,) = read(source, **other_scripts).operations
    (schema,) = operation.body.values()
    return schema


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("e=>send({a:Number(e),b:!!e,c:e.toISOString(),d:`x${e}`,f:e*2,g:e.map(t=>({id:+t})),h:e.x})", "{a:number b:boolean c:string d:string f:number g:[{id:number}] h:?}"),
        ('e=>send({a:e.a??"",b:e.b===""?void 0:e.b,c:JSON.stringify(e),d:()=>1,[e]:1})', "{a:string b:string c:string}"),
        ('e=>send({mode:e?"fast":"safe",kind:"note",sort:e?"name":e.sort})', "{kind:string~note mode:string=fast|safe sort:string~name}"),
        ('function w({n:e=5,k:t}){send({size:e,kind:t})}w({k:"a"});w({k:"b"})', "{kind:string=a|b size:integer}"),
        ("function w({id:e,...t}){send(t)}w({id:1,a:!0,b:2})", "{a:boolean b:integer}"),
        ('e=>{const t={a:1};e&&(t.b="");send({...t,...e&&{c:!0},a:""})}', "{a:string b:string c:boolean}"),
        ('e=>{const t=[];e&&t.push("a"),t.push("b");send({mask:t})}', "{mask!:[string=a|b]}"),
        ('send({fields:["id","name"]})', "{fields!:[string~id|name]}"),
        ("function w(e){send(e),w({...e,a:1}),w({...e,b:!0})}", "{a:integer b:boolean}"),
        ('function F({a:e}){send({a:e,b:1})}r.jsx(F,{a:!0});later(F,{a:1})', "{a:boolean b:integer}"),
        ('e=>send({a:["x","y"].includes(e)?e:void 0,b:e==null||e===""?null:e})', "{a:string=x|y b:string}"),
        ('e=>send({a:e?{value:1}:"x",b:e?{value:1}:""})', "{a:? b:{value:integer}}"),
        ("e=>send({filter:{a:1}})", "{filter:{a:integer}}"),
        ("const h=e=>q({mutationFn:send,...e});function C(){const{mutate:t}=h();t({a:1,b:!0})}", "{a:integer b:boolean}"),
        ('function F({save:e}){return j("b",{onClick:()=>e({a:1,b:""})})}j(F,{save:send})', "{a:integer b:string}"),
        ("class A{addNote(e){return send(e)}}e=>e.api.addNote({a:1,b:2})", "{a:integer b:integer}"),
        ("class A{add(e){return send(e)}}e=>e.add({a:1,b:2})", "?"),
        ("send({a:1});function f(send){send({x:1});{send({y:1})}}send({b:1});{let send;send({z:1})}send({c:1})", "{a:integer b:integer c:integer}"),
        ("function same(e){return e}same(send);same(other)({a:1})", "?"),
        ("function C(e){let t=c(2),n,r;t[0]===e?n=t[1]:({x:r}={x:1},n={a:r,b:!0},t[1]=n),send(n)}", "{a:integer b:boolean}"),
        ("function m(e){if(e==null)return e;return{user_id:e.userId,b:1}}send(m({userId:1}))", "{b:integer user_id:integer}"),
        ("function k(e){const t={};for(const n in e)e[n]&&(t[n]=e[n]);return t}send(k({aB:1,c:1}))", "{aB:integer c:integer}"),
        ("function k(e){const t={};for(const n in e)t[snake(n)]=e[n];return t}send(k({aB:1,c:1}))", "?"),
        ('function C(){const[e,t]=r.useState("low");["low","high"].map(n=>t(n));send({level:e,b:1})}', "{b:integer level:string=low|high}"),
        ('const L=[{value:"x"},{value:"y"}],M=[{value:"p"},{value:"q"}];function C(){const[e]=r.useState("y");j(S,{L,M});send({a:e,b:1})}', "{a:string=x|y b:integer}"),
        ('function C(){const e=R(!1),t=R("");send({a:e.value,b:t.value})}', "{a:boolean b:string}"),
        ('function C(){const{handleSubmit:e,register:t}=u({defaultValues:{a:"",b:!1}});t("c",{required:!0});j(F,{name:"a",rules:{required:"x"}});j(F,{name:"b",rules:{required:!1}});return()=>e(send)}', "{a!:string b:boolean c!:?}"),
        (ZOD + 'const V=o({a:s().min(1),b:s(),c:c(["x","y"]).optional()}).extend({d:n().int()});function C(){const e=u({resolver:z(V)});e.handleSubmit(send)}', "{a!:string b:string c:string=x|y d:integer}"),
        (YUP + 'u({validationSchema:o().shape({a:s().required(),b:s().oneOf(["x","y"])}),onSubmit:send})', "{a!:string b:string=x|y}"),
        ('send({password:"hunter",key:"k9f8e7d6c5b4a39281706f5e4",to:"a@b.example",email:"root"})', "{email:string key:string password:string to:string}"),
    ],
)  # fmt: skip
def test_a_body_is_followed_back_to_where_it_is_built(source, expected):
    assert outline(body_of(f"{SEND};{source}")) == expected


def test_callers_are_found_in_other_modules():
    expected = "{a:integer b:boolean}"
    assert outline(body_of('import{x as s}from"./lib.js";s({a:1,b:!0})', lib=SEND + "export{send as x}")) == expected
    modules = f"push({{7:(e,t,n)=>{{n.d(t,{{Z:()=>send}});{SEND}}},8(e,t,n){{var o=n(7);(0,o.Z)({{a:1,b:!0}});x.Z({{c:1}})}}}})"
    assert outline(body_of(modules)) == expected


def test_a_shared_wrapper_does_not_mix_the_bodies_of_its_callers():
    source = """
    function w(e,t){return fetch(e,{method:"POST",body:JSON.stringify(t)})}
    const a=e=>w("/api/apps",e),b=e=>w("/api/books",e);a({x:1,y:1});b({z:!0,y:""})
    """
    bodies = [outline(operation.body[JSON]) for operation in read(source).operations]
    assert bodies == ["{x:integer y:integer}", "{y:string z:boolean}"]


def test_a_wrapper_gets_what_a_mapper_makes_and_not_its_input():
    source = """
    const h={put:(e,t)=>a.put("/api/notes"+e,t)};function m(e){if(e==null)return e;return{is_done:e.isDone}}
    e=>h.put(`/${e}`,m({isDone:!0}))
    """
    bodies = {operation.path: outline(operation.body[JSON]) for operation in read(source).operations}
    assert [body for path, body in bodies.items() if "{" in path] == ["{is_done:boolean}"]


@pytest.mark.parametrize(("encoder", "media"), [("FormData", MULTIPART), ("URLSearchParams", FORM)])
def test_a_form_body_has_its_media_type(encoder, media):
    (operation,) = read(f'{SEND};e=>{{const t=new {encoder};t.append("a",e),t.set("b",+e),send(t)}}').operations
    assert {name: outline(schema) for name, schema in operation.body.items()} == {media: "{a:? b:number}"}


@pytest.mark.parametrize(
    "source",
    [
        'const l=e=>r(O,{method:"GET",url:"/api/notes",query:{size:e.n,tag:e.t}});l({n:1,t:[""]})',
        'const g=(e,t)=>a.get(e,{params:t}),h={get:g};h.get("/api/notes",{size:1,tag:[""]})',
        'e=>{const t=new URLSearchParams({tag:e.split(",")});t.set("size",5);fetch(`/api/notes?${t.toString()}`)}',
        'e=>fetch(`/api/notes?size=${parseInt(e)}&tag=${e.split(",")}`)',
    ],
)
def test_a_query_has_its_types(source):
    (operation,) = read(source).operations
    query = {parameter.name: parameter.schema for parameter in operation.parameters}
    assert outline({"properties": query}) == "{size:integer tag:[string]}"
    assert query["size"][SOURCE] == "script"


def test_no_literal_of_a_script_in_a_page_is_published():
    source = f'{SEND};const me={{team:"falcons",plan:x?"gold":"iron"}};send({{team:me.team,plan:me.plan}})'
    assert outline(body_of(source)) == "{plan:string=gold|iron team:string~falcons}"
    assert outline(body_of("", **{"?inline=0&of=/": source})) == "{plan:string team:string}"
    keyed_by_data = f'{SEND};const roles={{"ingrid":1}};send({{roles,all:!0}})'
    assert outline(body_of("", **{"?inline=0&of=/": keyed_by_data})) == "{all:boolean roles:object}"


def test_a_recorded_call_gains_the_fields_of_its_script_but_no_customer(tmp_path):
    source = f'{SEND};e=>send({{title:"",mode:e?"draft":"final",desk:e?"Ingrid Solberg":"x",room:e?"solberg":"hall"}})'
    recording = write_har(
        tmp_path / "a.har",
        [
            entry("GET /app.js", source, media="text/javascript"),
            entry("GET /api/users", [{"id": 1, "first_name": "Ingrid", "last_name": "Solberg"}]),
            entry("POST /api/notes", {"id": 1}, body={"title": "a"}),
        ],
    )
    catalog = discover(recording)
    (body,) = (operation.body[JSON] for operation in catalog.operations if operation.body)
    assert outline(body["properties"]["mode"]) == "string=draft|final"
    assert outline(body["properties"]["room"]) == outline(body["properties"]["desk"]) == "string"


EXPRESSIONS = st.recursive(
    st.sampled_from(["e", "t", "1", '"x"', "!0", "null", "w", "send", "[]", "{}", "this", "new FormData"]),
    lambda inner: st.builds(
        str.format,
        st.sampled_from([
            "({{a:{},...{}}})", "[{},...{}]", "({}).map({})", "({})?({}):e", "({})({})", "w({},{})", "(e=>({}))({})",
            "({})[{}]", "(t={},{})", "({}).value??({})", "u({{mutationFn:{}}}).mutate({})", "({}).handleSubmit({})",
        ]),
        inner,
        inner,
    ),
    max_leaves=10,
)  # fmt: skip


@settings(max_examples=60)
@given(EXPRESSIONS, EXPRESSIONS)
def test_any_code_gives_the_same_json_each_time(inner, outer):
    source = f"{SEND};function w(e,t){{return send({inner}),{outer}}}w({outer})"
    assert json.dumps(body_of(source)) == json.dumps(body_of(source))
