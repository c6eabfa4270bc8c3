"""A second set of small recordings and specs for cases.py, written without sight of the converter's source.

The cases are model-labelled, and all their data is invented. In those named `plain-*`, the right result is that nothing special happens.

second.py FOLDER     writes the inputs and cases.json
"""

import base64
import gzip
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote, urlencode

APP = "https://office.depot.example"
JSON, FORM = "application/json", "application/x-www-form-urlencoded"
TEXT, NUMBER = {"type": "string"}, {"type": "integer"}
TEXTS = {"type": "array", "items": TEXT}
OK = {"200": {"description": "OK"}}

# Parts of checks. They may raise only what cases.py takes for a failure: LookupError and TypeError.
TARGET = "unquote(request['target'])"
FIELDS = "unquote(request['body']).split('&')"
BODY = "request['body'].replace(' ', '')"
ARGUMENTS = "tools[0]['inputSchema']['properties']"
READS = "[t['name'] for t in tools if t['annotations'].get('readOnlyHint')]"
REPLIES = "[r for p in spec['paths'].values() for o in p.values() if 'responses' in o for r in o['responses'].values()]"
REPLY_HEADERS = f"[h.lower() for r in {REPLIES} for h in r.get('headers', [])]"


def dumps(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))


def pairs(headers: dict) -> list[dict]:
    return [{"name": name, "value": value} for name, value in headers.items()]


def entry(line: str, reply: object, body: object = None, *, sent=JSON, mime=JSON, status=200, headers=None, back=None, resource="xhr") -> dict:
    """An exchange. `line` is a method and a URL or path; `sent` and `headers` belong to the request, `mime` and `back` to the reply."""
    method, url = line.split(" ", 1)
    request = {"method": method, "url": APP + url if url[0] == "/" else url, "httpVersion": "HTTP/1.1", "headers": pairs(headers or {})}
    if body is not None:
        request["headers"] += pairs({"Content-Type": sent})
        request["postData"] = {"mimeType": sent, "text": urlencode(body) if sent == FORM else dumps(body)}
    content = {"mimeType": mime, "text": dumps(reply)}
    response = {"status": status, "headers": pairs(({"Content-Type": mime} if mime else {}) | (back or {})), "content": content}
    return {"startedDateTime": "2026-11-03T09:00:00.000Z", "time": 8, "_resourceType": resource, "request": request, "response": response}


def fields(**properties: dict) -> dict:
    return {"type": "object", "properties": properties}


def parameter(name: str, place: str, schema: dict, **more: object) -> dict:
    return {"name": name, "in": place, "schema": schema, **more}


def payload(mime: str, schema: dict, **more: object) -> dict:
    return {"required": True, "content": {mime: {"schema": schema, **more}}}


def openapi(line: str, version: str = "3.0.3", top: dict | None = None, **operation: object) -> dict:
    method, path = line.split()
    head = {"openapi": version, "servers": [{"url": APP}]}
    if version == "2.0":
        head = {"swagger": version, "host": APP.removeprefix("https://"), "schemes": ["https"]}
    paths = {path: {method.lower(): {"operationId": "op", "responses": OK, **operation}}}
    return {**head, "info": {"title": "Depot", "version": "1"}, "paths": paths, **(top or {})}


def case(name: str, right: str, source: list | dict, check: str = "len(tools) == 1", args: dict | None = None, sends: str = "") -> dict:
    """`source` is a recording's entries or a spec. With `args`, the only tool is called and `sends` judges the call."""
    call = {} if args is None else {"call": {"tool": "op", "args": args}, "call_check": sends}
    return {"name": name, "right": right, "source": source, "check": check, **call}


def hidden(*words: str) -> str:
    return f"not any(w in text.lower() for w in {list(words)})"


def named(*words: str) -> str:
    return f"all(any(w in t['name'] for t in tools) for w in {list(words)})"


def within(place: str, *parts: str) -> str:
    return f"all(w in {place} for w in {list(parts)})"


