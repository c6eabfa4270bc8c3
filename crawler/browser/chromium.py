"""Finding a Chromium, and the flags that leave it no way around the gate."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from crawler.browser.base import VIEWPORT, Launch
from crawler.errors import CrawlError

SETTING = "HAR_TO_TOOLS_CHROMIUM"
_NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome", "microsoft-edge")
_APPS = tuple(f"/Applications/{name}.app/Contents/MacOS/{name}" for name in ("Google Chrome", "Chromium"))
_DOWNLOADS = (
    ".cache/ms-playwright/chromium-*/chrome-linux*/chrome",
    "Library/Caches/ms-playwright/chromium-*/*/*.app/Contents/MacOS/*",
)
_DISABLED_FEATURES = (
    # One process for all frames lets one session reach them, and saves memory.
    "IsolateOrigins,site-per-process",
    "Translate,OptimizationHints,MediaRouter,DialMediaRouteProvider,AutofillServerCommunication,PaintHolding",
    "HttpsUpgrades,HttpsFirstBalancedModeAutoEnable,BackForwardCache,PasswordLeakDetection,LensOverlay",
    "LocalNetworkAccessChecks,SpareRendererForSitePerProcess,WebUIOmniboxPopup,WebUIOmniboxAimPopup",
)
_NO_SANDBOX = re.compile(
    "No usable sandbox|SUID sandbox helper|Failed to move to new namespace"
    "|FATAL:.*(zygote_host_impl_linux|credentials)\\.cc"
)
_LAST_LINES = 4
_LOG_PREFIX = re.compile(r"^\[[^\]]*:(FATAL|ERROR):[^\]]*\] ")


def find_chromium(configured: str = "") -> str:
    if wanted := configured or os.environ.get(SETTING):
        if found := shutil.which(wanted):
            return found
        raise CrawlError(f"The configured Chromium, {wanted}, is not a program. Check `chromium` or {SETTING}.")
    downloaded = sorted((str(path) for pattern in _DOWNLOADS for path in Path.home().glob(pattern)), reverse=True)
    if found := next(filter(None, map(shutil.which, (*_NAMES, *_APPS, *downloaded))), None):
        return found
    raise CrawlError(
        "No Chromium was found. Install one (`apt-get install chromium`, or `playwright install chromium`), "
        f"or name it in {SETTING}."
    )


def plain_user_agent(executable: str) -> str:
    """What this Chromium would send if it had a window."""
    done = subprocess.run([executable, "--version"], capture_output=True, text=True, timeout=30, check=False)
    major = re.search(r"(\d+)\.\d+\.\d+", done.stdout)
    if not major:
        said = done.stderr.strip().rpartition("\n")[2]  # such as a library that is missing
        raise CrawlError(f"{executable} does not start, or is not a Chromium. {said}".strip())
    system = "Macintosh; Intel Mac OS X 10_15_7" if sys.platform == "darwin" else "X11; Linux x86_64"
    return f"Mozilla/5.0 ({system}) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/{major[1]}.0.0.0 Safari/537.36"


def launch_settings(executable: str, *, port: int, key_hash: str, user_agent: str, is_visible: bool) -> Launch:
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
        flags.append("--js-flags=--optimize-for-size")  # halves a tab's memory
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0  # for whom Chromium has no sandbox
    return Launch(executable, tuple(flags), is_visible, is_sandboxed=not is_root)


class StartError(CrawlError):
    """Chromium did not start. The message gives the reason from what it printed."""

    def __init__(self, output: list[str], otherwise: str) -> None:
        lines = [line.strip() for line in output if line.strip()]
        # A stack trace follows a fatal line. Without one, the reason is among the last lines.
        fatal = [line for line in lines if _NO_SANDBOX.search(line) or ":FATAL:" in line]
        reason = " ".join(_LOG_PREFIX.sub("", line) for line in fatal[:1] or lines[-_LAST_LINES:])
        self.lacks_sandbox = any(map(_NO_SANDBOX.search, lines))
        super().__init__(f"Chromium did not start: {reason or otherwise}")
