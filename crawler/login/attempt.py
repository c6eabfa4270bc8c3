"""What the gate saw during a sign-in: whether the site was reached, refused, or asked for HTTP Basic."""

from dataclasses import dataclass, field

from crawler.errors import CrawlError
from crawler.gate.exchange import Exchange
from crawler.gate.sign_in import DISTINCTIVE_LENGTH, SignInStep, is_sign_in_step
from crawler.gate.tabs import TabActivity


@dataclass
class Attempt:
    tab: TabActivity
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
        self.steps, self.held, self.calls = [], [], []

    def check_reached(self, url: str) -> None:
        page = self.page
        if page and page.error and not page.reply.status:
            raise CrawlError(f"Cannot open {page.request.origin}: {page.error}.")
        if page and page.is_held and not page.is_shell:
            raise CrawlError(f"The gate held {page.request.path}: {page.decision.reason}. {self.advice()}")
        if page and page.reply.status >= 404 and not self.calls:
            raise CrawlError(f"{url.partition('?')[0]} answers with status {page.reply.status}. Check the URL.")

    @property
    def challenge(self) -> Exchange | None:
        """A 401 at which a browser would prompt for a password."""
        asked = (one for one in (self.page, *self.calls) if one and one.reply.status == 401)
        return next((one for one in asked if one.reply.header("www-authenticate").lower().startswith("basic")), None)

    @property
    def is_unauthorized(self) -> bool:
        """The page was refused, or its calls were and none succeeded afterwards."""
        statuses = [call.reply.status for call in self.calls]
        was_refused = 401 in statuses and 2 * statuses.count(401) >= len(statuses)
        return was_refused or (self.page is not None and self.page.reply.status in (401, 403))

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
