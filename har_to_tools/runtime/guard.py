"""Refusing writes: those that the catalog names, and those that arguments would make of a read."""

import re
from collections.abc import Iterable

from har_to_tools.catalog.model import SLOT, Catalog, Operation
from har_to_tools.catalog.signature import Bound
from har_to_tools.errors import WriteRefusedError
from har_to_tools.language.verbs import MAY_WRITE, verb_words, write_verb
from har_to_tools.protocols.wording import judge_extras
from har_to_tools.runtime.building import Additions, build_request
from har_to_tools.sites import Rule


def refuse_known_write(operation: Operation) -> None:
    if operation.effect != "read":
        raise _refusal(operation, "it writes" if operation.effect == "write" else "it may write")


def refuse_hidden_write(operation: Operation, catalog: Catalog, base: str, bound: Bound, deny: Iterable[Rule]) -> None:
    request = build_request(operation, catalog, base, bound, Additions())
    if rule := next((rule for rule in deny if rule.matches(request, operation.binding.call)), None):
        raise _refusal(operation, f'the site denies "{rule.text}"')
    for argument, value in bound:
        steps = re.split(r"[/\\]", str(value)) if argument.location == "path" else ()
        for words in map(verb_words, steps):
            if len(words) == 1 and write_verb(words) and words[0] not in MAY_WRITE:
                raise _refusal(operation, f"'{argument.key}' would make the path say \"{words[0]}\"")
    if other := _shadowing(operation, catalog, request.url.removeprefix(base).partition("?")[0]):
        raise _refusal(operation, f"these arguments lead to {other.name}")
    # An id is data whatever it says: a job may well be named `delete_old_rows`.
    ids = {(link.location, link.argument) for link in operation.links}
    chosen = [pair for pair in bound if pair[0].location == "path" or (pair[0].location, pair[0].name) not in ids]
    for verdict in judge_extras(build_request(operation, catalog, base, chosen, Additions())):
        if verdict.effect != "read":
            raise _refusal(operation, verdict.reason)


def _shadowing(operation: Operation, catalog: Catalog, path: str) -> Operation | None:
    """`/jobs/{id}` with the id `requeue` is `/jobs/requeue`, if there is such a route."""
    path = path.replace("%2F", "/")
    slots = len(SLOT.findall(operation.path))
    for other in catalog.operations if slots else ():
        if other.effect != "read" and (other.origin, other.method) == (operation.origin, operation.method):
            literals = SLOT.split(other.path.rstrip("/"))[::2]
            pattern = "[^/]+".join(map(re.escape, literals)) + "/?"
            is_narrower = len(literals) <= slots or other.path.count("/") > operation.path.count("/")
            if is_narrower and re.fullmatch(pattern, path, re.I):
                return other
    return None


def _refusal(operation: Operation, reason: str) -> WriteRefusedError:
    return WriteRefusedError(f"{operation.name} was refused, because {reason}. Writes need --allow-writes.")
