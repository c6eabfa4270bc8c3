"""An address that one of our servers listens on, and the token that guards it."""

import hmac
import re
from ipaddress import ip_address
from typing import NamedTuple, Self

SHORTEST_TOKEN = 16
_ADDRESS = re.compile(r"(?:(?:\[([0-9a-fA-F:]+)\]|([\w.-]*)):)?(\d{1,5})", re.A)


class Address(NamedTuple):
    host: str
    port: int

    @classmethod
    def parse(cls, text: str) -> Self:
        """`HOST:PORT`, or a port alone for loopback."""
        found = _ADDRESS.fullmatch(text.strip())
        if not found or int(found[3]) > 65535:
            raise ValueError("must look like 127.0.0.1:8765")
        return cls((found[1] or found[2] or "127.0.0.1").lower(), int(found[3]))

    def __str__(self) -> str:
        return f"{self._bracketed}:{self.port}"

    @property
    def _bracketed(self) -> str:
        return f"[{self.host}]" if ":" in self.host else self.host

    @property
    def is_loopback(self) -> bool:
        try:
            return ip_address(self.host).is_loopback
        except ValueError:
            return self.host == "localhost"

    @property
    def loopback_names(self) -> set[str]:
        """What an honest client on this machine puts in `Host`."""
        return {self._bracketed, "localhost", "127.0.0.1", "[::1]"}


def has_token(authorization: str, token: str) -> bool:
    scheme, _, offered = authorization.partition(" ")
    return scheme.lower() == "bearer" and hmac.compare_digest(offered.strip().encode(errors="replace"), token.encode())
