"""Operations against time on real apps, by `crawl --no-specs`, with CPU, memory and a check that nothing changed.

For an app with a spec, it also gives the depth of the result, beside har-to-openapi's on the same recording.

python -m benchmarks.reach run OUT [--apps NAME...] [--setups NAME...] [--runs N] [--max-time N] [--no-depth]
python -m benchmarks.reach report OUT [--plot FILE.png]

Start the apps first: benchmarks/apps/NAME.sh install, then start.
"""

import argparse
import asyncio
import json
import math
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks import score
from benchmarks.crawl_cpu import PARTS, app_seconds, watch_crawler, watch_processes
from benchmarks.depth import depth
from crawler import Site, crawl
from har_to_tools import Catalog
from har_to_tools.har.request import Request
from har_to_tools.protocols.registry import recognise

Json = dict[str, Any]


class App(NamedTuple):
    url: str
    username: str
    password: str
    counts: str


BY_SPEC, CALLS, OPERATIONS, FORMS = "operations of its spec", "named calls", "operations", "held form submissions"
APPS = {
    "prefect": App("http://127.0.0.1:28401/", "admin", "admin:Prefect-pw-7391", BY_SPEC),
    "airflow": App("http://127.0.0.1:28402/", "admin", "Airflow-pw-5824", BY_SPEC),
    "directus": App("http://127.0.0.1:28407/admin/login", "admin@example.com", "Directus-pw-8165", BY_SPEC),
    "vendure": App("http://127.0.0.1:28408/admin/", "superadmin", "Vendure-pw-3306", CALLS),
    "gitea": App("http://127.0.0.1:28403/user/login", "boss", "Gitea-pw-4417", FORMS),
    "rabbitmq": App("http://127.0.0.1:28405/", "admin", "Rabbit-pw-6630", OPERATIONS),
    "transmission": App("http://127.0.0.1:28404/transmission/web/", "admin", "Transmission-pw-9052", CALLS),
}
DEPTH_MEASURES = ("fields_right", "query", "body", "reply", "precision", "required", "required_precision", "enums")
# The driver, strategy and number of tabs. The baseline only clicks.
SETUPS = {
    "cdp": ("cdp", "ranked", 3),
    "playwright": ("playwright", "ranked", 3),
    "breadth-first": ("cdp", "breadth-first", 1),
}
MILESTONE = 80  # operations


def app_command(name: str, command: str) -> bytes:
    script = Path(__file__).with_name("apps") / f"{name}.sh"
    return subprocess.run(["bash", script, command], capture_output=True, check=True).stdout


def crawl_once(options: argparse.Namespace) -> None:
    app, (driver, strategy, tabs) = APPS[options.apps[0]], SETUPS[options.setups[0]]
    login = {"username": app.username, "password": app.password}
    settings = {"max_time": options.max_time, "driver": driver, "tabs": tabs, "specs": False}
    settings["discover"] = strategy == "ranked"
    site = Site(url=app.url, login=login, **settings)
    with watch_crawler() as cpu:
        result = asyncio.run(crawl(site, options.out, resume=False, strategy=strategy))
    print(json.dumps({"stop": result.stop, "actions": result.tried, "crawl_seconds": result.seconds, "cpu": cpu}))


def first_seen(name: str, folder: Path, started: float) -> tuple[list[float], int]:
    """The second at which each counted operation was first requested, and how many were held writes."""
    har, catalog, counts = score.load(folder / "recording.har"), Catalog.load(folder), APPS[name].counts
    if counts == CALLS:
        requests = (
            (Request(sent["method"], sent["url"], body=sent.get("postData", {}).get("text")), entry)
            for entry in har["log"]["entries"]
            for sent in [entry["request"]]
        )
        hits = [(call.name, entry) for request, entry in requests for call in recognise(request)[1] if call.name]
    else:
        spec = json.loads(app_command(name, "spec")) if counts == BY_SPEC else score.load(folder / "openapi.json")
        known = score.operations(spec)
        matched = ((score.match(known, entry), entry) for entry in har["log"]["entries"])
        hits = list(score.calls(spec, har)) if counts == BY_SPEC else [hit for hit in matched if hit[0]]
    if counts == FORMS:
        hits = [(key, entry) for key, entry in hits if entry.get("_held") and entry["request"]["method"] == "POST"]
    seconds: dict[object, float] = {}
    for key, entry in hits:
        at = datetime.fromisoformat(entry["startedDateTime"]).timestamp() - started
        seconds[key] = round(min(at, seconds.get(key, at)), 1)
    return sorted(seconds.values()), sum(
        operation.effect == "write" and operation.evidence.held > 0 for operation in catalog.operations
    )


def depths(name: str, folder: Path) -> dict[str, Json]:
    """How much of the app's spec each program knows, by program. Empty for an app that is not scored by its spec."""
    if APPS[name].counts != BY_SPEC:
        return {}
    peers = Path(__file__).with_name("peers.sh")
    subprocess.run(["bash", peers, "har-to-openapi", folder / "recording.har", folder / "peer.json"], check=True)
    truth = json.loads(app_command(name, "spec"))
    files = {"har-to-tools": "openapi.json", "har-to-openapi": "peer.json"}
    return {program: depth(truth, score.load(folder / file))[0] for program, file in files.items()}


