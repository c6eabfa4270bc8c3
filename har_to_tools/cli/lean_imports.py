"""Importing the slowest libraries without the work that a command has no use for.

This changes them for the whole process, so it is not for the Python API.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from types import ModuleType

_CA_VARIABLE = "SSL_CERT_FILE"


def import_libraries_of(command: str) -> None:
    if command == "call":
        _import_aiohttp()
        import_module("har_to_tools.http.connections").preload_certificates()  # while our own modules load
        with _standing_in_for("importlib.metadata", version=str, __path__=[]):  # aiolimiter looks up its own version
            import_module("aiolimiter")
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
    with _standing_in_for("requests", Response=object):  # its annotations name this class
        import_module("har_to_tools.privacy.scanning").key_formats()


@contextmanager
def _standing_in_for(module: str, **attributes: object) -> Iterator[None]:
    """Give imports in the block a module with only these attributes. Asking it for another loads the real one."""

    def remove() -> None:
        if sys.modules.get(module) is stand_in:
            del sys.modules[module]

    def load(name: str) -> object:
        remove()
        return getattr(import_module(module), name)

    stand_in = ModuleType(module)
    vars(stand_in).update(attributes, __getattr__=load)
    sys.modules.setdefault(module, stand_in)
    try:
        yield
    finally:
        remove()
