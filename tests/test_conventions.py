"""The benchmark's recordings and specs, through the command line and against a server on loopback."""

import pytest

from benchmarks.conventions import load_cases, passes


@pytest.mark.parametrize("name", ["first", "second"])
def test_each_convention_gives_its_right_result(name, tmp_path):
    cases = load_cases(name, tmp_path)
    failed = [case["name"] for case in cases if not passes(case, tmp_path / "out" / case["name"])]
    assert (failed, len(cases)) == ([], 46)
