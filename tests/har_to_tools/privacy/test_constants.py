"""A constant that may not be published is kept beside the catalog, and calls still send it."""

import json
import shutil
from datetime import date

import msgspec
import pytest

from har_to_tools import Catalog, InputError, convert
from har_to_tools.catalog.model import PRIVATE_NAME, Constant
from har_to_tools.catalog.signature import arguments_of
from har_to_tools.client.guard import find_hidden_write
from har_to_tools.export.sdk.python import to_python
from har_to_tools.history.accumulate import accumulate
from har_to_tools.history.observation import Observation
from har_to_tools.history.store import Store
from har_to_tools.privacy.scanning import Scanner
from har_to_tools.privacy.scrubbing import scrub_catalog
from har_to_tools.privacy.vocabulary import RecordedValues, Vocabulary
from har_to_tools.protocols.request import RequestCredentials, build_request
from tests.support.hars import ORIGIN, convert_entries, entry, published_text, write_har

TODAY = date(2030, 1, 1)


def entries(tenant="blumex", names=("orders", "invoices"), query=""):
    return [entry(f"GET /api/{name}{query}", [{"id": 1}], headers={"X-Tenant": tenant}) for name in names]


def sent_tenant(catalog, name="list_orders", given=None):
    operation = catalog.operation(name)
    bound = [(argument, given) for argument in arguments_of(operation, catalog) if given]
    return build_request(operation, catalog, ORIGIN, bound, RequestCredentials()).headers.get("x-tenant")


def test_it_is_sent_and_not_published(tmp_path):
    catalog = convert_entries(tmp_path, entries())
    folder = tmp_path / "out"
    in_memory = convert(tmp_path / "recording.har")
    assert [sent_tenant(each) for each in (catalog, Catalog.load(folder), in_memory)] == ["blumex"] * 3
    assert sent_tenant(catalog, given="kessler") == "kessler"
    shown = published_text(folder) + repr(catalog) + msgspec.json.encode(catalog).decode() + to_python(catalog)
    assert "blumex" not in shown
    assert (folder / PRIVATE_NAME).stat().st_mode & 0o777 == 0o600

    convert_entries(tmp_path, [entry("GET /api/orders", [])])
    assert not (folder / PRIVATE_NAME).exists()


@pytest.mark.parametrize("content", [None, "{", '{"format_version": 1, "operations": {}}'])
def test_a_call_says_that_the_value_is_missing(tmp_path, content):
    convert_entries(tmp_path, entries())
    shutil.copy(tmp_path / "out" / "catalog.json", tmp_path)
    if content:
        (tmp_path / PRIVATE_NAME).write_text(content)
    catalog = Catalog.load(tmp_path)
    with pytest.raises(InputError, match=PRIVATE_NAME):
        sent_tenant(catalog)
    assert sent_tenant(catalog, given="kessler") == "kessler"


def test_it_accumulates_and_reaches_the_store_only_through_the_folder(tmp_path):
    known = None
    for run in (entries(), entries("kessler", ("orders", "products"))):
        catalog = convert(write_har(tmp_path / "run.har", run))
        known = accumulate(known, Observation(catalog), TODAY, forget_after=3)
    store = Store(tmp_path)
    store.prepare()
    store.end_run(store.begin_run("shop", 0), known)
    served = store.catalogs()["shop"]
    assert served == known.catalog
    assert [sent_tenant(served, name) for name in ("list_orders", "list_invoices")] == ["kessler", "blumex"]
    assert b"blumex" not in (store.folder / "history.db").read_bytes()


def test_a_later_run_withdraws_a_constant_that_varies(tmp_path):
    runs = (entries(query="?mode=full"), [*entries(query="?mode=full"), *entries(query="?mode=short")])
    known, names = None, []
    for run in runs:
        known = accumulate(known, Observation(convert(write_har(tmp_path / "run.har", run))), TODAY, forget_after=3)
        names.append([constant.name for constant in known.catalog.operation("list_orders").constants])
    assert names == [["x-tenant", "mode"], ["x-tenant"]]


def test_a_stored_constant_is_made_private_or_dropped(tmp_path):
    secret = "q7Zk2Lm9Xv4Rt8Bn3Wc6Yp1H"
    catalog = convert_entries(tmp_path, entries())
    operation = catalog.operation("list_orders")
    operation.constants += [Constant("query", "desk", "Voskuijlen"), Constant("query", "pin").as_private(secret)]
    vocabulary = Vocabulary(RecordedValues(secrets={secret}, personal={"Anke Voskuijlen"}))
    operation.description = f"Send {secret}."
    scrubbed = scrub_catalog(Scanner([secret]).redact(catalog), vocabulary).catalog.operation("list_orders")
    assert [(constant.value, constant.sent_value) for constant in scrubbed.constants] == [
        (None, "blumex"),
        (None, "Voskuijlen"),
    ]


def test_a_hidden_field_is_in_no_constant(tmp_path):
    columns = [{"data": name, "orderable": True, "searchable": True} for name in ("id", "salary")]
    listing = entry("POST /api/staff/list?mode=full", [{"id": 1, "salary": 5}], body={"columns": columns})
    (tmp_path / "overrides.toml").write_text('hide_fields = ["salary", "mode"]')
    (operation,) = convert_entries(tmp_path, [listing], overrides=tmp_path / "overrides.toml").operations
    assert [(constant.name, constant.sent_value) for constant in operation.constants] == [("columns", columns)]
    assert "salary" not in published_text(tmp_path / "out")
    assert json.loads((tmp_path / "out" / PRIVATE_NAME).read_text())["format_version"] == 1


def test_a_filled_in_tenant_does_not_hide_a_write_from_the_guard(tmp_path):
    reads = [entry(f"GET /api/orgs/5012/{path}", {"id": 1}) for path in ("jobs/7001", "users")]
    catalog = convert_entries(tmp_path, [*reads, entry("GET /api/orgs/5012/jobs/weekly", {"id": 1})])
    read, write = (catalog.find(search=word)[0] for word in ("{job_id}", "weekly"))
    write.effect = "write"
    bound = [(argument, "weekly") for argument in arguments_of(read, catalog) if argument.required]
    assert write.name in find_hidden_write(read, catalog, ORIGIN, bound, ())
