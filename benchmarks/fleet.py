"""A fleet on a PostgreSQL server of its own. Each crawl and its conversion are REPLACED BY A WAIT.

The daemons, their scheduler, the queue and the store are the real ones.

python -m benchmarks.fleet load        1,000 sites become due at once, for 20 workers
python -m benchmarks.fleet takeover    the time from `kill -9` until another worker runs the site
"""

import argparse
import asyncio
import json
import math
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple

import psutil
import psycopg

from crawler.daemon import job, scheduler
from crawler.daemon.service import log_as_json, run_daemon
from har_to_tools.config.defaults import DEFAULT_ZONE
from har_to_tools.history.runs import Run
from har_to_tools.history.store import Store
from tests.support.daemons import write_config
from tests.support.postgres import running_postgres

IDLE_SECONDS = 20
TIME_LIMIT_SECONDS = 1800
LEAP_DAY = "0 0 29 2 *"


class Wait(NamedTuple):
    """A stand-in for a crawl, as its worker noted it outside the database."""

    site: str
    started: float


def work(config: Path, seconds: float) -> None:
    """Be a daemon whose crawls only wait."""

    async def wait(site: Any, folder: Path, **options: Any) -> SimpleNamespace:
        print(json.dumps(Wait(folder.name, time.time())), flush=True)
        await asyncio.sleep(seconds)
        return SimpleNamespace(seconds=seconds)

    def succeed(_: job.Job, run: Run, *arguments: Any) -> SimpleNamespace:
        run.outcome, run.operations = "ok", 0
        return SimpleNamespace(update=SimpleNamespace(known=None))

    scheduler.explore_site, job._apply_result = wait, succeed
    log_as_json()
    asyncio.run(run_daemon(config, [DEFAULT_ZONE]))


class Worker(NamedTuple):
    process: psutil.Popen
    folder: Path

    def waits(self) -> list[Wait]:
        return [Wait(*json.loads(line)) for line in (self.folder / "waits").read_text().splitlines()]

    def log(self) -> list[dict[str, Any]]:
        return list(map(json.loads, (self.folder / "log").read_text().splitlines()))


@contextmanager
def running_worker(names: list[str], seconds: float, **settings: Any) -> Iterator[Worker]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        sites = {name: {"url": f"https://{name}.example", "schedule": LEAP_DAY} for name in names}
        config = write_config(folder, sites, **settings)
        command = [sys.executable, "-m", "benchmarks.fleet", "worker", "--config", config, "--wait", str(seconds)]
        with (folder / "waits").open("w") as waits, (folder / "log").open("w") as log:
            process = psutil.Popen(command, stdin=subprocess.DEVNULL, stdout=waits, stderr=log)
        try:
            worker = Worker(process, folder)
            wait_until(lambda: process.poll() is not None or '"started"' in (folder / "log").read_text())
            if process.poll() is not None:
                sys.exit((folder / "log").read_text())
            yield worker
        finally:
            if process.poll() is None:
                process.kill()
            process.wait()


def wait_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + TIME_LIMIT_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            sys.exit("FAILED: the fleet did not finish.")
        time.sleep(0.25)


def cpu_seconds(workers: list[Worker]) -> float:
    """The mean for one worker."""
    return statistics.mean(sum(worker.process.cpu_times()[:2]) for worker in workers)


