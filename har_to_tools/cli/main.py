"""The entry point of `har-to-tools`."""

import argparse
import gc
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from itertools import takewhile
from pathlib import Path

from har_to_tools.cli.lean_imports import import_libraries_of
from har_to_tools.config.command_line import run_and_report_errors, starting_program
from har_to_tools.errors import InputError, SiteError
from har_to_tools.version import __version__

# Each command is the module of that name, with `add_arguments` and `run`. Only the one that runs is loaded.
COMMANDS = {
    "convert": "convert recordings (the default command)",
    "discover": "find a site's spec or read its scripts; merge specs and recordings",
    "info": "summarise a catalog",
    "list": "list a catalog's operations",
    "search": "find the operations that do a task",
    "show": "show the details of one operation",
    "diff": "show what changed between two catalogs",
    "export": "write a catalog as LLM tools, a client library or a document",
    "call": "call one operation",
    "serve": "serve catalogs to an MCP client",
    "smoke": "call every operation that reads, and check its response",
    "describe": "ask an LLM to write better descriptions; needs ANTHROPIC_API_KEY",
}
_LONG_RUNNING = ("serve", "smoke", "describe")


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command that the arguments name, and return its exit code."""
    with starting_program(is_whole_process=arguments is None):
        words = _with_command(list(sys.argv[1:] if arguments is None else arguments))
        if arguments is None and words and {"-h", "--help"}.isdisjoint(words):
            import_libraries_of(words[0])
        options = _parse(words)
    if arguments is None and not options.is_long_running:
        gc.disable()  # the process ends before its garbage matters, and searching for it can take half a second
    try:
        return run_and_report_errors("har-to-tools", lambda: options.run(options), (InputError, SiteError))
    except BrokenPipeError:  # the reader, such as `head`, has closed the pipe
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0


def _parse(arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="har-to-tools",
        usage="har-to-tools FILE... [-o DIR]\n       har-to-tools COMMAND ...",
        description="Turn HAR recordings into OpenAPI and into tools that an agent can call.",
        epilog="Example: har-to-tools recording.har && har-to-tools list recording",
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True, prog="har-to-tools")
    if arguments and (name := arguments[0]) in COMMANDS:
        command, command_parser = import_module(f"har_to_tools.cli.{name}"), commands.add_parser(name)
        command.add_arguments(command_parser)
        command_parser.set_defaults(run=command.run, is_long_running=name in _LONG_RUNNING)
    else:
        for name, summary in COMMANDS.items():
            commands.add_parser(name, help=summary)
    return parser.parse_args(arguments)


def _with_command(arguments: list[str]) -> list[str]:
    has_command = not arguments or arguments[0] in (*COMMANDS, "-h", "--help", "--version")
    return arguments if has_command else [_default_command(arguments), *arguments]


def _default_command(arguments: list[str]) -> str:
    """Choose the command when none is named: `discover` for a URL or a spec, and otherwise `convert`."""
    for source in takewhile(lambda argument: not argument.startswith("-"), arguments):
        if "://" in source or _is_spec_file(Path(source)):
            return "discover"
    return "convert"


def _is_spec_file(path: Path) -> bool:
    from har_to_tools.har.source import is_recording

    try:
        if not path.is_file() or is_recording(path):
            return False
        from har_to_tools.specs.documents import SpecDocument
        from har_to_tools.specs.reader import detect_format

        return detect_format(SpecDocument.from_file(path)) is not None
    except InputError:
        return False
