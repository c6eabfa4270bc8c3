"""What is done only for large recordings must not change the result."""

import json
import subprocess
import sys

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks import make_big_har
from har_to_tools import convert
from har_to_tools.export.contents import OUTPUT_FILE_NAMES
from har_to_tools.har import long_json
from har_to_tools.har.bodies import parse_json
from har_to_tools.har.long_json import LongList, parse_in_parts
from tests.support.hars import entry, write_har

# In a new interpreter, because a test runner's threads would prevent forking.
CONVERT_ON_CORES = """
import os, sys
from har_to_tools import convert
from har_to_tools.infer import collector

os.sched_getaffinity = lambda pid: set(range(int(sys.argv[1])))
collector._FIRST_BATCH_BYTES, collector._MAX_BATCH_BYTES = 1 << 16, 1 << 18
collector._MIN_SAMPLES_FOR_CHILD = 1
forks = []
os.register_at_fork(after_in_parent=lambda: forks.append(1))
convert(sys.argv[2:4])
print(len(forks), sum(operation.samples for operation in convert(sys.argv[2:4], sys.argv[4]).operations))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")
def test_one_core_and_two_give_the_same_bytes(tmp_path):
    make_big_har.main(600, tmp_path / "big.har", 30)
    deep = json.loads('{"child":' * 60 + "null" + "}" * 60)
    others = write_har(tmp_path / "others.har", [entry("GET /api/tree", deep), entry("POST /api/tree", body=deep)])
    printed = {}
    for cores in "12":
        command = [sys.executable, "-c", CONVERT_ON_CORES, cores, tmp_path / "big.har", others, tmp_path / cores]
        printed[cores] = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert printed == {"1": ["0", "602"], "2": ["1", "602"]}
    for name in OUTPUT_FILE_NAMES:
        assert (tmp_path / "1" / name).read_bytes() == (tmp_path / "2" / name).read_bytes(), name


JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(',"]}\\é'),
    lambda inner: st.lists(inner, max_size=20) | st.dictionaries(st.text("ab", max_size=2), inner),
)


def expanded(value):
    if isinstance(value, LongList):
        return [item for part in value.parts() for item in part]
    if isinstance(value, dict):
        return {key: expanded(child) for key, child in value.items()}
    return list(map(expanded, value)) if isinstance(value, list) else value


@given(value=JSON_VALUES, repeats=st.integers(0, 40), part_bytes=st.integers(1, 200))
def test_parsing_in_parts_gives_the_same_value(value, repeats, part_bytes):
    document = {"first": value, "rows": [[value] * repeats]}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(long_json, "_PART_BYTES", part_bytes)
        assert expanded(parse_in_parts(json.dumps(document, ensure_ascii=False), parse_json)) == document


@pytest.mark.parametrize("last", [None, float("nan")])
def test_a_very_long_response_has_the_schema_of_all_its_records(tmp_path, monkeypatch, last):
    rows = [{"id": number, "title": "x"} for number in range(300)] + [{"id": 0, "closed": True, "total": last}]
    path = write_har(tmp_path / "long.har", [entry("GET /api/orders", {"data": rows, "count": 301})])
    whole = convert(path)
    monkeypatch.setattr(long_json, "_PART_BYTES", 500)
    assert convert(path) == whole
    assert b'"closed"' in msgspec.json.encode(whole)
