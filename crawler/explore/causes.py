"""How far each link and control of a page is trusted, by what the whole page shows."""

from collections import Counter
from functools import lru_cache

from crawler.explore.action import Control, Link, Scan
from crawler.urls import as_routed
from har_to_tools.safety.arguments import is_signature, role_of
from har_to_tools.safety.controls import Markup, cause_of, record_names
from har_to_tools.safety.labels import searches
from har_to_tools.safety.urls import names_a_record
from har_to_tools.safety.verdict import Cause

_FIELD_ROLES = ("checkbox", "option", "radio", "combobox")
_MENU_SIZE = 3


class PageCauses:
    def __init__(self, view: Scan) -> None:
        self._names = record_names([(one.column, one.label) for one in (*view.links, *view.controls) if one.column])
        # Some apps put the session's token in every link, and there it says nothing.
        menu = [link for link in view.links if link.place]
        tokens = Counter(key for link in menu for key in _facts(link.url)[1])
        self._usual_tokens = {key for key, count in tokens.items() if count >= max(_MENU_SIZE, len(menu) / 2)}

    def of_link(self, link: Link) -> Cause:
        return self._cause(link, link.url)

    def of_control(self, control: Control) -> Cause:
        if control.kind == "scroll":
            return Cause.NAVIGATION
        if control.kind == "search":
            return Cause.NAVIGATION if control.place == "navigation" else Cause.CONTROL
        if control.kind == "submit" and searches(control.label) and not control.acts:
            return Cause.NAVIGATION
        if is_field(control):  # its label names a setting or a filter, and vouches for nothing
            return Cause.ACTION if control.acts else Cause.CONTROL
        cause = self._cause(control, control.url)
        if control.is_writing or (control.kind == "submit" and cause is Cause.OPENER):
            return Cause.ACTION
        return cause

    def _cause(self, markup: Markup, url: str) -> Cause:
        has_record, tokens = _facts(url) if url else (None, frozenset())
        if any(map(is_signature, tokens - self._usual_tokens)):
            return Cause.ACTION
        is_a_name, has_token = markup.column in self._names, bool(tokens - self._usual_tokens)
        return cause_of(markup, names_a_record=has_record, is_a_name=is_a_name, has_token=has_token)


def is_field(control: Control) -> bool:
    return control.kind == "choose" or control.role in _FIELD_ROLES


@lru_cache(maxsize=8192)
def _facts(url: str) -> tuple[bool, frozenset[str]]:
    """Whether the address names a record, and which tokens it carries."""
    if not url.startswith(("http://", "https://")):
        return False, frozenset()
    routed = as_routed(url)
    return names_a_record(routed), frozenset(key for key, _ in routed.query if role_of(key) == "token")
