"""`discover` of a URL, without `await`."""

import asyncio
import json
import signal
import socket
import subprocess
import sys

import pytest

from har_to_tools import discover
from tests.support.hars import targets
from tests.support.servers import serve_folder
from tests.support.spec_sites import spec

# A shell starts a background job with SIGINT ignored.
COMMAND = """import signal, sys
from har_to_tools.cli.main import main
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.exit(main())"""


@pytest.fixture
def spec_url(tmp_path):
    (tmp_path / "api.json").write_text(json.dumps(spec("GET /orders")))
    with serve_folder(tmp_path) as port:
        yield f"http://127.0.0.1:{port}/api.json"


async def test_it_works_where_an_event_loop_is_running(spec_url):
    assert targets(discover(spec_url)) == ["GET /orders"]


def test_it_leaves_the_current_event_loop_in_place(spec_url):
    with asyncio.Runner() as runner:
        assert targets(discover(spec_url)) == ["GET /orders"]
        assert asyncio.get_event_loop() is runner.get_loop()


def test_ctrl_c_ends_the_wait_for_a_silent_site(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(60)
        command = [
            sys.executable,
            "-c",
            COMMAND,
            f"http://127.0.0.1:{server.getsockname()[1]}/",
            "-o",
            tmp_path / "out",
        ]
        with subprocess.Popen(command, stderr=subprocess.PIPE) as process, server.accept()[0]:
            process.send_signal(signal.SIGINT)
            _, errors = process.communicate(timeout=15)  # the request would time out after 20 s
    assert (process.returncode, errors) == (130, b"")
    assert not (tmp_path / "out").exists()
