"""The verbs that mean a read or a write, in English and Korean, and how to find them in a name."""

import re
from collections.abc import Iterable

from har_to_tools.lazy import lazy_pattern
from har_to_tools.words.caching import name_cache
from har_to_tools.words.splitting import is_plural, split_words, wordset

DESTRUCTIVE_VERBS = wordset(
    """delete del remove rm destroy drop purge erase wipe truncate revoke terminate kill clear reset discard
    prune evict cancel abort flush uninstall expunge unlink sakje"""
)
SIGN_OUT_VERBS = wordset("logout logoff signout signoff")
# Verbs that are hardly ever nouns: they mean a write in any position.
WRITE_VERBS = (
    DESTRUCTIVE_VERBS
    | SIGN_OUT_VERBS
    | wordset(
        """create add insert new save update upsert modify edit put patch set unset write submit send resend
        approve reject decline deny accept confirm unconfirm enable disable activate deactivate reactivate
        toggle assign unassign reassign attach detach rename move duplicate clone publish unpublish
        pause unpause resume suspend unsuspend restart reboot shutdown execute exec invoke apply register
        unregister deregister signup subscribe unsubscribe unfollow unstar unwatch unpin unlike unlock
        unblock unban unarchive undelete restore revert rollback reopen resolve dismiss acknowledge ack mark
        pay checkout withdraw generate regenerate rotate renew rebuild reindex recalculate rerun retry
        requeue enqueue dequeue replace increment decrement promote demote impersonate migrate install
        upgrade downgrade invalidate expire disconnect reorder unmute snooze finalize redeem consume pop
        unfavorite unshare ins upd regist modi chg deungrok sujeong jeojang seungin"""
    )
)
# Verbs that are also nouns: they mean a write only in the position of a verb.
POSSIBLE_WRITE_VERBS = wordset(
    """run start stop import upload sync lock block ban archive deploy transfer refund charge merge commit
    close complete finish trigger invite grant change copy share follow star watch pin like vote mute join
    leave claim push reload refresh purchase buy sell void capture launch scale drain trash verify reply
    forward notify provision switch hide favorite process proc empty clean cleanup fork init initialize
    reserve settle adjust allocate bump escalate ship fulfill redeploy reannounce rebalance"""
)
# Verbs that mean a read at either end of a name: `getUser`, `user.get`.
READ_VERBS = wordset(
    """get list search find query filter count paginate lookup retrieve browse describe autocomplete suggest
    typeahead preview inquiry inquire inq srch qry exists aggregate msearch mget johoe"""
)
# Verbs that mean a read only before an object: `readUser` reads, `/messages/5/read` does not.
READ_VERBS_WITH_OBJECT = wordset("read fetch select load show view")
# Nouns that name a view of data. Alone they prove nothing about a POST.
READ_NOUNS = wordset(
    """history stats statistics summary detail details info overview metrics status state report chart
    histogram trend timeline tree grid page paging data log logs errors total totals options latest result
    results progress version config dashboard space size usage schema meta metadata graph"""
)
# After one of these words, "list" or "filter" is something that users save: `wish_list`.
SAVED_LIST_QUALIFIERS = wordset(
    """saved mailing mail price wish black white allow deny todo task check play reading shopping waiting
    wait packing pick custom named favorite favourite recent my stored default smart distribution access"""
)
# In a link, these lead to a form and write nothing.
FORM_VERBS = ("new", "create", "add", "edit")

_KOREAN_DESTRUCTIVE_WORDS = "삭제 제거 취소 초기화 폐기 탈퇴 해지 비우기"
_KOREAN_WRITE_WORDS = (
    f"{_KOREAN_DESTRUCTIVE_WORDS} "
    "저장 승인 반려 거절 거부 전송 발송 보내기 제출 적용 실행 확정 결제 결재 상신 신청 접수 "
    "변경 마감 발행 발급 게시 배포 중지 정지 해제 복구 복원 복사 이동 업로드 동기화 처리 완료 환불 이체 활성화 로그아웃"
)
_KOREAN_FORM_WORDS = "등록 추가 생성 신규 수정 편집 작성"
_KOREAN_READ_WORDS = "조회 검색 목록 리스트 상세 찾기 통계 현황"


def _any_of(words: str) -> re.Pattern[str]:
    # Korean joins words without spaces, so these match inside a run of letters.
    return lazy_pattern("|".join(words.split()))


_KOREAN_DESTRUCTIVE_VERBS = _any_of(_KOREAN_DESTRUCTIVE_WORDS)
# 게시 is "publish", but 게시판 is a board, and 게시글 and 게시물 are posts.
KOREAN_WRITE_VERBS = _any_of(_KOREAN_WRITE_WORDS.replace("게시", "게시(?![판글물])"))
KOREAN_FORM_VERBS = _any_of(_KOREAN_FORM_WORDS)
KOREAN_READ_VERBS = _any_of(_KOREAN_READ_WORDS)

