"""The generated clients' types, and what only they do. `test_parity.py` compares them with the runtime."""

import asyncio
import json
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

from har_to_tools.catalog.model import Binding, Parameter, SecurityScheme, SignIn
from har_to_tools.export.sdk.python import to_python
from har_to_tools.export.sdk.table import build_table
from har_to_tools.export.sdk.typescript import to_typescript
from har_to_tools.har.bodies import MULTIPART
from tests.support.catalogs import NUMBER, SHOP_LOGIN, TEXT, catalog, operation, record, ref
from tests.support.servers import Api, Turns, serve, status

TSC = Path(sys.prefix, "node_modules/.bin/tsc")
needs_node = pytest.mark.skipif(not TSC.exists(), reason="`make test` installs tsc where there is npm")
HOSTILE = [
    '"""; raise SystemExit(7) #',
    "'''\nraise SystemExit(7)\n\\",
    "*/ throw 7; /* @ts-nocheck",
    "`${(() => { throw 7 })()}`\u2028throw 7",
    *"class self list typing __proto__ constructor then _call 한글 a-b".split(),
]


def hostile_catalog():
    fields = {text: {"type": "string", "enum": HOSTILE, "description": text} for text in HOSTILE}
    operations = [
        operation(text, f"GET /t{n}", summary=text, controls=[text], response=ref("Promise"), parameters=[Parameter(text, "query", TEXT)])
        for n, text in enumerate(HOSTILE)
    ]  # fmt: skip
    rpc = Binding("jsonrpc", HOSTILE[0], {"jsonrpc": "2.0", "method": HOSTILE[0]}, "body", "params")
    operations.append(operation("send", "POST /rpc", effect="read", binding=rpc, body=record(nested=ref("None"), **fields)))  # fmt: skip
    return catalog(*operations, schemas={"Promise": record(again=ref("Promise"), **fields), "None": record(n=NUMBER)})


async def run(*command, cwd):
    process = await asyncio.to_thread(subprocess.run, command, cwd=cwd, capture_output=True, text=True, timeout=120)
    assert process.returncode == 0, process.stdout + process.stderr
    return process.stdout


async def test_the_python_client_is_typed_and_calls_the_shop(shop, tmp_path):
    (tmp_path / "shop.py").write_text(to_python(shop.catalog), encoding="utf-8")
    (tmp_path / "hostile.py").write_text(to_python(hostile_catalog()), encoding="utf-8")
    (tmp_path / "use.py").write_text(f"""
import shop
client = shop.Client(**{SHOP_LOGIN!r})  # type: ignore[arg-type]
total: int = client.get_order(order_id=5001)["total"]
print(total, client.search_orders(state="paid")["items"][0]["state"])
try:
    client.get_order(order_id="x")  # type: ignore[arg-type]
except shop.ApiError as error:
    print(error.status)
try:
    client.delete_order(order_id=5001)
except shop.WriteRefusedError:
    print("refused")
""")
    await run(sys.executable, "-m", "mypy", "--strict", "use.py", "hostile.py", cwd=tmp_path)
    output = await run(sys.executable, "-S", "use.py", cwd=tmp_path)
    assert (output.split(), shop.app.writes) == (
        [str(shop.app.data["orders"][0]["total"]), "paid", "404", "refused"],
        [],
    )

    api = Api()
    async with serve(api.app) as url:
        client = runpy.run_path(str(tmp_path / "hostile.py"))["Client"](url)
        await asyncio.to_thread(client.send, class_=HOSTILE[1], hangeul="self", nested={"n": 1})
    params = {"nested": {"n": 1}, "class": HOSTILE[1], "한글": "self"}
    assert api.seen[0].json == {"jsonrpc": "2.0", "method": HOSTILE[0], "id": 1, "params": params}
    assert client.raise_SystemExit_7.__doc__.startswith(HOSTILE[0])


