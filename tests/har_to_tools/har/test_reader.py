"""Reading HAR files as different programs write them, including broken ones."""

import gzip
import io
import json
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from har_to_tools import Catalog, Filters, InputError, NoApiCallsError, Report, convert
from har_to_tools.har import entries as streaming
from tests.support.hars import entry, har_text, published_text, targets, write_har

ENTRIES = [entry("GET /api/users", [{"id": 1, "직급": "과장"}]), entry("POST /api/users", {"id": 2}, body={"a": 1})]
TEXT = har_text(ENTRIES)


def zipped(files):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as writer:
        for name, content in files.items():
            writer.writestr(name, content)
    return archive.getvalue()


def as_playwright_zip():
    entries = json.loads(json.dumps(ENTRIES))
    content, sent = entries[0]["response"]["content"], entries[1]["request"]["postData"]
    files = {"a.json": content.pop("text"), "b.json": sent["text"]}
    content["_file"], sent["_file"], sent["text"] = "a.json", "b.json", ""
    return zipped(files | {"har.har": har_text(entries)})


@pytest.mark.parametrize(
    "data",
    [
        TEXT.encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        har_text(ENTRIES, indent=2, sort_keys=True).replace("\n", "\r\n").encode(),
        TEXT.replace('"GET"', '"get"').replace("application/json", "Application/JSON; charset=UTF-8").encode(),
        json.dumps({"log": {"pages": [{"_x": {"entries": [1]}}], "entries": ENTRIES, "comment": "after"}}).encode(),
        TEXT.replace('"startedDateTime"', '"time": NaN, "startedDateTime"').encode(),
        gzip.compress(TEXT.encode("utf-8-sig")),
        as_playwright_zip(),
    ],
    ids=["bom", "utf-16", "crlf", "letter case", "other keys", "nan", "gzip", "playwright zip"],
)
def test_each_way_of_saving_a_har_gives_the_same_output(tmp_path, data):
    convert(write_har(tmp_path / "clean.har", ENTRIES), tmp_path / "clean")
    (tmp_path / "variant").write_bytes(data)
    convert(tmp_path / "variant", tmp_path / "out")
    assert published_text(tmp_path / "out") == published_text(tmp_path / "clean")


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "is empty"),
        (b"%PDF-1.7\n%\xe2\xe3\xcf\xd3\n", "is a PDF"),
        (b"<!DOCTYPE html><p>", "is an HTML page"),
        (b'{"openapi": "3.0.0"}', "is an OpenAPI document"),
        (b'{"entries": []}', "is JSON without log.entries"),
        (b"a,b\n1,2", "is not JSON"),
        (zipped({"a.txt": "a"}), "zip with 0 .har files"),
        (b"\x1f\x8bbroken", "bad.har"),
        (TEXT.replace('"status": 200', '"status": oops', 1).encode(), "not valid JSON"),
        (b'{"log": {"entries": [' + b"[" * 200_000, "nested too deeply"),
        (b'{"log": {"entries": []}}', "holds no API call"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_is_not_a_har_gives_a_one_line_error_and_changes_nothing(tmp_path, data, message):
    convert(write_har(tmp_path / "good.har", ENTRIES), tmp_path / "out")
    before = published_text(tmp_path / "out")
    (tmp_path / "bad.har").write_bytes(data)
    # An empty HAR is an error only if no other file has an API call.
    names = ["bad.har"] if message == "holds no API call" else ["good.har", "bad.har"]
    with pytest.raises(InputError, match=message) as raised:
        convert([tmp_path / name for name in names], tmp_path / "out")
    assert "\n" not in str(raised.value)
    assert published_text(tmp_path / "out") == before


def test_broken_entries_are_counted_and_skipped(catalog_of):
    broken = [
        None,
        entry("GET " + "/a" * 3000),
        {},
        {"request": {"url": 5}},
        entry("GET /a", status="many"),
        entry("GET /a", headers={"a": 5}),
    ]
    report = Report()
    assert len(catalog_of(*broken, *ENTRIES, report=report).operations) == 2
    assert (report.entries, report.broken) == (8, 6)


def test_a_truncated_file_gives_its_complete_entries(tmp_path):
    (tmp_path / "cut.har").write_bytes(TEXT.encode()[:-40])
    report = Report()
    assert targets(convert(tmp_path / "cut.har", report=report)) == ["GET /api/users"]
    assert report.cut_short == [str(tmp_path / "cut.har")]


def test_half_a_surrogate_pair_in_one_body_loses_nothing(tmp_path):
    (tmp_path / "a.har").write_bytes(TEXT.encode().replace("과장".encode(), b"\\ud83d "))
    assert len(convert(tmp_path / "a.har").operations) == 2


@pytest.mark.parametrize(("word", "code_page"), [("Größe", "cp1252"), ("직급", "cp949"), ("一覧表", "cp932"), ("Имя", "cp1251")])  # fmt: skip
@pytest.mark.parametrize("location", ["title", "last entry"])
def test_a_windows_code_page_is_refused_and_changes_nothing(tmp_path, word, code_page, location):
    convert(write_har(tmp_path / "good.har", ENTRIES), tmp_path / "out")
    before = published_text(tmp_path / "out")
    entries = [*[entry("GET /api/a", {})] * 400, entry("GET /api/b", {word if location == "last entry" else "b": 1})]
    log = {"pages": [{"id": "1", "title": word if location == "title" else ""}], "entries": entries}
    (tmp_path / "bad.har").write_bytes(json.dumps({"log": log}, ensure_ascii=False).encode(code_page))
    with pytest.raises(InputError, match=r"bad\.har: not UTF-8 text"):
        convert(tmp_path / "bad.har", tmp_path / "out")
    assert published_text(tmp_path / "out") == before


def test_a_file_cut_within_a_character_is_only_cut_short(tmp_path):
    data = har_text(ENTRIES[::-1]).encode()
    (tmp_path / "cut.har").write_bytes(data[: data.index("과장".encode()) + 1])
    assert targets(convert(tmp_path / "cut.har")) == ["POST /api/users"]


def test_a_har_cannot_name_a_file_to_read(catalog_of, tmp_path):
    (tmp_path / "private.json").write_text('{"private_field": 1}')
    with_attachment = entry("GET /api/a")
    with_attachment["response"]["content"]["_file"] = "private.json"
    catalog_of(with_attachment)
    assert "private_field" not in published_text(tmp_path / "out")


TRICKY = st.sampled_from(['},{"request":', '"entries":[', "]}}", "\\", "é", "x" * 90])
NESTED = st.recursive(
    TRICKY, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["request", "_a", "z"]), inner)
)


