"""What the app always sends is filled in. An id, a search, a filter or a record's field never is."""

import json
from urllib.parse import quote, urlencode

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from har_to_tools import convert
from har_to_tools.catalog.kin import without_kin
from har_to_tools.infer.constants.grids import find_grid_fields
from tests.support.hars import entry, write_har

FORM = "application/x-www-form-urlencoded"
ROWS = [{"id": 1, "name": "x", "city": "y"}]
RESOURCES = ("orders", "invoices", "products")
TENANT_ID = "0b9f6c1e-52a7-4d0c-9a53-7e1f2c3d4b5a"


@pytest.fixture(scope="module")
def infer(tmp_path_factory):
    path = tmp_path_factory.mktemp("hars") / "recording.har"
    return lambda *entries: convert(write_har(path, entries))


def everywhere(query="", rows=ROWS, **options):
    return [entry(f"GET /api/{name}{query}", rows, **options) for name in RESOURCES]


def login(**fields):
    body = {"username": "admin", "password": "Secret-pw-4417"} | fields
    return entry("POST /auth/login", {"access_token": "dG9rZW4tZm9yLXRlc3RzLTQ0MTc4"}, body=body)


def script(code):
    return entry("GET /app.js", code, media="text/javascript")


def rpc(model, method, **context):
    params = {"args": [[7]], "kwargs": {"context": context}}
    return entry("POST /rpc", {"result": ROWS}, body={"jsonrpc": "2.0", "id": 1, "method": f"{model}.{method}", "params": params})  # fmt: skip


def found(catalog):
    """Each constant of the catalog. A private one has `!` before its name."""
    return {
        f"{'!' * bool(constant.private_key)}{constant.name}": constant.sent_value
        for operation in catalog.operations
        for constant in operation.constants
    }


CONSTANTS = {
    "sign-in": ([login(mode="session", remember=True)], {"mode": "session", "remember": True}),
    "oauth": ([login(grant_type="password", scope="read write")], {"grant_type": "password", "scope": "read write"}),
    "sign-in database": ([login(db="blumex_prod")], {"!db": "blumex_prod"}),
    "sign-in script": ([script("send({via:'directory'})"), login(via="directory")], {"via": "directory"}),
    "sign-in, other names": ([login(authType="local", staySignedIn=False, portal="staff")], {"authType": "local", "staySignedIn": False, "!portal": "staff"}),
    "ajax": ([entry("GET /api/a?ajax=1&ajax_page_request=true&page=1", ROWS)], {"ajax": "1", "ajax_page_request": "true"}),
    "envelope": ([entry(f"POST /api/{name}/list", ROWS, body={"head": {"channel": "web", "version": "1.0"}, "q": "x"}) for name in RESOURCES], {"head": {"channel": "web", "version": "1.0"}}),
    "one version": ([entry("GET /api/a?version=2", ROWS, headers={"X-Version": "2"})], {"version": "2", "x-version": "2"}),
    "repeated in the envelope": ([entry("GET /api/a?mode=full", {"mode": "full", "items": ROWS})], {"mode": "full"}),
    "name in plain words": (everywhere(headers={"X-Shop": "Green Market"}), {"!x-shop": "Green Market"}),
    "hal": ([entry("GET /api/a", ROWS, headers={"Accept": "application/hal+json, */*"})], {"accept": "application/hal+json, */*"}),
    "dated version": ([entry("POST /api/stop", body="Version=2016-11-15&id=5", sent_as=FORM)], {"Version": "2016-11-15"}),
    "accept": ([entry("GET /api/a", ROWS, headers={"Accept": "application/json; version=9"})], {"accept": "application/json; version=9"}),
    "vendor": ([entry("GET /api/a", ROWS, headers={"Accept": "application/vnd.api+json"})], {"accept": "application/vnd.api+json"}),
    "content type": ([entry("POST /api/a", body={"n": 1}, sent_as="application/json;odata=verbose")], {"content-type": "application/json;odata=verbose"}),
    "version header": ([entry("DELETE /api/a/5", headers={"Stripe-Version": "2024-06-20"})], {"stripe-version": "2024-06-20"}),
    "odata": ([entry("GET /api/a", ROWS, headers={"OData-MaxVersion": "4.0"})], {"odata-maxversion": "4.0"}),
    "profile": ([entry("GET /api/a", ROWS, headers={"Accept-Profile": "billing"})], {"accept-profile": "billing"}),
    "prefer": ([entry("POST /api/a", body={}, headers={"Prefer": "return=representation"})], {"prefer": "return=representation"}),
    "api version": ([entry("PUT /api/a/5?api-version=2024-05-01", body={})], {"api-version": "2024-05-01"}),
    "api version in body": ([entry("POST /api/a", body={"apiVersion": "apps/v1"})], {"apiVersion": "apps/v1"}),
    "format": ([entry("GET /api/a?format=json&wt=json&v=2", ROWS)], {"format": "json", "wt": "json", "v": "2"}),
    "mode of a search": ([entry("POST /api/a/search", ROWS, body={"mode": "full", "q": "x"})], {"mode": "full"}),
    "any name": (everywhere("?channel=backend&seite=1&sortierung=name"), {"channel": "backend"}),
    "tenant header": (everywhere(headers={"X-Tenant": "blumex"}), {"!x-tenant": "blumex"}),
    "tenant id header": (everywhere(headers={"X-Org-Id": TENANT_ID}), {"!x-org-id": TENANT_ID}),
    "unknown header": (everywhere(headers={"X-Shop": "blumex"}), {"!x-shop": "blumex"}),
    "tenant parameter": (everywhere("?company_id=7"), {"!company_id": "7"}),
    "client number": (everywhere("?sap-client=100"), {"!sap-client": "100"}),
    "tenant in path": ([entry(f"GET /api/orgs/{TENANT_ID}/{name}", ROWS) for name in RESOURCES], {"!org_id": TENANT_ID}),
    "build id": ([entry(f"GET /_next/data/Xk3Jq9ZpL0aWm2Vt8RbYc/{name}.json", {"pageProps": {}}) for name in RESOURCES], {"!data_id": "Xk3Jq9ZpL0aWm2Vt8RbYc"}),
}  # fmt: skip


