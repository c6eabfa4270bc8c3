"""Signing in during a crawl, with a real browser."""

import base64
import secrets

import pyotp
import pytest
from aiohttp import web

from crawler import CrawlError, CredentialsRejectedError, SignInError, Site, Stop, crawl
from crawler.login import form as form_sign_in
from tests.support.crawl_output import crawl_text
from tests.support.servers import Office, crawl_office, held, page, private_ca, serve

USER, PASSWORD = "jo@shop.example", 'p@ss "word" & kiwifruit'
TOTP_SECRET = "JBSWY3DPEHPK3PXP" * 2
LOGIN = {"username": USER, "password": PASSWORD}
HOME = "<script>fetch('/api/inside')</script><nav><a href=/>Home</a><a href=/a>a</a></nav>"
MORE_PAGES = "<nav>" + "".join(f"<a href=/{name}>{name}</a>" for name in "bcdef") + "</nav>"
SEND = "const send = (body) => fetch('/check', {method: 'POST', body: new URLSearchParams(body)}).then(() => location.reload());"
FORMS = {
    "plain": "<form method=post action=/check><input name=u><input name=p type=password><button>Log in</button></form>",
    "nameless": f"""<input type=search><input id=a><input id=b type=password><a href=/forgot>Forgot?</a>
        <div onclick="send({{u: a.value, p: b.value}})">로그인</div><script>{SEND}</script>""",
    "lone password": f"""<input id=b type=password onkeydown="event.key == 'Enter' && send({{u: '{USER}', p: b.value}})">
        <script>{SEND}</script>""",
    "two steps": f"""<input id=a type=email><input id=b type=password hidden>
        <button onclick="b.hidden ? (b.hidden = false, a.hidden = true) : send({{u: a.value, p: b.value}})">Next</button>
        <script>{SEND}</script>""",
    "behind a link": "<a href=/form>Sign in</a>",
    "in a frame": "<iframe src=/framed></iframe>",
}


FOREIGN_FORM = """<h1>Raktár</h1><form method=post action=/check><label>Név <input name=u></label>
    <label>Jelszó <input name=p type=password></label><button>Belépés</button></form><a href=/a>Súgó</a>"""


class FormLoginSite(Office):
    """Shows `form` until the right password was posted to /check."""

    def __init__(self, form, *, wants_code=False):
        pages = dict.fromkeys(["/", *(f"/{name}" for name in "abcdef")], self._page)
        framed = FORMS["plain"].replace("<form", "<form target=_top")
        super().__init__(pages | {"/check": self._check, "/form": FORMS["plain"], "/framed": framed})
        self.home, self.form, self.wants_code = HOME, form, wants_code
        self.sessions, self.tries = set(), 0

    def is_signed_in(self, request):
        return request.cookies.get("sid") in self.sessions

    async def _page(self, request):
        return page(self.home if self.is_signed_in(request) else self.form)

    async def _check(self, request):
        fields = await request.post()
        self.tries += "p" in fields
        is_right = (fields.get("u"), fields.get("p")) == (USER, PASSWORD)
        if is_right and self.wants_code:
            return page("<form method=post action=/check><input name=otp><button>Verify</button></form>")
        if is_right or pyotp.TOTP(TOTP_SECRET).verify(fields.get("otp", ""), valid_window=1):
            return self.start_session()
        return page(f"<p role=alert>Wrong password</p>{self.form}")

    def start_session(self):
        self.sessions.add(session := secrets.token_hex(16))
        return web.Response(status=303, headers={"Location": "/", "Set-Cookie": f"sid={session}; HttpOnly"})


def assert_signed_in_without_leaks(office, folder, *more_secrets, has_session=True):
    assert "GET /api/inside" in office.arrived
    text = crawl_text(folder, "kiwifruit", has_session=has_session)
    assert not [secret for secret in ("kiwifruit", *office.sessions, *more_secrets) if secret in text]


