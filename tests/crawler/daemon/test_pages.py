"""The status page and the reference, in a real browser."""

import asyncio
import urllib.error
import urllib.request

import pytest
from aiohttp import web
from playwright.sync_api import expect

from crawler.demo.server import Shop, serve_app
from har_to_tools.export.folder import write_outputs
from har_to_tools.history.diff import Change
from tests.support.daemons import running_daemon, small_site, write_config
from tests.support.office import office_catalog
from tests.support.servers import serve
from tests.support.status_page import page_without_runs, store_run

TOKEN = "a-long-enough-token"
HOSTILE = "<img src=x onerror=document.title='run'>"
ORIGIN = "https://office.example"  # never crawled
CATALOG = office_catalog(ORIGIN)
BREAKING = Change("removed", "list_jobs", "GET /jobs", breaking=True)
expect.set_options(timeout=60_000)


@pytest.fixture
def seeded(tmp_path, background):
    """Serves the page for the named sites, and runs none. `show()` makes it read the store."""

    def start(*names, **top_level):
        sites = {name: f"https://{name[:30]}.example" for name in names}
        scheduler = background.enter(page_without_runs(write_config(tmp_path, sites, **top_level)))
        scheduler.show = lambda: background.wait(scheduler.prepare())
        return scheduler

    return start


def fetch(url, method="GET", **headers):
    try:
        with urllib.request.urlopen(urllib.request.Request(url, method=method, headers=headers)) as response:
            return response.status, response.read().decode()
    except urllib.error.HTTPError as error:
        return error.code, error.read().decode()


def status_of(url, method="GET", **headers):
    return fetch(url, method, **headers)[0]


def row_of(page, name):
    return page.get_by_role("row").filter(has=page.get_by_role("link", name=name, exact=True))


def refresh(page):
    """Spare the test the wait for the next refresh."""
    page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")


def sign_in(page, token=TOKEN):
    page.get_by_label("token").fill(token)
    page.get_by_role("button", name="Sign in").click()


def waiting_for(event, response):
    async def respond(request):
        await event.wait()
        return web.json_response(response)

    return respond


async def release(event):
    event.set()


def test_an_operator_follows_runs_and_opens_their_details(tmp_path, background, page):
    office, errors = small_site(), []
    login = '{ username = "a", password = "Wrong-1" }'
    sites = {"notes": background.enter(serve(office.app)), "shop": {"url": background.enter(serve_app(Shop().app())), "login": login}}  # fmt: skip
    url = background.enter(running_daemon(write_config(tmp_path, sites))).url
    page.on("pageerror", errors.append)
    page.goto(url)
    notes, shop = row_of(page, "notes"), row_of(page, "shop")
    expect(notes).to_contain_text("first catalog")  # without a reload
    expect(shop).to_contain_text("Sign-in rejected")
    expect(shop.get_by_role("button", name="Crawl now")).to_be_disabled()
    shop.get_by_role("link", name="shop").click()
    page.get_by_role("link", name="screenshot").first.click()
    expect(page.get_by_role("img", name="when signing in failed")).to_have_js_property("naturalWidth", 1440)

    may_answer = asyncio.Event()
    office.pages["/api/notes"] = waiting_for(may_answer, [{"id": "n1", HOSTILE: 1}])
    page.goto(f"{url}sites/notes")
    crawl_now = page.get_by_role("button", name="Crawl now")
    crawl_now.press("Enter")
    expect(page.get_by_role("progressbar")).to_be_visible()
    expect(crawl_now).to_be_disabled()
    background.wait(release(may_answer))
    expect(page.get_by_role("row")).to_have_count(3)
    expect(crawl_now).to_be_enabled()
    expect(crawl_now).to_be_focused()
    expect(page.get_by_role("img", name="Operations over time").locator("a circle")).to_have_count(2)
    page.get_by_role("row").filter(has_text="1 breaking").get_by_role("link").click()
    expect(page.get_by_role("region", name="Changes")).to_contain_text("it is string, was integer")
    expect(page.get_by_role("region", name="Held requests")).to_contain_text("the method is DELETE")

    page.goto(url)
    notes.get_by_role("link", name="API reference").click()
    page.get_by_role("searchbox").fill("delete")
    expect(page.locator("output")).to_contain_text("1 of 2 operations")
    assert errors == []
    (tmp_path / "out/notes/crawl.session.json").write_text("{}")
    for name in ("recording.har", "crawl.session.json", "api.md%2F..%2Fcrawl.session.json"):
        assert status_of(f"{url}sites/notes/api/{name}") == 404
    assert status_of(url, Host="evil.example:80") == 421


