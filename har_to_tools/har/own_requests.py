"""The requests that a crawl sent on its own initiative. Their entries have the path template that it filled."""

from har_to_tools.har.reader import Exchange
from har_to_tools.har.request import Request

TEMPLATE_FIELD = "_template"
NO_TEMPLATE = "-"  # of a request for a path that does not exist, which shows how the site refuses one
UNKNOWN_WORD = "zqxother"  # a value that no argument takes, so that the error lists those that it does


def asks_for_choices(request: Request) -> bool:
    """Whether the request has the unknown word. Then it is no example of a call, even if it worked."""
    return UNKNOWN_WORD in request.url or UNKNOWN_WORD in request.text


def parameter_indexes(exchange: Exchange) -> frozenset[int]:
    """The indexes of the path segments that the crawler filled with ids. Empty if the app sent the request."""
    template = exchange.entry.get(TEMPLATE_FIELD)
    segments = [part for part in template.split("/") if part] if isinstance(template, str) else []
    if len(segments) != len(exchange.request.segments):
        return frozenset()
    return frozenset(index for index, part in enumerate(segments) if part[0] == "{" and part[-1] == "}")
