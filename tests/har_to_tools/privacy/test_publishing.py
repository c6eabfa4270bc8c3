"""Nothing secret or personal reaches the files that get published."""

import json
import random
from urllib.parse import unquote

import pytest

from benchmarks.privacy import ALPHABETS
from tests.support.hars import entry, published_text

TOKEN = "k9Xw2LqP7vTz4RbN8mYc"
FORM = "application/x-www-form-urlencoded"


def test_credentials_become_schemes_and_never_arguments(catalog_of, tmp_path):
    catalog = catalog_of(
        entry("GET /a", {}, headers={"Authorization": f"Bearer {TOKEN}"}),
        entry("GET /b", {}, headers={"authorization": "Basic am86aHVudGVyMjI="}),
        entry("GET /c", {}, headers={"X-Api-Key": TOKEN, "X-Gizmo": TOKEN[::-1]}),
        entry(f"GET /d?access_token={TOKEN}&page=1", {}),
        entry(
            "POST /e",
            {},
            body={},
            headers={"Cookie": f"theme=dark; _ga=GA1.{TOKEN}; sid={TOKEN}", "X-CSRFToken": TOKEN},
        ),
        entry("POST /f", {}, body=f"_csrf={TOKEN}&title=x", sent_as=FORM),
    )
    kinds = {
        operation.path: sorted(catalog.security[name].kind for name in operation.security)
        for operation in catalog.operations
    }
    assert kinds == {
        "/a": ["bearer"], "/b": ["basic"], "/c": ["api_key", "api_key"], "/d": ["api_key"],
        "/e": ["csrf", "session"], "/f": ["csrf"],
    }  # fmt: skip
    tools = json.loads((tmp_path / "out/tools.json").read_text())
    assert {name for tool in tools for name in tool["inputSchema"]["properties"]} == {"page", "title"}
    assert TOKEN not in published_text(tmp_path / "out")


@pytest.mark.parametrize("token", [TOKEN, "***3***"])
def test_the_sign_in_and_where_its_token_goes_are_noted(catalog_of, tmp_path, token):
    catalog = catalog_of(
        entry("POST /api/login", {"data": {"jwt": token}}, body={"email": "jo@shop.example", "password": "hunter22"}),
        entry("POST /api/users", {}, body={"email": "al@shop.example", "password": "hunter23"}),
        entry("GET /api/me", {}, headers={"Authorization": f"Bearer {token}"}),
    )
    sign_in = catalog.sign_in
    assert (sign_in.operation, sign_in.username, sign_in.password) == ("login", "/email", "/password")
    assert [(issued.location, issued.key, issued.scheme) for issued in sign_in.tokens] == [
        ("body", "/data/jwt", "bearer")
    ]
    tools = {tool["name"]: tool for tool in json.loads((tmp_path / "out/tools.json").read_text())}
    assert tools["login"]["inputSchema"]["properties"] == {}


def entries_with(value, base="/api"):
    """Return entries that have the value in every position from which it could leak into the catalog."""
    rows = [{"id": n, "type": [value, "other"][n % 2], "state": [value, "other"][n % 2]} for n in range(60)]
    return [
        entry(f"GET {base}/things/{value}/details", rows),
        entry(f"GET {base}/export/{value}", {value: {"n": 1}, "total": 1}),
        entry(f"GET {base}/things?{value}&filter[{value}]=1&status={value}", {"error": {"code": value}}, status=400),
        entry(
            f"POST {base}/things", {}, body={"owners": {value: 1}}, _trigger={"label": f"Delete {value}", "page": value}
        ),
    ]


