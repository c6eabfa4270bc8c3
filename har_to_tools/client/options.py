"""The options of a client. Importing this module loads no HTTP client."""

from pathlib import Path
from typing import TYPE_CHECKING, TypedDict

if TYPE_CHECKING:
    from har_to_tools.config.site import Login, Site

DEFAULT_RATE = 10.0
DEFAULT_TIMEOUT = 30.0


class Options(TypedDict, total=False):
    """The keyword arguments of `Client`, `BlockingClient` and `execute`."""

    login: "Login"  # a user and password, token, headers, cookies, saved session or OAuth2 client
    site: "Site"  # from sites.toml: its login, hosts, deny rules, CA, client certificate and proxy
    api_key: str
    base_url: str
    allow_writes: bool
    show_secrets: bool  # leave passwords, hashes and tokens in the output for a model
    rate: float  # requests per second, for each host
    timeout: float  # seconds, for each request
    ca_file: Path
    client_cert: Path  # PEM; presented only to the origins that get the credentials
    client_key: Path  # if it is not in the certificate's file
    client_key_password: str
