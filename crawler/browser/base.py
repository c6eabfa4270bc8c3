"""What the crawler needs of a browser. All else is done by the page scripts, the same under any driver."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, Protocol

Cookie = dict[str, Any]  # name, value, domain, path, expires, httpOnly, secure, sameSite
COOKIE_KEYS = ("name", "value", "domain", "path", "expires", "httpOnly", "secure", "sameSite")
VIEWPORT = (1440, 900)


@dataclass(frozen=True)
class Launch:
    executable: str
    flags: tuple[str, ...]
    is_visible: bool
    is_sandboxed: bool


@dataclass(frozen=True)
class TabOptions:
    user_agent: str
    script: str  # runs in every document of the tab, before the page's own scripts
    on_confirm: Callable[[str], None] | None  # called before a native dialog is accepted; None leaves it to a person


# Evaluates an expression in one frame and awaits its JSON value. Raises `PageError`.
Frame = Callable[[str], Awaitable[Any]]


class Tab(Protocol):
    async def goto(self, url: str) -> None:
        """Return once the navigation has committed or was called off. Raises `PageError` if it fails."""

    def frames(self) -> list[Frame]:
        """The main frame first, then its frames, then the windows that it opened."""

    async def add_script(self, script: str) -> None: ...

    async def press(self, key: str) -> None:
        """Press Enter or Escape, as a person would."""

    async def click(self, x: float, y: float) -> None:
        """With the mouse itself, at a point of the main frame."""

    async def screenshot(self) -> bytes: ...

    async def close_popups(self) -> None: ...

    async def close(self) -> None: ...

    @property
    def is_closed(self) -> bool: ...


class Browser(Protocol):
    async def new_tab(self, options: TabOptions) -> Tab: ...

    async def cookies(self) -> list[Cookie]: ...

    async def set_cookies(self, cookies: list[Cookie]) -> None: ...
