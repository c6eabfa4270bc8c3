"""The `cdp` driver: Chromium through the DevTools protocol, with no Playwright process."""

import asyncio
import base64
from collections.abc import AsyncIterator, Awaitable
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import Any

from crawler.browser.base import COOKIE_KEYS, PROMPT_TEXT, Browser, Cookie, LaunchSettings, PageFrame, TabOptions
from crawler.browser.cdp_connection import Connection, Json, start
from crawler.errors import PageError, TabLostError

_KEY_CODES = {"Enter": 13, "Escape": 27}


@asynccontextmanager
async def launch(settings: LaunchSettings) -> AsyncIterator[Browser]:
    async with start(settings) as connection:
        browser = _Browser(connection)
        await connection.send("", "Target.setDiscoverTargets", discover=True)
        await connection.send("", "Browser.setDownloadBehavior", behavior="deny")
        try:
            yield browser
        finally:
            await browser.stop_tasks()


class _Browser:
    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self._tabs: dict[str, _Tab] = {}  # by session
        self._tasks: set[asyncio.Future[None]] = set()
        connection.on_event = self._on_event

    async def new_tab(self, options: TabOptions) -> "_Tab":
        # Each tab gets its own window, because a tab in the background gets no animation frames.
        created = await self.connection.send("", "Target.createTarget", url="about:blank", newWindow=True)
        tab = await self._attach(created["targetId"], options)
        await tab.send("Emulation.setUserAgentOverride", userAgent=options.user_agent)
        await tab.send("Emulation.setFocusEmulationEnabled", enabled=True)
        await tab.add_script(options.script)
        return tab

    async def cookies(self) -> list[Cookie]:
        cookies = (await self.connection.send("", "Storage.getCookies"))["cookies"]
        return [{key: cookie[key] for key in COOKIE_KEYS if key in cookie} for cookie in cookies]

    async def set_cookies(self, cookies: list[Cookie]) -> None:
        await self.connection.send("", "Storage.setCookies", cookies=cookies)

    async def stop_tasks(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def spawn(self, work: Awaitable[object]) -> None:
        """Run `work` in the background, until the browser stops."""

        async def ignore_page_errors() -> None:
            with suppress(PageError):
                await work

        task = asyncio.ensure_future(ignore_page_errors())
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _attach(self, target: str, options: TabOptions, opener: "_Tab | None" = None) -> "_Tab":
        session = (await self.connection.send("", "Target.attachToTarget", targetId=target, flatten=True))["sessionId"]
        tab = self._tabs[session] = _Tab(self, target, session, options)
        if opener:
            opener.popups.append(tab)
        await asyncio.gather(tab.send("Page.enable"), tab.send("Runtime.enable"), tab.send("Inspector.enable"))
        return tab

    def _on_event(self, session: str, method: str, event: Json) -> None:
        if method == "Target.targetCreated" and event["targetInfo"]["type"] == "page":
            info = event["targetInfo"]
            if opener := next((tab for tab in self._tabs.values() if tab.target == info.get("openerId")), None):
                self.spawn(self._attach(info["targetId"], opener.options, opener))
        elif method == "Target.detachedFromTarget" and (tab := self._tabs.pop(event["sessionId"], None)):
            tab.mark_lost()
        elif tab := self._tabs.get(session):
            tab.on_event(method, event)


class _Tab:
    def __init__(self, browser: _Browser, target: str, session: str, options: TabOptions) -> None:
        self.target = target
        self.options = options
        self.popups: list[_Tab] = []
        self._browser = browser
        self._session = session
        self._contexts: dict[str, int] = {}  # the id of the execution context, by frame id
        self._is_lost = False

    @property
    def is_closed(self) -> bool:
        return self._is_lost or self._browser.connection.is_closed

    def mark_lost(self) -> None:
        self._is_lost = True
        self._browser.connection.abandon(self._session)

    async def send(self, method: str, **parameters: Any) -> Json:
        if self.is_closed:
            raise TabLostError("the tab is gone")
        return await self._browser.connection.send(self._session, method, **parameters)

    def on_event(self, method: str, event: Json) -> None:
        match method:
            case "Runtime.executionContextCreated" if event["context"].get("auxData", {}).get("isDefault"):
                self._contexts[event["context"]["auxData"]["frameId"]] = event["context"]["id"]
            case "Runtime.executionContextDestroyed":
                self._contexts = {
                    frame_id: context_id
                    for frame_id, context_id in self._contexts.items()
                    if context_id != event["executionContextId"]
                }
            case "Runtime.executionContextsCleared":
                self._contexts = {}
            case "Inspector.targetCrashed":
                self.mark_lost()
            case "Page.javascriptDialogOpening" if self.options.on_confirm:
                if event["type"] in ("confirm", "prompt"):
                    self.options.on_confirm(event["message"])
                text = event.get("defaultPrompt") or PROMPT_TEXT
                self._browser.spawn(self.send("Page.handleJavaScriptDialog", accept=True, promptText=text))

    async def goto(self, url: str) -> None:
        error = (await self.send("Page.navigate", url=url)).get("errorText", "")
        if error and not _is_harmless_navigation_error(error):
            raise PageError(error)

    def frames(self) -> list[PageFrame]:
        frames: list[PageFrame] = [self._evaluate]
        for frame_id, context_id in self._contexts.items():
            if frame_id != self.target:  # the main frame has the id of the target
                frames.append(partial(self._evaluate, contextId=context_id))
        for popup in self.popups:
            if not popup.is_closed:
                frames += [partial(_evaluate_in_popup, frame) for frame in popup.frames()]
        return frames

    async def _evaluate(self, expression: str, **context: int) -> Any:
        response = await self.send(
            "Runtime.evaluate",
            expression=expression,
            awaitPromise=True,
            returnByValue=True,
            userGesture=True,
            **context,
        )
        if exception := response.get("exceptionDetails"):
            raise PageError(exception.get("exception", {}).get("description", exception["text"]))
        return response["result"].get("value")

    async def add_script(self, script: str) -> None:
        await self.send("Page.addScriptToEvaluateOnNewDocument", source=script)

    async def press(self, key: str) -> None:
        event = {"key": key, "code": key, "windowsVirtualKeyCode": _KEY_CODES[key]}
        await self.send("Input.dispatchKeyEvent", type="keyDown", text="\r" if key == "Enter" else "", **event)
        await self.send("Input.dispatchKeyEvent", type="keyUp", **event)

    async def type(self, text: str) -> None:
        for character in text:
            code = ord(character.upper()) if character.isascii() and character.isalnum() else 0
            event = {"key": character, "windowsVirtualKeyCode": code}
            await self.send("Input.dispatchKeyEvent", type="keyDown", text=character, **event)
            await self.send("Input.dispatchKeyEvent", type="keyUp", **event)

    async def click(self, x: float, y: float) -> None:
        await self.send("Input.dispatchMouseEvent", type="mouseMoved", x=x, y=y)
        for kind in ("mousePressed", "mouseReleased"):
            await self.send("Input.dispatchMouseEvent", type=kind, x=x, y=y, button="left", clickCount=1)

    async def screenshot(self) -> bytes:
        return base64.b64decode((await self.send("Page.captureScreenshot"))["data"])

    async def close_popups(self) -> None:
        while self.popups:
            await self.popups.pop().close()

    async def close(self) -> None:
        await self.close_popups()
        with suppress(PageError):
            await self._browser.connection.send("", "Target.closeTarget", targetId=self.target)


def _is_harmless_navigation_error(error: str) -> bool:
    """Whether the navigation was only cancelled, or got an error status. Chromium reports this only as text."""
    return "ERR_ABORTED" in error or "RESPONSE_CODE" in error


async def _evaluate_in_popup(frame: PageFrame, expression: str) -> Any:
    """Evaluate in a popup. If it closes, that is an ordinary error: the tab itself is not lost."""
    try:
        return await frame(expression)
    except TabLostError:
        raise PageError("the window closed") from None
