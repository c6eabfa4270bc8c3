"""Works out why a page still asks to sign in after its form was submitted.

That it still asks does not prove a refusal: the page may be slow, or its server may be down.
"""

from dataclasses import dataclass
from typing import TypedDict

from crawler.gate.sign_in import leaf_fields
from crawler.login.attempt import SignInAttempt
from har_to_tools.auth.failures import SignInFailure
from har_to_tools.auth.grants import issued_token


class LoginPageState(TypedDict):
    """What a frame shows, as `signInState` in login.js reports it."""

    origin: str
    asks: list[str]  # the fields that it shows, of "username", "password" and "code", in that order
    isWholePage: bool  # the login form is what the page is for
    hasLink: bool  # to a login page
    isEmpty: bool
    isDeadEnd: bool  # a short message, with at most a way back
    loadedAt: float  # changes when another page loads
    lines: list[str]  # of its text
    alerts: list[str]


@dataclass(frozen=True)
class Submission:
    """A login form that was submitted, with the page before and after."""

    attempt: SignInAttempt
    before: LoginPageState
    after: LoginPageState

    @property
    def site_message(self) -> str:
        """A new alert on the page, or else a new line that the page took from the site's response."""
        for alert in self.after["alerts"]:
            if alert not in self.before["alerts"]:
                return alert
        response = self.attempt.response
        if response is None or self._is_new_page:
            return ""
        values = [value for _, value in leaf_fields(response.value)]
        return next((line for line in self._new_lines if line in values), "")

    @property
    def is_decided(self) -> bool:
        """Whether the site has given its verdict, so that there is little use in waiting."""
        if self.attempt.failure is not None:
            return True
        return self._is_new_page and self.attempt.response is not None and not self._issued_credential

    @property
    def shows_only_message(self) -> bool:
        """Whether the form gave way to a short message. "Wrong password", "back soon" and "welcome" look the same."""
        if not self.after["isDeadEnd"] or self.after["asks"]:
            return False
        if any(200 <= call.response.status < 400 for call in self.attempt.calls):
            return False
        response = self.attempt.response
        if response is None or ("html" in response.media and not response.location):
            return True
        return not self._issued_credential or self.attempt.failure is not None

    @property
    def failure(self) -> SignInFailure:
        """The best explanation of why the page still asks to sign in."""
        attempt = self.attempt
        if attempt.failure:
            return attempt.failure
        if attempt.outage:
            return SignInFailure("unclear", attempt.outage)
        if attempt.response is None:
            return SignInFailure("unclear", "no response to the form was seen")
        if self._is_new_page:
            is_refused = bool(self._new_lines) or not self._issued_credential
        else:
            is_refused = bool(self.site_message) and not self._issued_credential
        return SignInFailure("refused", "it asked again") if is_refused else SignInFailure("unclear", "the form stayed")

    @property
    def _is_new_page(self) -> bool:
        return self.after["loadedAt"] != self.before["loadedAt"]

    @property
    def _new_lines(self) -> list[str]:
        return [line for line in self.after["lines"] if line not in self.before["lines"]]

    @property
    def _issued_credential(self) -> bool:
        response = self.attempt.response
        return response is not None and ("set-cookie" in response.headers or bool(issued_token(response)))
