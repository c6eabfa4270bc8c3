"""Merging two descriptions of one operation."""

import re

from har_to_tools.catalog.model import Evidence, Operation, Parameter
from har_to_tools.har.bodies import JSON
from har_to_tools.merge import operations
from har_to_tools.merge.operations import merge_script_calls
from har_to_tools.specs.builder import GUESSED_PARAMETER_SCHEMA


def script_call(path, effect, parameters, body):
    evidence = Evidence(bundled=True)
    return Operation("find", "POST", "", path, "", "", effect, evidence, parameters=parameters, body={JSON: body})


def test_the_table_of_merge_rules_covers_every_field_of_an_operation():
    assert set(Operation.__struct_fields__) <= set(re.findall(r"\w+", operations.__doc__))


def test_calls_to_one_route_give_the_best_names_and_every_argument():
    guessed = [Parameter("id", "path", dict(GUESSED_PARAMETER_SCHEMA), True), Parameter("sort", "query", {})]
    named = [Parameter("shop", "path", {"type": "string"}, True), Parameter("page", "query", {})]
    first = script_call("/shops/{id}", "unknown", guessed, {"type": "object", "properties": {"city": {}}})
    second = script_call("/shops/{shop}", "read", named, {"type": "object", "properties": {"name": {}}})

    merged = merge_script_calls([first, second])
    assert (merged.path, merged.effect) == ("/shops/{shop}", "unknown")
    assert [parameter.name for parameter in merged.parameters] == ["shop", "page", "sort"]
    assert list(merged.body[JSON]["properties"]) == ["city", "name"]
    assert merge_script_calls([first, script_call("/shops/{shop}", "read", named, {})]).body == first.body
