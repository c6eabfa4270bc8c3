"""The words that say read or write, in English and Korean."""

import re
from collections.abc import Iterable
from functools import lru_cache

from har_to_tools.words.splitting import is_plural, split_words, wordset

DESTROYS = wordset(
    """delete del remove rm destroy drop purge erase wipe truncate revoke terminate kill clear reset discard
    prune evict cancel abort flush uninstall expunge sakje"""
)
SIGNS_OUT = wordset("logout logoff signout signoff")
# Verbs that are hardly ever nouns: they say write wherever they stand.
WRITES = (
    DESTROYS
    | SIGNS_OUT
    | wordset(
        """create add insert new save update upsert modify edit put patch set unset write submit send resend
        approve reject decline deny accept confirm unconfirm enable disable activate deactivate reactivate
        toggle assign unassign reassign attach detach unlink rename move duplicate clone publish unpublish
        pause unpause resume suspend unsuspend restart reboot shutdown execute exec invoke apply register
        unregister deregister signup subscribe unsubscribe unfollow unstar unwatch unpin unlike unlock
        unblock unban unarchive undelete restore revert rollback reopen resolve dismiss acknowledge ack mark
        pay checkout withdraw generate regenerate rotate renew rebuild reindex recalculate rerun retry
        requeue enqueue dequeue replace increment decrement promote demote impersonate migrate install
        upgrade downgrade invalidate expire disconnect reorder unmute snooze finalize redeem consume pop
        unfavorite unshare ins upd regist modi chg deungrok sujeong jeojang seungin"""
    )
)
# Verbs that are nouns too: they say write only where a verb would stand.
MAY_WRITE = wordset(
    """run start stop import upload sync lock block ban archive deploy transfer refund charge merge commit
    close complete finish trigger invite grant change copy share follow star watch pin like vote mute join
    leave claim push reload refresh purchase buy sell void capture launch scale drain trash verify reply
    forward notify provision switch hide favorite process proc empty clean cleanup fork init initialize
    reserve settle adjust allocate bump escalate ship fulfill redeploy reannounce rebalance"""
)
# Verbs that say read at either end of a name: `getUser`, `user.get`.
READS = wordset(
    """get list search find query filter count paginate lookup retrieve browse describe autocomplete suggest
    typeahead preview inquiry inquire inq srch qry exists aggregate msearch mget johoe"""
)
# Verbs that say read only before an object: `readUser` reads, `/messages/5/read` does not.
READS_WITH_OBJECT = wordset("read fetch select load show view")
# Nouns that name a view of data. Alone they prove nothing about a POST.
READ_NOUNS = wordset(
    """history stats statistics summary detail details info overview metrics status state report chart
    histogram trend timeline tree grid page paging data log logs errors total totals options latest result
    results progress version config dashboard space size usage schema meta metadata graph"""
)
# A list or filter with one of these before it is a thing that users keep.
KEPT = wordset(
    """saved mailing mail price wish black white allow deny todo task check play reading shopping waiting
    wait packing pick custom named favorite favourite recent my stored default smart distribution access"""
)

_KOREAN_DESTROYS = "삭제 제거 취소 초기화 폐기 탈퇴 해지 비우기"
_KOREAN_COMMITS = (
    f"{_KOREAN_DESTROYS} 저장 승인 반려 거절 거부 전송 발송 보내기 제출 적용 실행 확정 결제 결재 상신 신청 접수 "
    "변경 마감 발행 발급 게시 배포 중지 정지 해제 복구 복원 복사 이동 업로드 동기화 처리 완료 환불 이체 활성화 로그아웃"
)
_KOREAN_OPENS = "등록 추가 생성 신규 수정 편집 작성"
_KOREAN_READS = "조회 검색 목록 리스트 상세 찾기 통계 현황"


OPEN_FORMS = ("new", "create", "add", "edit")  # in a link, these lead to a form and write nothing


def _any_of(words: str) -> re.Pattern[str]:
    # Korean joins words without spaces, so these match inside a run of letters.
    return re.compile("|".join(words.split()))


KOREAN_DESTROYS = _any_of(_KOREAN_DESTROYS)
KOREAN_COMMITS = _any_of(_KOREAN_COMMITS.replace("게시", "게시(?![판글물])"))
KOREAN_OPENS = _any_of(_KOREAN_OPENS)
KOREAN_READS = _any_of(_KOREAN_READS)

