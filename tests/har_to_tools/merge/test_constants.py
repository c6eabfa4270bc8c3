"""Constants, encodings and response headers survive a merge with a spec, and with other runs."""

import json
from datetime import date
from urllib.parse import quote

from har_to_tools import convert, discover
from har_to_tools.history.accumulate import accumulate
from har_to_tools.history.observation import Observation
from har_to_tools.merge.constants import share_constants
from tests.support.hars import ORIGIN, entry, write_har

FORM = "application/x-www-form-urlencoded"


def accumulated(tmp_path, *runs):
    known = None
    for run in runs:
        catalog = convert(write_har(tmp_path / "run.har", run))
        known = accumulate(known, Observation(catalog), date(2030, 1, 1), forget_after=3)
    return known.catalog


def test_a_spec_gets_the_constants_of_the_traffic(tmp_path):
    parameters = [
        {"name": "shop", "in": "path", "required": True, "schema": {"type": "string"}},
        {"name": "X-Api-Version", "in": "header", "required": True, "schema": {"type": "string"}},
    ]
    operation = {"get": {"parameters": parameters, "responses": {"200": {"description": "ok"}}}}
    paths = {f"/api/orgs/{{shop}}/{name}": operation for name in ("orders", "invoices", "products")}
    document = {
        "openapi": "3.0.3",
        "info": {"title": "t", "version": "1"},
        "servers": [{"url": ORIGIN}],
        "paths": paths,
    }
    (tmp_path / "spec.json").write_text(json.dumps(document))
    options = {"headers": {"X-Api-Version": "2"}, "response_headers": {"X-Total-Count": "1"}}
    recorded = [entry(f"GET /api/orgs/5012/{name}", [], **options) for name in ("orders", "invoices")]
    invoices, orders, products = discover([tmp_path / "spec.json", write_har(tmp_path / "a.har", recorded)]).operations
    assert {constant.name: constant.sent_value for constant in orders.constants} == {
        "X-Api-Version": "2",
        "shop": "5012",
    }
    assert [parameter.name for parameter in orders.parameters] == ["shop", "X-Api-Version"]
    assert list(orders.responses[0].headers) == ["X-Total-Count"]
    *_, products = share_constants([invoices, orders, products])
    assert [constant.name for constant in products.constants] == ["X-Api-Version"]


def test_runs_add_up_documents_charsets_and_headers(tmp_path):
    def search(where, **options):
        return entry(f"GET /api/shops?where={quote(where)}", [], **options)

    def save(body, sent_as):
        return entry("POST /api/shops", body=body, sent_as=sent_as)

    read, write = accumulated(
        tmp_path,
        [search("", response_headers={"Link": "<a>"}), save('data={"a":1}', f"{FORM}; charset=euc-kr")],
        [search('{"city":"x"}')],
        [search('{"zip":"x"}'), save("note=x", FORM)],
    ).operations
    (where,) = read.parameters
    assert (where.is_document, list(where.schema["properties"])) == (True, ["city", "zip"])
    assert (list(read.responses[0].headers), list(write.field_encodings), write.charset) == (
        ["Link"],
        ["data"],
        "euc-kr",
    )


def test_a_catalog_from_an_earlier_release_comes_to_require_only_ids(tmp_path):
    def run():
        entries = [entry("POST /api/orders/close", body={"ids": [number], "note": "x"}) for number in (1, 2, 3)]
        return Observation(convert(write_har(tmp_path / "run.har", entries)))

    known = accumulate(None, run(), date(2030, 1, 1), forget_after=3)
    known.catalog.operations[0].body["application/json"] |= {"required": ["note"], "x-always-seen": ["ids"]}
    known = accumulate(known, run(), date(2030, 1, 2), forget_after=3)
    assert known.catalog.operations[0].body["application/json"]["required"] == ["ids"]


def test_a_write_from_a_script_requires_its_ids_once_it_is_recorded(tmp_path):
    code = "window.close = (ids) => fetch('/api/orders/close', {method: 'POST', body: JSON.stringify({ids})})"
    scripted = [entry("GET /app.js", code, media="text/javascript"), entry("GET /api/me", {"id": 1})]
    recorded = [entry("POST /api/orders/close?shelf_id=4", body={"ids": [5]})]
    known = None
    for catalog in (
        discover(write_har(tmp_path / "a.har", scripted)),
        convert(write_har(tmp_path / "b.har", recorded)),
    ):
        known = accumulate(known, Observation(catalog), date(2030, 1, 1), forget_after=3)
        (write,) = known.catalog.find(method="POST")
    assert (write.body["application/json"]["required"], write.parameters[0].required) == (["ids"], True)
