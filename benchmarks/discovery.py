"""Discovery on the real apps, as whole commands, given only a URL, a user and a password.

python -m benchmarks.discovery OUT [--reach FOLDER] [--truths FOLDER]

Start the apps first. With the folder of `benchmarks.reach`, its first crawls are scored too.
A file NAME.truth.json.gz stands in for the spec that an app serves, which may leave out its private routes.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

from benchmarks import score
from benchmarks.reach import APPS, app_command

RUNS = 5


def run(name: str, folder: Path, *options: str) -> tuple[float, dict]:
    app, started = APPS[name], time.perf_counter()
    command = [sys.executable, "-m", "har_to_tools", "discover", app.url]
    command += ["--user", app.username, "--json", "-o", folder]
    env = os.environ | {"HAR_TO_TOOLS_PASSWORD": app.password}
    done = subprocess.run([*command, *options], env=env, capture_output=True, check=True)
    return time.perf_counter() - started, json.loads(done.stdout)


def against_truth(folder: Path, truth: dict) -> str:
    found, known = (set(score.operations(spec)) for spec in (score.load(folder / "openapi.json"), truth))
    return f"{len(found)} | {len(found & known)} of {len(known)} | {len(found & known) / len(found):.3f}"


def main(out: Path, reach: Path | None, truths: Path | None) -> None:
    print("| App | Source | Signed in | Operations | Seconds | Slowest | State |\n|---|---|---|---|---|---|---|")
    for name in ("airflow", "gitea", "prefect", "vendure", "rabbitmq"):
        before = app_command(name, "state")
        seconds, reports = zip(*(run(name, out / name) for _ in range(RUNS)), strict=True)
        state = "unchanged" if app_command(name, "state") == before else "CHANGED"
        source, way = reports[0]["sources"][0]["kind"], any("Signed in" in note for note in reports[0]["notes"])
        times = f"{statistics.median(seconds):.1f} | {max(seconds):.1f}"
        print(f"| {name} | {source} | {'yes' if way else 'no'} | {reports[0]['operations']} | {times} | {state} |")
    print("\n| App | From | Found | Right | Precision |\n|---|---|---|---|---|")
    for name in ("airflow", "prefect"):
        truth = score.load(truths / f"{name}.truth.json.gz") if truths else json.loads(app_command(name, "spec"))
        run(name, folder := out / f"{name}-scripts", "--no-specs")
        print(f"| {name} | scripts | {against_truth(folder, truth)} |")
        if reach:
            print(f"| {name} | scripts and a crawl | {against_truth(reach / f'{name}-cdp-0', truth)} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for argument in ("out", "--reach", "--truths"):
        parser.add_argument(argument, type=Path)
    main(**vars(parser.parse_args()))
