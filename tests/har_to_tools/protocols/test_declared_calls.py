"""Each protocol is discovered from a real server on loopback, and then called."""

import json
import subprocess
import sys
from contextlib import asynccontextmanager

import graphql
import grpc
import pytest
from aiohttp import web
from google.protobuf import descriptor_pb2, message_factory
from grpc_reflection.v1alpha import reflection
from lxml import etree

from har_to_tools import Catalog, Client, InputError, Login, WriteRefusedError, discover_async, execute_async
from har_to_tools.har.request import Request
from har_to_tools.http.grpc import build_descriptor_pool
from har_to_tools.safety.classify import classify
from tests.support.hars import entry, published_text
from tests.support.servers import serve
from tests.support.spec_sites import LOGIN, PASSWORD, Server, record, search

XSD = """<schema xmlns="http://www.w3.org/2001/XMLSchema" xmlns:s="urn:shop" targetNamespace="urn:shop" elementFormDefault="{form}">
<complexType name="Line"><sequence><element name="sku" type="string"/><element name="count" type="int"/>
  <element name="part" type="s:Line" minOccurs="0"/></sequence><attribute name="gift" type="boolean"/></complexType>
<element name="GetOrder"><complexType><sequence><element name="id" type="int"/><element name="full" type="boolean"/></sequence></complexType></element>
<element name="GetOrderResponse"><complexType><sequence><element name="line" type="s:Line" maxOccurs="unbounded"/></sequence></complexType></element>
<element name="SaveOrder"><complexType><choice><element name="line" type="s:Line" maxOccurs="unbounded"/><element name="copy" type="int"/></choice></complexType></element>
</schema>"""
WSDL = """<?xml version="1.0"?><definitions xmlns="http://schemas.xmlsoap.org/wsdl/" xmlns:s="urn:shop" targetNamespace="urn:shop"
  xmlns:soap="http://schemas.xmlsoap.org/wsdl/{soap}/" xmlns:x="http://www.w3.org/2001/XMLSchema">
<types><x:schema><x:import namespace="urn:shop" schemaLocation="{types}"/></x:schema></types>
<message name="Get"><part name="p" element="s:GetOrder"/></message><message name="Got"><part name="p" element="s:GetOrderResponse"/></message>
<message name="Save"><part name="p" element="s:SaveOrder"/></message>
<portType name="P"><operation name="GetOrder"><input message="s:Get"/><output message="s:Got"/></operation>
  <operation name="SaveOrder"><input message="s:Save"/></operation></portType>
<binding name="B" type="s:P"><soap:binding style="document" transport="http://schemas.xmlsoap.org/soap/http"/>
  <operation name="GetOrder"><soap:operation soapAction="urn:shop/GetOrder"/><input><soap:body use="literal"/></input><output><soap:body use="literal"/></output></operation>
  <operation name="SaveOrder"><soap:operation soapAction="urn:shop/SaveOrder"/><input><soap:body use="literal"/></input></operation></binding>
<service name="Orders"><port name="O" binding="s:B"><soap:address location="http://inner-name:8080/ws/orders"/></port></service></definitions>"""
ENVELOPE = '<e:Envelope xmlns:e="http://schemas.xmlsoap.org/soap/envelope/"><e:Body>{}</e:Body></e:Envelope>'


def soap_server(form="qualified", soap="soap", types="types.xsd"):
    """A SOAP server that checks each request against its XSD."""
    checker = etree.XMLSchema(etree.XML(XSD.format(form=form)))

    def respond(seen):
        if seen.method == "GET":
            return (
                web.Response(text=WSDL.format(soap=soap, types=types), content_type="text/xml")
                if "wsdl" in seen.path
                else 405
            )
        root = etree.XML(seen.body)
        is_valid = checker.validate(etree.XML(etree.tostring(root.find("{*}Body")[0])))
        if not is_valid or root.findtext(".//{*}UsernameToken/{*}Password") != PASSWORD:
            fault = "<e:Fault><faultcode>Client</faultcode><faultstring>Who are you?</faultstring></e:Fault>"
            return web.Response(status=500, text=ENVELOPE.format(fault), content_type="text/xml")
        lines = (
            '<GetOrderResponse xmlns="urn:shop"><line gift="1"><sku>007</sku><count>2</count></line></GetOrderResponse>'
        )
        return web.Response(text=ENVELOPE.format(lines), content_type="text/xml")

    return Server({"/ws/orders": respond, "/ws/types.xsd": lambda seen: web.Response(text=XSD.format(form=form))})


