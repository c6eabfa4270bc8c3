"""What every connection to a site has in common: verified TLS, a proxy, and failures told without secrets."""

import base64
import ssl
from pathlib import Path

import aiohttp
from pydantic import SecretStr

from har_to_tools.errors import InputError


def basic_authorization(username: str, password: str) -> str:
    return "Basic " + base64.b64encode(f"{username}:{password}".encode()).decode()


def tls_context(ca_file: Path | None) -> ssl.SSLContext:
    context = ssl.create_default_context()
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
    if isinstance(error, aiohttp.ClientConnectorCertificateError):
        cause = getattr(error.certificate_error, "verify_message", "unverified")
        return f"its TLS certificate is not trusted ({cause}). For a private CA, set `ca_file` or pass --ca-file"
    if isinstance(error, aiohttp.ClientHttpProxyError):
        return f"the upstream proxy answered {error.status}"
    if isinstance(error, aiohttp.ClientProxyConnectionError):
        return "the upstream proxy cannot be reached"
    if isinstance(error, aiohttp.ClientConnectorDNSError):
        return "its host name is not known"
    if isinstance(error, aiohttp.ClientSSLError):
        return "the TLS handshake failed; it may speak plain http"
    if isinstance(error, aiohttp.ClientConnectorError):
        return "it refuses connections"
    return "it timed out" if isinstance(error, TimeoutError) else f"the connection failed ({type(error).__name__})"
