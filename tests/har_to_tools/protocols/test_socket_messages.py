"""Named messages on a socket: what a recording gives, and calls to real servers on loopback."""

import asyncio
import json
from contextlib import asynccontextmanager

import pytest
from aiohttp import web
from hypothesis import given
from hypothesis import strategies as st

from har_to_tools import Client, Login, WriteRefusedError, execute_async
from har_to_tools.config.site import Site
from har_to_tools.errors import InputError
from har_to_tools.har.reader import Exchange
from har_to_tools.har.request import Request
from har_to_tools.protocols.polling import join_payload
from har_to_tools.protocols.registry import recognise, unpack
from tests.support.hars import entry, published_text, targets
from tests.support.servers import serve

TOKEN = "tok-8fK2mQ9xLp41Zr7c"
LOGIN = Login(token=TOKEN)


def socket(url, *messages, **notes):
    """Each message is `"> text"` from the app, `"< text"` from the server, or such a sign and a JSON value."""
    pairs = [(item[0], item[2:]) if isinstance(item, str) else (item[0], json.dumps(item[1])) for item in messages]
    recorded = [{"type": "send" if sign == ">" else "receive", "opcode": 1, "data": data} for sign, data in pairs]
    url = url.replace("http", "ws", 1) if "://" in url else f"wss://shop.example{url}"
    return entry(f"GET {url}", status=101, _webSocketMessages=recorded, **notes)


def calls(catalog):
    return {operation.binding.call: operation for operation in catalog.operations}


def arguments(operation):
    return set(operation.body["application/json"].get("properties", ()))


@asynccontextmanager
async def socket_server(answer, *greeting):
    """`answer(text)` gives the frames to send, with None to close. Yields the URL and the frames that arrived."""
    arrived = []

    async def handle(request):
        await (connection := web.WebSocketResponse()).prepare(request)
        for frame in greeting:
            await connection.send_str(frame)
        async for message in connection:
            arrived.append(message.data)
            for frame in answer(message.data):
                if frame is None:
                    await connection.close()
                else:
                    await connection.send_str(frame if isinstance(frame, str) else json.dumps(frame))
        return connection

    app = web.Application()
    app.router.add_get("/{path:.*}", handle)
    async with serve(app) as url:
        yield url, arrived


# An app that numbers its messages, and signs in with one


def result(number, value):
    return {"id": number, "type": "result", "success": True, "result": value}


def hub_recording(url):
    return [
        socket(f"{url}/live", (">", {"id": 9, "type": "lamps/delete", "lamp_id": "a"}), _held=True),
        socket(
            f"{url}/live",
            ("<", {"type": "auth_required"}),
            (">", {"type": "auth", "access_token": TOKEN, "user_agent": "Blumex tablet"}),
            ("<", {"type": "auth_ok"}),
            (">", {"id": 1, "type": "supported_features", "features": {"coalesce": 1}}),
            (">", {"id": 2, "type": "lamps/list", "page": 1}),
            (">", {"id": 3, "type": "get_config"}),
            ("<", [result(3, {"version": "1"}), result(2, [{"lamp_id": "a", "owner": "Marisol Okafor"}])]),
            (">", {"id": 4, "type": "subscribe_events"}),
            ("<", result(4, None)),
            ("<", {"id": 4, "type": "event", "event": {"level": 1}}),
            (">", {"id": 5, "type": "ping"}),
            (">", {"id": 6, "type": "unsubscribe_events", "subscription": 4}),
        ),
    ]


def hub(text):
    message = json.loads(text)
    number = message.get("id")
    match message["type"]:
        case "auth" if message["access_token"] == TOKEN:
            return [{"type": "auth_ok"}]
        case "auth":
            return [{"type": "auth_invalid", "message": "Invalid access token"}, None]
        case "lamps/list" if message.get("page") == 0:
            return [{"id": number, "type": "result", "success": False, "error": {"message": "No such page"}}]
        case "lamps/list":
            return [
                {"type": "ping"},
                {"type": "news"},
                f'[{json.dumps(result(99, 0))},{{"id":{number},"result":1.10}}]',
            ]
        case "subscribe_events":
            return [result(number, None), {"id": number, "type": "event", "event": {"level": 2}}]
        case "lamps/delete":
            return [None]
    return []


