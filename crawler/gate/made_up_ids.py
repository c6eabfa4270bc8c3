"""Keeps the ids of made-up records from the site."""

from crawler.gate.id_search import find_ids, find_ids_in_content
from crawler.gate.triggers import markers_in
from har_to_tools.har.request import Request
from har_to_tools.safety.urls import ID_SEGMENT


class MadeUpIds:
    """Recognises the ids that the gate made up, and the typed values that name a made-up record."""

    def __init__(self) -> None:
        self.markers: set[str] = set()  # of the values that were typed into made-up records

    def are_in(self, data: str | bytes) -> bool:
        return self._has_any(find_ids(data))

    def are_in_request(self, request: Request) -> bool:
        """Whether the request is about a made-up record. Its Referer and its cookies only say where it comes from."""
        headers = (f"{name} {value}" for name, value in request.headers.items() if name not in ("referer", "cookie"))
        return self._has_any(find_ids_in_content(request)) or self.are_in("\n".join(headers))

    def remove_from_headers(self, request: Request) -> None:
        """Cut the Referer down to its origin if it has a made-up id, and leave out each cookie that has one."""
        headers = request.headers
        if self.are_in(headers.get("referer", "")):
            origin = "/".join(headers.pop("referer").split("/")[:3])
            headers["referer"] = f"{request.origin if self.are_in(origin) else origin}/"
        if self.are_in(headers.get("cookie", "")):
            kept = [cookie for cookie in headers.pop("cookie").split(";") if not self.are_in(cookie)]
            if kept:
                headers["cookie"] = ";".join(kept).strip()

    def without_names(self, segments: list[str]) -> list[str]:
        """The path segments, with a placeholder for each that names a made-up record by a typed value."""
        return [ID_SEGMENT if self.markers & markers_in(segment) else segment for segment in segments]

    def _has_any(self, found: set[str]) -> bool:
        return any(text.isdigit() or text in self.markers for text in found)
