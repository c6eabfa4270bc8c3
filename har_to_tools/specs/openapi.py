"""OpenAPI 3.0 and 3.1, and Swagger 2."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from har_to_tools.catalog.model import Binding, Catalog, Evidence, Operation, Parameter, Response, Schema
from har_to_tools.catalog.schemas import main_type
from har_to_tools.catalog.signature import body_media
from har_to_tools.har.bodies import ANY_MEDIA, FORM, JSON, MULTIPART, is_xml, media_type
from har_to_tools.infer.schemas import ERROR_CODE, ERROR_FIELDS
from har_to_tools.privacy.masking import Masker
from har_to_tools.safety.operations import unseen_effect
from har_to_tools.specs.builder import catalog_of, clean_path, draft, prose, server
from har_to_tools.specs.documents import Files
from har_to_tools.specs.references import Part
from har_to_tools.specs.schemas import Schemas, without_null
from har_to_tools.specs.security import login_form, required_schemes, security_schemes

_METHODS = ("get", "put", "post", "delete", "options", "head", "patch", "trace")
_SET_BY_RUNTIME = ("accept", "content-type", "content-length", "authorization", "cookie", "host", "transfer-encoding")
ANY_FIELD = {"additionalProperties": {"description": "Any value."}}


def read(files: Files) -> Catalog:
    return _Reader(Part.root(files)).catalog()


def filled(template: str, variables: Part) -> str:
    """A server's address, with the default of each variable."""
    return re.sub(r"\{(\w+)\}", lambda found: str(variables[found[1]].followed().fields.get("default", "")), template)


def as_body(schema: Schema, schemas: Schemas) -> Schema:
    """An object that names no field takes any."""
    own = schemas.expanded(schema := without_null(schema))
    return own | ANY_FIELD if own.get("type") == "object" and {"properties", *ANY_FIELD}.isdisjoint(own) else schema


class _Reader:
    def __init__(self, root: Part) -> None:
        self._root = root
        self._is_swagger = "swagger" in root.fields
        self._schemas = Schemas()
        self._declared_schemes = root["securityDefinitions"] or root["components"]["securitySchemes"]
        self._security = security_schemes(self._declared_schemes)
        self._server = server(root.files, self._swagger_servers() if self._is_swagger else _servers(root))

    def catalog(self) -> Catalog:
        operations = [
            self._operation(method, path, shared, shared[method].followed())
            for path, item in self._root["paths"].followed().items()
            if not path.startswith("x-")
            for shared in [item.followed()]
            for method in _METHODS
            if isinstance(shared.fields.get(method), dict)
        ]
        return catalog_of(
            prose(self._root["info"].text("title"), 120) or "API",
            operations,
            schemas=self._schemas.definitions(),
            security=self._security,
            login_form=login_form(self._declared_schemes, *self._server),
        )

    def _swagger_servers(self) -> list[str]:
        root, host = self._root, self._root.text("host")
        own = root.files.root.origin.partition(":")[0]
        schemes = [one.value for one in root["schemes"].each() if one.value in ("http", "https")]
        scheme = own if own in schemes or (own and not schemes) else max(schemes, default="https")
        return [(f"{scheme}://{host}" if host else "") + "/" + root.text("basePath").lstrip("/")]

    def _operation(self, method: str, template: str, shared: Part, own: Part) -> Operation:
        stated = _servers(own) or _servers(shared)
        origin, base = server(own.files, stated) if stated else self._server
        route, _, call = template.partition("#")
        path = base + clean_path(re.sub(r"\{[+*]?([^{}:*]+)[^{}]*\}", r"{\1}", route.partition("?")[0]))
        parts = (one.followed() for one in (*shared["parameters"].each(), *own["parameters"].each()))
        parameters = list({(one.text("in"), one.text("name")): one for one in parts}.values())
        body = self._swagger_body(parameters, own) if self._is_swagger else self._body(own["requestBody"].followed())
        # FastAPI and its like append the route to the function's name.
        name = own.text("operationId").removesuffix(re.sub(r"\W", "_", f"{route}_{method}"))
        produces = _media_types(own["produces"]) or _media_types(self._root["produces"]) or [JSON]
        responses = responses_of(own["responses"], self._schemas, produces)
        fields = [key for one in body.values() for key in self._schemas.expanded(one).get("properties", ())]
        creates = any(one.status == 201 for one in responses)
        effect = unseen_effect(method.upper(), path, fields, is_declared=True, name=name, creates=creates)
        notes = ["It is deprecated."] * (own.fields.get("deprecated") is True)
        operation = draft(
            method.upper(),
            origin,
            path,
            effect,
            Evidence(declared=True),
            Binding(call=prose(call, 100)),
            name=name,
            summary=prose(own.text("summary"), 160).rstrip("."),
            tag=next((prose(one.value, 60) for one in own["tags"].each()), ""),
            description=" ".join((*notes, prose(own.text("description")))).strip(),
            parameters=[found for one in parameters for found in self._parameters(one)],
            body={} if method in ("get", "head") else body,
            responses=responses,
            security=required_schemes(own if "security" in own.fields else self._root, self._security),
        )
        self._name_xml_root(operation)
        return operation

    def _parameters(self, part: Part) -> Iterator[Parameter]:
        name, location = part.text("name"), part.text("in")
        is_credential = any(
            (one.location, one.key.lower()) == (location, name.lower()) for one in self._security.values()
        )
        is_unsettable = location == "header" and (
            name.lower() in _SET_BY_RUNTIME or not re.fullmatch(r"[\w.-]+", name, re.A)
        )
        if not name or location not in ("path", "query", "header") or is_credential or is_unsettable:
            return
        place: Any = location
        stated = part["schema"] or next((one["schema"] for _, one in part["content"].items()), part)
        schema = without_null(self._schemas.convert(stated, name))
        own = without_null(self._schemas.expanded(schema))
        required = location == "path" or part.fields.get("required") is True
        explodes = part.fields.get("explode", part.text("style") in ("", "form", "deepObject"))
        if location == "query" and own.get("properties") and explodes and not part["content"]:
            for key, child in own["properties"].items():
                spread = f"{name}[{key}]" if part.text("style") == "deepObject" else key
                yield Parameter(spread, place, without_null(child), required and key in own.get("required", ()))
            return
        schema = (schema if main_type(own) == "object" else own) or {"type": "string"}
        described = {"description": prose(part.text("description"))} if part.text("description") else {}
        is_joined = part.text("collectionFormat") in ("", "csv") if self._is_swagger else not explodes
        is_list = main_type(own) == "array" and location == "query"
        yield Parameter(name, place, schema | described, required, is_list and is_joined)

    def _body(self, part: Part) -> dict[str, Schema]:
        return {
            media_type(media): as_body(self._schemas.convert(one["schema"]), self._schemas)
            for media, one in part["content"].items()
        }

    def _swagger_body(self, parameters: list[Part], own: Part) -> dict[str, Schema]:
        consumes = _media_types(own["consumes"]) or _media_types(self._root["consumes"]) or [JSON]
        for one in parameters:
            if one.text("in") == "body":
                return dict.fromkeys(consumes, as_body(self._schemas.convert(one["schema"]), self._schemas))
        fields = {one.text("name"): one for one in parameters if one.text("in") == "formData"}
        if not fields:
            return {}
        properties = {name: self._schemas.convert(one, name) for name, one in fields.items()}
        required = [name for name, one in fields.items() if one.fields.get("required") is True]
        has_file = any(one.text("type") == "file" for one in fields.values())
        schema = {"type": "object", "properties": properties} | ({"required": required} if required else {})
        return {MULTIPART if has_file or (MULTIPART in consumes and FORM not in consumes) else FORM: schema}

    def _name_xml_root(self, operation: Operation) -> None:
        """An XML body is named after its type unless it says otherwise."""
        media = body_media(operation)
        if is_xml(media) and "$ref" in operation.body[media]:
            own = self._schemas.expanded(operation.body[media])
            root = {"name": operation.body[media]["$ref"].rpartition("/")[2]} | own.get("xml", {})
            operation.body[media] = own | {"xml": root}


