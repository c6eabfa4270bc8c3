"""Build har_to_tools/words/data/key-formats.json from the installed detect-secrets, which is slow to import.

python -m scripts.build_key_formats
"""

import json
from pathlib import Path

from detect_secrets.core.plugins.util import get_mapping_from_secret_type_to_class

TARGET = Path(__file__).parents[1] / "har_to_tools/words/data/key-formats.json"


def render() -> str:
    """A line for each pattern: its kind, its text and its flags."""
    rows = [
        json.dumps([kind, pattern.pattern, int(pattern.flags)])
        for kind, detector in sorted(get_mapping_from_secret_type_to_class().items())
        if isinstance(patterns := getattr(detector, "denylist", None), list | tuple)
        for pattern in patterns
    ]
    return "[\n" + ",\n".join(rows) + "\n]\n"


if __name__ == "__main__":
    TARGET.write_text(render(), encoding="utf-8")
