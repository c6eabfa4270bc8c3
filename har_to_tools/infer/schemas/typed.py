"""Remove from a request's shapes the evidence that the crawler made up itself."""

from har_to_tools.har.bodies import FORM, MULTIPART, is_xml
from har_to_tools.har.made_up import MADE_UP_ID
from har_to_tools.har.typed_values import is_typed
from har_to_tools.infer.endpoint import Endpoint
from har_to_tools.infer.response_fields import ResponseFields
from har_to_tools.infer.schemas.shape import ARRAY_ITEM, Shape
from har_to_tools.words.fields import is_id_name

_SCALARS = (str, float, bool)


def forget_typed_values(endpoint: Endpoint, responses: ResponseFields) -> None:
    """Forget the type and format of each argument that only ever had typed values, in place.

    A response's field of the same name then gives the type, if there is one.
    """
    is_only_held = not endpoint.observed  # in a request that passed, `page=1` is the app's own value
    for media, root in ((FORM, endpoint.query), *endpoint.bodies.items()):
        if root.types:
            _forget_in(root, media, responses, is_held=is_only_held)


def _forget_in(root: Shape, media: str, responses: ResponseFields, *, is_held: bool) -> None:
    for keys, shape in root.walk():
        if not shape.values:
            continue
        may_be_filler = is_held and not is_id_name(shape.name)
        typed = {value for value in shape.values if is_typed(value, is_held=may_be_filler)}
        shape.values -= typed
        if not typed or shape.values - {""} or shape is root:
            continue
        shape.formats = ()
        if int in shape.types and all(MADE_UP_ID.search(str(value)) for value in typed):  # the gate chose the type too
            shape.types[str] = shape.types.get(str, 0) + shape.types.pop(int)
        if int in shape.types:  # the app made a number of it, but the next one need not be whole
            shape.types[float] = shape.types.get(float, 0) + shape.types.pop(int)
        is_in_document = any(key != ARRAY_ITEM for key in keys[1:])
        is_text = is_xml(media) or (media in (FORM, MULTIPART) and not is_in_document)
        if str in shape.types and not is_text:
            count = shape.types.pop(str)
            known = responses.named(shape.name).comparable_types if shape.name else set()
            if len(known) == 1 and known <= set(_SCALARS):
                (kind,) = known
                shape.types[kind] = shape.types.get(kind, 0) + count
