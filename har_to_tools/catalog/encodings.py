"""The encodings of an operation's parameters, with OpenAPI's defaults filled in."""

from msgspec.structs import replace

from har_to_tools.catalog.model import Encoding, Operation, Parameter

DEFAULT_STYLES = {"path": "simple", "header": "simple", "query": "form", "cookie": "form", "body": "form"}
# What separates the items of a value that is not exploded, if not a comma. Only Swagger has the tab.
DELIMITERS = {"spaceDelimited": " ", "pipeDelimited": "|", "tabDelimited": "\t"}


def explodes_by_default(style: str) -> bool:
    return style in ("form", "deepObject")


def with_defaults(encoding: Encoding, location: str) -> Encoding:
    """Fill in the style and `explode`, if either is given. With neither, an object is sent as JSON text."""
    if not encoding.style and encoding.explode is None:
        return encoding
    style = encoding.style or DEFAULT_STYLES[location]
    explode = explodes_by_default(style) if encoding.explode is None else encoding.explode
    return replace(encoding, style=style, explode=explode)


def parameter_encoding(parameter: Parameter) -> Encoding:
    encoding = parameter.encoding or Encoding()
    if parameter.comma_separated:
        encoding = replace(encoding, explode=False)
    return with_defaults(encoding, parameter.location)


def encodings_by_location(operation: Operation) -> dict[str, dict[str, Encoding]]:
    """Return the encodings of the parameters and form fields that have one, by location and name."""
    encodings: dict[str, dict[str, Encoding]] = {location: {} for location in DEFAULT_STYLES}
    for parameter in operation.parameters:
        if parameter.encoding or parameter.comma_separated:
            encodings[parameter.location][parameter.name] = parameter_encoding(parameter)
    for name, encoding in operation.field_encodings.items():
        encodings["body"][name] = with_defaults(encoding, "body")
    return encodings
