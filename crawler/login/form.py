"""Signs in through the site's own form. Each credential is submitted once, so that no account gets locked."""

import asyncio
from contextlib import suppress
from typing import NamedTuple

from crawler.browser.base import PageFrame
from crawler.browser.window import Window
from crawler.errors import CodeNeededError, NoFormError, PageError, TabLostError
from crawler.gate.sign_in import SignInStep
from crawler.gate.triggers import Trigger
from crawler.login.attempt import SignInAttempt
from crawler.login.submission import LoginPageState, Submission
from crawler.login.timer import PageTimer
from har_to_tools.auth.failures import SignInFailure
from har_to_tools.auth.totp import OneTimeCodes
from har_to_tools.config.site import Site
from har_to_tools.errors import SignInError, SignInUnclearError

APPEARS_WITHIN_SECONDS = 10.0  # for a form, or the element of a step, to show
REACTS_WITHIN_SECONDS = 4.0  # for the page to change, once the site has refused or failed
MOVES_ON_WITHIN_SECONDS = 20.0  # for the page to change, while nothing shows a failure

_POLL_SECONDS = 0.15
_TYPING_SECONDS = 2  # for the page to react to what was typed
_SLOW_SERVER_SECONDS = 30
_MAX_PAGES = 6
_MAX_LINKS = 2
_MAX_HANGS = 3
_MAX_QUOTED_LENGTH = 200
# The password is filled in last, so that a placeholder inside it is left alone.
_PLACEHOLDERS = {"{username}": "username", "{totp}": "code", "{password}": "password"}
_NO_FORM_ADVICE = (
    "If the site needs no account, leave the user out. "
    "Give the steps in `login.steps`, or sign in by hand with `har-crawler login`."
)


class LoginFrame(NamedTuple):
    """A frame, and what it shows."""

    frame: PageFrame
    state: LoginPageState


async def find_login_frame(window: Window) -> LoginFrame:
    """Return the frame that asks for credentials, or else the main frame."""
    while True:
        try:
            frames = [LoginFrame(frame, state) for frame, state in await window.call_everywhere("signInState")]
        except TabLostError:
            raise
        except PageError:  # the page navigated meanwhile
            await window.settle()
        else:
            return next((frame for frame in frames if frame.state["asks"]), frames[0])


async def read_login_state(window: Window) -> LoginPageState:
    """Return what the page shows of signing in."""
    return (await find_login_frame(window)).state


