"""`har-to-tools info`: summarise a catalog."""

import argparse
from collections import Counter

from har_to_tools.catalog.model import Catalog
from har_to_tools.cli.common import (
    add_folder_argument,
    add_json_flag,
    print_report,
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_folder_argument(parser)
    add_json_flag(parser)


def run(options: argparse.Namespace) -> int:
    catalog = Catalog.load(options.folder)
    operations = catalog.operations
    facts: dict[str, object] = {
        "title": catalog.title,
        "operations": len(operations),
        "samples": sum(operation.samples for operation in operations),
        "effects": Counter(operation.effect for operation in operations),
        "evidence": Counter(source for operation in operations for source in operation.evidence.sources),
        "protocols": Counter(operation.binding.protocol for operation in operations),
        "origins": Counter(operation.origin for operation in operations),
        "tags": Counter(operation.tag for operation in operations),
        "schemas": len(catalog.schemas),
        "security": list(catalog.security),
        "sign_in": catalog.sign_in.operation if catalog.sign_in else None,
    }
    lines = (f"{key.replace('_', '-'):<12}{_format_fact(value)}" for key, value in facts.items())
    return print_report(options, facts, lines)


def _format_fact(value: object) -> str:
    if isinstance(value, Counter):
        return ", ".join(f"{key} ({count})" for key, count in value.most_common())
    if isinstance(value, list):
        return ", ".join(value) or "none"
    return "none" if value is None else str(value)
