"""The crawl's session: created once, shared by all tabs, and renewed once for all of them when it expires."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from multidict import CIMultiDict

from crawler.browser.session import GatedBrowser
from crawler.browser.window import Window
from crawler.errors import LoginNeededError, NoFormError, PageError, SessionExpiredError
from crawler.gate.sign_in import SignInStep
from crawler.gate.triggers import Trigger
from crawler.login.attempt import SignInAttempt, http_response
from crawler.login.browser_state import BrowserState, SessionSaver
from crawler.login.form import MOVES_ON_WITHIN_SECONDS, FormSignIn, read_login_state
from crawler.login.grant import request_grant
from crawler.login.submission import LoginPageState
from crawler.login.timer import PageTimer
from har_to_tools.auth.failures import SignInFailure, find_failure, is_outage
from har_to_tools.auth.saved_session import WebStorage
from har_to_tools.auth.totp import OneTimeCodes
from har_to_tools.config.site import Site
from har_to_tools.errors import CrawlError, CredentialsRejectedError, SignInError
from har_to_tools.har.request import Request, host_of, split_url
from har_to_tools.http.client import HttpResponse
from har_to_tools.http.connections import basic_authorization
from har_to_tools.privacy.masking import Masker
from har_to_tools.words.sign_in import starts_at_login

_MAX_EMPTY_PAGE_CHECKS = 40
_STORAGE_ADVICE = "If the app keeps its token in the browser, set `login.local_storage` too."


class CrawlSession:
    """Signs the browser in by the site's `login` settings, and signs in again when a tab finds itself signed out."""

    def __init__(self, site: Site, gated: GatedBrowser, masker: Masker) -> None:
        self.generation = 0  # the number of sign-ins so far
        self.home = site.url  # the first page after signing in
        self.lock = asyncio.Lock()  # locked during a renewal, so that the other tabs pause
        self._site = site
        self._login = site.login
        self._browser = gated.browser
        self._gate = gated.gate
        self._masker = masker
        self._state = BrowserState()
        self._saver = SessionSaver(site)
        self._user = site.login.username
        self._was_granted_token = False
        self._uses_basic = site.login.method == "basic"

    async def start(self, window: Window) -> None:
        """Sign in, confirm it, and leave the window on the app's first page."""
        self._gate.observers.append(self._saver.observe)
        await self.apply_configured_credentials(window)
        await self._sign_in(window, is_renewal=False)

    async def save(self, window: Window, path: Path) -> None:
        """Save the session for calls, if signing in took a browser."""
        if self._uses_basic or not (self._has_password or self._login.session):
            return
        state = self._state
        with suppress(PageError):  # the site may have replaced its cookies and tokens since
            latest = await BrowserState.capture(self._browser, window)
            is_on_site = latest.storage[0].origin in self._site.own_origins
            state = latest if is_on_site else BrowserState(latest.cookies, state.storage)
        with suppress(OSError):  # a full disk has already ended the crawl
            self._saver.save(state, path, self._user)

    async def apply_configured_credentials(self, window: Window) -> None:
        """Apply the credentials that need no sign-in: headers, a token, cookies and a saved session."""
        login = self._login
        headers = self._gate.upstream.credentials
        for name, value in login.headers.items():
            headers[name.lower()] = value.get_secret_value()
        token = login.token.get_secret_value() if login.token else ""
        if login.token:
            headers["authorization"] = f"Bearer {token}"
        state = BrowserState.load(login.session) if login.session else BrowserState()
        if login.session:  # it may well be valid, and then nobody signs in as the configured user
            self._user = state.user
        state.cookies += [
            {"name": name, "value": value.get_secret_value(), "domain": host_of(origin), "path": "/"}
            for name, value in login.cookies.items()
            for origin in (self._site.origin, *self._site.hosts)
        ]
        await self._install_state(window, state, token)

    async def share_with(self, window: Window) -> None:
        """Copy the sessionStorage to another tab. It is the only part of the session that tabs do not share."""
        session_storage = [WebStorage(storage.origin, session=storage.session) for storage in self._state.storage]
        await BrowserState([], session_storage, self._state.taken_at).restore_storage(window)

    async def renew(self, window: Window, generation: int) -> bool:
        """Sign in again if the session has expired. Returns whether it had, and is now valid again.

        `generation` is the one that the tab last saw. If another tab has renewed the session since, this tab joins it.
        """
        async with self.lock:
            if generation != self.generation:
                await self.share_with(window)
                await _load_afresh(window, self.home)
                return True
            self._gate.read_cache.clear()
            with self._watch(window) as attempt:
                await _load_afresh(window, self.home)
                state = await read_login_state(window)
                if not state["isWholePage"] and not attempt.is_unauthorised:
                    return False
            await self._sign_in(window, is_renewal=True)
            return True

    @property
    def _has_password(self) -> bool:
        """Whether there is a password to type or to send as HTTP Basic."""
        return bool(self._login.password.get_secret_value()) and self._login.method in ("form", "basic")

    @property
    def _has_only_password(self) -> bool:
        return self._has_password and not (self._login.session or self._login.token or self._login.cookies)

    @property
    def _has_credentials(self) -> bool:
        return bool(self._login.session or self._login.secrets())

    @contextmanager
    def _watch(self, window: Window) -> Iterator[SignInAttempt]:
        """Let sign-in steps from this window pass the gate, and collect its traffic."""
        attempt = SignInAttempt(window.activity, self._site.sign_in_origins)
        self._gate.observers.append(attempt.observe)
        window.activity.sign_in = SignInStep()
        try:
            yield attempt
        finally:
            window.activity.sign_in = None
            self._gate.observers.remove(attempt.observe)
            self._gate.read_cache.clear()

    async def _install_state(self, window: Window, state: BrowserState, token: str) -> None:
        """Put cookies and web storage into the browser. `login.local_storage` is used if the state has no storage."""
        if self._login.local_storage and not state.storage:
            items = {
                key: value.get_secret_value().replace("{token}", token)
                for key, value in self._login.local_storage.items()
            }
            state.storage = [WebStorage(self._site.origin, items)]
        if state.cookies:
            await self._browser.set_cookies(state.cookies)
        if state.storage:
            await state.restore_storage(window)

    async def _sign_in(self, window: Window, *, is_renewal: bool) -> None:
        if self._login.method in ("api", "oauth2"):
            await self._sign_in_by_grant(window)
        try:
            with self._watch(window) as attempt:
                codes = OneTimeCodes(self._login)
                await codes.run_with_retry(lambda: self._sign_in_on_page(window, attempt, codes, is_renewal))
                landing_url = await _current_url(window)
                if split_url(landing_url)[0] not in self._site.own_origins and self._login.url:
                    await window.load(self._site.url, Trigger())
                    landing_url = await _current_url(window)
            self._state = await BrowserState.capture(self._browser, window)
        except PageError as error:
            raise CrawlError(f"The browser failed while signing in: {self._masker.mask_url(str(error))}") from None
        origin = split_url(landing_url)[0]
        if origin not in self._site.own_origins:
            raise SignInError(
                f'The site redirects to {origin}. Crawl that URL, or add to the site: hosts = ["{origin}"]'
            )
        self.home = landing_url if starts_at_login(self._site.url) else self._site.url
        self.generation += 1

    async def _sign_in_by_grant(self, window: Window) -> None:
        grant = await request_grant(self._login, self._gate)
        self._was_granted_token = bool(grant.token)
        if grant.token:
            self._masker.add_secret(grant.token)
            self._gate.upstream.credentials["authorization"] = f"Bearer {grant.token}"
        await self._install_state(window, BrowserState(grant.cookies), grant.token)

    async def _sign_in_on_page(
        self, window: Window, attempt: SignInAttempt, codes: OneTimeCodes, is_renewal: bool
    ) -> None:
        """Open the first page, and give it what it asks for: HTTP Basic, a form, or nothing."""
        state = await self._open_first_page(window, attempt)
        challenge = attempt.basic_challenge
        asks_for_basic = challenge and challenge.request.origin in self._site.own_origins and not state["asks"]
        asks_to_sign_in = state["asks"] or attempt.is_unauthorised
        if self._has_password and (self._uses_basic or asks_for_basic):
            await self._sign_in_by_basic(window, attempt)
        elif self._login.steps or self._has_only_password or (self._has_password and asks_to_sign_in):
            try:
                await FormSignIn(window, self._site, attempt, codes).run()
            except NoFormError:
                # Some apps show their form for a moment as they start, although the session is valid.
                if not is_renewal or attempt.is_unauthorised or not attempt.calls:
                    raise
        elif attempt.is_unauthorised or (state["isWholePage"] and await self._keeps_asking(window, attempt)):
            raise self._signed_out_error(attempt, is_renewal)

    async def _open_first_page(self, window: Window, attempt: SignInAttempt) -> LoginPageState:
        """Open the login page or the site, and return what it shows. With HTTP Basic, nothing is opened yet."""
        window.activity.sign_in = SignInStep()
        if self._uses_basic:
            return await read_login_state(window)
        url = self._login.url if self._login.method == "form" and self._login.url else self._site.url
        await _open_page(window, attempt, url)
        state = await read_login_state(window)
        expects_form = state["isEmpty"] or attempt.is_unauthorised or self._has_only_password
        if expects_form and not state["asks"] and attempt.has_held_first_step:
            window.activity.sign_in = SignInStep(has_begun=True)  # the page draws its form only after that step
            await _open_page(window, attempt, url)
            state = await read_login_state(window)
        return state

    async def _keeps_asking(self, window: Window, attempt: SignInAttempt) -> bool:
        """Whether the login form stays. A slow app may show it only until it has checked the session."""
        if not self._has_credentials or _page_failure(attempt):  # a form that the server sent is final
            return True
        timer = PageTimer()
        while (await read_login_state(window))["isWholePage"]:
            if attempt.is_unauthorised or attempt.outage or timer.has_waited(MOVES_ON_WITHIN_SECONDS):
                return True
            await window.settle()
        return False

    async def _sign_in_by_basic(self, window: Window, attempt: SignInAttempt) -> None:
        """Check the password with a single request first, because a page would send it with every asset."""
        challenge = attempt.basic_challenge
        url = self._site.url.partition("#")[0]
        if challenge and challenge.request.method == "GET":
            url = challenge.request.url
        header = basic_authorization(self._login.username, self._login.password.get_secret_value())
        self._masker.add_secret(header.removeprefix("Basic "))
        request = Request("GET", url, {"authorization": header})
        response = await self._gate.fetch_headers(request)
        subject = "user or password"
        if not response.status:
            raise SignInFailure("unchecked", f"{request.origin} did not respond").to_error(subject)
        failure = find_failure(HttpResponse(request, response.status, CIMultiDict(response.headers), b""))
        if failure and (response.status == 401 or is_outage(response.status)):
            raise failure.to_error(subject)
        self._uses_basic = True
        self._gate.upstream.credentials["authorization"] = header
        await _open_page(window, attempt, self._site.url)
        if attempt.page and (status := attempt.page.response.status) in (401, 403):
            raise SignInFailure("unclear", f"the first page responded with status {status}").to_error(subject)

    def _signed_out_error(self, attempt: SignInAttempt, is_renewal: bool) -> SignInError:
        """Explain why the site asks to sign in, when there is no password to type."""
        if not self._has_credentials:
            return LoginNeededError(
                "The site asks to sign in. Give an account with --user, or under `login` in sites.toml."
            )
        if self._was_granted_token:
            return SignInError(f"The site gave a token, and still asks to sign in. {attempt.outage or _STORAGE_ADVICE}")
        if attempt.outage:
            return SignInFailure("unclear", attempt.outage).to_error()
        failure = _page_failure(attempt)
        if failure and failure.kind != "refused":
            return failure.to_error()
        if self._login.session:
            return SessionExpiredError("The saved session has expired. Make a new one with `har-crawler login`.")
        verb = "no longer accepts" if is_renewal else "did not accept"
        return CredentialsRejectedError(f"The site {verb} the configured credentials. {_STORAGE_ADVICE}")


async def _load_afresh(window: Window, url: str) -> None:
    await window.tab.goto("about:blank")  # otherwise a hash route would load nothing
    await window.load(url, Trigger())


async def _open_page(window: Window, attempt: SignInAttempt, url: str) -> None:
    """Load a page, check that it arrived, and wait until it shows something."""
    attempt.reset()
    with suppress(PageError):  # the gate knows more about the failure than the browser does
        await _load_afresh(window, url)
    if attempt.page is None:
        raise CrawlError(f"The browser did not load {split_url(url)[0]}. It refuses some ports, such as 6000.")
    attempt.check_page_loaded(url)
    for _ in range(_MAX_EMPTY_PAGE_CHECKS):  # an app that is still starting shows nothing yet
        if attempt.is_unauthorised or not (await read_login_state(window))["isEmpty"]:
            return
        await window.settle()


async def _current_url(window: Window) -> str:
    page = await window.call("scan", [])
    return str(page["url"])


def _page_failure(attempt: SignInAttempt) -> SignInFailure | None:
    return find_failure(http_response(attempt.page)) if attempt.page else None
