"""The rows about `spans`, against our own text report of the same events."""

import json
from typing import Iterator

import inputs
from host_rows import BOARDS, trace_cmd
from lab.base import LabError
from measure import TRACEWIRE, Row, output_of, race, time_row


def check_calls(rows: list[bytes], peers_text: bytes) -> None:
    """Each exit that trace-cmd prints ends a span, which may be unpaired."""
    calls = [row for row in map(json.loads, rows) if row["kind"] == "syscall"]
    missing = peers_text.count(b" sys_exit: ") - sum(row["count"] for row in calls)
    if not calls or not 0 <= missing <= min(sum(row["unpaired"] for row in calls), 100):
        raise LabError(f"{missing} of trace-cmd's system calls are no spans")


def spans() -> Iterator[Row]:
    for board, name in BOARDS.items():
        file = inputs.as_twr(inputs.events(board))
        check_calls(output_of([TRACEWIRE, "spans", file, "--format", "jsonl"]).splitlines(),
                    output_of(trace_cmd(inputs.events(board), "-N")))
        ours, text = race([TRACEWIRE, "spans", file], [TRACEWIRE, "report", file])
        label = f"{inputs.info(file)['records'] / 1e6:.1f} M events, {name}, `.twr`"
        yield time_row("`spans` / our text `report`", label, ours, text, 1)