@pytest.mark.parametrize(("form", "soap", "media"), [("qualified", "soap", "text/xml"), ("unqualified", "soap12", "application/soap+xml")])  # fmt: skip
async def test_soap_is_discovered_and_called(form, soap, media):
    async with serve((server := soap_server(form, soap)).app) as url:
        catalog, _ = await search(f"{url}/ws/orders")
        refused = await execute_async(catalog, "get_order", {"id": 5, "full": True})
        async with Client(catalog, login=Login(**LOGIN), allow_writes=True) as client:
            order = await client.call("get_order", {"full": True, "id": 5})
            saved = await client.call("save_order", {"line": [{"count": 1, "sku": "<&>", "gift": False, "part": {"sku": "a", "count": 2}}]})  # fmt: skip
    assert [(operation.name, operation.effect) for operation in catalog.operations] == [
        ("get_order", "read"),
        ("save_order", "write"),
    ]
    assert (refused.error, saved.error) == ("Status 500: Who are you?", "")
    assert order.data == {"line": [{"gift": True, "sku": "007", "count": 2}]}
    headers = server.seen[-1].headers
    assert (
        headers["Content-Type"].startswith(media)
        and "urn:shop/SaveOrder" in str(headers)
        and "Authorization" in headers
    )


@pytest.mark.parametrize(
    ("style", "parts", "arguments", "tags"),
    [
        ("rpc", '<part name="id" type="x:int"/><part name="why" type="x:string"/>', {"why": "a", "id": 5}, ["{urn:rpc}GetOrder", "id", "why"]),
        ("document", "", {}, []),
        ("document", '<part name="a" element="s:GetOrder"/><part name="b" element="s:SaveOrder"/>', {"GetOrder": {"id": 1, "full": True}, "SaveOrder": {"copy": 1}}, ["{urn:shop}GetOrder", "id", "full", "{urn:shop}SaveOrder", "copy"]),
    ],
)  # fmt: skip
async def test_soap_bodies_of_other_styles(from_files, style, parts, arguments, tags):
    wsdl = WSDL.format(soap="soap", types="types.xsd").replace('<part name="p" element="s:GetOrder"/>', parts)
    wsdl = wsdl.replace('"document"', f'"{style}"').replace('use="literal"', 'use="literal" namespace="urn:rpc"')
    catalog = from_files({"a.wsdl": wsdl, "types.xsd": XSD.format(form="unqualified")})
    async with serve((server := Server({})).app) as url:
        await execute_async(catalog, "get_order", arguments, base_url=url, allow_writes=True)
    assert [node.tag for node in etree.XML(server.seen[0].body).find("{*}Body").iterdescendants()] == tags


async def test_a_remote_wsdl_imports_no_local_file(tmp_path):
    (tmp_path / "types.xsd").write_text(XSD.format(form="qualified"))
    async with serve(soap_server(types=(tmp_path / "types.xsd").as_uri()).app) as url:
        with pytest.raises(InputError, match="not on the spec's own origin"):
            await search(f"{url}/ws/orders?wsdl")


async def test_recorded_soap_is_split_by_call_and_can_be_called(catalog_of, tmp_path):
    header = f"<e:Header><Security><UsernameToken><Password>{PASSWORD}</Password></UsernameToken></Security></e:Header><e:Body>"
    parts = ('<GetOrder xmlns="urn:shop"><id>5</id><full>true</full></GetOrder>', '<SaveOrder xmlns="urn:shop"><copy>5</copy></SaveOrder>')  # fmt: skip
    bodies = [ENVELOPE.format(part).replace("<e:Body>", header) for part in parts]
    catalog = catalog_of(*(entry("POST /ws/orders", body=body, sent_as="text/xml") for body in bodies))
    assert [(operation.name, operation.effect) for operation in catalog.operations] == [
        ("get_order", "read"),
        ("save_order", "write"),
    ]
    assert PASSWORD not in published_text(tmp_path / "out")
    async with serve(soap_server().app) as url:
        assert (
            await execute_async(catalog, "get_order", {"id": 5, "full": True}, base_url=url, login=Login(**LOGIN))
        ).ok


