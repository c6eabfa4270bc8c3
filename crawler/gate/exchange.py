"""A request, what the gate decided, and the response that the browser got."""

import time
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from crawler.gate.policy import Decision
from crawler.gate.state import Signature
from crawler.gate.tabs import TabActivity
from crawler.gate.triggers import Trigger
from har_to_tools.har.bodies import decode_body, media_type
from har_to_tools.har.noise import is_asset_media, is_asset_path
from har_to_tools.har.request import SAFE_METHODS, Request

BROWSER_LEFT = "the browser stopped listening"


@dataclass
class GateResponse:
    status: int
    headers: list[tuple[str, str]] = field(default_factory=list)
    body: bytes = b""

    def header(self, name: str) -> str:
        return next((value for key, value in self.headers if key.lower() == name), "")

    @property
    def media(self) -> str:
        return media_type(self.header("content-type"))

    @cached_property
    def value(self) -> Any:
        return decode_body(self.header("content-type"), self.body)[1]


@dataclass
class Message:
    """One WebSocket message."""

    is_sent: bool
    data: str | bytes
    at: float = field(default_factory=time.time)


class Names(NamedTuple):
    operation: str = ""  # as the audit and the summary name it
    rule: str = ""  # the allow rule for that operation, if it has a narrow one
    kind: str = ""  # the rule for the same request to any record


@dataclass
class Exchange:
    request: Request
    key: Signature
    decision: Decision
    trigger: Trigger
    tab: TabActivity | None
    page_id: str
    names: Names = field(default_factory=Names)
    is_new: bool = True  # the same request has not passed before
    passed_messages: Counter[tuple[str, Decision]] = field(default_factory=Counter)  # by operation
    response: GateResponse = field(default_factory=lambda: GateResponse(0))
    size: int = 0  # of the whole response; `response.body` may be only its start
    error: str = ""
    is_shell: bool = False  # a held page, answered with the app's shell
    messages: list[Message] = field(default_factory=list)
    started: float = field(default_factory=time.time)
    sent: float = 0.0
    answered: float = 0.0

    @property
    def is_held(self) -> bool:
        return not self.decision.passes

    @property
    def is_navigation(self) -> bool:
        # Plain-http sites get no Sec-Fetch headers, but every navigation has this one.
        return "upgrade-insecure-requests" in self.request.headers

    @property
    def is_socket(self) -> bool:
        return self.request.headers.get("upgrade", "").lower() == "websocket"

    @property
    def is_asset(self) -> bool:
        return self.request.method in SAFE_METHODS and (
            is_asset_path(self.request) or is_asset_media(self.response.media)
        )

    @property
    def is_call(self) -> bool:
        is_page = self.request.method in SAFE_METHODS and self.is_navigation
        return not (self.is_asset or is_page or self.is_socket)
