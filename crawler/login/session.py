"""The crawl's session: made once, shared by all tabs, and renewed once for all when it is lost."""

import asyncio
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial

from multidict import CIMultiDict

from crawler.browser.session import GatedBrowser
from crawler.browser.window import Window
from crawler.errors import CrawlError, CredentialsRejectedError, PageError, SignInError
from crawler.gate.sign_in import SignInStep
from crawler.gate.triggers import Trigger
from crawler.login.attempt import Attempt, answer_of
from crawler.login.failures import error_for
from crawler.login.form import MOVES_ON_WITHIN_SECONDS, FormSignIn, NoFormError, sign_in_state
from crawler.login.patience import Patience
from crawler.login.saved import BrowserState
from crawler.login.tokens import request_grant
from har_to_tools.auth.failures import Failure, failure_in, is_outage
from har_to_tools.auth.saved_session import Storage
from har_to_tools.auth.totp import OneTimeCodes
from har_to_tools.config.site import Site
from har_to_tools.har.request import Request, host_of, split_url
from har_to_tools.http.client import HttpResponse
from har_to_tools.http.connections import basic_authorization
from har_to_tools.privacy.masking import Masker

_SIGN_IN_PAGE = re.compile(r"log_?-?[io]n|sign_?-?in|/auth\b|/sso\b", re.I)
_STORAGE_ADVICE = "If the app keeps its token in the browser, set `login.local_storage` too."


