"""Turn any HAR recording into OpenAPI and into tools that an agent can call."""

from typing import TYPE_CHECKING

from har_to_tools.lazy import load_on_use

if TYPE_CHECKING:
    from har_to_tools.catalog.model import Catalog, Operation
    from har_to_tools.client.blocking import BlockingClient, execute
    from har_to_tools.client.client import Client, execute_async
    from har_to_tools.client.langchain import to_langchain as to_langchain
    from har_to_tools.client.preview import Preview
    from har_to_tools.client.result import Result
    from har_to_tools.config.load import load_config
    from har_to_tools.config.site import Login, Site
    from har_to_tools.errors import InputError, LeakError, NothingFoundError, SiteError, WriteRefusedError
    from har_to_tools.export.fields import to_fields
    from har_to_tools.export.folder import write_outputs
    from har_to_tools.export.openapi import to_openapi
    from har_to_tools.export.vendors import to_tools
    from har_to_tools.export.wiki.markdown import to_markdown
    from har_to_tools.export.wiki.page import to_html
    from har_to_tools.export.wiki.rendering import to_confluence
    from har_to_tools.infer.selection import Filters
    from har_to_tools.merge.findings import Findings
    from har_to_tools.pipeline.convert import convert
    from har_to_tools.pipeline.discover import discover, discover_async
    from har_to_tools.pipeline.learn import learn_response
    from har_to_tools.pipeline.read import NoApiCallsError, Report
    from har_to_tools.version import __version__
else:  # every command imports this package, and few need much of it
    __getattr__, __dir__ = load_on_use(
        __name__,
        {
            "har_to_tools.catalog.model": ("Catalog", "Operation"),
            "har_to_tools.client.blocking": ("BlockingClient", "execute"),
            "har_to_tools.client.client": ("Client", "execute_async"),
            "har_to_tools.client.langchain": ("to_langchain",),
            "har_to_tools.client.preview": ("Preview",),
            "har_to_tools.client.result": ("Result",),
            "har_to_tools.config.load": ("load_config",),
            "har_to_tools.config.site": ("Login", "Site"),
            "har_to_tools.errors": ("InputError", "LeakError", "NothingFoundError", "SiteError", "WriteRefusedError"),
            "har_to_tools.export.fields": ("to_fields",),
            "har_to_tools.export.folder": ("write_outputs",),
            "har_to_tools.export.openapi": ("to_openapi",),
            "har_to_tools.export.vendors": ("to_tools",),
            "har_to_tools.export.wiki.markdown": ("to_markdown",),
            "har_to_tools.export.wiki.page": ("to_html",),
            "har_to_tools.export.wiki.rendering": ("to_confluence",),
            "har_to_tools.infer.selection": ("Filters",),
            "har_to_tools.merge.findings": ("Findings",),
            "har_to_tools.pipeline.convert": ("convert",),
            "har_to_tools.pipeline.discover": ("discover", "discover_async"),
            "har_to_tools.pipeline.learn": ("learn_response",),
            "har_to_tools.pipeline.read": ("NoApiCallsError", "Report"),
            "har_to_tools.version": ("__version__",),
        },
    )

__all__ = [
    "BlockingClient",
    "Catalog",
    "Client",
    "Filters",
    "Findings",
    "InputError",
    "LeakError",
    "Login",
    "NoApiCallsError",
    "NothingFoundError",
    "Operation",
    "Preview",
    "Report",
    "Result",
    "Site",
    "SiteError",
    "WriteRefusedError",
    "__version__",
    "convert",
    "discover",
    "discover_async",
    "execute",
    "execute_async",
    "learn_response",
    "load_config",
    "to_confluence",
    "to_fields",
    "to_html",
    "to_markdown",
    "to_openapi",
    "to_tools",
    "write_outputs",
]
