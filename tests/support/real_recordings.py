"""Recordings of real kernels: those in tests/recordings/, and what the kernel said of them."""

import gzip
import re
from collections import defaultdict

from harness import ROOT
from trace_cmd import trace_cmd

RECORDINGS = ROOT / "tests/recordings"
EVENT_LINE = re.compile(r"\s*.*?-(\d+) +\[(\d+)\] (\S+) +(\d+\.\d{6}): (.*)")
SYMBOL_SIZE = re.compile(r"(?<=[0-9a-f])/0x[0-9a-f]+(?= \[)")


def own_recording(tracewire, name):
    """NAME.twr as it is kept; NAME.data as exported; NAME.dat as trace-cmd then rewrites it."""
    stem, suffix = name.split(".")
    kept, path = RECORDINGS / f"{stem.removesuffix('-v6')}.twr", tracewire.folder / name
    if suffix == "twr":
        return kept
    if suffix == "data":
        tracewire("export", kept, "--to", "perf.data", "-o", path)
    else:
        exported = path.with_suffix(".exported")
        tracewire("export", kept, "--to", "trace.dat", "-o", exported)
        # trace-cmd cannot read back what it converts to version 7 in the other byte order.
        version = 6 if stem.endswith("-v6") or stem.startswith("s390x") else 7
        trace_cmd("convert", "-i", exported, "-o", path, "--file-version", version)
    return path


def sysroot_of(arch):
    """Has the program of ARCH-stacks.twr, tests/programs/pipeline.c, but not its C library."""
    return RECORDINGS / f"{arch}-sysroot"


def kernel_text(name, folder=RECORDINGS):
    return gzip.decompress((folder / f"{name}.kernel.txt.gz").read_bytes()).decode()


def overruns():
    """How many events each CPU of s390x-lost.twr lost, by the kernel's statistics."""
    return [int(count) for count in re.findall(r"^overrun: (\d+)", kernel_text("s390x-lost"), re.M)]


def rows_of(text):
    """Each CPU's (thread, flags, time, text), from the kernel's `trace` file or from `report`."""
    rows = defaultdict(list)
    for match in filter(None, map(EVENT_LINE.match, text.split("\n"))):
        tid, cpu, flags, time, rest = match.groups()
        rest = SYMBOL_SIZE.sub("", rest).replace("\t", "\\t").removesuffix("\\n")
        rows[int(cpu)].append((tid, flags.ljust(5, "."), time, rest))
    return rows
