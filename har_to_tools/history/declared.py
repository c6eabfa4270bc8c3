"""A declared operation from run to run. The spec's part is replaced whole; what traffic added to it accumulates."""

from msgspec.structs import replace

from har_to_tools.catalog.model import Operation, Response, Schema
from har_to_tools.catalog.schemas import INFERRED
from har_to_tools.history.evidence import Place
from har_to_tools.history.folding import Folder


def redeclared(old: Operation, new: Operation, folder: Folder) -> Operation:
    def piece(before: Schema, after: Schema, place: Place) -> Schema:
        if INFERRED not in after:
            return before if INFERRED in before and not new.samples else after
        return (folder.fold(before, after, place) if INFERRED in before else folder.adopt(after)) | {INFERRED: True}

    def content(before: dict[str, Schema], after: dict[str, Schema], *, is_request: bool) -> dict[str, Schema]:
        added = {media: schema for media, schema in before.items() if INFERRED in schema}
        return added | {
            media: piece(before.get(media, {}), schema, Place.of(old, new, media, is_request=is_request))
            for media, schema in after.items()
        }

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
            content=content(earlier.content, answer.content, is_request=False),
            error_codes=sorted({*earlier.error_codes, *answer.error_codes}),
        )
    is_missed = old.samples and not new.samples
    return replace(
        new,
        effect=old.effect if is_missed and new.effect != "write" else new.effect,
        parameters=sorted(parameters.values(), key=lambda one: one.name if INFERRED in one.schema else ""),
        body=content(old.body, new.body, is_request=True),
        responses=[responses[status] for status in sorted(responses)],
        security=old.security if is_missed else new.security,
        links=old.links,
        controls=old.controls or new.controls,
        pages=old.pages or new.pages,
    )