def test_each_name_is_an_operation_with_its_own_response(catalog_of, tmp_path):
    found = calls(catalog_of(*hub_recording("https://shop.example")))
    effects = {name: operation.effect for name, operation in found.items()}
    assert effects == {"lamps/list": "read", "get_config": "read", "subscribe_events": "read", "lamps/delete": "write"}
    assert (arguments(found["lamps/list"]), arguments(found["lamps/delete"])) == ({"page"}, {"lamp_id"})
    assert "version" in str(found["get_config"].responses)
    assert "owner" in str(found["lamps/list"].responses)
    assert found["lamps/delete"].binding.wire == found["get_config"].binding.wire
    text = published_text(tmp_path / "out")
    assert [word for word in (TOKEN, "Blumex", "Marisol") if word in text] == []


async def test_a_call_signs_in_and_returns_the_response_with_its_id(catalog_of):
    async with socket_server(hub, '{"type":"auth_required"}') as (url, arrived):
        catalog = catalog_of(*hub_recording(url))
        async with Client(catalog, login=LOGIN) as client:
            listed = await client.call("list_lamps", {"page": 2})
            assert repr(listed.data["result"]) == "1.10"
            assert json.loads(arrived[0]) == {"type": "auth", "access_token": TOKEN}
            assert (await client.call("list_lamps", {"page": 0})).error == "No such page"
            assert (await client.call("subscribe_events")).data[1]["event"] == {"level": 2}
        assert '{"type": "pong"}' in arrived
        refused = await execute_async(catalog, "get_config", login=Login(token="expired"))
        assert (refused.status, "Invalid access token" in refused.error) == (401, True)
        arrived.clear()
        assert ((await execute_async(catalog, "get_config")).status, arrived) == (401, [])


async def test_a_write_needs_permission_and_is_sent_once(catalog_of):
    async with socket_server(hub, '{"type":"auth_required"}') as (url, arrived):
        catalog = catalog_of(*hub_recording(url))
        denying = {"site": Site(url=url, deny=["WS /live lamps/*"]), "allow_writes": True}
        for name, given_arguments, options in (
            ("delete_lamps", {"lamp_id": "a"}, {}),
            ("delete_lamps", {"lamp_id": "a"}, denying),
            ("get_config", {}, {"site": Site(url=url, deny=["WS /live auth"])}),
            ("list_lamps", {"page": 1, "sql": "DELETE FROM lamps"}, {}),
            ("list_lamps", {"page": 1, "purge": True}, {}),
        ):
            with pytest.raises(WriteRefusedError):
                await execute_async(catalog, name, given_arguments, login=LOGIN, **options)
        assert arrived == []
        lost = await execute_async(catalog, "delete_lamps", {"lamp_id": "a"}, login=LOGIN, allow_writes=True)
        assert ("may have been done" in lost.error, sum("delete" in frame for frame in arrived)) == (True, 1)


@pytest.mark.parametrize("ids", [(7, 3, 7), (41, 42), (5,)])
def test_the_id_of_a_record_is_an_argument(catalog_of, ids):
    messages = [[(">", {"type": "get_order", "id": id}), ("<", {"type": "order", "id": id})] for id in ids]
    held = socket("/live", (">", {"type": "delete_order", "id": 50}), _held=True)
    found = calls(catalog_of(held, socket("/live", *(message for pair in messages for message in pair))))
    assert [arguments(operation) for operation in found.values()] == [{"id"}, {"id"}]
    assert not any("id_key" in operation.binding.wire for operation in found.values())