_RUN_TOGETHER = re.compile(
    r"(?:do|batch|bulk|force|multi|ajax)?(delete|remove|update|create|insert|save|approve|destroy|cancel|reset)"
    r"(?!d$|r$|s$|[dr](?:at|by|on|date|time|id|search|filter|view|item|quer)|rs$|ing|l?ed$|l?ation|able|ting)[a-z]*"
    r"|[a-z]{3,}(delete|remove|update|insert|approve)"
)
_READ_RUN_TOGETHER = re.compile(r"(get|search|find)((?:all|user|item|order|data|list|info|detail)[a-z]*)")
_PHRASES = {("log", "out"), ("log", "off"), ("sign", "out"), ("sign", "off"), ("sign", "up"), ("check", "out")}
# Pairs in which a write verb is part of a noun: `last_update`, `create_time`, `data_set`.
_NOUN_BEFORE = wordset("last latest can is has allow")
_NOUN_AFTER = wordset("time date at timestamp dt ts")
_NOUN_PAIRS = {
    *((word, "set") for word in ("data", "result", "rule", "replica", "stateful", "daemon", "char")),
    ("drop", "down"),
    ("add", "ons"),
    ("add", "on"),
}


@lru_cache(maxsize=16384)
def verb_words(name: str) -> tuple[str, ...]:
    """The words of a name, with `log_out` joined and `deleteuser` split."""
    words: list[str] = []
    for word in split_words(name):
        if words and (words[-1], word) in _PHRASES:
            words[-1] += word
        elif word not in WRITES and (joined := _RUN_TOGETHER.fullmatch(word)):
            words += filter(None, word.partition(joined[1] or joined[2]))
        elif joined := _READ_RUN_TOGETHER.fullmatch(word):
            words += joined.groups()
        elif not word.isdigit():
            words.append(word)
    return tuple(words)


def write_verb(words: tuple[str, ...]) -> str | None:
    """The first word that says write wherever it stands."""
    for index, word in enumerate(words):
        before = words[index - 1] if index else ""
        after = words[index + 1] if index + 1 < len(words) else ""
        if word in WRITES:
            describes = before in _NOUN_BEFORE or (after in _NOUN_AFTER and word in ("create", "update") and before)
            if not describes and (before, word) not in _NOUN_PAIRS and (word, after) not in _NOUN_PAIRS:
                return word
        elif not word.isascii() and (korean := KOREAN_COMMITS.search(word) or KOREAN_OPENS.search(word)):
            return korean[0]
    return None


_THINGS = wordset("types documents schemas ids rules templates definitions instances requests notes")


def names_a_view(word: str) -> bool:
    return word in READS or word in READ_NOUNS or word in _THINGS


def acting_verb(words: tuple[str, ...]) -> str | None:
    """A verb that is a noun too, standing as a verb: `runJob` and `userLock`, but not `importErrors`."""
    if not words:
        return None
    first, last = words[0], words[-1]
    takes_object = last in _ACTED_ON or (last in _VAGUE_OBJECTS and first in _TAKE_VAGUE)
    if first in MAY_WRITE and (takes_object or not names_a_view(last)):
        return first
    if last in MAY_WRITE and not (names_a_view(first) or first in READS_WITH_OBJECT or first in _NOUN_BEFORE):
        return last
    if "and" in words or "or" in words:
        return next((word for word in words if word in MAY_WRITE), None)
    return None


# `changeStatus` and `runReport` act, though `syncStatus` and `runHistory` do not.
_ACTED_ON = wordset("data report config query")
_VAGUE_OBJECTS = wordset("status state version list search filter options info")
_TAKE_VAGUE = wordset("change switch copy share reload refresh clean empty init hide pin push")


def read_verb(words: tuple[str, ...]) -> str | None:
    """The verb by which a name says that it reads. Plurals are nouns: POST /searches makes one."""
    if not words:
        return None
    first, last = words[0], words[-1]
    if korean := KOREAN_READS.search(last):
        return korean[0]
    if first in READS and not (first != "get" and last in _PARTS_OF_KEPT):
        return first
    if last in READS and first not in MAY_WRITE and not (last != "get" and len(words) > 1 and words[-2] in KEPT):
        return last
    if first in READS_WITH_OBJECT and len(words) > 1:
        if first in ("read", "view") and not _READ_MARKS.isdisjoint(words):
            return None
        if first in ("read", "fetch") or names_a_view(last) or (first != "load" and is_plural(last)):
            return first
    return None


# `searchHistory` and `filterPreset` are things, and POST adds one.
_PARTS_OF_KEPT = wordset("history log preset presets setting settings preference preferences template index")
_READ_MARKS = wordset("all notification notifications message messages receipt receipts status state flag")


def destroys(words: Iterable[str]) -> bool:
    return any(word in DESTROYS or KOREAN_DESTROYS.search(word) for word in words)
