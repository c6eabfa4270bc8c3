"""The ids that the gate makes up for records that it only pretends to have created."""

import base64
import re
from contextlib import suppress

from har_to_tools.words.splitting import looks_random
from har_to_tools.words.tokens import UUID

# Fifteen digits: beyond any counter, between the timestamps in milliseconds and microseconds, and exact in JavaScript.
MOCK_ID = 770_099_330_077_000
MADE_UP_ID = re.compile(r"770-?099330077\d{3}")
_NUMBERED = re.compile(r"([A-Za-z][\w:/.]*[-_:/])\d+")
_PREFIX = re.compile(r"[a-z]{1,10}_")


def made_up_id(number: int, like: object) -> int | str:
    """The id of the made-up record with this number, below 1000, in the format of the real id `like`."""
    digits = str(MOCK_ID + number)
    if not isinstance(like, str):
        return int(digits)
    if like.isdigit():
        return digits
    if UUID.fullmatch(like):
        return f"00000000-0000-4000-8{digits[:3]}-{digits[3:]}"
    if numbered := _NUMBERED.fullmatch(like):  # `ORD-17`, `gid://shop/Order/17`
        return numbered[1] + digits
    with suppress(ValueError):  # Relay's `Order:17` in base64
        if numbered := _NUMBERED.fullmatch(base64.b64decode(like, validate=True).decode()):
            return base64.b64encode(f"{numbered[1]}{digits}".encode()).decode()
    if looks_random(like) or re.fullmatch(r"[0-9a-f]{16,}", like):
        prefix = match[0] if (match := _PREFIX.match(like)) else ""
        return prefix + digits.rjust(len(like) - len(prefix), "0")
    return f"example{digits}"
