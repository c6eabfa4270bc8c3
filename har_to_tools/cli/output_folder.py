"""What the commands that write an output folder share."""

import argparse
import re
from pathlib import Path

from har_to_tools.export.contents import OUTPUT_FILE_NAMES
from har_to_tools.har.source import STANDARD_INPUT
from har_to_tools.pipeline.output import OPENAPI_VERSIONS

OUTPUT_FILES = ", ".join(OUTPUT_FILE_NAMES)


def default_folder(source: Path) -> Path:
    """Name the output folder after an input file: `shop.har.gz` gives `shop`."""
    if str(source) == STANDARD_INPUT:
        return Path("api")
    stem = re.sub(r"(\.har)?(\.\w+)?$", "", source.name, count=1, flags=re.I)
    if not stem or stem == source.name:
        return Path(f"{source.name}-api")
    return Path(stem)


def add_openapi_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--openapi", choices=OPENAPI_VERSIONS, default="3.0", help="the OpenAPI version to write (default: 3.0)"
    )
