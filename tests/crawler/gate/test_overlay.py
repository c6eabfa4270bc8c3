"""Held writes show in later reads, and nothing made up reaches the site or the catalog."""

import base64
import binascii
import gzip
import json
import random
import re
import struct
import uuid
import zlib
from functools import partial
from urllib.parse import quote

import pytest
from aiohttp import web

from crawler.gate.triggers import Trigger
from har_to_tools.har.made_up import MADE_UP_ID, made_up_id
from har_to_tools.har.request import Request
from har_to_tools.safety.verdict import Cause
from tests.crawler.gate.test_proxy import through_gate
from tests.support.servers import Api, Office, crawl_office, recorded

TYPED = "examplezqxabcde"
REAL_UUID = "5afbf9cc-b694-4da7-819e-a6b6af784dbf"


async def call(client, method, path, body=None):
    return await (await client.request(method, path, json=body)).json()


def packed(value):
    async def handle(request):
        headers = {"Content-Encoding": "gzip", "ETag": '"1"', "X-Total-Count": "1"}
        return web.Response(
            body=gzip.compress(json.dumps(value).encode()), headers=headers, content_type="application/json"
        )

    return handle


async def test_a_created_record_is_listed_opens_and_can_be_edited():
    real = {"id": 7, "name": "Ann", "age": 3, "url": "/api/users/7"}
    page = {"code": 0, "data": {"items": [real], "total": 1}}
    roles = {"roles": [{"id": 1}], "total": 1}
    office = Office({"/api/users": packed(page), "/api/users/7": {"data": real}, "/api/users/7/roles": roles})
    async with through_gate(office) as (gate, client):
        for path in ("/api/users", "/api/users/7", "/api/users/7/roles"):
            await call(client, "GET", path)
        new = (await call(client, "POST", "/api/users", {"name": TYPED}))["data"]
        path = f"/api/users/{new['id']}"
        assert new == {"id": made_up_id(1, 7), "name": TYPED, "age": 3, "url": path}
        assert await call(client, "POST", "/api/users", {"name": TYPED}) == {"data": new}
        for query in ("", "?page=1&size=20"):  # from the gate's cache, and from the site
            response = await client.get(f"/api/users{query}")
            assert await response.json() == {"code": 0, "data": {"items": [real, new], "total": 2}}
            assert (response.headers["X-Total-Count"], response.headers.get("ETag")) == ("2", None)
        assert gate.seen[-1].response.value == page
        for query in ("page=2", "offset=20", "name=Ann"):
            assert await call(client, "GET", f"/api/users?{query}") == page
        await call(client, "PATCH", path, {"age": 4, "name": TYPED})
        assert await call(client, "GET", path) == {"data": new | {"age": 4}}
        assert await call(client, "GET", f"{path}/roles") == {"roles": [], "total": 0}
        assert [(seen.decision.ground, seen.names.rule) for seen in gate.seen[-2:]] == [("made-up", "")] * 2
        assert await gate.send_read(Request("GET", str(client._base_url) + path)) is None
    assert not any(MADE_UP_ID.search(line) or not line.startswith("GET") for line in office.arrived)


async def test_an_empty_list_gets_a_record_like_the_apps_others():
    office = Office({
        "/api/flows/filter": [{"id": REAL_UUID, "created": "2026-01-02T03:04:05Z", "owner": "Ann"}],
        "/api/limits/filter": [],
        "/api/limits/count": 0,
        "/api/queues": {"items": [{"name": "jobs", "vhost": "main", "size": 5}], "item_count": 1, "page_count": 1},
    })  # fmt: skip
    async with through_gate(office) as (gate, client):
        await call(client, "POST", "/api/flows/filter", {})
        await call(client, "POST", "/api/limits/filter", {})
        new = await call(client, "POST", "/api/limits/", {"tag": TYPED})
        assert new == {"id": str(uuid.UUID(new["id"])), "created": "2026-01-02T03:04:05Z", "tag": TYPED}
        assert await call(client, "POST", "/api/limits/filter", {}) == [new]
        assert await call(client, "POST", "/api/limits/count", {}) == 1
        assert await call(client, "GET", f"/api/limits/{new['id']}") == new
        await call(client, "PUT", f"/api/limits/{new['id']}", new)
        assert gate.seen[-1].request.value.keys() == {"id", "tag"}  # the guessed field is not recorded

        await call(client, "GET", "/api/queues")
        await call(client, "PUT", "/api/queues/main/examplezqxqueue", {"vhost": "main"})
        queues, queue = (
            await call(client, "GET", "/api/queues"),
            {"name": "examplezqxqueue", "vhost": "main", "size": 5},
        )
        assert (queues["items"][1:], queues["item_count"], queues["page_count"]) == ([queue], 2, 1)
        assert await call(client, "GET", "/api/queues/main/examplezqxqueue") == queue
        assert gate.seen[-1].names.operation == "GET /api/queues/main/*"
    assert not any("zqx" in line for line in office.arrived)


