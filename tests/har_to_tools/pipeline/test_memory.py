"""A conversion pauses the garbage collector, so a cycle for each call would make its memory grow with the recording."""

import gc

import pytest

from benchmarks import make_other_har
from har_to_tools import convert
from tests.support.hars import write_har


@pytest.mark.parametrize("style", make_other_har.STYLES)
def test_calls_leave_no_cycles(tmp_path, style):
    entries = filter(None, (make_other_har.STYLES[style](index, "order") for index in range(1100)))
    garbage = []
    convert(write_har(tmp_path / "a.har", list(entries)), on_progress=lambda _: garbage.append(gc.collect()))
    assert len(garbage) >= 3  # loading modules leaves some at first
    assert garbage[-1] < 250
