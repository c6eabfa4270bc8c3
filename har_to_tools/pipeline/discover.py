"""A catalog from a site's URL, from specs, or from those and recordings together."""

import asyncio
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from os import PathLike
from pathlib import Path
from typing import Any, TypedDict, Unpack

from aiohttp.abc import AbstractResolver

from har_to_tools.auth.credentials import Keyring
from har_to_tools.catalog.model import Catalog
from har_to_tools.config.load import validate
from har_to_tools.config.site import Login, Site
from har_to_tools.discovery.client import Visit
from har_to_tools.discovery.search import Search
from har_to_tools.errors import InputError, NothingFoundError, SiteError
from har_to_tools.export.folder import write_outputs
from har_to_tools.export.openapi import OpenApiVersion
from har_to_tools.har.source import is_recording
from har_to_tools.history.accumulate import Known
from har_to_tools.history.observation import Observation
from har_to_tools.infer.overrides import Overrides
from har_to_tools.merge.findings import BUNDLES, Findings, Source
from har_to_tools.pipeline.assemble import assemble, exchanges_of, traffic_of
from har_to_tools.pipeline.convert import StrPath, carry_over, previous_catalog
from har_to_tools.pipeline.output import write_folder
from har_to_tools.pipeline.update import is_of_another_site, known_in, update_catalog
from har_to_tools.specs.documents import Document, Files
from har_to_tools.specs.reader import read_spec

Sources = StrPath | Sequence[StrPath]
_URL = re.compile(r"(https?|grpcs?)://", re.I)
_CHANGES_LISTED = 20
_NOTHING_FOUND = "No spec, and no call to an API, was found."


class DiscoverOptions(TypedDict, total=False):
    login: Login
    site: Site  # from sites.toml: its login, hosts, deny rules, rate, CA, client certificate and proxy
    base_url: str  # where a spec's operations are served, whatever it says
    specs: bool  # probe for specs; default: yes
    bundles: bool  # read scripts; default: yes
    every_source: bool  # read scripts even where a spec was found
    accept: bool  # what makes the run unhealthy is a real change
    openapi_version: OpenApiVersion
    findings: Findings  # is filled in: which source answered, what was tried, and where spec and traffic disagree
    resolver: AbstractResolver


def is_url(source: StrPath) -> bool:
    return isinstance(source, str) and _URL.match(source.strip()) is not None


def web_url(url: str) -> str:
    return re.sub("^grpc", "http", url.strip(), flags=re.I)


def discover(sources: Sources, output: StrPath | None = None, **options: Unpack[DiscoverOptions]) -> Catalog:
    """Each source is a URL, a spec file or a recording. With `output`, also write the catalog and its exports there.

    What a URL shows is added to the catalog that `output` has, unless the site is unhealthy.
    Raises `InputError` for a bad source, and `SiteError`, or its subclass `NothingFoundError`, for a site.
    """
    with ThreadPoolExecutor(1) as thread:  # so that it also works where a loop is running, as in a notebook
        return thread.submit(asyncio.run, discover_async(sources, output, **options)).result()


