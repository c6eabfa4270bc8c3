import pytest

from har_to_tools.history.diff import Change
from tests.crawler.daemon.test_publishing import run_with
from tests.support.servers import Api, Turns, serve, status

CHANGE = Change("added", "a", "GET /a", "reply.b")


async def test_the_text_fits_a_chat_and_the_changes_stay_whole(tmp_path):
    hook = Api(hook=lambda seen: status(400 if len(seen.json["text"]) > 2000 else 200)(seen))
    changes = [Change("added", "a", "GET /a", f"reply.{number}{'<項目>' * 40}") for number in range(15)]
    async with serve(hook.app) as url:
        assert await run_with(tmp_path, ["a"], changes=changes, webhook=f"{url}/hook") == ""
    (sent,) = (seen.json for seen in hook.seen)
    assert sent["text"].endswith("…") and sent["text"].count("&") == sent["text"].count("t;")
    assert [change["field"] for change in sent["changes"]] == [change.field for change in changes]


@pytest.mark.parametrize(("refusal", "tried"), [(400, [1, 2, 3]), (413, [1, 2, 3]), (403, [1, 1, 2, 3])])
async def test_a_refused_message_is_reported_and_blocks_no_later_one(tmp_path, refusal, tried):
    hook = Api(hook=lambda seen: status(refusal if seen.json["run"] == 1 else 200)(seen))
    async with serve(hook.app) as url:
        problems = [await run_with(tmp_path, ["a"], changes=[CHANGE], webhook=f"{url}/hook") for _ in range(3)]
    assert [seen.json["run"] for seen in hook.seen] == tried
    assert (f"status {refusal}" in problems[0], problems[2]) == (True, "")


@pytest.mark.parametrize("outage", [404, 408, 429, 503])
async def test_a_message_outlasts_an_outage_of_the_webhook(tmp_path, outage):
    hook = Api(hook=Turns([status(outage), {}]))
    async with serve(hook.app) as url:
        for _ in range(2):
            await run_with(tmp_path, ["a"], changes=[CHANGE], webhook=f"{url}/hook")
    assert [seen.json["run"] for seen in hook.seen] == [1, 1, 2]
