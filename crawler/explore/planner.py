"""Turning what a scan found into actions: which to skip, how likely each is to pay, and whether it writes."""

import re
from urllib.parse import parse_qsl

from crawler.explore.action import Action, Control, Link
from crawler.explore.frontier import Frontier
from crawler.explore.places import Places, route_of, without_anchor
from crawler.gate.triggers import Intent, Trigger, intent_of
from har_to_tools.sites import Site
from har_to_tools.traffic import Request, is_asset_path, is_common, judge, split_words, verbs

_RECORDS_PER_KIND = (1.0, 0.2, 0.02)  # the prior of the first record of a kind, the second and the third
_VARIANTS_PER_PAGE = 4
_DATA_LABELS_PER_SHAPE = 2
_MAX_STEPS = 5
_SIGNS_IN_OR_OUT = re.compile(r"\b(log|sign)[\s_-]?(out|off|in|up)\b|로그아웃|로그인$", re.I)
# Another language would leave the gate unable to read the labels.
_LANGUAGE = re.compile(
    r"^(select |change |switch )?(ui |display )?(language|locale)s?\b(?! list)|^english$|^한국어$|언어", re.I
)
_ACCEPTS = re.compile(r"accept|agree|allow|^ok|got it|continue|understand|acknowledge|confirm|동의|확인|수락", re.I)
_LEAVES = re.compile(r"^(close|cancel|dismiss|back|×|✕|x|no|닫기|취소|아니오)( dialog| modal)?$", re.I)
_COSMETIC = re.compile(
    r"theme|dark|light mode|appearance|zoom|full ?screen|fit view|copy|clipboard|collapse|timezone|resize|help|docs|"
    r"documentation|shortcut|wrap|^(bold|italic|heading)|column|calendar|^\W*$|^#+$|sidebar",
    re.I,
)
_MENU = re.compile(r"menu|more|action|option|ellipsis|dots|kebab|setting|cog|gear|advanced|detail|더보기", re.I)
_DOWNLOAD = re.compile(r"\.(zip|gz|tgz|tar|bundle|pdf|xlsx?|docx?|exe|dmg|iso|rss|atom|patch|diff)$", re.I)
_DELETES = re.compile(r"delete|삭제", re.I)


class Planner:
    def __init__(self, site: Site, places: Places, frontier: Frontier) -> None:
        self.known_urls: set[str] = set()
        self._site = site
        self._places = places
        self._frontier = frontier
        self._sighted: set[str] = set()
        self._openers: dict[str, Trigger] = {}

    def is_own(self, url: str) -> bool:
        return url.startswith(("http://", "https://")) and Request("GET", url).origin in self._site.own_origins

    def are_alike(self, url: str, other: str) -> bool:
        return self._places.fold(route_of(url)[0]) == self._places.fold(route_of(other)[0])

    def is_excluded(self, url: str) -> bool:
        views = (Request("GET", url), _as_routed(url))
        return any(rule.matches(view) for rule in self._site.exclude_urls for view in views)

    def note_intent(self, url: str, opener: Action) -> None:
        self._openers[url] = Trigger(opener.label, min(opener.intent, Intent.OPENS))

    def trigger_for(self, url: str) -> Trigger:
        """Coming back to a page is judged as the first visit was."""
        return self._openers.get(url, Trigger())

    def offer_links(self, links: list[Link]) -> bool:
        if not (new := [link for link in links if without_anchor(link.url) not in self.known_urls]):
            return False
        self._places.note_links(links)
        return sum(map(self.offer_link, new)) > 0

    def offer_link(self, link: Link, *, is_guess: bool = False, is_open: bool = False) -> bool:
        """Whether it leads to a new kind of page. `is_open`: a tab is on it already."""
        url = without_anchor(link.url)
        if url in self.known_urls or not self.is_own(url) or self.is_excluded(url):
            return False
        self.known_urls.add(url)
        routed = _as_routed(url)
        if is_asset_path(routed) or _DOWNLOAD.search(routed.path) or _LANGUAGE.search(link.label):
            return False
        if any(key in ("lang", "locale", "language") for key, _ in routed.query):
            return False
        intent = max(_link_intent(link.label), _url_intent(routed))
        if _SIGNS_IN_OR_OUT.search(f"{link.label} {routed.path}") or (is_guess and intent is Intent.COMMITS):
            return False
        if intent:
            self._openers[url] = Trigger(link.label, intent)
        prior = self._link_prior(url, intent)
        if prior and not is_open:
            template = self._places.template(url)
            tail = "/".join(template.split("/")[1:][-2:]) if template.count("/") > 3 else template
            label = re.sub(r"[\d\s]+", " ", link.label)
            traits = (
                f"page {tail}",
                f"link {label} {link.shape}" if label else f"page {tail} ",
                "guess" if is_guess else f"links {link.shape}",
            )
            self._frontier.add(
                Action("visit", url, link.label, intent, prior * (0.7 if is_guess else 1), traits, is_guess=is_guess)
            )
        return prior == _RECORDS_PER_KIND[0]

    def _link_prior(self, url: str, intent: Intent) -> float:
        offered, template = self._frontier.offered, self._places.template(url)
        if intent is Intent.COMMITS:  # it will be held, so it must not take the place of a record that can be opened
            template += " held"
        segments, query = route_of(url)
        keys = sorted({key for key, _ in parse_qsl(query)})
        record, variant = f"record {template} {segments}", f"variant {template} {keys}"
        if not offered[record] and offered[template] < (1 if intent else len(_RECORDS_PER_KIND)):
            offered.update((record, variant, template))
            return _RECORDS_PER_KIND[offered[template] - 1]
        if not offered[variant] and offered[f"variants {template}"] < _VARIANTS_PER_PAGE:
            offered.update((variant, f"variants {template}"))
            return 0.08
        return 0.0

    def offer_control(self, control: Control, url: str, parent: Action | None) -> bool:
        """Whether it is a control worth trying, of a kind not seen anywhere before."""
        if _is_off_limits(control) or (parent and len(parent.steps) >= _MAX_STEPS):
            return False
        offered, template = self._frontier.offered, self._places.template(url).partition("?")[0]
        intent = _control_intent(control)
        label = re.sub(r"\d+", "#", control.label)
        is_data = (
            not intent
            and not is_common(label)
            and control.role not in ("tab", "menuitem")
            and (control.region == "row" or control.role in ("option", "checkbox", "row", "tr"))
        )
        # A dialog's "Confirm" is another action under each control that opens it.
        opener = (
            re.sub(r"\d+", "#", parent.label or parent.address)
            if parent and (intent or control.region == "dialog")
            else ""
        )
        kind = f"{control.kind} {'' if is_data else label} {_folded(control.name)} {control.shape}"
        identity = f"{kind} {opener}"
        is_shared = control.region == "chrome" and not intent
        nth = 1 if control.region == "row" else control.nth
        key = f"{'' if is_shared else template} {identity} {nth}"
        instance = f"{key} {label} {control.nth}"
        if offered[instance] or offered[key] >= (_DATA_LABELS_PER_SHAPE if is_data else 1):
            return False
        offered.update((key, instance))
        prior = _prior(control, intent, parent) * (1 if offered[key] == 1 and nth == 1 else 0.4)
        traits = (
            identity,
            f"{control.kind} {control.shape} {intent}",
            f"{control.kind} {control.role} {control.region} {intent}",
        )
        self._frontier.add(
            Action(control.kind, url, control.label, intent, prior, traits, control.address, control.region, parent)
        )
        is_novel = kind not in self._sighted
        self._sighted.add(kind)
        return is_novel and prior >= 0.3


