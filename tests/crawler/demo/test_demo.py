"""Crawls of the demo backoffice."""

import json
import subprocess
import sys
import tomllib

from haralyzer import HarParser
from openapi_spec_validator import validate

from crawler import Site, crawl
from crawler.demo.server import PASSWORD, USERNAME, Shop, serve_app
from har_to_tools import Catalog
from tests.support.crawl_output import crawl_text

LOGIN = {"username": USERNAME, "password": PASSWORD}


def test_the_demo_command(tmp_path, driver):
    code = "import sys; from crawler.cli.main import main; status = main(); print('playwright' in sys.modules); sys.exit(status)"
    done = subprocess.run(
        [sys.executable, "-c", code, "demo", "--driver", driver], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert "0 of them writes. Its data is unchanged." in done.stdout
    assert done.stdout.split()[-1] == str(driver == "playwright")
    assert "Traceback" not in done.stderr
    suggestion = done.stdout[done.stdout.index("[sites.demo]") : done.stdout.index("Wrote ")]
    assert tomllib.loads(suggestion) == {"sites": {"demo": {"allow": ["POST /api/orders/forecast"]}}}

    folder = tmp_path / "out/demo"
    validate(json.loads((folder / "openapi.json").read_text()))
    catalog = Catalog.load(folder)
    assert len(catalog.operations) == 23
    assert [operation.target for operation in catalog.operations if not operation.samples] == [
        "POST /api/logout"
    ]  # from its scripts
    assert catalog.operation("get_settings").pages == ["Settings"]
    assert catalog.sign_in.tokens[0].key == "/accessToken"
    pages = HarParser.from_file(folder / "recording.har").pages
    assert "Orders · Birchwood" in [page.title for page in pages]
    assert pages[0].page_load_time > 0
    assert pages[0].entries[0].timings["wait"] > 0


async def test_an_allow_rule_makes_a_read_and_no_secret_is_kept(tmp_path):
    shop = Shop()
    async with serve_app(shop.app()) as url:
        result = await crawl(Site(url=url, login=LOGIN, allow=["POST /api/orders/forecast"]), tmp_path)
    (forecast,) = result.catalog.find(search="forecast")
    assert (forecast.effect, shop.writes) == ("read", [])
    session = tmp_path / "crawl.session.json"
    saved = json.loads(session.read_text())
    assert (session.stat().st_mode & 0o777, saved["user"]) == (0o600, LOGIN["username"])
    assert saved["authorization"].removeprefix("Bearer ") in shop.tokens
    assert not [secret for secret in (PASSWORD, *shop.tokens) if secret in crawl_text(tmp_path, PASSWORD)]


async def test_without_safe_mode_the_same_crawl_does_write(tmp_path):
    shop = Shop()
    before = shop.snapshot()
    async with serve_app(shop.app()) as url:
        await crawl(Site(url=url, login=LOGIN), tmp_path, safe_mode=False)
    assert len(shop.writes) >= 8
    assert shop.snapshot() != before