# A verb and its object without a separator: `deleteuser` and `userupdate`, but not `deleted` or `createdat`.
_JOINED_WRITE_VERB = lazy_pattern(
    r"(?:do|batch|bulk|force|multi|ajax)?(delete|remove|update|create|insert|save|approve|destroy|cancel|reset)"
    r"(?!d$|r$|s$|[dr](?:at|by|on|date|time|id|search|filter|view|item|quer)|rs$|ing|l?ed$|l?ation|able|ting)[a-z]*"
    r"|[a-z]{3,}(delete|remove|update|insert|approve)"
)
_JOINED_READ_VERB = lazy_pattern(r"(get|search|find)((?:all|user|item|order|data|list|info|detail)[a-z]*)")
_PHRASAL_VERBS = {("log", "out"), ("log", "off"), ("sign", "out"), ("sign", "off"), ("sign", "up"), ("check", "out")}
# Pairs in which a write verb is part of a noun: `last_update`, `create_time`, `data_set`.
_NOUN_PREFIXES = wordset("last latest can is has allow")
_TIME_SUFFIXES = wordset("time date at timestamp dt ts")
_NOUN_PAIRS = {
    *((word, "set") for word in ("data", "result", "rule", "replica", "stateful", "daemon", "char")),
    ("drop", "down"),
    ("add", "ons"),
    ("add", "on"),
}
# After a word that may be a verb, these name a list of things: `importTemplates`.
_LISTED_NOUNS = wordset("types documents schemas ids rules templates definitions instances requests notes")
# `changeStatus` and `runReport` write, though `syncStatus` and `runHistory` do not.
_VERB_OBJECTS = wordset("data report config query")
_AMBIGUOUS_OBJECTS = wordset("status state version list search filter options info")
_VERBS_WITH_AMBIGUOUS_OBJECTS = wordset("change switch copy share reload refresh clean empty init hide pin push")
# `searchHistory` and `filterPreset` are nouns, and a POST adds one.
_SAVED_SEARCH_NOUNS = wordset("history log preset presets setting settings preference preferences template index")
# With one of these, "read" or "view" may mark something as read: `readAll`.
_MARK_AS_READ_WORDS = wordset("all notification notifications message messages receipt receipts status state flag")


@name_cache
def verb_words(name: str) -> tuple[str, ...]:
    """The words of a name, with `log_out` joined and `deleteuser` split."""
    words: list[str] = []
    for word in split_words(name):
        if words and (words[-1], word) in _PHRASAL_VERBS:
            words[-1] += word
        elif word not in WRITE_VERBS and (match := _JOINED_WRITE_VERB.fullmatch(word)):
            words += filter(None, word.partition(match[1] or match[2]))
        elif match := _JOINED_READ_VERB.fullmatch(word):
            words += match.groups()
        elif not word.isdigit():
            words.append(word)
    return tuple(words)


def write_verb(words: tuple[str, ...]) -> str | None:
    """The first word that means a write in any position, unless it is part of a noun."""
    for index, word in enumerate(words):
        if word in WRITE_VERBS:
            if not _is_part_of_noun(words, index):
                return word
        elif not word.isascii() and (korean := KOREAN_WRITE_VERBS.search(word) or KOREAN_FORM_VERBS.search(word)):
            return korean[0]
    return None


def _is_part_of_noun(words: tuple[str, ...], index: int) -> bool:
    word = words[index]
    before = words[index - 1] if index else ""
    after = words[index + 1] if index + 1 < len(words) else ""
    is_timestamp = bool(before) and word in ("create", "update") and after in _TIME_SUFFIXES
    return before in _NOUN_PREFIXES or is_timestamp or (before, word) in _NOUN_PAIRS or (word, after) in _NOUN_PAIRS


def possible_write_verb(words: tuple[str, ...]) -> str | None:
    """A word that can be a noun, but is in the position of a verb: in `runJob` and `userLock`, not `importErrors`."""
    if not words:
        return None
    first, last = words[0], words[-1]
    has_object = last in _VERB_OBJECTS or (last in _AMBIGUOUS_OBJECTS and first in _VERBS_WITH_AMBIGUOUS_OBJECTS)
    if first in POSSIBLE_WRITE_VERBS and (has_object or not _is_view_word(last)):
        return first
    if last in POSSIBLE_WRITE_VERBS and not (
        _is_view_word(first) or first in READ_VERBS_WITH_OBJECT or first in _NOUN_PREFIXES
    ):
        return last
    if "and" in words or "or" in words:
        return next((word for word in words if word in POSSIBLE_WRITE_VERBS), None)
    return None


def read_verb(words: tuple[str, ...]) -> str | None:
    """The verb that makes a name a read. A plural is a noun: `POST /searches` creates a search."""
    if not words:
        return None
    first, last = words[0], words[-1]
    if korean := KOREAN_READ_VERBS.search(last):
        return korean[0]
    if first in READ_VERBS and (first == "get" or last not in _SAVED_SEARCH_NOUNS):
        return first
    if last in READ_VERBS and first not in POSSIBLE_WRITE_VERBS:
        is_saved_list = last != "get" and len(words) > 1 and words[-2] in SAVED_LIST_QUALIFIERS
        if not is_saved_list:
            return last
    if first in READ_VERBS_WITH_OBJECT and len(words) > 1:
        if first in ("read", "view") and not _MARK_AS_READ_WORDS.isdisjoint(words):
            return None
        if first in ("read", "fetch") or _is_view_word(last) or (first != "load" and is_plural(last)):
            return first
    return None


def _is_view_word(word: str) -> bool:
    return word in READ_VERBS or word in READ_NOUNS or word in _LISTED_NOUNS


def has_destructive_verb(words: Iterable[str]) -> bool:
    """Whether one of the words says to delete, cancel or reset something."""
    return any(word in DESTRUCTIVE_VERBS or _KOREAN_DESTRUCTIVE_VERBS.search(word) for word in words)