def test_a_real_call_with_the_name_of_a_handshake_is_kept_and_never_replayed(catalog_of):
    messages = (
        {"type": "connect", "deviceId": 5},
        {"type": "vpn/connect"},
        {"action": "unsubscribe", "customerId": 5},
        {"type": "host/ping", "address": "a"},
        {"type": "login_history", "token": TOKEN},
    )
    catalog = catalog_of(socket("/live", *((">", message) for message in messages)))
    assert len(catalog.operations) == len(messages)
    assert not any(operation.binding.wire for operation in catalog.operations)


def test_a_name_may_be_spread_over_two_fields(catalog_of):
    catalog = catalog_of(
        socket("/a", *((">", {"type": kind, "action": "list"}) for kind in ("user", "order"))),
        socket("/b", *((">", {"type": "invoke", "method": name, "params": {}}) for name in ("getUser", "getOrder"))),
        socket("/c", *((">", {"type": "orders/list", "event": event}) for event in ("paid", "late"))),
    )
    assert {name: operation.binding.envelope for name, operation in calls(catalog).items()} == {
        "user.list": {"type": "user", "action": "list"},
        "order.list": {"type": "order", "action": "list"},
        "getUser": {"type": "invoke", "method": "getUser"},
        "getOrder": {"type": "invoke", "method": "getOrder"},
        "orders/list": {"type": "orders/list"},
    }


def test_a_socket_io_packet_on_another_kind_of_socket_is_left_out(catalog_of):
    recorded = socket("/live", '> 421["getStock",{"a":1}]', "< 431[1]", (">", {"type": "getUser"}))
    assert list(calls(catalog_of(recorded))) == ["getUser"]


def test_a_message_that_is_nested_too_deeply_is_left_out(catalog_of):
    deep = '> {"type":"getTree","x":' + "[" * 300 + "]" * 300 + "}"
    assert list(calls(catalog_of(socket("/live", deep, (">", {"type": "getUser"}))))) == ["getUser"]


def test_a_rule_for_the_handshake_does_not_make_its_messages_reads(catalog_of):
    recorded = socket("/live", (">", {"type": "juggle"}), (">", {"type": "wobble"}), _effect="read")
    recorded["_webSocketMessages"][1]["_effect"] = "read"
    assert {name: call.effect for name, call in calls(catalog_of(recorded)).items()} == {"juggle": "unknown", "wobble": "read"}  # fmt: skip


def test_names_of_messages_and_namespaces_are_not_published_if_they_name_someone(catalog_of, tmp_path):
    customers = [{"id": 1, "company": "Blumex GmbH", "full_name": "Marisol Okafor"}]
    catalog_of(
        entry("GET /api/customers", customers),
        socket(
            "/live",
            (">", {"type": "hello", "okafor": True, "blumex": {}, "protocol": "blumex"}),
            (">", {"type": "blumex/list"}),
        ),
        socket("/socket.io/?EIO=4", "> 40/blumex,", '> 42/blumex,1["getInbox"]', '> 42["inbox:marisol.okafor"]'),
    )
    text = published_text(tmp_path / "out").lower()
    assert [word for word in ("blumex", "marisol", "okafor") if word in text] == []


READ = ((">", {"type": "get_orders"}), ("<", {"type": "orders", "data": []}))


def after(first, url="/live"):
    return socket(url, (">", first), ("<", {"type": "ok"}), *READ)


@pytest.mark.parametrize(
    "write",
    [
        {"type": "payments/authorize", "params": ["pay_8f3k2j9d0s7h1g5q"]},
        {"method": "authorize", "params": ["***1***"]},
        {"method": "door.authorize", "params": ["front"]},
        {"method": "visitor.signIn", "params": ["***1***"]},
        {"method": "signIn", "params": ["Bob"]},
        {"method": "authorizeUser", "token": TOKEN},
        {"type": "authorize", "payment_token": TOKEN},
        {"type": "authorize", "token": TOKEN, "capture": True},
        {"type": "payment", "action": "authorize", "token": TOKEN},
        {"type": "printer", "action": "connect"},
        {"type": "auth", "action": "logout", "token": TOKEN},
    ],
)
def test_a_write_that_sounds_like_a_sign_in_is_an_operation_and_no_opening_step(catalog_of, write):
    found = calls(catalog_of(after(write)))
    assert found.pop("get_orders").binding.wire.get("opening", "wait") == "wait"
    assert [operation.effect != "read" for operation in found.values()] == [True]


