"""SOAP 1.1 and 1.2. A call is named by the element in its body."""

from dataclasses import dataclass
from typing import Any
from xml.etree.ElementTree import Element, ParseError, SubElement

from har_to_tools.catalog.model import Binding
from har_to_tools.errors import InputError
from har_to_tools.har.bodies import is_xml
from har_to_tools.har.request import Request
from har_to_tools.protocols.base import Call, Context, Facts, Message, Protocol
from har_to_tools.protocols.xml import document, element, qualified

HEADERS_KEY = "soap_headers"  # the argument that holds them
MEDIA = {"1.1": "text/xml", "1.2": "application/soap+xml"}
_NAMESPACES = {"1.1": "http://schemas.xmlsoap.org/soap/envelope/", "1.2": "http://www.w3.org/2003/05/soap-envelope"}
_WSS = "http://docs.oasis-open.org/wss/2004/01/oasis-200401-wss-"
_SECURITY = f"{{{_WSS}wssecurity-secext-1.0.xsd}}"


@dataclass(slots=True, kw_only=True)
class SoapCall(Call):
    other_names: list[str]  # the actions and further body elements, any of which a server may dispatch on


class Soap(Protocol[SoapCall]):
    name = "soap"
    has_complete_specs = True
    carries_login = True

    def calls(self, request: Request) -> list[SoapCall]:
        if request.method != "POST" or not is_xml(request.media) or "Envelope" not in request.text[:2000]:
            return []
        from defusedxml.ElementTree import fromstring  # imported late: most recordings hold no XML

        try:
            root = fromstring(request.text.lstrip("\ufeff \r\n\t"))
        except (ParseError, ValueError):
            return []
        version = next((key for key, space in _NAMESPACES.items() if root.tag == f"{{{space}}}Envelope"), None)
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
        names = [*(part.tag.rpartition("}")[2] for part in parts[1:]), action]
        names += [one.text or "" for one in root.iterfind("{*}Header/{*}Action")]
        content = request.value.get(name) if isinstance(request.value, dict) else None
        return [SoapCall(name, {name: content or {}}, other_names=names, wire=wire)]

    def facts(self, request: Request, call: SoapCall) -> Facts:
        others = tuple(name.strip('" ').rpartition("/")[2] for name in call.other_names)
        if not isinstance(request.value, dict) or len(request.value) > 1:
            return Facts((call.name,), others, states="unreadable", reason="the body holds several calls")
        return Facts((call.name,), others)

    def mock(self, request: Request, calls: list[SoapCall], real: Any) -> Any:
        wire = calls[0].wire
        response = Element(qualified(wire["namespace"], f"{wire['element'].removesuffix('Request')}Response"))
        return Message(_envelope(wire, [], [response]), media=f"{MEDIA[wire['version']]}; charset=utf-8")

    def encode(self, binding: Binding, arguments: Any, context: Context) -> Message:
        wire, fields = binding.wire, dict(arguments) if isinstance(arguments, dict) else {}
        headers_schema = context.schema.get("properties", {}).get(HEADERS_KEY, {})
        headers = list(element("Header", fields.pop(HEADERS_KEY, {}), headers_schema, context.definitions))
        tag = qualified(wire["namespace"], wire["element"] or "Body")
        body = element(tag, fields, context.schema, context.definitions, wire["namespace"] if wire["qualified"] else "")
        if not wire["action"].isprintable() or '"' in wire["action"]:
            raise InputError("The operation's SOAP action cannot be written in a header.")
        action, media = f'"{wire["action"]}"', f"{MEDIA[wire['version']]}; charset=utf-8"
        content = _envelope(wire, [*_credentials(wire, context), *headers], [body] if wire["element"] else list(body))
        if wire["version"] == "1.2":
            return Message(content, media=f"{media}; action={action}")
        return Message(content, media=media, headers={"soapaction": action})

    def failure(self, response: Any) -> str:
        if not isinstance(response, dict) or response.keys().isdisjoint(("faultcode", "faultstring", "Reason")):
            return ""
        reason = response.get("faultstring") or response.get("Reason") or response.get("faultcode")
        if "Reason" in response and not (isinstance(reason, dict) and "Text" in reason):
            return ""  # a record's own field
        while isinstance(reason, dict | list):
            reason = reason[0] if isinstance(reason, list) else reason.get("Text") or reason.get("#text")
        return str(reason or "a SOAP fault")[:300]


def _credentials(wire: dict[str, Any], context: Context) -> list[Element]:
    if context.login is None:
        return []
    if own := wire.get("login_header"):  # the tags of a header, and of its user and password
        header = Element(own[0])
        for tag, value in zip(own[1:], context.login, strict=True):
            SubElement(header, tag).text = value
        return [header]
    if not wire["username_token"]:
        return []
    token = SubElement(security := Element(f"{_SECURITY}Security"), f"{_SECURITY}UsernameToken")
    SubElement(token, f"{_SECURITY}Username").text = context.login[0]
    kind = f"{_WSS}username-token-profile-1.0#PasswordText"
    SubElement(token, f"{_SECURITY}Password", Type=kind).text = context.login[1]
    return [security]


def _envelope(wire: dict[str, Any], headers: list[Element], parts: list[Element]) -> bytes:
    namespace = _NAMESPACES[wire["version"]]
    root = Element(qualified(namespace, "Envelope"))
    if headers:
        SubElement(root, qualified(namespace, "Header")).extend(headers)
    SubElement(root, qualified(namespace, "Body")).extend(parts)
    return document(root)
