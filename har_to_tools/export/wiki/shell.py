"""Writes a request as a curl command for bash. No text of the request can run, or make curl read a file.

A value that the reader supplies goes through the request builder as a marker, which no encoding changes. Here it
becomes a shell variable.
"""

import re
import secrets
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Literal
from urllib.parse import quote as percent_encode

import msgspec

from har_to_tools.errors import InputError
from har_to_tools.har.bodies import FORM, MULTIPART, is_json, is_json_lines, is_xml, media_type
from har_to_tools.har.request import Request

# `text` must be set, and goes in as it is. So does `json`, such as a number, without the quotes around its marker.
# A `secret` is escaped for its place, a `file` is a path, and an `optional` text may be empty.
Kind = Literal["text", "json", "secret", "file", "optional"]
Place = Literal["plain", "url", "json", "xml"]

_NONCE = secrets.token_hex(8)  # so that no catalog can hold a marker; it is never written
_MARKER = re.compile(
    rf'(?P<quote>\\"|"|%22|){_NONCE}(?P<kind>text|json|secret|file|optional)(?P<name>[0-9a-f]+)z(?P=quote)'
)
_NAME_WORD = re.compile(r"[A-Z0-9]+")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_GLOB = re.compile(r"[\[\]{}]")
_BARE_WORD = re.compile(r"[\w/:.,+-]+", re.A)
_SPECIAL_IN_DOUBLE_QUOTES = re.compile(r'["$`\\!]')
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.A)
_PART = re.compile(
    r'\r\nContent-Disposition: form-data; name="(?P<name>[^"=]+)"(?P<file>; filename="[^"]*")?'
    r"(?:\r\nContent-Type: (?P<media>[\w.+-]+/[\w.+-]+)[^\r]*)?\r\n\r\n(?P<content>.*)\r\n",
    re.S,
)
_URL_CHARACTERS = "%/:?&=@!$'()*+,;[]{}|#"
_JQ_FILTERS = {"url": "@uri", "json": "@json[1:-1]", "xml": "@html"}
_MAX_LINE = 80  # a longer command or JSON body gets several lines
_MAX_NAME_LENGTH = 80


@lru_cache(maxsize=1024)
def variable_name(prefix: str, text: str) -> str:
    """Name a variable. The prefix keeps a site from naming one of the reader's own, such as `HOME`."""
    words = _NAME_WORD.findall((text if text.islower() else _HUMP.sub("_", text)).upper())
    return "_".join((prefix, *words))[:_MAX_NAME_LENGTH]


def variable(name: str, kind: Kind = "text") -> str:
    """Return the marker for a variable."""
    return f"{_NONCE}{kind}{name.encode().hex()}z"


def with_variable_names(text: str) -> str:
    """Replace each marker with `$NAME`, in a text that no shell reads."""
    if _NONCE not in text:
        return text
    return _MARKER.sub(lambda match: f"{_quotes(match)}${_name(match)}{_quotes(match)}", text)


def quote(text: str, place: Place = "plain") -> str:
    """Write the text as one word, with its variables. Raises `InputError` if a word cannot hold it."""
    if _NONCE not in text:
        return text if _BARE_WORD.fullmatch(text) else _literal(text)
    literals, expansions, start = [""], [], 0
    for match in _MARKER.finditer(text):
        quotes = _quotes(match)
        literals[-1] += text[start : match.start()] + quotes
        literals.append(quotes)
        expansions.append(_expansion(match, place))
        start = match.end()
    literals[-1] += text[start:]
    pairs, fixed = zip(literals, [*expansions, ""], strict=True), "".join(literals)
    if fixed.isprintable() and not _SPECIAL_IN_DOUBLE_QUOTES.search(fixed):
        return '"' + "".join(map("".join, pairs)) + '"'
    return "".join((literal and _literal(literal)) + (expansion and f'"{expansion}"') for literal, expansion in pairs)


def _name(match: re.Match[str]) -> str:
    return bytes.fromhex(match["name"]).decode()


def _quotes(match: re.Match[str]) -> str:
    return "" if match["kind"] == "json" else match["quote"]


