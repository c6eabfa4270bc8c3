"""Reviewing held requests on a run's page, and allowing some."""

import json
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from crawler.gate.audit import Audit
from har_to_tools.config.load import load_config
from har_to_tools.history.runs import HeldOperation
from tests.support.daemons import running_daemon, write_config
from tests.support.servers import Office, serve
from tests.support.status_page import page_without_runs, store_run

PERSON = {"id": 1, "name": "Marisol Etxeberria", "email": "m.etxeberria@example.org"}
PAGE = """<button onclick="fetch('/api/staff/1', {method: 'DELETE'})">Delete Marisol Etxeberria</button><script>
const post = (path, body) => fetch(path, {method: "POST", body: JSON.stringify(body)});
fetch("/api/staff").then((response) => response.json()).then(([person]) => {
  document.title = person.name;
  post("/api/lateness?zone=1", {owner: person.email, days: [7], weights: {[person.name]: 1}});
  post("/api/turnover", {});
})</script>"""


def follow_instructions(page, old_list=""):
    """Do to the file what the page says, and nothing else. `old_list` is the text that "the list" refers to."""
    block = page.get_by_role("region", name="Block to paste").text_content()
    steps = page.get_by_role("group", name="Allow the ticked requests").get_by_role("listitem").all_inner_texts()
    path = Path(re.fullmatch(r"Open (.*)\.", steps[0])[1])
    text = path.read_text(encoding="utf-8-sig")
    for step in steps[1:-1]:
        if step.startswith("Delete"):
            text = text.replace(old_list, "")
        elif line := re.fullmatch(r"Replace the line (.*) with the block\.", step):
            text = re.sub(rf"(?m)^{re.escape(line[1])}.*", lambda _: block, text)
        elif "top of the file" in step:
            text = block + text
        else:
            name = re.search(r"after the \{ that opens the site (.*), on", step)[1]
            text = text.replace(f"{name} = {{", f"{name} = {{{block}")
    path.write_text(text, encoding="utf-8")


def test_a_ticked_read_passes_in_the_next_run_and_the_write_stays_held(tmp_path, page, background):
    office = Office({"/": PAGE, "/api/staff": [PERSON]})
    url = background.enter(serve(office.app))
    daemon = background.enter(running_daemon(write_config(tmp_path, {"shop": url})))
    run = background.wait(daemon.event("run ended", outcome="ok"))["run"]
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(f"{daemon.url}sites/shop/runs/{run}")
    held = page.get_by_role("region", name="Held requests").get_by_role("listitem")
    expect(held).to_contain_text(["POST /api/lateness", "POST /api/turnover", "DELETE /api/staff/*"])
    expect(held.first).to_contain_text("query {zone: text}, body {owner: text, days: [number], weights: {…: number}}")
    expect(held.last).to_contain_text("Delete …")
    assert [box.is_checked() for box in page.get_by_role("checkbox").all()] == [False, False]
    stored = b"".join(path.read_bytes() for path in (tmp_path / "out").glob("history.db*")).lower()
    assert (b"etxeberria" in stored, b"marisol" in stored) == (False, False)

    page.get_by_role("checkbox", name="lateness").press("Space")
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    follow_instructions(page)
    background.wait(daemon.event("config reloaded"))
    page.get_by_role("link", name="the site's page").click()
    page.get_by_role("button", name="Crawl now").click()
    run = background.wait(daemon.event("run ended", outcome="ok"))["run"]
    assert {line for line in office.arrived if not line.startswith("GET")} == {"POST /api/lateness?zone=1"}
    page.goto(f"{daemon.url}sites/shop/runs/{run}")
    expect(page.get_by_role("region", name="Passed requests")).to_contain_text("POST /api/lateness")
    expect(held).to_contain_text(["POST /api/turnover", "DELETE /api/staff/*"])


URL = 'url = "http://127.0.0.1:1/"'
OLD = "allow = [\n  'POST /${BASE}/a', # ]\n]"
LAYOUTS = [  # the site's name, the file, and its own list
    ("shop", f"[sites.shop]  # ours [1]\n{URL}\n{OLD}\n[sites.shop.login]\ntoken = 'jo'", OLD),
    ("shop", f"\ufeff[sites.shop.login]\r\ntoken = 'jo'\r\n[ sites . 'shop' ]\r\n{URL}\r\n{OLD}", OLD),
    ("shop", f"[defaults]\n{OLD}\n[sites.shop]\nfocus = ['''\n [sites.x]''']\n{URL}", ""),
    ("a.b", f'[sites]\nother.{URL}\n"a.b".{URL}\n"a.b".{OLD}', f'"a.b".{OLD}'),
    ("매장", f'parallel = 1\nsites."매장".{URL}\nsites."매장".{OLD}', f'sites."매장".{OLD}'),
    ("shop", f"[sites]\nshop = {{ {OLD}, {URL} }}", f"{OLD},"),
]
RULES = ["POST /api/*/totals", 'POST /rpc a"b\\c', "POST /rpc ${HOME}$${x}", "POST /rpc \x7f\x1b</pre>\u202e😀"]


def test_the_block_fits_however_the_site_is_written(tmp_path, page, background, monkeypatch):
    monkeypatch.setenv("BASE", "hidden-base")
    names = dict.fromkeys(json.dumps(name, ensure_ascii=False) for name, _, _ in LAYOUTS)
    path = write_config(tmp_path, dict.fromkeys(names, "http://127.0.0.1:1/"))
    scheduler = background.enter(page_without_runs(path))
    held = [HeldOperation(rule, "nothing shows that it reads", 1, rule) for rule in (*RULES, "POST /rpc get*")]
    for name, text, old_list in LAYOUTS:
        path.write_bytes(text.encode())
        page.goto(f"{scheduler.url}sites/{name}/runs/{store_run(scheduler.store, name, held=held).id}")
        for box in page.get_by_role("checkbox").all():
            box.check()
        assert "hidden-base" not in page.content()
        follow_instructions(page, old_list)
        assert [rule.text for rule in load_config(path).site(name).allow] == ["POST /hidden-base/a", *RULES]


@pytest.mark.parametrize(
    ("rule", "neighbour"),
    [
        ("* /files", {}),  # an unknown method
        ("WS /live", {}),  # a message with no name
        ("POST /hooks/***3***", {}),  # a masked credential
        ("POST /index.php?route=%2A", {}),
        ("POST /rpc two words", {}),
        ("POST /rpc", {"_operation": "POST /rpc user.get"}),
        ("POST /jobs/*", {"_operation": "POST /jobs/purge", "_held": True, "_ground": "write"}),
    ],
)
def test_no_rule_is_suggested_that_allows_more_than_its_request(rule, neighbour):
    audit = Audit()
    entries = [{"_operation": text, "_allow": text, "_held": True, "_ground": "unknown"} for text in (rule, "POST /a")]
    audit.count(json.dumps(entry).encode() for entry in (*entries, neighbour))
    assert [hold.rule for hold in audit.holds if hold.rule] == ["POST /a"]
