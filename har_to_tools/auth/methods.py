"""Decides how a client signs in: in a way that the catalog shows, or with a session that a browser saved."""

from contextlib import suppress
from pathlib import Path

from har_to_tools.auth.saved_session import CRAWL_FILE_NAME, LOGIN_FILE_NAME, SavedSession
from har_to_tools.catalog.model import Catalog
from har_to_tools.catalog.security import usable_form, usable_sign_in
from har_to_tools.config.site import Login
from har_to_tools.errors import InputError
from har_to_tools.har.request import split_url
from har_to_tools.har.roles import file_name_for
from har_to_tools.http.domains import is_same_site
from har_to_tools.protocols.registry import protocol_of


def takes_basic(catalog: Catalog) -> bool:
    """Whether the catalog shows that calls carry the user and password themselves."""
    if any(scheme.kind == "basic" for scheme in catalog.security.values()):
        return True
    return any(protocol_of(operation).sends_login(operation.binding) for operation in catalog.operations)


def find_saved_session(folder: Path, catalog: Catalog, login: Login, role: str = "") -> Path | None:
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
    for path in filter(Path.is_file, (folder / file_name_for(role, name) for name in names)):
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
