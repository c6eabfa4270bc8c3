"""Finding the way to sign in, without a browser. The password goes only to the site's own origins."""

import re
from collections.abc import Awaitable, Callable, Iterator, Sequence
from typing import Any

from msgspec.structs import replace
from selectolax.lexbor import LexborHTMLParser

from har_to_tools.auth.credentials import BEARER, Keyring
from har_to_tools.auth.failures import check_accepted, is_outage
from har_to_tools.auth.forms import form_on, issued_token, submit
from har_to_tools.auth.pages import SIGN_IN_PATH
from har_to_tools.auth.totp import OneTimeCodes
from har_to_tools.catalog.model import Catalog, LoginForm
from har_to_tools.catalog.schemas import resolved
from har_to_tools.discovery.client import Visit, may_try
from har_to_tools.discovery.spec_urls import absolute
from har_to_tools.errors import PasswordRejectedError, SignInFailedError, UnreachableError
from har_to_tools.har.request import split_url
from har_to_tools.http.client import HttpResponse
from har_to_tools.protocols.registry import protocol_of
from har_to_tools.words.sensitive import is_csrf_name, is_password_name
from har_to_tools.words.verbs import verb_words, write_verb

_PAGES = ("/login", "/signin", "/auth/login", "/accounts/login/", "/admin/login/")
_CONVENTIONAL = ("/api/login", "/api/auth/login", "/auth/login", "/login", "/auth/token", "/api/token", "/api/session")
_SIGNS_IN = re.compile(r"(log_?-?[io]n|sign_?-?in|authenticate|auth/(token|session|local)s?)/?$", re.I)
_MAY_SIGN_IN = re.compile(r"log_?-?[io]n|sign_?-?in|(auth|sessions?|token)/?$", re.I)
_SOMETHING_ELSE = re.compile(
    r"sso|saml|oidc|ldap|passkey|webauthn|mfa|otp|refresh|forgot|invit|imperson|verify|cli\b", re.I
)
_USER = re.compile(r"user|mail|login|account|identi|^id$", re.I)
_WRONG_FIELDS = re.compile(r"required|missing|blank|must not|field", re.I)
_MAX_FOUND = 3
_BASIC = "HTTP Basic"


