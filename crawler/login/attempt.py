"""What the gate saw during a sign-in: whether the site was reached, refused, or asked for HTTP Basic."""

import base64
from contextlib import suppress
from dataclasses import dataclass, field

from multidict import CIMultiDict

from crawler.errors import CrawlError
from crawler.gate.exchange import BROWSER_LEFT, Exchange
from crawler.gate.sign_in import DISTINCTIVE_LENGTH, SignInStep, carries, is_sign_in_step
from crawler.gate.tabs import TabActivity
from har_to_tools.auth.failures import Failure, failure_in, is_outage
from har_to_tools.http.client import HttpResponse


def answer_of(exchange: Exchange) -> HttpResponse:
    return HttpResponse(
        exchange.request, exchange.response.status, CIMultiDict(exchange.response.headers), exchange.response.body
    )


@dataclass
class Attempt:
    tab: TabActivity
    origins: frozenset[str]  # the site's own
    secrets: tuple[str, ...] = ()  # what was last typed
    page: Exchange | None = None  # the last page that the tab loaded
    steps: list[Exchange] = field(default_factory=list)  # those that passed as sign-in steps
    held: list[Exchange] = field(default_factory=list)
    calls: list[Exchange] = field(default_factory=list)

    def observe(self, exchange: Exchange) -> None:
        if exchange.tab not in (self.tab, None):
            return
        if exchange.is_navigation and exchange.request.headers.get("sec-fetch-dest", "document") == "document":
            self.page = exchange
        if exchange.decision.ground == "sign-in":
            self.steps.append(exchange)
            step = self.tab.sign_in
            # A short password opens the gate for one request.
            if step and any(len(value) < DISTINCTIVE_LENGTH and value in exchange.request.text for value in step.typed):
                self.tab.sign_in = SignInStep(has_begun=True)
        elif exchange.is_held:
            self.held.append(exchange)
        elif exchange.is_call:
            self.calls.append(exchange)

    def forget(self) -> None:
        self.steps, self.held, self.calls, self.secrets = [], [], [], ()

    @property
    def _submitted(self) -> Exchange | None:
        """The request that took the secrets to the site. A page may have hashed them, so a step will do."""
        passed = sorted((*self.steps, *self.calls), key=lambda exchange: exchange.started)
        carrying = [sent for sent in passed if any(carries(sent.request, secret) for secret in self.secrets)]
        # An app that turns its form into HTTP Basic sends the password with every later call too.
        as_basic = [sent for sent in passed if any(secret in _basic_login(sent) for secret in self.secrets)][:1]
        allowed = [call for call in self.calls if call.decision.ground == "allowed"][:1]
        return next(reversed(carrying or as_basic or self.steps or allowed), None)

    @property
    def answer(self) -> HttpResponse | None:
        sent = self._submitted
        return answer_of(sent) if sent and sent.response.status else None

    @property
    def failure(self) -> Failure | None:
        """What the answer to the secrets says by itself, or the page that it led to."""
        sent, answer, page = self._submitted, self.answer, self.page
        if sent and _is_unanswered(sent):
            return Failure("unjudged", f"{sent.request.origin} gave no answer: {sent.error}")
        if answer and (failure := failure_in(answer)):
            return failure
        if sent and page and page.started > sent.started and _is_down(page):
            return Failure("unclear" if page.response.status == 500 else "unjudged", _trouble(page))
        return None

    @property
    def has_surely_failed(self) -> bool:
        """Whatever the page shows. A step that is only taken for the submission may fail for its own reasons."""
        sent, page = self._submitted, self.page
        if sent is None or (page and (page.response.status >= 400 or _is_unanswered(page))):
            return sent is not None
        is_certain = any(carries(sent.request, secret) for secret in self.secrets)
        return sent.response.status in (401, 403) or (is_certain and not 200 <= sent.response.status < 400)

    @property
    def outage(self) -> str:
        """A request that failed on the site's side. Many apps show their form whenever one does."""
        seen = (exchange for exchange in (self.page, *self.steps, *self.calls) if exchange and _is_down(exchange))
        own = (exchange for exchange in seen if exchange.request.origin in self.origins or _is_signed(exchange))
        return next(map(_trouble, own), "")

    def check_reached(self, url: str) -> None:
        page = self.page
        if page and page.error and not page.response.status:
            raise CrawlError(f"Cannot open {page.request.origin}: {page.error}.")
        if page and page.is_held and not page.is_shell:
            raise CrawlError(f"The gate held {page.request.path}: {page.decision.reason}. {self.advice()}")
        if page and page.response.status >= 404 and not self.calls:
            advice = "It is down or busy." if is_outage(page.response.status) else "Check the URL."
            raise CrawlError(f"{url.partition('?')[0]} answers with status {page.response.status}. {advice}")

    @property
    def challenge(self) -> Exchange | None:
        """A 401 at which a browser would prompt for a password."""
        asked = (one for one in (self.page, *self.calls) if one and one.response.status == 401)
        return next((one for one in asked if one.response.header("www-authenticate").lower().startswith("basic")), None)

    @property
    def is_unauthorized(self) -> bool:
        """The page was refused, or its calls were and none succeeded afterwards."""
        statuses = [call.response.status for call in self.calls]
        was_refused = 401 in statuses and 2 * statuses.count(401) >= len(statuses)
        return was_refused or (self.page is not None and self.page.response.status in (401, 403))

    @property
    def has_held_a_step(self) -> bool:
        """The gate held what may be the first step of signing in, since nothing had been typed."""
        return any(is_sign_in_step(one.request, SignInStep(has_begun=True)) for one in self.held)

    def advice(self) -> str:
        held = next((one for one in self.held if one.names.rule), None)
        if held is None:
            return ""
        request = held.request
        return (
            f'If {request.method} {request.path} is part of signing in, add to the site: allow = ["{held.names.rule}"]'
        )


def _basic_login(exchange: Exchange) -> str:
    scheme, _, encoded = exchange.request.headers.get("authorization", "").partition(" ")
    with suppress(ValueError):
        return base64.b64decode(encoded).decode(errors="replace") if scheme.lower() == "basic" else ""
    return ""


def _is_signed(exchange: Exchange) -> bool:
    """An app's API may be on an origin that the settings do not name."""
    return exchange.decision.ground == "sign-in" or not {"authorization", "cookie"}.isdisjoint(exchange.request.headers)


def _is_unanswered(exchange: Exchange) -> bool:
    return not exchange.response.status and exchange.error not in ("", BROWSER_LEFT)


def _is_down(exchange: Exchange) -> bool:
    return _is_unanswered(exchange) or is_outage(exchange.response.status)


def _trouble(exchange: Exchange) -> str:
    status = exchange.response.status
    return f"{exchange.names.operation} " + (
        f"answered with status {status}" if status else f"failed: {exchange.error}"
    )
