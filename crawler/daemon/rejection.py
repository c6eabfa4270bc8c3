"""Remembering which settings a site rejected, without keeping them."""

import hashlib
import json
import secrets
from contextlib import suppress

from pydantic import SecretStr

from har_to_tools.config.site import Site
from har_to_tools.history.runs import Run

_RUNS_REMEMBERED = 50


def settings_hash(site: Site, salt: str = "") -> str:
    """Of what a sign-in sends, and where. Slow and salted, since that holds a password."""
    salt = salt or secrets.token_hex(16)
    # A path differs with the working directory, and a default may be added by a release.
    login = site.login.model_dump(exclude={"session"}, exclude_defaults=True)
    text = json.dumps([site.url, login], default=SecretStr.get_secret_value).encode()
    with suppress(OSError):
        text += site.login.session.read_bytes() if site.login.session else b""
    return f"{salt}:{hashlib.scrypt(text, salt=salt.encode(), n=1 << 14, r=8, p=1, dklen=16).hex()}"


def failed_with(runs: list[Run], site: Site) -> list[Run]:
    """The runs in which these very settings were rejected, or may have been."""
    return [
        run
        for run in runs
        if run.settings_hash and run.settings_hash == settings_hash(site, run.settings_hash.partition(":")[0])
    ]


def rejection_of(runs: list[Run], site: Site) -> Run | None:
    """A later run with other settings does not make these any better."""
    return next(iter(failed_with([run for run in runs[:_RUNS_REMEMBERED] if run.outcome == "rejected"], site)), None)
