"""One app under several hosts, and services that only resemble each other."""

import pytest

from tests.support.hars import entry, published_text

TICKETS = [{"id": 1, "subject": "x"}]


def origins(catalog):
    return sorted({operation.origin for operation in catalog.operations})


def tickets(origin, response=TICKETS, **options):
    return entry(f"GET {origin}/api/tickets", response, **options)


def test_tenants_are_one_app_whose_host_the_caller_must_give(catalog_of, tmp_path):
    catalog = catalog_of(
        tickets("https://blumex.desk.example"),
        entry("GET https://blumex.desk.example/api/agents/4", {"id": 4}),
        tickets("https://orvana.desk.example", []),
        entry("DELETE https://orvana.desk.example/api/tickets/9"),
        tickets("https://quillon.desk.example"),
    )
    assert {operation.name: operation.samples for operation in catalog.operations} == {
        "list_tickets": 3,
        "get_agent": 1,
        "delete_ticket": 1,
    }
    assert origins(catalog) == ["https://tenant.desk.example.invalid"]
    assert not any(name in published_text(tmp_path / "out") for name in ("blumex", "orvana", "quillon"))


def test_the_tenant_whose_pages_were_visited_is_the_site(catalog_of, tmp_path):
    from_page = {"Referer": "https://orvana.desk.example/inbox"}
    catalog = catalog_of(*(tickets(f"https://{name}.desk.example", headers=from_page) for name in ("blumex", "orvana")))
    assert origins(catalog) == ["https://orvana.desk.example"]
    assert "blumex" not in published_text(tmp_path / "out")


def test_a_folder_keeps_its_host_when_more_tenants_are_recorded(catalog_of):
    catalog_of(tickets("https://orvana.desk.example"))
    catalog = catalog_of(tickets("https://blumex.desk.example"), tickets("https://orvana.desk.example"))
    assert origins(catalog) == ["https://orvana.desk.example"]


def test_calls_go_to_a_host_that_the_app_sent_credentials_to(catalog_of):
    signed_in = tickets("http://localhost:8080", headers={"Authorization": "Bearer 9fceb02d0ae598e95dc970b7"})
    assert origins(catalog_of(signed_in, tickets("http://desk.example:8080"))) == ["http://localhost:8080"]


@pytest.mark.parametrize(
    ("other", "main"),
    [
        ("http://127.0.0.1:3000", "https://desk.example"),
        ("https://blumex.desk.example", "https://app.desk.example"),
        ("http://desk.example", "https://desk.example"),
        ("https://desk-staging.example", "https://desk.example"),
        ("https://staging.desk.example", "https://www.desk.example"),
        ("https://admin-qa.desk.example", "https://admin.desk.example"),
    ],
)
def test_two_hosts_of_one_app_give_one_operation(catalog_of, other, main):
    assert origins(catalog_of(tickets(other), tickets(main))) == [main]


@pytest.mark.parametrize(
    "entries",
    [
        [entry(f"GET https://{name}.corp.example/{path}", {"ok": 1}) for name in ("kestrel", "osprey") for path in ("health", "api/v1/me", "version")],
        [entry(f"GET https://{name}.corp.example/admin/health", {"ok": 1}) for name in ("kestrel", "osprey")],
        [tickets("https://kestrel.corp.example"), tickets("https://osprey.corp.example", {"seats": [{"row": 1}]})],
        [tickets("https://orders.corp.example"), tickets("https://billing.corp.example")],
        [tickets("http://localhost:3000"), tickets("http://localhost:4000")],
        [tickets("https://desk.example"), tickets("https://rail.example")],
        [entry(f"GET https://{host}.corp.example/api/{path}", []) for host, paths in (("kestrel", "tickets agents macros"), ("osprey", "tickets trains seats")) for path in paths.split()],
    ],
)  # fmt: skip
def test_services_that_only_share_a_path_stay_apart(catalog_of, entries):
    assert len(catalog_of(*entries).operations) == len(entries)
