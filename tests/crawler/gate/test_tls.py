"""Client certificates, and the errors for TLS servers that refuse the connection."""

import asyncio
import ssl
import threading
from contextlib import asynccontextmanager, contextmanager, suppress
from socket import create_server
from types import SimpleNamespace

import grpc
import pytest
from aiohttp import web
from cryptography.hazmat.primitives import serialization

from crawler import CrawlError, Site, crawl
from crawler.daemon.publish import service
from crawler.gate.upstream import Upstream
from har_to_tools import InputError, execute_async
from har_to_tools.config.load import load_config
from har_to_tools.discovery.client import DiscoveryClient
from har_to_tools.export.folder import write_outputs
from har_to_tools.har.request import Request
from har_to_tools.http.client import HttpClient
from har_to_tools.http.grpc import open_channel
from tests.support.catalogs import catalog, operation
from tests.support.servers import Office, private_ca, run_command, serve

THINGS = catalog(operation("list_things"))


@pytest.fixture
def pki(tmp_path):
    """`server` demands the certificate `cert`. Each is its own CA."""
    for name in ("client", "stranger"):
        (tmp_path / name).mkdir()
    server, ca_file = private_ca(tmp_path)
    cert, stranger = (private_ca(tmp_path / name)[1] for name in ("client", "stranger"))
    key, locked = cert.with_name("key.pem"), cert.with_name("locked.pem")
    locked.write_bytes(
        serialization.load_pem_private_key(key.read_bytes(), None).private_bytes(
            serialization.Encoding.PEM,
            serialization.PrivateFormat.PKCS8,
            serialization.BestAvailableEncryption(b"sesame"),
        )
    )
    server.load_verify_locations(cert)
    server.verify_mode = ssl.CERT_REQUIRED
    settings = {"ca_file": ca_file, "client_cert": cert, "client_key": locked, "client_key_password": "sesame"}
    return SimpleNamespace(
        server=server, ca_file=ca_file, cert=cert, key=key, locked=locked, stranger=stranger, settings=settings
    )


async def has_certificate(request):
    return web.json_response(bool(request.transport.get_extra_info("peercert")))


@contextmanager
def blocking_server(context, greeting=b""):
    """Unlike asyncio's, it sends its TLS alerts."""

    def accept():
        with suppress(OSError):
            while True:
                with listener.accept()[0] as plain, plain.dup() as kept, suppress(OSError):
                    with suppress(ssl.SSLError), context.wrap_socket(plain, server_side=True) as connection:
                        connection.sendall(greeting)
                    while kept.recv(4096):
                        pass

    with create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=accept, daemon=True).start()
        yield f"https://127.0.0.1:{listener.getsockname()[1]}"
        with suppress(OSError):
            listener.shutdown(2)


@asynccontextmanager
async def grpc_server(pki, *, demands_certificate):
    server = grpc.aio.server()

    async def client_name(request, context):
        return b"".join(context.auth_context().get("x509_common_name", []))

    server.add_generic_rpc_handlers(
        [grpc.method_handlers_generic_handler("a.B", {"Get": grpc.unary_unary_rpc_method_handler(client_name)})]
    )
    pair = (pki.ca_file.with_name("key.pem").read_bytes(), pki.ca_file.read_bytes())
    port = server.add_secure_port(
        "127.0.0.1:0", grpc.ssl_server_credentials([pair], pki.cert.read_bytes(), demands_certificate)
    )
    await server.start()
    try:
        yield f"https://127.0.0.1:{port}"
    finally:
        await server.stop(0)


