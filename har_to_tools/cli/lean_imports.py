"""Importing the slowest libraries without the work that a command has no use for.

This changes them for the whole process, so it is not for the Python API.
"""

import os
import sys
from importlib import import_module
from types import ModuleType

_CA_VARIABLE = "SSL_CERT_FILE"


def import_libraries_of(command: str) -> None:
    if command == "call":
        _import_aiohttp()
        import_module("har_to_tools.http.connections").preload_certificates()  # while our own modules load
    elif command == "serve":
        _import_mcp()
    elif command in ("convert", "discover", "export"):
        _import_detect_secrets()


def _import_aiohttp() -> None:
    """Leave out aiohttp's resolver, and the CA certificates that it would read twice for its own TLS contexts.

    Our `Connector` uses none of these. A connection that did would still be verified, and so might be refused.
    """
    ca_file = os.environ.get(_CA_VARIABLE)
    os.environ[_CA_VARIABLE] = os.devnull
    sys.modules.setdefault("aiodns", None)  # type: ignore[arg-type]  # importing it now fails, which aiohttp expects
    try:
        import_module("aiohttp")
    finally:
        if ca_file is None:
            del os.environ[_CA_VARIABLE]
        else:
            os.environ[_CA_VARIABLE] = ca_file


def _import_mcp() -> None:
    """Let pydantic build each of the SDK's hundreds of models when it is first used."""
    from pydantic import BaseModel

    BaseModel.model_config["defer_build"] = True  # each model inherits this
    try:
        import_module("mcp")
    finally:
        del BaseModel.model_config["defer_build"]


def _import_detect_secrets() -> None:
    """Leave out requests, with which it would ask a key's vendor whether the key works. We use only its patterns."""

    def remove_stand_in() -> None:
        if sys.modules.get("requests") is stand_in:
            del sys.modules["requests"]

    def load(name: str) -> object:
        remove_stand_in()
        return getattr(import_module("requests"), name)

    stand_in = ModuleType("requests")
    vars(stand_in).update(Response=object, __getattr__=load)  # its annotations name `Response`
    sys.modules.setdefault("requests", stand_in)
    try:
        import_module("har_to_tools.privacy.scanning").key_formats()
    finally:
        remove_stand_in()
