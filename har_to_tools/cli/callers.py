"""The callers of `serve`: their tokens, and their credentials and rights on each site."""

import argparse
from functools import cache
from pathlib import Path

from har_to_tools.catalog.model import STORE_NAME
from har_to_tools.cli.rights import rights_from
from har_to_tools.cli.site_options import (
    check_site_of,
    has_credentials,
    options_with_credentials,
    options_without_credentials,
)
from har_to_tools.client.options import Options
from har_to_tools.config.callers import CallerSettings
from har_to_tools.config.load import Config
from har_to_tools.config.site import Site
from har_to_tools.errors import InputError
from har_to_tools.http.limits import HostLimits
from har_to_tools.mcp.callers import Caller
from har_to_tools.mcp.catalogs import CatalogLoader

SHARED_CALLER = "(shared token)"


class CallerFactory:
    """Makes the callers from the flags and from `sites.toml`. No site gets another site's credentials."""

    def __init__(self, options: argparse.Namespace, loader: CatalogLoader, config: Config | None) -> None:
        self._config = config
        self._options = options
        self._loader = loader
        self._limits = HostLimits()  # more callers must not mean more load on a site
        self._has_one_login = has_credentials(options) or bool(options.base_url)
        if self._has_one_login and len(loader.snapshot.catalogs) != 1:
            raise InputError(
                "One login or base URL cannot be used for several sites. "
                "Use --config, so that each site signs in with its own settings."
            )
        self._first_sites = list(loader.snapshot.catalogs)

    def callers(self, token: str) -> list[Caller]:
        """Return the callers of `sites.toml` for HTTP, and the shared one if it has a token or is the only one."""
        named = self._config.callers() if self._options.http and self._config else {}
        for name, settings in named.items():
            if settings.token.get_secret_value() == token:
                raise InputError(f"callers.{name}.token is also the shared token. Give it its own.")
        callers = [self._named_caller(name, settings) for name, settings in named.items()]
        return [*callers, self._shared_caller(token)] if token or not named else callers

    def _shared_caller(self, token: str) -> Caller:
        """The caller that signs in as the flags say, or else with each site's own login."""
        name = SHARED_CALLER if token else "(no token)" if self._options.http else ""

        @cache
        def credentials_for(site: str) -> Options:
            """A site that is not configured has at most the session in its own folder."""
            if self._has_one_login and site not in self._first_sites:
                return options_without_credentials(self._options)
            login_of = self._options.site if self._has_one_login else self._configured_name(site)
            flags = argparse.Namespace(**vars(self._options) | {"site": login_of})
            catalog = self._loader.snapshot.catalogs[site]
            return options_with_credentials(flags, catalog, self.folder_of(site), self._config)

        def rights_for(site: str) -> Options:
            configured = self._configured_name(site)
            try:
                settings = self._config.site_without_credentials(configured) if self._config and configured else None
            except InputError:  # a call gives the error
                return {"allow_writes": False}
            return self._rights(site, settings)

        if self._has_one_login:
            credentials_for(self._first_sites[0])  # now, since it may ask for the password
        return Caller(name, rights_for, lambda site: credentials_for(site) | self._common(name, site), token)

    def _named_caller(self, name: str, settings: CallerSettings) -> Caller:
        """A caller that has only its own credentials: none from the flags, the site or the site's folder."""
        aliases = {site: self._options.site for site in self._first_sites if self._options.site}
        served = aliases or {site: site for site in settings.sites}
        sites = {site: settings.sites[key] for site, key in served.items() if key in settings.sites}

        def rights_for(site: str) -> Options:
            rights = self._rights(site, sites[site])
            if served[site] in settings.own_writes and not self._options.read_only:
                rights["allow_writes"] = sites[site].allow_writes
            return rights

        def options_for(site: str) -> Options:
            assert self._config
            catalog, folder = self._loader.snapshot.catalogs[site], self.folder_of(site)
            check_site_of(catalog, folder, served[site], sites[site], self._config, self._options.base_url)
            return options_without_credentials(self._options) | self._common(name, site) | rights_for(site)

        return Caller(name, rights_for, options_for, settings.token.get_secret_value(), frozenset(sites))

    def _configured_name(self, site: str) -> str | None:
        """Return the name under which `sites.toml` has the settings for a served site."""
        if self._options.site:
            return self._options.site if site in self._first_sites else None
        return site if self._config and site in self._config.names else None

    def _rights(self, site: str, settings: Site | None) -> Options:
        rights = rights_from(self._options, site, is_only_site=self._first_sites == [site])
        if settings:
            rights["site"] = settings
        return rights

    def _common(self, caller: str, site: str) -> Options:
        return self._rights(site, None) | Options(caller=caller, limits=self._limits, audit=self._options.audit)

    def folder_of(self, site: str) -> Path:
        """Find the site's output folder: among the given paths, or else next to a history database."""
        paths: list[Path] = self._options.folders
        if self._config and not paths:  # the sites come from its database
            return self._config.output / site
        folders = [path.resolve() if path.is_dir() else path.resolve().parent for path in paths]
        for folder in folders:
            if folder.name == site:
                return folder
        for folder in folders:
            if (folder / STORE_NAME).is_file():
                return folder / site
        return next((path for path in paths if path.stem == site), folders[0])  # a catalog file with its own name
