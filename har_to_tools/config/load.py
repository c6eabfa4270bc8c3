"""Reading `sites.toml`. A mistake gets its key, the problem and the nearest valid spelling."""

import os
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Self, TypeVar

from pydantic import Field, PlainValidator, SecretStr, ValidationError
from pydantic_core import ErrorDetails

from har_to_tools.config.bind_address import Address
from har_to_tools.config.site import Confluence, File, GitWiki, Login, Publish, SecretUrl, Settings, Site, Step, Zone
from har_to_tools.errors import InputError, did_you_mean
from har_to_tools.files import read_toml

_VARIABLE = re.compile(r"\$\$\{|\$\{(\w+)\}")
_SITE_NAME = re.compile(r"\w[\w.-]*")
_SITE_DEFAULTS = ("timezone", "webhook")
_TABLES: dict[str | int, type[Settings]] = {
    "steps": Step,
    "login": Login,
    "publish": Publish,
    "git": GitWiki,
    "confluence": Confluence,
}
Model = TypeVar("Model", bound=Settings)


class _File(Settings):
    output: File = Path("out")
    listen: Annotated[Address, PlainValidator(lambda text: Address.parse(str(text)))] = Address("127.0.0.1", 8765)
    token: SecretStr = SecretStr("")
    parallel: int = Field(default=2, ge=1, le=64)
    timezone: Zone = ""
    webhook: SecretUrl | None = None
    sites: dict[str, dict[str, Any]] = Field(default_factory=dict)


@dataclass(frozen=True)
class Config:
    path: Path
    output: Path
    _sites: dict[str, Site | InputError]
    listen: Address
    parallel: int
    token: SecretStr  # of the status page
    daemon_problem: str = ""  # what only the daemon would miss

    @property
    def names(self) -> list[str]:
        return list(self._sites)

    def name_for(self, url: str) -> str:
        """The site that has this URL."""
        for name, site in self._sites.items():
            if isinstance(site, Site) and site.url.rstrip("/") == url.rstrip("/"):
                return name
        raise InputError(f"No site in {self.path} has this URL. Give one by name: {', '.join(self._sites)}.")

    def with_site(self, name: str, site: Site) -> Self:
        return replace(self, _sites=self._sites | {name: site})

    def site(self, name: str) -> Site:
        if name not in self._sites:
            hint = did_you_mean(name, self._sites) or f" It lists: {', '.join(self._sites) or 'none'}."
            raise InputError(f"{self.path} has no site '{name}'.{hint} A URL must start with https:// or http://.")
        if isinstance(found := self._sites[name], InputError):
            raise found
        return found


def load_config(path: str | Path = "sites.toml") -> Config:
    """A missing environment variable is an error only for the site that needs it."""
    path = Path(path)
    raw = read_toml(path)
    unset: list[str] = []
    daemon_unset: list[str] = []
    top = {"output": "out"} | {
        key: value
        if key in ("sites", *_SITE_DEFAULTS)
        else _expand(value, key, daemon_unset if key == "token" else unset)
        for key, value in raw.items()
    }
    if unset:
        raise InputError(f"{path}: {unset[0]}")
    defaults = {key: top.pop(key) for key in _SITE_DEFAULTS if key in top}
    if (expanded := _expand(defaults, "", unset)) and not unset:
        validate(_File, expanded, path)  # so that a mistake is named where it stands
    settings = validate(_File, top, path)
    sites: dict[str, Site | InputError] = {}
    for name, table in settings.sites.items():
        if not _SITE_NAME.fullmatch(name):
            raise InputError(f"{path}: sites.{name}: the name becomes a folder; use letters, digits, '-' and '_'.")
        unset = []
        table = _expand(defaults | table, f"sites.{name}", unset)
        try:
            sites[name] = validate(Site, table, path, ("sites", name))
        except InputError as error:
            if not unset or "is not a setting" in str(error):
                raise
        if unset:
            sites[name] = InputError(f"{path}: {unset[0]}")
    problem = f"{path}: {daemon_unset[0]}" if daemon_unset else ""
    return Config(path, settings.output, sites, settings.listen, settings.parallel, settings.token, problem)


def validate(model: type[Model], table: dict[str, Any], path: Path | None = None, at: tuple[str, ...] = ()) -> Model:
    try:
        return model.model_validate(table, context={"folder": path.parent if path else Path()})
    except ValidationError as error:
        problems = error.errors()
        misspelt = [problem for problem in problems if problem["type"] == "extra_forbidden"]
        lines = [(f"{path}: " if path else "") + _explain(problem, model, at) for problem in misspelt or problems]
        raise InputError("\n".join(lines)) from None


def _expand(value: Any, key: str, unset: list[str]) -> Any:
    def substitute(found: re.Match[str]) -> str:
        if not found[1]:
            return "${"
        if found[1] not in os.environ:
            unset.append(f"{key} needs the environment variable {found[1]}, which is not set.")
        return os.environ.get(found[1], found[0])

    if isinstance(value, dict):
        return {name: _expand(child, f"{key}.{name}", unset) for name, child in value.items()}
    if isinstance(value, list):
        return [_expand(child, key, unset) for child in value]
    return _VARIABLE.sub(substitute, value) if isinstance(value, str) else value


def _explain(problem: ErrorDetails, model: type[Settings], at: tuple[str, ...]) -> str:
    place = problem["loc"]
    key = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in (*at, *place)).lstrip(".")
    match problem["type"]:
        case "extra_forbidden":
            owner = next((_TABLES[part] for part in reversed(place[:-1]) if part in _TABLES), model)
            name = str(place[-1])
            homes = (("[sites.NAME]", Site), ("[sites.NAME.login]", Login), ("the top of the file", _File))
            home = next((label for label, other in homes if name in other.model_fields), None)
            home = None if "publish" in place else home
            hint = f" It belongs under {home}." if home else did_you_mean(name, owner.model_fields)
            return f"{key} is not a setting.{hint or f' Valid here: {_listed(owner)}.'}"
        case "missing":
            return f"{key} is required."
        case "literal_error":
            choices = re.findall(r"'(\w+)'", problem["msg"])
            return f"{key} must be one of {', '.join(choices)}.{did_you_mean(str(problem['input']), choices)}"
        case "tuple_type":
            return f'{key} must be a list, such as ["..."].'
        case "model_type" | "dict_type":
            return f"{key} must be a table, written [{key}]."
    return f"{key} {problem['msg'].removeprefix('Value error, ').replace('Input should', 'must')}."


def _listed(model: type[Settings]) -> str:
    return ", ".join(model.model_fields)
