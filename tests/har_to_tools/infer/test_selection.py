"""Telling the app's own origins from third parties."""

import pytest

from har_to_tools import Report
from har_to_tools.http import domains
from tests.support.hars import entry


def third_parties_in(catalog_of, app, other):
    report = Report()
    calls = [entry(f"GET {app}/api/{name}", []) for name in ("users", "orders", "teams")]
    catalog_of(*calls, entry(f"GET {other}/api/status", {}), report=report)
    return report.third_parties


@pytest.mark.parametrize(
    ("app", "other", "is_third_party"),
    [
        ("https://admin.shop.com", "https://api.shop.com", False),
        ("https://admin.shop.com", "https://api.weather.com", True),
        ("https://admin.shop.co.kr", "https://api.shop.co.kr", False),
        ("https://admin.shop.co.kr", "https://api.weather.co.kr", True),
        ("https://admin.shop.edu.au", "https://api.weather.edu.au", True),
        ("https://shop.github.io", "https://weather.github.io", True),
        ("https://admin.shop.internal", "https://api.shop.internal", False),
        ("http://10.0.1.5", "http://192.168.1.5", True),
    ],
)
def test_a_host_of_another_site_with_few_reads_is_a_third_party(catalog_of, app, other, is_third_party):
    assert third_parties_in(catalog_of, app, other) == ([other] if is_third_party else [])


def test_the_public_suffix_list_is_not_loaded_for_one_host(catalog_of, monkeypatch):
    monkeypatch.setattr(domains, "_public_suffixes", lambda: pytest.fail("the list was loaded"))
    assert third_parties_in(catalog_of, "https://shop.example", "https://shop.example:8443") == []
