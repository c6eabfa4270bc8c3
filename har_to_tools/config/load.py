"""Loading `sites.toml`. An error names the key, says what is wrong, and suggests the nearest valid spelling."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, TypeVar

from har_to_tools.config.bind_address import BindAddress
from har_to_tools.config.callers import (
    CallerSettings,
    CallerTable,
    find_shared_credential,
    with_account,
    without_credentials,
)
from har_to_tools.config.defaults import DEFAULT_ZONE, with_defaults
from har_to_tools.config.settings import Problem, Settings, SettingsError, within
from har_to_tools.config.site import (
    Login,
    SecretUrl,
    Site,
    TimeZone,
)
from har_to_tools.errors import InputError, did_you_mean
from har_to_tools.files import read_toml
from har_to_tools.lazy import lazy_pattern
from har_to_tools.secret import Secret

_VARIABLE = lazy_pattern(r"\$\$\{|\$\{(?P<name>\w+)\}")  # `${NAME}`, or `$${` for a literal `${`
_SITE_NAME = lazy_pattern(r"\w[\w.-]*")
_SITE_DEFAULTS = ("timezone", "webhook")  # top-level keys that apply to every site
_DATABASE_HOST = r"(\[[^\]]*\]|[^@/?:,\[\]]*)(:\d*)?"
_DATABASE_ADDRESS = lazy_pattern(
    r"([^/@]*@)?"  # user and password
    rf"{_DATABASE_HOST}(,{_DATABASE_HOST})*"
    r"(/[^@?]*)?"  # database
    r"(\?(\w+=[^&=]*(&|$))*)?"  # options
)
_BADLY_ESCAPED = lazy_pattern(r"\s|%(?![0-9a-fA-F]{2})|%00")
Model = TypeVar("Model", bound=Settings)


class _UnknownSettingError(InputError):
    """A table has a key that is not a setting."""


class _Written(str):
    """A text that remembers its key in the file, so that an error can name that key after tables are merged."""

    key: str


def _check_database_url(secret: Secret) -> Secret:
    scheme, _, rest = secret.get_secret_value().strip().partition("://")
    if scheme.lower() not in ("postgresql", "postgres"):
        raise ValueError("must start with postgresql://")
    # The driver's errors quote the part of a URL that it cannot read, which may be a part of the password.
    if _BADLY_ESCAPED.search(rest) or not _DATABASE_ADDRESS.fullmatch(rest):
        raise ValueError(
            "must look like postgresql://user:password@host:5432/name, "
            "with @, /, %, & and a space in the password written as %40, %2F, %25, %26 and %20"
        )
    return Secret(f"postgresql://{rest}")


class _TopLevel(Settings):
    """The top level of `sites.toml`."""

    output: Path = Path("out")
    listen: BindAddress = BindAddress("127.0.0.1", 8765)
    token: Secret = Secret("")
    parallel: Annotated[int, within(least=1, most=64)] = 2
    database: Annotated[Secret, _check_database_url] | None = None
    takeover_after: Annotated[float, within(least=2, most=3600)] = 60
    timezone: TimeZone = ""
    webhook: SecretUrl | None = None
    defaults: dict[str, Any] = {}
    sites: dict[str, dict[str, Any]] = {}
    callers: dict[str, dict[str, Any]] = {}


@dataclass(frozen=True)
class Config:
    """The contents of `sites.toml`."""

    path: Path
    output: Path
    _sites: dict[str, Site | InputError]  # an error is raised only when that site is used
    listen: BindAddress
    parallel: int
    token: Secret  # for the status page
    daemon_problem: str = ""  # an error in a setting that only the daemon needs
    _tables: _TopLevel = field(
        default_factory=_TopLevel, repr=False
    )  # with the defaults, before variables are replaced
    _database_problem: str = ""

    @property
    def database(self) -> str:
        """The URL of the fleet's database, or an empty string. Raises `InputError` if it needs an unset variable."""
        if self._database_problem:
            raise InputError(self._database_problem)
        return self._tables.database.get_secret_value() if self._tables.database else ""

    @property
    def takeover_after(self) -> float:
        return self._tables.takeover_after

    @property
    def names(self) -> list[str]:
        return list(self._sites)

    def name_for(self, url: str) -> str:
        """Return the name of the site that has this URL."""
        for name, site in self._sites.items():
            if isinstance(site, Site) and site.url.rstrip("/") == url.rstrip("/"):
                return name
        raise InputError(f"No site in {self.path} has this URL. Use one of these names: {', '.join(self._sites)}.")

    def usable_sites(self) -> dict[str, Site]:
        """Return the sites whose environment variables are all set."""
        return {name: site for name, site in self._sites.items() if isinstance(site, Site)}

    def problem_of(self, name: str) -> str:
        """Return why a site cannot be used, or an empty string."""
        site = self._sites[name]
        return str(site) if isinstance(site, InputError) else ""

    def zone_of(self, name: str) -> str:
        """Return a site's zone, even if the site needs a variable that is not set."""
        site = self._sites[name]
        if isinstance(site, Site):
            return site.zone
        zone, _ = _expand_variables(self._site_table(name).get("zone", DEFAULT_ZONE), "")
        return str(zone).strip().lower()

    def variables_of(self, name: str) -> dict[str, str]:
        """Return each environment variable that a site uses, with a key that uses it, such as `login.password`."""
        return dict(_find_variables(self._site_table(name), ""))

    def site(self, name: str) -> Site:
        """Return a site's settings. Raises `InputError` if it is unknown, or needs a variable that is not set."""
        if name not in self._sites:
            hint = did_you_mean(name, self._sites) or f" It lists: {', '.join(self._sites) or 'none'}."
            raise InputError(f"{self.path} has no site '{name}'.{hint} A URL must start with https:// or http://.")
        site = self._sites[name]
        if isinstance(site, InputError):
            raise site
        return site

    def site_without_credentials(self, name: str) -> Site:
        """Return a site's settings apart from its own account, whose variables need not be set."""
        table = self._expanded(without_credentials(self._site_table(name)), f"sites.{name}")
        return validate_settings(Site, table | {"login": {}}, self.path, ("sites", name))

    def callers(self) -> dict[str, CallerSettings]:
        """Return the callers of the MCP server. Raises `InputError` if any cannot be used."""
        callers = {name: self._caller(name, table) for name, table in self._tables.callers.items()}
        if problem := find_shared_credential(callers):
            raise InputError(f"{self.path}: {problem}")
        return callers

    def _caller(self, name: str, table: dict[str, Any]) -> CallerSettings:
        caller = validate_settings(CallerTable, self._expanded(table, f"callers.{name}"), self.path, ("callers", name))
        sites = {}
        for site, account in caller.sites.items():
            shared = self._expanded(without_credentials(self._site_table(site)), f"sites.{site}")
            sites[site] = validate_settings(
                Site, with_account(shared, account), self.path, ("callers", name, "sites", site)
            )
        own_writes = frozenset(site for site, account in caller.sites.items() if account.allow_writes is not None)
        return CallerSettings(caller.token, sites, own_writes)

    def _expanded(self, table: dict[str, Any], key: str) -> dict[str, Any]:
        expanded, unset = _expand_variables(table, key)
        if unset:
            raise InputError(f"{self.path}: {unset[0]}")
        return dict(expanded)

    def _site_table(self, name: str) -> dict[str, Any]:
        if name not in self._tables.sites:
            raise InputError(f"{self.path} has no site '{name}'.{did_you_mean(name, self._sites)}")
        return self._tables.sites[name]