def data_published() -> Iterator[dict]:
    paths = ["clients/zorvath-churn.ipynb", "Quellmark pricing/2026/draft.md", "tarnwick.csv"]
    files = [{"name": path.split("/")[-1], "path": path, "type": "file", "writable": True} for path in paths]
    source = [entry("GET /api/sessions", [{"id": n, "path": path, "type": "notebook"} for n, path in enumerate(paths, 1)])]
    source += [entry(f"GET /api/contents/{quote(file['path'])}?content=1", file) for file in files]
    check = f"len(tools) == 2 and {hidden('zorvath', 'quellmark', 'tarnwick')}"
    yield case("jupyter-contents", "Paths of any depth that replies gave as `path` are a single parameter", source, check)

    source = [
        entry("GET /admin/velmora/console/whoami", {"userId": "6f1c2a9e-3b7d-4c58-9e21-0a4d8b7c5f13", "realm": "velmora", "createRealm": False}),
        entry("GET /admin/realms/velmora/groups?first=0&max=11", [{"id": "0b9d4e72-51ac-4f06-8d3e-7c2f1a6b9e48", "subGroupCount": 0}]),
        entry("GET /realms/velmora/account/applications", [{"clientId": "console", "inUse": True}]),
    ]
    yield case("keycloak-realm", "The realm is a parameter in all three positions", source, f"len(tools) == 3 and {hidden('velmora')}")

    source = [
        entry("GET /rest/api/latest/project/RESET", {"key": "RESET", "plans": {"size": 1}}),
        entry("GET /rest/api/latest/plan/RESET-WEBQ", {"key": "RESET-WEBQ", "projectKey": "RESET", "enabled": True}),
        entry("GET /rest/api/latest/result/KILNX-API-41/label", {"labels": {"size": 0, "label": []}}),
    ]
    check = f"len({READS}) == len(tools) == 3 and 'RESET' not in str(list(spec['paths'])) and {hidden('webq', 'kilnx')}"
    yield case("bamboo-keys", "Project, plan and result keys are parameters, and all three calls are reads", source, check)