@needs_node
async def test_the_typescript_client_is_typed_and_calls_the_shop(shop, tmp_path):
    (tmp_path / "shop.ts").write_text(to_typescript(shop.catalog), encoding="utf-8")
    (tmp_path / "hostile.ts").write_text(to_typescript(hostile_catalog()), encoding="utf-8")
    api = Api()
    async with serve(api.app) as url:
        (tmp_path / "use.ts").write_text(f"""
import {{ ApiError, Client, WriteRefusedError }} from "./shop";
import {{ Client as Hostile }} from "./hostile";
async function main() {{
  const client = new Client({json.dumps(SHOP_LOGIN)});
  const total: number = (await client.get_order({{ order_id: 5001 }})).total;
  console.log(total);
  // @ts-expect-error
  await client.get_order({{ order_id: "x" }}).catch((error: ApiError) => console.log(error.status));
  await client.delete_order({{ order_id: 5001 }}).catch((error) => console.log(error instanceof WriteRefusedError));
  await new Hostile({{ baseUrl: "{url}" }}).send({{ class: {json.dumps(HOSTILE[3])}, hangeul: "self" }} as never);
}}
main();
""")
        await run(TSC, "--strict", "--target", "es2022", "--module", "nodenext", "use.ts", cwd=tmp_path)
        output = await run("node", "use.js", cwd=tmp_path)
    assert (output.split(), shop.app.writes) == ([str(shop.app.data["orders"][0]["total"]), "404", "true"], [])
    assert (api.seen[0].json["method"], api.seen[0].json["params"]) == (HOSTILE[0], {"class": HOSTILE[3], "한글": "self"})  # fmt: skip


def python_client(source_catalog, *arguments, **options):
    module = {}
    exec(to_python(source_catalog), module)
    return module["Client"](*arguments, **options)


async def run_typescript(source_catalog, script, folder):
    (folder / "use.ts").write_text(to_typescript(source_catalog) + script, encoding="utf-8")
    await run(TSC, "--strict", "--noUncheckedIndexedAccess", "--target", "es2022", "--module", "nodenext", "use.ts", cwd=folder)  # fmt: skip
    return await run("node", "use.js", cwd=folder)


def with_sign_in(login, *operations):
    return catalog(login, *operations, sign_in=SignIn(login.name, "/username", "/password"))


SOAP_SIGN_IN = with_sign_in(operation("login", "POST /ws", binding=Binding("soap", "Login")), operation("list_things"))


def test_the_python_client_refuses_a_password_that_it_cannot_send_as_the_app_does():
    with pytest.raises(ValueError, match="Give a token"):
        python_client(SOAP_SIGN_IN, username="ann", password="secret")
    python_client(SOAP_SIGN_IN, token="t1")


@needs_node
async def test_the_typescript_client_refuses_a_password_that_it_cannot_send_as_the_app_does(tmp_path):
    script = 'try { new Client({ password: "secret" }); } catch (error) { console.log(String(error)); }'
    assert "Give a token" in await run_typescript(SOAP_SIGN_IN, script, tmp_path)


def test_only_the_sites_own_origins_get_credentials():
    origins = ["https://shop.example"] * 2 + ["https://api.shop.example", "http://plain.shop.example", "https://maps.example"]  # fmt: skip
    operations = [operation(f"get_{n}", origin=origin, security=["auth"]) for n, origin in enumerate(origins)]
    signed = catalog(*operations, security={"auth": SecurityScheme("bearer", "header", "Authorization", "Bearer")})
    assert json.loads(build_table(signed, operations))["relatedOrigins"] == ["https://api.shop.example"]


@needs_node
async def test_concurrent_typescript_calls_share_a_sign_in_and_a_renewal(tmp_path):
    def things(seen):
        return {} if seen.headers["authorization"] == "Bearer t2" else status(401)(seen)

    api = Api(login=Turns([{"token": "t1"}, {"token": "t2"}]), things=things)
    login = operation("login", "POST /login", body=record(username=TEXT, password=TEXT))
    async with serve(api.app) as url:
        client = f'new Client({{ baseUrl: "{url}", username: "ann", password: "secret", rate: 100 }})'
        script = f"const client = {client}; Promise.all([1, 2, 3].map(() => client.list_things()));"
        await run_typescript(with_sign_in(login, operation("list_things")), script, tmp_path)
    assert api.targets.count("POST /login") == 2


async def test_the_python_client_uploads_bytes_only_in_a_multipart_body():
    fields = record(file={"type": "string", "format": "binary"})
    upload = operation("upload", "POST /files")
    upload.body = {MULTIPART: fields}
    binding = Binding("graphql", "attach", {"query": "mutation ($file: Upload) { attach(file: $file) }"}, "body", "variables")  # fmt: skip
    api = Api()
    async with serve(api.app) as url:
        client = python_client(catalog(upload, operation("attach", "POST /graphql", binding=binding, body=fields)), url, allow_writes=True)  # fmt: skip
        await asyncio.to_thread(client.upload, file=b"\xff\x00")
        with pytest.raises(ValueError, match="har-to-tools call"):
            await asyncio.to_thread(client.attach, file=b"\xff\x00")
    assert api.targets == ["POST /files"]
    assert b'filename="file"\r\nContent-Type: application/octet-stream\r\n\r\n\xff\x00\r\n' in api.seen[0].body