@pytest.mark.parametrize(
    ("driver", "form"),
    [*(("cdp", form) for form in FORMS), ("playwright", "lone password"), ("playwright", "in a frame")],
)
async def test_the_form_is_found_without_configuration(tmp_path, driver, form):
    office = FormLoginSite(FORMS[form])
    await crawl_office(office, tmp_path, login=LOGIN, driver=driver)
    assert office.tries == 1
    assert_signed_in_without_leaks(office, tmp_path)


@pytest.mark.parametrize("form", ["plain", "nameless", "two steps"])
async def test_a_wrong_password_is_tried_once_and_replaces_nothing(tmp_path, form):
    (tmp_path / "recording.har").write_text("earlier")
    office = FormLoginSite(FORMS[form])
    with pytest.raises(CredentialsRejectedError, match="did not accept the user or password"):
        await crawl_office(office, tmp_path, login=LOGIN | {"password": "not-the-one-1"})
    assert office.tries == 1
    assert (tmp_path / "recording.har").read_text() == "earlier"
    assert (tmp_path / "sign-in-failed.png").read_bytes().startswith(b"\x89PNG")


async def test_a_one_time_code_needs_the_totp_secret(tmp_path):
    with pytest.raises(SignInError, match="totp_secret"):
        await crawl_office(FormLoginSite(FORMS["plain"], wants_code=True), tmp_path / "none", login=LOGIN)
    office = FormLoginSite(FORMS["plain"], wants_code=True)
    await crawl_office(office, tmp_path, login=LOGIN | {"totp_secret": TOTP_SECRET.lower()})
    assert_signed_in_without_leaks(office, tmp_path, TOTP_SECRET)


async def test_single_sign_on_types_only_into_a_configured_origin(tmp_path, driver):
    office = FormLoginSite("")

    async def post_saml_response(request):
        provider_site.tries += 1
        assert (await request.post())["p"] == PASSWORD
        return page(
            f"<form method=post action={url}/back><input type=hidden name=SAMLResponse value=a></form><script>document.forms[0].submit()</script>"
        )

    async def back(request):
        return office.start_session()

    provider_site = FormLoginSite(FORMS["plain"])
    provider_site.pages["/check"], office.pages["/back"] = post_saml_response, back
    async with serve(provider_site.app) as provider, serve(office.app) as url:
        office.form = f"<script>location = '{provider}/'</script>"
        with pytest.raises(SignInError, match=f'origins = \\["{provider}"\\]'):
            await crawl(Site(url=url, login=LOGIN, driver=driver), tmp_path / "refused")
        assert provider_site.tries == 0
        await crawl(Site(url=url, login=LOGIN | {"origins": [provider]}, driver=driver), tmp_path)
    assert provider_site.tries == 1
    assert_signed_in_without_leaks(office, tmp_path)


async def test_explicit_steps_fill_in_an_unusual_form(tmp_path):
    form = f"""<textarea id=a></textarea><input id=b><span id=go onclick="send({{u: a.value, p: b.value}})">→</span><script>{SEND}</script>"""
    steps = [
        {"fill": "#a", "value": "{username}"},
        {"fill": "#b", "value": "{password}"},
        {"click": "#go"},
        {"wait_for": "a"},
    ]
    office = FormLoginSite(form)
    await crawl_office(office, tmp_path, login=LOGIN | {"steps": steps})
    assert_signed_in_without_leaks(office, tmp_path)


class HeaderLoginSite(FormLoginSite):
    """Responds with 401 unless the header `name` holds `value`."""

    def __init__(self, name, value, challenge=""):
        super().__init__("")
        self.name, self.value, self.challenge, self.wrong_tries = name, value, challenge, 0

    async def _page(self, request):
        if self.value in request.headers.get(self.name, ""):
            return page(HOME)
        self.wrong_tries += self.name in request.headers
        return web.Response(status=401, text="No", headers={"WWW-Authenticate": self.challenge})


BASIC = "Basic " + base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode()
TOKEN = "k9Xw2LqP7vTz4RbN8mYc"


