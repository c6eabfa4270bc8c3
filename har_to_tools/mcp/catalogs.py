"""The catalogs that the MCP server offers. Each is reloaded when it changes."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from threading import Lock
from typing import Self

from har_to_tools.catalog.aliases import claim_unique_name, served_names
from har_to_tools.catalog.model import FILE_NAME, STORE_NAME, Catalog, Operation, Selection
from har_to_tools.catalog.search import SearchIndex
from har_to_tools.catalog.search_terms import Profile, Profiler
from har_to_tools.catalog.signature import tool_names
from har_to_tools.client.permissions import Access, Permissions
from har_to_tools.errors import InputError, did_you_mean
from har_to_tools.export.hits import Hits
from har_to_tools.mcp.callers import Caller
from har_to_tools.memory import without_cycle_collection

_log = logging.getLogger(__name__)

MAX_QUOTED_NAME_LENGTH = 100  # an error repeats no more than this of a name that a client sent
_MAX_NAMES_LISTED = 40


class CatalogSource(ABC):
    """What holds the catalogs of one or more sites. Both methods may raise `InputError`."""

    may_block = False  # whether it may have to wait for a server or a lock

    @abstractmethod
    def revisions(self) -> Mapping[str, object]:
        """For each site, a value that changes whenever its catalog does."""

    @abstractmethod
    def load(self, site: str) -> Catalog: ...


@dataclass(frozen=True)
class _FileSource(CatalogSource):
    file: Path
    site: str

    def revisions(self) -> Mapping[str, object]:
        return {self.site: file_fingerprint(self.file)}

    def load(self, site: str) -> Catalog:
        return Catalog.load(self.file)


def file_fingerprint(file: Path) -> object:
    """Return a value that changes whenever the file does."""
    try:
        stat = file.stat()
    except OSError:
        return None
    return stat.st_ino, stat.st_mtime_ns, stat.st_size


def find_catalog_source(path: Path) -> CatalogSource:
    """Return the source for a catalog, a history database, or a folder with either. A database gives all its sites."""
    if path.name == STORE_NAME or ((path / STORE_NAME).is_file() and not (path / FILE_NAME).is_file()):
        from har_to_tools.history.store import Store
        from har_to_tools.mcp.stored_catalogs import StoreSource

        return StoreSource(Store(path if path.is_dir() else path.parent))
    file = path / FILE_NAME if path.is_dir() else path
    return _FileSource(file, file.resolve().parent.name if file.name == FILE_NAME else file.stem)


@dataclass(frozen=True)
class ServedOperation:
    """An operation, with the site and catalog that it belongs to."""

    id: str  # the tool's name, with the prefix `site.` if there are several sites
    site: str
    operation: Operation
    catalog: Catalog


class _RememberingProfiler(Profiler):
    def __init__(self, catalog: Catalog) -> None:
        super().__init__(catalog)
        self._profiles: dict[str, Profile] = {}

    def profile(self, operation: Operation) -> Profile:
        if operation.name not in self._profiles:
            self._profiles[operation.name] = super().profile(operation)
        return self._profiles[operation.name]


class _ServedSite:
    """What is derived from one site's catalog. It passes from one snapshot to the next until that catalog changes."""

    def __init__(self, site: str, catalog: Catalog, prefix: str, selection: Selection) -> None:
        self.catalog, self.prefix = catalog, prefix
        names = tool_names(catalog)
        self.entries = [
            ServedOperation(prefix + names[operation.name], site, operation, catalog)
            for operation in catalog.find(**selection)
        ]
        self.profiler = _RememberingProfiler(catalog)

    @cached_property
    def hits(self) -> Hits:
        return Hits(self.catalog, {entry.operation.name: entry.id for entry in self.entries})


class _Search:
    """The search over some sites. Its index is made when it is first needed, by any thread."""

    _indexing = Lock()  # searches share their sites' profilers

    def __init__(self, sites: Sequence[_ServedSite]) -> None:
        self.entries = [entry for site in sites for entry in site.entries]
        self._profilers = {id(site.catalog): site.profiler for site in sites}
        self.built: SearchIndex | None = None

    def index(self) -> SearchIndex:
        if self.built is None:
            with self._indexing, without_cycle_collection():
                operations = ((entry.operation, entry.catalog) for entry in self.entries)
                self.built = self.built or SearchIndex(operations, lambda catalog: self._profilers[id(catalog)])
        return self.built


