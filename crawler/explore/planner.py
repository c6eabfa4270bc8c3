"""Turning what a scan found into actions: which to skip, and how likely each is to pay."""

import re
from operator import itemgetter
from urllib.parse import parse_qsl

import msgspec

from crawler.explore.action import Action, Control, Link, Scan
from crawler.explore.causes import PageCauses, is_field
from crawler.explore.frontier import Frontier
from crawler.explore.page_kinds import Places
from crawler.gate.triggers import Trigger, link_trigger
from crawler.urls import as_routed, route_of, without_anchor
from har_to_tools.config.site import Site
from har_to_tools.har.noise import is_asset_path
from har_to_tools.har.request import Request
from har_to_tools.safety.arguments import role_of
from har_to_tools.safety.classify import classify
from har_to_tools.safety.controls import cause_of
from har_to_tools.safety.labels import chooses_language, leaves, searches, signs_out
from har_to_tools.safety.urls import below, names_a_record, route_pairs, with_segments
from har_to_tools.safety.verdict import Cause, Grade, Verdict
from har_to_tools.words.lexicon import is_common
from har_to_tools.words.splitting import looks_like_identifier

_RECORDS_PER_KIND = (1.0, 0.2, 0.02)  # the prior of the first record of a kind, the second and the third
_NAMED_RECORDS = (1.0, *[0.2] * 5)
_MOST_RECORDS = 40
_SCRIPTS = (".php", ".do", ".action", ".asp", ".aspx", ".jsp", ".cgi")
_VARIANTS_PER_PAGE = 4
_DATA_LABELS_PER_SHAPE = 2
_MAX_STEPS = 5
_SIGNS_IN_OR_OUT = re.compile(r"\b(log|sign)[\s_-]?(out|off|in|up)\b|로그아웃|로그인$", re.I)
# Choosing a language saves a preference.
_LANGUAGE = re.compile(
    r"^(select |change |switch )?(ui |display )?(language|locale)s?\b(?! list)|^english$|^한국어$|언어", re.I
)
_ACCEPTS = re.compile(r"accept|agree|allow|^ok|got it|continue|understand|acknowledge|confirm|동의|확인|수락", re.I)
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
        self.triggers: dict[str, Trigger] = {}  # by the address of each page that was opened
        self._site = site
        self._places = places
        self._frontier = frontier
        self._sighted: set[str] = set()
        self._unvouched: dict[str, str] = {}  # links that nothing vouched for, and the kind of page that had each
        self._languages: set[str] = set()  # those that the app is shown in; a link to another saves a preference
        start = Request("GET", site.url).segments
        self._base = start if site.url.endswith("/") else start[:-1]

    def is_own(self, url: str) -> bool:
        return url.startswith(("http://", "https://")) and Request("GET", url).origin in self._site.own_origins

    def are_alike(self, url: str, other: str) -> bool:
        return self._places.fold(route_of(url)[0]) == self._places.fold(route_of(other)[0])

    def is_excluded(self, url: str) -> bool:
        views = (Request("GET", url), as_routed(url))
        return any(rule.denies(view) for rule in self._site.exclude_urls for view in views)

    def note_start(self, url: str) -> None:
        self.triggers[url] = Trigger()

    def note_opened(self, url: str, opener: Action) -> Trigger:
        cause = Cause.NAVIGATION if opener.is_cleared else opener.cause
        found_on = opener.found_on if opener.kind == "visit" else opener.url
        self.triggers[url] = link_trigger(url, opener.label, cause, found_on, self._route(url))
        return self.triggers[url]

    def note_arrival(self, url: str, trigger: Trigger) -> None:
        """A redirect or a router may have led elsewhere than the link."""
        self.triggers.setdefault(url, link_trigger(url, trigger.label, trigger.then, "", self._route(url)))

    def trigger_for(self, url: str) -> Trigger:
        """Coming back to a page is judged as the first visit was."""
        return self.triggers.get(url) or link_trigger(url, "", Cause.CONTROL, "", self._route(url))

    def _route(self, url: str) -> Verdict:
        routed = below(as_routed(url), self._base)
        verdict = classify(routed)
        masked = self._places.without_ids(routed.segments)
        return min(verdict, classify(with_segments(routed, masked))) if verdict.grade < Grade.WRITES else verdict

    def offer_links(self, view: Scan, causes: PageCauses) -> bool:
        """Whether any leads to a new kind of page."""
        self._languages.update(filter(None, (view.language[:2].lower(), *_languages_in(view.url))))
        urls = ((without_anchor(link.url), link) for link in view.links)
        new = [(url, link) for url, link in urls if url not in self.known_urls or url in self._unvouched]
        if any(url not in self.known_urls for url, _ in new):
            self._places.note_links(view.links)
        alike: dict[str, list[tuple[Cause, Link]]] = {}
        for url, link in new:
            alike.setdefault(url, []).append((causes.of_link(link), link))
        here = self._places.template(view.url)
        return sum(self._offer_best(url, found, view.url, here) for url, found in alike.items()) > 0

    def _offer_best(self, url: str, found: list[tuple[Cause, Link]], page: str, kind_of_page: str) -> bool:
        """Of several links to one address the most trusted counts, unless another acts and the address may too."""
        if not self.is_own(url):
            return False
        (cause, link), (gravest, acting) = min(found, key=itemgetter(0)), max(found, key=itemgetter(0))
        if gravest is Cause.ACTION and not self._route(url).permits(Cause.CONTROL):
            cause, link = gravest, acting
        # A link that stands on several kinds of page, and names no record, is part of a menu.
        is_repeated = self._unvouched.get(url, kind_of_page) not in (kind_of_page, "")
        if cause.is_unvouched and is_repeated:
            cause = cause_of(
                msgspec.structs.replace(link, place="frame", is_alone=False),
                names_a_record=names_a_record(as_routed(url)),
            )
        if url in self._unvouched:
            if cause is not Cause.NAVIGATION:
                self._unvouched[url] = self._unvouched[url] or kind_of_page
                return False
            del self._unvouched[url]
            self.known_urls.discard(url)
        elif cause.is_unvouched and not self._route(url).permits(cause):
            self._unvouched[url] = kind_of_page
        return self.offer_link(link, cause, found_on=page)

    def offer_guess(self, link: Link) -> None:
        """A route that no link led to."""
        url = without_anchor(link.url)
        if url in self.known_urls or not self.is_own(url):
            return
        said = PageCauses(Scan()).of_link(link)
        if said is not Cause.ACTION and (route := self._route(url)).grade is not Grade.WRITES:
            if not route.permits(Cause.GUESS):
                self._unvouched[url] = ""
            self.offer_link(link, max(said, Cause.GUESS), is_guess=True)

    def offer_link(
        self, link: Link, cause: Cause, *, found_on: str = "", is_guess: bool = False, is_open: bool = False
    ) -> bool:
        """Whether it leads to a new kind of page. `is_open`: a tab is on it already."""
        url = without_anchor(link.url)
        if url in self.known_urls or not self.is_own(url) or self.is_excluded(url):
            return False
        self.known_urls.add(url)
        routed = as_routed(url)
        if is_asset_path(routed) or _DOWNLOAD.search(routed.path) or _is_off_limits_label(link.label):
            return False
        if _languages_in(url) - self._languages or _SIGNS_IN_OR_OUT.search(routed.path):
            return False
        trigger = link_trigger(url, link.label, cause, found_on, self._route(url))
        prior = self._link_prior(url, is_held=trigger.then is Cause.ACTION or url in self._unvouched, cause=cause)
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
                Action("visit", url, link.label, cause, prior * (0.7 if is_guess else 1), traits, found_on=found_on)
            )
        return prior == _RECORDS_PER_KIND[0]

    def _link_prior(self, url: str, *, is_held: bool, cause: Cause) -> float:
        offered, template = self._frontier.offered, self._places.template(url)
        if is_held:  # it must not take the place of a record that can be opened
            template += " held"
        segments, query = route_of(url)
        keys = sorted({key for key, _ in parse_qsl(query)})
        # Behind a front controller the query names the record, and the records that it lies in: `?db=a&table=b`.
        routed = as_routed(url)
        named = [
            pair for pair in routed.query if role_of(pair[0]) in ("id", "value") and pair not in route_pairs(routed)
        ]
        named = named if routed.path.endswith(_SCRIPTS) else []
        kind = f"{template} {named[:-1]}" if named[:-1] else template
        record, variant = f"record {template} {segments} {named}", f"variant {template} {keys}"
        # Records with words for names, such as tables or content types, tend to differ in kind.
        priors = _NAMED_RECORDS if named and not looks_like_identifier(named[-1][1]) else _RECORDS_PER_KIND
        has_room = offered[kind] < (1 if is_held or cause >= Cause.OPENER else len(priors))
        if not offered[record] and has_room and offered[f"records {template}"] < _MOST_RECORDS:
            offered.update((record, variant, kind, f"records {template}"))
            return priors[offered[kind] - 1]
        if not offered[variant] and offered[f"variants {template}"] < _VARIANTS_PER_PAGE:
            offered.update((variant, f"variants {template}"))
            return 0.08
        return 0.0

    def offer_control(self, control: Control, cause: Cause, url: str, parent: Action | None) -> bool:
        """Whether it is a control worth trying, of a kind not seen anywhere before."""
        if _is_off_limits(control) or (parent and len(parent.steps) >= _MAX_STEPS):
            return False
        offered, template = self._frontier.offered, self._places.template(url).partition("?")[0]
        # A row's checkbox may write, but mostly it selects the row.
        intent = cause if cause >= Cause.OPENER and control.role != "checkbox" else None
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
        action = Action(control.kind, url, control.label, cause, prior, traits, control.address, control.region, parent)
        if control.kind == "search" or (control.kind == "submit" and searches(control.label)):
            action.edit = "search"
        elif is_field(control):
            action.edit = "field"
        self._frontier.add(action)
        is_novel = kind not in self._sighted
        self._sighted.add(kind)
        return is_novel and prior >= 0.3


def _languages_in(url: str) -> set[str]:
    return {value[:2].lower() for key, value in parse_qsl(route_of(url)[1]) if key in ("lang", "locale", "language")}


def _folded(name: str) -> str:
    """The end of a form's action, which is the same for every record."""
    return re.sub(r"\d+", "#", "/".join(name.partition("?")[0].split("/")[-2:]))


def _is_off_limits_label(label: str) -> bool:
    return (
        bool(_SIGNS_IN_OR_OUT.search(label) or _LANGUAGE.search(label)) or signs_out(label) or chooses_language(label)
    )


def _is_off_limits(control: Control) -> bool:
    if control.is_sign_in or any(map(_is_off_limits_label, (control.label, *control.hints))):
        return True
    if control.is_consent and (_ACCEPTS.search(control.label) or control.role in ("checkbox", "switch")):
        return True
    is_form_field = control.in_form and control.role in ("checkbox", "combobox", "option", "switch")
    return is_form_field or (control.region == "dialog" and leaves(control.label))


def _prior(control: Control, intent: Cause | None, parent: Action | None) -> float:
    if leaves(control.label) or (control.label and _COSMETIC.search(control.label) and control.kind != "submit"):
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
