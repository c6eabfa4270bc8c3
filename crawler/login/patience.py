"""How long to wait for a page."""

import time

_LONGEST_LOOK_SECONDS = 0.75
_LIMIT_SECONDS = 75.0


class Patience:
    """Counts the time in which a page could act. One that is busy, as with WebGL and no GPU, gets longer."""

    def __init__(self) -> None:
        self._started = self._looked = time.monotonic()
        self._waited = 0.0

    def restart(self) -> None:
        self._waited = 0.0

    def has_waited(self, seconds: float) -> bool:
        """Ask after each look at the page."""
        now = time.monotonic()
        self._waited += min(now - self._looked, _LONGEST_LOOK_SECONDS)
        self._looked = now
        return self._waited > seconds or now - self._started > _LIMIT_SECONDS
