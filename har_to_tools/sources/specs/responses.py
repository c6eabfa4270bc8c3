"""The replies that OpenAPI and Swagger declare, with the examples and codes of their errors."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from har_to_tools.catalog.model import Response
from har_to_tools.har.bodies import ANY_MEDIA, JSON, media_type
from har_to_tools.har.masking import Masker
from har_to_tools.infer.schemas import ERROR_CODE, ERROR_FIELDS
from har_to_tools.sources.drafts import prose
from har_to_tools.sources.specs.references import Part
from har_to_tools.sources.specs.schemas import Schemas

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
