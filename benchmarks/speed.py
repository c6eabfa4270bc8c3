"""The converter's time and memory on generated recordings or on given ones, beside har-to-openapi and the floor.

The floor streams the file with ijson and parses every body, and does nothing else. The peer needs npm.
"""

import argparse
import json
import shutil
import statistics
import sys
from pathlib import Path

from benchmarks import make_big_har, make_other_har
from benchmarks.measure import Command, compile_sources, peak_mib, seconds

HERE = Path(__file__).parent
FLOOR = """
import sys, ijson, msgspec
for entry in ijson.items(open(sys.argv[1], "rb"), "log.entries.item"):
    for holder in (entry["request"].get("postData", {}), entry["response"]["content"]):
        if "json" in holder.get("mimeType", ""):
            msgspec.json.decode(holder["text"])
"""
# The arguments of `make_big_har.main`: entries, operations, and whether the responses are small.
RECORDINGS = {
    "100": (100, 100, False),
    "50000": (50_000, 200, False),
    "500000": (500_000, 200, False),
    "wide-small": (20_000, 20_000, True),
    "wide": (20_000, 20_000, False),
}
CASES = (*RECORDINGS, "huge-body", "floor", "peer", "with-spec", *make_other_har.STYLES)
HUGE_BODY_BYTES = 300_000_000
LONG_SECONDS = 25  # a command that takes longer is timed once


def recording(folder: Path, case: str) -> Path:
    path = folder / f"{case}.har"
    if path.exists():
        return path
    partial = folder / "partial.har"
    if case == "huge-body":
        records = ",".join(json.dumps(make_big_har.item("order", number)) for number in range(10_000))
        text = f'{{"data":[{",".join([records] * (HUGE_BODY_BYTES // len(records)))}]}}'
        request = {"method": "GET", "url": f"{make_big_har.ORIGIN}/v1/orders"}
        entry = make_big_har.entry(0, request, 200, {"mimeType": "application/json", "text": text}, "fetch")
        partial.write_text(json.dumps({"log": {"entries": [entry]}}))
    elif case in make_other_har.STYLES:
        make_other_har.main(case, partial)
    else:
        entries, operations, is_small = RECORDINGS[case]
        make_big_har.main(entries, partial, operations, is_small)
    return partial.rename(path)


def row(case: str, command: Command, output: Path) -> None:
    times: list[float] = []
    while len(times) < 3 and max(times, default=0) < LONG_SECONDS:
        shutil.rmtree(output, ignore_errors=True)
        times.append(seconds(command))
    shutil.rmtree(output, ignore_errors=True)
    print(f"| {case} | {statistics.median(times):.2f} | {peak_mib(command)} |", flush=True)


def check_counts(case: str, output: Path) -> None:
    operations = json.loads((output / "catalog.json").read_bytes())["operations"]
    counts = sum(operation["evidence"]["observed"] for operation in operations), len(operations)
    others = dict.fromkeys(make_other_har.STYLES, (make_other_har.CALLS, len(make_big_har.NOUNS)))
    if counts != (expected := {**RECORDINGS, **others, "huge-body": (1, 1)}[case][:2]):
        sys.exit(f"The catalog has {counts} samples and operations, and the recording {expected}")


def peer_row(case: str, path: Path, folder: Path) -> None:
    peer: Command = ["bash", HERE / "peers.sh", "har-to-openapi"]
    seconds([*peer, recording(folder, "100"), folder / "peer.json"])  # the first call installs it
    row(case, [*peer, path, folder / "peer.json"], folder / "out")


def main(folder: Path, recordings: list[Path], cases: list[str]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    compile_sources()
    output = folder / "out"
    program = (sys.executable, "-m", "har_to_tools")
    convert: Command = [*program, "convert", "-o", output]
    print("| Case | Seconds | Peak MiB |\n|---|---|---|")
    for path in recordings:
        row(str(path), [*convert, path], output)
        peer_row("peer", path, folder)
    for case in () if recordings else cases:
        if case == "floor":
            row(case, [sys.executable, "-c", FLOOR, recording(folder, "50000")], output)
        elif case == "peer":
            peer_row(case, recording(folder, "50000"), folder)
        elif case == "with-spec":
            seconds([*convert, recording(folder, "50000")])
            spec = (output / "openapi.json").replace(folder / "spec.json")
            row(case, [*program, "discover", spec, recording(folder, "50000"), "-o", output], output)
            check_counts("50000", output)
        else:
            row(case, [*convert, recording(folder, case)], output)
            check_counts(case, output)
            if case in make_other_har.STYLES:
                peer_row("peer", recording(folder, case), folder)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for the recordings and the output")
    parser.add_argument("recordings", type=Path, nargs="*", help="time these in place of the generated ones")
    parser.add_argument("--cases", nargs="+", choices=CASES, default=CASES)
    main(**vars(parser.parse_args()))
