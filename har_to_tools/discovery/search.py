"""Searches one site for its specs and scripts. It tries the cheapest source first, and stops at the first spec."""

import asyncio
import json
from collections.abc import Sequence
from itertools import takewhile
from operator import itemgetter
from typing import TYPE_CHECKING
from urllib.parse import urljoin

from har_to_tools.auth.credentials import BASIC, CredentialStore
from har_to_tools.auth.csrf import csrf_header
from har_to_tools.auth.detect import LoginFinder
from har_to_tools.auth.methods import takes_basic
from har_to_tools.auth.sign_in import sign_in_by_grant
from har_to_tools.catalog.aliases import claim_unique_name
from har_to_tools.catalog.model import Catalog
from har_to_tools.discovery.base_url import add_missing_base_path
from har_to_tools.discovery.client import DiscoveryClient
from har_to_tools.discovery.probe import (
    LESS_LIKELY_PATHS,
    LIKELY_PATHS,
    PATHS_UNDER_API_BASE,
    FoundSpecs,
    SpecProber,
    sibling_origins,
)
from har_to_tools.errors import CredentialsRejectedError, InputError, SiteError
from har_to_tools.har.request import split_url
from har_to_tools.http.client import HttpResponse
from har_to_tools.javascript.cache import ScriptCache
from har_to_tools.merge.findings import SCRIPTS_KIND, Findings
from har_to_tools.protocols.registry import protocol_of
from har_to_tools.specs.documents import SpecDocument, SpecFiles
from har_to_tools.specs.reader import read_spec
from har_to_tools.words.sign_in import is_login_path

if TYPE_CHECKING:
    from har_to_tools.discovery.scripts import Frontend

_ACCEPT_PAGE = "text/html, */*"
_MAX_API_BASES = 5
_MAX_SOAP_ENDPOINTS = 8
_UNLIKELY_ROOT_PENALTY = 8  # a path under an unlikely root is probed as if it stood this much later in its list


