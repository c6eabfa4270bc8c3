"""Speaking to a site without a browser. The crawler's gate shares the names below."""

from har_to_tools.net.certificates import Tls, certificate_of
from har_to_tools.net.codes import OneTimeCodes
from har_to_tools.net.connections import BadReplyError, basic_authorization, checked_proxy, explain
from har_to_tools.net.forms import issued_token
from har_to_tools.net.grants import find_token, grant_request, missing_grant
from har_to_tools.net.http import Http, Reply
from har_to_tools.net.limits import HostLimit
from har_to_tools.net.refusals import Failure, failure_in, is_outage
from har_to_tools.net.saved import SavedSession, Storage
from har_to_tools.net.wire import HEADER_LIMITS, Connector, VerbatimRequest

__all__ = [
    "HEADER_LIMITS",
    "BadReplyError",
    "Connector",
    "Failure",
    "HostLimit",
    "Http",
    "OneTimeCodes",
    "Reply",
    "SavedSession",
    "Storage",
    "Tls",
    "VerbatimRequest",
    "basic_authorization",
    "certificate_of",
    "checked_proxy",
    "explain",
    "failure_in",
    "find_token",
    "grant_request",
    "is_outage",
    "issued_token",
    "missing_grant",
]
