"""The passwords that go with `--user` and `--client-cert`. They are never arguments, since others can read those."""

import getpass
import os
import sys
from pathlib import Path
from typing import Any

from har_to_tools.errors import InputError
from har_to_tools.http.certificate import KEY_PASSWORD_VARIABLE

PASSWORD_VARIABLE = "HAR_TO_TOOLS_PASSWORD"


def ask_password(user: str) -> str:
    if password := os.environ.get(PASSWORD_VARIABLE):
        return password
    if not sys.stdin.isatty():
        raise InputError(f"Set {PASSWORD_VARIABLE}: there is no terminal at which to ask for the password.")
    return getpass.getpass(f"Password for {user}: ")


def certificate_settings(cert: Path | None, key: Path | None) -> dict[str, Any]:
    """The settings that `--client-cert` and `--client-key` stand for. They replace a site's own as a whole."""
    if key and not cert:
        raise InputError("--client-key needs --client-cert.")
    password = os.environ.get(KEY_PASSWORD_VARIABLE, "")
    return {"client_cert": cert, "client_key": key or cert, "client_key_password": password} if cert else {}
