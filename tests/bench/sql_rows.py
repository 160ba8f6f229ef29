"""The rows about SQL, each against our own text report of the same events."""

import json
import re
from collections import Counter
from typing import Iterator

import inputs
from measure import TRACEWIRE, Row, expect_same, output_of, race, time_row

GROUPED_COUNT = "SELECT event, count(*) AS n FROM events GROUP BY event"
EVENT_NAME = re.compile(rb'"event":"([^"]+)"')


def sql() -> Iterator[Row]:
    file = inputs.as_twr(inputs.events(inputs.NATIVE))
    lines = output_of([TRACEWIRE, "sql", GROUPED_COUNT, file, "--format", "jsonl"]).splitlines()
    counts = Counter({row["event"].encode(): row["n"] for row in map(json.loads, lines)})
    report = output_of([TRACEWIRE, "report", file, "--format", "jsonl"])
    expect_same("the counts", counts, Counter(match[1] for match in EVENT_NAME.finditer(report)))
    label = f"{counts.total() / 1e6:.1f} M events, `.twr`"
    ours, text = race([TRACEWIRE, "sql", GROUPED_COUNT, file], [TRACEWIRE, "report", file])
    yield time_row("`sql`, a count by event / our text `report`", label, ours, text, 0.33)
