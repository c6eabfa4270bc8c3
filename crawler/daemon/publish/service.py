"""JSON requests to a service that the user configured."""

import json
from typing import Any

from har_to_tools.config.site import Site
from har_to_tools.errors import SiteError
from har_to_tools.har.request import Request
from har_to_tools.http.client import Http


class StatusError(SiteError):
    def __init__(self, request: Request, status: int) -> None:
        super().__init__(f"{request.origin} answered a {request.method} with status {status}.")
        self.status = status


def connect(site: Site) -> Http:
    """By way of the site's proxy, and trusting its CA."""
    return Http(rate=10, timeout=60, ca_file=site.ca_file, proxy=site.proxy)


async def exchange(http: Http, method: str, url: str, body: object = None, authorization: str = "") -> Any:
    """An error names the origin alone, since a webhook's path is its secret. No redirect is followed."""
    headers = {"accept": "application/json", "content-type": "application/json", "authorization": authorization}
    request = Request(method, url, headers, None if body is None else json.dumps(body).encode())
    response = await http.send(request)
    if not 200 <= response.status < 300:
        raise StatusError(request, response.status)
    return response.value
