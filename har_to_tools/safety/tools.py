"""Whether a call of a read tool still reads, with the arguments that the caller chose."""

import re

from har_to_tools.catalog.model import Catalog, Operation
from har_to_tools.catalog.schemas import resolved
from har_to_tools.har.request import SAFE_METHODS, Request
from har_to_tools.safety.arguments import shape_of
from har_to_tools.safety.classify import classify, own_signs
from har_to_tools.safety.operations import is_destructive, only_acknowledges
from har_to_tools.safety.verdict import Grade, Verdict
from har_to_tools.safety.words import Sense, said_by
from har_to_tools.words.splitting import without_handler_suffix
from har_to_tools.words.verbs import verb_words


def path_value_sign(value: str, *, is_an_id: bool) -> str:
    """The word by which a path argument would choose a handler that writes. `is_an_id`: responses supply it."""
    for step in re.split(r"[/\\]", value):
        name = without_handler_suffix(step)
        said = said_by(name)
        is_handler = name != step and not step.endswith((".json", ".xml"))
        is_a_word = len(verb_words(name)) == 1 and not re.search(r"\d", name)
        is_code = not is_an_id and re.fullmatch(r"[a-z]+(?:[A-Z][a-z]*)+\d*", name)
        if said.sense in (Sense.WRITE, Sense.FORM) and (is_a_word or is_code):
            return said.word
        if is_handler and said.sense >= Sense.FORM:
            return said.word
    return ""


def read_tool_sign(
    operation: Operation, catalog: Catalog, bare: Request, full: Request, *, is_allowed: bool
) -> Verdict | None:
    """`bare` has no arguments, and `full` all but the ids. An older catalog may call a read what we no longer do."""
    usual, verdict = classify(bare), classify(full)
    own = set(own_signs(bare))
    if sign := max((one for one in own_signs(full) if one.grade >= Grade.UNKNOWN and one not in own), default=None):
        return sign
    if verdict.grade >= Grade.UNKNOWN and usual.grade <= Grade.READS:
        return verdict
    if verdict.grade is Grade.WRITES and usual.grade < Grade.WRITES:
        return verdict
    if is_allowed:
        return None
    is_get = full.method in SAFE_METHODS
    if not is_get and verdict.grade >= Grade.UNKNOWN and _is_a_grid(operation, catalog):
        return Verdict(Grade.UNKNOWN, "without its paging arguments, or with others, it may create a record")
    names = (*operation.path.split("/"), operation.binding.call)
    if verdict.grade is Grade.WRITES and (is_get or is_destructive(operation.method, names)):
        return verdict
    if sign := next((one for one in own_signs(full) if one.grade is Grade.SUSPECT and one not in own), None):
        return None if _was_recorded(operation, full) else sign
    is_vouched_for = operation.evidence.declared or _gives_data(operation, catalog)
    return verdict if is_get and verdict.grade is Grade.SUSPECT and not is_vouched_for else None


def _is_a_grid(operation: Operation, catalog: Catalog) -> bool:
    """A POST to a collection, which reads only by the shape of its arguments."""
    keys = [
        key for schema in operation.body.values() for key in resolved(schema, catalog.schemas).get("properties", ())
    ]
    is_to_a_collection = said_by(operation.path.rstrip("/").rpartition("/")[2]).sense is Sense.COLLECTION
    return not operation.binding.call and is_to_a_collection and shape_of(dict.fromkeys(keys, 1)).pages


def _was_recorded(operation: Operation, request: Request) -> bool:
    """Each suspect value is one that the catalog lists for its parameter."""
    choices = {(one.name, str(value)) for one in operation.parameters for value in one.schema.get("enum", ())}
    rest = Request(request.method, request.origin + request.path, request.headers, request.body)
    rest.query = [pair for pair in request.query if pair not in choices]
    return all(sign.grade < Grade.SUSPECT for sign in own_signs(rest))


def _gives_data(operation: Operation, catalog: Catalog) -> bool:
    for response in operation.responses:
        for media, schema in response.content.items() if response.status < 300 else ():
            own = resolved(schema, catalog.schemas)
            if "json" not in media or "items" in own or not only_acknowledges(own.get("properties", ())):
                return True
    return False
