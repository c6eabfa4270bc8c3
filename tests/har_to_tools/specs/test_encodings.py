"""The text encodings that a spec may have."""

import json

import pytest
from aiohttp import web

from har_to_tools import InputError, discover, discover_async
from har_to_tools.cli.main import main
from tests.support.servers import Api, serve

OPENAPI = '{"openapi": "3.0.3", "paths": {"/a": {"get": {"summary": "WORD", "responses": {}}}}}'
WSDL = """<?xml version="1.0" encoding="ENCODING"?>
<definitions xmlns="http://schemas.xmlsoap.org/wsdl/" xmlns:soap="http://schemas.xmlsoap.org/wsdl/soap/" xmlns:t="urn:t" targetNamespace="urn:t">
<message name="m"/><portType name="p"><operation name="get"><input message="t:m"/></operation></portType>
<binding name="b" type="t:p"><soap:binding transport="http://schemas.xmlsoap.org/soap/http"/>
<operation name="get"><soap:operation soapAction=""/><input><soap:body use="literal"/></input></operation></binding>
<service name="WORD"><port name="q" binding="t:b"><soap:address location="https://shop.example/soap"/></port></service></definitions>"""
SPECS = {
    "api.json": OPENAPI,
    "api.yaml": "openapi: 3.0.3\npaths:\n  /a:\n    get:\n      summary: WORD\n",
    "api.graphql": 'type Query { "WORD" a: Int }',
    "api.proto": 'syntax = "proto3";\n// WORD\nservice A { rpc Get(M) returns (M); }\nmessage M {}',
    "api.wsdl": WSDL.replace("ENCODING", "UTF-8"),
}


@pytest.mark.parametrize("name", SPECS)
@pytest.mark.parametrize(("word", "code_page"), [("Größe", "cp1252"), ("一覧表", "cp932")])
def test_a_spec_in_a_windows_code_page_is_refused(tmp_path, capsys, name, word, code_page):
    (tmp_path / name).write_bytes(SPECS[name].replace("WORD", word).encode(code_page))
    assert main([str(tmp_path / name), "-o", str(tmp_path / "out")]) == 2
    assert f"{name}: not UTF-8 text" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_a_referenced_file_in_a_windows_code_page_is_refused(tmp_path):
    (tmp_path / "api.json").write_text(json.dumps({"openapi": "3.0.3", "paths": {"/a": {"$ref": "a.yaml"}}}))
    (tmp_path / "a.yaml").write_bytes("get:\n  summary: Größe".encode("cp1252"))
    with pytest.raises(InputError, match=r"a\.yaml: not UTF-8 text"):
        discover(tmp_path / "api.json")


async def test_a_remote_spec_in_a_windows_code_page_is_refused():
    served = OPENAPI.replace("WORD", "Größe").encode("cp1252")
    async with serve(Api(spec=lambda seen: web.Response(body=served, content_type="application/json")).app) as url:
        with pytest.raises(InputError, match="not UTF-8 text"):
            await discover_async(f"{url}/spec")


def test_xml_that_declares_its_encoding_is_read_in_that_encoding(tmp_path):
    (tmp_path / "api.wsdl").write_bytes(WSDL.replace("ENCODING", "windows-1252").replace("WORD", "Größe").encode("cp1252"))  # fmt: skip
    assert discover(tmp_path / "api.wsdl").title == "Größe"
