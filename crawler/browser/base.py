"""The interface of a browser driver. It is small, because the page scripts do the rest under any driver."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, Protocol

Cookie = dict[str, Any]  # with the keys below
COOKIE_KEYS = ("name", "value", "domain", "path", "expires", "httpOnly", "secure", "sameSite")
VIEWPORT = (1440, 900)
PROMPT_TEXT = "example"  # entered into a native prompt that has no default


@dataclass(frozen=True)
class LaunchSettings:
    """How to start Chromium."""

    executable: str
    flags: tuple[str, ...]
    is_visible: bool
    is_sandboxed: bool


@dataclass(frozen=True)
class TabOptions:
    """How to set up a new tab."""

    user_agent: str
    script: str  # runs in every document of the tab, before the page's own scripts
    on_confirm: Callable[[str], None] | None  # called before a native dialog is accepted; None leaves it to a person


# Evaluates an expression in one frame and awaits its JSON value. Raises `PageError`.
PageFrame = Callable[[str], Awaitable[Any]]


class Tab(Protocol):
    """One browser tab. Its methods raise `PageError`, or `TabLostError` if the tab is gone."""

    async def goto(self, url: str) -> None:
        """Return once the navigation has committed or was cancelled. Raises `PageError` if it fails."""

    def frames(self) -> list[PageFrame]:
        """The main frame first, then its frames, then the windows that it opened."""

    async def add_script(self, script: str) -> None:
        """Run the script in every document that the tab loads from now on."""

    async def press(self, key: str) -> None:
        """Press Enter or Escape, as a person would."""

    async def type(self, text: str) -> None:
        """Type a line of text with the real keyboard, into whatever has the focus."""

    async def click(self, x: float, y: float) -> None:
        """Click with the real mouse, at a point of the main frame."""

    async def screenshot(self) -> bytes: ...

    async def close_popups(self) -> None: ...

    async def close(self) -> None: ...

    @property
    def is_closed(self) -> bool: ...


class Browser(Protocol):
    """A running browser. Its tabs share their cookies."""

    async def new_tab(self, options: TabOptions) -> Tab: ...

    async def cookies(self) -> list[Cookie]: ...

    async def set_cookies(self, cookies: list[Cookie]) -> None: ...
