import msgspec
from hypothesis import example, given, settings
from hypothesis import strategies as st

from har_to_tools.export.yaml_text import as_yaml

PIECES = [*" '\"#:-?,[{&*!|>%@`.\\\n\té€😀\x85\u2028\xa0~=", "  ", "---", "...", "<<", "null", "no", "12", "0x1", "1.5"]
PIECES += ["2030-01-31", "word", " a few plain words in a row ", "x" * 65]
texts = st.lists(st.sampled_from(PIECES), max_size=12).map("".join) | st.text(max_size=5)
scalars = texts | st.none() | st.booleans() | st.integers() | st.floats()
values = st.recursive(
    scalars, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3), max_leaves=8
)


@settings(max_examples=400, deadline=None)
@given(st.dictionaries(texts | st.integers(), values, min_size=1, max_size=3), st.integers(0, 45))
@example({"x" * 129: [1, {"a": "b c " * 40}], "'" * 100: "a\nb c", "k" * 90: "#a b c ", "e" * 90: " a b"}, 1)
def test_the_bytes_are_those_of_pyyaml(document, depth):
    for _ in range(depth):
        document = {"a": document}
    assert as_yaml(document) == msgspec.yaml.encode(document)
