"""Tell the app's own origins from the third parties that its pages call."""

from collections import Counter
from collections.abc import Collection

from har_to_tools.har.request import host_of
from har_to_tools.http.domains import registrable_domain
from har_to_tools.infer.endpoint import Endpoint

_MIN_ENDPOINTS_OF_AN_API = 3


def third_parties(endpoints: Collection[Endpoint], page_origins: Collection[str]) -> set[str]:
    """Find the origins of other sites that received only a few GETs, with no credential in a header."""
    counts = Counter(endpoint.origin for endpoint in endpoints)
    if max(counts.values(), default=0) < _MIN_ENDPOINTS_OF_AN_API:
        return set()
    busiest_origin, _ = counts.most_common(1)[0]
    app_hosts = {host_of(origin) for origin in (busiest_origin, *page_origins)}
    for endpoint in endpoints:
        if referer_host := endpoint.referer.partition("://")[2].partition("/")[0]:
            app_hosts.add(host_of(f"http://{referer_host}"))
        if endpoint.method != "GET" or any(field.location == "header" for field in endpoint.credential_fields):
            app_hosts.add(host_of(endpoint.origin))
    candidates = [
        origin
        for origin, count in counts.items()
        if count < _MIN_ENDPOINTS_OF_AN_API and host_of(origin) not in app_hosts
    ]
    if not candidates:  # as with every recording of one host; the public suffix list is slow to load
        return set()
    app_sites = set(map(_site_of, app_hosts))
    return {origin for origin in candidates if _site_of(host_of(origin)) not in app_sites}


def _site_of(host: str) -> str:
    return registrable_domain(host) or host