async def test_the_commands_show_the_certificate(pki, tmp_path):
    spec = {
        "openapi": "3.0.3",
        "info": {"title": "a", "version": "1"},
        "paths": {"/things": {"get": {"operationId": "listThings", "responses": {"200": {"description": "ok"}}}}},
    }
    office = Office({"/": "<script>fetch('/api/users')</script>", "/openapi.json": spec, "/things": has_certificate})
    tls = ("--ca-file", pki.ca_file, "--client-cert", pki.cert, "--client-key", pki.locked)
    env = {"HAR_TO_TOOLS_CLIENT_KEY_PASSWORD": "sesame"}
    async with serve(office.app, pki.server) as url:
        crawled = await run_command(
            "crawl", url, "-o", tmp_path / "a", "--no-discover", *tls, module="crawler", env=env
        )
        assert (crawled.returncode, "GET /api/users" in office.arrived) == (0, True), crawled.stderr
        assert (
            await run_command("discover", f"{url}/openapi.json", "-o", tmp_path / "b", *tls, env=env)
        ).returncode == 0
        assert (await run_command("call", tmp_path / "b", "list_things", *tls, env=env)).stdout.strip() == "true"


async def test_only_the_sites_own_origins_are_shown_the_certificate(pki):
    pki.server.verify_mode = ssl.CERT_OPTIONAL
    office = Office({"/a": has_certificate, "/things": has_certificate})
    async with (
        serve(office.app, pki.server) as url,
        serve(office.app, pki.server) as sso,
        serve(office.app, pki.server) as other,
    ):
        site = Site(url=url, login={"origins": [sso]}, **pki.settings)
        requests = [Request("GET", f"{origin}/a") for origin in (url, sso, other)]
        async with Upstream(site) as upstream:
            assert [await (await upstream.send(request)).json() for request in requests] == [True, True, False]
        async with DiscoveryClient(site) as visit:
            assert [(await visit.send(request)).value for request in requests] == [True, True, False]
        async with service.connect(site) as publisher:
            assert (await publisher.send(requests[0])).value is False
        both = catalog(operation("own", origin=url), operation("other", origin=other))
        assert [(await execute_async(both, name, site=site)).data for name in ("own", "other")] == [True, False]


async def test_an_https_proxy_is_not_shown_the_certificate(pki):
    pki.server.verify_mode = ssl.CERT_OPTIONAL
    certificates = []

    async def pipe(reader, writer):
        while data := await reader.read(65536):
            writer.write(data)
        writer.close()

    async def proxy(reader, writer):
        certificates.append(writer.get_extra_info("peercert"))
        await reader.readuntil(b"\r\n\r\n")
        site_reader, site_writer = await asyncio.open_connection("127.0.0.1", url.rpartition(":")[2])
        writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        await asyncio.gather(pipe(reader, site_writer), pipe(site_reader, writer), return_exceptions=True)

    async with (
        serve(Office({"/a": has_certificate}).app, pki.server) as url,
        await asyncio.start_server(proxy, "127.0.0.1", 0, ssl=pki.server) as server,
    ):
        site = Site(url=url, proxy=f"https://127.0.0.1:{server.sockets[0].getsockname()[1]}", **pki.settings)
        async with Upstream(site) as upstream:
            assert await (await upstream.send(Request("GET", f"{url}/a"))).json() is True
    assert certificates == [None]


async def test_grpc_shows_the_certificate_to_the_site_alone(pki):
    async def client_name(http, request):
        async with open_channel(http, request) as channel:
            return await channel.unary_unary(request.path)(b"", timeout=10)

    async with grpc_server(pki, demands_certificate=True) as url:
        request, certificate = Request("POST", f"{url}/a.B/Get"), Site(url=url, **pki.settings).certificate
        async with HttpClient(rate=100, timeout=10, ca_file=pki.ca_file, certificate=certificate) as http:
            with pytest.raises(grpc.aio.AioRpcError):
                await client_name(http, request)
            http.trusted_origins = {url}
            assert await client_name(http, request) == b"test"


async def test_files_that_cannot_be_used_are_named(pki, tmp_path):
    for options, message in [
        ({"client_cert": tmp_path / "none.pem"}, "none.pem cannot be read .* No such file"),
        ({"client_cert": pki.key}, "holds no PEM certificate"),
        ({"client_cert": pki.cert}, "holds no PEM private key"),
        ({"client_key": pki.key}, "needs its certificate"),
        ({"client_cert": pki.stranger, "client_key": pki.key}, "does not belong"),
        ({"client_cert": pki.cert, "client_key": pki.locked}, "is encrypted"),
        (
            {"client_cert": pki.cert, "client_key": pki.locked, "client_key_password": "barley"},
            "password does not open",
        ),
    ]:
        with pytest.raises(InputError, match=message):
            await execute_async(THINGS, "list_things", base_url="https://127.0.0.1", **options)


