"""Which answers to a sign-in count against the password, in `call` and `serve`."""

from urllib.parse import parse_qsl

import pyotp
import pytest
from aiohttp import web

from har_to_tools import Client, Login, execute_async
from har_to_tools.auth import lockout
from har_to_tools.auth import totp as codes
from har_to_tools.catalog.model import LoginForm, SecurityScheme
from tests.support.catalogs import catalog, operation
from tests.support.hars import entry
from tests.support.servers import Api, Turns, page, serve, status

ACCOUNT = {"username": "ann", "password": "Correct-horse-9"}
TOKEN = {"access_token": "Granted-token-11"}
FORM = "<form method=post action=/login><input name=u><input type=password name=p><input name=otp></form>"
THINGS = catalog(operation("list_things", security=["own"]), security={"own": SecurityScheme("bearer", "header", "Authorization", "Bearer")})  # fmt: skip


def html(code, text, **headers):
    return lambda seen: page(text, status=code, headers=headers)


async def call_five_times(method, answer):
    """The first error, and how often the password was sent."""
    api = Api(login=answer)
    async with serve(api.app) as url:
        login = Login(method=method, url=f"{url}/login", **ACCOUNT)
        async with Client(THINGS, base_url=url, login=login, rate=1000) as client:
            errors = [(await client.call("list_things")).error for _ in range(5)]
    return errors[0], len(api.seen)


@pytest.mark.parametrize(
    ("method", "answer", "said"),
    [
        ("api", status(401), "status 401"),
        ("api", status(403, {"message": "Contraseña incorrecta"}), "Contraseña incorrecta"),
        ("api", status(422, {"errors": [{"detail": "パスワードが違います"}]}), "パスワードが違います"),
        ("api", status(200, {"success": False, "msg": "密码错误"}), "密码错误"),
        ("api", html(200, FORM), "asked again"),
        ("api", status(302, location="/login?error"), "asked again"),
        ("oauth2", status(400, {"error": "invalid_client", "error_description": "Bad secret"}), "Bad secret"),
        ("oauth2", status(401, {"error": "access_denied"}), "access_denied"),
    ],
)
async def test_a_refusal_is_final(method, answer, said):
    error, sent = await call_five_times(method, answer)
    assert (sent, "did not accept" in error, said in error) == (1, True, True)


@pytest.mark.parametrize(
    ("method", "answer", "said"),
    [
        ("api", html(503, f"Anmeldung fehlgeschlagen {FORM}"), "status 503"),
        ("api", status(429, {"success": False}, retry_after="0"), "status 429"),
        ("api", html(404, "Not Found"), "status 404"),
        ("api", html(522, ""), "status 522"),
        ("oauth2", status(400, {"error": "invalid_scope", "error_description": "No scope 'raed'"}), "No scope 'raed'"),
        ("oauth2", status(400, {"error": "temporarily_unavailable"}), "temporarily_unavailable"),
    ],
)
async def test_an_outage_does_not_count(method, answer, said):
    error, sent = await call_five_times(method, answer)
    assert (sent, "no fault of the credentials" in error, said in error) == (5, True, True)


@pytest.mark.parametrize(
    ("method", "answer"),
    [
        ("api", status(500)),
        ("api", html(403, "Request blocked")),
        ("api", status(403, retry_after="60")),
        ("api", status(404, {"message": "Kein solcher Benutzer"})),
        ("api", status(200, {"success": False, "code": 503})),
        ("api", status(200, {"code": 1001, "msg": "密码错误"})),
        ("api", html(200, "メンテナンス中")),
        ("api", status(302, location="/login?error=server_error")),
        ("oauth2", status(403, {"error": "access_denied", "error_description": "No audience"})),
    ],
)
async def test_what_may_be_a_refusal_is_soon_paused(method, answer):
    error, sent = await call_five_times(method, answer)
    assert (sent, "it is unclear" in error) == (3, True)


async def test_a_users_own_field_is_no_status():
    assert await call_five_times("api", TOKEN | {"message": "Welcome", "areaCode": 503}) == ("", 6)


