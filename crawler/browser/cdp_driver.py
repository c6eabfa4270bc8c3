"""The `cdp` driver: Chromium through the DevTools protocol, with no Playwright process."""

import asyncio
import base64
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import Any

from crawler.browser.base import COOKIE_KEYS, PROMPT_TEXT, Browser, Cookie, LaunchSettings, PageFrame, TabOptions
from crawler.browser.cdp_connection import Connection, Json
from crawler.browser.cdp_process import start
from crawler.errors import PageError, TabLostError
from har_to_tools.stopping import cancel_and_wait

_KEY_CODES = {"Enter": 13, "Escape": 27}


@asynccontextmanager
async def launch(settings: LaunchSettings) -> AsyncIterator[Browser]:
    async with start(settings) as connection:
        browser = _Browser(connection)
        # A new page waits until it is watched, or a dialog that it opens at once would never be answered.
        await connection.send("", "Target.setAutoAttach", **_attaching("page"), waitForDebuggerOnStart=True)
        await connection.send("", "Browser.setDownloadBehavior", behavior="deny")
        try:
            yield browser
        finally:
            await browser.stop_tasks()


def _attaching(target_type: str) -> Json:
    return {"autoAttach": True, "flatten": True, "filter": [{"type": target_type}]}


class _Browser:
    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self._tabs: dict[str, _Tab] = {}  # by session
        self._tasks: set[asyncio.Future[None]] = set()
        connection.on_event = self._on_event

    async def new_tab(self, options: TabOptions) -> "_Tab":
        # Each tab gets its own window, because a tab in the background gets no animation frames.
        created = await self.connection.send("", "Target.createTarget", url="about:blank", newWindow=True)
        tab = self._find(created["targetId"])  # Chromium attaches it before it answers
        if tab is None:
            raise TabLostError("the tab is gone")
        tab.on_confirm = options.on_confirm
        await tab.send("Emulation.setUserAgentOverride", userAgent=options.user_agent)
        await tab.add_script(options.script)
        return tab

    async def cookies(self) -> list[Cookie]:
        cookies = (await self.connection.send("", "Storage.getCookies"))["cookies"]
        return [{key: cookie[key] for key in COOKIE_KEYS if key in cookie} for cookie in cookies]

    async def set_cookies(self, cookies: list[Cookie]) -> None:
        await self.connection.send("", "Storage.setCookies", cookies=cookies)

    async def stop_tasks(self) -> None:
        await cancel_and_wait(*self._tasks)

    def spawn(self, work: Awaitable[object]) -> None:
        """Run `work` in the background, until the browser stops."""

        async def ignore_page_errors() -> None:
            with suppress(PageError):
                await work

        task = asyncio.ensure_future(ignore_page_errors())
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    def _find(self, target: str | None) -> "_Tab | None":
        return next((tab for tab in self._tabs.values() if tab.target == target), None)

    def _on_event(self, session: str, method: str, event: Json) -> None:
        if method == "Target.attachedToTarget":
            info = event["targetInfo"]
            new = self._tabs[event["sessionId"]] = _Tab(self, info["targetId"], event["sessionId"])
            if parent := self._tabs.get(session) or self._find(info.get("openerId")):
                new.on_confirm = parent.on_confirm
                (parent.separate_frames if session else parent.popups).append(new)
            self.spawn(new.watch())
        elif method == "Target.detachedFromTarget" and (tab := self._tabs.pop(event["sessionId"], None)):
            tab.mark_lost()
        elif tab := self._tabs.get(session):
            tab.on_event(method, event)


class _Tab:
    def __init__(self, browser: _Browser, target: str, session: str) -> None:
        self.target = target
        self.on_confirm: Callable[[str], None] | None = None
        self.popups: list[_Tab] = []
        self.separate_frames: list[_Tab] = []  # in another process, as a company's policy may demand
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

    async def watch(self) -> None:
        """Ask for the events, and let the page start. A page that waits may answer only after the last command."""
        await asyncio.gather(
            self.send("Page.enable"),
            self.send("Inspector.enable"),
            self.send("Runtime.enable"),
            self.send("Runtime.setMaxCallStackSizeToCapture", size=0),  # or each error and log line costs a trace
            self.send("Emulation.setFocusEmulationEnabled", enabled=True),
            self.send("Target.setAutoAttach", **_attaching("iframe"), waitForDebuggerOnStart=False),
            self.send("Runtime.runIfWaitingForDebugger"),
            return_exceptions=True,
        )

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
            case "Page.javascriptDialogOpening" if self.on_confirm:
                if event["type"] in ("confirm", "prompt"):
                    self.on_confirm(event["message"])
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
        self.separate_frames = [frame for frame in self.separate_frames if not frame.is_closed]
        for child in (*self.separate_frames, *self.popups):
            if not child.is_closed:
                frames += [partial(_evaluate_in_child, frame) for frame in child.frames()]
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
            raise PageError(exception.get("exception", {}).get("description", exception["text"]).partition("\n")[0])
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


async def _evaluate_in_child(frame: PageFrame, expression: str) -> Any:
    """Evaluate in a popup or a separate frame. If it closes, that is an ordinary error: the tab itself is not lost."""
    try:
        return await frame(expression)
    except TabLostError:
        raise PageError("the window closed") from None
