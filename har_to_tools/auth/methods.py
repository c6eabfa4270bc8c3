"""Decides how a client signs in: in a way that the catalog shows, or with a session that a browser saved."""

from contextlib import suppress
from pathlib import Path

from har_to_tools.auth.saved_session import CRAWL_FILE_NAME, LOGIN_FILE_NAME, SavedSession
from har_to_tools.catalog.model import Catalog, LoginForm, Operation, SignIn
from har_to_tools.catalog.signature import body_schema
from har_to_tools.config.site import Login
from har_to_tools.errors import InputError
from har_to_tools.har.request import split_url
from har_to_tools.http.domains import is_same_site
from har_to_tools.protocols.registry import protocol_of


def usable_sign_in(catalog: Catalog) -> SignIn | None:
    """Return the catalog's sign-in, unless it is only one step of a flow that a browser must go through."""
    return None if _is_step_of_flow(catalog) else catalog.sign_in


def usable_form(catalog: Catalog) -> LoginForm | None:
    """Return the catalog's login form, unless it is only one step of such a flow."""
    return None if _is_step_of_flow(catalog) else catalog.login_form


def _is_step_of_flow(catalog: Catalog) -> bool:
    """Whether the recorded sign-in gave a code or a cookie, with which the app then got its access token."""
    sign_in = catalog.sign_in
    if sign_in is None:
        return False
    issued = {token.scheme for token in sign_in.tokens}
    if issued:
        other_bearers = {name for name, scheme in catalog.security.items() if scheme.kind == "bearer"} - issued
        calls = [operation for operation in catalog.operations if operation.samples and operation.security]
        gives_only_cookies = all(catalog.security[name].kind in ("session", "csrf") for name in issued)
        return gives_only_cookies and 2 * sum(not other_bearers.isdisjoint(call.security) for call in calls) > len(
            calls
        )
    operation, endpoint = catalog.operation(sign_in.operation), token_endpoint(catalog)
    has_response = any(schema for response in operation.responses for schema in response.content.values())
    return has_response and endpoint is not None and endpoint.samples > 0 and endpoint.name != operation.name


def token_endpoint(catalog: Catalog) -> Operation | None:
    """Return the operation that takes a `grant_type`."""
    for operation in catalog.find(method="POST"):
        fields = (body_schema(operation, catalog) or {}).get("properties", {})
        if "{" not in operation.path and "grant_type" in (*fields, *(item.name for item in operation.constants)):
            return operation
    return None


def takes_basic(catalog: Catalog) -> bool:
    """Whether the catalog shows that calls carry the user and password themselves."""
    if any(scheme.kind == "basic" for scheme in catalog.security.values()):
        return True
    return any(protocol_of(operation).sends_login(operation.binding) for operation in catalog.operations)


def find_saved_session(folder: Path, catalog: Catalog, login: Login) -> Path | None:
    """Return the newest session file in an output folder that may stand in for this login.

    A crawl's session is used only if nothing else can sign in. No session is used for another user than its own.
    """
    if login.session or login.method != "form" or login.token or login.cookies or login.headers or login.api_keys:
        return None
    form = usable_form(catalog)
    has_own_form = form is not None and is_same_site(catalog.main_origin, split_url(form.url)[0])
    needs_browser = not (usable_sign_in(catalog) or has_own_form or takes_basic(catalog))
    has_password = bool(login.password.get_secret_value())
    names = [CRAWL_FILE_NAME] if needs_browser else []
    if not has_password:
        names.append(LOGIN_FILE_NAME)
    taken_at = {}
    for path in filter(Path.is_file, (folder / name for name in names)):
        with suppress(InputError):  # nobody asked for this file, and it may be another account's
            saved = SavedSession.load(path)
            # It is the main origin that gets the token, so a match with another origin is not enough.
            is_of_site = any(is_same_site(storage.origin, catalog.main_origin) for storage in saved.storage)
            if is_of_site and (not has_password or saved.user == login.username):
                taken_at[path] = saved.taken_at
    return max(taken_at, key=taken_at.__getitem__, default=None)


def browser_advice(origin: str) -> str:
    """Say how to get a session, for a site on which only a browser can sign in."""
    return f"Run `har-crawler login {origin}`, and then give the file that it saves with --session, in place of --user."
