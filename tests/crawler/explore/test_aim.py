"""What the explorer chooses next, given what scans found. No browser is needed for that."""

import pytest

from crawler.explore.action import Control, PageLink, Scan
from crawler.explore.aim import Aim
from crawler.explore.causes import PageCauses
from crawler.explore.coverage import Coverage
from crawler.explore.frontier import Frontier
from crawler.explore.missed import Missed, MissedForm, find_missed
from crawler.explore.page_kinds import PageKinds
from crawler.explore.planner import Planner
from crawler.explore.routes import RouteTable
from har_to_tools.catalog.model import Binding
from har_to_tools.config.site import Site
from har_to_tools.har.made_up import MOCK_ID
from har_to_tools.privacy.masking import Masker
from har_to_tools.safety.verdict import Cause
from tests.support.catalogs import operation

APP = "http://shop.example"


class Plan:
    def __init__(self, *focus):
        self.kinds = PageKinds()
        self.coverage = Coverage(self.kinds, Masker())
        self.aim = Aim(self.coverage.operations)
        self.aim.focus = focus
        self.frontier = Frontier(aim=self.aim)
        self.planner = Planner(Site(url=f"{APP}/"), self.kinds, self.frontier, self.aim)

    def link(self, path):
        self.planner.offer_link(PageLink(APP + path), Cause.NAVIGATION)
        return self.frontier.pending[-1]

    def control(self, label, path, cause=Cause.ACTION, parent=None, kind="click", region="page"):
        control = Control(kind, label, "button", region, "button", 1, label=label)
        self.planner.offer_control(control, cause, APP + path, parent)
        return self.frontier.pending[-1]

    def order(self):
        done = []
        while action := self.frontier.take("", {}, set()):
            self.frontier.learn(action, "operation")
            done.append(f"{action.label} {action.url.removeprefix(APP)}".strip())
        return done


@pytest.mark.parametrize(
    ("target", "call", "label", "path", "is_raised"),
    [
        ("DELETE /api/v1/pools/{name}", "", "Remove", "/pools", True),
        ("DELETE /api/v1/pools/{name}", "", "Delete pool", "/settings", True),
        ("DELETE /api/v1/pools/{name}", "", "Add pool", "/pools", False),
        ("DELETE /api/v1/pools/{name}", "", "Delete", "/users", False),
        ("POST /api/work_pools/", "", "Save", "/work-pools/+", True),
        ("POST /api/pools", "", "Save", "/pools/7", False),
        ("PATCH /api/pools/{id}", "", "Save", "/pools/7", True),
        ("PATCH /api/pools/{id}", "", "Save", "/pools/new", False),
        ("POST /jobs/{id}/pause", "", "Pause", "/jobs/7", True),
        ("POST /jobs/{id}/pause", "", "Resume", "/jobs/7", False),
        ("POST /jobs/{id}/run", "", "Run now", "/jobs/7", True),
        ("POST /jobs/{id}/runs", "", "New run", "/jobs/7", True),
        ("POST /assets/{id}/materialize", "", "Materialize", "/assets/7", True),
        ("POST /api/credit_notes/{id}/void", "", "", "/billing/credit-note/7", True),
        ("POST /api/credit_notes/{id}/void", "", "", "/billing/delivery-note/7", False),
        ("POST /api/pools", "", "Duplicate", "/pools/7", True),
        ("POST /graphql", "AddNoteToOrder", "Add note", "/orders/7", True),
        ("POST /rpc", "invoice.cancel", "Cancel invoice", "/billing", True),
        ("POST /board/deleteArticle.do", "", "Delete", "/board/articleView.do", True),
    ],
)
def test_an_unseen_operation_raises_the_control_that_may_send_it(target, call, label, path, is_raised):
    plan = Plan()
    action = plan.control(label, path, kind="submit" if label == "Save" else "click")
    plan.aim.aim_at([operation("a", target, binding=Binding(call=call))])
    assert (plan.aim.factor(action) > 1) is is_raised


def test_an_operation_stops_steering_once_it_is_seen():
    plan = Plan()
    users, pools = plan.link("/users"), plan.link("/pools")
    plan.aim.aim_at([operation("a", "DELETE /pools/{name}")])
    plan.coverage.operations |= {"GET /api/pools/*", "DELETE /api/pools/*/slots", "DELETE /api/carpools/*"}
    assert plan.aim.factor(pools) > plan.aim.factor(users) == 1
    plan.coverage.operations.add("DELETE /api/pools/*")
    assert plan.aim.factor(pools) == 1


def test_each_kind_of_record_gets_its_writes_before_any_gets_variations():
    plan = Plan()
    for path in ("/jobs/1/runs", "/jobs/1/code", "/jobs/1/events", "/users/1", "/pools"):
        plan.control("Delete", path)
    assert plan.order()[:3] == ["Delete /jobs/1/runs", "Delete /users/1", "Delete /pools"]


def test_a_control_that_is_only_drawn_again_is_not_queued_again():
    plan = Plan()
    plan.control("Delete", "/jobs")
    pause = plan.control("Pause", "/jobs")
    plan.control("Delete", "/jobs", parent=pause)
    assert sorted(plan.order()) == ["Delete /jobs", "Pause /jobs"]


@pytest.mark.parametrize(
    ("focus", "first"),
    [
        ("/orders/104", ["/orders/104", "/orders"]),  # beyond the few records that are opened otherwise
        (f"{APP}/reports", ["Amber /reports"]),
        ("amber", ["Amber /reports"]),
        ("delete_invoice", ["/invoices"]),
        ("DELETE /api/invoices/{id}", ["/invoices"]),
    ],
)
def test_the_focus_and_the_way_to_it_go_first(focus, first):
    plan = Plan(focus)
    for path in ("/users", "/invoices", "/orders", *(f"/orders/{number}" for number in range(100, 105))):
        plan.link(path)
    plan.control("Amber", "/reports", Cause.CONTROL)
    assert plan.order()[: len(first)] == first