def _servers(holder: Part) -> list[str]:
    return [filled(one.text("url"), one["variables"]) for one in holder["servers"].each() if one.text("url")]


def _media_types(listed: Part) -> list[str]:
    """JSON alone where it is offered, since the one schema that Swagger gives describes that."""
    found = [media_type(one.value) for one in listed.each() if isinstance(one.value, str)]
    return [JSON] if JSON in found else found[:1]


_MAX_EXAMPLES = 50
_MAX_EXAMPLE_PIECES = 500


def responses_of(declared: Part, schemas: Schemas, produces: list[str]) -> list[Response]:
    """A range such as `4XX` stands under its first status, and `default` under 500, or 200 if it is alone."""
    found: dict[int, Response] = {}
    for key, part in sorted(declared.items(), key=lambda item: item[0].upper()):
        if re.fullmatch(r"[1-5](\d\d|XX)", key.upper()):
            status = int(key.upper().replace("X", "0"))
        elif key == "default":
            status = 500 if any(one < 400 for one in found) else 200
        else:
            continue
        if status not in found:
            found[status] = _response(status, part.followed(), schemas, produces)
    return [found[status] for status in sorted(found)]


def _response(status: int, part: Part, schemas: Schemas, produces: list[str]) -> Response:
    holders = dict(part["content"].items()) or dict.fromkeys(produces if part["schema"] else (), part)
    content = {media_type(media): schemas.convert(one["schema"]) for media, one in holders.items()}
    if content.keys() == {ANY_MEDIA} and content[ANY_MEDIA]:  # Spring's default
        content = {JSON: content[ANY_MEDIA]}
    response = Response(status, 0, content, description=prose(part.text("description"), 300))
    if status >= 400:
        examples = (_publishable(example) for one in holders.values() or [part] for example in _examples(one))
        response.examples = list(islice(filter(None, examples), _MAX_EXAMPLES))
        response.error_codes = sorted({code for example in response.examples for code in _codes(example)})
    return response


def _examples(holder: Part) -> Iterator[Any]:
    yield holder.fields.get("example") or holder["schema"].followed().fields.get("example")
    for name, one in holder["examples"].items():
        yield one.value if "/" in name else one.followed().fields.get("value")  # Swagger keys them by media type


def _publishable(example: Any) -> Any:
    try:  # piece by piece, since YAML aliases can make it endless
        pieces = list(islice(json.JSONEncoder(default=str, allow_nan=False).iterencode(example), _MAX_EXAMPLE_PIECES))
        return json.loads(Masker().body(JSON, "".join(pieces)))
    except ValueError:
        return None


def _codes(example: Any) -> Iterator[str]:
    if isinstance(example, list):
        yield from (code for one in example for code in _codes(one))
    for key, value in example.items() if isinstance(example, dict) else ():
        if type(value) in (str, int) and ERROR_FIELDS.fullmatch(key) and ERROR_CODE.fullmatch(str(value)):
            yield str(value)
        yield from _codes(value)
