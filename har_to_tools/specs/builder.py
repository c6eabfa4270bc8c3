"""Operations that no request has shown, named and judged by the same rules as recorded ones."""

import re
from collections.abc import Iterable
from typing import Any
from urllib.parse import quote, unquote, urljoin, urlsplit

from har_to_tools.catalog.aliases import spelled, unused
from har_to_tools.catalog.model import FORMAT_VERSION, SLOT, Binding, Catalog, Evidence, Operation, Parameter
from har_to_tools.har.request import split_url
from har_to_tools.http.domains import is_same_site
from har_to_tools.infer.endpoint import Endpoint
from har_to_tools.infer.names import Wording, word_route
from har_to_tools.infer.routes import Route, Slot
from har_to_tools.infer.segments import PARAMETER, pieces
from har_to_tools.privacy.masking import Masker
from har_to_tools.protocols.base import Call
from har_to_tools.protocols.registry import protocol_of
from har_to_tools.safety.operations import doubt_posted_takes, is_destructive
from har_to_tools.safety.verdict import Effect
from har_to_tools.specs.documents import Files
from har_to_tools.words.splitting import snake_case

MAX_DESCRIPTION = 1_000
GUESSED = {"type": "string", "description": "Its name is a guess."}
_CREDENTIAL = re.compile(r"(?i)\b(bearer|basic) +[\w+/=.-]{16,}")


def prose(text: Any, limit: int = MAX_DESCRIPTION) -> str:
    """A spec's own words, on one line and without the tokens that authors paste into them."""
    words = " ".join(text[: 4 * limit].split()) if isinstance(text, str) else ""
    words = words and _CREDENTIAL.sub(r"\1 ***", Masker().text(words.encode(errors="replace").decode()))
    return words if len(words) <= limit else f"{words[: limit - 1]}…"


def clean_path(path: str) -> str:
    parts = SLOT.split("/" + path.removeprefix("/"))
    literals = (quote(part, "/%$@:!()+,='*;~", errors="replace") for part in parts[::2])
    return "".join(
        f"{text}{{{slot}}}" if slot else text for text, slot in zip(literals, [*parts[1::2], ""], strict=True)
    )


def wording(operation: Operation) -> Wording:
    segments = (unquote(SLOT.sub("{}", segment)) for segment in operation.path.split("/") if segment)
    steps = tuple(PARAMETER if "{}" in piece else piece for segment in segments for piece in pieces(segment))
    slots = tuple(Slot(name, (), ()) for name in SLOT.findall(operation.path))
    call = Call(operation.binding.call, None)
    endpoint = Endpoint(operation.method, operation.origin, steps, protocol_of(operation), call, "")
    return word_route(Route(steps, slots, [endpoint], False), reads=operation.effect == "read")


def draft(
    method: str,
    origin: str,
    path: str,
    effect: Effect,
    evidence: Evidence,
    binding: Binding | None = None,
    **given: Any,
) -> Operation:
    """`given` has any other field. Words that it lacks are made from the route."""
    operation = Operation("", method, origin, path, "", "", effect, evidence, binding=binding or Binding())
    own_name = given.pop("name", "")
    is_worded = snake_case(own_name) and given.get("summary") and given.get("tag")
    words = Wording([""], "", "") if is_worded else wording(operation)
    operation.name = spelled(snake_case(own_name)) if snake_case(own_name) else words.names[0]
    operation.summary, operation.tag = given.pop("summary", "") or words.summary, given.pop("tag", "") or words.tag
    for key, value in given.items():
        setattr(operation, key, value)
    said = (*SLOT.sub("", path).split("/")[-2:], operation.binding.call, own_name)
    operation.destructive = effect != "read" and is_destructive(method, said)
    stated = {one.name: one for one in operation.parameters if one.location == "path"}
    slots = [stated.get(name) or Parameter(name, "path", {"type": "string"}, True) for name in SLOT.findall(path)]
    operation.parameters = [
        *{one.name: one for one in slots}.values(),
        *{(one.location, one.name): one for one in operation.parameters if one.location != "path"}.values(),
    ]
    return operation


def first_by_route(operations: Iterable[Operation]) -> dict[tuple[str, ...], Operation]:
    """Of two operations on one route, the first stays."""
    found: dict[tuple[str, ...], Operation] = {}
    for one in operations:
        found.setdefault(one.key, one)
    return found


def name_apart(operations: Iterable[Operation], taken: set[str]) -> None:
    """In this order, each keeps its name if that is free, or else takes one from its route."""
    for one in operations:
        options = wording(one).names[:-1] if one.name in taken else ()
        one.name = unused(next((name for name in options if name not in taken), one.name), taken)


def catalog_of(title: str, operations: Iterable[Operation], **parts: Any) -> Catalog:
    distinct = first_by_route(operations)
    doubt_posted_takes(list(distinct.values()))
    name_apart(sorted(distinct.values(), key=lambda one: (one.path.count("/"), one.key)), set())
    return Catalog(FORMAT_VERSION, title, sorted(distinct.values(), key=lambda one: one.key), **parts)


def server(files: Files, stated: Iterable[str]) -> tuple[str, str]:
    """The origin and base path for calls. A remote spec cannot send them, with the credentials, to a stranger."""
    own = files.root.origin
    urls = [files.base_url] if files.base_url else [urljoin(files.root.url, one) if own else one for one in stated]
    places = [(_origin(url), clean_path(urlsplit(url).path).rstrip("/")) for url in urls] or [(own, "")]
    files.names_base |= any(path for _, path in places)
    if files.base_url or not own:
        return next((place for place in places if place[0]), places[0])
    near = [place for place in places if place[0] and is_same_site(own, place[0])]
    if near:
        return next((place for place in near if place[0].partition(":")[2] == own.partition(":")[2]), near[0])
    files.note(f"The spec names the server {places[0][0]}. Calls go to {own}; to change that, give --base-url.")
    return own, places[0][1]


def _origin(url: str) -> str:
    try:
        return split_url(re.sub(r"^grpc", "http", url))[0]
    except ValueError:
        return ""
