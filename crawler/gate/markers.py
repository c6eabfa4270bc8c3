"""The marker in each value that the crawler types. `values.js` makes them."""

import re

_MARKER = re.compile("zqx[a-z]{5}", re.I)


def markers_in(text: str) -> set[str]:
    return {marker.lower() for marker in _MARKER.findall(text)}


def is_typed_value(text: str) -> bool:
    return _MARKER.search(text) is not None
