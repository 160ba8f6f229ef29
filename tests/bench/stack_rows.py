"""The rows about how many stacks of real programs are complete, with each tool's defaults."""

import json
import os
import subprocess
import tempfile
from pathlib import Path
from typing import Iterator

from lab.base import LabError
from lab.debian import Archive, command_in
from measure import TRACEWIRE, Command, Row, output_of, tool, words
from workloads import PERF_FRAMES, PROGRAMS, WORKLOADS, Workload, perf_user_stacks

GOAL = 0.97
# perf does not say why a stack ended. One counts as complete if its last two frames have one of
# these: a stripped program's _start has no name, but the function that it calls has.
PERF_ROOTS = ("_start", "_dl_start", "__libc_start_main", "start_thread", "clone", "__clone",
              "runtime.goexit", "runtime.mstart", "runtime.rt0_go")


def run_in(folder: Path, workload: Workload, command: Command) -> None:
    result = subprocess.run(words(command), cwd=folder, env=os.environ | workload.environment,
                            stdin=subprocess.DEVNULL, capture_output=True)
    if result.returncode != 0:
        raise LabError(f"{' '.join(words(command))} failed:\n{result.stderr[-2000:]!r}")


def our_stacks(folder: Path, workload: Workload) -> list[bool]:
    """Whether each stack that has user frames is complete."""
    run_in(folder, workload, [TRACEWIRE, "record", "-e", "cpu-clock", "-g", "-o", "ours.twr", "--",
                              *workload.command])
    lines = output_of([TRACEWIRE, "report", "--format", "jsonl", folder / "ours.twr"]).splitlines()
    return [record["stack_end"] == "complete" for record in map(json.loads, lines)
            if not all(frame.get("kernel") for frame in record.get("stack", ()))]


def perfs_stacks(folder: Path, workload: Workload) -> list[bool]:
    """At our frequency, which changes only how long perf takes to unwind them. Samples for
    which it prints no user frame at all are not counted against it."""
    run_in(folder, workload, [*tool("perf"), "record", "-e", "cpu-clock", "-F", 999, "--call-graph",
                              "dwarf", "--no-buildid-cache", "-o", "perf.data", "--",
                              *workload.command])
    script = output_of([*tool("perf"), "script", "-i", folder / "perf.data", *PERF_FRAMES])
    return [any(name.startswith(PERF_ROOTS)
                for _, name, _ in frames[-2:])
            for frames in perf_user_stacks(script.decode(errors="replace")).values() if frames]


def share(stacks: list[bool]) -> float:
    if not stacks:
        raise LabError("a recording has no user stacks")
    return sum(stacks) / len(stacks)


def python_workload() -> Workload:
    """Not in the table, since Debian 13's Python has to be fetched first."""
    python = command_in(Archive("trixie", "amd64").tree(["python3-minimal"]), "python3")
    return Workload((*python, "-X", "perf", PROGRAMS / "runtimes/known.py", 15000))


def complete_stacks() -> Iterator[Row]:
    """The ratio and the goal are the share itself, as perf's may be zero."""
    for name, workload in (WORKLOADS | {"Python -X perf": python_workload()}).items():
        with tempfile.TemporaryDirectory() as path:
            folder = Path(path)
            if workload.prepare:
                run_in(folder, workload, workload.prepare)
            ours, theirs = our_stacks(folder, workload), perfs_stacks(folder, workload)
        yield Row("complete user stacks / `perf record --call-graph dwarf`", name,
                  f"{share(ours):.1%} of {len(ours)}", f"{share(theirs):.1%} of {len(theirs)}",
                  share(ours), GOAL)
