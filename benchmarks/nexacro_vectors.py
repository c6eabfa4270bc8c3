"""Decoding the test vectors of Clickin/xapi-conformance (MIT), which are not part of this project.

python -m benchmarks.nexacro_vectors FOLDER

FOLDER has each vector's payload as NAME.ssv, .xml, .json or .zlib.bin, and its result as NAME.expected.json.
"""

import base64
import json
import sys
from collections import Counter
from pathlib import Path

from har_to_tools.har.nexacro import datasets
from har_to_tools.har.nexacro.model import Payload

# The vectors call a type that their own reader lacks UNDEFINED, and FLOAT they call DOUBLE.
UNCOMPARED, RENAMED = "UNDEFINED", {"DOUBLE": "FLOAT"}


def value_of(cell: dict, kind: str, is_json: bool) -> str | None:
    # For JSON they give a BLOB's base64 text in base64 again.
    return base64.b64decode(cell["lexical"]).decode() if kind == "BLOB" and is_json else cell.get("lexical")


def differences(payload: Payload, expected: dict) -> list[str]:
    is_json = payload.format == "json"
    # For SSV they leave out what has no value, where we keep it as null.
    kept = {name: one for name, one in payload.variables.items() if one[1] is not None or is_json}
    wanted = {one["id"]: (one["type"], value_of(one, one["type"], is_json)) for one in expected["parameters"]}
    found = ["variables"] * (kept != wanted)
    found += ["datasets"] * ([one.name for one in payload.datasets] != [one["id"] for one in expected["datasets"]])
    for ours, theirs in zip(payload.datasets, expected["datasets"], strict=False):
        types = {one["id"]: RENAMED.get(one["type"], one["type"]) for one in theirs["columns"] + theirs["constColumns"]}
        found += ["columns"] * (list(ours.columns) != [one["id"] for one in theirs["columns"]])
        found += [name for name, kind in types.items() if kind not in (UNCOMPARED, ours.types.get(name))]
        rows = [
            (row["type"], {name: cell.get("lexical") for name, cell in row["values"].items()}) for row in theirs["rows"]
        ]
        found += ["rows"] * ([(row.state, ours.values_of(row)) for row in ours.rows] != rows)
    return found


def main(folder: Path) -> int:
    counts: Counter[str] = Counter()
    for result in sorted(folder.glob("*.expected.json")):
        vector, name = json.loads(result.read_bytes()), result.name.removesuffix(".expected.json")
        if "/invalid/" in vector["upstream_path"] or "binary" in vector["profile"]:
            counts["invalid or binary, skipped"] += 1
            continue
        (source,) = (path for path in folder.glob(f"{name}.*") if path != result)
        payload = datasets.decode(source.read_bytes())
        wrong = differences(payload, vector["expected"]) if payload else ["not decoded"]
        counts["wrong" if wrong else "right"] += 1
        if wrong:
            print(f"{name}: {', '.join(wrong)}")
    print(", ".join(f"{count} {outcome}" for outcome, count in sorted(counts.items())))
    return 1 if counts["wrong"] or not counts["right"] else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
