"""Which responses to a sign-in count against the password, in `call` and `serve`."""

from urllib.parse import parse_qsl

import pyotp
import pytest
from aiohttp import web

from har_to_tools import Client, Login, execute_async
from har_to_tools.auth import lockout, totp
from har_to_tools.catalog.model import LoginForm, SecurityScheme
from tests.support.catalogs import catalog, operation
from tests.support.hars import entry
from tests.support.servers import Api, Turns, page, serve, status

ACCOUNT = {"username": "ann", "password": "Correct-horse-9"}
TOKEN = {"access_token": "Granted-token-11"}
FORM = "<form method=post action=/login><input name=u><input type=password name=p><input name=otp></form>"
THINGS = catalog(operation("list_things", security=["bearer"]), security={"bearer": SecurityScheme("bearer", "header", "Authorization", "Bearer")})  # fmt: skip


def html_response(code, text, **headers):
    return lambda seen: page(text, status=code, headers=headers)


async def call_five_times(method, response):
    """Make five calls. Returns the first error, and how often the password was sent."""
    api = Api(login=response)
    async with serve(api.app) as url:
        login = Login(method=method, url=f"{url}/login", **ACCOUNT)
        async with Client(THINGS, base_url=url, login=login, rate=1000) as client:
            errors = [(await client.call("list_things")).error for _ in range(5)]
    return errors[0], len(api.seen)


@pytest.mark.parametrize(
    ("method", "response", "quoted"),
    [
        ("api", status(401), "status 401"),
        ("api", status(403, {"message": "Contraseña incorrecta"}), "Contraseña incorrecta"),
        ("api", status(422, {"errors": [{"detail": "パスワードが違います"}]}), "パスワードが違います"),
        ("api", status(200, {"success": False, "msg": "密码错误"}), "密码错误"),
        ("api", html_response(200, FORM), "asked again"),
        ("api", status(302, location="/login?error"), "asked again"),
        ("oauth2", status(400, {"error": "invalid_client", "error_description": "Bad secret"}), "Bad secret"),
        ("oauth2", status(401, {"error": "access_denied"}), "access_denied"),
    ],
)
async def test_a_refusal_is_final(method, response, quoted):
    error, tries = await call_five_times(method, response)
    assert (tries, "did not accept" in error, quoted in error) == (1, True, True)


@pytest.mark.parametrize(
    ("method", "response", "quoted"),
    [
        ("api", html_response(503, f"Anmeldung fehlgeschlagen {FORM}"), "status 503"),
        ("api", status(429, {"success": False}, retry_after="0"), "status 429"),
        ("api", html_response(404, "Not Found"), "status 404"),
        ("api", html_response(522, ""), "status 522"),
        ("oauth2", status(400, {"error": "invalid_scope", "error_description": "No scope 'raed'"}), "No scope 'raed'"),
        ("oauth2", status(400, {"error": "temporarily_unavailable"}), "temporarily_unavailable"),
    ],
)
async def test_an_outage_does_not_count_against_the_password(method, response, quoted):
    error, tries = await call_five_times(method, response)
    assert (tries, "no fault of the credentials" in error, quoted in error) == (5, True, True)


@pytest.mark.parametrize(
    ("method", "response"),
    [
        ("api", status(500)),
        ("api", html_response(403, "Request blocked")),
        ("api", status(403, retry_after="60")),
        ("api", status(404, {"message": "Kein solcher Benutzer"})),
        ("api", status(200, {"success": False, "code": 503})),
        ("api", status(200, {"code": 1001, "msg": "密码错误"})),
        ("api", html_response(200, "メンテナンス中")),
        ("api", status(302, location="/login?error=server_error")),
        ("oauth2", status(403, {"error": "access_denied", "error_description": "No audience"})),
    ],
)
async def test_unclear_failures_pause_signing_in_after_three_tries(method, response):
    error, tries = await call_five_times(method, response)
    assert (tries, "it is unclear" in error) == (3, True)


async def test_a_field_of_the_user_record_is_not_taken_for_a_status():
    assert await call_five_times("api", TOKEN | {"message": "Welcome", "areaCode": 503}) == ("", 6)


