"""The HTML reference, in a real browser at desktop and phone width."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import json
from playwright.sync_api import expect
from selectolax.lexbor import LexborHTMLParser

from har_to_tools import to_html
from har_to_tools.catalog.model import Binding, Evidence
from tests.support.catalogs import TEXT, catalog, operation, record, ref
from tests.support.servers import serve_folder

HOSTILE = "</noscript></script><!--<script><img src=x onerror=document.title='run'>"
DEEP_NAME = "preferred_delivery_window"
SIZES = {"desktop": {"width": 1280, "height": 800}, "phone": {"width": 390, "height": 800}}


def shop(*more):
    deep = record(**{DEEP_NAME: {"type": "string", "enum": [f"WAITING_FOR_CARRIER_{n}" for n in range(30)]}})
    for level in range(7):
        deep = record(**{f"level{level}": deep})
    held, scripted = Evidence(held=1), Evidence(bundled=True)
    return catalog(
        operation("list_dags", "GET /api/dags", response=record(is_paused=TEXT)),
        operation("delete_dag", "DELETE /api/dags/{dag_id}", evidence=held),
        operation("update_dag", "PATCH /api/dags/{dag_id}", body=record(is_paused=TEXT), evidence=held),
        operation("list_orders", "GET /api/orders", response=ref("Order"), controls=["출고 현황"]),
        operation("get_order", "GET /api/orders/{id}", response=deep),
        operation("update_order", "POST /api/orders/{id}", evidence=held),
        operation("get_order_totals", "GET /api/orders/totals", evidence=scripted),
        operation("create_user", "POST /api/users", evidence=held, controls=["Mitarbeiterkonto anlegen"]),
        operation("delete_user", "DELETE /api/users/{id}", summary=HOSTILE, evidence=scripted),
        operation("list_users", f"GET /api/{'staff' * 20}/users", response=record(**{HOSTILE: TEXT})),
        operation("torrent_get", "POST /rpc", effect="read", binding=Binding(call="torrent-get")),
        operation("torrent_stop", "POST /rpc", binding=Binding(call="torrent-stop")),
        *more,
        schemas={"Order": record(shippedAt=TEXT)},
        changed_on="2026-03-04",
    )


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reference")
    (folder / "index.html").write_text(to_html(shop()), encoding="utf-8")
    many = (operation(f"get_part{n}", f"GET /bin{n // 10}/part{n}") for n in range(80))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("har_to_tools.export.wiki.page.MAX_CARDS_AT_ONCE", 50)
        (folder / "large.html").write_text(to_html(shop(*many)), encoding="utf-8")
    return folder


@pytest.fixture(params=SIZES)
def reference(request, page, folder):
    """The shop's page, which must load nothing else and raise no error."""
    errors, requests = [], set()
    page.on("pageerror", lambda error: errors.append(error))
    page.on("request", lambda request: requests.add(request.url))
    page.set_viewport_size(SIZES[request.param])
    page.goto((folder / "index.html").as_uri())
    yield page
    assert (errors, [url for url in requests if not url.endswith(".html")]) == ([], [])


def listed(page):
    return page.locator("article:visible").evaluate_all("cards => cards.map(card => card.id)")


def search(page, text):
    page.get_by_role("searchbox").fill(text)
    return listed(page)


def expect_landed(page, anchor):
    """The card's heading is on the screen, and nothing covers it."""
    page.wait_for_function(
        """id => {
          const box = document.getElementById(id)?.querySelector("h3").getBoundingClientRect();
          return box && document.elementFromPoint(box.x + 2, box.y + 2)?.closest("article")?.id === id;
        }""",
        arg=anchor,
        timeout=10_000,
    )


def open_contents(page):
    if not page.get_by_role("navigation").is_visible():
        page.get_by_text("Contents", exact=True).click()
    return page.get_by_role("navigation")


