"""The callers of the MCP server in `sites.toml`. Each has a token, and its own account on some sites."""

from dataclasses import dataclass
from typing import Annotated, Any

from har_to_tools.config.bind_address import MIN_TOKEN_LENGTH
from har_to_tools.config.defaults import add_up
from har_to_tools.config.settings import Settings
from har_to_tools.config.site import Site
from har_to_tools.secret import Secret

_CERTIFICATE = ("client_cert", "client_key", "client_key_password")
# Only the daemon uses these, and they hold secrets that the MCP server need not have.
_DAEMON_SETTINGS = ("webhook", "publish")
# These say how to sign in, and not as whom. A caller takes them from the site's login.
_WAY_TO_SIGN_IN = (
    *("method", "url", "origins", "username_field", "password_field", "token_field"),
    *("scope", "audience", "resource", "secret_in"),
)


def _check_token(token: Secret) -> Secret:
    text = token.get_secret_value().strip()
    if len(text) < MIN_TOKEN_LENGTH:
        raise ValueError(f"must have at least {MIN_TOKEN_LENGTH} characters")
    return Secret(text)


class Account(Settings):
    """What a caller may set for a site. The values are checked as those of the site."""

    login: dict[str, Any] = {}
    client_cert: Any = None
    client_key: Any = None
    client_key_password: Any = None
    allow_writes: Any = None
    require_approval: Any = None


class CallerTable(Settings):
    """The table `[callers.NAME]`."""

    token: Annotated[Secret, _check_token]
    sites: dict[str, Account]


@dataclass(frozen=True)
class CallerSettings:
    """A caller's token, and each of its sites with the caller's credentials in place of the site's own."""

    token: Secret
    sites: dict[str, Site]
    own_writes: frozenset[str]  # the sites for which the caller has its own `allow_writes`


def without_credentials(site: dict[str, Any]) -> dict[str, Any]:
    """Return the table of a site without anything that would sign a caller in as the site's own account."""
    login = {key: value for key, value in site.get("login", {}).items() if key in _WAY_TO_SIGN_IN}
    left_out = ("logins", *_CERTIFICATE, *_DAEMON_SETTINGS)
    return {key: value for key, value in site.items() if key not in left_out} | {"login": login}


def with_account(site: dict[str, Any], account: Account) -> dict[str, Any]:
    """Return the table of a site with a caller's settings. A caller can add to the approvals, but drop none."""
    table = site | account.without_defaults() | {"login": site["login"] | account.login}
    return table | {"require_approval": add_up(account.require_approval or [], site.get("require_approval") or [])}


def find_shared_credential(callers: dict[str, CallerSettings]) -> str:
    """Say which token or saved session would let one caller act as another, or reach a site. Empty if none would."""
    owners: dict[object, str] = {}
    for name, caller in callers.items():
        sessions = {site.login.session.resolve() for site in caller.sites.values() if site.login.session}
        for kind, credential in (("token", caller.token), *(("session", session) for session in sessions)):
            if owners.setdefault(credential, name) != name:
                return f"callers.{owners[credential]} and callers.{name} have the same {kind}. Give each its own."
    for caller in callers.values():
        for site_name, site in caller.sites.items():
            for owner in filter(None, (owners.get(Secret(secret)) for secret in site.login.secrets())):
                return f"callers.{owner}.token is also a credential for {site_name}. It must never be sent to a site."
    return ""
