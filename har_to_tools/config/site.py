"""The settings of one site: what to crawl, how to sign in, and where to publish."""

import base64
import binascii
import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from har_to_tools.config.defaults import DEFAULT_ZONE
from har_to_tools.config.rules import Rule
from har_to_tools.config.settings import Before, Settings, within
from har_to_tools.errors import InputError, did_you_mean
from har_to_tools.har.request import split_url
from har_to_tools.har.roles import MAX_ROLES, is_role_name
from har_to_tools.http.certificate import ClientCertificate, make_client_certificate
from har_to_tools.secret import Secret

_DEFAULT_SCHEDULE = "0 3 * * *"
_MIN_STORED_SECRET_LENGTH = 16  # a shorter value in local storage is taken to be a preference
_CRON_ALIASES = {
    "": _DEFAULT_SCHEDULE,
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
}


def check_web_url(url: str) -> str:
    url = url.strip()
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError("must start with https:// or http://")
    if parts.username or parts.password:
        raise ValueError("must not contain a user or password; use --user, or set them under `login`")
    if parts.port == 0:  # reading the port also raises an error if it is not a number
        raise ValueError("has an invalid port")
    return url


def _parse_origin(text: str) -> str:
    url = text if "://" in text else f"https://{text.strip()}"
    return split_url(check_web_url(url))[0]


def _parse_names(value: Any) -> Any:
    """Let `true` stand for every operation."""
    return ["*"] * value if isinstance(value, bool) else value


def _check_base32(secret: Secret) -> Secret:
    text = secret.get_secret_value().replace(" ", "").upper().rstrip("=")
    try:
        padding = "=" * (-len(text) % 8)
        base64.b32decode(text + padding)
    except binascii.Error:
        raise ValueError("must be the base32 secret that you would enter in an authenticator app") from None
    return Secret(text)


@lru_cache(maxsize=1024)
def _check_cron(text: str) -> str:
    from cronsim import CronSim, CronSimError

    text = _CRON_ALIASES.get(text.strip().lower(), text.strip())
    try:
        next(CronSim(text, datetime(2000, 1, 1)))
    except (CronSimError, StopIteration) as error:
        raise ValueError(
            f'must be a cron expression that matches some date, such as "0 3 * * *" ({error or "it matches none"})'
        ) from None
    return text


@lru_cache(maxsize=1024)
def _check_time_zone(name: str) -> str:
    if not name:
        return ""
    from zoneinfo import ZoneInfo, available_timezones

    with suppress(KeyError, ValueError, OSError):
        return ZoneInfo(name).key
    for zone in available_timezones():  # this opens hundreds of files
        if zone.lower() == name.lower():
            return zone
    raise ValueError("must be a time zone such as Asia/Seoul or UTC")


def _check_secret_url(url: Secret) -> Secret:
    return Secret(check_web_url(url.get_secret_value()))


def _check_page_name(name: str) -> str:
    if not re.fullmatch(r"(\w[\w .-]*(/\w[\w .-]*)*)?", name):
        raise ValueError("must be a page name made of letters, digits, spaces, '-' and '_'")
    return name.removesuffix(".md")


def _check_branch(name: str) -> str:
    if not re.fullmatch(r"(\w[\w./-]*)?", name):
        raise ValueError("must be a branch name made of letters, digits, '.', '/', '-' and '_'")
    return name


def _check_page_id(text: str) -> str:
    if text and not text.isdecimal():
        raise ValueError("must be the id of a page, which has only digits")
    return text


def _check_not_empty(text: str) -> str:
    if not text.strip():
        raise ValueError("must not be empty")
    return text.strip()


TimeZone = Annotated[str, _check_time_zone]
SecretUrl = Annotated[Secret, _check_secret_url]
Url = Annotated[str, check_web_url]
Origin = Annotated[str, _parse_origin]
Rules = tuple[Rule, ...]
NonEmpty = Annotated[str, _check_not_empty]
OperationNames = Annotated[tuple[NonEmpty, ...], Before(_parse_names)]
Zone = Annotated[NonEmpty, str.lower]


class LoginStep(Settings):
    """One step of a scripted sign-in, for a login form that is not found automatically. Elements are CSS selectors."""

    goto: Url | None = None
    fill: str | None = None
    value: str = ""
    click: str | None = None
    wait_for: str | None = None

    def _finish(self, table: Mapping[str, Any]) -> Self:
        if sum(action is not None for action in (self.goto, self.fill, self.click, self.wait_for)) != 1:
            raise ValueError("must have exactly one of goto, fill, click and wait_for")
        return self


class Login(Settings):
    """How to sign in to a site, and with which credentials."""

    method: Literal["form", "basic", "api", "oauth2"] = "form"
    username: str = ""
    password: Secret = Secret("")
    totp_secret: Annotated[Secret, _check_base32] | None = None
    url: Url | None = None
    origins: tuple[Origin, ...] = ()
    steps: tuple[LoginStep, ...] = ()
    username_field: str = "username"
    password_field: str = "password"
    token_field: str = ""
    scope: str = ""
    audience: str = ""
    resource: str = ""
    secret_in: Literal["header", "body"] = "header"
    token: Secret | None = None
    api_keys: dict[str, Secret] = {}  # by the name of the header, parameter or scheme
    headers: dict[str, Secret] = {}
    cookies: dict[str, Secret] = {}
    local_storage: dict[str, Secret] = {}
    session: Path | None = None

    def _finish(self, table: Mapping[str, Any]) -> Self:
        if self.method in ("api", "oauth2") and not self.url:
            raise ValueError(f'needs `url` with method = "{self.method}"')
        if (self.method != "form" or self.username) and not self.password.get_secret_value():
            raise ValueError("needs `password`")
        return self

    def secrets(self) -> list[str]:
        """Return the values that must not appear in any output."""
        values = [self.password, self.totp_secret, self.token, *self.headers.values(), *self.cookies.values()]
        values += self.api_keys.values()
        for value in self.local_storage.values():
            if len(value.get_secret_value()) >= _MIN_STORED_SECRET_LENGTH:
                values.append(value)
        return [value.get_secret_value() for value in values if value]