@pytest.mark.parametrize("name", CONSTANTS)
def test_a_constant_is_kept(infer, name):
    entries, expected = CONSTANTS[name]
    assert found(infer(*entries)) == expected


NOT_CONSTANTS = {
    "paging": everywhere("?page=1&limit=25&sort=name&dir=asc&rows=10&anzahl=20"),
    "search": everywhere("?q=chair&searchText=chair&filter[kind]=wood"),
    "foreign search": everywhere("?suche=Stuhl", [{"titel": "Stuhl"}]),
    "filter": everywhere("?status=open&archived=false&active=true", [{"active": True}]),
    "id": everywhere("?customer_id=5&owner=kim&sku=A1"),
    "date": everywhere("?day=2026-01-05&t=1798883543748&_=1"),
    "one of several tenants": everywhere("?company_id=7", [{"company_id": 7}, {"company_id": 8}]),
    "tenant that varies": [*everywhere(headers={"X-Tenant": "blumex"}), entry("GET /api/orders", ROWS, headers={"X-Tenant": "kessler"})],
    "version of a record": [entry("PUT /api/pages/5", body={"version": 3}), entry("GET /api/pages/5/text?version=1.2", ROWS)],
    "version of a named record": [entry("GET /api/text?page_id=5&version=3", ROWS), entry("PUT /api/pages/5", body={}, headers={"X-Version": "3"})],
    "versions in records": [entry("GET /api/hooks", [{"api_version": "v1"}, {"api_version": "v2"}]), entry("POST /api/hooks", body={"api_version": "v1", "app_version": "1.2"})],
    "second factor": [login(antwort="blau", securityWord="apple", mfa="123456")],
    "record's fields": [entry("POST /api/users", body={"name": name, "role": "admin", "language": "en", "timezone": "UTC", "format": "pdf", "profile": "default", "payment_mode": "card"}) for name in "ab"],
    "mode of one write": [entry("POST /api/payments", body={"mode": "live", "amount": 5})],
    "mode of a deletion": [entry(f"POST /api/orders/delete?mode=hard&id={n}", body={"mode": "hard"}) for n in (5, 6)],
    "mode of a record": [entry("GET /api/fans", [{"mode": "auto"}]), *(entry("POST /api/fans", body={"mode": "auto", "n": n}) for n in (1, 2))],
    "mode as a filter": [entry("GET /api/fans?mode=auto&lang=en", [{"mode": "auto", "lang": "en"}])],
    "filter for the whole app": [*everywhere("?project=apollo&assigned=me"), entry("GET /api/projects", [])],
    "not in the scripts": [script("let a = 1"), *everywhere("?desk=north")],
    "listed site": [*everywhere("?site=north"), entry("GET /api/sites", [{"name": "north"}, {"name": "south"}])],
    "context of a record": [entry("POST /api/notes", body={"context": {"order": "A", "user_id": 5}})],
    "mode of two writes": [entry("POST /api/imports", body={"mode": "replace", "n": n}) for n in (1, 2)],
    "flag for the whole app": everywhere("?archived=true"),
    "password in a header": everywhere(headers={"X-Pin": "sesame", "X-Admin-Code": "4417", "X-Gate": "Hunter2pass"}),
    "security answer": [login(pet="fluffy")],
    "half of a surrogate pair": [entry("POST /api/a/search", ROWS, body='{"context": {"lang": "\\ud800"}}')],
    "radio button": [entry("POST /screen", body=f"mode=list&n={n}", sent_as=FORM) for n in (1, 2)],
    "same field in all writes": [entry(f"POST /api/{name}", body={"state": "draft", "source": "manual", "company_id": 7}) for name in RESOURCES],

    "record in a header": [entry("POST /api/files", headers={"X-File-Name": "a.png", "X-Reason": "cleanup", "Idempotency-Key": TENANT_ID, "X-Timestamp": "1798883543"})],
    "credential": everywhere(headers={"X-Shop": "q7Zk2Lm9Xv4Rt8Bn3Wc6Yp1H", "X-User": "kim", "X-CSRF-Token": "abcd"}),
    "typed at sign-in": [login(answer="blue", otp="123456", captcha="house", code="4417")],
    "typed by the crawler": [entry("GET /api/a?mode=examplezqxabcde", ROWS)],
    "browser's accept": [entry("GET /api/a", ROWS, headers={"Accept": "text/html,application/xhtml+xml,*/*;q=0.8,application/signed-exchange;v=b3"})],
    "id in a path": [entry(f"GET /api/customers/5012/{name}", ROWS) for name in RESOURCES],
    "listed tenants": [entry("GET /api/orgs", [{"id": 5012}, {"id": 5013}]), *(entry(f"GET /api/orgs/5012/{name}", ROWS) for name in RESOURCES)],
    "list of filters": [entry("GET /api/a?" + urlencode({f"rules[{n}][{key}]": value for n, field in enumerate(("name", "city")) for key, value in (("field", field), ("value", "x"), ("negate", "false"))}), ROWS)],
    "edited rows": [entry("POST /api/a/batch", ROWS, body={"items": [{"id": n, "active": True, "locked": False, "note": ""} for n in (0, 1)]})],
}  # fmt: skip


