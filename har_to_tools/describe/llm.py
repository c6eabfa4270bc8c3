"""Asking Anthropic's API for the operations that have no proposal yet."""

import asyncio
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from har_to_tools.catalog.descriptions import Proposals, Stored
from har_to_tools.catalog.model import Catalog, Operation, Proposal
from har_to_tools.describe import prompt
from har_to_tools.errors import needs_extra
from har_to_tools.protocols.base import message_in

with needs_extra("describe"):
    import anthropic

# `rejected`: the model's answer was no usable description. `fatal`: no other request would fare better.
Kind = Literal["rate-limited", "retryable", "rejected", "fatal"]

_AT_ONCE = 4
_MAX_TOKENS = 4096
# It bounds the SDK's own retries, which obey any Retry-After.
_PATIENCE_SECONDS = 180
_RETRYABLE_IN_A_ROW = 8


class DescribeError(Exception):
    def __init__(self, kind: Kind, message: str) -> None:
        super().__init__(message)
        self.kind = kind


@dataclass
class Outcome:
    described: int = 0
    unchanged: int = 0
    not_tried: int = 0
    failures: dict[str, DescribeError] = field(default_factory=dict)  # by operation


async def describe(
    catalog: Catalog,
    operations: list[Operation],
    folder: Path,
    *,
    api_key: str,
    model: str,
) -> Outcome:
    """Each proposal is saved as it arrives, and all are then applied to `catalog`."""
    proposals, outcome = Proposals.load(folder), Outcome()
    pending = []
    for operation in reversed(operations):
        canonical = prompt.canonical_input(operation, catalog)
        known = proposals.get(operation)
        wanted = (model, prompt.VERSION, prompt.input_hash(canonical))
        if known and (known.model, known.prompt_version, known.input_hash) == wanted:
            outcome.unchanged += 1
        else:
            pending.append((operation, canonical))
    troubles_left = _RETRYABLE_IN_A_ROW

    async def work(client: anthropic.AsyncAnthropic, *, only_one: bool = False) -> None:
        nonlocal troubles_left
        while pending and troubles_left > 0:
            operation, canonical = pending.pop()
            try:
                proposal = await _ask(client, model, canonical, operation, catalog)
            except DescribeError as error:
                outcome.failures[operation.name] = error
                troubles_left -= {"rejected": 0, "retryable": 1}.get(error.kind, _RETRYABLE_IN_A_ROW)
            else:
                stored = Stored(model, prompt.VERSION, prompt.input_hash(canonical), proposal)
                proposals.operations[operation.route] = stored
                proposals.save(folder)
                outcome.described += 1
                troubles_left = troubles_left if troubles_left <= 0 else _RETRYABLE_IN_A_ROW
            if only_one:
                return

    async with anthropic.AsyncAnthropic(api_key=api_key) as client:
        await work(client, only_one=True)  # a wrong key or model then costs one request
        await asyncio.gather(*(work(client) for _ in range(_AT_ONCE)))
    outcome.not_tried = len(pending)
    proposals.apply(catalog)
    return outcome


async def _ask(
    client: anthropic.AsyncAnthropic, model: str, canonical: str, operation: Operation, catalog: Catalog
) -> Proposal:
    try:
        async with asyncio.timeout(_PATIENCE_SECONDS):
            message = await client.messages.create(
                model=model,
                max_tokens=_MAX_TOKENS,
                system=prompt.SYSTEM,
                messages=[{"role": "user", "content": prompt.user_message(canonical)}],
                output_config={"format": {"type": "json_schema", "schema": prompt.OUTPUT_SCHEMA}},
            )
    except anthropic.APIStatusError as error:
        status = error.status_code
        is_passing = status in (408, 409) or status >= 500
        kind: Kind = "rate-limited" if status == 429 else "retryable" if is_passing else "fatal"
        said = message_in(_without(error.body, client.api_key or ""))
        raise DescribeError(kind, f"status {status}: {said}".rstrip(": ")) from None
    except (anthropic.APIError, TimeoutError) as error:
        raise DescribeError("retryable", f"no answer ({type(error).__name__})") from None
    if (reason := getattr(message, "stop_reason", "no message")) != "end_turn":
        raise DescribeError("rejected", f"the model stopped with {reason}")
    try:
        answer = "".join(block.text for block in message.content if block.type == "text")
        return prompt.accepted(_without(answer, client.api_key or ""), operation, catalog)
    except ValueError as error:
        raise DescribeError("rejected", str(error)) from None


def _without(value: Any, key: str) -> Any:
    return json.loads(json.dumps(value, default=str).replace(key, "******"))