def load_config(path: str | Path = "sites.toml") -> Config:
    """Load and validate `sites.toml`. An unset environment variable is an error only for the site that needs it."""
    path = Path(path)
    top_level: dict[str, Any] = {"output": "out"}  # set here, so that it is resolved relative to the file
    site_defaults = {}
    daemon_problem = database_problem = ""
    for key, value in read_toml(path).items():
        if key in ("defaults", "sites", "callers"):
            top_level[key] = value
        elif key in _SITE_DEFAULTS:
            site_defaults[key] = value
        else:
            top_level[key], unset = _expand_variables(value, key)
            if unset and key == "token":
                daemon_problem = f"{path}: {unset[0]}"
            elif unset and key == "database":
                database_problem = f"{path}: {unset[0]}"
                del top_level[key]
            elif unset:
                raise InputError(f"{path}: {unset[0]}")

    if "database" in top_level or database_problem:  # the machines of a fleet must agree on when a run is due
        site_defaults.setdefault("timezone", "UTC")

    settings = validate_settings(_TopLevel, top_level, path)
    if "url" in settings.defaults:
        raise InputError(f"{path}: defaults.url is not a setting. It belongs under [sites.NAME].")
    _check_shared_table(_TopLevel, site_defaults, path, ())
    _check_shared_table(Site, settings.defaults, path, ("defaults",))
    defaults = _with_keys(site_defaults, "") | _with_keys(settings.defaults, "defaults")
    sites = {}
    for name, table in settings.sites.items():
        if table.get("logins", defaults.get("logins")):
            _check_shared_table(Site, {"login": table.get("login", {})}, path, ("sites", name))
        settings.sites[name] = with_defaults(defaults, _with_keys(table, f"sites.{name}"))
        sites[name] = _load_site(name, settings.sites[name], path)
    return Config(
        path,
        settings.output,
        sites,
        settings.listen,
        settings.parallel,
        settings.token,
        daemon_problem,
        settings,
        database_problem,
    )


