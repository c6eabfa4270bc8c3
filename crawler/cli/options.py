"""The command line, and the site that it describes."""

import argparse
from pathlib import Path
from typing import Any, NamedTuple

from crawler.run import default_folder
from har_to_tools.config.load import load_config, validate
from har_to_tools.config.passwords import PASSWORD_VARIABLE, ask_password, certificate_settings
from har_to_tools.config.site import Site
from har_to_tools.errors import InputError
from har_to_tools.version import __version__


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="har-crawler",
        description="Click through a backoffice while holding back every write, and write OpenAPI and tools for it.",
        epilog="Example: har-crawler crawl https://admin.shop.example/ --user crawler",
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(title="commands", dest="command", metavar="COMMAND", required=True)
    demo = commands.add_parser("demo", help="crawl a small built-in backoffice")
    crawl = commands.add_parser("crawl", help="sign in, explore, record and convert")
    login = commands.add_parser("login", help="sign in by hand in a window, and save the session")
    record = commands.add_parser("record", help="browse by hand in a window, with writes held, and convert")
    daemon = commands.add_parser("daemon", help="crawl every site on its schedule, and serve the status page")
    status = commands.add_parser("status", help="show each site's last and next run")
    check = commands.add_parser("check", help="validate sites.toml, and try each login")
    for command in (daemon, status, check):
        command.add_argument(
            "--config", type=Path, default=Path("sites.toml"), metavar="FILE", help="default: sites.toml"
        )
    status.add_argument("--json", action="store_true", help="print JSON")
    check.add_argument("sites", nargs="*", metavar="SITE", help="default: all")
    check.add_argument("--no-login", action="store_true", help="only validate the file")
    for command in (crawl, login, record):
        command.add_argument("site", metavar="SITE|URL", help="a URL, or the name of a site in sites.toml")
        command.add_argument("--config", type=Path, metavar="FILE", help="default: sites.toml")
        command.add_argument("--ca-file", type=Path, metavar="FILE", help="also trust this CA (PEM)")
        command.add_argument("--client-cert", type=Path, metavar="FILE", help="show the site this certificate (PEM)")
        command.add_argument("--client-key", type=Path, metavar="FILE", help="its key, if that is in another file")
    for command in (demo, crawl, login, record):
        command.add_argument("-o", "--output", type=Path, metavar="DIR", help="default: out/SITE")
        command.add_argument("--driver", choices=("playwright", "cdp"), help="default: playwright")
    for command in (crawl, record):
        command.add_argument("--session", type=Path, metavar="FILE", help="start from what `login` saved")
        command.add_argument("--no-safe-mode", action="store_true", help="DANGEROUS: let writes reach the site")
        command.add_argument("--accept", action="store_true", help="what makes the run unhealthy is a real change")
    crawl.add_argument("--user", metavar="NAME", help=f"the password comes from {PASSWORD_VARIABLE}, or a prompt")
    crawl.add_argument("--max-time", type=float, metavar="SECONDS", help="default: 300")
    crawl.add_argument("--sign-in-origin", action="append", metavar="ORIGIN", help="also type credentials there")
    crawl.add_argument("--fresh", action="store_true", help="do not resume an interrupted crawl")
    crawl.add_argument("--no-discover", action="store_true", help="only click: read no spec and no script")
    crawl.add_argument("-v", "--verbose", action="store_true", help="print each action")
    demo.add_argument("--serve", action="store_true", help="only run the backoffice, to look at it")
    return parser


class Chosen(NamedTuple):
    site: Site
    folder: Path
    has_history: bool  # a site of sites.toml, in its own folder


def chosen_site(options: argparse.Namespace) -> Chosen:
    """The site with the command line's settings laid over it."""
    folder = None
    if "://" in options.site and not options.config:
        settings: dict[str, Any] = {"url": options.site, "login": {}}
    else:
        path = options.config or Path("sites.toml")
        if not options.config and not path.exists():
            raise InputError(
                f"'{options.site}' is no URL (they start with https:// or http://), and there is no {path}."
            )
        config = load_config(path)
        name = config.name_for(options.site) if "://" in options.site else options.site
        known = config.site(name)
        settings, folder = dict(known) | {"login": dict(known.login)}, config.output / name
    given = vars(options)
    settings |= {key: given[key] for key in ("max_time", "driver", "ca_file") if given.get(key) is not None}
    settings |= certificate_settings(options.client_cert, options.client_key)
    settings |= {"discover": False} if given.get("no_discover") else {}
    login = settings["login"]
    if given.get("user"):
        login |= {"username": options.user, "password": ask_password(options.user)}
    if given.get("session"):
        login["session"] = options.session
    login["origins"] = (*login.get("origins", ()), *(given.get("sign_in_origin") or ()))
    site = validate(Site, settings)
    return Chosen(site, options.output or folder or default_folder(site), folder is not None and not options.output)
