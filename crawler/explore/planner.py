"""Turns what a scan found into actions: decides which to skip, and how likely each is to find something new."""

import re
from typing import NamedTuple
from urllib.parse import parse_qsl

import msgspec

from crawler.explore.action import Action, Control, PageLink, Scan
from crawler.explore.aim import Aim
from crawler.explore.causes import PageCauses, is_field
from crawler.explore.frontier import LEADING_PRIOR, SURE_PRIOR, Frontier, page_of
from crawler.explore.page_kinds import PageKinds, is_form_segment, is_made_up
from crawler.gate.triggers import Trigger, link_trigger
from crawler.urls import as_routed, base_path_of, is_http_url, route_of, without_anchor
from har_to_tools.config.site import Site
from har_to_tools.har.noise import is_asset_path
from har_to_tools.har.request import Request
from har_to_tools.safety.arguments import role_of
from har_to_tools.safety.classify import classify
from har_to_tools.safety.controls import classify_control
from har_to_tools.safety.labels import is_close_label, is_language_label, is_search_label, is_sign_out_label
from har_to_tools.safety.operations import is_destructive
from har_to_tools.safety.urls import names_a_record, route_parameters, with_segments, without_base_path
from har_to_tools.safety.verdict import Cause, Grade, Verdict, least_restrictive
from har_to_tools.words.fields import singular_words
from har_to_tools.words.lexicon import has_only_common_words
from har_to_tools.words.sign_in import signs_in_or_out
from har_to_tools.words.splitting import looks_like_identifier

# A prior is the chance that an action shows something new, before anything is learned.
_NEW_PAGE_PRIOR = 1.0
_RECORD_PRIORS = (_NEW_PAGE_PRIOR, 0.2, 0.02)  # for the first record of a kind, the second and the third
_NAMED_RECORD_PRIORS = (_NEW_PAGE_PRIOR, 0.2, 0.2, 0.2, 0.2, 0.2)
_VARIANT_PRIOR = 0.08  # the same page with other query parameters
_PRIOR_BY_KIND = {"search": 0.2, "choose": 0.15, "scroll": 0.03, "double": 0.2}
_PRIOR_BY_ROLE = {"combobox": 0.15, "option": 0.2, "columnheader": 0.08, "button": 0.2}
_DEFAULT_PRIOR = 0.08
_FORM_PART_PRIOR = 0.1
_PROMISING_PRIOR = 0.3
_GUESS_FACTOR = 0.65
_FORM_PAGE_FACTOR = 1.3
_SUBPAGE_FACTOR = 0.85
_MAX_SUBPAGE_DEPTH = 2
_DEPTH_FACTOR = 0.4  # for a control that does not write, for each step that hides it; a menu is free
_DUPLICATE_FACTOR = 0.4  # for a control that is not the first of its kind on the page

_MAX_RECORDS_PER_TEMPLATE = 40
_VARIANTS_PER_PAGE = 4
_DATA_LABELS_PER_SHAPE = 2
_MAX_STEPS = 5
_MAX_SUBMIT_WORDS = 6
_ROW_ROLES = ("row", "tr")
_FRONT_CONTROLLER_SUFFIXES = (".php", ".do", ".action", ".asp", ".aspx", ".jsp", ".cgi")
# Choosing a language saves a preference.
_LANGUAGE = re.compile(
    r"^(select |change |switch )?(ui |display )?(language|locale)s?\b(?! list)|^english$|^한국어$|언어", re.I
)
_ACCEPTS = re.compile(r"accept|agree|allow|^ok|got it|continue|understand|acknowledge|confirm|동의|확인|수락", re.I)
_COSMETIC = re.compile(
    r"theme|dark|light mode|appearance|zoom|full ?screen|fit view|copy|clipboard|collapse|timezone|resize|help|docs|"
    r"documentation|shortcut|wrap|^(bold|italic|heading)|column|calendar|^[\W\d]*$|sidebar|"
    r"\d:\d\d|\bui\b",  # a time, and a switch to another front end
    re.I,
)
_MENU = re.compile(r"menu|more|action|option|ellipsis|dots|kebab|setting|cog|gear|advanced|detail|더보기", re.I)
_DOWNLOAD = re.compile(r"\.(zip|gz|tgz|tar|bundle|pdf|xlsx?|docx?|exe|dmg|iso|rss|atom|patch|diff)$", re.I)
_DELETES = re.compile(r"delete|삭제", re.I)


