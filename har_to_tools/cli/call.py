"""`har-to-tools call`"""

import argparse
import json
import sys
from pathlib import Path
from typing import Any

from har_to_tools.catalog.model import Catalog
from har_to_tools.cli.common import add_folder, add_max_chars, emit
from har_to_tools.cli.site_options import access, add_access
from har_to_tools.errors import InputError, printable
from har_to_tools.files import as_json


def register(commands: Any) -> None:
    parser = commands.add_parser("call", help="call one operation")
    add_folder(parser)
    parser.add_argument("name", metavar="TOOL")
    parser.add_argument("--args", default="{}", metavar="JSON", help="an object; @FILE reads a file, and - stdin")
    parser.add_argument("-o", "--output", type=Path, metavar="FILE", help="save the whole reply, as for a download")
    parser.add_argument("--json", action="store_true", help="print the status and any error around the data")
    add_max_chars(parser)
    add_access(parser, may_write=True)
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    from har_to_tools.client.blocking import execute

    catalog = Catalog.load(options.folder)
    result = execute(catalog, options.name, _arguments(options.args), **access(options, catalog, options.folder))
    if options.output and result.ok:
        is_text = isinstance(result.data, str)
        emit(result.content or (result.data.encode() if is_text else as_json(result.data)), options.output, mode=0o600)
        return 0
    told = result.for_model(options.max_chars)
    if options.json:
        emit(as_json(told))
    elif result.data is not None:
        emit(as_json(told["data"]))
        if left_out := told.get("left_out"):
            print(printable(f"Left out: {'; '.join(left_out)}. --max-chars 0 gives it all."), file=sys.stderr)
    if not result.ok:
        print(printable(f"har-to-tools: {options.name} failed. {told['error']}"), file=sys.stderr)
    return 0 if result.ok else 1


def _arguments(given: str) -> Any:
    try:
        if given == "-":
            return json.loads(sys.stdin.buffer.read())
        return json.loads(Path(given[1:]).read_bytes() if given.startswith("@") else given.removeprefix("\ufeff"))
    except OSError as error:
        raise InputError(f"--args {given}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"""--args is not JSON ({error}). Write it like '{{"limit": 5}}'.""") from None
