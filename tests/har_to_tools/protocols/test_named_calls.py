"""Calls whose name travels outside the path: each is one operation, is sent as the app sends it, and shows failures."""

import json
import re
from urllib.parse import unquote, urlencode

import pytest
from aiohttp import web

from har_to_tools import Client, WriteRefusedError
from har_to_tools.har.bodies import decode_body
from tests.support.batches import multipart_batch
from tests.support.hars import entry, published_text, targets
from tests.support.servers import Api, serve

FORM = "application/x-www-form-urlencoded"
ACTION = "7f3a1c5e7b9d2f4061a3c5e7b9d2f4061a3c5e7b9d"


async def call(catalog, target, arguments=None, response=None, *, allow_writes=True):
    """Call the operation on a real server. Returns the request that arrived, and the result."""
    (operation,) = (operation for operation in catalog.operations if operation.target == target)
    last_segment = operation.path.partition("?")[0].strip("/").rpartition("/")[2]
    api = Api(**{last_segment: response or {}})
    async with serve(api.app) as url, Client(catalog, base_url=url, allow_writes=allow_writes) as client:
        result = await client.call(operation.name, arguments)
    return api.seen[-1], result


def effects(catalog):
    return {operation.target: operation.effect for operation in catalog.operations}


def text_response(text, media):
    return web.Response(text=text, content_type=media)


@pytest.mark.parametrize(
    ("url", "path"),
    [
        ("/index.php?route=/server/databases&lang=ko", "/index.php?route=/server/databases"),
        ("/index.php?route=/", "/index.php?route=/"),
        ("/admin/index.php?route=sale/order.list", "/admin/index.php?route=sale/order.list"),
        ("/index.php?r=order%2Findex&page=2", "/index.php?r=order/index"),
        ("/blog/?rest_route=/wp/v2/posts", "/blog/?rest_route=/wp/v2/posts"),
        ("/index.php?action=list&controller=orders", "/index.php?controller=orders&action=list"),
        ("/index.php?m=admin&c=order&a=index", "/index.php?m=admin&c=order&a=index"),
        ("/index.php?option=com_content&view=articles", "/index.php?option=com_content&view=articles"),
        ("/index.php?s=/admin/order/list", "/index.php?s=/admin/order/list"),
        ("/index.php?/api/v2/get_projects", "/index.php?/api/v2/get_projects"),
        ("/index.php?route=sale/order|list", "/index.php?route=sale/order|list"),
        ("/index.cfm?event=orders.list", "/index.cfm?event=orders.list"),
        ("/api.php?resource=orders&action=list", "/api.php?resource=orders&action=list"),
        ("/index.php?view=customers", "/index.php?view=customers"),
        # These are arguments.
        ("/index.php?page=kowalczyk", "/index.php"),
        ("/index.php?p=kowalczyk/5", "/index.php"),
        ("/index.php?c=kowalczyk&a=list", "/index.php"),
        ("/index.php?okafor=/api/list", "/index.php"),
        ("/index.php?file=orders.list", "/index.php"),
        ("/api/logs?module=auth", "/api/logs"),
        ("/logs.php?module=auth", "/logs.php"),
        ("/api/trips?route=berlin/hamburg", "/api/trips"),
        ("/index.php?next=/orders/list", "/index.php"),
        ("/index.php?path=/home/reports/notes.txt", "/index.php"),
        ("/index.php?q=and/or", "/index.php"),
        ("/index.php?page=2&r=0.1234&since=2026/01/02", "/index.php"),
        ("/index.php?route=/orders&route=/users", "/index.php"),
    ],
)
def test_a_route_in_the_query_is_part_of_the_path(catalog_of, url, path):
    assert targets(catalog_of(entry(f"GET {url}", [{"total": 1}]))) == [f"GET {path}"]


async def test_ids_in_a_route_become_parameters_and_are_not_published(catalog_of, tmp_path):
    posts, users = "/index.php?rest_route=/wp/v2/posts", "/index.php?rest_route=/wp/v2/users"
    catalog = catalog_of(
        entry(f"GET {posts}&per_page=5", [{"id": 48151}]),
        entry(f"GET {posts}/48151&context=view", {"id": 48151}),
        entry(f"POST {posts}/48151", {}, headers={"X-HTTP-Method-Override": "DELETE"}),
        entry(f"GET {users}", [{"username": "lindqvist"}]),
        entry(f"GET {users}/lindqvist", {"username": "lindqvist"}),
    )
    assert not {"48151", "lindqvist"} & set(published_text(tmp_path / "out").lower().replace("/", '"').split('"'))
    seen, _ = await call(catalog, f"GET {posts}/{{post_id}}", {"post_id": 7, "context": "view"}, allow_writes=False)
    assert seen.path == f"{posts}/7&context=view"
    seen, _ = await call(catalog, f"POST {posts}/{{post_id}} DELETE", {"post_id": 7})
    assert (seen.method, seen.path, seen.headers["x-http-method-override"]) == ("POST", f"{posts}/7", "DELETE")


