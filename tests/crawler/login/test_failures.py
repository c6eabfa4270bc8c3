"""Which responses to a sign-in count against the password, in the browser."""

import pytest
from aiohttp import web

from crawler import CredentialsRejectedError, SignInError, SignInUnclearError, Site
from crawler.gate.gate import Gate
from crawler.login import form as form_sign_in
from crawler.login.grant import request_grant
from crawler.run import try_sign_in
from har_to_tools.errors import SignInOutageError
from tests.support.login_site import FORM, LOGIN, TOKEN, LoginSite, scripted_form
from tests.support.servers import Api, page, serve

STEPS = [{"fill": "[name=p]", "value": "{password}"}, {"click": "button"}, {"wait_for": "nav"}]


async def sign_in_error(office, folder, login):
    async with serve(office.app) as url:
        with pytest.raises(SignInError) as raised:
            await try_sign_in(Site(url=url, login=login), folder)
    return raised.value


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    for name in ("REACTS", "MOVES_ON", "APPEARS"):
        monkeypatch.setattr(form_sign_in, f"{name}_WITHIN_SECONDS", 0.5)


async def unavailable(request):
    return web.json_response({}, status=503)


@pytest.mark.parametrize(
    ("form", "body", "steps", "error_type", "quoted"),
    [
        (scripted_form("note.textContent = body.msg"), {"code": 7, "msg": "密码错误"}, [], CredentialsRejectedError, "密码错误"),
        (FORM, f"<p>パスワードが違います</p>{FORM}", STEPS, CredentialsRejectedError, "asked again"),
        (FORM, "Onjuist wachtwoord. <a href=/>Terug</a>", [], SignInUnclearError, "Onjuist wachtwoord"),
        (scripted_form("await fetch('/api/me'); location.reload()"), {"token": TOKEN}, [], SignInUnclearError, "/api/me"),
    ],
    ids=["in an envelope", "with steps", "a bare page", "the next call is down"],
)  # fmt: skip
async def test_a_successful_status_is_classified_in_any_language(tmp_path, form, body, steps, error_type, quoted):
    office = LoginSite()
    office.form, office.pages["/api/me"] = form, unavailable
    office.answer = lambda: page(body) if isinstance(body, str) else web.json_response(body)
    error = await sign_in_error(office, tmp_path, LOGIN | {"steps": steps})
    assert (type(error), quoted in str(error), len(office.passwords)) == (error_type, True, 1)


async def test_an_app_that_shows_its_form_in_an_outage_has_not_rejected_the_token(tmp_path):
    office = LoginSite()
    office.pages |= {"/api/me": unavailable, "/": f"<script>fetch('/api/me').then(() => document.body.innerHTML = '<h1>Login</h1>{FORM}')</script>"}  # fmt: skip
    assert type(await sign_in_error(office, tmp_path, {"token": TOKEN})) is SignInUnclearError


async def test_basic_is_sent_once_in_an_outage(tmp_path):
    office = LoginSite()
    office.pages["/"] = unavailable
    error = await sign_in_error(office, tmp_path, LOGIN | {"method": "basic"})
    assert (type(error), office.arrived) == (SignInOutageError, ["GET /"])


async def test_a_json_login_keeps_its_cookies_as_a_browser_would():
    lines = [
        "a=1; Path=/; Secure; Partitioned",
        'b={"user":1,"role":"x"}',
        "c=3; Priority=High; Path=/app",
        "d/e=4",
        "wide=5; Domain=.shop.example",
        "foreign=6; Domain=other.example",
        "gone=; Max-Age=0",
    ]
    # The mock acts as a proxy, so that the site can have a domain.
    api = Api(login=lambda seen: web.Response(headers=[("Set-Cookie", line) for line in lines]))
    async with serve(api.app) as proxy:
        login = LOGIN | {"method": "api", "url": "http://id.shop.example/api/login"}
        site = Site(url="http://admin.shop.example", login=login, proxy=proxy)
        async with Gate(site) as gate:
            grant = await request_grant(site.login, gate)
    assert {cookie["name"]: (cookie["value"], cookie["domain"], cookie["path"]) for cookie in grant.cookies} == {
        "a": ("1", "id.shop.example", "/"),
        "b": ('{"user":1,"role":"x"}', "id.shop.example", "/"),
        "c": ("3", "id.shop.example", "/app"),
        "d/e": ("4", "id.shop.example", "/"),
        "wide": ("5", ".shop.example", "/"),
    }
