"""The gate. `Upstream` is the only way to the site, and nothing reaches it without a decision that passes."""

import asyncio
import time
from collections.abc import Callable
from contextlib import AsyncExitStack, ExitStack
from dataclasses import replace
from typing import Self

import aiohttp
from aiohttp import web

from crawler.gate import policy
from crawler.gate.exchange import Exchange, Message, Reply
from crawler.gate.history import PATIENCE_SECONDS, History, Signature, TabActivity
from crawler.gate.identity import Identity, is_browser_chatter
from crawler.gate.listener import Listener
from crawler.gate.policy import Circumstances, Decision, Rules
from crawler.gate.relay import relay, respond
from crawler.gate.replies import Mocks, RepeatedReads, preflight
from crawler.gate.sign_in import SignInStep
from crawler.gate.sockets import relay_socket
from crawler.gate.triggers import Intent, Trigger, intent_of
from crawler.gate.upstream import Upstream
from har_to_tools.net import explain
from har_to_tools.sites import Site
from har_to_tools.traffic import Request, is_tracker

# A page that a person drives reports each click here, before the click takes effect.
CLICK_PATH = "/.har-crawler/click"
Observer = Callable[[Exchange], None]


class Gate:
    def __init__(self, site: Site, *, safe_mode: bool = True) -> None:
        self.identity = Identity()
        self.history = History()
        self.upstream = Upstream(site)
        self.repeats = RepeatedReads()
        self.observers: list[Observer] = []  # each is given every exchange as it ends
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

    def would_pass(self, request: Request) -> bool:
        try:
            return policy.decide(request, replace(self._rules, safe_mode=True), Circumstances()).passes
        except Exception:
            return False

    async def ask(self, request: Request) -> Reply:
        """The status and headers for a GET that the user named, or that a page has sent before. 0 if it fails."""
        request.headers = self.upstream.with_credentials(request.origin, {}) | request.headers
        try:
            await self.upstream.wait_for_turn(request)
            async with await self.upstream.send(request) as reply:
                return Reply(reply.status, list(reply.headers.items()))
        except (aiohttp.ClientError, OSError):
            return Reply(0)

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
            self._note_click(request, tab)
            return web.Response(status=204)
        request.url = request.origin + request.url[request.url.index("/", len("https://")) :]
        request.headers = self.upstream.with_credentials(request.origin, headers)
        exchange = self._judge(request, tab)
        if exchange.is_socket:
            return await self._socket(incoming, exchange)
        if exchange.is_held:
            return self._hold(exchange)
        if not self.history.sign_in and (repeat := self.repeats.get(request)):
            return respond(repeat)
        return await self._pass(incoming, exchange)

    def _note_click(self, request: Request, tab: TabActivity | None) -> None:
        said = dict(request.query)
        label = said.get("label", "")[:80]
        # Signing in is exempt from a click on a sign-in form or link until the next click.
        step = {"form": SignInStep(is_secret=True), "link": SignInStep()}.get(said.get("signIn", ""))
        for one in [tab] if tab else self.history.tabs.values():
            one.begin(Trigger(label, Intent.LOOKS if step else intent_of(label), said.get("page", "")))
            one.sign_in = step

    def _judge(self, request: Request, tab: TabActivity | None) -> Exchange:
        key = Signature((request.method, request.path))
        now = Circumstances()
        try:
            key = self.history.signature(request)
            now = self.history.circumstances(key, tab)
            decision = policy.decide(request, self._rules, now)
        except Exception as error:
            decision = _failed(error)
        self.history.note(key, tab, decision, now)
        return Exchange(request, key, decision, now.trigger, tab, tab.page_id if tab else "")

    def _hold(self, exchange: Exchange) -> web.Response:
        try:
            exchange.reply = self._mocks.answer(exchange)
        except Exception:  # the request must be recorded even if no fitting reply can be made
            exchange.reply = Reply(503)
        if exchange.tab:
            exchange.tab.requests += 1
        self.report(exchange)
        return respond(exchange.reply)

    async def _pass(self, incoming: web.BaseRequest, exchange: Exchange) -> web.StreamResponse:
        with ExitStack() as waiting:
            if not exchange.request.headers.get("accept", "").startswith("image/"):
                # A service worker may be fetching for any tab.
                for tab in [exchange.tab] if exchange.tab else self.history.tabs.values():
                    waiting.enter_context(tab.waiting_for(exchange.request, exchange.key))
            try:
                return await relay(incoming, exchange, self.upstream, waiting.close)
            except (aiohttp.ClientError, OSError, ValueError) as error:
                exchange.error = explain(error)
                if exchange.reply.status and incoming.transport:
                    incoming.transport.abort()  # half a reply must not look like a whole one
                return web.Response(status=502, text=f"har-crawler: {exchange.error}")
            except asyncio.CancelledError:
                exchange.error = "the browser stopped listening"
                raise
            finally:
                self._note_outcome(exchange)
                self.report(exchange)

    def _note_outcome(self, exchange: Exchange) -> None:
        status, tab = exchange.reply.status, exchange.tab
        if 200 <= status < 300:
            self.history.succeeded.add(exchange.key)
            self._mocks.note(exchange)
            self.repeats.note(exchange)
        elif status == 401 and tab and exchange.key in self.history.succeeded:
            tab.unauthorized += 1
        if tab and not exchange.error and time.time() - exchange.sent < PATIENCE_SECONDS:
            tab.answered_quickly(exchange.key)

    async def _socket(self, incoming: web.BaseRequest, exchange: Exchange) -> web.StreamResponse:
        def may_pass(data: str | bytes) -> bool:
            key = self.history.message_signature(exchange.request, data)
            now = self.history.circumstances(key, exchange.tab)
            try:
                decision = policy.decide_message(exchange.request, data, self._rules, now)
            except Exception as error:
                decision = _failed(error)
            self.history.note(key, None, decision, now)
            if not decision.passes:  # an entry of its own, written at once
                held = [Message(True, data)]
                self.report(
                    replace(exchange, decision=decision, trigger=now.trigger, messages=held, started=time.time())
                )
            return decision.passes

        try:
            return await relay_socket(incoming, exchange, self.upstream, may_pass, lambda data: None)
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
