"""Reads WSDL 1.1 with zeep. The catalog holds all that a call needs, so calls do not need zeep."""

import logging
import warnings
from collections.abc import Iterator
from io import BytesIO
from typing import Any, NamedTuple

from har_to_tools.catalog.aliases import to_identifier
from har_to_tools.catalog.model import Binding, Catalog, Evidence, Operation, Response, Schema
from har_to_tools.errors import InputError, needs_extra
from har_to_tools.protocols.base import CallFacts
from har_to_tools.protocols.soap import HEADERS_KEY, MEDIA, Soap
from har_to_tools.safety.operations import effect_from_name
from har_to_tools.specs.builder import (
    MAX_CALL_NAME,
    MAX_LABEL,
    MAX_TITLE,
    BaseUrl,
    build_catalog,
    build_operation,
    choose_base_url,
    clean_text,
    object_schema,
)
from har_to_tools.specs.documents import SpecFiles
from har_to_tools.specs.named_types import NamedTypes
from har_to_tools.specs.schemas import or_null
from har_to_tools.words.sensitive import is_password_name
from har_to_tools.words.splitting import split_words

with needs_extra("soap"):
    from zeep import Settings, xsd
    from zeep.exceptions import Error as ZeepError
    from zeep.wsdl import Document as ZeepDocument
    from zeep.wsdl.bindings import Soap11Binding, Soap12Binding
    from zeep.xsd.elements.indicators import Indicator
    from zeep.xsd.types import builtins

_SIMPLE_TYPES: tuple[tuple[type, Schema], ...] = (  # the first that matches is used
    (builtins.Boolean, {"type": "boolean"}),
    (builtins.Integer, {"type": "integer"}),
    (builtins.Decimal, {"type": "number"}),
    (builtins.Float, {"type": "number"}),
    (builtins.Double, {"type": "number"}),
    (builtins.DateTime, {"type": "string", "format": "date-time"}),
    (builtins.Date, {"type": "string", "format": "date"}),
    (builtins.Base64Binary, {"type": "string", "format": "byte"}),
    (xsd.AnySimpleType, {"type": "string"}),
)
_SOAP_ENCODING_SCHEMA = "http://schemas.xmlsoap.org/soap/encoding/"
_USERNAME_WORDS = {"user", "username", "login"}


class _RestrictedTransport:
    """Loads imports by the rules for a spec's files. zeep's own transport would fetch from anywhere."""

    def __init__(self, files: SpecFiles) -> None:
        self._files = files

    def load(self, url: str) -> bytes:
        if url == _SOAP_ENCODING_SCHEMA:
            raise InputError("its arrays use SOAP encoding, which is not supported")
        try:
            return self._files.load(url, self._files.root.url).content
        except InputError as error:
            raise InputError(f"it imports {url.partition('?')[0]}, and {error}") from None


class _ChildElement(NamedTuple):
    """An element of a complex type, with what the sequences, choices and groups around it add."""

    name: str  # as zeep calls it
    element: Any
    is_required: bool
    is_in_repeated_group: bool


def read(files: SpecFiles) -> Catalog:
    """Return the catalog of a WSDL spec."""
    wsdl = _parse_wsdl(files)
    reader = _WsdlReader()
    operations = []
    for service in wsdl.services.values():
        seen = set()  # a service offers the same operations in both versions of SOAP
        for version, port in _soap_ports(service):
            base_url = choose_base_url(files, [port.binding_options.get("address") or ""])
            for name, operation in port.binding.all().items():
                if name not in seen:
                    seen.add(name)
                    operations.append(reader.read_operation(operation, version, service.name, base_url))
    title = clean_text(next(iter(wsdl.services), "API"), MAX_TITLE)
    return build_catalog(title, operations, schemas=reader.types.build_definitions())


def _parse_wsdl(files: SpecFiles) -> ZeepDocument:
    logging.getLogger("zeep").addHandler(logging.NullHandler())
    try:
        with warnings.catch_warnings(action="ignore"):
            settings = Settings(forbid_dtd=True, force_https=False)
            transport: Any = _RestrictedTransport(files)
            source: Any = BytesIO(files.root.content)
            return ZeepDocument(source, transport, base=files.root.url, settings=settings)
    except (InputError, ZeepError, SyntaxError, LookupError, AttributeError, TypeError) as error:
        raise InputError(f"{files.root.name} cannot be read as WSDL: {error}.") from None


def _soap_ports(service: Any) -> Iterator[tuple[str, Any]]:
    """Yield each SOAP port of a service with its version of SOAP. Those for SOAP 1.1 come first."""
    for version, binding_class in (("1.1", Soap11Binding), ("1.2", Soap12Binding)):
        for port in service.ports.values():
            if isinstance(port.binding, binding_class):
                yield version, port


