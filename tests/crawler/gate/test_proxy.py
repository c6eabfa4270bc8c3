"""The gate with a plain HTTP client in the browser's place."""

import asyncio
import gzip
import json
import time
from contextlib import asynccontextmanager

import aiohttp
import pytest
from aiohttp import web
from multidict import CIMultiDict

from crawler import Site
from crawler.gate import mocks, policy, tabs
from crawler.gate.gate import Gate
from crawler.gate.har_writer import HarWriter
from crawler.gate.triggers import Trigger
from har_to_tools import convert
from har_to_tools.har.request import Request
from har_to_tools.privacy.masking import Masker
from har_to_tools.safety.verdict import Cause
from tests.support.servers import Office, private_ca, serve


@asynccontextmanager
async def through_gate(office, tls=None, safe_mode=True, **settings):
    async with serve(office.app, tls) as url, Gate(Site(url=url, **settings), safe_mode=safe_mode) as gate:
        gate.seen = []
        gate.observers.append(gate.seen.append)
        async with aiohttp.ClientSession(
            url,
            proxy=f"http://127.0.0.1:{gate.listener.port}",
            connector=aiohttp.TCPConnector(ssl=False),
            headers={"User-Agent": gate.identity.user_agent("Test")},
        ) as client:
            yield gate, client


async def test_a_stranger_cannot_use_the_gate_and_the_site_never_sees_its_mark():
    async def echo(request):
        return web.json_response(dict(request.headers))

    office = Office({"/echo": echo})
    async with through_gate(office) as (gate, client):
        assert (await client.get("/a", headers={"User-Agent": "curl"})).status == 403
        assert gate.identity.secret not in await (await client.get("/echo")).text()
    assert office.arrived == ["GET /echo"]


async def test_nothing_passes_when_the_policy_raises(monkeypatch):
    monkeypatch.setattr(policy, "decide", lambda *_: 1 / 0)
    office = Office({})
    async with through_gate(office) as (gate, client):
        await client.get("/api/users")
        await client.delete("/api/users/1")
    assert office.arrived == []
    assert [exchange.decision.reason for exchange in gate.seen] == ["the policy failed on it (ZeroDivisionError)"] * 2


async def test_the_sites_certificate_is_verified(tmp_path):
    tls, ca_file = private_ca(tmp_path)
    office = Office({})
    async with through_gate(office, tls) as (_, client):
        response = await client.get("/a")
        assert (response.status, "ca_file" in await response.text(), office.arrived) == (502, True, [])
    async with through_gate(Office({}), tls, ca_file=ca_file) as (_, client):
        assert await (await client.get("/a")).json() == {"ok": True}


@pytest.mark.parametrize("is_tls", [False, True])
async def test_an_upstream_proxy_carries_the_traffic(tmp_path, is_tls):
    tls, ca_file = private_ca(tmp_path)
    heads = []

    async def pipe(reader, writer):
        while data := await reader.read(65536):
            writer.write(data)
        writer.close()

    async def corporate_proxy(reader, writer):
        heads.append(head := await reader.readuntil(b"\r\n\r\n"))
        port = int(head.split(b"127.0.0.1:")[1].split()[0].split(b"/")[0])
        site_reader, site_writer = await asyncio.open_connection("127.0.0.1", port)
        (writer if is_tls else site_writer).write(b"HTTP/1.1 200 OK\r\n\r\n" if is_tls else head)
        await asyncio.gather(pipe(reader, site_writer), pipe(site_reader, writer), return_exceptions=True)

    server = await asyncio.start_server(corporate_proxy, "127.0.0.1", 0)
    proxy = f"http://jo:pw@127.0.0.1:{server.sockets[0].getsockname()[1]}"
    async with through_gate(Office({}), tls if is_tls else None, ca_file=ca_file, proxy=proxy) as (_, client):
        assert await (await client.get("/a")).json() == {"ok": True}
    server.close()
    assert b"Proxy-Authorization: Basic am86cHc=" in heads[0]


async def test_compressed_responses_are_recorded_plain_and_cookies_stay_apart():
    async def packed(request):
        headers = CIMultiDict([("Content-Encoding", "gzip"), ("Set-Cookie", "a=1"), ("Set-Cookie", "b=2")])
        return web.Response(body=gzip.compress(b'{"n": 1}'), headers=headers, content_type="application/json")

    async with through_gate(Office({"/a": packed})) as (gate, client):
        response = await client.get("/a")
        assert (await response.json(), response.headers.getall("Set-Cookie")) == ({"n": 1}, ["a=1", "b=2"])
    assert gate.seen[0].response.body == b'{"n": 1}'


