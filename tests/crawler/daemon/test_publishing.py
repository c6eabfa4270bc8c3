import asyncio
import subprocess
from datetime import date
from xml.etree import ElementTree

import pytest
from aiohttp import web

from crawler import Site
from crawler.daemon.publish.delivery import deliver
from har_to_tools.history.accumulate import accumulate
from har_to_tools.history.diff import Change
from har_to_tools.history.observation import Observation
from har_to_tools.history.runs import Held
from har_to_tools.history.store import Store
from tests.support.catalogs import catalog, operation
from tests.support.servers import Api, Turns, serve, status


async def run_with(folder, names, *, site="shop", changes=(), held=(), **settings):
    store = Store(folder)
    store.prepare()
    run = store.begin_run(site, 100.0)
    run.outcome, run.changes, run.held = "ok", list(changes), list(held)
    found = catalog(*(operation(name, f"GET /{name}") for name in names))
    store.end_run(run, accumulate(None, Observation(found), date.today(), forget_after=1))
    await deliver(site, Site(url="https://shop.example", **settings), store, run)
    return store.run(site, run.id).delivery_problem


async def test_a_tripped_wire_is_the_first_thing_that_the_webhook_says(tmp_path):
    hook = Api()
    async with serve(hook.app) as url:
        await run_with(tmp_path, ["a"], held=[Held("GET /a", "unknown", 1)], webhook=url)
        await run_with(tmp_path, ["a"], held=[Held("GET /b/*", "it redirected", 0, has_tripped=True)], webhook=url)
    (sent,) = (seen.json for seen in hook.seen)
    assert sent["text"].startswith("shop: TRIPWIRE")
    assert (sent["event"], sent["tripwire"]) == ("tripped", [{"request": "GET /b/*", "reason": "it redirected"}])


def git(folder, *arguments):
    return subprocess.run(["git", "-C", folder, *arguments], capture_output=True, text=True, check=True).stdout


async def test_git_gets_a_commit_for_each_change_and_keeps_other_pages(tmp_path):
    git(tmp_path, "init", "--bare", "wiki.git")
    wiki = tmp_path / "wiki.git"
    publish = {"git": {"url": str(wiki)}}
    for names in (["a"], ["a"], ["a", "b"]):
        assert await run_with(tmp_path, names, publish=publish) == ""
    assert await asyncio.gather(*(run_with(tmp_path, ["c"], site=name, publish=publish) for name in "xyz")) == [""] * 3
    assert len(git(wiki, "log", "--oneline").splitlines()) == 5
    assert "GET /b" in git(wiki, "show", "HEAD:API-of-shop.md")

    git(tmp_path, "clone", wiki, "mine")
    (tmp_path / "mine/Notes.md").write_text("Ours")
    git(tmp_path / "mine", "add", ".")
    git(tmp_path / "mine", "-c", "user.name=x", "-c", "user.email=x@localhost", "commit", "-m", "Notes")
    git(tmp_path / "mine", "push")
    assert "someone's own" in await run_with(tmp_path, ["a"], publish={"git": {"url": str(wiki), "page": "Notes"}})
    assert git(wiki, "show", "HEAD:Notes.md") == "Ours"


async def test_a_git_password_goes_in_a_header_and_into_no_message(tmp_path):
    server = Api(refs=status(401, www_authenticate="Basic"))
    async with serve(server.app) as url:
        problem = await run_with(tmp_path, ["a"], publish={"git": {"url": url.replace("//", "//bot:Wiki-secret-1@") + "/w.git"}})  # fmt: skip
    assert server.seen[0].headers["authorization"] == "Basic Ym90Oldpa2ktc2VjcmV0LTE="
    assert problem == "Publishing to git failed: git clone: the wiki refused the credentials."


