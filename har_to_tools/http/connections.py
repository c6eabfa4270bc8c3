"""What every connection to a site has in common: verified TLS, a proxy, and failures told without secrets."""

import base64
import re
import ssl
from pathlib import Path

import aiohttp
from aiohttp.http import HttpProcessingError
from pydantic import SecretStr

from har_to_tools.errors import InputError
from har_to_tools.http.certificate import ClientCertificate

ONLY_HTTP2 = "it speaks only HTTP/2, and HTTP/1.1 is needed"
_SET_CERTIFICATE = "Set `client_cert` or pass --client-cert; it is shown only to the site's own origins"
# By the TLS alert that the server sent, in OpenSSL's words.
_ALERTS = {
    "no application protocol": ONLY_HTTP2,
    "certificate required": f"it demands a client certificate. {_SET_CERTIFICATE}",
    "certificate expired": "it says that the client certificate has expired",
    "unknown ca|(bad|unsupported) certificate|certificate (unknown|revoked)|access denied|decrypt error": (
        "it wants a client certificate that it trusts, and got none or another. Check `client_cert` or --client-cert"
    ),
    # Before TLS 1.3, a missing certificate has no alert of its own.
    "handshake failure": (
        f"it refused the TLS handshake; it may have only old ciphers, or want a client certificate. {_SET_CERTIFICATE}"
    ),
    "protocol version": "it speaks neither TLS 1.2 nor TLS 1.3",
}


class BadResponseError(aiohttp.ClientError):
    """Its message says what was wrong, and quotes nothing."""


def basic_authorization(username: str, password: str) -> str:
    return "Basic " + base64.b64encode(f"{username}:{password}".encode()).decode()


def tls_context(ca_file: Path | None) -> ssl.SSLContext:
    context = ssl.create_default_context()
    # Alike on every Python, and as curl does: 3.13 refuses the CAs that `openssl req -x509` makes, and before it
    # `ca_file` had to hold the root.
    context.verify_flags = context.verify_flags & ~ssl.VERIFY_X509_STRICT | ssl.VERIFY_X509_PARTIAL_CHAIN
    context.set_alpn_protocols(["http/1.1"])  # so that a server with only HTTP/2 can say so
    try:
        if ca_file:
            context.load_verify_locations(ca_file)
    except OSError as error:
        raise InputError(f"{ca_file} cannot be read as a PEM certificate: {error.strerror}") from None
    return context


def checked_proxy(proxy: SecretStr | None) -> str | None:
    url = proxy.get_secret_value() if proxy else None
    if url and not url.startswith(("http://", "https://")):
        raise InputError("`proxy` must start with http:// or https://.")
    return url or None


def explain(error: BaseException) -> str:
    """Why the site could not be reached, without the URL or headers that aiohttp would quote."""
    if isinstance(error, BadResponseError):
        return str(error)
    if isinstance(error, aiohttp.ClientConnectorCertificateError):
        cause = getattr(error.certificate_error, "verify_message", "unverified")
        return f"its TLS certificate is not trusted ({cause}). For a private CA, set `ca_file` or pass --ca-file"
    if isinstance(error, aiohttp.ClientHttpProxyError):
        return f"the upstream proxy answered {error.status}"
    if isinstance(error, aiohttp.ClientProxyConnectionError):
        return "the upstream proxy cannot be reached"
    if isinstance(error, aiohttp.ClientConnectorDNSError):
        return "its host name is not known"
    said = (error.strerror or "") if isinstance(error, OSError) else ""
    if cause := next((cause for alert, cause in _ALERTS.items() if re.search(f"alert ({alert})", said)), None):
        return cause
    if isinstance(error, aiohttp.ClientSSLError):
        return "the TLS handshake failed; it may speak plain http"
    if isinstance(error, aiohttp.ClientConnectorError):
        if isinstance(error.os_error, ConnectionResetError):
            return "it hung up in the TLS handshake; it may want a client certificate, or speak plain http"
        return "it refuses connections"
    if isinstance(error, aiohttp.ServerDisconnectedError):
        return "it closed the connection without a whole answer"
    if isinstance(error.__cause__, HttpProcessingError) and isinstance(error, aiohttp.ClientResponseError):
        return "its reply is malformed"
    if isinstance(error, aiohttp.ClientPayloadError):
        return "its reply's body was cut short or is malformed"
    return "it timed out" if isinstance(error, TimeoutError) else f"the connection failed ({type(error).__name__})"


class Tls:
    """Raises `InputError` if a file cannot be used."""

    def __init__(self, ca_file: Path | None, certificate: ClientCertificate | None) -> None:
        self._for_others = self._for_own = tls_context(ca_file)
        if certificate:
            self._for_own = tls_context(ca_file)
            certificate.load_into(self._for_own)

    def context(self, *, is_own: bool) -> ssl.SSLContext:
        return self._for_own if is_own else self._for_others
