"""One operation from two sources. A spec's word stands, except where traffic showed it silent or wrong."""

import re

from msgspec.structs import replace

from har_to_tools.catalog.model import Link, Operation, Response, Schema
from har_to_tools.catalog.schemas import ADDED_FIELDS, INFERRED, resolved
from har_to_tools.catalog.signature import slot_names, with_slot_names
from har_to_tools.merge.findings import Disagreement
from har_to_tools.safety.operations import effect_with_spec
from har_to_tools.specs.builder import GUESSED
from har_to_tools.words.fields import GENERIC_IDS, nouns


def amended(
    stated: Operation, seen: Operation, disputes: list[Disagreement], definitions: dict[str, Schema]
) -> Operation:
    # A response with one more field still fits its spec. An error with one is most likely of another format.
    grave = (one.place for one in disputes if one.kind != "field" or one.place.startswith("error"))
    wrong = {re.sub(r"^(reply|error|\w+\.[^.\[]+).*", r"\1", place) for place in grave}
    parameters = {(one.location, one.name): one for one in stated.parameters}
    for one in seen.parameters:
        if one.location != "path" and ((one.location, one.name) not in parameters or f"query.{one.name}" in wrong):
            parameters[one.location, one.name] = replace(one, schema=_inferred(one.schema), required=False)
    responses = {one.status: one for one in stated.responses}
    for answer in seen.responses:
        own = responses.get(answer.status, Response(answer.status, 0))
        part = "reply" if answer.status < 300 else "error"
        content = own.content | {
            media: _inferred(schema)
            for media, schema in answer.content.items()
            if schema and (part in wrong or _says_nothing(own.content.get(media, {}), definitions))
        }
        codes = sorted({*own.error_codes, *answer.error_codes})
        responses[answer.status] = replace(
            own, samples=own.samples + answer.samples, content=content, error_codes=codes
        )
    evidence = stated.evidence
    is_first = not stated.samples
    return replace(
        stated,
        name=seen.name if is_first else stated.name,
        # Traffic knows the arguments and the user's rules; a spec may know that a harmless-looking call writes.
        effect=effect_with_spec(stated, seen),
        destructive=stated.destructive or seen.destructive,
        evidence=replace(
            evidence, observed=evidence.observed + seen.evidence.observed, held=evidence.held + seen.evidence.held
        ),
        parameters=list(parameters.values()),
        body=_body(stated, seen, wrong, definitions),
        responses=[responses[status] for status in sorted(responses)],
        security=seen.security or stated.security,
        links=stated.links or _links(seen, stated.path),
        controls=stated.controls or seen.controls,
        pages=stated.pages or seen.pages,
    )


def _inferred(schema: Schema) -> Schema:
    return schema | {INFERRED: True}


def _says_nothing(schema: Schema, definitions: dict[str, Schema]) -> bool:
    own = resolved(schema, definitions)
    return own.get("type", "object") == "object" and own.keys().isdisjoint(
        ("properties", "additionalProperties", "anyOf")
    )


def _body(stated: Operation, seen: Operation, wrong: set[str], definitions: dict[str, Schema]) -> dict[str, Schema]:
    body = dict(stated.body)
    for media, schema in seen.body.items():
        own, fields = resolved(body.get(media, {}), definitions), resolved(schema, definitions).get("properties", {})
        if schema and (not stated.body or (media in body and not own)):
            body[media] = _inferred(schema)
        elif "properties" in own and seen.evidence.observed:
            more = {key: one for key, one in fields.items() if key not in own["properties"] or f"body.{key}" in wrong}
            body |= (
                {media: _inferred(own | {"properties": own["properties"] | more, ADDED_FIELDS: sorted(more)})}
                if more
                else {}
            )
    return body


def _links(seen: Operation, path: str) -> list[Link]:
    names = slot_names(seen.path, path)
    return [
        replace(link, argument=names[link.argument]) if link.location == "path" else link
        for link in seen.links
        if link.location != "path" or link.argument in names
    ]


def with_script(seen: Operation, bundled: Operation) -> Operation:
    """The code gives the true names of parameters, and those that no recorded request had."""
    guessed = {
        one.name for one in bundled.parameters if one.schema == GUESSED or GENERIC_IDS.issuperset(nouns(one.name))
    }
    names = {old: new for old, new in slot_names(seen.path, bundled.path).items() if new not in guessed}
    renamed = with_slot_names(seen, names)
    known = {one.name for one in seen.parameters}
    added = [one for one in bundled.parameters if one.location == "query" and one.name not in known]
    return replace(renamed, parameters=renamed.parameters + added, evidence=replace(seen.evidence, bundled=True))
