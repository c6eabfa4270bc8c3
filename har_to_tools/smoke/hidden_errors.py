"""Finding the failures that come with status 200, and that no protocol defines."""

from har_to_tools.catalog.model import Operation
from har_to_tools.client.result import Result
from har_to_tools.protocols.base import find_error_message
from har_to_tools.protocols.failures import is_error_body


def find_hidden_error(operation: Operation, result: Result) -> str:
    """Say why a response is not what the read returns when it works. Empty if nothing shows that."""
    recorded_media = [media for response in operation.responses if response.status < 300 for media in response.content]
    if isinstance(result.data, str):
        is_whole_page = result.data.lstrip()[:20].lower().startswith(("<!doctype html", "<html"))
        if is_whole_page and not any("html" in media for media in recorded_media):
            return "The site sent a page instead of data."
    elif isinstance(result.data, dict) and is_error_body(result.data):
        return f"Status {result.status}, but the response is an error: {find_error_message(result.data)}".rstrip(": ")
    return ""
