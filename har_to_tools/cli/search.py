"""`har-to-tools search`: find the operations that do a task."""

import argparse
from collections.abc import Iterator
from typing import Any

from har_to_tools.catalog.model import Catalog
from har_to_tools.catalog.search import SearchIndex
from har_to_tools.cli.common import (
    add_folder_argument,
    add_json_flag,
    print_report,
)
from har_to_tools.export.hits import Hits

_MAX_HITS = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_folder_argument(parser)
    add_json_flag(parser)
    parser.add_argument("request", metavar="REQUEST", nargs="+", help="the task, in plain words")


def run(options: argparse.Namespace) -> int:
    catalog = Catalog.load(options.folder)
    positions = SearchIndex((operation, catalog) for operation in catalog.operations).search(" ".join(options.request))
    hits = Hits(catalog, {operation.name: operation.name for operation in catalog.operations})
    found = [hits.describe(catalog.operations[position]) for position in positions[:_MAX_HITS]]
    lines = [line for hit in found for line in _hit_lines(hit)]
    return print_report(options, found, lines or ["No operation matches."])


def _hit_lines(hit: dict[str, Any]) -> Iterator[str]:
    yield f"{hit['name']}: {hit['summary']} ({hit['effect']})"
    for argument, source in hit.get("ids", {}).items():
        field = f": {source['field']}" if "field" in source else ""
        yield f"  {argument} from {source['operation']}{field}{' (a guess)' if 'guessed' in source else ''}"
    if "sequence" in hit:
        yield f"  sent in turn: {', '.join(step['operation'] for step in hit['sequence']['steps'])}"