@given(
    items=st.lists(st.dictionaries(st.sampled_from(["request", "_a", "z"]), NESTED), max_size=12),
    pages=st.lists(st.just({"startedDateTime": "x"}), max_size=20),
    indent=st.sampled_from([None, 1]),
    batch=st.integers(1, 300),
)
def test_streaming_gives_what_one_parse_would(items, pages, indent, batch):
    data = json.dumps({"log": {"entries": items, "pages": pages}}, indent=indent, ensure_ascii=False).encode()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(streaming, "_BATCH_BYTES", batch)
        assert list(streaming.open_log(io.BytesIO(data))[1]) == items


def test_assets_pages_trackers_and_third_parties_are_left_out(catalog_of):
    report = Report()
    catalog = catalog_of(
        entry("GET /", "<!doctype html>", media="text/html"),
        entry("GET /app.js", "1", media="text/javascript"),
        entry("GET /static/i18n/en.json", {"a": "b"}),
        entry("OPTIONS /api/a", headers={"Access-Control-Request-Method": "PUT"}),
        entry("POST https://www.google-analytics.com/collect"),
        entry("GET https://weather.example.net/today", {"c": 1}),
        entry("GET https://search.shop.example/api/a", {}),
        *(entry(f"GET https://api.backend.example/api/{name}", {}) for name in "abc"),
        report=report,
    )
    assert {operation.origin for operation in catalog.operations} == {
        "https://api.backend.example",
        "https://search.shop.example",
    }
    assert report.left_out == {"asset": 3, "page": 1, "tracker": 1}
    assert report.third_parties == ["https://weather.example.net"]


def test_filters_and_several_files(tmp_path):
    files = [
        write_har(tmp_path / "a.har", [entry("GET /api/a", {}), entry("GET /apiary", {})]),
        write_har(tmp_path / "b.har", [entry("GET /api/a", {}), entry("PUT https://b.example/api/b", {})]),
    ]
    assert convert(files).operation("get_a").samples == 2
    assert targets(convert(files, filters=Filters(paths=("/api",), methods=("get",)))) == ["GET /api/a"]
    assert targets(convert(files, filters=Filters(hosts=("B.*",)))) == ["PUT /api/b"]
    with pytest.raises(NoApiCallsError, match="Loosen the filters"):
        convert(files, filters=Filters(exclude_paths=("/*",)))


def test_a_stored_catalog_loads_unchanged_and_a_newer_format_is_refused(catalog_of, tmp_path):
    assert catalog_of(*ENTRIES) == Catalog.load(tmp_path / "out")
    (tmp_path / "out/catalog.json").write_text('{"format_version": 99}')
    with pytest.raises(InputError, match="newer har-to-tools"):
        Catalog.load(tmp_path / "out")