def measure(options: argparse.Namespace, job: tuple[int, str, str]) -> None:
    run, setup, name = job
    folder = options.out / f"{name}-{setup}-{run}"
    before, app_before, started = app_command(name, "state"), app_seconds(APPS[name].url), time.time()
    command = ["once", folder, "--apps", name, "--setups", setup, "--max-time", str(options.max_time)]
    with subprocess.Popen(
        [sys.executable, "-m", "benchmarks.reach", *command], stdout=subprocess.PIPE, text=True
    ) as child:
        (cpu, peak), printed = watch_processes(child), child.communicate()[0]
    if child.returncode:
        print(f"{folder.name} failed", flush=True)
        return
    result = json.loads(printed)
    cpu.update(result["cpu"], app=app_seconds(APPS[name].url) - app_before)
    result["cpu"] = {part: round(cpu[part], 2) for part in PARTS}
    seconds, held_writes = first_seen(name, folder, started)
    result |= {"app": name, "setup": setup, "held_writes": held_writes, "peak_mib": peak}
    result["unchanged"] = app_command(name, "state") == before
    result["depth"] = {} if options.no_depth else depths(name, folder)
    print(len(seconds), result, flush=True)
    (folder / "result.json").write_text(json.dumps(result | {"seconds": seconds}))


def run_all(options: argparse.Namespace) -> None:
    jobs = [(run, setup, name) for run in range(options.runs) for setup in options.setups for name in options.apps]
    with ThreadPoolExecutor(options.jobs) as pool:
        list(pool.map(partial(measure, options), jobs))
    report(options)


def report(options: argparse.Namespace) -> None:
    runs: dict[tuple[str, str], list[Json]] = {(name, setup): [] for name in APPS for setup in SETUPS}
    for path in sorted(options.out.glob("*/result.json")):
        result = json.loads(path.read_text())
        runs[result["app"], result["setup"]].append(result)
    runs = {key: sorted(found, key=lambda run: len(run["seconds"])) for key, found in runs.items() if found}
    print("| App | Setup | Median | Each run | Held writes | Peak MiB | State |\n|---|---|---|---|---|---|---|")
    for (name, setup), found in runs.items():
        counts = [len(run["seconds"]) for run in found]
        held = statistics.median(run["held_writes"] for run in found)
        state = "unchanged" if all(run["unchanged"] for run in found) else "CHANGED"
        cells = (name, setup, statistics.median(counts), ", ".join(map(str, counts)), held)
        print("|", " | ".join(map(str, (*cells, max(run["peak_mib"] for run in found), state))), "|")
    report_speed(runs)
    report_depth(runs)
    if options.plot:
        plot(runs, options)


def report_speed(runs: dict[tuple[str, str], list[Json]]) -> None:
    """Print the medians of speed, and of the CPU seconds of each part."""
    columns = (f"Seconds to {MILESTONE}", "Actions a second", "CPU seconds an action", *map(str.capitalize, PARTS))
    print("\n| App | Setup |", " | ".join(columns), "|\n|---|---|" + "---|" * len(columns))
    for (name, setup), found in runs.items():
        rows = [
            (
                run["seconds"][MILESTONE - 1] if len(run["seconds"]) >= MILESTONE else math.inf,
                run["actions"] / run["crawl_seconds"],
                sum(run["cpu"].values()) / max(run["actions"], 1),
                *run["cpu"].values(),
            )
            for run in found
        ]
        medians = map(statistics.median, zip(*rows, strict=True))
        cells = ("-" if median == math.inf else f"{median:.3g}" for median in medians)
        print("|", " | ".join((name, setup, *cells)), "|")


def report_depth(runs: dict[tuple[str, str], list[Json]]) -> None:
    """Print the median of each measure. A share of nothing, such as that of enums in a spec without any, is a dash."""
    print("\n| App | Program |", " | ".join(DEPTH_MEASURES), "|\n|---|---|" + "---|" * len(DEPTH_MEASURES))
    for (name, setup), found in runs.items():
        for program in found[0]["depth"] if setup == "cdp" else ():
            cells = [name, program]
            for key in DEPTH_MEASURES:
                figures = [run["depth"][program][key] for run in found if key in run["depth"][program]]
                cells.append(f"{statistics.median(figures):g}" if figures else "-")
            print("|", " | ".join(cells), "|")


def plot(runs: dict[tuple[str, str], list[Json]], options: argparse.Namespace) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(12, 6.5), layout="constrained")
    names = dict.fromkeys(name for name, _ in runs)
    panels = {name: figure.add_subplot(-(-len(names) // 3), 3, number) for number, name in enumerate(names, 1)}
    colours = dict(zip(SETUPS, ("#1f6b4f", "#2f7fc1", "#999999"), strict=True))
    for (name, setup), found in runs.items():
        seconds = found[len(found) // 2]["seconds"]
        heights = [*range(len(seconds) + 1), len(seconds)]
        panels[name].step([0, *seconds, options.max_time + 5], heights, where="post", label=setup, color=colours[setup])
    for name, panel in panels.items():
        panel.set(title=name.title(), xlabel="seconds", ylabel=APPS[name].counts, xlim=(0, options.max_time), ylim=0)
        panel.spines[["top", "right"]].set_visible(False)
    figure.axes[0].legend(frameon=False, loc="lower right")
    figure.savefig(options.plot, dpi=90)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    commands = {"run": run_all, "report": report, "once": crawl_once}
    parser.add_argument("command", choices=commands)
    parser.add_argument("out", type=Path)
    parser.add_argument("--apps", nargs="+", choices=APPS, default=list(APPS))
    parser.add_argument("--setups", nargs="+", choices=SETUPS, default=list(SETUPS))
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--max-time", type=int, default=180, help="seconds for each crawl")
    parser.add_argument("--jobs", type=int, default=1, help="crawls at a time")
    parser.add_argument("--no-depth", action="store_true", help="do not compare with har-to-openapi")
    parser.add_argument("--plot", type=Path)
    arguments = parser.parse_args()
    commands[arguments.command](arguments)
