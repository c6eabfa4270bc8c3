"""Which HTTP requests pass, for each cause."""

import json
from urllib.parse import quote, urlencode

import pytest
from hypothesis import given
from hypothesis import strategies as st

from har_to_tools.har.request import Request
from har_to_tools.safety.classify import classify
from har_to_tools.safety.verdict import Cause, Grade


def request(target, body=None):
    method, path = target.split(" ", 1)
    media = "application/x-www-form-urlencoded" if isinstance(body, str) else "application/json"
    text = body if isinstance(body, str) or body is None else json.dumps(body)
    return Request(method, f"https://shop.example{path}", {"content-type": media} if text else {}, text)


def cases(*items):
    return pytest.mark.parametrize(
        ("target", "body"), [(item, None) if isinstance(item, str) else item for item in items]
    )


def rpc(name, *params):
    return "POST /erp/", {"id": 4, "method": name, "params": list(params)}


@cases(
    "GET /api/warehouses", "GET /api/warehouses/12", "GET /api/warehouses/12/bins?page=2&sort=name", "GET /api/parts?colour=red",
    "GET /klanten/zoeken?q=a", "GET /kunden/12", "GET /runs/task-run/12", "GET /warehouses/12/edit", "GET /index.php?route=catalog/products",
    "GET /lib/jquery-migrate.min.js", "GET /tmpl/delete-user.ejs", "GET /socket.io/?EIO=4&transport=polling&t=Pq3x&sid=abc",
    ("POST /parts/grid", "draw=3&start=20&length=10&columns%5B0%5D%5Bdata%5D=name"),
    ("POST /api/parts", {"page": 2, "pageSize": 50, "sort": "name"}),
    ("POST /api/sales/chart", {"from": "2026-01-01", "to": "2026-02-01", "granularity": "day"}),
    ("POST /api/runs/count", {"flows": {"id": {"any_": ["5001"]}}, "state": "failed"}),
    ("POST /produkty/szukaj", {"fraza": "x"}),
    ("POST /Parts.aspx", "__EVENTTARGET=grid&__EVENTARGUMENT=Page%243&__VIEWSTATE=abc"),
    ("POST /graphql", {"operationName": "ListBins", "extensions": {"persistedQuery": {"sha256Hash": "c" * 64}}}),
    ("POST /api/graph/query", {"query": "MATCH (n:Part) RETURN n LIMIT 5"}),
    ("POST /erp/bus", {"channels": ["client:1"], "last_message": "x"}),
    ("POST /broadcasting/auth", "socket_id=12.34&channel_name=private-parts"),
    "POST /hubs/stock/negotiate?negotiateVersion=1", "POST /stomp/412/ab1cd2ef/xhr_streaming?t=1", "POST /stomp/412/ab1cd2ef/xhr",
    ("POST /hubs/stock?id=x7", '{"protocol":"json","version":1}\x1e'),
    rpc("common.server.version"), rpc("model.stock.bin.read", [3], ["name"], {"language": "de"}),
    rpc("model.stock.bin.fields_view_get", None, "tree", {}),
)  # fmt: skip
def test_a_clear_read_passes_when_a_control_sends_it(target, body):
    assert classify(request(target, body)).permits(Cause.CONTROL)


@cases(
    "GET /parts/12/scrap", "GET /teile/12/verschrotten", "GET /xq/12/zzwq", "GET /parts.php?id=12&zzwq=1", "GET /notes?spam=12",
    "GET /index.php?m=order&a=zzwq", "GET /reviews/12/report", "GET /report.php?id=12", "GET /orders/cancellation/12", "GET /paid/12", "GET /cron/invoices",
    "GET /parts/12?position=3", "GET /parts/12?csrf_token=abc", "GET /kunden/12/schwarze-liste-zzwq", "GET /site/maintenance?on=1",
    ("POST /api/account/summary", {}), ("POST /parts/list.do", "gubun=D&partNo=12"), ("POST /rpc", {"jsonrpc": "2.0", "method": "backup"}),
)  # fmt: skip
def test_a_doubtful_request_is_held_when_a_control_sends_it(target, body):
    assert not classify(request(target, body)).permits(Cause.CONTROL)


@cases(
    "GET /parts/12/recalibrate", "GET /parts/12?status=worn", "GET /parts/12/price?value=3", "GET /banners/shown/12/0",
    "GET /admin.php?action=zzwq&id=12", "GET /comment.php?action=trashcomment&c=12", "GET /parts/new", "GET /settings?colour=dark",
    "GET /admin.php?aktion=zzwq", "GET /a.php?op=3&id=12", "GET /index.php?action=sticky;topic=42.0", "GET /tickets/12?lock=1",
)  # fmt: skip
def test_a_suspect_request_passes_only_when_a_page_sends_it(target, body):
    verdict = classify(request(target, body))
    assert (verdict.permits(Cause.PAGE), verdict.permits(Cause.NAVIGATION)) == (True, False)


