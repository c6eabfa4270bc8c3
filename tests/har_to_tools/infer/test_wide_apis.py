"""An API with many operations is searched through indexes, which must find what a small one's search finds."""

import gc

from har_to_tools import convert
from har_to_tools.infer.endpoint import Endpoint
from har_to_tools.infer.schemas.shape import Shape
from har_to_tools.memory import without_cycle_collection
from har_to_tools.words.splitting import split_words
from tests.support.hars import entry, write_har

NOUNS = """order product invoice project ticket article review shipment coupon vendor payment channel device course
badge budget campaign contract discount expense""".split()


def records(noun):
    """Every kind of record has the same small ids."""
    yield entry(f"GET /api/{noun}s", [{"id": number} for number in (1, 2, 3)])
    yield entry(f"GET /api/{noun}s/2", {"id": 2})


def test_a_small_id_is_named_after_its_own_records_and_linked_to_them(tmp_path):
    entries = [item for noun in NOUNS for item in records(noun)]
    entries.append(entry("GET /api/lookup/3", {"serial_no": 3}))
    entries.append(entry("GET /api/feed", [{"parentTicketId": 1}]))
    entries.append(entry("POST /api/notes", body={"parent_ticket_id": 1}))
    catalog = convert(write_har(tmp_path / "wide.har", entries))
    for noun in NOUNS:
        links = catalog.operation(f"get_{noun}").links
        assert (links[0].argument, links[0].operation, links[0].pointer) == (f"{noun}_id", f"list_{noun}s", "/0/id")
    assert catalog.find(search="lookup")[0].path == "/api/lookup/{serial_no}"
    assert "list_tickets" in [link.operation for link in catalog.operation("create_note").links]


def test_a_header_that_repeats_a_response_is_no_constant_however_many_are_checked(tmp_path):
    entries = [entry(f"GET /api/{noun}s", {"screen": noun}, headers={f"x-{noun}-pane": noun}) for noun in NOUNS]
    entries.append(entry("GET /api/widgets", {"screen": "other"}, headers={"x-widget-pane": "compact"}))
    catalog = convert(write_har(tmp_path / "wide.har", entries))
    assert [operation.name for operation in catalog.operations if operation.constants] == ["list_widgets"]


def test_the_endpoints_are_freed_without_the_garbage_collector(tmp_path):
    def count():
        return sum(isinstance(item, Endpoint | Shape) for item in gc.get_objects())

    path = write_har(tmp_path / "small.har", list(records("order")))
    with without_cycle_collection():
        before = count()
        convert(path)
        assert count() == before


def test_no_recorded_name_stays_cached(tmp_path):
    convert(write_har(tmp_path / "small.har", [entry("GET /api/totals", {"Grunwald Logistik": 1})]))
    misses = split_words.cache_info().misses
    split_words("Grunwald Logistik")
    assert split_words.cache_info().misses == misses + 1
