"""Operations from anything but traffic: specs, found or given, and an app's scripts. A crawl shares these names."""

from har_to_tools.sources.assembly import assemble, traffic_of
from har_to_tools.sources.findings import Findings
from har_to_tools.sources.search import Search
from har_to_tools.sources.visit import Visit

__all__ = ["Findings", "Search", "Visit", "assemble", "traffic_of"]
