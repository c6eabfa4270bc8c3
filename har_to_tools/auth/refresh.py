"""Renews a saved session: from its file, which a crawl may replace, or with its OAuth2 refresh token."""

from contextlib import suppress
from pathlib import Path
from urllib.parse import urlencode

from msgspec.structs import replace

from har_to_tools.auth.credentials import CredentialStore
from har_to_tools.auth.failures import find_failure
from har_to_tools.auth.saved_session import RefreshGrant, SavedSession
from har_to_tools.auth.token_fields import find_field, find_token
from har_to_tools.catalog.model import Catalog
from har_to_tools.errors import InputError, SignInError
from har_to_tools.har.bodies import FORM, JSON
from har_to_tools.har.request import Request

EXPIRED_ADVICE = "The saved session has expired. Crawl again, or make a new one with `har-crawler login`."


class SessionFile:
    """A saved session that is in use."""

    def __init__(self, path: Path, username: str) -> None:
        self.saved = SavedSession.load(path)
        if username and self.saved.user not in ("", username):
            raise InputError(f"{path} is the session of another user than '{username}'.")
        self.token_url = ""  # for a refresh token whose own endpoint is not known
        self._path = path
        self._refused_token = ""

    @property
    def can_renew(self) -> bool:
        return bool(self._usable_grant() or self._newer_session())

    async def renew(self, catalog: Catalog, credentials: CredentialStore) -> None:
        """Take what another process has saved since. Then get a new access token, if there is a refresh token."""
        if newer := self._newer_session():
            self.saved = newer
            credentials.add_saved_session(catalog, newer)
        if grant := self._usable_grant():
            await self._refresh(grant, catalog, credentials)

    def _newer_session(self) -> SavedSession | None:
        with suppress(InputError):
            latest = SavedSession.load(self._path)
            is_changed = replace(latest, taken_at=0) != replace(self.saved, taken_at=0)
            if is_changed and latest.user == self.saved.user:
                return latest
        return None

    def _usable_grant(self) -> RefreshGrant | None:
        grant = self.saved.refresh_grant()
        if grant and grant.refresh_token != self._refused_token and (url := grant.url or self.token_url):
            return replace(grant, url=url)
        return None

    async def _refresh(self, grant: RefreshGrant, catalog: Catalog, credentials: CredentialStore) -> None:
        """Follow RFC 6749, section 6. The result is saved, because the site may refuse the old token from now on."""
        credentials.add_secret(grant.refresh_token)
        fields = {"grant_type": "refresh_token", "refresh_token": grant.refresh_token, "client_id": grant.client_id}
        body = urlencode({name: value for name, value in fields.items() if value})
        headers = {"content-type": FORM, "accept": JSON, "authorization": ""}
        response = await credentials.http.send(Request("POST", grant.url, headers, body.encode()))
        failure = find_failure(response)
        if failure and failure.kind == "refused":
            self._refused_token = grant.refresh_token
            raise SignInError(EXPIRED_ADVICE)
        if failure:
            raise failure.to_error("refresh token")
        token = find_token(response.value)
        if not token:
            raise SignInError(f"Renewing the saved session failed: {response.request.path} gave no token.")
        credentials.add_access_token(catalog, token)
        refresh_token = find_field(response.value, ("refresh", "token")) or grant.refresh_token
        renewed = replace(
            self.saved,
            authorization=credentials.http.credentials.get("authorization", ""),
            grant=replace(self.saved.refresh_grant() or grant, refresh_token=refresh_token),
        )
        with suppress(OSError):  # a read-only file still works for as long as the site takes its refresh token
            renewed.save(self._path)
            self.saved = renewed