class Entrance:
    """`form` is how it got in, where that took one."""

    def __init__(self, visit: Visit, keyring: Keyring) -> None:
        self.form: LoginForm | None = None
        self.way = ""
        self._visit, self._keyring, self._login = visit, keyring, visit.site.login
        self._refused: list[str] = []
        self._codes = OneTimeCodes(self._login)

    async def enter(
        self, page: HttpResponse, specs: Sequence[Catalog], bundled: Callable[[], Awaitable[Catalog]]
    ) -> None:
        """Raises `SignInFailedError` if it was refused. If it finds no way in at all, `way` stays empty."""
        is_challenged = "basic" in page.headers.get("www-authenticate", "").lower() and page.status == 401
        if self._login.method == "basic" or is_challenged:
            await self._by_basic(page, is_asked=True)
        elif form := await self._form_among([page, *self._visit.locked.values()]):
            await self._by_form(form, is_sure=True)
        else:
            for spec in specs[:1]:
                await self._by_catalog(page, spec)
            if not await self._by_basic_where_refused(page):
                await self._by_catalog(page, catalog := await bundled())
                if not self.way and not any(form.password for form in _logins(catalog, "")):
                    await self._by_usual_paths(page)
        if not self.way and self._refused:
            raise SignInFailedError(
                f"Signing in failed; the password may be wrong. It was refused by: {', '.join(self._refused)}. "
                "If the site signs in some other way, use `har-crawler crawl`."
            )

    async def _form_among(self, pages: list[HttpResponse]) -> LoginForm | None:
        """On a page that the site has shown, or one that it links to."""
        links = [node.attrs.get("href") or "" for node in LexborHTMLParser(pages[0].text).css("a[href]")]
        linked = [url for url in absolute(pages[0].request.url, links) if SIGN_IN_PATH.search(split_url(url)[1])]
        if form := next(filter(None, map(form_on, pages)), None):
            return form
        return await self._form_at([self._login.url] if self._login.url else linked[:2])

    async def _form_at(self, urls: list[str]) -> LoginForm | None:
        for url in urls:
            page = await self._visit.probe(url, "text/html") if split_url(url)[0] in self._visit.trusted else None
            if page and (form := form_on(page)):
                return form
        return None

    async def _by_catalog(self, page: HttpResponse, catalog: Catalog) -> None:
        """The logins among its operations; or else what its reads ask for."""
        found = sorted(_logins(catalog, page.request.url), key=lambda one: (not one.password, len(one.url)))
        for form in found[:_MAX_FOUND]:
            named = replace(form, username=form.username or "username", password=form.password or "password")
            if form.url not in self._refused and await self._by_form(
                named, is_sure=False, is_named=bool(form.password)
            ):
                return
        for one in [
            one for one in catalog.find(method="GET", read_only=True) if not one.parameters and may_try(one.path)
        ][:_MAX_FOUND]:
            if not self._visit.locked:
                await self._visit.try_call(one.origin + one.path)
        await self._by_basic_where_refused(page)

    async def _by_usual_paths(self, page: HttpResponse) -> None:
        visit, origin = self._visit, page.request.origin
        if shown := await self._form_at([origin + path for path in _PAGES]):
            await self._by_form(shown, is_sure=True)
            return
        answers = {origin + path: await visit.probe(origin + path) for path in _CONVENTIONAL}
        for url in sorted(answers, key=lambda url: getattr(answers[url], "status", 0) != 405):  # 405: it is there
            usual = LoginForm(url, "username", "password", is_json=True, page=page.request.url)
            if url not in self._refused and await self._by_form(usual, is_sure=False):
                return

    async def _by_basic_where_refused(self, page: HttpResponse) -> bool:
        """Once, and not where the site names another scheme."""
        responses = (one for one in (page, *self._visit.locked.values()) if one.request.origin in self._visit.trusted)
        challenges = [(one.headers.get("www-authenticate", "").lower(), one) for one in responses if one.status == 401]
        for challenge, response in sorted(challenges, key=lambda pair: "basic" not in pair[0])[:1]:
            if ("basic" in challenge or not challenge) and _BASIC not in self._refused and not self.way:
                await self._by_basic(response, is_asked=bool(challenge))
        return bool(self.way)

    async def _by_basic(self, locked: HttpResponse, *, is_asked: bool) -> None:
        self._keyring.carry_basic(self._login.username, self._login.password.get_secret_value())
        response = await self._visit.follow(await self._visit.send(locked.request))
        if response.status != 401 and not is_outage(response.status):
            self.way = _BASIC
            return
        del self._visit.credentials["authorization"]
        if is_outage(response.status):
            check_accepted(response)
        if is_asked:
            raise PasswordRejectedError(
                "The site did not accept the credentials (HTTP Basic). They are not tried again."
            )
        self._refused.append(_BASIC)

    async def _by_form(self, form: LoginForm, *, is_sure: bool, is_named: bool = False) -> bool:
        return await self._codes.retry_with_next(lambda: self._send(form, is_sure, is_named), PasswordRejectedError)

    async def _send(self, form: LoginForm, is_sure: bool, is_named: bool) -> bool:
        """Unless it is surely the login, or a script names it so, an answer that any path gets is no rejection."""
        cookies = self._session_cookies(form.url)
        try:
            with self._visit.signing_in():
                response = await submit(self._visit, form, self._login, self._codes)
                if response.status in (400, 415, 422) and form.is_json and (other := _corrected(form, response)):
                    response = await submit(self._visit, form := other, self._login, self._codes)
        except UnreachableError:
            if is_sure:
                raise
            return False
        if not is_sure:
            others = (one for url, one in self._visit.locked.items() if url != form.url)
            if not is_named and any((one.status, one.body) == (response.status, response.body) for one in others):
                self._refused += [form.url] * (response.status in (401, 403))
                return False
            if response.status in (404, 405, 501) or ("html" in response.media and not response.location):
                return False
        try:
            check_accepted(response)
        except SignInFailedError as error:  # it quotes the site, which may quote the password
            raise type(error)(self._visit.masked(str(error))) from None
        if token := issued_token(response):
            self._keyring.carry(BEARER, token)
        elif not is_sure and self._session_cookies(form.url) == cookies:
            return False
        self.form, self.way = replace(form, page=form.page.partition("?")[0].partition(";")[0]), response.request.path
        return True

    def _session_cookies(self, url: str) -> dict[str, str]:
        return {name: value for name, value in self._visit.cookies_for(url).items() if not is_csrf_name(name)}


def _corrected(form: LoginForm, response: HttpResponse) -> LoginForm | None:
    """One more try, where the answer is about the request's shape and not about the password."""
    if response.status != 415 and not _WRONG_FIELDS.search(response.text):
        return None
    if form.username == "username" and "email" in response.text.lower():
        return replace(form, username="email")
    return replace(form, is_json=False, page="") if not form.constants else None


def _logins(catalog: Catalog, page: str) -> Iterator[LoginForm]:
    for one in catalog.operations:
        name = one.binding.call or one.path
        is_harmless = not write_verb(verb_words(name)) and not _SOMETHING_ELSE.search(name) and "{" not in name
        if one.method != "POST" or not protocol_of(one).can_sign_in or not is_harmless:
            continue
        body = resolved(next(iter(one.body.values()), {}), catalog.schemas)
        fields = body.get("properties", {})
        passwords = [key for key in fields if is_password_name(key)]
        user = next((key for key in fields if key not in passwords and _USER.search(key)), "")
        # Tokens and sessions are made for other purposes too, so those words count only beside a user and a password.
        takes_only_those = passwords and user and len(fields) <= 4
        if len(passwords) > 1 or not (_SIGNS_IN.search(name) or (takes_only_those and _MAY_SIGN_IN.search(name))):
            continue
        wrapper = one.binding.arguments_key
        if not wrapper:
            yield LoginForm(one.origin + one.path, user, "".join(passwords), is_json=True, page=page)
        elif passwords and user:
            flags: dict[str, Any] = {
                key: False for key in body.get("required", ()) if fields.get(key, {}).get("type") == "boolean"
            }
            constants = one.binding.envelope | {wrapper: flags}
            yield LoginForm(one.origin + one.path, f"{wrapper}.{user}", f"{wrapper}.{passwords[0]}", True, constants)
