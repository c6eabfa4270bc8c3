"""Collects what the gate saw during a sign-in: whether the site was reached, refused, or asked for HTTP Basic."""

import base64
from dataclasses import dataclass, field
from http import HTTPStatus

import aiohttp
from multidict import CIMultiDict

from crawler.errors import CertificateError, ProxyError, SiteUnreachableError
from crawler.gate.exchange import GateExchange
from crawler.gate.sign_in import MIN_DISTINCTIVE_LENGTH, SignInStep, carries, is_sign_in_step
from crawler.gate.tabs import TabActivity
from har_to_tools.auth.failures import SignInFailure, find_failure, is_outage
from har_to_tools.errors import CrawlError
from har_to_tools.http.client import HttpResponse


def http_response(exchange: GateExchange) -> HttpResponse:
    """Return the exchange's response in the form that `har_to_tools.auth` reads."""
    response = exchange.response
    return HttpResponse(exchange.request, response.status, CIMultiDict(response.headers), response.body)


def cannot_open_error(exchange: GateExchange) -> SiteUnreachableError:
    """Return the error for a request that got no response."""
    message = f"Cannot open {exchange.request.origin}: {exchange.error}."
    error_type = exchange.error_type or Exception
    if issubclass(error_type, aiohttp.ClientConnectorCertificateError):
        return CertificateError(message)
    if issubclass(error_type, aiohttp.ClientHttpProxyError | aiohttp.ClientProxyConnectionError):
        return ProxyError(message)
    return SiteUnreachableError(message)