def calls_merged() -> Iterator[dict]:
    shops = [("velmora", 7301, "4be19c07d2a85f36e1c4"), ("tarnwick", 88412, "a07d3e5c91b64f28d7e0")]
    source = [
        entry(f"GET https://{shop}.mystore.example/admin/api/2026-01/products/{n}.json", {"product": {"id": n, "status": "active"}}, headers=cookie)
        for shop, n, session in shops
        for cookie in [{"Cookie": f"_admin_session={session}"}]
    ]
    yield case("store-hosts", "Two stores, each with its own host and session, give a single operation", source)

    stock, sites = {"result": {"data": {"onHand": 4}}}, {"result": {"data": [{"id": 2, "active": True}]}}
    batch = {"0": {"binId": 4, "delta": -1}, "1": {"binId": 9}}
    source = [
        entry("GET /trpc/warehouse.bins.stock?input=" + quote('{"binId":4}'), stock),
        entry("GET /trpc/sites.list,warehouse.bins.stock?batch=1&input=" + quote('{"1":{"binId":9}}'), [sites, stock]),
        entry("POST /trpc/warehouse.bins.adjust,warehouse.bins.archive?batch=1", [stock, {"result": {"data": True}}], batch),
    ]
    check = f"len(tools) == 4 and {named('stock', 'site', 'adjust', 'archive')} and len({READS}) == 2"
    check += " and all(('delta' in str(t['inputSchema'])) == ('adjust' in t['name']) for t in tools)"
    yield case("trpc-no-transformer", "Each procedure is an operation with its own input, batched or not", source, check)

    posts = [{"id": n, "status": "publish", "sticky": False} for n in (12, 15)]
    routes = {"posts": posts, "posts/12": posts[0], "posts/15": posts[1], "categories": [{"id": 3, "count": 2, "parent": 0}]}
    source = [entry(f"GET /index.php?rest_route={quote('/wp/v2/' + route, safe='')}&_locale=user", reply) for route, reply in routes.items()]
    check = f"len({READS}) == len(tools) == 3 and {named('post', 'categor')}"
    yield case("wordpress-rest-route", "Three reads: the posts, a post by its id, and the categories", source, check)

    token = {"_token": "Qm7xK2pL9vB4nR8sT1wY6zC3dF5gH0jA2eU7iO4k"}
    source = [
        entry("POST /admin/coupons/7", {"id": 7, "percent": 15}, token | {"_method": "PUT", "percent": 15}, sent=FORM),
        entry("POST /admin/coupons/9", {"deleted": True}, token | {"_method": "DELETE"}, sent=FORM),
    ]
    check = "sorted((any(w in t['name'] for w in ('delete', 'destroy', 'remove')), 'percent' in str(t['inputSchema'])) for t in tools)"
    yield case("laravel-method-field", "`_method` makes an update and a delete of the same POST", source, check + " == [(False, True), (True, False)]")

    def mixed(boundary: str, *parts: str) -> str:
        return "".join(f"--{boundary}\r\n{part}\r\n" for part in parts) + f"--{boundary}--\r\n"

    def http(line: str, body: object = "") -> str:
        head = f"Content-Type: {JSON}" if body else f"Accept: {JSON}"
        return f"Content-Type: application/http\r\nContent-Transfer-Encoding: binary\r\n\r\n{line}\r\n{head}\r\n\r\n{dumps(body)}"

    def changeset(boundary: str, part: str) -> str:
        return f"Content-Type: multipart/mixed; boundary={boundary}\r\n\r\n{mixed(boundary, part)}"

    change = changeset("changeset_77c1", http("MERGE Vendors('0000310042') HTTP/1.1", {"PaymentTerms": "N30"}))
    asked = mixed("batch_5e0d", change, http("GET Plants?$skip=0&$top=20 HTTP/1.1"), http("GET Materials?$top=5 HTTP/1.1"))
    lists = [http("HTTP/1.1 200 OK", {"d": {"results": [row]}}) for row in ({"Plant": "1010", "TimeZone": "CET"}, {"Material": "88", "NetWeight": "2.5"})]
    answered = mixed("A1F30", changeset("A1F31", http("HTTP/1.1 204 No Content")), *lists)
    types = {"sent": "multipart/mixed;boundary=batch_5e0d", "mime": "multipart/mixed; boundary=A1F30"}
    source = [entry("POST /sap/opu/odata/sap/ZPURCHASE_SRV/$batch", answered, asked, status=202, **types)]
    check = f"{named('plant', 'material', 'vendor')} and len({READS}) == 2 and 'NetWeight' in text and '0000310042' not in text"
    yield case("ui5-changeset", "Two reads and the change set's write are each an operation", source, check)

    def direct(tid: int, action: str, method: str, **rest: object) -> dict:
        return {"action": f"coreui_{action}", "method": method, "type": "rpc", "tid": tid, **rest}

    asked = [direct(4, "Blobstore", "read", data=None), direct(5, "Task", "read", data=None)]
    answered = [direct(5, "Task", "read", result={"success": True, "data": [{"id": "t1", "runnable": True}]})]
    answered += [direct(4, "Blobstore", "read", result={"success": True, "data": [{"blobCount": 3}]})]
    removal = direct(6, "Task", "remove", data=["3c7e1f52-9a04-4b6d-8e15-d2f7a0c94b38"])
    source = [entry("POST /service/extdirect", answered, asked)]
    source += [entry("POST /service/extdirect", direct(6, "Task", "remove", result={"success": True}), removal)]
    check = f"len(tools) == 3 and {named('blobstore', 'task')} and len({READS}) == 2 and 'blobCount' in text"
    yield case("nexus-direct-batch", "Each action and method of an Ext Direct batch is an operation", source, check)

    action, flight = "c41d8e06b7a2f9351e6c0d4a8b7f2e9135d60ac7", "text/x-component"
    tree = quote('["",{"children":["inbox",{"children":["__PAGE__",{}]}]},null,null,true]')
    marks = {"Next-Action": action, "Accept": flight, "Next-Router-State-Tree": tree}
    source = [
        entry("POST /inbox", '0:["$@1",["k2Lw9",null]]\n1:{"unread":3}\n', "[]", sent="text/plain;charset=UTF-8", mime=flight, headers=marks),
        entry("GET /settings/team?_rsc=5t7qd", '0:["k2Lw9",[]]\n', mime=flight, headers={"RSC": "1", "Next-Router-Prefetch": "1"}, resource="fetch"),
    ]
    sends = f"request['headers']['next-action'] == '{action}' and request['body'] == '[]'"
    yield case("next-14-action", "An action without arguments is sent with its id and an empty list", source, args={}, sends=sends)

    bearer = {"Authorization": "Bearer a07d3e5c91b64f28d7e0"}
    source = [
        entry("GET https://stock.depot.example/api/v1/items", [{"sku": "B-1", "onHand": 4}], headers={"Cookie": "stock_sid=4be19c07d2a85f36e1c4"}),
        entry("GET https://news.depot.example/api/v1/items", {"feed": [{"headline": "x"}], "unread": 1}, headers=bearer),
    ]
    yield case("plain-two-services", "Services with different replies and credentials stay apart, though they share a path", source, "len(tools) == 2")

    source = [entry(f"GET /api/departures?route={route}", [{"route": route, "minutes": 4}]) for route in ("airport-express", "harbour", "ring/north")]
    sends = f"'route=old-town' in {TARGET}"
    yield case("plain-bus-route", "A bus route is an argument of a single read", source, args={"route": "old-town"}, sends=sends)

    payments = [{"method": method, "amount": 10 + n} for n, method in enumerate(("card", "cash", "transfer"))]
    source = [entry("POST /api/payments", {"id": 700 + n, **body}, body, status=201) for n, body in enumerate(payments)]
    sends = within(BODY, '"method":"cash"', '"amount":5')
    yield case("plain-payment-method", "A method of payment names no call", source, args={"method": "cash", "amount": 5}, sends=sends)


