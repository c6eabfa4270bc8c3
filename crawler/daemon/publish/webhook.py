"""Webhook notifications about runs. Each is a JSON object, of which Slack and compatible services show `text`."""

import asyncio
import re
from collections.abc import Collection
from datetime import UTC, datetime
from html import escape
from typing import Any, Literal

import msgspec

from crawler.daemon.publish.service import StatusError, connect, post_json
from har_to_tools.auth.failures import is_outage
from har_to_tools.config.site import Site
from har_to_tools.history.diff import summarise
from har_to_tools.history.runs import Run
from har_to_tools.history.store import Store

_MAX_BACKLOG = 20  # older notifications are dropped
_RUNS_CONSIDERED = _MAX_BACKLOG + 1  # each run is compared with the one before it
_WRONG_URL_STATUSES = (401, 403, 404)
_MAX_LISTED = 15
_MAX_TEXT_LENGTH = 1_900  # Discord refuses more than 2,000 characters
_MAX_CHANGES_SENT = 500

_Event = Literal["tripped", "catalogued", "changed", "seen", "failed", "recovered"]


async def send_notifications(name: str, site: Site, store: Store) -> None:
    """Notify the webhook of the runs that it has not heard of, oldest first.

    During an outage the messages are kept for next time. A message that the webhook refuses never blocks later ones.
    """
    pending = await asyncio.to_thread(store.unannounced, name)
    recent = await asyncio.to_thread(store.runs, name, _RUNS_CONSIDERED)
    unpublished_runs = await asyncio.to_thread(store.unpublished_runs, name)
    refusal: StatusError | None = None
    # Refused, perhaps because the URL is wrong. They are dropped only when a later message is accepted.
    postponed: list[Run] = []
    for run in pending:
        finished = [run]
        is_news = _is_news(run, _previous_run(run, recent), unpublished_runs)
        if site.webhook and is_news and run in pending[-_MAX_BACKLOG:]:
            body = _build_body(run, publishing_failed=run.id in unpublished_runs)
            await asyncio.to_thread(store.check_claim)
            try:
                async with connect(site) as http:
                    await post_json(http, site.webhook.get_secret_value(), body)
            except StatusError as error:
                if is_outage(error.status) or error.status < 400:
                    raise
                refusal = error
                if error.status in _WRONG_URL_STATUSES:
                    postponed.append(run)
                    continue
            else:
                finished = [*postponed, run]
                postponed = []
        for finished_run in finished:
            await asyncio.to_thread(store.mark_announced, finished_run)
    if refusal:
        raise refusal


def describe_problems(run: Run) -> str:
    """Return what went wrong in the crawl and in its delivery, or an empty string."""
    crawl_problem = run.message if run.failed else ""
    return f"{crawl_problem} {run.delivery_problem}".strip()


def _previous_run(run: Run, newest_first: list[Run]) -> Run | None:
    return next((other for other in newest_first if other.id < run.id and other.outcome != "interrupted"), None)


def _is_news(run: Run, previous: Run | None, unpublished_runs: Collection[int]) -> bool:
    """Whether the run has changes, triggered the tripwire, or starts or ends a failure. A failed retry is no news."""
    if run.changes or run.is_first or run.trips or run.outcome == "rejected":
        return True
    if run.outcome == "interrupted":
        return False
    return _failure_kind(run, unpublished_runs) != _failure_kind(previous, unpublished_runs)


def _failure_kind(run: Run | None, unpublished_runs: Collection[int]) -> str | None:
    """Return a value that stays the same for as long as a failure lasts, or None if nothing failed."""
    if run is None:
        return None
    if run.failed:
        return run.outcome
    return "publishing" if run.id in unpublished_runs else None


def _build_body(run: Run, *, publishing_failed: bool) -> dict[str, Any]:
    event, headline = _event_and_headline(run, publishing_failed)
    return {
        "text": _build_text(run, headline),
        "mrkdwn": False,
        "unfurl_links": False,
        "event": "tripped" if run.trips else event,
        "site": run.site,
        "run": run.id,
        "started": datetime.fromtimestamp(run.started, UTC).isoformat(timespec="seconds"),
        "outcome": run.outcome,
        "problem": describe_problems(run),
        "tripwire": [{"request": trip.operation, "reason": trip.reason} for trip in run.trips],
        "operations": run.operations,
        "breaking": sum(change.breaking for change in run.changes),
        "changes": msgspec.to_builtins(run.changes[:_MAX_CHANGES_SENT]),
    }


def _event_and_headline(run: Run, publishing_failed: bool) -> tuple[_Event, str]:
    if run.outcome == "unhealthy":
        return "failed", f"the site is unhealthy, and the catalog was kept. {run.message}"
    if run.failed:
        return "failed", f"the crawl failed. {run.message}"
    if any(change.kind != "seen" for change in run.changes):
        return "changed", f"the API changed: {summarise(run.changes)}."
    if run.changes:
        return "seen", f"the crawl saw more of the API: {summarise(run.changes)}."
    if run.is_first:
        return "catalogued", f"the first crawl found {run.operations} operations."
    if publishing_failed:
        return "failed", "the crawl worked."
    if run.trips:
        return "tripped", "the API did not change."
    return "recovered", "it works again."


def _build_text(run: Run, headline: str) -> str:
    lines = []
    if run.trips:
        lines.append(f"{run.site}: TRIPWIRE. Requests that passed the gate showed signs of a write. Check the site.")
        lines += [f"• {trip.operation}: {trip.reason}" for trip in run.trips[:_MAX_LISTED]]
    lines.append(f"{run.site}: {headline} {run.delivery_problem}")
    for change in run.changes[:_MAX_LISTED]:
        lines.append(f"• BREAKING: {change}" if change.breaking else f"• {change}")
    if len(run.changes) > _MAX_LISTED:
        lines.append(f"and {len(run.changes) - _MAX_LISTED} more")
    return _truncate("\n".join(map(_escape_line, lines)))


def _escape_line(line: str) -> str:
    """Make the line plain text. Slack interprets `<`, `>` and `&`, and compatible services interpret `@all`."""
    single_line = " ".join(line.split())
    return escape(single_line, quote=False).replace("@", "@\u200b")


def _truncate(text: str) -> str:
    """Cut a long text, but never in the middle of an escape such as `&amp;`."""
    if len(text) <= _MAX_TEXT_LENGTH:
        return text
    return re.sub(r"&\w*$", "", text[:_MAX_TEXT_LENGTH]) + "…"
