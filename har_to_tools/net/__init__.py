"""Speaking to a site without a browser. The crawler's gate shares the names below."""

from har_to_tools.net.certificates import Tls, certificate_of
from har_to_tools.net.connections import BadReplyError, basic_authorization, checked_proxy, explain
from har_to_tools.net.grants import find_token, grant_request
from har_to_tools.net.http import Http
from har_to_tools.net.limits import HostLimit
from har_to_tools.net.saved import SavedSession, Storage
from har_to_tools.net.wire import HEADER_LIMITS, Connector, VerbatimRequest

__all__ = [
    "HEADER_LIMITS",
    "BadReplyError",
    "Connector",
    "HostLimit",
    "Http",
    "SavedSession",
    "Storage",
    "Tls",
    "VerbatimRequest",
    "basic_authorization",
    "certificate_of",
    "checked_proxy",
    "explain",
    "find_token",
    "grant_request",
]
