"""A daemon as the other daemons and the status page see it."""

import msgspec

from crawler.result import Progress
from har_to_tools.config.site import Site


class SiteOutline(msgspec.Struct, frozen=True):
    """The settings that a daemon needs to show a site that it cannot run. They hold no credential."""

    origin: str
    zone: str
    schedule: str
    timezone: str
    retry_after: float
    max_time: float  # for all of its logins together
    openapi: str | None = None

    @classmethod
    def of(cls, site: Site) -> "SiteOutline":
        return cls(site.origin, site.zone, site.schedule, site.timezone, site.retry_after, site.run_time, site.openapi)

    def as_site(self) -> Site:
        settings = msgspec.structs.asdict(self)
        return Site(url=settings.pop("origin")).replace(**settings)


class Worker(msgspec.Struct):
    """One daemon, and what it is doing."""

    name: str
    zones: list[str]
    parallel: int
    sites: dict[str, SiteOutline] = {}  # those that it can run
    progress: dict[str, Progress] = {}  # of each site that it is running
    config_problem: str = ""  # why it refused the latest `sites.toml`
    unstored: dict[str, str] = {}  # why its latest run of a site could not be stored, by the site