@pytest.mark.parametrize(
    "step",
    [
        {"type": "authorize", "token": "{token}"},
        {"method": "public/auth", "params": {"api_key": "{token}"}},
        {"method": "auth.login_with_api_key", "params": ["{token}"]},
        {"msg": "method", "method": "login", "params": [{"resume": "{token}"}]},
        {"type": "hello", "headers": {"Authorization": "Bearer {token}"}, "capabilities": {"batch": True}},
        {"auth": "{token}"},
    ],
)
def test_a_plain_sign_in_is_replayed(catalog_of, step):
    (operation,) = catalog_of(after(json.loads(json.dumps(step).replace("{token}", "***1***")))).operations
    assert json.loads(operation.binding.wire["opening"].splitlines()[0]) == step


@pytest.mark.parametrize(
    "first",
    [
        {"type": "auth", "token": TOKEN, "tenant": "kowalczyk"},
        {"type": "auth", "token": TOKEN, "workspace_token": "kowalczyk"},
        {"type": "auth", "tokens": {"kowalczyk": "***1***"}},
        {"type": "auth", "token": TOKEN, "kowalczyk_type": "full"},
        {"type": "auth", "token": TOKEN, "grant_type": "revoke"},
        {"type": "auth", "token": TOKEN, "logout": {}},
        {"type": "login", "user": "ann", "password": "***1***", "kick_other_sessions": True},
        {"type": "login", "user": "ann", "password": "***1***", "new_password": "***2***"},
        {"type": "hello", "company": 7},
        {"type": "init", "tenantId": 7},
        {"method": "connect", "params": ["kowalczyk"]},
        '40{"token":"***1***","org":"kowalczyk"}',
        "40/admin?org=kowalczyk,",
    ],
)
async def test_a_call_is_refused_if_its_opening_cannot_be_replayed_whole(catalog_of, tmp_path, first):
    async with socket_server(lambda _: []) as (url, arrived):
        if isinstance(first, str):
            event = '42/admin,1["get_orders"]' if "/" in first else '421["get_orders"]'
            recorded = [socket(f"{url}/socket.io/?EIO=4", f"> {first}", f"> {event}")]
        else:
            recorded = [after({"type": "hello", "version": "1"}, f"{url}/live"), after(first, f"{url}/live")]
        catalog = catalog_of(*recorded)
        (name,) = (operation.name for operation in catalog.operations if "get_orders" in operation.binding.call)
        with pytest.raises(InputError, match="opens its socket with"):
            await execute_async(catalog, name, login=LOGIN)
    assert arrived == []
    assert "kowalczyk" not in published_text(tmp_path / "out")


async def test_a_tenant_in_the_sockets_url_is_never_left_out(catalog_of):
    async with socket_server(lambda _: ['{"type":"orders"}', None]) as (url, arrived):
        catalog = catalog_of(socket(f"{url}/live?company_id=blumex", *READ))
        with pytest.raises(InputError, match="company_id"):
            await execute_async(catalog, "get_orders")
        assert arrived == []
        assert (await execute_async(catalog, "get_orders", {"company_id": "a"})).data == [{"type": "orders"}]


# Other conventions: the recorded messages, a call, what must arrive, the answers, and the result

