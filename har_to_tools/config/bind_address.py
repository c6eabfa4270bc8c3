"""The address that the status page or the MCP server listens on, and the check of its access token."""

import hmac
import re
from ipaddress import ip_address
from typing import NamedTuple, Self

from har_to_tools.lazy import lazy_pattern

MIN_TOKEN_LENGTH = 16
_MAX_PORT = 65535
_ADDRESS = lazy_pattern(r"(?:(?:\[(?P<ipv6>[0-9a-fA-F:]+)\]|(?P<host>[\w.-]*)):)?(?P<port>\d{1,5})", re.A)


class BindAddress(NamedTuple):
    """A host and port to listen on."""

    host: str
    port: int

    @classmethod
    def parse(cls, text: str) -> Self:
        """Parse `HOST:PORT`. Without a host, the address is on loopback."""
        match = _ADDRESS.fullmatch(text.strip())
        if not match or int(match["port"]) > _MAX_PORT:
            raise ValueError("must look like 127.0.0.1:8765")
        host = match["ipv6"] or match["host"] or "127.0.0.1"
        return cls(host.lower(), int(match["port"]))

    def __str__(self) -> str:
        return f"{self._url_host}:{self.port}"

    @property
    def _url_host(self) -> str:
        return f"[{self.host}]" if ":" in self.host else self.host

    @property
    def is_loopback(self) -> bool:
        try:
            return ip_address(self.host).is_loopback
        except ValueError:
            return self.host == "localhost"

    @property
    def loopback_names(self) -> set[str]:
        """The host names that a client on this machine may send in the `Host` header."""
        return {self._url_host, "localhost", "127.0.0.1", "[::1]"}


def has_bearer_token(authorization: str, token: str) -> bool:
    """Whether the value of an `Authorization` header is `Bearer` with this token."""
    scheme, _, offered = authorization.partition(" ")
    return scheme.lower() == "bearer" and is_same_token(offered, token)


def is_same_token(offered: str, token: str) -> bool:
    """Compare tokens in constant time."""
    return hmac.compare_digest(offered.strip().encode(errors="replace"), token.encode())