async def discover_async(
    sources: Sources, output: StrPath | None = None, **options: Unpack[DiscoverOptions]
) -> Catalog:
    if unknown := options.keys() - DiscoverOptions.__annotations__.keys():
        raise TypeError(f"'{min(unknown)}' is not an option")
    given = [sources] if isinstance(sources, str | PathLike) else list(sources)
    folder, findings = Path(output) if output is not None else None, options.get("findings") or Findings()
    base_url = options.get("base_url") and _site(options.get("base_url", ""), {}).url
    files = [Path(one) for one in given if not is_url(one)]
    if missing := next((path for path in files if not path.exists()), None):
        raise InputError(f"{missing}: no such file. A URL starts with https://, http:// or grpc://.")
    recordings = list(filter(is_recording, files))
    for path in (path for path in files if path not in recordings):
        await asyncio.to_thread(_read_file, path, base_url or "", findings)
    login = options.get("login") or (options["site"].login if options.get("site") else Login())
    traffic = await asyncio.to_thread(traffic_of, recordings, folder, findings, login.secrets())
    if traffic:
        findings.sources.append(
            Source("recording", ", ".join(path.name for path in recordings), len(traffic.operations))
        )
    urls = [str(one).strip() for one in given if is_url(one)]
    known = known_in(folder) if folder and urls else None
    for url in urls:
        await _search(
            url, _site(url, options, first=urls[0]), findings, traffic, options | {"base_url": base_url or ""}
        )
    if traffic and not urls and options.get("bundles", True):
        from har_to_tools.discovery.scripts import scripts_in

        findings.add(
            BUNDLES, recordings[0].name, await asyncio.to_thread(scripts_in, exchanges_of(recordings), traffic)
        )
    catalog = await asyncio.to_thread(assemble, findings, recordings, traffic, folder, options.get("site"))
    if folder and urls:
        catalog = await asyncio.to_thread(_added_to, folder, known, catalog, _site(urls[0], options), findings, options)
    elif folder and catalog:  # files say all that there is to know, so they replace the catalog
        carry_over(previous_catalog(folder), catalog, findings.vocabulary, Overrides.of_folder(folder), folder)
    if catalog is None:
        raise (NothingFoundError if urls else InputError)(_NOTHING_FOUND)
    if folder:
        version, scanner = options.get("openapi_version", "3.0.3"), findings.vocabulary.scanner
        await asyncio.to_thread(write_outputs, catalog, folder, openapi_version=version, scanner=scanner)
    return catalog


def _added_to(
    folder: Path, known: Known | None, found: Catalog | None, site: Site, findings: Findings, options: DiscoverOptions
) -> Catalog | None:
    reads_scripts = options.get("every_source", False) or not findings.specs
    observed = Observation(
        found or Catalog.empty(),
        site.origin,
        sought_spec=options.get("specs", True),
        lacks_part_of_spec=findings.lacks_a_spec,
        sought_scripts=options.get("bundles", True) and reads_scripts,
        outage="" if found else _NOTHING_FOUND,
        vocabulary=findings.vocabulary,
    )
    if known and is_of_another_site(known, observed, folder):
        known = None
    update = update_catalog(known, observed, folder, site, accept=options.get("accept", False))
    if known and update.known and update.problem:
        write_folder(update.known.catalog, folder)  # overrides and deny rules hold all the same
        message = f"The run was unhealthy, so the catalog in {folder} was kept. {update.problem}"
        raise SiteError(message) if found else NothingFoundError(message)
    findings.notes += update.lines(_CHANGES_LISTED)
    return update.known.catalog if update.known else None


def _site(url: str, options: DiscoverOptions, first: str = "") -> Site:
    """The credentials belong to the configured site, or else to the first URL. No other origin gets them."""
    plain = validate(Site, {"url": web_url(url)})
    owner = options.get("site") or validate(Site, {"url": web_url(first or url)})
    is_own = plain.origin in owner.own_origins
    settings: dict[str, Any] = {"login": (options.get("login") or owner.login) if is_own else Login()}
    return owner.model_copy(update={"url": plain.url, "hosts": owner.hosts if is_own else ()} | settings)


def _read_file(path: Path, base_url: str, findings: Findings) -> None:
    def never(url: str) -> bytes:
        raise InputError("a local spec is given no remote file")

    files = Files(Document.of_file(path), never, base_url)
    kind, catalog = read_spec(files)
    findings.add(kind, files.root.name, catalog)
    findings.notes += files.notes


async def _search(url: str, site: Site, findings: Findings, traffic: Catalog | None, options: DiscoverOptions) -> None:
    async with Visit(site, options.get("resolver")) as visit:
        keyring = Keyring(visit, site.origin)
        keyring.load(Catalog.empty(), site.login, "")
        visit.masked = keyring.masked
        password = site.login.password.get_secret_value()
        if url.lower().startswith("grpc"):
            from har_to_tools.specs.reflection import reflect

            if password:
                keyring.carry_basic(site.login.username, password)
            findings.add("gRPC reflection", site.origin, await reflect(visit, site.origin))
            return
        seen = [(one.origin, one.path) for one in traffic.operations] if traffic else []
        await Search(visit, findings, base_url=options.get("base_url", ""), seen=seen).run(
            keyring if password else None,
            specs=options.get("specs", True),
            bundles=options.get("bundles", True),
            both=options.get("every_source", False),
        )