CONVENTIONS = {
    "JSON-RPC with a password": (
        "/api",
        [
            (">", {"jsonrpc": "2.0", "id": "a1", "method": "auth.login", "params": ["ann", "***1***"]}),
            ("<", {"jsonrpc": "2.0", "id": "a1", "result": True}),
            (">", {"jsonrpc": "2.0", "id": "7", "method": "pool.query", "params": {"limit": 1}}),
        ],
        {"limit": 5},
        {
            '{"jsonrpc":"2.0","id":"0","method":"auth.login","params":["bo","se\\"cret"]}': ['{"id":"0","result":true}'],
            '{"method":"pool.query","jsonrpc":"2.0","params":{"limit":5},"id":"2000000003"}': [
                '{"id":"2000000003","method":"ask","params":[]}',
                '{"id":"2000000003","result":[]}',
            ],
        },
        {"id": "2000000003", "result": []},
    ),
    "Meteor over SockJS": (
        "/sockjs/482/kx3jq9vz/websocket",
        [
            "< o",
            (">", ['{"msg":"connect","version":"1","support":["1","pre2"]}']),
            "< a" + json.dumps(['{"msg":"connected","session":"Zk3x9QpL2mN8vB1c"}']),
            (">", ['{"msg":"method","method":"getRooms","params":[1],"id":"1"}']),
            "< a" + json.dumps(['{"msg":"result","id":"1","result":[]}']),
        ],
        {"body": [2]},
        {
            '{"msg":"connect","version":"1","support":["1","pre2"]}': ['{"msg":"connected"}'],
            '{"method":"getRooms","msg":"method","params":[2],"id":"2000000003"}': ['{"msg":"result","id":"2000000003","result":[4]}'],
        },
        {"msg": "result", "id": "2000000003", "result": [4]},
    ),
    "SignalR": (
        "/hub?id=Zk3x9QpL2mN8vB1cAAAB",
        [
            '> {"protocol":"json","version":1}\x1e',
            "< {}\x1e",
            '> {"arguments":[],"invocationId":"0","target":"GetStock","type":1}\x1e',
            '< {"type":6}\x1e{"type":3,"invocationId":"0","result":7}\x1e',
        ],
        {},
        {
            '{"protocol":"json","version":1}\x1e': ["{}\x1e"],
            '{"target":"GetStock","type":1,"arguments":[],"invocationId":"2000000003"}\x1e': [
                '{"type":6}\x1e{"type":3,"invocationId":"2000000003","result":8}\x1e'
            ],
        },
        {"type": 3, "invocationId": "2000000003", "result": 8},
    ),
    "an id that comes back under another key": (
        "/ws",
        [(">", {"action": "get_statuses", "seq": 1}), ("<", {"event": "typing", "seq": 1}), ("<", {"seq_reply": 1, "result": {}})],
        {},
        {'{"action":"get_statuses","seq":1}': ['{"event":"typing","seq":1}', '{"seq_reply":1,"result":2}']},
        {"seq_reply": 1, "result": 2},
    ),
    "no ids": (
        "/ws",
        [(">", {"messageType": "listUsers"}), ("<", {"messageType": "users", "data": []})],
        {},
        {'{"messageType":"listUsers"}': ['{"messageType":"tick"}', '{"messageType":"users","data":[1]}']},
        [{"messageType": "users", "data": [1]}],
    ),
    "Socket.IO in a namespace": (
        "/socket.io/?EIO=4&transport=websocket",
        ['< 0{"sid":"a"}', '> 40/admin,{"token":"***1***"}', "< 40/admin,{}", '> 42/admin,1["orders:list",{"page":1}]', "< 43/admin,1[null,[]]"],
        {"page": 2},
        {
            f'40/admin,{{"token":"{TOKEN}"}}': ['42/admin,["welcome"]', "40/admin,{}"],
            '42/admin,4["orders:list",{"page":2}]': ["2"],
            "3": ['434["of another namespace"]', "43/admin,4[null,[5]]"],
        },
        [5],
    ),
}  # fmt: skip


@pytest.mark.parametrize("convention", CONVENTIONS)
async def test_other_conventions(catalog_of, convention):
    path, messages, given_arguments, script, expected = CONVENTIONS[convention]

    def answer(frame):  # the order of an object's fields does not matter
        return next((frames for sent, frames in script.items() if sorted(sent) == sorted(frame)), [None])

    async with socket_server(answer, *(['0{"sid":"b"}'] if "EIO" in path else [])) as (url, arrived):
        catalog = catalog_of(socket(url + path, *messages))
        (operation,) = catalog.operations
        assert not operation.parameters
        login = Login(username="bo", password='se"cret') if "password" in convention else LOGIN
        outcome = await execute_async(catalog, operation.name, given_arguments, login=login)
        assert (outcome.error, outcome.data, len(arrived)) == ("", expected, len(script)), arrived


