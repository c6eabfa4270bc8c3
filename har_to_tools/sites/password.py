"""The password that goes with `--user`. It is never an argument, since others can read those."""

import getpass
import os
import sys

from har_to_tools.errors import InputError

PASSWORD_VARIABLE = "HAR_TO_TOOLS_PASSWORD"


def ask_password(user: str) -> str:
    if password := os.environ.get(PASSWORD_VARIABLE):
        return password
    if not sys.stdin.isatty():
        raise InputError(f"Set {PASSWORD_VARIABLE}: there is no terminal at which to ask for the password.")
    return getpass.getpass(f"Password for {user}: ")