async def test_http_basic_is_noticed_and_tried_once(tmp_path):
    office = HeaderLoginSite("Authorization", BASIC, 'Basic realm="a"')
    await crawl_office(office, tmp_path, login=LOGIN)
    assert_signed_in_without_leaks(office, tmp_path, BASIC[6:], has_session=False)
    office = HeaderLoginSite("Authorization", BASIC, 'Basic realm="a"')
    with pytest.raises(CredentialsRejectedError):
        await crawl_office(office, tmp_path, login=LOGIN | {"password": "not-the-one-1"})
    assert office.wrong_tries == 1


@pytest.mark.parametrize(
    ("header", "value", "login"),
    [
        ("Authorization", f"Bearer {TOKEN}", {"token": TOKEN}),
        ("X-Team", TOKEN, {"headers": {"X-Team": TOKEN}}),
        ("Cookie", f"visit={TOKEN}", {"cookies": {"visit": TOKEN}}),
    ],
)
async def test_configured_tokens_headers_and_cookies_are_sent(tmp_path, header, value, login):
    office = HeaderLoginSite(header, value)
    await crawl_office(office, tmp_path, login=login)
    assert_signed_in_without_leaks(office, tmp_path, TOKEN, has_session=False)


@pytest.mark.parametrize("method", ["api", "oauth2"])
async def test_signing_in_without_a_form(tmp_path, method):
    async def grant(request):
        if method == "api":
            assert await request.json() == LOGIN
            return web.json_response({"data": {"accessToken": TOKEN}})
        assert dict(await request.post()) == {"grant_type": "client_credentials", "scope": "read"}
        assert request.headers["Authorization"].startswith("Basic ")
        return web.json_response({"access_token": TOKEN})

    office = HeaderLoginSite("Authorization", f"Bearer {TOKEN}")
    office.pages |= {"/grant": grant, "/a": "<script>localStorage.jwt && fetch('/api/stored')</script>"}
    async with serve(office.app) as url:
        login = LOGIN | {"method": method, "url": f"{url}/grant", "scope": "read", "local_storage": {"jwt": "{token}"}}
        await crawl(Site(url=url, login=login), tmp_path)
    assert_signed_in_without_leaks(office, tmp_path, TOKEN, has_session=False)
    assert "GET /api/stored" in office.arrived


class ExpiringSessionSite(FormLoginSite):
    """Ends every session when /c is first opened."""

    def __init__(self, form=FORMS["plain"]):
        super().__init__(form)
        self.opened = set()

    async def _page(self, request):
        if request.path == "/c" and self.tries == 1:
            self.sessions.clear()
        if self.is_signed_in(request):
            self.opened.add(request.path)
            return page(
                HOME + MORE_PAGES + "".join(f"<button>{word}</button>" for word in ("Amber", "Blue", "Coral")) * 3
            )
        return page(self.form)


@pytest.mark.parametrize("form", [FORMS["plain"], FOREIGN_FORM], ids=["English", "Hungarian"])
async def test_an_expired_session_is_renewed_once_and_the_work_requeued(tmp_path, form):
    office = ExpiringSessionSite(form)
    result = await crawl_office(office, tmp_path, login=LOGIN)
    assert (office.tries, result.stop) == (2, Stop.FINISHED)
    assert office.opened == {"/", *(f"/{name}" for name in "abcdef")}


async def test_a_redirect_to_a_login_page_counts_though_it_was_opened_while_signed_in(tmp_path):
    async def home(request):
        if not office.is_signed_in(request):
            raise web.HTTPFound("/belepes")
        if request.path == "/a" and office.tries == 1:
            office.sessions.clear()
            raise web.HTTPFound("/belepes")
        return page("<nav><a href=/belepes>Fiók</a></nav>")

    office = FormLoginSite(FOREIGN_FORM)
    office.pages |= {"/": home, "/a": home, "/belepes": FOREIGN_FORM}
    await crawl_office(office, tmp_path, login=LOGIN, tabs=1)
    assert office.tries == 2


async def test_a_session_that_cannot_be_renewed_fails_the_crawl(tmp_path):
    office = ExpiringSessionSite()
    office.tries, office.sessions = 1, {TOKEN}
    result = await crawl_office(office, tmp_path, login={"cookies": {"sid": TOKEN}})
    assert (result.stop, result.failed) == (Stop.SIGNED_OUT, True)


