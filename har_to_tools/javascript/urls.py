"""From the text of an address, holes and all, to a path template."""

import re
from dataclasses import dataclass

from har_to_tools.catalog.aliases import unused
from har_to_tools.catalog.model import SLOT
from har_to_tools.har.noise import is_asset_path
from har_to_tools.har.request import Request, split_url
from har_to_tools.javascript.values import Hole, Text
from har_to_tools.words.lexicon import is_prefix
from har_to_tools.words.sensitive import JWT
from har_to_tools.words.splitting import is_version, looks_like_identifier, singular, snake_case, wordset

_ORIGIN = re.compile(r"(?:(https?|wss?):|\0:|\0(?=//\0))?//([^/]+)")
_NO_API = re.compile(r"/(?:(?:text|application|image|audio|video)/[\w.+-]+$|__)")  # media types, and tools' own routes
_SELECTORS = wordset("name slug tag key code uuid")
_SEGMENT = re.compile(r"[\w.~$@:!()+,='\0-]+")
_SLOT = re.compile(r"\{([A-Za-z_][\w.-]*)\}|(?<=/):([A-Za-z_]\w*)")
_SAYS_NOTHING = wordset("value data current props params state length target item payload string default result")


@dataclass(frozen=True)
class Address:
    origin: str  # empty unless the code names it
    path: str
    is_rooted: bool  # the code writes a slash first
    follows_base: bool  # something unknown comes before it
    query: tuple[str, ...]
    guessed: tuple[str, ...]  # the parameters of the path that are named only by their place


def address_of(text: Text) -> Address | None:
    names: list[str] = []
    outline = ""
    for part in text.parts:
        if isinstance(part, Hole):
            names.append(part.name)
        else:
            names += [found[1] or found[2] for found in _SLOT.finditer(part)]
        outline += "\0" if isinstance(part, Hole) else _SLOT.sub("\0", part.replace("\0", " "))
    outline, _, query = outline.partition("#")[0].partition("?")
    origin = ""
    if found := _ORIGIN.match(outline):
        origin = "" if "\0" in found[0] else split_url(f"{found[1] or 'https'}://{found[2]}")[0]
    start = found.end() if found else len(outline) - len(outline.lstrip("\0"))
    if not start and outline.startswith("/\0/") and not names[0]:  # the folder that the app is served from
        start = 2
    del names[: outline.count("\0", 0, start)]
    rest = outline[start:].removeprefix("./")
    path = _template([one for one in rest.split("/") if one], names)
    if not path or _NO_API.match(path) or is_asset_path(Request("GET", f"http://-{path}")):
        return None
    keys = tuple(dict.fromkeys(re.findall(r"(?:^|&)([A-Za-z_$][\w.\[\]-]*)=", query)))
    guessed = tuple(name for name in SLOT.findall(path) if name not in names)
    path += "/" * rest.endswith("/")
    return Address(origin, path, rest.startswith("/"), bool(start) and not origin, keys, guessed)


def _template(segments: list[str], names: list[str]) -> str:
    """Empty unless it looks like a path of an API."""
    if segments and re.search(r"\w\0+$", segments[-1]) and not re.search(r"[_-]\0+$", segments[-1]):
        segments[-1] = segments[-1].rstrip("\0")  # a query, built elsewhere
    fixed = [one for one in segments if "\0" not in one and not is_prefix(one) and not is_version(one)]
    if not all(map(_SEGMENT.fullmatch, segments)) or {".", ".."} & set(segments) or len(segments) > 16:
        return ""
    if not any(re.search(r"[^\W\d_]{2}", one) for one in fixed):
        return ""
    unnamed, taken, written, before = iter(names), set[str](), [], "item"

    def slot(found: re.Match[str]) -> str:
        own, *_ = (next(unnamed, "") for _ in found[0])
        is_telling = own.isascii() and own.replace("-", "_").isidentifier() and own.lower() not in _SAYS_NOTHING
        by_place = before if before in _SELECTORS else f"{singular(snake_case(before))}_id".lstrip("_")
        return f"{{{unused(own if is_telling else by_place, taken)}}}"

    for segment in segments:
        # A record's id, or a key, that someone wrote into the code is not for publishing.
        is_value = (len(segment) >= 16 and looks_like_identifier(segment)) or "@" in segment[1:] or JWT.search(segment)
        written.append(
            f"{{{unused('id', taken)}}}" if is_value and "\0" not in segment else re.sub("\0+", slot, segment)
        )
        before = before if "\0" in segment else segment
    return "/" + "/".join(written)