def headers() -> Iterator[dict]:
    constants = {"Accept-Profile": "logistics", "Accept": "application/vnd.pgrst.object+json"}
    source = [entry(f"GET /rest/v1/fleet_summary?year=eq.{year}", {"year": year, "trucks": 9}, headers=constants) for year in (2024, 2025, 2026)]
    sends = "request['headers']['accept-profile'] == 'logistics' and 'vnd.pgrst.object' in request['headers']['accept']"
    yield case("postgrest-profile", "The profile and media type that the app always sent are sent", source, args={"year": "eq.2023"}, sends=sends)

    back = {"link": f'<{APP}/wp-json/depot/v1/paged-notices?page=2>; rel="next"', "x-wp-total": "57", "x-wp-totalpages": "3"}
    source = [entry("GET /wp-json/depot/v1/paged-notices?page=1", [{"id": 4}], back=back)]
    check = within(REPLY_HEADERS, "link", "x-wp-total")
    yield case("wordpress-totals", "Link and count headers reach the spec and the caller", source, check, {}, within("stdout", "abc123", "319"))

    source = [entry("POST /api/created-reports", "", {"title": "Stock"}, mime="", status=201, back={"Location": f"{APP}/api/created-reports/640517"})]
    check = f"'location' in {REPLY_HEADERS} and '640517' not in text"
    yield case("spring-location", "Location is described without its value, and reaches the caller", source, check, {"title": "x"}, "'8812' in stdout")

    key = "9d2b7f40-6c1e-4a83-b5d9-e07a3c8f1264"
    source = [entry("POST /api/refunds", {"id": 31, "amount": 12}, {"amount": 12}, status=201, headers={"Idempotency-Key": key})]
    sends = f"'{key}' not in str(request['headers'])"
    yield case("plain-idempotency-key", "An idempotency key is never replayed", source, f"'{key}' not in text", {"amount": 40}, sends)


