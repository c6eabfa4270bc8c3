"""Recorded values against a spec's schemas, with a validator as the judge."""

import json

from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from har_to_tools.catalog.templates import Router
from har_to_tools.har.reader import Exchange
from har_to_tools.har.request import Request
from har_to_tools.merge.mismatches import find_mismatches
from tests.support.catalogs import operation

URL, JSON = "https://shop.example", "application/json"
PLAIN = st.sampled_from(
    [
        *({"type": kind} for kind in ("string", "integer", "number", "boolean")),
        {"type": ["number", "null"]},
        {"type": "string", "enum": ["open"]},
        {"type": "number", "enum": [2.5]},
        {"type": "integer", "enum": [7]},
        {},
    ]
)
SCHEMAS = PLAIN | st.lists(PLAIN, min_size=2, max_size=2).map(lambda options: {"anyOf": options})
VALUES = st.sampled_from(["open", "", 7, 8, 7.0, 8.0, 2.5, 3.5, True, False, [], {}])


@settings(max_examples=500)
@given(SCHEMAS, VALUES | st.none())
def test_a_value_is_a_mismatch_only_if_its_schema_refuses_it(schema, value):
    reply = {"type": "object", "properties": {"a": schema, "b": {"type": "array", "items": {"$ref": "#/$defs/B"}}}}
    declared = operation("get_order", "GET /order", origin=URL, response=reply)
    body = json.dumps({"a": value, "b": [value]})
    exchange = Exchange(Request("GET", f"{URL}/order"), 200, JSON, body, [], "xhr", False, "", {})
    places = [mismatch.place for mismatch in find_mismatches([exchange], Router([declared]), {"B": schema})]
    assert places == ([] if Draft202012Validator(schema).is_valid(value) else ["reply.a", "reply.b[]"])
