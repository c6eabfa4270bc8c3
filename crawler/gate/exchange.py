"""A request, what the gate decided, and the response that the browser got."""

import time
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from crawler.gate.policy import Decision, is_socket_handshake
from crawler.gate.state import RequestKey
from crawler.gate.tabs import TabActivity
from crawler.gate.triggers import Trigger, is_navigation_request
from har_to_tools.har.bodies import decode_body, is_json, media_type
from har_to_tools.har.noise import is_asset_media, is_asset_path
from har_to_tools.har.request import SAFE_METHODS, Request
from har_to_tools.http.connections import describe_connection_error

BROWSER_LEFT = "the browser stopped listening"  # the recorded error of a cancelled request
_MAX_PARSED_BYTES = 4 << 20


@dataclass
class GateResponse:
    """A response as the gate keeps it, real or mock. Status 0 means that there was none."""

    status: int
    headers: list[tuple[str, str]] = field(default_factory=list)
    body: bytes = b""

    def header(self, name: str) -> str:
        """The first value of a header, or an empty string. `name` must be in lower case."""
        return next((value for key, value in self.headers if key.lower() == name), "")

    @property
    def media(self) -> str:
        return media_type(self.header("content-type"))

    @cached_property
    def value(self) -> Any:
        """The parsed body."""
        return decode_body(self.header("content-type"), self.body)[1]


@dataclass
class SocketMessage:
    """One WebSocket message. `is_sent` is true if the page sent it, and false if the site did."""

    is_sent: bool
    data: str | bytes
    decision: Decision | None = None  # only the page's messages have these two
    trigger: Trigger | None = None
    at: float = field(default_factory=time.time)


class OperationNames(NamedTuple):
    """How a request's operation is named in reports and in rules."""

    operation: str = ""  # as the audit and the summary name it
    rule: str = ""  # the allow rule for that operation, if it has a narrow one
    kind: str = ""  # the rule that matches the same request for any record; the tripwire uses it


@dataclass
class GateExchange:
    """One request and all that the gate knows about it. Observers get it when it ends."""

    request: Request
    key: RequestKey
    decision: Decision
    trigger: Trigger
    tab: TabActivity | None
    page_id: str
    names: OperationNames = field(default_factory=OperationNames)
    is_new: bool = True  # the same request has not passed before
    passed_messages: Counter[tuple[str, Decision]] = field(default_factory=Counter)  # by operation
    response: GateResponse = field(default_factory=lambda: GateResponse(0))
    size: int = 0  # of the whole response; `response.body` may be only its start
    error: str = ""
    error_type: type[Exception] | None = None  # of the exception that `error` describes, if there was one
    was_cancelled: bool = False  # the browser closed the connection before the response ended
    is_shell: bool = False  # a held page, answered with the app's shell
    template: str = ""  # if it is the crawler's own request, the path template that it filled
    created: dict[str, Any] | None = None  # the made-up record, if it is a held write that would create one
    messages: list[SocketMessage] = field(default_factory=list)
    started: float = field(default_factory=time.time)
    sent_at: float = 0.0  # 0 if it was never sent
    responded_at: float = 0.0  # when the response's headers arrived

    def fail(self, error: Exception) -> None:
        """Note that the connection to the site failed."""
        self.error, self.error_type = describe_connection_error(error), type(error)

    @property
    def is_held(self) -> bool:
        return not self.decision.passes

    @property
    def has_failed(self) -> bool:
        """Whether it ended with an error of the site or the network. A cancelled request has not failed."""
        return bool(self.error) and not self.was_cancelled

    @property
    def has_json_data(self) -> bool:
        """Whether the response is JSON from an API, and small enough to parse."""
        return is_json(self.response.media) and not self.is_asset and self.size < _MAX_PARSED_BYTES

    @property
    def is_navigation(self) -> bool:
        return is_navigation_request(self.request)

    @property
    def is_socket(self) -> bool:
        return is_socket_handshake(self.request)

    @property
    def is_asset(self) -> bool:
        return self.request.method in SAFE_METHODS and (
            is_asset_path(self.request) or is_asset_media(self.response.media)
        )

    @property
    def is_call(self) -> bool:
        """Whether it is an API call, and not a static file, a page or a WebSocket."""
        is_page = self.request.method in SAFE_METHODS and self.is_navigation
        return not (self.is_asset or is_page or self.is_socket)