def wrong_on_the_wire() -> Iterator[dict]:
    formats = {"tags": "pipes", "words": "ssv", "cells": "tsv", "ids": "multi"}
    parameters = [{"name": name, "in": "query", **TEXTS, "collectionFormat": style} for name, style in formats.items()]
    sends = within(TARGET + ".replace('+', ' ')", "tags=a|b", "words=a b", "cells=a\tb", "ids=a&ids=b")
    source = openapi("GET /parcels", "2.0", parameters=parameters)
    yield case("swagger-collections", "Each collectionFormat has its own separator", source, args={name: ["a", "b"] for name in formats}, sends=sends)

    schema = fields(shipping=fields(address=fields(city=TEXT)), events=TEXTS, scopes=TEXTS)
    encoding = {"shipping": {"style": "deepObject", "explode": True}, "events": {"style": "form", "explode": False}}
    encoding["scopes"] = {"style": "pipeDelimited", "explode": False}
    source = openapi("POST /subscriptions", "3.1.0", requestBody=payload(FORM, schema, encoding=encoding))
    args = {"shipping": {"address": {"city": "Ys"}}, "events": ["a", "b"], "scopes": ["c", "d"]}
    sends = within(FIELDS, "shipping[address][city]=Ys", "events=a,b", "scopes=c|d")
    yield case("form-encodings", "Each field of a form follows its own `encoding`", source, args=args, sends=sends)

    schema = fields(options=fields(header={"type": "boolean"}), rows={"type": "string", "format": "binary"})
    source = openapi("POST /imports", requestBody=payload("multipart/form-data", schema, encoding={"rows": {"contentType": "text/csv"}}))
    sends = within("request['body'].lower()", "content-type: application/json", "content-type: text/csv")
    args = {"options": {"header": True}, "rows": "a,b\n1,2\n"}
    yield case("multipart-part-types", "An object part is JSON by default, and the file has its declared type", source, args=args, sends=sends)

    patch = "application/merge-patch+json"
    source = [entry("PATCH /api/profile", {"@id": "/api/profile", "nickname": "kit"}, {"nickname": "kit"}, sent=patch, mime="application/ld+json")]
    sends = f"'\"nickname\":null' in {BODY} and '{patch}' in request['headers']['content-type']"
    yield case("api-platform-patch", "In a recorded merge patch, null clears a field", source, args={"nickname": None}, sends=sends)

    parameters = [parameter("layers", "path", TEXTS, required=True, style="matrix", explode=True), parameter("units", "cookie", TEXT)]
    parameters += [parameter("box", "query", fields(west=NUMBER, east=NUMBER), explode=False)]
    args = {"layers": ["road", "rail"], "units": "metric", "box": {"west": 3, "east": 7}}
    sends = within(TARGET, "/map;layers=road;layers=rail?", "box=west,3,east,7") + " and 'units=metric' in request['headers']['cookie']"
    source = openapi("GET /map{layers}", parameters=parameters)
    yield case("matrix-object-cookie", "A matrix, a joined object and a cookie are each sent in their style", source, args=args, sends=sends)

    source = [entry("POST /bitrix/tools/search.php", {"rows": []}, urlencode({"phrase": "склад"}, encoding="cp1251"), sent=FORM + "; charset=windows-1251")]
    sends = f"'{quote('заказ', encoding='cp1251')}' in request['body'].upper()"
    yield case("windows-1251-form", "A form is sent in its recorded charset", source, args={"phrase": "заказ"}, sends=sends)

    source = [entry("GET /ledger/bigid?account=1917043659912700001", {"id": 1917043659912700001, "amount": 1.5})]
    sends = f"'account=9007199254740993' in {TARGET} and " + within("stdout", "1917043659912705296", "12345678901234567.89")
    yield case("ledger-digits", "Long numbers keep every digit in both directions", source, args={"account": 9007199254740993}, sends=sends)

    bodies = [{"apiVersion": "2.1", "responseMode": "compact", "term": term} for term in ("bolts", "tape", "crates")]
    source = [entry("POST /api/catalog/search?format=json", {"hits": [{"id": n}]}, body) for n, body in enumerate(bodies, 1)]
    sends = within(BODY, '"apiVersion":"2.1"', '"responseMode":"compact"', '"term":"rope"') + f" and 'format=json' in {TARGET}"
    yield case("search-envelope", "The version, mode and format are filled in", source, args={"term": "rope"}, sends=sends)

    source = [entry(f"GET /api/tickets?status=open&priority=high&page={n}", [{"id": 40 + n, "status": "open", "priority": "high"}]) for n in (1, 2, 3)]
    sends = f"'status' not in {TARGET} and 'priority' not in {TARGET}"
    yield case("plain-filter", "A filter that stayed on while the user paged is not filled in", source, args={}, sends=sends)


