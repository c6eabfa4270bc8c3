"""Where each call goes, and which origins get the credentials."""

import re
from collections import Counter
from urllib.parse import urlsplit

from har_to_tools.catalog.model import Catalog, Operation
from har_to_tools.config.load import validate
from har_to_tools.config.site import Site
from har_to_tools.errors import InputError
from har_to_tools.har.request import split_url
from har_to_tools.http.domains import is_same_site


class Destinations:
    def __init__(self, catalog: Catalog, base_url: str | None, site: Site | None) -> None:
        counts = Counter(_web(operation.origin) for operation in catalog.operations if operation.origin)
        own = [origin for origin, _ in counts.most_common() if site and origin in site.own_origins]
        self._recorded = next(iter(own), counts.most_common(1)[0][0] if counts else "")
        self._base_url = _checked(base_url) if base_url is not None else None
        self.main = split_url(self._base_url)[0] if self._base_url else self._recorded
        signed = {_web(operation.origin) for operation in catalog.operations if operation.security}
        signed |= {_web(one.origin) for one in catalog.operations if catalog.signs_in_by(one)}
        signed |= {split_url(catalog.login_form.url)[0]} if catalog.login_form else set()
        # A third party may take a bearer token too, but not this site's.
        related = {origin for origin in signed - {self._recorded} if is_same_site(self._recorded, origin)}
        self.trusted = {self.main} if self._base_url else {self.main, *related, *(site.sign_in_origins if site else ())}

    def base_for(self, operation: Operation) -> str:
        """What goes before the operation's path."""
        origin = _web(operation.origin)
        if self._base_url is None:
            if not origin:
                raise InputError(f"The catalog does not say where {operation.name} is served. Give --base-url.")
            return origin
        if origin not in ("", self._recorded):
            raise InputError(
                f"{operation.name} is on {operation.origin}, and --base-url stands only for {self._recorded}."
            )
        prefix = urlsplit(self._base_url).path
        return self.main if f"{operation.path}/".startswith(f"{prefix}/") else self._base_url

    def moved(self, url: str) -> str:
        """A URL of the catalog, on the origin that --base-url names."""
        return self.main + url.removeprefix(self._recorded) if split_url(url)[0] == self._recorded else url


def _web(origin: str) -> str:
    """A WebSocket or gRPC call opens as an HTTP request, and has the same credentials."""
    return re.sub(r"^(?:ws|grpc)(s?):", r"http\1:", origin)


def _checked(base_url: str) -> str:
    try:
        origin, path, _ = split_url(validate(Site, {"url": _web(base_url)}).url)
    except InputError as error:
        raise InputError(f"--base-url {str(error).removeprefix('url ')}") from None
    return origin + path.rstrip("/")
