"""Bodies that are not JSON: forms, multipart and XML."""

from urllib.parse import parse_qsl

import pytest
from hypothesis import given
from hypothesis import strategies as st

from har_to_tools import convert
from har_to_tools.har.bodies import FORM, MULTIPART, Opaque, decode_body, split_query
from har_to_tools.har.request import Request
from har_to_tools.safety.classify import classify
from tests.support.hars import entry, targets, write_har

PART = '--b\r\nContent-Disposition: form-data; name="title"\r\n\r\nÜbersicht\r\n'
NESTED = "".join(f"--b{depth}\r\nContent-Type: multipart/mixed; boundary=b{depth + 1}\r\n\r\n" for depth in range(1500))
SOAP = '<s:Envelope xmlns:s="http://schemas.xmlsoap.org/soap/envelope/"><s:Body>{}</s:Body></s:Envelope>'


@given(
    st.lists(st.sampled_from(["&", "=", "+", ";", "%", "%26", "%3D", "%C3", "%BC", "%zz", "a", "ü", " "])).map("".join)
)
def test_a_query_is_split_as_the_standard_library_splits_it(query):
    assert split_query(query) == parse_qsl(query, keep_blank_values=True)


def test_a_form_has_a_list_for_each_repeated_name():
    assert decode_body(FORM, "tag=a&tag=b+c&ids%5B%5D=1&note")[1] == {"tag": ["a", "b c"], "ids[]": ["1"], "note": ""}


@pytest.mark.parametrize("line_end", ["\r\n", "\n"])
def test_a_multipart_form_has_texts_and_files(line_end):
    others = (
        '--b\r\ncontent-disposition: form-data; name="사진"; filename=""\r\n\r\n\r\n'
        "--b\r\nContent-Disposition: form-data; name*=utf-8''gr%C3%B6%C3%9Fe\r\n\r\n5\r\n--b--\r\n"
    )
    _, value = decode_body(f"{MULTIPART}; boundary=b", (PART + others).replace("\r\n", line_end))
    assert value == {"title": "Übersicht", "사진": Opaque.BINARY, "größe": "5"}


@pytest.mark.parametrize(
    ("parameters", "body"),
    [
        ("boundary=b; x*", PART),
        ("boundary=b", PART + "--b\r\nContent-Disposition: form-data; name*=utf-16''odd\r\n\r\n1\r\n--b--"),
        ("boundary=b0", NESTED),
    ],
    ids=["a parameter with no value", "a wrong charset", "deep nesting"],
)
def test_a_malformed_multipart_body_keeps_its_operation_and_is_no_read(tmp_path, parameters, body):
    sent_as = f"{MULTIPART}; {parameters}"
    recording = write_har(tmp_path / "a.har", [entry("POST /api/orders/search", body=body, sent_as=sent_as)])
    (operation,) = convert(recording).operations
    assert operation.path == "/api/orders/search"
    assert operation.effect != "read"


def test_xml_gives_attributes_texts_and_lists():
    text = """\ufeff<?xml version="1.0" encoding="ISO-8859-1"?><!DOCTYPE list SYSTEM "list.dtd">
        <list xmlns="urn:a" xmlns:b="urn:b" b:size="3"> of all <row id="1">Grüße</row><note/><b:row><x>1</x></b:row>
        <row><![CDATA[<!ENTITY a "b">]]></row></list>"""
    rows = [{"@id": "1", "#text": "Grüße"}, {"x": "1"}, '<!ENTITY a "b">']
    expected = {"list": {"@size": "3", "row": rows, "note": "", "#text": "of all"}}
    assert decode_body("text/xml", text)[1] == expected
    assert decode_body("text/xml", text.replace('<!DOCTYPE list SYSTEM "list.dtd">', ""))[1] == expected


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_xml_that_declares_an_entity_is_not_read(encoding):
    def request(start):
        body = (start + SOAP.format("<GetOrders><state>&amp;</state></GetOrders>")).encode(encoding)
        return Request("POST", "https://shop.example/Service.asmx", {"content-type": "text/xml"}, body)

    declaring = request('<!DOCTYPE a [<!ENTITY b "c">]>')
    assert declaring.value is Opaque.TEXT
    assert classify(declaring).effect != "read"
    assert request("").value == {"GetOrders": {"state": "&"}}


@pytest.mark.parametrize("depth", [300, 600, 5000])
def test_deeply_nested_xml_is_converted(tmp_path, depth):
    body = "<a>" + "<a/><a>" * depth + "</a>" * (depth + 1)
    recorded = entry("POST /api/trees", body, body=body, sent_as="text/xml", media="text/xml")
    assert targets(convert(write_har(tmp_path / "a.har", [recorded]))) == ["POST /api/trees"]