class CatalogSnapshot:
    """The served operations at one moment. It never changes, so a reload does not affect a call in progress."""

    def __init__(
        self, catalogs: dict[str, Catalog], selection: Selection, earlier: "CatalogSnapshot | None" = None
    ) -> None:
        """The work that `earlier` has done for the same catalogs is not repeated."""
        self.catalogs = catalogs
        self._selection = selection
        self._sites: dict[str, _ServedSite] = {}
        for site, catalog in catalogs.items():
            prefix = f"{site}." if len(catalogs) > 1 else ""
            served = earlier._sites.get(site) if earlier else None
            if not served or served.catalog is not catalog or served.prefix != prefix:
                served = _ServedSite(site, catalog, prefix, selection)
            self._sites[site] = served
        self._search = _Search(list(self._sites.values()))
        self.entries = self._search.entries
        self._by_id = {entry.id: entry for entry in self.entries}
        self.tool_names = served_names(self._by_id)  # by id, for a server with a tool for each operation
        self._by_tool_name = {self.tool_names[entry.id]: entry for entry in self.entries}
        self._narrowed: dict[frozenset[str], CatalogSnapshot] = {}
        self._permissions: Callable[[str, Catalog], Permissions] = lambda site, catalog: Permissions(catalog, {})

    def with_catalogs(self, catalogs: dict[str, Catalog]) -> "CatalogSnapshot":
        """Return the next snapshot. If this one has been searched, that one is indexed now, so that no search waits."""
        snapshot = CatalogSnapshot(catalogs, self._selection, self)
        if self._search.built:
            snapshot._search.index()
        return snapshot

    def narrowed_to(self, sites: frozenset[str]) -> "CatalogSnapshot":
        if sites not in self._narrowed:
            catalogs = {site: catalog for site, catalog in self.catalogs.items() if site in sites}
            self._narrowed[sites] = CatalogSnapshot(catalogs, self._selection, self)
        return self._narrowed[sites]

    def hits(self, site: str) -> Hits:
        return self._sites[site].hits

    def seen_by(self, caller: Caller) -> Self:
        """Return a copy that tells this caller's rights. The copies share one search index."""
        seen = copy(self)
        seen._permissions = caller.permissions
        return seen

    def access(self, entry: ServedOperation) -> Access:
        return self._permissions(entry.site, entry.catalog).access(entry.operation)

    def search(self, query: str, site: str = "") -> list[ServedOperation]:
        """Return the matching operations, best first. An exact name comes first, and an empty query matches all."""
        search = self._search
        if site and list(self._sites) != [site]:
            search = _Search([self._sites[site]] if site in self._sites else [])
        name = query.strip()
        if not name or not search.entries:
            return search.entries
        ranked = [search.entries[index] for index in search.index().search(query)]
        return sorted(ranked, key=lambda entry: name not in (entry.id, entry.operation.name))

    def entry(self, name: str) -> ServedOperation:
        """Find an operation by its id, or by its own name if only one site has it. Raises `InputError` otherwise."""
        if entry := self._by_id.get(name) or self._by_tool_name.get(name):
            return entry
        matches = [entry for entry in self.entries if entry.operation.name == name]
        if len(matches) > 1:
            ids = ", ".join(entry.id for entry in matches[:_MAX_NAMES_LISTED])
            raise InputError(f"Several sites have '{name}'. Use one of: {ids}.")
        if not matches:
            name = name[:MAX_QUOTED_NAME_LENGTH]
            served = self._sites.get(name.rpartition(".")[0])
            similar = [entry.id for entry in served.entries] if served else self._by_id
            raise InputError(f"No operation is named '{name}'.{did_you_mean(name, similar)}")
        return matches[0]


class CatalogLoader:
    """Loads the catalogs of several sources, and keeps a snapshot of the latest ones."""

    def __init__(self, sources: Sequence[CatalogSource], selection: Selection) -> None:
        self._sources = sources
        self.may_block = any(source.may_block for source in sources)
        self._revisions = [dict(source.revisions()) for source in sources]
        self._loaded = [
            {site: source.load(site) for site in revisions}
            for source, revisions in zip(sources, self._revisions, strict=True)
        ]
        self._problems: set[str] = set()
        self.snapshot = CatalogSnapshot(self._by_site(), selection)

    def snapshot_for(self, caller: Caller) -> CatalogSnapshot:
        """Return the sites on which the caller has an account, with its rights."""
        return (self.snapshot if caller.sites is None else self.snapshot.narrowed_to(caller.sites)).seen_by(caller)

    def refresh(self) -> bool:
        """Reload the sites that changed, and return whether a catalog did. One that cannot be read stays as it was."""
        problems: set[str] = set()
        earlier, self._loaded = self._loaded, [self._reload(index, problems) for index in range(len(self._sources))]
        for problem in problems - self._problems:
            _log.warning("Still serving the earlier catalog: %s", problem)
        self._problems = problems
        if self._loaded == earlier:
            return False
        self.snapshot = self.snapshot.with_catalogs(self._by_site())
        return True

    def _reload(self, index: int, problems: set[str]) -> dict[str, Catalog]:
        source, known, catalogs = self._sources[index], self._revisions[index], dict(self._loaded[index])
        try:
            revisions = source.revisions()
        except InputError as error:
            problems.add(str(error))
            return catalogs
        for site, revision in revisions.items():
            if site in catalogs and known[site] == revision:
                continue
            try:
                if (catalog := source.load(site)) != catalogs.get(site):
                    catalogs[site] = catalog
            except InputError as error:
                problems.add(str(error))
                if source.may_block:  # it may be an outage, so it is tried again
                    continue
            known[site] = revision
        return {site: catalogs[site] for site in revisions if site in catalogs}

    def _by_site(self) -> dict[str, Catalog]:
        taken: set[str] = set()
        return {claim_unique_name(site, taken): catalog for loaded in self._loaded for site, catalog in loaded.items()}
