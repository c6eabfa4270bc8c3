"""A server may write the site's data into a script."""

import json

import pytest

from har_to_tools import discover
from har_to_tools.har.generated_scripts import is_settings_script
from tests.support.hars import entry, published_text, write_har


@pytest.mark.parametrize(
    ("source", "is_settings"),
    [
        ('// (generated)\nwindow.settings = {user: "ida (admin)"};', True),
        ('(function (w) { w.env = w.env || {}; w.env.site = "north"; })(this);', True),
        ('var context = JSON.parse("{}");', True),
        ('App.init({"user": "ida"});', True),
        ('export default {"user": "ida"};', True),
        ('const e=["open","closed"];export{e as s};', False),
        ('(self.chunks=self.chunks||[]).push([[1],{5:function(e){e.a=["open"]}}]);', False),
        ('(function () { start("open"); })();', False),
        ('const a = "open", f = e => e + a;', False),
    ],
)
def test_a_script_without_code_is_settings(source, is_settings):
    assert is_settings_script(source) is is_settings


def test_only_the_apps_own_texts_are_published(tmp_path):
    def post(path, body):
        return f'fetch("/api/{path}", {{method: "POST", body: JSON.stringify({body})}});'

    page = (
        post("notes", '{shop: "Fernleaf", format: "xlsx", custNo: x, hours: {hvogel: 3, total: 3}}')
        + post("quotas", "{Halvorsen: 3}")
        + post("projects/zephyrine/members", "x")
        + post("users/resetPwd", "x")
    )
    scripts = {
        "/page.php": page,
        "/settings.js": f"window.settings = {json.dumps({'depots': ['Kesselbach', 'Obermoos']})};",
        "/lang/de.js": 'window.texts = {memo: "Vermerk"};',
        "/app.js": 'show("xlsx", ["eilig", "normal"]);' + post("rules", "{limits: {gwozniak: 3}}"),
    }
    form = [
        {"kind": "choice", "name": "depot", "choices": ["Kesselbach", "Obermoos"]},
        {"kind": "choice", "name": "speed", "choices": ["eilig", "normal"]},
        {"name": "memo", "label": "Vermerk"},
    ]
    entries = [
        *(entry(f"GET {path}", source, media="text/javascript") for path, source in scripts.items()),
        entry("GET /api/users", [{"id": 1, "username": "gwozniak"}]),
        entry("POST /api/moves", body={"depot": "", "speed": "", "memo": ""}, _held=True, _form=form),
    ]
    discover(write_har(tmp_path / "recording.har", entries), tmp_path / "out")
    text = published_text(tmp_path / "out")
    data = ("Fernleaf", "hvogel", "Halvorsen", "zephyrine", "Kesselbach", "gwozniak")
    assert [word for word in data if word in text] == []
    assert [word for word in ("xlsx", "custNo", "resetPwd", "/members", "eilig", "Vermerk") if word not in text] == []
