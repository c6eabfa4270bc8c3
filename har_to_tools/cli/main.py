"""Choosing the subcommand, and turning errors into exit codes."""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from itertools import takewhile
from pathlib import Path

from har_to_tools.cli import browse, call, convert, describe, diff, discover, export, serve, smoke
from har_to_tools.errors import InputError, SiteError, printable
from har_to_tools.har.source import is_recording
from har_to_tools.version import __version__


def _is_for_discover(given: list[str]) -> bool:
    """A URL, or a file that is a spec."""
    sources = list(takewhile(lambda one: one[:1] != "-", given))
    return any("://" in one or (Path(one).is_file() and _is_spec(Path(one))) for one in sources)


def _is_spec(path: Path) -> bool:
    with suppress(InputError):
        if not is_recording(path):
            from har_to_tools.specs.documents import Document
            from har_to_tools.specs.reader import kind_of

            return kind_of(Document.of_file(path)) is not None
    return False


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="har-to-tools",
        usage="har-to-tools FILE... [-o DIR]\n       har-to-tools COMMAND ...",
        description="Turn HAR recordings into OpenAPI and into tools that an agent can call.",
        epilog="Example: har-to-tools recording.har && har-to-tools list recording",
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True, prog="har-to-tools")
    for module in (convert, discover, browse, diff, export, call, serve, smoke, describe):
        module.register(commands)
    given = list(sys.argv[1:] if arguments is None else arguments)
    if given and given[0] not in (*commands.choices, "-h", "--help", "--version"):
        given.insert(0, "discover" if _is_for_discover(given) else "convert")
    options = parser.parse_args(given)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        return int(options.run(options))
    except (InputError, SiteError) as error:
        print(f"har-to-tools: {printable(str(error))}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    except BrokenPipeError:  # `| head` has read enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except KeyboardInterrupt:
        return 130
