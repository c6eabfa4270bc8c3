"""Options and output that several commands have in common."""

import argparse

from har_to_tools.catalog.model import Selection


def add_selection(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("choosing operations")
    group.add_argument("--tag", default="", help="only this tag")
    group.add_argument("--method", default="", help="only this HTTP method")
    group.add_argument("--search", default="", metavar="WORDS", help="only those that have all these words")
    group.add_argument("--read-only", action="store_true", help="only those that read")


def selection(options: argparse.Namespace) -> Selection:
    return Selection(tag=options.tag, method=options.method, search=options.search, read_only=options.read_only)


def printable(text: str) -> str:
    """A site's text must not reach the terminal as a control sequence."""
    return "".join(character if character.isprintable() else "?" for character in text)
