"""What a call gives back."""

import json
from dataclasses import dataclass, field
from typing import Any

from har_to_tools.client.truncate import DEFAULT_MAX_CHARS, shorten
from har_to_tools.privacy.results import without_secrets


@dataclass(frozen=True)
class Result:
    """`data` is the whole response, decoded. A call that got no answer has status 0."""

    status: int
    data: Any = None
    error: str = ""
    media: str = ""
    content: bytes = field(default=b"", repr=False)  # a response that is not text
    shows_secrets: bool = field(default=False, repr=False, compare=False)

    @property
    def ok(self) -> bool:
        return not self.error

    def for_model(self, max_chars: int = DEFAULT_MAX_CHARS) -> dict[str, Any]:
        """The outcome, with credentials masked and the data cut down to fit a model's context."""
        data, left_out = shorten(self.data, max_chars, masks_secrets=not self.shows_secrets)
        error = self.error if self.shows_secrets else without_secrets(self.error)
        told = {"ok": self.ok, "status": self.status} | ({"error": error} if error else {})
        return told | {"data": data} | ({"left_out": left_out} if left_out else {})

    def as_text(self, max_chars: int = DEFAULT_MAX_CHARS) -> str:
        return json.dumps(self.for_model(max_chars), ensure_ascii=False, separators=(",", ":"))