@dataclass
class SignInAttempt:
    """The traffic of one tab while it signs in. Register `observe` with the gate."""

    tab: TabActivity
    origins: frozenset[str]  # the site's own
    secrets: tuple[str, ...] = ()  # the password or code that was last typed
    page: GateExchange | None = None  # the last page that the tab loaded
    steps: list[GateExchange] = field(default_factory=list)  # those that the gate passed as sign-in steps
    held: list[GateExchange] = field(default_factory=list)
    calls: list[GateExchange] = field(default_factory=list)  # all other API calls

    def observe(self, exchange: GateExchange) -> None:
        if exchange.tab not in (self.tab, None):
            return
        if exchange.is_navigation and exchange.request.headers.get("sec-fetch-dest", "document") == "document":
            self.page = exchange
        if exchange.decision.ground == "sign-in":
            self.steps.append(exchange)
            if self._holds_short_typed_value(exchange):
                self.tab.sign_in = SignInStep(has_begun=True)  # a short password opens the gate for only one request
        elif exchange.is_held:
            self.held.append(exchange)
        elif exchange.is_call:
            self.calls.append(exchange)

    def reset(self) -> None:
        """Forget everything but the last page."""
        self.secrets = ()
        self.steps = []
        self.held = []
        self.calls = []

    @property
    def response(self) -> HttpResponse | None:
        """The site's response to the secrets, if one has arrived."""
        submission = self._submission
        return http_response(submission) if submission and submission.response.status else None

    @property
    def failure(self) -> SignInFailure | None:
        """The failure that the response to the secrets shows, or that the next page's status shows."""
        submission = self._submission
        if submission is None:
            return None
        if _got_no_response(submission):
            return SignInFailure("unchecked", f"{submission.request.origin} did not respond: {submission.error}")
        if submission.response.status and (failure := find_failure(http_response(submission))):
            return failure
        page = self.page
        if page and page.started > submission.started and _hit_outage(page):
            return SignInFailure("unclear" if page.response.status == 500 else "unchecked", _describe_outage(page))
        return None

    @property
    def has_surely_failed(self) -> bool:
        """Whether the traffic proves a failure, whatever the page shows."""
        submission = self._submission
        if submission is None:
            return False
        if self.page and (self.page.response.status >= 400 or _got_no_response(self.page)):
            return True
        status = submission.response.status
        if status in (401, 403):
            return True
        # A request that is only assumed to be the submission may fail for reasons of its own.
        return self._carries_secret(submission) and not 200 <= status < 400

    @property
    def outage(self) -> str:
        """A description of a request that failed on the site's side. Many apps show their form whenever one does."""
        for exchange in (self.page, *self.steps, *self.calls):
            if exchange and _hit_outage(exchange) and self._is_to_site(exchange):
                return _describe_outage(exchange)
        return ""

    @property
    def basic_challenge(self) -> GateExchange | None:
        """A 401 at which a browser would prompt for a password."""
        for exchange in (self.page, *self.calls):
            if exchange is None or exchange.response.status != 401:
                continue
            if exchange.response.header("www-authenticate").lower().startswith("basic"):
                return exchange
        return None

    @property
    def is_unauthorised(self) -> bool:
        """Whether the page was refused, or at least half of its calls got status 401."""
        if self.page and self.page.response.status in (401, 403):
            return True
        refused = sum(call.response.status == 401 for call in self.calls)
        return refused > 0 and 2 * refused >= len(self.calls)

    @property
    def has_held_first_step(self) -> bool:
        """Whether the gate held what may be the first step of signing in, because nothing had been typed yet."""
        return any(is_sign_in_step(exchange.request, SignInStep(has_begun=True)) for exchange in self.held)

    def check_page_loaded(self, url: str) -> None:
        """Raise if the page at `url` could not be reached, was held, or does not exist."""
        page = self.page
        if page is None:
            return
        if page.error and not page.response.status:
            raise cannot_open_error(page)
        if page.is_held and not page.is_shell:
            raise CrawlError(f"The gate held {page.request.path}: {page.decision.reason}. {self.allow_rule_advice()}")
        if page.response.status >= 404 and not self.calls:
            problem = f"{url.partition('?')[0]} responds with status {page.response.status}."
            if page.response.status == HTTPStatus.PROXY_AUTHENTICATION_REQUIRED:
                raise ProxyError(f"{problem} A proxy asks for its password.")
            advice = "It is down or busy." if is_outage(page.response.status) else "Check the URL."
            raise SiteUnreachableError(f"{problem} {advice}")

    def allow_rule_advice(self) -> str:
        """Suggest the rule that would let the first held request pass. Empty if there is none."""
        for exchange in self.held:
            if rule := exchange.names.rule:
                target = f"{exchange.request.method} {exchange.request.path}"
                return f'If {target} is part of signing in, add to the site: allow = ["{rule}"]'
        return ""

    @property
    def _submission(self) -> GateExchange | None:
        """The request that took the secrets to the site."""
        passed = sorted((*self.steps, *self.calls), key=lambda exchange: exchange.started)
        for exchange in reversed(passed):
            if self._carries_secret(exchange):
                return exchange
        # An app that turns its form into HTTP Basic sends the password with every later call too, so take the first.
        for exchange in passed:
            if any(secret in _basic_credentials(exchange) for secret in self.secrets):
                return exchange
        # The page may have hashed the secrets.
        if self.steps:
            return self.steps[-1]
        return next((call for call in self.calls if call.decision.ground == "allowed"), None)

    def _carries_secret(self, exchange: GateExchange) -> bool:
        return any(carries(exchange.request, secret) for secret in self.secrets)

    def _holds_short_typed_value(self, exchange: GateExchange) -> bool:
        typed = self.tab.sign_in.typed if self.tab.sign_in else ()
        return any(len(value) < MIN_DISTINCTIVE_LENGTH and value in exchange.request.text for value in typed)

    def _is_to_site(self, exchange: GateExchange) -> bool:
        """Whether the request went to the site. Its API may be on an origin that the settings do not name."""
        request = exchange.request
        has_credentials = "authorization" in request.headers or "cookie" in request.headers
        return request.origin in self.origins or exchange.decision.ground == "sign-in" or has_credentials


def _basic_credentials(exchange: GateExchange) -> str:
    """Return the `user:password` of an HTTP Basic header, or an empty string."""
    scheme, _, encoded = exchange.request.headers.get("authorization", "").partition(" ")
    if scheme.lower() != "basic":
        return ""
    try:
        return base64.b64decode(encoded).decode(errors="replace")
    except ValueError:
        return ""


def _got_no_response(exchange: GateExchange) -> bool:
    return not exchange.response.status and exchange.has_failed


def _hit_outage(exchange: GateExchange) -> bool:
    return _got_no_response(exchange) or is_outage(exchange.response.status)


def _describe_outage(exchange: GateExchange) -> str:
    if status := exchange.response.status:
        return f"{exchange.names.operation} responded with status {status}"
    return f"{exchange.names.operation} failed: {exchange.error}"
