"""Which hosts belong to one owner."""

from functools import cache
from ipaddress import ip_address

from publicsuffixlist import PublicSuffixList

from har_to_tools.har.request import host_of


@cache
def _suffixes() -> PublicSuffixList:
    return PublicSuffixList()


def is_address(host: str) -> bool:
    try:
        ip_address(host)
    except ValueError:
        return False
    return True


def registrable_domain(host: str) -> str | None:
    """`shop.co.kr` for `admin.shop.co.kr`. An IP address or a bare name has none."""
    return None if is_address(host) else _suffixes().privatesuffix(host)


def is_same_site(origin: str, other: str) -> bool:
    """Never from https down to http, where a credential would travel in the clear."""
    if origin.startswith("https") and not other.startswith(("https", "wss")):
        return False
    host, other_host = host_of(origin), host_of(other)
    return host == other_host or (registrable_domain(host) or host) == registrable_domain(other_host)
