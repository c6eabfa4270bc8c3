"""How calls are made. Importing this loads no HTTP client."""

from pathlib import Path
from typing import TYPE_CHECKING, TypedDict

if TYPE_CHECKING:
    from har_to_tools.config.site import Login, Site

DEFAULT_RATE = 10.0
DEFAULT_TIMEOUT = 30.0


class Options(TypedDict, total=False):
    login: "Login"  # a user and password, token, headers, cookies, saved session or OAuth2 client
    site: "Site"  # from sites.toml: its login, hosts, deny rules, CA, client certificate and proxy
    api_key: str
    base_url: str
    allow_writes: bool
    show_secrets: bool  # leave passwords, hashes and tokens in what a model is given
    rate: float  # requests a second, for each host
    timeout: float  # seconds, for each request
    ca_file: Path
    client_cert: Path  # PEM; shown only to the origins that get the credentials
    client_key: Path  # if it is not in the certificate's file
    client_key_password: str
