"""A verdict for each read."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, Unpack

from har_to_tools.catalog.model import Operation, Selection
from har_to_tools.client.client import Client
from har_to_tools.export.text import source_of
from har_to_tools.smoke.probe import Prober

State = Literal["alive", "drifted", "dead", "skipped", "planned"]
_MAX_DRIFTS_TOLD = 5


@dataclass(frozen=True)
class Check:
    name: str
    tag: str
    target: str
    state: State
    detail: str = ""
    status: int = 0
    seconds: float = 0.0


async def smoke(
    client: Client,
    *,
    dry_run: bool = False,
    on_check: Callable[[Check], None] | None = None,
    **selection: Unpack[Selection],
) -> list[Check]:
    """Call each chosen read. No write is called, whatever the client allows."""
    if not dry_run:
        await client.check_sign_in_path()
    prober = Prober(client)
    selection["read_only"] = True
    checks = []
    for operation in client.catalog.find(**selection):
        if client.catalog.signs_in_by(operation):
            continue
        started = time.monotonic()
        state, detail, status = _planned(prober, operation) if dry_run else await _verdict(prober, operation)
        seconds = 0.0 if dry_run else time.monotonic() - started
        checks.append(Check(operation.name, operation.tag, operation.target, state, detail, status, seconds))
        if on_check:
            on_check(checks[-1])
    return checks


def _planned(prober: Prober, operation: Operation) -> tuple[State, str, int]:
    needs = [
        f"{one.key} from {source_of(prober.links(operation, one))}" for one in prober.linked(operation) if one.required
    ]
    return "planned", "; ".join([*needs, *(f"{key} is guessed" for key in prober.guessed_ids(operation))]), 0


async def _verdict(prober: Prober, operation: Operation) -> tuple[State, str, int]:
    attempt = await prober.probe(operation)
    if attempt is None:
        needed = ", ".join(one.key for one in prober.linked(operation) if one.required)
        return "skipped", f"no reply held a value for {needed}", 0
    result = attempt.result
    if result.ok:
        more = f"; and {len(attempt.drifts) - _MAX_DRIFTS_TOLD} more" if len(attempt.drifts) > _MAX_DRIFTS_TOLD else ""
        return (
            "drifted" if attempt.drifts else "alive",
            "; ".join(attempt.drifts[:_MAX_DRIFTS_TOLD]) + more,
            result.status,
        )
    if (guessed := prober.guessed_ids(operation)) and result.status in (200, 400, 404, 422):
        return "skipped", f"no operation supplies {', '.join(guessed)}, and a guess failed", result.status
    if {response.status for response in operation.responses} == {result.status} and result.status >= 400:
        return "skipped", f"it answered {result.status} in the recording too", result.status
    return "dead", result.error, result.status
