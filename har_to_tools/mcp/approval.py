"""Asks the person behind an MCP client to approve a write, by elicitation.

The call stays in memory while it waits. So what is sent is what was shown, and one answer serves one call.
"""

import asyncio
import secrets
from collections.abc import Callable, Coroutine
from typing import TYPE_CHECKING, Any

from mcp import MCPError, types
from mcp.server import ServerRequestContext
from mcp.types.version import MODERN_PROTOCOL_VERSIONS

from har_to_tools.client.options import Approver
from har_to_tools.errors import InputError, WriteRefusedError
from har_to_tools.mcp.callers import Caller
from har_to_tools.stopping import cancel_and_wait

if TYPE_CHECKING:
    from har_to_tools.client.preview import Preview

ANSWER_SECONDS = 600.0
_MAX_WAITING = 100  # for each caller
_QUESTION = "approval"
_FIELD = "approve"
# It has no default, so a client that fills in forms by itself has not said yes.
_FORM = {
    "type": "object",
    "properties": {_FIELD: {"type": "boolean", "title": "Send this request"}},
    "required": [_FIELD],
}

_Context = ServerRequestContext[Any, Any]
_ToolResult = dict[str, Any]


class _WaitingCall:
    """A tool call that runs on while its question goes to the client, and the answer comes in a second request."""

    task: asyncio.Task[_ToolResult]

    def __init__(self, caller: Caller, call: str) -> None:
        loop = asyncio.get_running_loop()
        self.caller = caller
        self.call = call
        self.question: asyncio.Future[str] = loop.create_future()
        self.answer: asyncio.Future[object] = loop.create_future()


class Approvals:
    """Runs tool calls, and asks for approval in the way that the client's version of the protocol has."""

    def __init__(self) -> None:
        self._waiting: dict[str, _WaitingCall] = {}  # by the secret that the client must send back

    async def run(
        self,
        context: _Context,
        params: types.CallToolRequestParams,
        caller: Caller,
        start: Callable[[Approver], Coroutine[Any, Any, _ToolResult]],
    ) -> _ToolResult | types.InputRequiredResult:
        """Start the call, or go on with the one that these parameters answer."""
        call = repr((params.name, _in_order(params.arguments or {})))
        if params.request_state is not None:
            return await self._resume(params, caller, call)
        waiting = _WaitingCall(caller, call)

        async def approve(preview: "Preview") -> bool:
            return await self._ask(context, waiting, preview)

        waiting.task = asyncio.create_task(start(approve))
        first_events: list[asyncio.Future[Any]] = [waiting.task, waiting.question]
        try:
            await asyncio.wait(first_events, return_when=asyncio.FIRST_COMPLETED)
        except asyncio.CancelledError:
            waiting.task.cancel()
            raise
        if waiting.task.done():
            return waiting.task.result()
        state = secrets.token_urlsafe()
        self._waiting[state] = waiting
        waiting.task.add_done_callback(lambda task: self._forget(state, task))
        form = types.ElicitRequestFormParams(message=waiting.question.result(), requested_schema=_FORM)
        return types.InputRequiredResult(
            input_requests={_QUESTION: types.ElicitRequest(params=form)}, request_state=state
        )

    async def close(self) -> None:
        await cancel_and_wait(*(waiting.task for waiting in self._waiting.values()))

    async def _ask(self, context: _Context, waiting: _WaitingCall, preview: "Preview") -> bool:
        refused = f"{preview.operation} was refused, because"
        cannot_ask = WriteRefusedError(
            f"{refused} it needs a person's approval, and this MCP client cannot ask for it."
        )
        if not _can_show_forms(context):
            raise cannot_ask
        if sum(other.caller is waiting.caller for other in self._waiting.values()) >= _MAX_WAITING:
            raise WriteRefusedError(f"{refused} {_MAX_WAITING} other writes are waiting for approval.")
        message = f"An agent wants to change data. Send this request?\n\n{preview.as_text()}"
        try:
            async with asyncio.timeout(ANSWER_SECONDS):
                if context.protocol_version in MODERN_PROTOCOL_VERSIONS:
                    waiting.question.set_result(message)
                    answer = await waiting.answer
                else:
                    answer = await context.session.elicit_form(message, _FORM, context.request_id)
        except TimeoutError:
            raise WriteRefusedError(f"{refused} nobody approved it within {ANSWER_SECONDS:g} seconds.") from None
        except (MCPError, ValueError):  # the client answered with an error, or with something else than an answer
            raise cannot_ask from None
        if not isinstance(answer, types.ElicitResult):
            raise cannot_ask
        return answer.action == "accept" and (answer.content or {}).get(_FIELD) is True

    async def _resume(self, params: types.CallToolRequestParams, caller: Caller, call: str) -> _ToolResult:
        waiting = self._waiting.get(params.request_state or "")
        if waiting is None or waiting.caller is not caller or waiting.answer.done():
            raise UnknownApprovalError("This approval has expired or has been used. Nothing was sent. Call again.")
        if call == waiting.call:
            waiting.answer.set_result((params.input_responses or {}).get(_QUESTION))
        else:
            changed = WriteRefusedError("The call was refused, because it is not the one that was shown for approval.")
            waiting.answer.set_exception(changed)
        return await waiting.task

    def _forget(self, state: str, task: asyncio.Task[_ToolResult]) -> None:
        del self._waiting[state]
        if not task.cancelled():
            task.exception()  # if no answer came, nobody reads it


class UnknownApprovalError(InputError):
    """An answer belongs to no call that is waiting."""


def _can_show_forms(context: _Context) -> bool:
    """Whether the client offers elicitation by forms. One that names no mode does."""
    capabilities = context.session.client_capabilities
    elicitation = capabilities.elicitation if capabilities else None
    return elicitation is not None and (elicitation.form is not None or elicitation.url is None)


def _in_order(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _in_order(value[name]) for name in sorted(value)}
    return list(map(_in_order, value)) if isinstance(value, list) else value
