"""What `har-to-tools` and `har-crawler` share: the flags that describe a site, and the exit codes.

Every command imports this module, even for `--help`, so the settings are imported only where they are used.
"""

import argparse
import atexit
import gc
import getpass
import io
import os
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from har_to_tools.errors import InputError, ProcessDiedError, printable
from har_to_tools.memory import without_cycle_collection

if TYPE_CHECKING:
    from har_to_tools.config.site import Site

DEFAULT_CONFIG = Path("sites.toml")
# Secrets are never passed as arguments, because other users of the machine can read those.
PASSWORD_VARIABLE = "HAR_TO_TOOLS_PASSWORD"
TOKEN_VARIABLE = "HAR_TO_TOOLS_TOKEN"
API_KEY_VARIABLE = "HAR_TO_TOOLS_API_KEY"  # followed by `_NAME` for each of several keys

_EXIT_FAILED = 1
_EXIT_BAD_INPUT = 2
_EXIT_INTERRUPTED = 130

ParserOrGroup = argparse._ActionsContainer


def add_config_flag(parser: ParserOrGroup, default: Path | None = None) -> None:
    parser.add_argument(
        "--config", type=Path, default=default, metavar="FILE", help=f"the settings file (default: {DEFAULT_CONFIG})"
    )


def add_user_flag(parser: ParserOrGroup) -> None:
    parser.add_argument(
        "--user", metavar="NAME", help=f"sign in as this user; the password comes from {PASSWORD_VARIABLE} or a prompt"
    )


def add_role_flag(parser: ParserOrGroup) -> None:
    parser.add_argument("--role", metavar="NAME", help="use this one of the site's logins (default: the first)")


def add_session_flag(parser: ParserOrGroup) -> None:
    parser.add_argument(
        "--session", type=Path, metavar="FILE", help="use a session saved by a crawl or `har-crawler login`"
    )


def add_accept_flag(parser: ParserOrGroup) -> None:
    parser.add_argument(
        "--accept", action="store_true", help="accept an unhealthy run: the site has really changed and is not down"
    )


def add_tls_flags(parser: ParserOrGroup) -> None:
    parser.add_argument("--ca-file", type=Path, metavar="FILE", help="also trust this CA certificate (PEM)")
    parser.add_argument("--client-cert", type=Path, metavar="FILE", help="use this client certificate (PEM)")
    parser.add_argument(
        "--client-key", type=Path, metavar="FILE", help="the client certificate's key, if it is in a separate file"
    )


def build_site(base: Mapping[str, Any], options: argparse.Namespace, *, use_token_variable: bool = False) -> "Site":
    """Apply the flags to a site's settings, and validate the result. A command need not have every flag."""
    from har_to_tools.config.load import validate_settings
    from har_to_tools.config.site import Site

    flags = vars(options)
    settings = dict(base)
    if flags.get("role"):
        settings = dict(validate_settings(Site, settings).as_role(options.role))
    if settings.get("logins") and "role" not in flags:  # the command uses every login
        if flags.get("user") or flags.get("session"):
            raise InputError("This site has several logins. Set the user or the session in the table of each.")
        settings["logins"] = {
            role: login_settings(dict(login), options, use_token_variable=False)
            for role, login in settings["logins"].items()
        }
    for key in ("max_time", "driver", "ca_file", "rate", "focus"):
        if flags.get(key) is not None:
            settings[key] = flags[key]
    if flags.get("no_discover"):
        settings["discover"] = False
    if flags.get("no_specs"):
        settings["specs"] = False
    if flags.get("trust"):
        settings["hosts"] = (*settings.get("hosts", ()), *options.trust)
    settings |= certificate_settings(options)
    settings["login"] = login_settings(dict(settings.get("login", {})), options, use_token_variable=use_token_variable)
    return validate_settings(Site, settings)


def login_settings(base: Mapping[str, Any], options: argparse.Namespace, *, use_token_variable: bool) -> dict[str, Any]:
    """Apply the flags to a login's settings. This may prompt for a password."""
    flags = vars(options)
    login = dict(base)
    if flags.get("oauth2"):
        if not options.user:
            raise InputError("--oauth2 needs the client ID. Pass it with --user.")
        login |= {"method": "oauth2", "url": options.oauth2, "scope": options.scope}
    if flags.get("user"):
        login |= {"username": options.user, "password": _read_password(options.user)}
    if flags.get("session"):
        login["session"] = options.session
    if flags.get("sign_in_origin"):
        login["origins"] = (*login.get("origins", ()), *options.sign_in_origin)
    if use_token_variable and (token := os.environ.get(TOKEN_VARIABLE)):
        login["token"] = token
    return login


def certificate_settings(options: argparse.Namespace) -> dict[str, Any]:
    """Return the settings for `--client-cert` and `--client-key`. They replace all three of a site's settings."""
    from har_to_tools.http.certificate import KEY_PASSWORD_VARIABLE

    if not options.client_cert:
        if options.client_key:
            raise InputError("--client-key needs --client-cert.")
        return {}
    return {
        "client_cert": options.client_cert,
        "client_key": options.client_key or options.client_cert,
        "client_key_password": os.environ.get(KEY_PASSWORD_VARIABLE, ""),
    }


def _read_password(user: str) -> str:
    if password := os.environ.get(PASSWORD_VARIABLE):
        return password
    if not sys.stdin.isatty():
        raise InputError(f"There is no terminal to ask for the password. Set {PASSWORD_VARIABLE}.")
    return getpass.getpass(f"Password for {user}: ")


@contextmanager
def starting_program(*, is_whole_process: bool) -> Iterator[None]:
    """Load a command in this block. Modules never become garbage, so the collector need not search them.

    If the process ends with the command, nothing is searched at its exit either.
    """
    with without_cycle_collection():
        yield
        if is_whole_process:
            gc.freeze()
            atexit.register(gc.freeze)


def run_and_report_errors(program: str, command: Callable[[], int], expected: tuple[type[Exception], ...]) -> int:
    """Run a command and return its exit code. An expected error is printed as a message, without a traceback."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    reported: tuple[type[Exception], ...] = (*expected, ProcessDiedError)
    try:
        return command()
    except reported as error:
        print(f"{program}: {printable(str(error))}", file=sys.stderr)
        return exit_code_for(error)
    except KeyboardInterrupt:
        return _EXIT_INTERRUPTED


def exit_code_for(error: Exception) -> int:
    return _EXIT_BAD_INPUT if isinstance(error, InputError) else _EXIT_FAILED
