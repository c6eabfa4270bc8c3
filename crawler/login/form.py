"""Signing in through the site's own form. Each credential is submitted once, so that no account gets locked."""

import asyncio
from contextlib import suppress

from crawler.browser.base import Frame
from crawler.browser.window import Window
from crawler.errors import PageError, SignInError, SignInUnclearError, TabLostError
from crawler.gate.sign_in import SignInStep
from crawler.gate.triggers import Trigger
from crawler.login.attempt import Attempt
from crawler.login.failures import State, Submission, error_for
from crawler.login.patience import Patience
from har_to_tools.auth.failures import Failure
from har_to_tools.auth.totp import OneTimeCodes
from har_to_tools.config.site import Site

APPEARS_WITHIN_SECONDS = 10.0
# How long a form may stay: once the site has turned it down or failed, and while nothing says so.
REACTS_WITHIN_SECONDS = 4.0
MOVES_ON_WITHIN_SECONDS = 20.0
_MAX_PAGES = 6
_MAX_HANGS = 3
_BY_HAND = "Give the steps in `login.steps`, or sign in by hand with `har-crawler login`."


class NoFormError(SignInError):
    """The page never asked for credentials."""


async def sign_in_state(window: Window) -> tuple[Frame, State]:
    """The frame that asks for credentials, or else the main one."""
    while True:
        try:
            answers = await window.call_everywhere("signInState")
        except TabLostError:
            raise
        except PageError:  # it navigated meanwhile
            await window.settle()
        else:
            return next((answer for answer in answers if answer[1]["asks"]), answers[0])