class _WsdlReader:
    """Converts zeep's operations and XML Schema types.

    The `parents` argument has the `id` of each anonymous type that is being converted, so that cycles end.
    """

    def __init__(self) -> None:
        self.types = NamedTypes(self._complex_type_schema)

    def read_operation(self, operation: Any, version: str, service_name: str, base_url: BaseUrl) -> Operation:
        body = operation.input.body
        # zeep wraps a body of several parts, or of none, in an element of its own, which is not sent.
        has_element = body is not None and body.qname.localname not in ("body", "Body")
        wire = {
            "version": version,
            "action": operation.soapaction or "",
            "element": body.qname.localname if has_element else "",
            "namespace": (body.qname.namespace or "") if has_element else "",
            "qualified": False,
            "username_token": True,
        }
        arguments = self._body_schema(body)
        headers = {}
        for header in _input_headers(operation):
            if login_tags := _login_header_tags(header):
                wire["login_header"] = login_tags
            else:
                headers[header.qname.localname] = self._element_schema(header)
        if headers:
            arguments["properties"][HEADERS_KEY] = {"type": "object", "properties": headers}

        result = self._body_schema(operation.output.body if operation.output else None)
        responses = [Response(200, 0, {MEDIA[version]: result})]
        if faults := [clean_text(name, MAX_LABEL) for name in operation.faults]:
            responses.append(Response(500, 0, error_codes=faults, description="A SOAP fault"))
        return build_operation(
            "POST",
            base_url.origin,
            base_url.path or "/",
            effect_from_name(CallFacts((operation.name,))),
            Evidence(declared=True),
            Binding(Soap.name, clean_text(operation.name, MAX_CALL_NAME), wire=wire),
            tag=" ".join(split_words(service_name)),
            body={MEDIA[version]: arguments},
            responses=responses,
        )

    def _body_schema(self, body: Any) -> Schema:
        """Return the schema of what is inside the body's element. It is always an object."""
        if body is None:
            return {"type": "object", "properties": {}}
        if isinstance(body.type, xsd.ComplexType):
            return self._complex_type_schema(body.type)
        return {"type": "object", "properties": {"#text": self._type_schema(body.type)}}

    def _type_schema(self, xsd_type: Any, parents: tuple[int, ...] = ()) -> Schema:
        if not isinstance(xsd_type, xsd.ComplexType):
            return _simple_type_schema(xsd_type)
        if not xsd_type.is_global and id(xsd_type) not in parents:
            return self._complex_type_schema(xsd_type, (*parents, id(xsd_type)))
        type_id = str(xsd_type.qname if xsd_type.is_global else id(xsd_type))
        name = to_identifier(xsd_type.qname.localname if xsd_type.qname else "Type")
        return self.types.reference(type_id, name, xsd_type)

    def _complex_type_schema(self, xsd_type: Any, parents: tuple[int, ...] = ()) -> Schema:
        properties, required = {}, []
        for child in _child_elements(xsd_type.elements_nested):
            if child.name.startswith("_value_"):  # zeep's name for the text of an element that has attributes
                properties["#text"] = self._type_schema(child.element.type, parents)
                continue
            tag = child.element.qname.localname
            properties[tag] = self._element_schema(child.element, parents, repeats=child.is_in_repeated_group)
            if child.is_required:
                required.append(tag)
        for name, attribute in xsd_type.attributes:
            if isinstance(attribute, xsd.Attribute) and attribute.qname is not None:
                hints = {"attribute": True, "name": attribute.qname.localname}
                if attribute.qname.namespace:
                    hints["namespace"] = attribute.qname.namespace
                properties[name] = self._type_schema(attribute.type, parents) | {"xml": hints}
                if attribute.required:
                    required.append(name)
        return object_schema(properties, required)

    def _element_schema(self, element: Any, parents: tuple[int, ...] = (), *, repeats: bool = False) -> Schema:
        schema = self._type_schema(element.type, parents)
        if repeats or element.accepts_multiple:
            schema = {"type": "array", "items": schema}
        elif element.nillable:
            schema = or_null(schema)
        if element.qname.namespace:
            return schema | {"xml": {"namespace": element.qname.namespace}}
        return schema


def _simple_type_schema(xsd_type: Any) -> Schema:
    for base_class, schema in _SIMPLE_TYPES:
        if isinstance(xsd_type, base_class):
            return dict(schema)
    return {}


def _child_elements(particles: Any, *, is_required: bool = True, repeats: bool = False) -> Iterator[_ChildElement]:
    """Yield the elements inside sequences, choices and groups. `particles` has a name and a particle for each."""
    for name, particle in particles:
        if isinstance(particle, Indicator):
            members: Any = [particle.child] if isinstance(particle, xsd.Group) else particle
            yield from _child_elements(
                [(getattr(member, "name", None), member) for member in members],
                is_required=is_required and not isinstance(particle, xsd.Choice) and bool(particle.min_occurs),
                repeats=repeats or particle.accepts_multiple,
            )
        elif isinstance(particle, xsd.Element):
            yield _ChildElement(name or "", particle, is_required and bool(particle.min_occurs), repeats)


def _input_headers(operation: Any) -> list[Any]:
    if not operation.input.header:
        return []
    return [header for _, header in operation.input.header.type.elements]


def _login_header_tags(header: Any) -> list[str]:
    """For a header that takes credentials, return the tags of the header, the username and the password."""
    fields = [field for _, field in getattr(header.type, "elements", ()) if isinstance(field, xsd.Element)]
    passwords = [field for field in fields if is_password_name(field.name or "")]
    others = (field for field in fields if field not in passwords)
    usernames = [field for field in others if _USERNAME_WORDS & set(split_words(field.name or ""))]
    if not usernames or not passwords:
        return []
    return [str(header.qname), str(usernames[0].qname), str(passwords[0].qname)]