def _folded(name: str) -> str:
    """The end of a form's action, which is the same for every record."""
    return re.sub(r"\d+", "#", "/".join(name.partition("?")[0].split("/")[-2:]))


def _as_routed(url: str) -> Request:
    request = Request("GET", url)
    request.segments, query = route_of(url)
    request.path, request.query = "/" + "/".join(request.segments), parse_qsl(query)
    return request


def _link_intent(label: str) -> Intent:
    intent = intent_of(label) if len(label) < 40 else Intent.LOOKS
    return Intent.LOOKS if intent is Intent.OPENS and re.search("edit|modify|수정|편집", label, re.I) else intent


def _url_intent(routed: Request) -> Intent:
    verdict = judge(routed)
    if verdict.effect == "read":
        return Intent.LOOKS
    words = tuple(word for part in (*routed.segments, *dict(routed.query).values()) for word in verbs.verb_words(part))
    return (
        Intent.COMMITS
        if verbs.write_verb(tuple(word for word in words if word not in verbs.OPEN_FORMS))
        else Intent.OPENS
    )


def _is_off_limits(control: Control) -> bool:
    said = (control.label, *control.hints)
    if control.is_sign_in or any(_SIGNS_IN_OR_OUT.search(text) or _LANGUAGE.search(text) for text in said):
        return True
    if control.is_consent and (_ACCEPTS.search(control.label) or control.role in ("checkbox", "switch")):
        return True
    is_form_field = control.in_form and control.role in ("checkbox", "combobox", "option", "switch")
    return is_form_field or (control.region == "dialog" and bool(_LEAVES.match(control.label)))


def _control_intent(control: Control) -> Intent:
    if control.kind in ("search", "scroll", "context", "double"):
        return Intent.LOOKS
    if control.kind == "choose":
        return Intent.COMMITS if control.region == "row" else Intent.LOOKS
    if control.role in ("tab", "columnheader"):
        return Intent.LOOKS
    is_short = len(split_words(control.label)) <= 8
    intent = max(intent_of(text) for text in (control.label if is_short else "", *control.hints))
    is_confirming = control.kind == "submit" and intent is Intent.OPENS
    if (
        control.is_writing
        or control.role == "switch"
        or is_confirming
        or (control.is_alarming and control.role == "button")
    ):
        return Intent.COMMITS
    return intent


def _prior(control: Control, intent: Intent, parent: Action | None) -> float:
    if _LEAVES.match(control.label) or (control.label and _COSMETIC.search(control.label) and control.kind != "submit"):
        return 0.02
    # Edits of a form's own parts, such as "Remove tag", seldom send anything.
    submits = sum(step.kind == "submit" for step in parent.steps) if parent else 0
    if control.kind == "submit" and intent:
        return 0.9 * 0.6**submits
    if (control.in_form or submits) and control.region != "dialog" and not _DELETES.match(control.label):
        return 0.1
    if intent:
        return 0.8 if control.region == "dialog" else 0.55
    if control.role == "tab" or control.kind == "context":
        return 0.5
    if control.role in ("option", "columnheader"):
        return 0.04
    if control.region == "menu" or _MENU.search(control.label) or (control.opens and control.role != "combobox"):
        return 0.35
    if control.role == "checkbox":
        return 0.3 if control.region == "row" else 0.05
    by_kind = {"search": 0.15, "choose": 0.06, "scroll": 0.05, "double": 0.2}
    return by_kind.get(control.kind, 0.08 if control.role == "combobox" else 0.2 if control.role == "button" else 0.15)