@pytest.mark.parametrize("name", NOT_CONSTANTS)
def test_what_the_caller_must_choose_is_not_filled_in(infer, name):
    assert found(infer(*NOT_CONSTANTS[name])) == {}


def test_a_tenant_is_not_filled_in_where_it_is_the_target(infer):
    reads = [entry(f"GET /api/orgs/5012/{name}?db=sales", ROWS) for name in RESOURCES]
    writes = [entry("DELETE /api/orgs/5012"), entry("POST /api/orgs/5012/close"), entry("POST /api/drop?db=sales")]
    catalog = infer(*reads, *writes, entry("DELETE /api/orgs/5012/orders/77?db=sales"))
    filled = [
        operation.target for operation in catalog.operations if operation.constants and operation.effect != "read"
    ]
    assert filled == ["DELETE /api/orgs/{org_id}/orders/{order_id}"]


TARGETS = [
    [*everywhere("?customer=acme"), entry("DELETE /api/orders?customer=acme")],
    [*everywhere("?server=web01"), entry("POST /api/reboot?server=web01")],
    [*(entry(f"GET /api/sites/5012/{name}", ROWS) for name in RESOURCES), entry("DELETE /api/sites/5012/orders")],
    [*everywhere(headers={"X-Customer-Id": "42"}), entry("POST /api/charges", body={"n": 3}, headers={"X-Customer-Id": "42"})],
    [entry(f"DELETE /api/{name}/5012", headers={"X-Force": "true", "X-Cascade": "all"}) for name in RESOURCES],
    [rpc("order", "read", default_kind="refund"), rpc("wizard", "create", default_kind="refund")],
]  # fmt: skip


