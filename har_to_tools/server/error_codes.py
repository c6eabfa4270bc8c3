"""Looking up an error by its code, or by parts of one."""

import re
from collections.abc import Iterable
from typing import Any

from har_to_tools.server.library import Entry

_OPERATIONS_LISTED = 10


def _parts(code: str) -> set[str]:
    """`AUTH-TOKEN-001` gives auth, token, 1."""
    return {
        part.lstrip("0") or "0" if part.isdigit() else part for part in re.findall(r"[^\W\d_]+|\d+", code.casefold())
    }


def find_errors(entries: Iterable[Entry], wanted: str) -> list[dict[str, Any]]:
    """The code itself comes first, then those with all its parts. A number also finds that HTTP status."""
    parts, text = _parts(wanted), wanted.strip().casefold()
    found: dict[tuple[bool, str, int], list[str]] = {}
    for entry in entries:
        for response in entry.operation.responses:
            has_status = text == str(response.status) and response.status >= 400
            for code in response.error_codes or ([""] if has_status else ()):
                if has_status or parts <= _parts(code):
                    found.setdefault((code.casefold() != text, code, response.status), []).append(entry.id)
    return [
        ({"code": code} if code else {})
        | {"status": status, "operations": names[:_OPERATIONS_LISTED]}
        | ({"more_operations": len(names) - _OPERATIONS_LISTED} if len(names) > _OPERATIONS_LISTED else {})
        for (_, code, status), names in sorted(found.items())
    ]
