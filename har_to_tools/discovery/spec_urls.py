"""Finds the URLs of specs in a documentation page, in its configuration, or in a list of APIs."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any
from urllib.parse import urljoin

from selectolax.lexbor import LexborHTMLParser

from har_to_tools.http.client import HttpResponse

_MAX_URLS = 200
_MAX_EMBEDDED_CANDIDATES = 8
_MAX_ELEMENT_TEXT = 500
# A viewer is a documentation page that renders a spec, such as Swagger UI.
_VIEWER_NAME = re.compile(r"swagger|redoc|rapi-?doc|scalar|elements-api|openapi|asyncapi", re.I)
_VIEWER_SCRIPT = re.compile(r"(?:init(?:ializer)?|config|^index)\.js", re.I)  # the script that configures it
_URL_ATTRIBUTES = ("spec-url", "data-url", "data-source", "data-spec-url", "apidescriptionurl")
_URL_SETTING = re.compile(
    r"""(?:\b(?:url|configUrl|specUrl|spec-url)["']?\s*[:=]|Redoc\.init\()\s*["'`]([^"'`\s]{1,300})["'`]"""
)
_EMBEDDED_SPEC = re.compile(r"""["']?(?:swaggerDoc|spec)["']?\s*[:=]\s*(?=\{\s*")""")


def find_spec_urls(response: HttpResponse, page_url: str) -> list[str]:
    """Return the URLs in a response that may be specs, or may lead to specs.

    Relative URLs are resolved against `page_url`. For a viewer's script, that is the URL of the viewer.
    """
    urls: Iterable[str] = ()
    if isinstance(response.value, dict | list):
        urls = _urls_in_index(response.value)
    elif "html" in response.media:
        urls = _urls_in_page(response.text)
    elif "script" in response.media and _VIEWER_NAME.search(response.text):
        urls = _URL_SETTING.findall(response.text)
    return list(dict.fromkeys(resolve_urls(page_url, urls)))[:_MAX_URLS]


def resolve_urls(base_url: str, urls: Iterable[str]) -> Iterator[str]:
    """Resolve URLs against a base URL. Those that are malformed, or are not HTTP, are left out."""
    for url in urls:
        with suppress(ValueError):
            resolved = urljoin(base_url, url.strip())
            if resolved.startswith(("http://", "https://")):
                yield resolved


def extract_embedded_spec(response: HttpResponse) -> bytes | None:
    """Return the spec that a page or a script contains, as those of NestJS and static Redoc pages do."""
    if not _VIEWER_NAME.search(response.text):
        return None
    for match in islice(_EMBEDDED_SPEC.finditer(response.text), _MAX_EMBEDDED_CANDIDATES):
        with suppress(ValueError, RecursionError):
            value, _ = json.JSONDecoder().raw_decode(response.text, match.end())
            spec = value.get("data", value)
            if isinstance(spec, dict) and "paths" in spec:
                return json.dumps(spec).encode()
    return None


def _urls_in_index(index: dict[str, Any] | list[Any]) -> Iterator[str]:
    """Yield the URLs in an RFC 9727 link set, in Springdoc's configuration, or in Springfox's list of resources."""
    entries = []
    for link_context in _objects_in(index.get("linkset") if isinstance(index, dict) else index):
        entries += _objects_in(link_context.get("service-desc")) + _objects_in(link_context.get("item"))
    if isinstance(index, list):
        entries += [resource for resource in _objects_in(index) if "swaggerVersion" in resource]
    else:
        entries += _objects_in(index.get("urls"))
        if "configUrl" in index:  # with a single spec, the configuration has its `url`
            entries.append(index)
    for entry in entries:
        url = entry.get("href") or entry.get("url") or entry.get("location")
        if isinstance(url, str):
            yield url


def _objects_in(array: Any) -> list[dict[str, Any]]:
    return [item for item in array if isinstance(item, dict)] if isinstance(array, list) else []


def _urls_in_page(html: str) -> Iterator[str]:
    page = LexborHTMLParser(html)
    for link in page.css("link[rel=service-desc], link[rel=api-catalog]"):
        yield link.attrs.get("href") or ""
    if not _is_viewer(page):
        return
    for attribute in _URL_ATTRIBUTES:
        for element in page.css(f"[{attribute}]"):
            yield element.attrs.get(attribute) or ""
    for script in page.css("script"):
        script_url = script.attrs.get("src") or ""
        if _VIEWER_SCRIPT.search(script_url.rpartition("/")[2]):
            yield script_url
        else:
            yield from _URL_SETTING.findall(script.text())


def _is_viewer(page: LexborHTMLParser) -> bool:
    elements = page.css("script[src], link[href], title, redoc, rapi-doc, [id*=swagger]")
    return any(_VIEWER_NAME.search((element.html or "")[:_MAX_ELEMENT_TEXT]) for element in elements)
