"""Remove the site's data from what a catalog says about its login page and about where tokens come from."""

import re
from urllib.parse import unquote

from msgspec.structs import replace

from har_to_tools.catalog.model import LoginForm, TokenSource
from har_to_tools.har.request import split_url
from har_to_tools.privacy.vocabulary import Vocabulary
from har_to_tools.words.splitting import looks_like_identifier

_ROUTE_PARAMETER = re.compile(r"[A-Za-z_]+=[A-Za-z_./-]+")


def scrub_token_source(source: TokenSource | None, vocabulary: Vocabulary) -> TokenSource | None:
    """Return the source, or None if it may not be published. Calls then look for the token in the home page."""
    if source is None or not (path := _scrub_path(source.path, vocabulary)):
        return None
    names = re.split(r"[.#?]", source.label)
    if any(vocabulary.is_data(name) or (len(name) > 2 and looks_like_identifier(name)) for name in names if name):
        return None
    return replace(source, path=path)


def scrub_login_form(form: LoginForm | None, origins: dict[str, str], vocabulary: Vocabulary) -> LoginForm | None:
    """Return the form, or None if it may not be published. `origins` maps each origin to its published form."""
    if form is None or not form.page:  # it is from a spec or a script
        return form
    urls = []
    for url in (form.url, form.page):
        origin, path, query = split_url(url)
        scrubbed_path = _scrub_path(f"{path}?{query}", vocabulary)
        if not scrubbed_path or origins.get(origin, origin) != origin:
            return None
        urls.append(origin + scrubbed_path)
    if vocabulary.is_private(form.username) or vocabulary.is_private(form.password):
        return None
    return replace(form, url=urls[0], page=urls[1])


def _scrub_path(path_and_query: str, vocabulary: Vocabulary) -> str:
    """Keep only the query parameters that name a route. Empty if the path itself holds data."""
    path, _, query = path_and_query.partition("?")
    path = path.partition(";")[0]

    def is_data(text: str) -> bool:
        return any(looks_like_identifier(part) or vocabulary.is_data(part) for part in text.split("/") if part)

    if is_data(unquote(path)):
        return ""
    routes = []
    for pair in dict.fromkeys(map(unquote, query.split("&"))):
        name, _, value = pair.partition("=")
        if _ROUTE_PARAMETER.fullmatch(pair) and not is_data(f"{name}/{value}") and vocabulary.may_quote(value):
            routes.append(pair)
    return f"{path}?{'&'.join(routes)}" if routes else path
