"""Grade a call by its name: an RPC, a WebSocket message, or a POST that is named by its last path segment."""

import re
from collections.abc import Callable

from har_to_tools.protocols.base import CallFacts
from har_to_tools.safety.arguments import ArgumentSummary, key_words
from har_to_tools.safety.names import SAVED_NOUNS, NameKind, NameMeaning, classify_name
from har_to_tools.safety.verdict import Grade, Verdict, most_restrictive
from har_to_tools.words.splitting import singular, split_words, wordset
from har_to_tools.words.verbs import POSSIBLE_WRITE_VERBS, READ_NOUNS, read_verb, verb_words, write_verb

NO_EVIDENCE = Verdict(Grade.UNKNOWN, "nothing shows that it reads")
# As the first word of a GraphQL field, these write verbs are harmless: `newOrders`, `checkout`.
_HARMLESS_FIELD_VERBS = ("new", "checkout", "resolve", "patch")
_MARKABLE_NOUNS = wordset(
    """notification notice message mail email inbox alert announcement news receipt conversation thread chat comment
    post feed unread mention"""
)
# Keys that only say which kind of view is wanted.
_KIND_KEYS = wordset("type kind path model source datasource channel server db database table schema")
# Apps POST to these views to add to them, so such a POST reads only if it has paging, a filter or a range.
_APPENDABLE_VIEWS = wordset(
    "history log error metric analytic result progress report code index feed profile me page data"
)


def classify_call(facts: CallFacts, arguments: ArgumentSummary, classify_url: Callable[[], Verdict]) -> Verdict:
    """Grade a call by what its protocol knows about it. `classify_url` grades it when its names are not enough."""
    if facts.stated_effect == "change":
        return Verdict(Grade.WRITES, facts.reason)
    if facts.stated_effect == "query":
        return _classify_query(facts)
    only_lists = arguments.only_selects and not arguments.ids  # `Ticket.read(5)` may mark it as read
    names = map(_with_read_as_get, facts.names) if facts.has_crud_names and only_lists else facts.names
    verdicts = [classify_by_name(name, arguments, uses_sql_names=facts.has_codes) for name in names]
    other_verdicts = [classify_by_name(name, arguments) for name in facts.other_names if name]
    for verdict in verdicts + other_verdicts:
        if verdict.grade is Grade.WRITES:
            return verdict
    if facts.stated_effect == "unreadable":
        return Verdict(Grade.UNKNOWN, facts.reason)
    if facts.has_codes:  # a code such as `HR1010` shows nothing, so one name that reads is enough
        return min([*verdicts, classify_url()], key=lambda verdict: verdict.grade)
    return most_restrictive(verdicts) if verdicts else classify_url()


def _with_read_as_get(name: str) -> str:
    """Turn `Tasks.readTypes` into `Tasks.getTypes`, unless it is about something that can be marked as read."""
    if not _MARKABLE_NOUNS.isdisjoint(map(singular, split_words(name))):
        return name
    return re.sub(r"\.read(?![a-z])(?=[^.]*$)", ".get", name)


def _classify_query(facts: CallFacts) -> Verdict:
    """Grade a call that its protocol declares to be a query. A field that is named like a write is still a write."""
    for words in map(verb_words, facts.other_names):
        verb = write_verb(words[:1])
        if verb and verb not in _HARMLESS_FIELD_VERBS and not (len(words) > 1 and read_verb(words)):
            return Verdict(Grade.WRITES, f'{facts.reason} whose field says "{verb}"')
    # A named procedure runs any code that its author wrote, so it is held after a control that writes.
    return Verdict(Grade.READS if facts.names else Grade.CERTAIN, facts.reason)


def classify_by_name(
    name: str, arguments: ArgumentSummary, *, is_path: bool = False, uses_sql_names: bool = False
) -> Verdict:
    """Grade a call by one of its names and by its arguments.

    `is_path`: the name is the last path segment of a POST.
    `uses_sql_names`: the app names its handlers after their SQL, as Spring and Nexacro apps do.
    """
    parts = [part for part in re.split(r"[./:,]", name) if part] or [name]
    for meaning in map(classify_name, parts):
        if meaning.kind is NameKind.WRITE:
            return Verdict(Grade.WRITES, f'the name says "{meaning.word}"')
    if "," in name:  # a batch that no protocol recognised
        return most_restrictive(
            classify_by_name(call_name, arguments, is_path=is_path) for call_name in name.split(",")
        )

    meaning = _classify_last_part(parts, arguments, uses_sql_names=uses_sql_names)
    reason = f'the name says "{meaning.word}"'
    if meaning.kind is NameKind.FORM or (meaning.kind is NameKind.VERB and meaning.word in POSSIBLE_WRITE_VERBS):
        return Verdict(Grade.WRITES, reason)
    if meaning.kind is NameKind.READ:
        may_add_item = is_path and _may_be_collection_name(name, parts[-1], meaning.word) and _may_be_item(arguments)
        if len(arguments.content_keys) > 1 or arguments.has_layout or may_add_item:
            return Verdict(Grade.UNKNOWN, f"{reason}, but the arguments carry content")
        return Verdict(Grade.READS, reason)
    if meaning.kind is NameKind.VERB:
        return Verdict(Grade.UNKNOWN, f'"{meaning.word}" is not known to read')
    is_code = not is_path and re.search(r"\d{3}", parts[-1])
    return NO_EVIDENCE if is_code else _classify_by_arguments(meaning, arguments, is_path=is_path)


