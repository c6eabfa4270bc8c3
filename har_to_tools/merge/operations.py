"""Merging several descriptions of the same operation, field by field. No other module does that.

A spec is more reliable than traffic, and traffic is more reliable than a script. Between runs, the names that
callers use stay the same. Each merge starts from one side, its base, and takes every field from it except as below.
A new field of `Operation` needs a decision in each column, and a place in this table.

                    spec + traffic     traffic + script   script calls   runs, declared     runs, recorded
    base (a dot)    the spec           the traffic        best named     the new run        the old run
    name            traffic            .                  .              .                  .
    origin          .                  .                  .              .                  new
    path            .                  script's names     .              .                  more parameters
    summary         .                  .                  .              .                  as for the path
    effect          safety             .                  safety         safety             safety
    evidence        added up           marked bundled     .              the larger         the larger
    destructive     either             .                  .              .                  either
    binding         .                  .                  .              .                  the more exact
    parameters      gaps filled        both               all            old gaps kept      both
    body            gaps filled        gaps filled        all fields     old gaps kept      merged
    responses       gaps filled        .                  .              old gaps kept      merged
    security        traffic first      .                  .              old if missed      new first
    links           spec first         .                  .              old                .
    next_steps      traffic            .                  .              old                .
    constants       spec first         .                  .              new, old if missed new, old if missed
    field_encodings spec first         .                  .              new first          new first
    charset         spec first         .                  .              new first          new first
    roles           both               .                  .              .                  .
    controls, pages spec first         .                  .              old first          old first

A "gap" is what the spec lacks or has wrong, and "safety" means that `safety.operations` decides.

Always from the base: method, tag, description, proposal. Between runs, `history.accumulate` keeps the old name,
adds the new links and steps, and sets last_seen, missed_runs, problems, argument_keys, roles and refused_roles.
Corrections are withdrawn before a merge, so uncorrected is None.
"""

from collections.abc import Callable, Iterable, Sequence

from msgspec.structs import astuple, replace

from har_to_tools.catalog.model import Evidence, Link, Operation, Parameter, Response, Schema
from har_to_tools.catalog.schemas import ADDED_FIELDS, INFERRED, resolve_reference
from har_to_tools.catalog.signature import match_path_parameters, rename_path_parameters
from har_to_tools.merge.confidence import SchemaPosition
from har_to_tools.merge.constants import add_recorded_constants, merge_run_constants
from har_to_tools.merge.findings import Mismatch
from har_to_tools.merge.mismatches import contradicted_parts, response_part
from har_to_tools.merge.schemas import SchemaMerger
from har_to_tools.merge.scripts import complete_body, complete_parameter, join_script_schemas
from har_to_tools.merge.widening import widen_parameter_schema
from har_to_tools.safety.operations import (
    effect_of_script_calls,
    effect_without_response,
    merge_run_effects,
    merge_spec_effect,
)
from har_to_tools.specs.builder import GUESSED_PARAMETER_SCHEMA
from har_to_tools.words.fields import GENERIC_IDS, singular_words

_Content = dict[str, Schema]  # a body's schemas, by media type


# A spec and traffic


