"""Time the commands that need no real site or outside service, the Python API, the MCP calls and both web pages.

python -m benchmarks.commands WORK_DIR [INPUT...] [--only TEXT]

An input is a recording or an output folder, and is not changed. By default there are two generated recordings, of 200
and of 2,000 operations. Calls go to a server on loopback, which answers every request with a page of records.
"""

import argparse
import asyncio
import json
import os
import shutil
import ssl
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, NamedTuple

import mcp
import psutil
from playwright.async_api import async_playwright

import har_to_tools
from benchmarks import measure
from benchmarks.make_big_har import item
from benchmarks.reference import DRAWN
from crawler.browser.chromium import find_chromium
from har_to_tools import Catalog, Client, Login, Operation
from har_to_tools.auth.saved_session import SavedSession
from har_to_tools.catalog.signature import arguments_of
from har_to_tools.history.store import Store

TOKEN = "invented-token-4f9c2b7e"
RATE = 100_000  # so that the rate limit is not what is measured
MAX_RUNS, SECONDS_PER_ROW = 5, 1.5  # a slow row runs once
MAX_WARM_RUNS = 50
MIN_SAMPLED_SECONDS = 0.15  # a quicker process ends before its peak can be seen
LARGE_BYTES = 10_000_000
LARGE_PREFIX = "/large"
FORMATS = ("openai", "fields", "python", "typescript", "openapi", "markdown", "html", "confluence")
ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith("HAR_TO_TOOLS_")}
ENVIRONMENT["PW"] = "invented-password-7"


class Figure(NamedTuple):
    seconds: float
    mebibytes: int | None = None


def page(size: int) -> bytes:
    """A list of about this many bytes."""
    count = size // len(json.dumps([item("order", number) for number in range(100)])) * 100 or 20
    return json.dumps({"data": [item("order", number) for number in range(count)]}).encode()


