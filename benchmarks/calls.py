"""Calls on the real apps: `smoke` on five of them, and the official MCP client on Airflow.

python -m benchmarks.calls OUT NAME=RECORDING...

Start the apps first. The MCP part creates a variable in Airflow, and deletes it again.
"""

import asyncio
import os
import sys
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

import mcp

from benchmarks.reach import APPS, app_command
from har_to_tools import Client, Login, convert
from har_to_tools.smoke.run import run_smoke_test


async def smoke_row(name: str, recording: str, folder: Path) -> None:
    catalog, app = convert(recording, folder), APPS[name]
    before = app_command(name, "state")
    async with Client(catalog, login=Login(username=app.username, password=app.password)) as client:
        checks = await run_smoke_test(client)
    counts = Counter(check.state for check in checks)
    state = "unchanged" if app_command(name, "state") == before else "CHANGED"
    share = f"{counts['alive']} ({counts['alive'] / len(checks):.0%})"
    print(
        f"| {name} | {len(checks)} | {share} | {counts['drifted']} | {counts['dead']} | {counts['skipped']} | {state} |"
    )
    for check in checks:
        if check.state != "alive":
            print(f"    {check.state} {check.target}: {check.detail[:200]}", file=sys.stderr)


@asynccontextmanager
async def connected(transport: str, folder: Path, *options: str) -> AsyncIterator[mcp.Client]:
    app = APPS["airflow"]
    arguments = ["-m", "har_to_tools", "serve", str(folder), "--user", app.username, *options]
    env = os.environ | {"HAR_TO_TOOLS_PASSWORD": app.password}
    if transport == "stdio":
        async with mcp.Client(mcp.StdioServerParameters(command=sys.executable, args=arguments, env=env)) as client:
            yield client
        return
    server = await asyncio.create_subprocess_exec(
        sys.executable, *arguments, "--http", "127.0.0.1:0", env=env, stderr=asyncio.subprocess.PIPE
    )
    try:
        async with mcp.Client((await server.stderr.readline()).decode().split()[-1]) as client:
            yield client
    finally:
        server.terminate()
        await server.wait()


async def through_mcp(transport: str, folder: Path) -> None:
    key = f"made_over_{transport}"
    create = {"name": "create_variable", "arguments": {"key": key, "value": "1"}}
    async with connected(transport, folder) as client:
        found = await client.call_tool("search_operations", {"query": "list the variables"})
        name = found.structured_content["operations"][0]["name"]
        detail = await client.call_tool("get_operation", {"name": name})
        read = await client.call_tool("call_operation", {"name": name})
        refused = await client.call_tool("call_operation", create)
    is_kept_out = refused.is_error and key.encode() not in app_command("airflow", "state")
    async with connected(transport, folder, "--allow-writes") as client:
        await client.call_tool("call_operation", create)
        is_created = key.encode() in app_command("airflow", "state")
        await client.call_tool("call_operation", {"name": "delete_variable", "arguments": {"variable_key": key}})
    print(
        f"{transport}: found {name} ({detail.structured_content['target']}), read with status "
        f"{read.structured_content['status']}; write refused: {is_kept_out}; created when allowed: {is_created}"
    )


async def main(out: Path, recordings: dict[str, str]) -> None:
    print("| App | Reads | Alive | Drifted | Dead | Skipped | State |\n|---|---|---|---|---|---|---|")
    for name, recording in recordings.items():
        await smoke_row(name, recording, out / name)
    for transport in ("stdio", "http") if "airflow" in recordings else ():
        await through_mcp(transport, out / "airflow")


if __name__ == "__main__":
    asyncio.run(main(Path(sys.argv[1]), dict(pair.split("=", 1) for pair in sys.argv[2:])))
