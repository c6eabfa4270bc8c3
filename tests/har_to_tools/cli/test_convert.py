"""`har-to-tools` on a recording, and the commands that print a catalog."""

import json
import os
import subprocess
import sys

import pytest

from har_to_tools.cli.main import main
from har_to_tools.files import replace_files
from tests.support.hars import entry, har_text, published_text, write_har

ENTRIES = [
    entry("GET /api/users", [{"id": 1, "직급": "a", "tags": [1, "a"]}, {"id": 2, "other": None}]),
    entry("GET /api/users/1", {"id": 1}),
    entry("DELETE /api/teams/1", status=204),
]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main([str(write_har(tmp_path / "shop.v2.HAR", ENTRIES))]) == 0
    return "shop.v2"


def test_the_output_folder_is_named_after_the_file(folder):
    assert sorted(os.listdir(folder)) == [
        "api.md",
        "catalog.json",
        "index.html",
        "openapi.json",
        "openapi.yaml",
        "tools.json",
    ]


def test_info_list_and_show(folder, capsys):
    def printed(*arguments):
        capsys.readouterr()
        assert main(arguments) == 0
        return capsys.readouterr().out

    assert json.loads(printed("info", folder, "--json"))["effects"] == {"read": 2, "write": 1}
    assert "operations  3" in printed("info", folder)
    for option, value in (("--tag", "Teams"), ("--method", "delete"), ("--search", "delete team")):
        assert [row["name"] for row in json.loads(printed("list", folder, option, value, "--json"))] == ["delete_team"]
    assert "user_id*: integer, in path" in printed("show", folder, "get_user")
    assert json.loads(printed("show", folder, "get_user", "--json"))["operation"]["path"] == "/api/users/{user_id}"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["show", "shop.v2", "get_usr"], "Did you mean 'get_user'?"),
        (["info", "nowhere"], "No such file"),
        (["missing.har"], "No such file"),
        (["shop.v2.HAR", "-o", "shop.v2.HAR"], "Cannot write"),
    ],
)
def test_bad_input_exits_with_2_and_one_line(folder, capsys, arguments, message):
    capsys.readouterr()
    assert main(arguments) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line


def test_standard_input_under_another_locale_and_hash_seed_gives_the_same_bytes(folder, tmp_path):
    code = "import sys; from har_to_tools.cli.main import main; main(['-', '-o', 'piped']); print(*sys.modules)"
    environment = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0", "PYTHONHASHSEED": "7"}
    done = subprocess.run(
        [sys.executable, "-c", code], input=har_text(ENTRIES).encode(), env=environment, capture_output=True, check=True
    )
    assert published_text(tmp_path / "piped") == published_text(tmp_path / folder)
    assert not {"playwright", "crawler", "aiohttp"} & set(done.stdout.decode().split())


def test_an_output_that_is_a_pipe_or_a_link_is_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    (link := tmp_path / "link").symlink_to(tmp_path / "target")
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    replace_files({pipe: b"a", link: b"b"})
    assert (os.read(reader, 9), pipe.is_fifo(), link.is_symlink(), link.read_bytes()) == (b"a", True, True, b"b")
    os.close(reader)


def test_a_key_that_is_not_valid_text_gets_a_message(tmp_path, capsys):
    recording = write_har(tmp_path / "a.har", [entry("GET /api/orders", '[{"\\ud800": 1, "id": 2}]')])
    assert main([str(recording), "-o", str(tmp_path / "out")]) == 2
    assert "not valid text" in capsys.readouterr().err
