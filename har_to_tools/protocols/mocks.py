"""Building mock responses in the shape of those that the app really sends."""

from typing import Any

from har_to_tools.har.made_up import MOCK_ID
from har_to_tools.words.splitting import wordset

_PAYLOAD_KEYS = wordset("data result results payload body content arguments response d")
_STATUS_KEYS = wordset("code status success ok message msg errcode errno error resultcode resultmsg result")
_MAX_OTHER_ENVELOPE_KEYS = 3


def mock_write_response(sample: Any, request_body: Any) -> Any:
    """Build a response in the shape of `sample` that holds the record as the write would leave it.

    The app's envelope, such as `{"code": 0, "data": ...}`, is kept around the record.
    """
    record = request_body if isinstance(request_body, dict) else {}
    if isinstance(sample, list):
        if record and sample and isinstance(sample[0], dict):
            return mock_write_response(sample[0], record)
        return record or []
    if not isinstance(sample, dict):
        return {"id": MOCK_ID, **record, "success": True, "ok": True}
    if _is_envelope(sample):
        return {
            key: mock_write_response(value, record) if _is_payload(key, value) else value
            for key, value in sample.items()
        }
    lists = [value for value in sample.values() if isinstance(value, list)]
    is_page_of_records = "id" not in sample and len(lists) == 1 and not record.keys() & sample.keys()
    if is_page_of_records:
        return mock_write_response(lists[0] if record else next(iter(lists[0]), None), record)
    return sample | record


def empty_envelope(sample: Any) -> Any:
    """Return `sample` with each of its objects and lists emptied."""
    if not isinstance(sample, dict):
        return {"success": True, "ok": True}
    return {key: type(value)() if isinstance(value, dict | list) else value for key, value in sample.items()}


def echo_fields(request: Any, response: Any, keys: tuple[str, ...]) -> None:
    """Copy fields from a request's body into the response's, or from each message of a batch into its response."""
    if isinstance(request, list) and isinstance(response, list):
        for message, part in zip(request, response, strict=False):
            echo_fields(message, part, keys)
    elif isinstance(request, dict) and isinstance(response, dict):
        response.update({key: request[key] for key in keys if key in request})


def _is_payload(key: str, value: Any) -> bool:
    return key.lower() in _PAYLOAD_KEYS and isinstance(value, dict | list)


def _is_envelope(response: dict[str, Any]) -> bool:
    keys = {key.lower() for key in response}
    if "id" in keys:
        return False
    if keys <= _STATUS_KEYS:
        return True
    has_payload = any(_is_payload(key, value) for key, value in response.items())
    return has_payload and len(keys - _STATUS_KEYS - _PAYLOAD_KEYS) <= _MAX_OTHER_ENVELOPE_KEYS
