"""The newest trace-cmd, perf and strace, to measure against and to read our exports."""

import shlex
from pathlib import Path

from .base import cached, digest
from .debian import Archive, command_in

PEERS = {"trace-cmd": ("trixie", "trace-cmd"), "perf": ("trixie-backports", "linux-perf"),
         "strace": ("trixie", "strace")}


def peer_tree(name: str) -> Path:
    suite, package = PEERS[name]
    return Archive(suite, "amd64").tree([package])


def peer(name: str) -> Path:
    """A script that runs the peer, here or in an x86_64 guest that has `peer_shares()`."""
    command = shlex.join(command_in(peer_tree(name), name))

    def fill(folder: Path) -> None:
        (folder / name).write_text(f'#!/bin/sh\nexec {command} "$@"\n')
        (folder / name).chmod(0o755)

    return cached(f"peers/{digest(command)}", fill) / name


def peer_shares() -> tuple[Path, ...]:
    return tuple(folder for name in PEERS for folder in (peer_tree(name), peer(name).parent))
