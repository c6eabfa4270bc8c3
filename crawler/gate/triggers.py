"""What the crawler did just before a request, as evidence of what the request does."""

import re
from dataclasses import dataclass
from enum import IntEnum

from har_to_tools.traffic import is_plural, verbs, wordset

_OPENS = wordset("add new create edit modify plus")
_ONLY_LOOKS = wordset("refresh reload toggle hide switch")
_COMMITS = wordset("ok okay yes proceed continue done post finish undo bin sign agree order book print retry")
_KOREAN_NOUN_ENDINGS = re.compile(r"(관리|내역|이력|함|조회|검색|목록|현황|통계|상세)$")
_KOREAN_AGREES = re.compile(r"^(확인|예|네|동의)")


class Intent(IntEnum):
    LOOKS = 0
    OPENS = 1  # add, new, edit: usually shows a form, sometimes acts at once
    COMMITS = 2  # save, send, delete


@dataclass(frozen=True)
class Trigger:
    label: str = ""
    intent: Intent = Intent.LOOKS
    page: str = ""  # the title of the page
    is_fresh: bool = False  # the page was loaded anew, so nothing that an earlier click started is running


def intent_of(label: str) -> Intent:
    words = verbs.verb_words(label)
    if not words:
        return Intent.COMMITS if re.search("[🗑💾✓✔]", label) else Intent.OPENS if label.strip() == "+" else Intent.LOOKS
    if not label.isascii() and not _KOREAN_NOUN_ENDINGS.search(words[-1]):
        if verbs.KOREAN_COMMITS.search(label) or _KOREAN_AGREES.match(words[0]):
            return Intent.COMMITS
        if verbs.KOREAN_OPENS.search(label):
            return Intent.OPENS
    words = tuple(word for word in words if word.isascii() and word not in _ONLY_LOOKS)
    if not words or (verbs.read_verb(words[:1]) and "and" not in words):
        return Intent.LOOKS
    acts = verbs.write_verb(tuple(word for word in words[:6] if word not in _OPENS))
    if acts or (words[0] in _OPENS and ("to" in words or "as" in words)):
        return Intent.COMMITS
    if not _OPENS.isdisjoint((words[0], words[-1])):
        return Intent.OPENS
    if re.fullmatch(r"\w+\W+v?[\d.-]+", label):  # "Order 17" and "Run #5" name records
        return Intent.LOOKS
    is_heading = len(words) > 1 and (is_plural(words[-1]) or verbs.names_a_view(words[-1])) and words[0] in _COMMITS
    if verbs.acting_verb(words) == words[0] or (words[0] in _COMMITS and not is_heading):
        return Intent.COMMITS
    return Intent.LOOKS
