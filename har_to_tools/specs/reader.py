"""Reading a spec, which is recognised by its content. A new kind is a module here and a line in `_KINDS`."""

import re
from importlib import import_module

from har_to_tools.catalog.model import Catalog
from har_to_tools.errors import InputError
from har_to_tools.memory import without_cycle_collection
from har_to_tools.specs.documents import Document, Files

# The name, the module, and what shows in the text. Modules load on use, since some need extras.
_KINDS = (
    ("WSDL", "wsdl", r"\A\s*(?:<[?!][^>]*>\s*)*<(?:[\w-]+:)?definitions\b"),
    ("AsyncAPI", "asyncapi", r"""(?:^|[{,]\s*)["']?asyncapi["']?\s*:\s*["']?\d"""),
    ("OpenAPI", "openapi", r"""(?:^|[{,]\s*)["']?openapi["']?\s*:\s*["']?3"""),
    ("Swagger", "openapi", r"""(?:^|[{,]\s*)["']?swagger["']?\s*:\s*["']?2"""),
    (
        "GraphQL",
        "graphql",
        r'\A\s*\{[^[]*"__schema"\s*:\s*\{|(?:^|\})[ \t]*(?:extend )?(?:type (?:Query|Mutation)\b|schema\s*[{@])',
    ),
    ("protobuf", "protobuf", r"""^[ \t]*(?:(?:syntax|edition)\s*=\s*["'](?:proto|20)|service \w+\s*\{\s*rpc\b)"""),
)
KIND_NAMES = "OpenAPI, Swagger, WSDL, GraphQL, AsyncAPI or protobuf"


def kind_of(document: Document) -> tuple[str, str] | None:
    start = document.text.lstrip()[:1]
    for name, module, mark in _KINDS[:1] if start == "<" else _KINDS[1:]:
        is_data = module in ("openapi", "asyncapi")
        # Text is parsed as YAML only if it shows the mark; one that then fails is reported as a broken spec.
        if is_data and (start == "{" or re.search(mark, document.text, re.M)) and isinstance(document.value, dict):
            if re.match(r"\d", str(document.value.get(name.lower()))):
                return name, module
        elif re.search(mark, document.text, re.M) and (not is_data or document.problem):
            return name, module
    return None


def read_spec(files: Files) -> tuple[str, Catalog]:
    """Its kind and its operations. Raises `InputError`."""
    document = files.root
    document.check_encoding()
    if not (kind := kind_of(document)):
        raise InputError(f"{document.name} is no {KIND_NAMES} spec.")
    name, module = kind
    if module in ("openapi", "asyncapi") and document.problem:
        raise InputError(f"{document.name} is not valid JSON or YAML ({document.problem}).")
    try:
        with without_cycle_collection():
            catalog: Catalog = import_module(f"{__package__}.{module}").read(files)
    except RecursionError:
        raise InputError(f"{document.name} is nested too deeply to read.") from None
    except ValueError as error:  # from a URL that cannot be split
        raise InputError(f"{document.name} is not a valid {name} spec: {error}.") from None
    files.check_encodings()
    if not catalog.operations:
        raise InputError(f"{document.name} is a {name} spec with no operation. {' '.join(files.notes)}".rstrip())
    return name, catalog
