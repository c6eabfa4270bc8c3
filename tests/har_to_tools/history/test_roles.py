"""Which roles reach an operation, in one recording and over several runs."""

import json

import pytest

from har_to_tools import convert
from har_to_tools.config.site import Site
from har_to_tools.export.text import detail_sentences
from har_to_tools.history.observation import Observation, RecheckResponse
from har_to_tools.pipeline.update import update_catalog
from tests.support.hars import ORIGIN, entry, socket

REPORTS = ("/api/audits", "/api/salaries", "/api/budgets", "/api/taxes")


def get(path, role, status=200, **notes):
    return entry(f"GET {path}", [{"id": 1}] if status == 200 else {"error": "no"}, status=status, _role=role, **notes)


def recorded(folder, *entries, creator="har-crawler"):
    path = folder / "roles.har"
    path.write_text(json.dumps({"log": {"creator": {"name": creator}, "entries": entries}}))
    return convert(path)


def roles_in(catalog):
    return {item.binding.call or item.path: (item.roles, item.shut_out_roles) for item in catalog.operations}


@pytest.fixture
def run(tmp_path):
    """Adds one run to a site's catalog. Every run must be healthy."""
    known = None

    def add(*entries, roles=("admin", "clerk"), **facts):
        nonlocal known
        catalog = recorded(tmp_path, get("/api/me", "admin"), *entries)
        observation = Observation(catalog, ORIGIN, roles=roles, **facts)
        update = update_catalog(known, observation, tmp_path, Site(url=ORIGIN))
        assert not update.problem
        known = update.known
        return known.catalog

    return add


def test_a_recording_says_who_reached_each_operation(tmp_path):
    catalog = recorded(
        tmp_path,
        get("/api/orders", "clerk", 401),  # before it signed in
        get("/api/orders", "clerk"),
        get("/api/orders", "admin"),
        get("/api/audits", "admin"),
        get("/api/audits", "clerk", 403),
        get("/api/taxes", "admin"),
        get("/api/taxes", "clerk", 403, _template="/api/taxes"),
        get("/api/stock", "clerk", _template="/api/stock"),
        get("/api/stock", "admin", 500),
        get("/api/invented", "clerk", 403, _template="/api/invented"),
        entry("POST /api/notes", body={"text": "a"}, _held=True, _role="admin"),
        socket({"type": "config/list"}) | {"_role": "clerk"},
    )
    assert roles_in(catalog) == {
        "/api/orders": (["admin", "clerk"], []),
        "/api/audits": (["admin"], ["clerk"]),
        "/api/taxes": (["admin"], ["clerk"]),
        "/api/stock": (["clerk"], []),
        "/api/notes": (["admin"], []),
        "config/list": (["clerk"], []),
    }
    assert [response.status for response in catalog.operation("list_audits").responses] == [200]
    assert "Roles whose pages offer it: admin." in detail_sentences(catalog.operation("create_note"), catalog)


@pytest.mark.parametrize(
    ("role", "creator"),
    [("clerk", "WebInspector"), ("<b>", "har-crawler"), ([], "har-crawler"), ("mary_smith", "har-crawler")],
)
def test_a_foreign_role_is_not_published(tmp_path, role, creator):
    users = entry("GET /api/users", [{"id": 1, "username": "mary_smith"}], _role=role)
    assert roles_in(recorded(tmp_path, users, creator=creator)) == {"/api/users": ([], [])}


def test_refusals_of_a_clerk_harm_no_operation_that_the_admin_missed(run):
    run(*(get(path, "admin") for path in REPORTS))
    for _ in range(2):
        catalog = run(*(get(path, "clerk", 403) for path in REPORTS))
    for operation in catalog.find(search="audits"):
        assert (operation.roles, operation.shut_out_roles, operation.problems) == (["admin"], ["clerk"], [])
        assert [response.status for response in operation.responses] == [200]
    assert len(catalog.operations) == 5


def test_a_role_stays_until_it_is_refused_or_removed(run):
    run(get("/api/orders", "clerk"), get("/api/audits", "clerk"))
    assert roles_in(run(get("/api/orders", "admin")))["/api/orders"] == (["admin", "clerk"], [])
    assert roles_in(run(get("/api/orders", "clerk", 403)))["/api/orders"] == (["admin"], ["clerk"])
    roles = roles_in(run(roles=("admin",)))
    assert (roles["/api/orders"], roles["/api/audits"]) == ((["admin"], []), ([], []))


def test_a_run_without_a_removed_login_may_reach_less(run):
    run(*(get(path, "clerk") for path in REPORTS), crawl_seconds=600)
    assert roles_in(run(roles=("admin",), crawl_seconds=300))["/api/taxes"] == ([], [])


def test_a_held_read_does_not_undo_a_refusal(run):
    held = get("/api/audits", "clerk", _held=True, _resourceType="fetch")
    assert roles_in(run(held))["/api/audits"] == (["clerk"], [])
    assert roles_in(run(get("/api/audits", "admin"), held))["/api/audits"] == (["admin"], [])
    run(get("/api/audits", "clerk", 403))
    assert roles_in(run(held))["/api/audits"] == (["admin"], ["clerk"])


def test_a_doubtful_refusal_needs_a_second_run(run):
    refused = {"clerk": {"list_audits": RecheckResponse(403)}}
    run(get("/api/orders/17", "clerk"), get("/api/audits", "clerk"))
    for expected in (["clerk"], []), ([], ["clerk"]):
        roles = roles_in(run(get("/api/orders/18", "clerk", 403), rechecked=refused))
        assert roles["/api/orders/{order_id}"] == roles["/api/audits"] == expected
