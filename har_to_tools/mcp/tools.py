"""Which tools are offered, and what each call of one does. It knows nothing of MCP's messages."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal

from har_to_tools.client.options import Options
from har_to_tools.errors import InputError, did_you_mean
from har_to_tools.export.tools import to_tool
from har_to_tools.mcp.catalogs import Entry, Library
from har_to_tools.mcp.lookup import CALL, LOOKUPS, CallArguments, lookup_tools, parsed

if TYPE_CHECKING:
    from har_to_tools.client.client import Client

Mode = Literal["auto", "tools", "search"]
# Past this, the definitions crowd a model's context and it picks worse than it searches.
MOST_DIRECT_TOOLS = 40


class Toolbox:
    def __init__(
        self, library: Library, options_for: Callable[[str], Options], *, mode: Mode, allow_writes: bool, max_chars: int
    ) -> None:
        self.library = library
        self._options_for = options_for
        self._mode = mode
        self._allow_writes = allow_writes
        self._max_chars = max_chars
        self._clients: dict[str, Client] = {}

    @property
    def is_direct(self) -> bool:
        shelf = self.library.shelf
        is_small = len(shelf.catalogs) == 1 and len(shelf.entries) <= MOST_DIRECT_TOOLS
        return self._mode == "tools" or (self._mode == "auto" and is_small)

    def tools(self, start: int, count: int) -> list[dict[str, Any]]:
        if not self.is_direct:
            return lookup_tools(allow_writes=self._allow_writes)[start : start + count]
        entries = self.library.shelf.entries[start : start + count]
        return [to_tool(entry.operation, entry.catalog, entry.id) for entry in entries]

    async def use(self, name: str, arguments: dict[str, Any]) -> dict[str, Any]:
        """Raises `InputError`. A call that failed gives `"ok": false`."""
        shelf = self.library.shelf
        if self.is_direct:
            return await self._call(shelf.entry(name), arguments)
        if name == CALL:
            asked = parsed(arguments, CallArguments)
            return await self._call(shelf.entry(asked.name), asked.arguments)
        if name not in LOOKUPS:
            hint = did_you_mean(name, (*LOOKUPS, CALL)) or f" Operations are called through {CALL}."
            raise InputError(f"There is no tool '{name[:100]}'.{hint}")
        return LOOKUPS[name].answer(shelf, parsed(arguments, LOOKUPS[name].arguments))

    async def close(self) -> None:
        for client in self._clients.values():
            await client.close()

    async def _call(self, entry: Entry, arguments: dict[str, Any]) -> dict[str, Any]:
        from har_to_tools.client.client import Client

        client = self._clients.get(entry.site)
        if client is None:
            client = self._clients[entry.site] = Client(entry.catalog, **self._options_for(entry.site))
        elif client.catalog is not entry.catalog:
            client.use(entry.catalog)
        return (await client.call(entry.operation.name, arguments)).for_model(self._max_chars)