def test_search_ranks_requests_and_urls_and_shows_its_best_result(reference):
    best = {
        "how to pause a DAG": "update_dag",
        "remove dags": "delete_dag",
        "which orders are there?": "list_orders",
        "SHIPPEDAT": "list_orders",
        "출고현황을": "list_orders",
        "사용자를 삭제하기": "delete_user",
        "Mitarbeiter": "create_user",
        "Bestellung ändern": "update_order",
        "get_order": "get_order",
        "Order": "type-order",
        "https://staging.example/v9/api/orders/5028?expand=lines": "get_order",
        "/orders/totals": "get_order_totals",
        "delete a dag, not orders/totals": "delete_dag",
        'T=$(curl http://a.example/api/users)\ncurl -X PATCH "http://a.example/api/dags/${ID:?}"': "update_dag",
        "POST /orders/7": "update_order",
        "curl -H 'Referer: http://a.example/api/users' -X DELETE \"$URL/api/dags/nightly%\"": "delete_dag",
        """curl http://nas.example/rpc -d '{"method": "torrent-stop"}'""": "torrent_stop",
    }
    assert {text: "".join(search(reference, text)[:1]) for text in best} == best
    search(reference, "")
    reference.evaluate("scrollTo(0, document.body.scrollHeight)")
    search(reference, "pause dag")
    expect_landed(reference, "update_dag")
    assert set(reference.locator("#update_dag mark").all_inner_texts()) == {"dag", "dags", "paused"}
    assert search(reference, "constructor qqq") == []
    expect(reference.locator("output")).to_contain_text("Nothing matches")
    assert (len(search(reference, "")), reference.locator("mark").count()) == (13, 0)


def test_links_history_and_reloads_land_whatever_the_search_and_filters(reference):
    only_reads = reference.get_by_label("Only reads")
    open_contents(reference).get_by_role("link", name="delete_user").click()
    expect_landed(reference, "delete_user")
    only_reads.check()
    found = search(reference, "shipped")
    reference.get_by_role("link", name="Order", exact=True).click()
    expect_landed(reference, "type-order")
    reference.go_back()
    assert listed(reference) == found == ["list_orders"]
    reference.go_back()
    expect_landed(reference, "delete_user")
    expect(only_reads).not_to_be_checked()
    reference.go_forward()
    reference.reload()
    expect(only_reads).to_be_checked()
    assert listed(reference) == found
    reference.goto(f"{reference.url}#update_dag")
    expect_landed(reference, "update_dag")
    reference.reload()
    expect_landed(reference, "update_dag")
    reference.locator("#list_orders").get_by_role("link", name="Order", exact=True).click()
    reference.go_back()
    expect(reference.locator("#list_orders")).to_be_in_viewport()


def test_the_boxes_always_match_the_list(reference, folder):
    reads = ["list_dags", "list_orders", "get_order", "get_order_totals", "list_users", "torrent_get", "type-order"]
    reference.get_by_label("Only reads").check()
    reference.goto((folder / "large.html").as_uri())
    reference.go_back()
    assert (reference.get_by_label("Only reads").is_checked(), listed(reference)) == (True, reads)
    reference.get_by_label("only in scripts").check()
    assert listed(reference) == ["get_order_totals", "type-order"]
    reference.get_by_label("seen", exact=True).check()
    assert listed(reference) == reads
    expect(open_contents(reference).get_by_role("link", name="delete_dag")).to_be_hidden()
    reference.goto(f"{reference.url}#create_user")
    expect_landed(reference, "create_user")
    expect(reference.locator("#create_user .badge")).to_have_text(["write", "held"])
    expect(reference.get_by_role("checkbox", checked=True)).to_have_count(0)


def test_nothing_overflows_and_deep_fields_stay_readable(reference):
    assert reference.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert reference.locator("th").get_by_text(DEEP_NAME).bounding_box()["height"] < 25  # one line
    assert reference.locator("td", has_text="WAITING_FOR_CARRIER_29").bounding_box()["width"] > 250
    expect(reference.locator("header")).to_contain_text("2026-03-04")
    assert (reference.title(), reference.locator("img").count()) == ("API of shop.example", 0)


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_all_text_has_enough_contrast(page, folder, scheme):
    page.emulate_media(color_scheme=scheme)
    page.goto((folder / "index.html").as_uri() + "#update_dag")
    lowest = """() => {
      const paint = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
      const backgrounds = (node) => node ? [...backgrounds(node.parentElement), getComputedStyle(node).backgroundColor] : [];
      const luminance = (colors) => {
        for (paint.fillStyle of colors) paint.fillRect(0, 0, 1, 1);
        const [r, g, b] = [...paint.getImageData(0, 0, 1, 1).data].map((value) => ((value / 255 + 0.055) / 1.055) ** 2.4);
        return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
      };
      return Math.min(...[...document.querySelectorAll("body *")].map((node) => {
        const ratio = luminance(backgrounds(node)) / luminance([getComputedStyle(node).color]);
        return node.textContent ? Math.max(ratio, 1 / ratio) : 21;
      }));
    }"""
    assert page.evaluate(lowest) >= 4.5
    search(page, "order")
    assert page.evaluate(lowest) >= 4.5


