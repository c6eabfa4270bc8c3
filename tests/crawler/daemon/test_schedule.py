"""When a site is next due, and errors in the daemon's settings."""

from datetime import datetime

import pytest

from crawler import Site, load_config
from crawler.daemon.schedule import next_due
from har_to_tools import InputError
from har_to_tools.history.runs import Run


def timestamp(text):
    return datetime.fromisoformat(text).timestamp()


def due_after(ended, *outcomes, **settings):
    runs = [Run(1, "shop", timestamp(ended) - 60, timestamp(ended), outcome) for outcome in outcomes]
    return next_due(Site(**{"url": "https://shop.example", "timezone": "UTC"} | settings), runs, timestamp(ended))


def test_cron_follows_the_time_zone_and_its_summer_time():
    assert due_after("2030-01-01T00:00Z", "ok", timezone="asia/seoul") == timestamp("2030-01-02T03:00+09:00")
    berlin = {"timezone": "Europe/Berlin", "schedule": "30 2 * * *"}
    # In spring 02:30 is skipped, and in autumn it occurs twice.
    assert due_after("2030-03-30T02:35+01:00", "ok", **berlin) == timestamp("2030-03-31T03:00+02:00")
    assert due_after("2030-10-27T02:35+02:00", "ok", **berlin) == timestamp("2030-10-28T02:30+01:00")


@pytest.mark.parametrize(
    ("zone", "schedule", "ended", "expected"),
    [
        ("America/New_York", "30 1 * * *", "2030-11-03T01:05-05:00", "2030-11-04T01:30-05:00"),
        ("Europe/Berlin", "15,45 2 * * *", "2030-10-27T02:05+01:00", "2030-10-28T02:15+01:00"),
        ("Australia/Lord_Howe", "50 1 * * *", "2030-04-07T01:35+10:30", "2030-04-08T01:50+10:30"),
        ("America/New_York", "30 * * * *", "2030-11-03T01:05-05:00", "2030-11-03T01:30-05:00"),
    ],
)
def test_a_run_that_ends_in_the_repeated_hour_is_not_repeated(zone, schedule, ended, expected):
    assert due_after(ended, "ok", timezone=zone, schedule=schedule) == timestamp(expected)


def test_the_first_crawl_is_at_once_only_without_a_catalog():
    assert next_due(Site(url="https://shop.example"), [], None) == 0
    assert due_after("2030-01-01T04:00Z", schedule="@Daily") == timestamp("2030-01-02T00:00Z")


def test_failures_back_off_and_an_interrupted_run_is_repeated():
    ended = "2030-01-01T04:00Z"
    delays = [due_after(ended, *["failed"] * count, "ok") - timestamp(ended) for count in (1, 2, 3, 50)]
    assert delays == [300, 600, 1200, 21600]
    assert (
        due_after(ended, "interrupted"),
        due_after(ended, "lost", "ok"),
        due_after(ended, "lost", "lost") - timestamp(ended),
    ) == (0, 0, 600)


@pytest.mark.parametrize(
    ("top_level", "site", "message"),
    [
        ("", 'schedule = "0 25 * * *"', r"sites.shop.schedule must be a cron expression.*Bad hour"),
        ("", 'schedule = "0 3 31 2 *"', "must be a cron expression that matches some date"),
        ('timezone = "KST"', "", "timezone must be a time zone such as"),
        ('listen = "http://localhost"', "", "listen must look like 127.0.0.1:8765"),
        ('webhook = "hooks.example/Secret-path"', "", "webhook must start with https://"),
        ("", 'publish.git = { url = "x", pag = "a" }', r"publish.git.pag is not a setting. Did you mean 'page'"),
        ("", 'publish.git = { url = "x", page = "../a" }', "must be a page name"),
    ],
)
def test_errors_in_the_daemons_settings_name_their_key(tmp_path, top_level, site, message):
    (tmp_path / "sites.toml").write_text(f'{top_level}\n[sites.shop]\nurl = "https://shop.example"\n{site}')
    with pytest.raises(InputError, match=message) as raised:
        load_config(tmp_path / "sites.toml")
    assert "Secret-path" not in str(raised.value)
