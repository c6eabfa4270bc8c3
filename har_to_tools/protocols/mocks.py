"""Shaping a mock response like the responses that an app really gives."""

from typing import Any

from har_to_tools.words.splitting import wordset

MOCK_ID = 999_999_999
_PAYLOAD_KEYS = wordset("data result results payload body content arguments response d")
_STATUS_KEYS = wordset("code status success ok message msg errcode errno error resultcode resultmsg result")


def like(real: Any, sent: Any) -> Any:
    """The app's envelope, such as `{"code": 0, "data": ...}`, around the record as the write would leave it."""
    record = sent if isinstance(sent, dict) else {}
    if isinstance(real, list):
        return like(real[0], sent) if real and isinstance(real[0], dict) and record else record or []
    if not isinstance(real, dict):
        return {"id": MOCK_ID, **record, "success": True, "ok": True}
    if not is_envelope(real):
        rows = [value for value in real.values() if isinstance(value, list)]
        if "id" not in real and len(rows) == 1 and not record.keys() & real.keys():  # a page of records
            return like(rows[0][0] if rows[0] else None, sent)
        return real | record
    return {
        key: like(value, sent) if key.lower() in _PAYLOAD_KEYS and isinstance(value, dict | list) else value
        for key, value in real.items()
    }


def is_envelope(response: dict[str, Any]) -> bool:
    keys = {key.lower() for key in response}
    wraps = any(key.lower() in _PAYLOAD_KEYS and isinstance(value, dict | list) for key, value in response.items())
    return "id" not in keys and (keys <= _STATUS_KEYS or (wraps and len(keys - _STATUS_KEYS - _PAYLOAD_KEYS) <= 3))


def emptied(real: Any) -> Any:
    """The app's envelope with nothing in it."""
    if not isinstance(real, dict):
        return {"success": True, "ok": True}
    return {key: type(value)() if isinstance(value, dict | list) else value for key, value in real.items()}
