"""Recognises the format of a spec by its content, and reads it.

To add a format, write a module with `read(files) -> Catalog` in this package, and list it in `_FORMATS`.
"""

import re
from importlib import import_module
from typing import NamedTuple

from har_to_tools.catalog.model import Catalog
from har_to_tools.errors import InputError
from har_to_tools.memory import without_cycle_collection
from har_to_tools.specs.documents import SpecDocument, SpecFiles


class SpecFormat(NamedTuple):
    """A format of specs, and how to recognise it."""

    name: str
    module: str  # imported on use, since some need extras
    marker: str  # a regular expression that the text of such a spec matches
    is_xml: bool = False
    version_key: str = ""  # for a format in JSON or YAML, the top-level key that holds its version


_FORMATS = (
    SpecFormat("WSDL", "wsdl", r"\A\s*(?:<[?!][^>]*>\s*)*<(?:[\w-]+:)?definitions\b", is_xml=True),
    SpecFormat("AsyncAPI", "asyncapi", r"""(?:^|[{,]\s*)["']?asyncapi["']?\s*:\s*["']?\d""", version_key="asyncapi"),
    SpecFormat("OpenAPI", "openapi", r"""(?:^|[{,]\s*)["']?openapi["']?\s*:\s*["']?3""", version_key="openapi"),
    SpecFormat("Swagger", "openapi", r"""(?:^|[{,]\s*)["']?swagger["']?\s*:\s*["']?2""", version_key="swagger"),
    SpecFormat(
        "GraphQL",
        "graphql",
        r'\A\s*\{[^[]*"__schema"\s*:\s*\{|(?:^|\})[ \t]*(?:extend )?(?:type (?:Query|Mutation)\b|schema\s*[{@])',
    ),
    SpecFormat(
        "protobuf",
        "protobuf",
        r"""^[ \t]*(?:(?:syntax|edition)\s*=\s*["'](?:proto|20)|service \w+\s*\{\s*rpc\b)""",
    ),
)
_FORMAT_NAMES = "OpenAPI, Swagger, WSDL, GraphQL, AsyncAPI or protobuf"


def detect_format(document: SpecDocument) -> SpecFormat | None:
    """Return the format of a document, or None if it is not a spec."""
    first_character = document.text.lstrip()[:1]
    is_xml = first_character == "<"
    for spec_format in _FORMATS:
        if spec_format.is_xml == is_xml and _has_format(document, spec_format, may_be_json=first_character == "{"):
            return spec_format
    return None


def _has_format(document: SpecDocument, spec_format: SpecFormat, *, may_be_json: bool) -> bool:
    def has_marker() -> bool:
        return re.search(spec_format.marker, document.text, re.M) is not None

    if not spec_format.version_key:
        return has_marker()
    # Text is parsed as YAML only if it has the marker.
    if not (may_be_json or has_marker()):
        return False
    if isinstance(document.value, dict):
        return re.match(r"\d", str(document.value.get(spec_format.version_key))) is not None
    # A document that has the marker and cannot be parsed counts, so that it is reported as a broken spec.
    return bool(document.parse_error) and has_marker()


def read_spec(files: SpecFiles) -> tuple[str, Catalog]:
    """Return the name of a spec's format, and its catalog. Raises `InputError` if the spec cannot be used."""
    document = files.root
    document.check_encoding()
    spec_format = detect_format(document)
    if spec_format is None:
        raise InputError(f"{document.name} is not an {_FORMAT_NAMES} spec.")
    if spec_format.version_key and document.parse_error:
        raise InputError(f"{document.name} is not valid JSON or YAML ({document.parse_error}).")
    try:
        with without_cycle_collection():
            catalog: Catalog = import_module(f"{__package__}.{spec_format.module}").read(files)
    except RecursionError:
        raise InputError(f"{document.name} is nested too deeply to read.") from None
    except ValueError as error:  # from a malformed URL
        raise InputError(f"{document.name} is not a valid {spec_format.name} spec: {error}.") from None
    files.check_encodings()
    if not catalog.operations:
        raise InputError(" ".join([f"The {spec_format.name} spec {document.name} has no operations.", *files.notes]))
    return spec_format.name, catalog
