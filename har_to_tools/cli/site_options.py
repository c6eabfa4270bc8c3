"""The options that say how to reach a site and sign in to it."""

import argparse
import os
from pathlib import Path
from typing import Any, cast

from har_to_tools.catalog.model import Catalog
from har_to_tools.client.options import DEFAULT_RATE, DEFAULT_TIMEOUT, Options
from har_to_tools.errors import InputError

TOKEN_VARIABLE = "HAR_TO_TOOLS_TOKEN"
KEY_VARIABLE = "HAR_TO_TOOLS_API_KEY"
DEFAULT_CONFIG = Path("sites.toml")


def add_access(parser: argparse.ArgumentParser, *, may_write: bool) -> None:
    group = parser.add_argument_group(
        "reaching the site", f"A token comes from {TOKEN_VARIABLE}, and an API key from {KEY_VARIABLE}."
    )
    group.add_argument("--user", metavar="NAME", help="the password comes from HAR_TO_TOOLS_PASSWORD, or a prompt")
    group.add_argument("--site", metavar="NAME", help="sign in as this site of sites.toml does")
    group.add_argument("--config", type=Path, metavar="FILE", help=f"default: {DEFAULT_CONFIG}")
    group.add_argument("--session", type=Path, metavar="FILE", help="use what `har-crawler login` saved")
    group.add_argument("--oauth2", metavar="URL", help="get a token there; --user is the client's id")
    group.add_argument("--scope", default="", help="the OAuth2 scope")
    group.add_argument("--base-url", metavar="URL", help="call this in place of the recorded origin")
    add_tls(group)
    group.add_argument("--rate", type=float, metavar="N", help=f"requests a second (default: {DEFAULT_RATE:g})")
    group.add_argument("--timeout", type=float, metavar="SECONDS", help=f"default: {DEFAULT_TIMEOUT:g}")
    if may_write:
        group.add_argument("--allow-writes", action="store_true", help="also call operations that change data")
        group.add_argument("--show-secrets", action="store_true", help="do not mask passwords, hashes and tokens")


def add_tls(group: Any) -> None:
    group.add_argument("--ca-file", type=Path, metavar="FILE", help="also trust this CA (PEM)")
    group.add_argument("--client-cert", type=Path, metavar="FILE", help="show the site this certificate (PEM)")
    group.add_argument("--client-key", type=Path, metavar="FILE", help="its key, if that is in another file")


def limits(options: argparse.Namespace) -> Options:
    """The options that hold no credential, and so may apply to several sites."""
    keys = ("base_url", "ca_file", "rate", "timeout", "allow_writes", "show_secrets")
    given: Any = {key: vars(options).get(key) for key in keys}
    return {key: value for key, value in given.items() if value is not None}  # type: ignore[return-value]


def has_credentials(options: argparse.Namespace) -> bool:
    from_environment = (os.environ.get(name) for name in (TOKEN_VARIABLE, KEY_VARIABLE))
    given = (options.user, options.site, options.session, options.oauth2, options.client_cert, options.client_key)
    return any((*given, *from_environment))


def access(options: argparse.Namespace, catalog: Catalog, folder: Path) -> Options:
    # Imported late: converting needs no pydantic.
    from har_to_tools.client.client import certificate_for
    from har_to_tools.config.load import load_config, validate
    from har_to_tools.config.passwords import ask_password, certificate_settings
    from har_to_tools.config.site import Login

    chosen = limits(options)
    chosen.update(cast(Options, certificate_settings(options.client_cert, options.client_key)))
    login: dict[str, Any] = {}
    if options.site:
        config = load_config(options.config or DEFAULT_CONFIG)
        site = chosen["site"] = config.site(options.site)
        is_its_folder = (config.output / options.site).resolve() in (folder.resolve(), folder.resolve().parent)
        origins = {operation.origin for operation in catalog.operations}
        if not (is_its_folder or options.base_url or origins & site.own_origins):
            raise InputError(
                f"{folder} describes {catalog.title}, and the site '{options.site}' is {site.origin}. "
                "Its credentials go to no other origin, unless you name one with --base-url."
            )
        login = dict(site.login)
    if options.oauth2 and not options.user:
        raise InputError("--oauth2 needs the client's id as --user.")
    if options.user:
        login |= {"username": options.user, "password": ask_password(options.user)}
    if options.oauth2:
        login |= {"method": "oauth2", "url": options.oauth2, "scope": options.scope}
    if options.session:
        login["session"] = options.session
    if not options.site and (token := os.environ.get(TOKEN_VARIABLE)):
        login["token"] = token
    if not options.site and (key := os.environ.get(KEY_VARIABLE)):
        chosen["api_key"] = key
    chosen["login"] = validate(Login, login)
    if certificate := certificate_for(chosen):
        certificate.check()  # now, since a server would find out only at its first call
    return chosen
