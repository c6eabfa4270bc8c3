"""Refusing calls: those that the site denies, writes, and reads whose arguments would write."""

import re
from collections.abc import Iterable

from har_to_tools.catalog.model import SLOT, Catalog, Operation
from har_to_tools.catalog.signature import Bound
from har_to_tools.client.request import Additions, build_request
from har_to_tools.config.rules import Rule
from har_to_tools.errors import WriteRefusedError
from har_to_tools.har.request import Request
from har_to_tools.privacy.results import MASKED
from har_to_tools.protocols.registry import protocol_of
from har_to_tools.safety.tools import path_value_sign, read_tool_sign
from har_to_tools.safety.urls import ID


def refuse_denied(operation: Operation, request: Request, deny: Iterable[Rule]) -> None:
    method = protocol_of(operation).rule_method
    if rule := next((rule for rule in deny if rule.denies(request, operation.binding.call, method=method)), None):
        raise WriteRefusedError(f'{operation.name} was refused, because the site denies "{rule.text}".')


def refuse_known_write(operation: Operation) -> None:
    if operation.effect != "read":
        raise _refusal(operation, "it writes" if operation.effect == "write" else "it may write")


def refuse_hidden_write(operation: Operation, catalog: Catalog, base: str, bound: Bound, allow: Iterable[Rule]) -> None:
    def built(base: str, arguments: Bound) -> Request:
        return build_request(operation, catalog, base, arguments, Additions())

    request = built(base, bound)
    # An id is data whatever it says: a job may well be named `delete_old_rows`.
    ids = {(link.location, link.argument) for link in operation.links}
    in_path = [(argument, value) for argument, value in bound if argument.location == "path"]
    for argument, value in in_path:
        if word := path_value_sign(str(value), is_an_id=("path", argument.name) in ids):
            raise _refusal(operation, f"'{argument.key}' would make the path say \"{word}\"")
    if other := _shadowing(operation, catalog, request.url.removeprefix(base).partition("?")[0]):
        raise _refusal(operation, f"these arguments lead to {other.name}")
    bare: Bound = [(argument, ID) for argument, _ in in_path]
    chosen = [pair for pair in bound if pair[0].location != "path" and (pair[0].location, pair[0].name) not in ids]
    is_allowed = any(rule.matches(request, operation.binding.call) for rule in allow)
    # The words of the base URL say nothing.
    requests = built("http://-", bare), built("http://-", [*bare, *chosen])
    if sign := read_tool_sign(operation, catalog, *requests, is_allowed=is_allowed):
        raise _refusal(operation, sign.reason)


def refuse_masks(operation: Operation, arguments: object) -> None:
    """An agent that reads a record, edits it and sends it back would store the mask as its password."""
    if MASKED in repr(arguments):
        raise WriteRefusedError(
            f"{operation.name} was refused, because an argument holds {MASKED}, which stands for a credential that "
            "was not shown. Leave that field out, or give its real value."
        )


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