async def test_the_pause_ends_by_itself(monkeypatch):
    monkeypatch.setattr(lockout, "PAUSE_SECONDS", 0)
    api = Api(login=Turns([status(500)] * 4 + [TOKEN]))
    async with serve(api.app) as url:
        login = Login(method="api", url=f"{url}/login", **ACCOUNT)
        async with Client(THINGS, base_url=url, login=login, rate=1000) as client:
            assert [(await client.call("list_things")).ok for _ in range(5)] == [False] * 4 + [True]


async def test_an_error_inside_graphql_is_judged_by_its_code(catalog_of):
    query = "mutation login($username: String!, $password: String!) { login(username: $username, password: $password) { token } }"
    token = "Zk3j9Qw7Lm2Xp8Rt5Vb1"
    found = catalog_of(
        entry("POST /graphql", {"data": {"login": {"token": token}}}, body={"query": query, "variables": ACCOUNT}),
        entry("GET /api/things", [], headers={"Authorization": f"Bearer {token}"}),
    )
    answers = ({"errors": [{"message": "Nein", "extensions": {"code": code}}]} for code in ("SERVICE_UNAVAILABLE", "UNAUTHENTICATED"))  # fmt: skip
    api = Api(graphql=Turns(answers))
    async with serve(api.app) as url, Client(found, base_url=url, login=Login(**ACCOUNT), rate=1000) as client:
        errors = [(await client.call("list_things")).error for _ in range(3)]
    assert (["did not accept" in error for error in errors], len(api.seen)) == ([False, True, True], 2)


async def test_basic_pauses_once_a_password_that_worked_is_refused():
    api = Api(things=Turns([[], status(401)]))
    async with serve(api.app) as url, Client(THINGS, base_url=url, login=Login(**ACCOUNT), rate=1000) as client:
        errors = [(await client.call("list_things")).error for _ in range(8)]
    assert (len(api.seen), "next try is in" in errors[-1]) == (4, True)


def with_form(url):
    return catalog(operation("list_things", origin=url), login_form=LoginForm(f"{url}/login", "u", "p", page=f"{url}/form"))  # fmt: skip


async def test_no_password_is_sent_while_the_forms_page_is_down():
    api = Api(form=Turns([html(503, ""), html(200, FORM)]), login=status(302, location="/"))
    async with serve(api.app) as url, Client(with_form(url), login=Login(**ACCOUNT), rate=1000) as client:
        assert [(await client.call("list_things")).ok for _ in range(2)] == [False, True]
    assert api.targets == ["GET /form", "GET /form", "POST /login", "GET /things"]


@pytest.mark.filterwarnings("ignore:Loaded a 80-bit")
async def test_a_used_code_gives_way_to_the_next_and_only_once(monkeypatch):
    monkeypatch.setattr(codes, "PERIOD_SECONDS", 1)
    secret, sent = "JBSWY3DPEHPK3PXP", []
    totp = pyotp.TOTP(secret, interval=1)

    def check(seen):
        fields = dict(parse_qsl(seen.body.decode()))
        sent.append(fields["otp"])
        is_fresh = fields["otp"] != sent[0] and totp.verify(fields["otp"], valid_window=5)
        return web.Response(status=204 if is_fresh and fields["p"] == ACCOUNT["password"] else 401)

    async with serve(Api(form=html(200, FORM), login=check).app) as url:
        assert (await execute_async(with_form(url), "list_things", login=Login(**ACCOUNT, totp_secret=secret))).ok
        # This secret is shorter than RFC 4226 wants.
        wrong = Login(username="ann", password="Wrong-1", totp_secret="JBSWY3DP")
        async with Client(with_form(url), login=wrong, rate=1000) as client:
            errors = [(await client.call("list_things")).error for _ in range(3)]
    assert (len(sent), "did not accept" in errors[-1]) == (4, True)


async def test_oauth2_can_name_an_audience_and_send_the_secret_in_the_body():
    api = Api(token=TOKEN)
    async with serve(api.app) as url:
        login = Login(method="oauth2", url=f"{url}/token", audience="shop", resource="urn:shop", secret_in="body", **ACCOUNT)  # fmt: skip
        assert (await execute_async(THINGS, "list_things", base_url=url, login=login)).ok
    assert "Authorization" not in api.seen[0].headers
    assert dict(parse_qsl(api.seen[0].body.decode())) == {
        "grant_type": "client_credentials",
        "audience": "shop",
        "resource": "urn:shop",
        "client_id": "ann",
        "client_secret": ACCOUNT["password"],
    }
