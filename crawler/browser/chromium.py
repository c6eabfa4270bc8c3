"""Finds Chromium, and sets the flags that leave it no way around the gate."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from crawler.browser.base import VIEWPORT, LaunchSettings
from crawler.errors import BrowserStartError

_ENVIRONMENT_VARIABLE = "HAR_TO_TOOLS_CHROMIUM"
_COMMAND_NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome", "microsoft-edge")
_MACOS_APPS = tuple(f"/Applications/{name}.app/Contents/MacOS/{name}" for name in ("Google Chrome", "Chromium"))
_PLAYWRIGHT_DOWNLOADS = (
    ".cache/ms-playwright/chromium-*/chrome-linux*/chrome",
    "Library/Caches/ms-playwright/chromium-*/*/*.app/Contents/MacOS/*",
)
_DISABLED_FEATURES = (
    # One process for all frames lets one session reach them, and saves memory.
    "IsolateOrigins,site-per-process",
    "Translate,OptimizationHints,MediaRouter,DialMediaRouteProvider,AutofillServerCommunication,PaintHolding",
    "HttpsUpgrades,HttpsFirstBalancedModeAutoEnable,BackForwardCache,PasswordLeakDetection,LensOverlay",
    "LocalNetworkAccessChecks,SpareRendererForSitePerProcess,WebUIOmniboxPopup,WebUIOmniboxAimPopup",
    "MacAppCodeSignClone",  # a copy of the whole app, which stays if Chrome is killed
)
# Chromium reports a missing sandbox or pipe only in its printed output.
_NO_SANDBOX = re.compile(
    "No usable sandbox|SUID sandbox helper|Failed to move to new namespace"
    "|FATAL:.*(zygote_host_impl_linux|credentials)\\.cc"
)
_NO_PIPE = "pipe file descriptors are not open"
_LAST_LINES = 4
_LOG_PREFIX = re.compile(r"^\[[^\]]*:(FATAL|ERROR):[^\]]*\] ")


def find_chromium(configured: str = "") -> str:
    """The path of the configured Chromium, or else of the first one that is installed."""
    if command := configured or os.environ.get(_ENVIRONMENT_VARIABLE):
        if executable := shutil.which(command):
            return executable
        raise BrowserStartError(
            f"The configured Chromium, {command}, is not a program. Check `chromium` or {_ENVIRONMENT_VARIABLE}."
        )
    downloaded = sorted(
        (str(path) for pattern in _PLAYWRIGHT_DOWNLOADS for path in Path.home().glob(pattern)), reverse=True
    )
    for candidate in (*_COMMAND_NAMES, *_MACOS_APPS, *downloaded):
        if executable := shutil.which(candidate):
            return executable
    raise BrowserStartError(
        "No Chromium was found. Install one (`apt-get install chromium`, or `playwright install chromium`), "
        f"or set {_ENVIRONMENT_VARIABLE} to its path."
    )


def plain_user_agent(executable: str) -> str:
    """The User-Agent that this Chromium would send if it were not headless."""
    process = subprocess.run([executable, "--version"], capture_output=True, text=True, timeout=30, check=False)
    major = re.search(r"(\d+)\.\d+\.\d+", process.stdout)
    if not major:
        last_error = process.stderr.strip().rpartition("\n")[2]  # such as a library that is missing
        raise BrowserStartError(f"{executable} does not start, or is not a Chromium. {last_error}".strip())
    system = "Macintosh; Intel Mac OS X 10_15_7" if sys.platform == "darwin" else "X11; Linux x86_64"
    return f"Mozilla/5.0 ({system}) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/{major[1]}.0.0.0 Safari/537.36"


def launch_settings(executable: str, *, port: int, key_hash: str, user_agent: str, is_visible: bool) -> LaunchSettings:
    """The settings for a Chromium whose only way out is the gate at `port`."""
    flags = [
        f"--proxy-server=http://127.0.0.1:{port}",
        "--proxy-bypass-list=<-loopback>",  # without this, loopback skips the proxy
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        f"--ignore-certificate-errors-spki-list={key_hash}",
        "--webrtc-ip-handling-policy=disable_non_proxied_udp",
        "--disable-quic",
        f"--user-agent={user_agent}",
        f"--disable-features={','.join(_DISABLED_FEATURES)}",
        "--disable-site-isolation-trials",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        "--disable-extensions",
        "--disable-default-apps",
        "--disable-component-extensions-with-background-pages",
        "--disable-breakpad",
        "--disable-popup-blocking",
        "--disable-background-timer-throttling",
        "--disable-backgrounding-occluded-windows",
        "--disable-renderer-backgrounding",
        "--disable-ipc-flooding-protection",
        "--disable-dev-shm-usage",
        "--disable-field-trial-config",
        "--disable-hang-monitor",
        "--disable-prompt-on-repost",
        "--disable-search-engine-choice-screen",
        "--allow-pre-commit-input",
        "--enable-unsafe-swiftshader",  # without a GPU, an app that needs WebGL would fail
        "--metrics-recording-only",
        "--no-service-autorun",
        "--no-first-run",
        "--no-default-browser-check",
        "--password-store=basic",
        "--use-mock-keychain",
        "--mute-audio",
        "--window-size={},{}".format(*VIEWPORT),
    ]
    if not is_visible:
        # The policy reads English and Korean labels, so apps that can choose are asked for those.
        flags += ["--disable-gpu", "--force-prefers-reduced-motion", "--accept-lang=en-US,en,ko", "--hide-scrollbars"]
        # Without this it has no mouse, and apps draw their controls for a phone. Playwright sets the same.
        flags.append(
            "--blink-settings=primaryHoverType=2,availableHoverTypes=2,primaryPointerType=4,availablePointerTypes=4"
        )
        flags.append("--js-flags=--optimize-for-size")  # halves a tab's memory
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0  # Chromium has no sandbox for root
    return LaunchSettings(executable, tuple(flags), is_visible, is_sandboxed=not is_root)


class StartError(BrowserStartError):
    """Chromium did not start. The message gives the reason from what it printed."""

    def __init__(self, output: list[str], default_reason: str) -> None:
        lines = [line.strip() for line in output if line.strip()]
        # A stack trace follows a fatal line. Without one, the reason is among the last lines.
        fatal = [line for line in lines if _NO_SANDBOX.search(line) or ":FATAL:" in line]
        reason = " ".join(_LOG_PREFIX.sub("", line) for line in fatal[:1] or lines[-_LAST_LINES:])
        self.lacks_sandbox = any(map(_NO_SANDBOX.search, lines))
        self.lacks_pipe = any(_NO_PIPE in line for line in lines)
        super().__init__(f"Chromium did not start: {reason or default_reason}")