async def test_an_edit_of_a_real_record_shows_until_its_tab_opens_a_link_and_a_delete_hides_nothing():
    real = [{"name": "main", "slots": 1, "note": ""}, {"name": "other", "slots": 2, "note": ""}]
    async with through_gate(Office({"/api/pools": real})) as (gate, client):
        number, tab = gate.new_tab()
        client.headers["User-Agent"] = gate.identity.user_agent("Test", number)
        await call(client, "GET", "/api/pools")
        tab.begin(Trigger("Save", Cause.ACTION))
        assert (await client.get(f"/api/pools/name/{TYPED}")).status == 404  # the new name is not taken
        await call(client, "PATCH", "/api/pools/main", {"name": TYPED, "slots": "many", "note": TYPED})
        await call(client, "DELETE", "/api/pools/other")
        assert await call(client, "GET", "/api/pools") == [real[0] | {"note": TYPED}, real[1]]
        tab.begin(Trigger(link="http://office.example/pools"))
        assert await call(client, "GET", "/api/pools") == real


async def test_a_held_read_gets_its_row_and_a_parent_shows_its_new_child():
    rows = [{"id": 7, "name": "Ann"}, {"id": 8, "name": "Bob"}]
    first = rows[0] | {"phones": [], "roles": []}
    office = Office({"/api/users": rows, "/api/users/7": {"data": first}})
    async with through_gate(office) as (gate, client):
        number, tab = gate.new_tab()
        client.headers["User-Agent"] = gate.identity.user_agent("Test", number)
        await call(client, "GET", "/api/users")
        await call(client, "GET", "/api/users/7")
        tab.begin(Trigger("Save", Cause.ACTION))
        for _ in range(2):
            await call(client, "POST", "/api/users/7/phones", [{"label": TYPED}])
        phone = {"id": made_up_id(1, 7), "label": TYPED}
        assert await call(client, "GET", "/api/users/7") == {"data": first | {"phones": [phone]}}
        assert await call(client, "GET", "/api/users/8") == {"data": first | rows[1]}
    assert len(office.arrived) == 2


async def test_a_held_check_approves_the_values():
    office = Office({"/api/users": {"code": 0, "data": [{"id": 7}]}})
    async with through_gate(office) as (gate, client):
        verdict = await call(client, "POST", "/api/schemas/validate", {"values": {}})
        assert (verdict["valid"], verdict["errors"]) == (True, [])
        await call(client, "GET", "/api/users")
        assert (await call(client, "POST", "/api/users/check-name", {"name": TYPED}))["data"]["available"]
        query = "mutation { validateCoupon(code: 1) { isValid errors { message } } }"
        verdict = (await call(client, "POST", "/graphql", {"query": query}))["data"]["validateCoupon"]
        assert (verdict["isValid"], verdict["errors"]) == (True, [])
        assert "valid" not in (await call(client, "POST", "/api/checks", {"name": TYPED}))["data"]
        assert sum(seen.is_held for seen in gate.seen) == 4
    assert len(office.arrived) == 1


