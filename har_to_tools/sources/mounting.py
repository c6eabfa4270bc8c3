"""Finding by a few reads under which path an API is served."""

import re
from itertools import takewhile

from msgspec.structs import replace

from har_to_tools.catalog.model import Catalog
from har_to_tools.har.request import split_url
from har_to_tools.net.http import Reply
from har_to_tools.net.pages import SIGN_IN_PATH
from har_to_tools.sources.visit import Visit, may_try

_SAMPLES = 2
_OF_DOCS = re.compile(r"doc|swagger|openapi|schema|^v[23]$")


def presence(reply: Reply | None) -> int:
    """How surely the route is there: 0 for a 404 or the app's shell, and 1 for a refusal, which any path may get."""
    if reply is None or reply.status == 404 or ("html" in reply.media and reply.status != 405):
        return 0
    return 3 if reply.status < 300 or reply.status in (400, 405, 422) else 1


async def mounted(visit: Visit, spec: Catalog, location: str) -> Catalog:
    """For a spec that names no base path. An API within a larger app, or behind a proxy, may not know its own."""
    origin, path, _ = split_url(location)
    reads = [
        one.path for one in spec.find(method="GET", read_only=True) if one.origin == origin and "{" not in one.path
    ]
    samples = sorted((one for one in reads if one != "/" and may_try(one) and not SIGN_IN_PATH.search(one)), key=len)[
        :_SAMPLES
    ]
    folders = list(takewhile(lambda name: not _OF_DOCS.search(name), path.split("/")[1:-1]))
    for prefix in dict.fromkeys(
        ("", *("/" + "/".join(folders[:depth]) for depth in range(1, len(folders) + 1)), "/api")
    ):
        for sample in samples:
            if prefix + sample != path and presence(await visit.try_call(origin + prefix + sample)):
                moved = [
                    replace(one, path=prefix + one.path) if one.origin == origin else one for one in spec.operations
                ]
                return replace(spec, operations=moved)
    return spec
