"""Sites on which only a browser can sign in, and sites that take several keys."""

import base64
import json
from urllib.parse import quote

import msgspec
import pytest

from crawler.login.browser_state import SessionSaver
from har_to_tools import Client, InputError, Login, execute_async
from har_to_tools.auth.methods import find_saved_session
from har_to_tools.auth.saved_session import SavedSession, WebStorage
from har_to_tools.catalog.model import Evidence, SecurityScheme, SignIn
from har_to_tools.config.site import Site
from tests.support.catalogs import catalog, operation, record
from tests.support.hars import ORIGIN, entry
from tests.support.servers import Api, Turns, run_command, serve, status

ANN = {"username": "ann", "password": "Correct-horse-9"}
THINGS = catalog(operation("list_things"))


@pytest.mark.parametrize("challenge, is_sent", [("Bearer", False), ("", False), ('Basic realm="x"', True)])
async def test_the_password_goes_as_basic_only_if_the_site_asks(challenge, is_sent):
    api = Api(things=lambda seen: [] if "authorization" in seen.headers else status(401, www_authenticate=challenge)(seen))  # fmt: skip
    async with serve(api.app) as url:
        result = await execute_async(THINGS, "list_things", base_url=url, login=Login(**ANN), rate=1000)
    assert result.ok == any("authorization" in seen.headers for seen in api.seen) == is_sent
    assert is_sent or f"har-crawler login {url}" in result.error


@pytest.mark.parametrize("name, origin, login, can_sign_in, is_used", [
    ("crawl", ORIGIN, {}, False, True),
    ("crawl", ORIGIN, ANN, False, True),
    ("crawl", ORIGIN, ANN | {"username": "bob"}, False, False),
    ("crawl", ORIGIN, {"token": "t"}, False, False),
    ("crawl", "https://bank.example", {}, False, False),
    ("crawl", ORIGIN, {}, True, False),
    ("login", ORIGIN, {}, True, True),
    ("login", ORIGIN, ANN, True, False),
])  # fmt: skip
def test_which_saved_session_stands_in(tmp_path, name, origin, login, can_sign_in, is_used):
    SavedSession(storage=[WebStorage(origin)], user="ann").save(tmp_path / f"{name}.session.json")
    api_catalog = catalog(operation("login", "POST /login"), sign_in=SignIn("login", "/u", "/p") if can_sign_in else None)  # fmt: skip
    assert bool(find_saved_session(tmp_path, api_catalog, Login(**login))) == is_used


def test_a_session_is_not_used_for_a_catalog_that_is_mostly_another_sites(tmp_path, catalog_of):
    api_catalog = catalog_of(
        entry("GET /api/me", {}, headers={"Authorization": "Bearer Zz9Yy8Xx7Ww6"}),
        *(entry(f"GET https://other.example/api/{name}", []) for name in ("orders", "cards")),
    )
    SavedSession(storage=[WebStorage(ORIGIN)], authorization="Bearer saved").save(tmp_path / "crawl.session.json")
    assert find_saved_session(tmp_path, api_catalog, Login()) is None


async def test_a_session_is_not_used_for_another_user(tmp_path):
    SavedSession(user="bob").save(tmp_path / "s.json")
    with pytest.raises(InputError, match="another user"):
        await execute_async(THINGS, "list_things", login=Login(**ANN, session=tmp_path / "s.json"))


async def test_the_command_uses_the_crawls_session_in_place_of_a_flow(tmp_path, catalog_of):
    api = Api()
    async with serve(api.app) as url:
        flow_catalog = catalog_of(
            entry(f"POST {url}/auth/login_flow/244fd8fe0d0ea1fe54751cbc6a979803", {"result": "Aa1Bb2Cc3Dd4"}, body=ANN),
            entry(f"POST {url}/auth/token", {"access_token": "Zz9Yy8Xx7Ww6"}, body={"grant_type": "authorization_code", "code": "Aa1Bb2Cc3Dd4"}),
            entry(f"GET {url}/api/things", [], headers={"Authorization": "Bearer Zz9Yy8Xx7Ww6"}),
        )  # fmt: skip
        (tmp_path / "catalog.json").write_bytes(msgspec.json.encode(flow_catalog))
        SavedSession(storage=[WebStorage(url)], user="ann", authorization="Bearer saved").save(tmp_path / "crawl.session.json")  # fmt: skip
        done = await run_command("call", tmp_path, "list_things", "--user", "ann", env={"HAR_TO_TOOLS_PASSWORD": "x"})
    assert (done.returncode, api.targets, api.seen[0].headers["authorization"]) == (0, ["GET /api/things"], "Bearer saved")  # fmt: skip


