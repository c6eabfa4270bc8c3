"""Remove the site's data from what a catalog says about its login page and about where tokens come from.

A page's path is not templated, and a name in it may be in no response. So a word needs evidence to be published.
"""

import re
from collections.abc import Callable, Collection
from urllib.parse import unquote

from msgspec.structs import replace

from har_to_tools.catalog.model import LoginForm, TokenSource
from har_to_tools.har.request import split_url
from har_to_tools.privacy.vocabulary import Vocabulary
from har_to_tools.words.dictionary import is_interface_word, is_word
from har_to_tools.words.lexicon import is_api_prefix, is_common_word
from har_to_tools.words.people import may_be_person_name
from har_to_tools.words.spelling import plain_words
from har_to_tools.words.splitting import looks_like_identifier, without_handler_suffix

_ROUTE_PARAMETER = re.compile(r"[A-Za-z_]+=[A-Za-z_./-]+")
_AUTH_WORD = re.compile("(?:anti)?forgery|[cx]srf|nonce|token|key|sess(?:ion)?|(?:sign|log)(?:in|on)?")
_MAX_PREFIX_LENGTH = 2  # `wp-admin`, `j_security_check`, `/de/`
_MAX_ABBREVIATION_LENGTH = 3  # `cfg`


def is_plain_path(path: str, published: Collection[str] = ()) -> bool:
    """Whether each word of the path is a common one, or is published anyway. A program's file may have rarer words."""
    for segment in unquote(path).split("/"):
        stem = without_handler_suffix(segment)
        is_known = is_common_word if stem == segment.partition(";")[0] else is_interface_word
        if not is_api_prefix(stem) and not _has_only_known_words(stem, published, is_known):
            return False
    return True


def scrub_token_source(
    source: TokenSource | None, published: Collection[str], vocabulary: Vocabulary
) -> TokenSource | None:
    """Return the source, or None if it may not be published. Calls then look for the token in the home page.

    `published` are the words that the catalog has anyway.
    """
    if source is None or not (path := _scrub_path(source.path, published, vocabulary)):
        return None
    for name in filter(None, re.split(r"[.#?]", source.label)):
        if vocabulary.is_data(name) or (len(name) > 2 and looks_like_identifier(name)):
            return None
        is_plain = all(word in published or _is_code_word(word) for word in plain_words(name))
        if not is_plain and not vocabulary.is_declared(name):
            return None
    return replace(source, path=path)


def scrub_login_form(
    form: LoginForm | None, origins: dict[str, str], published: Collection[str], vocabulary: Vocabulary
) -> LoginForm | None:
    """Return the form, or None if it may not be published. `origins` maps each origin to its published form."""
    if form is None or not form.page:  # it is from a spec or a script
        return form
    urls = []
    for url in (form.url, form.page):
        origin, path, query = split_url(url)
        scrubbed_path = _scrub_path(f"{path}?{query}", published, vocabulary)
        if not scrubbed_path or origins.get(origin, origin) != origin:
            return None
        urls.append(origin + scrubbed_path)
    if vocabulary.is_private(form.username) or vocabulary.is_private(form.password):
        return None
    return replace(form, url=urls[0], page=urls[1])


def _has_only_known_words(text: str, published: Collection[str], is_known: Callable[[str], bool]) -> bool:
    words = (word for word in plain_words(text) if len(word) > _MAX_PREFIX_LENGTH or not word.isascii())
    return all(word in published or is_known(word) or _AUTH_WORD.fullmatch(word) for word in words)


def _is_code_word(word: str) -> bool:
    """Whether it is a word or an abbreviation, and nobody's name. It may be joined to others: `csrfmiddlewaretoken`."""
    if may_be_person_name(word):
        return False
    return is_word(word) or all(
        ((part.isascii() and len(part) <= _MAX_ABBREVIATION_LENGTH) or is_word(part)) and not may_be_person_name(part)
        for part in _AUTH_WORD.split(word)
    )


def _scrub_path(path_and_query: str, published: Collection[str], vocabulary: Vocabulary) -> str:
    """Keep only the query parameters that name a route. Empty if the path itself may hold data."""
    path, _, query = path_and_query.partition("?")
    path = path.partition(";")[0]

    def is_data(text: str) -> bool:
        return any(looks_like_identifier(part) or vocabulary.is_data(part) for part in text.split("/") if part)

    if not is_plain_path(path, published) or is_data(unquote(path)):
        return ""
    routes = []
    for pair in dict.fromkeys(map(unquote, query.split("&"))):
        name, _, value = pair.partition("=")
        if not _ROUTE_PARAMETER.fullmatch(pair) or is_data(f"{name}/{value}") or not vocabulary.may_quote(value):
            continue
        if _has_only_known_words(f"{name} {without_handler_suffix(value)}", published, is_interface_word):
            routes.append(pair)
    return f"{path}?{'&'.join(routes)}" if routes else path
