"""The catalogs that are being served, kept up to date with their files."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

from har_to_tools.catalog.aliases import unused
from har_to_tools.catalog.model import FILE_NAME, STORE_NAME, Catalog, Operation, Selection
from har_to_tools.catalog.search import SearchIndex
from har_to_tools.catalog.signature import tool_names
from har_to_tools.errors import InputError, did_you_mean

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Source:
    """Where catalogs come from, by the name of their site. `stamp` changes whenever they may have."""

    stamp: Callable[[], object]
    load: Callable[[], dict[str, Catalog]]


def source_at(path: Path) -> Source:
    """A catalog or its folder; or the daemon's store or its folder, which gives every site in it."""
    if path.name == STORE_NAME or ((path / STORE_NAME).is_file() and not (path / FILE_NAME).is_file()):
        from har_to_tools.history.store import Store

        store = Store(path if path.is_dir() else path.parent)
        return Source(partial(_stamp, store.path), store.catalogs)
    file = path / FILE_NAME if path.is_dir() else path
    name = file.resolve().parent.name if file.name == FILE_NAME else file.stem
    return Source(partial(_stamp, file), lambda: {name: Catalog.load(file)})


def _stamp(file: Path) -> object:
    try:
        stat = file.stat()
    except OSError:
        return None
    return stat.st_ino, stat.st_mtime_ns, stat.st_size


@dataclass(frozen=True)
class Entry:
    id: str  # the tool's name, after `site.` where there are several sites
    site: str
    operation: Operation
    catalog: Catalog


class Shelf:
    """One state of the library. It never changes, so a call in progress is not disturbed by a reload."""

    def __init__(self, catalogs: dict[str, Catalog], selection: Selection) -> None:
        self.catalogs = catalogs
        self.entries: list[Entry] = []
        for site, catalog in catalogs.items():
            names, prefix = tool_names(catalog), f"{site}." if len(catalogs) > 1 else ""
            self.entries += [Entry(prefix + names[one.name], site, one, catalog) for one in catalog.find(**selection)]
        self._by_id = {entry.id: entry for entry in self.entries}

    @cached_property
    def _index(self) -> SearchIndex:
        return SearchIndex((entry.operation, entry.catalog) for entry in self.entries)

    def search(self, query: str) -> list[Entry]:
        if not query.strip():
            return self.entries
        found = [self.entries[number] for number in self._index.search(query)]
        return sorted(found, key=lambda entry: query.strip() not in (entry.id, entry.operation.name))

    def entry(self, name: str) -> Entry:
        if name in self._by_id:
            return self._by_id[name]
        found = [entry for entry in self.entries if entry.operation.name == name]
        if len(found) > 1:
            raise InputError(f"Several sites have '{name}'. Give one of: {', '.join(one.id for one in found)}.")
        if not found:
            raise InputError(f"No operation is named '{name[:100]}'.{did_you_mean(name[:100], self._by_id)}")
        return found[0]


class Library:
    def __init__(self, sources: Sequence[Source], selection: Selection) -> None:
        self._sources = sources
        self._selection = selection
        self._stamps = [source.stamp() for source in sources]
        self._loaded = [source.load() for source in sources]
        self.shelf = self._new_shelf()

    def refresh(self) -> bool:
        """Take up any newer catalog, and say whether there was one. A broken file leaves the last good one."""
        is_newer = False
        for number, source in enumerate(self._sources):
            if (stamp := source.stamp()) != self._stamps[number]:
                self._stamps[number] = stamp
                try:
                    loaded = source.load()
                except InputError as error:
                    _log.warning("Still serving the earlier catalog: %s", error)
                    continue
                is_newer |= loaded != self._loaded[number]
                self._loaded[number] = loaded
        if is_newer:
            self.shelf = self._new_shelf()
        return is_newer

    def _new_shelf(self) -> Shelf:
        taken: set[str] = set()
        named = {unused(name, taken): one for loaded in self._loaded for name, one in loaded.items()}
        return Shelf(named, self._selection)