async def test_a_refresh_token_in_storage_renews_the_session_and_its_successor_is_saved(tmp_path):
    tokens = {"access_token": "old", "refresh_token": "r1", "clientId": "app"}
    SavedSession(storage=[WebStorage(ORIGIN, {"tokens": json.dumps(tokens)})]).save(path := tmp_path / "s.json")
    api_catalog = catalog(operation("list_things"), operation("get_token", "POST /token", body=record(grant_type={})))
    api = Api(
        token=Turns([{"access_token": "new", "refresh_token": "r2"}, status(400, {"error": "invalid_grant"})]),
        things=Turns([status(401), [], status(401)]),
    )
    async with serve(api.app) as url:
        options = {"base_url": url, "login": Login(session=path), "rate": 1000}
        assert (await execute_async(api_catalog, "list_things", **options)).ok
        async with Client(api_catalog, **options) as client:
            errors = [(await client.call("list_things")).error for _ in range(2)]
    assert [seen.body.decode() for seen in api.seen if seen.body] == [
        f"grant_type=refresh_token&refresh_token={token}&client_id=app" for token in ("r1", "r2")
    ]
    assert [seen.headers["authorization"] for seen in api.seen if not seen.body] == ["Bearer old", *["Bearer new"] * 3]
    assert all("saved session has expired" in error for error in errors)
    assert path.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("user, is_taken", [("ann", True), ("bob", False)])
async def test_a_running_client_takes_the_session_of_a_later_crawl(tmp_path, user, is_taken):
    SavedSession(user="ann", authorization="Bearer old").save(path := tmp_path / "s.json")
    api = Api(things=lambda seen: [] if seen.headers["authorization"] == "Bearer new" else status(401)(seen))
    async with serve(api.app) as url, Client(THINGS, base_url=url, login=Login(session=path), rate=1000) as client:
        assert "har-crawler login" in (await client.call("list_things")).error
        SavedSession(user=user, authorization="Bearer new").save(path)
        assert (await client.call("list_things")).ok == is_taken


def test_a_password_that_the_app_keeps_is_not_saved(tmp_path):
    encoded = base64.b64encode(b"ann:Correct-horse-9").decode()
    state = SavedSession([{"name": "auth", "value": quote(encoded)}, {"name": "sid", "value": "1"}], [WebStorage(ORIGIN, {"a": '{"p": "Correct-horse-9"}', "b": "2"})])  # fmt: skip
    SessionSaver(Site(url=ORIGIN, login=ANN)).save(state, tmp_path / "s.json")
    saved = SavedSession.load(tmp_path / "s.json")
    assert ([cookie["name"] for cookie in saved.cookies], saved.storage[0].local) == (["sid"], {"b": "2"})


async def test_several_keys_are_all_sent_or_nothing_is(tmp_path):
    schemes = {"app": SecurityScheme("api_key", "header", "X-App-Id"), "secret": SecurityScheme("api_key", "query", "app_key")}  # fmt: skip
    api_catalog = catalog(operation("list_things", security=list(schemes), evidence=Evidence(declared=True)), security=schemes)  # fmt: skip
    (tmp_path / "catalog.json").write_bytes(msgspec.json.encode(api_catalog))
    api = Api()
    async with serve(api.app) as url:
        with pytest.raises(InputError, match=r"lacks app_key\. Set HAR_TO_TOOLS_API_KEY_APP_KEY"):
            await execute_async(api_catalog, "list_things", base_url=url, api_key="a")
        with pytest.raises(InputError, match="no API key named 'typo'"):
            await execute_async(api_catalog, "list_things", base_url=url, login=Login(api_keys={"typo": "a"}))
        await execute_async(api_catalog, "list_things", base_url=url, api_key="b", login=Login(api_keys={"app": "a"}))
        env = {"HAR_TO_TOOLS_API_KEY_X_APP_ID": "a", "HAR_TO_TOOLS_API_KEY_APP_KEY": "b"}
        await run_command("call", tmp_path, "list_things", "--base-url", url, env=env)
    assert [(seen.path, seen.headers["x-app-id"]) for seen in api.seen] == [("/things?app_key=b", "a")] * 2