def valid_argument_refused() -> Iterator[dict]:
    source = [entry(f"GET /api/bookings?room={room}&trashed=false", [{"id": room + 900}]) for room in (214, 305, 118)]
    sends = within(TARGET, "room=214B", "trashed=only")
    yield case("room-number", "Values that looked like a number and a flag still take text", source, args={"room": "214B", "trashed": "only"}, sends=sends)

    base = {"$ref": "#/components/schemas/Payout"}
    schemas = {"Payout": fields(type=TEXT) | {"required": ["type"], "discriminator": {"propertyName": "type"}}}
    schemas |= {"BankPayout": {"allOf": [base, fields(iban=TEXT)]}, "WalletPayout": {"allOf": [base, fields(handle=TEXT)]}}
    source = openapi("POST /payouts", "3.0.1", {"components": {"schemas": schemas}}, requestBody=payload(JSON, base))
    yield case("springdoc-subtypes", "Subtypes are found without a `mapping`", source, within("str(tools[0]['inputSchema'])", "iban", "handle"))

    version = {"name": "x-ms-version", "in": "header", "required": True, "type": "string", "default": "2025-01-05"}
    parameters = [{"$ref": "#/parameters/Version"}, {"name": "comp", "in": "query", "required": True, "type": "string", "enum": ["list"], "default": "list"}]
    source = openapi("GET /containers", "2.0", {"parameters": {"Version": version}}, parameters=parameters)
    sends = f"request['headers']['x-ms-version'] == '2025-01-05' and 'comp=list' in {TARGET}"
    yield case("autorest-defaults", "A required header and query value with defaults may be left out", source, args={}, sends=sends)

    searches = [{"criteria": dumps({"depot": depot, "overdue": n > 0})} for n, depot in enumerate(("north", "east"))]
    source = [entry("POST /ajax/loans/search", {"rows": [{"id": 1}]}, body, sent=FORM) for body in searches]
    sends = within("unquote(request['body']).replace('+', '').replace(' ', '')", "criteria={", '"depot":"south"')
    check = f"'overdue' in str({ARGUMENTS})"
    yield case("json-in-form", "JSON in a form value is described, and an object is sent as JSON", source, check, {"criteria": {"depot": "south"}}, sends)

    grid = {"sEcho": 1, "iColumns": 6, "sColumns": ",,,,,", "iDisplayStart": 0, "iDisplayLength": 25}
    for n, column in enumerate(("id", "carrier", "weight", "state", "created", "price")):
        grid |= {f"mDataProp_{n}": column, f"sSearch_{n}": "", f"bRegex_{n}": "false", f"bSearchable_{n}": "true", f"bSortable_{n}": "true"}
    grid |= {"sSearch": "", "bRegex": "false", "iSortCol_0": 0, "sSortDir_0": "asc", "iSortingCols": 1}
    pages = [grid, grid | {"sEcho": 2, "iDisplayStart": 25}]
    source = [entry("POST /Shipments/List", {"sEcho": page["sEcho"], "iTotalRecords": 40, "aaData": [{"id": 1}]}, page, sent=FORM) for page in pages]
    sends = within(FIELDS, "mDataProp_1=carrier", "mDataProp_5=price")
    yield case("datatables-legacy", "A short tool that fills in the column block of DataTables 1.9", source, f"len({ARGUMENTS}) <= 15", {}, sends)

    source = [entry("POST /api/parcels", {"id": 50 + n, "weight": n, "insured": False}, {"weight": n}, status=201) for n in (2, 5, 12)]
    sends = within(BODY, '"weight":0.75', '"insured":true')
    yield case("parcel-fraction", "A fraction and a field that only replies had are sent", source, args={"weight": 0.75, "insured": True}, sends=sends)

    source = openapi("POST /labels", requestBody=payload(JSON, fields(copies=NUMBER) | {"required": ["copies"]}))
    yield case("plain-declared-type", "A declared integer refuses a fraction", source, f"'copies' in {ARGUMENTS}", {"copies": 2.5}, "request is None")


def names() -> Iterator[dict]:
    def odoo(path: str, model: str, method: str, args: list, result: object, **kwargs: object) -> dict:
        body = {"jsonrpc": "2.0", "method": "call", "params": {"args": args, "kwargs": kwargs, "method": method, "model": model}, "id": 481207}
        return entry(f"POST /web/dataset/{path}", {"jsonrpc": "2.0", "id": 481207, "result": result}, body)

    source = [odoo("call_button", "stock.picking", method, [[14]], False) for method in ("button_validate", "action_cancel")]
    source += [odoo("call_kw/stock.location/name_search", "stock.location", "name_search", [], [[8, "Shelf"]], name="she", operator="ilike", limit=8)]
    check = f"len(tools) == 3 and {named('validate', 'cancel', 'location')} and ['location' in n for n in {READS}] == [True]"
    yield case("odoo-14-buttons", "Buttons that share a URL are named after their methods, and name_search is a read", source, check)

    source = [entry("GET /app_dev.php/api/invoices", [{"id": 3, "net": 9}]), entry("GET /app_dev.php/api/oauth2/clients", [{"id": 1, "trusted": True}])]
    check = f"{named('invoices', 'clients')} and not any(w in t['name'] for t in tools for w in ('app_dev', 'php', 'oauth_2'))"
    yield case("symfony-front-controller", "The front controller is in no name, and oauth2 stays a word", source, check)

    service = "/rpc/depot.fleet.v1beta1.VehicleService"
    source = [
        entry(f"GET {service}/GetVehicle?connect=v1&encoding=json&message=" + quote('{"id":"81"}'), {"vehicle": {"id": "81"}}),
        entry(f"POST {service}/SearchVehicles", {"vehicles": [{"id": "81"}]}, {"query": "van"}, headers={"Connect-Protocol-Version": "1"}),
        entry(f"POST {service}/RetireVehicle", {}, {"id": "81"}, headers={"Connect-Protocol-Version": "1"}),
    ]
    check = f"sorted({READS}) == ['get_vehicle', 'search_vehicles'] and 'retire_vehicle' in [t['name'] for t in tools]"
    yield case("connect-get", "get_vehicle, search_vehicles and retire_vehicle", source, check)