async def test_graphql_and_rpc():
    def graphql(seen):
        if "zones" in seen.json["query"]:
            return {"data": {"zones": {"edges": [], "totalCount": 0}}}
        return {"data": {"tags": [{"id": base64.b64encode(b"Tag:1").decode(), "size": 2, "__typename": "Label"}]}}

    api = Api(graphql=graphql, rpc=lambda seen: {"id": seen.json["id"], "result": [{"id": 4, "name": "Ann"}]})
    async with through_gate(api) as (_, client):

        async def ask(query, **variables):
            return (await call(client, "POST", "/graphql", {"query": query, "variables": variables}))["data"]

        await ask("{ tags { id size __typename } }")
        create = """mutation($input: In) { createTag(input: $input) { errors { text } tag { ...Node name } } }
            fragment Node on Node { id size __typename }"""
        tag = {"id": made_up_id(1, "VGFnOjE="), "size": 2, "__typename": "Label", "name": TYPED}
        assert await ask(create, input={"name": TYPED}) == {"createTag": {"errors": [], "tag": tag}}
        assert await ask("query($id: ID) { tag(id: $id) { name } }", id=tag["id"]) == {"tag": {"name": TYPED}}
        await ask("mutation($input: In) { zoneCreate(input: $input) { id } }", input={"title": "examplezqxzones"})
        zones = await ask("{ zones { edges { node { title ... on Zone { __typename } } } totalCount } }")
        node = {"title": "examplezqxzones", "__typename": "Zone"}
        assert zones == {"zones": {"edges": [{"node": node}], "totalCount": 1}}

        async def rpc(number, method, **params):
            return await call(
                client, "POST", "/rpc", {"jsonrpc": "2.0", "id": number, "method": method, "params": params}
            )

        await rpc(1, "host.get")
        host = (await rpc(2, "host.create", name="examplezqxhosts"))["result"]
        assert (await rpc(3, "host.get"))["result"] == [{"id": 4, "name": "Ann"}, host]
        assert len((await rpc(9, "host.get", ids=[4]))["result"]) == 1
        answer = await rpc(4, "host.get", id=host["id"])
        assert (answer["id"], answer["result"][0]) == (4, host)
    assert len(api.seen) == 5


async def test_without_safe_mode_there_is_no_overlay():
    office = Office({"/api/users": []})
    async with through_gate(office, safe_mode=False) as (_, client):
        await call(client, "POST", "/api/users", {"name": TYPED})
        assert await call(client, "GET", "/api/users") == []
        await call(client, "GET", f"/api/users/{TYPED}")
    assert len(office.arrived) == 3


@pytest.mark.parametrize(
    ("real", "form"),
    [(17, r"\d{15}"), ("17", r"\d{15}"), ("ORD-17", r"ORD-\d{15}"), ("cus_N4fQ8xK2mZ7pLw", r"cus_\d{15}"),
     ("507f1f77bcf86cd799439011", r"\d{24}"), ("gid://shop/Order/17", r"gid://shop/Order/\d{15}"), ("Ann", r"example\d{15}")],
)  # fmt: skip
def test_a_made_up_id_has_the_format_of_a_real_one(real, form):
    assert type(made_up_id(1, real)) is type(real)
    assert re.fullmatch(form, str(made_up_id(1, real)))


def escaped(form):
    return lambda data: b"".join(form % byte for byte in data)


ESCAPES = [lambda data: data, escaped(b"%%%02X"), escaped(b"\\u%04x"), escaped(b"&#%d;"), escaped(b"%%25%02x")]
LAYERS = [base64.b64encode, base64.urlsafe_b64encode, binascii.b2a_hex, partial(gzip.compress, mtime=0), zlib.compress]


def disguised(chance, number):
    """A made-up id or a typed name, among other text and under up to two encodings."""
    whole, as_uuid = made_up_id(number, 1), made_up_id(number, REAL_UUID)
    varint = bytes(whole >> shift & 0x7F | 0x80 * (shift < 49) for shift in range(0, 50, 7))
    texts = [str(whole), f"{whole:,}", as_uuid, as_uuid.replace("-", ""), TYPED, TYPED.upper()]
    forms = [text.encode(chance.choice(["utf-8", "utf-16-le"])) for text in texts]
    forms += [struct.pack(layout, whole) for layout in (">q", "<q", ">d", "<d")] + [varint, uuid.UUID(as_uuid).bytes]
    data = chance.choice(forms)
    for layer in chance.choices(LAYERS, k=chance.randrange(3)):
        data = layer(b'{"k":"'[: chance.randrange(7)] + chance.choice(ESCAPES)(data) + b'"}')
    return data


