"""The options of a client. Importing this module loads no HTTP client."""

from collections.abc import Awaitable, Callable, Collection
from pathlib import Path
from typing import TYPE_CHECKING, TypedDict, cast

from har_to_tools.http.certificate import ClientCertificate, make_client_certificate
from har_to_tools.secret import Secret

if TYPE_CHECKING:
    from har_to_tools.client.preview import Preview
    from har_to_tools.config.site import Login, Site
    from har_to_tools.http.limits import HostLimits

DEFAULT_RATE = 10.0
DEFAULT_TIMEOUT = 30.0

# Asks a person about a write. Only `True` lets it pass.
Approver = Callable[["Preview"], bool | Awaitable[bool]]


class Options(TypedDict, total=False):
    """The keyword arguments of `Client`, `BlockingClient` and `execute`."""

    login: "Login"  # a user and password, token, headers, cookies, saved session or OAuth2 client
    site: "Site"  # from sites.toml: its login, hosts, deny rules, CA, client certificate and proxy
    api_key: str
    base_url: str
    allow_writes: bool | Collection[str]  # all, none, or these names, with `*`; it replaces the site's list
    require_approval: bool | Collection[str]  # the allowed writes that `approve` is asked about, beside the site's
    approve: Approver
    audit: Path | str  # the file that gets a line for each call
    caller: str  # who calls, for the audit log; by default the user of this machine
    show_secrets: bool  # leave passwords, hashes and tokens in the output for a model
    rate: float  # requests per second, for each host
    timeout: float  # seconds, for each request
    ca_file: Path
    client_cert: Path  # PEM; presented only to the origins that get the credentials
    client_key: Path  # if it is not in the certificate's file
    client_key_password: str
    # For a server that has several clients:
    limits: "HostLimits"  # they share one rate limit
    shared_approvals: Collection[str]  # as `require_approval`, but a name may be meant for another site


class CallOptions(TypedDict, total=False):
    """The keyword arguments of one call."""

    all_pages: bool  # read every page of a list, and join them
    select: str  # a JMESPath expression, applied to the data
    fields: str  # the GraphQL fields to return
    dry_run: bool  # return the request, and send nothing
    approve: Approver  # in place of the client's


class ExecuteOptions(Options, CallOptions, total=False):
    """The keyword arguments of `execute`."""


def certificate_for(options: Options) -> ClientCertificate | None:
    """Return the client certificate that the options name, or else that of the site."""
    password = Secret(options.get("client_key_password", ""))
    if certificate := make_client_certificate(options.get("client_cert"), options.get("client_key"), password):
        return certificate
    site = options.get("site")
    return site.certificate if site else None


def split_options(options: ExecuteOptions) -> tuple[Options, CallOptions]:
    for_call = {name: value for name, value in options.items() if name in CallOptions.__annotations__}
    for_client = {name: value for name, value in options.items() if name not in for_call}
    return cast(Options, for_client), cast(CallOptions, for_call)
