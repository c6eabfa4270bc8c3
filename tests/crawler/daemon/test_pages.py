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
from har_to_tools.history.runs import HeldOperation
from har_to_tools.history.store import Store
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
    sites = {"notes": {"url": background.enter(serve(office.app)), "discover": True}, "shop": {"url": background.enter(serve_app(Shop().app())), "login": login}}  # fmt: skip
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
    office.pages |= {"/api/notes": [{"id": "n1", HOSTILE: 1}], "/openapi.json": waiting_for(may_answer, {})}
    page.goto(f"{url}sites/notes")
    crawl_now = page.get_by_role("button", name="Crawl now")
    crawl_now.press("Enter")
    expect(page.locator("#progress")).to_contain_text("Looking for a spec")  # the step after the last click
    assert "2 operations · 1 held" in page.locator("#progress").inner_text()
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


def test_trouble_comes_first_among_300_sites_and_a_search_survives_refreshes(seeded, page):
    daemon = seeded(*(f"site-{number:03}" for number in range(300)))
    trip = HeldOperation("GET /purge", "it was followed by 'Deleted'", 0, has_tripped=True)
    store_run(daemon.store, "site-100", catalog=CATALOG, changes=[BREAKING])
    store_run(daemon.store, "site-200", "failed", message=f"Certificate expired {HOSTILE}")
    store_run(daemon.store, "site-299", catalog=CATALOG, held=[trip])
    store_run(daemon.store, "site-299", catalog=CATALOG)
    daemon.show()
    page.goto(daemon.url)
    names, search = page.locator("a.name"), page.get_by_role("searchbox")
    shown = names.all_text_contents()
    assert (len(shown), shown[:4]) == (300, ["site-299", "site-200", "site-100", "site-000"])

    page.get_by_label("Needs attention 3").check()
    expect(names).to_have_count(3)
    search.press_sequentially("CERTIF")
    expect(names).to_have_text(["site-200"])
    expect(row_of(page, "site-200")).to_contain_text(HOSTILE)
    store_run(daemon.store, "site-050", "failed", message="Certificate revoked")
    daemon.show()
    refresh(page)
    expect(names).to_have_text(["site-050", "site-200"])
    page.keyboard.type("icate 050.example")
    expect(names).to_have_text(["site-050"])
    page.reload()
    expect(search).to_have_value("CERTIFicate 050.example")
    expect(page.get_by_label("Needs attention 1")).to_be_checked()


def test_rows_keep_the_focus_and_stay_under_the_pointer(seeded, page):
    daemon = seeded("a", "b", "c")
    page.goto(daemon.url)
    names, button = page.locator("a.name"), row_of(page, "c").get_by_role("button")
    button.focus()
    store_run(daemon.store, "c", "failed", message="Down")
    daemon.show()
    refresh(page)
    expect(names).to_have_text(["c", "a", "b"])
    expect(button).to_be_focused()

    button.hover()
    box = button.bounding_box()
    store_run(daemon.store, "b", "failed", message="Down for long. " * 30)
    daemon.config_problem = "A box that appears above the rows"
    daemon.show()
    refresh(page)
    expect(row_of(page, "b")).to_contain_text("Failing")
    expect(page.locator("main")).to_contain_text("A box that appears")
    assert button.bounding_box() == pytest.approx(box, abs=1)
    page.mouse.down()
    page.mouse.up()
    expect(row_of(page, "c")).to_contain_text("Queued")
    page.mouse.move(0, 0)
    refresh(page)
    expect(names).to_have_text(["b", "c", "a"])
    expect(button).to_be_focused()

    page.goto(seeded("a", "b", "c").url)  # a new scheduler, as after a restart
    expect(page.get_by_role("row").filter(has_text="Queued").locator("a.name")).to_have_text("c")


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


