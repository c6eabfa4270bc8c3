"""`har-to-tools list`: list a catalog's operations."""

import argparse

from har_to_tools.catalog.model import Catalog
from har_to_tools.cli.common import (
    add_folder_argument,
    add_json_flag,
    add_selection_flags,
    print_report,
    selection_from,
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_folder_argument(parser)
    add_json_flag(parser)
    add_selection_flags(parser)


def run(options: argparse.Namespace) -> int:
    operations = Catalog.load(options.folder).find(**selection_from(options))
    rows = [
        {
            "name": operation.name,
            "method": operation.method,
            "path": operation.path,
            "summary": operation.summary,
            "tag": operation.tag,
            "effect": operation.effect,
            "samples": operation.samples,
            "call": operation.binding.call,
            "evidence": operation.evidence.sources,
        }
        for operation in operations
    ]
    width = max((len(operation.name) for operation in operations), default=0)
    lines = (
        f"{operation.name:<{width}}  {operation.effect:<7} {operation.samples:>5}x  {operation.target}"
        for operation in operations
    )
    return print_report(options, rows, lines)
