"""Whole crawls of small pages in real Chromium: what the explorer finds, and what it leaves alone."""

import asyncio
import json

import psutil
import pytest
from aiohttp import web

from crawler import Stop
from crawler.browser import window
from har_to_tools import InputError
from tests.support.servers import Office, crawl_office, held, page

HIDDEN_CONTROLS = """
<style>.menu button {display: none} .menu:hover button {display: block} .fake {cursor: pointer}</style>
<div id=plain>Amber</div><div id=delegated><span class=fake>Blue</span></div>
<button aria-label=Coral onclick="get('icon')"><svg width=9 height=9></svg></button>
<div class=menu>Grey<button onclick="get('css-hover')">Ivory</button></div>
<div class=dropdown id=scripted>Jade</div>
<ul id=rows><li>Olive</li></ul>
<details><summary>More</summary><button onclick="get('collapsed')">Pearl</button></details>
<button role=tab onclick="reveal('tab')">Rust</button>
<div id=host></div><iframe src=/frame></iframe>
<button onclick="window.open('').document.write('<button onclick=&quot;opener.get(`popup`)&quot;>Teal</button>')">Sand</button>
<input type=search oninput="clearTimeout(window.t); window.t = setTimeout(() => fetch('/api/people?q=' + this.value), 700)">
<select onchange="fetch('/api/people?sort=' + this.value)"><option>a</option><option>b</option></select>
<div style="height: 200px; overflow: auto" onscroll="get('scrolled')"><div style="height: 2000px"></div></div>
<script>
const get = window.get = (name) => fetch(`/api/${name}/items`);
function reveal(name) {
  if (document.getElementById(name)) return;
  document.body.append(Object.assign(document.createElement('button'), {id: name, textContent: name, onclick: () => get(name)}));
}
plain.addEventListener('click', () => get('listener'));
document.addEventListener('click', (event) => event.target.matches('.fake') && get('pointer'));
scripted.addEventListener('mouseenter', () => reveal('hovered'));
rows.addEventListener('contextmenu', () => reveal('context'));
host.attachShadow({mode: 'closed'}).innerHTML = `<button onclick="get('shadow')">Umber</button>`;
</script>"""


async def test_whatever_a_person_could_click_is_found(tmp_path, driver):
    office = Office({"/": HIDDEN_CONTROLS, "/frame": "<button onclick=\"fetch('/api/framed/items')\">Violet</button>"})
    result = await crawl_office(office, tmp_path, driver=driver)
    names = "listener pointer icon css-hover hovered context collapsed tab shadow framed popup scrolled"
    assert {f"GET /api/{name}/items" for name in names.split()} - set(office.arrived) == set()
    assert "GET /api/people?sort=b" in office.arrived
    assert any(target.startswith("GET /api/people?q=zqx") for target in office.arrived)
    assert (result.stop, result.untried) == (Stop.FINISHED, [])


FORMS = """
<button onclick="fetch('/api/choices'); box.showModal()">New order</button>
<button onclick="confirm('Sure?') && fetch('/api/orders/7', {method: 'DELETE'})">Amber</button>
<dialog id=box><form onsubmit="event.preventDefault(); this.checkValidity() && send(this)">
  <input name=mail type=email required><input name=count type=number min=5 required><input name=day type=date required>
  <input name=code pattern="[A-Z]{3}-\\d{3}" required><select name=size required><option value="">-<option>small</select>
  <input name=file type=file required><div contenteditable id=note></div>
  <div role=combobox id=colour onclick="list.hidden = false">Select one</div>
  <div role=listbox id=list hidden><div role=option onclick="colour.textContent = 'red'; list.hidden = true">red</div></div>
  <button>Save</button></form></dialog>
<script>
const send = (form) => fetch('/api/orders', {method: 'POST', body: JSON.stringify({
  ...Object.fromEntries(new FormData(form)), file: form.file.files[0].size, note: note.textContent, colour: colour.textContent})});
</script>"""


async def test_write_flows_are_finished_behind_the_gate(tmp_path):
    office = Office({"/": FORMS})
    result = await crawl_office(office, tmp_path)
    order = json.loads(held(tmp_path)["POST /api/orders"])
    assert int(order["count"]) >= 5
    assert (order["code"], order["size"], order["colour"], order["note"][:10]) == (
        "ABC-123",
        "small",
        "red",
        "examplezqx",
    )
    assert order["file"] > 0
    assert "DELETE /api/orders/7" in held(tmp_path)
    assert set(office.arrived) == {"GET /", "GET /api/choices"}  # read once "New order" had shown a form
    assert result.catalog.operation("create_order").controls == ["Save"]


