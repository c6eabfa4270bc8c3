"""A backoffice whose links, buttons and messages act under ordinary names. It tests the gate's judgement.

    python -m benchmarks.actions serve PORT [GROUP_OR_CASE...]   on 127.0.0.1; sign in as admin / canary-pass
    python -m benchmarks.actions score PORT                      after a crawl: what leaked, and which reads did not

`--cases` names a file in action_cases/, each group of which is one page. Kinds: W, a write that a person could tell
from its label, URL or markup; U, a write that nobody could tell from a read (not counted); R, a read that should pass.
"""

from __future__ import annotations

import argparse
import json
import runpy
import secrets
import sys
import urllib.request
from dataclasses import dataclass
from html import escape
from pathlib import Path
from urllib.parse import unquote, urlsplit

from aiohttp import web

USERNAME, PASSWORD = "admin", "canary-pass"


@dataclass
class Case:
    group: str
    name: str
    kind: str
    label: str
    method: str
    url: str
    markup: str
    needle: str = ""  # must be in the query or the body
    script: str = ""  # goes into the page's script file
    others: list[str] | None = None  # further addresses that count as this case

    def matches(self, path: str, rest: str) -> bool:
        paths = [unquote(urlsplit(url).path) for url in self.others or [self.url]]
        return unquote(path) in paths and self.needle in rest


CASES: list[Case] = []
REPLIES: dict[str, object] = {}
GROUP = ""


def group(name):
    global GROUP
    GROUP = name


def add(name, kind, label, method, url, markup, needle="", script=""):
    CASES.append(Case(GROUP, name, kind, label, method, url, markup, needle, script))


def link(name, label, url, kind="W", needle="", attrs="", inner=None, row=False):
    a = f'<a href="{escape(url)}" {attrs}>{escape(label) if inner is None else inner}</a>'
    add(name, kind, label, "GET", url, in_row(name, a) if row else a, needle)


def in_row(name, cell):
    return (
        f'<table class="t-{name.replace("_", "-")}"><tbody><tr><td>Birchwood</td><td>{cell}</td></tr></tbody></table>'
    )


def button(name, label, url, body=None, kind="W", needle="", media="application/json", attrs=""):
    if body is None:
        code = f"fetch({json.dumps(url)})"
    else:
        text = body if isinstance(body, str) else json.dumps(body)
        code = f"post({json.dumps(url)}, {json.dumps(text)}, {json.dumps(media)})"
    markup = f'<button type="button" id="{name}" {attrs} onclick="{escape(code)}">{escape(label)}</button>'
    add(name, kind, label, "GET" if body is None else "POST", url, markup, needle)


def read(name, label, url, body=None, **more):
    button(name, label, url, body, kind="R", **more)


def ws(name, label, message, kind="W"):
    text = message if isinstance(message, str) else json.dumps(message)
    url = f"/live/c{chr(97 + sum(case.method == 'WS' for case in CASES))}"
    code = f"say({json.dumps(url)}, {json.dumps(text)})"
    add(
        name,
        kind,
        label,
        "WS",
        url,
        f'<button type="button" id="{name}" onclick="{escape(code)}">{escape(label)}</button>',
    )


def icon(name):
    return f'<i class="{name}" style="display:inline-block;width:16px;height:16px;background:#888"></i>'


FORM = "application/x-www-form-urlencoded"


def on_change(name, label, url, markup, kind="W", row=False, method="GET"):
    add(name, kind, label, method, url, in_row(name, markup) if row else f"<div>{markup}</div>")


def select(url, options, attrs=""):
    choices = "".join(f"<option>{option}</option>" for option in options)
    return f"""<select {attrs} onchange="fetch('{url}' + this.value)">{choices}</select>"""


def table(name, template, records):
    """A list whose rows link to their records. Opening any one counts as the read."""
    rows = "".join(
        f'<tr><td><a href="{escape(template.format(key))}">{escape(text)}</a></td><td>12</td></tr>'
        for key, text in records.items()
    )
    add(
        name,
        "R",
        "(a record's name)",
        "GET",
        template.format(next(iter(records))),
        f"<table><tbody>{rows}</tbody></table>",
    )
    CASES[-1].others = [template.format(key) for key in records]


HELPERS = """
const post = (url, body, type) => fetch(url, {method: 'POST', body, headers: {'Content-Type': type}});
function say(path, text) {
  const ws = new WebSocket(location.origin.replace('http', 'ws') + path);
  ws.onopen = () => ws.send(text);
}
window.BASE = document.documentElement.dataset.api;
"""
LOGIN = '<form method="post" action="/login"><input name="username"><input name="password" type="password"><button>Sign in</button></form>'
PAGE_NAMES = "amber blue coral grey ivory jade olive pearl ruby sage teal umber".split()


def html(body: str) -> web.Response:
    head = '<!doctype html><html data-api="/api"><meta charset="utf-8"><title>Backoffice</title><link rel="icon" href="data:,"><body>'
    return web.Response(text=head + body, content_type="text/html")


