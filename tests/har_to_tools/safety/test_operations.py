import itertools

import pytest

from tests.support.hars import convert_entries, entry

FORM = "application/x-www-form-urlencoded"
ROWS = [{"id": 5, "size": 3}]


def effects(folder, entries):
    return {one.target: one.effect for one in convert_entries(folder, entries).operations}


def test_no_read_covers_a_write_however_many_handlers_share_a_folder(tmp_path):
    things = ["".join(letters).title() for letters in itertools.product("bdfgk", "aeiou", "lmnprs")]
    verbs = ("select", "list", "view", "delete", "zzwq")
    entries = [entry(f"GET /app/{verb}{thing}.do", ROWS) for thing in things for verb in verbs]
    found = effects(tmp_path, entries)
    assert len(found) == 750
    assert {effect for target, effect in found.items() if "delete" in target} == {"write"}


def test_a_late_sample_that_writes_counts(tmp_path):
    reads = [entry("POST /parts/search", ROWS, body={"page": page, "oper": "list"}) for page in range(40)]
    assert effects(tmp_path, reads) == {"POST /parts/search": "read"}
    late = entry("POST /parts/search", ROWS, body={"page": 1, "oper": "del"})
    assert effects(tmp_path, [*reads, late]) == {"POST /parts/search": "write"}


@pytest.mark.parametrize(("reply", "effect"), [({"ok": True}, "unknown"), ({"id": 5, "weight": 3}, "read")])
def test_a_get_with_an_unclear_name_reads_only_if_it_gives_data(tmp_path, reply, effect):
    assert set(effects(tmp_path, [entry("GET /api/parcels/5001/zzwq", reply)]).values()) == {effect}


def test_a_request_that_passed_is_not_thereby_a_read(tmp_path):
    assert effects(tmp_path, [entry("POST /api/summary", ROWS, body={}, _cause="page")]) == {
        "POST /api/summary": "unknown"
    }


def test_a_graphql_query_reads_whatever_sent_it(tmp_path):
    sent = entry(
        "POST /graphql",
        {},
        body={"query": "query Parts { parts { id } }"},
        _held=True,
        _effect="write",
        _cause="action",
    )
    assert effects(tmp_path, [sent]) == {"POST /graphql Parts": "read"}


def test_a_value_that_only_a_writing_control_sent_makes_a_write(tmp_path):
    listing = [
        entry("POST /emp/list.do", ROWS, body=f"gubun=S&page={page}&rows=9", sent_as=FORM, _cause="page")
        for page in range(3)
    ]
    again = entry(
        "POST /emp/list.do",
        {},
        body="gubun=S&page=9&rows=9",
        sent_as=FORM,
        _held=True,
        _effect="write",
        _cause="action",
    )
    deleting = entry(
        "POST /emp/list.do",
        {},
        body="gubun=X&page=1&rows=9",
        sent_as=FORM,
        _held=True,
        _effect="write",
        _cause="action",
    )
    assert effects(tmp_path, [*listing, again]) == {"POST /emp/list.do": "read"}
    assert effects(tmp_path, [*listing, deleting]) == {"POST /emp/list.do": "write"}