def load(database: str, options: argparse.Namespace) -> None:
    names = [f"site{number}" for number in range(options.sites)]
    Store(Path(), database).prepare()
    with ExitStack() as stack:
        connection = stack.enter_context(psycopg.connect(database, autocommit=True))
        connection.execute(
            "INSERT INTO runs (site, started, ended, outcome, operations, is_announced) "
            "SELECT site, %(now)s, %(now)s, 'ok', 0, true "
            "FROM unnest(%(names)s::text[]) site, generate_series(1, %(n)s)",
            {"now": time.time(), "names": names, "n": options.history},
        )
        (last_old_run,) = connection.execute("SELECT max(id) FROM runs").fetchone()
        connection.execute("ANALYZE")
        settings = {"database": database, "parallel": options.parallel}
        workers = [stack.enter_context(running_worker(names, options.wait, **settings)) for _ in range(options.workers)]
        cpu_at_start = cpu_seconds(workers)
        time.sleep(IDLE_SECONDS)
        cpu_when_due = cpu_seconds(workers)

        with connection.transaction():  # as if years had passed
            connection.execute("UPDATE runs SET started = 1e9, ended = 1e9")
            connection.execute("INSERT INTO site_states (site, revision) SELECT DISTINCT site, 1 FROM runs")
        due, connections = time.time(), []

        def has_finished() -> bool:
            clients = "SELECT count(*) FROM pg_stat_activity WHERE application_name = 'har-to-tools'"
            connections.append(connection.execute(clients).fetchone()[0] - 1)  # one is this process's
            finished = "SELECT count(DISTINCT site) FROM runs WHERE id > %s AND outcome != 'running'"
            return connection.execute(finished, [last_old_run]).fetchone()[0] == len(names)

        wait_until(has_finished)
        makespan, busy_cpu = time.time() - due, cpu_seconds(workers) - cpu_when_due
        time.sleep(5)  # a second run of a site would start by now
        runs = connection.execute("SELECT site, outcome FROM runs WHERE id > %s", [last_old_run]).fetchall()
        waits = [worker.waits() for worker in workers]
        problems = Counter(line["event"] for worker in workers for line in worker.log() if line["level"] != "info")
        memory = statistics.mean(worker.process.memory_info().rss for worker in workers) / 2**20

    made = Counter(wait.site for own_waits in waits for wait in own_waits)
    is_right = made == Counter(names) and sorted(runs) == sorted((name, "ok") for name in names)
    ideal = math.ceil(len(names) / (options.workers * options.parallel)) * options.wait
    gaps = sorted(
        later.started - earlier.started - options.wait
        for own_waits in waits
        for earlier, later in zip(own_waits, own_waits[options.parallel :], strict=False)
    ) or [0.0]
    rows = {
        "Runs due, made, stored": f"{len(names)}, {made.total()}, {len(runs)}",
        "Each made once": "yes" if is_right else "NO",
        "Runs of one worker": f"{min(map(len, waits))} to {max(map(len, waits))}",
        "Time for all": f"{makespan:.1f} s; the waits alone need {ideal:.1f} s",
        "Gap between a slot's runs": f"median {statistics.median(gaps):.2f} s, longest {gaps[-1]:.2f} s",
        "CPU of an idle worker": f"{(cpu_when_due - cpu_at_start) / IDLE_SECONDS:.1%} of a core",
        "CPU of a busy worker": f"{busy_cpu / makespan:.1%} of a core",
        "CPU of all workers, for each run": f"{busy_cpu * options.workers / len(names):.2f} s",
        "Memory of a worker": f"{memory:.0f} MiB",
        "Most connections": max(connections),
        "Warnings and errors": dict(problems) or "none",
    }
    print(f"{len(names)} sites with {options.history} earlier runs each.")
    print(f"{options.workers} workers with {options.parallel} slots each.")
    print(f"Crawls are replaced by waits of {options.wait:g} s.\n\n| Measure | Result |\n|---|---|")
    for label, value in rows.items():
        print(f"| {label} | {value} |")
    if not is_right:
        sys.exit("FAILED: not every due run was made exactly once.")


def takeover(database: str) -> None:
    with running_worker(["shop"], TIME_LIMIT_SECONDS, database=database) as first:
        wait_until(first.waits)
        with running_worker(["shop"], TIME_LIMIT_SECONDS, database=database) as second:
            first.process.kill()
            killed = time.time()
            wait_until(second.waits)
            seconds = second.waits()[0].started - killed
    print(f"Crawls are replaced by waits. With default settings, the site ran again {seconds:.0f} s after `kill -9`.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("mode", choices=("load", "takeover", "worker"))
    parser.add_argument("--sites", type=int, default=1000)
    parser.add_argument("--workers", type=int, default=20)
    parser.add_argument("--parallel", type=int, default=2)
    parser.add_argument("--wait", type=float, default=10, help="the seconds that stand for a crawl")
    parser.add_argument("--history", type=int, default=10, help="earlier runs of each site, at least 1")
    parser.add_argument("--config", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.mode == "worker":
        work(options.config, options.wait)
        return
    with running_postgres() as server:
        if options.mode == "load":
            load(server.new_database(), options)
        else:
            takeover(server.new_database())


if __name__ == "__main__":
    main()
