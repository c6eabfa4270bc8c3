"""The parameters and request body of an operation."""

from har_to_tools.catalog.model import Parameter, Schema
from har_to_tools.catalog.schemas import ALWAYS_SEEN
from har_to_tools.har.bodies import ANY_MEDIA, FORM, JSON, MULTIPART, is_json, is_textual, is_xml
from har_to_tools.infer.endpoint import Endpoint
from har_to_tools.infer.routes import WILDCARDS, Route, Slot
from har_to_tools.infer.schemas import MIN_SAMPLES_FOR_REQUIRED, SchemaWriter
from har_to_tools.infer.segments import MISSING_VALUES
from har_to_tools.infer.shape import Shape, ValueBudget
from har_to_tools.words.fields import PAGING, is_id_name, nouns
from har_to_tools.words.sensitive import is_csrf_name
from har_to_tools.words.splitting import is_plural, split_words

_CACHE_BUSTERS = ("_", "_t", "_ts", "_dc", "nocache", "cachebuster")
# Header values that say nothing about anyone, and that servers check for.
_FIXED_HEADER_VALUES = ("true", "1", "XMLHttpRequest", "fetch")


def parameters(route: Route, writer: SchemaWriter) -> list[Parameter]:
    endpoint = route.endpoint
    return [*(_path(slot, writer) for slot in route.slots), *_query(endpoint, writer), *_headers(endpoint)]


def _path(slot: Slot, writer: SchemaWriter) -> Parameter:
    shape = Shape("path")
    shape.absorb(
        [value for value in slot.values if value not in (*WILDCARDS, *MISSING_VALUES)] or ["any"], ValueBudget()
    )
    schema = writer.write(shape, as_text=True)
    if wildcard := next((value for value in slot.values if value in WILDCARDS), None):
        schema = {"type": "string", "description": f"`{wildcard}` stands for all."}
    elif schema["type"] in ("number", "boolean"):
        schema = {"type": "string"}
    elif examples := writer.suggestions.among(slot.name, slot.values):
        schema["examples"] = examples
    return Parameter(slot.name, "path", schema, required=True)


def _query(endpoint: Endpoint, writer: SchemaWriter) -> list[Parameter]:
    record = endpoint.query.record
    if record is None:
        return []
    found = []
    for name, shape in sorted(record.properties.items()):
        if not name or name.lower() in _CACHE_BUSTERS:
            continue
        always = record.count >= MIN_SAMPLES_FOR_REQUIRED and shape.count == record.count
        # A UI sends its paging and filters every time, though the API needs none of them.
        required = always and (is_id_name(name) or name in ("q", "query")) and "" not in shape.values
        required = required and PAGING.isdisjoint(nouns(name))
        has_commas = "integers" in shape.formats and "integer" not in shape.formats and list not in shape.kinds
        if has_commas and any("," in str(value) for value in shape.values) and is_plural(split_words(f"x {name}")[-1]):
            found.append(Parameter(name, "query", {"type": "array", "items": {"type": "integer"}}, required, True))
        else:
            found.append(Parameter(name, "query", writer.write(shape, as_text=True), required))
    return found


def _headers(endpoint: Endpoint) -> list[Parameter]:
    record = endpoint.headers.record
    found = []
    for name, shape in sorted(record.properties.items()) if record else ():
        schema: Schema = {"type": "string"}
        value = str(min(shape.values, default=""))
        if len(shape.values) == 1 and value in _FIXED_HEADER_VALUES:
            schema["enum"] = [value]
        found.append(Parameter(name, "header", schema))
    return found


def request_body(endpoint: Endpoint, writer: SchemaWriter, *, reads: bool) -> dict[str, Schema]:
    body = {}
    for media, shape in sorted(endpoint.bodies.items()):
        if media == ANY_MEDIA and len(endpoint.bodies) > 1:
            continue
        if shape.record:
            for key in [key for key in shape.record.properties if is_csrf_name(key)]:
                del shape.record.properties[key]
        schema = media_schema(media, shape, writer)
        body[media] = _only_ids_required(schema) if reads else schema
    if endpoint.call.declared is not None:
        return {JSON: _with_declared(endpoint.call.declared, body.get(JSON, {}))}
    return body


def media_schema(media: str, shape: Shape, writer: SchemaWriter) -> Schema:
    if not shape.kinds:
        if is_json(media) or media in (FORM, MULTIPART, ANY_MEDIA):
            return {}
        return {"type": "string"} if is_textual(media) else {"type": "string", "format": "binary"}
    if is_xml(media) and shape.record and len(shape.record.properties) == 1:
        ((root, content),) = shape.record.properties.items()
        return _as_xml(writer.write(content, as_text=True)) | {"xml": {"name": root}}
    return writer.write(shape, as_text=media in (FORM, MULTIPART))


def _as_xml(schema: Schema) -> Schema:
    if "items" in schema:
        return schema | {"items": _as_xml(schema["items"])}
    if "properties" not in schema:
        return schema
    properties = schema["properties"]
    names = {key: key[1:] if key[0] == "@" and key[1:] not in properties else key for key in properties}
    marked = {
        names[key]: _as_xml(child) | ({"xml": {"name": key[1:], "attribute": True}} if key[0] == "@" else {})
        for key, child in properties.items()
    }
    required = {"required": [names[key] for key in schema["required"]]} if "required" in schema else {}
    return schema | {"properties": marked} | required


def _only_ids_required(schema: Schema, depth: int = 0) -> Schema:
    """What a UI always sends with a search is its habit, not the API's demand."""
    required = [key for key in schema.get("required", ()) if not depth and is_id_name(key)]
    relaxed = {key: value for key, value in schema.items() if key not in ("required", ALWAYS_SEEN)}
    if "properties" in schema:
        relaxed["properties"] = {key: _only_ids_required(child, 1) for key, child in schema["properties"].items()}
    return relaxed | ({"required": required} if required else {})


def _with_declared(declared: Schema, observed: Schema) -> Schema:
    """The document types scalars, and says what is required; only the samples show inside input objects."""
    seen = observed.get("properties", {})
    properties = {}
    for name, schema in declared["properties"].items():
        is_typed = "type" in schema.get("items", schema)
        properties[name] = (
            schema if is_typed or not seen.get(name) else seen[name] | {"description": schema["description"]}
        )
    return declared | {"properties": properties}
