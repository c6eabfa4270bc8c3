"""Listing and calling the tools, independently of the MCP protocol's messages."""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Literal

from har_to_tools.catalog.memo import unchanging_catalogs
from har_to_tools.client.audit import AuditEntry, AuditLog
from har_to_tools.client.options import Approver, CallOptions
from har_to_tools.client.result import Result
from har_to_tools.client.tools import split_arguments, to_callable_tool
from har_to_tools.errors import InputError, did_you_mean
from har_to_tools.mcp.call_tool import CALL_TOOL, CallArguments, define_call_tool
from har_to_tools.mcp.callers import Caller
from har_to_tools.mcp.catalogs import MAX_QUOTED_NAME_LENGTH, CatalogLoader, CatalogSnapshot, ServedOperation
from har_to_tools.mcp.lookup import LOOKUP_TOOLS, define_tool, parse_arguments

ToolMode = Literal["auto", "tools", "search"]
# With more tools than this, their definitions fill a model's context, and searching gives better results.
_MAX_OPERATION_TOOLS = 40


class UnknownToolError(InputError):
    """The server has no tool of this name."""


class ToolService:
    """Offers either one tool per operation, or the tools of search mode."""

    def __init__(
        self,
        loader: CatalogLoader,
        callers: Sequence[Caller],
        *,
        mode: ToolMode,
        max_chars: int,
        audit: Path | None = None,
        learn: Callable[[str, Result], None] | None = None,
    ) -> None:
        """`learn` gets the site and the result of a write whose response the catalog lacks. It may be slow."""
        self.loader = loader
        self.callers = callers
        self._mode = mode
        self._max_chars = max_chars
        self._learn = learn
        self._learner = ThreadPoolExecutor(1)  # it may wait for a folder's lock, so it takes no thread from calls
        self._audit_log = AuditLog(audit) if audit else None

    @unchanging_catalogs()
    def list_tools(self, caller: Caller, start: int, count: int) -> list[dict[str, Any]]:
        snapshot = self.loader.snapshot_for(caller)
        if self._has_tool_per_operation(snapshot):
            names = snapshot.tool_names
            entries = snapshot.entries[start : start + count]
            return [
                to_callable_tool(entry.operation, entry.catalog, names[entry.id], snapshot.access(entry))
                for entry in entries
            ]
        tools = [
            define_tool(name, tool.description, tool.arguments, reads=True, is_open_world=False)
            for name, tool in LOOKUP_TOOLS.items()
        ]
        may_write = any(caller.permissions(*site).allows_any_write for site in snapshot.catalogs.items())
        return [*tools, define_call_tool(may_write=may_write)][start : start + count]

    async def call_tool(
        self, caller: Caller, name: str, arguments: dict[str, Any], approve: Approver
    ) -> dict[str, Any]:
        """Run a tool. Raises `InputError` for a bad name or arguments. A call that fails returns `"ok": false`."""
        snapshot = self.loader.snapshot_for(caller)
        if name in LOOKUP_TOOLS and not self._has_tool_per_operation(snapshot):
            tool = LOOKUP_TOOLS[name]
            # Indexing hundreds of sites takes seconds, for which calls must not wait.
            return await asyncio.to_thread(tool.handle, snapshot, parse_arguments(arguments, tool.arguments))
        try:
            entry, values, options = self._parse_call(snapshot, name, arguments)
            client = caller.client(entry.site, entry.catalog)
        except InputError as error:
            self.log_refusal(caller, name, arguments, error)
            raise
        options["approve"] = approve
        result = await client.call(entry.operation.name, values, **options)
        if result.sample and self._learn:
            asyncio.get_running_loop().run_in_executor(self._learner, self._learn, entry.site, result)
        return result.for_model(self._max_chars)

    def log_refusal(self, caller: Caller, name: str, arguments: dict[str, Any], error: InputError) -> None:
        """Log a call that never reaches a client. No schema says which values are secret, so none is kept."""
        if name == CALL_TOOL and isinstance(arguments.get("name"), str):
            name, arguments = arguments["name"], arguments.get("arguments", {})
        entry = AuditEntry(self._audit_log, name, caller=caller.name)
        entry.add_argument_names(arguments)
        entry.fail(error)

    async def close(self) -> None:
        for caller in self.callers:
            await caller.close()
        await asyncio.to_thread(self._learner.shutdown)

    def _has_tool_per_operation(self, snapshot: CatalogSnapshot) -> bool:
        is_small = len(snapshot.catalogs) == 1 and len(snapshot.entries) <= _MAX_OPERATION_TOOLS
        return self._mode == "tools" or (self._mode == "auto" and is_small)

    def _parse_call(
        self, snapshot: CatalogSnapshot, name: str, arguments: dict[str, Any]
    ) -> tuple[ServedOperation, dict[str, Any], CallOptions]:
        if self._has_tool_per_operation(snapshot):
            try:
                entry = snapshot.entry(name)
            except InputError as error:
                raise UnknownToolError(str(error)) from None
            return entry, *split_arguments(entry.operation, entry.catalog, arguments)
        if name != CALL_TOOL:
            hint = did_you_mean(name, (*LOOKUP_TOOLS, CALL_TOOL)) or f" Operations are called through {CALL_TOOL}."
            raise UnknownToolError(f"There is no tool '{name[:MAX_QUOTED_NAME_LENGTH]}'.{hint}")
        call = parse_arguments(arguments, CallArguments)
        return snapshot.entry(call.name), call.arguments, call.for_call()
