"""Adding the guesses from kin to a finished catalog. `catalog.kin.without_kin` undoes it."""

from itertools import repeat

from msgspec.structs import replace

from har_to_tools.catalog.model import Catalog, Operation
from har_to_tools.catalog.schemas import types_used_by
from har_to_tools.merge.kin.blanks import BlankFiller
from har_to_tools.merge.kin.bodies import BodyGuesser
from har_to_tools.merge.kin.paths import PathGuesser
from har_to_tools.merge.kin.places import find_places
from har_to_tools.merge.kin.records import Records, Types, find_reply
from har_to_tools.merge.kin.responses import ResponseGuesser


def add_kin(catalog: Catalog) -> Catalog:
    """Return the catalog with its gaps filled from related operations. It must have no guesses or corrections yet.

    What a spec describes is left as it is, and so is the sign-in, which the client builds from its schemas.
    """

    def is_open(operation: Operation) -> bool:
        return not operation.evidence.declared and not catalog.is_sign_in_operation(operation)

    operations = catalog.operations
    if not any(map(is_open, operations)):
        return catalog
    places = find_places(operations)

    # Types come first, so that the records that are then copied have them.
    types = Types(catalog.schemas)
    replies = list(map(find_reply, operations, places, repeat(types)))
    blanks = BlankFiller(operations, places, replies, types)
    closed = types_used_by((operation for operation in operations if not is_open(operation)), catalog.schemas)
    types = Types(
        {name: closed.get(name) or blanks.fill_type(name, schema) for name, schema in catalog.schemas.items()}
    )
    operations = [
        blanks.fill_operation(operation, place, reply) if is_open(operation) else operation
        for operation, place, reply in zip(operations, places, replies, strict=True)
    ]
    del blanks

    replies = list(map(find_reply, operations, places, repeat(types)))
    records = Records(replies, types)
    responses = ResponseGuesser(operations, places, replies, records, types)
    bodies = BodyGuesser(operations, places, records, types)
    paths = PathGuesser(operations, types)
    operations = [
        paths.add_ids(bodies.add_fields(responses.add_response(operation, place), place))
        if is_open(operation)
        else operation
        for operation, place in zip(operations, places, strict=True)
    ]
    return replace(catalog, operations=operations, schemas=types.definitions)
