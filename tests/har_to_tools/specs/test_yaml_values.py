"""Loading a spec's YAML."""

import pytest

from har_to_tools.specs.documents import SpecDocument


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("# nothing", None),
        ("[NO, 2030-01-31, 007, '5', -5, 1.5e3, ~, True, !!str 1, !!int '3']", ["NO", "2030-01-31", "007", "5", -5, 1500.0, None, True, "1", 3]),
        ("200: |\n  1\nempty:", {"200": "1\n", "empty": None}),
        ("[&a {b: 1, c: 2}, {z: 0, <<: *a, c: 3}]", [{"b": 1, "c": 2}, {"b": 1, "c": 3, "z": 0}]),
        ("{<<: [{a: 1}, {a: 2, b: 2}], '<<': 3}", {"a": 1, "b": 2, "<<": 3}),
    ],
)  # fmt: skip
def test_values_are_those_of_yaml_1_2(text, value):
    assert SpecDocument("file:a.yaml", text.encode()).value == value


@pytest.mark.parametrize(
    "second_line",
    ["b: *none", "b: !!python/object:os.system {}", "b: !own 1", "b: !!bool maybe", "[b]: 1", "<<: 1", "---", "b: ]"],
)
def test_an_error_names_its_line(second_line):
    document = SpecDocument("file:a.yaml", f"a: 1\n{second_line}\n".encode())
    assert document.value is None and document.parse_error.startswith("line 2")
