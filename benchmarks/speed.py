"""The converter's time and memory, beside har-to-openapi and the floor.

python -m benchmarks.speed WORK_DIR

The floor streams the file with ijson and parses every body, and does nothing else. The peer needs npm.
"""

import json
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

HERE = Path(__file__).parent
FLOOR = """
import sys, ijson, msgspec
for entry in ijson.items(open(sys.argv[1], "rb"), "log.entries.item"):
    for holder in (entry["request"].get("postData", {}), entry["response"]["content"]):
        if "json" in holder.get("mimeType", ""):
            msgspec.json.decode(holder["text"])
"""


def recording(folder: Path, entries: int) -> Path:
    path = folder / f"{entries}.har"
    if not path.with_suffix(".truth.json").exists():
        subprocess.run([sys.executable, HERE / "make_big_har.py", str(entries), path], check=True)
    return path


def once(command: list[str | Path]) -> tuple[float, int]:
    started = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command[:3]} failed")
    return time.perf_counter() - started, usage.ru_maxrss >> 10


def row(name: str, entries: int, command: list[str | Path], runs: int = 3) -> None:
    seconds, memory = zip(*(once(command) for _ in range(runs)), strict=True)
    print(f"| {name} | {entries:,} | {statistics.median(seconds):.2f} | {max(memory)} |", flush=True)


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    print("| Program | Entries | Seconds | Peak MiB |\n|---|---|---|---|")
    for entries in (100, 50_000, 500_000):
        command: list[str | Path] = [
            sys.executable,
            "-m",
            "har_to_tools",
            recording(folder, entries),
            "-o",
            folder / "out",
        ]
        row("har-to-tools", entries, command, runs=3 if entries < 500_000 else 1)
        operations = json.loads((folder / "out/catalog.json").read_bytes())["operations"]
        if (counted := sum(operation["evidence"]["observed"] for operation in operations)) != entries:
            sys.exit(f"{counted} of {entries} samples were counted")
    row("floor", 50_000, [sys.executable, "-c", FLOOR, recording(folder, 50_000)])
    peer: list[str | Path] = ["bash", HERE / "peers.sh", "har-to-openapi"]
    once([*peer, recording(folder, 100), folder / "peer.json"])  # the first call installs it
    row("har-to-openapi 3.0.1", 50_000, [*peer, recording(folder, 50_000), folder / "peer.json"])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
