"""What the crawler did just before a request, and so who caused it."""

from dataclasses import dataclass, replace
from typing import Literal

from crawler.urls import as_routed
from har_to_tools.har.noise import is_asset_path
from har_to_tools.har.request import Request
from har_to_tools.safety.classify import classify
from har_to_tools.safety.verdict import Cause, Grade, Verdict


@dataclass(frozen=True)
class Trigger:
    label: str = ""
    cause: Cause = Cause.PAGE
    page: str = ""  # the title of the page
    found_on: str = ""  # the address of the page that has the link or the control
    link: str = ""  # the address that is being opened
    then: Cause = Cause.PAGE  # the cause of what the page at `link` sends
    kind: Literal["", "search", "field"] = ""
    is_fresh: bool = False  # the page was loaded anew, so nothing that an earlier click started is running

    def cause_of(self, request: Request) -> Cause:
        if "prefetch" in request.headers.get("sec-purpose", request.headers.get("purpose", "")):
            return max(self.cause, Cause.GUESS)  # the browser follows a link that nobody has looked at
        cause = self.then if self.link and not _is_at(request, self.link) else self.cause
        if cause.is_unvouched and self._has_led_to_a_page(request.headers.get("referer", "")):
            return Cause.NAVIGATION
        return cause

    def _has_led_to_a_page(self, referer: str) -> bool:
        """The request comes from another page than the control's, and that page has a plain address."""
        if not self.found_on or not referer.startswith(("http://", "https://")):
            return False
        page = Request("GET", referer)
        # A referrer policy may leave only the origin, and a worker gives its script.
        is_cut = page.path == "/" or is_asset_path(page)
        return not is_cut and page.path != Request("GET", self.found_on).path and classify(page).permits(Cause.CONTROL)

    def raised(self, label: str) -> "Trigger":
        return replace(self, label=self.label or label, cause=Cause.ACTION, then=Cause.ACTION)


def link_trigger(url: str, label: str, cause: Cause, found_on: str, route: Verdict) -> Trigger:
    """A single-page app draws its route with no request for it. What it then sends is trusted as far as the route."""
    if cause is Cause.ACTION or route.grade is Grade.WRITES:
        then = Cause.ACTION
    elif route.permits(max(cause, Cause.NAVIGATION)) or (route.grade <= Grade.SILENT and cause is not Cause.OPENER):
        then = Cause.PAGE
    else:
        then = Cause.CONTROL
    return Trigger(label, cause, found_on=found_on, link=url, then=then)


def _is_at(request: Request, url: str) -> bool:
    opened = Request("GET", url)
    return any((request.segments, request.query) == (one.segments, one.query) for one in (opened, as_routed(url)))