def merge_spec_with_traffic(
    declared: Operation, recorded: Operation, mismatches: list[Mismatch], definitions: dict[str, Schema]
) -> Operation:
    """Prefer the spec, and use the traffic where the spec is missing or wrong.

    `declared` may already have been merged with other recorded operations that its path template matches.
    """
    contradicted = contradicted_parts(mismatches)

    parameters = _by_key(declared.parameters)
    declared_headers = {parameter.name.lower() for parameter in _parameters_in(declared, "header")}
    for parameter in recorded.parameters:
        if parameter.location == "header" and parameter.name in declared_headers:
            continue
        is_missing_or_wrong = _key(parameter) not in parameters or f"query.{parameter.name}" in contradicted
        if parameter.location != "path" and is_missing_or_wrong:
            parameters[_key(parameter)] = replace(parameter, schema=_mark_inferred(parameter.schema), required=False)

    def merge_response(from_spec: Response, from_traffic: Response) -> Response:
        is_wrong = response_part(from_traffic.status) in contradicted
        content = dict(from_spec.content)
        for media, schema in from_traffic.content.items():
            if schema and (is_wrong or _is_unspecified(from_spec.content.get(media, {}), definitions)):
                content[media] = _mark_inferred(schema)
        return replace(
            from_spec,
            samples=from_spec.samples + from_traffic.samples,
            content=content,
            headers=_merge_headers(from_spec, from_traffic),
        )

    evidence = replace(
        declared.evidence,
        observed=declared.evidence.observed + recorded.evidence.observed,
        held=declared.evidence.held + recorded.evidence.held,
    )
    roles = {*declared.roles, *recorded.roles}
    merged = replace(
        declared,
        roles=sorted(roles),
        refused_roles=sorted({*declared.refused_roles, *recorded.refused_roles} - roles),
        name=declared.name if declared.samples else recorded.name,  # the first recorded operation gives the name
        # Traffic shows the arguments and the user's rules. A spec may know that a harmless-looking call writes.
        effect=merge_spec_effect(declared, recorded),
        evidence=evidence,
        destructive=declared.destructive or recorded.destructive,
        parameters=list(parameters.values()),
        body=_complete_declared_body(declared, recorded, contradicted, definitions),
        responses=_merge_responses(declared.responses, recorded.responses, merge_response),
        security=recorded.security or declared.security,
        links=declared.links or links_for_path(recorded, declared.path),
        next_steps=declared.next_steps or recorded.next_steps,
        constants=add_recorded_constants(declared, recorded),
    )
    return _with_ui_labels(_with_encodings(merged, declared, recorded), declared, recorded)


def _complete_declared_body(
    declared: Operation, recorded: Operation, contradicted: set[str], definitions: dict[str, Schema]
) -> _Content:
    """Add the recorded body if the spec has none, or else the recorded fields that it lacks or has wrong."""
    body = dict(declared.body)
    for media, recorded_schema in recorded.body.items():
        schema = resolve_reference(body.get(media, {}), definitions)
        if recorded_schema and (not declared.body or (media in body and not schema)):
            body[media] = _mark_inferred(recorded_schema)
        elif "properties" in schema and recorded.evidence.observed:
            added = {
                name: field
                for name, field in resolve_reference(recorded_schema, definitions).get("properties", {}).items()
                if name not in schema["properties"] or f"body.{name}" in contradicted
            }
            if added:
                properties = schema["properties"] | added
                body[media] = _mark_inferred(schema | {"properties": properties, ADDED_FIELDS: sorted(added)})
    return body


def _is_unspecified(schema: Schema, definitions: dict[str, Schema]) -> bool:
    """Whether a schema says no more than "anything" or "some object"."""
    schema = resolve_reference(schema, definitions)
    has_structure = any(keyword in schema for keyword in ("properties", "additionalProperties", "anyOf"))
    return schema.get("type", "object") == "object" and not has_structure


def links_for_path(operation: Operation, path: str) -> list[Link]:
    """The operation's links, with the parameter names of another path. A link to a parameter it lacks is dropped."""
    names = match_path_parameters(operation.path, path)
    links = []
    for link in operation.links:
        if link.location != "path":
            links.append(link)
        elif link.argument in names:
            links.append(replace(link, argument=names[link.argument]))
    return links


# Traffic and scripts


