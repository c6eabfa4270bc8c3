"""Keeping a client that lives long from locking its account, or from giving up over an outage."""

import time

from har_to_tools.errors import PasswordRejectedError, SignInUnclearError

MAX_STRIKES = 3
PAUSE_SECONDS = 900.0


class LockoutGuard:
    def __init__(self) -> None:
        self._rejection: PasswordRejectedError | None = None
        self._has_worked = False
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

    def note_success(self) -> None:
        self._has_worked, self._doubts, self._resumes = True, 0, 0.0

    def note_rejection(self, error: PasswordRejectedError) -> None:
        self._rejection = error

    def note_doubt(self) -> None:
        """The password was sent and did not work, but an outage would explain that too."""
        self._doubts += 1
        if self._doubts >= MAX_STRIKES:
            self._resumes = time.monotonic() + PAUSE_SECONDS

    def note_refused_call(self, *, has_worked_before: bool) -> None:
        """Once the credentials are known to be good, a call that never worked only lacks a permission."""
        if has_worked_before:
            self.note_doubt()
        elif not self._has_worked:
            self._refused_calls += 1
            if self._refused_calls >= MAX_STRIKES:
                self._rejection = PasswordRejectedError(
                    f"The site refused the credentials {MAX_STRIKES} times. They are not tried again."
                )
