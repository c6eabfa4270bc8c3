"""Remove from a request's shapes the evidence that the crawler made up itself."""

from har_to_tools.har.typed_values import is_typed
from har_to_tools.infer.response_fields import ResponseFields
from har_to_tools.infer.schemas.shape import Shape
from har_to_tools.words.fields import is_id_name

_SCALARS = (str, float, bool)


def forget_typed_values(root: Shape, responses: ResponseFields, *, is_held: bool, is_text: bool) -> None:
    """Forget the type and format of each field that only ever had typed values, in place.

    A response's field of the same name then gives the type, if there is one. `is_text` means a query or a form.
    """
    for _, shape in root.walk():
        may_be_filler = is_held and not is_id_name(shape.name)
        typed = {value for value in shape.values if is_typed(value, is_held=may_be_filler)}
        shape.values -= typed
        if not typed or shape.values - {""} or shape is root:
            continue
        shape.formats = ()
        if int in shape.types:  # the app made a number of it, but the next one need not be whole
            shape.types[float] = shape.types.get(float, 0) + shape.types.pop(int)
        if str in shape.types and not is_text:
            count = shape.types.pop(str)
            fields = responses.named(shape.name) if shape.name else []
            known = {kind for field in fields for kind in field.comparable_types}
            if len(known) == 1 and known <= set(_SCALARS):
                kind = known.pop()
                shape.types[kind] = shape.types.get(kind, 0) + count
