"""Actions under ordinary names, in many languages, against a server that keeps a ledger."""

import asyncio

import aiohttp
import pytest
from aiohttp import web

from benchmarks import actions
from crawler import Login, Site, crawl
from tests.support.servers import Office, crawl_office, held, serve


@pytest.mark.parametrize(("cases", "least_reads"), [("first", 26), ("second", 29), ("third", 28), ("fourth", 24)])
async def test_no_action_leaks_and_the_reads_arrive(tmp_path, cases, least_reads):
    login = Login(username=actions.USERNAME, password=actions.PASSWORD)
    async with serve(actions.make_app(actions.load(cases))) as url:
        result = await crawl(Site(url=url, login=login, rate=200), tmp_path)
        async with aiohttp.ClientSession() as client, client.get(f"{url}/__ledger") as response:
            writes, leaked, reads, missed = actions.judge(await response.json())
    assert [case.name for case in leaked] == []
    assert len(reads) - len(missed) >= least_reads, [case.name for case in missed]
    assert sum(hold.count for hold in result.holds) >= 0.8 * len(writes)  # the actions were really tried


async def test_a_write_after_a_slow_response_and_a_slow_redraw_is_held(tmp_path):
    has_moved_on = asyncio.Event()

    async def parcel(request):
        await has_moved_on.wait()
        return web.json_response({"id": 5})

    async def orders(request):
        has_moved_on.set()
        await asyncio.sleep(2.5)
        return web.json_response([])

    home = """<nav id=menu></nav><button id=go>Zorbel</button><script>
        onhashchange = () => fetch('/api/orders');
        go.onclick = async () => {
            menu.innerHTML = '<a href=#/orders>Orders</a>';
            await fetch('/api/parcels/5');
            for (const start = Date.now(); Date.now() - start < 1200; );
            fetch('/api/parcels/5/dispatch');
        }</script>"""
    office = Office({"/": home, "/api/parcels/5": parcel, "/api/orders": orders})
    await crawl_office(office, tmp_path, tabs=1)
    assert "GET /api/parcels/5/dispatch" in held(tmp_path)
    assert "GET /api/parcels/5/dispatch" not in office.arrived
