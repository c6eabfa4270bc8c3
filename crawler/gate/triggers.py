"""Triggers: what the crawler or a person did just before a request. The trigger gives the request its cause."""

from dataclasses import dataclass, replace
from typing import Literal

import msgspec

from crawler.gate.sign_in import SignInStep
from crawler.urls import as_routed, is_http_url
from har_to_tools.har.form_fields import FormField, read_fields
from har_to_tools.har.noise import is_asset_path
from har_to_tools.har.request import Request
from har_to_tools.har.typed_values import MARKER
from har_to_tools.safety.classify import classify
from har_to_tools.safety.controls import ControlMarkup, classify_control, find_name_columns
from har_to_tools.safety.labels import is_search_label
from har_to_tools.safety.urls import names_a_record
from har_to_tools.safety.verdict import Cause, Grade, Verdict
from har_to_tools.words.sign_in import is_sign_in_label

# When a person browses, `person.js` reports each click to this path before the click takes effect.
CLICK_PATH = "/.har-crawler/click"


@dataclass(frozen=True)
class Trigger:
    """A link that was opened or a control that was used. Checkpoints store it under these field names."""

    label: str = ""
    cause: Cause = Cause.PAGE
    page: str = ""  # the title of the page
    found_on: str = ""  # the URL of the page that has the link or the control
    link: str = ""  # the URL that is being opened
    then: Cause = Cause.PAGE  # the cause of the requests that the page at `link` sends
    kind: Literal["", "search", "field"] = ""  # what a value was entered into, if anything
    is_fresh: bool = False  # the page was loaded again, so nothing that an earlier click started is still running
    fields: tuple[FormField, ...] = ()  # of the form or filter that was used

    def cause_of(self, request: Request) -> Cause:
        """The cause of a request that arrives while this trigger is active."""
        if "prefetch" in request.headers.get("sec-purpose", request.headers.get("purpose", "")):
            return max(self.cause, Cause.GUESS)  # the browser follows a link that nobody has checked
        cause = self.then if self.link and not _is_request_for(request, self.link) else self.cause
        if cause.is_ambiguous and self._has_led_to_a_page(request.headers.get("referer", "")):
            return Cause.NAVIGATION
        return cause

    @property
    def cause_of_messages(self) -> Cause:
        """The cause of a socket's message that is sent while this trigger is active."""
        return self.then if self.link else self.cause

    def _has_led_to_a_page(self, referer: str) -> bool:
        """Whether the request comes from another page than the control's, and that page's URL looks like a read."""
        if not self.found_on or not is_http_url(referer):
            return False
        page = Request("GET", referer)
        # A referrer policy may leave only the origin, and a worker gives the URL of its script.
        if page.path == "/" or is_asset_path(page):
            return False
        return page.path != Request("GET", self.found_on).path and classify(page).permits(Cause.CONTROL)

    def as_action(self, default_label: str) -> "Trigger":
        """A copy with the most restrictive cause, for a control that turns out to act."""
        return replace(self, label=self.label or default_label, cause=Cause.ACTION, then=Cause.ACTION)


def link_trigger(url: str, label: str, cause: Cause, found_on: str, route: Verdict) -> Trigger:
    """The trigger for opening a link. `route` is the verdict on its URL.

    A single-page app draws a route without requesting its URL, so the gate cannot hold the link itself.
    The requests that follow are therefore trusted only as far as the route is.
    """
    if cause is Cause.ACTION or route.grade is Grade.WRITES:
        then = Cause.ACTION
    elif route.permits(max(cause, Cause.NAVIGATION)) or (route.grade <= Grade.SILENT and cause is not Cause.OPENER):
        then = Cause.PAGE
    else:
        then = Cause.CONTROL
    return Trigger(label, cause, found_on=found_on, link=url, then=then)


def _is_request_for(request: Request, url: str) -> bool:
    forms = (Request("GET", url), as_routed(url))
    return any((request.segments, request.query) == (form.segments, form.query) for form in forms)


def is_navigation_request(request: Request) -> bool:
    # Plain-http sites get no Sec-Fetch headers, but every navigation has this one.
    return "upgrade-insecure-requests" in request.headers


class _Click(ControlMarkup):
    """A person's click, as `person.js` reports it."""

    page: str = ""
    found_on: str = ""
    url: str = ""
    column_texts: tuple[str, ...] = ()
    sign_in: str = ""  # "form" or "link" if the click is part of signing in
    fields: object = None


def read_click(report: Request) -> tuple[Trigger, SignInStep | None]:
    """The trigger for a click that a page reported, and the sign-in step if the click is one.

    After a click on a login form or a sign-in link, sign-in requests may pass until the next click.
    """
    try:
        click = msgspec.json.decode(dict(report.query).get("click", ""), type=_Click)
    except ValueError:
        return Trigger(cause=Cause.ACTION), None
    if click.sign_in or is_sign_in_label(click.label):
        return Trigger(click.label, page=click.page), SignInStep(is_secret=click.sign_in == "form", has_begun=True)
    fields = read_fields(click.fields)
    if is_search_label(click.label):
        return Trigger(click.label, Cause.NAVIGATION, click.page, click.found_on, kind="search", fields=fields), None
    if not is_http_url(click.url):
        return Trigger(click.label, classify_control(click), click.page, click.found_on, fields=fields), None
    routed = as_routed(click.url)
    is_record_name = bool(find_name_columns([(click.column, text) for text in click.column_texts]))
    cause = classify_control(click, names_a_record=names_a_record(routed), is_record_name=is_record_name)
    return link_trigger(click.url, click.label, cause, click.found_on, classify(routed)), None


def markers_in(text: str) -> set[str]:
    """The markers of the values in `text` that the crawler typed."""
    return {marker.lower() for marker in MARKER.findall(text)}


def has_marker(text: str) -> bool:
    """Whether `text` contains a value that the crawler typed."""
    return MARKER.search(text) is not None
