"""Streaming the entries of a HAR, whichever program wrote it."""

import base64
import re
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import unquote_plus

from har_to_tools.errors import InputError
from har_to_tools.har.bodies import FORM, MULTIPART, Opaque, fields, media_type
from har_to_tools.har.entries import CutShortError, DamagedError, NotHarError, open_log
from har_to_tools.har.request import Request
from har_to_tools.har.source import Source

MAX_PATH_SEGMENTS = 64
_METHOD = re.compile(r"[A-Za-z][\w-]{0,39}")
_NO_RESPONSE: dict[str, Any] = {}


@dataclass(slots=True)
class Exchange:
    request: Request
    status: int  # 0 where no real response was recorded
    content_type: str
    body: str | bytes | None
    response_headers: list[dict[str, Any]]
    resource_type: str
    held: bool
    page_title: str
    entry: dict[str, Any]


@dataclass
class ReadReport:
    entries: int = 0
    broken: int = 0
    cut_short: list[str] = field(default_factory=list)


def read_exchanges(source: Source, report: ReadReport) -> Iterator[Exchange]:
    """Yield the HTTP exchanges. A broken entry is counted; a file that stops early gives what it has."""
    before = report.entries
    try:
        log, entries = open_log(source.stream)
        titles = _page_titles(log)
        for entry in entries:
            report.entries += 1
            try:
                if entry["request"]["url"][:4].lower().startswith(("http", "ws:", "wss:")):
                    yield _exchange(entry, source, titles.get(entry.get("pageref"), "") if titles else "")
            except (KeyError, TypeError, ValueError, AttributeError, OverflowError):
                report.broken += 1
    except NotHarError:
        raise source.not_a_har() from None
    except UnicodeDecodeError:
        raise source.not_text() from None
    except (CutShortError, EOFError):
        if report.entries == before:
            raise InputError(f"{source.name} stops before its first entry ends.") from None
        report.cut_short.append(source.name)
    except (DamagedError, OSError, zlib.error, zipfile.BadZipFile) as error:
        raise InputError(f"{source.name} cannot be read after entry {report.entries - before}: {error}.") from None


def _page_titles(log: dict[str, Any]) -> dict[object, str]:
    """Browsers write a page's URL where its title should be."""
    pages = log["pages"] if isinstance(log.get("pages"), list) else []
    titles = {str(page.get("id")): page.get("title") for page in pages if isinstance(page, dict)}
    return {key: title for key, title in titles.items() if isinstance(title, str) and "://" not in title}


def _exchange(entry: dict[str, Any], source: Source, page: str) -> Exchange:
    held = entry.get("_held") is True
    response = entry.get("response") or _NO_RESPONSE
    content = response.get("content") or _NO_RESPONSE
    status = int(response.get("status") or 0)
    headers = response.get("headers") or []
    content_type = content.get("mimeType") or ""
    if "/" not in content_type:
        content_type = next((h["value"] for h in headers if h["name"].lower() == "content-type"), "")
    request = _request(entry["request"], source)
    if len(request.segments) > MAX_PATH_SEGMENTS:
        raise ValueError("the path is too long to be a route")
    kind = str(entry.get("_resourceType") or "").lower()
    if held or not 100 <= status <= 599:
        return Exchange(request, 0, content_type, None, [], kind, held, page, entry)
    return Exchange(request, status, content_type, _text(content, source), headers, kind, held, page, entry)


def _text(holder: dict[str, Any], source: Source) -> str | bytes | None:
    text = holder.get("text")
    if not text:
        name = holder.get("_file") or holder.get("_sha1")
        return source.attachment(name) if name else None
    if not isinstance(text, str):
        raise TypeError("a body must be text")
    if (encoding := holder.get("encoding") or holder.get("_encoding")) and encoding.lower() == "base64":
        try:
            return base64.b64decode("".join(text.split()), validate=True)
        except ValueError:  # some exporters keep the label after decoding
            return text
    return text


def _request(recorded: dict[str, Any], source: Source) -> Request:
    method = recorded["method"].strip()
    if method != "GET" and not _METHOD.fullmatch(method):
        raise ValueError("not an HTTP method")
    headers = {header["name"].lower(): header.get("value") or "" for header in recorded.get("headers") or ()}
    "".join(headers.values())  # refuses values that are not text
    if "cookie" not in headers and (cookies := recorded.get("cookies")):
        headers["cookie"] = "; ".join(f"{cookie['name']}={cookie.get('value', '')}" for cookie in cookies)
    sent = recorded.get("postData")
    if not sent:
        return Request(method, recorded["url"], headers)
    declared = sent.get("mimeType") or ""
    if declared and ("content-type" not in headers or "boundary=" in declared):
        headers["content-type"] = declared
    request = Request(method, recorded["url"], headers, _text(sent, source))
    if isinstance(request.value, Opaque) and sent.get("params"):  # Charles and Fiddler write no text
        request.media = MULTIPART if media_type(headers.get("content-type", "")) == MULTIPART else FORM
        request.value = fields(
            (unquote_plus(part["name"]), Opaque.BINARY if part.get("fileName") else part.get("value", ""))
            for part in sent["params"]
        )
    return request
