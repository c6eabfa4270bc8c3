"""Scripts are read once, and what is kept of them is of no use to anybody who lacks them."""

import base64
import json
import os
import sys
import zlib

import pytest

from har_to_tools import NothingFoundError, discover
from har_to_tools.javascript import cache, script
from tests.support.hars import entry, targets, write_har
from tests.support.servers import serve
from tests.support.spec_sites import Server, search

APP = """import("./lazy.js");fetch("/api/orders",{method:"POST",body:JSON.stringify({state:e?"open":"paid",n:1})});
    const q=`query Stock { stock { id } }`;class A{purgeAll(){h.post("/api/purge")}}"""
LAZY = 'fetch("/api/teams/zorblatt/members",{method:"POST"})'


def shell(inline="window.token='a1'"):
    return f'<script>{inline}</script><script src="/app.js"></script>'


@pytest.fixture
def read_files(monkeypatch):
    """The source of each script that has been read, other than those in a page."""
    sources, read_outline = [], script.read_outline

    def spy(source):
        if b"fetch(" in source or b".ask(" in source:
            sources.append(source)
        return read_outline(source)

    monkeypatch.setattr(script, "read_outline", spy)
    return sources


@pytest.fixture
async def site():
    server = Server({"/": shell(), "/app.js": APP, "/lazy.js": LAZY})
    async with serve(server.app) as server.url:
        yield server


async def night(site, folder):
    """What the scripts show, apart from what the folder's catalog has from earlier nights."""
    (folder / "catalog.json").unlink(missing_ok=True)
    return (await search(site.url, output=folder, specs=False))[0]


async def test_unchanged_files_are_not_read_again_although_the_page_has_a_new_token(site, tmp_path, read_files):
    first = await night(site, tmp_path)
    assert len(read_files) == 2 and "POST /api/orders" in targets(first)
    site.routes["/"] = shell("window.token='b2';document.getElementById('x')")
    assert (await night(site, tmp_path)).operations == first.operations
    assert len(read_files) == 2


async def test_a_changed_file_is_read_again(site, tmp_path):
    await night(site, tmp_path)
    site.routes["/lazy.js"] = 'fetch("/api/refunds",{method:"POST"})'
    found = targets(await night(site, tmp_path))
    assert "POST /api/refunds" in found and not any("members" in target for target in found)


async def test_a_new_release_reads_again(site, tmp_path, read_files, monkeypatch):
    await night(site, tmp_path)
    monkeypatch.setattr(cache, "_release", lambda: b"next")
    await night(site, tmp_path)
    assert len(read_files) == 4


@pytest.mark.parametrize(
    ("inline", "target"),
    [
        ("fetch('/api/notes',{method:'POST'})", "POST /api/notes"),
        ("window.action='purgeAll'", "POST /api/purge"),
        ("a.purgeAll()", "POST /api/purge"),
    ],
)
async def test_a_script_in_the_page_counts_as_it_is_tonight(site, tmp_path, inline, target):
    assert target not in targets(await night(site, tmp_path))
    site.routes["/"] = shell(inline)
    assert target in targets(await night(site, tmp_path))


def test_what_may_be_published_is_decided_by_tonights_recording(tmp_path, read_files):
    source = 'fetch("/api/reports",{method:"POST",body:JSON.stringify({scope:e?"zorblatt":"open"})})'
    app = entry("GET /app.js", source, media="text/javascript")
    first = discover(write_har(tmp_path / "a.har", [app, entry("GET /api/me", {"id": 1})]), tmp_path / "out")
    assert "zorblatt" in repr(first)
    me = entry("GET /api/me", {"id": 1, "username": "zorblatt"})
    second = discover(write_har(tmp_path / "a.har", [app, me]), tmp_path / "out")
    assert len(read_files) == 1 and "zorblatt" not in repr(second)


def test_calls_by_name_are_not_searched_for_again(tmp_path, read_files):
    app = entry("GET /app.js", 'c.ask({method:"user.list"});c.ask({method:"user.drop"})', media="text/javascript")
    call = entry("POST /rpc", {"id": 1, "result": []}, body={"jsonrpc": "2.0", "id": 1, "method": "user.list"})
    recording = write_har(tmp_path / "a.har", [app, call])
    first = targets(discover(recording, tmp_path / "out"))
    read_files.clear()
    assert targets(discover(recording, tmp_path / "out")) == first and "POST /rpc user.drop" in first
    assert not read_files


def flip_entries(content):
    return json.dumps(
        {name: value[4:8] + value[:4] + value[8:] for name, value in json.loads(content).items()}
    ).encode()


@pytest.mark.parametrize(
    "damage", [lambda content: content[:-40], lambda _: b"[" * 100_000, lambda _: b"", flip_entries]
)
async def test_a_damaged_cache_is_replaced(site, tmp_path, read_files, damage):
    first, path = await night(site, tmp_path), tmp_path / cache.FILE_NAME
    path.write_bytes(damage(content := path.read_bytes()))
    assert (await night(site, tmp_path)).operations == first.operations
    assert len(read_files) == 4 and path.read_bytes() == content


async def test_the_cache_is_private_and_shows_nothing(site, tmp_path):
    await night(site, tmp_path)
    path = tmp_path / cache.FILE_NAME
    assert sys.platform == "win32" or path.stat().st_mode & 0o077 == 0
    for stored in map(base64.b64decode, json.loads(path.read_text()).values()):
        assert b"zorblatt" not in stored
        with pytest.raises(zlib.error):
            zlib.decompress(stored)


async def test_a_link_in_the_place_of_the_cache_is_not_followed(site, tmp_path):
    (other := tmp_path / "other").write_text("mine")
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / cache.FILE_NAME).symlink_to(other)
    await night(site, tmp_path / "out")
    assert other.read_text() == "mine"


async def test_a_search_that_finds_nothing_makes_no_folder(site, tmp_path):
    site.routes["/app.js"] = "let a=1"
    with pytest.raises(NothingFoundError):
        await night(site, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_old_results_make_room(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "_MAX_UNUSED_BYTES", 5_000)
    for number in range(30):
        stored = cache.ScriptCache(tmp_path)
        stored.recall([(str(number),)], str, lambda: os.urandom(1_000).hex())
        stored.save()
    assert (tmp_path / cache.FILE_NAME).stat().st_size < 10_000
    kept = [cache.ScriptCache(tmp_path).recall([(str(number),)], str, str) != "" for number in (0, 28, 29)]
    assert kept == [False, True, True]
