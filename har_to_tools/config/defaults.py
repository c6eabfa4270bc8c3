"""Merging `[defaults]` into the table of a site, and a site's `login` into each of its `logins`.

The tables are not validated yet. A value of the wrong type is passed on, so that validation reports it.
"""

from typing import Any

Table = dict[str, Any]

DEFAULT_ZONE = "default"
_SAFETY_LISTS = ("deny", "exclude_urls", "exclude_elements", "require_approval")
_ACCOUNT_KEYS = ("username", "password", "token", "session")  # a login with any of these is another account
_CREDENTIALS = (*_ACCOUNT_KEYS, "totp_secret", "api_keys", "headers", "cookies", "local_storage")


def with_defaults(defaults: Table, site: Table) -> Table:
    """Return the site's whole table. Each of its `logins` is complete, and `login` holds what they share."""
    if "client_cert" in site:
        defaults = _without(defaults, "client_key", "client_key_password")
    table: Table = _merge(_without(defaults, "logins"), site)
    for key in _SAFETY_LISTS:
        if key in defaults and key in site:
            table[key] = add_up(site[key], defaults[key])  # the site's come first, so that an error counts them right

    shared, default_logins = site.get("login", {}), defaults.get("logins", {})
    if not isinstance(shared, dict):
        return table
    logins: Any = site.get("logins", {} if _has_account(shared) else {role: {} for role in default_logins})
    if isinstance(logins, dict) and logins:
        table["logins"] = {role: _login_for(role, _merge(shared, login), defaults) for role, login in logins.items()}
    return table


def add_up(first: Any, second: Any) -> Any:
    """Join two safety lists. `true` stands for everything, and `false` for nothing."""
    values = [value for value in (first, second) if value is not False]
    for value in values:
        if not isinstance(value, list):
            return value
    return [item for value in values for item in value]


def _login_for(role: str, own: Any, defaults: Table) -> Any:
    """A role gets default credentials only from the default login of the same name."""
    default = defaults.get("login", {})
    if role in defaults.get("logins", {}):
        return _inherit(_merge(default, defaults["logins"][role]), own)
    return _inherit(_without(default, *_CREDENTIALS), own)


def _inherit(default: Any, own: Any) -> Any:
    """Merge a value with its default. A table that names its own account gets no default secret."""
    if isinstance(default, dict) and isinstance(own, dict) and _has_account(own):
        keeps_user = "password" in own or ("token" in own and "token" in default)
        default = _without(default, *(key for key in _CREDENTIALS if key != "username" or not keeps_user))
    return _merge(default, own)


def _merge(base: Any, own: Any) -> Any:
    if isinstance(base, dict) and isinstance(own, dict):
        return base | {key: _inherit(base.get(key), value) for key, value in own.items()}
    return own


def _has_account(table: Table) -> bool:
    return any(key in table for key in _ACCOUNT_KEYS)


def _without(table: Table, *keys: str) -> Table:
    return {key: value for key, value in table.items() if key not in keys}
