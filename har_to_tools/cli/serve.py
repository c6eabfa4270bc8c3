"""`har-to-tools serve`"""

import argparse
import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from har_to_tools.catalog.model import STORE_NAME
from har_to_tools.cli.common import add_max_chars, add_selection, selection
from har_to_tools.cli.site_options import DEFAULT_CONFIG, access, add_access, has_credentials, limits
from har_to_tools.client.options import Options
from har_to_tools.errors import InputError

if TYPE_CHECKING:
    from har_to_tools.config.bind_address import Address
    from har_to_tools.mcp.catalogs import Library

TOKEN_VARIABLE = "HAR_TO_TOOLS_MCP_TOKEN"
_DEFAULT_ADDRESS = "127.0.0.1:8766"


def register(commands: Any) -> None:
    parser = commands.add_parser("serve", help="serve catalogs to an MCP client")
    parser.add_argument(
        "folders", nargs="*", type=Path, metavar="DIR", help="output folders; default: every site of --config"
    )
    parser.add_argument(
        "--http",
        nargs="?",
        const=_DEFAULT_ADDRESS,
        metavar="HOST:PORT",
        help=f"streamable HTTP in place of stdio (default: {_DEFAULT_ADDRESS}); off loopback, set {TOKEN_VARIABLE}",
    )
    parser.add_argument(
        "--mode",
        choices=("auto", "tools", "search"),
        default="auto",
        help="a tool for each operation, or a few that search and call (default: by the catalog's size)",
    )
    add_max_chars(parser)
    add_selection(parser)
    add_access(parser, may_write=True)
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    import asyncio

    from har_to_tools.mcp.catalogs import Library, source_at
    from har_to_tools.mcp.tools import Toolbox
    from har_to_tools.memory import without_cycle_collection

    if not options.folders:
        from har_to_tools.config.load import load_config

        options.config = options.config or DEFAULT_CONFIG
        output = load_config(options.config).output
        options.folders = [output / (options.site or STORE_NAME)]
    token = os.environ.get(TOKEN_VARIABLE, "").strip()
    address = _address(options.http, token) if options.http else None
    with without_cycle_collection():  # all that is made here stays
        from har_to_tools.mcp.server import build_server, serve_stdio

        library = Library([source_at(folder) for folder in options.folders], selection(options))
    toolbox = Toolbox(
        library,
        _options_by_site(options, library),
        mode=options.mode,
        allow_writes=options.allow_writes,
        max_chars=options.max_chars,
    )
    if address:
        from har_to_tools.mcp.http import serve_http

        asyncio.run(serve_http(build_server(toolbox), address, token))
    else:
        asyncio.run(serve_stdio(build_server(toolbox)))
    return 0


def _address(text: str, token: str) -> "Address":
    from har_to_tools.config.bind_address import SHORTEST_TOKEN, Address

    try:
        address = Address.parse(text)
    except ValueError as error:
        raise InputError(f"--http {error}.") from None
    if not address.is_loopback and len(token) < SHORTEST_TOKEN:
        raise InputError(
            f"{address.host} is not loopback, so clients must show a token. "
            f"Set {TOKEN_VARIABLE} to {SHORTEST_TOKEN} characters or more."
        )
    return address


def _options_by_site(options: argparse.Namespace, library: "Library") -> Callable[[str], Options]:
    catalogs = library.shelf.catalogs
    if has_credentials(options) or options.base_url:
        if len(catalogs) != 1:
            raise InputError(
                "One login or base URL cannot serve several sites. Give --config, and each signs in as it says there."
            )
        ((first, catalog),) = catalogs.items()
        chosen = access(options, catalog, _folder_of(first, options))
        return lambda site: chosen if site == first else limits(options)
    if not options.config:
        return lambda site: limits(options)
    from har_to_tools.config.load import load_config

    names = load_config(options.config).names

    def configured(site: str) -> Options:
        if site not in names:
            return limits(options)
        return access(
            argparse.Namespace(**vars(options) | {"site": site}),
            library.shelf.catalogs[site],
            _folder_of(site, options),
        )

    return configured


def _folder_of(site: str, options: argparse.Namespace) -> Path:
    """The folder given for the site, or else its folder beside the store."""
    folders = [path.resolve() if path.is_dir() else path.resolve().parent for path in options.folders]
    stores = [folder / site for folder in folders if (folder / STORE_NAME).is_file()]
    return next(iter([folder for folder in folders if folder.name == site] or stores or folders))  # type: ignore[no-any-return]
