"""The commands and flags of `har-crawler`."""

import argparse
from pathlib import Path

from har_to_tools.config.command_line import (
    DEFAULT_CONFIG,
    add_accept_flag,
    add_config_flag,
    add_role_flag,
    add_session_flag,
    add_tls_flags,
    add_user_flag,
)
from har_to_tools.config.defaults import DEFAULT_ZONE
from har_to_tools.version import __version__


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="har-crawler",
        description="Click through a backoffice while holding back every write, and generate OpenAPI and tools for it.",
        epilog="Example: har-crawler crawl https://admin.shop.example/ --user crawler",
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(title="commands", dest="command", metavar="COMMAND", required=True)
    demo = commands.add_parser("demo", help="crawl a small built-in backoffice")
    crawl = commands.add_parser("crawl", help="sign in, explore the site, record its traffic and convert it")
    login = commands.add_parser("login", help="sign in yourself in a browser window, and save the session")
    record = commands.add_parser("record", help="browse the site yourself, with writes held, and convert the traffic")
    daemon = commands.add_parser("daemon", help="crawl every site on its schedule, and serve the status page")
    status = commands.add_parser("status", help="show each site's last and next run")
    check = commands.add_parser("check", help="validate sites.toml, and try to sign in to each site")
    migrate = commands.add_parser("migrate", help="move history.db and the sites' files into the fleet's database")
    sync = commands.add_parser("sync", help="send edited files to the fleet's database, and write the sites' folders")

    for command in (daemon, status, check, migrate, sync):
        add_config_flag(command, default=DEFAULT_CONFIG)
    for command, verb, default in ((daemon, "run", DEFAULT_ZONE), (check, "check", "all")):
        command.add_argument(
            "--zone",
            action="append",
            type=lambda name: name.strip().lower(),
            help=f"in a fleet, {verb} the sites of this zone (repeatable; default: {default})",
        )
    sync.add_argument("sites", nargs="*", metavar="SITE", help="the sites to exchange (default: all)")
    status.add_argument("--json", action="store_true", help="print JSON")
    check.add_argument("sites", nargs="*", metavar="SITE", help="the sites to check (default: all)")
    check.add_argument("--no-login", action="store_true", help="only validate the file; do not sign in")

    for command in (crawl, login, record):
        command.add_argument("site", metavar="SITE|URL", help="a URL, or the name of a site in sites.toml")
        add_config_flag(command)
        add_tls_flags(command)
    for command in (demo, crawl, login, record):
        command.add_argument("-o", "--output", type=Path, metavar="DIR", help="the output folder (default: out/SITE)")
        command.add_argument(
            "--driver", choices=("playwright", "cdp"), help="how to control the browser (default: cdp)"
        )
    for command in (crawl, record):
        add_session_flag(command)
        command.add_argument("--no-safe-mode", action="store_true", help="DANGEROUS: let writes reach the site")
        add_accept_flag(command)
    add_user_flag(crawl)
    for command in (login, record):
        add_role_flag(command)
    crawl.add_argument("--max-time", type=float, metavar="SECONDS", help="time limit for the crawl (default: 300)")
    crawl.add_argument(
        "--sign-in-origin",
        action="append",
        metavar="ORIGIN",
        help="also allow entering credentials on this origin, as for single sign-on (repeatable)",
    )
    crawl.add_argument(
        "--focus",
        action="append",
        metavar="TEXT",
        help="try this first: a page's URL or path, a control's label, or an operation's name (repeatable)",
    )
    crawl.add_argument("--fresh", action="store_true", help="do not resume an interrupted crawl")
    crawl.add_argument("--no-discover", action="store_true", help="only click; do not read the site's spec or scripts")
    crawl.add_argument("--no-specs", action="store_true", help="use only traffic and scripts; do not look for a spec")
    crawl.add_argument("-v", "--verbose", action="store_true", help="print each action, and all that was missed")
    record.set_defaults(verbose=False)
    demo.add_argument("--serve", action="store_true", help="only run the backoffice, so that you can browse it")
    return parser
