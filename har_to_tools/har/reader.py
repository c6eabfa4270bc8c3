"""Read the HTTP exchanges of a HAR one by one, whichever program wrote it."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import unquote_plus

from msgspec import Struct
from msgspec.structs import replace

from har_to_tools.errors import InputError
from har_to_tools.har.bodies import FORM, MULTIPART, Opaque, media_type, pairs_to_dict
from har_to_tools.har.entries import DamagedHarError, NotHarError, TruncatedHarError, open_log
from har_to_tools.har.request import Request
from har_to_tools.har.roles import CRAWLER_NAME, ROLE_FIELD, is_role_name
from har_to_tools.har.source import HarSource
from har_to_tools.har.stored_bodies import read_body

MAX_PATH_SEGMENTS = 64
_USUAL_METHODS = frozenset(("GET", "POST", "PUT", "PATCH", "DELETE"))
_METHOD = re.compile(r"[A-Za-z][\w-]{0,39}")
_NO_RESPONSE: dict[str, Any] = {}


class Exchange(Struct):
    """One recorded request and its response."""

    request: Request
    status: int  # 0 if no real response was recorded
    content_type: str
    body: str | bytes | None
    response_headers: list[dict[str, Any]]
    resource_type: str
    held: bool  # the gate did not send the request to the site
    page_title: str
    entry: dict[str, Any]  # as it is in the HAR

    def with_request(self, request: Request) -> "Exchange":
        return replace(self, request=request)

    def carrying(self, request: Request, status: int, content_type: str, body: str) -> "Exchange":
        """Return an exchange that this one carries, as if a script had made it by itself."""
        return replace(self, request=request, status=status, content_type=content_type, body=body, resource_type="xhr")


@dataclass
class ReadReport:
    """How many entries were read, and what was wrong with the files."""

    entries: int = 0
    broken: int = 0
    cut_short: list[str] = field(default_factory=list)  # the names of the files that stop early
    missing_bodies: dict[str, int] = field(default_factory=dict)  # by file, the bodies in files that were not read


def read_exchanges(source: HarSource, report: ReadReport) -> Iterator[Exchange]:
    """Yield the HTTP exchanges. Broken entries are counted and skipped. A truncated file gives its complete entries."""
    entries_before = report.entries
    try:
        log, entries = open_log(source.stream)
        titles = _page_titles(log)
        is_own = isinstance(log.get("creator"), dict) and log["creator"].get("name") == CRAWLER_NAME
        for entry in entries:
            report.entries += 1
            try:
                if entry["request"]["url"][:4].lower().startswith(("http", "ws:", "wss:")):
                    if ROLE_FIELD in entry and not (is_own and is_role_name(entry[ROLE_FIELD])):
                        del entry[ROLE_FIELD]  # another program's field may mean anything, and may name a person
                    page_title = titles.get(entry.get("pageref"), "") if titles else ""
                    yield _read_exchange(entry, source, page_title)
            except (KeyError, TypeError, ValueError, AttributeError, OverflowError):
                report.broken += 1
    except NotHarError:
        raise source.not_har_error() from None
    except UnicodeDecodeError:
        raise source.encoding_error() from None
    except (TruncatedHarError, EOFError):
        if report.entries == entries_before:
            raise InputError(f"{source.name} stops before its first entry ends.") from None
        report.cut_short.append(source.name)
    except (DamagedHarError, OSError, zlib.error, zipfile.BadZipFile) as error:
        entry_count = report.entries - entries_before
        raise InputError(f"{source.name} cannot be read after entry {entry_count}: {error}.") from None
    if source.missing_attachments:
        report.missing_bodies[source.name] = source.missing_attachments


def _page_titles(log: dict[str, Any]) -> dict[object, str]:
    """The title of each page, by its id. Browsers write a page's URL where its title should be; those are left out."""
    pages = log["pages"] if isinstance(log.get("pages"), list) else []
    titles = {str(page.get("id")): page.get("title") for page in pages if isinstance(page, dict)}
    return {page_id: title for page_id, title in titles.items() if isinstance(title, str) and "://" not in title}


def _read_exchange(entry: dict[str, Any], source: HarSource, page_title: str) -> Exchange:
    held = entry.get("_held") is True
    response = entry.get("response") or _NO_RESPONSE
    content = response.get("content") or _NO_RESPONSE
    status = int(response.get("status") or 0)
    headers = response.get("headers") or []
    content_type = content.get("mimeType") or ""
    if "/" not in content_type:
        content_type = next((header["value"] for header in headers if header["name"].lower() == "content-type"), "")
    request = _read_request(entry["request"], source)
    if len(request.segments) > MAX_PATH_SEGMENTS:
        raise ValueError("the path is too long to be a route")
    resource_type = str(entry.get("_resourceType") or "").lower()
    if held or not 100 <= status <= 599:
        return Exchange(request, 0, content_type, None, [], resource_type, held, page_title, entry)
    body = read_body(content, headers, source)
    return Exchange(request, status, content_type, body, headers, resource_type, held, page_title, entry)


def _read_request(recorded: dict[str, Any], source: HarSource) -> Request:
    method = recorded["method"]
    if method not in _USUAL_METHODS and not _METHOD.fullmatch(method := method.strip()):
        raise ValueError("not an HTTP method")
    headers = {header["name"].lower(): header.get("value") or "" for header in recorded.get("headers") or ()}
    "".join(headers.values())  # the fastest way to raise TypeError for a value that is not text
    if "cookie" not in headers and (cookies := recorded.get("cookies")):
        headers["cookie"] = "; ".join(f"{cookie['name']}={cookie.get('value', '')}" for cookie in cookies)
    post_data = recorded.get("postData")
    if not post_data:
        return Request(method, recorded["url"], headers)
    mime_type = post_data.get("mimeType") or ""
    if mime_type and ("content-type" not in headers or "boundary=" in mime_type):
        headers["content-type"] = mime_type
    request = Request(method, recorded["url"], headers, read_body(post_data, recorded.get("headers") or (), source))
    if isinstance(request.value, Opaque) and post_data.get("params"):  # Charles and Fiddler write no text
        request.media = MULTIPART if media_type(headers.get("content-type", "")) == MULTIPART else FORM
        request.value = pairs_to_dict(
            (unquote_plus(part["name"]), Opaque.BINARY if part.get("fileName") else part.get("value", ""))
            for part in post_data["params"]
        )
    return request