@pytest.mark.parametrize("entries", TARGETS)
def test_what_a_write_acts_on_is_not_filled_in(infer, entries):
    writes = [operation for operation in infer(*entries).operations if operation.effect != "read"]
    assert writes
    for write in writes:
        assert not write.constants
        assert not any(parameter.is_constant for parameter in write.parameters)


def column(name, search=""):
    return {"data": name, "name": "", "orderable": True, "search": {"value": search, "regex": False}}


def flat_columns(search):
    fields = {}
    for index, name in enumerate(("id", "name", "city")):
        block = {"[data]": name, "[orderable]": "true", "[search][value]": search if name == "city" else ""}
        fields |= {f"columns[{index}]{key}": value for key, value in block.items()}
    return urlencode(fields | {"start": 0, "order[0][column]": 0, "order[0][dir]": "asc"})


def test_a_grid_is_folded_without_what_was_searched(infer):
    (operation,) = infer(*(entry(f"GET /api/shops?{flat_columns(text)}", ROWS) for text in ("Gent", ""))).operations
    names = {parameter.name for parameter in operation.parameters}
    assert names == {"start", "order[0][column]", "order[0][dir]", "columns[2][search][value]"}
    constants = {constant.name: constant.value for constant in operation.constants}
    assert (len(constants), constants["columns[2][data]"], constants["columns[2][search][value]"]) == (9, "city", "")


def test_a_grid_in_json_and_in_the_older_notation(infer):
    catalog = infer(entry("POST /api/shops/list", ROWS, body={"start": 0, "columns": [column("id"), column("name")]}))
    assert found(catalog) == {"columns": [column("id"), column("name")]}
    assert list(catalog.operations[0].body["application/json"]["properties"]) == ["start"]

    block = {"mDataProp": "field{}", "sSearch": "", "bRegex": "false", "bSortable": "true"}
    query = {f"{key}_{index}": value.format(index) for index in range(3) for key, value in block.items()}
    (operation,) = infer(entry(f"GET /api/shops?{urlencode(query)}&iColumns=3&iSortCol_0=1&sSearch=", ROWS)).operations
    assert [parameter.name for parameter in operation.parameters] == ["iSortCol_0", "sSearch"]


JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.sampled_from(("", "true", "id", "0")),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(("data", "search", "a", "")), inner),
)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.dictionaries(st.from_regex(r"columns(\[[01]\]\[(data|on|search)\])?|a_\d", fullmatch=True), JSON_VALUES))
def test_a_grid_has_only_fields_of_the_request(fields):
    assert find_grid_fields(fields, lambda name: True).keys() <= fields.keys()


def test_a_context_is_folded_without_the_record_on_the_screen(infer):
    context = {"lang": "en_US", "uid": 2, "allowed_company_ids": [1], "active_id": 7}
    catalog = infer(rpc("partner", "read", **context, default_kind="sale"), rpc("order", "unlink", **context))
    assert found(catalog) == {"!kwargs": {"context": {"lang": "en_US", "uid": 2, "allowed_company_ids": [1]}}}
    schema = catalog.find(search="unlink")[0].body["application/json"]
    assert list(schema["properties"]["kwargs"]["properties"]["context"]["properties"]) == ["active_id"]
    assert schema["required"] == ["args"]


REQUIRED = [
    ("POST /api/orders/archive", {"ids": [1], "notify": True}, ["ids"]),
    ("POST /api/orders", {"customerId": 5, "parent_id": None, "group_id": "", "name": "x", "email": "a@b.co"}, ["customerId"]),
    ("POST /api/orders/save", {"order": {"id": 5, "note": "x"}, "tags": [{"id": 1}]}, ["order"]),
    ("POST /api/orders/delete", {"selected": ["a", "b"], "force": 1}, ["selected"]),
    ("POST /api/orders/delete", {"name": "a", "reason": "old"}, ["name"]),
    ("DELETE /api/orders/5012", {"name": "a"}, []),
    ("POST /api/orders", {"tag_ids": [], "external_id": "examplezqxabcde"}, []),
    ("POST /api/orders/close?order_id=5&page=1", None, ["order_id"]),
]  # fmt: skip


