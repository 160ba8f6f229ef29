"""The rows about `why`, each against our own `sched` of the same events."""

import json
from pathlib import Path
from typing import Any, Iterator

import inputs
from lab.base import LabError, cached, run, say
from lab.guest import Spec
from lab.workbench import Workbench
from measure import TRACEWIRE, Row, output_of, race, time_row


def latency_recording() -> Path:
    """With a stack at every switch and wake-up, and the files that unwind them."""
    def fill(folder: Path) -> None:
        say("Recording with --latency in a guest")
        with Workbench(Spec(inputs.NATIVE, memory=2048)) as guest:
            load = guest.build("mixed_load.c")
            run([TRACEWIRE, "record", *guest.target, "--latency", "--buffer-size", "64M",
                 "--sysroot", guest.sysroot, "-o", folder / "latency.twr", "--", "sh", "-c",
                 f"LOAD={load}; {inputs.on_each_cpu(100000)}"])
            guest.keep_sysroot(folder / "root")

    return cached("bench/latency", fill) / "latency.twr"


def check_worst(file: Path, *options: object) -> None:
    """The longest delay holds, at least, the longest wait for a CPU of a task of the load."""
    def rows(command: str) -> list[dict[str, Any]]:
        text = output_of([TRACEWIRE, command, file, "--format", "jsonl", "--comm", "mixed_load",
                          *options])
        return [json.loads(line) for line in text.splitlines()]

    wait = max(row.get("wait_max", 0) for row in rows("sched"))
    if not 0 < wait <= rows("why")[0]["duration"]:
        raise LabError(f"`why` misses a wait of {wait} ns that `sched` finds in {file}")


def why() -> Iterator[Row]:
    latency = latency_recording()
    options = ["--sysroot", str(latency.with_name("root"))]
    for label, file in (("mixed events", inputs.as_twr(inputs.events(inputs.NATIVE))),
                        ("`--latency` events with stacks", latency)):
        check_worst(file, *options)
        ours, sched = race(*([TRACEWIRE, command, file, *options] for command in ("why", "sched")))
        yield time_row("`why` / our `sched`", f"{inputs.info(file)['records'] / 1e6:.1f} M {label}",
                       ours, sched, 0.5)
