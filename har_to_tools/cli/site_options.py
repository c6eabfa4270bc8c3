"""The flags of `call`, `serve` and `smoke` that say how to connect to a site, sign in, and show a response."""

import argparse
import os
from pathlib import Path
from typing import Any, cast

from har_to_tools.auth.methods import find_saved_session
from har_to_tools.catalog.model import FILE_NAME, Catalog
from har_to_tools.cli.common import print_note
from har_to_tools.client.options import DEFAULT_RATE, DEFAULT_TIMEOUT, Options, certificate_for
from har_to_tools.client.truncate import DEFAULT_MAX_CHARS
from har_to_tools.config.command_line import (
    API_KEY_VARIABLE,
    DEFAULT_CONFIG,
    TOKEN_VARIABLE,
    add_config_flag,
    add_role_flag,
    add_session_flag,
    add_tls_flags,
    add_user_flag,
    certificate_settings,
    login_settings,
)
from har_to_tools.config.load import Config, load_config, validate_settings
from har_to_tools.config.site import Login, Site
from har_to_tools.errors import InputError


def add_connection_flags(parser: argparse.ArgumentParser, *, shows_responses: bool) -> None:
    group = parser.add_argument_group(
        "connecting to the site",
        f"To use an access token, set {TOKEN_VARIABLE}. To use an API key, set {API_KEY_VARIABLE}, "
        f"or {API_KEY_VARIABLE}_NAME for each of several.",
    )
    add_user_flag(group)
    group.add_argument("--site", metavar="NAME", help="use the login and settings of this site from sites.toml")
    add_role_flag(group)
    add_config_flag(group)
    add_session_flag(group)
    group.add_argument("--oauth2", metavar="URL", help="get an OAuth2 token from this URL; --user is the client ID")
    group.add_argument("--scope", default="", help="the OAuth2 scope")
    group.add_argument("--base-url", metavar="URL", help="send requests here instead of to the recorded origin")
    add_tls_flags(group)
    group.add_argument("--rate", type=float, metavar="N", help=f"requests per second (default: {DEFAULT_RATE:g})")
    group.add_argument(
        "--timeout", type=float, metavar="SECONDS", help=f"timeout for each request (default: {DEFAULT_TIMEOUT:g})"
    )
    if shows_responses:
        group.add_argument("--show-secrets", action="store_true", help="do not mask passwords, hashes and tokens")


def add_max_chars_flag(parser: argparse.ArgumentParser) -> None:
    def whole_number(text: str) -> int:
        if not text.isdecimal():
            raise argparse.ArgumentTypeError("must be a whole number")
        return int(text)

    parser.add_argument(
        "--max-chars",
        type=whole_number,
        default=DEFAULT_MAX_CHARS,
        metavar="N",
        help=f"shorten a response to this many characters; 0 means no limit (default: {DEFAULT_MAX_CHARS})",
    )


def options_without_credentials(options: argparse.Namespace) -> Options:
    """Return the client options that are not credentials. These are safe to use for several sites."""
    flags = vars(options)
    keys = ("base_url", "ca_file", "rate", "timeout", "show_secrets")
    return cast(Options, {key: flags[key] for key in keys if flags.get(key) is not None})


def has_credentials(options: argparse.Namespace) -> bool:
    """Whether a flag or an environment variable supplies any credentials."""
    flags = (options.user, options.site, options.session, options.oauth2, options.client_cert, options.client_key)
    variables = map(os.environ.get, (TOKEN_VARIABLE, API_KEY_VARIABLE))
    return any((*flags, options.role, *variables, *_named_api_keys()))


def _named_api_keys() -> dict[str, str]:
    prefix = f"{API_KEY_VARIABLE}_"
    return {name.removeprefix(prefix): key for name, key in os.environ.items() if name.startswith(prefix) and key}


def options_with_credentials(
    options: argparse.Namespace, catalog: Catalog, folder: Path, config: Config | None = None
) -> Options:
    """Return all the client options for the catalog in `folder`. This may prompt for a password.

    `config` is the file that the flags name, if it has been loaded already.
    """

    if options.role and not options.site:
        raise InputError("--role needs --site.")
    client_options = options_without_credentials(options)
    client_options.update(cast(Options, certificate_settings(options)))
    site_login: dict[str, Any] = {"api_keys": _named_api_keys()}
    if not config and (options.site or options.config):
        config = load_config(options.config or DEFAULT_CONFIG)
    if config and options.site:
        client_options["site"] = config.site(options.site).as_role(options.role)
        check_site_of(catalog, folder, options.site, client_options["site"], config, options.base_url)
        site_login = dict(client_options["site"].login)
        if options.user and options.user != site_login["username"]:  # these would sign in as the site's own account
            site_login |= {"session": None, "token": None}
    else:
        if site := _site_named_by_folder(options, catalog, folder, config):
            client_options["site"] = site
        if api_key := os.environ.get(API_KEY_VARIABLE):
            client_options["api_key"] = api_key
    login = validate_settings(Login, login_settings(site_login, options, use_token_variable=not options.site))
    if folder.name == FILE_NAME:
        folder = folder.parent
    may_use_saved_session = not options.base_url and "api_key" not in client_options
    role = client_options["site"].role if options.site else ""
    if may_use_saved_session and (path := find_saved_session(folder, catalog, login, role)):
        print_note(f"Using the session in {path}.")
        login = login.replace(session=path)
    client_options["login"] = login
    if certificate := certificate_for(client_options):
        certificate.check()  # otherwise `serve` would report a bad certificate only at its first call
    return client_options


def site_name_of(folder: Path) -> str:
    return (folder.parent if folder.name == FILE_NAME else folder).resolve().name


def _site_named_by_folder(
    options: argparse.Namespace, catalog: Catalog, folder: Path, config: Config | None
) -> Site | None:
    """With `--config`, a site's rules and rights hold for its folder, also when the credentials come from elsewhere."""
    name = site_name_of(folder)
    if config is None or name not in config.names:
        return None
    site = config.site_without_credentials(name)
    check_site_of(catalog, folder, name, site, config, options.base_url)
    return site


def check_site_of(catalog: Catalog, folder: Path, name: str, site: Site, config: Config, base_url: str | None) -> None:
    """Raise `InputError` if the catalog is of another site, which must not get this site's credentials."""
    is_site_folder = (config.output / name).resolve() in (folder.resolve(), folder.resolve().parent)
    origins = {operation.origin for operation in catalog.operations}
    if not (is_site_folder or base_url or origins & site.own_origins):
        raise InputError(
            f"{folder} describes {catalog.title}, but the site '{name}' is {site.origin}. "
            "Its credentials go to no other origin, unless you name one with --base-url."
        )
