"""WSDL 1.1, read by zeep. Calls need only what goes into the catalog."""

import logging
import warnings
from collections.abc import Iterator
from io import BytesIO
from typing import Any

from har_to_tools.catalog.aliases import spelled
from har_to_tools.catalog.model import Binding, Catalog, Evidence, Operation, Response, Schema
from har_to_tools.errors import InputError, needs_extra
from har_to_tools.protocols.base import Facts
from har_to_tools.protocols.soap import HEADERS_KEY, MEDIA, Soap
from har_to_tools.safety.operations import named_effect
from har_to_tools.specs.builder import catalog_of, draft, prose, server
from har_to_tools.specs.documents import Files
from har_to_tools.specs.named_types import NamedTypes
from har_to_tools.specs.schemas import or_null
from har_to_tools.words.sensitive import is_password_name
from har_to_tools.words.splitting import split_words

with needs_extra("soap"):
    from zeep import Settings, xsd
    from zeep.exceptions import Error as ZeepError
    from zeep.wsdl import Document
    from zeep.wsdl.bindings import Soap11Binding, Soap12Binding
    from zeep.xsd.elements.indicators import Indicator
    from zeep.xsd.types import builtins

_SIMPLE: tuple[tuple[type, Schema], ...] = (
    (builtins.Boolean, {"type": "boolean"}),
    (builtins.Integer, {"type": "integer"}),
    (builtins.Decimal, {"type": "number"}),
    (builtins.Float, {"type": "number"}),
    (builtins.Double, {"type": "number"}),
    (builtins.DateTime, {"type": "string", "format": "date-time"}),
    (builtins.Date, {"type": "string", "format": "date"}),
    (builtins.Base64Binary, {"type": "string", "format": "byte"}),
)
_ENCODING_SCHEMA = "http://schemas.xmlsoap.org/soap/encoding/"


class _Transport:
    """Stands in for zeep's, which would fetch from anywhere."""

    def __init__(self, files: Files) -> None:
        self._files = files

    def load(self, url: str) -> bytes:
        if url == _ENCODING_SCHEMA:
            raise InputError("its arrays use SOAP encoding, which is not supported")
        try:
            return self._files.load(url, self._files.root.url).content
        except InputError as error:
            raise InputError(f"it imports {url.partition('?')[0]}, and {error}") from None


def read(files: Files) -> Catalog:
    logging.getLogger("zeep").addHandler(logging.NullHandler())
    try:
        with warnings.catch_warnings(action="ignore"):
            settings = Settings(forbid_dtd=True, force_https=False)
            transport: Any = _Transport(files)
            source: Any = BytesIO(files.root.content)
            wsdl = Document(source, transport, base=files.root.url, settings=settings)
    except (InputError, ZeepError, SyntaxError, LookupError, AttributeError, TypeError) as error:
        raise InputError(f"{files.root.name} cannot be read as WSDL: {error}.") from None
    reader, operations = _Reader(), []
    for service in wsdl.services.values():
        ports = [port for port in service.ports.values() if isinstance(port.binding, Soap11Binding | Soap12Binding)]
        named = set()
        for port in sorted(ports, key=lambda port: isinstance(port.binding, Soap12Binding)):
            place = server(files, [port.binding_options.get("address") or ""])
            version = "1.2" if isinstance(port.binding, Soap12Binding) else "1.1"
            for name, operation in port.binding.all().items():
                if name not in named:  # a service offers the same calls in both versions
                    named.add(name)
                    operations.append(reader.operation(operation, version, service.name, *place))
    return catalog_of(prose(next(iter(wsdl.services), "API"), 120), operations, schemas=reader.types.definitions())


