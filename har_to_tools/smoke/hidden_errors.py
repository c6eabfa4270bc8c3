"""Finding the failures that come with status 200, and that no protocol defines."""

from typing import Any

from har_to_tools.catalog.model import Operation
from har_to_tools.client.result import Result
from har_to_tools.protocols.base import find_error_message

_STATUS_KEYS = ("status", "result")
_FAILED = ("error", "fail", "failed", "failure")
_ERROR_KEYS = ("error", "errors", "exception")


def find_hidden_error(operation: Operation, result: Result) -> str:
    """Say why a response is not what the read returns when it works. Empty if nothing shows that."""
    recorded_media = [media for response in operation.responses if response.status < 300 for media in response.content]
    if isinstance(result.data, str):
        is_whole_page = result.data.lstrip()[:20].lower().startswith(("<!doctype html", "<html"))
        if is_whole_page and not any("html" in media for media in recorded_media):
            return "The site sent a page instead of data."
    elif isinstance(result.data, dict) and _is_error(result.data):
        return f"Status {result.status}, but the response is an error: {find_error_message(result.data)}".rstrip(": ")
    return ""


def _is_error(body: dict[str, Any]) -> bool:
    """Whether the body reports an error and has no data. A record may describe something that failed."""
    has_data = any(isinstance(value, dict | list) and value for key, value in body.items() if key not in _ERROR_KEYS)
    if has_data or "id" in body:
        return False
    has_error = any(body.get(key) and type(body[key]) is not int for key in _ERROR_KEYS)
    return has_error or any(str(body.get(key)).lower() in _FAILED for key in _STATUS_KEYS)
