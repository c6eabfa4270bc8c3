"""Reading settings files, and replacing output files atomically."""

import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from har_to_tools.errors import InputError, NotUtf8Error


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise NotUtf8Error(path) from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: not valid TOML: {error}") from None


def replace_files(contents: Mapping[Path, bytes], *, mode: int = 0o666) -> None:
    """Write every file beside its target first, so that a full disk replaces none of them."""
    # A device or pipe, such as /dev/null, is written to and never replaced; a link stays a link.
    streams = [path for path in contents if path.exists() and not path.is_file()]
    for path in streams:
        path.write_bytes(contents[path])
    contents = {path.resolve(): content for path, content in contents.items() if path not in streams}
    drafts = {path: path.with_name(f".{path.name}.{os.getpid()}.tmp") for path in contents}
    try:
        for path, draft in drafts.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            with open(draft, "wb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
                file.write(contents[path])
                file.flush()
                os.fsync(file.fileno())
        for path, draft in drafts.items():
            draft.replace(path)
    finally:
        for draft in drafts.values():
            if draft.exists():
                draft.unlink()


def as_json(value: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value), indent=2) + b"\n"


def as_yaml(value: object) -> bytes:
    return msgspec.yaml.encode(value)
