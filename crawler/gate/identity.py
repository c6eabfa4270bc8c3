"""Telling the crawler's browser, and each of its tabs, from anything else that finds the gate's port."""

import re
import secrets

from har_to_tools.har.request import Request
from har_to_tools.version import __version__

_BROWSER_SERVICES = re.compile(r"(^|\.)(google(apis|usercontent)?|gstatic|gvt\d|chromium|googlezip)\.(com|org|net)$")


class Identity:
    """A mark in the User-Agent. Unlike a proxy password it reaches workers too, and costs no extra round trip."""

    def __init__(self) -> None:
        self.secret = secrets.token_hex(12)
        self._mark = re.compile(rf" gate/{self.secret}(?:\.(\d+))?")

    def user_agent(self, browser: str, tab: int | None = None) -> str:
        return f"{browser} gate/{self.secret}{'' if tab is None else f'.{tab}'}"

    def read(self, user_agent: str) -> tuple[str, int | None] | None:
        """The User-Agent for the site, and the tab's number; None for a stranger."""
        found = self._mark.search(user_agent)
        if not found:
            return None
        return self._mark.sub(f" har-crawler/{__version__}", user_agent), int(found[1]) if found[1] else None


def is_browser_chatter(request: Request, tab: int | None) -> bool:
    """Chromium calls its maker whatever its flags say. A page's own calls to those hosts name the page."""
    headers = request.headers
    is_from_page = tab is not None or "referer" in headers or "upgrade-insecure-requests" in headers
    return not is_from_page and _BROWSER_SERVICES.search(request.host) is not None
