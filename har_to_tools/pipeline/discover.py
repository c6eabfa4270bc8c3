"""`discover`: a catalog from a site's URL, from spec files, or from those and recordings together."""

import asyncio
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from os import PathLike
from pathlib import Path
from typing import TypedDict, Unpack

from aiohttp.abc import AbstractResolver

from har_to_tools.auth.credentials import CredentialStore
from har_to_tools.catalog.model import Catalog
from har_to_tools.config.load import validate_settings
from har_to_tools.config.site import Login, Site
from har_to_tools.discovery.client import DiscoveryClient
from har_to_tools.discovery.search import SiteSearch
from har_to_tools.errors import InputError, NothingFoundError, SiteError
from har_to_tools.export.folder import DEFAULT_OPENAPI_VERSION
from har_to_tools.export.openapi import OpenApiVersion
from har_to_tools.har.source import is_recording
from har_to_tools.history.accumulate import SiteCatalog
from har_to_tools.history.observation import Observation
from har_to_tools.infer.overrides import Overrides
from har_to_tools.javascript.cache import ScriptCache
from har_to_tools.merge.findings import SCRIPTS_KIND, Findings, SourceSummary
from har_to_tools.parallel import without_forking
from har_to_tools.pipeline.assemble import assemble_catalog
from har_to_tools.pipeline.convert import StrPath
from har_to_tools.pipeline.output import carry_over_argument_names, carry_over_date, write_folder
from har_to_tools.pipeline.read import load_previous_catalog, read_recordings, read_traffic
from har_to_tools.pipeline.update import is_of_another_site, load_site_catalog, update_catalog
from har_to_tools.specs.documents import SpecDocument, SpecFiles
from har_to_tools.specs.reader import read_spec

Sources = StrPath | Sequence[StrPath]
_URL = re.compile(r"(https?|grpcs?)://", re.I)
_MAX_LISTED_CHANGES = 20
_NOTHING_FOUND = "Found no spec and no API call."


class DiscoverOptions(TypedDict, total=False):
    """The keyword arguments of `discover`."""

    login: Login
    site: Site  # from sites.toml: its login, hosts, deny rules, rate, CA, client certificate and proxy
    base_url: str  # where a spec's operations are served, whatever the spec says
    specs: bool  # probe for specs; default: yes
    bundles: bool  # read scripts; default: yes
    every_source: bool  # read scripts even if a spec was found
    accept: bool  # treat the symptoms of an unhealthy run as a real change
    openapi_version: OpenApiVersion
    findings: Findings  # is filled in: which sources were found, what was tried, and where spec and traffic disagree
    resolver: AbstractResolver


def is_url(source: StrPath) -> bool:
    return isinstance(source, str) and _URL.match(source.strip()) is not None


def web_url(url: str) -> str:
    """The URL with `http` in place of `grpc`, or `https` in place of `grpcs`."""
    return re.sub("^grpc", "http", url.strip(), flags=re.I)


def discover(sources: Sources, output: StrPath | None = None, **options: Unpack[DiscoverOptions]) -> Catalog:
    """Make a catalog from URLs, spec files and recordings. With `output`, also write it and its exports there.

    What a URL shows is added to the catalog in `output`, unless the site is unhealthy. Files alone replace it.
    Raises `InputError` for a bad source, and `SiteError`, or its subclass `NothingFoundError`, for a site.
    """
    run = _Run(sources, output, options)
    run.read_files()
    if _is_event_loop_running():  # as in a notebook
        with ThreadPoolExecutor(1) as thread:
            thread.submit(asyncio.run, run.search_sites()).result()
    else:
        # In this thread, Ctrl-C stops the search. With a factory, the thread's current event loop stays as it is.
        with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
            runner.run(run.search_sites())
    return run.finish()


def _is_event_loop_running() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True


async def discover_async(
    sources: Sources, output: StrPath | None = None, **options: Unpack[DiscoverOptions]
) -> Catalog:
    """The asynchronous version of `discover`. It works in threads, so it uses one core."""
    run = _Run(sources, output, options)
    await asyncio.to_thread(run.read_files)
    await run.search_sites()
    return await asyncio.to_thread(run.finish)


