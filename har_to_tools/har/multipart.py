"""Read the fields of a multipart form."""

from email import message_from_bytes, policy
from email.headerregistry import BaseHeader, HeaderRegistry
from functools import lru_cache


class _CachingRegistry(HeaderRegistry):
    """`email` parses a header again each time that it is read, which takes most of its time."""

    @lru_cache(maxsize=256)  # noqa: B019 (there is only one registry)
    def __call__(self, name: str, value: str) -> BaseHeader:
        return super().__call__(name, value)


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
