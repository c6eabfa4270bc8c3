"""The scripts in a recording, read as a site's would be, with no request sent."""

from collections.abc import Iterable

from har_to_tools.catalog.model import Catalog
from har_to_tools.har.reader import Exchange
from har_to_tools.sources.bundles.nexacro import RUNTIME
from har_to_tools.sources.bundles.operations import bundled_catalog
from har_to_tools.sources.bundles.reading import read_scripts
from har_to_tools.sources.bundles.script import Script
from har_to_tools.sources.placing import by_traffic
from har_to_tools.sources.scripts import MAX_BYTES


def scripts_in(exchanges: Iterable[Exchange], traffic: Catalog) -> Catalog:
    scripts: dict[str, Script] = {}
    page, size = "", 0
    for exchange in exchanges:
        url, body = exchange.request.url, exchange.body
        if exchange.status == 200 and "html" in exchange.content_type:
            page = page or url
        elif body and "script" in exchange.content_type and url not in scripts and not RUNTIME.search(url):
            size += len(body)
            source = body.encode(errors="replace") if isinstance(body, str) else body
            scripts[url] = Script(url, source if size <= MAX_BYTES else b"")
    page = page or f"{traffic.main_origin}/"
    reading = read_scripts(page, scripts.values())
    places = by_traffic(page, reading, [(one.origin, one.path) for one in traffic.operations])
    graphql = ((one.origin, one.path) for one in traffic.operations if one.binding.protocol == "graphql")
    places.graphql = next(graphql, places.graphql)
    return bundled_catalog(reading, places)
