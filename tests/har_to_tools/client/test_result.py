"""Numbers, headers and notes reach the caller through every interface."""

import asyncio
import copy
import json
import sys

import aiohttp
import pytest
from aiohttp import web
from hypothesis import given
from hypothesis import strategies as st

from har_to_tools import Login, execute_async, to_langchain, write_outputs
from har_to_tools.catalog.model import Response
from har_to_tools.catalog.response_headers import is_needed_header
from har_to_tools.har.bodies import parse_json
from har_to_tools.har.exact_json import write_json
from tests.support.calls import http_server
from tests.support.catalogs import NUMBER, TEXT, catalog, operation, record
from tests.support.servers import Api, run_command, serve

NUMBERS = '{"id":191704365991270529612345,"amount":12345678901234567.89,"rate":1.10,"tiny":1E-7}'
TOKEN = "Secret-token-1"
LINK = '</things?page_token=Cg8KDRoLCJb4xq0GEIC3&access_token=Zx81kq0Pw7Lm>; rel="next"'
RESPONSES = [Response(200, 1, headers={"X-Job": TEXT, "Set-Cookie": TEXT, "X-Auth-Token": TEXT})]
API = catalog(operation("put_thing", "PUT /things", body=record(id=NUMBER), responses=RESPONSES))


def echo(seen):
    headers = [
        ("Link", LINK),
        ("Link", f'</things?from={TOKEN}>; rel="last"'),
        ("X-Total-Count", "319"),
        ("X-Job", "7"),
        ("X-Auth-Token", "Qw83kd0Lx7Pz"),
        ("Set-Cookie", "sid=1"),
        ("X-Frame-Options", "deny"),
    ]
    return web.Response(body=seen.body, content_type="application/json", headers=headers)


@given(st.from_regex(r"-?[1-9][0-9]{0,25}(\.[0-9]{1,25})?([eE][-+]?[0-9]{1,25})?|-?0\.[0-9]{1,25}", fullmatch=True))
def test_any_number_keeps_its_digits_and_is_an_ordinary_number(text):
    value = parse_json(f"[{text}]", exact=True)
    assert write_json(copy.deepcopy(value)) == f"[{text}]"
    assert json.dumps(value) == json.dumps(json.loads(f"[{text}]"))


def test_the_headers_that_a_caller_needs():
    needed = """Link Location Content-Range X-Total-Count X-WP-TotalPages X-WP-Total X-Next-Page X-Per-Page X-Pagination
        X-Pagination-Current-Page X-Page-Size Total-Records X-Has-More x-ms-continuation X-Next-Cursor OData-EntityId
        Operation-Location X-Result-Count X-Total-Elements X-Paging-TotalRecordCount X-Offset X-Next-Page-Token"""
    others = """Set-Cookie Content-Length ETag X-RateLimit-Limit X-Rate-Limit-Total X-Query-Count X-Total-Time X-Account
        X-Page-Speed X-Nextjs-Cache X-Next-Cache-Tags X-Retry-Count X-Timezone-Offset X-Request-Count X-Geo-Location
        X-Auth-Token Accept-Ranges X-Login-Page"""
    assert [name for name in needed.split() if not is_needed_header(name)] == []
    assert [name for name in others.split() if is_needed_header(name)] == []


async def test_python_and_langchain_get_exact_numbers_masked_headers_and_notes():
    arguments = parse_json(NUMBERS, exact=True)
    async with serve(Api(things=echo).app) as url:
        options = {"base_url": url, "allow_writes": True, "login": Login(token=TOKEN)}
        result = await execute_async(API, "put_thing", arguments, **options)
        (tool,) = to_langchain(API, **options)
        assert await tool.ainvoke(arguments) == result.as_text()
    assert json.loads(json.dumps(result.data)) == json.loads(NUMBERS)
    assert result.as_text().endswith(f'"data":{NUMBERS}}}')
    shown = json.loads(result.as_text())
    assert list(shown["headers"]) == ["link", "x-total-count", "x-job", "x-auth-token"]
    assert "page_token=Cg8KDRoLCJb4xq0GEIC3&" in shown["headers"]["link"] and 'rel="last"' in shown["headers"]["link"]
    assert not [secret for secret in (TOKEN, "Zx81kq0Pw7Lm", "Qw83kd0Lx7Pz") if secret in result.as_text()]
    assert TOKEN not in repr(result)
    assert len(shown["notes"]) == 3


async def test_half_of_a_surrogate_pair_in_a_response_is_no_crash():
    broken = web.Response(text='{"a":"x\\ud800"}', content_type="application/json")
    async with serve(Api(things=broken).app) as url:
        result = await execute_async(API, "put_thing", base_url=url, allow_writes=True)
    assert json.loads(result.as_text())["data"] == {"a": "x?"}


async def test_the_command_prints_only_the_data_on_standard_output(tmp_path):
    write_outputs(API, tmp_path)
    async with serve(Api(things=echo).app) as url:
        done = await run_command("call", tmp_path, "put_thing", "--args", NUMBERS, "--base-url", url, "--allow-writes")
    assert "".join(done.stdout.split()) == NUMBERS
    assert "x-total-count: 319\n" in done.stderr and "Note: 'rate' is not a known argument" in done.stderr


HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
MESSAGES = [
    json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": HELLO}),
    '{"jsonrpc":"2.0","method":"notifications/initialized"}',
    f'{{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{{"name":"put_thing","arguments":{NUMBERS}}}}}',
]


async def over_stdio(*arguments):
    pipes = {"stdin": asyncio.subprocess.PIPE, "stdout": asyncio.subprocess.PIPE}
    process = await asyncio.create_subprocess_exec(sys.executable, "-m", "har_to_tools", "serve", *arguments, **pipes)
    process.stdin.write("".join(f"{message}\n" for message in MESSAGES).encode())
    await process.stdout.readline()
    reply = await process.stdout.readline()
    await process.communicate(b"\n")
    return reply


async def over_http(*arguments):
    headers = {"content-type": "application/json", "accept": "application/json, text/event-stream"}
    async with http_server(*arguments) as url, aiohttp.ClientSession() as session:
        for message in MESSAGES:
            async with session.post(url, data=message, headers=headers) as response:
                headers.setdefault("mcp-session-id", response.headers.get("mcp-session-id"))
                reply = await response.text()
    return reply.rpartition("data: ")[2]


@pytest.mark.parametrize("exchange", [over_stdio, over_http])
async def test_mcp_keeps_the_digits_of_arguments_and_results(tmp_path, exchange):
    write_outputs(API, tmp_path)
    async with serve(Api(things=echo).app) as url:
        result = json.loads(await exchange(str(tmp_path), "--base-url", url, "--allow-writes"))["result"]
    assert result["content"][0]["text"].endswith(f'"data":{NUMBERS}}}')
    structured = result["structuredContent"]
    assert structured["data"] == json.loads(NUMBERS) | {"amount": "12345678901234567.89"}
    assert (structured["headers"]["x-total-count"], len(structured["notes"])) == ("319", 3)