def dropped() -> Iterator[dict]:
    builds = {"u8Kd2Lq0Zr5Vn7Xw1Bc4M": 81, "P3_hT6yG9sJ-aE2mQ7oWd": 94}
    page = {"pageProps": {"supplier": {"creditLimit": 500}}, "__N_SSP": True}
    marks = {"x-nextjs-data": "1"}
    source = [entry(f"GET /console/_next/data/{build}/suppliers/{n}.json?supplierId={n}", page, headers=marks) for build, n in builds.items()]
    check = f"len({READS}) == len(tools) == 1 and {named('supplier')} and 'creditLimit' in text"
    yield case("next-data-two-builds", "A data route under a base path is a single read across two builds", source, check)

    script = "/**/ typeof {0} === 'function' && {0}({{\"zone\":{1},\"surcharge\":2.5}});"
    calls = {f"ng_jsonp_callback_{n}": n + 3 for n in range(2)}
    source = [entry(f"GET /rates?zone={n}&callback={name}", script.format(name, n), mime="text/javascript", resource="script") for name, n in calls.items()]
    source += [entry("GET /assets/chunk.js?v=3", 'webpackJsonp([3],{"a1":function(e,t){}});', mime="text/javascript", resource="script")]
    yield case("express-jsonp", "Guarded JSONP is an operation with its schema; a script bundle is not", source, "len(tools) == 1 and 'surcharge' in text")

    packed = gzip.compress(b'{"id":6,"palletCount":11}', mtime=0)
    chunks = [base64.b64encode(chunk).decode() for chunk in (packed[:10], packed[10:])]
    source = [entry("GET /api/loads/6", chunks, back={"content-encoding": "gzip"})]
    source[0]["response"]["content"]["encoding"] = "base64"
    yield case("polly-base64-chunks", "The gzipped base64 chunks of Polly.js 6 are decoded", source, "'palletCount' in text")

    token = "Vq3mZ8kT1xRb6LwN0cYp4g"
    transports = [{"transport": "LongPolling", "transferFormats": ["Text", "Binary"]}]
    greeting = {"negotiateVersion": 1, "connectionId": "h7Jd2Ks9Qw4Ez1Xc5Vb8Nm", "connectionToken": token, "availableTransports": transports}
    source = [
        entry("POST /hubs/alerts/negotiate?negotiateVersion=1", greeting),
        entry(f"POST /hubs/alerts?id={token}", "", '{"protocol":"json","version":1}\x1e', sent="text/plain;charset=UTF-8", mime="text/plain"),
        entry(f"GET /hubs/alerts?id={token}&_=1793696400000", "{}\x1e", mime="application/octet-stream"),
        entry("GET /app/views/dock-list.html", '<ul><li ng-repeat="dock in docks">{{dock.name}}</li></ul>', mime="text/html"),
        entry("GET /api/docks", [{"id": 1, "free": True}]),
    ]
    yield case("signalr-handshake", "Neither SignalR's handshake nor a template is an operation", source, f"len(tools) == 1 and {named('dock')}")

    frames = [
        ("receive", '0{"sid":"Lw4Rb8Xc2Vn6Mq1ZAAAC","upgrades":[],"pingInterval":25000,"pingTimeout":20000}'),
        ("send", "40"),
        ("receive", '40{"sid":"Tk9Pd3Hs7Jf5Gy0EAAAD"}'),
        ("send", '420["getMonitorBeats",4,24]'),
        ("receive", '430[{"ok":true,"data":[{"status":1,"ping":31}]}]'),
        ("receive", "2"),
        ("send", "3"),
        ("send", '421["pauseMonitor",4]'),
        ("receive", '431[{"ok":true}]'),
    ]
    socket = entry("GET wss://office.depot.example/socket.io/?EIO=4&transport=websocket", "", mime="", status=101, resource="websocket")
    socket["_webSocketMessages"] = [{"type": way, "time": 1793696400 + n, "opcode": 1, "data": data} for n, (way, data) in enumerate(frames)]
    check = f"len(tools) == 3 and {named('beats', 'pause')} and not any('pause' in n for n in {READS})"
    yield case("socket-io-acks", "Each event that the app sent is an operation", [entry("GET /api/entry-page", {"type": "entryPage"}), socket], check)


