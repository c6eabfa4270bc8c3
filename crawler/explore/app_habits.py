"""Learns how the app calls its API, so that the crawler's own requests can look the same."""

from collections import Counter
from collections.abc import Hashable
from typing import Any

from har_to_tools.har.request import Request
from har_to_tools.har.typed_values import MARKER
from har_to_tools.privacy.masking import is_secret_header

_APP_WIDE_SHARE = 0.8
_MIN_OPERATIONS = 3
_MAX_NAMES = 2_000
_MAX_VALUE_LENGTH = 500


class AppHabits:
    """The headers and arguments of the app's successful reads at one origin."""

    def __init__(self) -> None:
        self.arguments: dict[str, Any] = {}  # the latest value of each name, in a query or a body
        self._latest_headers: dict[str, dict[str, str]] = {}  # by method; the latest method is last
        self._operations: set[Hashable] = set()
        # These two count operations.
        self._header_names: Counter[str] = Counter()
        self._query_pairs: Counter[tuple[str, str]] = Counter()

    def note_read(self, request: Request, operation: Hashable) -> None:
        self._latest_headers.pop(request.method, None)
        self._latest_headers[request.method] = request.headers
        if operation not in self._operations:
            self._operations.add(operation)
            self._header_names.update(request.headers.keys())
            self._query_pairs.update(set(request.query))
        fields = request.value if isinstance(request.value, dict) else {}
        for name, value in (*request.query, *fields.items()):
            text = str(value)
            is_usable = value not in ("", None) and len(text) < _MAX_VALUE_LENGTH and not MARKER.search(text)
            if is_usable and (name in self.arguments or len(self.arguments) < _MAX_NAMES):
                self.arguments[name] = value

    def headers(self, method: str) -> dict[str, str]:
        """The latest credentials, and the other headers that most calls have. A POST may need a token of its own."""
        *_, latest = self._latest_headers.values()
        return {
            name: value
            for name, value in (self._latest_headers.get(method, {}) | latest).items()
            if name not in ("content-type", "content-length", "content-encoding", "range")
            and (is_secret_header(name, value) or 2 * self._header_names[name] > len(self._operations))
        }

    @property
    def query(self) -> dict[str, str]:
        """The parameters that nearly every call has with the same value, such as an API's version."""
        needed = max(_MIN_OPERATIONS, _APP_WIDE_SHARE * len(self._operations))
        return dict(pair for pair, count in self._query_pairs.items() if count >= needed)