class SiteSearch:
    """One search of a site, which adds its results to `findings`.

    `base_url` overrides the servers that a spec names. `recorded` has the origin and path of each recorded call, and
    `loaded_scripts` the URLs of the scripts that a browser loaded.
    """

    _page: HttpResponse  # the site's start page; set by `run`, and again after signing in

    def __init__(
        self,
        client: DiscoveryClient,
        findings: Findings,
        *,
        base_url: str = "",
        recorded: Sequence[tuple[str, str]] = (),
        loaded_scripts: Sequence[str] = (),
        cache: ScriptCache | None = None,
    ) -> None:
        self._client = client
        self._findings = findings
        self._base_url = base_url
        self._recorded = list(recorded)
        self._loaded_scripts = list(loaded_scripts)
        self._cache = cache or ScriptCache()
        self._prober = SpecProber(client)
        self._frontend: Frontend | None = None
        self._unused_credentials: CredentialStore | None = None  # None once the password has been tried

    async def run(
        self,
        credentials: CredentialStore | None,
        *,
        specs: bool = True,
        bundles: bool = True,
        every_source: bool = False,
    ) -> None:
        """Run the search. Pass `credentials` if there is a password to sign in with.

        `specs` probes for specs, and `bundles` reads the scripts if no spec is found.
        `every_source` reads them in any case.
        """
        try:
            self._page = await self._client.open(self._client.site.url, _ACCEPT_PAGE)
            self._unused_credentials = credentials
            catalogs = await self._add_specs(await self._find_specs()) if specs else []
            if not catalogs:
                await self._sign_in()
            elif not all(map(_describes_sign_in, catalogs)):
                await self._detect_login(catalogs)
            if bundles and (every_source or not catalogs):
                await self._add_scripts()
        finally:
            self._findings.tried |= {url: str(result) for url, result in self._client.probe_results.items()}
        if credentials and credentials.has_basic:  # calls send the password in this way only if the catalog shows it
            for catalog in (*self._findings.specs, *self._findings.bundles):
                if not takes_basic(catalog):
                    catalog.security[claim_unique_name("basic", set(catalog.security))] = BASIC
        if not catalogs:
            self._note_untrusted_origins()

    async def follow_crawl(self, recorded: list[tuple[str, str]], loaded_scripts: list[str]) -> None:
        """Search with what a crawl has seen so far. Call it again when that has grown: only what is new is done."""
        self._recorded[:], self._loaded_scripts[:] = recorded, loaded_scripts
        specs = self._client.site.specs
        if self._frontend is None:
            self._findings.specs, self._findings.sources, self._findings.notes = [], [], []  # of a failed attempt
            await self.run(None, specs=specs, every_source=True)
            return
        self._frontend.is_stale = True
        if specs and not (self._findings.specs or self._findings.lacks_a_spec):
            await self._add_specs(await self._try_urls_from_scripts())
        await self._add_scripts()

    async def _add_scripts(self) -> None:
        """Put what the scripts show into the findings, in the place of what they showed before."""
        frontend, findings = await self._read_frontend(), self._findings
        findings.bundles = []
        findings.sources = [source for source in findings.sources if source.kind != SCRIPTS_KIND]
        findings.add(SCRIPTS_KIND, self._page.request.origin, frontend.catalog)
        findings.notes += [note for note in frontend.notes if note not in findings.notes]
        findings.script_sources |= frontend.sources

    def _note_untrusted_origins(self) -> None:
        """Tell the user how to trust each origin that asked for credentials and got none."""
        client = self._client
        untrusted = (
            {split_url(url)[0] for url in client.auth_challenges} - client.trusted_origins - client.app_headers.keys()
        )
        for origin in sorted(untrusted):
            self._findings.notes.append(
                f"{origin} requires credentials, but none were sent to it. If it belongs to the site, pass "
                f"--trust {origin} or add this to the site in sites.toml:  "
                f"hosts = {json.dumps([*client.site.hosts, origin])}"
            )

    # Finding specs

    async def _find_specs(self) -> FoundSpecs:
        if self._page.status in (401, 403):
            await self._sign_in()
        # Each step costs more than the one before.
        for step in (self._try_site_url, self._try_usual_paths, self._try_signed_in, self._try_urls_from_scripts):
            specs = await step()
            if specs.documents:
                return specs
        return FoundSpecs()

    async def _try_site_url(self) -> FoundSpecs:
        """Try the URL that the user gave. It may be a spec, a spec's viewer, or a GraphQL or SOAP endpoint."""
        page, url = self._page, self._client.site.url
        specs = await self._prober.search_response(page) if page.status == 200 else FoundSpecs()
        is_missing_root = split_url(url)[1] == "/" and page.status == 404
        if specs.documents or _is_app_page(page) or "?" in url or is_missing_root:
            return specs
        specs = await self._prober.probe_graphql(url)
        return specs if specs.documents else await self._prober.probe_url(f"{url}?wsdl")

    async def _try_usual_paths(self) -> FoundSpecs:
        """Try the paths that frameworks use. The less likely ones wait if the site turns out to need a sign-in."""
        specs = await self._prober.find_first(self._urls_under_roots(LIKELY_PATHS))
        should_sign_in = self._unused_credentials is not None and bool(self._client.auth_challenges)
        if specs.documents or should_sign_in:
            return specs
        return await self._prober.find_first(self._page.request.origin + path for path in LESS_LIKELY_PATHS)

    async def _try_signed_in(self) -> FoundSpecs:
        """Sign in and try again. If that is not possible, try only the usual paths that are left."""
        refused_urls = list(self._client.auth_challenges)
        if not await self._sign_in():
            return await self._try_new_urls(self._urls_under_roots(LESS_LIKELY_PATHS))
        for step in (self._try_site_url, self._try_graphql_endpoint):
            specs = await step()
            if specs.documents:
                return specs
        urls = [
            *refused_urls[: len(LIKELY_PATHS)],
            *self._urls_under_roots(LIKELY_PATHS),
            *self._urls_under_api_bases(),
            *self._urls_under_roots(LESS_LIKELY_PATHS),
        ]
        return await self._prober.find_first(urls)

    async def _try_urls_from_scripts(self) -> FoundSpecs:
        """Try the base URLs and origins that the scripts and the recorded calls use, and sibling hosts."""
        location = (await self._read_frontend()).location
        specs = await self._try_graphql_endpoint()
        if specs.documents:
            return specs
        origins = [
            *self._client.site.hosts,
            *(origin for origin, _ in location.candidates),
            *sibling_origins(location.origin),
        ]
        soap_endpoints = [origin + path for origin, path in self._recorded if path.lower().endswith((".asmx", ".svc"))]
        urls = self._urls_under_api_bases()
        urls += [origin + path for path in (*LIKELY_PATHS, "/graphql") for origin in origins]
        urls += [f"{url}?wsdl" for url in soap_endpoints[:_MAX_SOAP_ENDPOINTS]]
        return await self._try_new_urls(urls)

    async def _try_graphql_endpoint(self) -> FoundSpecs:
        """Introspect the app's GraphQL endpoint, if its scripts have been read and it has one."""
        if self._frontend is None or not self._frontend.uses_graphql:
            return FoundSpecs()
        origin, path = self._frontend.location.graphql_endpoint
        return await self._prober.introspect(origin + path)

    async def _try_new_urls(self, urls: list[str]) -> FoundSpecs:
        return await self._prober.find_first(url for url in urls if url not in self._client.probe_results)

    def _urls_under_roots(self, paths: list[str]) -> list[str]:
        """Put each path under the origin, under the first segment of the app's base path, and under all of it."""
        origin, page_path, _ = split_url(self._page.request.url if self._page.status == 200 else self._client.site.url)
        roots = [origin]
        if segments := _base_path_segments(page_path):
            roots += dict.fromkeys([f"{origin}/{segments[0]}", f"{origin}/{'/'.join(segments)}"])
        # The app with the login page `/user/login` seldom has the base path `/user`.
        penalty = _UNLIKELY_ROOT_PENALTY if is_login_path(page_path) else 0
        ranked = []
        for rank, path in enumerate(paths):
            ranked += [(rank if root == origin else rank + penalty, root + path) for root in roots]
        return [url for _, url in sorted(ranked, key=itemgetter(0))]

    def _urls_under_api_bases(self) -> list[str]:
        """Return the usual URLs of specs under the API's likely base URLs. There are none until scripts are read."""
        if self._frontend is None:
            return []
        location = self._frontend.location
        base_urls = [origin + path for origin, path in dict.fromkeys((location.base, *location.candidates)) if path]
        return [base_url + path for path in PATHS_UNDER_API_BASE for base_url in base_urls[:_MAX_API_BASES]]

    # Reading specs and scripts

    async def _add_specs(self, specs: FoundSpecs) -> list[Catalog]:
        """Read the specs into the findings, and return their catalogs.

        A spec that cannot be read only gives a note, unless it is the URL that the user gave.
        """
        findings = self._findings
        for url in specs.missing_urls:
            findings.notes.append(f"{url.partition('?')[0]} is listed as a spec, but did not return one.")
            findings.lacks_a_spec = True
        catalogs = []
        for document in specs.documents:
            try:
                document.check_encoding()
                files = SpecFiles(self._mask_credentials(document), self._client.make_downloader(), self._base_url)
                format_name, catalog = await asyncio.to_thread(read_spec, files)
            except InputError as error:
                if document.url == self._page.request.url:
                    raise
                findings.notes.append(str(error))
                findings.lacks_a_spec = True
                continue
            if not files.has_base_path:
                catalog = await add_missing_base_path(self._client, catalog, document.url)
            catalogs.append(catalog)
            findings.add(format_name, document.name, catalog)
            findings.notes += files.notes
            findings.lacks_a_spec |= files.has_missing_file
        return catalogs

    def _mask_credentials(self, document: SpecDocument) -> SpecDocument:
        """Mask the session's credentials in a spec. A server may generate it for the user who asks."""
        text = self._client.mask(document.text)
        return document if text == document.text else SpecDocument(document.url, text.encode())

    async def _read_frontend(self) -> "Frontend":
        from har_to_tools.discovery.scripts import Frontend  # imported late: it is not needed if a spec is found

        self._frontend = self._frontend or Frontend(self._client, self._recorded, self._loaded_scripts, self._cache)
        await self._frontend.refresh(self._page)
        return self._frontend

    async def _read_script_catalog(self) -> Catalog:
        return (await self._read_frontend()).catalog

    # Signing in

    async def _detect_login(self, specs: list[Catalog]) -> None:
        """Sign in although the spec has been read, so that the catalog can tell `call` how to do it.

        A failure only gives a note, but a wrong password is still an error.
        """
        try:
            await self._sign_in(specs)
        except CredentialsRejectedError:
            raise
        except SiteError as error:
            self._findings.notes.append(str(error))

    async def _sign_in(self, specs: Sequence[Catalog] = ()) -> bool:
        """Sign in, unless there is no password or it has been tried. Return whether this call signed in."""
        credentials, self._unused_credentials = self._unused_credentials, None
        if credentials is None:
            return False
        client, login = self._client, self._client.site.login
        if login.method in ("api", "oauth2"):
            with client.signing_in():
                await sign_in_by_grant(login, client, Catalog.empty(), credentials)
        else:
            login_finder = LoginFinder(client, credentials)
            await login_finder.sign_in(self._page, specs, self._read_script_catalog)
            self._findings.login_form = login_finder.form
            if not login_finder.signed_in_by:
                self._findings.notes.append("No way to sign in was found, so none was used.")
                return False
            self._findings.notes.append(f"Signed in by {login_finder.signed_in_by}.")
        self._page = await self._open_landing_page()
        if self._findings.login_form and "authorization" not in client.credentials:
            self._findings.csrf_header = csrf_header(client.cookies_for(self._page.request.url), self._page)
        if self._frontend:
            self._frontend.is_stale = True
        return True

    async def _open_landing_page(self) -> HttpResponse:
        """Open the site's URL after signing in. If that is the login page, open the root instead."""
        page = await self._client.open(self._client.site.url, _ACCEPT_PAGE)
        if is_login_path(page.request.path):
            return await self._client.open(urljoin(page.request.url, "/"), _ACCEPT_PAGE)
        return page


def _is_app_page(page: HttpResponse) -> bool:
    """Whether a response is an ordinary page, and not the help page of a GraphQL or SOAP endpoint."""
    if page.status != 200 or "html" not in page.media:
        return False
    text = page.text.lower()
    return "graphiql" not in text and "wsdl" not in text


def _base_path_segments(page_path: str) -> list[str]:
    """Return the segments of a page's path, without file names, up to any segment that is about signing in."""
    segments = (segment for segment in page_path.split("/") if segment and "." not in segment)
    return list(takewhile(lambda segment: not is_login_path(segment), segments))


def _describes_sign_in(spec: Catalog) -> bool:
    """Whether the spec alone tells `call --user` how to sign in."""
    return (
        spec.login_form is not None
        or any(scheme.kind == "basic" for scheme in spec.security.values())
        or any(protocol_of(operation).carries_login for operation in spec.operations)
    )