def _classify_last_part(parts: list[str], arguments: ArgumentSummary, *, uses_sql_names: bool) -> NameMeaning:
    """Classify the last part of a dotted name. The other parts or the arguments may show that it reads."""
    meaning, words = classify_name(parts[-1]), verb_words(parts[-1])
    if uses_sql_names and len(words) > 1 and words[0] == "select" and {"and", "next", "seq"}.isdisjoint(words):
        return NameMeaning(NameKind.READ, "select")
    # `party.read(ids, fields)` fetches records. It does not mark them as read.
    if words == ("read",) and len(parts) > 1 and (_lists_fields(arguments) or arguments.has_paging):
        return NameMeaning(NameKind.READ, "read")
    if words in (("load",), ("select",), ("fetch",)) and "filter" in arguments.roles and arguments.only_selects:
        return NameMeaning(NameKind.READ, words[0])
    if (
        len(parts) == 2 and classify_name(parts[0]).kind is NameKind.READ and _may_be_object(meaning)
    ):  # `search/related`
        return classify_name(parts[0])
    return meaning


def _may_be_object(meaning: NameMeaning) -> bool:
    """Whether the word may be the object of a verb: a noun or a participle."""
    return meaning.kind <= NameKind.NOUN or (meaning.kind is NameKind.UNCLEAR and meaning.word.endswith("ed"))


def _lists_fields(arguments: ArgumentSummary) -> bool:
    return "fields" in arguments.roles or isinstance(arguments.values.get(""), str)


def _may_be_collection_name(name: str, last_part: str, verb: str) -> bool:
    """Whether a name that starts with a read verb may be a noun: `POST /list_items` may add an item to a list."""
    words = verb_words(last_part)
    is_camel_case = re.search("[A-Z]", name)
    return len(words) > 1 and words[0] == verb and verb != "get" and not is_camel_case


def _may_be_item(arguments: ArgumentSummary) -> bool:
    """Whether the arguments may be a new item rather than the criteria of a search."""
    return bool(arguments.values) and not arguments.has_paging and "filter" not in arguments.roles


def _classify_by_arguments(meaning: NameMeaning, arguments: ArgumentSummary, *, is_path: bool) -> Verdict:
    """Grade a call whose name is a noun, or a verb such as `count` that is also a noun. The arguments decide."""
    kind, word = meaning
    if singular(word) in SAVED_NOUNS and (is_path or arguments.has_functional_roles):
        return NO_EVIDENCE
    if arguments.has_layout or arguments.content_keys:
        return NO_EVIDENCE
    if word == "count" and not arguments.ids:
        return Verdict(Grade.READS, 'the name says "count"')

    is_view = kind <= NameKind.VIEW
    if is_path and not is_view:
        only_selects = arguments.only_selects
    else:
        only_selects = all(_KIND_KEYS.intersection(key_words(key)[-1:]) for key in arguments.values)
    if arguments.has_paging and (only_selects or is_view):
        return Verdict(Grade.READS, "its arguments page through a list")
    if not only_selects:
        return NO_EVIDENCE
    if is_view and not arguments.roles.isdisjoint(("filter", "range")):
        return Verdict(Grade.READS, f'the name says "{word}" and the arguments select')

    grade = _grade_selecting_post(meaning) if is_path else _grade_selecting_call(meaning, arguments)
    if grade is Grade.UNKNOWN:
        return NO_EVIDENCE
    return Verdict(grade, f'the name says "{word}" and the arguments only select')


def _grade_selecting_post(meaning: NameMeaning) -> Grade:
    """The grade of a POST to a noun, when its arguments only select."""
    if singular(meaning.word) in _APPENDABLE_VIEWS:
        return Grade.UNKNOWN
    if meaning.word == "get":
        return Grade.READS
    # A POST to a collection creates a record, even an empty one.
    return Grade.UNCLEAR if meaning.kind <= NameKind.VIEW else Grade.UNKNOWN


def _grade_selecting_call(meaning: NameMeaning, arguments: ArgumentSummary) -> Grade:
    """The grade of an RPC or a message that is named by a noun, when its arguments only select."""
    kind, word = meaning
    if word == "get" or kind is NameKind.MAY_READ:
        return Grade.READS
    if kind <= NameKind.VIEW or (not arguments.values and (kind is NameKind.COLLECTION or word in READ_NOUNS)):
        return Grade.SILENT if arguments.ids else Grade.READS
    # Other nouns prove little, because `backup` and `cleanup` are nouns too.
    if kind is NameKind.COLLECTION or (kind is NameKind.NOUN and not arguments.ids):
        return Grade.UNCLEAR
    return Grade.UNKNOWN
