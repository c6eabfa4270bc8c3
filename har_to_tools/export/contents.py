"""The contents of the six output files, made and scanned in parts, on every core.

A part is what a file says about one operation or one type, in whole lines. All parts of an operation are made together,
since they have much in common. The rest of each file is its frame, with a marker in place of each part.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import groupby
from operator import attrgetter, call
from typing import IO, Any, NamedTuple

from msgspec.structs import replace

from har_to_tools.catalog.model import FILE_NAME, Catalog
from har_to_tools.catalog.signature import tool_names
from har_to_tools.export.openapi import DocumentWriter, Json, OpenApiVersion, Traits, traits_of
from har_to_tools.export.spool import Places, Spool, marker, marker_object, store, without_markers
from har_to_tools.export.tools import to_tool
from har_to_tools.export.wiki.markdown import MarkdownWriter
from har_to_tools.export.wiki.outline import Outline, Page
from har_to_tools.export.wiki.page import HtmlWriter
from har_to_tools.export.yaml_text import as_yaml
from har_to_tools.files import as_json
from har_to_tools.parallel import map_on_cores
from har_to_tools.privacy.scanning import Scanner

OPENAPI_NAME = "openapi.json"
_YAML_NAME = "openapi.yaml"
_TOOLS_NAME = "tools.json"
_MARKDOWN_NAME = "api.md"
_HTML_NAME = "index.html"
# Every file here may be published: the daemon's status page serves them all.
OUTPUT_FILE_NAMES = (FILE_NAME, OPENAPI_NAME, _YAML_NAME, _TOOLS_NAME, _MARKDOWN_NAME, _HTML_NAME)
# The kinds of part, with the file that each belongs to.
_FILE_OF = {
    "operations": FILE_NAME,  # a part of a list has a whole batch
    "json_operation": OPENAPI_NAME,
    "json_schema": OPENAPI_NAME,
    "yaml_operation": _YAML_NAME,
    "yaml_schema": _YAML_NAME,
    "tools": _TOOLS_NAME,
    "markdown_entry": _MARKDOWN_NAME,
    "markdown_section": _MARKDOWN_NAME,
    "markdown_type": _MARKDOWN_NAME,
    "html_entry": _HTML_NAME,
    "html_section": _HTML_NAME,
    "html_type": _HTML_NAME,
    "html_search": _HTML_NAME,
}
_MIN_SHARED_OPERATIONS = 10  # for fewer, starting a process takes longer than it saves
_BATCH_SIZE = 100  # each step is done for a whole batch, which keeps its code in the processor's cache
_MOST_SHARES = 24  # of each kind of work; each has an open file
_OPENAPI_DEPTH = 3  # of an operation and of a named schema

_Parts = dict[str, list[bytes]]  # of a batch, by kind


class _Share(NamedTuple):
    """What is known of some parts once they are stored."""

    places: Places
    class_names: list[tuple[str, ...]]  # of each part of OpenAPI
    traits: list[Traits]
    paging: dict[str, tuple[str, ...]]  # the introduction needs it, and it is slow to find again
    empty_schemas: list[int]  # they have no lines, so the frame has them


class Contents:
    """Makes the files of a catalog that does not change meanwhile. `open_spool` opens a temporary file."""

    def __init__(
        self, catalog: Catalog, version: OpenApiVersion, scanner: Scanner, open_spool: Callable[[], IO[bytes]]
    ) -> None:
        self._catalog = catalog
        self._scanner = scanner
        self._open_spool = open_spool
        self._is_large = len(catalog.operations) >= _MIN_SHARED_OPERATIONS
        self._tool_names = tool_names(catalog)
        self._openapi = DocumentWriter(catalog, version)
        self._outline = Outline(catalog)
        self._markdown = MarkdownWriter(self._outline, Page())
        self._html = HtmlWriter(self._outline)

    def render(self) -> dict[str, Iterator[bytes]]:
        """Return each file's content by its name. All is scanned first. Raises `LeakError`."""
        spool, shares = self._store_parts()
        makers: list[Callable[[], dict[str, bytes]]]
        makers = [self._reference_frames, partial(self._openapi_frames, shares), partial(self._list_frames, spool)]
        frames = map_on_cores(self._scan_frames, makers, is_large=self._is_large)
        by_name = {name: frame for group in frames for name, frame in group.items()}
        return {name: spool.fill(by_name[name]) for name in OUTPUT_FILE_NAMES}

    # The parts

    def _store_parts(self) -> tuple[Spool, list[_Share]]:
        work: list[tuple[Callable[[Any, _Share], _Parts], Sequence[Any]]] = [
            (self._search_parts, [None]),  # the longest is first
            (self._schema_parts, self._openapi.schema_numbers),
            (self._operation_parts, range(len(self._catalog.operations))),
            (self._type_parts, list(self._outline.types)),
        ]
        jobs, files = [], []
        for make_parts, items in work:
            for share in _slices(items, max(_BATCH_SIZE // 2, len(items) // _MOST_SHARES + 1)):
                files.append(self._open_spool())
                jobs.append(partial(self._store_share, make_parts, share, files[-1]))
        shares: list[_Share] = map_on_cores(call, jobs, is_large=self._is_large)
        spool = Spool()
        for file, stored in zip(files, shares, strict=True):
            spool.add(file, stored.places)
            self._outline.examples.known_paging |= stored.paging
        return spool, shares

    def _store_share(
        self, make_parts: Callable[[Any, _Share], _Parts], items: Sequence[Any], file: IO[bytes]
    ) -> _Share:
        share = _Share([], [], [], {}, [])
        for batch in _slices(items, _BATCH_SIZE):
            parts = make_parts(batch, share)
            by_file = dict.fromkeys(OUTPUT_FILE_NAMES, b"")
            for kind, contents in parts.items():
                by_file[_FILE_OF[kind]] += b"".join(contents)
            self._scanner.check(by_file)
            share.places.extend(store(file, parts))
        return share

    def _operation_parts(self, positions: Sequence[int], share: _Share) -> _Parts:
        catalog = self._catalog
        operations = [catalog.operations[position] for position in positions]
        sections = self._outline.sections(operations)
        tools = [to_tool(operation, catalog, self._tool_names[operation.name]) for operation in operations]
        written = self._openapi_parts([self._openapi.operation_numbers[position] for position in positions], share)
        share.paging.update({item.name: self._outline.examples.known_paging[item.name] for item in operations})
        share.traits.extend(map(traits_of, written))
        is_first = positions[0] == 0
        return {
            "operations": [_json_items(operations, 1, is_first=is_first)],
            "json_operation": _json_entries(written, _OPENAPI_DEPTH),
            "yaml_operation": _yaml_entries(written),
            "tools": [_json_items(tools, 0, is_first=is_first)],
            "markdown_entry": _encoded(map(self._markdown.contents_entry, sections)),
            "markdown_section": _encoded(map(self._markdown.section, sections)),
            "html_entry": _encoded(map(self._html.contents_entry, sections)),
            "html_section": _encoded(map(self._html.section, sections)),
        }

    def _schema_parts(self, numbers: Sequence[int], share: _Share) -> _Parts:
        written = self._openapi_parts(numbers, share)
        share.empty_schemas.extend(number for number, schema in zip(numbers, written, strict=True) if not schema)
        return {"json_schema": _json_entries(written, _OPENAPI_DEPTH), "yaml_schema": _yaml_entries(written)}

    def _openapi_parts(self, numbers: Sequence[int], share: _Share) -> list[Json]:
        written = [self._openapi.write_parts([number]) for number in numbers]
        share.class_names.extend(tuple(names) for _, names in written)
        return [part for (part,), _ in written]

    def _type_parts(self, names: Sequence[str], _share: _Share) -> _Parts:
        rows = list(map(self._outline.type_rows, names))
        return {
            "markdown_type": _encoded(map(self._markdown.named_type, names, rows)),
            "html_type": _encoded(map(self._html.named_type, names, rows)),
        }

    def _search_parts(self, _batch: Sequence[None], _share: _Share) -> _Parts:
        return {"html_search": [self._html.search_element().encode()]}

    # The frames

    def _scan_frames(self, make_frames: Callable[[], dict[str, bytes]]) -> dict[str, bytes]:
        frames = make_frames()
        scanned = {name: without_markers(frame) for name, frame in frames.items()}
        if FILE_NAME in frames and self._catalog.protos:
            # Compiled descriptors hold no prose, and their base64 can look like a key.
            scanned[FILE_NAME] = as_json(replace(self._catalog, operations=[], protos={}))
        self._scanner.check(scanned)
        return frames

    def _list_frames(self, spool: Spool) -> dict[str, bytes]:
        def items(kind: str) -> list[Any]:
            return [marker(kind, 0, spool.count(kind))] if self._catalog.operations else []

        frames = {FILE_NAME: replace(self._catalog, operations=items("operations")), _TOOLS_NAME: items("tools")}
        return {name: as_json(frame) for name, frame in frames.items()}

    def _openapi_frames(self, shares: list[_Share]) -> dict[str, bytes]:
        writer = self._openapi
        numbers = [*writer.schema_numbers, *writer.operation_numbers]
        class_names = dict(zip(numbers, (names for share in shares for names in share.class_names), strict=True))
        traits = dict(zip(writer.operation_numbers, (item for share in shares for item in share.traits), strict=True))
        empty = {number for share in shares for number in share.empty_schemas}
        rewritten = writer.rewrite_clashing(class_names)

        def document(syntax: str) -> Json:
            parts: dict[int, Json] = {
                number: {} if number in empty else marker_object(f"{syntax}_schema", number, number + 1)
                for number in writer.schema_numbers
            }
            for position, number in enumerate(writer.operation_numbers):
                parts[number] = marker_object(f"{syntax}_operation", position, position + 1)
            return writer.document(parts | rewritten, traits)

        return {OPENAPI_NAME: as_json(document("json")), _YAML_NAME: as_yaml(document("yaml"))}

    def _reference_frames(self) -> dict[str, bytes]:
        runs: dict[str, list[tuple[int, int]]] = {operation.tag: [] for operation in self._outline.operations}
        start = 0
        for tag, run in groupby(self._catalog.operations, key=attrgetter("tag")):
            stop = start + len(list(run))
            runs[tag].append((start, stop))
            start = stop

        def for_each_tag(kind: str) -> dict[str, str]:
            return {tag: "".join([marker(kind, *run) for run in found]) for tag, found in runs.items()}

        types = len(self._outline.types)
        markdown = self._markdown.frame(
            "".join(for_each_tag("markdown_entry").values()),
            for_each_tag("markdown_section"),
            marker("markdown_type", 0, types),
        )
        html = self._html.frame(
            for_each_tag("html_entry"),
            for_each_tag("html_section"),
            marker("html_type", 0, types),
            marker("html_search", 0, 1),
        )
        return {_MARKDOWN_NAME: markdown.encode(), _HTML_NAME: html.encode()}


def _slices(items: Sequence[Any], size: int) -> list[Sequence[Any]]:
    return [items[start : start + size] for start in range(0, len(items), size)]


def _encoded(texts: Iterable[str]) -> list[bytes]:
    return [text.encode() for text in texts]


def _json_entries(objects: Iterable[object], depth: int) -> list[bytes]:
    """Write the entries of objects that are `depth` levels deep. The first line of each is not indented."""
    line_break = b"\n" + b"  " * depth
    return [as_json(item)[len("{\n  ") : -len("\n}\n")].replace(b"\n", line_break) + b"\n" for item in objects]


def _json_items(items: Sequence[object], depth: int, *, is_first: bool) -> bytes:
    """Write some items of a list that is `depth` levels deep. They continue the line before them."""
    lines = as_json(items)[len("[") : -len("\n]\n")].replace(b"\n", b"\n" + b"  " * depth)
    return lines.lstrip() if is_first else b"," + lines


def _yaml_entries(objects: Iterable[Json]) -> list[bytes]:
    return [as_yaml(item, 2 * _OPENAPI_DEPTH) for item in objects]
