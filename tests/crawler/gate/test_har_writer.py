"""The recording: it stays a valid HAR, and its credentials are masked."""

import base64
import json
import os
import stat
from dataclasses import replace
from urllib.parse import quote, urlencode

import pytest
from haralyzer import HarParser
from hypothesis import given
from hypothesis import strategies as st

from crawler.gate.exchange import GateExchange, GateResponse, SocketMessage
from crawler.gate.har_writer import HarWriter
from crawler.gate.policy import Decision
from crawler.gate.triggers import Trigger
from har_to_tools.har.form_fields import FormField
from har_to_tools.har.request import Request
from har_to_tools.privacy.masking import Masker
from tests.support.servers import recorded

TOKEN = "k9Xw2LqP7vTz4RbN8mYc"


def exchange(path="/a", *, headers=None, body=b"", response=b"", media="application/json", response_headers=()):
    request = Request("POST" if body else "GET", f"https://shop.example{path}", headers, body)
    gate_response = GateResponse(200, [("Content-Type", media), *response_headers], response)
    return GateExchange(
        request, path, Decision("read", ""), Trigger(), None, "", response=gate_response, size=len(response)
    )


@pytest.fixture
def har_writer(tmp_path):
    writer = HarWriter(tmp_path, Masker())
    writer.publish()
    yield writer
    writer.close()


def test_the_file_is_a_private_valid_har_after_every_entry(har_writer, tmp_path):
    for count in range(1, 4):
        page_id = har_writer.page(f"https://shop.example/{count}", "제목", 0)
        har_writer.record(replace(exchange(response=b'{"a": "line\\nbreak \xe2\x80\xa8"}'), page_id=page_id))
        parser = HarParser.from_file(har_writer.path)
        assert [len(page.entries) for page in parser.pages] == [1] * count
    assert stat.S_IMODE(har_writer.path.stat().st_mode) == 0o600


def test_a_full_disk_leaves_a_valid_har(har_writer, tmp_path, monkeypatch):
    har_writer.record(exchange())
    real_pwrite, limit = os.pwrite, har_writer.path.stat().st_size + 10

    def until_full(handle, data, offset):
        if offset >= limit:
            raise OSError(28, "No space left on device")
        return real_pwrite(handle, data[: limit - offset], offset)

    monkeypatch.setattr(os, "pwrite", until_full)
    with pytest.raises(OSError, match="No space"):
        har_writer.record(exchange())
    assert len(recorded(tmp_path)) == 1


def test_scripts_are_kept_once_and_images_not_at_all(har_writer, tmp_path):
    for path, media in (
        ("/a.js", "text/javascript"),
        ("/a.js?v=2", "text/javascript"),
        ("/a.png", "image/png"),
        ("/a.woff2", "font/woff2"),
    ):
        har_writer.record(exchange(path, response=b"body", media=media))
    assert [entry["response"]["content"].get("text") for entry in recorded(tmp_path)] == ["body", None, None, None]


def test_an_upload_is_recorded_whole(har_writer, tmp_path):
    body = (
        b'--b\r\nContent-Disposition: form-data; name="f"; filename="a"\r\n\r\n' + bytes(range(256)) + b"\r\n--b--\r\n"
    )
    har_writer.record(exchange(body=body, headers={"content-type": "multipart/form-data; boundary=b"}))
    assert base64.b64decode(recorded(tmp_path)[0]["request"]["postData"]["text"]) == body


