"""The block of TOML that allows held requests, and where it goes in the `sites.toml` that the operator has now."""

import json
import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

from crawler.gate.audit import names_one_operation
from har_to_tools.history.runs import Run


@dataclass
class AllowBlock:
    """A site's `allow` list, and how to put it into the file. Every rule is a TOML string, with its quotes."""

    # `header`: it replaces the header's line. `top`: it goes at the top of the file. `inline`: it goes after the
    # brace that opens the site. `elsewhere`: the site is not in this machine's file, or the file has an error.
    place: Literal["header", "top", "inline", "elsewhere"]
    header: str  # of the table in which the site's keys are written
    key: str = "allow"  # as it must be written in that table
    kept: list[str] = field(
        default_factory=list
    )  # the rules that apply to the site now, with their variables unexpanded
    has_list: bool = False  # the site has an `allow` list, which must be deleted
    offered: dict[str, str] = field(default_factory=dict)  # by the rule of each held operation that may be ticked


class _Statement(NamedTuple):
    """A key and its value."""

    table: tuple[str, ...]  # the header above it
    header: str  # that header's line
    keys: tuple[str, ...]  # its whole path, from the top of the file


def plan_allow_block(path: Path, run: Run) -> AllowBlock:
    block = AllowBlock("elsewhere", table_header(run.site))
    with suppress(OSError, ValueError, KeyError, TypeError, AttributeError):  # the file may be anything by now
        block = _find_place(path.read_text(encoding="utf-8-sig"), run.site)
    rules = (held.rule for held in run.held if names_one_operation(held.rule))  # older runs were not checked
    block.offered = {rule: _quote(rule.replace("${", "$${")) for rule in rules}
    return block


def table_header(name: str) -> str:
    return f"[{_dotted(('sites', name))}]"


def _find_place(text: str, name: str) -> AllowBlock:
    settings = tomllib.loads(text)
    site = settings["sites"][name]
    rules = site.get("allow", settings.get("defaults", {}).get("allow", []))  # a site's list replaces the default
    site_keys = ("sites", name)
    block = AllowBlock("inline", table_header(name), kept=list(map(_quote, rules)))
    block.has_list = "allow" in site
    for statement in _statements(text):
        if statement.keys[:2] == site_keys and len(statement.table) <= len(site_keys) < len(statement.keys):
            block.place, block.header = "header" if statement.table else "top", statement.header
            block.key = _dotted((*site_keys, "allow")[len(statement.table) :])
            break
    return block


def _statements(text: str) -> Iterator[_Statement]:
    """Split a valid file. A line in a string may look like a header, so only the parser can tell where one ends."""
    table: tuple[str, ...] = ()
    header = pending = ""
    for line in text.split("\n"):
        pending += line + "\n"
        try:
            parsed = tomllib.loads(pending)
        except tomllib.TOMLDecodeError:
            continue
        if pending.lstrip().startswith("["):
            table, header = _only_path(parsed), pending[: pending.rindex("]", 0, _end_of_keys(pending) + 2) + 1].strip()
        elif parsed:
            keys = tomllib.loads(pending[: _end_of_keys(pending)] + "= 0")
            yield _Statement(table, header, (*table, *_only_path(keys)))
        pending = ""


def _end_of_keys(statement: str) -> int:
    """The position of the `=` or `]` that follows the keys at the start of a statement."""
    match = re.match(r"""(?:"(?:\\.|[^"\\])*"|'[^']*'|[^=\]"'])*""", statement)
    return match.end() if match else 0


def _only_path(nested: Any) -> tuple[str, ...]:
    """The keys that lead through tables of one key each."""
    if not isinstance(nested, dict) or not nested:
        return ()
    ((key, child),) = nested.items()
    return key, *_only_path(child)


def _dotted(keys: tuple[str, ...]) -> str:
    return ".".join(key if re.fullmatch(r"[A-Za-z0-9_-]+", key) else _quote(key) for key in keys)


def _quote(text: str) -> str:
    """Write a TOML string. What cannot be seen is escaped, so that the block shows all that it does."""
    quoted = json.dumps(text, ensure_ascii=False)
    return "".join(character if character.isprintable() else f"\\U{ord(character):08X}" for character in quoted)