class FormSignIn:
    """Fills in and submits the login form on the window's page, by itself or by the steps in `login.steps`."""

    def __init__(self, window: Window, site: Site, attempt: SignInAttempt, codes: OneTimeCodes) -> None:
        self._window = window
        self._site = site
        self._login = site.login
        self._attempt = attempt
        self._codes = codes
        self._origins = sorted(site.sign_in_origins)
        self._typed_fields: list[str] = []  # "username", "password" or "code", in the order of typing
        self._state_before: LoginPageState | None = None  # the page when the last of them was typed

    async def run(self) -> None:
        """Sign in, or raise `SignInError`."""
        try:
            state = await (self._run_steps() if self._login.steps else self._run_automatically())
            await self._check_signed_in(state)
        except PageError as error:
            if not self._attempt.secrets:
                raise
            failure = self._attempt.failure or SignInFailure("unclear", f"the browser failed: {error}")
            raise self._error(failure) from None

    # Without configured steps

    async def _run_automatically(self) -> LoginPageState:
        """Fill in each page of the form. Returns the state of the last page."""
        typed = self._typed_fields
        frame, state = await self._find_form()
        began_with_username_alone = state["asks"] == ["username"]
        for _ in range(_MAX_PAGES):
            asks = state["asks"]
            has_typed_password = "password" in typed
            is_stray_username = asks == ["username"] and not began_with_username_alone and not state["isWholePage"]
            if has_typed_password and is_stray_username:
                state["asks"] = []  # it is some other field of the app, such as an invitation
                break
            if not asks or asks[-1] in typed or (has_typed_password and "code" not in asks):
                break
            await self._submit(frame, state)
            frame, state = await self._wait_for_change(asks)
            if not state["asks"] and typed == ["username"] and not self._attempt.outage:
                frame, state = await self._find_form()
        return state

    async def _find_form(self) -> LoginFrame:
        """Wait for a form to appear. Follows a sign-in link or reloads the page, if that may help."""
        timer = PageTimer()
        links_left = _MAX_LINKS
        may_reload = True
        while True:
            frame, state = await find_login_frame(self._window)
            if state["asks"]:
                return LoginFrame(frame, state)
            if state["hasLink"] and links_left:
                links_left -= 1
                self._window.activity.sign_in = SignInStep(has_begun=True)
                with suppress(PageError):
                    await self._window.call("followSignInLink", frame=frame)
            elif may_reload and self._attempt.is_unauthorised and timer.has_waited(APPEARS_WITHIN_SECONDS / 5):
                # Apps that send a refused visitor to their form often break on the way. A person would reload.
                may_reload = False
                with suppress(PageError):
                    await self._window.call("reload")
            elif timer.has_waited(APPEARS_WITHIN_SECONDS):
                if self._attempt.outage:
                    raise self._error(SignInFailure("unchecked", self._attempt.outage))
                advice = self._attempt.allow_rule_advice() or _NO_FORM_ADVICE
                raise NoFormError(f"No login form was found at {state['origin']}. {advice}")
            await self._window.settle()

    async def _submit(self, frame: PageFrame, state: LoginPageState) -> None:
        """Type what the page asks for, and submit it."""
        if state["origin"] not in self._origins:
            raise _untrusted_origin_error(state["origin"])
        values = {field: self._value_for(field) for field in state["asks"]}
        secrets = tuple(value for field, value in values.items() if field != "username")
        self._attempt.reset()
        self._attempt.secrets = secrets
        self._state_before = state
        self._typed_fields.extend(values)
        self._window.activity.sign_in = SignInStep(secrets or tuple(values.values()), is_secret=bool(secrets))
        self._window.activity.begin(Trigger("Sign in"))
        with suppress(PageError):  # submitting may navigate before the script returns
            await self._window.call("typeSignIn", self._origins, values, frame=frame)
            await self._window.settle(_TYPING_SECONDS)
            if "code" in values and self._attempt.steps:
                return  # a complete code often submits itself
            if not await self._window.call("submitSignIn", frame=frame):
                await self._window.tab.press("Enter")

    # With configured steps

    async def _run_steps(self) -> LoginPageState:
        """Run `login.steps`. Returns the state of the last page."""
        typed_values: list[str] = []
        self._state_before = (await self._inspect()).state
        for number, step in enumerate(self._login.steps, 1):
            self._window.activity.begin(Trigger("Sign in"))
            if step.goto:
                await self._window.load(step.goto, Trigger("Sign in"))
                continue
            self._open_gate_for(typed_values)
            selector = step.fill or step.click or step.wait_for or ""
            frame = await self._find_element(number, selector)
            text = step.value
            for placeholder, field in _PLACEHOLDERS.items():
                if placeholder in step.value:
                    value = self._value_for(field)
                    text = text.replace(placeholder, value)
                    typed_values.append(value)
                    self._typed_fields.append(field)
                    self._state_before = (await self._inspect()).state
            self._open_gate_for(typed_values)
            if not step.wait_for:
                await self._run_step(frame, selector, "fill" if step.fill else "click", text)
            await self._wait_until_idle()
        return (await self._wait_for_change(["username", "password", "code"])).state

    def _open_gate_for(self, typed_values: list[str]) -> None:
        """Let requests that carry these values pass the gate."""
        secrets = tuple(value for value in typed_values if value != self._login.username)
        self._attempt.secrets = secrets
        self._window.activity.sign_in = SignInStep(
            secrets or tuple(typed_values), is_secret=bool(secrets), has_begun=True
        )

    async def _find_element(self, step_number: int, selector: str) -> PageFrame:
        """Wait for a visible element that matches the selector, and return its frame."""
        if await self._window.call("invalidSelectors", [selector]):
            raise SignInError(f"Sign-in step {step_number}: '{selector}' is not a CSS selector.")
        timer = PageTimer()
        while not timer.has_waited(APPEARS_WITHIN_SECONDS):
            for frame in self._window.tab.frames():
                with suppress(PageError):  # the page navigated meanwhile
                    if await self._window.call("showsAll", [selector], frame=frame):
                        return frame
            await self._window.settle()
        attempt = self._attempt
        message = f"Sign-in step {step_number}: nothing visible matches '{selector}'. {attempt.allow_rule_advice()}"
        if not attempt.secrets or not (attempt.response or attempt.failure):
            raise SignInError(message.strip())
        # The password has been sent, and a wrong password is the usual reason.
        await self._check_signed_in((await self._inspect()).state)
        raise SignInUnclearError(message.strip())

    async def _run_step(self, frame: PageFrame, selector: str, action: str, text: str) -> None:
        with suppress(PageError):  # a click may navigate before the script returns
            if origin := await self._window.call("signInStep", selector, action, text, self._origins, frame=frame):
                raise _untrusted_origin_error(origin)

    # Shared by both

    def _value_for(self, field: str) -> str:
        if field == "username":
            return self._login.username
        if field == "password":
            return self._login.password.get_secret_value()
        if not self._codes.has_secret:
            raise CodeNeededError(
                "The site asks for a one-time code. Set `login.totp_secret`, or use `har-crawler login`."
            )
        return self._codes.generate()

    async def _inspect(self) -> LoginFrame:
        """As `find_login_frame`, but it also recognises a form by the selectors in `login.steps`."""
        frame, state = await find_login_frame(self._window)
        selectors = [
            step.fill for step in self._login.steps if "{username}" in step.value or "{password}" in step.value
        ]
        with suppress(PageError):  # the page navigated meanwhile
            if selectors and not state["asks"] and await self._window.call("showsAll", selectors):
                state["asks"] = ["password"]
        return LoginFrame(frame, state)

    def _submission(self, state_after: LoginPageState) -> Submission:
        return Submission(self._attempt, self._state_before or state_after, state_after)

    async def _wait_until_idle(self) -> None:
        """Wait for the page, and try again if the tab seems to hang: it does while a form waits for a slow server."""
        for _ in range(_MAX_HANGS):
            with suppress(TabLostError):
                await self._window.settle(_SLOW_SERVER_SECONDS, request_timeout=_SLOW_SERVER_SECONDS)
                return
        await self._window.settle()

    async def _wait_for_change(self, submitted_fields: list[str]) -> LoginFrame:
        """Wait until the page stops asking for the fields that were submitted, or has had its time to."""
        attempt = self._attempt
        timer = PageTimer()
        step_count = 0
        had_moved_on = False
        while True:
            await self._wait_until_idle()
            current = await self._inspect()
            state = current.state
            if step_count != len(attempt.steps):
                step_count = len(attempt.steps)
                timer.restart()
            submission = self._submission(state)
            asks_again = bool(state["asks"]) and state["asks"][-1] in submitted_fields
            if asks_again and submission.is_decided and submission.site_message:
                return current
            shows_message = submission.shows_only_message and not state["isEmpty"]
            may_still_navigate = state["isEmpty"] or (shows_message and not attempt.failure)
            has_moved_on = not asks_again and not may_still_navigate
            # Twice in a row, because a form often gives way to a spinner and then comes back with an error.
            if has_moved_on and had_moved_on:
                return current
            is_decided = submission.is_decided or (shows_message and attempt.response is not None)
            if timer.has_waited(REACTS_WITHIN_SECONDS if is_decided else MOVES_ON_WITHIN_SECONDS):
                return current
            had_moved_on = has_moved_on
            await asyncio.sleep(_POLL_SECONDS)

    async def _check_signed_in(self, state: LoginPageState) -> None:
        """Raise unless the site has accepted the credentials."""
        attempt = self._attempt
        submission = self._submission(state)
        if state["asks"]:
            if attempt.held and attempt.response is None and attempt.failure is None:
                raise SignInError(
                    f"Signing in did not work, and the gate held a request. {attempt.allow_rule_advice()}"
                )
            raise self._error(submission.failure, submission.site_message)
        if attempt.failure and (submission.shows_only_message or attempt.has_surely_failed):
            raise self._error(attempt.failure, submission.site_message)
        if submission.shows_only_message:
            await self._window.load(self._site.url, Trigger())
            if (await self._inspect()).state["asks"]:
                failure = SignInFailure("unclear", "it showed only a message, and then asked again")
                raise self._error(failure, " ".join(state["lines"])[:_MAX_QUOTED_LENGTH])

    def _error(self, failure: SignInFailure, page_message: str = "") -> SignInError:
        """Return the error for a failure. It quotes the page, unless the failure quotes the same words."""
        subject = "user or password"
        advice = []
        if page_message and page_message not in failure.site_message:
            advice.append(f'It says: "{page_message}".')
        if "code" in self._typed_fields:
            subject = "one-time code" if len(self._attempt.secrets) == 1 else "user, password or one-time code"
            if failure.kind == "refused":
                advice.append("Check `login.totp_secret` and the clock.")
        return failure.to_error(subject, " ".join(advice))


def _untrusted_origin_error(origin: str) -> SignInError:
    return SignInError(
        f"The login form is on {origin}, which is not the site's own origin, so nothing was typed. "
        f'If you trust it, pass --sign-in-origin {origin}, or add under `login`: origins = ["{origin}"]'
    )