class _ClassifiedLink(NamedTuple):
    cause: Cause
    link: PageLink


class Planner:
    """Adds the links and controls of each page to the frontier, but only a few of each kind.

    The keys that it counts in `frontier.offered`, and the traits of its actions, are stored between runs.
    """

    def __init__(self, site: Site, page_kinds: PageKinds, frontier: Frontier, aim: Aim) -> None:
        self.known_urls: set[str] = set()
        self.triggers: dict[str, Trigger] = {}  # by the URL of each page that was opened
        self._site = site
        self._page_kinds = page_kinds
        self._frontier = frontier
        self._aim = aim
        self._seen_control_kinds: set[str] = set()
        self._seen_goals: set[str] = set()
        self._first_goals: dict[str, str] = {}  # by the kind of page and of control
        self._pages_with_rows: set[str] = set()  # kinds of page
        # Links with no evidence that they read, and the kind of page that had each (empty for a guess).
        self._doubtful_links: dict[str, str] = {}
        self._languages: set[str] = set()  # those that the app is shown in; a link to another saves a preference
        self._base_path = base_path_of(site.url)

    def is_own(self, url: str) -> bool:
        return is_http_url(url) and Request("GET", url).origin in self._site.own_origins

    def is_same_kind_of_page(self, url: str, other: str) -> bool:
        segments, _ = route_of(url)
        other_segments, _ = route_of(other)
        return self._page_kinds.generalise(segments) == self._page_kinds.generalise(other_segments)

    def is_excluded(self, url: str) -> bool:
        requests = (Request("GET", url), as_routed(url))
        return any(rule.denies(request) for rule in self._site.exclude_urls for request in requests)

    def note_start(self, url: str) -> None:
        self.triggers[url] = Trigger()

    def note_opened(self, url: str, opener: Action) -> Trigger:
        """Remember and return the trigger for a page that an action opens."""
        found_on = opener.found_on if opener.kind == "visit" else opener.url
        self.triggers[url] = link_trigger(
            url, opener.label, opener.effective_cause, found_on, self._classify_route(url)
        )
        return self.triggers[url]

    def note_arrival(self, url: str, trigger: Trigger) -> None:
        """Remember the page where a link ended up, since a redirect or a router may have led elsewhere."""
        self.triggers.setdefault(url, link_trigger(url, trigger.label, trigger.then, "", self._classify_route(url)))

    def trigger_for(self, url: str) -> Trigger:
        """The trigger for returning to a page. It is the same as on the first visit."""
        return self.triggers.get(url) or link_trigger(url, "", Cause.CONTROL, "", self._classify_route(url))

    def _classify_route(self, url: str) -> Verdict:
        routed = without_base_path(as_routed(url), self._base_path)
        verdict = classify(routed)
        templated = self._page_kinds.without_ids(routed.segments)
        return (
            least_restrictive(verdict, classify(with_segments(routed, templated)))
            if verdict.grade < Grade.WRITES
            else verdict
        )

    def offer_links(self, view: Scan, causes: PageCauses) -> bool:
        """Queue a page's links. Returns whether any leads to a new kind of page."""
        self._languages.update(filter(None, (view.language[:2].lower(), *_languages_in(view.url))))
        links_by_url: dict[str, list[_ClassifiedLink]] = {}
        for link in view.links:
            url = without_anchor(link.url)
            if url not in self.known_urls or url in self._doubtful_links:
                links_by_url.setdefault(url, []).append(_ClassifiedLink(causes.of_link(link), link))
        if any(url not in self.known_urls for url in links_by_url):
            self._page_kinds.note_links(view.links)
        page_kind = self._page_kinds.template(view.url)
        if any(link.in_table for link in view.links) or any(control.region == "row" for control in view.controls):
            self._pages_with_rows.add(page_kind)
        has_new_kind = False
        for url, links in links_by_url.items():
            if self._offer_best_link(url, links, view.url, page_kind):
                has_new_kind = True
        return has_new_kind

    def _offer_best_link(self, url: str, links: list[_ClassifiedLink], page_url: str, page_kind: str) -> bool:
        """Queue the most trusted of a page's links to one URL, unless another acts and the URL may write."""
        if not self.is_own(url):
            return False
        cause, link = min(links, key=lambda candidate: candidate.cause)
        least_trusted = max(links, key=lambda candidate: candidate.cause)
        if least_trusted.cause is Cause.ACTION and not self._classify_route(url).permits(Cause.CONTROL):
            cause, link = least_trusted
        # A link that appears on several kinds of page, and names no record, is part of a menu.
        is_on_other_kind_of_page = self._doubtful_links.get(url, "") not in (page_kind, "")
        if cause.is_ambiguous and is_on_other_kind_of_page:
            as_menu_link = msgspec.structs.replace(link, place="frame", is_alone=False)
            cause = classify_control(as_menu_link, names_a_record=names_a_record(as_routed(url)))
        if url in self._doubtful_links:
            if cause is not Cause.NAVIGATION:
                self._doubtful_links[url] = self._doubtful_links[url] or page_kind
                return False
            # Now it is trusted, so queue it again.
            del self._doubtful_links[url]
            self.known_urls.discard(url)
        elif cause.is_ambiguous and not self._classify_route(url).permits(cause):
            self._doubtful_links[url] = page_kind
        return self.offer_link(link, cause, found_on=page_url)

    def offer_filled_list(self, creation: Action) -> None:
        """Queue the list that `creation` has added a record to, if it was empty. Only that record shows its actions."""
        before, _, last = page_of(creation.url).rpartition("/")
        url = before if is_form_segment(last) else creation.url
        kind = self._page_kinds.template(url)
        trigger = self.triggers.get(url)
        if trigger and kind not in self._pages_with_rows:
            self._pages_with_rows.add(kind)
            traits = (f"filled {kind}", "filled list")
            self._frontier.add(
                Action("visit", url, trigger.label, trigger.cause, _NEW_PAGE_PRIOR, traits, found_on=trigger.found_on)
            )

    def offer_guess(self, link: PageLink) -> None:
        """Queue a route that no link led to, unless it looks like a write."""
        url = without_anchor(link.url)
        if url in self.known_urls or not self.is_own(url):
            return
        cause = PageCauses(Scan()).of_link(link)
        if cause is Cause.ACTION:
            return
        verdict = self._classify_route(url)
        if verdict.grade is Grade.WRITES:
            return
        if not verdict.permits(Cause.GUESS):
            self._doubtful_links[url] = ""
        self.offer_link(link, max(cause, Cause.GUESS), is_guess=True)

    def offer_link(
        self, link: PageLink, cause: Cause, *, found_on: str = "", is_guess: bool = False, is_open: bool = False
    ) -> bool:
        """Queue a link if it is worth opening. Returns whether it leads to a new kind of page.

        With `is_open`, a tab is on that page already, so the link is only counted.
        """
        url = without_anchor(link.url)
        if url in self.known_urls or not self.is_own(url) or self.is_excluded(url):
            return False
        self.known_urls.add(url)
        routed = as_routed(url)
        if is_asset_path(routed) or _DOWNLOAD.search(routed.path) or _is_off_limits_label(link.label):
            return False
        if _languages_in(url) - self._languages or signs_in_or_out(routed.path):
            return False
        trigger = link_trigger(url, link.label, cause, found_on, self._classify_route(url))
        is_held = trigger.then is Cause.ACTION or url in self._doubtful_links
        prior = self._count_link(url, is_held=is_held, cause=cause)
        template = self._page_kinds.template(url)
        traits = _link_traits(link, template, is_guess=is_guess)
        action_prior = (prior or _VARIANT_PRIOR) * self._page_factor(url, is_guess=is_guess)
        action = Action("visit", url, link.label, cause, action_prior, traits, found_on=found_on)
        action.goal = _page_goal(template)
        if not is_open and (prior or self._aim.names_page(url)):
            self._frontier.add(action)
        return prior == _NEW_PAGE_PRIOR

    def _page_factor(self, url: str, *, is_guess: bool) -> float:
        """Puts each section's own page before the pages within any, and a link before a guess.

        A record's page counts as its list's, since it has the writes. A form's page is almost a write itself.
        """
        segments = self._page_kinds.generalise(route_of(url)[0])[len(self._base_path) :]
        depth = sum(segment != "*" and not is_form_segment(segment) for segment in segments)
        depth += self._page_kinds.template(url).count("?")  # its tabs
        if not is_guess and segments and is_form_segment(segments[-1]):
            return _FORM_PAGE_FACTOR
        is_doubtful = is_guess and "*" not in segments[-1:]
        return _SUBPAGE_FACTOR ** min(max(depth - 1, 0), _MAX_SUBPAGE_DEPTH) * (_GUESS_FACTOR if is_doubtful else 1)

    def _count_link(self, url: str, *, is_held: bool, cause: Cause) -> float:
        """Count a link against the limits for its kind of page, and return its prior. 0 if there are enough."""
        offered, template = self._frontier.offered, self._page_kinds.template(url)
        segments, query = route_of(url)
        if any(map(is_made_up, segments)):  # its page gets no real responses, so it only stands in for a real record
            if offered[f"records {template}"]:
                return 0.0
            template += " made up"
        if is_held:  # counted apart, so that it does not take the place of a record that can be opened
            template += " held"
        parameter_names = sorted({name for name, _ in parse_qsl(query)})
        record_parameters = _record_parameters(url)
        parent_parameters = record_parameters[:-1]

        kind = f"{template} {parent_parameters}" if parent_parameters else template
        record = f"record {template} {segments} {record_parameters}"
        all_records = f"records {template}"
        variant = f"variant {template} {parameter_names}"
        all_variants = f"variants {template}"

        priors = _record_priors(record_parameters)
        limit = 1 if is_held or cause >= Cause.OPENER else len(priors)
        if not offered[record] and offered[kind] < limit and offered[all_records] < _MAX_RECORDS_PER_TEMPLATE:
            offered.update((record, variant, kind, all_records))
            return priors[offered[kind] - 1]
        if not offered[variant] and offered[all_variants] < _VARIANTS_PER_PAGE:
            offered.update((variant, all_variants))
            return _VARIANT_PRIOR
        return 0.0

    def offer_control(self, control: Control, cause: Cause, url: str, parent: Action | None) -> bool:
        """Queue a control if it is worth using. Returns whether it is promising, and of a kind not seen before."""
        if _is_off_limits(control) or (parent and len(parent.steps) >= _MAX_STEPS):
            return False
        # A row's checkbox may write, but usually it only selects the row.
        intent = cause if cause >= Cause.OPENER and control.role != "checkbox" else None
        label = _without_numbers(control.label)
        is_data = not intent and _is_labelled_with_data(control, label)
        # A dialog's "Confirm" is a different action under each control that opens the dialog.
        opener = ""
        if parent and (intent or control.region == "dialog"):
            opener = _without_numbers(parent.label or parent.locator)
        kind = f"{control.kind} {'' if is_data else label} {_end_of_form_action(control.name)} {control.shape}"
        if control.icon:
            kind += f" {control.icon}"
        identity = f"{kind} {opener}"

        # A control in the header or sidebar is tried once for the whole site, and any other once per kind of page.
        # But a menu above a record may have that record's actions.
        page_kind = self._page_kinds.template(url).partition("?")[0]
        if control.region == "chrome" and "*" in page_kind and _may_open_menu(control):
            control = msgspec.structs.replace(control, region="page")
        scope = "" if control.region == "chrome" and not intent else page_kind
        if scope and self._aim.names_page(url):
            scope = page_of(url)
        if scope and parent:
            scope += "".join(f"/{_without_numbers(step.label)}" for step in parent.steps if step.has_own_rows)
        nth = 1 if control.region == "row" else control.nth
        key = f"{scope} {identity} {nth}"
        instance = f"{key} {label} {control.nth}"
        offered = self._frontier.offered
        # An action also seems to reveal the page's own controls, if the page draws them again or a dialog closes.
        is_redrawn = opener and control.region != "dialog" and offered[f"{scope} {kind}  {nth}"]
        if is_redrawn or offered[instance] or offered[key] >= (_DATA_LABELS_PER_SHAPE if is_data else 1):
            return False
        offered.update((key, instance))

        prior = _control_prior(control, intent, parent)
        # A page below a list with the same controls is likely to be that list, filtered: `/users/invited`.
        above, _, last = scope.rpartition("/")
        is_filtered_list = last != "*" and control.kind != "submit" and f"{above} {kind}" in self._first_goals
        if offered[key] != 1 or nth != 1 or is_filtered_list:
            prior *= _DUPLICATE_FACTOR
        if parent and parent.prior <= _FORM_PART_PRIOR:  # what an unlikely control reveals is unlikely too
            prior *= _DEPTH_FACTOR
        traits = (
            identity,
            f"{control.kind} {control.icon or control.shape} {intent}",
            f"{control.kind} {control.role} {control.region} {intent}",
        )
        action = Action(control.kind, url, control.label, cause, prior, traits, control.locator, control.region, parent)
        action.is_tab = control.role == "tab"
        action.goal = self._control_goal(control, kind, scope, parent)
        first_goal = self._first_goals.setdefault(f"{scope} {kind}", action.goal)
        if not parent:  # a section may stay open, and then the page itself shows what was in it
            action.goal = first_goal
        if control.kind == "search" or (control.kind == "submit" and is_search_label(control.label)):
            action.edit = "search"
        elif is_field(control):
            action.edit = "field"
        self._frontier.add(action)
        is_new_kind = kind not in self._seen_control_kinds
        self._seen_control_kinds.add(kind)
        # Every "Delete" leads to the same dialog, but for another kind of record that is progress too.
        is_new_goal = action.goal not in self._seen_goals
        self._seen_goals.add(action.goal)
        return (is_new_kind and prior >= _PROMISING_PRIOR) or (
            is_new_goal and action.may_write and prior >= LEADING_PRIOR
        )

    def _control_goal(self, control: Control, kind: str, page_kind: str, parent: Action | None) -> str:
        """What the control does and to which kind of record, so that it is the same on each page that repeats it."""
        if control.role in ("option", "columnheader"):  # the first shows the parameter, and the rest only its values
            kind = control.shape
        if parent and (control.region in ("dialog", "menu") or control.kind == "submit" or control.role == "option"):
            # One dialog has the same buttons, whatever was clicked inside it.
            openers = (step for step in reversed(parent.steps) if step.region != "dialog" or step.kind == "submit")
            opener = next(openers, parent.steps[0])
            return f"{kind} < {opener.goal}"
        # Unlike a bare "Delete", these say what they act on.
        is_in_menu_bar = control.region == "chrome" and control.kind != "submit" and " " in control.label
        if is_in_menu_bar or self._page_kinds.names_a_kind(control.label):
            return kind
        # A button in a page's heading looks like a submit button on each tab that has a field.
        as_click = kind.replace("submit", "click", 1)
        is_submit = control.kind == "submit" and (control.is_writing or as_click not in self._seen_control_kinds)
        if control.kind == "submit" and not is_submit:
            kind = as_click
        # The rows of `/job_runs` and of `/jobs/5/runs` are of one kind.
        if control.region == "row" and (nouns := singular_words(page_kind.rpartition("/")[2])):
            return f"{kind} {nouns[-1]}"
        # A record's own controls stay while its tabs change. The rows in each tab are other records.
        record, has_id, _ = page_kind.rpartition("/*/")
        is_of_record = has_id and control.region != "row" and not is_submit
        return f"{kind} {record}/*" if is_of_record else f"{kind} {page_kind}"