def test_nothing_is_cut_off_on_a_phone(seeded, page):
    name, word = "warehouse_" * 8, "Unbreakable" * 12
    daemon = seeded(name, "other", token=TOKEN)
    changes = [Change(kind, word, f"GET /{word}", word, word, True) for kind in ("added", "changed", "removed", "seen")]
    store_run(daemon.store, name, catalog=CATALOG, ago=9000)
    run = store_run(daemon.store, name, catalog=CATALOG, changes=changes, held=[HeldOperation(word, word, 1, word)])
    store_run(daemon.store, name, "failed", message=word, delivery_problem=word, ago=1)
    daemon.show()
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(daemon.url)
    sign_in(page)
    for path in ("", f"sites/{name}/runs/{run.id}", f"sites/{name}/runs/999", f"sites/{name}"):
        page.goto(daemon.url + path)
        cut_off = page.locator("body *:not(.clipped *)").evaluate_all(
            """nodes => nodes.filter(node => {
                const box = node.getBoundingClientRect();
                const frame = (node.parentElement.closest(".card") ?? document.body).getBoundingClientRect();
                return box.width && (box.left < frame.left || box.right > frame.right);
            }).map(node => node.outerHTML.slice(0, 80))"""
        )
        assert (cut_off, page.evaluate("document.documentElement.scrollWidth")) == ([], 390), path
    assert page.locator(".chart text").first.bounding_box()["height"] >= 11


def test_signing_in_returns_to_the_link_and_errors_are_pages(seeded, page):
    daemon = seeded("notes", token=TOKEN)
    daemon.config_problem = "Only for operators"
    heading, link = page.get_by_role("heading", level=1), f"{daemon.url}?q=a%26b+c&state=new#list"
    page.goto(link)
    sign_in(page, "wrong")
    expect(page.get_by_role("alert")).to_have_text("Wrong token.")
    sign_in(page)
    expect(page).to_have_url(link)
    page.context.clear_cookies()
    expect(heading).to_have_text("Sign in")
    sign_in(page)
    expect(page).to_have_url(link)

    for path in ("nothing", "sites/gone", "sites/notes/runs/7", "sites/notes/api/api.md", "static/x.js"):
        assert page.goto(daemon.url + path).status == 404
        expect(heading).to_have_text("Not found")
        assert "<" not in fetch(daemon.url + path, Authorization=f"Bearer {TOKEN}")[1]
    page.get_by_role("link", name="All sites").click()
    expect(page.locator("main")).to_contain_text("Only for operators")
    for other_host in ("//127.0.0.1:1", "/%5C127.0.0.1:1", "/%09/127.0.0.1:1", "http://127.0.0.1:1"):
        response = page.request.post(f"{daemon.url}sign-in?next={other_host}", form={"token": TOKEN}, max_redirects=0)
        assert response.headers["location"] == "/"
    assert page.request.post(f"{daemon.url}sign-in", headers={"Content-Type": "multipart/form-data"}).status == 400
    page.get_by_role("button", name="Sign out").click()
    for path, title in (("sites/notes", "Sign in"), ("static/x.js", "Not found")):
        page.goto(daemon.url + path)
        expect(heading).to_have_text(title)
        assert "Only for operators" not in page.content()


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
    store = Store(tmp_path, database)
    store.prepare()
    store_run(store, "notes", ago=0)  # so that it is not due
    worker = start("worker", {"notes": site_url})
    viewer = start("viewer", {"far": {"url": site_url, "zone": "moon"}})
    page.goto(worker.url)
    sign_in(page)
    page.goto(viewer.url)  # a cookie is sent to each port, as it is to each daemon behind a load balancer
    notes, daemons = row_of(page, "notes"), page.locator("#daemons section")
    expect(notes).to_contain_text("Healthy")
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
    expect(page.get_by_role("row").filter(has_text=worker_name)).to_contain_text("first catalog")
    assert not (tmp_path / "viewer/out/notes/index.html").exists()
    assert "/api/notes" in page.request.get(f"{viewer.url}sites/notes/api/index.html").text()
    crawl_now = page.get_by_role("button", name="Crawl now")
    expect(crawl_now).to_be_enabled()  # the job ends a little after its run is stored

    postgres.stop()
    try:
        expect(page.locator("#outage")).to_contain_text("The database")
        expect(page.get_by_role("row").filter(has_text=worker_name)).to_contain_text("first catalog")
        assert [page.request.get(viewer.url + path).status for path in ("sites/notes/api/api.md", "healthz")] == [200, 200]  # fmt: skip
        crawl_now.click()
        expect(page.get_by_role("heading", level=1)).to_have_text("Service unavailable")
    finally:
        postgres.start()
