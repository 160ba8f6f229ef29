"""Programs that others wrote, whose stacks the tests check and `make bench` counts.

To add one, give it a line in WORKLOADS, and its package a place in scripts/packages.
"""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path

import pytest

PROGRAMS = Path(__file__).resolve().parents[1] / "programs"
PERF_FRAME = re.compile(r"^\t *([0-9a-f]+) (.*) \((.*)\)$", re.MULTILINE)
# perf script's options for one frame to a line, as PERF_FRAME reads them.
PERF_FRAMES = ("--no-inline", "-F", "tid,time,ip,sym,dso", "--ns")
HAS_SECOND_DUMPS = os.geteuid() == 0 and Path("/sys/kernel/btf/vmlinux").exists()
needs_second_dumps = pytest.mark.skipif(not HAS_SECOND_DUMPS, reason="BPF needs root and BTF")


@dataclass(frozen=True)
class Workload:
    """Its commands run in an empty folder."""

    command: tuple[object, ...]
    prepare: tuple[object, ...] = ()
    environment: dict[str, str] = field(default_factory=dict)


def openssl_speed(*what: object) -> Workload:
    return Workload(("openssl", "speed", "-seconds", 1, *what))


WORKLOADS = {
    "clang": Workload(("clang++", "-O2", "-c", PROGRAMS / "matching_lines.cc")),
    "rustc": Workload(("rustc", "-O", "--edition", 2021, "--emit", "obj",
                       PROGRAMS / "word_index.rs")),
    "OpenSSL SHA-512": openssl_speed("-bytes", 8192, "sha512"),
    "OpenSSL RSA": openssl_speed("rsa2048"),
    "Node": Workload(("node", "--perf-basic-prof", PROGRAMS / "runtimes/known.js", 5000)),
    "Java with frame pointers": Workload(
        ("java", "-XX:+PreserveFramePointer", "-XX:+UnlockDiagnosticVMOptions",
         "-XX:+DumpPerfMapAtExit", PROGRAMS / "runtimes/Known.java", 200000)),
}


def perf_user_stacks(script: str) -> dict[tuple[int, int], list[tuple[int, str, str]]]:
    """By thread and time: the place in its file, function and file of each frame."""
    stacks = {}
    for sample in filter(str.strip, script.split("\n\n")):
        tid, time = sample.split()[:2]
        frames = [(int(address, 16), name, file)
                  for address, name, file in PERF_FRAME.findall(sample)]
        stacks[int(tid), int(re.sub(r"\D", "", time))] = [
            frame for frame in frames if frame[0] < 1 << 63]
    return stacks
