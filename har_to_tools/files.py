"""Reading TOML files, encoding JSON and YAML, and replacing files atomically."""

import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from har_to_tools.errors import InputError, NotUtf8Error


def read_toml(path: Path) -> dict[str, Any]:
    """Read a settings file. Raises `InputError` if it cannot be read or parsed."""
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise NotUtf8Error(path) from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: not valid TOML: {error}") from None


def replace_files(contents: Mapping[Path, bytes], *, mode: int = 0o666) -> None:
    """Replace files atomically. All are first written under temporary names, so that a full disk replaces none.

    A device or pipe, such as /dev/null, is written to and never replaced. A symbolic link stays a link.
    """
    regular_files = {}
    for path, content in contents.items():
        if path.exists() and not path.is_file():
            path.write_bytes(content)
        else:
            regular_files[path.resolve()] = content

    temporary_paths = {path: path.with_name(f".{path.name}.{os.getpid()}.tmp") for path in regular_files}
    try:
        for path, temporary in temporary_paths.items():
            _write_to_disk(temporary, regular_files[path], mode)
        for path, temporary in temporary_paths.items():
            temporary.replace(path)
    finally:
        for temporary in temporary_paths.values():
            if temporary.exists():
                temporary.unlink()


def _write_to_disk(path: Path, content: bytes, mode: int) -> None:
    """Create the file with `mode` from the start, and wait until its content is on the disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(path, "wb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def as_json(value: object) -> bytes:
    """Indented JSON, with a final newline."""
    return msgspec.json.format(msgspec.json.encode(value), indent=2) + b"\n"


def as_yaml(value: object) -> bytes:
    return msgspec.yaml.encode(value)
