"""The gate. `Upstream` is the only way to the site, and nothing reaches it without a decision that passes."""

import asyncio
import time
from collections.abc import Callable
from contextlib import AsyncExitStack, ExitStack
from dataclasses import replace
from typing import Self
from urllib.parse import unquote

import aiohttp
from aiohttp import web

from crawler.gate import policy
from crawler.gate.audit import Audit
from crawler.gate.clicks import CLICK_PATH, clicked
from crawler.gate.exchange import BROWSER_LEFT, Exchange, GateResponse, Message, Names
from crawler.gate.identity import Identity, is_browser_chatter
from crawler.gate.listener import Listener
from crawler.gate.mocks import Mocks, RepeatedReads, preflight
from crawler.gate.policy import Circumstances, Decision, Rules
from crawler.gate.relay import relay, respond
from crawler.gate.sockets import relay_socket
from crawler.gate.state import History, Signature
from crawler.gate.tabs import PATIENCE_SECONDS, TabActivity
from crawler.gate.triggers import Trigger
from crawler.gate.tripwire import Tripwire
from crawler.gate.upstream import Upstream
from har_to_tools.config.rules import rule_for
from har_to_tools.config.site import Site
from har_to_tools.har.bodies import is_json
from har_to_tools.har.noise import is_tracker
from har_to_tools.har.request import Request
from har_to_tools.http.connections import explain
from har_to_tools.protocols.registry import recognise
from har_to_tools.safety.messages import message_name
from har_to_tools.safety.urls import with_segments
from har_to_tools.safety.verdict import Cause

_MAX_PARSED_BYTES = 4 << 20
Observer = Callable[[Exchange], None]