def test_a_fixed_route_is_not_taken_for_a_record():
    plan = Plan()
    routes = RouteTable(plan.kinds, plan.planner)
    routes.note_router(["/users/invited", "/users/:id", "/teams/:id"])
    for path in ("users", "teams"):
        plan.kinds.note_response([path], [{"id": 41}])
    plan.link("/users/invited"), plan.link("/teams/new")
    routes.offer(f"{APP}/", "", has_client_router=True)
    assert {"/users/41", "/teams/41"} <= set(plan.order())


def test_a_fixed_route_below_a_record_is_not_taken_for_a_value():
    plan = Plan()
    routes = RouteTable(plan.kinds, plan.planner)
    routes.note_router(["/jobs/:id/steps/details", "/jobs/:id/steps/:index/logs"])
    plan.link("/jobs/41/steps/details")
    routes.offer(f"{APP}/", "", has_client_router=True)
    assert plan.order() == ["/jobs/41/steps/details"]


def test_a_familiar_delete_is_progress_for_another_kind_of_record_only():
    plan = Plan()
    delete = Control("click", "Delete", "button", "row", "button", 1, label="Delete")
    paths = ("/job_runs", "/users", "/jobs/41/runs")
    assert [plan.planner.offer_control(delete, Cause.ACTION, APP + path, None) for path in paths] == [True, True, False]


def test_a_menu_in_the_header_is_opened_above_each_kind_of_record():
    plan = Plan()
    menu = Control("click", "dots", "button", "chrome", "button", 1, icon="dots")
    for path in ("/jobs", "/users", "/jobs/41", "/jobs/42", "/users/41"):
        plan.planner.offer_control(menu, Cause.CONTROL, APP + path, None)
    assert sorted(plan.order()) == ["/jobs", "/jobs/41", "/users/41"]


def test_a_delete_that_was_left_behind_comes_before_another_page():
    plan = Plan()
    plan.link("/users")
    for label in ("Pause", "Delete"):
        plan.control(label, "/jobs/41")
    assert plan.order() == ["Delete /jobs/41", "/users", "Pause /jobs/41"]


def test_a_route_waits_for_an_id_of_its_own_kind():
    kinds = PageKinds()
    kinds.note_response(["job_runs"], [{"id": 41}, {"id": 42}])
    assert not kinds.ids_for("taskRunId", "task-run")
    kinds.note_response(["task_runs"], [{"id": 51}])
    assert kinds.ids_for("taskRunId", "task-run") == ["51"]
    assert kinds.ids_for("runId", "runs")[0] == "41"


def test_what_another_tab_is_doing_counts_as_done():
    plan = Plan()
    for path in ("/jobs/1/runs", "/jobs/1/code", "/users/1"):
        plan.control("Delete", path)
    assert [plan.frontier.take("", {}, set()).url for _ in range(2)] == [f"{APP}/jobs/1/runs", f"{APP}/users/1"]


def test_what_was_missed_leaves_out_what_was_done_elsewhere():
    plan = Plan()
    opener = plan.control("Add pool", "/pools", Cause.OPENER)
    plan.control("Save", "/pools", parent=opener, kind="submit", region="dialog")
    refused = plan.control("Send", "/mail", kind="submit")
    first_step = plan.control("Next", "/setup", kind="submit")
    last_step = plan.control("Finish", "/setup", parent=first_step, kind="submit")
    for action in (refused, first_step, last_step):
        plan.coverage.note_use(action, has_written=action is last_step)
    for path in ("/users/2", "/teams/1", "/teams/2"):
        plan.link(path)
    assert find_missed(plan.frontier.pending, [f"{APP}/users/1"], plan.coverage, plan.kinds, Masker()) == Missed(
        [MissedForm("Send", f"{APP}/mail")], [MissedForm("Add pool > Save", f"{APP}/pools")], [f"{APP}/teams/1"]
    )


def test_a_made_up_record_is_opened_only_in_place_of_a_real_one():
    plan = Plan()
    for path in ("/users/1", f"/users/{MOCK_ID}", f"/teams/{MOCK_ID}", "/teams/1"):
        plan.link(path)
    assert sorted(plan.order()) == ["/teams/1", f"/teams/{MOCK_ID}", "/users/1"]


def test_an_empty_list_is_opened_again_after_a_record_is_created():
    plan = Plan()
    for path in ("/users", "/teams"):
        plan.planner.note_start(APP + path)
    view = Scan(f"{APP}/users", links=[PageLink(f"{APP}/users", in_table=True)])
    plan.planner.known_urls.add(view.url)
    plan.planner.offer_links(view, PageCauses(view))
    for path in ("/users/new", "/teams/new"):
        plan.planner.offer_filled_list(plan.control("Save", path, kind="submit"))
    assert [action.url for action in plan.frontier.pending if action.kind == "visit"] == [f"{APP}/teams"]


def test_a_page_that_gives_nothing_is_left_for_a_new_one():
    plan = Plan()
    plan.aim.aim_at([operation("a", "POST /flows")])
    for name in "abcdefghijkl":
        plan.control(f"Add {name}", "/flows/1")
    plan.link("/invoices")
    kinds = []
    while action := plan.frontier.take(f"{APP}/flows/1", {each.locator: None for each in plan.frontier.pending}, set()):
        plan.frontier.learn(action, "controls")
        kinds.append(action.kind)
    assert 0 < kinds.index("visit") < 6
