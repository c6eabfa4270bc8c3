"""`sites.toml`: the sites, and how to sign in to them. The crawler and the runtime both read it."""

from har_to_tools.sites.file import Config, load_config, validate
from har_to_tools.sites.listening import SHORTEST_TOKEN, Address, has_token
from har_to_tools.sites.password import KEY_PASSWORD_VARIABLE, PASSWORD_VARIABLE, ask_password, certificate_settings
from har_to_tools.sites.rules import Rule, rule_for
from har_to_tools.sites.site import Confluence, GitWiki, Login, Site, Step

__all__ = [
    "KEY_PASSWORD_VARIABLE",
    "PASSWORD_VARIABLE",
    "SHORTEST_TOKEN",
    "Address",
    "Config",
    "Confluence",
    "GitWiki",
    "Login",
    "Rule",
    "Site",
    "Step",
    "ask_password",
    "certificate_settings",
    "has_token",
    "load_config",
    "rule_for",
    "validate",
]