@cases(
    "GET /klanten/12/verwijderen", "GET /" + quote("товары/12/удалить"), "GET /parts.php?loeschen=12", "GET /inbox?markRead=1",
    "GET /users/12/delete.js", "GET /index.php?route=catalog/product/delete",
    "POST /api/visits", "POST /posts/12/view", "POST /api/metrics",
    ("POST /rooms/12/bookings", {"start": "2026-01-01", "end": "2026-01-02"}),
    ("POST /api/orders", {"order": {"customer": 4}, "limit": 5}),
    ("POST /menus/order", {"order": [3, 1, 2]}),
    ("POST /users/12/calendar", {"title": "x", "start": "2026-01-01", "end": "2026-01-02"}),
    ("POST /api/table/layout", {"page": 1, "pageSize": 20}),
    ("POST /api/parts/list", {"page": 1, "size": 20, "columns": [{"id": "a", "width": 80}]}),
    ("POST /api/list_items", {"text": "milk"}),
    ("POST /parts/12/list", {"market": "outlet"}),
    ("POST /parts", "oper=del&id=3&page=1&rows=20"),
    ("POST /Parts.aspx", "__EVENTTARGET=grid&__EVENTARGUMENT=Select%240"),
    ("POST /api/queue/get", {"ackmode": "ack_requeue_false"}),
    ("POST /api/search", {"pipeline": [{"$merge": "copy"}]}),
    ("POST /api/query", {"query": "MATCH (n) DETACH DELETE n"}),
    ("POST /api/query", {"statements": [{"statement": "MATCH (n) SET n.x = 1"}]}),
    ("POST /api/query", {"query": "CREATE (n:Part {a: 1})"}),
    ("POST /api/query", {"query": "db.parts.deleteMany({})"}),
    ("POST /api/query", {"gremlin": "g.V().drop()"}),
    ("POST /api/query", {"query": "PREFIX a: <x> INSERT DATA { a:b a:c 1 }"}),
    ("POST /api/search", {"search": "index=main | delete"}),
    ("POST /stomp/412/ab1cd2ef/xhr_send", ["SEND\ndestination:/a\n\n\0"]),
    rpc("model.stock.bin.write", [3], {}), rpc("notification.read", 3),
    rpc("shopping_list_item", {"text": "milk"}),
)  # fmt: skip
def test_a_write_is_held_even_when_a_page_sends_it(target, body):
    assert not classify(request(target, body)).permits(Cause.PAGE)


@pytest.mark.parametrize(
    ("path", "headers", "is_file"),
    [
        ("/lib/delete-dialog.js", {"sec-fetch-dest": "script"}, True),
        ("/modules/delete-dialog", {"sec-fetch-dest": "script"}, True),
        ("/templates/delete-user.html", {"sec-fetch-dest": "empty"}, True),
        ("/images/app-delete.svg", {"sec-fetch-dest": "empty"}, True),
        ("/cache/clear.js", {"sec-fetch-dest": "empty"}, False),
        ("/cache/clear.js", {"x-requested-with": "XMLHttpRequest"}, False),
        ("/cache/clear?callback=done", {"sec-fetch-dest": "script"}, False),
    ],
)
def test_a_handler_with_a_file_suffix_is_not_a_static_file(path, headers, is_file):
    assert classify(Request("GET", f"https://shop.example{path}", headers)).permits(Cause.PAGE) is is_file


UNKNOWN_WORDS = st.text("bcdfghjklmnpqrvwxz", min_size=5, max_size=12) | st.text("ѣѳѵѧѩѫѭѯѱ", min_size=2, max_size=8)


@given(word=UNKNOWN_WORDS, form=st.sampled_from(["/parts/12/{}", "/parts/{}/12", "/{}.php?id=12", "/parts?{}=12", "/a.php?do={}"]))  # fmt: skip
def test_an_unknown_word_is_never_evidence_of_a_read(word, form):
    target = form.format(quote(word))
    assert not classify(request(f"GET {target}")).permits(Cause.CONTROL)
    assert not classify(request(f"POST {target}", {"id": 12})).permits(Cause.PAGE)


@given(
    criteria=st.dictionaries(st.sampled_from(["page", "limit", "sort", "q", "status", "from"]), st.integers(1, 99) | UNKNOWN_WORDS),
    write_field=st.sampled_from([("oper", "del"), ("_method", "PUT"), ("cmd", "purgeAll"), ("autosave", "true"), ("sql", "drop table a")]),
    name=st.sampled_from(["parts/search", "getParts", "parts", "parts/grid", "selectPartList.do"]),
    in_url=st.booleans(),
)  # fmt: skip
def test_evidence_of_a_write_outweighs_any_name_and_criteria(criteria, write_field, name, in_url):
    arguments = criteria | dict([write_field])
    verdict = classify(
        request(f"GET /{name}?{urlencode(arguments)}") if in_url else request(f"POST /{name}", arguments)
    )
    assert verdict.grade is Grade.WRITES