def _expansion(match: re.Match[str], place: Place) -> str:
    if match["kind"] not in ("secret", "optional"):
        return f"${{{_name(match)}:?}}"
    if place == "plain" or match["kind"] == "optional":
        return f"${{{_name(match)}}}"
    filters = [_JQ_FILTERS[place]]
    if match["quote"] in ("%22", '\\"'):  # JSON within a form, or within JSON
        filters.insert(0, _JQ_FILTERS["json"])
    return f"""$(printf %s "${_name(match)}" | jq -Rsr {quote(" | ".join(filters))})"""


def _literal(text: str) -> str:
    if text.replace("\n", "").isprintable() and " \n" not in text:  # a wiki may drop a space at the end of a line
        return "'" + text.replace("'", "'\\''") + "'"
    if "\0" in text:
        raise InputError("A command cannot hold binary data.")
    content = text.encode(errors="surrogateescape")
    return "$'" + re.sub(rb"[^ -~]|['\\!]", lambda match: b"\\x%02x" % match[0][0], content).decode() + "'"


def curl(request: Request, options: Sequence[str] = (), origin: str = "") -> str:
    """Write the command. `options` are quoted already, and `origin` replaces the request's. Raises `InputError`."""
    url = percent_encode(request.url, safe=_URL_CHARACTERS)
    if origin:
        url = origin + url.removeprefix(request.origin)
    start = ["curl -sS"]
    if _GLOB.search(url):
        start.append("--globoff")
    if request.method == "HEAD":
        start.append("--head")
    elif request.method != "GET" or request.body:
        start.append(f"-X {quote(request.method)}")
    headers = dict(request.headers)
    body = list(_body_options(request))
    if media_type(headers.get("content-type", "")) == MULTIPART:
        del headers["content-type"]  # curl chooses the boundary
    if not body and request.method in ("POST", "PUT", "PATCH"):
        headers["content-length"] = "0"
    parts = [" ".join((*start, quote(url, "url"))), *options, *map(_header_option, headers.items()), *body]
    return " ".join(parts) if sum(map(len, parts)) < _MAX_LINE else " \\\n  ".join(parts)


@lru_cache(maxsize=256)
def _header_option(header: tuple[str, str]) -> str:
    name, value = header
    if not _HEADER_NAME.fullmatch(name):
        raise InputError("One of its headers has a name that HTTP does not allow.")
    if name == "cookie" and "=" in value:  # curl then adds those of the jar; without `=`, it would read a file
        return f"-b {quote(value)}"
    return f"-H {quote(f'{name}: {value}' if value.strip() else f'{name};')}"


def _body_options(request: Request) -> Iterator[str]:
    if request.body is None:
        return
    text = request.body if isinstance(request.body, str) else request.body.decode(errors="surrogateescape")
    content_type = request.headers.get("content-type", "")
    media = media_type(content_type)
    if _is_file(text):
        yield f"--data-binary {quote(f'@{text}')}"
    elif media == MULTIPART:
        yield from map(_part_option, text.split("--" + content_type.partition("boundary=")[2])[1:-1])
    elif is_json(media) and not is_json_lines(media):
        yield f"--data-raw {quote(indent_json(text), 'json')}"
    elif media == FORM:
        yield f"--data-raw {quote(text, 'url')}"
    else:
        yield f"--data-raw {quote(text, 'xml' if is_xml(media) else 'plain')}"


def _is_file(text: str) -> bool:
    marker = _MARKER.fullmatch(text)
    return marker is not None and marker["kind"] == "file" and not marker["quote"]


def _part_option(text: str) -> str:
    part = _PART.fullmatch(text)
    if part is None:
        raise InputError("curl cannot send one of its multipart fields.")
    name, content = part["name"], part["content"]
    media = f";type={part['media']}" if part["media"] else ""
    if _is_file(content):
        return f"-F {quote(f'{name}=@{content}{media}')}"
    if not media:
        return f"--form-string {quote(f'{name}={content}')}"
    escaped = content.replace("\\", "\\\\").replace('"', '\\"')  # within quotes, curl takes `@` and `;` as text
    return "-F " + quote(f'{name}="{escaped}"{media}')


def indent_json(text: str) -> str:
    """Spread long JSON over several lines. Any other text stays as it is."""
    try:
        return msgspec.json.format(text) if len(text) > _MAX_LINE else text
    except (ValueError, RecursionError):
        return text
