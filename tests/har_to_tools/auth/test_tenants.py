"""Signing in where the path of the sign-in holds a name that is not published."""

import asyncio
import json
import runpy

import pytest

from har_to_tools import Client, InputError, Login, execute_async
from har_to_tools.export.sdk.python import to_python
from har_to_tools.export.sdk.typescript import to_typescript
from har_to_tools.smoke.run import smoke
from tests.har_to_tools.export.test_sdk import TSC, needs_node, run
from tests.support.hars import entry
from tests.support.servers import Api, Turns, serve, status

TOKEN = "Zk3p9QwLm2Xv8RtB7nYc4HdA"
SIGNED = {"Authorization": f"Bearer {TOKEN}"}
LOGIN = {"username": "ann", "password": "Correct-horse-9"}
OF_A_TENANT = [
    entry("POST /vornholt/api/login", {"token": TOKEN, "tenant": "vornholt"}, body={"username": "a", "password": "b"}),
    entry("GET /vornholt/api/orders", [], headers=SIGNED),
    entry("GET /vornholt/api/invoices", [], headers=SIGNED),
]
OF_A_USER = [
    entry("POST /api/login/t.wojcik", {"token": TOKEN, "username": "t.wojcik"}, body={"password": "b"}),
    entry("GET /api/orders", [], headers=SIGNED),
]
cases = pytest.mark.parametrize(
    ("entries", "arguments", "targets"),
    [
        (OF_A_TENANT, {"tenant": "elm"}, ["POST /elm/api/login", "GET /elm/api/orders"]),
        (OF_A_USER, {}, ["POST /api/login/ann", "GET /api/orders"]),
    ],
    ids=["tenant", "user"],
)


def site(**others):
    return Api(**{"login": {"token": "fresh"}, "ann": {"token": "fresh"}} | others)


@cases
async def test_a_call_fills_the_path_of_the_sign_in(catalog_of, entries, arguments, targets):
    api = site()
    async with serve(api.app) as url:
        result = await execute_async(catalog_of(*entries), "list_orders", arguments, base_url=url, login=Login(**LOGIN))
    assert (result.ok, api.targets, api.seen[1].headers["authorization"]) == (True, targets, "Bearer fresh")


@cases
async def test_the_python_client_does_too(catalog_of, tmp_path, entries, arguments, targets):
    (tmp_path / "made.py").write_text(to_python(catalog_of(*entries)), encoding="utf-8")
    api = site()
    async with serve(api.app) as url:
        await asyncio.to_thread(
            runpy.run_path(str(tmp_path / "made.py"))["Client"](url, **LOGIN).list_orders, **arguments
        )
    assert api.targets == targets


@cases
@needs_node
async def test_the_typescript_client_does_too(catalog_of, tmp_path, entries, arguments, targets):
    api = site()
    async with serve(api.app) as url:
        client = f"new Client({json.dumps(LOGIN | {'baseUrl': url})})"
        use = f"{client}.list_orders({json.dumps(arguments) if arguments else ''});"
        (tmp_path / "made.ts").write_text(to_typescript(catalog_of(*entries)) + use, encoding="utf-8")
        await run(TSC, "--strict", "--target", "es2022", "--module", "nodenext", "made.ts", cwd=tmp_path)
        await run("node", "made.js", cwd=tmp_path)
    assert api.targets == targets


async def test_a_renewal_sends_the_password_to_the_first_tenant_alone(catalog_of):
    api = site(invoices=Turns([status(401), []]))
    async with serve(api.app) as url, Client(catalog_of(*OF_A_TENANT), base_url=url, login=Login(**LOGIN)) as client:
        await client.call("list_orders", {"tenant": "elm"})
        await client.call("list_invoices", {"tenant": "oak"})
    assert [target for target in api.targets if "login" in target] == ["POST /elm/api/login"] * 2


async def test_a_call_without_the_tenant_says_how_to_give_it(catalog_of):
    found, api = catalog_of(*OF_A_TENANT, entry("GET /status", {"up": True}, headers=SIGNED)), site()
    name = next(operation.name for operation in found.operations if operation.path == "/status")
    async with serve(api.app) as url, Client(found, base_url=url, login=Login(**LOGIN)) as client:
        with pytest.raises(InputError, match=r"needs 'tenant'.*may be login itself"):
            await client.call(name)
        assert (await client.call("login", {"tenant": "elm"})).ok
        assert (await client.call(name)).ok
    assert api.targets == ["POST /elm/api/login", "GET /status"]


@pytest.mark.parametrize("arguments", [[1], {"tenant": "\ud800"}, {"tenant": ".."}])
async def test_a_bad_tenant_is_refused_before_anything_is_sent(catalog_of, arguments):
    api = site()
    async with serve(api.app) as url:
        with pytest.raises(InputError):
            await execute_async(catalog_of(*OF_A_TENANT), "login", arguments, base_url=url, login=Login(**LOGIN))
    assert api.seen == []


async def test_the_smoke_test_sends_no_password_to_a_guessed_tenant(catalog_of):
    api = site()
    async with serve(api.app) as url, Client(catalog_of(*OF_A_TENANT), base_url=url, login=Login(**LOGIN)) as client:
        with pytest.raises(InputError, match="`keep`"):
            await smoke(client)
    assert api.seen == []


async def test_the_csrf_token_is_fetched_under_the_tenant(catalog_of):
    found = catalog_of(
        entry("GET /vornholt/api/csrf", {"csrf": TOKEN, "tenant": "vornholt"}),
        entry("POST /vornholt/api/notes", {}, body={}, headers={"X-CSRF-Token": TOKEN}),
    )
    api = Api(csrf={"csrf": "fresh"})
    async with serve(api.app) as url:
        await execute_async(found, "create_note", {"tenant": "elm"}, base_url=url, allow_writes=True)
    assert (api.targets, api.seen[1].headers["x-csrf-token"]) == (["GET /elm/api/csrf", "POST /elm/api/notes"], "fresh")