def _check_logins(logins: dict[str, Login]) -> dict[str, Login]:
    if len(logins) > MAX_ROLES:
        raise ValueError(f"may have at most {MAX_ROLES} logins")
    roles: dict[object, str] = {}
    for role, login in logins.items():
        if not is_role_name(role):
            raise ValueError(f"has the name {role!r}; use up to 32 letters, digits, '-' and '_'")
        for other, earlier in logins.items():
            if other == role:
                break
            if login == earlier or (login.session and login.session == earlier.session):
                raise ValueError(f"has the same account for {other} and {role}; give each its own")
        if roles.setdefault(role.casefold(), role) != role:  # the names become file names
            raise ValueError(f"has two names that differ only in case: {role}")
    return logins


class GitWiki(Settings):
    """A wiki that is a git repository, as on GitHub, GitLab and Gitea."""

    url: Secret  # it may contain a password
    page: Annotated[str, _check_page_name] = ""
    folders: bool = False  # whether the wiki can show a page in a folder; GitLab can, and Gitea cannot
    branch: Annotated[str, _check_branch] = ""
    username: str = ""
    password: Secret = Secret("")


class Confluence(Settings):
    """The Confluence space and page to publish to."""

    url: Url
    space: str
    title: str = ""
    parent: Annotated[str, _check_page_id] = ""
    username: str = ""
    token: Secret


class Publish(Settings):
    """The wikis that get the site's API reference."""

    git: GitWiki | None = None
    confluence: Confluence | None = None


class Site(Settings):
    """A site to crawl or call. docs/configuration.md describes each setting."""

    url: Url
    login: Login = Login()  # with `logins`, the first of them
    logins: Annotated[dict[str, Login], _check_logins] = {}  # by role
    max_time: Annotated[float, within(above=0, most=86_400)] = 300
    hosts: tuple[Origin, ...] = ()
    allow: Rules = ()
    deny: Rules = ()
    allow_writes: OperationNames = ()
    require_approval: OperationNames = ()
    exclude_urls: Rules = ()
    exclude_elements: tuple[str, ...] = ()
    focus: tuple[NonEmpty, ...] = ()
    rate: Annotated[float, within(above=0, most=1000)] = 20
    ca_file: Path | None = None
    client_cert: Path | None = None
    client_key: Path | None = None
    client_key_password: Secret | None = None
    proxy: Secret | None = None
    driver: Literal["playwright", "cdp"] = "cdp"
    chromium: str = ""
    tabs: Annotated[int, within(least=1, most=8)] = 3
    discover: bool = True
    specs: bool = True
    zone: Zone = DEFAULT_ZONE
    schedule: Annotated[str, _check_cron] = _DEFAULT_SCHEDULE
    timezone: TimeZone = ""
    retry_after: Annotated[float, within(above=0, most=86_400)] = 300
    forget_after: Annotated[int, within(least=1)] = 14
    keep_recordings: Annotated[int, within(least=0)] = 7
    openapi: Literal["3.0", "3.1"] | None = None
    webhook: SecretUrl | None = None
    publish: Publish = Publish()

    def _finish(self, table: Mapping[str, Any]) -> Self:
        if self.client_key and not self.client_cert:
            raise ValueError("needs `client_cert` when `client_key` is set")
        return self.replace(login=self.logins[self.role]) if self.logins and "login" not in table else self

    @property
    def role(self) -> str:
        """The name of `login`. Empty for a site without `logins`."""
        return next(iter(self.logins), "")

    def as_role(self, role: str | None) -> Self:
        """Return the site with this login first, and so in use. Without a role, nothing changes."""
        if not role:
            return self
        if role not in self.logins:
            hint = did_you_mean(role, self.logins) or f" Its `logins` are: {', '.join(self.logins) or 'none'}."
            raise InputError(f"{self.origin} has no login '{role}'.{hint}")
        login = self.logins[role]
        return self.replace(login=login, logins={role: login} | self.logins)

    def for_each_login(self) -> list[Self]:
        """Return the site as each of a run's crawls sees it."""
        return [self.as_role(role) for role in self.logins] or [self]

    @property
    def run_time(self) -> float:
        """The seconds that the crawls of one run may take together."""
        return self.max_time * max(len(self.logins), 1)

    @property
    def users(self) -> dict[str, str]:
        """The user name of each role."""
        return {role: login.username for role, login in self.logins.items()}

    def secrets(self) -> list[str]:
        """Return the values of all logins that must not appear in any output."""
        others = (login for login in self.logins.values() if login != self.login)
        return [secret for login in (self.login, *others) for secret in login.secrets()]

    @property
    def origin(self) -> str:
        return split_url(self.url)[0]

    @property
    def own_origins(self) -> frozenset[str]:
        """The origins whose pages are explored, and to which the configured credentials are sent."""
        return frozenset((self.origin, self.origin.replace("http://", "https://"), *self.hosts))

    @property
    def certificate(self) -> ClientCertificate | None:
        return make_client_certificate(self.client_cert, self.client_key, self.client_key_password)

    @property
    def sign_in_origins(self) -> frozenset[str]:
        """The origins on which credentials may be entered, and to which the client certificate is sent."""
        origins = self.own_origins | set(self.login.origins)
        if self.login.url:
            origins |= {split_url(self.login.url)[0]}
        return origins
