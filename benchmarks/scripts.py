"""Seconds and peak memory of `discover --no-specs`, as a whole command, on a first night and on a second.

python -m benchmarks.scripts [NAME...] [--megabytes N] [--runs N]

Start the apps first. Their scripts need no login. `bundle` is a generated script with an app's share of API calls,
and `client` one that has nothing else. Both are served from this process.
"""

import argparse
import json
import random
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from pathlib import Path

import psutil

from benchmarks.reach import APPS

FUNCTIONS_PER_CALL = {"bundle": 200, "client": 1}
NOUNS = "order invoice customer product refund shipment coupon report ticket contract".split()
STATEMENTS = (
    "for(let r=0;r<e.length;r++)t[r]={other}(e[r],{number});",
    'if(e.{noun}{number}===void 0)throw new Error("No {noun} in row "+t);',
    "const n{index}=e.{noun}s.map(r=>({{id:r.id,size:r.size*{number},label:`${{r.name}} (${{t}})`}}));",
    "t=cache.get(e.key)??{other}(e,{{depth:{number},strict:!0}});",
    'e.{noun}=h("div",{{class:"{noun}-{number}",onClick:r=>{{r.preventDefault(),{other}(r.target,t)}}}},[e.title]);',
    r'switch(t){{case {number}:return/^[a-z]+\d{{2}}$/.test(e);case"{noun}":e.count+=t/2}}',
)


def generate_script(size: int, functions_per_call: int) -> str:
    choose = random.Random(1)
    parts = ['const cache=new Map,api=axios.create({baseURL:"/api/v1"});']
    for number in count():
        noun = choose.choice(NOUNS)
        body = "".join(
            statement.format(
                noun=noun, index=index, number=choose.randrange(999), other=f"f{choose.randint(0, number)}"
            )
            for index, statement in enumerate(choose.choices(STATEMENTS, k=choose.randint(2, 8)))
        )
        if number % functions_per_call == 0:
            body += f'api.post(`/{noun}s{number}/${{e.id}}/notes`,{{text:String(t),kind:e.a?"public":"private"}});'
        parts.append(f"function f{number}(e,t){{{body}return t}}")
        if (size := size - len(parts[-1])) < 0:
            break
    return "".join(parts)


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_: object) -> None:
        pass


@contextmanager
def site(name: str, megabytes: float) -> Iterator[str]:
    if name in APPS:
        yield APPS[name].url
        return
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "index.html").write_text('<script src="/app.js"></script>')
        Path(folder, "app.js").write_text(generate_script(int(megabytes * 1e6), FUNCTIONS_PER_CALL[name]))
        with ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietHandler, directory=folder)) as server:
            threading.Thread(target=server.serve_forever).start()
            try:
                yield f"http://127.0.0.1:{server.server_port}/"
            finally:
                server.shutdown()


def run(url: str, folder: str) -> tuple[float, float, float, int]:
    """Return the seconds, the CPU seconds, the peak MiB over all processes, and the number of operations."""
    command = [sys.executable, "-m", "har_to_tools", "discover", url, "--no-specs", "--json", "-o", folder]
    started, cpu_before, peak = time.perf_counter(), children_cpu(), 0
    with tempfile.TemporaryFile() as report:
        process = psutil.Popen(command, stdout=report, stderr=subprocess.DEVNULL)
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, sum(item.memory_full_info().pss for item in (process, *process.children(True))))
            time.sleep(0.1)
        seconds = time.perf_counter() - started
        if process.returncode:
            sys.exit(f"discover failed on {url}. Is the app running?")
        report.seek(0)
        return seconds, children_cpu() - cpu_before, peak / 2**20, json.load(report)["operations"]


def children_cpu() -> float:
    times = psutil.Process().cpu_times()
    return times.children_user + times.children_system


def main(names: list[str], megabytes: float, runs: int) -> None:
    print("| Scripts | Night | Seconds | CPU seconds | Peak MiB | Operations |\n|---|---|---|---|---|---|")
    for name in names:
        results = []
        with site(name, megabytes) as url:
            for _ in range(runs):
                with tempfile.TemporaryDirectory() as folder:
                    results.append((run(url, folder), run(url, folder)))
        for night, figures in zip(("first", "second"), zip(*results, strict=True), strict=True):
            seconds, cpu, peak, operations = map(statistics.median, zip(*figures, strict=True))
            print(f"| {name} | {night} | {seconds:.1f} | {cpu:.1f} | {peak:.0f} | {operations:.0f} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=["airflow", "directus", "prefect", "bundle"])
    parser.add_argument("--megabytes", type=float, default=10)
    parser.add_argument("--runs", type=int, default=3)
    main(**vars(parser.parse_args()))
