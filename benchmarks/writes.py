"""Writes on real apps through the `call` command alone, each confirmed in the app's own state.

python -m benchmarks.writes OUT NAME[=RECORDING]...

NAME is rabbitmq, vendure or transmission. Each app is started afresh, and stopped afterwards. An app without a
recording is crawled, unless OUT/NAME has a catalog already. A recording can give only the writes that it holds.
"""

import asyncio
import json
import os
import re
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.reach import APPS, app_command
from crawler import Site, crawl
from har_to_tools import Catalog, convert
from har_to_tools.catalog.model import PATH_PARAMETER

CRAWL_SECONDS = 150
Json = dict[str, Any]


class Task(NamedTuple):
    """One call, and what must be true afterwards. Tools are found by their route, since their names may change."""

    title: str
    route: str  # a regular expression for `Operation.route`
    path: tuple[str, ...]  # the values of the path parameters, in order
    arguments: Json
    is_done: Callable[["Tools"], bool]
    exit_code: int = 0


class Tools:
    """Calls one app's tools as a user would."""

    def __init__(self, name: str, folder: Path) -> None:
        self._name = name
        self._folder = folder
        self._catalog = Catalog.load(folder)

    def state(self) -> Any:
        return json.loads(app_command(self._name, "state"))

    def call(self, route: str, path: tuple[str, ...], arguments: Json) -> subprocess.CompletedProcess[str] | None:
        """None if the catalog has no such tool."""
        operation = next((found for found in self._catalog.operations if re.fullmatch(route, found.route)), None)
        if operation is None:
            return None
        app = APPS[self._name]
        values = dict(zip(PATH_PARAMETER.findall(operation.path), path, strict=True)) | arguments
        options = ["--args", json.dumps(values), "--user", app.username, "--allow-writes", "--json"]
        command = [sys.executable, "-m", "har_to_tools", "call", str(self._folder), operation.name, *options]
        env = os.environ | {"HAR_TO_TOOLS_PASSWORD": app.password}
        return subprocess.run(command, env=env, capture_output=True, text=True)


def contains(value: Any, wanted: Any) -> bool:
    """Whether the values are equal. An object may have more fields than are wanted."""
    if isinstance(wanted, dict):
        return all(contains(value.get(name), child) for name, child in wanted.items())
    return bool(value == wanted)


def has_record(key: str, **fields: Any) -> Callable[[Tools], bool]:
    """Test that a list in the app's state has a record with these fields."""
    return lambda tools: any(contains(record, fields) for record in tools.state()[key])


TASKS = {
    "rabbitmq": [
        Task(
            "A queue with a TTL",
            r"PUT /api/queues/\{\}/\{\}",
            ("/", "expiring"),
            {"durable": True, "arguments": {"x-message-ttl": 60000}},
            has_record("queues", name="expiring", durable=True, arguments={"x-message-ttl": 60000}),
        ),
        Task(
            "A binding",
            r"POST /api/bindings/\{\}/e/\{\}/q/\{\}",
            ("/", "billing.events", "reports.jobs"),
            {"routing_key": "paid.#"},
            has_record("bindings", source="billing.events", destination="reports.jobs", routing_key="paid.#"),
        ),
        Task(
            "A policy with a maximum length",
            r"PUT /api/policies/\{\}/\{\}",
            ("/", "short"),
            {"pattern": "^expiring", "apply-to": "queues", "definition": {"max-length": 500}},
            has_record("policies", name="short", definition={"max-length": 500}),
        ),
    ],
    "vendure": [
        Task(
            "A tax rate of 21.5",
            r"POST /admin-api [cC]reateTaxRate",
            (),
            {"input": {"name": "Raised", "enabled": True, "value": 21.5, "categoryId": "1", "zoneId": "1"}},
            has_record("taxRates", name="Raised", value=21.5),
        ),
    ],
    "transmission": [
        Task(
            "A download limit",
            r"POST /transmission/rpc session-set",
            (),
            {"speed_limit_down": 512, "speed-limit-down-enabled": True},
            lambda tools: contains(tools.state(), {"speed-limit-down": 512, "speed-limit-down-enabled": True}),
        ),
        *(
            Task(
                f"`torrent_remove {json.dumps(arguments)}` is refused",
                r"POST /transmission/rpc torrent-remove",
                (),
                arguments,
                lambda tools: len(tools.state()["torrents"]) == 4,
                exit_code=2,
            )
            for arguments in ({}, {"id": 1}, {"ids": None}, {"ids": True})
        ),
    ],
}


def run_tasks(name: str, recording: str, folder: Path) -> Iterator[tuple[str, str]]:
    """Yield the title and the outcome of each of the app's tasks."""
    app = APPS[name]
    if recording:
        convert(recording, folder)
    elif not (folder / "catalog.json").exists():
        login = {"username": app.username, "password": app.password}
        asyncio.run(crawl(Site(url=app.url, login=login, max_time=CRAWL_SECONDS, specs=False), folder))
    tools = Tools(name, folder)
    for task in TASKS[name]:
        done = tools.call(task.route, task.path, task.arguments)
        if done is None:
            yield task.title, "no such tool"
        elif done.returncode == task.exit_code and task.is_done(tools):
            yield task.title, "passed"
        else:
            print(done.stdout, done.stderr, file=sys.stderr)
            yield task.title, "FAILED"


def main(out: Path, recordings: dict[str, str]) -> int:
    print("| App | Task | Outcome |\n|---|---|---|")
    outcomes = set()
    for name, recording in recordings.items():
        app_command(name, "start")
        try:
            for title, outcome in run_tasks(name, recording, out / name):
                print(f"| {name} | {title} | {outcome} |", flush=True)
                outcomes.add(outcome)
        finally:
            app_command(name, "stop")
    return 0 if outcomes == {"passed"} else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), dict(pair.partition("=")[::2] for pair in sys.argv[2:])))
