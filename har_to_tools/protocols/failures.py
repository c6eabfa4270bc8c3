"""Tells a response that has data from one that reports a failure, whatever its status says."""

from typing import Any

from har_to_tools.har.request import Request
from har_to_tools.protocols.registry import recognise

_STATUS_KEYS = ("status", "result")
_CODE_KEYS = ("code", "status", "statusCode")
_FAILED = ("error", "fail", "failed", "failure")
_ERROR_KEYS = ("error", "errors", "exception")


def is_error_body(body: dict[str, Any]) -> bool:
    """Whether the body reports an error and has no data. A record may describe something that failed."""
    has_data = any(isinstance(value, dict | list) and value for key, value in body.items() if key not in _ERROR_KEYS)
    if has_data or "id" in body:
        return False
    has_error = any(body.get(key) and type(body[key]) is not int for key in _ERROR_KEYS)
    has_error_status = any(type(body.get(key)) is int and 400 <= body[key] < 600 for key in _CODE_KEYS)
    return has_error or has_error_status or any(str(body.get(key)).lower() in _FAILED for key in _STATUS_KEYS)


def has_worked(request: Request, status: int, media: str, body: Any) -> bool:
    """Whether a call got what it asked for: no error, no redirect, and not the page that an app serves for any path."""
    if not 200 <= status < 300:
        return False
    if isinstance(body, dict):
        return not (is_error_body(body) or recognise(request)[0].failure(body))
    return isinstance(body, list) or "html" not in media
