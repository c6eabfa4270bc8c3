"""Certificates as `openssl` creates them by default. Whether Python's defaults accept them differs by version."""

import asyncio
import os
import ssl
import subprocess
import sys

import pytest

from har_to_tools import execute_async, write_outputs
from tests.support.catalogs import catalog, operation
from tests.support.servers import Api, serve

NEW_KEY = "-newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes"


@pytest.fixture
def server_tls(tmp_path):
    (tmp_path / "names").write_text("subjectAltName=IP:127.0.0.1")
    for command in (
        f"req -x509 {NEW_KEY} -subj /CN=ca -keyout ca.key -out ca.pem",
        f"req -x509 {NEW_KEY} -subj /CN=ca -keyout other_ca.key -out other_ca.pem",
        f"req {NEW_KEY} -subj /CN=site -keyout site.key -out site.csr",
        "x509 -req -in site.csr -CA ca.pem -CAkey ca.key -set_serial 2 -extfile names -out site.pem",
    ):
        subprocess.run(["openssl", *command.split()], cwd=tmp_path, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "site.pem", tmp_path / "site.key")
    return context


@pytest.mark.parametrize(("ca_file", "is_trusted"), [("ca.pem", True), ("site.pem", True), ("other_ca.pem", False)])
async def test_ca_file_may_be_the_ca_or_the_certificate_itself(tmp_path, server_tls, ca_file, is_trusted):
    things = catalog(operation("list_things"))
    async with serve(Api().app, server_tls) as url:
        result = await execute_async(things, "list_things", base_url=url, ca_file=tmp_path / ca_file)
    assert (result.ok, "certificate is not trusted" in result.error) == (is_trusted, not is_trusted)


@pytest.mark.parametrize(("system_file", "exit_code"), [("ca.pem", 0), ("other_ca.pem", 1)])
async def test_the_command_verifies_with_the_certificates_of_the_system(tmp_path, server_tls, system_file, exit_code):
    write_outputs(catalog(operation("list_things")), tmp_path / "things")
    async with serve(Api().app, server_tls) as url:
        command = [sys.executable, "-m", "har_to_tools", "call", tmp_path / "things", "list_things", "--base-url", url]
        env = os.environ | {"SSL_CERT_FILE": str(tmp_path / system_file)}
        done = await asyncio.to_thread(subprocess.run, command, env=env, input="", capture_output=True, text=True)
    assert (done.returncode, "certificate is not trusted" in done.stderr) == (exit_code, bool(exit_code))