def _load_site(name: str, table: dict[str, Any], path: Path) -> Site | InputError:
    """Validate one site. If it needs an environment variable that is not set, that error is returned, not raised."""
    if not _SITE_NAME.fullmatch(name):
        raise InputError(f"{path}: sites.{name}: the name becomes a folder; use letters, digits, '-' and '_'.")
    if table.get("logins"):  # each has what `login` holds
        table = {key: value for key, value in table.items() if key != "login"}
    table, unset = _expand_variables(table, f"sites.{name}")
    if not unset:
        return validate_settings(Site, table, path, ("sites", name))
    try:
        validate_settings(Site, table, path, ("sites", name))
    except _UnknownSettingError:
        raise
    except InputError:
        pass  # the unset variable may be the cause
    return InputError(f"{path}: {unset[0]}")


def _check_shared_table(model: type[Settings], table: dict[str, Any], path: Path, parent_keys: tuple[str, ...]) -> None:
    """Validate a table that is merged into others, so that an error names it and not them. It need not be complete."""
    expanded, unset = _expand_variables(table, "")

    def is_mistake(problem: Problem) -> bool:
        if problem.is_of_whole_table:  # a table may get the rest of its settings later, but a list is never merged into
            return any(isinstance(part, int) for part in problem.location)
        return not (unset and isinstance(problem.value, str) and "${" in problem.value)

    try:
        model.from_table(expanded)
    except SettingsError as error:
        if problems := list(filter(is_mistake, error.problems)):
            raise _error_for(problems, model, path, parent_keys) from None


def validate_settings(
    model: type[Model], table: dict[str, Any], path: Path | None = None, parent_keys: tuple[str, ...] = ()
) -> Model:
    """Build settings from a table, or raise an `InputError` that explains what is wrong.

    `path` is the file that the table is from, and `parent_keys` is its position in that file.
    """
    try:
        return model.from_table(table, path.parent if path else Path())
    except SettingsError as error:
        raise _error_for(error.problems, model, path, parent_keys) from None


def _error_for(
    problems: list[Problem], model: type[Settings], path: Path | None, parent_keys: tuple[str, ...]
) -> InputError:
    # A misspelt key often causes other errors, so it is reported alone.
    unknown_keys = [problem for problem in problems if problem.unknown_in]
    prefix = f"{path}: " if path else ""
    message = "\n".join(
        prefix + problem.describe(parent_keys) + _unknown_key_hint(problem, model, parent_keys)
        for problem in unknown_keys or problems
    )
    return _UnknownSettingError(message) if unknown_keys else InputError(message)


def _with_keys(value: Any, key: str) -> Any:
    """Let each text in a TOML value remember its key."""
    if isinstance(value, dict):
        return {name: _with_keys(child, f"{key}.{name}".lstrip(".")) for name, child in value.items()}
    if isinstance(value, list):
        return [_with_keys(child, key) for child in value]
    if isinstance(value, str):
        value = _Written(value)
        value.key = key
    return value


def _find_variables(value: Any, key: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for name, child in value.items():
            yield from _find_variables(child, f"{key}.{name}".lstrip("."))
    elif isinstance(value, list):
        for child in value:
            yield from _find_variables(child, key)
    elif isinstance(value, str):
        yield from ((name, key) for name in _VARIABLE.findall(value) if name)


def _expand_variables(value: Any, key: str) -> tuple[Any, list[str]]:
    """Replace each `${NAME}` in a TOML value. Also returns a message for each variable that is not set."""
    unset = []

    def substitute(match: re.Match[str], key: str) -> str:
        name = match["name"]
        if not name:
            return "${"
        if name not in os.environ:
            unset.append(f"{key} needs the environment variable {name}, which is not set.")
            return match.group()
        return os.environ[name]

    def expand(value: Any, key: str) -> Any:
        if isinstance(value, dict):
            return {name: expand(child, f"{key}.{name}") for name, child in value.items()}
        if isinstance(value, list):
            return [expand(child, key) for child in value]
        if isinstance(value, str):
            written_at = value.key if isinstance(value, _Written) else key
            return _VARIABLE.sub(lambda match: substitute(match, written_at), str(value))
        return value

    return expand(value, key), unset


def _unknown_key_hint(problem: Problem, model: type[Settings], parent_keys: tuple[str, ...]) -> str:
    """Say where the key belongs, or else how it should be spelt, or else which keys are valid."""
    if not problem.unknown_in:
        return ""
    name, valid = str(problem.location[-1]), problem.unknown_in.types
    site = "defaults" if parent_keys == ("defaults",) and name != "url" else "sites.NAME"
    if "publish" not in problem.location and model is not CallerTable:
        if name in Site.types:
            return f" It belongs under [{site}]."
        if name in Login.types:
            return f" It belongs under [{site}.login]."
        if name in _TopLevel.types:
            return " It belongs at the top of the file."
    return did_you_mean(name, valid) or f" Valid here: {', '.join(valid)}."
