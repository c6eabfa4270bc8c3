"""Check that a call of a read tool still reads with the arguments that the caller chose."""

import re

from har_to_tools.catalog.model import Catalog, Operation
from har_to_tools.catalog.schemas import resolve_reference
from har_to_tools.har.request import SAFE_METHODS, Request
from har_to_tools.safety.arguments import summarise_arguments
from har_to_tools.safety.classify import classify, find_write_evidence
from har_to_tools.safety.names import NameKind, classify_name
from har_to_tools.safety.operations import is_acknowledgement, is_destructive
from har_to_tools.safety.verdict import Grade, Verdict
from har_to_tools.words.splitting import without_handler_suffix
from har_to_tools.words.verbs import verb_words

_CAMEL_CASE = re.compile(r"[a-z]+(?:[A-Z][a-z]*)+\d*")


def find_write_verb_in_path(value: str, *, is_an_id: bool) -> str:
    """The verb by which a path argument would choose a handler that writes. Empty if there is none.

    `is_an_id`: responses supply the values of this argument.
    """
    for segment in re.split(r"[/\\]", value):
        name = without_handler_suffix(segment)
        kind, verb = classify_name(name)
        is_single_word = len(verb_words(name)) == 1 and not re.search(r"\d", name)
        is_function_name = not is_an_id and _CAMEL_CASE.fullmatch(name)
        if kind in (NameKind.WRITE, NameKind.FORM) and (is_single_word or is_function_name):
            return verb
        has_handler_suffix = name != segment and not segment.endswith((".json", ".xml"))
        if has_handler_suffix and kind >= NameKind.FORM:
            return verb
    return ""


def find_write_in_tool_call(
    operation: Operation, catalog: Catalog, bare: Request, full: Request, *, is_allowed: bool
) -> Verdict | None:
    """The evidence that a call of a read tool may write. None if the call may be sent.

    `bare` is the request without arguments, and `full` is the request with all arguments except the ids.
    `is_allowed`: an allow rule of the user matches it.
    """
    bare_verdict, verdict = classify(bare), classify(full)
    bare_evidence = set(find_write_evidence(bare))
    added_evidence = [evidence for evidence in find_write_evidence(full) if evidence not in bare_evidence]

    # The arguments may turn a read into a write. No allow rule covers that.
    if strong_evidence := [evidence for evidence in added_evidence if evidence.grade >= Grade.UNKNOWN]:
        return max(strong_evidence, key=lambda evidence: evidence.grade)
    if verdict.grade >= Grade.UNKNOWN and bare_verdict.grade <= Grade.READS:
        return verdict
    if verdict.grade is Grade.WRITES and bare_verdict.grade < Grade.WRITES:
        return verdict
    if is_allowed:
        return None

    is_get = full.method in SAFE_METHODS
    if not is_get and verdict.grade >= Grade.UNKNOWN and _is_grid_query(operation, catalog):
        return Verdict(Grade.UNKNOWN, "without its paging arguments, or with others, it may create a record")
    # An older catalog may list as a read what we now classify as a write.
    names = (*operation.path.split("/"), operation.binding.call)
    if verdict.grade is Grade.WRITES and (is_get or is_destructive(operation.method, names)):
        return verdict
    for evidence in added_evidence:
        if evidence.grade is Grade.SUSPECT:
            return None if _has_only_known_suspect_values(operation, full) else evidence
    is_known_read = operation.evidence.declared or _returns_data(operation, catalog)
    if is_get and verdict.grade is Grade.SUSPECT and not is_known_read:
        return verdict
    return None


def _is_grid_query(operation: Operation, catalog: Catalog) -> bool:
    """Whether it is a POST to a collection, which is a read only because its arguments page through a list."""
    last_segment = operation.path.rstrip("/").rpartition("/")[2]
    if operation.binding.call or classify_name(last_segment).kind is not NameKind.COLLECTION:
        return False
    keys: list[str] = []
    for schema in operation.body.values():
        keys += resolve_reference(schema, catalog.schemas).get("properties", ())
    return summarise_arguments(dict.fromkeys(keys, 1)).has_paging


def _has_only_known_suspect_values(operation: Operation, request: Request) -> bool:
    """Whether each suspect value is one that the catalog lists for its parameter."""
    known_values = {
        (parameter.name, str(value)) for parameter in operation.parameters for value in parameter.schema.get("enum", ())
    }
    remainder = Request(request.method, request.origin + request.path, request.headers, request.body)
    remainder.query = [pair for pair in request.query if pair not in known_values]
    return all(evidence.grade < Grade.SUSPECT for evidence in find_write_evidence(remainder))


def _returns_data(operation: Operation, catalog: Catalog) -> bool:
    """Whether a successful response holds more than an acknowledgement."""
    for response in operation.responses:
        if response.status >= 300:
            continue
        for media, reference in response.content.items():
            schema = resolve_reference(reference, catalog.schemas)
            if "json" not in media or "items" in schema or not is_acknowledgement(schema.get("properties", ())):
                return True
    return False
