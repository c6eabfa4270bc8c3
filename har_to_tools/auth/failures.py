"""Decides what the response to a sign-in says about the password.

Only the status and the structure of the response count, so that this works in any language.
"""

from collections.abc import Iterator
from http import HTTPStatus
from typing import Any, Literal, NamedTuple
from urllib.parse import parse_qsl

from har_to_tools.errors import CredentialsRejectedError, SignInError, SignInOutageError, SignInUnclearError
from har_to_tools.http.client import HttpResponse
from har_to_tools.protocols.base import find_error_message
from har_to_tools.protocols.registry import recognise
from har_to_tools.words.sign_in import is_login_path
from har_to_tools.words.splitting import split_words, wordset

# refused:   the site rejected the credentials.
# unchecked: the site never checked them, so another try is harmless.
# unclear:   either is possible, as with a site that crashes on a wrong password. Further tries must be rare.
FailureKind = Literal["refused", "unchecked", "unclear"]

_REFUSAL_STATUSES = (400, 403, 422, 423)
_NO_SUCH_ROUTE_STATUSES = (404, 405, 410)
# RFC 6749, sections 4.1.2.1 and 5.2, and RFC 8707.
_OAUTH_REFUSALS = wordset("invalid_client invalid_grant")
_OAUTH_UNCHECKED = wordset("invalid_scope invalid_target unsupported_grant_type temporarily_unavailable")
_OAUTH_OUTAGES = wordset("server_error temporarily_unavailable")
_STATUS_WORDS = wordset("code status error http result")  # so `statusCode` is a status, and `areaCode` is not
_JSON_RPC_INTERNAL_ERROR = "-32603"
_MAX_QUOTED_LENGTH = 300


class SignInFailure(NamedTuple):
    """Why a sign-in failed, in a browser or over plain HTTP."""

    kind: FailureKind
    reason: str
    site_message: str = ""  # the site's own words, if `reason` quotes them

    def to_error(self, subject: str = "credentials", advice: str = "") -> SignInError:
        """Return the error to raise. `subject` names what was sent, such as "one-time code"."""
        ending = f"the {subject} ({self.reason}). {advice}".rstrip()
        if self.kind == "refused":
            return CredentialsRejectedError(f"The site did not accept {ending}")
        if self.kind == "unclear":
            return SignInUnclearError(f"Signing in failed, and it is unclear whether the site refused {ending}")
        return SignInOutageError(f"Signing in failed, through no fault of {ending}")


def is_outage(status: int) -> bool:
    """Whether the status says that the server is down or busy."""
    return status >= 500 or status in (408, 425, 429)


def asks_for_password(html: str) -> bool:
    """Whether the page has exactly one password field, as a login form does."""
    from selectolax.lexbor import LexborHTMLParser  # imported late, because most calls get no page

    return len(LexborHTMLParser(html).css("input[type=password i]")) == 1


def auth_challenge(response: HttpResponse) -> str:
    """Return the `WWW-Authenticate` header, in lower case."""
    return response.headers.get("www-authenticate", "").lower()


def find_failure(response: HttpResponse) -> SignInFailure | None:
    """Return the failure that the response to a sign-in shows. None does not prove that the sign-in worked."""
    is_page = "html" in response.media and not isinstance(response.value, dict)
    protocol_error = ""
    if not is_page:
        protocol, _ = recognise(response.request)
        protocol_error = protocol.failure(response.value)
    if response.status >= 400:
        return _failure_of_error_status(response, protocol_error, is_page)

    target, _, query = response.location.partition("?")
    is_sent_back = target == response.request.origin + response.request.path and is_login_path(target)
    if protocol_error or is_sent_back or "error" in query.lower() or (is_page and asks_for_password(response.text)):
        has_outage_code = _has_outage_code(response.value) or _has_outage_code(dict(parse_qsl(query)))
        kind: FailureKind = "unclear" if has_outage_code else "refused"
        return SignInFailure(kind, protocol_error or "it asked again", protocol_error)
    if _has_outage_code(response.value):
        message = find_error_message(response.value)
        if message and "id" not in response.value:  # with an id it is a record, and the code is its data
            return SignInFailure("unclear", message, message)
    return None


def check_accepted(response: HttpResponse) -> None:
    """Raise if the response to a sign-in shows a failure."""
    if failure := find_failure(response):
        raise failure.to_error(advice="They are not tried again." if failure.kind == "refused" else "")


def check_available(response: HttpResponse) -> None:
    """Raise if a request that prepares a sign-in hit an outage.

    Without the CSRF token from that response, the site would refuse even the right password.
    """
    if is_outage(response.status):
        raise SignInFailure("unchecked", f"{response.request.path} responded with status {response.status}").to_error()


def _failure_of_error_status(response: HttpResponse, protocol_error: str, is_page: bool) -> SignInFailure:
    oauth_error = _oauth_error(response)
    message = ": ".join(oauth_error) or protocol_error
    if not message and not is_page:
        message = find_error_message(response.value)
    oauth_code = oauth_error[0].partition(":")[0] if oauth_error else ""  # a server may append details to the code
    kind = _kind_of_error_status(response, oauth_code, is_page)
    if not message:
        return SignInFailure(kind, f"status {response.status}")
    reason = message if kind == "refused" else f"status {response.status}, {message}"
    return SignInFailure(kind, reason, message)


def _kind_of_error_status(response: HttpResponse, oauth_code: str, is_page: bool) -> FailureKind:
    status = response.status
    if oauth_code in _OAUTH_UNCHECKED or (is_outage(status) and status != 500):
        return "unchecked"
    if status in _NO_SUCH_ROUTE_STATUSES:  # as during a redeploy; but some APIs say this of an unknown user
        return "unclear" if isinstance(response.value, dict) else "unchecked"
    if oauth_code in _OAUTH_REFUSALS:
        return "refused"
    if _has_outage_code(response.value):
        return "unclear"
    if status == 401:
        return "refused"
    # A page without the form may come from a firewall, or be about a CSRF token.
    if oauth_code or "retry-after" in response.headers or (is_page and not asks_for_password(response.text)):
        return "unclear"
    return "refused" if status in _REFUSAL_STATUSES else "unclear"


def _oauth_error(response: HttpResponse) -> list[str]:
    """Return the code and the description of an OAuth2 error, as far as the response has them."""
    request_body, body = response.request.value, response.value
    is_oauth = isinstance(request_body, dict) and "grant_type" in request_body
    if not (is_oauth and isinstance(body, dict) and isinstance(body.get("error"), str)):
        return []
    parts = (body["error"], body.get("error_description"))
    return [part[:_MAX_QUOTED_LENGTH] for part in parts if part and isinstance(part, str)]


def _has_outage_code(value: Any) -> bool:
    """Whether a body holds an outage status, by number or by name, as GraphQL's `extensions.code` may."""
    outage_codes = {*_OAUTH_OUTAGES, _JSON_RPC_INTERNAL_ERROR}
    for status in filter(is_outage, HTTPStatus):
        outage_codes |= {status.name.lower(), str(status.value)}
    return not outage_codes.isdisjoint(_status_codes(value))


def _status_codes(value: Any) -> Iterator[str]:
    """Yield the values of status fields, in lower case and with underscores for spaces."""
    if isinstance(value, list):
        for child in value:
            yield from _status_codes(child)
    elif isinstance(value, dict):
        for key, child in value.items():
            if isinstance(child, str | int) and _STATUS_WORDS.issuperset(split_words(key)):
                yield "_".join(str(child).lower().split())
            elif key in ("error", "errors", "extensions"):
                yield from _status_codes(child)
