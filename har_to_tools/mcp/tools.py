"""Listing and calling the tools, independently of the MCP protocol's messages."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal

from har_to_tools.client.options import Options
from har_to_tools.errors import InputError, did_you_mean
from har_to_tools.export.tools import to_tool
from har_to_tools.mcp.catalogs import MAX_QUOTED_NAME_LENGTH, CatalogLoader, ServedOperation
from har_to_tools.mcp.lookup import CALL_TOOL, LOOKUP_TOOLS, CallArguments, parse_arguments, search_mode_tools

if TYPE_CHECKING:
    from har_to_tools.client.client import Client

ToolMode = Literal["auto", "tools", "search"]
# With more tools than this, their definitions fill a model's context, and searching gives better results.
_MAX_OPERATION_TOOLS = 40


class ToolService:
    """Offers either one tool per operation, or the tools of search mode."""

    def __init__(
        self,
        loader: CatalogLoader,
        options_for: Callable[[str], Options],
        *,
        mode: ToolMode,
        allow_writes: bool,
        max_chars: int,
    ) -> None:
        self.loader = loader
        self._options_for = options_for
        self._mode = mode
        self._allow_writes = allow_writes
        self._max_chars = max_chars
        self._clients: dict[str, Client] = {}

    @property
    def _has_tool_per_operation(self) -> bool:
        snapshot = self.loader.snapshot
        is_small = len(snapshot.catalogs) == 1 and len(snapshot.entries) <= _MAX_OPERATION_TOOLS
        return self._mode == "tools" or (self._mode == "auto" and is_small)

    def list_tools(self, start: int, count: int) -> list[dict[str, Any]]:
        if not self._has_tool_per_operation:
            return search_mode_tools(allow_writes=self._allow_writes)[start : start + count]
        entries = self.loader.snapshot.entries[start : start + count]
        return [to_tool(entry.operation, entry.catalog, entry.id) for entry in entries]

    async def call_tool(self, name: str, arguments: dict[str, Any]) -> dict[str, Any]:
        """Run a tool. Raises `InputError` for a bad name or arguments. A call that fails returns `"ok": false`."""
        snapshot = self.loader.snapshot
        if self._has_tool_per_operation:
            return await self._call_operation(snapshot.entry(name), arguments)
        if name == CALL_TOOL:
            call = parse_arguments(arguments, CallArguments)
            return await self._call_operation(snapshot.entry(call.name), call.arguments)
        if name not in LOOKUP_TOOLS:
            hint = did_you_mean(name, (*LOOKUP_TOOLS, CALL_TOOL)) or f" Operations are called through {CALL_TOOL}."
            raise InputError(f"There is no tool '{name[:MAX_QUOTED_NAME_LENGTH]}'.{hint}")
        tool = LOOKUP_TOOLS[name]
        return tool.handle(snapshot, parse_arguments(arguments, tool.arguments))

    async def close(self) -> None:
        for client in self._clients.values():
            await client.close()

    async def _call_operation(self, entry: ServedOperation, arguments: dict[str, Any]) -> dict[str, Any]:
        from har_to_tools.client.client import Client

        client = self._clients.get(entry.site)
        if client is None:
            client = self._clients[entry.site] = Client(entry.catalog, **self._options_for(entry.site))
        elif client.catalog is not entry.catalog:
            client.use(entry.catalog)
        result = await client.call(entry.operation.name, arguments)
        return result.for_model(self._max_chars)