class Gate:
    def __init__(self, site: Site, *, safe_mode: bool = True, tripwire: Tripwire | None = None) -> None:
        self.identity = Identity()
        self.history = History()
        self.upstream = Upstream(site)
        self.repeats = RepeatedReads()
        self.tripwire = tripwire or Tripwire()
        self.audit = Audit()
        self.observers: list[Observer] = [self.tripwire.observe]  # each is given every exchange as it ends
        self.failure: Exception | None = None  # the first that an observer raised, such as a full disk
        self.takes_clicks = False  # whether a person drives the browser
        self._site = site
        base = tuple(Request("GET", site.url).segments)
        self._rules = Rules(
            site.allow, site.deny + site.exclude_urls, safe_mode, base if site.url.endswith("/") else base[:-1]
        )
        self._mocks = Mocks()
        self._stack = AsyncExitStack()

    async def __aenter__(self) -> Self:
        await self._stack.enter_async_context(self.upstream)
        self.listener = await self._stack.enter_async_context(Listener(self._handle))
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._stack.aclose()

    def new_tab(self) -> tuple[int, TabActivity]:
        number = max(self.history.tabs, default=-1) + 1
        return number, self.history.tabs.setdefault(number, TabActivity())

    @property
    def _rules_now(self) -> Rules:
        return replace(self._rules, tripped=self.tripwire.rules) if self.tripwire.rules else self._rules

    def may_probe(self, request: Request) -> bool:
        """For a request of the crawler's own, which nothing on a page vouches for."""
        rules = replace(self._rules_now, safe_mode=True)
        try:
            decision = policy.decide(request, rules, Circumstances(Trigger(cause=Cause.GUESS)))
        except Exception as error:
            decision = _failed(error)
        self.audit.note_probe(f"{request.method} {request.path}", decision.passes, decision.reason)
        return decision.passes

    async def ask(self, request: Request) -> GateResponse:
        """The status and headers for a GET that the user named, or that a page has sent before. 0 if it fails."""
        request.headers = self.upstream.with_credentials(request.origin, {}) | request.headers
        try:
            await self.upstream.wait_for_turn(request)
            async with await self.upstream.send(request) as response:
                return GateResponse(response.status, list(response.headers.items()))
        except (aiohttp.ClientError, OSError):
            return GateResponse(0)

    async def _handle(self, origin: str, incoming: web.BaseRequest) -> web.StreamResponse:
        sender = self.identity.read(incoming.headers.get("User-Agent", ""))
        if sender is None or incoming.method == "CONNECT":
            return web.Response(status=403)
        user_agent, number = sender
        tab = self.history.tabs.get(-1 if number is None else number)
        headers = {name.lower(): value for name, value in incoming.headers.items()} | {"user-agent": user_agent}
        body = await incoming.read()
        request = Request(incoming.method, origin + incoming.raw_path, headers, body)
        is_own = request.origin in self._site.sign_in_origins
        if not is_own and (is_tracker(request.host) or is_browser_chatter(request, number)):
            return web.Response(status=403)
        if request.method == "OPTIONS" and "access-control-request-method" in headers:
            return respond(preflight(request))
        if self.takes_clicks and request.path == CLICK_PATH:
            trigger, step = clicked(request)
            for one in [tab] if tab else self.history.tabs.values():
                one.begin(trigger)
                one.sign_in = step
            return web.Response(status=204)
        if self.takes_clicks and tab and headers.get("sec-fetch-site") == "none":  # the person typed an address
            tab.begin(Trigger(cause=Cause.NAVIGATION))
        request.url = request.origin + request.url[request.url.index("/", len("https://")) :]
        request.headers = self.upstream.with_credentials(request.origin, headers)
        exchange = self._judge(request, tab)
        if exchange.is_socket:
            return await self._socket(incoming, exchange)
        if exchange.is_held:
            return await self._hold(exchange)
        if not self.history.sign_in and (repeat := self.repeats.get(request)):
            return respond(repeat)
        return await self._pass(incoming, exchange)

    def _judge(self, request: Request, tab: TabActivity | None) -> Exchange:
        key = Signature((request.method, request.path), 0)
        now = Circumstances()
        names = Names(request.path)
        try:
            key = self.history.signature(request)
            now = self.history.circumstances(request, key, tab)
            names = self._names(request, recognise(request)[1][0].name)
            decision = policy.decide(request, self._rules_now, now)
        except Exception as error:
            decision = _failed(error)
        self.history.note(key, tab, decision, now)
        return Exchange(
            request, key, decision, now.trigger, tab, tab.page_id if tab else "", names, is_new=not now.has_passed
        )

    def _names(self, request: Request, call: str, method: str = "") -> Names:
        templated = with_segments(request, self.history.without_ids(request.segments))
        rule, kind = (rule_for(templated, call, method=method, is_exact=is_exact) for is_exact in (False, True))
        if request.origin not in self._site.own_origins:
            rule = rule.replace(" /", f" {request.origin}/", 1)
        return Names(unquote(rule or kind), rule, kind)

    async def _hold(self, exchange: Exchange) -> web.Response:
        try:
            exchange.response = self._mocks.answer(exchange)
        except Exception:  # the request must be recorded even if no fitting response can be made
            exchange.response = GateResponse(503)
        delay = self._mocks.delay_for(exchange.key)
        if exchange.tab and not delay:
            exchange.tab.requests += 1
            exchange.tab.held_pages += exchange.is_navigation and not exchange.is_shell
        self.report(exchange)
        await asyncio.sleep(delay)
        return respond(exchange.response)

    async def _pass(self, incoming: web.BaseRequest, exchange: Exchange) -> web.StreamResponse:
        with ExitStack() as waiting:
            if not exchange.request.headers.get("accept", "").startswith("image/"):
                # A service worker may be fetching for any tab.
                for tab in [exchange.tab] if exchange.tab else self.history.tabs.values():
                    waiting.enter_context(tab.waiting_for(exchange.request, exchange.key.operation))
            try:
                return await relay(incoming, exchange, self.upstream, waiting.close)
            except (aiohttp.ClientError, OSError, ValueError) as error:
                exchange.error = explain(error)
                if exchange.response.status and incoming.transport:
                    incoming.transport.abort()  # half a response must not look like a whole one
                return web.Response(status=502, text=f"har-crawler: {exchange.error}")
            except asyncio.CancelledError:
                exchange.error = BROWSER_LEFT
                raise
            finally:
                self._note_outcome(exchange)
                self.report(exchange)

    def _note_outcome(self, exchange: Exchange) -> None:
        status, tab = exchange.response.status, exchange.tab
        if 200 <= status < 300:
            is_data = is_json(exchange.response.media) and not exchange.is_asset and exchange.size < _MAX_PARSED_BYTES
            self.history.note_response(exchange.key, lambda: exchange.response.value if is_data else None)
            self._mocks.note(exchange)
            self.repeats.note(exchange)
        elif status == 401 and tab and exchange.key.operation in self.history.succeeded:
            tab.unauthorized += 1
        if tab and not exchange.error and time.time() - exchange.sent < PATIENCE_SECONDS:
            tab.answered_quickly(exchange.key.operation)

    async def _socket(self, incoming: web.BaseRequest, exchange: Exchange) -> web.StreamResponse:
        socket, typed = exchange.request, set[str]()

        def may_pass(data: str | bytes) -> bool:
            key, now, names = exchange.key, Circumstances(), exchange.names
            try:
                key = self.history.message_signature(socket, data)
                now = self.history.circumstances(socket, key, exchange.tab)
                names = self._names(socket, message_name(data), "WS")
                decision = policy.decide_message(socket, data, self._rules_now, now)
            except Exception as error:
                decision = _failed(error)
            self.history.note(key, exchange.tab, decision, now)
            if decision.passes:
                exchange.passed_messages[names.operation, decision] += not exchange.is_held
                if self._rules.safe_mode:
                    typed.update(self.tripwire.note_sent(data, names.kind))
            else:  # an entry of its own, written at once
                held = Exchange(socket, key, decision, now.trigger, exchange.tab, exchange.page_id, names)
                self.report(replace(held, response=exchange.response, messages=[Message(True, data)]))
            return decision.passes

        try:
            return await relay_socket(
                incoming, exchange, self.upstream, may_pass, lambda data: self.tripwire.note_received(data, typed)
            )
        except (aiohttp.ClientError, OSError) as error:
            exchange.error = explain(error)
            return web.Response(status=502)
        finally:
            self.report(exchange)

    def report(self, exchange: Exchange) -> None:
        for observer in self.observers:
            try:
                observer(exchange)
            except Exception as error:
                self.failure = self.failure or error


def _failed(error: Exception) -> Decision:
    return Decision("unknown", f"the policy failed on it ({type(error).__name__})")
