"""The rows about `record --heap`: what a program pays, by its own clock, beside heaptrack."""

import os
import re
import statistics
import tempfile
from pathlib import Path
from typing import Iterator

import inputs
from heaptrack import Heaptrack
from lab.base import LabError, run
from measure import TRACEWIRE, Command, Row

RUNS = 5
# Sampling costs little more than runs differ by.
SAMPLING_RUNS = 21
SQL = ("CREATE TABLE t AS SELECT value, printf('%.*c%d', value % 99, 'x', value * 7919 % 100003) "
       "AS text FROM generate_series(1, 300000); CREATE INDEX i ON t(text); "
       "SELECT count(DISTINCT upper(text) || value % 3) FROM t;")


def own_seconds(command: Command, folder: Path) -> float:
    output = run(command, cwd=folder, env={**os.environ, "PYTHONMALLOC": "malloc",
                                           "PYTHONHASHSEED": "0", "XDG_DATA_HOME": str(folder)})
    return float(re.findall(r"(?:took|real) ([\d.]+)", output)[0])


def slowdowns(load: Command, traced: list[Command], runs: int, folder: Path) -> list[float]:
    """Each is held against an untraced run just before, as the machine's speed drifts."""
    return [statistics.median(ratios) for ratios in zip(*(
        [1 / own_seconds(load, folder) * own_seconds(command, folder) for command in traced]
        for _ in range(runs)))]


def rows_for(name: str, load: Command, folder: Path) -> Iterator[Row]:
    heaptrack, file = Heaptrack(folder), folder / "heap.twr"
    record = [TRACEWIRE, "record", "--strict", "-o", file]
    ours, theirs = slowdowns(load, [[*record, "--heap", "--", *load], heaptrack.around(load)],
                             RUNS, folder)
    count = int(re.findall(r'"allocated":{"bytes":\d+,"count":(\d+)', run(
        [TRACEWIRE, "heap", file, "--growth", "--format", "jsonl"],
        env={**os.environ, "XDG_DATA_HOME": str(folder)}))[0])
    if abs(count - heaptrack.sizes().total()) > count / 1000:
        raise LabError(f"{name} allocates {count} times, but for heaptrack "
                       f"{heaptrack.sizes().total()} times")
    label = f"{name}, {count / 1e6:.1f} M allocations"
    yield Row("slowdown by `record --heap` / `heaptrack`", label, f"{ours:.2f} times",
              f"{theirs:.2f} times", theirs / ours, 1)
    sampled, = slowdowns(load, [[*record, "--heap=512K", "--", *load]], SAMPLING_RUNS, folder)
    yield Row("slowdown by `record --heap=512K` / a limit of 5%", label, f"{sampled:.3f} times",
              "1.050 times", 1.05 / sampled, 1)


def heap() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "load.sql").write_text(f".timer on\n{SQL}\n")
        yield from rows_for("CPython", [*inputs.PYTHON_LOAD, 20, "rounds"], folder)
        yield from rows_for("SQLite", ["sqlite3", ":memory:", ".read load.sql"], folder)
