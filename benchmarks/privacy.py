"""What the converter publishes that it should not, and which of the API's names it loses.

python -m benchmarks.privacy SET...    each SET is a module of benchmarks/privacy_cases
python -m benchmarks.privacy tokens    how many random tokens pass for words
"""

import importlib
import json
import random
import string
import sys
import tempfile
from pathlib import Path
from urllib.parse import unquote

from benchmarks.privacy_cases import Case
from har_to_tools.privacy.vocabulary import Vocabulary
from tests.support.hars import convert_entries, published_text

ALPHABETS = {
    "nanoid": string.ascii_letters + string.digits + "_-",
    "base32": string.ascii_uppercase + "234567",
    "base32, lower case": string.ascii_lowercase + "234567",
    "base36": string.digits + string.ascii_lowercase,
    "base62": string.digits + string.ascii_letters,
}
DRAWS = 200_000


def judge(case: Case, folder: Path) -> tuple[list[str], list[str]]:
    """The texts that leaked, and the names that were lost."""
    convert_entries(folder, case.entries)
    published = unquote(published_text(folder / "out")).casefold()
    spec = unquote((folder / "out/openapi.json").read_text(encoding="utf-8"))
    leaked = [text for text in case.hidden if text.casefold() in published]
    return leaked, [name for name in case.kept if name not in spec]


def score(name: str) -> None:
    cases = importlib.import_module(f"benchmarks.privacy_cases.{name}").CASES
    leaking = lost_names = 0
    for case in cases:
        with tempfile.TemporaryDirectory() as folder:
            leaked, lost = judge(case, Path(folder))
        if leaked or lost:
            print(f"{case.name}: leaked {leaked}, lost {lost}")
        leaking += bool(leaked)
        lost_names += len(lost)
    private, names = sum(bool(case.hidden) for case in cases), sum(len(case.kept) for case in cases)
    print(json.dumps({"set": name, "leaked": leaking, "of_cases": private, "lost": lost_names, "of_names": names}))


def draw_tokens() -> None:
    draw = random.Random(2027)
    for kind, alphabet in ALPHABETS.items():
        for length in (16, 21):
            is_private = Vocabulary().is_private
            passed = sum(not is_private("".join(draw.choices(alphabet, k=length))) for _ in range(DRAWS))
            print(json.dumps({"kind": kind, "length": length, "passed": passed, "of": DRAWS}))


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        draw_tokens() if argument == "tokens" else score(argument)
