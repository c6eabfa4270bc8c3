"""The flags of `call` and `serve` that say which writes may be sent, and where calls are logged."""

import argparse
from collections.abc import Mapping
from pathlib import Path

from har_to_tools.catalog.model import Catalog
from har_to_tools.catalog.signature import tool_names
from har_to_tools.client.options import Options
from har_to_tools.client.permissions import EVERY_NAME, describe_unmatched, matches
from har_to_tools.errors import InputError


def add_rights_flags(parser: argparse.ArgumentParser, *, default_audit: str) -> None:
    group = parser.add_argument_group("writes", "NAME is an operation's name, in which * stands for any text.")
    group.add_argument(
        "--allow-write", action="append", default=[], metavar="NAME", help="allow this write; can be repeated"
    )
    group.add_argument(
        "--allow-writes", action="append_const", const=EVERY_NAME, dest="allow_write", help="allow every write"
    )
    group.add_argument(
        "--require-approval",
        action="append",
        default=[],
        metavar="NAME",
        help="ask a person before sending this write, if it is allowed; can be repeated",
    )
    group.add_argument(
        "--audit",
        type=Path,
        metavar="FILE",
        help=f"add a JSON line for each call to this file (default: {default_audit})",
    )
    group.add_argument("--no-learn", action="store_true", help="do not add a write's first response to the catalog")


def check_rights_flags(options: argparse.Namespace, catalogs: Mapping[str, Catalog]) -> None:
    """Raise `InputError` for a name that matches nothing, since it is probably misspelt."""
    if not (options.allow_write or options.require_approval):
        return
    names = {
        site: {name for pair in tool_names(catalog).items() for name in pair} for site, catalog in catalogs.items()
    }
    for flag, patterns in (("--allow-write", options.allow_write), ("--require-approval", options.require_approval)):
        for pattern in patterns:
            if pattern != EVERY_NAME and not any(matches(_for_site(pattern, site), names[site]) for site in names):
                prefixed = "." in pattern
                known = {f"{site}.{name}" if prefixed else name for site in names for name in names[site]}
                raise InputError(f"{flag} {describe_unmatched([pattern], known)}")


def rights_from(options: argparse.Namespace, site: str, *, is_only_site: bool = True) -> Options:
    """Return the client options for one site. If no flag allows a write, the site's own list applies."""
    approvals = [_for_site(pattern, site) for pattern in options.require_approval]
    rights = Options(require_approval=approvals) if is_only_site else Options(shared_approvals=approvals)
    if vars(options).get("read_only"):
        rights["allow_writes"] = False
    elif options.allow_write:
        rights["allow_writes"] = [_for_site(pattern, site) for pattern in options.allow_write]
    return rights


def _for_site(pattern: str, site: str) -> str:
    """Take the site's name off a pattern such as `shop.create_*`. With another site's name it matches nothing here."""
    prefix, _, name = pattern.rpartition(".")
    return name if prefix and matches(prefix, [site]) else pattern