async def test_no_made_up_id_reaches_the_site_whatever_is_allowed():
    chance, api, heard = random.Random(5), Api(), []

    async def listen(request):
        await (socket := web.WebSocketResponse()).prepare(request)
        heard.extend([message.data async for message in socket])
        return socket

    api.app = web.Application()
    api.app.router.add_get("/socket", listen)
    api.app.router.add_route("*", "/{path:.*}", api._handle)
    async with through_gate(api, allow=["POST /open/**", "WS /socket"], rate=1000) as (_, client):
        await call(client, "POST", "/api/users", {"name": TYPED})
        async with client.ws_connect("/socket") as page:
            for turn in range(60):
                data = disguised(chance, chance.randrange(1000))
                text = quote(data, safe="")
                await page.send_bytes(data)
                places = [{"url": f"/open/{text}"}, {"url": f"/open/a?where={text}"}, {"headers": {"X-Record": text}}]
                places += [{"data": data}, {"data": data, "compress": "deflate"}]
                await client.post(**{"url": f"/open/{turn}"} | chance.choice(places))  # a repeat would be delayed
                await client.post(
                    "/open/b", headers={"Referer": f"http://ui.example/{text}", "Cookie": f"a={text}; b=1"}
                )
            await page.send_str("ping")
            await page.close(message=TYPED.encode())
        await client.post(f"/open/{chance.randrange(10**14, 10**15)}/examplezqxother", data=chance.randbytes(9999))
    passed = [(seen.path, seen.headers["Referer"], seen.headers["Cookie"]) for seen in api.seen[:-1]]
    assert (passed, heard) == ([("/open/b", "http://ui.example/", "b=1")] * 60, ["ping"])
    assert len(api.seen[-1].body) == 9999


APP = """<main></main><script>
const main = document.querySelector("main");
const send = (method, path, body) =>
  fetch("/api" + path, {method, headers: {"content-type": "application/json"}, body: JSON.stringify(body)}).then(r => r.json());
async function draw() {
  const { hooks } = await send("GET", "/hooks");
  main.innerHTML = `<form><label>Name <input name=name></label><button>Create</button></form>
    <table>${hooks.map(hook => `<tr><td>${hook.name}<td><button type=button>Delete</button>`).join("")}</table>`;
  main.querySelector("form").onsubmit = async (event) => {
    event.preventDefault();
    const hook = await send("POST", "/hooks", {name: event.target.name.value, events: []});
    document.cookie = `last=${hook.id}`;
    history.replaceState(null, "", `/?open=${hook.id}`);
    await send("GET", `/hooks/${hook.id}`);
    await send("GET", `/hooks/by-name/${hook.name}/deliveries`);
    await send("PATCH", `/hooks/${hook.id}`, {id: hook.id, paused: true});
    await send("POST", "/graphql", {query: "{ me { id } }"});
    const listed = (await send("GET", "/hooks")).hooks;
    if (listed.length) await send("DELETE", `/hooks/${listed[0].id}`);
  };
}
draw();
</script>"""


async def test_a_crawl_reaches_what_follows_a_create_and_publishes_nothing_made_up(tmp_path):
    ledger = []

    @web.middleware
    async def keep(request, handler):
        ledger.append(f"{request.method} {request.path_qs} {dict(request.headers)} {await request.text()}")
        return await handler(request)

    office = Office({"/": APP, "/api/hooks": {"hooks": [], "total": 0}, "/api/graphql": {"data": {"me": {"id": 1}}}})
    office.app.middlewares.append(keep)
    result = await crawl_office(office, tmp_path, tabs=1)
    assert {line for line in office.arrived if not line.startswith("GET")} == {"POST /api/graphql"}
    assert [line for line in ledger if MADE_UP_ID.search(line) or "zqx" in line] == []
    passed = [entry["response"] for entry in recorded(tmp_path) if not entry.get("_held")]
    assert "zqx" not in json.dumps(passed)
    assert ([hold.rule for hold in result.holds if hold.rule], result.trips) == ([], [])
    operations = {
        (operation.method, operation.path.partition("{")[0]): operation for operation in result.catalog.operations
    }
    assert {("PATCH", "/api/hooks/"), ("DELETE", "/api/hooks/"), ("GET", "/api/hooks/by-name/")} <= operations.keys()
    opened = operations["GET", "/api/hooks/"]
    assert (opened.effect, opened.responses, opened.links) == ("unknown", [], [])
    for name in ("catalog.json", "openapi.json"):
        text = (tmp_path / name).read_text()
        assert not MADE_UP_ID.search(text) and "zqx" not in text