def merge_traffic_with_script(recorded: Operation, scripted: Operation, definitions: dict[str, Schema]) -> Operation:
    """Take from the script the real names of path parameters, and what no request showed of the arguments."""
    uninformative_names = {
        parameter.name
        for parameter in scripted.parameters
        if parameter.schema == GUESSED_PARAMETER_SCHEMA or GENERIC_IDS.issuperset(singular_words(parameter.name))
    }
    names = match_path_parameters(recorded.path, scripted.path)
    renamed = rename_path_parameters(
        recorded, {old: new for old, new in names.items() if new not in uninformative_names}
    )
    recorded_names = {parameter.name for parameter in recorded.parameters}
    query = _by_key(_parameters_in(scripted, "query"))
    parameters = [
        replace(parameter, schema=complete_parameter(parameter, query[_key(parameter)].schema, definitions))
        if _key(parameter) in query
        else parameter
        for parameter in renamed.parameters
    ]
    # A list in a query is often sent as `name[]`, and an object as `name[key]`.
    recorded_names |= {name.partition("[")[0] for name in recorded_names}
    parameters += [parameter for parameter in query.values() if parameter.name not in recorded_names]
    # A named call without known arguments may well have none.
    sent = {media: schema for media, schema in scripted.body.items() if schema or not scripted.binding.call}
    body = {media: complete_body(schema, sent.get(media), definitions) for media, schema in recorded.body.items()}
    return replace(renamed, parameters=parameters, body=body, evidence=replace(recorded.evidence, bundled=True))


def merge_script_calls(calls: Sequence[Operation]) -> Operation:
    """Merge the calls that scripts make to one route. The result has the best parameter names, and every argument."""

    def guessed_names(call: Operation) -> int:
        return sum(parameter.schema == GUESSED_PARAMETER_SCHEMA for parameter in call.parameters)

    best_named = min(calls, key=lambda call: (guessed_names(call), call.path))
    query: dict[str, Schema] = {}
    body: _Content = {}
    for call in calls:
        for parameter in _parameters_in(call, "query"):
            query[parameter.name] = join_script_schemas(query.get(parameter.name, {}), parameter.schema)
        for media, schema in call.body.items():
            body[media] = join_script_schemas(body.get(media, {}), schema)
    # JSON is only assumed for a body that could not be read.
    body = {media: schema for media, schema in body.items() if schema} or body

    return replace(
        best_named,
        effect=effect_of_script_calls(calls),
        parameters=[
            *_parameters_in(best_named, "path"),
            *(Parameter(name, "query", query[name]) for name in sorted(query)),
        ],
        body=body,
    )


# Two runs


def merge_runs(old: Operation, new: Operation, merger: SchemaMerger) -> Operation:
    """Merge what earlier runs knew of an operation with what a new run shows. The caller adds the new links."""
    if new.evidence.declared:
        return _merge_declared_runs(old, new, merger)
    if old.evidence.declared or (old.samples and not new.samples):  # the new run has a less reliable source
        return replace(old, origin=new.origin, evidence=_max_evidence(old, new))
    if old.samples:
        return _merge_recorded_runs(old, new, merger)
    return import_operation(new, merger)


def import_operation(new: Operation, merger: SchemaMerger) -> Operation:
    """Take an operation from a new run as it is, with the types that it uses. The caller adds links and steps."""
    return replace(new.with_schemas(merger.import_schema), links=[], next_steps=[])


def _merge_declared_runs(old: Operation, new: Operation, merger: SchemaMerger) -> Operation:
    """The new spec replaces the old one completely. What traffic added to it accumulates."""
    parameters = {
        key: replace(parameter, schema=merger.import_schema(parameter.schema))
        for key, parameter in _by_key(new.parameters).items()
    }
    for parameter in old.parameters:
        if INFERRED in parameter.schema:
            parameters.setdefault(_key(parameter), parameter)

    def spec_order_then_name(parameter: Parameter) -> str:
        return parameter.name if INFERRED in parameter.schema else ""

    def merge_content(old_content: _Content, new_content: _Content, samples: int, *, is_request: bool) -> _Content:
        content = {media: schema for media, schema in old_content.items() if INFERRED in schema}
        for media, schema in new_content.items():
            position = SchemaPosition.of_body(old, new, media, is_request=is_request)
            content[media] = _merge_declared_schema(
                old_content.get(media, {}), schema, position, merger, has_samples=samples > 0
            )
        return content

    def merge_response(old_response: Response, new_response: Response) -> Response:
        content = merge_content(old_response.content, new_response.content, new_response.samples, is_request=False)
        samples = max(old_response.samples, new_response.samples)
        return replace(
            new_response, samples=samples, content=content, headers=_merge_headers(new_response, old_response)
        )

    recorded_responses = [response for response in old.responses if response.samples]
    responses = _merge_responses(recorded_responses, new.responses, merge_response)

    effect, security = new.effect, new.security
    if new.samples:
        effect = merge_run_effects(old, new)
    elif old.samples:  # the new run's traffic missed it
        effect, security = effect_without_response(old, new), old.security

    merged = replace(
        new,
        effect=effect,
        evidence=_max_evidence(old, new),
        parameters=sorted(parameters.values(), key=spec_order_then_name),
        body=merge_content(old.body, new.body, new.samples, is_request=True),
        responses=responses,
        security=security,
        links=old.links,
        next_steps=old.next_steps,
        constants=merge_run_constants(old, new, new.path),
    )
    if old.samples:  # otherwise the old encodings are only the old spec's
        merged = _with_encodings(merged, new, old)
    return _with_ui_labels(merged, old, new)