async def test_the_crawlers_own_request_is_sent_and_recorded_only_if_it_reads():
    async def packed(request):
        return web.Response(
            body=gzip.compress(b"[1]"), headers={"Content-Encoding": "gzip"}, content_type="application/json"
        )

    office = Office({"/api/users": packed})
    async with serve(office.app) as url, Gate(Site(url=url, deny=["/api/keys"]), safe_mode=False) as gate:
        gate.observers.append((seen := []).append)
        for method, path in [("DELETE", "/api/users/1"), ("GET", "/api/users/1/delete"), ("GET", "/api/keys")]:
            assert await gate.send_read(Request(method, url.rstrip("/") + path)) is None
        exchange = await gate.send_read(Request("GET", url.rstrip("/") + "/api/users"))
    assert (office.arrived, seen, exchange.response.value) == (["GET /api/users"], [exchange], [1])


async def test_a_stream_that_never_ends_is_relayed_and_recorded():
    async def events(request):
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)
        await response.write(b"data: 1\n\n")
        await asyncio.Event().wait()

    async with through_gate(Office({"/events": events})) as (gate, client):
        assert await (await client.get("/events")).content.readline() == b"data: 1\n"
    assert gate.seen[0].response.body == b"data: 1\n\n"


async def echo_messages(request):
    socket = web.WebSocketResponse(protocols=["chat"])
    await socket.prepare(request)
    async for message in socket:
        await socket.send_str(message.data)
    return socket


async def test_socket_messages_pass_or_are_held_one_by_one(tmp_path):
    tls, ca_file = private_ca(tmp_path)
    async with (
        through_gate(Office({"/ws": echo_messages}), tls, ca_file=ca_file) as (gate, client),
        client.ws_connect("/ws", protocols=["chat"]) as socket,
    ):
        await socket.send_str('{"op": "remove"}')
        await socket.send_str("ping")
        assert (await socket.receive_str(), socket.protocol) == ("ping", "chat")
    assert [exchange.messages[0].data for exchange in gate.seen if exchange.is_held] == ['{"op": "remove"}']


@pytest.mark.parametrize(("opened_by", "passes"), [(Cause.PAGE, True), (Cause.CONTROL, False), (Cause.OPENER, False)])
async def test_a_late_message_is_trusted_no_further_than_what_opened_its_socket(opened_by, passes):
    message = '{"action": "unsubscribe", "memberId": 7}'
    async with through_gate(Office({"/ws": echo_messages})) as (gate, client):
        _, tab = gate.new_tab()
        tab.begin(Trigger("Leave", opened_by))
        async with client.ws_connect("/ws") as socket:
            tab.begin(Trigger("The next page"))
            await socket.send_str(message)
            await socket.send_str("ping")
            assert await socket.receive_str() == (message if passes else "ping")


async def test_a_tab_is_busy_until_its_socket_opens_and_a_controls_message_has_a_reply():
    was_busy = []

    async def reply(request):
        was_busy.append(tab.is_busy)
        await (socket := web.WebSocketResponse()).prepare(request)
        async for message in socket:
            was_busy.append(tab.is_busy)
            await socket.send_str(message.data)
        return socket

    async with through_gate(Office({"/ws": reply})) as (gate, client):
        _, tab = gate.new_tab()
        async with client.ws_connect("/ws") as socket:
            for cause in (Cause.PAGE, Cause.CONTROL):
                tab.begin(Trigger(cause=cause))
                await socket.send_str('{"type": "list_members"}')
                await socket.receive_str()
                assert not tab.is_busy
    assert was_busy == [True, False, True]


@pytest.mark.parametrize(
    ("call", "event", "reply"),
    [
        ('{"id": N, "type": "list_members"}', '{"id": 99, "type": "event"}', '{"id": N, "type": "result"}'),
        ('{"type": "list_members", "page": "pN"}', '{"type": "clock", "at": 5}', '{"rows": []}'),
        ('{"type": "get_member", "id": 7N}', '{"type": "clock", "at": 5}', '{"type": "done", "member": {}}'),
        ('42N["list_members"]', '42["clock", 5]', "43N[[]]"),
    ],
)
async def test_an_event_does_not_end_the_wait_for_a_reply(call, event, reply):
    replies = asyncio.Queue()

    async def chatter(request):
        await (socket := web.WebSocketResponse()).prepare(request)
        await socket.send_str(event)
        async for _ in socket:
            await socket.send_str(event)
            await socket.send_str(await replies.get())
        return socket

    async with through_gate(Office({"/ws": chatter})) as (gate, client):
        _, tab = gate.new_tab()
        async with client.ws_connect("/ws") as socket:
            await socket.receive_str()
            tab.begin(Trigger("Members", Cause.CONTROL))
            for number in "1234":
                await socket.send_str(call.replace("N", number))
                assert (await socket.receive_str(), tab.is_busy) == (event, True)
                replies.put_nowait(reply.replace("N", number))
                await socket.receive_str()
                assert not tab.is_busy


