"""The news of a run as JSON. Slack, and what imitates it, shows the `text`."""

import re
from datetime import UTC, datetime
from html import escape

import msgspec

from crawler.daemon.publish.service import connect, exchange
from har_to_tools.config.site import Site
from har_to_tools.history.diff import summarise
from har_to_tools.history.runs import Run

_LINES = 15
_LONGEST_TEXT = 1_900  # Discord refuses over 2,000 characters
_CHANGES_SENT = 500


def _trouble(run: Run | None) -> str:
    """What went wrong, in a form that stays the same while it lasts."""
    if run is None:
        return ""
    return run.outcome if run.failed else "publishing" if "Publishing to" in run.delivery_problem else ""


def is_news(run: Run, before: Run | None) -> bool:
    """A tripped wire, changes, and the start and end of trouble. Each retry of a failing site is no news."""
    if run.changes or run.is_first or run.trips:
        return True
    return run.outcome != "interrupted" and (_trouble(run) != _trouble(before) or run.outcome == "rejected")


async def announce(site: Site, url: str, run: Run) -> None:
    if run.outcome == "unhealthy":
        event, headline = "failed", f"the site is unhealthy, and the catalog was kept. {run.message}"
    elif run.failed:
        event, headline = "failed", f"the crawl failed. {run.message}"
    elif any(change.kind != "seen" for change in run.changes):
        event, headline = "changed", f"the API changed: {summarise(run.changes)}."
    elif run.changes:
        event, headline = "seen", f"the crawl saw more of the API: {summarise(run.changes)}."
    elif run.is_first:
        event, headline = "catalogued", f"the first crawl found {run.operations} operations."
    else:
        event, headline = ("failed", "the crawl worked.") if _trouble(run) else ("recovered", "it works again.")
    lines = []
    if run.trips:
        is_only_news = not (run.failed or run.changes or run.is_first or _trouble(run))
        event, headline = "tripped", "the API did not change." if is_only_news else headline
        lines.append(f"{run.site}: TRIPWIRE. Requests that passed the gate showed signs of a write. Check the site.")
        lines += [f"• {trip.operation}: {trip.reason}" for trip in run.trips[:_LINES]]
    lines.append(f"{run.site}: {headline} {run.delivery_problem}".rstrip())
    lines += [f"• {'BREAKING: ' if change.breaking else ''}{change}" for change in run.changes[:_LINES]]
    lines += [f"and {len(run.changes) - _LINES} more"] if len(run.changes) > _LINES else []
    # Slack acts on `<`, `>` and `&`, and its imitators on `@all`.
    text = "\n".join(escape(" ".join(line.split()), quote=False).replace("@", "@\u200b") for line in lines)
    body = {
        "text": _shortened(text),
        "mrkdwn": False,
        "unfurl_links": False,
        "event": event,
        "site": run.site,
        "run": run.id,
        "started": datetime.fromtimestamp(run.started, UTC).isoformat(timespec="seconds"),
        "outcome": run.outcome,
        "problem": " ".join((run.message if run.failed else "", run.delivery_problem)).strip(),
        "tripwire": [{"request": trip.operation, "reason": trip.reason} for trip in run.trips],
        "operations": run.operations,
        "breaking": sum(change.breaking for change in run.changes),
        "changes": msgspec.to_builtins(run.changes[:_CHANGES_SENT]),
    }
    async with connect(site) as http:
        await exchange(http, "POST", url, body)


def _shortened(text: str) -> str:
    """Never cut within an escape such as `&amp;`."""
    return text if len(text) <= _LONGEST_TEXT else re.sub(r"&\w*$", "", text[:_LONGEST_TEXT]) + "…"
