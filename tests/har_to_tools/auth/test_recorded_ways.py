"""Signing in and fetching tokens in the way that a recording shows."""

import base64
import json
from urllib.parse import parse_qsl, unquote

import pytest
from aiohttp import web

from har_to_tools import Client, Login, execute_async
from har_to_tools.privacy.masking import Masker
from tests.support.hars import ORIGIN, convert_entries, entry, published_text
from tests.support.servers import Api, Turns, page, serve, status

FORM = "application/x-www-form-urlencoded"
LOGIN = Login(username="ann", password="Correct-horse-9")
OLD, NEW, KEY = "Aa1Bb2Cc3Dd4Ee5Ff6", "Zz9Yy8Xx7Ww6Vv5Uu4", "7afd1749a78c19c0e3938fff511a9d4b"
COOKIE = {"Cookie": f"sid={KEY}"}
SETS_COOKIE = {"Set-Cookie": f"sid={KEY}; HttpOnly"}
LOGIN_PAGE = (
    "<form method=post action='index.php?do=1' id=login_form><input name=wer><input type=password name=pwd>"
    "<input type=hidden name=step value={}><select name=server><option value=1><option value=2 selected></select>"
    "<button>Los</button></form>"
)


def shown(target, html):
    return entry(target, f"<!doctype html>{html}", media="text/html")


def only(catalog, path):
    return next(operation.name for operation in catalog.operations if path in operation.target)


def form_catalog(catalog_of):
    return catalog_of(
        shown("GET /", LOGIN_PAGE.format(OLD)),
        entry("POST /index.php?do=1", body=f"wer=bob&pwd=Old-pw-77&step={OLD}", sent_as=FORM, status=302, response_headers=SETS_COOKIE),
        entry("GET /api/things", [], headers=COOKIE),
    )  # fmt: skip


async def test_a_recorded_form_is_sent_with_fresh_hidden_fields(catalog_of):
    api = Api(**{"": lambda seen: page(LOGIN_PAGE.format(NEW)), "index.php": status(302, location="/home", set_cookie="sid=s1")})  # fmt: skip
    async with serve(api.app) as url:
        assert (await execute_async(form_catalog(catalog_of), "list_things", base_url=url, login=LOGIN)).ok
    assert api.targets == ["GET /", "POST /index.php?do=1", "GET /api/things"]
    assert dict(parse_qsl(api.seen[1].body.decode())) == {"step": NEW, "server": "2", "wer": "ann", "pwd": "Correct-horse-9"}  # fmt: skip


async def test_a_form_that_comes_back_after_a_redirect_is_a_refusal(catalog_of):
    api = Api(**{"": lambda seen: page(LOGIN_PAGE.format(NEW)), "index.php": status(302, location="/", set_cookie="sid=s1")})  # fmt: skip
    async with serve(api.app) as url, Client(form_catalog(catalog_of), base_url=url, login=LOGIN, rate=1000) as client:
        errors = [(await client.call("list_things")).error for _ in range(2)]
    assert all("did not accept" in error for error in errors)
    assert api.targets == ["GET /", "POST /index.php?do=1", "GET /"]


def test_a_form_that_adds_a_user_is_no_login_form(catalog_of):
    html = (
        "<form method=post action=/people><input name=login><input type=password name=pwd><button>Add</button></form>"
    )
    catalog = catalog_of(shown("GET /people", html), entry("POST /people", body="login=a&pwd=b", sent_as=FORM, status=302))  # fmt: skip
    assert (catalog.login_form, catalog.sign_in) == (None, None)


@pytest.mark.parametrize("html", [
    '<meta name="csrf-token" content="{}">',
    '<body data-requesttoken="{}">',
    '<script type="application/json">{{"props": {{"security": {{"value": "{}"}}}}}}</script>',
    "<script>var other = {{nonce: 'Qq1Ww2Ee3Rr4'}}; var api = {{root: '/', nonce: '{}'}}</script>",
    '<script>client.use(withNonce( "{}" ))</script>',
    """<div id=app data-page='{{"props": {{"t": "{}"}}}}'></div>""",
])  # fmt: skip
async def test_a_token_comes_from_where_the_recording_had_it(catalog_of, html):
    catalog = catalog_of(shown("GET /admin/", html.format(OLD)), entry("GET /api/things", [], headers={"X-App-Nonce": OLD}))  # fmt: skip
    api = Api(admin=lambda seen: page('<meta name="decoy-nonce" content="Decoy-1">' + html.format(NEW)))
    async with serve(api.app) as url, Client(catalog, base_url=url, rate=1000) as client:
        for _ in range(2):
            await client.call("list_things")
    assert api.targets == ["GET /admin/", "GET /api/things", "GET /api/things"]
    assert api.seen[-1].headers["x-app-nonce"] == NEW


