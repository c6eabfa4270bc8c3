"""Builds the requests for one catalog: where each call goes, and which origins get the credentials."""

from collections import Counter
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from har_to_tools.catalog.model import Catalog, Operation
from har_to_tools.catalog.signature import BoundArguments
from har_to_tools.config.site import Site, check_web_url
from har_to_tools.errors import InputError
from har_to_tools.har.request import Request, as_http, split_url
from har_to_tools.http.domains import is_same_site
from har_to_tools.protocols.request import RequestCredentials, build_request, fill_path


class RequestBuilder:
    """Builds requests for a catalog's operations. `base_url`, if given, replaces the catalog's main origin."""

    def __init__(self, catalog: Catalog, base_url: str | None, site: Site | None) -> None:
        self.catalog = catalog
        self._catalog_origin = _main_origin(catalog, site)
        self._base_url = None if base_url is None else _validate_base_url(base_url)
        if self._base_url:
            self.main_origin = split_url(self._base_url)[0]
            self.trusted_origins = {self.main_origin}
        else:
            self.main_origin = self._catalog_origin
            self.trusted_origins = _trusted_origins(catalog, self.main_origin, site)

    @property
    def is_redirected(self) -> bool:
        """Whether `base_url` names another server than the catalog does."""
        return self._catalog_origin not in ("", self.main_origin)

    def build(self, operation: Operation, bound: BoundArguments, credentials: RequestCredentials) -> Request:
        return build_request(operation, self.catalog, self.base_url_for(operation), bound, credentials)

    def fill_path(self, operation: Operation, values: Mapping[str, Any]) -> Operation:
        return fill_path(operation, values)

    def base_url_for(self, operation: Operation) -> str:
        """Return what goes before the operation's path."""
        origin = as_http(operation.origin)
        if self._base_url is None:
            if not origin:
                raise InputError(f"The catalog does not say where {operation.name} is served. Give --base-url.")
            if (urlsplit(origin).hostname or "").endswith(".invalid"):
                raise InputError(f"The host of {operation.name} is not published. Give --base-url.")
            return origin
        if origin not in ("", self._catalog_origin):
            raise InputError(
                f"{operation.name} is on {operation.origin}, and --base-url stands only for {self._catalog_origin}."
            )
        base_path = urlsplit(self._base_url).path
        includes_base_path = f"{operation.path}/".startswith(f"{base_path}/")
        return self.main_origin if includes_base_path else self._base_url

    def rebase(self, url: str) -> str:
        """Move a URL of the catalog to the origin that --base-url names."""
        if url and split_url(url)[0] == self._catalog_origin:
            return self.main_origin + url.removeprefix(self._catalog_origin)
        return url


def _main_origin(catalog: Catalog, site: Site | None) -> str:
    """Return the origin with the most operations. The site's own origins come first."""
    counts: Counter[str] = Counter()
    for origin, count in Counter(operation.origin for operation in catalog.operations if operation.origin).items():
        counts[as_http(origin)] += count
    origins = [origin for origin, _ in counts.most_common()]
    for origin in origins:
        if site and origin in site.own_origins:
            return origin
    return origins[0] if origins else ""


def _trusted_origins(catalog: Catalog, main_origin: str, site: Site | None) -> set[str]:
    """Return the origins that get the credentials."""
    secured = (
        operation for operation in catalog.operations if operation.security or catalog.is_sign_in_operation(operation)
    )
    with_credentials = set(map(as_http, {operation.origin for operation in secured}))
    if catalog.login_form:
        with_credentials.add(split_url(catalog.login_form.url)[0])
    # A third party may take a bearer token too, but it must not get this site's token.
    same_site = {origin for origin in with_credentials - {main_origin} if is_same_site(main_origin, origin)}
    return {main_origin, *same_site, *(site.sign_in_origins if site else ())}


def _validate_base_url(base_url: str) -> str:
    """Check it as the `url` of a site is checked, and return it without a query or a trailing slash."""
    try:
        url = check_web_url(as_http(base_url))
    except ValueError as error:
        raise InputError(f"--base-url {error}.") from None
    origin, path, _ = split_url(url)
    return origin + path.rstrip("/")
