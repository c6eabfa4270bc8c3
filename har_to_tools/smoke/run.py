"""Running the smoke test, and writing its results as JUnit XML."""

import re
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple, Unpack
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from har_to_tools.catalog.kin import is_guessed_response
from har_to_tools.catalog.model import Operation, Selection
from har_to_tools.client.client import Client
from har_to_tools.errors import InputError
from har_to_tools.export.text import describe_links
from har_to_tools.smoke.probe import ReadProber
from har_to_tools.smoke.recorded import read_recorded_arguments

CheckState = Literal["alive", "drifted", "dead", "skipped", "planned"]
_MAX_DRIFTS_LISTED = 5
# The statuses with which an API may refuse a guessed id. Some report errors with 200.
_WRONG_ID_STATUSES = (200, 400, 404, 422)
_JUNIT_ELEMENTS = {"dead": "failure", "drifted": "failure", "skipped": "skipped", "planned": "skipped"}
_NOT_ALLOWED_IN_XML = re.compile("[^\t\n\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


@dataclass(frozen=True)
class SmokeCheck:
    """The result of testing one read."""

    name: str
    tag: str
    target: str
    state: CheckState
    detail: str = ""
    status: int = 0
    seconds: float = 0.0


class _CheckResult(NamedTuple):
    state: CheckState
    detail: str
    status: int = 0


async def run_smoke_test(
    client: Client,
    *,
    dry_run: bool = False,
    recording: Path | None = None,
    on_check: Callable[[SmokeCheck], None] | None = None,
    **selection: Unpack[Selection],
) -> list[SmokeCheck]:
    """Call each selected read. Writes are never called, even if the client allows them.

    The arguments in `recording` are tried before any guess.
    """
    recorded = read_recorded_arguments(recording, client.catalog) if recording and not dry_run else {}
    failed_sign_in = None if dry_run else await _sign_in(client)
    prober = ReadProber(client, recorded)
    selection["read_only"] = True
    checks = []
    for operation in client.catalog.find(**selection):
        if client.catalog.is_sign_in_operation(operation):
            continue
        started = time.monotonic()
        state, detail, status = (
            _plan_read(prober, operation) if dry_run else failed_sign_in or await _check_read(prober, operation)
        )
        seconds = 0.0 if dry_run else time.monotonic() - started
        check = SmokeCheck(operation.name, operation.tag, operation.target, state, detail, status, seconds)
        checks.append(check)
        if on_check:
            on_check(check)
    return checks


async def _sign_in(client: Client) -> _CheckResult | None:
    """Sign in once for all reads. If that fails, return the result that each of them gets."""
    await client.check_sign_in_path()
    try:
        result = await client.sign_in()
    except InputError:  # there is no password
        return None
    return None if result.ok else _CheckResult("dead", result.error)


def _plan_read(prober: ReadProber, operation: Operation) -> _CheckResult:
    """Say where each required id would come from, without calling anything."""
    sources = [
        f"{argument.key} from {describe_links(prober.links_for(operation, argument))}"
        for argument in prober.required_linked_arguments(operation)
    ]
    sources += [f"{key} is guessed" for key in prober.guessed_ids(operation)]
    return _CheckResult("planned", "; ".join(sources))


async def _check_read(prober: ReadProber, operation: Operation) -> _CheckResult:
    attempt = await prober.probe(operation)
    if attempt is None:
        keys = ", ".join(argument.key for argument in prober.required_linked_arguments(operation))
        return _CheckResult("skipped", f"no response had a value for {keys}")
    status = attempt.result.status
    if attempt.result.ok:
        detail = "; ".join(attempt.drifts[:_MAX_DRIFTS_LISTED])
        if len(attempt.drifts) > _MAX_DRIFTS_LISTED:
            detail += f"; and {len(attempt.drifts) - _MAX_DRIFTS_LISTED} more"
        return _CheckResult("drifted" if attempt.drifts else "alive", detail, status)
    guessed = prober.guessed_ids(operation)
    if guessed and status in _WRONG_ID_STATUSES:
        return _CheckResult("skipped", f"no operation supplies {', '.join(guessed)}, and a guess failed", status)
    recorded_statuses = {response.status for response in operation.responses if not is_guessed_response(response)}
    if status >= 400 and recorded_statuses == {status}:
        return _CheckResult("skipped", f"it also returned {status} in the recording", status)
    if status in _WRONG_ID_STATUSES and prober.only_failed_when_recorded(operation):
        return _CheckResult("skipped", "it also failed in the recording", status)
    return _CheckResult("dead", attempt.result.error, status)


def to_junit(title: str, checks: list[SmokeCheck]) -> bytes:
    """Render the checks as JUnit XML, for a CI server."""
    counts = Counter(_JUNIT_ELEMENTS.get(check.state) for check in checks)
    totals = {"tests": len(checks), "failures": counts["failure"], "errors": 0, "skipped": counts["skipped"]}
    seconds = sum(check.seconds for check in checks)
    root = Element("testsuites")
    suite = _add_element(root, "testsuite", name=title, time=f"{seconds:.3f}", **totals)
    for check in checks:
        case = _add_element(suite, "testcase", classname=check.tag, name=check.name, time=f"{check.seconds:.3f}")
        if tag := _JUNIT_ELEMENTS.get(check.state):
            _add_element(case, tag, type=check.state, message=f"{check.target}: {check.detail}")
    indent(root)
    return bytes(tostring(root, encoding="utf-8", xml_declaration=True)) + b"\n"


def _add_element(parent: Element, tag: str, **attributes: object) -> Element:
    return SubElement(parent, tag, {key: _NOT_ALLOWED_IN_XML.sub("?", str(value)) for key, value in attributes.items()})
