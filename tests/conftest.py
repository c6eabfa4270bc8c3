import json

import pytest
from hypothesis import settings
from openapi_spec_validator import validate

from tests.hars import convert_entries

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=100, database=None)
settings.load_profile("seeded")


@pytest.fixture
def catalog_of(tmp_path):
    """Converts entries into `tmp_path/out`, and checks that the OpenAPI is valid."""

    def convert(*entries, **options):
        catalog = convert_entries(tmp_path, entries, **options)
        validate(json.loads((tmp_path / "out/openapi.json").read_text(encoding="utf-8")))
        return catalog

    return convert


@pytest.fixture(params=["playwright", "cdp"])
def driver(request):
    return request.param


def pytest_collection_modifyitems(items):
    """pytest-playwright leaves its loop running until the end, and no asyncio test can start beside that."""
    items.sort(key=lambda item: "page" in item.fixturenames)