async def test_every_command_refuses_a_bad_file_before_it_starts(pki, tmp_path):
    write_outputs(THINGS, tmp_path / "a")
    async with serve(Office({}).app, pki.server) as url:
        for module, *command in [
            ("crawler", "crawl", url, "-o", tmp_path / "b"),
            ("har_to_tools", "discover", url, "-o", tmp_path / "c"),
            ("har_to_tools", "call", tmp_path / "a", "list_things", "--base-url", url),
            ("har_to_tools", "serve", tmp_path / "a"),
        ]:
            process = await run_command(*command, "--client-cert", pki.cert, "--client-key", pki.locked, module=module)
            assert (process.returncode, "locked.pem is encrypted" in process.stderr) == (2, True), process.stderr


async def test_sites_toml_names_the_files_from_its_own_folder(pki, tmp_path, monkeypatch):
    monkeypatch.setenv("KEY_PASSWORD", "sesame")
    async with serve(Office({"/things": has_certificate}).app, pki.server) as url:
        (tmp_path / "sites.toml").write_text(
            f'[sites.shop]\nurl = "{url}"\nca_file = "ca.pem"\nclient_cert = "client/ca.pem"\n'
            'client_key = "client/locked.pem"\nclient_key_password = "${KEY_PASSWORD}"\n'
        )
        site = load_config(tmp_path / "sites.toml").site("shop")
        assert (await execute_async(THINGS, "list_things", base_url=url, site=site)).data is True
    assert "sesame" not in repr(site)


async def test_a_secure_websocket_is_shown_the_certificate(pki):
    async def live(request):
        await (socket := web.WebSocketResponse()).prepare(request)
        await socket.send_json(bool(request.transport.get_extra_info("peercert")))
        return socket

    async with (
        serve(Office({"/live": live}).app, pki.server) as url,
        Upstream(Site(url=url, **pki.settings)) as upstream,
    ):
        handshake = await upstream.open_socket(Request("GET", f"{url}/live"))
        assert await handshake.socket.receive_json() is True


async def test_one_file_may_hold_the_certificate_and_its_key(pki, tmp_path):
    (both := tmp_path / "both.pem").write_bytes(pki.key.read_bytes() + pki.cert.read_bytes())
    async with serve(Office({"/things": has_certificate}).app, pki.server) as url:
        assert (
            await execute_async(THINGS, "list_things", base_url=url, ca_file=pki.ca_file, client_cert=both)
        ).data is True


@pytest.mark.parametrize("version", [ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3])
async def test_the_error_says_that_the_site_wants_a_certificate(pki, version):
    async def error(url, **options):
        return (await execute_async(THINGS, "list_things", base_url=url, ca_file=pki.ca_file, **options)).error

    pki.server.maximum_version = version
    with blocking_server(pki.server) as url:
        assert "a client certificate. Set `client_cert`" in await error(url)
        assert "that it trusts" in await error(
            url, client_cert=pki.stranger, client_key=pki.stranger.with_name("key.pem")
        )
    async with serve(Office({}).app, pki.server) as url:  # it only hangs up
        assert "may want a client certificate" in await error(url)


async def test_the_error_says_that_the_site_speaks_only_http2(pki, tmp_path):
    pki.server.verify_mode = ssl.CERT_NONE
    pki.server.set_alpn_protocols(["h2"])
    with (
        blocking_server(pki.server, greeting=b"\0\0\0\x04\0\0\0\0\0") as url,
        pytest.raises(CrawlError, match="it speaks only HTTP/2"),
    ):
        await crawl(Site(url=url, ca_file=pki.ca_file), tmp_path / "out")
    async with grpc_server(pki, demands_certificate=False) as url:
        assert "only HTTP/2" in (await execute_async(THINGS, "list_things", base_url=url, ca_file=pki.ca_file)).error
