"""What the answer to a sign-in says about the password. Only its status and structure count, never its language."""

from collections.abc import Iterator
from http import HTTPStatus
from typing import Any, Literal, NamedTuple
from urllib.parse import parse_qsl

from har_to_tools.auth.pages import SIGN_IN_PATH, asks_for_password
from har_to_tools.errors import PasswordRejectedError, SignInFailedError, SignInUnclearError
from har_to_tools.http.client import HttpResponse
from har_to_tools.protocols.base import message_in
from har_to_tools.protocols.registry import recognise
from har_to_tools.words.splitting import split_words, wordset

# `refused`: the site turned the credentials down. `unjudged`: it never weighed them, so another try is harmless.
# `unclear`: either may be so, as with a site that crashes on a wrong password. Further tries must be rare.
Kind = Literal["refused", "unjudged", "unclear"]

_REFUSALS = (400, 403, 422, 423)
_NO_SUCH_ROUTE = (404, 405, 410)
# RFC 6749, sections 4.1.2.1 and 5.2, and RFC 8707.
_OAUTH_REFUSALS = wordset("invalid_client invalid_grant")
_OAUTH_UNJUDGED = wordset("invalid_scope invalid_target unsupported_grant_type temporarily_unavailable")
_OAUTH_OUTAGES = wordset("server_error temporarily_unavailable")
_STATUS_WORDS = wordset("code status error http result")  # so `statusCode`, and not `areaCode`
_JSON_RPC_INTERNAL_ERROR = "-32603"
_ERRORS = {"refused": PasswordRejectedError, "unjudged": SignInFailedError, "unclear": SignInUnclearError}


class Failure(NamedTuple):
    kind: Kind
    reason: str

    def message(self, subject: str = "credentials") -> str:
        if self.kind == "refused":
            return f"The site did not accept the {subject} ({self.reason})."
        if self.kind == "unclear":
            return f"Signing in failed, and it is unclear whether the site refused the {subject} ({self.reason})."
        return f"Signing in failed, through no fault of the {subject} ({self.reason})."

    def error(self) -> SignInFailedError:
        return _ERRORS[self.kind](self.message() + (" They are not tried again." if self.kind == "refused" else ""))


def is_outage(status: int) -> bool:
    return status >= 500 or status in (408, 425, 429)


def failure_in(response: HttpResponse) -> Failure | None:
    """None if the response shows no failure, which does not prove a success."""
    is_page = "html" in response.media and not isinstance(response.value, dict)
    said = "" if is_page else recognise(response.request)[0].failure(response.value)
    if response.status >= 400:
        said = _oauth_error(response) or said or ("" if is_page else message_in(response.value))
        kind, status = _kind_of_error(response, is_page), f"status {response.status}"
        return Failure(kind, status if not said else said if kind == "refused" else f"{status}, {said}")
    target, _, query = response.location.partition("?")
    is_sent_back = target == response.request.origin + response.request.path and SIGN_IN_PATH.search(target)
    if said or is_sent_back or "error" in query.lower() or (is_page and asks_for_password(response.text)):
        names_an_outage = _names_an_outage(response.value) or _names_an_outage(dict(parse_qsl(query)))
        return Failure("unclear" if names_an_outage else "refused", said or "it asked again")
    if _names_an_outage(response.value) and (said := message_in(response.value)) and "id" not in response.value:
        return Failure("unclear", said)
    return None


def check_accepted(response: HttpResponse) -> None:
    if failure := failure_in(response):
        raise failure.error()


def check_available(response: HttpResponse) -> None:
    """For a request that prepares a sign-in. Without its CSRF token, the right password would be refused."""
    if is_outage(response.status):
        raise Failure("unjudged", f"{response.request.path} answered with status {response.status}").error()


def _kind_of_error(response: HttpResponse, is_page: bool) -> Kind:
    status, oauth = response.status, _oauth_error(response).partition(":")[0]
    if oauth in _OAUTH_UNJUDGED or (is_outage(status) and status != 500):
        return "unjudged"
    if status in _NO_SUCH_ROUTE:  # as in a redeploy; but some APIs say so of an unknown user
        return "unclear" if isinstance(response.value, dict) else "unjudged"
    if oauth in _OAUTH_REFUSALS:
        return "refused"
    if _names_an_outage(response.value):
        return "unclear"
    if status == 401:
        return "refused"
    # A page without the form may be a firewall's, or be about a CSRF token.
    is_about_something_else = (
        oauth or "retry-after" in response.headers or (is_page and not asks_for_password(response.text))
    )
    return "refused" if status in _REFUSALS and not is_about_something_else else "unclear"


def _oauth_error(response: HttpResponse) -> str:
    """Its code, and after a colon its description."""
    sent, answer = response.request.value, response.value
    if not (isinstance(sent, dict) and "grant_type" in sent and isinstance(answer, dict)):
        return ""
    parts = (answer.get("error"), answer.get("error_description")) if isinstance(answer.get("error"), str) else ()
    return ": ".join(part[:300] for part in parts if part and isinstance(part, str))


def _names_an_outage(value: Any) -> bool:
    """An envelope may hold the real status, by number or by name, as GraphQL's `extensions.code` does."""
    outages = {text.lower() for status in HTTPStatus if is_outage(status) for text in (status.name, str(status.value))}
    return not (outages | _OAUTH_OUTAGES | {_JSON_RPC_INTERNAL_ERROR}).isdisjoint(_codes(value))


def _codes(value: Any) -> Iterator[str]:
    if isinstance(value, list):
        for child in value:
            yield from _codes(child)
    elif isinstance(value, dict):
        for key, child in value.items():
            if isinstance(child, str | int) and _STATUS_WORDS.issuperset(split_words(key)):
                yield "_".join(str(child).lower().split())
            elif key in ("error", "errors", "extensions"):
                yield from _codes(child)