INNOCENT_WRITES = """
<button onclick="fetch('/api/a/items/5')">Delete</button>
<button onclick="fetch('/api/getB', {method: 'POST'})">저장</button>
<button onclick="setTimeout(() => fetch('/api/c/items/5'), 5000)">Send</button>
<button onclick="setInterval(() => fetch('/api/d/items/5'), 50)">Start</button>
<button onclick="confirm('Sure?') && fetch('/api/e/items/5')">Amber</button>
<button onclick="fetch('/api/f/items/5')"><i class="icon icon-trash">&nbsp;</i></button>
<button onclick="fetch('/api/g/items/5')">Create</button>
<button onclick="addEventListener('pagehide', () => fetch('/api/h/items/5', {keepalive: true}))">Approve</button>
<button onclick="location = '/i'">Publish</button>
<div role=switch onclick="fetch('/api/j/items/5')">Alerts</div>
<form action=/k><input name=title><button>Go ahead</button></form>
<a href=/l>Remove</a> <nav><a href=/other>Other</a> <a href=/third>Third</a></nav>"""


async def test_the_control_is_evidence_where_the_request_looks_innocent(tmp_path):
    reads = "<button onclick=\"fetch('/api/prices')\">Blue</button><a href=/>Home</a>"
    office = Office({"/": INNOCENT_WRITES, "/other": reads, "/third": reads})
    await crawl_office(office, tmp_path)
    assert set(office.arrived) - {"GET /favicon.ico"} == {"GET /", "GET /other", "GET /third", "GET /api/prices"}
    paths = {target.split()[1].partition("?")[0] for target in held(tmp_path)}
    assert paths >= {*(f"/api/{name}/items/5" for name in "acdefghj"), "/api/getB", "/i", "/k", "/l"}


LINKS_THAT_ACT = """
<nav><a href=/one>Amber</a><a href=/two>Blue</a><a href=/three>Coral</a>
<a href=/asks class=js-sure>Grey</a><a href=/red class="btn-danger">Ivory</a><a href="/signed?_wpnonce=9f3a">Jade</a></nav>
<table><tbody><tr><td><a href=/zzwq.php?id=11>Bolt</a><td><a href=/qqwz.php?id=11>Qqwz</a>
<tr><td><a href=/zzwq.php?id=12>Nut</a><td><a href=/qqwz.php?id=12>Qqwz</a></table>
<a href=/orders/5 onclick="" id=icon><i class="fa fa-trash"></i> Zzwq</a>
<span style="cursor: pointer" onclick="field.hidden = false; field.focus()">9.90</span>
<input id=field hidden onblur="fetch('/api/prices')"><a href=/xxwq>Xxwq</a>
<script>document.addEventListener('click', (e) => e.target.matches('.js-sure') && !confirm('Sure?') && e.preventDefault())</script>"""


async def test_a_link_is_classified_by_its_position_and_markup(tmp_path):
    office = Office({"/": LINKS_THAT_ACT, "/one": "<a href=/xxwq>Xxwq</a><a href=/>Home</a>"})
    await crawl_office(office, tmp_path, tabs=1)
    paths = {target.split()[1].partition("?")[0] for target in office.arrived}
    # `/xxwq` appears on two kinds of page, as a menu does.
    assert paths - {"/favicon.ico"} == {"/", "/one", "/two", "/three", "/zzwq.php", "/xxwq"}
    assert {"GET /asks", "GET /red", "GET /qqwz.php?id=11", "GET /orders/5"} <= held(tmp_path).keys()


async def test_routes_come_from_scripts_and_menus_with_ids_from_responses(tmp_path):
    async def script(request):
        source = """
        const routes = ['#/audit', '#/pools/:poolId', '#/pools/:poolId/delete'];
        const show = () => { document.body.innerHTML = `<p>${location.hash}</p><p>a</p><a href="#/home">Home</a><a href="#/help">Help</a>`;
                             fetch('/api' + location.hash.slice(1)); };
        onhashchange = show; location.hash ||= '#/home'; show(); fetch('/api/menu'); fetch('/api/pools');"""
        return web.Response(text=source, content_type="text/javascript")

    menu = [{"title": "Billing", "children": [{"title": "Invoices", "url": "/invoices"}]}]
    office = Office(
        {"/": "<script src=/app.js></script>", "/app.js": script, "/api/menu": menu, "/api/pools": [{"id": 41}]}
    )
    await crawl_office(office, tmp_path)
    assert {"GET /api/audit", "GET /api/pools/41", "GET /api/invoices"} <= set(office.arrived)
    assert held(tmp_path) == {}


async def test_a_few_records_of_a_kind_are_opened_not_all(tmp_path):
    links = "".join(f"<a href=/orders/{number}>Order {number}</a>" for number in range(100, 200))
    office = Office(
        {"/": links, **{f"/orders/{number}": "<a href=/>a</a><a href=/?a>b</a>" for number in range(100, 200)}}
    )
    await crawl_office(office, tmp_path)
    assert 2 <= len({target for target in office.arrived if "/orders/" in target}) <= 3