class _Run:
    """The steps of one `discover`, in order. Only the search needs an event loop."""

    def __init__(self, sources: Sources, output: StrPath | None, options: DiscoverOptions) -> None:
        if unknown := options.keys() - DiscoverOptions.__annotations__.keys():
            raise TypeError(f"'{min(unknown)}' is not an option")
        all_sources = [sources] if isinstance(sources, str | PathLike) else list(sources)
        self._urls = [str(source).strip() for source in all_sources if is_url(source)]
        self._files = [Path(source) for source in all_sources if not is_url(source)]
        self._folder = Path(output) if output is not None else None
        self._findings = options.get("findings") or Findings()
        base_url = options.get("base_url") or ""
        options["base_url"] = base_url and _site_at(base_url).url
        self._options = options
        self._cache = ScriptCache(self._folder)
        self._recordings: list[Path] = []
        self._traffic: Catalog | None = None
        self._known: SiteCatalog | None = None

    def read_files(self) -> None:
        """Read the specs, the recordings, and the folder's catalog that sites will add to."""
        findings, options = self._findings, self._options
        for path in self._files:
            if not path.exists():
                raise InputError(f"{path}: no such file. A URL starts with https://, http:// or grpc://.")
        recordings = self._recordings = [path for path in self._files if is_recording(path)]
        for path in self._files:
            if path not in recordings:
                _read_spec_file(path, options.get("base_url", ""), findings)

        site = options.get("site")
        login = options.get("login") or (site.login if site else Login())
        secrets, users = ([*login.secrets(), *site.secrets()], site.users) if site else (login.secrets(), {})
        traffic = self._traffic = read_traffic(recordings, self._folder, findings, secrets, users)
        if traffic:
            names = ", ".join(path.name for path in recordings)
            findings.sources.append(SourceSummary("recording", names, len(traffic.operations)))
        if traffic and not self._urls and options.get("bundles", True):
            _read_recorded_scripts(recordings, traffic, findings, self._cache)
        if self._folder and self._urls:
            self._known = load_site_catalog(self._folder)

    async def search_sites(self) -> None:
        for url in self._urls:
            site = _settings_for(url, self._urls[0], self._options)
            await _search_site(url, site, self._findings, self._traffic, self._cache, self._options)

    def finish(self) -> Catalog:
        """Merge the sources, apply the overrides, and write."""
        urls, folder, findings, options = self._urls, self._folder, self._findings, self._options
        if findings.sources or (folder and folder.exists()):  # a search that finds nothing makes no folder
            self._cache.save()
        catalog = assemble_catalog(findings, self._recordings, self._traffic, folder, options.get("site"))

        # Files are complete, so they replace the folder's catalog. A site may show only a part of its API.
        if folder and urls:
            site = _settings_for(urls[0], urls[0], options)
            catalog = _add_to_folder(folder, self._known, catalog, site, findings, options)
        elif folder and catalog:
            previous, overrides = load_previous_catalog(folder), Overrides.load_from_folder(folder)
            carry_over_argument_names(catalog, previous, findings.vocabulary, overrides, folder)
            carry_over_date(catalog, previous)
        if catalog is None:
            raise NothingFoundError(_NOTHING_FOUND) if urls else InputError(_NOTHING_FOUND)
        if folder is None:
            return catalog
        version = options.get("openapi_version", DEFAULT_OPENAPI_VERSION)
        # Reading scripts leaves the process large, and a child would copy many of its pages.
        with without_forking() if findings.bundles else nullcontext():
            return write_folder(catalog, folder, findings.vocabulary.scanner, version)


def _read_spec_file(path: Path, base_url: str, findings: Findings) -> None:
    def refuse_download(url: str) -> bytes:
        raise InputError("a local spec may not refer to a remote file")

    files = SpecFiles(SpecDocument.from_file(path), refuse_download, base_url)
    kind, catalog = read_spec(files)
    findings.add(kind, files.root.name, catalog)
    findings.notes += files.notes


def _read_recorded_scripts(recordings: list[Path], traffic: Catalog, findings: Findings, cache: ScriptCache) -> None:
    from har_to_tools.discovery.scripts import read_recorded_scripts

    catalog, findings.script_sources = read_recorded_scripts(read_recordings(recordings), traffic, cache)
    findings.add(SCRIPTS_KIND, recordings[0].name, catalog)


async def _search_site(
    url: str, site: Site, findings: Findings, traffic: Catalog | None, cache: ScriptCache, options: DiscoverOptions
) -> None:
    """Look for specs and scripts at the URL, and add them to `findings`."""
    async with DiscoveryClient(site, options.get("resolver")) as client:
        credentials = CredentialStore(client, site.origin)
        credentials.load(Catalog.empty(), site.login, "")
        client.mask = credentials.mask
        password = site.login.password.get_secret_value()
        if url.lower().startswith("grpc"):
            from har_to_tools.specs.reflection import read_by_reflection

            if password:
                credentials.add_basic(site.login.username, password)
            findings.add("gRPC reflection", site.origin, await read_by_reflection(client, site.origin))
            return
        seen = [(operation.origin, operation.path) for operation in traffic.operations] if traffic else []
        await SiteSearch(client, findings, base_url=options.get("base_url", ""), recorded=seen, cache=cache).run(
            credentials if password else None,
            specs=options.get("specs", True),
            bundles=options.get("bundles", True),
            every_source=options.get("every_source", False),
        )


def _site_at(url: str) -> Site:
    """A site with default settings. Raises `InputError` for a bad URL."""
    return validate_settings(Site, {"url": web_url(url)})


def _settings_for(url: str, first_url: str, options: DiscoverOptions) -> Site:
    """The settings for searching one URL.

    The credentials belong to the configured site, or else to the first URL. No other origin gets them.
    """
    target = _site_at(url)
    owner = options.get("site") or _site_at(first_url)
    if target.origin in owner.own_origins:
        return owner.replace(url=target.url, login=options.get("login") or owner.login)
    return owner.replace(url=target.url, login=Login(), logins={}, hosts=())


def _add_to_folder(
    folder: Path,
    known: SiteCatalog | None,
    catalog: Catalog | None,
    site: Site,
    findings: Findings,
    options: DiscoverOptions,
) -> Catalog | None:
    """Return the folder's catalog with this run added. Raises `SiteError` if an unhealthy run cannot be added."""
    needs_scripts = options.get("every_source", False) or not findings.specs
    observation = Observation(
        catalog or Catalog.empty(),
        site.origin,
        looked_for_spec=options.get("specs", True),
        lacks_part_of_spec=findings.lacks_a_spec,
        looked_for_scripts=options.get("bundles", True) and needs_scripts,
        outage="" if catalog else _NOTHING_FOUND,
        vocabulary=findings.vocabulary,
    )
    if known and is_of_another_site(known, observation, folder):
        known = None
    update = update_catalog(known, observation, folder, site, accept=options.get("accept", False))
    if known and update.known and update.problem:
        write_folder(update.known.catalog, folder)  # new overrides and deny rules still apply
        message = f"The run was unhealthy, so the catalog in {folder} was kept. {update.problem}"
        raise SiteError(message) if catalog else NothingFoundError(message)
    findings.notes += update.lines(_MAX_LISTED_CHANGES)
    return update.known.catalog if update.known else None
