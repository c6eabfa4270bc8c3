"""Generates one-time codes (RFC 6238)."""

import asyncio
import base64
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

from har_to_tools.config.site import Login
from har_to_tools.errors import CredentialsRejectedError
from har_to_tools.words.splitting import split_words, wordset

PERIOD_SECONDS = 30
_DIGITS = 6
_CLOCK_MARGIN = 0.1  # of a period, since the site's clock may be behind
_FIELD_WORDS = wordset("otp totp mfa")
T = TypeVar("T")


class OneTimeCodes:
    """The codes for one sign-in. It remembers whether a code was used, so make a new object for each sign-in."""

    def __init__(self, login: Login) -> None:
        self._secret = login.totp_secret.get_secret_value() if login.totp_secret else ""
        self._generated_at: float | None = None

    @property
    def has_secret(self) -> bool:
        return bool(self._secret)

    def can_fill(self, field_name: str) -> bool:
        """Whether the field asks for a one-time code, and there is a secret to generate it from."""
        return self.has_secret and not _FIELD_WORDS.isdisjoint(split_words(field_name))

    def generate(self) -> str:
        from cryptography.hazmat.primitives.hashes import SHA1  # imported late, because few sites need it
        from cryptography.hazmat.primitives.twofactor.totp import TOTP

        padding = "=" * (-len(self._secret) % 8)
        key = base64.b32decode(self._secret + padding)
        self._generated_at = time.time()
        # A short secret is accepted: the site chose its length, not the user.
        totp = TOTP(key, _DIGITS, SHA1(), PERIOD_SECONDS, enforce_key_length=False)
        return totp.generate(self._generated_at).decode()

    async def run_with_retry(self, sign_in: Callable[[], Awaitable[T]]) -> T:
        """Run `sign_in`. If it used a code and was refused, wait for the next code and run it once more.

        A site accepts each code only once, and another process may just have used this one.
        """
        try:
            return await sign_in()
        except CredentialsRejectedError:
            if self._generated_at is None:
                raise
        next_period = self._generated_at // PERIOD_SECONDS + 1
        await asyncio.sleep((next_period + _CLOCK_MARGIN) * PERIOD_SECONDS - time.time())
        return await sign_in()