def test_failures_hide_no_catalog_and_an_interruption_hides_no_failure(tmp_path, seeded, page):
    daemon = seeded("broken", "earlier", "never")
    store_run(daemon.store, "broken", catalog=CATALOG)
    for site, outcome in [("broken", "failed")] * 61 + [("never", "failed"), ("never", "interrupted")]:
        store_run(daemon.store, site, outcome, message="Down")
    for site in ("broken", "earlier"):
        write_outputs(CATALOG, tmp_path / "out" / site)
    daemon.show()
    page.goto(daemon.url)
    expect(row_of(page, "never")).to_contain_text("Failing")
    expect(page.get_by_role("link", name="API reference")).to_have_count(2)
    for site in ("broken", "earlier"):
        page.goto(f"{daemon.url}sites/{site}")
        with page.expect_download() as download:
            page.get_by_role("link", name="tools.json").click()
        assert "purge_jobs" in download.value.path().read_text()
        page.get_by_role("link", name="API reference").click()
        expect(page.locator("body")).to_contain_text("/jobs/purge")
    metrics = fetch(f"{daemon.url}metrics")[1]
    for line in ('operations{site="broken"} 6', 'site_healthy{site="never"} 0', 'in_a_row{site="never"} 1'):
        assert line in metrics


def test_a_token_protects_the_page_and_other_origins_cannot_press_its_buttons(seeded, background, page):
    url = seeded("notes", token=TOKEN).url
    crawl = f"{url}sites/notes/crawl"
    assert [status_of(url + path) for path in ("healthz", "metrics", "sites/notes")] == [200, 401, 401]
    assert status_of(f"{url}metrics", Authorization=f"Bearer {TOKEN}") == 200
    assert status_of(crawl, "POST") == 401
    page.goto(url)
    sign_in(page)
    other = small_site(forge=f'<form method=post action="{crawl}"><button>Go</button></form>')
    page.goto(f"{background.enter(serve(other.app))}/forge")  # another port of the same host, so the cookie is sent
    page.get_by_role("button").click()
    expect(page.locator("body")).to_contain_text("came from another site")


def test_any_daemon_of_a_fleet_shows_every_site(tmp_path, postgres, database, background, page):
    def start(folder, sites):
        (tmp_path / folder).mkdir()
        return background.enter(running_daemon(write_config(tmp_path / folder, sites, database=database, token=TOKEN)))

    office, may_answer = small_site(), asyncio.Event()
    site_url = background.enter(serve(office.app))
    worker = start("worker", {"notes": site_url})
    viewer = start("viewer", {"far": {"url": site_url, "zone": "moon"}})
    background.wait(worker.event("run ended", outcome="ok"))
    page.goto(worker.url)
    sign_in(page)
    page.goto(viewer.url)  # a cookie is sent to each port, as it is to each daemon behind a load balancer
    notes, daemons = row_of(page, "notes"), page.locator("#daemons section")
    expect(notes).to_contain_text("first catalog")
    expect(row_of(page, "far")).to_contain_text("No daemon")
    expect(daemons).to_have_count(2)

    office.pages["/api/notes"] = waiting_for(may_answer, [{"id": 1}])
    notes.get_by_role("button", name="Crawl now").click()
    expect(notes.get_by_role("progressbar")).to_be_visible()
    expect(daemons.filter(has_text="notes")).to_contain_text("1 of 2 slots")
    assert 'har_crawler_running{site="notes"} 1' in page.request.get(f"{viewer.url}metrics").text()
    worker_name = daemons.filter(has_text="notes").get_attribute("aria-label")
    background.wait(release(may_answer))
    notes.get_by_role("link", name="notes").click()
    expect(page.get_by_role("row").filter(has_text=worker_name)).to_have_count(2)
    assert not (tmp_path / "viewer/out/notes/index.html").exists()
    assert "/api/notes" in page.request.get(f"{viewer.url}sites/notes/api/index.html").text()

    postgres.stop()
    try:
        expect(page.locator("#outage")).to_contain_text("The database")
        expect(page.get_by_role("row").filter(has_text=worker_name)).to_have_count(2)
        assert [page.request.get(viewer.url + path).status for path in ("sites/notes/api/api.md", "healthz")] == [200, 200]  # fmt: skip
        page.get_by_role("button", name="Crawl now").click()
        expect(page.get_by_role("heading", level=1)).to_have_text("Service unavailable")
    finally:
        postgres.start()
