"""Signing in where the path of the sign-in holds a name that is not published."""

import asyncio
import json
import runpy

import pytest

from har_to_tools import Client, InputError, Login, execute_async
from har_to_tools.export.sdk.python import to_python
from har_to_tools.export.sdk.typescript import to_typescript
from har_to_tools.smoke.run import run_smoke_test
from tests.har_to_tools.export.test_sdk import TSC, needs_node, run
from tests.support.hars import entry
from tests.support.servers import Api, Turns, serve, status

TOKEN = "Zk3p9QwLm2Xv8RtB7nYc4HdA"
AUTHORIZATION = {"Authorization": f"Bearer {TOKEN}"}
LOGIN = {"username": "ann", "password": "Correct-horse-9"}
TENANT_IN_PATH = [
    entry("POST /vornholt/api/login", {"token": TOKEN, "tenant": "vornholt"}, body={"username": "a", "password": "b"}),
    entry("GET /vornholt/api/orders", [], headers=AUTHORIZATION),
    entry("GET /vornholt/api/invoices", [], headers=AUTHORIZATION),
]
USER_IN_PATH = [
    entry("POST /api/login/t.wojcik", {"token": TOKEN, "username": "t.wojcik"}, body={"password": "b"}),
    entry("GET /api/orders", [], headers=AUTHORIZATION),
]
for_each_path = pytest.mark.parametrize(
    ("entries", "arguments", "targets"),
    [
        (TENANT_IN_PATH, {"tenant": "elm"}, ["POST /elm/api/login", "GET /elm/api/orders"]),
        (USER_IN_PATH, {}, ["POST /api/login/ann", "GET /api/orders"]),
    ],
    ids=["tenant", "user"],
)


def mock_api(**routes):
    return Api(**{"login": {"token": "fresh"}, "ann": {"token": "fresh"}} | routes)


def without_tenant(api_catalog):
    """As from a recording of several tenants, which has no constant for them."""
    for operation in api_catalog.operations:
        operation.constants = []
    return api_catalog


async def test_the_recorded_tenant_is_filled_in(catalog_of):
    api = mock_api()
    async with serve(api.app) as url:
        await execute_async(catalog_of(*TENANT_IN_PATH), "list_orders", base_url=url, login=Login(**LOGIN))
    assert api.targets == ["POST /vornholt/api/login", "GET /vornholt/api/orders"]


@for_each_path
async def test_a_call_fills_the_path_of_the_sign_in(catalog_of, entries, arguments, targets):
    api = mock_api()
    async with serve(api.app) as url:
        result = await execute_async(catalog_of(*entries), "list_orders", arguments, base_url=url, login=Login(**LOGIN))
    assert (result.ok, api.targets, api.seen[1].headers["authorization"]) == (True, targets, "Bearer fresh")


@for_each_path
async def test_the_python_client_fills_the_path_of_the_sign_in(catalog_of, tmp_path, entries, arguments, targets):
    (tmp_path / "client.py").write_text(to_python(catalog_of(*entries)), encoding="utf-8")
    api = mock_api()
    async with serve(api.app) as url:
        await asyncio.to_thread(
            runpy.run_path(str(tmp_path / "client.py"))["Client"](url, **LOGIN).list_orders, **arguments
        )
    assert api.targets == targets


@for_each_path
@needs_node
async def test_the_typescript_client_fills_the_path_of_the_sign_in(catalog_of, tmp_path, entries, arguments, targets):
    api = mock_api()
    async with serve(api.app) as url:
        client = f"new Client({json.dumps(LOGIN | {'baseUrl': url})})"
        call = f"{client}.list_orders({json.dumps(arguments) if arguments else ''});"
        (tmp_path / "client.ts").write_text(to_typescript(catalog_of(*entries)) + call, encoding="utf-8")
        await run(TSC, "--strict", "--target", "es2022", "--module", "nodenext", "client.ts", cwd=tmp_path)
        await run("node", "client.js", cwd=tmp_path)
    assert api.targets == targets


async def test_a_renewal_sends_the_password_to_the_first_tenant_alone(catalog_of):
    api = mock_api(invoices=Turns([status(401), []]))
    async with serve(api.app) as url, Client(catalog_of(*TENANT_IN_PATH), base_url=url, login=Login(**LOGIN)) as client:
        await client.call("list_orders", {"tenant": "elm"})
        await client.call("list_invoices", {"tenant": "oak"})
    assert [target for target in api.targets if "login" in target] == ["POST /elm/api/login"] * 2


async def test_a_call_without_the_tenant_says_how_to_give_it(catalog_of):
    api_catalog, api = (
        without_tenant(catalog_of(*TENANT_IN_PATH, entry("GET /status", {"up": True}, headers=AUTHORIZATION))),
        mock_api(),
    )
    name = next(operation.name for operation in api_catalog.operations if operation.path == "/status")
    async with serve(api.app) as url, Client(api_catalog, base_url=url, login=Login(**LOGIN)) as client:
        with pytest.raises(InputError, match=r"needs 'tenant'.*may be login itself"):
            await client.call(name)
        assert (await client.call("login", {"tenant": "elm"})).ok
        assert (await client.call(name)).ok
    assert api.targets == ["POST /elm/api/login", "GET /status"]


@pytest.mark.parametrize("arguments", [[1], {"tenant": "\ud800"}, {"tenant": ".."}])
async def test_a_bad_tenant_is_refused_before_anything_is_sent(catalog_of, arguments):
    api_catalog, api = without_tenant(catalog_of(*TENANT_IN_PATH)), mock_api()
    async with serve(api.app) as url:
        with pytest.raises(InputError):
            await execute_async(api_catalog, "login", arguments, base_url=url, login=Login(**LOGIN))
    assert api.seen == []


async def test_the_smoke_test_sends_no_password_to_a_guessed_tenant(catalog_of):
    api_catalog, api = without_tenant(catalog_of(*TENANT_IN_PATH)), mock_api()
    async with serve(api.app) as url, Client(api_catalog, base_url=url, login=Login(**LOGIN)) as client:
        with pytest.raises(InputError, match="`keep`"):
            await run_smoke_test(client)
    assert api.seen == []


async def test_the_csrf_token_is_fetched_under_the_tenant(catalog_of):
    api_catalog = catalog_of(
        entry("GET /vornholt/api/csrf", {"csrf": TOKEN, "tenant": "vornholt"}),
        entry("POST /vornholt/api/notes", {}, body={}, headers={"X-CSRF-Token": TOKEN}),
    )
    api = Api(csrf={"csrf": "fresh"})
    async with serve(api.app) as url:
        await execute_async(api_catalog, "create_note", {"tenant": "elm"}, base_url=url, allow_writes=True)
    assert (api.targets, api.seen[1].headers["x-csrf-token"]) == (["GET /elm/api/csrf", "POST /elm/api/notes"], "fresh")
