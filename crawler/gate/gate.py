"""The path of a request through the gate: identify it, decide on it, pass or hold it, and report it.

`Upstream` is the only way to the site, and no request of the browser reaches it without a decision that passes.
"""

import asyncio
import logging
import re
import time
from collections.abc import Callable, Iterator
from contextlib import AsyncExitStack, ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from typing import Self
from urllib.parse import unquote

import aiohttp
from aiohttp import web

from crawler.gate import policy
from crawler.gate.audit import Audit
from crawler.gate.exchange import BROWSER_LEFT, GateExchange, GateResponse, OperationNames, SocketMessage
from crawler.gate.listener import Listener
from crawler.gate.made_up_ids import MadeUpIds
from crawler.gate.mocks import Mocks, ReadCache, preflight_response
from crawler.gate.overlay import Overlay
from crawler.gate.policy import Decision, RequestContext, Rules
from crawler.gate.relay import fetch, relay, respond
from crawler.gate.socket_replies import Replies
from crawler.gate.sockets import relay_socket
from crawler.gate.state import GateState, RequestKey
from crawler.gate.tabs import Identity, TabActivity
from crawler.gate.triggers import CLICK_PATH, Trigger, is_navigation_request, read_click
from crawler.gate.tripwire import Tripwire
from crawler.gate.upstream import Upstream
from crawler.urls import base_path_of
from har_to_tools.config.rules import suggest_rule
from har_to_tools.config.site import Site
from har_to_tools.har.noise import is_tracker
from har_to_tools.har.request import Request
from har_to_tools.protocols.frames import message_name
from har_to_tools.protocols.registry import recognise
from har_to_tools.safety.urls import with_segments
from har_to_tools.safety.verdict import Cause, Grade

log = logging.getLogger("crawler")
_BROWSER_SERVICES = re.compile(r"(^|\.)(google(apis|usercontent)?|gstatic|gvt\d|chromium|googlezip)\.(com|org|net)$")
Observer = Callable[[GateExchange], None]


