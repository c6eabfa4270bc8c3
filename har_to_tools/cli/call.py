"""`har-to-tools call`: call one operation on the live site."""

import argparse
import json
import signal
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec

from har_to_tools.catalog.model import Catalog
from har_to_tools.cli.common import add_folder_argument, print_note, write_output
from har_to_tools.cli.learning import learn_or_note
from har_to_tools.cli.rights import add_rights_flags, check_rights_flags, rights_from
from har_to_tools.cli.running import run_to_end
from har_to_tools.cli.site_options import (
    add_connection_flags,
    add_max_chars_flag,
    options_with_credentials,
    site_name_of,
)
from har_to_tools.client.audit import AuditLog
from har_to_tools.client.client import execute_async
from har_to_tools.client.preview import Preview
from har_to_tools.client.result import Result
from har_to_tools.client.truncate import truncate
from har_to_tools.errors import InputError, printable
from har_to_tools.har.exact_json import read_number, write_json


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_folder_argument(parser)
    parser.add_argument("name", metavar="TOOL", help="the operation's name, as `list` prints it")
    parser.add_argument(
        "--args",
        default="{}",
        metavar="JSON",
        help="the arguments as a JSON object; use @FILE to read a file, or - for stdin",
    )
    parser.add_argument("-o", "--output", type=Path, metavar="FILE", help="save the complete response to this file")
    parser.add_argument(
        "--json", action="store_true", help="print the status, any error, notes and headers together with the data"
    )
    parser.add_argument("--all-pages", action="store_true", help="read every page of a list, and join them")
    parser.add_argument("--select", default="", metavar="EXPR", help="print only what this JMESPath expression selects")
    parser.add_argument(
        "--fields", default="", metavar="FIELDS", help="the GraphQL fields to return, such as 'code lines { quantity }'"
    )
    parser.add_argument("--dry-run", action="store_true", help="print the request, and send nothing")
    add_max_chars_flag(parser)
    add_rights_flags(parser, default_audit="none")
    add_connection_flags(parser, shows_responses=True)


def run(options: argparse.Namespace) -> int:
    result = _call(options)
    exit_code = _report(result, options)
    if result.sample and not options.no_learn:
        sys.stdout.flush()  # the answer does not wait for the catalog
        learn_or_note(options.folder, result)
    return exit_code


def _report(result: Result, options: argparse.Namespace) -> int:
    """Print or save the result, and return the exit code."""
    is_saved = options.output and result.ok
    shortened = (replace(result, data=None) if is_saved else result).for_model(options.max_chars)
    if is_saved or not options.json:  # scripts parse the standard output, so these go beside it
        for note in shortened.get("notes", ()):
            print_note(printable(f"Note: {note}"))
        for name, value in shortened.get("headers", {}).items():
            print_note(printable(f"{name}: {value}"))
    if is_saved:
        content = result.content
        if not content:
            data, _ = truncate(result.data, max_chars=0)  # whole, and as valid text
            content = data.encode() if isinstance(data, str) else _as_json(data)
        write_output(content, options.output, mode=0o600)
        return 0
    if options.json:
        write_output(_as_json(shortened))
    elif result.data is not None or (options.select and result.ok):
        write_output(_as_json(shortened["data"]))
        if left_out := shortened.get("left_out"):
            print_note(f"Left out: {'; '.join(left_out)}. Use --max-chars 0 to get everything.")
    if not result.ok:
        print_note(f"har-to-tools: {options.name} failed. {shortened['error']}")
        return 1
    return 0


def _call(options: argparse.Namespace) -> Result:
    catalog = Catalog.load(options.folder)
    arguments = _parse_arguments(options.args)
    site = options.site or site_name_of(options.folder)
    check_rights_flags(options, {site: catalog})
    client_options = options_with_credentials(options, catalog, options.folder) | rights_from(options, site)
    if options.audit:
        AuditLog(options.audit).check()
        client_options["audit"] = options.audit
    if sys.stdin.isatty():
        client_options["approve"] = _ask_at_terminal
    flags = {name: vars(options)[name] for name in ("all_pages", "select", "fields", "dry_run")}
    return run_to_end(execute_async(catalog, options.name, arguments, **client_options, **flags))


def _ask_at_terminal(preview: Preview) -> bool:
    signal.signal(signal.SIGINT, signal.default_int_handler)  # asyncio's handler would wait for the answer
    print(f"{preview.as_text()}\n\nSend this request? [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def _as_json(value: Any) -> bytes:
    return msgspec.json.format(write_json(value).encode(), indent=2) + b"\n"


def _parse_arguments(value: str) -> Any:
    """Parse the value of --args: JSON, `@FILE`, or `-` for standard input."""
    try:
        text: str | bytes = value.removeprefix("\ufeff")  # a byte order mark
        if value == "-":
            text = sys.stdin.buffer.read()
        elif value.startswith("@"):
            text = Path(value.removeprefix("@")).read_bytes()
        return json.loads(text, parse_float=read_number)
    except OSError as error:
        raise InputError(f"--args {value}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"""--args is not JSON ({error}). Write it like '{{"limit": 5}}'.""") from None
