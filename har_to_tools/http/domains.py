"""Tell which hosts have the same owner, by the public suffix list."""

from functools import cache
from ipaddress import ip_address
from typing import TYPE_CHECKING

from har_to_tools.har.request import host_of

if TYPE_CHECKING:
    from publicsuffixlist import PublicSuffixList


@cache
def _public_suffixes() -> "PublicSuffixList":
    from publicsuffixlist import PublicSuffixList

    return PublicSuffixList()


def _is_ip_address(host: str) -> bool:
    try:
        ip_address(host)
    except ValueError:
        return False
    return True


def registrable_domain(host: str) -> str | None:
    """The registered domain: `shop.co.kr` for `admin.shop.co.kr`. An IP address or a bare name has none."""
    return None if _is_ip_address(host) else _public_suffixes().privatesuffix(host)


def is_same_site(origin: str, other: str) -> bool:
    """Whether `other` is on the same site as `origin`.

    This never holds from https to http, because a credential would then travel unencrypted.
    """
    if origin.startswith("https") and not other.startswith(("https", "wss")):
        return False
    host, other_host = host_of(origin), host_of(other)
    return host == other_host or (registrable_domain(host) or host) == registrable_domain(other_host)