def test_a_name_in_a_call_is_not_published(catalog_of, tmp_path):
    dated = {"json": {"due": {"okafor": "2026"}}, "meta": {"values": {"due.okafor": ["Date"]}}}
    params = {"model": "x_zyxtel.order", "method": "read", "args": []}
    catalog_of(
        entry("GET /api/people", [{"name": "Marisol Okafor", "email": "okafor@x.test", "company": "Zyxtel Bau GmbH"}]),
        entry("GET /index.php?route=zyxtel/report", []),
        entry("GET /index.php?module=Okafor&action=list", []),
        entry("GET /api/trpc/zyxtelReport.list?batch=1", []),
        entry("POST /api/trpc/note.save", {}, body=dated),
        entry("POST /router", {}, body={"action": "ZyxtelOrders", "method": "getOkafor", "tid": 1}),
        entry("POST /call_kw/x_zyxtel.order/read", {}, body={"jsonrpc": "2.0", "method": "call", "params": params}),
        entry("POST /ajax.php", {}, body="module=Zyxtel&action=list", sent_as=FORM),
        entry("GET /stock?okafor=cb", "cb({})", media="text/javascript"),
    )
    assert not re.search("okafor|zyxtel", published_text(tmp_path / "out"), re.I)


async def test_each_overridden_method_is_an_operation(catalog_of):
    catalog = catalog_of(
        entry("POST /orders/5", {}, body="_method=patch&note=x", sent_as=FORM),
        entry("POST /orders/5", {}, body="_method=delete", sent_as=FORM),
        entry("POST /orders/5?_method=PUT", {}, body={"note": "x"}),
    )
    assert [(operation.binding.call, operation.effect, operation.destructive) for operation in catalog.operations] == [
        ("DELETE", "write", True),
        ("PATCH", "write", False),
        ("PUT", "write", False),
    ]
    seen, _ = await call(catalog, "POST /orders/{order_id} DELETE", {"order_id": 7})
    assert (seen.method, seen.body) == ("POST", b"_method=delete")


def test_a_route_in_the_body_names_the_call_unless_it_may_hold_data(catalog_of):
    bodies = ("route=/orders/delete&id=5", "route=/orders/5", "route=/customers/zyxtel")
    catalog = catalog_of(*(entry("POST /index.php", [], body=body, sent_as=FORM) for body in bodies))
    assert effects(catalog) == {"POST /index.php": "unknown", "POST /index.php /orders/delete": "write"}


def test_a_controller_in_the_body_names_a_bare_verb(catalog_of):
    bodies = (
        "controller=orders&action=list",
        "controller=users&action=list",
        "module=auth&action=listLogs",
        "object=kowalczyk&action=get",
    )
    catalog = catalog_of(*(entry("POST /ajax.php", [], body=body, sent_as=FORM) for body in bodies))
    assert [operation.binding.call for operation in catalog.operations] == [
        "get",
        "listLogs",
        "orders.list",
        "users.list",
    ]


async def test_a_trpc_batch_gives_an_operation_for_each_procedure(catalog_of):
    dated = {
        "json": {"since": "2026-01-01", "page": None},
        "meta": {"values": {"since": ["Date"], "page": ["undefined"]}},
    }
    query = urlencode({"batch": 1, "input": json.dumps({"0": dated, "1": {"json": 5}})})
    error = {"error": {"json": {"message": "No such order", "data": {"httpStatus": 404, "path": "order.byId"}}}}
    catalog = catalog_of(
        entry(f"GET /api/trpc/order.list,order.byId?{query}", [{"result": {"data": {"json": []}}}, error], status=207),
        entry("GET /api/trpc/order.list", {"result": {"data": {"json": []}}}),
        entry("POST /api/trpc/order.ship?batch=1", [{"result": {}}], body={"0": {"json": {"id": 5}}}),
    )
    by_id, listing, ship = catalog.operations
    assert [operation.effect for operation in (by_id, listing, ship)] == ["read", "read", "write"]
    assert ([response.status for response in by_id.responses], listing.samples) == ([404], 2)
    seen, _ = await call(catalog, listing.target, {"since": "2026-02-02"}, allow_writes=False)
    assert unquote(seen.path).endswith('?input={"json":{"since":"2026-02-02"},"meta":{"values":{"since":["Date"]}}}')
    seen, result = await call(catalog, ship.target, {"id": 7}, error)
    assert (seen.path, seen.body, result.error) == ("/api/trpc/order.ship", b'{"json":{"id":7}}', "No such order")


