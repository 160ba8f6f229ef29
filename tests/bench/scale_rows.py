"""How time grows with the work, on a made-up machine with many CPUs and short-lived processes."""

import tempfile
from pathlib import Path
from typing import Iterator

from measure import TRACEWIRE, Row, duration, race
from scenario import EXITED, SLEEPING, US, Machine, save

CPUS = 512
FEW, MANY = 10_000, 100_000
TURNS = 5
JOBS = ["report", "sched", "profile", "export --to html", "export --to perfetto",
        "export --to twr", "export --to trace.dat", "export --to perf.data"]


def crowded_recording(path: Path, processes: int) -> Path:
    machine = Machine(cpus=CPUS)
    for number in range(processes):
        tid, cpu = 2 + number, number % CPUS
        for turn in range(TURNS):
            time = (number // CPUS * TURNS + turn) * 1000 * US + cpu
            machine.wake(time, cpu, tid)
            machine.switch(time + 10 * US, cpu, tid)
            stack = "main", f"job{number % 1000}", f"step{turn}"
            machine.sample(time + 500 * US, cpu, tid, stack)
            machine.switch(time + 900 * US, cpu, 0, SLEEPING if turn < TURNS - 1 else EXITED)
    save(path, machine)
    return path


def scale() -> Iterator[Row]:
    """The ratio is 1 where ten times the work takes ten times as long."""
    with tempfile.TemporaryDirectory(dir="/dev/shm") as name:
        folder = Path(name)
        files = [crowded_recording(folder / f"{count}.twr", count) for count in (FEW, MANY)]
        for job in JOBS:
            few, many = race(*([TRACEWIRE, *job.split(), file, "-o", folder / "out"]
                               for file in files))
            yield Row(f"`{job}` / ten runs on a tenth", f"{CPUS} CPUs, {MANY:,} processes",
                      duration(many.seconds), duration(10 * few.seconds),
                      10 * few.seconds / many.seconds, 1)