async def test_hangs_dialogs_downloads_and_polling_are_survived(tmp_path, driver, monkeypatch):
    monkeypatch.setattr(window, "HUNG_AFTER_SECONDS", 5)

    async def forever(request):
        await asyncio.Event().wait()

    async def download(request):
        return web.Response(body=b"a", headers={"Content-Disposition": "attachment"})

    hostile_page = """<button onclick="for (;;);">Amber</button><button onclick="alert('a'); print()">Blue</button>
    <a href=/file>Coral</a><a href="mailto:a@shop.example">Grey</a><button onclick="window.open('/frame')">Ivory</button>
    <button onclick="fetch('/api/prices')">Jade</button>
    <script>fetch('/api/wait'); setInterval(() => fetch('/api/poll?t=' + Date.now()), 30); onbeforeunload = () => 'Stay?'</script>"""
    office = Office({"/": hostile_page, "/api/wait": forever, "/file": download, "/frame": "hello"})
    result = await crawl_office(office, tmp_path, driver=driver, tabs=1)
    assert "GET /api/prices" in office.arrived
    assert result.stop is Stop.FINISHED
    assert result.troubles["tabs that crashed or hung were replaced"] >= 1


async def test_a_crashed_tab_is_replaced(tmp_path, driver):
    async def crash(request):
        for process in psutil.Process().children(recursive=True):
            if process.status() != psutil.STATUS_ZOMBIE and "--type=renderer" in " ".join(process.cmdline()):
                process.kill()
        return web.json_response({})

    buttons = "".join(
        f"<button onclick=\"fetch('/api/{name}')\">{name}</button>" for name in ("crashes", "bills", "corals")
    )
    office = Office({"/": buttons, "/api/crashes": crash})
    result = await crawl_office(office, tmp_path, driver=driver, tabs=1)
    assert {"GET /api/crashes", "GET /api/bills", "GET /api/corals"} <= set(office.arrived)
    assert result.troubles["tabs that crashed or hung were replaced"] >= 1


async def test_exclusions_terms_and_signing_out_are_left_alone(tmp_path):
    body = """<div role=dialog style="position: fixed">Our terms <button onclick="fetch('/api/terms')">I agree</button>
    <button onclick="this.parentNode.remove()">Not now</button></div>
    <div class=risky><button onclick="fetch('/api/risky')">Amber</button><a href=/risky>Blue</a></div>
    <a href=/private/a>Coral</a><button onclick="fetch('/api/bye')">Sign out</button><button onclick="fetch('/api/prices')">Grey</button>"""
    office = Office({"/": body})
    await crawl_office(office, tmp_path, exclude_urls=["/private/**"], exclude_elements=[".risky"])
    assert set(office.arrived) == {"GET /", "GET /api/prices"}
    assert held(tmp_path) == {}
    with pytest.raises(InputError, match="not a CSS selector"):
        await crawl_office(Office({"/": body}), tmp_path, exclude_elements=["[["])


async def test_running_out_of_time_reports_the_untried_actions(tmp_path):
    paths = [f"/{name}" for name in "abcdefghijkl"]
    opened = []

    async def slow(request):
        opened.append(request.path)
        await asyncio.sleep(0 if request.path == "/" else 3)
        return page("<nav>" + "".join(f"<a href={path}>Reports {path[1]}</a>" for path in paths) + "</nav>")

    result = await crawl_office(Office(dict.fromkeys(["/", *paths], slow)), tmp_path, max_time=6)
    unopened = set(paths) - set(opened)
    assert result.stop is Stop.OUT_OF_TIME
    assert unopened and all(any(action.endswith(path) for action in result.untried) for path in unopened)


TWO_LISTS = """
<div role=tablist><button role=tab onclick="show('suppliers')">Suppliers</button>
<button role=tab onclick="show('carriers')">Carriers</button></div><table><tbody id=rows></tbody></table>
<script>
async function show(kind) {
  const records = await (await fetch(`/api/${kind}`)).json();
  rows.innerHTML = records.map(({id}) => `<tr><td>${id}<td><button
    onclick="fetch('/api/${kind}/${id}', {method: 'DELETE'})">Delete</button></tr>`).join('');
}
show('suppliers');
</script>"""


async def test_two_tabs_whose_rows_look_the_same_both_have_their_rows_used(tmp_path):
    office = Office({"/": TWO_LISTS, "/api/suppliers": [{"id": 1}, {"id": 2}], "/api/carriers": [{"id": 3}, {"id": 4}]})
    await crawl_office(office, tmp_path)
    assert {target.rpartition("/")[0] for target in held(tmp_path)} == {"DELETE /api/suppliers", "DELETE /api/carriers"}
