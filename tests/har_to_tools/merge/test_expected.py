"""What forms and scripts require guides a call, and neither refuses it nor breaks the next run."""

from itertools import permutations

import pytest

from har_to_tools.catalog.model import Evidence, Parameter
from har_to_tools.catalog.schemas import EXPECTED, SOURCE
from har_to_tools.catalog.signature import arguments_of
from har_to_tools.client.arguments import bind_arguments
from har_to_tools.config.site import Site
from har_to_tools.errors import InputError
from har_to_tools.history.observation import Observation
from har_to_tools.merge.expected import require_expected
from har_to_tools.pipeline.update import update_catalog
from tests.support.catalogs import TEXT, catalog, operation, record
from tests.support.hars import ORIGIN

MARKED = TEXT | {EXPECTED: True}
FROM_SCRIPT = {SOURCE: "script"}
NAMED = Evidence(bundled=True)
HELD = Evidence(held=1, bundled=True)


def site(body, evidence=HELD, **fields):
    return catalog(operation("move", "POST /moves", body=body, evidence=evidence, **fields))


def sent(tools, arguments):
    return {item.key: value for item, value in bind_arguments(tools.operation("move"), tools, arguments)}


@pytest.mark.parametrize("destructive", [False, True])
def test_only_recorded_ids_are_enforced_at_any_depth(destructive):
    item = record(["item_id"], item_id=TEXT, why=MARKED, place=record(["city"], city={}) | FROM_SCRIPT)
    body, query = record(["item"], item=item, note=MARKED), [Parameter("mode", "query", MARKED)]
    tools = require_expected(site(body, destructive=destructive, parameters=query))
    assert [item.key for item in arguments_of(tools.operation("move"), tools) if item.is_expected] == ["mode", "note"]
    fields = {"item": {"item_id": "a", "place": {}}}
    for arguments in (fields, {"body": fields}):
        assert sent(tools, arguments) == arguments
    for arguments in ({"item": {"why": "a"}}, {"body": {"item": {"why": "a"}}}, {"body": fields, "other": 1}):
        with pytest.raises(InputError, match=r"item_id|'other' is not"):
            sent(tools, arguments)


def test_a_whole_body_must_select_what_to_destroy():
    tools = site(record(ids={"type": "array", "items": TEXT}) | FROM_SCRIPT, NAMED, destructive=True)
    assert sent(tools, {"body": {"ids": ["a"]}}) == {"body": {"ids": ["a"]}}
    with pytest.raises(InputError, match="Give one of ids"):
        sent(tools, {"body": {}})


@pytest.mark.parametrize("order", list(permutations(range(4))))
def test_runs_in_any_order_break_nothing_and_agree(tmp_path, order):
    runs = [
        site({}, NAMED),
        site(record(["title"], title=TEXT, item_id=TEXT) | FROM_SCRIPT, NAMED),
        site(record(["item_id"], title=MARKED, item_id=TEXT)),
        site(record(["item_id"], title=TEXT, item_id=TEXT)),
    ]
    known = None
    for index in order:
        update = update_catalog(known, Observation(require_expected(runs[index]), ORIGIN), tmp_path, Site(url=ORIGIN))
        known = update.known
        assert not update.problem
        assert [change for change in update.changes if change.breaking] == []
    arguments = arguments_of(known.catalog.operation("move"), known.catalog)
    assert {item.key: (item.required, item.is_expected) for item in arguments} == {
        "title": (False, True),
        "item_id": (True, False),
    }
