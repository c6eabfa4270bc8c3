"""Many modules load late. Each must still import, and no command may load a slow library that it does not need."""

import asyncio
import os
import subprocess
import sys
from importlib import import_module
from pathlib import Path
from pkgutil import walk_packages

import pytest

import crawler
import har_to_tools
from har_to_tools.privacy.scanning import key_formats
from tests.support.hars import entry, write_har
from tests.support.servers import Api, serve


@pytest.mark.parametrize("package", ["har_to_tools", "crawler"])
def test_every_module_imports(package):
    found = walk_packages(import_module(package).__path__, f"{package}.")
    modules = [import_module(module.name) for module in found if not module.name.endswith("__main__")]
    assert f"{package}.cli.main" in {module.__name__ for module in modules}


HEAVY = {
    *("aiodns", "aiohttp", "crawler", "cronsim", "cryptography", "detect_secrets", "graphql", "jinja2", "jmespath"),
    *("jsonschema", "mcp", "msgspec", "playwright", "publicsuffixlist", "pydantic", "requests", "rich", "selectolax"),
    *("sqlalchemy", "tree_sitter", "yaml", "har_to_tools.infer.build", "har_to_tools.export.folder"),
}
CONVERTER = {
    *("detect_secrets", "jinja2", "msgspec", "publicsuffixlist", "yaml"),
    *("har_to_tools.infer.build", "har_to_tools.export.folder"),
}
REPORT_MODULES = """
import atexit, runpy, sys
atexit.register(lambda: print("\\n", *(name for name, module in sys.modules.items() if module)))
runpy.run_module(sys.argv.pop(1), run_name="__main__")
"""


def heavy_modules(folder, *command, code=REPORT_MODULES):
    """Run a command as a process of its own, and return the slow imports that it made."""
    env = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1]), "HAR_TO_TOOLS_TOKEN": "kiwifruit-9"}
    done = subprocess.run(
        [sys.executable, "-c", code, *command], cwd=folder, env=env, input="", capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return HEAVY & set(done.stdout.splitlines()[-1].split())


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("commands")
    write_har(folder / "shop.har", [entry(f"GET /api/things?page={page}", [{"id": page}]) for page in (1, 2)])
    har_to_tools.convert(folder / "shop.har", folder / "shop")
    return folder


@pytest.mark.parametrize(
    ("command", "allowed"),
    [
        ("har_to_tools --help", set()),
        ("crawler --help", {"crawler"}),
        ("har_to_tools list shop", {"msgspec"}),
        ("har_to_tools search shop things", {"msgspec"}),
        ("har_to_tools show shop list_things", {"msgspec"}),
        ("har_to_tools diff shop shop", {"msgspec"}),
        ("har_to_tools shop.har -o again", CONVERTER),
        ("har_to_tools serve shop --audit audit.jsonl", {"msgspec", "mcp", "pydantic", "cryptography"}),
    ],
)
def test_a_command_loads_only_the_libraries_that_it_needs(folder, command, allowed):
    assert heavy_modules(folder, *command.split()) - allowed == set()


async def test_a_call_with_settings_and_valid_arguments_loads_only_the_http_client(folder):
    async with serve(Api().app) as url:
        (folder / "sites.toml").write_text(f'[sites.shop]\nurl = "{url}"\nlogin.token = "kiwifruit-9"')
        command = ("call", "shop", "list_things", "--args", '{"page": 2}', "--site", "shop", "--base-url", url)
        assert await asyncio.to_thread(heavy_modules, folder, "har_to_tools", *command) == {"msgspec", "aiohttp"}


def test_a_command_finds_every_format_of_key_and_can_still_use_requests():
    code = (
        "from har_to_tools.cli.lean_imports import import_libraries_of; import_libraries_of('convert');"
        "from har_to_tools.privacy.scanning import key_formats; import requests;"
        "print(requests.Response.__module__, [pattern.pattern for _, pattern in key_formats()])"
    )
    printed = subprocess.run([sys.executable, "-X", "utf8", "-c", code], capture_output=True, check=True).stdout
    assert printed.decode().strip() == f"requests.models {[pattern.pattern for _, pattern in key_formats()]}"


@pytest.mark.parametrize("package", [har_to_tools, crawler])
def test_each_public_name_loads_only_when_it_is_used(package, tmp_path):
    assert heavy_modules(tmp_path, code=f"import sys, {package.__name__}; print(*sys.modules)") <= {"crawler"}
    assert set(package.__all__) <= set(dir(package))
    assert all(getattr(package, name) for name in package.__all__)
    assert not hasattr(package, "no_such_name")
