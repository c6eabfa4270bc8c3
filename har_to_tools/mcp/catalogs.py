"""The catalogs that the MCP server offers. They are reloaded when their files change."""

import logging
from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Self

from har_to_tools.catalog.aliases import claim_unique_name, served_names
from har_to_tools.catalog.model import FILE_NAME, STORE_NAME, Catalog, Operation, Selection
from har_to_tools.catalog.search import SearchIndex
from har_to_tools.catalog.signature import tool_names
from har_to_tools.client.permissions import Access, Permissions
from har_to_tools.errors import InputError, did_you_mean
from har_to_tools.export.hits import Hits
from har_to_tools.mcp.callers import Caller

_log = logging.getLogger(__name__)

MAX_QUOTED_NAME_LENGTH = 100  # an error repeats no more than this of a name that a client sent


@dataclass(frozen=True)
class CatalogSource:
    """A file that holds the catalogs of one or more sites."""

    file: Path
    load: Callable[[], dict[str, Catalog]]  # by site name

    def fingerprint(self) -> object:
        """Return a value that changes whenever the file does."""
        try:
            stat = self.file.stat()
        except OSError:
            return None
        return stat.st_ino, stat.st_mtime_ns, stat.st_size


def find_catalog_source(path: Path) -> CatalogSource:
    """Return the source for a catalog, a history database, or a folder with either. A database gives all its sites."""
    if path.name == STORE_NAME or ((path / STORE_NAME).is_file() and not (path / FILE_NAME).is_file()):
        from har_to_tools.history.store import Store

        store = Store(path if path.is_dir() else path.parent)
        return CatalogSource(store.folder / STORE_NAME, store.catalogs)
    file = path / FILE_NAME if path.is_dir() else path
    site = file.resolve().parent.name if file.name == FILE_NAME else file.stem
    return CatalogSource(file, lambda: {site: Catalog.load(file)})


@dataclass(frozen=True)
class ServedOperation:
    """An operation, with the site and catalog that it belongs to."""

    id: str  # the tool's name, with the prefix `site.` if there are several sites
    site: str
    operation: Operation
    catalog: Catalog


class CatalogSnapshot:
    """The served operations at one moment. It never changes, so a reload does not affect a call in progress."""

    def __init__(self, catalogs: dict[str, Catalog], selection: Selection) -> None:
        self.catalogs = catalogs
        self.entries: list[ServedOperation] = []
        self.hits: dict[str, Hits] = {}  # by site
        for site, catalog in catalogs.items():
            names = tool_names(catalog)
            prefix = f"{site}." if len(catalogs) > 1 else ""
            selected = catalog.find(**selection)
            ids = {operation.name: prefix + names[operation.name] for operation in selected}
            self.entries += [ServedOperation(ids[operation.name], site, operation, catalog) for operation in selected]
            self.hits[site] = Hits(catalog, ids)
        self._by_id = {entry.id: entry for entry in self.entries}
        self.tool_names = served_names(self._by_id)  # by id, for a server with a tool for each operation
        self._by_tool_name = {self.tool_names[entry.id]: entry for entry in self.entries}
        self._index = cache(lambda: SearchIndex((entry.operation, entry.catalog) for entry in self.entries))
        self._permissions: Callable[[str, Catalog], Permissions] = lambda site, catalog: Permissions(catalog, {})

    def seen_by(self, caller: Caller) -> Self:
        """Return a copy that tells this caller's rights. The copies share one search index."""
        seen = copy(self)
        seen._permissions = caller.permissions
        return seen

    def access(self, entry: ServedOperation) -> Access:
        return self._permissions(entry.site, entry.catalog).access(entry.operation)

    def search(self, query: str) -> list[ServedOperation]:
        """Return the matching operations, best first. An exact name comes first, and an empty query matches all."""
        name = query.strip()
        if not name:
            return self.entries
        ranked = [self.entries[index] for index in self._index().search(query)]
        return sorted(ranked, key=lambda entry: name not in (entry.id, entry.operation.name))

    def entry(self, name: str) -> ServedOperation:
        """Find an operation by its id, or by its own name if only one site has it. Raises `InputError` otherwise."""
        if entry := self._by_id.get(name) or self._by_tool_name.get(name):
            return entry
        matches = [entry for entry in self.entries if entry.operation.name == name]
        if len(matches) > 1:
            raise InputError(f"Several sites have '{name}'. Use one of: {', '.join(entry.id for entry in matches)}.")
        if not matches:
            name = name[:MAX_QUOTED_NAME_LENGTH]
            raise InputError(f"No operation is named '{name}'.{did_you_mean(name, self._by_id)}")
        return matches[0]


class CatalogLoader:
    """Loads the catalogs of several sources, and keeps a snapshot of the latest ones."""

    def __init__(self, sources: Sequence[CatalogSource], selection: Selection) -> None:
        self._sources = sources
        self._selection = selection
        self._fingerprints = [source.fingerprint() for source in sources]
        self._loaded = [source.load() for source in sources]
        self._narrowed: dict[frozenset[str], CatalogSnapshot] = {}  # by the sites that a caller may see
        self.snapshot = self._take_snapshot()

    def snapshot_for(self, caller: Caller) -> CatalogSnapshot:
        """Return the sites on which the caller has an account, with its rights."""
        if caller.sites is None:
            return self.snapshot.seen_by(caller)
        if caller.sites not in self._narrowed:
            catalogs = {site: catalog for site, catalog in self.snapshot.catalogs.items() if site in caller.sites}
            self._narrowed[caller.sites] = CatalogSnapshot(catalogs, self._selection)
        return self._narrowed[caller.sites].seen_by(caller)

    def refresh(self) -> bool:
        """Reload the files that changed, and return whether a catalog did. A broken file keeps its last catalog."""
        has_changed = False
        for index, source in enumerate(self._sources):
            fingerprint = source.fingerprint()
            if fingerprint == self._fingerprints[index]:
                continue
            self._fingerprints[index] = fingerprint
            try:
                catalogs = source.load()
            except InputError as error:
                _log.warning("Still serving the earlier catalog: %s", error)
                continue
            has_changed |= catalogs != self._loaded[index]
            self._loaded[index] = catalogs
        if has_changed:
            self.snapshot = self._take_snapshot()
            self._narrowed.clear()
        return has_changed

    def _take_snapshot(self) -> CatalogSnapshot:
        taken_names: set[str] = set()
        by_site = {}
        for catalogs in self._loaded:
            for site, catalog in catalogs.items():
                by_site[claim_unique_name(site, taken_names)] = catalog
        return CatalogSnapshot(by_site, self._selection)
