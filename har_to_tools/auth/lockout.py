"""Keeping a client that lives long from locking its account, or from giving up over an outage."""

import time

from har_to_tools.catalog.model import Operation
from har_to_tools.errors import PasswordRejectedError, SignInUnclearError

MAX_STRIKES = 3
PAUSE_SECONDS = 900.0


class LockoutGuard:
    def __init__(self) -> None:
        self._rejection: PasswordRejectedError | None = None
        self._worked: set[str] = set()  # operations that have accepted the credentials
        self._refused_calls = 0
        self._doubts = 0
        self._resumes = 0.0

    def check(self) -> None:
        """Raises if the password must not be sent now."""
        if self._rejection:
            raise self._rejection
        if (wait := self._resumes - time.monotonic()) > 0:
            raise SignInUnclearError(
                f"Signing in failed {self._doubts} times in a row, perhaps over the password. "
                f"So as not to lock the account, the next try is in {wait:.0f} seconds."
            )

    def note_success(self, operation: Operation) -> None:
        self._doubts, self._resumes = 0, 0.0
        if operation.security:
            self._worked.add(operation.name)

    def note_rejection(self, error: PasswordRejectedError) -> None:
        self._rejection = error

    def note_doubt(self) -> None:
        """The password was sent and did not work, but an outage would explain that too."""
        self._doubts += 1
        if self._doubts >= MAX_STRIKES:
            self._resumes = time.monotonic() + PAUSE_SECONDS

    def note_lapse(self, operation: Operation, *, is_refusal: bool, has_sent_password: bool) -> None:
        """A call found us signed out."""
        if self._worked:
            # The password may have been changed. A call that never worked only lacks a permission.
            if is_refusal and has_sent_password and operation.name in self._worked:
                self.note_doubt()
        elif not is_refusal:
            self.note_doubt()
        else:
            self._refused_calls += 1
            if self._refused_calls >= MAX_STRIKES:
                self._rejection = PasswordRejectedError(
                    f"The site refused the credentials {MAX_STRIKES} times. They are not tried again."
                )
