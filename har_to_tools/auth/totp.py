"""One-time codes (RFC 6238)."""

import asyncio
import base64
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

from har_to_tools.config.site import Login

PERIOD_SECONDS = 30
T = TypeVar("T")


class OneTimeCodes:
    """For one sign-in."""

    def __init__(self, login: Login) -> None:
        self._secret = login.totp_secret.get_secret_value() if login.totp_secret else ""
        self._taken_at: float | None = None

    @property
    def has_secret(self) -> bool:
        return bool(self._secret)

    def take(self) -> str:
        from cryptography.hazmat.primitives.hashes import SHA1  # late: few sites need it
        from cryptography.hazmat.primitives.twofactor.totp import TOTP

        key = base64.b32decode(self._secret + "=" * (-len(self._secret) % 8))
        self._taken_at = time.time()
        # The site chose the secret's length, not the user.
        return TOTP(key, 6, SHA1(), PERIOD_SECONDS, enforce_key_length=False).generate(self._taken_at).decode()

    async def retry_with_next(self, sign_in: Callable[[], Awaitable[T]], refusal: type[Exception]) -> T:
        """A site takes each code once, and another process may just have used this one. So the next gets one try."""
        try:
            return await sign_in()
        except refusal:
            if self._taken_at is None:
                raise
        # A little into the next period, since the site's clock may be behind.
        await asyncio.sleep((self._taken_at // PERIOD_SECONDS + 1.1) * PERIOD_SECONDS - time.time())
        return await sign_in()
