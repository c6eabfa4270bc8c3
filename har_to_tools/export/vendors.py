"""Tools in the format that each model vendor takes as `tools`."""

from collections.abc import Callable
from typing import Any, NamedTuple, Unpack

from har_to_tools.catalog.model import Catalog, Schema, Selection
from har_to_tools.catalog.schemas import alternatives, is_nullable, main_type
from har_to_tools.catalog.signature import tool_names
from har_to_tools.errors import InputError, did_you_mean
from har_to_tools.export.tools import to_tool

Tool = dict[str, Any]


class Vendor(NamedTuple):
    """A model vendor's format for tools."""

    convert: Callable[[Tool], Tool]  # from an MCP tool
    max_tools: int | None = None  # in one request, where a limit is known
    wrapper: str = ""  # the key of the one entry that holds all the others


def _name_and_description(tool: Tool) -> Tool:
    return {"name": tool["name"], "description": tool["description"]}


def _openai_function(tool: Tool) -> Tool:
    # Strict mode would make every field required and forbid maps. The Responses API turns it on by default.
    return _name_and_description(tool) | {"parameters": tool["inputSchema"], "strict": False}


def _gemini_function(tool: Tool) -> Tool:
    function = _name_and_description(tool)
    if tool["inputSchema"]["properties"]:
        function["parameters"] = _gemini_schema(tool["inputSchema"])
    return function


_GEMINI_KEYWORDS = ("title", "description", "required", "minimum", "maximum", "minItems", "maxItems", "default")
_ANY_SCALAR = [{"type": kind} for kind in ("string", "number", "boolean")]


def _gemini_schema(schema: Schema) -> Schema:
    """Convert a schema to Gemini's subset of OpenAPI 3.0. What the subset cannot express goes in the description."""
    options = alternatives(schema)
    result = {key: schema[key] for key in _GEMINI_KEYWORDS if schema.get(key) not in (None, [])}
    if is_nullable(schema):
        result["nullable"] = True
    if len(options) == 1:
        return _gemini_schema(options[0]) | result
    kind = main_type(schema)
    if kind:
        result["type"] = kind
    else:
        result["anyOf"] = [_gemini_schema(option) for option in options or _ANY_SCALAR]
    notes = [result.get("description", "")]
    values = [value for value in schema.get("enum", ()) if value is not None]
    if values and kind == "string":
        result["enum"] = values
    elif values:
        notes.append(f"One of: {', '.join(map(str, values))}.")
    if schema.get("format") == "date-time":
        result["format"] = "date-time"
    elif "format" in schema:
        notes.append(f"Format: {schema['format']}.")
    if "maxLength" in schema:
        notes.append(f"At most {schema['maxLength']} characters.")
    if schema.get("examples"):
        notes.append(f"For example: {', '.join(map(str, schema['examples']))}.")
    if schema.get("additionalProperties"):
        notes.append("Takes any keys.")
    if kind == "array":
        result["items"] = _gemini_schema(schema.get("items", {}))
    if schema.get("properties"):
        result["properties"] = {key: _gemini_schema(child) for key, child in schema["properties"].items()}
    if description := " ".join(filter(None, notes)):
        result["description"] = description
    return result


VENDORS = {
    "anthropic": Vendor(lambda tool: _name_and_description(tool) | {"input_schema": tool["inputSchema"]}),
    "openai": Vendor(lambda tool: {"type": "function", "function": _openai_function(tool)}, max_tools=128),
    "openai-responses": Vendor(lambda tool: {"type": "function"} | _openai_function(tool)),
    "gemini": Vendor(_gemini_function, max_tools=512, wrapper="functionDeclarations"),
    "bedrock": Vendor(
        lambda tool: {"toolSpec": _name_and_description(tool) | {"inputSchema": {"json": tool["inputSchema"]}}}
    ),
    "mcp": Vendor(lambda tool: tool),
}


def to_tools(catalog: Catalog, vendor: str = "mcp", **selection: Unpack[Selection]) -> list[Tool]:
    """Return the selected operations as a vendor's tools. `execute` takes their names and arguments as they are."""
    if vendor not in VENDORS:
        raise InputError(
            f"'{vendor}' is not a vendor. Choose from: {', '.join(VENDORS)}.{did_you_mean(vendor, VENDORS)}"
        )
    target, names = VENDORS[vendor], tool_names(catalog)
    entries = [
        target.convert(to_tool(operation, catalog, names[operation.name])) for operation in catalog.find(**selection)
    ]
    return [{target.wrapper: entries}] if target.wrapper and entries else entries