@contextmanager
def loopback_server(tls: ssl.SSLContext | None = None) -> Iterator[str]:
    small, large = page(0), page(LARGE_BYTES)

    class Handler(BaseHTTPRequestHandler):
        disable_nagle_algorithm = True

        def answer(self) -> None:
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            body = large if self.path.startswith(LARGE_PREFIX) else small
            if self.path == "/login":
                body = json.dumps({"access_token": TOKEN}).encode()
            self.send_response_only(200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        do_GET = do_POST = answer

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        server.shutdown()


def server_tls(folder: Path) -> ssl.SSLContext:
    """Write `site.pem`, which is its own CA."""
    command = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=site -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(
        [*command.split(), "-keyout", "site.key", "-out", "site.pem"], cwd=folder, check=True, capture_output=True
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "site.pem", folder / "site.key")
    return context


@dataclass
class Subject:
    """One input, converted into a folder of its own."""

    source: Path
    work: Path
    url: str
    tls_url: str

    def __post_init__(self) -> None:
        shutil.rmtree(self.work, ignore_errors=True)
        self.folder = self.work / "site"
        self.recording = None if self.source.is_dir() else self.source
        if self.recording:
            har_to_tools.convert(self.recording, self.folder)
        else:
            har_to_tools.write_outputs(Catalog.load(self.source), self.folder)
        self.catalog = Catalog.load(self.folder)
        self.session = self.work / "saved.session.json"
        SavedSession(authorization=f"Bearer {TOKEN}").save(self.session)

    @cached_property
    def read(self) -> tuple[Operation, dict[str, Any]]:
        """A read that needs no argument, and a number to validate if it takes one."""
        calls = []
        for operation in self.catalog.find(read_only=True):
            arguments = arguments_of(operation, self.catalog)
            is_plain = operation.origin == self.catalog.main_origin and operation.method in ("GET", "POST")
            if is_plain and not any(argument.required for argument in arguments):
                numbers = [argument.key for argument in arguments if argument.schema.get("type") == "integer"]
                calls.append((operation, dict.fromkeys(numbers[:1], 1)))
        return max(calls, key=lambda call: len(call[1]))

    @cached_property
    def config(self) -> Path:
        """A site for every ten operations, each with a run just now, so that the daemon starts no crawl."""
        names = [f"site{number}" for number in range(max(1, len(self.catalog.operations) // 10))]
        lines = ['listen = "127.0.0.1:0"', 'timezone = "Asia/Seoul"']
        store = Store(self.work / "out")
        store.prepare()
        for name in names:
            lines += [f"[sites.{name}]", f'url = "{self.url}"', 'schedule = "0 4 * * *"', 'deny = ["/logout"]']
            lines += [f'login = {{method = "api", url = "{self.url}/login", username = "jo", password = "${{PW}}"}}']
            run = store.begin_run(name, time.time())
            run.outcome, run.ended, run.operations = "ok", time.time(), 10
            store.end_run(run)
        (self.work / "sites.toml").write_text("\n".join(lines))
        return self.work / "sites.toml"


@contextmanager
def running(command: list[str], ready: str, env: dict[str, str]) -> Iterator[tuple[psutil.Popen, str]]:
    """Give the process and its first line that has the text `ready`."""
    with psutil.Popen(command, stderr=subprocess.PIPE, text=True, env=env) as process:
        try:
            ready_line = next((line for line in process.stderr if ready in line), None)
            if ready_line is None:
                sys.exit(f"{command} ended before it was ready")
            yield process, ready_line
        finally:
            process.terminate()
            process.communicate()


def until_ready(command: list[str], ready: str, env: dict[str, str]) -> Figure:
    started = time.perf_counter()
    with running(command, ready, env) as (process, _):
        return Figure(time.perf_counter() - started, process.memory_full_info().pss >> 20)


class Table:
    """The figures of each row, by input."""

    def __init__(self, only: str) -> None:
        self.only = only
        self.columns: list[str] = []
        self.rows: dict[str, dict[int, Figure]] = {}

    @property
    def column(self) -> int:
        return len(self.columns) - 1

    async def repeat(self, row: str, once: Callable[[], Awaitable[Figure]], max_runs: int = MAX_RUNS) -> None:
        if self.only not in row:
            return
        figures = [await once()]
        while len(figures) < max_runs and sum(figure.seconds for figure in figures) < SECONDS_PER_ROW:
            figures.append(await once())
        seconds = statistics.median_low(figure.seconds for figure in figures)
        self.rows.setdefault(row, {})[self.column] = Figure(seconds, figures[-1].mebibytes)

    async def process(self, row: str, *arguments: object, ready: str = "", **variables: str) -> None:
        """Time a whole process of Python. With `ready`, time it until it prints that, and stop it."""
        command, env = [sys.executable, *map(str, arguments)], ENVIRONMENT | variables

        async def once() -> Figure:
            return until_ready(command, ready, env) if ready else Figure(measure.seconds(command, env=env))

        await self.repeat(row, once)
        figures = self.rows.get(row, {})
        if not ready and (figure := figures.get(self.column)) and figure.seconds >= MIN_SAMPLED_SECONDS:
            figures[self.column] = figure._replace(mebibytes=measure.peak_mib(command, env=env))

    async def function(self, row: str, function: Callable[[], Any], max_runs: int = MAX_WARM_RUNS) -> None:
        """Time a function, or the coroutine that it returns, in this process."""

        async def once() -> Figure:
            started = time.perf_counter()
            if asyncio.iscoroutine(result := function()):
                await result
            return Figure(time.perf_counter() - started)

        await self.repeat(row, once, max_runs)

    def __str__(self) -> str:
        lines = [["What", *(cell for name in self.columns for cell in (f"{name}: seconds", "MiB"))]]
        lines.append(["---"] * len(lines[0]))
        for row, figures in self.rows.items():
            lines.append([row])
            for figure in map(figures.get, range(len(self.columns))):
                digits = 3 if figure and figure.seconds < 0.1 else 2
                lines[-1] += [f"{figure.seconds:.{digits}f}", str(figure.mebibytes or "")] if figure else ["", ""]
        return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


async def time_commands(table: Table, subject: Subject) -> None:
    async def run(row: str, *arguments: object) -> None:
        await table.process(row, "-m", "har_to_tools", *arguments)

    folder, scratch = subject.folder, subject.work / "scratch"
    operation, _ = subject.read
    await table.process("Python itself", "-c", "")
    await table.process("`import har_to_tools`", "-c", "import har_to_tools")
    await run("`--help`", "--help")
    await run("`--version`", "--version")
    if subject.recording:
        await run("`convert`, into its own earlier output", subject.recording, "-o", folder)
    await run("`discover` of its `openapi.json`", "discover", folder / "openapi.json", "-o", scratch)
    await run("`info`", "info", folder)
    await run("`list`", "list", folder)
    await run("`search`", "search", folder, operation.summary)
    await run("`show`", "show", folder, operation.name)
    await run("`diff`", "diff", folder, folder)
    for name in FORMATS:
        await run(f"`export --format {name}`", "export", folder, "--format", name)
    await run("`describe --dry-run`", "describe", folder, "--dry-run")
    smoke = "import sys; from har_to_tools.cli.main import main; sys.exit(main() > 1)"  # 1, as these responses differ
    await table.process("`smoke`", "-c", smoke, "smoke", folder, "--base-url", subject.url, "--rate", RATE)


async def time_calls(table: Table, subject: Subject) -> None:
    operation, arguments = subject.read

    async def call(row: str, url: str, *flags: object, **env: str) -> None:
        command = ("call", subject.folder, operation.name, "--args", json.dumps(arguments), "--base-url", url)
        await table.process(f"`call` {row}", "-m", "har_to_tools", *command, *flags, **env)

    url, token = subject.url, {"HAR_TO_TOOLS_TOKEN": TOKEN}
    await call("with a token", url, **token)
    await call("over https", subject.tls_url, "--ca-file", subject.work.parent / "site.pem", **token)
    await call("with a saved session", url, "--session", subject.session)
    await call("with `sites.toml` and a sign-in", url, "--config", subject.config, "--site", "site0", "--rate", RATE)
    await call("with a 10 MB response", url + LARGE_PREFIX, **token)
    await call("with 10 MB and `--select`", url + LARGE_PREFIX, "--select", "length(data[?state=='draft'])", **token)


async def time_crawler(table: Table, subject: Subject) -> None:
    async def run(row: str, *arguments: object, **options: Any) -> None:
        await table.process(row, "-m", "crawler", *arguments, **options)

    config = ("--config", subject.config)
    await run("`har-crawler --help`", "--help")
    await run("`har-crawler check --no-login`, a site per 10 operations", "check", "--no-login", *config)
    await run("`har-crawler status`", "status", *config)
    await run("`har-crawler daemon`, until it has started", "daemon", *config, ready='"started"')
    await run("`har-crawler demo --serve`, until it listens", "demo", "--serve", ready="is running at")


async def time_python(table: Table, subject: Subject) -> None:
    catalog, (operation, arguments) = subject.catalog, subject.read
    if subject.recording:
        await table.function("`convert()`, writing nothing", partial(har_to_tools.convert, subject.recording))
    await table.function("`Catalog.load()`", partial(Catalog.load, subject.folder))
    await table.function("`write_outputs()`", partial(har_to_tools.write_outputs, catalog, subject.work / "written"))
    await table.function("`to_openapi()`", partial(har_to_tools.to_openapi, catalog))
    await table.function("`to_tools()`", partial(har_to_tools.to_tools, catalog, "openai"))
    options: dict[str, Any] = {"login": Login(token=TOKEN), "rate": RATE}
    execute = partial(har_to_tools.execute, catalog, operation.name, arguments, base_url=subject.url, **options)
    await table.function("`execute()`", execute)
    for size, prefix in (("", ""), (" of 10 MB", LARGE_PREFIX)):
        async with Client(catalog, base_url=subject.url + prefix, **options) as client:
            result = await client.call(operation.name, arguments)
            assert result.ok, result.error
            await table.function(f"`Client.call()`{size}", partial(client.call, operation.name, arguments))
            await table.function(f"`Result.for_model()`{size}", result.for_model)


async def time_mcp(table: Table, subject: Subject) -> None:
    operation, arguments = subject.read
    call = {"name": operation.name, "arguments": arguments}

    def connect(*flags: str, url: str = subject.url) -> mcp.Client:
        command = ["-m", "har_to_tools", "serve", str(subject.folder), "--audit", str(subject.work / "audit.jsonl")]
        command += ["--base-url", url, "--rate", str(RATE), *(flags or ("--mode", "search"))]
        env = ENVIRONMENT | {"HAR_TO_TOOLS_TOKEN": TOKEN}
        return mcp.Client(mcp.StdioServerParameters(command=sys.executable, args=command, env=env))

    async def use(client: mcp.Client, tool: str, values: dict[str, Any]) -> None:
        result = await client.call_tool(tool, values)
        assert not result.is_error, result.content

    async def from_launch(then: Callable[[mcp.Client], Awaitable[None]] | None, *flags: str) -> Figure:
        started = time.perf_counter()
        async with connect(*flags) as client:
            await client.list_tools()
            if then:
                await then(client)
            return Figure(time.perf_counter() - started)

    search = partial(use, tool="search_operations", values={"query": operation.summary})
    send = partial(use, tool="call_operation", values=call)
    await table.repeat("`serve`: from launch to the list of tools", partial(from_launch, None))
    await table.repeat("`serve --mode tools`: to the first 200 tools", partial(from_launch, None, "--mode", "tools"))
    await table.repeat("`serve`: to the answer to a first search", partial(from_launch, search))
    await table.repeat("`serve`: to the answer to a first call", partial(from_launch, send))
    async with connect() as client:
        await search(client)
        await send(client)
        await table.function("MCP `search_operations`", partial(search, client))
        for tool in ("get_operation", "get_request_format", "get_response_format", "get_error_format"):
            await table.function(f"MCP `{tool}`", partial(use, client, tool, {"name": operation.name}))
        await table.function("MCP `search_errors`", partial(use, client, "search_errors", {"code": "404"}))
        await table.function("MCP `call_operation`", partial(send, client))
    async with connect(url=subject.url + LARGE_PREFIX) as client:
        await send(client)
        await table.function("MCP `call_operation` of 10 MB", partial(send, client))


async def time_pages(table: Table, subject: Subject) -> None:
    command = [sys.executable, "-m", "crawler", "daemon", "--config", str(subject.config)]
    shutil.copytree(subject.folder, subject.work / "out/site0", dirs_exist_ok=True)
    with running(command, '"started"', ENVIRONMENT) as (_, line):
        url = json.loads(line)["url"].rstrip("/")
        async with async_playwright() as playwright:
            browser = await playwright.chromium.launch(executable_path=find_chromium())
            tab = await browser.new_page()

            async def show(address: str) -> None:
                assert (await tab.goto(address)).ok
                await tab.evaluate(DRAWN)

            await show(url)  # the first page also starts the browser's processes
            await table.function("Status page: the overview", partial(show, url))
            await table.function("Status page: a search", partial(show, f"{url}/?q=site1"))
            await table.function("Status page: a site", partial(show, f"{url}/sites/site0"))
            await table.function("The reference, `index.html`", partial(show, (subject.folder / "index.html").as_uri()))
            await browser.close()


def generate(work: Path, operations: int) -> Path:
    path = work / f"generated-{operations}.har"
    if not path.with_suffix(".truth.json").exists():
        generator = Path(__file__).with_name("make_big_har.py")
        subprocess.run([sys.executable, generator, "2000", path, "--operations", str(operations)], check=True)
    return path


async def main(work: Path, inputs: list[Path], only: str) -> None:
    work.mkdir(parents=True, exist_ok=True)
    measure.compile_sources()
    table = Table(only)
    with loopback_server() as url, loopback_server(server_tls(work)) as tls_url:
        for number, source in enumerate(inputs or [generate(work, 200), generate(work, 2000)]):
            subject = Subject(source, work / f"input-{number}", url, tls_url)
            table.columns.append(f"{source.name.split('.')[0]} ({len(subject.catalog.operations):,} operations)")
            for section in (time_commands, time_calls, time_crawler, time_python, time_mcp, time_pages):
                await section(table, subject)
    print(table)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("work", type=Path, metavar="WORK_DIR")
    parser.add_argument("inputs", nargs="*", type=Path, metavar="INPUT")
    parser.add_argument("--only", default="", metavar="TEXT", help="only the rows whose name has this text")
    options = parser.parse_args()
    asyncio.run(main(options.work.resolve(), options.inputs, options.only))