@pytest.mark.parametrize(
    ("content", "headers", "effect"),
    [
        ("<GetOrder/>", {}, "read"),
        ("<GetOrder/>", {"soapaction": '"urn:shop/DeleteOrder"'}, "write"),
        ("<GetOrder/>", {"content-type": 'application/soap+xml; action="urn:shop/DeleteOrder"'}, "write"),
        ("<GetOrder/><Settle/>", {}, "write"),
        ("<GetOrder/><Frobnicate/>", {}, "unknown"),
        ("<Frobnicate/>", {}, "unknown"),
    ],
)
def test_the_gate_passes_only_soap_that_reads(content, headers, effect):
    request = Request(
        "POST", "https://shop.example/ws", {"content-type": "text/xml"} | headers, ENVELOPE.format(content)
    )
    assert classify(request).effect == effect


SDL = """
input Filter { state: State  any: [Filter!] }
enum State { OPEN DONE }
type Order { id: ID!  state: State  buyer: User  notes(first: Int!): [String] }
type User { name: String  apiToken: String  orders: [Order] }
type Failure { id: Int  message: String }
union Outcome = Order | Failure
type Query { "Newest first." orders(where: Filter, take: Int! = 10): [Order!]! }
type Mutation { cancelOrder(id: ID!): Outcome }
type Subscription { orderChanged: Order }
"""


async def test_graphql_by_introspection_and_by_sdl(from_files):
    schema, order = graphql.build_schema(SDL), {"id": "1", "state": "OPEN", "buyer": {"name": "A", "apiToken": "t"}, "__typename": "Order"}  # fmt: skip
    root = {"orders": lambda info, take, where=None: [order] * take, "cancelOrder": lambda info, id: order}

    async def endpoint(request):
        if request.headers.get("Upgrade"):
            await (socket := web.WebSocketResponse(protocols=["graphql-transport-ws"])).prepare(request)
            await socket.receive()
            await socket.send_json({"type": "connection_ack"})
            problems = graphql.validate(schema, graphql.parse((await socket.receive_json())["payload"]["query"]))
            await socket.send_json({"type": "next", "payload": {"data": {"problems": len(problems)}}})
            return socket
        message = await request.json() if request.method == "POST" else request.query
        return web.json_response(graphql.graphql_sync(schema, message.get("query", ""), root, variable_values=message.get("variables")).formatted)  # fmt: skip

    app = web.Application()
    app.router.add_route("*", "/graphql", endpoint)
    async with serve(app) as url:
        for catalog in ((await search(url))[0], from_files({"shop.graphql": SDL}, base_url=f"{url}/graphql")):
            assert {operation.name: operation.effect for operation in catalog.operations} == {"orders": "read", "cancel_order": "write", "order_changed": "read"}  # fmt: skip
            async with Client(catalog, allow_writes=True) as client:
                result = await client.call("orders", {"take": 1, "where": {"any": [{"state": "OPEN"}]}})
                assert result.data["data"]["orders"] == [order | {"buyer": {"__typename": "User", "name": "A"}}]
                assert (await client.call("cancel_order", {"id": "1"})).data["data"]["cancelOrder"]["state"] == "OPEN"
                assert (await client.call("order_changed")).data == [{"data": {"problems": 0}}]


PROTOS = {
    "shop/v1/orders.proto": """syntax = "proto3"; package shop.v1;
        import "shop/v1/types.proto";
        service Orders {
          // Finds one order.
          rpc GetOrder(Order) returns (Order);
          rpc DeleteOrder(Order) returns (Order);
          rpc ListOrders(Order) returns (stream Order);
        }""",
    "shop/v1/types.proto": """syntax = "proto3"; package shop.v1;
        import "google/protobuf/timestamp.proto";
        message Order { int64 order_id = 1; map<string, Order> parts = 2; google.protobuf.Timestamp at = 3; State state = 4; }
        enum State { OPEN = 0; DONE = 1; }""",
}


@asynccontextmanager
async def grpc_server(folder):
    command = [
        sys.executable,
        "-m",
        "grpc_tools.protoc",
        "-I.",
        "--include_imports",
        "-oset.pb",
        "shop/v1/orders.proto",
    ]
    subprocess.run(command, cwd=folder, check=True)  # noqa: ASYNC221
    pool = build_descriptor_pool(descriptor_pb2.FileDescriptorSet.FromString((folder / "set.pb").read_bytes()).file)
    order = message_factory.GetMessageClass(pool.FindMessageTypeByName("shop.v1.Order"))

    async def get_order(request, context):
        if dict(context.invocation_metadata()).get("authorization") != "Bearer t-1":
            await context.abort(grpc.StatusCode.UNAUTHENTICATED, "no token")
        request.state = 1
        return request

    server = grpc.aio.server()
    handler = grpc.unary_unary_rpc_method_handler(get_order, order.FromString, order.SerializeToString)
    server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler("shop.v1.Orders", {"GetOrder": handler})])
    reflection.enable_server_reflection(["shop.v1.Orders", reflection.SERVICE_NAME], server, pool)
    port = server.add_insecure_port("127.0.0.1:0")
    await server.start()
    try:
        yield f"grpc://127.0.0.1:{port}"
    finally:
        await server.stop(0)