async def test_each_write_gets_its_own_fresh_token(catalog_of):
    def links(prefix):
        items = "".join(f'<a href="/notes/trash?id={number}&amp;_nonce={prefix}{number}">x</a>' for number in (1, 2))
        return f"{items}<script>var params = {{token: '{prefix}'}}</script>"

    catalog = catalog_of(
        shown("GET /admin", links(OLD)),
        entry(f"POST /notes/trash?id=1&_nonce={OLD}1", {}),
        entry("POST /notes", {}, body=f"text=a&token={OLD}", sent_as=FORM),
    )
    api = Api(admin=Turns([lambda seen: page(links(NEW)), lambda seen: page(links("Later-77"))]))
    async with serve(api.app) as url, Client(catalog, base_url=url, allow_writes=True, rate=1000) as client:
        await client.call(only(catalog, "trash"), {"id": 2})
        await client.call("create_note", {"text": "hi"})
    assert (api.seen[1].path, api.seen[3].body) == (f"/notes/trash?id=2&_nonce={NEW}2", b"text=hi&token=Later-77")


async def test_a_script_drawn_login_gets_its_token_from_a_call(catalog_of):
    catalog = catalog_of(
        entry("GET /api/bootstrap?kind=login", {"security": {"csrf": OLD}}),
        entry("POST /api/login", {}, body={"user": "bob", "password": "Old-pw-77", "_csrf": OLD}, response_headers=SETS_COOKIE),
        entry("GET /api/things", [], headers=COOKIE),
    )  # fmt: skip
    api = Api(bootstrap={"security": {"csrf": NEW}}, login=status(200, set_cookie="sid=s1"))
    async with serve(api.app) as url:
        assert (await execute_async(catalog, "list_things", base_url=url, login=LOGIN)).ok
    assert api.seen[1].json == {"user": "ann", "password": "Correct-horse-9", "_csrf": NEW}


async def test_a_login_page_in_place_of_the_tokens_page_stops_the_call(catalog_of):
    catalog = catalog_of(shown("GET /admin", f"<meta name=csrf content={OLD}>"), entry("GET /api/things", [], headers={"X-CSRF": OLD}))  # fmt: skip
    api = Api(admin=lambda seen: page(LOGIN_PAGE.format(NEW)))
    async with serve(api.app) as url:
        result = await execute_async(catalog, "list_things", base_url=url)
    assert ("Not signed in" in result.error, api.targets) == (True, ["GET /admin"])


@pytest.mark.parametrize("target, html", [
    ("/users/marisol.okafor", "<meta name=csrf content={}>"),
    ("/users/48213", "<meta name=csrf content={}>"),
    ("/users?owner=okafor&id=48213", "<meta name=csrf content={}>"),
    ("/users", "<script>var okafor = {{nonce: '{}'}}</script>"),
    ("/users", "<form id=edit-okafor><input name=_csrf value={}></form>"),
])  # fmt: skip
def test_a_source_publishes_no_data(tmp_path, target, html):
    people = [{"id": 48213, "full_name": "Marisol Okafor", "username": "marisol.okafor"}]
    convert_entries(tmp_path, [shown(f"GET {target}", html.format(OLD)), entry("GET /api/people", people, headers={"X-CSRF": OLD})])  # fmt: skip
    text = published_text(tmp_path / "out").lower()
    assert [word for word in ("okafor", "48213", OLD.lower()) if word in text] == []


@pytest.mark.parametrize("name", ["kowalczyk", "baker", "ann", "Müller", "田中"])
@pytest.mark.parametrize("target, html", [
    ("/customers/NAME", "<meta name=csrf content={}>"),
    ("/NAME/dashboard", "<meta name=csrf content={}>"),
    ("/users/edit-NAME.html", "<meta name=csrf content={}>"),
    ("/users?user=NAME", "<meta name=csrf content={}>"),
    ("/users?NAME=edit", "<meta name=csrf content={}>"),
    ("/", "<script>var cfg = {{'NAME': '{}'}}</script>"),
    ("/", "<form id=edit-NAME><input name=_csrf value={}></form>"),
    ("/", "<meta name=NAMEtoken content={}>"),
])  # fmt: skip
def test_a_source_publishes_no_name_that_only_its_page_has(catalog_of, target, html, name):
    recorded = shown(f"GET {target.replace('NAME', name)}", html.replace("NAME", name).format(OLD))
    catalog = catalog_of(recorded, entry("POST /api/orders", {}, headers={"X-CSRF": OLD}))
    assert name not in unquote(repr(catalog.security))


def test_a_login_page_publishes_no_name(catalog_of):
    catalog = catalog_of(
        shown("GET /kowalczyk/", LOGIN_PAGE.replace("index.php", "/index.php").format(OLD)),
        entry("POST /index.php?do=1", body="wer=bob&pwd=Old-pw-77", sent_as=FORM, status=302, response_headers=SETS_COOKIE),
        entry("GET /api/things", [], headers=COOKIE),
    )  # fmt: skip
    assert "kowalczyk" not in repr(catalog)


@pytest.mark.parametrize("path", ["/admin/settings", "/users/sign_in", "/zabbix/", "/wp-admin/themes.php"])
def test_a_page_that_may_be_published_is_preferred(catalog_of, path):
    pages = [shown(f"GET {target}", f"<meta name=csrf content={OLD}>") for target in (path, "/users/kim")]
    catalog = catalog_of(*pages, entry("POST /zabbix/orders", {}, headers={"X-CSRF": OLD}))
    assert [scheme.source.path for scheme in catalog.security.values()] == [path]


