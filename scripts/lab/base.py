"""Paths, errors, subprocesses, and the cache that all checkouts of one user share."""

import fcntl
import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any, Callable, Sequence

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("TRACEWIRE_BUILD", "build")
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "tracewire-build"

# Debian keeps modprobe and depmod out of an ordinary user's PATH.
os.environ["PATH"] += ":/usr/sbin:/sbin"


class LabError(Exception):
    """A failure whose message is all that the user needs."""


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def run(command: Sequence[object], **options: Any) -> str:
    """Returns the command's output; a failure raises LabError with its messages."""
    words = [str(word) for word in command]
    try:
        result = subprocess.run(words, capture_output=True, text=True, errors="replace", **options)
    except FileNotFoundError as error:
        raise LabError(f"{error.filename} is missing; run `make deps`") from error
    if result.returncode != 0:
        raise LabError(f"{' '.join(words)} failed:\n{result.stdout[-2000:]}{result.stderr[-4000:]}")
    return str(result.stdout)


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:10]


def cached(name: str, fill: Callable[[Path], object]) -> Path:
    """Returns the cache folder `name`, which `fill` makes once however many processes ask."""
    folder = CACHE / name
    if folder.exists():
        return folder
    folder.parent.mkdir(parents=True, exist_ok=True)
    with open(f"{folder}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            partial = Path(f"{folder}.partial")
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir()
            fill(partial)
            partial.rename(folder)
    return folder


def run_main(main: Callable[[], int]) -> None:
    try:
        sys.exit(main())
    except LabError as error:
        sys.exit(f"{Path(sys.argv[0]).name}: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
