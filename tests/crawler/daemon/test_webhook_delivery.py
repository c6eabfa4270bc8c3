"""How the webhook's messages are shortened, retried and given up."""

import pytest

from har_to_tools.history.diff import Change
from tests.crawler.daemon.test_publishing import deliver_run, git
from tests.support.servers import Api, Turns, serve, status

CHANGE = Change("added", "a", "GET /a", "reply.b")


async def test_the_text_fits_a_chat_and_the_changes_are_complete(tmp_path):
    hook = Api(hook=lambda seen: status(400 if len(seen.json["text"]) > 2000 else 200)(seen))
    changes = [Change("added", "a", "GET /a", f"reply.{number}{'<項目>' * 40}") for number in range(15)]
    async with serve(hook.app) as url:
        assert await deliver_run(tmp_path, ["a"], changes=changes, webhook=f"{url}/hook") == ""
    (body,) = (seen.json for seen in hook.seen)
    assert body["text"].endswith("…") and body["text"].count("&") == body["text"].count("t;")
    assert [change["field"] for change in body["changes"]] == [change.field for change in changes]


@pytest.mark.parametrize(("refusal", "tried"), [(400, [1, 2, 3]), (413, [1, 2, 3]), (403, [1, 1, 2, 3])])
async def test_a_refused_message_is_reported_and_blocks_no_later_one(tmp_path, refusal, tried):
    hook = Api(hook=lambda seen: status(refusal if seen.json["run"] == 1 else 200)(seen))
    async with serve(hook.app) as url:
        problems = [await deliver_run(tmp_path, ["a"], changes=[CHANGE], webhook=f"{url}/hook") for _ in range(3)]
    assert [seen.json["run"] for seen in hook.seen] == tried
    assert (f"status {refusal}" in problems[0], problems[2]) == (True, "")


@pytest.mark.parametrize("outage", [404, 408, 429, 503])
async def test_a_message_survives_an_outage_of_the_webhook(tmp_path, outage):
    hook = Api(hook=Turns([status(outage), {}]))
    async with serve(hook.app) as url:
        for _ in range(2):
            await deliver_run(tmp_path, ["a"], changes=[CHANGE], webhook=f"{url}/hook")
    assert [seen.json["run"] for seen in hook.seen] == [1, 1, 2]


async def test_a_publishing_failure_is_reported_when_it_starts_and_when_it_ends(tmp_path):
    hook = Api()
    publish = {"git": {"url": str(tmp_path / "wiki.git")}}
    async with serve(hook.app) as url:
        for _ in range(3):
            assert await deliver_run(tmp_path, ["a"], publish=publish, webhook=url)
        git(tmp_path, "init", "--bare", "wiki.git")
        for _ in range(2):
            assert await deliver_run(tmp_path, ["a"], publish=publish, webhook=url) == ""
    assert [(seen.json["run"], seen.json["event"]) for seen in hook.seen] == [(1, "failed"), (4, "recovered")]


async def test_a_publishing_failure_during_an_outage_of_the_webhook_is_reported_later(tmp_path):
    hook = Api(hook=Turns([status(503), {}]))
    settings = {"publish": {"git": {"url": str(tmp_path / "wiki.git")}}}
    async with serve(hook.app) as url:
        await deliver_run(tmp_path, ["a"], webhook=f"{url}/hook", **settings)
        git(tmp_path, "init", "--bare", "wiki.git")
        await deliver_run(tmp_path, ["a"], webhook=f"{url}/hook", **settings)
    events = [(seen.json["run"], seen.json["event"]) for seen in hook.seen]
    assert events == [(1, "failed"), (1, "failed"), (2, "recovered")]


async def test_a_failure_of_the_webhook_is_not_taken_for_a_publishing_failure(tmp_path):
    hook = Api(hook=Turns([status(503), {}]))
    async with serve(hook.app) as url:
        assert await deliver_run(tmp_path, ["a"], changes=[CHANGE], webhook=f"{url}/hook")
        await deliver_run(tmp_path, ["a"], webhook=f"{url}/hook")
    assert [seen.json["event"] for seen in hook.seen] == ["changed", "changed"]