def _merge_declared_schema(
    old: Schema, new: Schema, position: SchemaPosition, merger: SchemaMerger, *, has_samples: bool
) -> Schema:
    """Merge two versions of a declared operation's body. Each comes from the spec, or was inferred from traffic."""
    if INFERRED in new:
        merged = _mark_inferred(merger.merge(old, new, position) if INFERRED in old else merger.import_schema(new))
        if added_names := sorted({*old.get(ADDED_FIELDS, ()), *new.get(ADDED_FIELDS, ())}):
            merged[ADDED_FIELDS] = added_names
        return merged
    if INFERRED not in old:
        return new
    if ADDED_FIELDS in old:  # keep them: this run's requests just did not have them
        declared = resolve_reference(new, merger.declared_types)
        added = {name: field for name, field in old["properties"].items() if name in old[ADDED_FIELDS]}
        return old | declared | {"properties": declared.get("properties", {}) | added}
    return new if has_samples else old  # samples that fit the spec show that it is right now


def _merge_recorded_runs(old: Operation, new: Operation, merger: SchemaMerger) -> Operation:
    """Add up the samples of both. Names, descriptions and path parameters stay the same, since callers use them."""
    old_in_path, new_in_path = _parameters_in(old, "path"), _parameters_in(new, "path")
    more_general = new if len(new_in_path) > len(old_in_path) else old
    if len(old_in_path) == len(new_in_path):
        path_parameters = [_merge_parameter(*pair, merger) for pair in zip(old_in_path, new_in_path, strict=True)]
    else:
        path_parameters = _parameters_in(more_general, "path")

    def merge_content(old_content: _Content, new_content: _Content, *, is_request: bool) -> _Content:
        content = dict(old_content)
        for media, schema in new_content.items():
            if not old_content.get(media):
                content[media] = merger.import_schema(schema)
            elif schema:
                position = SchemaPosition.of_body(old, new, media, is_request=is_request)
                content[media] = merger.merge(old_content[media], schema, position)
        if len(content) > 1:
            content.pop("*/*", None)  # a known media type replaces the wildcard
        return {media: content[media] for media in sorted(content)}

    def merge_response(old_response: Response, new_response: Response) -> Response:
        content = merge_content(old_response.content, new_response.content, is_request=False)
        samples = max(old_response.samples, new_response.samples)
        return Response(new_response.status, samples, content, headers=_merge_headers(new_response, old_response))

    responses = _merge_responses(old.responses, new.responses, merge_response)
    only_old_locates_arguments = old.binding.arguments_key and not new.binding.arguments_key
    merged = replace(
        old,
        origin=new.origin,
        path=more_general.path,
        summary=more_general.summary,
        effect=merge_run_effects(old, new),
        evidence=_max_evidence(old, new),
        destructive=old.destructive or new.destructive,
        binding=old.binding if only_old_locates_arguments else new.binding,
        parameters=[*path_parameters, *_merge_query_and_headers(old, new, merger)],
        body=merge_content(old.body, new.body, is_request=True),
        responses=responses,
        security=new.security or old.security,
        constants=merge_run_constants(old, new, more_general.path),
    )
    return _with_ui_labels(_with_encodings(merged, new, old), old, new)


