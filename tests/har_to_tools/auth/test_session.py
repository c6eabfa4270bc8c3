"""Signing in, staying signed in, and CSRF tokens, as a `Client` uses them."""

import asyncio
import base64
import json

import pytest
from aiohttp import web

from har_to_tools import Client, InputError, Login, execute_async
from har_to_tools.catalog.model import SecurityScheme
from tests.support.catalogs import SHOP_LOGIN, catalog, operation
from tests.support.hars import entry, published_text
from tests.support.servers import Api, Turns, page, run_command, serve, status

FORM = "application/x-www-form-urlencoded"
LOGIN = Login(username="ann", password="Correct-horse-9")


async def test_it_signs_in_once_for_all_calls_and_renews_once(shop):
    async with Client(shop.catalog, login=Login(**SHOP_LOGIN), rate=1000, allow_writes=True) as client:
        for _ in range(2):
            shop.app.tokens.clear()
            results = await asyncio.gather(*(client.call("get_settings") for _ in range(5)))
            assert all(result.ok for result in results) and len(shop.app.tokens) == 1
        shop.app.tokens.clear()
        result = await client.call("create_customer", {"name": "Elm"})
        assert (result.status, len(shop.app.writes)) == (401, 1)
        assert "renewed" in result.error
        assert (await client.call("create_customer", {"name": "Elm"})).status == 201
        assert (await client.call(shop.catalog.sign_in.operation)).data == {"signed_in": True}
    assert not [
        secret for secret in (SHOP_LOGIN["password"], *shop.app.tokens) if secret in published_text(shop.folder)
    ]


async def test_a_wrong_password_is_tried_once(shop):
    before = shop.app.requests
    async with Client(shop.catalog, login=Login(username="demo", password="Wrong-password-1")) as client:
        for _ in range(3):
            assert "did not accept the credentials (WRONG_PASSWORD)" in (await client.call("get_settings")).error
    assert shop.app.requests == before + 1
    assert "Give --user" in (await execute_async(shop.catalog, "get_settings")).error


@pytest.mark.parametrize("password", ["Correct-horse-9", "ann:Correct-horse-9"])
async def test_basic_stops_before_it_could_lock_the_account(catalog_of, password):
    api_catalog = catalog_of(entry("GET /api/things", [], headers={"Authorization": "Basic YTpi"}))
    api = Api(things=status(401))
    async with serve(api.app) as url, Client(api_catalog, base_url=url, login=Login(username="ann", password=password), rate=1000) as client:  # fmt: skip
        for _ in range(6):
            await client.call("list_things")
    assert [base64.b64decode(seen.headers["authorization"][6:]) for seen in api.seen] == [b"ann:Correct-horse-9"] * 3


async def test_a_form_login_sends_its_csrf_field_and_keeps_the_session_cookie(catalog_of):
    cookie = {"Cookie": "sid=Zk3j9Qw7Lm2Xp8Rt5Vb1"}
    api_catalog = catalog_of(
        entry("POST /login", body="user=a&password=b&_csrf=Aa1Bb2Cc3", sent_as=FORM, status=302, response_headers={"Set-Cookie": f"{cookie['Cookie']}; HttpOnly"}),
        entry("GET /api/things", [], headers=cookie),
        entry("POST /notes", body="text=a&_csrf=Dd4Ee5Ff6", sent_as=FORM, headers=cookie, status=302),
    )  # fmt: skip

    def login(seen):
        if seen.method == "GET":
            return page('<input name="_csrf" value="before"><input type=password>')
        assert seen.body == b"user=ann&password=Correct-horse-9&_csrf=before"
        return web.Response(status=302, headers={"Location": "/", "Set-Cookie": f"sid=s{len(api.seen)}"})

    home = page('<meta name="csrf-token" content="after">')
    api = Api(login=login, things=Turns([status(302, location="/login"), [1]]), notes=status(302, location="/"), **{"": home})  # fmt: skip
    async with (
        serve(api.app) as url,
        Client(api_catalog, base_url=url, login=LOGIN, allow_writes=True, rate=1000) as client,
    ):
        assert (await client.call("list_things")).data == [1]
        assert (await client.call("create_note", {"text": "hi"})).ok
    assert api.targets.count("POST /login") == 2
    assert (api.seen[-1].body, api.seen[-1].headers["cookie"]) == (b"text=hi&_csrf=after", "sid=s5")


async def test_a_handshake_is_done_by_a_read_so_that_a_write_goes_once(catalog_of):
    header = {"X-App-Session-Id": "Qw7Lm2Xp8Rt5Vb1Zk3j9"}
    api_catalog = catalog_of(*(entry("POST /rpc", {}, body={"method": name}, headers=header) for name in ("session-get", "torrent-stop")))  # fmt: skip
    for name, methods in (("session_get", ["session-get"] * 2), ("torrent_stop", ["session-get", "torrent-stop"])):
        api = Api(rpc=lambda seen: {} if seen.headers.get("x-app-session-id") == "fresh" else status(409, x_app_session_id="fresh")(seen))  # fmt: skip
        async with serve(api.app) as url:
            assert (await execute_async(api_catalog, name, base_url=url, allow_writes=True)).ok
        assert [seen.json["method"] for seen in api.seen] == methods


