"""One site to crawl, and how to sign in to it."""

import base64
import binascii
import re
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit
from zoneinfo import available_timezones

from cronsim import CronSim, CronSimError
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    SecretStr,
    ValidationInfo,
    model_validator,
)

from har_to_tools.config.rules import Rule
from har_to_tools.har.request import split_url
from har_to_tools.http.certificate import ClientCertificate, client_certificate

_CRON_NAMES = {
    "": "0 3 * * *",
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
}


def _web_url(url: str) -> str:
    url = url.strip()
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError("must start with https:// or http://")
    if parts.username or parts.password:
        raise ValueError("must not hold a user or password; give them with --user or under `login`")
    if parts.port == 0:  # reading the port also refuses one that is no number
        raise ValueError("has no valid port")
    return url


def _origin(text: str) -> str:
    return split_url(_web_url(text if "://" in text else f"https://{text.strip()}"))[0]


def _beside_config(path: Path, info: ValidationInfo) -> Path:
    folder: Path = (info.context or {}).get("folder", Path())
    return folder / path.expanduser()


def _rule(value: Any) -> Rule:
    return value if isinstance(value, Rule) else Rule.parse(str(value))


def _base32(secret: SecretStr) -> SecretStr:
    text = secret.get_secret_value().replace(" ", "").upper().rstrip("=")
    try:
        base64.b32decode(text + "=" * (-len(text) % 8))
    except binascii.Error:
        raise ValueError("must be the base32 secret that the authenticator app was given") from None
    return SecretStr(text)


def _cron(text: str) -> str:
    text = _CRON_NAMES.get(text.strip().lower(), text.strip())
    try:
        next(CronSim(text, datetime(2000, 1, 1)))
    except (CronSimError, StopIteration) as error:
        raise ValueError(
            f'must be a cron line that comes due, such as "0 3 * * *" ({error or "it never does"})'
        ) from None
    return text


def _zone(name: str) -> str:
    known = {zone.lower(): zone for zone in available_timezones()} if name else {"": ""}
    if name.lower() not in known:
        raise ValueError("must be a time zone such as Asia/Seoul or UTC")
    return known[name.lower()]


def _secret_url(url: SecretStr) -> SecretStr:
    return SecretStr(_web_url(url.get_secret_value()))


def _page_name(name: str) -> str:
    if not re.fullmatch(r"(\w[\w .-]*(/\w[\w .-]*)*)?", name):
        raise ValueError("must be a page's name, of letters, digits, spaces, '-' and '_'")
    return name.removesuffix(".md")


Zone = Annotated[str, AfterValidator(_zone)]
SecretUrl = Annotated[SecretStr, AfterValidator(_secret_url)]
Url = Annotated[str, AfterValidator(_web_url)]
Origin = Annotated[str, AfterValidator(_origin)]
File = Annotated[Path, AfterValidator(_beside_config)]
Rules = tuple[Annotated[Rule, PlainValidator(_rule)], ...]
AnyCase = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True, coerce_numbers_to_str=True)


class Step(Settings):
    """One step of a sign-in that cannot be found unaided. Elements are CSS selectors."""

    goto: Url | None = None
    fill: str | None = None
    value: str = ""
    click: str | None = None
    wait_for: str | None = None

    @model_validator(mode="after")
    def _does_one_thing(self) -> Self:
        if sum(step is not None for step in (self.goto, self.fill, self.click, self.wait_for)) != 1:
            raise ValueError("must have exactly one of goto, fill, click and wait_for")
        return self


class Login(Settings):
    method: Annotated[Literal["form", "basic", "api", "oauth2"], AnyCase] = "form"
    username: str = ""
    password: SecretStr = SecretStr("")
    totp_secret: Annotated[SecretStr, AfterValidator(_base32)] | None = None
    url: Url | None = None
    origins: tuple[Origin, ...] = ()
    steps: tuple[Step, ...] = ()
    username_field: str = "username"
    password_field: str = "password"
    token_field: str = ""
    scope: str = ""
    audience: str = ""
    resource: str = ""
    secret_in: Annotated[Literal["header", "body"], AnyCase] = "header"
    token: SecretStr | None = None
    headers: dict[str, SecretStr] = {}
    cookies: dict[str, SecretStr] = {}
    local_storage: dict[str, SecretStr] = {}
    session: File | None = None

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if self.method in ("api", "oauth2") and not self.url:
            raise ValueError(f'needs `url` with method = "{self.method}"')
        if (self.method != "form" or self.username) and not self.password.get_secret_value():
            raise ValueError("needs `password`")
        return self

    def secrets(self) -> list[str]:
        values = (self.password, self.totp_secret, self.token, *self.headers.values(), *self.cookies.values())
        stored = (value for value in self.local_storage.values() if len(value.get_secret_value()) >= 16)
        return [value.get_secret_value() for value in (*values, *stored) if value]


class GitWiki(Settings):
    url: SecretStr  # it may hold a password
    page: Annotated[str, AfterValidator(_page_name)] = ""
    branch: str = Field(default="", pattern=r"^(\w[\w./-]*)?$")
    username: str = ""
    password: SecretStr = SecretStr("")


class Confluence(Settings):
    url: Url
    space: str
    title: str = ""
    parent: str = Field(default="", pattern=r"^\d*$")
    username: str = ""
    token: SecretStr


class Publish(Settings):
    git: GitWiki | None = None
    confluence: Confluence | None = None


class Site(Settings):
    url: Url
    login: Login = Login()
    max_time: float = Field(default=300, gt=0, le=86_400)
    hosts: tuple[Origin, ...] = ()
    allow: Rules = ()
    deny: Rules = ()
    exclude_urls: Rules = ()
    exclude_elements: tuple[str, ...] = ()
    rate: float = Field(default=20, gt=0, le=1000)
    ca_file: File | None = None
    client_cert: File | None = None
    client_key: File | None = None
    client_key_password: SecretStr | None = None
    proxy: SecretStr | None = None
    driver: Annotated[Literal["playwright", "cdp"], AnyCase] = "playwright"
    chromium: str = ""
    tabs: int = Field(default=3, ge=1, le=8)
    discover: bool = True
    schedule: Annotated[str, AfterValidator(_cron)] = "0 3 * * *"
    timezone: Zone = ""
    retry_after: float = Field(default=300, gt=0, le=86_400)
    forget_after: int = Field(default=14, ge=1)
    keep_recordings: int = Field(default=7, ge=0)
    webhook: SecretUrl | None = None
    publish: Publish = Publish()

    @model_validator(mode="after")
    def _has_certificate_for_key(self) -> Self:
        if self.client_key and not self.client_cert:
            raise ValueError("needs `client_cert` beside `client_key`")
        return self

    @property
    def origin(self) -> str:
        return split_url(self.url)[0]

    @property
    def own_origins(self) -> frozenset[str]:
        """Where pages are explored, and where configured credentials are sent."""
        return frozenset((self.origin, self.origin.replace("http://", "https://"), *self.hosts))

    @property
    def certificate(self) -> ClientCertificate | None:
        return client_certificate(self.client_cert, self.client_key, self.client_key_password)

    @property
    def sign_in_origins(self) -> frozenset[str]:
        """Where credentials may be typed, and the client certificate is shown."""
        page = (split_url(self.login.url)[0],) if self.login.url else ()
        return self.own_origins | {*self.login.origins, *page}
