"""Decide which arguments are required. A form sends every field that it has, so being sent is not enough."""

from collections.abc import Iterator
from itertools import pairwise, repeat

from har_to_tools.catalog.model import Operation, SignIn
from har_to_tools.har.bodies import FORM, MULTIPART
from har_to_tools.har.typed_values import is_typed
from har_to_tools.infer.constants.roles import Role, is_context_name, role_of
from har_to_tools.infer.endpoint import Endpoint
from har_to_tools.infer.forms.keywords import filled_arguments
from har_to_tools.infer.paths.routes import Route
from har_to_tools.infer.response_fields import ResponseFields
from har_to_tools.infer.schemas.shape import Record, Shape
from har_to_tools.infer.schemas.writer import MIN_SAMPLES_FOR_REQUIRED
from har_to_tools.words.fields import PAGING_WORDS, is_id_name, singular_words
from har_to_tools.words.sensitive import is_secret_name
from har_to_tools.words.splitting import wordset

_ID_WORDS = wordset("id uuid guid uid pk")
_WEAK_ID_WORDS = wordset("no seq sku hash")  # these are ids only if a response gave out the value
_NO_ID = frozenset(("", "0", "-1", 0, -1))
_SWITCH_VALUES = frozenset(("0", "1", 0, 1))


def mark_required(route: Route, operation: Operation, responses: ResponseFields) -> None:
    """Set `required` in each record of the route's query and bodies."""
    endpoint = route.endpoint
    roots = [("query", endpoint.query)] if endpoint.query.types else []
    roots += zip(repeat("body"), endpoint.bodies.values())
    for location, root in roots:
        for shape in root.all_shapes():
            if record := shape.record:
                record.required = []
        if operation.effect != "read":
            _WriteIds(route, operation, responses).mark(root, is_top_level=True)
            if location == "body":
                _mark_batch(root, responses)
        elif root.record and root.record.count >= MIN_SAMPLES_FOR_REQUIRED:
            root.record.required = list(_needed_by_read(root.record, is_query=location == "query"))
    for location, root in roots:
        if root.record and root.record.required:
            values = {
                constant.name: constant.sent_value for constant in operation.constants if constant.location == location
            }
            root.record.required = [name for name in root.record.required if isinstance(values.get(name, {}), dict)]


def _mark_batch(body: Shape, responses: ResponseFields) -> None:
    """Mark a body's only field if it is a list of things to do, since the write is empty without it."""
    if body.record and len(body.record.properties) == 1 and not body.record.entries:
        (field,) = body.record.properties.values()
        # A list that records have, such as their tags, is only one of the things that can change.
        is_batch = field.items and field.items.record and not responses.named(field.name)
        if is_batch and _is_always_given(body.record, field):
            body.record.required = [field.name]


def find_expected(endpoint: Endpoint) -> Iterator[Shape]:
    """Yield what every form marked, and the objects around it. An update may need only the fields that change."""
    method = endpoint.call.method or endpoint.method
    for media, shapes, sightings in filled_arguments(endpoint):
        is_whole_record = method == "PUT" or media in (FORM, MULTIPART)
        is_new = all(field.was_empty or is_new_record for field, is_new_record in sightings)
        if method != "PATCH" and (is_whole_record or is_new) and all(field.is_required for field, _ in sightings):
            for parent, child in reversed(list(pairwise(shapes))):
                if child is parent.items:
                    continue
                if not _is_always_given(parent.record, child):
                    break
                yield child


def _is_always_given(record: Record | None, field: Shape) -> bool:
    return bool(record and field.count >= record.count and type(None) not in field.types and "" not in field.values)


def _needed_by_read(record: Record, *, is_query: bool) -> Iterator[str]:
    """A UI sends its paging and filters every time, although the API does not need them."""
    for name, shape in record.properties.items():
        is_needed = is_id_name(name)
        if is_query:
            is_paging = not PAGING_WORDS.isdisjoint(singular_words(name))
            is_needed = (is_needed or name in ("q", "query")) and not is_paging and "" not in shape.values
        if is_needed and shape.count >= record.count:
            yield name


def mark_credentials(endpoint: Endpoint, sign_in: SignIn) -> None:
    """Mark the user and the password of the sign-in, if every body had them as fields."""
    for record in filter(None, (body.record for body in endpoint.bodies.values())):
        fields = (record.properties.get(pointer.removeprefix("/")) for pointer in (sign_in.username, sign_in.password))
        names = [field.name for field in fields if field and field.count >= record.count]
        record.required = list(dict.fromkeys([*(record.required or ()), *names]))


class _WriteIds:
    """Finds the ids that every sample of a write carried. Without them, a server may act on all its records."""

    def __init__(self, route: Route, operation: Operation, responses: ResponseFields) -> None:
        self._responses = responses
        filled_in = sum(constant.location == "path" for constant in operation.constants)
        # Then something among its arguments must say what to destroy, whatever its name.
        self._needs_target = operation.destructive and len(route.parameters) == filled_in
        self._is_patch = (route.endpoint.call.method or operation.method) == "PATCH"
        self._is_update = self._is_patch or (operation.method != "PUT" and "update" in operation.name.split("_"))
        self._path_id = route.parameters[-1].name if operation.path.rstrip("/").endswith("}") else ""

    def mark(self, shape: Shape, *, is_top_level: bool = False) -> bool:
        """Mark the ids in the shape's records, and return whether a value here is incomplete without one."""
        if shape.items and self.mark(shape.items) and self._needs_target:
            return True
        record = shape.record
        if record is None:
            return False
        record.required = []
        for name, child in record.properties.items():
            if is_context_name(name) or is_secret_name(name):
                continue
            holds_id = self.mark(child) or self._is_id(name, child, is_top_level)
            is_always_given = child.count >= record.count and type(None) not in child.types
            if holds_id and is_always_given:
                record.required.append(name)
        # Once an update has its record, the ids of related records are values like any other.
        if self._is_update and ("id" in record.required or (is_top_level and self._is_patch and self._path_id)):
            record.required = [name for name in record.required if name in ("id", self._path_id)]
        return bool(record.required)

    def _is_id(self, name: str, shape: Shape, is_top_level: bool) -> bool:
        """Whether the field holds an id, or a list of ids."""
        depth, scalars = 0, shape
        while scalars.items and (depth or not shape.values):
            if scalars.items.count < scalars.types[list]:  # some of the lists were empty
                return False
            depth, scalars = depth + 1, scalars.items
        values = scalars.values
        words = tuple(word for word in singular_words(name) if not word.isdigit())
        if not values or not _NO_ID.isdisjoint(values):
            return False
        last_word = words[-1] if words else ""
        if last_word in _ID_WORDS:
            return not all(is_typed(value, is_held=False) for value in values)
        is_weak_id = last_word in _WEAK_ID_WORDS and role_of(name) is Role.ID
        if is_weak_id and not self._responses.named(name).values.isdisjoint(values):
            return True
        are_numbers = all(str(value).isdigit() for value in values)
        if (depth > 1 and are_numbers) or (is_top_level and str in scalars.types and "uuid" in scalars.formats):
            return True  # the records of a positional call, as in `"args": [[7]]`
        if not self._needs_target or role_of(name) is Role.CHOICE:
            return False
        is_selection = depth > 0 or name.endswith("[0]")
        return is_selection or is_id_name(name) or (is_top_level and are_numbers and not values <= _SWITCH_VALUES)