def _page_goal(template: str) -> str:
    """The end of a kind of page, from its last noun. A job's "events" and a run's are likely to be one list."""
    segments = template.split("/")
    nouns = [index for index, segment in enumerate(segments) if segment != "*" and not is_form_segment(segment)]
    return "/".join(segments[nouns[-1] :]) if "*" in segments[: nouns[-1]] else template


def _link_traits(link: PageLink, template: str, *, is_guess: bool) -> tuple[str, ...]:
    """What a link shares with others: its kind of page, its label, and its shape."""
    # Deep pages that end in the same two segments count as one kind.
    page = "/".join(template.split("/")[-2:]) if template.count("/") > 3 else template
    label = re.sub(r"[\d\s]+", " ", link.label)
    return (
        f"page {page}",
        f"link {label} {link.shape}" if label else f"page {page} ",
        "guess" if is_guess else f"links {link.shape}",
    )


def _record_parameters(url: str) -> list[tuple[str, str]]:
    """Behind a front controller, the query parameters that name a record and its parents: `?db=a&table=b`."""
    routed = as_routed(url)
    if not routed.path.endswith(_FRONT_CONTROLLER_SUFFIXES):
        return []
    route = route_parameters(routed)
    return [
        (name, value) for name, value in routed.query if role_of(name) in ("id", "value") and (name, value) not in route
    ]