class _Reader:
    def __init__(self) -> None:
        self.types = NamedTypes(lambda kind: self._complex(kind, ()))

    def operation(self, operation: Any, version: str, service: str, origin: str, path: str) -> Operation:
        body, output = operation.input.body, operation.output.body if operation.output else None
        # zeep wraps a body of several parts, or of none, in an element of its own.
        is_wrapped = body is not None and body.qname.localname not in ("body", "Body")
        wire = {
            "version": version,
            "action": operation.soapaction or "",
            "element": body.qname.localname if is_wrapped else "",
            "namespace": (body.qname.namespace or "") if is_wrapped else "",
            "qualified": False,
            "username_token": True,
        }
        arguments = self._content(body)
        headers = {}
        for _, header in operation.input.header.type.elements if operation.input.header else ():
            if login := _login_header(header):
                wire["login_header"] = login
            else:
                headers[header.qname.localname] = self._element(header, ())
        if headers:
            arguments["properties"][HEADERS_KEY] = {"type": "object", "properties": headers}
        faults = [prose(name, 60) for name in operation.faults]
        return draft(
            "POST",
            origin,
            path or "/",
            named_effect(Facts((operation.name,))),
            Evidence(declared=True),
            Binding(Soap.name, prose(operation.name, 100), wire=wire),
            tag=" ".join(split_words(service)),
            body={MEDIA[version]: arguments},
            responses=[
                Response(200, 0, {MEDIA[version]: self._content(output)}),
                *[Response(500, 0, error_codes=faults, description="A SOAP fault")] * bool(faults),
            ],
        )

    def _content(self, element: Any) -> Schema:
        if element is None or isinstance(element.type, xsd.ComplexType):
            return self._complex(element.type, ()) if element else {"type": "object", "properties": {}}
        return {"type": "object", "properties": {"#text": self._type(element.type, ())}}

    def _type(self, kind: Any, within: tuple[int, ...]) -> Schema:
        if not isinstance(kind, xsd.ComplexType):
            plain = {"type": "string"} if isinstance(kind, xsd.AnySimpleType) else {}
            return dict(next((schema for base, schema in _SIMPLE if isinstance(kind, base)), plain))
        if not kind.is_global and id(kind) not in within:
            return self._complex(kind, (*within, id(kind)))
        key = str(kind.qname if kind.is_global else id(kind))
        return self.types.reference(key, spelled(kind.qname.localname if kind.qname else "Type"), kind)

    def _complex(self, kind: Any, within: tuple[int, ...]) -> Schema:
        properties, required = {}, []
        for name, element, is_required, repeats in _children(kind.elements_nested, True, False):
            if name.startswith("_value_"):  # text beside attributes
                properties["#text"] = self._type(element.type, within)
                continue
            properties[element.qname.localname] = self._element(element, within, repeats=repeats)
            required += [element.qname.localname] * is_required
        for name, attribute in kind.attributes:
            if isinstance(attribute, xsd.Attribute) and attribute.qname is not None:
                hints = {"attribute": True, "name": attribute.qname.localname} | _namespace(attribute)
                properties[name] = self._type(attribute.type, within) | {"xml": hints}
                required += [name] * attribute.required
        return {"type": "object", "properties": properties} | ({"required": required} if required else {})

    def _element(self, element: Any, within: tuple[int, ...], *, repeats: bool = False) -> Schema:
        schema = self._type(element.type, within)
        if repeats or element.accepts_multiple:
            schema = {"type": "array", "items": schema}
        elif element.nillable:
            schema = or_null(schema)
        return schema | ({"xml": _namespace(element)} if element.qname.namespace else {})


def _children(named: Any, is_required: bool, repeats: bool) -> Iterator[tuple[str, Any, bool, bool]]:
    """The elements within sequences, choices and groups; whether each must be there, and whether it may repeat."""
    for name, one in named:
        if isinstance(one, Indicator):
            must = is_required and not isinstance(one, xsd.Choice) and bool(one.min_occurs)
            members: Any = [one.child] if isinstance(one, xsd.Group) else one
            inner = ((getattr(member, "name", None) or "", member) for member in members)
            yield from _children(inner, must, repeats or one.accepts_multiple)
        elif isinstance(one, xsd.Element):
            yield name or "", one, is_required and bool(one.min_occurs), repeats


def _namespace(element: Any) -> dict[str, str]:
    return {"namespace": element.qname.namespace} if element.qname.namespace else {}


def _login_header(header: Any) -> list[str]:
    """The tags of a header that takes a user and a password, and of those two."""
    fields = [one for _, one in getattr(header.type, "elements", ()) if isinstance(one, xsd.Element)]
    passwords = [one for one in fields if is_password_name(one.name)]
    users = [
        one for one in fields if one not in passwords and {"user", "username", "login"} & set(split_words(one.name))
    ]
    return [str(one.qname) for one in (header, users[0], passwords[0])] if users and passwords else []
