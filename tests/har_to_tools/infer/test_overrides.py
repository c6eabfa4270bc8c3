"""`overrides.toml`: templates, renaming, hiding, and the reports of mistakes."""

import json

import pytest

from har_to_tools import InputError, Report, discover
from har_to_tools.cli.main import main
from har_to_tools.merge.findings import Findings
from tests.support.hars import entry, published_text, targets, write_har

STAFF = [{"id": number, "salary": 1, "boss": {"id": 9, "notes": "x"}, "notes": "y"} for number in range(3)]
ENTRIES = [
    entry("GET /api/health", {}),
    entry("GET /api/health/disks", {}),
    entry("GET /api/healthy", {}),
    entry("GET /api/staff?salary=1&filter[grade]=2&page=1", STAFF),
    entry("PUT /api/staff/5/", {}, body={"salary": 2, "title": "x"}),
    entry("POST /graphql", {"data": {"me": {"id": 1, "salary": 3}}}, body={"query": "query Me { me { id salary } }"}),
]


@pytest.fixture
def convert_with(catalog_of, tmp_path):
    def convert(overrides):
        (tmp_path / "rules.toml").write_text(overrides)
        report = Report()
        return catalog_of(*ENTRIES, overrides=tmp_path / "rules.toml", report=report), report.unmatched_overrides

    return convert


@pytest.mark.parametrize(
    ("pattern", "hidden"),
    [
        ("/api/health", ["GET /api/health", "GET /api/health/disks"]),
        ("/API/health/", ["GET /api/health", "GET /api/health/disks"]),
        ("get /api/health", ["GET /api/health"]),
        ("https://shop.example/api/healthy", ["GET /api/healthy"]),
        ("/api/staff/{id}", ["PUT /api/staff/{staff_id}/"]),
        ("POST /graphql", ["POST /graphql Me"]),
        ("Me", ["POST /graphql Me"]),
    ],
)
def test_an_operation_is_hidden_by_its_path_url_method_or_call(convert_with, pattern, hidden):
    everything = targets(convert_with("")[0])
    catalog, unmatched = convert_with(f'hide = ["{pattern}"]')
    assert ([target for target in everything if target not in targets(catalog)], unmatched) == (hidden, [])


def test_a_hidden_field_is_in_no_published_file(convert_with, tmp_path):
    catalog, unmatched = convert_with('hide_fields = ["Salary", "filter[grade]"]')
    published = published_text(tmp_path / "out")
    assert ("salary" in published, "grade" in published, "title" in published) == (False, False, True)
    assert (len(catalog.operations), unmatched) == (len(ENTRIES), [])


def test_a_field_is_hidden_only_within_its_holder(convert_with):
    catalog, _ = convert_with('hide_fields = ["boss.notes"]')
    fields = catalog.find(search="GET /api/staff")[0].responses[0].content["application/json"]["items"]["properties"]
    assert ("notes" in fields, list(fields["boss"]["properties"])) == (True, ["id"])


def test_a_field_of_a_spec_is_hidden_with_its_example(tmp_path):
    person = {"type": "object", "required": ["salary"], "properties": {"id": {"type": "integer"}, "salary": {"type": "integer"}}, "example": {"id": 1, "salary": 5}}  # fmt: skip
    response = {"description": "", "content": {"application/json": {"schema": {"$ref": "#/components/schemas/Person"}}}}
    spec = {"openapi": "3.0.3", "paths": {"/me": {"get": {"responses": {"200": response}}}}, "components": {"schemas": {"Person": person}}}  # fmt: skip
    (tmp_path / "spec.json").write_text(json.dumps(spec))
    (tmp_path / "out").mkdir()
    (tmp_path / "out/overrides.toml").write_text('hide_fields = ["Person.salary", "wage"]')
    findings = Findings()
    discover(tmp_path / "spec.json", tmp_path / "out", findings=findings)
    (tmp_path / "out/overrides.toml").unlink()
    assert "salary" not in published_text(tmp_path / "out")
    assert findings.unmatched_overrides == ["The override hide_fields = 'wage' matched nothing."]


def test_the_command_names_each_override_that_matched_nothing(tmp_path, capsys):
    (tmp_path / "rules.toml").write_text(
        'templates = ["/api/shops/{shop}", "/api/staff/{who}"]\nhide = ["/api/helth"]\nhide_fields = ["wage"]\n'
        'keep = ["bonus", "salary"]\n[rename]\nlist_shops = "shops"\nlist_staff = "staff"'
    )
    recording = write_har(tmp_path / "a.har", ENTRIES)
    assert main([str(recording), "-o", str(tmp_path / "out"), "--overrides", str(tmp_path / "rules.toml")]) == 0
    named = [line.split("'")[1] for line in capsys.readouterr().err.splitlines() if "matched nothing" in line]
    assert named == ["/api/shops/{shop}", "/api/helth", "wage", "bonus", "list_shops"]


def test_overrides_apply_to_every_run(catalog_of, tmp_path):
    (tmp_path / "out").mkdir()
    text = 'templates = ["/api/views/{view}", "/api/codes/404"]\r\nhide = ["get_health"]\r\n[rename]\r\nlist_users = "find_people"\r\n'
    (tmp_path / "out/overrides.toml").write_text(text, encoding="utf-8-sig")
    entries = [entry(f"GET /api/{path}", {}) for path in ("views/summary", "codes/404", "health", "users")]
    for _ in range(2):
        catalog = catalog_of(*entries)
        assert targets(catalog) == ["GET /api/codes/404", "GET /api/users", "GET /api/views/{view}"]
        assert catalog.operation("find_people").path == "/api/users"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("hied = []", "Did you mean 'hide'"),
        ('hide = "x"', "must be a list"),
        ('templates = ["/a/{x}/{x}"]', "distinct names"),
        ('[rename]\nlist_users = "no spaces"', "letters, digits"),
        ('[rename]\nlist_users = "list_teams"', "2 operations"),
    ],
)
def test_an_invalid_override_is_reported(catalog_of, tmp_path, text, message):
    (tmp_path / "fix.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        catalog_of(entry("GET /users", []), entry("GET /teams", []), overrides=tmp_path / "fix.toml")
