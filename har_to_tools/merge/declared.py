"""A declared operation from run to run. The spec's part is replaced whole; what traffic added to it accumulates."""

from msgspec.structs import replace

from har_to_tools.catalog.model import Operation, Response, Schema
from har_to_tools.catalog.schemas import ADDED_FIELDS, INFERRED, resolved
from har_to_tools.merge.confidence import Place
from har_to_tools.merge.schemas import Folder
from har_to_tools.safety.verdict import Effect


def redeclared(old: Operation, new: Operation, folder: Folder, effect: Effect) -> Operation:
    """`effect` holds if this run saw the operation."""

    def piece(before: Schema, after: Schema, place: Place, is_sampled: bool) -> Schema:
        if INFERRED in after:
            added = sorted({*before.get(ADDED_FIELDS, ()), *after.get(ADDED_FIELDS, ())})
            folded = folder.fold(before, after, place) if INFERRED in before else folder.adopt(after)
            return folded | {INFERRED: True} | ({ADDED_FIELDS: added} if added else {})
        if INFERRED not in before:
            return after
        if ADDED_FIELDS in before:  # this run's requests merely lacked them
            own = resolved(after, folder.stated)
            fields = {name: one for name, one in before["properties"].items() if name in before[ADDED_FIELDS]}
            return before | own | {"properties": own.get("properties", {}) | fields}
        return after if is_sampled else before

    def content(
        before: dict[str, Schema], after: dict[str, Schema], samples: int, *, is_request: bool
    ) -> dict[str, Schema]:
        pieces = {
            media: piece(before.get(media, {}), one, Place.of(old, new, media, is_request=is_request), samples > 0)
            for media, one in after.items()
        }
        return {media: schema for media, schema in before.items() if INFERRED in schema} | pieces

    parameters = {(one.location, one.name): one for one in new.parameters}
    for key, one in parameters.items():
        parameters[key] = replace(one, schema=folder.adopt(one.schema))
    for one in old.parameters:
        if INFERRED in one.schema:
            parameters.setdefault((one.location, one.name), one)
    responses = {one.status: one for one in old.responses if one.samples}
    for answer in new.responses:
        earlier = responses.get(answer.status, Response(answer.status, 0))
        responses[answer.status] = replace(
            answer,
            samples=max(earlier.samples, answer.samples),
            content=content(earlier.content, answer.content, answer.samples, is_request=False),
            error_codes=sorted({*earlier.error_codes, *answer.error_codes}),
        )
    is_missed = old.samples and not new.samples
    return replace(
        new,
        effect=old.effect if is_missed and new.effect != "write" else effect,
        parameters=sorted(parameters.values(), key=lambda one: one.name if INFERRED in one.schema else ""),
        body=content(old.body, new.body, new.samples, is_request=True),
        responses=[responses[status] for status in sorted(responses)],
        security=old.security if is_missed else new.security,
        links=old.links,
        controls=old.controls or new.controls,
        pages=old.pages or new.pages,
    )
