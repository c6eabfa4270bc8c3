"""Tells "no such route" from "no such record", by the site's response to a path that certainly does not exist."""

import re
from typing import NamedTuple

from crawler.gate.exchange import GateExchange
from har_to_tools.har.request import Request
from har_to_tools.words.lexicon import is_api_prefix

_NOWHERE = "/00000000-0000-4000-8000-000000000000" * 2 + "/details"
_VARYING_WORD = re.compile(r"[\w:.+-]*\d[\w:.+-]*|\b(GET|POST)\b")  # times, trace ids, and the method
_COMPARED_BYTES = 2_000


class Refusal(NamedTuple):
    """A response without what differs from one request to the next."""

    status: int
    media: str
    text: str

    @classmethod
    def of(cls, exchange: GateExchange) -> "Refusal":
        request, response = exchange.request, exchange.response
        text = response.body[:_COMPARED_BYTES].decode(errors="replace").replace("\\/", "/")
        for path in (request.path, "/".join(["", *request.segments])):
            text = text.replace(path.lstrip("/"), "")
        text = _VARYING_WORD.sub("", text)
        return cls(
            response.status, response.media, text or response.header("etag") or response.header("content-length")
        )


def url_of_no_route(request: Request) -> str:
    """A URL in the same API as the request, which no app has."""
    prefixes = [index + 1 for index, segment in enumerate(request.segments[:4]) if is_api_prefix(segment)]
    return "/".join([request.origin, *request.segments[: max(prefixes, default=0)]]) + _NOWHERE


def is_missing(answers: set[Refusal], no_route: Refusal | None, others: set[Refusal]) -> bool:
    """Whether an operation that only got these `answers` does not exist. `others` are all the site's 404s."""
    if answers and all(answer.status in (405, 501) for answer in answers):
        return True
    if no_route is None or answers != {no_route}:
        return False
    if no_route.status == 200:  # the app's shell, which a missing record would not get
        return "html" in no_route.media and bool(no_route.text)
    # Many servers say the same of a missing record. Only one that is seen to say something else gives evidence.
    return no_route.status == 404 and any(other != no_route and "json" in other.media for other in others)