async def test_grpc_by_proto_files_and_by_reflection(from_files, tmp_path):
    assert from_files(PROTOS).operation("get_order").description == "Finds one order."
    order = {"order_id": 2**60 + 1, "parts": {"a": {"order_id": 2}}, "at": "2030-01-31T09:30:00Z"}
    async with grpc_server(tmp_path) as url:
        for catalog, base in ((Catalog.load(tmp_path / "out"), {"base_url": url}), (await discover_async(url), {})):
            async with Client(catalog, login=Login(token="t-1"), **base) as client:
                result = await client.call("get_order", order)
                with pytest.raises(WriteRefusedError):
                    await client.call("delete_order")
                with pytest.raises(InputError, match="only unary"):
                    await client.call("list_orders")
            assert result.data == order | {
                "state": "DONE",
                "parts": {"a": {"order_id": 2, "parts": {}, "state": "OPEN"}},
            }
            assert (await execute_async(catalog, "get_order", **base)).error.startswith("Status 401: no token")


def async_api(version, url):
    price, ask = {"payload": record(price="number")}, {"payload": record("symbol", symbol="string")}
    hosts = {"live": ("ws", url[7:]), "web": ("http", url[7:]), "bus": ("kafka", "broker.example:9092")}
    if version == 2:
        channels = {
            "/prices/{market}": {"servers": ["live"], "publish": {"operationId": "getPrice", "message": ask}, "subscribe": {"operationId": "prices", "message": price}},
            "/events": {"servers": ["web"], "subscribe": {"operationId": "events", "message": price}},
            "orders.placed": {"servers": ["bus"], "subscribe": {"operationId": "placed", "message": price}},
        }  # fmt: skip
        return {"asyncapi": "2.6.0", "servers": {name: {"protocol": kind, "url": host} for name, (kind, host) in hosts.items()}, "channels": channels}  # fmt: skip
    addresses = {"live": "/prices/{market}", "web": "/events", "bus": "orders.placed"}
    channels = {name: {"address": address, "servers": [{"$ref": f"#/servers/{name}"}], "messages": {"p": price}} for name, address in addresses.items()}  # fmt: skip
    operations = {name: {"action": "send", "channel": {"$ref": f"#/channels/{channel}"}} for name, channel in (("prices", "live"), ("events", "web"), ("placed", "bus"))}  # fmt: skip
    operations["getPrice"] = operations["prices"] | {"action": "receive", "messages": [ask]}
    servers = {name: {"protocol": kind, "host": host} for name, (kind, host) in hosts.items()}
    return {"asyncapi": "3.0.0", "servers": servers, "channels": channels, "operations": operations}


@pytest.mark.parametrize("version", [2, 3])
async def test_websockets_and_event_streams(version):
    async def prices(request):
        if request.headers.get("Authorization") != "Bearer t-1":
            raise web.HTTPUnauthorized
        await (socket := web.WebSocketResponse()).prepare(request)
        await socket.send_json({"market": request.match_info["market"]})
        async for message in socket:
            await socket.send_json({"price": len(json.loads(message.data)["symbol"])})
        return socket

    async def events(request):
        return web.Response(text='data: {"price": 1}\n\ndata: {"price": 2}\n\n', content_type="text/event-stream")

    async def document(request):
        return web.json_response(async_api(version, f"http://{request.host}"))

    app = web.Application()
    app.add_routes(
        [web.get("/prices/{market}", prices), web.get("/events", events), web.get("/asyncapi.json", document)]
    )
    async with serve(app) as url:
        catalog, _ = await search(url)
        async with Client(catalog, login=Login(token="t-1"), timeout=2) as client:
            assert (await client.call("prices", {"market": "kr"})).data == [{"market": "kr"}]
            assert (await client.call("get_price", {"market": "kr", "symbol": "ABC"})).data[-1] == {"price": 3}
            assert (await client.call("events")).data == [{"price": 1}, {"price": 2}]
            with pytest.raises(InputError, match="only catalogued"):
                await client.call("placed")
        assert (await execute_async(catalog, "prices", {"market": "kr"})).status == 401
