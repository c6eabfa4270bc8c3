"""Recognising a person's name where nothing else in a recording marks it as one."""

import re
from functools import lru_cache

from har_to_tools.language.lexicon import is_common_word
from har_to_tools.language.words import split_words, wordset

# Common given names and surnames, without those that are also words of an API, such as max, mark and bill.
_NAMES = wordset(
    """aaron adam ahmed alex alexander alice amanda amy ana andrea andrew angela ann anna anne anthony
    antonio ashley barbara ben benjamin betty bob brandon brian carlos carol catherine charles charlie
    charlotte chen chloe chris christopher claire dan daniel dave david deborah diana diego dmitri donald
    donna dorothy edward elena elizabeth emily emma eric eva eve fatima francesco fred gary george greg
    hannah hans harry heather heidi helen henry hiroshi ian isabella ivan jack jacob james jane janet jason
    jean jeff jennifer jeremy jessica jim joe john jonathan jose joseph joshua juan judy julia julie justin
    karen kate katie keith kelly kenneth kevin kim kimberly kumar kyle larry laura lauren liam linda lisa
    liu luca lucas lucy luis margaret maria marie martin mary matt matthew megan melissa mia michael
    michelle miguel mike minji minsu mohammed muhammad nancy natalie nathan nicholas nicole nina noah olga
    oliver olivia omar oscar patricia patrick paul pedro peter pierre priya rachel rahul raj rebecca richard
    robert ronald ryan sam samantha samuel sandra sara sarah scott sean sergei sharon simon sofia sophia
    sophie stephanie stephen steve steven susan thomas tim timothy tom tony tyler victor victoria wang wei
    william yuki zhang zoe
    anderson choi davis doe garcia gonzalez hernandez jackson johnson jones jung lee lopez martinez miller
    nguyen patel rodriguez sato schmidt singh smith suzuki tanaka taylor thompson williams wilson"""
)
# A common surname, then two syllables of which the last does not end a noun, as in 이메일 and 조회수.
_KOREAN_NAME = re.compile(
    "[김이박최정강조윤장임한오서신권황안송홍유][가-힣](?![일명값수자금비액율률처서량번료지부화성적용트즈터청록회색경제])[가-힣]"
)


@lru_cache(maxsize=8192)
def names_a_person(text: str) -> bool:
    """`alice` and `jane.doe` do; `sam_account_name` and `aliPayOrder` do not."""
    words = split_words(text)
    is_name = len(words) <= 2 and not _NAMES.isdisjoint(words) and not any(map(is_common_word, words))
    return is_name or _KOREAN_NAME.fullmatch(text) is not None
