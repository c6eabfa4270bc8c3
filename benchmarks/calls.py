"""Calls on the real apps: `smoke`, and the official MCP client on Airflow.

python -m benchmarks.calls OUT NAME[=RECORDING]...

Start the apps first. An app without a recording is crawled for a minute, unless OUT/NAME has a crawl already.
The MCP part creates a variable in Airflow, and deletes it again.
"""

import asyncio
import json
import os
import subprocess
import sys
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

import mcp

from benchmarks.reach import APPS, App, app_command
from crawler import Site, crawl
from har_to_tools import convert

CRAWL_SECONDS = 60
ALL_APPS = APPS | {
    "homeassistant": App("http://127.0.0.1:28411/", "boss", "Assistant-pw-1937", ""),
    "tryton": App("http://127.0.0.1:28413/", "admin", "Tryton-pw-7165", ""),
    "phpmyadmin": App("http://127.0.0.1:28415/", "boss", "Myadmin-pw-8830", ""),
    "wordpress": App("http://127.0.0.1:28416/wp-admin/", "boss", "Wordpress-pw-6094", ""),
}


async def smoke_row(name: str, recording: str, folder: Path) -> None:
    """Run the `smoke` command as a user would. A skipped read counts as not passed."""
    app = ALL_APPS[name]
    before = app_command(name, "state")
    if recording:
        convert(recording, folder)
    elif not (folder / "catalog.json").exists():
        login = {"username": app.username, "password": app.password}
        await crawl(Site(url=app.url, login=login, max_time=CRAWL_SECONDS, specs=False), folder)
    command = [sys.executable, "-m", "har_to_tools", "smoke", folder, "--json", "--user", app.username]
    env = os.environ | {"HAR_TO_TOOLS_PASSWORD": app.password}
    done = await asyncio.to_thread(subprocess.run, command, env=env, stdout=subprocess.PIPE)
    if not done.stdout:  # it has printed why
        print(f"| {name} | not run | | | | | |")
        return
    checks = json.loads(done.stdout)
    counts = Counter(check["state"] for check in checks)
    state = "unchanged" if app_command(name, "state") == before else "CHANGED"
    share = f"{counts['alive']} ({counts['alive'] / len(checks):.0%})"
    print(
        f"| {name} | {len(checks)} | {share} | {counts['drifted']} | {counts['dead']} | {counts['skipped']} | {state} |"
    )
    for check in checks:
        if check["state"] != "alive":
            print(f"    {check['state']} {check['target']}: {check['detail'][:200]}", file=sys.stderr)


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
    asyncio.run(main(Path(sys.argv[1]), dict(pair.partition("=")[::2] for pair in sys.argv[2:])))