@pytest.mark.parametrize("transport", ["http", "socket"])
@pytest.mark.parametrize(
    ("cause", "is_reloaded", "passes"),
    [(Cause.CONTROL, False, False), (Cause.CONTROL, True, True), (Cause.PAGE, False, True)],
)
async def test_what_follows_a_response_that_nobody_waited_for_keeps_its_control(
    transport, cause, is_reloaded, passes, monkeypatch
):
    monkeypatch.setattr(tabs, "_BUSY_FOLLOW_UP_SECONDS", 60)  # a busy machine must not outlast it

    async def move_on():
        await tab.wait_until_idle(time.monotonic() + 0.01)
        tab.begin(Trigger("The next page"))

    async def slow(_request):
        await move_on()
        return web.json_response({})

    async def slow_socket(request):
        await (socket := web.WebSocketResponse()).prepare(request)
        async for _ in socket:
            await move_on()
            await socket.send_str('{"id": 1, "result": {}}')
        return socket

    office = Office({"/parcels/5": slow, "/ws": slow_socket})
    async with through_gate(office) as (gate, client), client.ws_connect("/ws") as socket:
        _, tab = gate.new_tab()
        tab.begin(Trigger("Go", cause))
        if transport == "http":
            await (await client.get("/parcels/5")).read()
        else:
            await socket.send_str('{"id": 1, "type": "get_parcel"}')
            await socket.receive_str()
        await client.get("/parcels")
        tab.begin(Trigger("The next page", is_fresh=is_reloaded))
        await client.get("/parcels/5/dispatch")
    assert "GET /parcels" in office.arrived
    assert ("GET /parcels/5/dispatch" in office.arrived) == passes


async def test_a_late_response_does_not_lift_the_limits_of_a_field(monkeypatch):
    monkeypatch.setattr(tabs, "_BUSY_FOLLOW_UP_SECONDS", 60)
    office = Office({})
    async with through_gate(office) as (gate, client):
        _, tab = gate.new_tab()
        tab.note_response("slow", 10, Trigger("Book payment"), Cause.COMMAND)
        tab.begin(Trigger("Carrier", Cause.CONTROL, kind="field"))
        await client.get("/api/getParcel?id=5")
        tab.begin(Trigger("Carrier", Cause.CONTROL))
        await client.get("/api/getOrder?id=5")
    assert [line.partition("?")[0] for line in office.arrived] == ["GET /api/getOrder"]


@pytest.mark.parametrize(("has_settled", "passes"), [(False, False), (True, True)])
async def test_a_late_response_counts_until_the_page_has_settled(has_settled, passes, monkeypatch):
    monkeypatch.setattr(tabs, "_FOLLOW_UP_SECONDS", 0)
    monkeypatch.setattr(tabs, "_BUSY_FOLLOW_UP_SECONDS", 60)
    office = Office({})
    async with through_gate(office) as (gate, client):
        _, tab = gate.new_tab()
        tab.settled_at = time.monotonic()
        tab.note_response("slow", 10, Trigger("Go"), Cause.CONTROL)
        if has_settled:
            tab.settled_at = time.monotonic()
        await client.get("/parcels/5/dispatch")
    assert bool(office.arrived) == passes


async def test_a_late_response_to_a_control_does_not_replace_one_to_a_command(monkeypatch):
    monkeypatch.setattr(tabs, "_BUSY_FOLLOW_UP_SECONDS", 60)
    async with through_gate(Office({})) as (gate, client):
        _, tab = gate.new_tab()
        tab.note_response("slow", 10, Trigger("Book payment"), Cause.COMMAND)
        tab.note_response("slower", 20, Trigger("Go"), Cause.CONTROL)
        await client.get("/parcels/5/dispatch")
    assert [(seen.trigger.label, seen.decision.cause) for seen in gate.seen] == [("Book payment", Cause.COMMAND)]


async def test_a_request_of_no_tab_gets_a_page_and_a_control_only_if_the_tabs_agree(tmp_path):
    writer = HarWriter(tmp_path, Masker())
    writer.publish()
    async with through_gate(Office({})) as (gate, client):
        for title in ("Settings", "Customers"):
            _, tab = gate.new_tab()
            tab.page_id = writer.page(f"https://shop.example/{title}", title, 0)
            tab.begin(Trigger(f"All {title}", Cause.NAVIGATION, title))
            await client.get(f"/api/{title.lower()}")
            writer.record(gate.decide_own(Request("GET", gate.seen[-1].request.origin + "/api/taxes")))
    for exchange in gate.seen:
        writer.record(exchange)
    writer.close()
    callers = {operation.path: (operation.pages, operation.controls) for operation in convert(writer.path).operations}
    assert callers == {
        "/api/settings": (["Settings"], ["All Settings"]),
        "/api/customers": ([], []),
        "/api/taxes": ([], []),
    }