# Long polling


@pytest.mark.parametrize("engine", [3, 4])
async def test_socket_io_by_polling(catalog_of, engine):
    def payload(*packets):
        return "\x1e".join(packets) if engine == 4 else "".join(f"{len(packet)}:{packet}" for packet in packets)

    outbox = asyncio.Queue()

    async def handle(request):
        if "sid" not in request.query:
            return web.Response(text=payload('0{"sid":"s"}', *["40"] * (engine == 3)))
        if request.method == "GET":
            return web.Response(text=await outbox.get())
        answers = {
            payload("40"): ["40{}"],
            payload('424["orders:list",{"page":2}]'): ['42["news"]', '434[{"total":3}]'],
        }
        outbox.put_nowait(payload(*answers.get(await request.text(), ["1"])))
        return web.Response(text="ok")

    app = web.Application()
    app.router.add_route("*", "/socket.io/", handle)
    async with serve(app) as url:
        address = f"{url}/socket.io/?EIO={engine}&transport=polling&t=Oab1&sid=Zk3x9QpL2mN8vB1c"
        catalog = catalog_of(  # the poll that brings the response starts before the request
            entry(f"GET {address}", payload("2", '437[{"total":1}]'), media="text/plain", time=50),
            entry(
                f"POST {address}",
                "ok",
                body=payload("3", '427["orders:list",{"page":1}]'),
                sent_as="text/plain",
                time=5,
            ),
        )
        assert targets(catalog) == ["POST /socket.io/ orders:list"]
        assert "total" in str(catalog.operations[0].responses)
        assert (await execute_async(catalog, "orders_list", {"page": 2})).data == {"total": 3}


def test_the_requests_of_other_transports_are_no_operations(catalog_of):
    catalog = catalog_of(
        entry("GET /sockjs/info?t=1", {"websocket": True, "origins": ["*:*"], "entropy": 5}),
        entry("GET /signalr/start?transport=webSockets&clientProtocol=1.5&connectionToken=a", {"Response": "started"}),
        entry("POST /cometd/handshake", [{"successful": True}], body=[{"channel": "/meta/handshake"}]),
        entry("GET /api/info", {"websocket": True}),
    )
    assert targets(catalog) == ["GET /api/info"]


KEYS = st.sampled_from(["type", "id", "method", "params", "token", "jsonrpc", "seq", "target", "error", "auth"])
WORDS = st.sampled_from(["auth", "login", "list", "subscribe", "connect", "ping", "1", "²", "9" * 5000, "\ud800", ""])
VALUES = st.recursive(
    st.none() | st.integers(0, 3) | st.floats() | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner),
    max_leaves=8,
)
FRAMES = st.builds(
    lambda head, value: head + json.dumps(value), st.sampled_from(["", "", "a", "40", "421", "431", "42/a,"]), VALUES
)


@given(st.lists(st.tuples(st.sampled_from("<>"), FRAMES), max_size=6), st.sampled_from(["/a", "/a?EIO=4"]))
def test_whatever_a_socket_carries_each_unpacked_exchange_is_one_named_call(messages, path):
    recorded = socket(path, *(f"{sign} {frame}" for sign, frame in messages))
    exchange = Exchange(Request("GET", recorded["request"]["url"]), 101, "", None, [], "", False, "", recorded)
    for unpacked in list(unpack([exchange]))[1:]:
        protocol, (call,) = recognise(unpacked.request)
        assert (protocol.rule_method, bool(call.name)) == ("WS", True)


@given(
    st.lists(
        st.sampled_from(["2", "40", "40/a,"]) | st.builds(lambda text: f"42{json.dumps([text])}", st.text()), min_size=1
    )
)
def test_the_packets_of_an_old_polling_body_are_found(packets):
    assert join_payload("".join(f"{len(packet)}:{packet}" for packet in packets)).split("\x1e") == packets