async def test_a_csrf_cookie_is_copied_into_its_header(catalog_of):
    api_catalog = catalog_of(entry("POST /api/notes", body={}, headers={"X-XSRF-TOKEN": "Qw7Lm2Xp8Rt5Vb1Zk3j9"}))
    api = Api(**{"": status(200, set_cookie="XSRF-TOKEN=a%3Db")})
    async with serve(api.app) as url:
        await execute_async(api_catalog, "create_note", base_url=url, allow_writes=True)
    assert (api.targets, api.seen[1].headers["x-xsrf-token"]) == (["GET /", "POST /api/notes"], "a=b")


async def test_oauth2_is_renewed_and_an_echoed_token_is_masked():
    tokens = Turns([{"access_token": "First-token-11"}, {"access_token": "Second-token-22"}])
    api = Api(token=tokens, things=Turns([status(401), lambda seen: {"you": seen.headers["authorization"]}]))
    async with serve(api.app) as url:
        login = Login(method="oauth2", url=f"{url}/token", username="app", password="Client-secret-1", scope="read")
        result = await execute_async(catalog(operation("list_things")), "list_things", base_url=url, login=login)
    assert api.seen[0].body == b"grant_type=client_credentials&scope=read"
    assert (api.seen[-1].headers["authorization"], result.data) == ("Bearer Second-token-22", {"you": "Bearer ******"})


async def test_an_api_key_a_token_and_a_saved_session_go_where_the_scheme_says(tmp_path):
    stored = {"origin": "http://x", "local": {"auth": json.dumps({"state": {"accessToken": "stored"}})}}
    cookies = [{"name": "sid", "value": "mine", "domain": "127.0.0.1"}, {"name": "other", "value": "x", "domain": ".sso.example"}]  # fmt: skip
    (tmp_path / "saved.json").write_text(json.dumps({"cookies": cookies, "storage": [stored]}))
    api = Api()
    async with serve(api.app) as url:
        for scheme, options in (
            (SecurityScheme("api_key", "query", "api_key"), {"api_key": "k&1"}),
            (SecurityScheme("api_key", "header", "authorization", "Token"), {"login": Login(token="t1")}),
            (SecurityScheme("session", "cookie", "sid"), {"login": Login(session=tmp_path / "saved.json")}),
        ):
            api_catalog = catalog(operation("list_things", security=["app_auth"]), security={"app_auth": scheme})
            await execute_async(api_catalog, "list_things", base_url=url, **options)
    assert [(seen.path, seen.headers.get("authorization"), seen.headers.get("cookie")) for seen in api.seen] == [
        ("/things?api_key=k%261", None, None),
        ("/things", "Token t1", None),
        ("/things", "Bearer stored", "sid=mine"),
    ]


async def test_credentials_go_only_to_the_sites_own_origins():
    own_api, third_party = Api(), Api()
    async with serve(own_api.app) as url, serve(third_party.app) as other_url:
        api_catalog = catalog(
            operation("list_things", origin=url),
            operation("list_users", "GET /users", origin=url),
            operation("get_map", origin=other_url.replace("127.0.0.1", "localhost"), security=["bearer"]),
            security={"bearer": SecurityScheme("bearer", "header", "Authorization", "Bearer")},
        )
        async with Client(api_catalog, login=Login(token="Secret-token-1", cookies={"sid": "1"})) as client:
            await client.call("list_things")
            await client.call("get_map")
        with pytest.raises(InputError, match="--base-url stands only for"):
            await execute_async(api_catalog, "get_map", base_url=url)
    assert own_api.seen[0].headers["authorization"] == "Bearer Secret-token-1"
    assert not {"Authorization", "Cookie"} & set(third_party.seen[0].headers)


async def test_a_site_of_sites_toml_signs_in_only_to_its_own_catalog(shop, tmp_path):
    (tmp_path / "sites.toml").write_text(
        "".join(
            f'[sites.{name}]\nurl = "{url}"\nlogin = {{ username = "demo", password = "${{PW}}" }}\n'
            for name, url in (("shop", shop.url), ("bank", "https://bank.example"))
        )
    )
    options = {"env": {"PW": SHOP_LOGIN["password"]}, "cwd": tmp_path}
    wrong = await run_command("call", shop.folder, "get_settings", "--site", "bank", **options)
    assert (wrong.returncode, shop.app.tokens) == (2, set())
    right = await run_command("call", shop.folder, "get_settings", "--site", "shop", **options)
    assert json.loads(right.stdout)["currency"] == "EUR"