class FormSignIn:
    def __init__(self, window: Window, site: Site, attempt: Attempt, codes: OneTimeCodes) -> None:
        self._window = window
        self._site = site
        self._login = site.login
        self._attempt = attempt
        self._codes = codes
        self._origins = sorted(site.sign_in_origins)
        self._given: list[str] = []  # the parts that were typed, in order
        self._before: State = {}  # the page as the last of them was typed

    async def run(self) -> None:
        try:
            state = await (self._run_steps() if self._login.steps else self._run_unaided())
            await self._confirm(state)
        except PageError as error:
            if not self._attempt.secrets:
                raise
            raise self._error(self._attempt.failure or Failure("unclear", f"the browser failed: {error}")) from None

    async def _run_unaided(self) -> State:
        given = self._given
        frame, state = await self._find_form()
        first_asked = state["asks"]
        for _ in range(_MAX_PAGES):
            asks = state["asks"]
            if "password" in given and asks == ["username"] != first_asked and not state["isWholePage"]:
                return state | {"asks": []}  # some other field of the app, such as an invitation
            if not asks or asks[-1] in given or ("password" in given and "code" not in asks):
                break
            await self._submit(frame, state)
            frame, state = await self._await_change(asks)
            if not state["asks"] and given == ["username"] and not self._attempt.outage:
                frame, state = await self._find_form()
        return state

    async def _confirm(self, state: State) -> None:
        """Raises unless the site has let us in."""
        attempt = self._attempt
        submission = Submission(attempt, self._before, state)
        if state["asks"] and attempt.held and attempt.answer is None and attempt.failure is None:
            raise SignInError(f"Signing in did not work, and the gate held a request. {attempt.advice()}")
        if state["asks"]:
            raise self._error(submission.failure, submission.complaint)
        if attempt.failure and (submission.is_bare or attempt.has_surely_failed):
            raise self._error(attempt.failure, submission.complaint)
        if submission.is_bare:
            await self._window.load(self._site.url, Trigger())
            if (await self._look())[1]["asks"]:
                failure = Failure("unclear", "it answered with a bare page, and then asked again")
                raise self._error(failure, " ".join(state["lines"])[:200])

    def _error(self, failure: Failure, complaint: str = "") -> SignInError:
        subject = "user or password"
        said = f'It says: "{complaint}".' if complaint and complaint not in failure.reason else ""
        if "code" in self._given:
            subject = "one-time code" if len(self._attempt.secrets) == 1 else "user, password or one-time code"
            said += " Check `login.totp_secret` and the clock." if failure.kind == "refused" else ""
        return error_for(failure, subject, said.lstrip())

    async def _look(self) -> tuple[Frame, State]:
        """A form that needs `steps` is known only by their selectors."""
        frame, state = await sign_in_state(self._window)
        fields = [step.fill for step in self._login.steps if "{username}" in step.value or "{password}" in step.value]
        with suppress(PageError):  # it navigated meanwhile
            if fields and not state["asks"] and await self._window.call("showsAll", fields):
                state["asks"] = ["password"]
        return frame, state

    async def _find_form(self) -> tuple[Frame, State]:
        patience = Patience()
        links_left, may_reload = 2, True
        while True:
            frame, state = await sign_in_state(self._window)
            if state["asks"]:
                return frame, state
            if state["hasLink"] and links_left:
                links_left -= 1
                self._window.activity.sign_in = SignInStep(has_begun=True)
                with suppress(PageError):
                    await self._window.call("followSignInLink", frame=frame)
            elif may_reload and self._attempt.is_unauthorized and patience.has_waited(APPEARS_WITHIN_SECONDS / 5):
                # Apps that send a refused visitor to their form often break on the way. A person would reload.
                may_reload = False
                with suppress(PageError):
                    await self._window.call("reload")
            elif patience.has_waited(APPEARS_WITHIN_SECONDS):
                if self._attempt.outage:
                    raise self._error(Failure("unjudged", self._attempt.outage))
                advice = self._attempt.advice() or f"If the site needs no account, leave the user out. {_BY_HAND}"
                raise NoFormError(f"No sign-in form was found at {state['origin']}. {advice}")
            await self._window.settle()

    def _value(self, part: str) -> str:
        if part != "code":
            return self._login.username if part == "username" else self._login.password.get_secret_value()
        if not self._codes.has_secret:
            raise SignInError("The site asks for a one-time code. Set `login.totp_secret`, or use `har-crawler login`.")
        return self._codes.take()

    def _refuse_origin(self, origin: str) -> SignInError:
        return SignInError(
            f"The sign-in form is on {origin}, which is not the site's own, so nothing was typed. "
            f'If you trust it, pass --sign-in-origin {origin}, or add under `login`: origins = ["{origin}"]'
        )

    async def _submit(self, frame: Frame, state: State) -> None:
        if state["origin"] not in self._origins:
            raise self._refuse_origin(state["origin"])
        values = {part: self._value(part) for part in state["asks"]}
        secrets = tuple(value for part, value in values.items() if part != "username")
        self._attempt.forget()
        self._attempt.secrets, self._before = secrets, state
        self._given += values
        self._window.activity.sign_in = SignInStep(secrets or tuple(values.values()), bool(secrets))
        self._window.activity.begin(Trigger("Sign in"))
        with suppress(PageError):  # submitting may navigate before the answer comes back
            await self._window.call("typeSignIn", self._origins, values, frame=frame)
            await self._window.settle(2)
            # A complete code often submits itself.
            if not ("code" in values and self._attempt.steps) and not await self._window.call(
                "submitSignIn", frame=frame
            ):
                await self._window.tab.press("Enter")

    async def _settle(self) -> None:
        """A tab seems to hang while its form waits for a slow server."""
        for _ in range(_MAX_HANGS):
            with suppress(TabLostError):
                await self._window.settle(30, patience=30)
                return
        await self._window.settle()

    async def _await_change(self, asked: list[str]) -> tuple[Frame, State]:
        """Wait until the page stops asking for what it was given, or has had its time to."""
        patience, steps, was_clear = Patience(), 0, False
        while True:
            await self._settle()
            frame, state = await self._look()
            if steps != len(self._attempt.steps):
                steps = len(self._attempt.steps)
                patience.restart()
            is_same = bool(state["asks"]) and state["asks"][-1] in asked
            submission = Submission(self._attempt, self._before, state)
            is_bare = submission.is_bare and not state["isEmpty"]  # it may yet lead on
            is_clear = not (is_same or state["isEmpty"] or (is_bare and not self._attempt.failure))
            # Twice in a row: a form often gives way to a spinner, and comes back with the error.
            if (is_clear and was_clear) or (is_same and submission.is_settled and submission.complaint):
                return frame, state
            has_spoken = submission.is_settled or (is_bare and self._attempt.answer is not None)
            if patience.has_waited(REACTS_WITHIN_SECONDS if has_spoken else MOVES_ON_WITHIN_SECONDS):
                return frame, state
            was_clear = is_clear
            await asyncio.sleep(0.15)

    async def _run_steps(self) -> State:
        typed: list[str] = []
        _, self._before = await self._look()
        for number, step in enumerate(self._login.steps, 1):
            self._window.activity.begin(Trigger("Sign in"))
            if step.goto:
                await self._window.load(step.goto, Trigger("Sign in"))
                continue
            self._open_gate(typed)
            selector = step.fill or step.click or step.wait_for or ""
            frame = await self._find_element(number, selector)
            value = step.value
            for name, part in (("{username}", "username"), ("{totp}", "code"), ("{password}", "password")):
                if name in step.value:
                    typed.append(self._value(part))
                    value = value.replace(name, typed[-1])
                    self._given.append(part)
                    _, self._before = await self._look()
            self._open_gate(typed)
            if not step.wait_for:
                await self._run_step(frame, selector, "fill" if step.fill else "click", value)
            await self._settle()
        return (await self._await_change(["username", "password", "code"]))[1]

    def _open_gate(self, typed: list[str]) -> None:
        secrets = self._attempt.secrets = tuple(text for text in typed if text != self._login.username)
        self._window.activity.sign_in = SignInStep(secrets or tuple(typed), bool(secrets), has_begun=True)

    async def _find_element(self, number: int, selector: str) -> Frame:
        if await self._window.call("invalidSelectors", [selector]):
            raise SignInError(f"Sign-in step {number}: '{selector}' is not a CSS selector.")
        patience = Patience()
        while not patience.has_waited(APPEARS_WITHIN_SECONDS):
            for frame in self._window.tab.frames():
                with suppress(PageError):  # it navigated meanwhile
                    if await self._window.call("showsAll", [selector], frame=frame):
                        return frame
            await self._window.settle()
        missing = f"Sign-in step {number}: nothing visible matches '{selector}'. {self._attempt.advice()}".strip()
        if not self._attempt.secrets or not (self._attempt.answer or self._attempt.failure):
            raise SignInError(missing)
        # The password has gone out, and a wrong one is the usual reason.
        await self._confirm((await self._look())[1])
        raise SignInUnclearError(missing)

    async def _run_step(self, frame: Frame, selector: str, kind: str, value: str) -> None:
        with suppress(PageError):  # a click may navigate before the answer comes back
            if foreign := await self._window.call("signInStep", selector, kind, value, self._origins, frame=frame):
                raise self._refuse_origin(foreign)
