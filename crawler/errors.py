"""The crawler's own errors. Their base, `CrawlError`, and the sign-in errors are in `har_to_tools.errors`."""

from har_to_tools.errors import CrawlError


class BusyError(CrawlError):
    """Another process is using the same folder."""


class CrawlInterruptedError(CrawlError):
    """The crawl was asked to stop before it had recorded anything."""


class PageError(Exception):
    """One step in the browser failed, as when a page navigates away. The crawl goes on."""


class TabLostError(PageError):
    """The tab crashed, hung or closed, and must be replaced."""
