import asyncio
import json
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

from har_to_tools.catalog.model import Binding, Parameter
from har_to_tools.export.sdk.python import to_python
from har_to_tools.export.sdk.typescript import to_typescript
from tests.support.catalogs import NUMBER, SHOP_LOGIN, TEXT, catalog, operation, record, ref
from tests.support.servers import Api, serve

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
    done = await asyncio.to_thread(subprocess.run, command, cwd=cwd, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


async def test_the_python_client(shop, tmp_path):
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
    said = await run(sys.executable, "-S", "use.py", cwd=tmp_path)
    assert (said.split(), shop.app.writes) == ([str(shop.app.data["orders"][0]["total"]), "paid", "404", "refused"], [])

    api = Api()
    async with serve(api.app) as url:
        client = runpy.run_path(str(tmp_path / "hostile.py"))["Client"](url)
        await asyncio.to_thread(client.send, class_=HOSTILE[1], hangeul="self", nested={"n": 1})
    params = {"nested": {"n": 1}, "class": HOSTILE[1], "한글": "self"}
    assert api.seen[0].json == {"jsonrpc": "2.0", "method": HOSTILE[0], "id": 1, "params": params}
    assert client.raise_SystemExit_7.__doc__.startswith(HOSTILE[0])


@needs_node
async def test_the_typescript_client(shop, tmp_path):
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
        said = await run("node", "use.js", cwd=tmp_path)
    assert (said.split(), shop.app.writes) == ([str(shop.app.data["orders"][0]["total"]), "404", "true"], [])
    assert (api.seen[0].json["method"], api.seen[0].json["params"]) == (HOSTILE[0], {"class": HOSTILE[3], "한글": "self"})  # fmt: skip
