"""The entry point of `har-to-tools`."""

import argparse
import os
import sys
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path

from har_to_tools.cli import browse, call, convert, describe, diff, discover, export, serve, smoke
from har_to_tools.config.command_line import run_and_report_errors
from har_to_tools.errors import InputError, SiteError
from har_to_tools.har.source import is_recording
from har_to_tools.version import __version__


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command that the arguments name, and return its exit code."""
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
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    if arguments and arguments[0] not in (*commands.choices, "-h", "--help", "--version"):
        arguments.insert(0, _default_command(arguments))
    options = parser.parse_args(arguments)
    try:
        return run_and_report_errors(parser.prog, lambda: options.run(options), (InputError, SiteError))
    except BrokenPipeError:  # the reader, such as `head`, has closed the pipe
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0


def _default_command(arguments: list[str]) -> str:
    """Choose the command when none is named: `discover` for a URL or a spec, and otherwise `convert`."""
    for source in takewhile(lambda argument: not argument.startswith("-"), arguments):
        if "://" in source or _is_spec_file(Path(source)):
            return "discover"
    return "convert"


def _is_spec_file(path: Path) -> bool:
    try:
        if not path.is_file() or is_recording(path):
            return False
        from har_to_tools.specs.documents import SpecDocument
        from har_to_tools.specs.reader import detect_format

        return detect_format(SpecDocument.from_file(path)) is not None
    except InputError:
        return False
