"""Chromium's sandbox, and starts that fail. Under root, Chromium itself is run as another user."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import psutil
import pytest

from crawler import CrawlError, Site
from crawler.browser.chromium import find_chromium
from crawler.browser.session import gated_browser
from crawler.gate.gate import Gate

AS_USER = "setpriv --reuid=65534 --regid=65534 --clear-groups" if os.geteuid() == 0 else ""
pytestmark = pytest.mark.skipif(not shutil.which("setpriv"), reason="needs Linux")


@pytest.fixture
def chromium_with(tmp_path, monkeypatch):
    """Makes a command that starts the real Chromium with more flags, and not as root."""
    monkeypatch.setattr(os, "geteuid", lambda: 65534)
    with tempfile.TemporaryDirectory() as home:
        Path(home).chmod(0o777)

        def command(flags=""):
            script = tmp_path / "chromium"
            script.write_text(
                "#!/bin/sh\n"
                'for flag; do case $flag in --user-data-dir=*) chmod 777 "${flag#*=}";; esac; done\n'
                f'HOME={home} exec {AS_USER} {find_chromium()} {flags} "$@"\n'
            )
            script.chmod(0o755)
            return str(script)

        yield command


async def has_sandbox(chromium, driver):
    """Whether the processes that run pages are in a PID namespace of their own."""
    site = Site(url="http://127.0.0.1/", chromium=chromium, driver=driver)
    async with Gate(site) as gate, gated_browser(site, gate) as gated:
        assert await (await gated.new_window()).tab.frames()[0]("1 + 1") == 2
        children = psutil.Process().children(recursive=True)
        renderer = next(child for child in children if "--type=renderer" in " ".join(child.cmdline()))
        status = dict(line.split(":", 1) for line in Path(f"/proc/{renderer.pid}/status").read_text().splitlines())
        return len(status["NSpid"].split()) > 1


async def test_chromium_keeps_its_sandbox(chromium_with, driver, caplog):
    if subprocess.run(f"{AS_USER} unshare -Ur true", shell=True, check=False).returncode:  # noqa: ASYNC221
        pytest.skip("this machine gives users no namespaces")
    assert (await has_sandbox(chromium_with(), driver), caplog.text) == (True, "")


async def test_a_machine_without_a_sandbox_gets_a_warning(chromium_with, driver, caplog):
    assert not await has_sandbox(chromium_with("--disable-namespace-sandbox --disable-setuid-sandbox"), driver)
    assert "without its sandbox, since this machine" in caplog.text


async def test_root_runs_without_a_sandbox_and_gets_a_warning(chromium_with, driver, caplog, monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: 0)
    assert not await has_sandbox(chromium_with(), driver)
    assert "none for root" in caplog.text


async def test_the_error_names_a_missing_library(tmp_path):
    broken = tmp_path / "chromium"
    broken.write_text("#!/bin/sh\necho 'error while loading shared libraries: libnss3.so' >&2\nexit 127\n")
    broken.chmod(0o755)
    with pytest.raises(CrawlError, match=r"does not start.*libnss3\.so"):
        await has_sandbox(str(broken), "cdp")


async def test_a_failed_start_gives_chromiums_reason(chromium_with, driver, caplog):
    with pytest.raises(CrawlError, match=r"Chromium did not start: .*Zygote cannot be disabled if sandbox is enabled"):
        await has_sandbox(chromium_with("--no-zygote"), driver)
    assert caplog.text == ""