async def test_a_socket_is_not_redirected_past_the_policy():
    async def away(request):
        raise web.HTTPFound("/users/5/delete")

    office = Office({"/ws": away})
    async with through_gate(office) as (_, client):
        with pytest.raises(aiohttp.WSServerHandshakeError):
            await client.ws_connect("/ws")
    assert office.arrived == ["GET /ws"]


async def test_mocks_look_like_the_apps_responses_and_pass_cors():
    office = Office({"/api/users/1": {"code": 0, "message": "ok", "data": {"id": 1, "name": "a", "age": 3}}})
    origin = {"Origin": "https://ui.example"}
    async with through_gate(office) as (_, client):
        await (await client.get("/api/users/1")).read()
        preflight = await client.options("/api/users/1", headers=origin | {"Access-Control-Request-Method": "PUT"})
        response = await client.put("/api/users/1", json={"name": "b"}, headers=origin)
        assert preflight.headers["Access-Control-Allow-Methods"] == "PUT"
        assert response.headers["Access-Control-Allow-Origin"] == "https://ui.example"
        assert await response.json() == {"code": 0, "message": "ok", "data": {"id": 1, "name": "b", "age": 3}}
        rpc = await client.post("/rpc", json={"jsonrpc": "2.0", "id": 7, "method": "a.remove"})
        assert await rpc.json() == {"jsonrpc": "2.0", "id": 7, "result": {}}
        graphql = await client.post(
            "/graphql", json={"query": "mutation { made: addUser { ... on User { __typename name } } }"}
        )
        assert await graphql.json() == {"data": {"made": {"__typename": "User", "name": ""}}}
    assert office.arrived == ["GET /api/users/1"]


async def test_trackers_and_the_browsers_own_calls_are_refused(monkeypatch):
    async with through_gate(Office({})) as (gate, _):
        monkeypatch.setattr(gate.upstream, "send", lambda request: pytest.fail("it was sent"))
        headers = {"User-Agent": gate.identity.user_agent("Test")}
        async with aiohttp.ClientSession(proxy=f"http://127.0.0.1:{gate.listener.port}", headers=headers) as client:
            for host in ("www.google-analytics.com", "update.googleapis.com"):
                assert (await client.get(f"http://{host}/a")).status == 403
    assert gate.seen == []


async def test_configured_credentials_go_only_to_the_sites_own_origins():
    async def echo(request):
        return web.json_response(request.headers.get("Authorization"))

    async with serve(Office({"/a": echo}).app) as other, through_gate(Office({"/a": echo})) as (gate, client):
        gate.upstream.credentials["authorization"] = "Bearer mine"
        assert [await (await client.get(url)).json() for url in ("/a", f"{other}/a")] == ["Bearer mine", None]


async def test_requests_are_spaced_and_retry_after_is_obeyed():
    """Lower bounds only: a slow machine cannot break them."""

    async def busy(request):
        return web.Response(status=429, headers={"Retry-After": "1"})

    async with through_gate(Office({"/busy": busy}), rate=20) as (_, client):
        started = time.monotonic()
        await asyncio.gather(*(client.get(f"/a?n={n}") for n in range(11)))
        assert time.monotonic() - started >= 0.49
        started = time.monotonic()
        await client.get("/busy")
        await client.get("/b")
        assert time.monotonic() - started >= 1


async def test_a_repeated_read_does_not_load_the_site():
    office = Office({})
    async with through_gate(office) as (_, client):
        for body in ({"page": 1}, {"page": 1}, {"page": 2}):
            assert json.loads(await (await client.post("/api/search", json=body)).read()) == {"ok": True}
    assert len(office.arrived) == 2


def test_a_held_request_that_is_repeated_at_once_waits_longer_each_time(monkeypatch):
    responder, clock, delays = mocks.Mocks(), [100.0], []
    monkeypatch.setattr(mocks.time, "monotonic", lambda: clock[0])
    for _ in range(12):
        delays.append(responder.delay_for("poll"))
        clock[0] += delays[-1] + 0.01
    assert delays == [0, 0, 0, 0, 0, 1, 2, 4, 8, 16, 30, 30]
    clock[0] += 5
    assert responder.delay_for("poll") == 0