def test_a_streamed_trpc_batch_is_read(catalog_of):
    lines = [{"0": [[0], [None, 0, 0]]}, [0, 0, [[{"result": 0}], ["result", 0, 1]]]]
    lines += [[1, 0, [[{"data": 0}], ["data", 0, 2]]], [2, 0, [[{"total": 2}]]]]
    stream = "".join(f"{json.dumps(line)}\n" for line in lines)
    target = "GET /rpc/order.sum?batch=1&input=%7B%7D"
    (operation,) = catalog_of(entry(target, stream, headers={"trpc-accept": "application/jsonl"})).operations
    result = operation.responses[0].content["application/json"]["properties"]["result"]
    assert (list(result["properties"]["data"]["properties"]), operation.parameters) == (["total"], [])


def test_the_requests_of_an_odata_batch_are_operations(catalog_of):
    body = multipart_batch(
        "GET Orders?$top=2 HTTP/1.1", ['POST Orders HTTP/1.1\r\n\r\n{"Total":1}', "DELETE Users(5) HTTP/1.1"]
    )
    ok = 'HTTP/1.1 200 OK\r\nContent-Type: application/json\r\n\r\n{"value":[{"Total":1}]}'
    response = multipart_batch(ok, ["HTTP/1.1 201 Created", "HTTP/1.1 204 No Content"])
    requests = [{"id": "a", "method": "GET", "url": "/me"}, {"id": "b", "method": "GET", "url": "$a/drives"}]
    catalog = catalog_of(
        entry("POST /odata/$batch", response, body=body, sent_as="multipart/mixed;boundary=b", media="multipart/mixed"),
        entry(
            "POST /v1.0/$batch", {"responses": [{"id": "a", "status": 403, "body": {}}]}, body={"requests": requests}
        ),
    )
    assert [(operation.route, operation.effect, operation.responses[0].status) for operation in catalog.operations] == [
        ("GET /odata/Orders", "read", 200),
        ("POST /odata/Orders", "write", 201),
        ("DELETE /odata/Users({})", "write", 204),
        ("GET /v1.0/me", "read", 403),
    ]


@pytest.mark.parametrize("has_names", [True, False])
async def test_call_kw_sends_its_model_and_method(catalog_of, has_names):
    def recorded(method, **arguments):
        params = {"model": "account.move", "method": method, "args": [[7]], "kwargs": {}} | arguments
        url = "POST /web/dataset/call_kw" + f"/account.move/{method}" * has_names
        body = {"jsonrpc": "2.0", "method": "call", "id": 3, "params": params}
        return entry(url, {"result": [{"res_model": "account.move"}]}, body=body)

    catalog = catalog_of(recorded("read"), recorded("unlink"))
    read, unlink = catalog.operations
    assert (read.effect, unlink.effect, read.parameters) == ("read", "write", [])
    error = {"error": {"message": "Odoo Server Error", "data": {"message": "No access"}}}
    seen, result = await call(catalog, read.target, {"args": [[9]]}, error, allow_writes=False)
    assert json.loads(seen.body)["params"] == {"model": "account.move", "method": "read", "args": [[9]], "kwargs": {}}
    assert result.error == "No access"
    with pytest.raises(WriteRefusedError):
        await call(catalog, unlink.target, {"args": [[9]]}, allow_writes=False)


async def test_ext_direct_calls_batches_and_forms(catalog_of):
    def message(method, tid, data):
        return {"action": "Orders", "method": method, "data": data, "type": "rpc", "tid": tid}

    batch = [message("read", 1, [{"start": 0, "limit": 25}]), message("destroy", 2, [5]), message("getCount", 3, None)]
    form = "extAction=Orders&extMethod=save&extType=rpc&extTID=4&extUpload=false&note=x"
    catalog = catalog_of(
        entry("POST /direct/router", [{"tid": 2, "result": True}, {"tid": 1, "result": []}], body=batch),
        entry("POST /direct/router", {"tid": 4}, body=form, sent_as=FORM),
    )
    assert list(effects(catalog).values()) == ["write", "read", "read", "write"]
    assert catalog.operations[0].responses[0].content["application/json"]["properties"]["result"] == {"type": "boolean"}
    seen, result = await call(
        catalog, "POST /direct/router Orders.getCount", {}, {"type": "exception", "message": "No"}
    )
    assert (json.loads(seen.body), result.error) == (message("getCount", 1, None), "No")
    seen, result = await call(catalog, "POST /direct/router Orders.save", {"note": "y"}, {"result": {"success": False}})
    assert seen.body == b"note=y&extAction=Orders&extMethod=save&extType=rpc&extUpload=false&extTID=1"
    assert not result.ok
    page = text_response('<html><textarea>[{"type":"exception","message":"a &amp; b"}]</textarea></html>', "text/html")
    _, result = await call(catalog, "POST /direct/router Orders.save", {}, lambda _: page)
    assert result.error.startswith("a & b")