@pytest.mark.parametrize(
    ("value", "source"),
    [
        ("lindqvist", entry("GET /api/me", {"username": "lindqvist"})),
        ("Lindqvist", entry("GET /api/customers", [{"name": "Lindqvist"}])),
        ("홍길동", entry("GET /api/me", {"userNm": "홍길동"})),
        ("correcthorse", entry("POST /api/login", {}, body={"password": "correcthorse"})),
        ("plainoldsecret", entry("GET /api/me", {}, headers={"X-Auth-Token": "plainoldsecret"})),
        ("alice", entry("GET /api/me", {})),
        ("김민준", entry("GET /api/me", {})),
        ("jo@shop.example", entry("GET /api/me", {})),
        ("010-1234-5678", entry("GET /api/me", {})),
        (TOKEN, entry("GET /api/me", {})),
    ],
)
def test_a_private_value_is_published_nowhere(catalog_of, tmp_path, value, source):
    catalog_of(source, *entries_with(value))
    assert value not in unquote(published_text(tmp_path / "out"))


def test_random_tokens_are_published_nowhere(catalog_of, tmp_path):
    generator = random.Random(5)
    tokens = ["".join(generator.choices(alphabet, k=generator.choice((16, 16, 21, 26, 40)))) for alphabet in ALPHABETS.values() for _ in range(40)]  # fmt: skip
    # Each token has its own route, so that none is recognised by comparing it with its siblings.
    catalog_of(*(sample for number, token in enumerate(tokens) for sample in entries_with(token, f"https://shop.example/api/v{number}")))  # fmt: skip
    published = published_text(tmp_path / "out").lower()
    assert [token for token in tokens if token.lower() in published] == []


def test_a_password_in_the_url_is_dropped(catalog_of, tmp_path):
    assert catalog_of(entry("GET https://jo:hunter22@shop.example/api/a", {})).title == "shop.example"
    assert "hunter22" not in published_text(tmp_path / "out")


def test_safe_labels_describe_the_tool(catalog_of, tmp_path):
    catalog_of(
        entry("POST /api/dags/7/pause", _held=True, _trigger={"label": "Pause dag", "page": "Jo Lindqvist · Dags"})
    )
    tool = json.loads((tmp_path / "out/tools.json").read_text())[0]
    assert 'from the "Pause dag" control on the "Dags" page' in tool["description"]


def test_recorded_text_cannot_add_markup(catalog_of, tmp_path):
    catalog_of(entry("GET /api/pools", [{"<b>`x`": {"pool_id": "night"}}]), entry("GET /api/pools/night", {}))
    descriptions = [tool["description"] for tool in json.loads((tmp_path / "out/tools.json").read_text())]
    assert "pool_id" in descriptions[1]
    assert "<b>" not in descriptions[1]


def test_a_control_that_only_preceded_a_request_does_not_describe_it(catalog_of):
    after_delete = {"_trigger": {"label": "Delete"}}
    polls = [entry("POST /api/next-runs", _held=True), entry("POST /api/next-runs", _held=True, _effect="write", **after_delete)]  # fmt: skip
    poll, listing = catalog_of(entry("GET /api/pools", [], **after_delete), *polls).operations
    assert (listing.controls, poll.effect) == ([], "unknown")


@pytest.mark.parametrize(
    "query", ["module=kowalczyk&action=list", "option=kowalczyk", "controller=customer&action=kowalczyk"]
)
def test_a_surname_is_no_route_and_no_header(catalog_of, tmp_path, query):
    headers = {"X-Kowalczyk-Count": "3", "X-WP-TotalPages": "2"}
    catalog_of(entry(f"GET /index.php?{query}", [{"id": 1}], response_headers=headers))
    text = published_text(tmp_path / "out").lower()
    assert "kowalczyk" not in text
    assert "x-wp-totalpages" in text


def test_a_surname_is_hidden_however_many_other_values_have_its_letters(catalog_of, tmp_path):
    rng = random.Random(1)
    shops = [{"title": "cookie " + "".join(rng.choices("bcdfghklm", k=6))} for _ in range(9000)]
    people = [{"title": "Ingrid Cook"}]
    catalog_of(entry("GET /api/shops", shops), entry("GET /api/cards", people), entry("GET /api/stats", {"cook": 1}))
    assert '"cook"' not in published_text(tmp_path / "out").lower()
