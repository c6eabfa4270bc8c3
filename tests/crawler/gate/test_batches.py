"""The gate grades every call that a request carries, holds what it cannot read, and mocks in the call's protocol."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawler.gate.policy import RequestContext, Rules, decide
from crawler.gate.triggers import Trigger
from har_to_tools.config.rules import Rule
from har_to_tools.har.reader import Exchange
from har_to_tools.har.request import Request
from har_to_tools.protocols.registry import recognise, unpack
from har_to_tools.safety.verdict import Cause
from tests.support.batches import multipart_batch

READ, WRITE = "GET Orders?$top=2 HTTP/1.1", "DELETE Orders(5) HTTP/1.1"
MIXED = "multipart/mixed; boundary=b"
PAGE = [{"start": 0, "limit": 25}]


def get(path, headers=None):
    return Request("GET", f"https://shop.example{path}", headers)


def post(path, body, media="application/json", headers=None):
    text = body if isinstance(body, str) else json.dumps(body)
    return Request("POST", f"https://shop.example{path}", {"content-type": media} | (headers or {}), text.encode())


def batch(*messages):
    return post("/odata/$batch", multipart_batch(*messages), MIXED)


def json_batch(*requests):
    return post("/v1.0/$batch", {"requests": [{"id": "1", "method": "GET", "url": "/users"}, *requests]})


def direct(*methods, data=PAGE):
    return post("/router", [{"action": "Orders", "method": name, "data": data, "tid": 1} for name in methods])


def call_kw(method, in_path):
    params = {"model": "stock.move", "method": method, "args": [[7]], "kwargs": {}}
    return post(f"/web/dataset/call_kw/stock.move/{in_path}", {"jsonrpc": "2.0", "method": "call", "params": params})


def passes(request, **rules):
    parsed = {kind: (Rule.parse(text),) for kind, text in rules.items()}
    return decide(request, Rules(**parsed), RequestContext(Trigger(cause=Cause.NAVIGATION))).passes


@pytest.mark.parametrize(
    "request_",
    [
        batch(READ, "GET Users(5) HTTP/1.1\r\nAccept: application/json"),
        batch("GET SalesOrderSet?$skip=0&$top=20 HTTP/1.1", "GET ItemSet(Vbeln='1',Posnr='2') HTTP/1.1"),
        json_batch({"id": "2", "method": "get", "url": "teams"}),
        get("/api/trpc/order.list,user.me?batch=1&input={}"),
        direct("read", "getList"),
        direct("read", "readTypes", data=None),
        call_kw("web_read", "web_read"),
        get("/_next/data/Xk3_9QpL2mN8vB1cZr7Ta/orders/5.json?id=5"),
    ],
)
def test_reads_pass(request_):
    assert passes(request_)


@pytest.mark.parametrize(
    "request_",
    [
        batch(READ, WRITE),
        batch(READ, [WRITE]),
        batch(READ, "GET Orders(5)/Shop.Cancel HTTP/1.1"),
        batch(READ, "GET CancelOrder?Id='5' HTTP/1.1"),
        batch("GET DeleteOrderSet HTTP/1.1"),
        batch("GET Orders(action='delete') HTTP/1.1"),
        get("/odata/Orders(5)/StatusSet?value=paid"),
        get("/odata/StatusSet(Id='5',Status='X')"),
        direct("query", data=[{"action": "delete", "id": 5}]),
        post("/router", {"action": "Orders", "method": "query", "tid": 1, "metadata": {"action": "delete"}}),
        post("/api/trpc/order.list?batch=1", {"0": {}, "action": "delete"}),
        get("/api/trpc/order.sync?batch=1"),
        get("/shop.v1.OrderService/Ship?encoding=json&message={}"),
        batch("GET ResetSet HTTP/1.1"),
        post("/index.php", {"route": "/server/databases"}),
        get("/api/PasswordSet?id=5"),
        batch(f"{READ}\r\nX-HTTP-Method: DELETE"),
        batch(f"{READ}\r\n\r\n{WRITE}"),
        batch(f"{READ}\r\n{WRITE}"),
        batch("GET https://other.example/Orders HTTP/1.1"),
        batch(),
        post("/odata/$batch", multipart_batch(READ) + multipart_batch(WRITE), MIXED),
        post("/odata/$batch", multipart_batch(WRITE, boundary="x") + multipart_batch(READ), MIXED),
        post("/odata/$batch", multipart_batch(READ).replace("binary", "base64"), MIXED),
        post("/odata/$batch", multipart_batch(READ), MIXED, {"x-http-method": "DELETE"}),
        json_batch({"id": "2", "method": "PATCH", "url": "/users/5", "body": {}}),
        json_batch({"id": "2", "method": "GET", "Method": "DELETE", "url": "/users/5"}),
        json_batch({"id": "2", "url": "/users/5"}),
        post("/monitors", {"requests": [{"id": "1", "method": "GET", "url": "/users"}]}),
        post("/api/trpc/order.list,order.history?batch=1", {}),
        post("/api/trpc/order.list?batch=1", "?"),
        get("/api/trpc/order.list,auth.logout?batch=1"),
        direct("read", "destroy"),
        direct("read", data=[{"id": 5, "read": True}]),
        direct("readAndDelete", data=None),
        post("/router", {"action": "Notifications", "method": "read", "data": [5], "tid": 1}),
        direct("getList", data=[{"sql": "DELETE FROM orders"}]),
        call_kw("unlink", "web_read"),
        call_kw("web_read", "unlink"),
        post("/orders", [{"page": 1, "limit": 5}], "text/plain", {"next-action": "a1" * 20}),
        get("/_next/data/Xk3_9QpL2mN8vB1cZr7Ta/logout.json"),
        get("/orders/5/delete?callback=f", {"sec-fetch-dest": "script"}),
        get("/delete.php?page=orders"),
        get("/index.php?/api/v2/delete_case/5"),
        get("/index.php?s=/user/ban/5"),
    ],
)
def test_a_request_with_a_write_or_an_unreadable_part_is_held(request_):
    assert not passes(request_)


def test_rules_apply_to_each_request_of_a_batch():
    assert not passes(batch(READ, "GET Salaries HTTP/1.1"), deny="/odata/Salaries")
    assert not passes(get("/trpc/order.list,salary.list?batch=1"), deny="/trpc/salary.*")
    poll = post("/socket.io/?EIO=4&transport=polling", '42["listUsers"]', "text/plain")
    assert passes(poll)
    assert not passes(poll, deny="WS /socket.io listUsers")
    assert passes(batch(READ, "POST Report HTTP/1.1"), allow="POST /odata/Report")
    assert not passes(batch(WRITE, "POST Report HTTP/1.1"), allow="POST /odata/Report")


def mock(request):
    protocol, calls = recognise(request)
    return protocol.mock(request, calls, None)


def test_a_mock_answers_each_call():
    request = batch(READ, [WRITE, WRITE])
    response = mock(request)
    exchange = Exchange(request, 200, response.media, response.body, [], "xhr", False, "", {})
    assert [inner.status for inner in unpack([exchange])] == [200, 200, 200]
    assert [part["method"] for part in mock(direct("read", "destroy"))] == ["read", "destroy"]
    parts = mock(post("/trpc/a.save,b.save?batch=1", {"0": {"json": {"id": 4}}, "1": {"json": {"id": 5}}}))
    assert [part["result"]["data"]["json"]["id"] for part in parts] == [4, 5]
    assert mock(get("/orders/delete?callback=jq1", {"sec-fetch-dest": "script"})).body.startswith(b"jq1({")


PIECES = ["--b", "--c", "--", "\r\n", "\n", " ", "Content-Type: application/http", READ, "0:", "1:T2,", "[", "{", '"']


@given(st.lists(st.tuples(st.integers(0, 400), st.integers(0, 9), st.sampled_from(PIECES)), max_size=4), st.booleans())
def test_a_damaged_batch_never_hides_its_write(edits, is_in_change_set):
    text = multipart_batch(READ, [WRITE] if is_in_change_set else WRITE, READ)
    for start, length, piece in edits:
        text = text[:start] + piece + text[start + length :]
    request = post("/odata/$batch", text, MIXED)
    assert f"\n{WRITE}\r" not in text or not passes(request)


KEYS = st.sampled_from(["0", "json", "meta", "values", "error", "result", "data", "requests", "responses", "id", "url"])
VALUES = st.recursive(
    st.sampled_from([None, 0, 1, "GET", "Date", "$@1", "//["]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=12,
)


@given(VALUES, st.lists(VALUES, max_size=3), st.sampled_from(["/trpc/a,b?batch=1", "/trpc/a", "/$batch", "/orders"]))
def test_any_json_can_be_graded_mocked_and_unpacked(body, lines, path):
    request = post(path, json.dumps(body), headers={"next-action": "a1" * 20} if path == "/orders" else {})
    passes(request)
    mock(request)
    response = "\n".join(map(json.dumps, lines))
    assert list(unpack([Exchange(request, 200, "application/json", response, [], "xhr", False, "", {})]))


def test_a_query_procedure_is_held_after_a_control_that_writes():
    request = get("/api/trpc/post.view?input={}")
    assert passes(request)
    assert not decide(request, Rules(), RequestContext(Trigger(cause=Cause.ACTION))).passes


def test_reading_one_record_by_its_id_may_mark_it_as_read():
    assert (passes(direct("read")), passes(direct("read", data=[5]))) == (True, False)
