"""JSON requests to the services that the user configured: Confluence and the webhook."""

import json
from typing import Any

from har_to_tools.config.site import Site
from har_to_tools.errors import SiteError
from har_to_tools.har.request import Request
from har_to_tools.http.client import HttpClient


class StatusError(SiteError):
    """The response's status was not 2xx. The message names only the origin, because a webhook's path is secret."""

    def __init__(self, request: Request, status: int) -> None:
        super().__init__(f"{request.origin} responded to a {request.method} with status {status}.")
        self.status = status


def connect(site: Site) -> HttpClient:
    """Return an HTTP client that uses the site's proxy and trusts its CA."""
    return HttpClient(rate=10, timeout=60, ca_file=site.ca_file, proxy=site.proxy)


async def send_json(http: HttpClient, method: str, url: str, body: object = None, authorization: str = "") -> Any:
    """Send a JSON request and return the decoded response. Redirects are not followed."""
    headers = {"accept": "application/json", "content-type": "application/json", "authorization": authorization}
    request = Request(method, url, headers, None if body is None else json.dumps(body).encode())
    response = await http.send(request)
    if not 200 <= response.status < 300:
        raise StatusError(request, response.status)
    return response.value