async def test_connect_and_twirp(catalog_of):
    service = "/shop.v1.ImportService"
    catalog = catalog_of(
        entry(f"POST {service}/ListOrders", {}, body={"pageSize": 5}, headers={"Connect-Protocol-Version": "1"}),
        entry(f"GET {service}/GetOrder?connect=v1&encoding=json&base64=1&message=eyJpZCI6IjUifQ", {}),
        entry(f"POST /twirp{service}/DeleteOrder", {}, body={"id": "5"}),
    )
    assert list(effects(catalog).values()) == ["read", "read", "write"]
    seen, _ = await call(catalog, f"GET {service}/GetOrder", {"id": "7"})
    assert unquote(seen.path) == f'{service}/GetOrder?connect=v1&encoding=json&message={{"id":"7"}}'
    seen, _ = await call(catalog, f"POST {service}/ListOrders", {"pageSize": 2})
    assert (seen.headers["connect-protocol-version"], seen.body) == ("1", b'{"pageSize":2}')


async def test_a_server_action_sends_its_id_and_returns_its_result(catalog_of):
    flight = "text/x-component"
    headers = {"Next-Action": ACTION, "Next-Router-State-Tree": "%5B%5D"}
    catalog = catalog_of(
        entry(
            "POST /orders",
            '0:["$@1",[]]\n1:{"n":1}\n',
            body='["x"]',
            sent_as="text/plain",
            headers=headers,
            media=flight,
        ),
        entry("GET /customers?_rsc=1x9ab", '0:["x"]\n', media=flight, _resourceType="fetch"),
    )
    (operation,) = catalog.operations
    assert operation.effect == "unknown"
    response = text_response('0:{"a":"$@1"}\n2:T3,a\nb1:{"text":"$2","price":"$$5"}\n', flight)
    seen, result = await call(catalog, operation.target, {"body": ["$5"]}, lambda _: response)
    assert (seen.headers["next-action"], seen.headers["accept"], seen.body) == (ACTION, flight, b'["$$5"]')
    assert result.data == {"text": "a\nb", "price": "$5"}
    for failure in (text_response('0:{"a":"$@1"}\n1:E{"digest":"1"}\n', flight), text_response("<html>", "text/html")):
        _, result = await call(catalog, operation.target, {"body": []}, lambda _, failure=failure: failure)
        assert not result.ok


async def test_a_server_action_with_a_form_takes_the_forms_own_fields(catalog_of):
    parts = {"1_$ACTION_KEY": "k1", "1_title": "x", "0": '[{"message":null},"$K1"]'}
    body = "".join(
        f'--b\r\nContent-Disposition: form-data; name="{key}"\r\n\r\n{text}\r\n' for key, text in parts.items()
    )
    sent_as = "multipart/form-data; boundary=b"
    catalog = catalog_of(entry("POST /orders", body=f"{body}--b--", sent_as=sent_as, headers={"Next-Action": ACTION}))
    seen, _ = await call(catalog, catalog.operations[0].target, {"title": "y"})
    assert decode_body(seen.headers["content-type"], seen.body)[1] == {"1_title": "y", "0": '[null,"$K1"]'}


async def test_jsonp_is_unwrapped(catalog_of):
    def script(url, text):
        return entry(f"GET {url}", text, media="text/javascript", _resourceType="script")

    catalog = catalog_of(
        script("/stock?sku=5&f=jq_17", "/**/ typeof jq_17 === 'function' && jq_17({\"left\":3});"),
        script("/api.php?action=listUsers&callback=cb0", 'cb0([{"id":1}])'),
        script("/maps?callback=start", "start(function () {})"),
        script("/config?v=1", 'define({"a":1})'),
    )
    assert effects(catalog) == {"GET /api.php listUsers": "read", "GET /stock": "read"}
    seen, result = await call(
        catalog, "GET /stock", {"sku": 7}, lambda _: text_response('jsonpCallback({"left":1})', "text/javascript")
    )
    assert (seen.path, result.data) == ("/stock?sku=7&f=jsonpCallback", {"left": 1})


def test_html_templates_are_not_operations_but_rendered_fragments_are(catalog_of):
    def html(url, text):
        return entry(f"GET {url}", text, media="text/html", _resourceType="xhr")

    catalog = catalog_of(
        html("/app/orders/detail.html?v=3", "<div><h1></h1></div>"),
        html("/Template/OrderList", '<tr ng-repeat="order in orders"><td>{{order.id}}</td></tr>'),
        html("/order/list.html", "<tr><td>5</td></tr>"),
        html("/orders/5.html", "<p>Open</p>"),
        html("/orders/summary", "<p>Open</p>"),
    )
    assert [operation.route for operation in catalog.operations] == [
        "GET /order/list.html",
        "GET /orders/summary",
        "GET /orders/{}.html",
    ]
