"""`har-to-tools serve`: offer the operations of catalogs as MCP tools."""

import argparse
import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from har_to_tools.catalog.model import STORE_NAME
from har_to_tools.cli.common import Commands, add_max_chars_flag, add_selection_flags, selection_from
from har_to_tools.cli.site_options import (
    add_connection_flags,
    has_credentials,
    options_with_credentials,
    options_without_credentials,
)
from har_to_tools.client.options import Options
from har_to_tools.config.command_line import DEFAULT_CONFIG
from har_to_tools.errors import InputError

if TYPE_CHECKING:
    from har_to_tools.config.bind_address import BindAddress
    from har_to_tools.mcp.catalogs import CatalogLoader

_MCP_TOKEN_VARIABLE = "HAR_TO_TOOLS_MCP_TOKEN"
_DEFAULT_ADDRESS = "127.0.0.1:8766"


def register(commands: Commands) -> None:
    parser = commands.add_parser("serve", help="serve catalogs to an MCP client")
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
    add_connection_flags(parser, may_write=True)
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    import asyncio

    from har_to_tools.mcp.catalogs import CatalogLoader, find_catalog_source
    from har_to_tools.mcp.tools import ToolService
    from har_to_tools.memory import without_cycle_collection

    if not options.folders:
        from har_to_tools.config.load import load_config

        options.config = options.config or DEFAULT_CONFIG
        output = load_config(options.config).output
        options.folders = [output / (options.site or STORE_NAME)]
    token = os.environ.get(_MCP_TOKEN_VARIABLE, "").strip()
    address = _parse_address(options.http, token) if options.http else None
    with without_cycle_collection():  # nothing that is created here becomes garbage
        from har_to_tools.mcp.server import build_server, serve_stdio

        loader = CatalogLoader([find_catalog_source(folder) for folder in options.folders], selection_from(options))
    tools = ToolService(
        loader,
        _options_by_site(options, loader),
        mode=options.mode,
        allow_writes=options.allow_writes,
        max_chars=options.max_chars,
    )
    if address:
        from har_to_tools.mcp.http import serve_http

        asyncio.run(serve_http(build_server(tools), address, token))
    else:
        asyncio.run(serve_stdio(build_server(tools)))
    return 0


def _parse_address(text: str, token: str) -> "BindAddress":
    from har_to_tools.config.bind_address import MIN_TOKEN_LENGTH, BindAddress

    try:
        address = BindAddress.parse(text)
    except ValueError as error:
        raise InputError(f"--http {error}.") from None
    if not address.is_loopback and len(token) < MIN_TOKEN_LENGTH:
        raise InputError(
            f"{address.host} is not a loopback address, so clients must send a token. "
            f"Set {_MCP_TOKEN_VARIABLE} to a secret of {MIN_TOKEN_LENGTH} characters or more."
        )
    return address


def _options_by_site(options: argparse.Namespace, loader: "CatalogLoader") -> Callable[[str], Options]:
    """Return a function that gives each site its client options. No site gets another site's credentials."""
    anonymous = options_without_credentials(options)
    catalogs = loader.snapshot.catalogs
    if has_credentials(options) or options.base_url:
        if len(catalogs) != 1:
            raise InputError(
                "One login or base URL cannot be used for several sites. "
                "Use --config, so that each site signs in with its own settings."
            )
        ((only_site, catalog),) = catalogs.items()
        signed_in = options_with_credentials(options, catalog, _folder_of(only_site, options.folders))
        return lambda site: signed_in if site == only_site else anonymous
    from har_to_tools.config.load import load_config

    configured_sites = load_config(options.config).names if options.config else ()

    def options_of(site: str) -> Options:
        """A site that is not configured has at most the session in its own folder."""
        site_options = argparse.Namespace(**vars(options) | {"site": site if site in configured_sites else None})
        return options_with_credentials(site_options, loader.snapshot.catalogs[site], _folder_of(site, options.folders))

    return options_of


def _folder_of(site: str, paths: list[Path]) -> Path:
    """Find the site's output folder: among the given paths, or else next to a history database."""
    folders = [path.resolve() if path.is_dir() else path.resolve().parent for path in paths]
    for folder in folders:
        if folder.name == site:
            return folder
    for folder in folders:
        if (folder / STORE_NAME).is_file():
            return folder / site
    return next((path for path in paths if path.stem == site), folders[0])  # a catalog file with its own name
