"""Why a page still asks to sign in. That it does proves no refusal: it may be slow, or its server may be down."""

from dataclasses import dataclass
from typing import Any

from crawler.errors import CredentialsRejectedError, SignInError, SignInUnclearError
from crawler.gate.sign_in import leaf_fields
from crawler.login.attempt import Attempt
from har_to_tools.auth.failures import Failure
from har_to_tools.auth.forms import issued_token

State = dict[str, Any]  # from `signInState` in login.js
_ERRORS = {"refused": CredentialsRejectedError, "unjudged": SignInError, "unclear": SignInUnclearError}


def error_for(failure: Failure, subject: str = "user or password", advice: str = "") -> SignInError:
    return _ERRORS[failure.kind](f"{failure.message(subject)} {advice}".rstrip())


@dataclass(frozen=True)
class Submission:
    """A form that was sent, with the page before and after."""

    attempt: Attempt
    before: State
    after: State

    @property
    def complaint(self) -> str:
        """What the page has newly put in an alert, or has taken from the site's answer."""
        answer = self.attempt.answer
        alerts = (text for text in self.after["alerts"] if text not in self.before["alerts"])
        answered = [value for _, value in leaf_fields(answer.value)] if answer and not self._is_new_page else []
        echoes = (line for line in self._new_lines if line in answered)
        return next(alerts, "") or next(echoes, "")

    @property
    def is_settled(self) -> bool:
        """The site has spoken, so there is little use in waiting."""
        is_asked_anew = self._is_new_page and self.attempt.answer is not None and not self._has_credential
        return self.attempt.failure is not None or is_asked_anew

    @property
    def is_bare(self) -> bool:
        """The form gave way to a mere message: "wrong password", "back soon" and "welcome" look alike."""
        attempt, answer = self.attempt, self.attempt.answer
        has_data = any(200 <= call.response.status < 400 for call in attempt.calls)
        was_let_in = (
            answer and (answer.location or "html" not in answer.media) and self._has_credential and not attempt.failure
        )
        return bool(self.after["isDeadEnd"]) and not (self.after["asks"] or has_data or was_let_in)

    @property
    def failure(self) -> Failure:
        attempt = self.attempt
        if attempt.failure:
            return attempt.failure
        if attempt.outage:
            return Failure("unclear", attempt.outage)
        if attempt.answer is None:
            return Failure("unclear", "no answer to the form was seen")
        if self._is_new_page:
            is_refused = bool(self._new_lines) or not self._has_credential
        else:
            is_refused = bool(self.complaint) and not self._has_credential
        return Failure("refused", "it asked again") if is_refused else Failure("unclear", "the form stayed")

    @property
    def _is_new_page(self) -> bool:
        return bool(self.after["loadedAt"] != self.before["loadedAt"])

    @property
    def _new_lines(self) -> list[str]:
        return [line for line in self.after["lines"] if line not in self.before["lines"]]

    @property
    def _has_credential(self) -> bool:
        answer = self.attempt.answer
        return answer is not None and ("set-cookie" in answer.headers or bool(issued_token(answer)))
