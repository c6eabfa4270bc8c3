import json
import os
from types import SimpleNamespace

import pytest
from hypothesis import settings
from openapi_spec_validator import validate

from crawler.browser.chromium import find_chromium
from crawler.demo.server import Shop, serve_app
from har_to_tools import discover
from har_to_tools.config.command_line import API_KEY_VARIABLE, PASSWORD_VARIABLE, TOKEN_VARIABLE
from har_to_tools.files import as_json
from tests.support.catalogs import shop_catalog
from tests.support.hars import convert_entries
from tests.support.office import office_catalog
from tests.support.postgres import running_postgres
from tests.support.servers import Api, serve

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=100, database=None)
settings.load_profile("seeded")

# Whoever runs the tests may have a real site's credentials in the environment.
for variable in list(os.environ):
    if variable.startswith((PASSWORD_VARIABLE, TOKEN_VARIABLE, API_KEY_VARIABLE, "HAR_TO_TOOLS_MCP_TOKEN")):
        del os.environ[variable]


@pytest.fixture
def catalog_of(tmp_path):
    """Converts entries into `tmp_path/out`, and checks that the OpenAPI is valid."""

    def convert(*entries, **options):
        catalog = convert_entries(tmp_path, entries, **options)
        validate(json.loads((tmp_path / "out/openapi.json").read_text(encoding="utf-8")))
        return catalog

    return convert


@pytest.fixture(params=["cdp", "playwright"])
def driver(request):
    """For what a driver does itself: starting and ending, frames, dialogs, real input. The rest uses the default."""
    return request.param


@pytest.fixture(scope="session")
def browser_type_launch_args():
    """For pytest-playwright's one browser. It trusts 127.0.0.1 as it does HTTPS, so plain HTTP needs another name."""
    hosts = "--host-resolver-rules=MAP wiki.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    return {"executable_path": find_chromium(), "args": [hosts, "--no-proxy-server"]}


def pytest_collection_modifyitems(items):
    """pytest-playwright leaves its loop running until the end, and no asyncio test can start beside that."""
    items.sort(key=lambda item: "page" in item.fixturenames)


@pytest.fixture
def from_files(tmp_path):
    """Discovers from the first of the given files into `tmp_path/out`, and checks that the OpenAPI is valid."""

    def read(files, **options):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(content if isinstance(content, str) else json.dumps(content), encoding="utf-8")
        catalog = discover(tmp_path / next(iter(files)), tmp_path / "out", **options)
        validate(json.loads((tmp_path / "out/openapi.json").read_text(encoding="utf-8")))
        return catalog

    return read


@pytest.fixture
async def shop(tmp_path):
    """The demo shop, running, with its catalog in `folder`."""
    app = Shop()
    async with serve_app(app.app()) as url:
        catalog = await shop_catalog(url, tmp_path)
        app.tokens.clear()
        yield SimpleNamespace(app=app, url=url, catalog=catalog, folder=tmp_path / "out")


@pytest.fixture
async def office(tmp_path):
    """A server that keeps every request, with a catalog of reads and writes for it in `folder`."""
    api = Api()
    async with serve(api.app) as url:
        catalog = office_catalog(url)
        (tmp_path / "office").mkdir()
        (tmp_path / "office/catalog.json").write_bytes(as_json(catalog))
        yield SimpleNamespace(api=api, url=url, catalog=catalog, folder=tmp_path / "office")


@pytest.fixture(scope="session")
def postgres():
    with running_postgres() as server:
        yield server


@pytest.fixture
def database(postgres):
    """The URL of an empty PostgreSQL database."""
    return postgres.new_database()