def _merge_query_and_headers(old: Operation, new: Operation, merger: SchemaMerger) -> list[Parameter]:
    """The parameters of both runs, each kind sorted by name. One that only one run had is optional."""
    parameters = []
    for location in ("query", "header"):
        old_parameters, new_parameters = _by_key(_parameters_in(old, location)), _by_key(_parameters_in(new, location))
        for key in sorted(old_parameters | new_parameters):
            if key not in new_parameters:
                parameters.append(replace(old_parameters[key], required=False))
            elif key not in old_parameters:
                schema = merger.import_schema(new_parameters[key].schema)
                parameters.append(replace(new_parameters[key], schema=schema, required=False))
            else:
                parameters.append(_merge_parameter(old_parameters[key], new_parameters[key], merger))
    return parameters


def _merge_parameter(old: Parameter, new: Parameter, merger: SchemaMerger) -> Parameter:
    if old.is_document != new.is_document:  # a document may also be given as text
        schema = merger.import_schema(new.schema) if new.is_document else old.schema
    else:
        schema = merger.merge(old.schema, new.schema, SchemaPosition(is_request=True, is_free_form=True))
        if not old.is_document and ("anyOf" in schema or not old.schema):  # it is text, so one type can cover both
            schema = widen_parameter_schema(old.schema, new.schema)
    return replace(old, schema=schema, required=old.required and new.required, encoding=old.encoding or new.encoding)


def _max_evidence(old: Operation, new: Operation) -> Evidence:
    return Evidence(*map(max, astuple(old.evidence), astuple(new.evidence)))


# What the merges share


def _merge_responses(
    first: Iterable[Response], second: Iterable[Response], merge: Callable[[Response, Response], Response]
) -> list[Response]:
    """Join two lists of responses by status, with the error codes of both.

    `merge` is called for each response of `second`. Where `first` lacks that status, it gets an empty response.
    """
    by_status = {response.status: response for response in first}
    for response in second:
        counterpart = by_status.get(response.status, Response(response.status, samples=0))
        error_codes = sorted({*counterpart.error_codes, *response.error_codes})
        by_status[response.status] = replace(merge(counterpart, response), error_codes=error_codes)
    return [by_status[status] for status in sorted(by_status)]


def _merge_headers(preferred: Response, fallback: Response) -> dict[str, Schema]:
    """The headers of both responses. A spec may spell a name in another case."""
    names = set(map(str.lower, preferred.headers))
    return preferred.headers | {name: schema for name, schema in fallback.headers.items() if name.lower() not in names}


def _with_encodings(merged: Operation, preferred: Operation, fallback: Operation) -> Operation:
    """Set how the fields of a form are written, and in which charset."""
    field_encodings = fallback.field_encodings | preferred.field_encodings
    return replace(merged, field_encodings=field_encodings, charset=preferred.charset or fallback.charset)


def _with_ui_labels(merged: Operation, preferred: Operation, fallback: Operation) -> Operation:
    """Set the labels of the controls and pages that send the operation."""
    return replace(merged, controls=preferred.controls or fallback.controls, pages=preferred.pages or fallback.pages)


def _key(parameter: Parameter) -> tuple[str, str]:
    return parameter.location, parameter.name


def _by_key(parameters: Iterable[Parameter]) -> dict[tuple[str, str], Parameter]:
    return {_key(parameter): parameter for parameter in parameters}


def _parameters_in(operation: Operation, location: str) -> list[Parameter]:
    return [parameter for parameter in operation.parameters if parameter.location == location]


def _mark_inferred(schema: Schema) -> Schema:
    """A copy that is marked as coming from traffic, for use in a declared operation."""
    return schema | {INFERRED: True}
