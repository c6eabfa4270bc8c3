"""The catalogs of a store, as a source for the MCP server. It only reads, so `history.db` may be read-only."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import inspect, select

from har_to_tools.catalog.model import Catalog
from har_to_tools.errors import InputError
from har_to_tools.history.store import Store
from har_to_tools.history.tables import site_states, sites
from har_to_tools.mcp.catalogs import CatalogSource, file_fingerprint


@dataclass(frozen=True)
class StoreSource(CatalogSource):
    store: Store
    only_site: str | None = None
    may_block = True

    def revisions(self) -> Mapping[str, object]:
        database = self.store.database
        # An earlier release changes the run, but counts no revisions.
        query = select(sites.c.site, sites.c.run).where(*([sites.c.site == self.only_site] if self.only_site else []))
        fingerprint = None
        with database.transaction() as connection:
            if database.is_shared or inspect(connection).has_table(site_states.name):
                query = query.add_columns(site_states.c.catalog_revision)
                query = query.outerjoin(site_states, site_states.c.site == sites.c.site)
            else:
                fingerprint = file_fingerprint(Path(database.name))
            return {site: (fingerprint, *counts) for site, *counts in sorted(connection.execute(query))}

    def load(self, site: str) -> Catalog:
        if known := self.store.site_catalog(site):
            return known.catalog
        raise InputError(f"{self.store.database.name} has no catalog of {site}.")
