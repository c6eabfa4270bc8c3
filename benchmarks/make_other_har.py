"""Write a seeded HAR of 10,000 calls over 20 operations, in a style other than plain JSON. Every value is invented."""

import argparse
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from benchmarks.make_big_har import NOUNS, ORIGIN, Json, entry, item, pairs, rng, words

CALLS = 10_000
JSON = "application/json"
CALLS_PER_SOCKET = 500


def call(index: int, target: str, sent: tuple[str, str] | None, received: tuple[str, str], **headers: str) -> Json:
    """`sent` and `received` are a media type and a text."""
    method, path = target.split()
    request: Json = {"method": method, "url": ORIGIN + path, "headers": pairs(headers)}
    if sent:
        request["postData"] = {"mimeType": sent[0], "text": sent[1]}
    return entry(index, request, 200, {"mimeType": received[0], "text": received[1]}, "xhr")


def records(noun: str, count: int) -> list[Json]:
    return [item(noun, rng.randint(1, 99_999)) for _ in range(count)]


def as_xml(tag: str, value: Any) -> str:
    if isinstance(value, list):
        return "".join(as_xml(tag, child) for child in value)
    if isinstance(value, dict):
        value = "".join(map(as_xml, value, value.values()))
    return f"<{tag}>{'' if value is None else value}</{tag}>"


def soap(index: int, noun: str) -> Json:
    def message(tag: str, value: Json) -> tuple[str, str]:
        start = '<s:Envelope xmlns:s="http://schemas.xmlsoap.org/soap/envelope/"><s:Body>'
        return "text/xml", f"{start}{as_xml(tag, value)}</s:Body></s:Envelope>"

    name = f"Get{noun.title()}s"
    sent, received = message(name, {"page": index}), message(f"{name}Response", {"row": records(noun, 15)})
    return call(index, "POST /Service.asmx", sent, received)


def nexacro(index: int, noun: str) -> Json:
    def dataset(name: str, count: int) -> tuple[str, str]:
        columns = '<ColumnInfo><Column id="ID" type="int"/><Column id="NAME" type="string"/></ColumnInfo>'
        cells = (f'<Col id="ID">{rng.randint(1, 99_999)}</Col><Col id="NAME">{words(2)}</Col>' for _ in range(count))
        start = f'<Root xmlns="http://www.nexacroplatform.com/platform/dataset"><Dataset id="{name}">'
        return "text/xml", f"{start}{columns}<Rows>{as_xml('Row', list(cells))}</Rows></Dataset></Root>"

    return call(index, f"POST /{noun}/selectList.do", dataset("dsSearch", 1), dataset("dsList", 20))


def form(index: int, noun: str) -> Json:
    """What a grid sends for one page."""
    columns = {f"columns[{n}][{key}]": "true" for n in range(8) for key in ("data", "searchable", "orderable")}
    sent = "application/x-www-form-urlencoded", urlencode(columns | {"start": index, "search[value]": words(1)})
    return call(index, f"POST /{noun}s/list", sent, (JSON, json.dumps({"data": records(noun, 3)})))


def multipart(index: int, noun: str) -> Json:
    boundary = f"----WebKitFormBoundary{rng.randbytes(8).hex()}"
    names = ("title", "note", "kind", "owner")
    parts = (f'--{boundary}\r\nContent-Disposition: form-data; name="{name}"\r\n\r\n{words(2)}\r\n' for name in names)
    sent = f"multipart/form-data; boundary={boundary}", f"{''.join(parts)}--{boundary}--\r\n"
    return call(index, f"POST /{noun}s/{index}/notes", sent, (JSON, '{"ok": true}'))


def graphql(index: int, noun: str) -> Json:
    """The id is in the document, so no two documents are alike."""
    query = f"query {{ {noun}(id: {index}) {{ id {noun}Name state price owner {{ id email }} lines {{ sku }} }} }}"
    received = json.dumps({"data": {noun: item(noun, index)}})
    return call(index, "POST /graphql", (JSON, json.dumps({"query": query})), (JSON, received))


def tokens(index: int, noun: str) -> Json:
    """Each request has a new token, signature and session."""
    token, signature, session = (rng.randbytes(size).hex() for size in (100, 32, 45))
    headers = {"authorization": f"Bearer {token}", "x-signature": signature, "cookie": f"session={session}"}
    return call(index, f"GET /{noun}s?page={index}", None, (JSON, json.dumps(records(noun, 2))), **headers)


def websocket(index: int, _noun: str) -> Json | None:
    if index % CALLS_PER_SOCKET:
        return None
    messages = []
    for number, noun in enumerate(rng.choices(NOUNS, k=CALLS_PER_SOCKET)):
        sent = {"id": number, "type": f"{noun}/list", "page": index + number}
        received = {"id": number, "type": "result", "result": records(noun, 8)}
        for direction, data in (("send", sent), ("receive", received)):
            messages.append({"type": direction, "time": number, "opcode": 1, "data": json.dumps(data)})
    request = {"method": "GET", "url": f"{ORIGIN.replace('http', 'ws')}/socket"}
    return entry(index, request, 101, {"mimeType": "x-unknown"}, "websocket") | {"_webSocketMessages": messages}


STYLES: dict[str, Callable[[int, str], Json | None]] = {
    make.__name__: make for make in (soap, nexacro, form, multipart, graphql, tokens, websocket)
}


def main(style: str, out: Path) -> None:
    rng.seed(1)
    entries = list(filter(None, (STYLES[style](index, rng.choice(NOUNS)) for index in range(CALLS))))
    creator = {"name": "make_other_har", "version": "1"}
    out.write_text(json.dumps({"log": {"version": "1.2", "creator": creator, "entries": entries}}))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("style", choices=STYLES)
    parser.add_argument("out", type=Path, metavar="OUT.har")
    main(**vars(parser.parse_args()))
