"""Serving the sites of a store: a fleet's database, or a history.db."""

import asyncio
import sqlite3
import threading
from contextlib import closing
from pathlib import Path

import mcp
import pytest
from aiohttp import web

from har_to_tools.catalog.learned import LearnedResponses
from har_to_tools.catalog.model import Constant
from har_to_tools.history.accumulate import SiteCatalog
from har_to_tools.history.database import StoreUnreachableError
from har_to_tools.history.store import Store
from har_to_tools.mcp.callers import Caller
from har_to_tools.mcp.catalogs import CatalogLoader, find_catalog_source
from har_to_tools.mcp.server import build_server
from har_to_tools.mcp.stored_catalogs import StoreSource
from har_to_tools.mcp.tools import ToolService
from har_to_tools.pipeline.mirror import mirror_folder
from tests.support.calls import http_server
from tests.support.office import office_catalog
from tests.support.servers import serve


def store_catalog(store, site, catalog):
    store.prepare()
    seen_on = {operation.name: "2030-01-01" for operation in catalog.operations}
    store.end_run(store.begin_run(site, 1.0), SiteCatalog(catalog, seen_on))


async def test_a_machine_without_folders_calls_and_learns(tmp_path, database):
    queries = []

    async def create_note(request):
        queries.append(dict(request.query))
        return web.json_response({"id": 1, "revision": 2}, status=201)

    app = web.Application()
    app.router.add_post("/notes", create_note)
    store, config = Store(tmp_path / "worker", database), tmp_path / "sites.toml"
    async with serve(app) as url:
        catalog = office_catalog(url)
        catalog.operation("create_note").constants = [Constant("query", "tenant").as_private("acme")]
        for site in ("east", "west"):
            store_catalog(store, site, catalog)
        config.write_text(f'database = "{database}"\n[sites.west]\nurl = "{url}"\nallow_writes = ["create_note"]')
        async with http_server("--config", config) as server, mcp.Client(server) as client:
            config.write_text("It is not read again.")
            found = await client.call_tool("search_operations", {"query": "add a note", "site": "west"})
            name = found.structured_content["operations"][0]["name"]
            result = await client.call_tool("call_operation", {"name": name, "arguments": {"text": "x"}})
            assert (name, result.is_error, queries) == ("west.create_note", False, [{"tenant": "acme"}])
            async with asyncio.timeout(60):
                while "revision" not in str(await client.call_tool("get_response_format", {"name": name})):  # noqa: ASYNC110
                    await asyncio.sleep(0.1)
    assert not (tmp_path / "out").exists()
    mirror_folder(store, "west")
    assert len(LearnedResponses.load(store.folder / "west").operations) == 1
    assert "acme" not in (store.folder / "west/catalog.json").read_text()
    assert "acme" in (store.folder / "west/private-constants.json").read_text()
    assert list(StoreSource(store, "east").revisions()) == ["east"]


@pytest.mark.parametrize("is_shared", [False, True])
def test_only_a_changed_catalog_is_read_again_and_an_outage_misses_none(tmp_path, database, monkeypatch, is_shared):
    store, read, site_catalog = Store(tmp_path, database if is_shared else ""), [], Store.site_catalog
    for site in ("east", "west"):
        store_catalog(store, site, office_catalog("http://old.example"))
    loader = CatalogLoader([StoreSource(store)], {})
    loader.snapshot.search("note")

    def fail_once(self, site):
        read.append(site)
        if len(read) == 1:
            raise StoreUnreachableError("It is down.")
        return site_catalog(self, site)

    monkeypatch.setattr(Store, "site_catalog", fail_once)
    store.begin_run("east", 2.0)
    store_catalog(store, "west", office_catalog("http://new.example"))
    assert ([loader.refresh() for _ in range(3)], read) == ([False, True, False], ["west", "west"])
    origins = {entry.operation.origin for entry in loader.snapshot.search("create note")[:2]}
    assert origins == {"http://old.example", "http://new.example"}


async def test_requests_do_not_wait_for_the_database(tmp_path, monkeypatch):
    store_catalog(Store(tmp_path), "east", office_catalog("http://east.example"))
    loader, asked, answered = CatalogLoader([find_catalog_source(tmp_path)], {}), threading.Event(), threading.Event()
    waits = []

    def hang(self):
        asked.set()
        waits.append(answered.wait(30))
        raise StoreUnreachableError("It is down.")

    monkeypatch.setattr(StoreSource, "revisions", hang)
    service = ToolService(loader, [Caller("", lambda site: {}, lambda site: {})], mode="tools", max_chars=0)
    async with mcp.Client(build_server(service)) as client:
        await asyncio.to_thread(asked.wait, 30)
        assert (len((await client.list_tools()).tools), waits) == (6, [])
        answered.set()


def test_a_history_of_the_first_release_is_served_and_not_changed(tmp_path):
    path = tmp_path / "history.db"
    with closing(sqlite3.connect(path)) as history:
        history.executescript((Path(__file__).parents[2] / "formats/history-1.sql").read_text(encoding="utf-8"))
    before, loader = path.read_bytes(), CatalogLoader([find_catalog_source(path)], {})
    assert (loader.refresh(), path.read_bytes()) == (False, before)
    with closing(sqlite3.connect(path)) as history, history:
        history.execute("UPDATE operations SET summary = 'Changed'")
    assert loader.refresh()
    assert loader.snapshot.entry("get_me").operation.summary == "Changed"
