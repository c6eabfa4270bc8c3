"""Keeps a long-lived client from locking its account, without giving up because of an outage."""

import time

from har_to_tools.catalog.model import Operation
from har_to_tools.errors import CredentialsRejectedError, SignInUnclearError

MAX_FAILURES = 3
PAUSE_SECONDS = 900.0


class LockoutGuard:
    """Counts failures. A rejection stops all further sign-ins; several unclear failures in a row pause them."""

    def __init__(self) -> None:
        self._rejection: CredentialsRejectedError | None = None
        self._accepted_by: set[str] = set()  # the operations that have accepted the credentials
        self._refused_calls = 0
        self._unclear_failures = 0
        self._paused_until = 0.0

    @property
    def has_been_accepted(self) -> bool:
        """Whether any call that needs credentials has worked."""
        return bool(self._accepted_by)

    def check(self) -> None:
        """Raise if the password must not be sent now."""
        if self._rejection:
            raise self._rejection
        if (wait := self._paused_until - time.monotonic()) > 0:
            raise SignInUnclearError(
                f"Signing in failed {self._unclear_failures} times in a row, perhaps because of the password. "
                f"To avoid locking the account, the next try is in {wait:.0f} seconds."
            )

    def record_success(self, operation: Operation) -> None:
        self._unclear_failures = 0
        self._paused_until = 0.0
        if operation.security:
            self._accepted_by.add(operation.name)

    def record_rejection(self, error: CredentialsRejectedError) -> None:
        self._rejection = error

    def record_unclear_failure(self) -> None:
        """Record that the password was sent and did not work, where an outage would explain that too."""
        self._unclear_failures += 1
        if self._unclear_failures >= MAX_FAILURES:
            self._paused_until = time.monotonic() + PAUSE_SECONDS

    def record_signed_out(self, operation: Operation, *, is_refusal: bool, has_sent_password: bool) -> None:
        """Record that the response to a call asked to sign in."""
        if self._accepted_by:
            # The password may have been changed. But a call that has never worked only lacks a permission.
            if is_refusal and has_sent_password and operation.name in self._accepted_by:
                self.record_unclear_failure()
        elif not is_refusal:
            self.record_unclear_failure()
        else:
            self._refused_calls += 1
            if self._refused_calls >= MAX_FAILURES:
                self._rejection = CredentialsRejectedError(
                    f"The site refused the credentials {MAX_FAILURES} times. They are not tried again."
                )
