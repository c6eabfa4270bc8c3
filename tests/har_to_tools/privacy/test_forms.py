"""A form shows the site's data in its options, labels, help, limits and defaults."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from har_to_tools.privacy.forms import may_describe, may_explain, may_list
from har_to_tools.privacy.vocabulary import RecordedValues, Vocabulary
from tests.support.hars import entry, published_text

FILLER = "f();" * 500
SCRIPT = f"""
a = ["default", "email"]; {FILLER} b = "billing"; {FILLER} c = "support"; {FILLER} d = ["\\uC2B9\\uC778", "\\uBC18\\uB824"];
e = {{label: "Production", help: "Orders of {{{{name}}}} are sent daily.", max: 50}};
"""
DATA = [
    *(
        "Mark Price",
        "Blue Sky Trading",
        "night shift",
        "Sales Team",
        "support",
        "Jürgen Koch",
        "Bäckerei Sonne",
        "Élodie Blanc",
    ),
    *("María Paz", "Nguyễn Văn An", "Иван Кузнецов", "김수정", "한빛상사", "山田商店", "王小明", "ida@kessler.example"),
]
PATTERNS = ["{}", "Limit for {}", "{} (owner)", "Rabatt für {}", "{} 님의 한도", "{}の上限", "Лимит {}", 'Rename "{}"']


def vocabulary(**recorded):
    return Vocabulary(RecordedValues(**recorded), scripts=[SCRIPT])


@settings(max_examples=150)
@given(st.sampled_from(DATA), st.sampled_from(PATTERNS), st.sampled_from(["limit", "owner_id", "name", "type"]))
def test_data_that_only_the_form_shows_is_not_published(data, pattern, name):
    text = pattern.format(data)
    assert not may_describe(text, name, Vocabulary(scripts=[SCRIPT.replace("support", "")]))
    assert not may_explain(f"Help on {text}", vocabulary())
    assert not may_list(["default", "email", data], name, vocabulary())


@pytest.mark.parametrize(
    ("label", "name"),
    [("First Name", "first_name"), ("New title", "title"), ("Descripción", "description"), ("수량", "quantity")],
)
def test_a_label_from_the_server_passes_if_its_words_are_ours(label, name):
    assert may_describe(label, name, Vocabulary())


def test_a_text_of_the_app_is_data_if_a_record_has_it():
    assert may_describe("Production", "on", vocabulary())
    assert not may_describe("Production", "on", vocabulary(others={"production"}))
    assert not may_describe("Limit for test", "limit", vocabulary(others={"test"}))


@pytest.mark.parametrize(
    ("options", "name", "recorded", "passes"),
    [
        (["default", "email"], "channel", {}, True),
        (["승인", "반려"], "result", {}, True),
        (["open", "closed"], "status", {}, True),
        (["default", "email"], "queue", {"others": {"default", "email"}}, False),
        (["default", "email"], "queue_type", {"ids": {"default", "email"}}, False),
        (["billing", "support"], "queue", {}, False),  # both are in the script, but far apart
        (["billing", "support"], "type", {}, False),
        (["draft", "archived"], "tag", {}, False),
        (["7", "8"], "status", {}, False),
    ],
)
def test_options_must_be_constants_of_the_app(options, name, recorded, passes):
    assert may_list(options, name, vocabulary(**recorded)) is passes


def test_nothing_of_a_record_reaches_the_output(catalog_of, tmp_path):
    form = [
        {"name": "note", "label": "Note for Harbour Bakery", "help": "Orders of Harbour Bakery are sent daily."},
        {"name": "cc", "values": ["ida@kessler.example"], "initial": ["ida@kessler.example"]},
        {"name": "memo", "label": "Vermerk", "help": "Nur intern sichtbar."},
        {"kind": "choice", "name": "type", "initial": ["wholesale"], "choices": ["wholesale", "walk-in"]},
        {"kind": "number", "name": "amount", "initial": ["7300"], "maximum": 8200},
    ]
    body = {"note": "", "cc": "ida@kessler.example", "memo": "", "type": "wholesale", "amount": 7300}
    catalog_of(
        entry("GET /app.js", SCRIPT, media="text/javascript"),
        entry("GET /locales/de.json", json.dumps({"memo": "Vermerk", "memoHelp": "Nur intern sichtbar."})),
        entry("GET /static/customers.json", json.dumps(["wholesale", "walk-in"])),
        entry("POST /api/orders", body=body, _held=True, _form=[field | {"wasEmpty": True} for field in form]),
    )
    text = published_text(tmp_path / "out")
    assert "Vermerk. Nur intern sichtbar." in text
    assert [word for word in ("Harbour", "kessler", "wholesale", "walk-in", "7300", "8200") if word in text] == []


def test_a_key_that_is_data_takes_its_label_with_it(catalog_of, tmp_path):
    form = [{"kind": "number", "label": "Kessler Bau"}]
    catalog_of(
        entry("GET /api/customers", [{"id": 1, "name": "Kessler Bau"}]),
        entry("POST /api/quotas", body={"note": "", "kessler_bau": 5}, _held=True, _form=form),
    )
    assert "kessler" not in published_text(tmp_path / "out").lower()
