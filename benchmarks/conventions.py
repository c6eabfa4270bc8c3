"""Small recordings and specs in the conventions of real backoffices, each with its right result.

python -m benchmarks.conventions SET...    each SET is `first` or `second`, from benchmarks/call_cases

A case's `check` is an expression over `spec` (openapi.json), `tools` (tools.json) and `text` (all published files).
Its `call_check` also has `request`, as a server on loopback received its `call`, and the command's `stdout`.
"""

import io
import json
import os
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib import import_module
from pathlib import Path
from unittest.mock import patch
from urllib.parse import unquote

from har_to_tools.cli.main import main as har_to_tools
from har_to_tools.export.contents import OUTPUT_FILE_NAMES

FIRST = Path(__file__).with_name("call_cases") / "first"
PAGE = (200, b'[{"id":1}]', {"Link": '</paged?cursor=abc123>; rel="next"', "X-Total-Count": "319"})
RESPONSES = {  # by a part of the path
    "/paged": PAGE,
    "/api/issues": PAGE,
    "/created": (201, b"", {"Location": "/created/8812"}),
    "/bigid": (200, b'{"id":1917043659912705296,"amount":12345678901234567.89}', {}),
    "": (200, b'{"ok":true}', {}),
}


class RecordingHandler(BaseHTTPRequestHandler):
    def respond(self) -> None:
        body = self.rfile.read(int(self.headers.get("content-length") or 0)).decode(errors="replace")
        headers = {name.lower(): value for name, value in self.headers.items()}
        self.server.last_request = {"method": self.command, "target": self.path, "headers": headers, "body": body}
        status, content, extra = next(response for part, response in RESPONSES.items() if part in self.path)
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", "Content-Length": len(content), **extra}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = respond

    def log_message(self, *_: object) -> None:
        pass


@contextmanager
def recording_server() -> Iterator[ThreadingHTTPServer]:
    with ThreadingHTTPServer(("127.0.0.1", 0), RecordingHandler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server
        finally:
            server.shutdown()


def run_command(*arguments: object) -> tuple[int, str]:
    """Return the exit code and the standard output."""
    with redirect_stdout(io.StringIO()) as stdout, redirect_stderr(io.StringIO()):
        return har_to_tools(list(map(str, arguments))), stdout.getvalue()


def load_cases(name: str, scratch: Path) -> list[dict]:
    """Return a set's cases, each with the full path of its input. Generated inputs are written to `scratch`."""
    folder = FIRST
    if name != "first":
        folder = scratch
        import_module(f"benchmarks.call_cases.{name}").write(folder)
    cases = json.loads((folder / "cases.json").read_text(encoding="utf-8"))
    return [case | {"file": folder / case["file"]} for case in cases]


def passes(case: dict, output: Path) -> bool:
    exit_code, _ = run_command("convert" if case["file"].suffix == ".har" else "discover", case["file"], "-o", output)
    if exit_code:
        return False
    files = {name: (output / name).read_text(encoding="utf-8") for name in OUTPUT_FILE_NAMES}
    tools = json.loads(files["tools.json"])
    names = {"spec": json.loads(files["openapi.json"]), "tools": tools, "text": "".join(files.values())}
    if call := case.get("call"):
        tool = tools[0]["name"] if len(tools) == 1 else call["tool"]
        with recording_server() as server, patch.dict(os.environ, call.get("env", {})):
            server.last_request = None
            options = ("--allow-writes", "--json", "--base-url", f"http://127.0.0.1:{server.server_port}")
            _, names["stdout"] = run_command("call", output, tool, "--args", json.dumps(call["args"]), *options)
            names["request"] = server.last_request
    try:
        return all(eval(case[key], names | {"unquote": unquote}) for key in ("check", "call_check") if case.get(key))
    except (LookupError, TypeError):  # what the check looks at is missing
        return False


def main() -> None:
    for name in sys.argv[1:]:
        with tempfile.TemporaryDirectory() as scratch:
            cases = load_cases(name, Path(scratch))
            failed = [case for case in cases if not passes(case, Path(scratch, "out", case["name"]))]
        for case in failed:
            print(f"{case['name']}: {case['right']}")
        print(f"{name}: {len(cases) - len(failed)} of {len(cases)} pass")


if __name__ == "__main__":
    main()
