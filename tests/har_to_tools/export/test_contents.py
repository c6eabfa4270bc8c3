"""The files that are put together from parts must be those that the single exports give."""

import subprocess
import sys

import msgspec
import pytest

from har_to_tools.catalog.model import FORMAT_VERSION, Catalog, Evidence, Operation, Response
from har_to_tools.errors import LeakError
from har_to_tools.export.folder import write_outputs, write_redacted_outputs
from har_to_tools.export.openapi import to_openapi
from har_to_tools.export.vendors import to_tools
from har_to_tools.export.wiki.markdown import to_markdown
from har_to_tools.export.wiki.page import to_html
from har_to_tools.files import as_json
from har_to_tools.privacy.scanning import Scanner

RECORD = {"type": "object", "properties": {"id": {"type": "integer"}}}
SECRET = "k3Jx9Qw7Lm2Zp8Rt"


def shop(count):
    """Its tags and origins alternate, and some of its classes want the same name, also after they are numbered."""
    schemas = {"Anything": {}, "Create7Body": RECORD, "L" * 130: RECORD, "Item": RECORD}
    names = [*(f"create_{number}" for number in range(count - 1)), "create_7_body_2"][:count]
    operations = [
        Operation(
            name,
            "POST",
            f"https://{'ab'[number % 3 == 0]}.example",
            f"/items/{'x' * (number % 140)}{number}",
            f"Create item {number}",
            f"tag {number % 4}",
            "write",
            Evidence(observed=1),
            body={"application/json": RECORD},
            responses=[Response(200, 1, {"application/json": {"$ref": "#/$defs/Item"}})],
        )
        for number, name in enumerate(names)
    ]
    return Catalog(FORMAT_VERSION, "shop", operations, schemas | {"Create7Body2": RECORD})


def whole_files(catalog):
    return {
        "catalog.json": as_json(catalog),
        "openapi.json": as_json(to_openapi(catalog)),
        "openapi.yaml": msgspec.yaml.encode(to_openapi(catalog)),
        "tools.json": as_json(to_tools(catalog)),
        "api.md": to_markdown(catalog).encode(),
        "index.html": to_html(catalog).encode(),
    }


def files_in(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("count", [0, 1, 230])
def test_the_parts_give_the_whole_files(count, tmp_path):
    write_outputs(shop(count), tmp_path)
    assert files_in(tmp_path) == whole_files(shop(count))


def test_several_processes_give_the_same_files(tmp_path):
    (source := tmp_path / "catalog.json").write_bytes(as_json(shop(230)))
    script = "import os, sys, har_to_tools as h; os.sched_getaffinity = lambda pid: {0, 1, 2}\n"
    script += "h.write_outputs(h.Catalog.load(sys.argv[1]), sys.argv[2])"
    subprocess.run([sys.executable, "-c", script, source, tmp_path / "out"], check=True)
    assert files_in(tmp_path / "out") == whole_files(Catalog.load(source))


@pytest.mark.parametrize("place", ["operation", "type", "frame"])
@pytest.mark.parametrize("leak", [SECRET, "k3Jx9Qw,7Lm2Zp8(Rt4", "ghp_" + "a1B2c3" * 6])
def test_a_leak_in_any_part_stops_every_file(place, leak, tmp_path):
    catalog = shop(130)
    if place == "operation":
        catalog.operations[-1].summary = leak
    elif place == "type":
        catalog.schemas["Item"] = RECORD | {"description": leak}
    else:
        catalog.title = leak
    with pytest.raises(LeakError):
        write_redacted_outputs(catalog, tmp_path / "out", "3.0.3", Scanner([SECRET, "k3Jx9Qw,7Lm2Zp8(Rt4"]))
    assert files_in(tmp_path) == {}
