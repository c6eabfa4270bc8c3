"""Tools in the format that each model vendor takes as `tools`."""

from collections.abc import Callable
from typing import Any, NamedTuple, Unpack

from har_to_tools.catalog.memo import unchanging_catalogs
from har_to_tools.catalog.model import Catalog, Schema, Selection
from har_to_tools.catalog.schemas import NULL, is_nullable, main_type, map_children
from har_to_tools.catalog.signature import tool_names
from har_to_tools.errors import InputError, did_you_mean
from har_to_tools.export.tools import to_tool
from har_to_tools.har.exact_json import write_json
from har_to_tools.words.splitting import wordset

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
    # The older `parameters` has no way to say "any value" or "an object with any keys".
    return _name_and_description(tool) | {"parametersJsonSchema": _gemini_schema(tool["inputSchema"], 1)}


_GEMINI_KEYWORDS = wordset(
    "type description required minimum maximum minItems maxItems items properties additionalProperties anyOf"
)
_GEMINI_NOTES = {"format": "Format: {}.", "maxLength": "At most {} characters.", "default": "Default: {}."}
_GEMINI_MAX_DEPTH = 32


def _gemini_schema(schema: Schema, depth: int) -> Schema:
    """Keep the part of JSON Schema that Gemini supports. What that cannot express goes in the description."""
    if depth >= _GEMINI_MAX_DEPTH:
        return {"description": "Not expanded: it is nested too deeply."}
    result = {key: value for key, value in schema.items() if key in _GEMINI_KEYWORDS and value != []}
    if "oneOf" in schema:
        result["anyOf"] = schema["oneOf"]
    if main_type(schema) == "array":
        result.setdefault("items", {})
    if main_type(schema) == "object" and not schema.get("properties") and depth > 1:
        result.setdefault("additionalProperties", True)  # or the model leaves it empty
    notes = [schema.get("description", "")]
    values = [value for value in schema.get("enum", ()) if value is not None]
    is_choice = bool(values) and main_type(schema) == "string" and "" not in values
    if is_choice and is_nullable(schema):
        del result["type"]
        result["anyOf"] = [{"type": "string", "enum": values}, NULL]
    elif is_choice:
        result["enum"] = values
    elif values:
        notes.append(f"One of: {', '.join(map(write_json, values))}.")
    notes += (note.format(_as_text(schema[key])) for key, note in _GEMINI_NOTES.items() if schema.get(key) is not None)
    if schema.get("examples"):
        notes.append(f"For example: {', '.join(map(_as_text, schema['examples']))}.")
    if description := " ".join(filter(None, notes)):
        result["description"] = description
    return map_children(result, lambda child: _gemini_schema(child, depth + 1))


def _as_text(value: Any) -> str:
    return value if value and isinstance(value, str) else write_json(value)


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


@unchanging_catalogs()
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
