"""A page that a person drives reports each click to the gate, before the click takes effect."""

import msgspec

from crawler.gate.sign_in import SignInStep
from crawler.gate.triggers import Trigger, link_trigger
from crawler.urls import as_routed
from har_to_tools.har.request import Request
from har_to_tools.safety.classify import classify
from har_to_tools.safety.controls import Markup, cause_of, record_names
from har_to_tools.safety.labels import searches, signs_in
from har_to_tools.safety.urls import names_a_record
from har_to_tools.safety.verdict import Cause

CLICK_PATH = "/.har-crawler/click"


class _Click(Markup):
    """As `person.js` describes it."""

    page: str = ""
    found_on: str = ""
    url: str = ""
    column_texts: tuple[str, ...] = ()
    sign_in: str = ""


def clicked(report: Request) -> tuple[Trigger, SignInStep | None]:
    """Signing in is exempt from a click on a sign-in form or link until the next click."""
    try:
        click = msgspec.json.decode(dict(report.query).get("click", ""), type=_Click)
    except ValueError:
        return Trigger(cause=Cause.ACTION), None
    if click.sign_in or signs_in(click.label):
        return Trigger(click.label, page=click.page), SignInStep(is_secret=click.sign_in == "form", has_begun=True)
    if searches(click.label):
        return Trigger(click.label, Cause.NAVIGATION, click.page, click.found_on, kind="search"), None
    if not click.url.startswith(("http://", "https://")):
        return Trigger(click.label, cause_of(click), click.page, click.found_on), None
    routed = as_routed(click.url)
    is_a_name = bool(record_names([(click.column, text) for text in click.column_texts]))
    cause = cause_of(click, names_a_record=names_a_record(routed), is_a_name=is_a_name)
    return link_trigger(click.url, click.label, cause, click.found_on, classify(routed)), None
