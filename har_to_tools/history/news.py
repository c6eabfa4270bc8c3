"""Telling the changes that are news to a reader from the details that differ between any two crawls.

Crawls of an unchanged API see other labels, links, counts, headers and optional fields, and hold other writes.
"""

from collections.abc import Iterable
from typing import Any

import msgspec
from msgspec.structs import replace

from har_to_tools.catalog.constants import keys_and_texts
from har_to_tools.catalog.kin import without_kin
from har_to_tools.catalog.model import Catalog, Operation, Schema
from har_to_tools.catalog.schemas import (
    CORRECTED,
    all_schemas,
    field_names,
    map_children,
    pointer_keys,
    types_used_by,
    without_bookkeeping,
)
from har_to_tools.history.diff import Change


def has_news(changes: Iterable[Change], catalog: Catalog) -> bool:
    """Whether `diff` found more than an effect that depends on the crawl."""
    disputed = {operation.name for operation in catalog.operations if _has_disputed_effect(operation)}
    return any(change.field or change.kind != "changed" or change.operation not in disputed for change in changes)


def api_facts(catalog: Catalog) -> Any:
    """Return what is news although `diff` may leave it out: operations, descriptions, credentials and new fields.

    Where a spec describes an operation, a field that only traffic shows is no news.
    """
    catalog = without_kin(catalog)
    undeclared = [operation for operation in catalog.operations if not operation.evidence.declared]
    effects = {item.name: "read" if _has_disputed_effect(item) else item.effect for item in catalog.operations}
    facts = {
        "operations": {item.name: (item.key, item.description, effects[item.name]) for item in catalog.operations},
        "parameters": {item.name: {parameter.name for parameter in item.parameters} for item in undeclared},
        "fields": {item.name: field_names(item.schemas) for item in undeclared},
        "fields of types": field_names(types_used_by(undeclared, catalog.schemas).values()),
        "credentials": (catalog.security, catalog.sign_in),
    }
    if roles := {item.name: item.roles for item in catalog.operations if item.roles}:
        facts["roles"] = roles
    return msgspec.to_builtins(facts, order="deterministic")


def added_knowledge(catalog: Catalog) -> Any:
    """Return what did not come from a crawl: corrections, a model's descriptions and learned responses."""
    knowledge = {
        operation.name: (
            operation.proposal,
            [response.status for response in operation.responses if response.is_learned],
            operation.uncorrected
            and [
                {keyword: schema.get(keyword) for keyword in schema[CORRECTED]}
                for schema in all_schemas(operation.schemas)
                if CORRECTED in schema
            ],
        )
        for operation in catalog.operations
    }
    return msgspec.to_builtins(knowledge, order="deterministic")


def published_texts(catalog: Catalog) -> set[tuple[str, str]]:
    """Return each text of the catalog, with its place. A new one is no news, but a lost one may have been a leak.

    A text is lost once it is nowhere. The place counts only if fields are hidden, as that may be in just one type.
    """
    parts: dict[str, Any] = {f"type {name}": _plain_schema(schema) for name, schema in catalog.schemas.items()}
    parts |= {operation.name: _plain_operation(operation) for operation in catalog.operations}
    parts[""] = replace(catalog, operations=[], schemas={}, changed_on="")
    return {
        (place if catalog.has_hidden_fields else "", text)
        for place, part in parts.items()
        for text, _ in keys_and_texts(msgspec.to_builtins(part))
    }


def _has_disputed_effect(operation: Operation) -> bool:
    """The gate lets some reads pass from one control and holds them from another."""
    return bool(operation.evidence.observed and operation.evidence.held and not operation.uncorrected)


def _plain_operation(operation: Operation) -> Any:
    """Return the operation without our own words that come and go, and with the keys of its pointers."""
    keys = [key for link in operation.links for key in pointer_keys(link.pointer)]
    keys += [key for step in operation.next_steps for passed in step.ids for key in passed.field_names]
    plain = replace(operation, effect="read", links=[], next_steps=[], last_seen="", missed_runs=0, problems=[])
    return plain.with_schemas(_plain_schema), keys


def _plain_schema(schema: Schema) -> Schema:
    """A type is named after a field or an operation, so its name is no text of its own."""
    return map_children(
        {key: value for key, value in without_bookkeeping(schema).items() if key != "$ref"}, _plain_schema
    )
