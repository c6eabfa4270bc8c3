"""Signing in through the site's own form. Each credential is submitted once, so that no account gets locked."""

import asyncio
import time
import warnings
from contextlib import suppress
from typing import Any

import pyotp

from crawler.browser.base import Frame
from crawler.browser.window import Window
from crawler.errors import CredentialsRejectedError, PageError, SignInError, TabLostError
from crawler.gate.sign_in import SignInStep
from crawler.gate.triggers import Trigger
from crawler.login.attempt import Attempt
from har_to_tools.sites import Site, Step

APPEARS_WITHIN_SECONDS = 10.0
# A form that is still there this long after the site answered was refused.
REFUSED_AFTER_SECONDS = 4.0
_MAX_PAGES = 6
_BY_HAND = "Give the steps in `login.steps`, or sign in by hand with `har-crawler login`."
State = dict[str, Any]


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
    def __init__(self, window: Window, site: Site, attempt: Attempt) -> None:
        self._window = window
        self._site = site
        self._login = site.login
        self._attempt = attempt
        self._origins = sorted(site.sign_in_origins)

    async def run(self) -> None:
        if self._login.steps:
            await self._run_steps()
            given = {"username", "password", "code"}
            _, state = await self._await_change(["username", "password", "code"])
        else:
            given, state = await self._run_unaided()
        refused = any(step.reply.status in (400, 401, 403, 422, 423, 429) for step in self._attempt.steps[-1:])
        if state["asks"] or refused or (state["complaint"] and not self._attempt.calls):
            raise self._failure(state, given)

    async def _run_unaided(self) -> tuple[set[str], State]:
        given: set[str] = set()
        frame, state = await self._find_form()
        first_asked = state["asks"]
        for _ in range(_MAX_PAGES):
            asks = state["asks"]
            if "password" in given and asks == ["username"] != first_asked and not state["isWholePage"]:
                return given, state | {"asks": []}  # some other field of the app, such as an invitation
            if not asks or asks[-1] in given or ("password" in given and "code" not in asks):
                break
            await self._submit(frame, state)
            given.update(asks)
            frame, state = await self._await_change(asks)
            if not state["asks"] and "password" not in given:
                frame, state = await self._find_form()
        return given, state

    async def _find_form(self) -> tuple[Frame, State]:
        deadline = time.monotonic() + APPEARS_WITHIN_SECONDS
        reload_at = time.monotonic() + APPEARS_WITHIN_SECONDS / 5
        links_left = 2
        while True:
            frame, state = await sign_in_state(self._window)
            if state["asks"]:
                return frame, state
            if state["hasLink"] and links_left:
                links_left -= 1
                self._window.activity.sign_in = SignInStep(has_begun=True)
                with suppress(PageError):
                    await self._window.call("followSignInLink", frame=frame)
            elif time.monotonic() > reload_at and self._attempt.is_unauthorized:
                # Apps that send a refused visitor to their form often break on the way. A person would reload.
                reload_at = float("inf")
                with suppress(PageError):
                    await self._window.call("reload")
            elif time.monotonic() > deadline:
                advice = self._attempt.advice() or f"If the site needs no account, leave the user out. {_BY_HAND}"
                raise NoFormError(f"No sign-in form was found at {state['origin']}. {advice}")
            await self._window.settle()

    def _value(self, part: str) -> str:
        if part != "code":
            return self._login.username if part == "username" else self._login.password.get_secret_value()
        if not self._login.totp_secret:
            raise SignInError("The site asks for a one-time code. Set `login.totp_secret`, or use `har-crawler login`.")
        with warnings.catch_warnings(action="ignore"):  # the site chose the secret's length, not the user
            return pyotp.TOTP(self._login.totp_secret.get_secret_value()).now()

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

    async def _await_change(self, asked: list[str]) -> tuple[Frame, State]:
        """Wait until the page stops asking for what it was given, or has clearly refused it."""
        deadline = time.monotonic() + 6 * APPEARS_WITHIN_SECONDS
        steps, quiet_since = -1, time.monotonic()
        was_clear = False
        while True:
            await self._window.settle(30, patience=30)
            frame, state = await sign_in_state(self._window)
            now = time.monotonic()
            if steps != len(self._attempt.steps):
                steps, quiet_since = len(self._attempt.steps), now
            is_same = bool(state["asks"]) and state["asks"][-1] in asked
            is_clear = not is_same and not state["isEmpty"]
            # Twice in a row: a form often gives way to a spinner, and comes back with the error.
            if (is_clear and was_clear) or (is_same and state["complaint"] and steps):
                return frame, state
            if now - quiet_since > REFUSED_AFTER_SECONDS * (1 if is_same else 3) or now > deadline:
                return frame, state
            was_clear = is_clear
            await asyncio.sleep(0.15)

    def _failure(self, state: State, given: set[str]) -> SignInError:
        if self._attempt.held and not self._attempt.steps:
            return SignInError(f"Signing in did not work, and the gate held a request. {self._attempt.advice()}")
        said = f' It says: "{state["complaint"]}".' if state["complaint"] else ""
        what = "one-time code" if state["asks"] == ["code"] and "code" in given else "user or password"
        return CredentialsRejectedError(f"The site did not accept the {what}.{said} It was tried once only.")

    async def _run_steps(self) -> None:
        typed: list[str] = []
        for number, step in enumerate(self._login.steps, 1):
            self._window.activity.begin(Trigger("Sign in"))
            if step.goto:
                await self._window.load(step.goto, Trigger("Sign in"))
                continue
            value = step.value
            for name, part in (("{username}", "username"), ("{totp}", "code"), ("{password}", "password")):
                if name in step.value:
                    typed.append(self._value(part))
                    value = value.replace(name, typed[-1])
            secrets = tuple(text for text in typed if text != self._login.username)
            self._window.activity.sign_in = SignInStep(secrets or tuple(typed), bool(secrets), has_begun=True)
            await self._run_step(number, step, value)
            await self._window.settle(30, patience=30)

    async def _run_step(self, number: int, step: Step, value: str) -> None:
        kind, selector = (
            ("fill", step.fill) if step.fill else ("click", step.click) if step.click else ("", step.wait_for)
        )
        if await self._window.call("invalidSelectors", [selector]):
            raise SignInError(f"Sign-in step {number}: '{selector}' is not a CSS selector.")
        deadline = time.monotonic() + APPEARS_WITHIN_SECONDS
        while time.monotonic() < deadline:
            for frame in self._window.tab.frames():
                try:
                    outcome = await self._window.call("signInStep", selector, kind, value, self._origins, frame=frame)
                except PageError:
                    outcome = "done" if kind == "click" else "missing"  # the click navigated
                if outcome == "done":
                    return
                if outcome != "missing":
                    raise self._refuse_origin(outcome)
            await self._window.settle()
        raise SignInError(
            f"Sign-in step {number}: nothing visible matches '{selector}'. {self._attempt.advice()}".strip()
        )
