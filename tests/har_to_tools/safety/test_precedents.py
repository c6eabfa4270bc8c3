"""A read of the app's own vouches for a script's read of the same form, and for nothing else."""

import pytest

from crawler.explore.page_kinds import PageKinds
from crawler.explore.records import Records, Slot
from har_to_tools.har.bodies import JSON
from har_to_tools.har.request import Request
from har_to_tools.safety.own_reads import ReadEvidence
from har_to_tools.safety.urls import ID_SEGMENT, without_lookup_fields
from tests.har_to_tools.safety.test_own_reads import ACTS, operation

SAME_FORM = "/queues/name/{} /pools/{}/queues/name/{} POST:/orders/history"
NEAR_MISSES = """/queues/slug/{} /queues/{}/name/{} /profile/name/{} /queues/name/{}/purge /queues/name/reset
    /tokens/name/{} POST:/queues/name/{} POST:/orders/{}/history POST:/history POST:/orders/chart PUT:/orders/history"""
QUEUES = [{"id": 5, "name": "billing", "slug": "bills"}]


@pytest.fixture
def evidence():
    evidence = ReadEvidence()
    evidence.note_read(Request("GET", "http://shop.test/users/name/jo"))
    body = '{"start_date": "2024-01-01", "end_date": "2024-02-01", "users": {"id": 5}}'
    evidence.note_read(Request("POST", "http://shop.test/users/history", {"content-type": JSON}, body))
    return evidence


def test_a_read_of_the_same_form_is_called_only_after_the_apps_own(evidence):
    assert all(evidence.shows_a_read(operation(text)) for text in SAME_FORM.split())
    assert not any(ReadEvidence().shows_a_read(operation(text)) for text in SAME_FORM.split())
    assert list(evidence.arguments_of_twin(operation("POST:/orders/history"))) == ["start_date", "end_date"]


def test_nothing_else_is_called(evidence):
    called = {text for text in f"{NEAR_MISSES} {ACTS}".split() if evidence.shows_a_read(operation(text))}
    assert called == {"POST:/orders/history"}


def test_a_view_that_has_records_of_its_own_may_add_one(evidence):
    evidence.note_scripts([operation("DELETE:/orders/history/{}")])
    assert not evidence.shows_a_read(operation("POST:/orders/history"))


def test_a_lookup_needs_a_value_of_that_field_of_that_kind_of_record():
    kinds, records = PageKinds(), Records()
    kinds.note_response(["queues"], QUEUES)
    assert without_lookup_fields(kinds.without_ids(["queues", "name", "billing"])) == ["queues", ID_SEGMENT]
    for path in ("queues/name/bills", "users/name/billing", "queues/purge/billing"):
        assert without_lookup_fields(kinds.without_ids(path.split("/"))) == path.split("/")
    records.note_response(Request("GET", "http://shop.test/queues"), "queues", QUEUES)
    records.note_response(Request("GET", "http://shop.test/users"), "users", [{"name": "jo"}])
    fillings = records.fillings([Slot("value", ("name",), ("queues", "name"))], 0)
    assert [filling.values for filling in fillings] == [("billing",)]
