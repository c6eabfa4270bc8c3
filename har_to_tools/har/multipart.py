"""Read the fields of a multipart form."""

from email import message_from_bytes, policy
from email.headerregistry import HeaderRegistry
from functools import lru_cache


class _CachingRegistry(HeaderRegistry):
    """Each time that a header is read, `email` would make a class for it and parse it. That is most of its time."""

    __getitem__ = lru_cache(maxsize=16)(HeaderRegistry.__getitem__)
    __call__ = lru_cache(maxsize=256)(HeaderRegistry.__call__)


_POLICY = policy.HTTP.clone(header_factory=_CachingRegistry())


def read_form(content_type: str, body: bytes) -> list[tuple[str, str | None]]:
    """The name and the text of each field, with None for a file. Empty if the body cannot be read."""
    head = f"Content-Type: {content_type}\r\n\r\n".encode(errors="replace")
    fields: list[tuple[str, str | None]] = []
    try:
        for part in message_from_bytes(head + body, policy=_POLICY).iter_parts():
            name = part.get_param("name", header="content-disposition")
            if not isinstance(name, str):
                continue
            if part.get_filename() is None:
                payload = part.get_payload(decode=True)
                fields.append((name, payload.decode(errors="replace") if isinstance(payload, bytes) else ""))
            else:
                fields.append((name, None))
    except (IndexError, ValueError, RecursionError):  # what `email` raises for some malformed headers, and for nesting
        return []
    return fields
