"""Which of the operations that only a script names may be called."""

import pytest

from har_to_tools.catalog.model import Binding, Evidence
from har_to_tools.har.request import Request
from har_to_tools.safety.operations import unrecorded_effect
from har_to_tools.safety.own_reads import ReadEvidence, may_attach
from har_to_tools.specs.builder import build_operation

READS = """/orders /orders/{} /orders/{}/items /orders/{}/history /api/v2/customers/{}/stats /dags/{}/tasks/{} /customer/{}
    /getUser/{} /reports/summary /exports POST:/orders/search POST:/dags/paginate POST:/orders/{}/items/count"""
ACTS = """/jobs/{}/retry /export /export/users /sync/users /logout /logout/all /queue/next /queue/next-jobs /jobs/nextItems
    /getNextId /cleanup/{} /backup/{} /refund/{} /cache/flush /messages/{}/read /users/{}/impersonate /sms/code
    /getSmsCode /auth/token /login /me/recovery-codes /users/{}/secret /unsubscribe/{} /orders/{}/cancel/details
    /auftraege/{}/stornieren /abmelden /storno/{}/details /commandes/{}/annuler /deconnexion /file/suivant
    /pedidos/{}/anular /cola/siguiente /zamowienia/{}/usun /zakazy/{}/udalit /siparisler/{}/iptal /orders/{}/sakujo
    /주문/{}/취소 /订单/{}/删除 /заказы/{}/отменить /orders/{}/download /cron/orders /reindex/orders /rebuild/list
    POST:/orders POST:/filter POST:/boards/{}/filter POST:/pools/{}/get_scheduled_runs POST:/queues/{}/get
    POST:/posts/{}/view POST:/orders/history DELETE:/orders/{}"""


def operation(text):
    method, _, path = text.replace("{}", "{id}").rpartition(":")
    effect = unrecorded_effect(method or "GET", path, is_declared=False)
    return build_operation(method or "GET", "http://shop.test", path, effect, Evidence(bundled=True), Binding())


@pytest.fixture(scope="module")
def evidence():
    evidence = ReadEvidence()
    evidence.note_scripts(map(operation, ["PUT:/customer/{}", "DELETE:/boards/{}/filter/{}"]))
    for method, path in [("GET", "/dags/7/details"), ("GET", "/sync/status"), ("POST", "/runs/paginate")]:
        evidence.note_read(Request(method, f"http://shop.test{path}"))
    return evidence


def test_plain_reads_are_called(evidence):
    assert [text for text in READS.split() if not evidence.shows_a_read(operation(text))] == []


def test_nothing_that_may_act_is_called(evidence):
    assert [text for text in ACTS.split() if evidence.shows_a_read(operation(text))] == []


def test_an_unknown_word_needs_the_apps_own_evidence():
    assert not any(ReadEvidence().shows_a_read(operation(text)) for text in ("/dags/{}/tasks", "/customer/{}"))


def test_a_list_that_needs_one_of_its_members_may_add_it():
    assert all(may_attach(operation("/users/{}/roles"), name) for name in ("roleId", "role_ids"))
    assert not may_attach(operation("/users/{}/roles"), "projectId")
    assert not may_attach(operation("/roles"), "roleId")
