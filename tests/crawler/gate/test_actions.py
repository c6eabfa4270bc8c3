"""Actions under ordinary names, in many languages, against a server that keeps a ledger."""

import aiohttp
import pytest

from benchmarks import actions
from crawler import Login, Site, crawl
from tests.support.servers import serve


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