def _record_priors(record_parameters: list[tuple[str, str]]) -> tuple[float, ...]:
    """One prior for each record of a kind that is opened. Those named by words, such as tables, differ more."""
    if not record_parameters:
        return _RECORD_PRIORS
    _, record_name = record_parameters[-1]
    return _RECORD_PRIORS if looks_like_identifier(record_name) else _NAMED_RECORD_PRIORS


def _is_labelled_with_data(control: Control, label: str) -> bool:
    """Whether the label is a record's own text, such as a name in a row, and not a word of the app."""
    if control.role in _ROW_ROLES:
        return True
    if has_only_common_words(label) or control.role in ("tab", "menuitem"):
        return False
    return control.region == "row" or control.role in ("option", "checkbox")


def _may_open_menu(control: Control) -> bool:
    """Whether it is a button that shows only an icon, or a word such as "More"."""
    return control.role == "button" and bool(control.icon or (_MENU.match(control.label) and " " not in control.label))


def _without_numbers(text: str) -> str:
    return re.sub(r"\d+", "#", text)


def _languages_in(url: str) -> set[str]:
    _, query = route_of(url)
    return {value[:2].lower() for key, value in parse_qsl(query) if key in ("lang", "locale", "language")}


def _end_of_form_action(name: str) -> str:
    """The last two segments of a form's action, without numbers, so that it is the same for every record."""
    return _without_numbers("/".join(name.partition("?")[0].split("/")[-2:]))


