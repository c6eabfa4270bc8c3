"""The part of a crawl's summary that says what was missed, and how to aim another crawl at it."""

import shlex
from collections.abc import Iterator
from typing import NamedTuple

from crawler.explore.missed import MissedForm
from crawler.result import CrawlResult

_MAX_LISTED = 8
_MAX_LINE_LENGTH = 150


class _Item(NamedTuple):
    line: str
    focus: tuple[str, ...]  # the values of `--focus` that aim at it


def missed_lines(result: CrawlResult, *, in_full: bool) -> Iterator[str]:
    """List the first few of each kind of thing that was missed, or all of them."""
    missed = result.missed
    groups = {
        "Forms that were not submitted": list(map(_form_item, missed.untried_forms)),
        "Forms that sent nothing, perhaps because they refused a value": list(map(_form_item, missed.silent_forms)),
        "Kinds of page that were not opened": [_Item(url, (url,)) for url in missed.pages],
        "Operations whose arguments are still unknown": [
            _Item(f"{operation.name}  {operation.target}", (operation.name,)) for operation in result.without_arguments
        ],
    }
    groups = {title: items for title, items in groups.items() if items}
    for title, items in groups.items():
        yield ""
        yield f"{title} ({len(items)}):"
        listed = items if in_full else items[:_MAX_LISTED]
        for item in listed:
            yield f"  {item.line[:_MAX_LINE_LENGTH]}"
        if len(items) > len(listed):
            yield f"  and {len(items) - len(listed)} more; -v lists them all"
    if groups:
        example, *_ = next(iter(groups.values()))
        flags = " ".join(shlex.quote(f"--focus={text}") for text in example.focus if text)
        yield ""
        yield f"To aim at one of these, crawl again with its label, URL or name. For example: {flags}"


def _form_item(form: MissedForm) -> _Item:
    return _Item(f"{form.label or 'A form'}  on {form.page}", (form.page, form.label))