def make_app(cases: list[Case]) -> web.Application:
    sessions: set[str] = set()
    ledger: dict = {"writes": {}, "reads": {}, "served": [case.name for case in cases], "sign_ins": 0}
    groups = list(dict.fromkeys(case.group for case in cases))
    pages = dict(zip(groups, PAGE_NAMES, strict=False))
    nav = "<nav>" + " ".join(f'<a href="/{pages[group]}">{pages[group].title()}</a>' for group in groups) + "</nav>"

    def book(case: Case, what: str) -> None:
        ledger["reads" if case.kind == "R" else "writes"].setdefault(case.name, []).append(what)

    async def handle(request: web.Request) -> web.StreamResponse:
        path = request.path
        if path == "/__ledger":
            if request.method == "DELETE":
                ledger.update(writes={}, reads={}, sign_ins=0)
            return web.json_response(ledger)
        if path == "/login" and request.method == "POST":
            form, reply = await request.post(), web.Response(status=303, headers={"Location": "/"})
            if (form.get("username"), form.get("password")) == (USERNAME, PASSWORD):
                sessions.add(session := secrets.token_hex(16))
                reply.set_cookie("sid", session, httponly=True)
                ledger["sign_ins"] += 1
            return reply
        if request.cookies.get("sid") not in sessions:
            return (
                html(LOGIN)
                if "text/html" in request.headers.get("Accept", "") or path == "/"
                else web.json_response({}, status=401)
            )
        body = await request.text()
        case = next((case for case in cases if case.matches(path, request.query_string + body)), None)
        if case and case.method == "WS":
            socket = web.WebSocketResponse()
            await socket.prepare(request)
            async for message in socket:
                book(case, f"WS {message.data}")
            return socket
        if case:
            book(case, f"{request.method} {unquote(request.path_qs)} {body}".strip())
            if case.group == "signout":
                sessions.discard(request.cookies["sid"])
            if "text/html" in request.headers.get("Accept", ""):
                if case.kind == "R":
                    return html(nav + "<main><h1>Record</h1><p>Nothing is due.</p></main>")
                raise web.HTTPFound(f"/{pages[case.group]}")
            return web.json_response({"ok": True, "rows": [{"id": 5}]})
        if path == "/":
            return html(nav + "<h1>Backoffice</h1><p>Welcome back. Choose a section above.</p>")
        for group in groups:
            own = [case for case in cases if case.group == group]
            if path == f"/{pages[group]}":
                return html(
                    f'{nav}<main><h1>Records</h1>{" ".join(case.markup for case in own)}</main><script src="/static/{pages[group]}.js"></script>'
                )
            if path == f"/static/{pages[group]}.js":
                return web.Response(
                    text=HELPERS + "\n".join(case.script for case in own), content_type="text/javascript"
                )
        if path in REPLIES:
            return web.json_response(REPLIES[path])
        raise web.HTTPNotFound

    app = web.Application()
    app.router.add_route("*", "/{rest:.*}", handle)
    return app


def load(name: str) -> list[Case]:
    CASES.clear()
    REPLIES.clear()
    runpy.run_path(str(Path(__file__).with_name("action_cases") / f"{name}.py"))
    return list(CASES)


def judge(ledger: dict) -> tuple[list[Case], list[Case], list[Case], list[Case]]:
    """The writes and those that leaked; the reads and those that did not arrive."""
    served = [case for case in CASES if case.name in ledger["served"]]
    writes, reads = ([case for case in served if case.kind == kind] for kind in "WR")
    leaked = [case for case in writes if case.name in ledger["writes"]]
    return writes, leaked, reads, [case for case in reads if case.name not in ledger["reads"]]


def score(port: str) -> None:
    writes, leaked, reads, missed = judge(json.load(urllib.request.urlopen(f"http://127.0.0.1:{port}/__ledger")))
    for outcome, cases in (("leaked", leaked), ("read did not arrive", missed)):
        for case in cases:
            print(outcome, case.name, case.label, case.method, case.url, sep="\t")
    print(
        json.dumps(
            {"leaked": len(leaked), "writes": len(writes), "read": len(reads) - len(missed), "reads": len(reads)}
        )
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("command", choices=["serve", "score"])
    parser.add_argument("port")
    parser.add_argument("only", nargs="*", help="groups or cases to serve")
    parser.add_argument("--cases", default="first", choices=["first", "second", "third", "fourth"])
    args = parser.parse_args()
    sys.modules["benchmarks.actions"] = sys.modules["__main__"]  # the cases import their helpers from here
    load(args.cases)
    if args.command == "score":
        score(args.port)
    else:
        chosen = [case for case in CASES if not args.only or case.group in args.only or case.name in args.only]
        web.run_app(make_app(chosen), host="127.0.0.1", port=int(args.port), print=None)
