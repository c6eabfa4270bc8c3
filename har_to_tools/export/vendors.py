"""Tools in the shape that each model vendor takes as `tools`."""

from collections.abc import Callable
from typing import Any, NamedTuple, Unpack

from har_to_tools.catalog.model import Catalog, Schema, Selection
from har_to_tools.catalog.schemas import alternatives, is_nullable, main_type
from har_to_tools.catalog.signature import tool_names
from har_to_tools.errors import InputError, did_you_mean
from har_to_tools.export.tools import to_tool

Tool = dict[str, Any]


class Vendor(NamedTuple):
    entry: Callable[[Tool], Tool]
    most_tools: int | None = None  # in one request, where a limit is known
    wrapper: str = ""  # the key of the one entry that holds all the others


def _named(tool: Tool) -> Tool:
    return {"name": tool["name"], "description": tool["description"]}


def _openai_function(tool: Tool) -> Tool:
    # Strict mode would make every field required and forbid maps. The Responses API turns it on unless told.
    return _named(tool) | {"parameters": tool["inputSchema"], "strict": False}


def _gemini_function(tool: Tool) -> Tool:
    has_arguments = tool["inputSchema"]["properties"]
    return _named(tool) | ({"parameters": _gemini_schema(tool["inputSchema"])} if has_arguments else {})


_GEMINI_KEEPS = ("title", "description", "required", "minimum", "maximum", "minItems", "maxItems", "default")
_ANY_SCALAR = [{"type": kind} for kind in ("string", "number", "boolean")]


def _gemini_schema(schema: Schema) -> Schema:
    """Its `parameters` are a subset of OpenAPI 3.0. What that cannot say goes into the description."""
    options = alternatives(schema)
    written = {key: schema[key] for key in _GEMINI_KEEPS if schema.get(key) not in (None, [])}
    written |= {"nullable": True} if is_nullable(schema) else {}
    if len(options) == 1:
        return _gemini_schema(options[0]) | written
    kind = main_type(schema)
    written |= {"type": kind} if kind else {"anyOf": list(map(_gemini_schema, options or _ANY_SCALAR))}
    notes = [written.get("description", "")]
    values = [value for value in schema.get("enum", ()) if value is not None]
    if values and kind == "string":
        written["enum"] = values
    elif values:
        notes.append(f"One of: {', '.join(map(str, values))}.")
    if schema.get("format") == "date-time":
        written["format"] = "date-time"
    elif "format" in schema:
        notes.append(f"Format: {schema['format']}.")
    if schema.get("examples"):
        notes.append(f"For example: {', '.join(map(str, schema['examples']))}.")
    if schema.get("additionalProperties"):
        notes.append("Takes any keys.")
    if kind == "array":
        written["items"] = _gemini_schema(schema.get("items", {}))
    if schema.get("properties"):
        written["properties"] = {key: _gemini_schema(child) for key, child in schema["properties"].items()}
    return written | ({"description": text} if (text := " ".join(filter(None, notes))) else {})


VENDORS = {
    "anthropic": Vendor(lambda tool: _named(tool) | {"input_schema": tool["inputSchema"]}),
    "openai": Vendor(lambda tool: {"type": "function", "function": _openai_function(tool)}, 128),
    "openai-responses": Vendor(lambda tool: {"type": "function"} | _openai_function(tool)),
    "gemini": Vendor(_gemini_function, 512, "functionDeclarations"),
    "bedrock": Vendor(lambda tool: {"toolSpec": _named(tool) | {"inputSchema": {"json": tool["inputSchema"]}}}),
    "mcp": Vendor(lambda tool: tool),
}


def to_tools(catalog: Catalog, vendor: str = "mcp", **selection: Unpack[Selection]) -> list[Tool]:
    """The chosen operations as a vendor's tools. Their names and arguments are those that `execute` takes."""
    if vendor not in VENDORS:
        raise InputError(f"'{vendor}' is none of {', '.join(VENDORS)}.{did_you_mean(vendor, VENDORS)}")
    shape, names = VENDORS[vendor], tool_names(catalog)
    entries = [
        shape.entry(to_tool(operation, catalog, names[operation.name])) for operation in catalog.find(**selection)
    ]
    return [{shape.wrapper: entries}] if shape.wrapper and entries else entries
