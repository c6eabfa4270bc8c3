import json

import pytest
from openapi_spec_validator import validate

from har_to_tools import discover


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