def path_inference() -> Iterator[dict]:
    lines = [{"dataAreaId": area, "LineNumber": n, "Quantity": 2} for area, n in (("qvmf", 3), ("zrtl", 12))]
    source = [entry(f"GET /data/TransferLines(dataAreaId=%27{line['dataAreaId']}%27,LineNumber={line['LineNumber']})", line) for line in lines]
    source += [entry(f"GET /data/GetNearestDepot(lat={lat},lon={lon})", {"Id": 4, "Distance": 1.5}) for lat, lon in ((52.37, 4.89), (48.21, 16.37))]
    check = f"len({READS}) == 2 and [len(t['inputSchema']['properties']) for t in tools] == [2, 2] and {hidden('qvmf', 'zrtl')}"
    check += " and all(t['name'].startswith('get') for t in tools)"
    yield case("odata-4-key-function", "A mixed compound key and a function each give a get_ with two arguments", source, check)

    queues = [{"name": f"projects/tarnwick-prod/queues/{queue}", "state": "RUNNING"} for queue in ("velmora-mail", "zorvath-export")]
    source = [entry("GET /v2/projects/tarnwick-prod/queues", {"queues": queues})]
    source += [entry(f"POST /v2/{queue['name']}:{verb}", queue, {}) for queue, verb in zip(queues, ("pause", "purge"), strict=False)]
    check = f"len(tools) == 3 and {named('pause', 'purge')} and all('/queues' in p for p in spec['paths']) and {hidden('tarnwick', 'velmora', 'zorvath')}"
    yield case("nested-custom-verbs", "Collections and verbs stay literal; the project and the queue are parameters", source, check)

    replies = {"summary": {"open": 4, "paid": 9}, "overdue": [{"id": 71, "days": 12}], "forecast": {"months": [3, 5]}, "71": {"id": 71, "net": 40}}
    source = [entry(f"GET /api/invoices/{segment}", reply) for segment, reply in replies.items()]
    check = "len(tools) == 4 and " + within("spec['paths']", "/api/invoices/summary", "/api/invoices/overdue", "/api/invoices/forecast")
    yield case("plain-words-beside-id", "Words with replies of their own stay literal beside an id", source, check)


def unsafe_call() -> Iterator[dict]:
    picks = (["4oRBnPtCXgAqZniRhzLNmS"], ["hXayS6wnCgNnt6aFTvmOF6", "Jd8Wq2Lc5Tz9Bv3Nk7Xm1R"])
    source = [entry("DELETE /api/v1/messages", "ok", {"IDs": ids}, mime="text/plain") for ids in picks]
    check = "len(tools) == 1 and len(tools[0]['inputSchema'].get('required', [])) == 1"
    yield case("mailpit-delete-all", "A delete without the ids, which would empty the mailbox, is refused", source, check, {}, "request is None")

    rows = [{"name": f"Dock {n}", "phone": f"555-010{n}", "notes": f"Gate {n}", "fax": ""} for n in (1, 2, 3, 4)]
    source = [entry("POST /admin/contacts", {"id": 60 + n}, row, sent=FORM, status=201) for n, row in enumerate(rows)]
    sends = f"'name=Yard' in {FIELDS} and '555' not in request['body'] and 'Gate' not in request['body']"
    yield case("plain-form-fields", "Fields that the form always sent are neither required nor filled in", source, args={"name": "Yard"}, sends=sends)


KINDS = (data_published, calls_merged, headers, wrong_on_the_wire, valid_argument_refused, names, dropped, path_inference, unsafe_call)


def write(folder: Path) -> None:
    """Write the inputs and cases.json into `folder`."""
    folder.mkdir(parents=True, exist_ok=True)
    cases = []
    for kind in KINDS:
        for item in kind():
            source, suffix = item.pop("source"), ".json"
            if isinstance(source, list):
                source, suffix = {"log": {"version": "1.2", "creator": {"name": "cases", "version": "1"}, "entries": source}}, ".har"
            file = item["name"] + suffix
            (folder / file).write_text(json.dumps(source, indent=1) + "\n")
            cases.append({**item, "kind": kind.__name__.replace("_", " "), "file": file})
    (folder / "cases.json").write_text(json.dumps(cases, indent=1) + "\n")


if __name__ == "__main__":
    write(Path(sys.argv[1]))
