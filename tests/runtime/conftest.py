from types import SimpleNamespace

import pytest

from crawler.demo.server import Shop, running
from tests.catalogs import shop_catalog


@pytest.fixture
async def shop(tmp_path):
    """The demo shop, running, with its catalog in `folder`."""
    app = Shop()
    async with running(app.app()) as url:
        catalog = await shop_catalog(url, tmp_path)
        app.tokens.clear()
        yield SimpleNamespace(app=app, url=url, catalog=catalog, folder=tmp_path / "out")
