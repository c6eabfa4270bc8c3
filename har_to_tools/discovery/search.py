"""Searching one site: the cheapest source first, and no further once one has answered."""

import asyncio
import json
from collections.abc import Sequence
from typing import TYPE_CHECKING
from urllib.parse import urljoin

from har_to_tools.auth.credentials import Keyring
from har_to_tools.auth.detect import Entrance
from har_to_tools.auth.pages import SIGN_IN_PATH, csrf_header
from har_to_tools.auth.sign_in import obtain_grant
from har_to_tools.catalog.model import FORMAT_VERSION, Catalog
from har_to_tools.discovery.base_url import mounted
from har_to_tools.discovery.client import Visit
from har_to_tools.discovery.probe import LESS_LIKELY, LIKELY, UNDER_PREFIX, Hit, Prober, sibling_origins
from har_to_tools.errors import InputError, PasswordRejectedError, SiteError
from har_to_tools.har.request import split_url
from har_to_tools.http.client import HttpResponse
from har_to_tools.merge.findings import BUNDLES, Findings
from har_to_tools.protocols.registry import protocol_of
from har_to_tools.specs.documents import Document, Files
from har_to_tools.specs.reader import read_spec

if TYPE_CHECKING:
    from har_to_tools.discovery.scripts import Frontend

_MAX_PREFIXES = 5
_NOTHING = Catalog(FORMAT_VERSION, "", [])