class Gate:
    """The proxy between the browser and one site. It listens while it is used as an async context manager."""

    def __init__(self, site: Site, *, safe_mode: bool = True, tripwire: Tripwire | None = None) -> None:
        self.identity = Identity()
        self.state = GateState()
        self.upstream = Upstream(site)
        self.read_cache = ReadCache()
        self.tripwire = tripwire or Tripwire()
        self.audit = Audit()
        self.observers: list[Observer] = [self.tripwire.observe]  # each is given every exchange as it ends
        self.failure: Exception | None = None  # the first error that an observer raised, such as a full disk
        self.is_driven_by_person = False  # if so, pages report the person's clicks
        self._site = site
        self._rules = Rules(site.allow, site.deny + site.exclude_urls, safe_mode, base_path_of(site.url))
        self._mocks = Mocks()
        self.made_up_ids = MadeUpIds()
        self._overlay = Overlay(self._mocks, self.made_up_ids) if safe_mode else None
        self._stack = AsyncExitStack()

    async def __aenter__(self) -> Self:
        await self._stack.enter_async_context(self.upstream)
        self.listener = await self._stack.enter_async_context(Listener(self._handle))
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._stack.aclose()

    def new_tab(self) -> tuple[int, TabActivity]:
        """Register a tab. Returns the number for its User-Agent, and its activity."""
        number = max(self.state.tabs, default=-1) + 1
        return number, self.state.tabs.setdefault(number, TabActivity())

    @property
    def _current_rules(self) -> Rules:
        return replace(self._rules, tripped=self.tripwire.rules) if self.tripwire.rules else self._rules

    def may_probe(self, request: Request) -> bool:
        """Whether the crawler may send a request of its own, which is not recorded."""
        decision = self.decide_own(request).decision
        self.audit.note_probe(f"{request.method} {request.path}", decision.passes, decision.reason)
        return decision.passes

    async def send_read(self, request: Request, template: str = "") -> GateExchange | None:
        """Send and record a request of the crawler's own. Returns None, and records nothing, if the policy holds it."""
        request.headers = self.upstream.with_credentials(request.origin, request.headers)
        exchange = self.decide_own(request)
        if exchange.is_held:
            self.audit.note_probe(exchange.names.operation, passes=False, reason=exchange.decision.reason)
            return None
        exchange.template = template
        try:
            await fetch(exchange, self.upstream)
        except (aiohttp.ClientError, OSError, ValueError) as error:
            exchange.fail(error)
        self._note_outcome(exchange)
        self.report(exchange)
        return exchange

    async def fetch_headers(self, request: Request) -> GateResponse:
        """Send a GET without asking the policy, and return its status and headers. The status is 0 if it fails.

        Use it only for a URL that the user configured, or for a request that `may_probe` has passed.
        """
        request.headers = self.upstream.with_credentials(request.origin, {}) | request.headers
        self.made_up_ids.remove_from_headers(request)
        try:
            await self.upstream.throttle(request)
            async with await self.upstream.send(request) as response:
                return GateResponse(response.status, list(response.headers.items()))
        except (aiohttp.ClientError, OSError):
            return GateResponse(0)

    async def _handle(self, origin: str, incoming: web.BaseRequest) -> web.StreamResponse:
        """Handle one request from the browser."""
        sender = self.identity.identify(incoming.headers.get("User-Agent", ""))
        if sender is None or incoming.method == "CONNECT":
            return web.Response(status=403)
        tab = None if sender.tab_number is None else self.state.tabs.get(sender.tab_number)
        headers = {name.lower(): value for name, value in incoming.headers.items()} | {"user-agent": sender.user_agent}
        body = await incoming.read()
        request = Request(incoming.method, origin + incoming.raw_path, headers, body)

        # The gate responds to these itself, and does not record them.
        is_own = request.origin in self._site.sign_in_origins
        if not is_own and (is_tracker(request.host) or _is_from_chromium_itself(request, sender.tab_number)):
            return web.Response(status=403)
        if request.method == "OPTIONS" and "access-control-request-method" in headers:
            return respond(preflight_response(request))
        if self.is_driven_by_person and request.path == CLICK_PATH:
            self._note_click(request, tab)
            return web.Response(status=204)

        if self.is_driven_by_person and tab and headers.get("sec-fetch-site") == "none":  # the person typed a URL
            tab.begin(Trigger(cause=Cause.NAVIGATION))
        # Write the origin in its normal form, without the default port that a tunnel's origin has.
        path_start = request.url.index("/", len("https://"))
        request.url = request.origin + request.url[path_start:]
        request.headers = self.upstream.with_credentials(request.origin, headers)

        exchange = self._decide(request, tab)
        if exchange.is_socket:
            return await self._handle_socket(incoming, exchange)
        if exchange.is_held:
            return await self._hold(exchange)
        if not self.state.sign_in and (cached := self.read_cache.get(request)):
            return respond(self._show(exchange, cached) if self._has_overlay(exchange) else cached)
        return await self._pass(incoming, exchange)

    def _note_click(self, report: Request, tab: TabActivity | None) -> None:
        trigger, sign_in_step = read_click(report)
        for candidate in self.state.possible_tabs(tab):
            candidate.begin(trigger)
            candidate.sign_in = sign_in_step

    def _decide(self, request: Request, tab: TabActivity | None) -> GateExchange:
        """Ask the policy about a request of the browser, and remember the decision."""
        exchange, context = self._ask_policy(request, self._current_rules, tab)
        self.state.note_decision(exchange.key, tab, exchange.decision, context)
        return exchange

    def decide_own(self, request: Request) -> GateExchange:
        """Ask the policy about a request of the crawler's own. It counts as a guess, and safe mode always applies."""
        return self._ask_policy(request, replace(self._current_rules, safe_mode=True), None, is_guess=True)[0]

    def _ask_policy(
        self, request: Request, rules: Rules, tab: TabActivity | None, *, is_guess: bool = False
    ) -> tuple[GateExchange, RequestContext]:
        """The exchange for a request, and what the policy was told. If anything raises, the request is held."""
        key = RequestKey((request.method, request.path), 0)
        context = RequestContext()
        names = OperationNames(request.path)
        try:
            key = self.state.request_key(request)
            context = self.state.context_for(request, key, tab)
            if is_guess:
                context = replace(context, trigger=Trigger(cause=Cause.GUESS), has_passed=False, sign_in=None)
            _, calls = recognise(request)
            names = self._name_operation(request, calls[0].name)
            if self.made_up_ids.are_in_request(request):
                follows_creation = self._overlay is not None and self._overlay.follows_creation(context.trigger)
                context = replace(context, is_made_up=True, follows_creation=follows_creation)
                names = names._replace(rule="")  # no rule would let it pass
            decision = policy.decide(request, rules, context)
            self.made_up_ids.remove_from_headers(request)  # only now, since the Referer shows the cause
        except Exception as error:
            decision = _hold_after_error(error)
        page_id = "" if is_guess else self.state.page_id_for(tab)
        is_new = not context.has_passed
        return GateExchange(request, key, decision, context.trigger, tab, page_id, names, is_new=is_new), context

    def _name_operation(self, request: Request, call: str, method: str = "") -> OperationNames:
        templated = with_segments(request, self.made_up_ids.without_names(self.state.without_ids(request.segments)))
        rule = suggest_rule(templated, call, method=method, is_exact=False)
        kind = suggest_rule(templated, call, method=method, is_exact=True)
        if request.origin not in self._site.own_origins:
            rule = rule.replace(" /", f" {request.origin}/", 1)
        return OperationNames(unquote(rule or kind), rule, kind)

    async def _hold(self, exchange: GateExchange) -> web.Response:
        """Report a held request, and give the browser a mock response."""
        try:
            exchange.response = (self._overlay or self._mocks).response_for(exchange)
        except Exception:  # the request must be recorded even if no mock response can be made
            log.debug("no mock response could be made", exc_info=True)
            exchange.response = GateResponse(503)
        delay = self._mocks.delay_for(exchange.key)
        if exchange.tab and not delay:
            exchange.tab.requests += 1
            if exchange.is_navigation and not exchange.is_shell:
                exchange.tab.held_pages += 1
        self.report(exchange)
        await asyncio.sleep(delay)
        return respond(exchange.response)

    async def _pass(self, incoming: web.BaseRequest, exchange: GateExchange) -> web.StreamResponse:
        """Send a request to the site, and relay the response."""
        with self._track(exchange, exchange.request.text) as tracking:
            try:
                show = partial(self._show, exchange) if self._has_overlay(exchange) else None
                return await relay(incoming, exchange, self.upstream, tracking.close, show)
            except (aiohttp.ClientError, OSError, ValueError) as error:
                exchange.fail(error)
                if exchange.response.status and incoming.transport:
                    incoming.transport.abort()  # half a response must not look like a whole one
                return web.Response(status=502, text=f"har-crawler: {exchange.error}")
            except asyncio.CancelledError:
                exchange.error = BROWSER_LEFT
                exchange.was_cancelled = True
                raise
            finally:
                if not exchange.error:
                    self._note_response(exchange)
                self._note_outcome(exchange)
                self.report(exchange)

    def _track(self, exchange: GateExchange, body: str) -> ExitStack:
        """Make the crawler wait for the request until the result is closed, so that what follows has the same cause."""
        tracking = ExitStack()
        if not exchange.request.headers.get("accept", "").startswith("image/"):
            # A service worker may be fetching for any tab.
            for tab in self.state.possible_tabs(exchange.tab):
                tracking.enter_context(tab.track(exchange.request.url, body, exchange.key.operation))
        return tracking

    def _has_overlay(self, exchange: GateExchange) -> bool:
        with _without_failing():
            return self._overlay is not None and not self.state.sign_in and self._overlay.covers(exchange)
        return False

    def _show(self, exchange: GateExchange, real: GateResponse) -> GateResponse:
        """What the browser gets in the place of a real response."""
        with _without_failing():
            return self._overlay.show(exchange, real) if self._overlay else real
        return real

    def _note_outcome(self, exchange: GateExchange) -> None:
        status, tab = exchange.response.status, exchange.tab
        if 200 <= status < 300:
            has_data = exchange.has_json_data
            self.state.note_response(exchange.key, lambda: exchange.response.value if has_data else None)
            self._mocks.note(exchange)
            self.read_cache.note(exchange)
            if self._overlay:
                with _without_failing():
                    self._overlay.note(exchange)
        elif status == 401 and tab and exchange.key.operation in self.state.succeeded:
            tab.unauthorized += 1

    def _note_response(self, exchange: GateExchange) -> None:
        seconds = time.time() - exchange.started
        for tab in self.state.possible_tabs(exchange.tab):
            tab.note_response(exchange.key.operation, seconds, exchange.trigger, exchange.decision.cause)

    async def _handle_socket(self, incoming: web.BaseRequest, exchange: GateExchange) -> web.StreamResponse:
        """Relay a WebSocket, and ask the policy about each message that the page sends."""
        socket = exchange.request
        sent_markers: set[str] = set()
        replies = Replies()
        awaited = ExitStack()
        handshake = awaited.enter_context(self._track(exchange, ""))

        def expect_reply(message: GateExchange, data: str) -> None:
            is_by_control = message.decision.cause >= Cause.CONTROL
            tracking = awaited.enter_context(self._track(message, data)) if is_by_control else ExitStack()

            def on_reply() -> None:
                tracking.close()
                self._note_response(message)

            replies.expect(data, on_reply)

        def decide(data: str | bytes) -> SocketMessage:
            key, context, names = exchange.key, RequestContext(), exchange.names
            try:
                key = self.state.message_key(socket, data)
                context = self.state.context_for(socket, key, exchange.tab)
                # A control that opened the socket may send on it long after the crawler has moved on.
                if exchange.trigger.cause_of_messages > context.trigger.cause_of_messages:
                    context = replace(context, trigger=exchange.trigger)
                names = self._name_operation(socket, message_name(data), "WS")
                if self.made_up_ids.are_in(data):
                    context, names = replace(context, is_made_up=True), names._replace(rule="")
                decision = policy.decide_message(socket, data, self._current_rules, context)
            except Exception as error:
                decision = _hold_after_error(error)
            self.state.note_decision(key, exchange.tab, decision, context)
            message = GateExchange(socket, key, decision, context.trigger, exchange.tab, exchange.page_id, names)
            if decision.passes:
                # On a held socket the message is listed, but it never reaches the site.
                exchange.passed_messages[names.operation, decision] += 0 if exchange.is_held else 1
                if decision.grade is not Grade.CERTAIN and not exchange.is_held and isinstance(data, str):
                    expect_reply(message, data)
                if self._rules.safe_mode:
                    sent_markers.update(self.tripwire.note_sent(data, names.kind))
            else:  # a held message gets its own entry, which is written at once
                self.report(
                    replace(message, response=exchange.response, messages=[SocketMessage(is_sent=True, data=data)])
                )
            return SocketMessage(is_sent=True, data=data, decision=decision, trigger=context.trigger)

        def on_received(data: str | bytes) -> None:
            replies.receive(data)
            self.tripwire.note_received(data, sent_markers)

        try:
            with awaited:
                return await relay_socket(incoming, exchange, self.upstream, decide, handshake.close, on_received)
        except (aiohttp.ClientError, OSError) as error:
            exchange.fail(error)
            return web.Response(status=502)
        finally:
            self.report(exchange)

    def report(self, exchange: GateExchange) -> None:
        """Give a finished exchange to each observer."""
        for observer in self.observers:
            try:
                observer(exchange)
            except Exception as error:
                self.failure = self.failure or error


def _is_from_chromium_itself(request: Request, tab_number: int | None) -> bool:
    """Whether Chromium is calling Google, which it does whatever its flags say. A page's calls there name the page."""
    is_from_page = tab_number is not None or "referer" in request.headers or is_navigation_request(request)
    return not is_from_page and _BROWSER_SERVICES.search(request.host) is not None


@contextmanager
def _without_failing() -> Iterator[None]:
    """Go on without the overlay if it fails on some response, since the real one will do."""
    try:
        yield
    except Exception:
        log.debug("the overlay failed", exc_info=True)


def _hold_after_error(error: Exception) -> Decision:
    return Decision("unknown", f"the policy failed on it ({type(error).__name__})")
