"""Settings that are made in Python."""

import pickle
from pathlib import Path

import pytest
from pydantic import SecretStr

from crawler.daemon.schedule import hash_settings
from har_to_tools import InputError, Login, Site

URL = "https://admin.shop.example/"


def test_values_are_converted_as_they_are_from_a_file():
    site = Site(
        url=URL,
        login={"username": 7, "password": 1234, "method": "BASIC", "session": "~/a.json"},
        tabs="2",
        max_time="1.5",
        discover="off",
        allow_writes=True,
        openapi=3.1,
        timezone="asia/seoul",
        zone=" DMZ ",
    )
    assert site.login == Login(username="7", password=SecretStr("1234"), method="basic", session=Path.home() / "a.json")
    assert (site.tabs, site.max_time, site.discover, site.allow_writes) == (2, 1.5, False, ("*",))
    assert (site.openapi, site.timezone, site.zone) == ("3.1", "Asia/Seoul", "dmz")


def test_every_mistake_is_reported_without_its_secret():
    with pytest.raises(ValueError, match="url is required") as raised:
        Site(tabs=1.5, rate="nan", specs="maybe", login={"headers": {"X-Key": ["kiwifruit"]}, "steps": [{}]}, colour=1)
    assert isinstance(raised.value, InputError)
    keys = [line.split()[0] for line in str(raised.value).splitlines()]
    assert keys == ["url", "login.steps[1]", "login.headers.X-Key", "rate", "tabs", "specs", "colour"]
    assert "kiwifruit" not in str(raised.value)


def test_settings_cannot_be_changed_and_share_no_default():
    login = Login(token="kiwifruit")
    with pytest.raises(AttributeError):
        login.username = "jo"
    assert (login.replace(username="jo").username, login.username) == ("jo", "")
    assert login.headers is not Login().headers
    assert pickle.loads(pickle.dumps(login)) == login != Login(token="other")
    assert "kiwifruit" not in f"{login} {login.token}"


def test_a_login_that_an_earlier_release_stored_as_rejected_is_still_recognised():
    login = Login(username="jo", password="kiwifruit", steps=[{"click": "a"}], headers={"X-Key": "k"}, method="form")
    assert hash_settings(Site(url=URL, login=login), "00") == "00:f2de12565b64ff91079a745e3d111646"
