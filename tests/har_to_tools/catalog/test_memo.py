from har_to_tools.catalog.memo import once_per_value, unchanging_catalogs
from har_to_tools.catalog.model import Catalog


@once_per_value
def described(value, catalog):
    return [repr(value), catalog.title]


def test_a_result_is_reused_only_within_the_block():
    catalog = Catalog.empty()
    with unchanging_catalogs():
        assert described({"a": 1}, catalog) is described({"a": 1}, catalog)
    catalog.title = "changed"
    with unchanging_catalogs():
        assert described({"a": 1}, catalog)[1] == "changed"


@unchanging_catalogs()
def test_other_catalogs_and_values_of_other_types_get_their_own_results():
    first, second = Catalog(1, "first", []), Catalog(1, "second", [])
    results = [described(1, first), described(True, first), described(1, second)]
    assert results == [["1", "first"], ["True", "first"], ["1", "second"]]
