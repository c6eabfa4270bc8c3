"""Turn any HAR recording into OpenAPI and into tools that an agent can call."""

from har_to_tools.catalog.model import Catalog, Operation
from har_to_tools.conversion import NoApiCallsError, Report, convert
from har_to_tools.errors import InputError
from har_to_tools.export import write_outputs
from har_to_tools.export.openapi import to_openapi
from har_to_tools.export.vendors import to_tools
from har_to_tools.infer.selection import Filters
from har_to_tools.version import __version__

__all__ = [
    "Catalog",
    "Filters",
    "InputError",
    "NoApiCallsError",
    "Operation",
    "Report",
    "__version__",
    "convert",
    "to_openapi",
    "to_tools",
    "write_outputs",
]
