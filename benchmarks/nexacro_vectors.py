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
    variables = {
        name: (kind, value) for name, (kind, value) in payload.variables.items() if value is not None or is_json
    }
    parameters = {item["id"]: (item["type"], value_of(item, item["type"], is_json)) for item in expected["parameters"]}
    different = []
    if variables != parameters:
        different.append("variables")
    if [dataset.name for dataset in payload.datasets] != [dataset["id"] for dataset in expected["datasets"]]:
        different.append("datasets")
    for ours, theirs in zip(payload.datasets, expected["datasets"], strict=False):
        if list(ours.columns) != [column["id"] for column in theirs["columns"]]:
            different.append("columns")
        for column in theirs["columns"] + theirs["constColumns"]:
            if RENAMED.get(column["type"], column["type"]) not in (UNCOMPARED, ours.types.get(column["id"])):
                different.append(column["id"])
        rows = [
            (row["type"], {name: cell.get("lexical") for name, cell in row["values"].items()}) for row in theirs["rows"]
        ]
        if [(row.state, ours.values_of(row)) for row in ours.rows] != rows:
            different.append("rows")
    return different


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
