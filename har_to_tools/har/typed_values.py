"""Recognise what the crawler types into forms. `values.js` invents those values."""

import re

from har_to_tools.har.made_up import MADE_UP_ID

# Each typed text has such a marker, unless the field's pattern or length leaves no room for it.
MARKER = re.compile("zqx[a-z]{5}", re.I)
_FILLER = re.compile(
    r"example\w*|\w+@example\.com|https://example\.com/|1|12345|01?0{8,9}|\{\}|ABC-123|AB|0 3 \* \* \*|#336699"
    r"|192\.0\.2\.1|09:30|[6-9][1-9]",
    re.I,
)


def is_typed(value: object, *, is_held: bool) -> bool:
    """Whether the crawler typed the value. One without a marker is ordinary text, except in a request that was held."""
    text = str(value)
    return bool(MARKER.search(text) or MADE_UP_ID.search(text)) or (is_held and _FILLER.fullmatch(text) is not None)