class Search:
    """`seen` has the origin and path of calls that were recorded, and `scripts` the scripts that a browser loaded."""

    def __init__(
        self,
        visit: Visit,
        findings: Findings,
        *,
        base_url: str = "",
        seen: Sequence[tuple[str, str]] = (),
        scripts: Sequence[str] = (),
    ) -> None:
        self._visit, self._findings, self._base_url = visit, findings, base_url
        self._seen, self._scripts = list(seen), list(scripts)
        self._prober = Prober(visit)
        self._frontend: Frontend | None = None
        self._keyring: Keyring | None = None  # until the password has been used

    async def run(
        self, keyring: Keyring | None, *, specs: bool = True, bundles: bool = True, both: bool = False
    ) -> None:
        """`keyring` is given where there is a password to sign in with."""
        visit, before = self._visit, len(self._findings.specs)
        try:
            self._page = await visit.open(visit.site.url, "text/html, */*")
            self._keyring = keyring
            if specs:
                await self._read(await self._find_spec())
            found = self._findings.specs[before:]
            if not found:
                await self._sign_in()
            elif not all(map(_takes_password, found)):
                await self._learn_the_way_in(found)
            if bundles and (both or not found):
                frontend = await self._read_frontend()
                self._findings.add(BUNDLES, self._page.request.origin, frontend.catalog)
                self._findings.notes += frontend.notes
        finally:
            self._findings.tried |= visit.tried
        strangers = {split_url(url)[0] for url in visit.locked} - visit.trusted - visit.app_headers.keys()
        self._findings.notes += [
            f"{origin} wants credentials, and was sent none. If it is the site's own, add this to the site in "
            f"sites.toml, or pass --trust {origin}:  hosts = {json.dumps([*visit.site.hosts, origin])}"
            for origin in sorted(strangers)
            if not self._findings.specs[before:]
        ]

    async def _find_spec(self) -> Hit:
        """Each step costs more than the one before."""
        if self._page.status in (401, 403):
            await self._sign_in()
        steps = (self._at_the_url, self._at_likely_paths, self._behind_the_login, self._where_scripts_point)
        for step in steps:
            if (hit := await step()).documents:
                return hit
        return Hit()

    async def _at_likely_paths(self) -> Hit:
        """The others can wait if these show that the site wants a sign-in."""
        hit = await self._prober.first_hit(self._under_roots(LIKELY))
        is_locked = self._keyring is not None and bool(self._visit.locked)
        others = (self._page.request.origin + path for path in LESS_LIKELY)
        return hit if hit.documents or is_locked else await self._prober.first_hit(others)

    async def _behind_the_login(self) -> Hit:
        locked, prober = list(self._visit.locked), self._prober
        if not await self._sign_in():
            return await prober.first_hit(url for url in self._under_roots(LESS_LIKELY) if url not in self._visit.tried)
        if (hit := await self._at_the_url()).documents or (hit := await self._of_graphql()).documents:
            return hit
        likely = [*locked[: len(LIKELY)], *self._under_roots(LIKELY)]
        return await prober.first_hit([*likely, *self._under_prefixes(), *self._under_roots(LESS_LIKELY)])

    async def _where_scripts_point(self) -> Hit:
        visit, places = self._visit, (await self._read_frontend()).places
        if (hit := await self._of_graphql()).documents:
            return hit
        origins = [*visit.site.hosts, *(origin for origin, _ in places.candidates), *sibling_origins(places.origin)]
        urls = [*self._under_prefixes(), *(origin + path for path in (*LIKELY, "/graphql") for origin in origins)]
        urls += [f"{origin}{path}?wsdl" for origin, path in self._seen if path.lower().endswith((".asmx", ".svc"))][:8]
        return await self._prober.first_hit(url for url in urls if url not in visit.tried)

    async def _of_graphql(self) -> Hit:
        if not (self._frontend and self._frontend.speaks_graphql):
            return Hit()
        return await self._prober.introspect("".join(self._frontend.places.graphql), is_known=True)

    def _under_prefixes(self) -> list[str]:
        """None until the scripts have been read."""
        places = self._frontend and self._frontend.places
        bases = (
            [origin + path for origin, path in dict.fromkeys((places.base, *places.candidates)) if path]
            if places
            else []
        )
        return [base + suffix for suffix in UNDER_PREFIX for base in bases[:_MAX_PREFIXES]]

    async def _at_the_url(self) -> Hit:
        """The URL may be a spec, its viewer, or a GraphQL or SOAP endpoint."""
        page, url = self._page, self._visit.site.url
        hit = await self._prober.look_into(page) if page.status == 200 else Hit()
        is_app = (
            page.status == 200
            and "html" in page.media
            and not any(word in page.text.lower() for word in ("graphiql", "wsdl"))
        )
        if hit.documents or is_app or "?" in url or (split_url(url)[1] == "/" and page.status == 404):
            return hit
        hit = await self._prober.introspect(url)
        return hit if hit.documents else await self._prober.look_at(f"{url}?wsdl")

    def _under_roots(self, paths: list[str]) -> list[str]:
        """Under the app's own folder too, and under the first folder of that."""
        origin, path, _ = split_url(self._page.request.url if self._page.status == 200 else self._visit.site.url)
        steps = [step for step in path.split("/")[1:] if step and "." not in step]
        steps = steps[: next((at for at, step in enumerate(steps) if SIGN_IN_PATH.search(step)), len(steps))]
        roots = dict.fromkeys((origin, *(f"{origin}/{'/'.join(steps[:depth])}" for depth in (1, len(steps)) if steps)))
        is_unsure = SIGN_IN_PATH.search(path) is not None  # `/user/login` is seldom in a folder `/user`
        ranked = [
            (rank + 8 * (is_unsure and root != origin), root + suffix)
            for rank, suffix in enumerate(paths)
            for root in roots
        ]
        return [url for _, url in sorted(ranked, key=lambda pair: pair[0])]

    async def _read(self, hit: Hit) -> None:
        findings = self._findings
        findings.notes += [f"{url.partition('?')[0]} is listed as a spec, and gave none." for url in hit.missed]
        findings.lacks_a_spec |= bool(hit.missed)
        for document in hit.documents:
            try:
                document.check_encoding()
                if (text := self._visit.masked(document.text)) != document.text:  # it may be written for whoever asks
                    document = Document(document.url, text.encode())
                files = Files(document, self._visit.downloader(), self._base_url)
                kind, catalog = await asyncio.to_thread(read_spec, files)
            except InputError as error:
                if document.url == self._page.request.url:
                    raise
                findings.notes.append(str(error))
                findings.lacks_a_spec = True
            else:
                findings.add(
                    kind,
                    document.name,
                    catalog if files.names_base else await mounted(self._visit, catalog, document.url),
                )
                findings.notes += files.notes
                findings.lacks_a_spec |= files.lacks_a_file

    async def _learn_the_way_in(self, specs: list[Catalog]) -> None:
        """The spec is in hand, so this only serves `call`. A wrong password is an error all the same."""
        try:
            await self._sign_in(specs)
        except PasswordRejectedError:
            raise
        except SiteError as error:
            self._findings.notes.append(str(error))

    async def _sign_in(self, specs: Sequence[Catalog] = ()) -> bool:
        """At most once. Says whether this call did."""
        keyring, self._keyring = self._keyring, None
        if keyring is None:
            return False
        visit, login = self._visit, self._visit.site.login
        if login.method in ("api", "oauth2"):
            with visit.signing_in():
                await obtain_grant(login, visit, _NOTHING, keyring)
        else:
            entrance = Entrance(visit, keyring)
            await entrance.enter(self._page, specs, self._bundled)
            self._findings.login_form = entrance.form
            self._findings.notes.append(
                f"Signed in by {entrance.way}." if entrance.way else "No way to sign in was found, so none was used."
            )
            if not entrance.way:
                return False
        self._page = await self._landing()
        if self._findings.login_form and "authorization" not in visit.credentials:
            self._findings.csrf_header = csrf_header(visit.cookies_for(self._page.request.url), self._page.text)
        if self._frontend:
            self._frontend.is_stale = True
        return True

    async def _landing(self) -> HttpResponse:
        page = await self._visit.open(self._visit.site.url, "text/html, */*")
        is_still_outside = SIGN_IN_PATH.search(page.request.path)
        return await self._visit.open(urljoin(page.request.url, "/"), "text/html, */*") if is_still_outside else page

    async def _bundled(self) -> Catalog:
        return (await self._read_frontend()).catalog

    async def _read_frontend(self) -> "Frontend":
        from har_to_tools.discovery.scripts import Frontend

        self._frontend = self._frontend or Frontend(self._visit, self._seen, self._scripts)
        await self._frontend.read(self._page)
        return self._frontend


def _takes_password(spec: Catalog) -> bool:
    """Whether `call --user` will know from the spec alone how to sign in."""
    carries_login = any(protocol_of(one).carries_login for one in spec.operations)
    return carries_login or spec.login_form is not None or any(one.kind == "basic" for one in spec.security.values())
