"""Telling the API's names from the site's data: the benchmark's cases, and cases that need more evidence."""

import importlib
from urllib.parse import unquote

import pytest

from benchmarks.privacy import judge
from tests.support.hars import entry, published_text, targets

CASES = {
    f"{name}.{case.name}": case
    for name in ("first", "second", "third", "fourth", "fifth")
    for case in importlib.import_module(f"benchmarks.privacy_cases.{name}").CASES
}
# Fixing these would do more harm than good. docs/privacy.md describes the limits that cause them.
KNOWN_MISSES = {
    "first.tenant_as_host_label": "the site's own address is published",
    "second.school_within_a_host_label": "the site's own address is published",
    "second.tenant_in_a_soap_namespace": "calls need the namespace, and no field says that it is a tenant's",
    "second.portuguese_titles_repeat_routes": "an unknown word that is also a value",
    "second.shared_accounts_named_like_departments": "a rare word that is also a login",
    "second.spanish_enum_with_a_lookup": "an unknown word that is also a value",
    "third.dutch_enum_repeated_in_notes": "an unknown word that is also in a text",
    "fifth.surname_as_bare_query_flag": "an English word that is no known name",
    "fifth.first_names_as_chart_series": "most keys are names, so the whole object is a map",
    "second.japanese_enum_values": "enums are ASCII",
}


def case_parameter(name):
    if name in KNOWN_MISSES:
        return pytest.param(name, marks=pytest.mark.xfail(reason=KNOWN_MISSES[name], strict=True))
    return name


@pytest.mark.parametrize("name", [case_parameter(name) for name in CASES])
def test_data_stays_out_and_names_stay_in(name, tmp_path):
    assert judge(CASES[name], tmp_path) == ([], [])


@pytest.mark.parametrize(("script", "is_kept"), [("", False), ('get("/api/lager/pzvorrat/offen")', True)])
def test_a_word_that_is_also_a_value_is_kept_if_a_script_has_it(catalog_of, script, is_kept):
    catalog = catalog_of(
        entry("GET /app.js", script, media="text/javascript"),
        entry("GET /api/zonen", [{"bez": "pzvorrat"}]),
        entry("GET /api/lager/pzvorrat/offen", []),
    )
    assert ("GET /api/lager/pzvorrat/offen" in targets(catalog)) == is_kept


def test_a_login_is_not_published_because_a_script_greets_the_user(catalog_of, tmp_path):
    catalog_of(
        entry("GET /config.js", 'window.user = "hdraganov"', media="text/javascript"),
        entry("GET /api/me", {"login": "hdraganov"}),
        entry("GET /api/inbox/hdraganov", []),
    )
    assert "hdraganov" not in published_text(tmp_path / "out")


def test_a_name_far_down_a_long_list_is_known(catalog_of, tmp_path):
    rows = [{"kurz": f"firma {chr(97 + number % 26) * (1 + number // 26)}"[:40]} for number in range(900)]
    catalog_of(entry("GET /api/firmen", [*rows, {"kurz": "ostervold"}]), entry("GET /api/umsatz/ostervold/jahr", {}))
    assert "ostervold" not in published_text(tmp_path / "out")


@pytest.mark.parametrize(
    "response",
    [
        {"data": [{"type": "firma", "attributes": {"kurz": "ostervold"}}]},
        {"issues": [{"fields": {"kunde_kurz": "ostervold"}}]},
        [{"route": "north", "stop": "ostervold"}],
        [{"field": "kurz", "old": "ostervold", "kurz": "x"}],
    ],
)
def test_a_value_counts_as_data_under_keys_that_also_describe_an_interface(catalog_of, tmp_path, response):
    catalog_of(entry("GET /api/log", response), entry("GET /api/umsatz/ostervold/jahr", {}))
    assert "ostervold" not in published_text(tmp_path / "out")


def test_a_name_in_a_page_s_table_is_known(catalog_of, tmp_path):
    page = "<!doctype html><table><tr><th>Nr<th>Benutzer<tr><td>1<td><a href=#>qvarnstrom</a></table>"
    catalog_of(entry("GET /leute", page, media="text/html"), entry("GET /api/zeiten/qvarnstrom", {}))
    assert "qvarnstrom" not in published_text(tmp_path / "out")


def test_fields_asked_for_among_positional_arguments_stay(catalog_of, tmp_path):
    params = [["posn_sep", "street", "digits", *(f"unused_{letter}" for letter in "abcdefg")], "ostervold"]
    result = {"posn_sep": ".", "street": "x", "digits": 2, "sums": {"ostervold": 1}}
    catalog_of(entry("POST /rpc", {"id": 1, "result": result}, body={"id": 1, "method": "lang.read", "params": params}))
    published = published_text(tmp_path / "out")
    assert ("posn_sep" in published, "street" in published, "ostervold" in published) == (True, True, False)


def test_fields_that_are_also_surnames_stay_beside_addresses_and_companies(catalog_of):
    site = {"name": "Baker Street Dental", "street": "12 Baker Street", "address": "1 Park Lane", "company": "Hall Street Bank Ltd", "hall": "Main Hall", "ward": "North Ward", "lane": 4, "street_number": "5"}  # fmt: skip
    (operation,) = catalog_of(entry("GET /api/site", site)).operations
    assert operation.responses[0].content["application/json"]["properties"].keys() == site.keys()


def test_a_field_that_the_app_defines_stays(catalog_of, tmp_path):
    definitions = {"fields": {"posn": {"name": "posn", "size": 3}, "id": {"name": "id", "size": 9}}}
    catalog_of(entry("GET /api/view", definitions), entry("POST /api/formats", {}, body={"posn": 1, "title": "x"}))
    assert "posn" in (tmp_path / "out/tools.json").read_text()


@pytest.mark.parametrize("name", ["billing", "first"])
def test_a_record_named_with_an_everyday_word_is_not_a_label(catalog_of, name):
    catalog = catalog_of(
        entry("GET /api/vhosts", [{"name": name}]),
        entry(f"GET /api/vhosts/{name}", {}, _trigger={"label": name}),
    )
    assert [operation.controls for operation in catalog.operations] == [[], []]


def test_a_graphql_document_still_works_without_its_aliases(catalog_of):
    query = 'query Load { ostervold: company(slug: "ostervold") { id total: count } }'
    (operation,) = catalog_of(entry("POST /graphql", {"data": {"ostervold": {"id": 1, "total": 2}}}, body={"query": query})).operations  # fmt: skip
    assert " ".join(operation.binding.envelope["query"].split()) == (
        "query Load($slug: String!) { hidden: company(slug: $slug) { id total: count } }"
    )


def test_a_host_that_is_a_credential_becomes_one_that_cannot_exist(catalog_of):
    catalog = catalog_of(entry("GET /api/orders", []), entry("POST https://w8fj2kq0zr5xm1vb.in.hooks.example/", {}, body={}))  # fmt: skip
    assert {operation.origin for operation in catalog.operations} == {"https://shop.example", "https://hidden.in.hooks.example.invalid"}  # fmt: skip


def test_people_as_columns_become_a_map_beside_the_fields(catalog_of, tmp_path):
    (operation,) = catalog_of(entry("GET /api/hours", {"week": "2026-W01", "Ylva Brodersen": 5, "Kwabena Ofori": 7})).operations  # fmt: skip
    schema = operation.responses[0].content["application/json"]
    assert (list(schema["properties"]), schema["additionalProperties"]) == (["week"], {"type": "integer"})
    assert "Ofori" not in unquote(published_text(tmp_path / "out"))
