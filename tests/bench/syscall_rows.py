"""The rows about system calls: what the traced program pays, and how fast they are printed."""

from typing import Iterator

import inputs
from lab.base import LabError
from lab.peers import peer
from measure import TRACEWIRE, Row, expect_same, output_of, race, time_row, tool
from rig import Rig
from target_rows import medians

RUNS = 5


def slowdown(rig: Rig) -> Iterator[Row]:
    """A slowdown is the time that the tracer adds, as a multiple of the program's own."""
    load = "1000"

    def recorded() -> float:
        outcome = rig.ours("--syscalls", load)
        if outcome.lost:
            raise LabError("record --syscalls lost events")
        return outcome.seconds

    rounds = [[rig.in_guest("", load).seconds, recorded(),
               rig.in_guest(f"{peer('strace')} -f -o out", load).seconds] for _ in range(RUNS)]
    alone, ours, theirs = medians(rounds)
    yield Row("slowdown under `record --syscalls` / `strace -f`", "`mixed_load.c`",
              f"{ours / alone:.2f} times", f"{theirs / alone:.2f} times",
              (theirs - alone) / max(ours - alone, 1e-9), 5)


def printing() -> Iterator[Row]:
    file = inputs.record_in_guest("syscalls.data", inputs.NATIVE,
                                  f"$PERF trace record -m 64M -o out {inputs.on_each_cpu(20000)}")
    ours, theirs = [TRACEWIRE, "syscalls", file], [*tool("perf"), "trace", "-i", file]
    text, their_text = output_of(ours), output_of([*theirs, "--output=/dev/stdout"])
    # perf gives a call a second line if another thread's comes between its ends.
    expect_same("the counts of munmap", text.count(b" munmap("),
                their_text.count(b" munmap(") - their_text.count(b"[continued]: munmap("))
    label = f"{len(text.splitlines()) / 1000:.0f} k calls, `perf.data`"
    our_cost, their_cost = race(ours, [*theirs, "--output=/dev/null"])
    yield time_row("`syscalls` / `perf trace -i`", label, our_cost, their_cost, 10)