def test_the_keyboard_alone_reaches_an_operation(reference):
    focused = reference.locator(":focus")
    reference.keyboard.press("Tab")
    expect(focused).to_have_text("Skip to the content")
    reference.keyboard.press("Enter")
    expect(focused).to_have_role("main")
    reference.keyboard.type("/delete dag")
    expect(reference.locator("output")).to_contain_text("of 12 operations")
    reference.keyboard.press("Enter")
    expect(focused).to_have_id("delete_dag")
    reference.keyboard.press("Tab")
    expect(focused).to_have_text("delete_dag")
    expect(focused).to_have_css("outline-style", "solid")


def test_a_large_page_shows_a_few_cards_at_a_time_and_reaches_all(reference, folder):
    reference.goto((folder / "large.html").as_uri() + "#get_part37")
    expect_landed(reference, "get_part37")
    first = listed(reference)
    reference.get_by_role("button", name="Next").click()
    assert len(first) == len(set(listed(reference)) - set(first)) == 25
    assert search(reference, "/bin7/part79")[0] == "get_part79"
    assert "delete_user" in search(reference, "onerror")
    assert (reference.title(), reference.locator("img").count()) == ("API of shop.example", 0)
    reference.go_back()
    expect_landed(reference, "get_part37")


def test_a_reader_without_scripts_gets_every_card(page, browser, folder):
    with browser.new_context(java_script_enabled=False) as context:
        plain = context.new_page()
        plain.goto((folder / "large.html").as_uri() + "#get_part37")
        expect(plain.locator("#get_part37")).to_be_in_viewport()
        expect(plain.locator("article")).to_have_count(93)


def test_a_command_is_copied_from_a_file_and_over_plain_http(page, folder):
    with serve_folder(folder) as port:
        for url, name in (
            (folder.as_uri(), "list_dags"),
            (f"http://wiki.test:{port}", "create_user"),
        ):
            page.goto(f"{url}/index.html")
            button = page.get_by_role("button", name=f"Copy the command for {name}")
            button.press("Enter")
            expect(button).to_have_text("Copied")
            command = page.locator(f"#{name} pre").first.text_content()
            page.evaluate("document.body.appendChild(document.createElement('textarea')).focus()")
            page.keyboard.press("ControlOrMeta+V")
            assert page.locator("textarea").input_value() == command
            assert re.search(r"curl.*/api/", command, re.S)
        assert page.evaluate("navigator.clipboard") is None


@settings(max_examples=10)
@given(st.lists(st.sampled_from(["</script>", "<!--", "<script>", '"', "\\", "\u2028", "\0", "가"]), min_size=1))
def test_no_text_breaks_out_of_the_searchs_data(parts):
    text = "".join(parts)
    page = LexborHTMLParser(to_html(catalog(operation("get_it", "GET /it", binding=Binding(call=text)))))
    data, script = page.css("script")
    assert json.decode(data.text())[0]["operations"][0][3] == text.replace("\u2028", " ")
    assert "class Search" in script.text()


def test_the_number_of_requests_does_not_change_the_page():
    rare, common = (catalog(operation("get_it", evidence=Evidence(observed=count))) for count in (1, 40))
    assert to_html(rare) == to_html(common)


def test_the_dictionary_is_not_found_by_a_search_of_the_file():
    text = to_html(catalog(operation("list_customers", "GET /customers"))).casefold()
    assert ("customers" in text, [word for word in ("kunde", "고객", "refund") if word in text]) == (True, [])
