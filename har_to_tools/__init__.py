"""Turn any HAR recording into OpenAPI and into tools that an agent can call."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from har_to_tools.catalog.model import Catalog, Operation
from har_to_tools.conversion import NoApiCallsError, Report, convert
from har_to_tools.errors import InputError, LeakError, NothingFoundError, SiteError, WriteRefusedError
from har_to_tools.export import write_outputs
from har_to_tools.export.formats import to_fields
from har_to_tools.export.openapi import to_openapi
from har_to_tools.export.vendors import to_tools
from har_to_tools.export.wiki import to_confluence, to_html, to_markdown
from har_to_tools.infer.selection import Filters
from har_to_tools.version import __version__

if TYPE_CHECKING:
    from har_to_tools.discovery import discover, discover_async
    from har_to_tools.runtime.blocking import BlockingClient, execute
    from har_to_tools.runtime.client import Client, execute_async
    from har_to_tools.runtime.langchain import to_langchain as to_langchain
    from har_to_tools.runtime.result import Result
    from har_to_tools.sites import Login, Site, load_config
    from har_to_tools.sources.findings import Findings

# These load an HTTP client or pydantic, which converting has no use for.
_LOADED_ON_USE = {
    "BlockingClient": "runtime.blocking",
    "Client": "runtime.client",
    "Findings": "sources.findings",
    "Login": "sites",
    "Result": "runtime.result",
    "Site": "sites",
    "discover": "discovery",
    "discover_async": "discovery",
    "execute": "runtime.blocking",
    "execute_async": "runtime.client",
    "load_config": "sites",
    "to_langchain": "runtime.langchain",
}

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
    "load_config",
    "to_confluence",
    "to_fields",
    "to_html",
    "to_markdown",
    "to_openapi",
    "to_tools",
    "write_outputs",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _LOADED_ON_USE:
            raise AttributeError(f"module 'har_to_tools' has no attribute '{name}'")
        return getattr(import_module(f"har_to_tools.{_LOADED_ON_USE[name]}"), name)
