"""What a crawl saw and did not get to, in the user's terms. Each label and URL can be the focus of another crawl."""

from collections.abc import Iterable
from typing import NamedTuple

from crawler.explore.action import Action
from crawler.explore.coverage import Coverage
from crawler.explore.page_kinds import PageKinds
from har_to_tools.privacy.masking import Masker


class MissedForm(NamedTuple):
    label: str  # the controls that open and submit it: "Add pool > Save"
    page: str  # a URL


class Missed(NamedTuple):
    silent_forms: list[MissedForm]  # submitted, and no write followed
    untried_forms: list[MissedForm]
    pages: list[str]  # one URL for each kind of page that was not opened

    def joined_with(self, other: "Missed") -> "Missed":
        return Missed(
            list(dict.fromkeys(self.silent_forms + other.silent_forms)),
            list(dict.fromkeys(self.untried_forms + other.untried_forms)),
            list(dict.fromkeys(self.pages + other.pages)),
        )


def find_missed(
    pending: list[Action], opened: Iterable[str], coverage: Coverage, page_kinds: PageKinds, masker: Masker
) -> Missed:
    """What is left of the `pending` actions, the most promising first, without repeats of what was done."""

    def describe(forms: Iterable[Action]) -> list[MissedForm]:
        labels = ((" > ".join(step.label for step in form.steps if step.label), form.url) for form in forms)
        return list(dict.fromkeys(MissedForm(masker.mask_text(label), masker.mask_url(url)) for label, url in labels))

    opened_kinds = set(map(page_kinds.template, opened))
    forms: dict[str, Action] = {}
    pages: dict[str, str] = {}
    for action in sorted(pending, key=lambda action: -action.prior):
        if action.submits_a_write and not coverage.has_submitted(action):
            forms.setdefault(action.goal, action)
        elif action.kind == "visit" and (kind := page_kinds.template(action.url)) not in opened_kinds:
            pages.setdefault(kind, masker.mask_url(action.url))
    return Missed(describe(coverage.silent_forms.values()), describe(forms.values()), list(pages.values()))