class Confluence:
    """The page resources of Confluence Cloud (v2) and Data Center (v1), as Atlassian's REST documentation has them."""

    def __init__(self):
        self.pages = {}
        self.app = web.Application()
        self.app.router.add_get("/wiki/api/v2/spaces", self._spaces)
        for pages in ("/wiki/api/v2/pages", "/rest/api/content"):
            self.app.add_routes([web.get(pages, self._find), web.post(pages, self._save), web.put(pages + "/{id}", self._save)])  # fmt: skip

    async def _spaces(self, request):
        return web.json_response({"results": [{"id": "98306", "key": "DOC"}] if request.query["keys"] == "DOC" else []})

    async def _find(self, request):
        query = request.query
        assert query.get("space-id") == "98306" or query.get("spaceKey") == "DOC"
        has_body = query.get("body-format") == "storage" or "body.storage" in query.get("expand", "")
        found = [page for page in self.pages.values() if page["title"] == query["title"]]
        return web.json_response({"results": [page if has_body else page | {"body": {}} for page in found]})

    async def _save(self, request):
        is_cloud, sent, old = "v2" in request.path, await request.json(), self.pages.get(request.match_info.get("id"))
        if request.headers.get("Authorization") != ("Basic Ym90QHNob3AuZXhhbXBsZTp0" if is_cloud else "Bearer t"):
            raise web.HTTPUnauthorized
        storage = sent["body"] if is_cloud else sent["body"]["storage"]
        assert storage["representation"] == "storage"
        ElementTree.fromstring(f'<r xmlns:ac="ac">{storage["value"]}</r>')
        if old:
            assert (sent["id"], sent["status"], sent["version"]["number"]) == (old["id"], "current", old["version"]["number"] + 1)  # fmt: skip
        else:
            assert (sent["spaceId"], sent["parentId"]) == ("98306", "7") if is_cloud else sent["ancestors"] == [{"id": "7"}]  # fmt: skip
        page = {"id": "1", "title": sent["title"], "version": sent.get("version", {"number": 1}), "body": {"storage": storage}}  # fmt: skip
        self.pages["1"] = page
        return web.json_response(page)


@pytest.mark.parametrize(("path", "username"), [("/wiki", "bot@shop.example"), ("", "")])
async def test_confluence_gets_a_version_for_each_change(tmp_path, path, username):
    server = Confluence()
    async with serve(server.app) as url:
        settings = {"url": url + path, "space": "DOC", "parent": 7, "username": username, "token": "t"}
        assert "status 401" in await run_with(tmp_path, ["a"], publish={"confluence": settings | {"token": "x"}})
        for names in (["a"], ["a"], ["a", "b"]):
            assert await run_with(tmp_path, names, publish={"confluence": settings}) == ""
        (page,) = server.pages.values()
        assert (page["title"], page["version"]["number"], "GET /b" in page["body"]["storage"]["value"]) == ("API of shop", 2, True)  # fmt: skip
        page["body"]["storage"]["value"] = "<p>Ours</p>"
        assert "someone's own" in await run_with(tmp_path, ["c"], publish={"confluence": settings})


async def test_news_that_could_not_be_sent_is_sent_later_and_stays_text(tmp_path):
    hook = Api(Secret_path=Turns([status(500), {}]))
    change = Change("added", "a", "GET /a", "reply.<!channel>\n@all")
    async with serve(hook.app) as url:
        problem = await run_with(tmp_path, ["a"], changes=[change], webhook=f"{url}/Secret-path")
        assert await run_with(tmp_path, ["a"], webhook=f"{url}/Secret-path") == ""
    assert problem == f"The webhook failed: {url} answered a POST with status 500."
    assert [seen.json["run"] for seen in hook.seen] == [1, 1]
    assert hook.seen[1].json["text"].splitlines()[1] == "• added reply.&lt;!channel&gt; @\u200ball of a (GET /a)"
    assert hook.seen[1].json["changes"][0]["field"] == change.field


async def test_what_is_only_newly_seen_is_not_called_a_change(tmp_path):
    hook = Api()
    async with serve(hook.app) as url:
        await run_with(tmp_path, ["a"], changes=[Change("seen", "a", "GET /a")], webhook=url)
    assert [(seen.json["event"], seen.json["text"]) for seen in hook.seen] == [
        ("seen", "shop: the crawl saw more of the API: 1 newly seen.\n• newly seen a (GET /a)")
    ]
