"""`har-to-tools serve`: offer the operations of catalogs as MCP tools."""

import argparse
import asyncio
import gc
import os
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from har_to_tools.catalog.model import STORE_NAME
from har_to_tools.cli.callers import CallerFactory
from har_to_tools.cli.common import add_selection_flags, print_note, selection_from
from har_to_tools.cli.learning import learn_or_note
from har_to_tools.cli.rights import add_rights_flags, check_rights_flags
from har_to_tools.cli.site_options import add_connection_flags, add_max_chars_flag
from har_to_tools.client.audit import AuditLog
from har_to_tools.client.result import Result
from har_to_tools.config.bind_address import MIN_TOKEN_LENGTH, BindAddress
from har_to_tools.config.command_line import DEFAULT_CONFIG
from har_to_tools.config.load import Config, load_config
from har_to_tools.errors import InputError
from har_to_tools.mcp.callers import Caller
from har_to_tools.mcp.catalogs import CatalogLoader, CatalogSource, find_catalog_source
from har_to_tools.mcp.server import build_server, serve_stdio
from har_to_tools.mcp.tools import ToolService
from har_to_tools.memory import without_cycle_collection

if TYPE_CHECKING:
    from har_to_tools.history.store import Store

_DEFAULT_STATE_FOLDER = "~/.local/state"
_AUDIT_PATH = "har-to-tools/audit.jsonl"
_MCP_TOKEN_VARIABLE = "HAR_TO_TOOLS_MCP_TOKEN"
_DEFAULT_ADDRESS = "127.0.0.1:8766"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folders", nargs="*", type=Path, metavar="DIR", help="output folders (default: every site in sites.toml)"
    )
    parser.add_argument(
        "--http",
        nargs="?",
        const=_DEFAULT_ADDRESS,
        metavar="HOST:PORT",
        help=(
            f"use streamable HTTP instead of stdio (default: {_DEFAULT_ADDRESS}); "
            f"an address other than loopback needs {_MCP_TOKEN_VARIABLE}"
        ),
    )
    parser.add_argument(
        "--mode",
        choices=("auto", "tools", "search"),
        default="auto",
        help=(
            "`tools` offers one tool per operation; `search` offers a few tools that find and call operations "
            "(default: auto, which chooses by the catalog's size)"
        ),
    )
    add_max_chars_flag(parser)
    add_selection_flags(parser)
    add_rights_flags(parser, default_audit=f"{_DEFAULT_STATE_FOLDER}/{_AUDIT_PATH}")
    add_connection_flags(parser, shows_responses=True)


def run(options: argparse.Namespace) -> int:
    config = None
    if options.config or options.site or not options.folders:
        config = load_config(options.config or DEFAULT_CONFIG)
    sources, shared_store = _find_sources(options, config)
    token = os.environ.get(_MCP_TOKEN_VARIABLE, "").strip()
    with without_cycle_collection():  # nothing that is created here becomes garbage
        loader = CatalogLoader(sources, selection_from(options))
        gc.freeze()  # or each full collection would search every catalog
    check_rights_flags(options, loader.snapshot.catalogs)
    factory = CallerFactory(options, loader, config)
    callers = factory.callers(token if options.http else "")
    address = _parse_address(options.http, callers) if options.http else None
    options.audit, audit_note = _open_audit_log(options)

    def learn(site: str, result: Result) -> None:
        learn_or_note(factory.folder_of(site), result, shared_store)

    tools = ToolService(
        loader,
        callers,
        mode=options.mode,
        max_chars=options.max_chars,
        audit=options.audit,
        learn=None if options.no_learn else learn,
    )
    if address:
        from har_to_tools.mcp.http import listen, serve_http

        listener = listen(address)
    if audit_note:
        print_note(audit_note)
    server = build_server(tools)
    asyncio.run(serve_http(server, listener, address, callers) if address else serve_stdio(server))
    return 0


def _find_sources(options: argparse.Namespace, config: Config | None) -> "tuple[list[CatalogSource], Store | None]":
    """Return what to serve, and the fleet's store if it is that."""

    if config and not options.folders:
        if config.database:
            from har_to_tools.history.store import Store
            from har_to_tools.mcp.stored_catalogs import StoreSource

            store = Store(config.output, config.database)
            if options.site and options.site not in store.catalog_names():
                config.site(options.site)  # raises if the name is misspelt
                raise InputError(f"{store.database.name} has no catalog of {options.site} yet.")
            return [StoreSource(store, options.site)], store
        options.folders = [config.output / (options.site or STORE_NAME)]
    return [find_catalog_source(folder) for folder in options.folders], None


def _open_audit_log(options: argparse.Namespace) -> tuple[Path, str]:
    """Return the audit log, and a note on it. If the default one cannot be written, the server still serves reads."""

    if options.audit:
        if not options.http and options.audit.exists() and os.path.samestat(options.audit.stat(), os.fstat(1)):
            raise InputError("--audit cannot be the standard output, which carries the MCP messages.")
        AuditLog(options.audit).check()
        return options.audit, ""
    # It holds the site's data, so it stays out of the output folder, which gets published.
    state = os.environ.get("XDG_STATE_HOME") or os.path.expanduser(_DEFAULT_STATE_FOLDER)
    path = Path(state, _AUDIT_PATH)
    with suppress(OSError):  # the check gives the reason
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
    try:
        AuditLog(path).check()
    except InputError as error:
        return path, f"{error} Reads are not logged, and writes are refused. Choose another file with --audit."
    return path, f"Logging calls to {path}."


def _parse_address(text: str, callers: list[Caller]) -> BindAddress:

    try:
        address = BindAddress.parse(text)
    except ValueError as error:
        raise InputError(f"--http {error}.") from None
    if not address.is_loopback and any(len(caller.token) < MIN_TOKEN_LENGTH for caller in callers):
        raise InputError(
            f"{address.host} is not a loopback address, so clients must send a token. "
            f"Set {_MCP_TOKEN_VARIABLE} to a secret of {MIN_TOKEN_LENGTH} characters or more."
        )
    return address