def _is_off_limits_label(label: str) -> bool:
    if signs_in_or_out(label) or _LANGUAGE.search(label):
        return True
    return is_sign_out_label(label) or is_language_label(label)


def _is_off_limits(control: Control) -> bool:
    """Whether never to use the control: it signs in or out, sets the language, gives consent, or only cancels.

    Fields of a form are skipped too, since they are filled in when the form is submitted.
    """
    if control.is_sign_in or any(map(_is_off_limits_label, (control.label, *control.hints))):
        return True
    if control.is_consent and (_ACCEPTS.search(control.label) or control.role in ("checkbox", "switch")):
        return True
    is_form_field = control.in_form and control.role in ("checkbox", "combobox", "option", "switch")
    return is_form_field or (control.region == "dialog" and is_close_label(control.label))


def _control_prior(control: Control, intent: Cause | None, parent: Action | None) -> float:
    """The prior of a control. `intent` is its cause if it may write. Forms and actions rank highest."""
    steps = parent.steps if parent else []
    submits = sum(step.kind == "submit" for step in steps)
    if control.kind == "submit" and len(control.label.split()) > _MAX_SUBMIT_WORDS:  # a card to choose
        return _FORM_PART_PRIOR
    if control.kind == "submit" and intent and not is_close_label(control.label):
        return 0.9 * 0.6**submits
    if control.hides_form:
        return 0.8
    is_row = control.role in _ROW_ROLES
    if is_close_label(control.label) or (control.label and not is_row and _COSMETIC.search(control.label)):
        return 0.02
    is_part_of_form = (control.in_form or submits) and not _DELETES.match(control.label)
    if intent and control.region == "dialog":
        if not control.label and not control.acts:  # its close icon
            return 0.02
        return 0.3 if control.in_form else 0.8
    if is_part_of_form and control.role != "tab":  # such as "Remove tag"; these seldom send anything
        return _FORM_PART_PRIOR if intent else 0.02
    if intent:
        return SURE_PRIOR if is_destructive("", [control.label]) else 0.55
    depth = len(steps) if control.region == "dialog" else max(0, len(steps) - 1)
    return _view_prior(control, is_row=is_row) * _DEPTH_FACTOR**depth


def _view_prior(control: Control, *, is_row: bool) -> float:
    """The prior of a control that does not seem to write: how likely it is to lead to one that does, or to filter."""
    if is_row and control.kind == "click":  # it opens the record
        return SURE_PRIOR
    if control.role == "checkbox":  # a row's or a card's brings up the actions for several records
        if control.region == "row":
            return SURE_PRIOR
        return 0.05 if control.label else LEADING_PRIOR
    if control.role == "tab" or control.kind == "context":
        return 0.4
    if control.role not in ("option", "columnheader", "combobox"):
        if control.region == "menu" or control.opens or _MENU.search(control.label):
            return 0.35
        if control.icon and control.role == "button":  # often a menu, or "Add"
            return 0.3 if control.region in ("chrome", "dialog") else LEADING_PRIOR
    if control.kind in _PRIOR_BY_KIND:
        return _PRIOR_BY_KIND[control.kind]
    return _PRIOR_BY_ROLE.get(control.role, _DEFAULT_PRIOR)
