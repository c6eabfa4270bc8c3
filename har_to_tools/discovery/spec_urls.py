"""Where a documentation page, its settings or a catalog of APIs says that the specs are."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import urljoin

from selectolax.lexbor import LexborHTMLParser

from har_to_tools.http.client import HttpResponse

MAX_POINTERS = 200
_VIEWER = re.compile(r"swagger|redoc|rapi-?doc|scalar|elements-api|openapi|asyncapi", re.I)
_ATTRIBUTES = ("spec-url", "data-url", "data-source", "data-spec-url", "apidescriptionurl")
_SETTING = re.compile(
    r"""(?:\b(?:url|configUrl|specUrl|spec-url)["']?\s*[:=]|Redoc\.init\()\s*["'`]([^"'`\s]{1,300})["'`]"""
)
_OWN_SCRIPT = re.compile(r"(?:init(?:ializer)?|config|^index)\.js", re.I)
_EMBEDDED = re.compile(r"""["']?(?:swaggerDoc|spec)["']?\s*[:=]\s*(?=\{\s*")""")


def pointers_in(response: HttpResponse, page: str) -> list[str]:
    """`page` is what relative addresses start from; for a viewer's script, that is the viewer."""
    if isinstance(response.value, dict | list):
        found = list(_listed(response.value))
    elif "html" in response.media:
        found = list(_on_page(response.text))
    else:
        found = _SETTING.findall(response.text) if "script" in response.media and _VIEWER.search(response.text) else []
    return list(dict.fromkeys(absolute(page, found)))[:MAX_POINTERS]


def absolute(base: str, addresses: list[str]) -> Iterator[str]:
    for address in addresses:
        with suppress(ValueError):
            if (url := urljoin(base, address.strip())).startswith(("http://", "https://")):
                yield url


def embedded_spec(response: HttpResponse) -> bytes | None:
    """NestJS, and Redoc's static pages, hold the spec itself."""
    for found in list(_EMBEDDED.finditer(response.text))[:8] if _VIEWER.search(response.text) else ():
        with suppress(ValueError, RecursionError):
            value = json.JSONDecoder().raw_decode(response.text, found.end())[0]
            value = value.get("data", value)
            if isinstance(value, dict) and "paths" in value:
                return json.dumps(value).encode()
    return None


def _listed(value: Any) -> Iterator[str]:
    """Springdoc's `urls`, Springfox's resources, and the link set of RFC 9727."""

    def each(holder: Any, key: str) -> list[dict[str, Any]]:
        items = holder.get(key) if isinstance(holder, dict) else holder
        return [one for one in items if isinstance(one, dict)] if isinstance(items, list) else []

    links = [one for entry in each(value, "linkset") for key in ("service-desc", "item") for one in each(entry, key)]
    groups = [one for one in each(value, "urls") if isinstance(value, dict) or "swaggerVersion" in one]
    single = [value] if isinstance(value, dict) and "configUrl" in value else []
    addresses = (one.get("href") or one.get("url") or one.get("location") for one in (*links, *groups, *single))
    yield from (one for one in addresses if isinstance(one, str))


def _on_page(html: str) -> Iterator[str]:
    page = LexborHTMLParser(html)
    for link in page.css("link[rel=service-desc], link[rel=api-catalog]"):
        yield link.attrs.get("href") or ""
    marks = (node.html or "" for node in page.css("script[src], link[href], title, redoc, rapi-doc, [id*=swagger]"))
    if not any(_VIEWER.search(mark[:500]) for mark in marks):
        return
    for name in _ATTRIBUTES:
        yield from (node.attrs.get(name) or "" for node in page.css(f"[{name}]"))
    for script in page.css("script"):
        source = script.attrs.get("src") or ""
        yield from [source] if _OWN_SCRIPT.search(source.rpartition("/")[2]) else _SETTING.findall(script.text())
