"""Remembering which settings a site rejected, without keeping them."""

import hashlib
import json
import secrets
from contextlib import suppress

from pydantic import SecretStr

from har_to_tools.history import Run
from har_to_tools.sites import Site


def settings_hash(site: Site, salt: str = "") -> str:
    """Slow and salted, since the settings hold a password."""
    salt = salt or secrets.token_hex(16)
    text = json.dumps(site, default=_revealed).encode()
    with suppress(OSError):
        text += site.login.session.read_bytes() if site.login.session else b""
    return f"{salt}:{hashlib.scrypt(text, salt=salt.encode(), n=1 << 14, r=8, p=1, dklen=16).hex()}"


def _revealed(value: object) -> object:
    if isinstance(value, SecretStr):
        return value.get_secret_value()
    return vars(value) if hasattr(value, "__dict__") else str(value)


def is_still_rejected(runs: list[Run], site: Site) -> bool:
    rejected = runs[0].settings_hash if runs else ""
    return bool(rejected) and rejected == settings_hash(site, rejected.partition(":")[0])
