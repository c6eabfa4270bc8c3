"""Renews a saved session with its OAuth2 refresh token (RFC 6749, section 6)."""

from contextlib import suppress
from pathlib import Path
from urllib.parse import urlencode

from msgspec.structs import replace

from har_to_tools.auth.credentials import CredentialStore
from har_to_tools.auth.failures import find_failure
from har_to_tools.auth.grants import find_field, find_token
from har_to_tools.auth.saved_session import RefreshGrant, SavedSession
from har_to_tools.catalog.model import Catalog, Operation
from har_to_tools.catalog.signature import body_schema
from har_to_tools.errors import CredentialsRejectedError, SignInError
from har_to_tools.har.bodies import FORM, JSON
from har_to_tools.har.request import Request

EXPIRED_ADVICE = "The saved session has expired. Crawl again, or make a new one with `har-crawler login`."


def token_endpoint(catalog: Catalog) -> Operation | None:
    """Return the operation that takes a `grant_type`."""
    for operation in catalog.find(method="POST"):
        fields = (body_schema(operation, catalog) or {}).get("properties", {})
        if "{" not in operation.path and "grant_type" in (*fields, *(item.name for item in operation.constants)):
            return operation
    return None


async def refresh_session(path: Path, grant: RefreshGrant, catalog: Catalog, credentials: CredentialStore) -> None:
    """Get a new access token, and save it. The site may replace the refresh token too, and refuse the old one."""
    saved = SavedSession.load(path)
    if saved.grant:  # another process may have renewed the session
        grant = saved.grant
    credentials.add_secret(grant.refresh_token)
    fields = {"grant_type": "refresh_token", "refresh_token": grant.refresh_token, "client_id": grant.client_id}
    body = urlencode({name: value for name, value in fields.items() if value})
    headers = {"content-type": FORM, "accept": JSON, "authorization": ""}
    response = await credentials.http.send(Request("POST", grant.url, headers, body.encode()))
    failure = find_failure(response)
    if failure and failure.kind == "refused":
        raise CredentialsRejectedError(EXPIRED_ADVICE)
    if failure:
        raise failure.to_error("refresh token")
    token = find_token(response.value)
    if not token:
        raise SignInError(f"Renewing the saved session failed: {response.request.path} gave no token.")
    credentials.add_access_token(catalog, token)
    grant.refresh_token = find_field(response.value, ("refresh", "token")) or grant.refresh_token
    with suppress(OSError):  # a read-only file still works while this process lives
        replace(saved, authorization=credentials.http.credentials.get("authorization", ""), grant=grant).save(path)
