"""SOAP 1.1 and 1.2. A call is named by the element in its body."""

from typing import Any
from xml.etree.ElementTree import Element, SubElement

from har_to_tools.catalog.model import Binding
from har_to_tools.errors import InputError
from har_to_tools.har.bodies import is_xml
from har_to_tools.har.request import Request
from har_to_tools.har.xml import local_name, parse_xml
from har_to_tools.protocols.base import MAX_MESSAGE_LENGTH, Call, CallFacts, EncodingContext, Message, Protocol
from har_to_tools.protocols.xml import build_element, qualified_tag, serialise_document

HEADERS_KEY = "soap_headers"  # the argument that holds the SOAP headers
MEDIA = {"1.1": "text/xml", "1.2": "application/soap+xml"}
_NAMESPACES = {"1.1": "http://schemas.xmlsoap.org/soap/envelope/", "1.2": "http://www.w3.org/2003/05/soap-envelope"}
_WSS = "http://docs.oasis-open.org/wss/2004/01/oasis-200401-wss-"
_SECURITY = f"{{{_WSS}wssecurity-secext-1.0.xsd}}"
_SNIFFED_LENGTH = 2000  # the envelope's tag must be within this many characters


class SoapCall(Call, kw_only=True):
    """A SOAP call, with the other names in its request."""

    other_names: list[str]  # the actions and further body elements, any of which a server may dispatch on


class Soap(Protocol[SoapCall]):
    """Its `Binding.wire` holds the version, the action, and the name and namespace of the body's element."""

    name = "soap"
    has_complete_specs = True
    carries_login = True

    def calls(self, request: Request) -> list[SoapCall]:
        if request.method != "POST" or not is_xml(request.media) or "Envelope" not in request.text[:_SNIFFED_LENGTH]:
            return []
        root = parse_xml(request.text)
        if root is None:
            return []
        version = next((version for version, uri in _NAMESPACES.items() if root.tag == f"{{{uri}}}Envelope"), None)
        parts = root.findall("{*}Body/*")
        if version is None or not parts:
            return []
        namespace, _, name = parts[0].tag.removeprefix("{").rpartition("}")
        action = request.headers.get("soapaction") or request.headers["content-type"].partition("action=")[2]
        wire = {
            "version": version,
            "action": action.partition(";")[0].strip('" '),
            "element": name,
            "namespace": namespace,
            "qualified": all(child.tag[0] == "{" for child in parts[0]),
            "username_token": root.find(".//{*}UsernameToken") is not None,
        }
        # Servers differ on which of these chooses the operation.
        names = [*(local_name(part.tag) for part in parts[1:]), action]
        names += [header.text or "" for header in root.iterfind("{*}Header/{*}Action")]
        content = request.value.get(name) if isinstance(request.value, dict) else None
        return [SoapCall(name, {name: content or {}}, other_names=names, wire=wire)]

    def facts(self, request: Request, call: SoapCall) -> CallFacts:
        others = tuple(name.strip('" ').rpartition("/")[2] for name in call.other_names)
        if not isinstance(request.value, dict) or len(request.value) > 1:
            return CallFacts((call.name,), others, stated_effect="unreadable", reason="the body holds several calls")
        return CallFacts((call.name,), others)

    def mock(self, request: Request, calls: list[SoapCall], sample: Any) -> Any:
        wire = calls[0].wire
        response = Element(qualified_tag(wire["namespace"], f"{wire['element'].removesuffix('Request')}Response"))
        return Message(_envelope(wire, [], [response]), media=f"{MEDIA[wire['version']]}; charset=utf-8")

    def encode(self, binding: Binding, arguments: Any, context: EncodingContext) -> Message:
        wire = binding.wire
        fields = dict(arguments) if isinstance(arguments, dict) else {}
        headers_schema = context.schema.get("properties", {}).get(HEADERS_KEY, {})
        headers = list(build_element("Header", fields.pop(HEADERS_KEY, {}), headers_schema, context.definitions))
        tag = qualified_tag(wire["namespace"], wire["element"] or "Body")
        child_namespace = wire["namespace"] if wire["qualified"] else ""
        body = build_element(tag, fields, context.schema, context.definitions, child_namespace)
        if not wire["action"].isprintable() or '"' in wire["action"]:
            raise InputError("The operation's SOAP action cannot be written in a header.")
        action, media = f'"{wire["action"]}"', f"{MEDIA[wire['version']]}; charset=utf-8"
        parts = [body] if wire["element"] else list(body)
        content = _envelope(wire, [*_credential_headers(wire, context), *headers], parts)
        if wire["version"] == "1.2":
            return Message(content, media=f"{media}; action={action}")
        return Message(content, media=media, headers={"soapaction": action})

    def failure(self, response: Any) -> str:
        if not isinstance(response, dict) or response.keys().isdisjoint(("faultcode", "faultstring", "Reason")):
            return ""
        reason = response.get("faultstring") or response.get("Reason") or response.get("faultcode")
        if "Reason" in response and not (isinstance(reason, dict) and "Text" in reason):
            return ""  # `Reason` is a field of a record here
        while isinstance(reason, dict | list):
            reason = reason[0] if isinstance(reason, list) else reason.get("Text") or reason.get("#text")
        return str(reason or "a SOAP fault")[:MAX_MESSAGE_LENGTH]


def _credential_headers(wire: dict[str, Any], context: EncodingContext) -> list[Element]:
    """Build the header for the user name and password: the WSDL's own login header, or a WS-Security token."""
    if context.login is None:
        return []
    username, password = context.login
    if wire.get("login_header"):
        header_tag, username_tag, password_tag = wire["login_header"]
        header = Element(header_tag)
        SubElement(header, username_tag).text = username
        SubElement(header, password_tag).text = password
        return [header]
    if not wire["username_token"]:
        return []
    security = Element(f"{_SECURITY}Security")
    token = SubElement(security, f"{_SECURITY}UsernameToken")
    SubElement(token, f"{_SECURITY}Username").text = username
    password_type = f"{_WSS}username-token-profile-1.0#PasswordText"
    SubElement(token, f"{_SECURITY}Password", Type=password_type).text = password
    return [security]


def _envelope(wire: dict[str, Any], headers: list[Element], parts: list[Element]) -> bytes:
    namespace = _NAMESPACES[wire["version"]]
    root = Element(qualified_tag(namespace, "Envelope"))
    if headers:
        SubElement(root, qualified_tag(namespace, "Header")).extend(headers)
    SubElement(root, qualified_tag(namespace, "Body")).extend(parts)
    return serialise_document(root)
