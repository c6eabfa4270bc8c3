"""What all connections to a site share: verified TLS, the proxy, and error messages that reveal no secrets."""

import base64
import re
import ssl
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import aiohttp
from aiohttp.http import HttpProcessingError

from har_to_tools.errors import InputError
from har_to_tools.http.certificate import ClientCertificate
from har_to_tools.secret import Secret

ONLY_HTTP2 = "it speaks only HTTP/2, and HTTP/1.1 is needed"
_CERTIFICATE_HINT = "Set `client_cert` or pass --client-cert; it is sent only to the site's own origins"
# Each key is a pattern for OpenSSL's name of an alert that the server may send.
_PROBLEM_BY_TLS_ALERT = {
    "no application protocol": ONLY_HTTP2,
    "certificate required": f"it requires a client certificate. {_CERTIFICATE_HINT}",
    "certificate expired": "it says that the client certificate has expired",
    "unknown ca|(bad|unsupported) certificate|certificate (unknown|revoked)|access denied|decrypt error": (
        "it wants a client certificate that it trusts, but got none or a different one. "
        "Check `client_cert` or --client-cert"
    ),
    # Before TLS 1.3, a missing certificate has no alert of its own.
    "handshake failure": (
        f"it refused the TLS handshake; it may have only old ciphers, or want a client certificate. {_CERTIFICATE_HINT}"
    ),
    "protocol version": "it speaks neither TLS 1.2 nor TLS 1.3",
}
_preloaded: list[Future[ssl.SSLContext]] = []


class BadResponseError(aiohttp.ClientError):
    """A response that cannot be used. The message is safe to show, because it quotes nothing from the response."""


def basic_authorization(username: str, password: str) -> str:
    """The value of an `Authorization` header for HTTP Basic authentication."""
    return "Basic " + base64.b64encode(f"{username}:{password}".encode()).decode()


def preload_certificates() -> None:
    """Start to read the system's CA certificates for the next TLS context. It is slow, and can use another core."""
    _preloaded.append(ThreadPoolExecutor(1).submit(ssl.create_default_context))


def _create_tls_context() -> ssl.SSLContext:
    context = _preloaded.pop().result() if _preloaded else ssl.create_default_context()
    # Verify as curl does, on every Python. By default, 3.13 refuses the CAs that `openssl req -x509` creates, and
    # older versions need the root certificate in `ca_file`.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    context.set_alpn_protocols(["http/1.1"])  # so that a server with only HTTP/2 can say so
    return context


def validate_proxy(proxy: Secret | None) -> str | None:
    """The URL of the proxy, or None if there is none. Raises `InputError` for an unsupported scheme."""
    url = proxy.get_secret_value() if proxy else None
    if url and not url.startswith(("http://", "https://")):
        raise InputError("`proxy` must start with http:// or https://.")
    return url or None


def describe_connection_error(error: BaseException) -> str:
    """Say why the site could not be reached. Unlike aiohttp's own message, this quotes no URL and no header."""
    if isinstance(error, BadResponseError):
        return str(error)
    if isinstance(error, aiohttp.ClientConnectorCertificateError):
        cause = getattr(error.certificate_error, "verify_message", "unverified")
        return f"its TLS certificate is not trusted ({cause}). For a private CA, set `ca_file` or pass --ca-file"
    if isinstance(error, aiohttp.ClientHttpProxyError):
        return f"the upstream proxy responded with status {error.status}"
    if isinstance(error, aiohttp.ClientProxyConnectionError):
        return "the upstream proxy cannot be reached"
    if isinstance(error, aiohttp.ClientConnectorDNSError):
        return "its host name is not known"
    if problem := _describe_tls_alert(error):
        return problem
    if isinstance(error, aiohttp.ClientSSLError):
        return "the TLS handshake failed; it may speak plain http"
    if isinstance(error, aiohttp.ClientConnectorError):
        if isinstance(error.os_error, ConnectionResetError):
            return "it disconnected in the TLS handshake; it may want a client certificate, or speak plain http"
        return "it refuses connections"
    if isinstance(error, aiohttp.ServerDisconnectedError):
        return "it closed the connection without a complete response"
    if isinstance(error.__cause__, HttpProcessingError) and isinstance(error, aiohttp.ClientResponseError):
        return "its response is malformed"
    if isinstance(error, aiohttp.ClientPayloadError):
        return "its response body was cut short or is malformed"
    return "it timed out" if isinstance(error, TimeoutError) else f"the connection failed ({type(error).__name__})"


def _describe_tls_alert(error: BaseException) -> str:
    """Describe the TLS alert that caused the error. Empty if there was none.

    It matches OpenSSL's message, because aiohttp's own exceptions keep only the number and the text of an `SSLError`.
    """
    message = error.strerror if isinstance(error, OSError) else None
    for alert, problem in _PROBLEM_BY_TLS_ALERT.items():
        if message and re.search(f"alert ({alert})", message):
            return problem
    return ""


class TlsContexts:
    """Two TLS contexts: one with the client certificate for the site's own origins, and one for all other hosts.

    Each is made when it is first needed. Raises `InputError` at once if a file cannot be used.
    """

    def __init__(self, ca_file: Path | None, certificate: ClientCertificate | None) -> None:
        self._ca_file = ca_file
        self._certificate = certificate
        self._contexts: dict[ClientCertificate | None, ssl.SSLContext] = {}
        self._load_files(ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT), certificate)

    def context(self, *, is_own: bool) -> ssl.SSLContext:
        certificate = self._certificate if is_own else None
        if certificate not in self._contexts:
            self._contexts[certificate] = self._load_files(_create_tls_context(), certificate)
        return self._contexts[certificate]

    def _load_files(self, context: ssl.SSLContext, certificate: ClientCertificate | None) -> ssl.SSLContext:
        try:
            if self._ca_file:
                context.load_verify_locations(self._ca_file)
        except OSError as error:
            raise InputError(f"{self._ca_file} cannot be read as a PEM certificate: {error.strerror}") from None
        if certificate:
            certificate.load_into(context)
        return context
