"""The effect that an operation gets from a recording."""

import itertools

import pytest

from tests.support.hars import convert_entries, entry

FORM = "application/x-www-form-urlencoded"
ROWS = [{"id": 5, "size": 3}]


def effects(directory, entries):
    return {operation.target: operation.effect for operation in convert_entries(directory, entries).operations}


def test_a_write_is_not_merged_into_a_read_however_many_handlers_share_a_path(tmp_path):
    things = ["".join(letters).title() for letters in itertools.product("bdfgk", "aeiou", "lmnprs")]
    verbs = ("select", "list", "view", "delete", "zzwq")
    entries = [entry(f"GET /app/{verb}{thing}.do", ROWS) for thing in things for verb in verbs]
    effect_by_target = effects(tmp_path, entries)
    assert len(effect_by_target) == 750
    assert {effect for target, effect in effect_by_target.items() if "delete" in target} == {"write"}


def test_a_late_sample_that_writes_counts(tmp_path):
    reads = [entry("POST /parts/search", ROWS, body={"page": page, "oper": "list"}) for page in range(40)]
    assert effects(tmp_path, reads) == {"POST /parts/search": "read"}
    late = entry("POST /parts/search", ROWS, body={"page": 1, "oper": "del"})
    assert effects(tmp_path, [*reads, late]) == {"POST /parts/search": "write"}


@pytest.mark.parametrize(("response", "effect"), [({"ok": True}, "unknown"), ({"id": 5, "weight": 3}, "read")])
def test_a_get_with_an_unclear_name_reads_only_if_it_gives_data(tmp_path, response, effect):
    assert set(effects(tmp_path, [entry("GET /api/parcels/5001/zzwq", response)]).values()) == {effect}


def test_passing_the_gate_does_not_make_a_request_a_read(tmp_path):
    assert effects(tmp_path, [entry("POST /api/summary", ROWS, body={}, _cause="page")]) == {
        "POST /api/summary": "unknown"
    }


def test_a_graphql_query_is_a_read_whatever_its_cause(tmp_path):
    held_query = entry(
        "POST /graphql",
        {},
        body={"query": "query Parts { parts { id } }"},
        _held=True,
        _effect="write",
        _cause="action",
    )
    assert effects(tmp_path, [held_query]) == {"POST /graphql Parts": "read"}


def test_a_value_that_only_a_writing_control_sent_makes_a_write(tmp_path):
    listing = [
        entry("POST /emp/list.do", ROWS, body=f"gubun=S&page={page}&rows=9", sent_as=FORM, _cause="page")
        for page in range(3)
    ]
    held_listing = entry(
        "POST /emp/list.do",
        {},
        body="gubun=S&page=9&rows=9",
        sent_as=FORM,
        _held=True,
        _effect="write",
        _cause="action",
    )
    held_delete = entry(
        "POST /emp/list.do",
        {},
        body="gubun=X&page=1&rows=9",
        sent_as=FORM,
        _held=True,
        _effect="write",
        _cause="action",
    )
    assert effects(tmp_path, [*listing, held_listing]) == {"POST /emp/list.do": "read"}
    assert effects(tmp_path, [*listing, held_delete]) == {"POST /emp/list.do": "write"}
