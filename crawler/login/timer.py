"""Measures how long the crawler has waited for a page."""

import time

_MAX_SECONDS_PER_CHECK = 0.75
_DEADLINE_SECONDS = 75.0


class PageTimer:
    """Counts only the time in which a page could act.

    A page that keeps the browser busy, as with WebGL and no GPU, makes each check slow. A slow check counts for less
    than it took, so such a page gets longer, up to a fixed deadline.
    """

    def __init__(self) -> None:
        self._started_at = self._checked_at = time.monotonic()
        self._waited = 0.0

    def restart(self) -> None:
        """Count from zero again. The deadline stays."""
        self._waited = 0.0

    def has_waited(self, seconds: float) -> bool:
        """Whether the page has had this much time. Call it after each check of the page."""
        now = time.monotonic()
        self._waited += min(now - self._checked_at, _MAX_SECONDS_PER_CHECK)
        self._checked_at = now
        return self._waited > seconds or now - self._started_at > _DEADLINE_SECONDS
