"""The time and the memory of a whole command."""

import compileall
import subprocess
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

Command = Sequence[str | Path]
SAMPLE_SECONDS = 0.02


def compile_sources() -> None:
    """Do what installing does, so that no command is timed while it compiles our modules."""
    for package in ("har_to_tools", "crawler"):
        compileall.compile_dir(Path(__file__).parent.parent / package, quiet=1)


def seconds(command: Command, **options: Any) -> float:
    started = time.perf_counter()
    subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True, **options)
    return time.perf_counter() - started


def peak_mib(command: Command, **options: Any) -> int:
    """The peak proportional set size of the command and its children. Sampling slows it, so time another run."""
    peak = 0
    with psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options) as root:
        while root.poll() is None:
            with suppress(psutil.Error):
                processes = (root, *root.children(recursive=True))
                peak = max(peak, sum(process.memory_full_info().pss for process in processes))
            time.sleep(SAMPLE_SECONDS)
    if root.returncode:
        raise subprocess.CalledProcessError(root.returncode, command)
    return peak >> 20
