"""The facts that the page's advice quotes: paths, commands and environment variables."""

import shlex
from pathlib import Path

from crawler.daemon.page.allow_block import AllowBlock, plan_allow_block, table_header
from crawler.daemon.scheduler import Scheduler
from crawler.daemon.status import SiteStatus
from har_to_tools.history.runs import MAX_AUDIT_LINES, Run


class Advisor:
    """What `advice.html` and `run.html` need to know of this daemon's settings."""

    max_audit_lines = MAX_AUDIT_LINES
    table_header = staticmethod(table_header)

    def __init__(self, scheduler: Scheduler) -> None:
        self._scheduler = scheduler

    @property
    def is_fleet(self) -> bool:
        return self._scheduler.store.database.is_shared

    @property
    def config_path(self) -> Path:
        """The path as it was given. Where a link points, as in a ConfigMap, changes with each edit."""
        return self._scheduler.config.path.absolute()

    def folder(self, name: str = "") -> Path:
        return self._scheduler.config.output.absolute() / name

    def command(self, *arguments: str) -> str:
        """A `har-crawler` command that works from any directory."""
        return shlex.join(("har-crawler", *arguments, "--config", str(self.config_path)))

    def zone(self, status: SiteStatus) -> str:
        return status.site.zone if status.site else self._scheduler.config.zone_of(status.name)

    def variables(self, name: str, setting: str = "") -> dict[str, str]:
        """Map each variable that the site uses to its key. With `setting`, only the keys that start with it."""
        config = self._scheduler.config
        variables = config.variables_of(name) if name in config.names else {}
        return {variable: key for variable, key in variables.items() if key.startswith(setting)}

    def allow_block(self, run: Run) -> AllowBlock:
        return plan_allow_block(self.config_path, run)
