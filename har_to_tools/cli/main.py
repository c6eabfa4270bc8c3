"""Choosing the subcommand, and turning errors into exit codes."""

import argparse
import io
import os
import sys
from collections.abc import Sequence

from har_to_tools.cli import browse, call, convert, describe, diff, export, serve, smoke
from har_to_tools.errors import InputError, SiteError, printable
from har_to_tools.version import __version__


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="har-to-tools",
        usage="har-to-tools FILE... [-o DIR]\n       har-to-tools COMMAND ...",
        description="Turn HAR recordings into OpenAPI and into tools that an agent can call.",
        epilog="Example: har-to-tools recording.har && har-to-tools list recording",
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True, prog="har-to-tools")
    for module in (convert, browse, diff, export, call, serve, smoke, describe):
        module.register(commands)
    given = list(sys.argv[1:] if arguments is None else arguments)
    if given and given[0] not in (*commands.choices, "-h", "--help", "--version"):
        given.insert(0, "convert")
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
