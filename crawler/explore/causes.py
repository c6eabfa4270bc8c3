"""Gives each link and control its cause: how far the gate should trust the requests that it sends."""

from collections import Counter
from functools import lru_cache
from typing import NamedTuple

from crawler.explore.action import Control, PageLink, Scan
from crawler.urls import as_routed, is_http_url
from har_to_tools.safety.arguments import is_signature_key, role_of
from har_to_tools.safety.controls import ControlMarkup, classify_control, find_name_columns
from har_to_tools.safety.labels import is_search_label
from har_to_tools.safety.urls import names_a_record
from har_to_tools.safety.verdict import Cause

_FIELD_ROLES = ("checkbox", "option", "radio", "combobox")
_MIN_MENU_LINKS = 3


class PageCauses:
    """The causes for one page. They depend on the whole page: its table columns, and the tokens in its menu."""

    def __init__(self, view: Scan) -> None:
        cells = [(markup.column, markup.label) for markup in (*view.links, *view.controls) if markup.column]
        self._name_columns = find_name_columns(cells)
        # Some apps put the session's token in every link. There it is no sign of an action.
        menu = [link for link in view.links if link.place]
        tokens = Counter(name for link in menu for name in _inspect_url(link.url).token_names)
        self._menu_tokens = {name for name, count in tokens.items() if count >= max(_MIN_MENU_LINKS, len(menu) / 2)}

    def of_link(self, link: PageLink) -> Cause:
        return self._cause(link, link.url)

    def of_control(self, control: Control) -> Cause:
        if control.kind == "scroll":
            return Cause.NAVIGATION
        if control.kind == "search":
            return Cause.NAVIGATION if control.place == "navigation" else Cause.CONTROL
        if control.kind == "submit" and is_search_label(control.label) and not control.acts:
            return Cause.NAVIGATION
        if is_field(control):  # its label names a setting or a filter, and is no evidence of a read
            return Cause.ACTION if control.acts else Cause.CONTROL
        cause = self._cause(control, control.url)
        if control.is_writing or (control.kind == "submit" and cause is Cause.OPENER):
            return Cause.ACTION
        return cause

    def _cause(self, markup: ControlMarkup, url: str) -> Cause:
        facts = _inspect_url(url)
        unusual_tokens = facts.token_names - self._menu_tokens
        if any(map(is_signature_key, unusual_tokens)):
            return Cause.ACTION
        return classify_control(
            markup,
            names_a_record=facts.has_record,
            is_record_name=markup.column in self._name_columns,
            has_token=bool(unusual_tokens),
        )


def is_field(control: Control) -> bool:
    return control.kind == "choose" or control.role in _FIELD_ROLES


class _UrlFacts(NamedTuple):
    has_record: bool | None  # whether the URL names a record; None if there is no URL
    token_names: frozenset[str] = frozenset()  # the query parameters that carry a token


@lru_cache(maxsize=8192)
def _inspect_url(url: str) -> _UrlFacts:
    if not url:
        return _UrlFacts(has_record=None)
    if not is_http_url(url):
        return _UrlFacts(has_record=False)
    routed = as_routed(url)
    return _UrlFacts(names_a_record(routed), frozenset(name for name, _ in routed.query if role_of(name) == "token"))