@pytest.mark.parametrize(
    "sample",
    [
        exchange(headers={"authorization": f"Bearer {TOKEN}"}),
        exchange(headers={"cookie": f"anything={TOKEN}"}),
        exchange(headers={"x-gizmo": TOKEN}),
        exchange(headers={"referer": f"https://shop.example/?access_token={TOKEN}"}),
        exchange(f"/callback?code={TOKEN}"),
        exchange(f"/a;jsessionid={TOKEN}"),
        exchange(response_headers=[("Set-Cookie", f"x={TOKEN}; HttpOnly")]),
        exchange(response_headers=[("Location", f"/#id_token={TOKEN}")]),
        exchange(body=f"a=1&user%5Bpassword%5D={TOKEN}".encode()),
        exchange(response=json.dumps({"a": [{"clientSecret": TOKEN}]}).encode()),
        exchange(response=json.dumps({"name": "API_KEY", "value": TOKEN}).encode()),
        exchange(response=json.dumps({"extra": json.dumps({"token": TOKEN})}).encode()),
        exchange(response=json.dumps({"dsn": f"postgres://jo:{TOKEN}@db/a"}).encode()),
        exchange(response=f'{{"token": "{TOKEN}"}}\n{{"a": 1}}'.encode(), media="application/x-ndjson"),
        exchange(response=f'<input value="{TOKEN}" name="_csrf">'.encode(), media="text/html"),
        exchange(response=f"<script>config = {{csrfToken: '{TOKEN}'}}</script>".encode(), media="text/html"),
        exchange(response=f"<a><sessionId>{TOKEN}</sessionId></a>".encode(), media="text/xml"),
        exchange(
            response=f"<p>한글</p><meta name=csrf content={TOKEN}>".encode("euc-kr"), media="text/html; charset=euc-kr"
        ),
    ],
)
def test_credentials_are_masked(har_writer, sample):
    har_writer.record(sample)
    assert TOKEN not in har_writer.path.read_text()
    assert "***" in har_writer.path.read_text()


def test_a_socket_message_is_masked(har_writer):
    sample = exchange()
    sample.messages = [SocketMessage(True, f'40{{"token": "{TOKEN}"}}')]
    har_writer.record(sample)
    assert TOKEN not in har_writer.path.read_text()


def test_a_token_under_a_harmless_name_is_masked_once_it_is_used(har_writer, tmp_path):
    har_writer.record(exchange(response=json.dumps({"data": TOKEN}).encode()))
    har_writer.record(exchange(headers={"authorization": f"Bearer {TOKEN}"}))
    assert TOKEN not in har_writer.path.read_text()
    assert len(recorded(tmp_path)) == 2


def test_a_weak_password_is_masked_only_where_it_is_a_whole_value():
    masker = Masker()
    masker.add_secret("admin")
    assert masker.mask_url("https://shop.example/admin/?p=admin") == "https://shop.example/admin/?p=***1***"
    assert json.loads(masker.mask_body("application/json", '{"admin": true, "p": "admin"}')) == {
        "admin": True,
        "p": "***1***",
    }


@given(
    password=st.text(st.characters(codec="utf-8", exclude_categories=["Cc"]), min_size=4, max_size=20).map(
        "Zq7{}Xk2".format
    )
)
def test_the_password_is_masked_however_it_is_encoded(password):
    masker = Masker()
    masker.add_secret(password)
    texts = [
        masker.mask_url(f"https://shop.example/{quote(password, safe='')}"),
        masker.mask_body("application/x-www-form-urlencoded", urlencode({"a": password})),
        masker.mask_body("application/json", json.dumps({"a": password})),
        masker.mask_body("text/plain", f"you sent {password}"),
    ]
    assert not any("Zq7" in text or "Xk2" in text for text in texts)


def test_a_form_shows_no_value_that_the_masked_request_does_not(har_writer):
    sample = exchange(body=json.dumps({"title": 'a "b"', "api_key": "plain words", "pin": "7391"}).encode())
    sample.trigger = Trigger(
        fields=(
            FormField(label="Title", values=('a "b"',)),
            FormField(label="Yours", values=("plain words",)),
            FormField(label="Code", values=("never sent",)),
            FormField("password", values=("7391",), initial=("7391",)),
        )
    )
    har_writer.record(sample)
    assert json.loads(next(har_writer.entries()))["_form"] == [
        {"label": "Title", "values": ['a "b"']},
        {"label": "Yours"},
        {"label": "Code"},
        {"kind": "password"},
    ]
