"""Turns operations into LangChain tools that call the site."""

import asyncio
from functools import partial
from typing import Any, Unpack

from har_to_tools.catalog.memo import unchanging_catalogs
from har_to_tools.catalog.model import Catalog, Selection
from har_to_tools.catalog.signature import tool_names
from har_to_tools.client.blocking import BlockingClient
from har_to_tools.client.options import Options
from har_to_tools.client.permissions import Permissions
from har_to_tools.client.tools import split_arguments, to_callable_tool
from har_to_tools.errors import InputError, needs_extra

with needs_extra("langchain"):
    from langchain_core.tools import BaseTool, ToolException


class _ToolOptions(Selection, Options, total=False):
    """Which operations become tools, and the options of their client."""


class _ArgumentSchema(dict[str, Any]):
    """A JSON Schema that also acts like a pydantic model. LangChain takes the first, other libraries the second."""

    def model_json_schema(self) -> dict[str, Any]:
        return dict(self)


class _Tool(BaseTool):
    """A tool that calls the operation of the same name."""

    client: Any
    split: Any  # parts what the model gave into arguments and options

    # `self` is positional only, and nothing else is named, so that any key can be an argument.
    def _run(self, /, **arguments: Any) -> str:
        try:
            arguments, options = self.split(arguments)
            result = self.client.call(self.name, arguments, **options)
        except InputError as error:
            raise ToolException(str(error)) from None
        if not result.ok:
            raise ToolException(result.as_text())
        return str(result.as_text())

    async def _arun(self, /, **arguments: Any) -> str:
        return await asyncio.to_thread(lambda: self._run(**arguments))


@unchanging_catalogs()
def to_langchain(catalog: Catalog, **options: Unpack[_ToolOptions]) -> list[BaseTool]:
    """Return a tool for each selected operation.

    The tools share one session. A refused or failed call goes back to the model as an error message.
    """
    client_options: dict[str, Any] = dict(options)
    selection = {key: client_options.pop(key) for key in Selection.__annotations__ if key in client_options}
    client = BlockingClient(catalog, **client_options)
    names, permissions = tool_names(catalog), Permissions(catalog, options)
    tools: list[BaseTool] = []
    for operation in catalog.find(**selection):
        tool = to_callable_tool(operation, catalog, names[operation.name], permissions.access(operation))
        tools.append(
            _Tool(
                name=tool["name"],
                description=tool["description"],
                args_schema=_ArgumentSchema(tool["inputSchema"]),
                metadata=tool["annotations"],
                handle_tool_error=True,
                client=client,
                split=partial(split_arguments, operation, catalog),
            )
        )
    return tools
