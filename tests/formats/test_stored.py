"""What a released version stored opens whole."""

import json
from pathlib import Path

from openapi_spec_validator import validate

from har_to_tools import Catalog, write_outputs


def test_catalog_format_1(tmp_path):
    stored = Path(__file__).with_name("catalog-1.json")
    write_outputs(Catalog.load(stored), tmp_path)
    assert json.loads((tmp_path / "catalog.json").read_bytes()) == json.loads(stored.read_bytes())
    validate(json.loads((tmp_path / "openapi.json").read_bytes()))