@pytest.mark.parametrize(("target", "body", "expected"), REQUIRED)
def test_a_write_requires_its_ids_and_nothing_else(infer, target, body, expected):
    (operation,) = infer(entry(target, body=body)).operations
    in_query = [parameter.name for parameter in operation.parameters if parameter.required and parameter.location == "query"]  # fmt: skip
    assert in_query + operation.body.get("application/json", {}).get("required", []) == expected


def test_a_form_that_always_sends_a_field_does_not_require_it(infer):
    bodies = [{"name": name, "city": "x", "owner_id": 5} for name in "abc"] + [{"name": "d", "city": "x"}]
    (operation,) = infer(*(entry("POST /api/shops", body=body) for body in bodies)).operations
    assert "required" not in operation.body["application/json"]


def test_what_the_crawler_typed_gives_no_type(infer):
    body = {"name": "examplezqxabcde", "ttl": "1", "rate": 1, "kind": "fast", "more": {"examplezqxbbbbb": "examplezqxccccc"}}  # fmt: skip
    form = entry("POST /api/bins", body="size=1&day=12345", sent_as=FORM, _held=True)
    catalog = infer(entry("GET /api/queues", ROWS), entry("POST /api/queues", body=body, _held=True), form)
    assert without_kin(catalog).operation("create_queue").body["application/json"]["properties"] == {
        "name": {"type": "string"},
        "kind": {"type": "string"},
        "more": {"type": "object", "additionalProperties": {}},
        "rate": {"type": "number"},
        "ttl": {},
    }
    assert catalog.operation("create_bin").body[FORM]["properties"]["size"] == {"type": "string"}


def test_one_held_request_does_not_make_the_apps_own_value_a_filler(infer):
    catalog = infer(entry("GET /api/queues?page=1", ROWS), entry("GET /api/queues?page=1&name=x", _held=True))
    types = {parameter.name: parameter.schema["type"] for parameter in catalog.operations[0].parameters}
    assert types["page"] == "integer"


def test_json_in_a_query_or_a_form_is_described(infer):
    document = quote(json.dumps({"zip": "1067", "count": 5}))
    reads = [entry(f"GET /api/shops?where={where}&q={q}", ROWS) for where, q in ((document, "[1]"), ("", "chair"))]
    read, write = infer(*reads, entry("POST /api/shops", body=f"data={document}&n=5", sent_as=FORM)).operations
    schema = {"type": "object", "properties": {"count": {"type": "integer"}, "zip": {"type": "string"}}}
    assert [(parameter.schema, parameter.is_document) for parameter in read.parameters] == [
        ({"type": "string"}, False),
        (schema, True),
    ]
    assert (write.body[FORM]["properties"]["data"], list(write.field_encodings)) == (schema, ["data"])


PAGE = entry("GET /shop", "<html></html>", media="text/html; charset=Shift_JIS", _resourceType="document")
CHARSETS = [
    ([entry("POST /api/a", body="q=a", sent_as=f"{FORM}; charset=EUC-KR")], "euc-kr"),
    ([entry("GET /api/a?q=%C0%E7%B0%ED", ROWS, media="application/json;charset=euc-kr")], "euc-kr"),
    ([PAGE, entry("POST /api/a", ROWS, body="q=%8D%DD%8C%C9", sent_as=FORM)], "shift_jis"),
    ([PAGE, entry("GET /api/a?q=%E5%9C%A8", ROWS)], ""),
    *(([entry("POST /api/a", body="q=a", sent_as=f"{FORM}; charset={name}")], "") for name in ("UTF-8", "utf-16", "rot13", "none")),
]  # fmt: skip


@pytest.mark.parametrize(("entries", "charset"), CHARSETS)
def test_the_charset_is_kept_on_evidence(infer, entries, charset):
    assert infer(*entries).operations[0].charset == charset


def test_the_headers_that_a_caller_needs_are_listed(infer):
    headers = {"link": "</api/a?page=2>; rel=next", "x-total-count": "319", "server": "x"}
    (operation,) = infer(entry("GET /api/a", ROWS, response_headers=headers)).operations
    assert operation.responses[0].headers == {"Link": {"type": "string"}, "X-Total-Count": {"type": "integer"}}
