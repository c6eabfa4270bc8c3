"""Bodies that an exporter stored compressed, in chunks, or in a file of their own."""

import base64
import gzip
import json
import zlib

import brotli
import pytest

from har_to_tools import Report, convert
from har_to_tools.har import stored_bodies
from tests.support.hars import entry, write_har

BODY = b'{"total": 2}'
GZIPPED = gzip.compress(BODY)


def in_base64(data):
    return base64.b64encode(data).decode()


def fields(tmp_path, content, encoding="", report=None):
    recorded = entry("GET /api/orders/5", response_headers={"Content-Encoding": encoding} if encoding else {})
    recorded["response"]["content"] |= content
    (operation,) = convert(write_har(tmp_path / "shop.har", [recorded]), report=report).operations
    return list(operation.responses[0].content["application/json"].get("properties", ()))


@pytest.mark.parametrize(
    ("content", "encoding"),
    [
        ({"text": in_base64(GZIPPED), "encoding": "base64"}, "gzip"),
        ({"text": in_base64(GZIPPED), "encoding": "base64"}, ""),
        ({"text": in_base64(zlib.compress(BODY)), "encoding": "base64"}, "deflate"),
        ({"text": in_base64(brotli.compress(BODY)), "encoding": "base64"}, "br"),
        ({"text": in_base64(b" " + BODY), "encoding": "base64"}, "br"),
        ({"text": json.dumps([GZIPPED[:9].hex(), GZIPPED[9:].hex()])}, "gzip"),
        ({"text": json.dumps([brotli.compress(BODY).hex()]), "_isBinary": True}, "br"),
        ({"text": json.dumps([in_base64(GZIPPED[:8]), in_base64(GZIPPED[8:])]), "encoding": "base64"}, "gzip"),
        ({"text": BODY.hex(), "_isBinary": True}, ""),
    ],
)
def test_a_body_is_unpacked(tmp_path, content, encoding):
    assert fields(tmp_path, content, encoding) == ["total"]


def test_a_body_that_unpacks_to_too_much_is_left_out(tmp_path, monkeypatch):
    monkeypatch.setattr(stored_bodies, "MAX_UNPACKED_BYTES", len(BODY) - 1)
    assert fields(tmp_path, {"text": in_base64(GZIPPED), "encoding": "base64"}, "gzip") == []


def test_only_the_recordings_own_files_are_read_and_the_others_are_counted(tmp_path):
    folder = tmp_path / "recordings"
    folder.mkdir()
    for path in (folder / "shop.body.json", folder / f"{'a1' * 20}.json", tmp_path / "shop.other.json"):
        path.write_bytes(BODY)
    (folder / "shop.link.json").symlink_to(tmp_path / "shop.other.json")
    for name in ("shop.body.json", f"{'a1' * 20}.json"):
        assert fields(folder, {"_file": name}) == ["total"]
    for name in ("../shop.other.json", "shop.link.json", "shop.gone.json"):
        report = Report()
        assert fields(folder, {"_file": name}, report=report) == []
        assert report.missing_bodies == {str(folder / "shop.har"): 1}