def test_a_page_that_may_write_is_no_source(catalog_of):
    catalog = catalog_of(shown("GET /notes/delete?id=5", f"<meta name=csrf content={OLD}>"), entry("POST /api/notes", {}, headers={"X-CSRF": OLD}))  # fmt: skip
    assert [scheme.source for scheme in catalog.security.values()] == [None]


@pytest.mark.parametrize("path, referer, is_source", [
    ("/admin/cron", "/", False), ("/backup/", "/", False), ("/admin/maintenance.php", "/", False),
    ("/admin/options-general.php", "/admin/options-general.php", True), ("/admin", "/", True),
])  # fmt: skip
def test_a_page_that_may_run_a_job_is_a_source_only_for_its_own_calls(catalog_of, path, referer, is_source):
    call = entry("GET /api/jobs/cron/backup/maintenance", [], headers={"X-CSRF": OLD, "Referer": ORIGIN + referer})
    catalog = catalog_of(shown(f"GET {path}", f"<meta name=csrf content={OLD}>"), call)
    assert [bool(scheme.source) for scheme in catalog.security.values()] == [is_source]


def rpc(method, params, result, **options):
    return entry(
        "POST /rpc", {"id": 0, "result": result}, body={"id": 0, "method": method, "params": params}, **options
    )


@pytest.mark.parametrize("is_masked", [False, True])
@pytest.mark.parametrize("recorded, sent", [
    (["bob", {"device": None, "password": "Old-pw-77"}, "de"], ["ann", {"password": "Correct-horse-9"}, "de"]),
    (["bob", "Old-pw-77", False], ["ann", "Correct-horse-9", False]),
])  # fmt: skip
async def test_a_positional_sign_in_with_a_joined_header(catalog_of, recorded, sent, is_masked):
    header, key = f"Session {base64.b64encode(f'bob:7:{KEY}'.encode()).decode()}", KEY
    if is_masked:  # as in a crawl
        masker = Masker()
        header, key = masker.mask_header("authorization", header), masker.mask_text(KEY)
    catalog = catalog_of(rpc("db.login", recorded, [7, key]), rpc("user.list", [], [], headers={"Authorization": header}))  # fmt: skip
    api = Api(rpc=Turns([{"result": [12, NEW]}, lambda seen: {"result": [NEW]}]))
    async with serve(api.app) as url:
        result = await execute_async(catalog, only(catalog, "user.list"), {"body": []}, base_url=url, login=LOGIN)
    assert api.seen[0].json["params"] == sent
    assert base64.b64decode(api.seen[1].headers["authorization"].removeprefix("Session ")).decode() == f"ann:12:{NEW}"
    assert NEW not in json.dumps(result.data)
    assert not [secret for secret in (KEY, "Old-pw-77") if secret in repr(catalog)]


@pytest.mark.parametrize("method, params", [("login.history", ["bob"]), ("db.login", ["acme", "bob", "Old-pw-77"])])
def test_unclear_positions_get_no_password(catalog_of, method, params):
    assert catalog_of(rpc(method, params, [7]), rpc("user.list", [], [], headers=COOKIE)).sign_in is None


@pytest.mark.parametrize("fields, pointers", [
    ("client_id client_secret login_type password tenant_id username", ("/username", "/password")),
    ("client_id client_secret scope", ("/client_id", "/client_secret")),
    ("app_id id pw", ("/id", "/pw")),
    ("company_name user_id pwd", ("/user_id", "/pwd")),
])  # fmt: skip
def test_the_user_and_password_are_told_from_other_fields(catalog_of, fields, pointers):
    sign_in = catalog_of(entry("POST /api/token", {}, body=dict.fromkeys(fields.split(), "abc"))).sign_in
    assert (sign_in.username, sign_in.password) == pointers


def json_login(catalog_of, **response):
    return catalog_of(
        entry("POST /api/login", {}, body={"user": "bob", "password": "Old-pw-77"}, **response),
        entry("GET /api/things", [], headers=COOKIE),
    )


async def test_no_call_goes_on_without_the_credential_that_the_app_got(catalog_of):
    api = Api(login=status(200, {"access_token": NEW}, set_cookie="lang=de"))
    async with serve(api.app) as url:
        result = await execute_async(json_login(catalog_of, response_headers=SETS_COOKIE), "list_things", base_url=url, login=LOGIN)  # fmt: skip
    assert ("lacks the cookie sid" in result.error, api.targets) == (True, ["POST /api/login"])


async def test_a_sign_in_that_gave_nothing_is_not_repeated(catalog_of):
    api = Api(login=lambda seen: web.json_response({}), things=status(401))
    async with serve(api.app) as url, Client(json_login(catalog_of), base_url=url, login=LOGIN, rate=1000) as client:
        errors = [(await client.call("list_things")).error for _ in range(2)]
    assert "did not accept the session" in errors[0]
    assert api.targets.count("POST /api/login") == 1
