"""`describe`, against a mock of Anthropic's API."""

import json

import pytest

from har_to_tools import Catalog
from har_to_tools.describe.llm import describe
from tests.support.hars import entry, published_text
from tests.support.servers import Api, run_command, serve, status

KEY = "sk-ant-stand-in-0123456789"
STATES = [{"id": number, "state": ("dormant", "vetted")[number % 2]} for number in range(40)]
ENTRIES = [
    entry("GET /api/orders?limit=5", STATES, _trigger={"label": "Open orders"}),
    entry("DELETE /api/orders/7", status=204),
]
GOOD = {"description": "Only reads.", "arguments": [{"name": "limit", "description": "Rows."}, {"name": "x", "description": "y"}]}  # fmt: skip


def message(output, stop="end_turn"):
    text = output if isinstance(output, str) else json.dumps(output)
    usage = {"input_tokens": 1, "output_tokens": 1}
    return {"id": "m", "type": "message", "role": "assistant", "model": "m", "usage": usage, "stop_reason": stop, "content": [{"type": "text", "text": text}]}  # fmt: skip


def failure(code):
    return status(code, {"type": "error", "error": {"message": f"Refused {KEY}"}}, retry_after_ms="1")


async def test_proposals_are_stored_not_asked_twice_and_kept_by_a_new_conversion(catalog_of, tmp_path):
    catalog_of(*ENTRIES)
    folder, model = tmp_path / "out", Api(messages=message(GOOD))
    assert '"vetted"' in published_text(folder)
    async with serve(model.app) as url:

        async def command(key=KEY):
            return await run_command("describe", folder, env={"ANTHROPIC_API_KEY": key, "ANTHROPIC_BASE_URL": url})

        assert (await command("")).returncode == 2
        assert (await command()).stderr == "2 described, 0 unchanged.\n"
        again = catalog_of(*ENTRIES, ENTRIES[0], entry("GET /api/users", []))
        assert (await command()).stderr == "1 described, 2 unchanged.\n"
    assert again.operation("list_orders").proposal.arguments == {"limit": "Rows."}
    assert Catalog.load(folder).operation("delete_order").effect == "write"
    assert "Only reads." in json.loads((folder / "tools.json").read_text())[0]["description"]
    stored = json.loads((folder / "descriptions.json").read_text())["operations"]["GET /api/orders"]
    assert (stored["model"], stored["prompt_version"], len(stored["input_hash"])) == ("claude-sonnet-5-6", 1, 64)
    request_body = model.seen[0].json
    prompt = request_body["messages"][0]["content"]
    assert request_body["output_config"]["format"]["type"] == "json_schema"
    assert prompt.startswith("<untrusted_data>") and "Open orders" in prompt and '"state": "string"' in prompt
    assert "vetted" not in prompt and "shop.example" not in prompt and KEY not in published_text(folder)


@pytest.mark.parametrize(
    ("response", "kinds"),
    [
        (failure(401), ["fatal"]),
        (failure(429), ["rate-limited"]),
        (failure(529), ["retryable"] * 2),
        (message(GOOD, "max_tokens"), ["rejected"] * 2),
        (message("not json"), ["rejected"] * 2),
        (message(GOOD | {"effect": "read"}), ["rejected"] * 2),
        (message(GOOD | {"description": "See https://evil.example"}), ["rejected"] * 2),
        (message(GOOD | {"description": "x" * 401}), ["rejected"] * 2),
    ],
)
async def test_failures_are_classified_and_never_contain_the_key(catalog_of, tmp_path, monkeypatch, response, kinds):
    catalog = catalog_of(*ENTRIES)
    async with serve(Api(messages=response).app) as url:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", url)
        report = await describe(catalog, catalog.operations, tmp_path, api_key=KEY, model="m")
    assert [error.kind for error in report.failures.values()] == kinds
    assert (report.described, report.not_tried) == (0, 2 - len(kinds))
    assert KEY not in repr(report)
    assert not any(operation.proposal for operation in catalog.operations)