class Session:
    def __init__(self, site: Site, gated: GatedBrowser, masker: Masker) -> None:
        self.generation = 0  # rises with each sign-in
        self.home = site.url  # where a signed-in visit starts
        self.lock = asyncio.Lock()  # held during a renewal; tabs pause at it
        self._site = site
        self._login = site.login
        self._gated = gated
        self._masker = masker
        self._state = BrowserState()
        self._was_granted_token = False
        self._uses_basic = site.login.method == "basic"

    async def start(self, window: Window) -> None:
        """Sign in, confirm it, and leave the window on the app's first page."""
        await self.use_configured(window)
        await self._sign_in(window, is_renewal=False)

    async def use_configured(self, window: Window) -> None:
        login, headers = self._login, self._gated.gate.upstream.credentials
        headers |= {name.lower(): value.get_secret_value() for name, value in login.headers.items()}
        if login.token:
            headers["authorization"] = f"Bearer {login.token.get_secret_value()}"
        saved = BrowserState.load(login.session) if login.session else BrowserState()
        saved.cookies += [
            {"name": name, "value": value.get_secret_value(), "domain": host_of(origin), "path": "/"}
            for name, value in login.cookies.items()
            for origin in (self._site.origin, *self._site.hosts)
        ]
        await self._install(window, saved, login.token.get_secret_value() if login.token else "")

    async def share_with(self, window: Window) -> None:
        """Each tab has a sessionStorage of its own."""
        storage = [Storage(one.origin, session=one.session) for one in self._state.storage]
        await BrowserState([], storage, self._state.taken_at).restore_storage(window)

    async def renew(self, window: Window, generation: int) -> bool:
        """Whether the session had been lost, and is good again. `generation` is the one that the tab knew."""
        async with self.lock:
            if generation != self.generation:
                await self.share_with(window)
                await window.tab.goto("about:blank")
                await window.load(self.home, Trigger())
                return True
            self._gated.gate.repeats.clear()
            with self._watching(window) as attempt:
                await window.tab.goto("about:blank")  # or a hash route would load nothing
                await window.load(self.home, Trigger())
                if not (await sign_in_state(window))[1]["isWholePage"] and not attempt.is_unauthorized:
                    return False
            await self._sign_in(window, is_renewal=True)
            return True

    @contextmanager
    def _watching(self, window: Window) -> Iterator[Attempt]:
        gate, attempt = self._gated.gate, Attempt(window.activity, self._site.sign_in_origins)
        gate.observers.append(attempt.observe)
        window.activity.sign_in = SignInStep()
        try:
            yield attempt
        finally:
            window.activity.sign_in = None
            gate.observers.remove(attempt.observe)
            gate.repeats.clear()

    async def _install(self, window: Window, state: BrowserState, token: str) -> None:
        items = {
            key: value.get_secret_value().replace("{token}", token) for key, value in self._login.local_storage.items()
        }
        state.storage += [Storage(self._site.origin, items)] if items and not state.storage else []
        if state.cookies:
            await self._gated.browser.set_cookies(state.cookies)
        if state.storage:
            await state.restore_storage(window)

    async def _sign_in(self, window: Window, *, is_renewal: bool) -> None:
        login, gate = self._login, self._gated.gate
        if login.method in ("api", "oauth2"):
            grant = await request_grant(login, gate)
            self._was_granted_token = bool(grant.token)
            if grant.token:
                self._masker.add_secret(grant.token)
                gate.upstream.credentials["authorization"] = f"Bearer {grant.token}"
            await self._install(window, BrowserState(grant.cookies), grant.token)
        try:
            with self._watching(window) as attempt:
                codes = OneTimeCodes(login)
                sign_in = partial(self._open_and_sign_in, window, attempt, codes, is_renewal)
                await codes.retry_with_next(sign_in, CredentialsRejectedError)
                view = await window.call("scan", [])
                if split_url(view["url"])[0] not in self._site.own_origins and login.url:
                    await window.load(self._site.url, Trigger())
                    view = await window.call("scan", [])
            self._state = await BrowserState.take(self._gated.browser, window)
        except PageError as error:
            raise CrawlError(f"The browser failed while signing in: {self._masker.url(str(error))}") from None
        self._check_arrived(view["url"])
        self.home = (
            view["url"]
            if _SIGN_IN_PAGE.search(self._site.url.partition("://")[2].partition("/")[2])
            else self._site.url
        )
        self.generation += 1

    def _check_arrived(self, url: str) -> None:
        origin = split_url(url)[0]
        if origin not in self._site.own_origins:
            raise SignInError(
                f'The site leads on to {origin}. Crawl that URL, or add to the site: hosts = ["{origin}"]'
            )

    async def _open_and_sign_in(self, window: Window, attempt: Attempt, codes: OneTimeCodes, is_renewal: bool) -> None:
        login = self._login
        window.activity.sign_in = SignInStep()
        has_password = bool(login.password.get_secret_value()) and login.method in ("form", "basic")
        if not self._uses_basic:
            await self._open(window, attempt, (login.url if login.method == "form" else None) or self._site.url)
        _, state = await sign_in_state(window)
        is_stuck = state["isEmpty"] or attempt.is_unauthorized or (has_password and not self._has_other_way)
        if not state["asks"] and is_stuck and attempt.has_held_a_step and not self._uses_basic:
            window.activity.sign_in = SignInStep(has_begun=True)  # the page draws its form only after that step
            await self._open(window, attempt, (login.url if login.method == "form" else None) or self._site.url)
            _, state = await sign_in_state(window)
        challenge = attempt.challenge
        is_prompted = challenge and challenge.request.origin in self._site.own_origins and not state["asks"]
        if has_password and (self._uses_basic or is_prompted):
            await self._basic(window, attempt)
        elif login.steps or (has_password and (state["asks"] or attempt.is_unauthorized or not self._has_other_way)):
            try:
                await FormSignIn(window, self._site, attempt, codes).run()
            except NoFormError:
                # Some apps show their form for a moment as they start, though the session is good.
                if not is_renewal or attempt.is_unauthorized or not attempt.calls:
                    raise
        elif attempt.is_unauthorized or (state["isWholePage"] and await self._keeps_asking(window, attempt)):
            raise self._signed_out(attempt, is_renewal)

    async def _keeps_asking(self, window: Window, attempt: Attempt) -> bool:
        """A slow app may show its form until it has checked the session. One that the server sent is final."""
        if not (self._login.session or self._login.secrets()) or (attempt.page and failure_in(answer_of(attempt.page))):
            return True
        patience = Patience()
        while (await sign_in_state(window))[1]["isWholePage"]:
            if attempt.is_unauthorized or attempt.outage or patience.has_waited(MOVES_ON_WITHIN_SECONDS):
                return True
            await window.settle()
        return False

    @property
    def _has_other_way(self) -> bool:
        return bool(self._login.session or self._login.token or self._login.cookies)

    async def _open(self, window: Window, attempt: Attempt, url: str) -> None:
        attempt.forget()
        with suppress(PageError):  # the gate's own account of the failure says more
            await window.tab.goto("about:blank")
            await window.load(url, Trigger())
        if attempt.page is None:
            raise CrawlError(f"The browser did not load {split_url(url)[0]}. It refuses some ports, such as 6000.")
        attempt.check_reached(url)
        for _ in range(40):  # an app that is still starting shows nothing yet
            if attempt.is_unauthorized or not (await sign_in_state(window))[1]["isEmpty"]:
                return
            await window.settle()

    async def _basic(self, window: Window, attempt: Attempt) -> None:
        """One request alone carries the password first: a page would send it with every asset."""
        gate = self._gated.gate
        probe = attempt.challenge.request if attempt.challenge and attempt.challenge.request.method == "GET" else None
        header = basic_authorization(self._login.username, self._login.password.get_secret_value())
        self._masker.add_secret(header.removeprefix("Basic "))
        url = probe.url if probe else self._site.url.partition("#")[0]
        request = Request("GET", url, {"authorization": header})
        response = await gate.ask(request)
        if not response.status:
            raise error_for(Failure("unjudged", f"{request.origin} gave no answer"))
        failure = failure_in(HttpResponse(request, response.status, CIMultiDict(response.headers), b""))
        if failure and (response.status == 401 or is_outage(response.status)):
            raise error_for(failure)
        self._uses_basic = True
        gate.upstream.credentials["authorization"] = header
        await self._open(window, attempt, self._site.url)
        if attempt.page and attempt.page.response.status in (401, 403):
            raise error_for(Failure("unclear", f"the first page answered with status {attempt.page.response.status}"))

    def _signed_out(self, attempt: Attempt, is_renewal: bool) -> SignInError:
        login = self._login
        if not (login.session or login.secrets()):
            return SignInError("The site asks to sign in. Give an account with --user, or under `login` in sites.toml.")
        if self._was_granted_token:
            return SignInError(f"The site gave a token, and still asks to sign in. {attempt.outage or _STORAGE_ADVICE}")
        if attempt.outage:
            return error_for(Failure("unclear", attempt.outage), "credentials")
        if attempt.page and (failure := failure_in(answer_of(attempt.page))) and failure.kind != "refused":
            return error_for(failure, "credentials")
        if login.session:
            return CredentialsRejectedError("The saved session has expired. Make a new one with `har-crawler login`.")
        verb = "no longer accepts" if is_renewal else "did not accept"
        return CredentialsRejectedError(f"The site {verb} the configured credentials. {_STORAGE_ADVICE}")
