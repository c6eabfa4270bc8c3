"""Find the page or response from which the app took a token, and the login form that a request submits."""

from collections import deque
from functools import cached_property
from typing import NamedTuple

from har_to_tools.catalog.model import LoginForm
from har_to_tools.har.login_page import HtmlForm, read_login_form, without_parameters
from har_to_tools.har.page_values import PageValues
from har_to_tools.har.reader import Exchange
from har_to_tools.har.request import Request
from har_to_tools.privacy.sign_in import is_plain_path
from har_to_tools.safety.classify import classify
from har_to_tools.safety.verdict import Cause, Verdict
from har_to_tools.words.sensitive import is_csrf_name
from har_to_tools.words.spelling import plain_words
from har_to_tools.words.splitting import split_words, wordset

_MAX_PAGES = 64
_MAX_RESPONSES = 32
_MAX_CHARACTERS = 2 << 20
_MAX_SEARCHES = 512  # a site that changes its token with every page would be slow
_MIN_TOKEN_LENGTH = 6
# Before "token", these make it the user's own credential, which a page may show but does not give out.
_CREDENTIAL_WORDS = wordset("access api auth authorization id refresh private personal bearer user")


class Source(NamedTuple):
    """Where a token came from. Both are empty if the recording does not show it."""

    path: str = ""
    label: str = ""


class _Document:
    """A recorded page or response, which is parsed only if it holds a token."""

    def __init__(self, request: Request, text: str, *, is_page: bool) -> None:
        self.request = request
        self.text = text
        self.is_page = is_page

    @cached_property
    def values(self) -> PageValues:
        return PageValues(self.request.url, self.text)

    @cached_property
    def login_form(self) -> HtmlForm | None:
        return read_login_form(self.request.url, self.text) if self.is_page else None

    @cached_property
    def verdict(self) -> Verdict:
        return classify(self.request)

    def is_safe_to_load(self, sender: Request, token: str, *, has_password: bool) -> bool:
        """Whether calls may load it again and again, for the token of `sender`.

        A page such as `/admin/cron` may do its job when it is loaded, so a URL that is not clearly a read needs more.
        """
        if self.verdict.permits(Cause.GUESS):
            return True
        if not self.verdict.permits(Cause.NAVIGATION):
            return False
        path = self.request.path.rstrip("/")
        is_home = sender.path.startswith(f"{path}/") or split_words(path)[-1:] == ("admin",)
        is_in_link = any(label.startswith("?") for label in self.values.labels_of(token))
        has_sent_it = is_in_link or self.request.url == sender.headers.get("referer")
        return has_password or is_csrf_name(path) or (self.is_page and (is_home or has_sent_it))


class TokenSources:
    """Keeps the latest pages and responses of a recording, and looks in them for what later requests send."""

    def __init__(self) -> None:
        self.login_form: LoginForm | None = None
        self._pages: dict[str, _Document] = {}  # by URL, the oldest first
        self._responses: deque[Exchange] = deque(maxlen=_MAX_RESPONSES)
        self._by_value: dict[tuple[str, str, bool], Source] = {}
        self._header_sources: dict[tuple[str, str], Source] = {}  # by header and label

    def add_page(self, exchange: Exchange) -> None:
        if page := _as_document(exchange, is_page=True):
            self._pages.pop(page.request.url, None)
            self._pages[page.request.url] = page
            if len(self._pages) > _MAX_PAGES:
                del self._pages[next(iter(self._pages))]

    def add_response(self, exchange: Exchange) -> None:
        self._responses.append(exchange)

    def add_submission(self, request: Request) -> None:
        """Note the login form, if this form data with a password submits the one in the page that came last."""
        if self.login_form or not self._pages:
            return
        page = self._pages.get(request.headers.get("referer", "")) or next(reversed(self._pages.values()))
        form = page.login_form
        if form and form.password in request.value and page.request.origin == request.origin:
            url = without_parameters(request.url)
            if without_parameters(form.action) == url:
                self.login_form = LoginForm(url, form.username, form.password, page=page.request.url)

    def find(self, request: Request, name: str, value: str, *, has_password: bool) -> Source:
        """Return where the value of a request's field came from, if it is a token that the site gives out."""
        key = (name, value, has_password)
        if key not in self._by_value:
            if len(self._by_value) >= _MAX_SEARCHES or len(value) < _MIN_TOKEN_LENGTH:
                return Source()
            source = self._search(request, name, value, has_password)
            if name in request.headers and not has_password:  # every page has its own copy of such a token
                source = self._header_sources.setdefault((name, source.label), source)
            self._by_value[key] = source
        return self._by_value[key]

    def _search(self, request: Request, name: str, value: str, has_password: bool) -> Source:
        """Prefer a path that may be published, a page to a call, no query, a value not in a link, and the referer."""
        responses = (_as_document(exchange, is_page=False) for exchange in self._responses)
        spellings = (value, value.replace("/", "\\/"))
        candidates = []
        for document in (*self._pages.values(), *filter(None, responses)):
            source = document.request
            if source.origin != request.origin or value in source.url:
                continue
            if not any(spelling in document.text for spelling in spellings):
                continue
            if not document.is_safe_to_load(request, value, has_password=has_password):
                continue
            if document.login_form and not has_password:  # a call takes a login form for an expired session
                continue
            path = source.url.partition("#")[0].partition("://")[2].partition("/")[2]
            is_referer = source.url == request.headers.get("referer")
            may_be_data = not is_plain_path(source.path, plain_words(request.path))
            for label in document.values.labels_of(value):
                if is_csrf_name(name) or is_csrf_name(label) or _is_page_token(name, document):
                    rank = (not document.is_page, bool(source.query), label[0] == "?", "#" in label, not is_referer)
                    found = Source(f"/{path}", label)
                    candidates.append((may_be_data, *rank, not is_csrf_name(label), len(path), found))
        return min(candidates)[-1] if candidates else Source()


def _as_document(exchange: Exchange, *, is_page: bool) -> _Document | None:
    request, body = exchange.request, exchange.body
    if exchange.held or exchange.status not in (200, 304, 401) or not body or len(body) > _MAX_CHARACTERS:
        return None
    return _Document(request, body if isinstance(body, str) else body.decode(errors="replace"), is_page=is_page)


def _is_page_token(name: str, document: _Document) -> bool:
    """Whether a field with no sign of CSRF in its name, such as `token`, gets its value from the site."""
    is_plain_token = name.lower().endswith("token") and _CREDENTIAL_WORDS.isdisjoint(split_words(name))
    return is_plain_token and (document.is_page or is_csrf_name(document.request.path))
