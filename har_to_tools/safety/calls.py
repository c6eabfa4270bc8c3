"""The grade of a named call: an RPC, a socket message, or a POST by the last step of its address."""

import re
from collections.abc import Callable, Iterable

from har_to_tools.protocols.base import Facts
from har_to_tools.safety.arguments import Shape, key_words
from har_to_tools.safety.verdict import Grade, Verdict, worst
from har_to_tools.safety.words import STORED, Said, Sense, said_by
from har_to_tools.words.splitting import singular, wordset
from har_to_tools.words.verbs import MAY_WRITE, READ_NOUNS, read_verb, verb_words, write_verb

NO_EVIDENCE = Verdict(Grade.UNKNOWN, "nothing shows that it reads")
# As the first word of a GraphQL field, these are nouns.
_ALSO_FIELDS = ("new", "checkout", "resolve", "patch")
# They say which kind of view is wanted.
_KINDS = wordset("type kind path model source datasource channel server db database table schema")

# Apps post to these to add to them, so a POST to one reads only with paging, a filter or a range.
_RECORDS = wordset("history log error metric analytic result progress report code index feed profile me page data")


def by_facts(facts: Facts, shape: Shape, by_address: Callable[[], Verdict]) -> Verdict:
    if facts.states == "change":
        return Verdict(Grade.WRITES, facts.reason)
    if facts.states == "query":
        return _query(facts)
    named = [by_name(name, shape, is_sql_named=facts.has_codes) for name in facts.names]
    others = (by_name(name, shape) for name in facts.other_names if name)
    if writing := next((one for one in (*named, *others) if one.grade is Grade.WRITES), None):
        return writing
    if facts.states == "unreadable":
        return Verdict(Grade.UNKNOWN, facts.reason)
    if facts.has_codes:
        return min([by_address(), *named])
    return worst(named) if named else by_address()


def _query(facts: Facts) -> Verdict:
    for words in map(verb_words, facts.other_names):
        verb = write_verb(words[:1])
        if verb and verb not in _ALSO_FIELDS and not (len(words) > 1 and read_verb(words)):
            return Verdict(Grade.WRITES, f'{facts.reason} whose field says "{verb}"')
    return Verdict(Grade.CERTAIN, facts.reason)


def within_signs(verdict: Verdict, signs: Iterable[Verdict], *, is_safe_method: bool) -> Verdict:
    """A weak sign does not outweigh a protocol. On anything but a GET it leaves no evidence of a read."""
    found = [sign for sign in signs if sign.grade >= Grade.UNKNOWN or verdict.grade is not Grade.CERTAIN]
    verdict = worst([verdict, *found])
    return verdict._replace(grade=Grade.UNKNOWN) if verdict.grade is Grade.SUSPECT and not is_safe_method else verdict


def by_name(name: str, shape: Shape, *, is_path: bool = False, is_sql_named: bool = False) -> Verdict:
    """`is_sql_named`: the app names its handlers after their SQL, as Spring and Nexacro apps do."""
    parts = [part for part in re.split(r"[./:,]", name) if part] or [name]
    for said in map(said_by, parts):
        if said.sense is Sense.WRITE:
            return Verdict(Grade.WRITES, f'the name says "{said.word}"')
    if "," in name:  # tRPC's batch
        return worst(by_name(one, shape, is_path=is_path) for one in name.split(","))
    said, words = said_by(parts[-1]), verb_words(parts[-1])
    if is_sql_named and words[:1] == ("select",) and len(words) > 1 and {"and", "next", "seq"}.isdisjoint(words):
        said = Said(Sense.READ, "select")
    elif words == ("read",) and len(parts) > 1 and _lists_fields(shape):  # `party.read(ids, fields)` marks nothing
        said = Said(Sense.READ, "read")
    elif words in (("load",), ("select",), ("fetch",)) and "filter" in shape.roles and shape.only_selects:
        said = Said(Sense.READ, words[0])
    elif len(parts) == 2 and said_by(parts[0]).sense is Sense.READ and _is_its_object(said):  # `search/related`
        said = said_by(parts[0])
    if said.sense is Sense.FORM or (said.sense is Sense.VERB and said.word in MAY_WRITE):
        return Verdict(Grade.WRITES, f'the name says "{said.word}"')
    if said.sense is Sense.READ:
        # `POST /list_items` may add an item to a list.
        may_be_thing = is_path and len(words) > 1 and words[0] == said.word != "get" and not re.search("[A-Z]", name)
        is_doubtful = may_be_thing and bool(shape.values) and not (shape.pages or "filter" in shape.roles)
        if len(shape.content) > 1 or shape.has_layout or is_doubtful:
            return Verdict(Grade.UNKNOWN, f'the name says "{said.word}", but the arguments carry content')
        return Verdict(Grade.READS, f'the name says "{said.word}"')
    if said.sense is Sense.VERB:
        return Verdict(Grade.UNKNOWN, f'"{said.word}" is not known to read')
    is_a_code = not is_path and re.search(r"\d{3}", parts[-1])
    return NO_EVIDENCE if is_a_code else _by_shape(said, shape, is_path)


def _is_its_object(said: Said) -> bool:
    return said.sense <= Sense.NOUN or (said.sense is Sense.UNCLEAR and said.word.endswith("ed"))


def _lists_fields(shape: Shape) -> bool:
    return "fields" in shape.roles or isinstance(shape.values.get(""), str)


def _by_shape(said: Said, shape: Shape, is_path: bool) -> Verdict:
    """The name is a noun, or a verb such as `count` that is one too. The arguments decide."""
    if singular(said.word) in STORED and (is_path or shape.roles - {"plumbing"}):
        return NO_EVIDENCE
    if shape.has_layout or shape.content:
        return NO_EVIDENCE
    if said.word == "count" and not shape.ids:
        return Verdict(Grade.READS, 'the name says "count"')
    is_view = said.sense <= Sense.VIEW
    names_kinds = all(_KINDS.intersection(key_words(key)[-1:]) for key in shape.values)
    selects = names_kinds if is_view or not is_path else shape.only_selects
    if shape.pages and (selects or is_view):
        return Verdict(Grade.READS, "its arguments page through a list")
    if is_view and not shape.roles.isdisjoint(("filter", "range")) and selects:
        return Verdict(Grade.READS, f'the name says "{said.word}" and the arguments select')
    if not selects or (is_path and singular(said.word) in _RECORDS):
        return NO_EVIDENCE
    reason = f'the name says "{said.word}" and the arguments only select'
    if said.word == "get" or (said.sense is Sense.MAY_READ and not is_path):
        return Verdict(Grade.READS, reason)
    if is_path:  # a POST to a collection makes a record, even an empty one
        return Verdict(Grade.UNCLEAR, reason) if is_view else NO_EVIDENCE
    if is_view or (not shape.values and (said.sense is Sense.COLLECTION or said.word in READ_NOUNS)):
        return Verdict(Grade.SILENT if shape.ids else Grade.READS, reason)
    # `backup` and `cleanup` are nouns too.
    is_a_thing = said.sense is Sense.COLLECTION or (said.sense is Sense.NOUN and not shape.ids)
    return Verdict(Grade.UNCLEAR, reason) if is_a_thing else NO_EVIDENCE
