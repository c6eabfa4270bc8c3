"""Requesting descriptions from Anthropic's API, for the operations that have no up-to-date one."""

import asyncio
import json
from collections import deque
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from har_to_tools.catalog.descriptions import Proposals, StoredProposal
from har_to_tools.catalog.model import Catalog, Operation, Proposal
from har_to_tools.describe import prompt
from har_to_tools.errors import needs_extra
from har_to_tools.protocols.base import find_error_message

with needs_extra("describe"):
    import anthropic

# `rejected`: the model's output was not a usable description. `fatal`: every other request would fail too.
FailureKind = Literal["rate-limited", "retryable", "rejected", "fatal"]

_CONCURRENT_REQUESTS = 4
_MAX_TOKENS = 4096
# This also limits the SDK's own retries, which wait for as long as Retry-After says.
_TIMEOUT_SECONDS = 180
_MAX_CONSECUTIVE_RETRYABLE_ERRORS = 8


class DescribeError(Exception):
    """One operation could not be described."""

    def __init__(self, kind: FailureKind, message: str) -> None:
        super().__init__(message)
        self.kind = kind


@dataclass
class DescribeReport:
    """How many operations were described, and which failed."""

    described: int = 0
    unchanged: int = 0
    not_tried: int = 0
    failures: dict[str, DescribeError] = field(default_factory=dict)  # by operation name


async def describe(
    catalog: Catalog,
    operations: list[Operation],
    folder: Path,
    *,
    api_key: str,
    model: str,
) -> DescribeReport:
    """Describe the operations that changed. Each proposal is saved as it arrives, and all are applied to `catalog`."""
    proposals = Proposals.load(folder)
    report = DescribeReport()
    pending: deque[tuple[Operation, str]] = deque()
    for operation in operations:
        canonical = prompt.canonical_input(operation, catalog)
        if _is_up_to_date(proposals.get(operation), model, canonical):
            report.unchanged += 1
        else:
            pending.append((operation, canonical))
    retryable_errors = 0  # since the last success
    has_given_up = False

    async def describe_next(client: anthropic.AsyncAnthropic) -> None:
        nonlocal retryable_errors, has_given_up
        operation, canonical = pending.popleft()
        try:
            proposal = await _request_proposal(client, model, canonical, operation, catalog)
        except DescribeError as error:
            report.failures[operation.name] = error
            if error.kind == "retryable":
                retryable_errors += 1
            if error.kind in ("rate-limited", "fatal") or retryable_errors >= _MAX_CONSECUTIVE_RETRYABLE_ERRORS:
                has_given_up = True
            return
        proposals.operations[operation.route] = StoredProposal(
            model, prompt.VERSION, prompt.input_hash(canonical), proposal
        )
        proposals.save(folder)
        report.described += 1
        retryable_errors = 0

    async def describe_remaining(client: anthropic.AsyncAnthropic) -> None:
        while pending and not has_given_up:
            await describe_next(client)

    async with anthropic.AsyncAnthropic(api_key=api_key) as client:
        if pending:
            await describe_next(client)  # the first goes alone, so that a wrong key or model costs only one request
        await asyncio.gather(*(describe_remaining(client) for _ in range(_CONCURRENT_REQUESTS)))
    report.not_tried = len(pending)
    proposals.apply(catalog)
    return report


def _is_up_to_date(stored: StoredProposal | None, model: str, canonical: str) -> bool:
    return (
        stored is not None
        and stored.model == model
        and stored.prompt_version == prompt.VERSION
        and stored.input_hash == prompt.input_hash(canonical)
    )


async def _request_proposal(
    client: anthropic.AsyncAnthropic, model: str, canonical: str, operation: Operation, catalog: Catalog
) -> Proposal:
    """Ask the model to describe one operation. Raises `DescribeError`."""
    api_key = client.api_key or ""
    try:
        async with asyncio.timeout(_TIMEOUT_SECONDS):
            message = await client.messages.create(
                model=model,
                max_tokens=_MAX_TOKENS,
                system=prompt.SYSTEM,
                messages=[{"role": "user", "content": prompt.user_message(canonical)}],
                output_config={"format": {"type": "json_schema", "schema": prompt.OUTPUT_SCHEMA}},
            )
    except anthropic.APIStatusError as error:
        status = error.status_code
        detail = find_error_message(_mask_key(error.body, api_key))
        raise DescribeError(_classify_status(status), f"status {status}: {detail}".rstrip(": ")) from None
    except (anthropic.APIError, TimeoutError) as error:
        raise DescribeError("retryable", f"no response ({type(error).__name__})") from None
    stop_reason = getattr(message, "stop_reason", "no message")
    if stop_reason != "end_turn":
        raise DescribeError("rejected", f"the model stopped with {stop_reason}")
    try:
        output = "".join(block.text for block in message.content if block.type == "text")
        return prompt.parse_proposal(_mask_key(output, api_key), operation, catalog)
    except ValueError as error:
        raise DescribeError("rejected", str(error)) from None


def _classify_status(status: int) -> FailureKind:
    if status == 429:
        return "rate-limited"
    if status in (408, 409) or status >= 500:
        return "retryable"
    return "fatal"


def _mask_key(value: Any, api_key: str) -> Any:
    """Mask the API key wherever it occurs in a JSON value."""
    return json.loads(json.dumps(value, default=str).replace(api_key, "******"))
