"""Applying descriptions, redacting and writing."""

import json

import pytest

from har_to_tools import Catalog, convert, discover
from har_to_tools.export.contents import OUTPUT_FILE_NAMES
from har_to_tools.pipeline.output import write_folder
from tests.support.hars import entry, write_har

KEY = "AKIA" + "EXAMPLE" + "0" * 9


@pytest.fixture
def recording(tmp_path):
    return write_har(tmp_path / "recording.har", [entry("GET /api/users", [])])


@pytest.fixture
def folder(tmp_path):
    """An output folder with a description that holds a key."""
    folder = tmp_path / "out"
    folder.mkdir()
    stored = {"model": "m", "prompt_version": 1, "input_hash": "", "proposal": {"description": f"Use {KEY} here."}}
    (folder / "descriptions.json").write_text(json.dumps({"operations": {"GET /api/users": stored}}))
    return folder


@pytest.mark.parametrize("make_catalog", [convert, discover])
def test_the_returned_catalog_is_the_redacted_one_that_was_written(make_catalog, recording, folder):
    catalog = make_catalog(recording, folder)
    assert catalog.operations[0].proposal.description == "Use *** here."
    assert catalog == Catalog.load(folder)
    assert not any(KEY in (folder / name).read_text(encoding="utf-8") for name in OUTPUT_FILE_NAMES)


def test_writing_puts_no_unredacted_description_into_the_given_catalog(recording, folder):
    catalog = convert(recording, folder)
    write_folder(catalog, folder)
    assert catalog.operations[0].proposal.description == "Use *** here."