async def test_a_login_page_in_any_language_is_not_taken_for_the_app(tmp_path):
    in_table = "<table><tr><th>社員番号<td><input id=a><tr><th>暗証番号<td><input id=b type=password></table><button>送信</button>"
    for form in (in_table, FORMS["lone password"]):
        with pytest.raises(SignInError, match="--user"):
            await crawl_office(FormLoginSite(form), tmp_path)
    with pytest.raises(CredentialsRejectedError):
        await crawl_office(FormLoginSite(FOREIGN_FORM), tmp_path, login={"cookies": {"sid": TOKEN}})


@pytest.mark.parametrize("beside", ["", "<table><tr><th>Név<tr><td>anna</table>"])
async def test_a_form_for_a_new_user_is_not_taken_for_a_login_page(tmp_path, beside):
    form = beside + FOREIGN_FORM.replace("/check", "/users").replace("Belépés", "Létrehozás")
    office = Office({"/": form} if beside else {"/": "<nav><a href=/users>Felhasználók</a></nav>", "/users": form})
    result = await crawl_office(office, tmp_path)
    assert (result.stop, list(held(tmp_path))) == (Stop.FINISHED, ["POST /users"])


async def test_the_error_says_why_a_crawl_cannot_start(tmp_path):
    with pytest.raises(SignInError, match="--user"):
        await crawl_office(FormLoginSite(FORMS["plain"]), tmp_path)
    async with serve(Office({}).app, private_ca(tmp_path)[0]) as url:
        with pytest.raises(CrawlError, match="certificate is not trusted"):
            await crawl(Site(url=url), tmp_path)
    with pytest.raises(CrawlError, match="refuses connections"):
        await crawl(Site(url=url), tmp_path)


async def test_a_password_that_is_an_everyday_word_lets_no_other_write_through(tmp_path):
    async def enter(request):
        office.pages["/"] = "Hello"
        return page(
            "<script>fetch('/api/visits', {method: 'POST', body: new URLSearchParams({by: 'admin'})})</script>Hello"
        )

    office = Office({"/": FORMS["plain"], "/check": enter})
    await crawl_office(office, tmp_path, login={"username": "admin", "password": "admin"})
    assert [target for target in office.arrived if target.startswith("POST")] == ["POST /check"]


async def test_a_post_named_like_a_sign_in_is_held_while_the_form_waits(tmp_path):
    office = FormLoginSite(FORMS["plain"] + "<script>fetch('/api/token', {method: 'POST'})</script>")
    await crawl_office(office, tmp_path, login=LOGIN)
    assert "GET /api/inside" in office.arrived
    assert "POST /api/token" not in office.arrived


async def test_a_request_that_the_page_needs_to_draw_its_form_passes(tmp_path):
    draw = "fetch('/auth/session', {method: 'POST'}).then((response) => response.json()).then(({form}) => form && (box.innerHTML = form))"
    office = FormLoginSite(f"<p>Welcome</p><div id=box></div><script>{draw}</script>")
    office.pages["/auth/session"] = {"form": FORMS["plain"]}
    await crawl_office(office, tmp_path, login=LOGIN)
    assert "GET /api/inside" in office.arrived


async def test_a_form_that_shows_for_a_while_with_a_good_session_does_not_end_the_crawl(tmp_path, monkeypatch):
    monkeypatch.setattr(form_sign_in, "APPEARS_WITHIN_SECONDS", 1)
    office, pending_flash = FormLoginSite(FORMS["plain"]), []

    async def flashing(request):
        pending_flash[:] = [True]
        return page(FORMS["plain"])

    async def home(request):
        return page(FORMS["plain"]) if pending_flash and pending_flash.pop() else await office._page(request)

    office.home += MORE_PAGES
    office.pages |= {"/": home, "/a": flashing}
    result = await crawl_office(office, tmp_path, login=LOGIN, tabs=1)
    assert (result.stop, office.tries) == (Stop.FINISHED, 1)
    assert "times the session was lost and renewed" in result.troubles
