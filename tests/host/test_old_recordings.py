"""Files of format 1 keep opening. This one is from the s390x board, and is never made anew."""

import json

from harness import ROOT

DATA = ROOT / "tests/data"
KEYS = "time", "cpu", "tid", "comm", "event", "text", "address", "counters"


def test_format_1(tracewire):
    expected = [json.loads(line) for line in (DATA / "format-1.jsonl").read_text().splitlines()]
    records = tracewire.jsonl("report", "--strict", DATA / "format-1.twr")
    assert [{key: record[key] for key in KEYS if key in record} for record in records] == expected