async def test_the_pause_ends_by_itself(monkeypatch):
    monkeypatch.setattr(lockout, "PAUSE_SECONDS", 0)
    api = Api(login=Turns([status(500)] * 4 + [TOKEN]))
    async with serve(api.app) as url:
        login = Login(method="api", url=f"{url}/login", **ACCOUNT)
        async with Client(THINGS, base_url=url, login=login, rate=1000) as client:
            assert [(await client.call("list_things")).ok for _ in range(5)] == [False] * 4 + [True]


async def test_an_error_inside_graphql_is_classified_by_its_code(catalog_of):
    query = "mutation login($username: String!, $password: String!) { login(username: $username, password: $password) { token } }"
    token = "Zk3j9Qw7Lm2Xp8Rt5Vb1"
    api_catalog = catalog_of(
        entry("POST /graphql", {"data": {"login": {"token": token}}}, body={"query": query, "variables": ACCOUNT}),
        entry("GET /api/things", [], headers={"Authorization": f"Bearer {token}"}),
    )
    responses = ({"errors": [{"message": "Nein", "extensions": {"code": code}}]} for code in ("SERVICE_UNAVAILABLE", "UNAUTHENTICATED"))  # fmt: skip
    api = Api(graphql=Turns(responses))
    async with serve(api.app) as url, Client(api_catalog, base_url=url, login=Login(**ACCOUNT), rate=1000) as client:
        errors = [(await client.call("list_things")).error for _ in range(3)]
    assert (["did not accept" in error for error in errors], len(api.seen)) == ([False, True, True], 2)


async def test_basic_pauses_once_a_password_that_worked_is_refused():
    api = Api(things=Turns([[], status(401)]))
    things = catalog(operation("list_things", security=["basic"]), security={"basic": SecurityScheme("basic", "header", "Authorization", "Basic")})  # fmt: skip
    async with serve(api.app) as url, Client(things, base_url=url, login=Login(**ACCOUNT), rate=1000) as client:
        errors = [(await client.call("list_things")).error for _ in range(8)]
    assert (len(api.seen), "next try is in" in errors[-1]) == (4, True)


def catalog_with_form(url):
    return catalog(operation("list_things", origin=url), login_form=LoginForm(f"{url}/login", "u", "p", page=f"{url}/form"))  # fmt: skip


async def test_no_password_is_sent_while_the_forms_page_is_down():
    api = Api(form=Turns([html_response(503, ""), html_response(200, FORM)]), login=status(302, location="/"))
    async with serve(api.app) as url, Client(catalog_with_form(url), login=Login(**ACCOUNT), rate=1000) as client:
        assert [(await client.call("list_things")).ok for _ in range(2)] == [False, True]
    assert api.targets == ["GET /form", "GET /form", "POST /login", "GET /things"]


@pytest.mark.filterwarnings("ignore:Loaded a 80-bit")
async def test_a_refused_one_time_code_is_retried_once_with_the_next_code(monkeypatch):
    monkeypatch.setattr(totp, "PERIOD_SECONDS", 1)
    secret, codes = "JBSWY3DPEHPK3PXP", []
    verifier = pyotp.TOTP(secret, interval=1)

    def check(seen):
        fields = dict(parse_qsl(seen.body.decode()))
        codes.append(fields["otp"])
        is_fresh = fields["otp"] != codes[0] and verifier.verify(fields["otp"], valid_window=5)
        return web.Response(status=204 if is_fresh and fields["p"] == ACCOUNT["password"] else 401)

    async with serve(Api(form=html_response(200, FORM), login=check).app) as url:
        assert (
            await execute_async(catalog_with_form(url), "list_things", login=Login(**ACCOUNT, totp_secret=secret))
        ).ok
        # This secret is shorter than RFC 4226 wants.
        wrong = Login(username="ann", password="Wrong-1", totp_secret="JBSWY3DP")
        async with Client(catalog_with_form(url), login=wrong, rate=1000) as client:
            errors = [(await client.call("list_things")).error for _ in range(3)]
    assert (len(codes), "did not accept" in errors[-1]) == (4, True)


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
